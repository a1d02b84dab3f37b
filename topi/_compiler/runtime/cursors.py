"""How far a loop has come, in a form that Python and compiled code can both go on from."""

import array
import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..frontend.entrances import Pattern

if TYPE_CHECKING:
    from .queues import Queue

# As `frontend/loops/iteration.py` describes it.
Source = tuple[object, ...]

_SEQUENCES = list, tuple, str, bytes, bytearray, array.array, np.ndarray
_LARGEST_BOUND = 1 << 61

# Their iterators run no Python.
_PULLED = (
    *(dict, collections.defaultdict, collections.Counter, set, frozenset, collections.deque),
    *map(type, ({}.keys(), {}.values(), {}.items())),
    *(itertools.product, itertools.permutations, itertools.combinations),
)


def _leaf(x: object) -> Source | None:
    if type(x) is range:
        is_small = max(abs(x.start), abs(x.stop), abs(x.step)) < _LARGEST_BOUND
        return ("count", x.start, x.step, len(x)) if is_small else None
    if any(type(x) is each for each in _PULLED):
        return "pulled", [iter(x)]  # type: ignore[call-overload]
    is_own = any(type(x) is each for each in _SEQUENCES)
    return ("items", x) if is_own and getattr(x, "ndim", None) != 0 else None


def _has_iterator(source: object) -> bool:
    match source:
        case ("pulled", [iterator]):
            return type(iterator).__module__ == "itertools"
        case ("zip" | "enumerate", *inner):
            return any(map(_has_iterator, inner))
    return False


def source_of(pattern: Pattern, parts: Iterator[object]) -> Source | None:
    """None if compiled code cannot go through it."""
    if pattern is None:
        return _leaf(next(parts))
    function = next(parts)
    if function is enumerate and pattern[1:] in ((), (None,)):
        inner, start = source_of(pattern[0], parts), next(parts) if pattern[1:] else 0
        return inner and (("enumerate", inner, start) if type(start) is int else None)
    every = [source_of(each, parts) for each in pattern]
    if not every or not all(every) or not (function is zip or function is reversed):
        return None
    if function is zip:  # An item that waits in a later one would be lost to whoever else has it.
        return None if any(map(_has_iterator, every[1:])) else ("zip", *every)
    label, *rest = inner = every[0] or ()
    if label not in ("count", "items"):
        return None
    return "back", inner, rest[2] if label == "count" else len(rest[0])  # type: ignore[arg-type]


def _whole(source: Source) -> Sequence[object]:
    label, *rest = source
    return range(rest[0], rest[0] + rest[1] * rest[2], rest[1]) if label == "count" else rest[0]  # type: ignore[call-overload, operator, return-value]


def iterator_at(source: Source, taken: int) -> Iterator[object]:
    match source:
        case ("pulled", [_, BaseException() as error, _]):
            (finished := (_ for _ in ())).close()
            return map(finished.throw, [error])  # That adds no frame to its traceback.
        case ("pulled", list(waiting)):
            return itertools.chain(map(waiting.pop, range(1, len(waiting))), waiting[0])
        case ("enumerate", tuple(inner), int(start)):
            return enumerate(iterator_at(inner, taken), start + taken)
        case ("zip", *every):
            return zip(*(iterator_at(each, taken) for each in every), strict=False)  # type: ignore[arg-type]
        case ("back", tuple(inner), int(length)):
            whole, place = _whole(inner), length - 1 - taken
            if not 0 <= place < len(whole):
                return iter(())
            if type(whole) is range:
                return iter(whole[place::-1])
            iterator: Iterator[object] = reversed(whole)
        case _:
            iterator, place = iter(_whole(source)), taken
    iterator.__setstate__(place)  # type: ignore[attr-defined]
    return iterator


class _Emptied:
    """It drops the loop's iterator when Python would. A `finally` would move the frame's line."""

    __slots__ = ("batch", "iterable", "source")
    queue: "Queue | None"
    batch: Iterable[object]
    iterable: Iterable[object] | None
    source: Source | None

    __enter__ = staticmethod(tuple)

    def __exit__(self, *_: object) -> None:
        self.batch, self.iterable, self.source = (), None, None
        if self.queue:
            self.queue.flush()


class Cursor(_Emptied):
    """Instrumented code reads `is_plain`, `is_resuming` and `batch` when `turns` gives this."""

    __slots__ = (
        "_chunks",
        "has_advanced",
        "is_counted",
        "is_plain",
        "is_resuming",
        "queue",
        "taken",
    )

    def __init__(
        self,
        chunks: Callable[["Cursor"], Iterable[Iterable[object]]],
        iterable: Iterable[object] | None,
        source: Source | None = None,
        taken: int = 0,
    ) -> None:
        """With no `iterable`, it is made from the source when Python next needs an item."""
        self._chunks, self.iterable, self.source, self.taken = chunks, iterable, source, taken
        self.is_plain = self.is_resuming = self.has_advanced = False
        self.batch, self.queue = (), None
        self.is_counted = False  # Whether taking its next item runs no code of the user's.

    def turns(self) -> Iterator[object]:
        """No frame of topi's fetches an item, so none shows in a traceback."""
        return itertools.chain.from_iterable(self._chunks(self))


class PlainCursor(_Emptied):
    """For a loop that runs as written from its start. A `while` has no iterable."""

    __slots__ = ()
    is_plain, queue = True, None

    def __init__(self, iterable: Iterable[object]) -> None:
        self.batch, self.source = iterable, ()

    def turns(self) -> tuple[object, ...]:
        return (self,)
