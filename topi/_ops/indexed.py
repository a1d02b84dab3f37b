"""What scatters and gathers share: their folded problem, and the check of their indices."""

from typing import NamedTuple, NoReturn

import numpy as np

from .._args.addressing import Addressing, require_all_inside
from .._args.folding import (
    Described,
    Fields,
    Loop,
    Shape,
    broadcast_strides,
    in_elements,
    in_units,
    inner_strides,
    iterator_table,
    loops_over,
    merge,
    size_of,
    specialised_strides,
)
from .._lang.maths.elements import UNITS
from .._lang.memory.locating import Axes, IndexedAccess
from .._loops.bounds import any_outside
from .._runtime import pool
from .._runtime.dispatch import Runner, memoised
from .._runtime.target import target
from .sharing import run_kernel

# Beyond this many bytes an array misses the cache, and its elements are prefetched ("gather_nd
# points", "scatter_nd points").
DISTANT_REACH = 2 * target().core_cache_bytes


class Indexed(NamedTuple):
    """Loops over (array, indices, stream), where the stream is the updates or the result."""

    dtype: np.dtype
    loops: list[Loop]
    axes: Axes
    unit: int  # Bytes in the element that the array's strides count.
    access: IndexedAccess

    @property
    def rank(self) -> int:
        return len(self.loops)

    @property
    def has_rows(self) -> bool:
        """Whether each position covers a run of elements rather than one."""
        array_step, index_step, _ = inner_strides(self.loops, 3)
        return index_step == 0 and array_step != 0

    @property
    def specialised_strides(self) -> tuple[int | None, ...]:
        return specialised_strides(inner_strides(self.loops, 3), size_of(self.loops))

    @property
    def own_row(self) -> int:
        """If each run addresses its own contiguous row of the array, the row's length, else 0."""
        length, steps = self.axes.extents[0], [loop.strides[0] for loop in self.loops]
        return length if self.axes.strides == (1,) and steps == [length, 0] else 0

    @property
    def reach(self) -> int:
        """Bytes of the array that the coordinates range over."""
        pairs = zip(self.axes.extents, self.axes.strides, strict=True)
        return self.unit * sum(extent * abs(stride) for extent, stride in pairs)


def fold(
    addressing: Addressing,
    array: Described,
    indices: Described,
    stream: Described,
    bounds: str,
    moving: bool,
) -> Indexed:
    """With `moving`, elements are only copied, so any dtype is restated in plain units."""
    (shape, strides, dtype), index_strides = array, indices.steps
    streamed = broadcast_strides(stream.shape, stream.strides, len(addressing.shape))
    extents = tuple(shape[axis] for axis in addressing.indexed)
    along = tuple(strides[axis] if shape[axis] > 1 else 0 for axis in addressing.indexed)
    if moving:
        loops = addressing.loops(strides, index_strides, streamed)
        loops, unit = in_units(loops, dtype.itemsize, (0, 2), along)
        elements = UNITS[unit], UNITS[unit]
    else:
        unit, elements = dtype.itemsize, (dtype.name, stream.dtype.name)
        streamed = in_elements(streamed, stream.dtype.itemsize)
        loops = merge(addressing.loops(in_elements(strides, unit), index_strides, streamed))
    axes = Axes(addressing.gaps(index_strides), extents, in_elements(along, unit))
    access = IndexedAccess(*elements, indices.dtype.name, len(extents), bounds)
    return Indexed(dtype, loops, axes, unit, access)


def is_vacuous(addressing: Addressing, shape: Shape) -> bool:
    """Whether no element can be addressed, so that kernels would not see every index."""
    return 0 in addressing.shape or 0 in shape


@memoised
def _checker(addressing: Addressing, shape: Shape, fields: Fields) -> Runner:
    indices = Described(*fields)
    loops = loops_over(indices.shape, indices.steps)
    loops = [k for axis, k in enumerate(loops) if axis != addressing.coordinate_axis]
    loops = merge(sorted((k for k in loops if k.strides[0]), key=lambda k: -abs(k.strides[0])))
    extents, count = tuple(shape[axis] for axis in addressing.indexed), size_of(loops)
    kernel = any_outside(
        indices.dtype.name, len(extents), *specialised_strides(inner_strides(loops, 1), count)
    )
    arguments = iterator_table(loops, 1), Axes(addressing.gaps(indices.steps), extents, extents)
    work = pool.shared(indices.nbytes, count)
    return Runner(lambda array: run_kernel(kernel, (array, *arguments), count, work), work)


def check_work(addressing: Addressing, shape: Shape, indices: Described, bounds: str) -> int:
    large = bounds == "raise" and indices.nbytes >= pool.THREADED_WORK
    return _checker(addressing, shape, indices)[1] if large else 0


def check_indices(addressing: Addressing, shape: Shape, indices: np.ndarray, bounds: str) -> None:
    """Raise IndexError now for any index that the policy refuses."""
    if bounds == "drop" or indices.size == 0:
        return
    if bounds == "raise":
        finds_bad = _checker(addressing, shape, (indices.shape, indices.strides, indices.dtype)).run
        if finds_bad(indices):
            raise_bad_index(addressing, shape, indices)
    for axis in addressing.indexed:
        if shape[axis] == 0:
            raise IndexError(f"axis {axis} has size 0, so {bounds!r} has no position for an index")


def raise_bad_index(addressing: Addressing, shape: Shape, indices: np.ndarray) -> NoReturn:
    require_all_inside(addressing, indices, shape)
    raise IndexError("indices was changed by another thread during the call")


def without_coordinates(indices: np.ndarray, index_axis: int) -> np.ndarray | None:
    """For indices with no coordinates, zeros that address a new leading axis of one instead."""
    if indices.size or not indices.ndim or index_axis not in (0, -1) or indices.shape[index_axis]:
        return None
    shape = list(indices.shape)
    shape[index_axis] = 1
    return np.broadcast_to(np.int64(0), shape)
