"""Scatter and gather. A nest is `(loops, axes)`: rows of `extent, array stride, index stride,
stream stride`, and the three rows of a kernel's `Axes`."""

import functools
from typing import Any

import numpy as np

from ..._lang.buffer import borrow, keep_alive
from ..._lang.walk import borrow_walk
from ..._loops.bounds import any_outside
from ..._loops.gather import gather_points
from ..._loops.scatter import scatter_points
from ..._runtime.compiler import helper, named
from .arrays import Array, geometry, normal_axis, tuple_maker, walk_table

Nest = tuple[Array, Array]

_UNPINNED = (None, None, None)


@helper
def _new_nest(rank: int, coordinates: int) -> Nest:
    return np.zeros((rank, 4), np.int64), np.zeros((3, coordinates), np.int64)


@helper
def along_axis(data: Array, indices: Array, axis: int) -> Nest:
    """Like the other rules, this takes each array's `geometry`."""
    rank = data.shape[1]
    axis = normal_axis(axis, rank)
    if indices.shape[1] != rank:
        raise ValueError("indices must have data's rank")
    loops, axes = _new_nest(rank, 1)
    for k in range(rank):
        if k != axis and indices[0, k] > data[0, k]:
            raise ValueError("off the axis, indices must be no larger than data")
        loops[k, 0], loops[k, 1], loops[k, 2] = (
            indices[0, k],
            data[1, k] * (k != axis),
            indices[1, k],
        )
    axes[1, 0], axes[2, 0] = data[0, axis], data[1, axis]
    return loops, axes


@helper
def by_coordinates(data: Array, indices: Array, index_axis: int, batch: int) -> Nest:
    rank, positions = data.shape[1], indices.shape[1] - 1
    if positions < 0 or index_axis not in (0, -1):
        raise ValueError("indices needs an axis of coordinates, and index_axis must be 0 or -1")
    along, first = (0, 1) if index_axis == 0 else (positions, 0)
    count = indices[0, along]
    if not (0 <= batch <= positions and 1 <= count <= rank - batch):
        raise ValueError("indices must hold from one coordinate to one for each unbatched axis")
    loops, axes = _new_nest(positions + rank - batch - count, rank)
    for k in range(positions):
        loops[k, 0], loops[k, 2] = indices[0, first + k], indices[1, first + k]
    for k in range(batch):
        if loops[k, 0] != data[0, k]:
            raise ValueError("the array and indices must agree on their batch axes")
        loops[k, 1] = data[1, k]
    for k in range(batch + count, rank):
        loops[len(loops) - rank + k, 0], loops[len(loops) - rank + k, 1] = data[0, k], data[1, k]
    # Kernels take a constant number of coordinates, so spare ones repeat the first to no effect.
    for k in range(rank):
        axes[1, k] = data[0, batch]
        if k < count:
            axes[0, k] = k * indices[1, along]
            axes[1, k], axes[2, k] = data[0, batch + k], data[1, batch + k]
    return loops, axes


@helper
def by_slices(data: Array, indices: Array, axis: int) -> Nest:
    rank, picked = data.shape[1], indices.shape[1]
    axis = normal_axis(axis, rank)
    loops, axes = _new_nest(rank - 1 + picked, 1)
    for k in range(rank):
        if k != axis:
            depth = k if k < axis else k - 1 + picked
            loops[depth, 0], loops[depth, 1] = data[0, k], data[1, k]
    for k in range(picked):
        loops[axis + k, 0], loops[axis + k, 2] = indices[0, k], indices[1, k]
    axes[1, 0], axes[2, 0] = data[0, axis], data[1, axis]
    return loops, axes


@helper
def attach_stream(loops: Array, stream: Array, exactly: bool) -> None:
    """Add the strides of the result, or of updates, which may broadcast."""
    skipped = len(loops) - stream.shape[1]
    fits = skipped == 0 or (skipped > 0 and not exactly)
    for k in range(stream.shape[1] if fits else 0):
        fits &= stream[0, k] == loops[skipped + k, 0] or (stream[0, k] == 1 and not exactly)
        loops[skipped + k, 3] = stream[1, k]
    if not fits:
        raise ValueError("the shape of updates or out is not the one that indices addresses")


@functools.cache
def _axes_checker(index: str, coordinates: int, bounds: str) -> Any:
    """Make a function that refuses bad indices, and returns the kernel's `Axes`."""
    outside, as_tuple = any_outside(index, coordinates, None).nested, tuple_maker(coordinates)
    raises, drops = bounds == "raise", bounds == "drop"

    def check(indices: Array, loops: Array, rows: Array) -> Any:
        axes = as_tuple(rows[0]), as_tuple(rows[1]), as_tuple(rows[2])
        if indices.size and not drops:
            visits = np.empty((len(loops), 2), np.int64)
            for k in range(len(loops)):
                visits[k, 0], visits[k, 1] = loops[k, 0] if loops[k, 2] else 1, loops[k, 2]
            table = walk_table(visits)
            bad = raises and outside(borrow(indices), borrow_walk(table, 1), axes, 0, table[1])
            keep_alive((indices, table))
            if bad or 0 in axes[1]:
                raise IndexError("an index is out of bounds for its axis")
        return axes

    return helper(named(check, index, coordinates, bounds))


@functools.cache
def scatterer(*variant: Any) -> Any:
    """Make `scatter(target, data, indices, updates, nest)` for a variant of `scatter_points`.

    Once the indices have passed, the target is filled from `data`, unless that is None.
    """
    _, _, index, coordinates, _, bounds = variant
    check, loop = (
        _axes_checker(index, coordinates, bounds),
        scatter_points(variant, _UNPINNED).nested,
    )

    def scatter(target: Array, data: Any, indices: Array, updates: Array, nest: Nest) -> None:
        loops, rows = nest
        attach_stream(loops, geometry(updates), False)
        axes, table = check(indices, loops, rows), walk_table(loops)
        if data is not None:
            target[...] = data
        into = borrow(target)
        loop(into, borrow(indices), borrow(updates), borrow_walk(table, 3), axes, into, 0)
        keep_alive((target, indices, updates, table))

    return helper(named(scatter, variant))


@functools.cache
def gatherer(*variant: Any) -> Any:
    """Make `gather(out, source, indices, nest)` for a variant of `gather_points`."""
    _, index, coordinates, bounds = variant
    check = _axes_checker(index, coordinates, bounds)
    loop = gather_points(variant, _UNPINNED).nested

    def gather(out: Array, source: Array, indices: Array, nest: Nest) -> None:
        loops, rows = nest
        attach_stream(loops, geometry(out), True)
        axes, table = check(indices, loops, rows), walk_table(loops)
        loop(
            borrow(source),
            borrow(indices),
            borrow(out),
            borrow_walk(table, 3),
            axes,
            0,
            0,
            table[1],
        )
        keep_alive((out, source, indices, table))

    return helper(named(gather, variant))
