"""The functions of `topi._args.addressing`. Each fills a `PlainNest` and returns its rank."""

from typing import NamedTuple

from ..._lang.glue.arrays import Geometry
from ..._lang.memory.buffer import Buffer
from ..._runtime.compiler import helper
from .iterators import normal_axis, start_iterator, wrap_iterator


class PlainNest(NamedTuple):
    """The positions that indices address, and what a kernel's `Axes` holds."""

    shape: Buffer
    array_steps: Buffer
    index_steps: Buffer
    gaps: Buffer
    extents: Buffer
    strides: Buffer


@helper
def _set_loop(nest: PlainNest, depth: int, extent: int, array_step: int, index_step: int) -> None:
    nest.shape[depth], nest.array_steps[depth], nest.index_steps[depth] = (
        extent,
        array_step,
        index_step,
    )


@helper
def _set_coordinate(nest: PlainNest, k: int, gap: int, extent: int, stride: int) -> None:
    nest.gaps[k], nest.extents[k], nest.strides[k] = gap, extent, stride


@helper
def along_axis(nest: PlainNest, data: Geometry, indices: Geometry, axis: int, _: int) -> int:
    axis = normal_axis(axis, data.rank)
    if indices.rank != data.rank:
        raise ValueError("indices must have data's rank")
    for k in range(data.rank):
        if k != axis and indices.shape[k] > data.shape[k]:
            raise ValueError("off the axis, indices must be no larger than data")
        _set_loop(nest, k, indices.shape[k], data.steps[k] * (k != axis), indices.steps[k])
    _set_coordinate(nest, 0, 0, data.shape[axis], data.steps[axis])
    return data.rank


@helper
def broadcast_along_axis(
    nest: PlainNest, data: Geometry, indices: Geometry, axis: int, _: int
) -> int:
    """NumPy's rule, in which indices broadcast off the axis."""
    rank, axis = along_axis(nest, data, indices, axis, 0), normal_axis(axis, data.rank)
    for k in range(rank):
        if k != axis and indices.shape[k] != data.shape[k]:
            if indices.shape[k] != 1:
                raise ValueError
            nest.shape[k] = data.shape[k]
    return rank


@helper
def by_coordinates(
    nest: PlainNest, data: Geometry, indices: Geometry, index_axis: int, batch: int
) -> int:
    positions, first = indices.rank - 1, index_axis + 1
    if positions < 0 or not -1 <= index_axis <= 0:
        raise ValueError("indices needs an axis of coordinates, and index_axis must be 0 or -1")
    along = -index_axis * positions
    count = indices.shape[along]
    if not (0 <= batch <= positions and 1 <= count <= data.rank - batch):
        raise ValueError("indices must hold from one coordinate to one for each unbatched axis")
    for k in range(positions):
        if k < batch and indices.shape[first + k] != data.shape[k]:
            raise ValueError("the array and indices must agree on their batch axes")
        array_step = data.steps[k] if k < batch else 0
        _set_loop(nest, k, indices.shape[first + k], array_step, indices.steps[first + k])
    for k in range(batch + count, data.rank):
        _set_loop(nest, positions + k - batch - count, data.shape[k], data.steps[k], 0)
    # Kernels take a constant number of coordinates, so spare ones repeat the first to no effect.
    for k in range(data.rank):
        own = k * (k < count)
        stride = data.steps[batch + own] * (k < count)
        _set_coordinate(nest, k, own * indices.steps[along], data.shape[batch + own], stride)
    return positions + data.rank - batch - count


@helper
def by_slices(nest: PlainNest, data: Geometry, indices: Geometry, axis: int, _: int) -> int:
    axis = normal_axis(axis, data.rank)
    for k in range(data.rank):
        if k != axis:
            _set_loop(
                nest, k if k < axis else k - 1 + indices.rank, data.shape[k], data.steps[k], 0
            )
    for k in range(indices.rank):
        _set_loop(nest, axis + k, indices.shape[k], 0, indices.steps[k])
    _set_coordinate(nest, 0, 0, data.shape[axis], data.steps[axis])
    return data.rank - 1 + indices.rank


@helper
def index_iterator(table: Buffer, nest: PlainNest, rank: int) -> None:
    """Visit each index once."""
    start_iterator(table, 1)
    for k in range(rank - 1, -1, -1):
        if nest.index_steps[k]:
            wrap_iterator(table, nest.shape[k], (nest.index_steps[k],))


@helper
def stream_iterator(
    table: Buffer, nest: PlainNest, rank: int, stream: Geometry, exactly: bool
) -> int:
    """Visit (array, indices, stream), where updates may broadcast but a result fits `exactly`.

    Returns the width of the dense rows that each position stands for.
    """
    skipped, width = rank - stream.rank, 1
    fits = skipped == 0 or (skipped > 0 and not exactly)
    start_iterator(table, 3)
    for k in range(rank - 1, -1, -1):
        extent, step = nest.shape[k], 0
        if fits and k >= skipped:
            own, step = stream.shape[k - skipped], stream.steps[k - skipped]
            fits = own == extent or (own == 1 and not exactly)
        dense = nest.index_steps[k] == 0 and nest.array_steps[k] == step == width
        if dense and table[1] == 1:
            width *= extent
        else:
            wrap_iterator(table, extent, (nest.array_steps[k], nest.index_steps[k], step))
    if not fits:
        raise ValueError("the shape of updates or out is not the one that indices addresses")
    return width
