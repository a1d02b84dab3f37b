"""Library functions, written again in the Python that loops compile. They never run as they are.

Each takes the steps of the original, or gives its result for every argument that passes the
`assert`s. A failed one exits, as any check does, and Python then calls the original.
"""

import bisect
import functools
import heapq
import itertools
import math
import operator
import types
from collections.abc import Callable, Iterable, Iterator, MutableSequence, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., object])


class _Ordered(Protocol):
    def __lt__(self: T, other: T, /) -> bool: ...


Ordered = TypeVar("Ordered", bound=_Ordered)

# By the original, and the number of its arguments.
STAND_INS: dict[tuple[object, int], Callable[..., object]] = {}


def is_from_here(function: Callable[..., object]) -> bool:
    return str(function.__module__).startswith(__name__.rpartition(".")[0])


def name_of(function: types.FunctionType) -> str:
    """For the report: that of the original, if it stands for one."""
    originals = (original for (original, _), own in STAND_INS.items() if own is function)
    return getattr(next(originals, None), "__name__", function.__code__.co_name)


def stands_for(*originals: object) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        most = function.__code__.co_argcount
        counts = range(most - len(function.__defaults__ or ()), most + 1)
        STAND_INS.update(dict.fromkeys(itertools.product(originals, counts), function))
        return function

    return register


# Numbers.


@stands_for(math.gcd)
def _gcd(a: int, b: int, /) -> int:
    a, b = abs(operator.index(a)), abs(operator.index(b))
    while b:
        a, b = b, a % b
    return a


@stands_for(math.lcm)
def _lcm(a: int, b: int, /) -> int:
    a, b = abs(operator.index(a)), abs(operator.index(b))
    return a // _gcd(a, b) * b if a and b else 0


@stands_for(pow)
def _modular_power(base: int, exponent: int, modulus: int, /) -> int:
    assert isinstance(base, int) and isinstance(exponent, int) and isinstance(modulus, int)
    assert exponent >= 0 and modulus > 0
    result, base = 1 % modulus, base % modulus
    while exponent:
        if exponent & 1:
            result = result * base % modulus
        base, exponent = base * base % modulus, exponent >> 1
    return result


@stands_for(math.factorial)
def _factorial(n: int, /) -> int:
    assert operator.index(n) >= 0
    result = 1
    for k in range(2, operator.index(n) + 1):
        result *= k
    return result


@stands_for(math.comb)
def _combinations(n: int, k: int, /) -> int:
    n, k, result = operator.index(n), operator.index(k), 1
    assert n >= 0 and k >= 0
    for j in range(min(k, n - k)):
        result = result * (n - j) // (j + 1)
    return result if k <= n else 0


def integer_of(text: str, /) -> int:
    """`int(text)`."""
    is_negative, total = text[0] == "-", 0
    assert int(is_negative) < len(text) < 100
    for k in range(int(is_negative), len(text)):
        digit = ord(text[k]) - ord("0")
        assert 0 <= digit <= 9
        total = 10 * total + digit
    return -total if is_negative else total


# Iterators.


@stands_for(map)
def _map(function: Callable[[T], Result], items: Iterable[T], /) -> Iterator[Result]:
    for item in items:
        yield function(item)


@stands_for(map)
def _map_pairs(
    function: Callable[[T, T], Result], left: Iterable[T], right: Iterable[T], /
) -> Iterator[Result]:
    for a, b in zip(left, right):  # noqa: B905
        yield function(a, b)


@stands_for(filter)
def _filter(test: Callable[[T], object], items: Iterable[T], /) -> Iterator[T]:
    for item in items:
        if item if test is None else test(item):
            yield item


@stands_for(functools.reduce)
def _reduce(function: Callable[[T, T], T], items: Iterable[T], /) -> T:
    is_first = True
    for item in items:
        total: T = item if is_first else function(total, item)  # noqa: F821
        is_first = False
    return total


@stands_for(functools.reduce)
def _reduce_from(function: Callable[[T, T], T], items: Iterable[T], total: T, /) -> T:
    for item in items:
        total = function(total, item)
    return total


# Lists.


@stands_for(list.index, tuple.index)
def _index(items: Sequence[T], wanted: T, /) -> int:
    for k, item in enumerate(items):
        if item == wanted:
            return k
    raise ValueError


@stands_for(list.count, tuple.count)
def _count(items: Sequence[T], wanted: T, /) -> int:
    return sum(1 for item in items if item == wanted)


@stands_for(list.remove)
def _remove(items: list[T], wanted: T, /) -> None:
    items.pop(_index(items, wanted))


@stands_for(list.clear)
def _clear(items: list[T], /) -> None:
    while items:
        items.pop()


@stands_for(list.sort)
def _sort(items: list[Ordered], /) -> None:
    for k, item in enumerate(sorted(items)):
        items[k] = item


@stands_for(bisect.bisect_left)
def _bisect_left(items: Sequence[Ordered], x: Ordered, /) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if items[middle] < x else (low, middle)
    return low


@stands_for(bisect.bisect_right)
def _bisect_right(items: Sequence[Ordered], x: Ordered, /) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if x < items[middle] else (middle + 1, high)
    return low


def _rise(heap: MutableSequence[Ordered], place: int, item: Ordered) -> None:
    while place and item < heap[(place - 1) >> 1]:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = item


@stands_for(heapq.heappush)
def _push(heap: list[Ordered], item: Ordered, /) -> None:
    assert isinstance(heap, list)
    heap.append(item)
    _rise(heap, len(heap) - 1, item)


@stands_for(heapq.heappop)
def _pop(heap: list[Ordered], /) -> Ordered:
    """The gap sinks to a leaf, and the last item rises from there."""
    assert isinstance(heap, list)
    least, last, gap = heap[0], heap.pop(), 0
    while 2 * gap + 1 < len(heap):
        child = 2 * gap + 1
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[gap] = heap[child]
        gap = child
    if heap:
        _rise(heap, gap, last)
    return least
