"""Fold a loop nest over strided arrays into as few loops as possible."""

import math
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

Shape = tuple[int, ...]

# Fewer elements than this are not worth compiling a kernel for their strides.
SPECIALISED_SIZE = 1024

# A shorter run costs more to start than to finish (`python -m bench sweep`).
LONG_RUN = 16


class Loop(NamedTuple):
    """One loop of a nest, with the stride of each array it visits."""

    extent: int
    strides: tuple[int, ...]


class Described(NamedTuple):
    """An array as planning sees it."""

    shape: Shape
    strides: Shape  # In bytes.
    dtype: np.dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_operand(self) -> bool:
        """Whether kernels can compute on it as it is. If not, `as_operand` makes a copy."""
        moving = [stride for n, stride in zip(self.shape, self.strides, strict=True) if n > 1]
        whole = 0 in self.shape or math.gcd(*moving) % (self.dtype.itemsize or 1) == 0
        return self.dtype.isnative and whole

    @property
    def steps(self) -> Shape:
        """The strides in elements."""
        return in_elements(self.strides, self.dtype.itemsize)


# The fields of a `Described`. Hot paths look their plans up by these, which are quicker to build.
Fields = tuple[Shape, Shape, np.dtype]


def describe(array: np.ndarray) -> Described:
    return tuple.__new__(Described, (array.shape, array.strides, array.dtype))  # Spares a frame.


def c_ordered(shape: Shape, dtype: np.dtype) -> Described:
    """A new C-contiguous array."""
    return Described(shape, c_strides(shape, dtype.itemsize), dtype)


def loops_over(shape: Sequence[int], *strides: Sequence[int]) -> list[Loop]:
    return [Loop(n, tuple(each)) for n, *each in zip(shape, *strides, strict=True)]


def c_strides(shape: Sequence[int], itemsize: int = 1) -> Shape:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def in_elements(strides: Sequence[int], itemsize: int) -> Shape:
    return tuple(stride // itemsize for stride in strides)


def broadcast_strides(shape: Shape, strides: Sequence[int], rank: int) -> Shape:
    """The strides of an array as `broadcast_to` a shape of `rank` axes would give them."""
    own = tuple(0 if n == 1 else stride for n, stride in zip(shape, strides, strict=True))
    return (0,) * (rank - len(shape)) + own


def merge(loops: Iterable[Loop]) -> list[Loop]:
    """Drop loops of one step and join neighbours that every array crosses evenly."""
    merged: list[Loop] = []
    for loop in loops:
        if merged and merged[-1].strides == tuple(s * loop.extent for s in loop.strides):
            merged[-1] = Loop(merged[-1].extent * loop.extent, loop.strides)
        elif loop.extent != 1:
            merged.append(loop)
    return merged


def with_long_runs(loops: list[Loop], size: int, cache_bytes: int) -> list[Loop]:
    """Reorder independent loops: in a job that fits the cache, long runs beat short steps."""
    if 8 * size > cache_bytes:
        return loops
    return sorted(loops, key=lambda loop: loop.extent >= LONG_RUN)


def long_depth(loops: Sequence[Loop]) -> int | None:
    """The innermost long loop, if there are short ones inside it."""
    long = [depth for depth, loop in enumerate(loops) if loop.extent >= LONG_RUN]
    return long[-1] if long and long[-1] < len(loops) - 1 else None


def size_of(loops: Iterable[Loop]) -> int:
    return math.prod(loop.extent for loop in loops)


def inner_strides(loops: Sequence[Loop], arrays: int) -> tuple[int, ...]:
    return loops[-1].strides if loops else (0,) * arrays


def specialised_strides(
    strides: Iterable[int], size: int, largest: int = 1
) -> tuple[int | None, ...]:
    """The strides, up to `largest`, to compile as constants for a job of `size`; None for the rest.

    LLVM serves small constant strides with vector loads and shuffles.
    """
    return tuple(s if size >= SPECIALISED_SIZE and -1 <= s <= largest else None for s in strides)


def in_units(
    loops: list[Loop], itemsize: int, moved: Sequence[int], others: Shape = ()
) -> tuple[list[Loop], int]:
    """Restate a data move in the widest unit, up to 16 bytes, that its byte strides allow.

    `moved` are the arrays whose strides are bytes. `others` are more byte strides to divide.
    """
    arrays = max(moved) + 1
    item = Loop(itemsize, tuple(int(k in moved) for k in range(arrays)))
    *outer, block = merge([*loops, item]) or [item]
    if block.strides != item.strides:
        outer, block = [*outer, block], item._replace(extent=1)
    unit = math.gcd(16, block.extent, *others, *(loop.strides[k] for loop in outer for k in moved))
    scaled = [
        Loop(n, tuple(s // unit if k in moved else s for k, s in enumerate(strides)))
        for n, strides in outer
    ]
    return merge([*scaled, Loop(block.extent // unit, item.strides)]), unit


def require_countable(elements: int) -> None:
    if elements > sys.maxsize // 16:  # So that byte offsets fit too.
        raise ValueError(f"the operation spans {elements} elements; the limit is 2**59")


def iterator_table(loops: Sequence[Loop], arrays: int, origins: Sequence[int] = ()) -> np.ndarray:
    """Write a nest, outermost loop first, as the table behind a kernel's `StridedIterator`."""
    loops = loops or [Loop(1, (0,) * arrays)]
    require_countable(size_of(loops))
    table = [len(loops), size_of(loops), *(origins or [0] * arrays)]
    for extent, strides in reversed(loops):
        table += (extent, *strides)
    return np.array(table, np.int64)
