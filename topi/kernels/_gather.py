"""Gathers. A walk visits (source, indices, out); coordinates add to the source's offset.

Both loops return true at a bad index. Under the `drop` policy they leave `out` as it is there.
"""

from typing import Any

from numba import types

from .._runtime.compiler import kernel
from ._buffer import Buffer, reads, writes
from ._indices import Axes, axes_type, locator
from ._memory import CACHE_LINE, move, prefetch
from ._walk import Offsets, Pins, Walk, WalkType, offsets_type, pinned_steps, runs

# How far ahead sources are fetched ("gather_nd points", "take rows").
_POINTS_AHEAD = 32
_ROWS_AHEAD = 8
_ROW_LINES_FETCHED = 8

# (element, index element, coordinates, bounds)
Variant = tuple[str, str, int, str]


def _signature(variant: Variant, *extras: Any) -> tuple[Any, ...]:
    element, index, coordinates, _ = variant
    buffers = reads(element), reads(index), writes(element)
    return (*buffers, WalkType(3), axes_type(coordinates), *extras, types.intp, types.intp)


@kernel
def gather_points(variant: Variant, pins: Pins, distant: bool) -> Any:
    """One element per position. `distant` sources are too large for the cache."""
    locate, steps = locator(variant[-1]), pinned_steps(pins)
    strict = variant[-1] != "drop"

    def loop(
        source: Buffer, indices: Buffer, out: Buffer, walk: Walk, axes: Axes, lo: int, hi: int
    ) -> bool:
        source_step, index_step, out_step = steps(walk)
        for count, (s, at, o) in runs(walk, lo, hi):
            for i in range(count):
                if distant:
                    later = min(i + _POINTS_AHEAD, count - 1)
                    offset, _ = locate(indices, at + later * index_step, axes)
                    prefetch(source, s + later * source_step + offset)
                offset, inside = locate(indices, at + i * index_step, axes)
                if inside:
                    out[o + i * out_step] = source[s + i * source_step + offset]
                elif strict:
                    return True
        return False

    return loop, _signature(variant)


@kernel
def gather_rows(variant: Variant, unit: int, dense: bool) -> Any:
    """Each position is `row[0]` elements, `row[1]` apart in the source and adjacent in `out`."""
    locate, steps = locator(variant[-1]), pinned_steps((None, None, None))
    strict = variant[-1] != "drop"
    line = CACHE_LINE // unit

    def loop(
        source: Buffer,
        indices: Buffer,
        out: Buffer,
        walk: Walk,
        axes: Axes,
        row: Offsets,
        lo: int,
        hi: int,
    ) -> bool:
        source_step, index_step, out_step = steps(walk)
        width, lane = row
        fetched = min(width, _ROW_LINES_FETCHED * line) if dense else 0
        for count, (s, at, o) in runs(walk, lo, hi):
            for i in range(count):
                later = min(i + _ROWS_AHEAD, count - 1)
                coming = s + later * source_step + locate(indices, at + later * index_step, axes)[0]
                for j in range(0, fetched, line):
                    prefetch(source, coming + j)
                prefetch(source, coming + fetched - 1)
                offset, inside = locate(indices, at + i * index_step, axes)
                offset += s + i * source_step
                if not inside:
                    if strict:
                        return True
                elif dense:
                    move(out, o + i * out_step, source, offset, width)
                else:
                    for j in range(width):
                        out[o + i * out_step + j] = source[offset + j * lane]
        return False

    return loop, _signature(variant, offsets_type(2))
