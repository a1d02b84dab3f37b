"""Scatters. A walk visits (target, indices, updates); coordinates add to the target's offset.

Both loops apply the updates of one element in the walk's order, and return true at a bad index.
"""

from typing import Any

from numba import types

from .._runtime.compiler import kernel
from ._buffer import Buffer, reads, stack, writes
from ._elements import storage_type
from ._indices import Axes, axes_type, locator
from ._memory import CACHE_LINE, prefetch
from ._scalars import combiner
from ._walk import Offsets, Pins, Walk, WalkType, offsets_type, pinned_steps, runs, size

# Updates located before any is applied, and how far ahead of the one being applied its target is
# fetched ("scatter_add into 10M bins", "scatter_nd rows").
_BATCH = 1024
_POINTS_AHEAD = 32
_ROWS_AHEAD = 8
_ROW_LINES_FETCHED = 8

# (target element, update element, index element, coordinates, combiner, bounds)
Variant = tuple[str, str, str, int, str, str]


def _signature(variant: Variant) -> tuple[Any, ...]:
    target, update, index, coordinates, _, _ = variant
    return writes(target), reads(index), reads(update), WalkType(3), axes_type(coordinates)


@kernel
def scatter_points(variant: Variant, pins: Pins) -> Any:
    """One element per position, applied at once: the least work when the target is in cache."""
    *_, reduction, bounds = variant
    combine, locate, steps = combiner(reduction), locator(bounds), pinned_steps(pins)
    strict = bounds != "drop"

    def loop(target: Buffer, indices: Buffer, updates: Buffer, walk: Walk, axes: Axes) -> bool:
        target_step, index_step, update_step = steps(walk)
        for count, (t, at, u) in runs(walk, 0, size(walk)):
            for i in range(count):
                offset, inside = locate(indices, at + i * index_step, axes)
                if inside:
                    offset += t + i * target_step
                    target[offset] = combine(target[offset], updates[u + i * update_step])
                elif strict:
                    return True
        return False

    return loop, _signature(variant)


@kernel
def scatter_owned(variant: Variant, pins: Pins, rows: bool, dense: bool) -> Any:
    """Apply the updates whose coordinates give an offset in `[first, last]`, in batches.

    Threads that own disjoint offsets need no locks and keep the order. With `rows`, a position
    is `row[0]` elements, `row[1]` apart in the target and `row[2]` in the updates.
    """
    element, *_, reduction, bounds = variant
    combine, locate, steps = combiner(reduction), locator(bounds), pinned_steps(pins)
    strict = bounds != "drop"
    ahead = _ROWS_AHEAD if rows else _POINTS_AHEAD
    line = CACHE_LINE * 8 // getattr(storage_type(element), "bitwidth", 8)

    def loop(
        target: Buffer,
        indices: Buffer,
        updates: Buffer,
        walk: Walk,
        axes: Axes,
        row: Offsets,
        first: int,
        last: int,
    ) -> bool:
        target_step, index_step, update_step = steps(walk)
        width = row[0] if rows else 1
        target_lane, update_lane = (1, 1) if dense else (row[1], row[2])
        fetched = min(width, _ROW_LINES_FETCHED * line)
        destinations, origins = stack("int64", _BATCH), stack("int64", _BATCH)
        for batch in range(0, size(walk), _BATCH):
            owned, valid = 0, True
            for count, (t, at, u) in runs(walk, batch, min(batch + _BATCH, size(walk))):
                for i in range(count):
                    offset, inside = locate(indices, at + i * index_step, axes)
                    destinations[owned] = offset + t + i * target_step
                    origins[owned] = u + i * update_step
                    owned += inside & (offset >= first) & (offset <= last)  # No branch to miss.
                    valid &= inside
            if strict and not valid:
                return True
            for k in range(owned):
                later = min(k + ahead, owned - 1)
                prefetch(target, destinations[later])
                if rows and dense:
                    for j in range(0, fetched, line):
                        prefetch(target, destinations[later] + j + line - 1)
                        prefetch(updates, origins[later] + j)
                t, u = destinations[k], origins[k]
                for j in range(width):
                    offset = t + j * target_lane
                    target[offset] = combine(target[offset], updates[u + j * update_lane])
        return False

    return loop, (*_signature(variant), offsets_type(3), types.intp, types.intp)
