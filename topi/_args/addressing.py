"""Every scatter and gather as one problem: positions, each with coordinates into an array."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from .arrays import as_operand, unbroadcast
from .axes import as_integer, one_axis
from .folding import Loop, Shape, c_strides, loops_over
from .hints import Bounds, ScatterReduction

BOUNDS = get_args(Bounds)
_SPELLINGS = {"sum": "add", "prod": "mul", "amin": "min", "amax": "max"}
REDUCTIONS: dict[str, Any] = {
    name: _SPELLINGS.get(name, name) for name in get_args(ScatterReduction)
}

# Enough positions for threads to share, and few enough to stay in cache.
BLOCK_POSITIONS = 1 << 18

_INT64 = np.dtype(np.int64)


def as_indices(indices: ArrayLike, name: str = "indices") -> np.ndarray:
    if type(indices) is np.ndarray and indices.dtype is _INT64 and indices.flags.forc:
        return indices
    array = as_operand(indices, name)
    if array.dtype.kind in "iu":
        return array
    if isinstance(indices, int | list | tuple | range):
        exact = np.array(indices, dtype=object)
        if all(type(index) is int for index in exact.flat):
            if exact.size:
                raise IndexError(f"{name} holds {max(exact.flat, key=abs)}, which exceeds int64")
            return array.astype(np.int64)
    raise TypeError(f"{name} has dtype {array.dtype}; it must have an integer dtype")


class Addressing(NamedTuple):
    """How indices address an array.

    The operator visits each position of `shape`, which is the shape of a scatter's updates or a
    gather's result. Axis `k` of it runs along axis `data_axes[k]` of the array and along axis
    `index_axes[k]` of the indices; None means that it does not move there. The indices supply a
    coordinate for each of the array's `indexed` axes, along their own `coordinate_axis`.
    """

    shape: Shape
    data_axes: tuple[int | None, ...]
    index_axes: tuple[int | None, ...]
    indexed: tuple[int, ...]
    coordinate_axis: int | None

    def loops(self, data: Shape, indices: Shape, stream: Shape) -> list[Loop]:
        """The nest over (array, indices, updates or result), given their strides."""
        along_data = [0 if axis is None else data[axis] for axis in self.data_axes]
        along_indices = [0 if axis is None else indices[axis] for axis in self.index_axes]
        return loops_over(self.shape, along_data, along_indices, stream)

    def without_rows(self) -> "Addressing":
        """The same positions, less the trailing axes that each one covers whole."""
        kept = len(self.shape)
        while kept and self.index_axes[kept - 1] is None and self.data_axes[kept - 1] is not None:
            kept -= 1
        return Addressing(
            self.shape[:kept], self.data_axes[:kept], self.index_axes[:kept], *self[3:]
        )

    def gaps(self, index_strides: Shape) -> Shape:
        """How far each of a position's coordinates lies from its first."""
        step = 0 if self.coordinate_axis is None else index_strides[self.coordinate_axis]
        return tuple(k * step for k in range(len(self.indexed)))

    def coordinates(self, indices: np.ndarray) -> list[np.ndarray]:
        """One array of raw indices for each indexed axis."""
        if self.coordinate_axis is None:
            return [indices]
        split = np.moveaxis(indices, self.coordinate_axis, 0)
        return [split[k, ...] for k in range(len(split))]


def along_axis(data: Shape, indices: Shape, axis: int) -> Addressing:
    """`scatter_elements` and `gather`."""
    rank = len(data)
    axis = one_axis(axis, rank)
    if len(indices) != rank:
        raise ValueError(
            f"indices has rank {len(indices)}; it must have data's rank, {rank}. "
            "For whole rows, use take, or scatter_nd with indices[None]"
        )
    if any(indices[k] > data[k] for k in range(rank) if k != axis):
        raise ValueError(f"indices has shape {indices}; off axis {axis} it must fit in {data}")
    data_axes = tuple(None if k == axis else k for k in range(rank))
    return Addressing(indices, data_axes, tuple(range(rank)), (axis,), None)


def by_coordinates(data: Shape, indices: Shape, index_axis: int, batch_dims: int) -> Addressing:
    """`scatter_nd` and `gather_nd`."""
    if not indices:
        raise ValueError("indices has rank 0; it needs an axis that holds the coordinates")
    if index_axis not in (0, -1):
        raise ValueError(f"index_axis is {index_axis}; it must be 0 or -1")
    index_axis %= len(indices)
    positions = tuple(k for k in range(len(indices)) if k != index_axis)
    shape = tuple(indices[k] for k in positions)
    batch = _batch_axes(data, shape, batch_dims, min(len(data), len(shape)))
    count = indices[index_axis]
    if count > len(data) - len(batch):
        raise ValueError(
            f"indices has shape {indices}, so {count} coordinates along index_axis {index_axis}; "
            f"an array of shape {data} takes at most {len(data) - len(batch)}. "
            "index_axis=0 reads coordinates along the first axis, and -1 along the last"
        )
    rest = tuple(range(len(batch) + count, len(data)))
    return Addressing(
        shape + data[len(batch) + count :],
        batch + (None,) * (len(shape) - len(batch)) + rest,
        positions + (None,) * len(rest),
        tuple(range(len(batch), len(batch) + count)),
        index_axis,
    )


def by_slices(data: Shape, indices: Shape, axis: int, batch_dims: int) -> Addressing:
    """`take`."""
    axis = one_axis(axis, len(data))
    if -len(indices) <= batch_dims < 0:
        batch_dims += len(indices)
    batch = _batch_axes(data, indices, batch_dims, min(axis, len(indices)))
    picked, rest = tuple(range(len(batch), len(indices))), tuple(range(axis + 1, len(data)))
    return Addressing(
        data[:axis] + indices[len(batch) :] + data[axis + 1 :],
        tuple(range(axis)) + (None,) * len(picked) + rest,
        batch + (None,) * (axis - len(batch)) + picked + (None,) * len(rest),
        (axis,),
        None,
    )


def _batch_axes(data: Shape, indices: Shape, batch_dims: int, most: int) -> tuple[int, ...]:
    if not 0 <= as_integer(batch_dims, "batch_dims") <= most:
        raise ValueError(f"batch_dims is {batch_dims}; here it must be from 0 to {most}")
    if data[:batch_dims] != indices[:batch_dims]:
        raise ValueError(
            f"batch_dims is {batch_dims}, but the array starts with extents {data[:batch_dims]} "
            f"and indices with {indices[:batch_dims]}; they must be equal"
        )
    return tuple(range(batch_dims))


def require_inside(index: np.ndarray, axis: int, extent: int) -> None:
    """Raise IndexError for the first index outside `[-extent, extent)`."""
    index = unbroadcast(index)
    if index.size and not -extent <= int(index.min()) <= int(index.max()) < extent:
        bad = index[(index < -extent) | (index >= extent)].flat[0]
        allowed = f"{-extent} to {extent - 1}" if extent else "no index"
        raise IndexError(f"indices holds {bad}; axis {axis} has size {extent} and takes {allowed}")


def require_all_inside(addressing: Addressing, indices: np.ndarray, data: Shape) -> None:
    for index, axis in zip(addressing.coordinates(indices), addressing.indexed, strict=True):
        require_inside(index, axis, data[axis])


def resolve(index: np.ndarray, axis: int, extent: int, bounds: str) -> np.ndarray:
    """Apply a bounds policy with NumPy: int64 positions, and -1 for those dropped."""
    if bounds == "raise" or (extent == 0 and bounds != "drop"):
        require_inside(index, axis, extent)
    wide = index.astype(np.uint64 if index.dtype.kind == "u" else np.int64)
    if bounds == "drop":
        return np.where((wide >= 0) & (wide < extent), wide.astype(np.int64), -1)
    positions = np.clip(wide, 0, max(extent - 1, 0)) if bounds == "clip" else wide % max(extent, 1)
    return np.asarray(positions, np.int64)


def flat_positions(
    addressing: Addressing, indices: np.ndarray, data: Shape, bounds: str
) -> np.ndarray:
    """The C-order element each position addresses, or -1 if it is dropped."""
    strides, shape = c_strides(data), addressing.shape
    moving = [
        1 if axis is None else n for n, axis in zip(shape, addressing.index_axes, strict=True)
    ]
    flat, dropped = np.zeros(shape, np.int64), np.zeros(moving, bool)
    for index, axis in zip(addressing.coordinates(indices), addressing.indexed, strict=True):
        position = resolve(index, axis, data[axis], bounds).reshape(moving)
        flat += position * strides[axis]
        dropped |= position < 0
    for k, along in enumerate(addressing.data_axes):
        if along is not None and 0 not in shape:
            flat += np.arange(shape[k]).reshape([-1] + [1] * (len(shape) - k - 1)) * strides[along]
    return np.where(dropped, -1, flat)


def blocks(shape: Shape, most: int | None = None) -> Iterator[Any]:
    """Subscripts that cover `shape` in C order, each of up to `most` elements."""
    most = most or BLOCK_POSITIONS
    if math.prod(shape) <= most:
        yield (...,)
        return
    step = max(most // math.prod(shape[1:]), 1)
    for start in range(0, shape[0], step):
        for rest in blocks(shape[1:], most):
            yield slice(start, start + step), *rest


def stacked(coordinates: Sequence[np.ndarray], part: Any) -> np.ndarray:
    return np.array([each[part] for each in coordinates], np.int64)
