"""Arrays in memory: their elements and views, and the small ones that a loop makes."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import unsupported
from ...ir.flow import Scalar, Word, equal
from ...ir.frame import ARENA_BYTES, SOFT_ARENA_BYTES, ArenaArray, ArrayWords, Frame
from . import kinds
from .guesses import MOST_FIXED_EXTENT
from .kinds import Array, Numeric
from .records import MOST_ELEMENTS
from .unit import Scope
from .values import Typed

CALL_WEIGHT = 40  # A call of NumPy takes as long as so many simple operations.

Shape = tuple[Word, ...]


class Slice(NamedTuple):
    start: Word | None
    stop: Word | None
    step: int


# An integer, a slice, or None for a new axis.
Item = Word | Slice | None


class Memory(NamedTuple):
    """An array value's words, by name. What is known of its shape is in Python's integers."""

    element: str
    address: Word
    owner: Word
    is_writable: Word
    shape: Shape
    strides: Shape
    hints: tuple[int, ...]

    @property
    def itemsize(self) -> int:
        return np.dtype(self.element).itemsize

    @property
    def size(self) -> Word:
        return functools.reduce(operator.mul, self.shape, 1)

    def value(self, whole: Word = 0) -> Typed:
        fixed = (
            n if isinstance(n, int) and 0 < n <= MOST_FIXED_EXTENT else None for n in self.shape
        )
        is_dense = isinstance(last := self.strides[-1], int) and last == self.itemsize
        words = self.address, self.owner, whole, self.is_writable, *self.shape, *self.strides
        return Typed(Array(self.element, tuple(fixed), is_dense, self.hints), words)

    def offset(self, index: Sequence[Word]) -> Word:
        return sum(map(operator.mul, index, self.strides), 0)

    def read(self, scope: Scope, index: Sequence[Word]) -> Typed:
        offset, parts = self.offset(index), enumerate(kinds.parts_of(self.element))
        words = (
            scope.code.load(part, self.address, offset + 8 * k if k else offset)
            for k, part in parts
        )
        if self.element == "bool":  # A view can give it other bytes, which NumPy's copies keep.
            scope.check(scope.code.load("uint8", self.address, offset) <= 1)
        return Typed(Numeric(self.element, "numpy"), tuple(words))

    def write(
        self, scope: Scope, index: Sequence[Word], parts: Sequence[Scalar], is_effect: bool = True
    ) -> None:
        offset = self.offset(index)
        for k, part in enumerate(parts):
            (scope.store if is_effect else scope.code.store)(
                part, self.address, offset + 8 * k if k else offset
            )


def memory_of(x: Typed) -> Memory:
    if not isinstance(kind := x.kind, Array):
        unsupported("what is no array in place of one")
    address, owner, _, is_writable, *sizes = x.words
    rank = len(kind.extents)
    shape = tuple(n or word for n, word in zip(kind.extents, sizes[:rank], strict=True))
    strides = (*sizes[rank:-1], np.dtype(kind.element).itemsize if kind.is_dense else sizes[-1])
    return Memory(kind.element, address, owner, is_writable, shape, strides, kind.hints)


def require_writable(scope: Scope, target: Memory) -> None:
    code = scope.code
    code.check(equal(target.is_writable, 1))
    if "arrays escape" in scope.guesses.facts:  # Python then has a copy, which would not see this.
        owner = code.scalar(target.owner)
        with code.when((owner & 1).equals(1)):
            code.check(code.load("int64", owner - 1, 8 * ArenaArray.OBJECT).equals(0))


def require_small(scope: Scope, shape: Shape, hints: Sequence[int]) -> None:
    if math.prod(hints) > 2 * MOST_ELEMENTS:
        unsupported("a large array")
    size = functools.reduce(operator.mul, shape, 1)
    scope.code.check(functools.reduce(operator.and_, (n <= MOST_ELEMENTS for n in (*shape, size))))


def dense_strides(shape: Shape, itemsize: int) -> Shape:
    """In C order."""
    return tuple(itertools.accumulate(shape[:0:-1], operator.mul, initial=itemsize))[::-1]


def row_of(x: Memory, index: Word) -> Memory:
    """The index lies inside its first axis."""
    address = x.address + index * x.strides[0]
    return x._replace(address=address, shape=x.shape[1:], strides=x.strides[1:], hints=x.hints[1:])


def from_arena(scope: Scope, size: Word) -> Scalar:
    """The address of so many bytes, which last for the run."""
    end = (used := scope.field(Frame.ALLOCATED)) + (size + 15 & -16)
    scope.code.check(end <= ARENA_BYTES)
    scope.set_field(Frame.ALLOCATED, end)
    scope.pause_beyond(end, SOFT_ARENA_BYTES)
    return scope.field(Frame.ARENA, "fixed") + used


def allocated(
    scope: Scope, element: str, shape: Shape, hints: tuple[int, ...], may_last: bool = True
) -> Memory:
    """In C order. One that no variable can come to hold needs nothing but its elements."""
    require_small(scope, shape, hints)
    code, (size, *strides) = scope.code, dense_strides((1, *shape), np.dtype(element).itemsize)
    if not may_last and isinstance(size, int) and size <= 512:
        return Memory(element, code.scratch(size // 8 + 1), 0, 1, shape, tuple(strides), hints)
    head = 8 * (ArenaArray.EXTENTS + len(shape))
    start = from_arena(scope, head + size)
    for k, word in enumerate((0, len(shape), size, *shape) if may_last else ()):
        code.store(word, start, 8 * k)
    return Memory(element, start + head, start + 1, 1, shape, tuple(strides), hints)


def new_value(memory: Memory) -> Typed:
    """For the whole of what was `allocated`."""
    return memory.value(memory.owner)


def position(scope: Scope, index: Word, n: Word) -> Word:
    """An index as Python takes it, from either end."""
    code = scope.code
    if not isinstance(index, Scalar):
        scope.check(n > max(index, ~index))
        return index + n if index < 0 else index
    own = index + (index >> 63 & n)  # With no branch, LLVM can share it and move it out of loops.
    scope.check(is_inside := own.view("uint64") < code.scalar(n).view("uint64"))
    return code.pick(is_inside, own, 0) if scope.deferred else own


def sliced(scope: Scope, item: Slice, n: Word) -> tuple[Word, Word]:
    """Where it starts, and its length."""
    pick, least = scope.code.pick, -(item.step < 0)

    def bound(given: Word | None, default: Word) -> Word:
        if given is None:
            return default
        from_end = pick(given + n < least, least, given + n)
        return pick(given < 0, from_end, pick(given > n + least, n + least, given))

    start, stop = bound(item.start, n - 1 if least else 0), bound(item.stop, -1 if least else n)
    span, step = start - stop if least else stop - start, abs(item.step)
    length = (
        span
        if step == 1
        else (span + (step - 1)) / step
        if isinstance(span, Scalar)
        else -(-span // step)
    )
    if item[:2] == (None, None) and step == 1:
        return start, n
    return pick(span > 0, start, 0), pick(span > 0, length, 0)


def viewed(scope: Scope, x: Memory, items: Sequence[Item]) -> Memory:
    """With no axes left, it is one element."""
    if (taken := sum(item is not None for item in items)) > len(x.shape):
        unsupported("too many indices")
    axes = zip(x.shape, x.strides, x.hints, strict=True)
    kept: list[tuple[Word, Word, int]] = []
    offset: Word = 0
    for item in (*items, *[Slice(None, None, 1)] * (len(x.shape) - taken)):
        n, stride, hint = (1, 0, 1) if item is None else next(axes)
        if isinstance(item, Slice):
            start, length = sliced(scope, item, n)
            is_plain = not any(isinstance(end, Scalar) for end in item[:2])
            hint = len(range(hint)[slice(*item)]) if is_plain else 1  # type: ignore[arg-type]
            kept.append((length, stride * item.step, hint))
        elif item is None:
            start = 0
            kept.append((n, stride, hint))
        else:
            start = position(scope, item, n)
        offset = offset + start * stride
    shape, strides, hints = zip(*kept, strict=True) if kept else ((), (), ())
    return x._replace(address=x.address + offset, shape=shape, strides=strides, hints=hints)


def element_index(scope: Scope, x: Memory, items: Sequence[Item]) -> list[Word] | None:
    """If the items pick one element."""
    if len(items) != len(x.shape) or any(item is None or isinstance(item, Slice) for item in items):
        return None
    return [position(scope, item, n) for item, n in zip(items, x.shape, strict=True)]  # type: ignore[arg-type]


def transposed(x: Memory) -> Memory:
    return x._replace(shape=x.shape[::-1], strides=x.strides[::-1], hints=x.hints[::-1])


def read_only(x: Typed) -> Typed:
    return x._replace(
        words=(
            *x.words[: ArrayWords.IS_WRITABLE],
            2 * memory_of(x).is_writable,
            *x.words[ArrayWords.EXTENTS :],
        )
    )
