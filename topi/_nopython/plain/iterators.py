"""Axes, iterators and overlap, from the geometry of Numba arrays."""

import numpy as np

from ..._lang.glue.arrays import Geometry, address, geometry
from ..._lang.maths.scalars import greater, lesser
from ..._lang.memory.buffer import Buffer
from ..._lang.memory.strided_iterator import Offsets
from ..._runtime.compiler import helper

# From this many elements, Python's planner repays the call to it (`python -m bench njit`).
PLAIN_SIZE = 1 << 14


@helper
def require_small(shape: Buffer, rank: int) -> None:
    size = 1.0  # An integer could overflow.
    for axis in range(rank):
        size *= shape[axis]
    if size >= PLAIN_SIZE:
        raise OverflowError


@helper
def normal_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise np.exceptions.AxisError("axis is out of bounds for the array's rank")
    return axis + rank if axis < 0 else axis


@helper
def start_iterator(table: Buffer, arrays: int) -> None:
    """Write the table of a StridedIterator with one position."""
    for k in range(2 * arrays + 3):
        table[k] = 0
    table[0] = table[1] = table[arrays + 2] = 1


@helper
def wrap_iterator(table: Buffer, extent: int, strides: Offsets) -> None:
    """Put a loop around those in the table, or lengthen the outermost if it goes on evenly."""
    arrays = len(strides)
    at, joins = 1 + table[0] * (arrays + 1), True
    for k in range(arrays):
        joins &= strides[k] == table[at + 1 + k] * table[at]
    table[1] *= extent
    if joins or extent == 1:
        table[at] *= extent
        return
    if table[at] != 1:
        table[0], at = table[0] + 1, at + arrays + 1
    table[at] = extent
    for k in range(arrays):
        table[at + 1 + k] = strides[k]


@helper
def _reach(of: Geometry, start: int, itemsize: int) -> tuple[int, int]:
    """The bytes that an array spans."""
    low, high = start, start + itemsize
    for axis in range(of.rank):
        if of.shape[axis] == 0:
            return 0, 0
        distance = (of.shape[axis] - 1) * of.steps[axis] * itemsize
        low, high = low + lesser(distance, 0), high + greater(distance, 0)
    return low, high


@helper
def overlap(a: np.ndarray, b: np.ndarray) -> bool:
    a_low, a_high = _reach(geometry(a), address(a), a.itemsize)
    b_low, b_high = _reach(geometry(b), address(b), b.itemsize)
    return a_low < b_high and b_low < a_high


@helper
def apart_from(target: np.ndarray, source: np.ndarray) -> np.ndarray:
    """`source`, or a copy of it if writing `target` could change it."""
    return source.copy() if overlap(target, source) else source
