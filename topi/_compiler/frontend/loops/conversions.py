"""Arrays from Python's lists and tuples, which may be nested and may hold arrays."""

from collections.abc import Callable, Iterator

import numpy as np

from ...errors import unsupported
from ...ir.flow import Word, equal
from . import arrays, kinds, numbers, sequences
from .arrays import Memory
from .kinds import Array, Items, Kind, Numeric, Record
from .unit import Scope
from .values import Typed, by_cases, parts, record

_MOST_RANK = 3


def is_sequence(x: Typed) -> bool:
    return isinstance(x.kind, Items | Record)


def _leaves(scope: Scope, kind: Kind, depth: int = 0) -> Iterator[tuple[int, str]]:
    """The rank and the element of each kind of number in it."""
    if isinstance(kind, Numeric | Array):
        yield depth + len(getattr(kind, "extents", ())), kind.element
    elif isinstance(kind, kinds.Union):
        for each in kind.alternatives:
            yield from _leaves(scope, each, depth)
    elif isinstance(kind, Items | Record) and depth < _MOST_RANK:
        inner = kind.parts if isinstance(kind, Record) else [scope.guesses.items_of(kind.origins)]
        for each in inner or unsupported("an array of no items"):
            yield from _leaves(scope, each, depth + 1)
    else:
        unsupported("an array of these items")


def _shape(scope: Scope, x: Typed) -> list[Word]:
    """That of its first items."""
    if isinstance(x.kind, kinds.Union):
        if all(isinstance(each, Numeric) for each in x.kind.alternatives):
            return []
        extents = lambda own: record(map(numbers.integer, _shape(scope, own)))  # noqa: E731
        return [each.words[0] for each in parts(by_cases(scope.code, extents, x))]
    if not is_sequence(x):
        return list(arrays.memory_of(x).shape) if isinstance(x.kind, Array) else []
    scope.code.check((count := sequences.length(scope, x)) > 0)
    return [count, *_shape(scope, sequences.item(scope, x, 0))]


def _copy(scope: Scope, x: Typed, target: Memory, convert: Callable[[Typed], Typed]) -> Typed:
    def copy(own: Typed) -> Typed:
        if isinstance(own.kind, Numeric):
            target.write(scope, (), numbers.scalars(scope, convert(own)), False)
            return numbers.integer(0)

        def copy_item(k: Word) -> None:
            _copy(scope, sequences.item(scope, own, k), arrays.row_of(target, k), convert)

        scope.code.check(equal(sequences.length(scope, own), target.shape[0]))
        if isinstance(own.kind, Record):
            for place in range(len(own.kind.parts)):
                copy_item(place)
        else:
            with scope.code.counting(target.shape[0]) as k:
                copy_item(k)
        return numbers.integer(0)

    return by_cases(scope.code, copy, x)


def array_of(scope: Scope, x: Typed, element: str | None = None) -> Typed:
    """`np.array(x, element)`."""
    code, leaves = scope.code, set(_leaves(scope, x.kind))
    if len({rank for rank, _ in leaves}) > 1:
        unsupported("an array of these items")
    widest = element or np.result_type(*(own for _, own in leaves)).name
    shape = tuple(_shape(scope, x))
    memory = arrays.allocated(
        scope, widest, shape, tuple(n if isinstance(n, int) else 1 for n in shape)
    )
    has_widest = code.local("bool", element is not None)  # Or else its dtype would be another.

    def convert(number: Typed) -> Typed:
        if (own := numbers.number_of(number).element) == widest:
            has_widest.set(True)
        elif own.endswith("int64") and widest[0] in "fc":  # NumPy may round it twice.
            numbers.converted(scope, number, "float64", is_exact=True)
        return Typed(Numeric(widest, "numpy"), tuple(numbers.assigned(scope, number, widest)))

    _copy(scope, x, memory, convert)
    code.check(has_widest.get())
    scope.weight += 2 * arrays.CALL_WEIGHT
    return arrays.new_value(memory)


def as_array(scope: Scope, x: Typed) -> Typed:
    """As NumPy's functions take an argument. A number stays one."""
    return array_of(scope, x) if is_sequence(x) else x
