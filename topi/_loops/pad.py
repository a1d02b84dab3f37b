"""Extend an array beyond its edges, writing each row of the result once."""

from numba import types

from .._lang.maths.elements import UNITS
from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.edges import ENDLESS, extended
from .._lang.memory.moves import move, move_row, per_line, prefetch
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    runs,
    size,
    specialised_steps,
)
from .._runtime.compiler import Function, helper, kernel

_BAND_BYTES = 1 << 14  # Rows that get their stretches in turn stay in the nearest cache ("pad").
_LINES_AHEAD = 256
_LEAST_MOVED = 8  # Fewer elements are not worth a call of memcpy.


@helper
def _stretch(axes: Buffer, axis: int, at: int, mode: int) -> tuple[int, int, int]:
    """An axis is four words: its extent, the pad before, and the source's extent and stride."""
    return extended(at - axes[4 * axis + 1], axes[4 * axis + 2], axes[4 * axis + 3], mode)


@helper
def _copy_box(
    out: Buffer, o: int, pitch: int, source: Buffer, s: int, box: tuple[int, ...]
) -> None:
    rows, down, count, step, width, line = box
    ahead = _LINES_AHEAD * line
    if step == width and count * width >= _LEAST_MOVED:
        for row in range(rows):
            for j in range(ahead, ahead + count * width if rows > 1 else 0, line):
                prefetch(source, s + row * down + j)
                prefetch(out, o + row * pitch + j)
            move_row(out, o + row * pitch, source, s + row * down, count * width)
    elif count * width >= _LEAST_MOVED and width == 1 and step == 0:
        for row in range(rows):
            for j in range(count):
                out[o + row * pitch + j] = source[s + row * down]
    elif width >= _LEAST_MOVED:
        for row in range(rows):
            for j in range(count):
                move(out, o + row * pitch + j * width, source, s + row * down + j * step, width)
    elif rows >= count:
        for j in range(count):
            for k in range(width):
                for row in range(rows):
                    out[o + row * pitch + j * width + k] = source[s + row * down + j * step + k]
    else:
        for row in range(rows):
            for k in range(width):
                for j in range(count):
                    out[o + row * pitch + j * width + k] = source[s + row * down + j * step + k]


@kernel
def pad_rows(unit: int) -> tuple[Function, tuple[types.Type, ...]]:
    """There are two axes or more. A position is `width` contiguous units, and so is `fill`."""

    element = UNITS[unit]
    line = per_line(element)

    def loop(
        out: Buffer,
        data: Buffer,
        fill: Buffer,
        axes: Buffer,
        rank: int,
        mode: int,
        width: int,
        lo: int,
        hi: int,
    ) -> None:
        height, length = axes[4 * (rank - 2)], axes[4 * (rank - 1)]
        pitch = length * width
        while lo < hi:
            row, column = lo // length, lo % length
            stop = lesser(length, column + hi - lo)
            origin, down, rows = _stretch(axes, rank - 2, row % height, mode)
            blank, rest = rows < 0, row // height
            rows = lesser(lesser(abs(rows), height - row % height), (hi - lo) // length)
            rows = 1 if column or not rows else lesser(rows, 1 + _BAND_BYTES // (pitch * unit))
            for axis in range(rank - 3, -1, -1):
                offset, _, count = _stretch(axes, axis, rest % axes[4 * axis], mode)
                origin, blank, rest = origin + offset, blank | (count < 0), rest // axes[4 * axis]
            lo += rows * (stop - column)
            while column < stop:
                offset, step, count = _stretch(axes, rank - 1, column, mode)
                o, count = row * pitch + column * width, -ENDLESS if blank else count
                taken = lesser(abs(count), stop - column)
                if count < 0:
                    _copy_box(out, o, pitch, fill, 0, (rows, 0, taken, 0, width, line))
                else:
                    _copy_box(
                        out, o, pitch, data, origin + offset, (rows, down, taken, step, width, line)
                    )
                column += taken

    return loop, (
        writes(element),
        reads(element),
        reads(element),
        reads("int64"),
        *[types.intp] * 5,
    )


@kernel
def pad_gaps(unit: int) -> tuple[Function, tuple[types.Type, ...]]:
    """Copy rows of `length`, and fill what lies between them. The iterator visits (out, data).

    All that parts two rows is one stretch of the result, so a small plane costs only its rows.
    """
    element, steps = UNITS[unit], specialised_steps((None, None))

    def loop(
        out: Buffer,
        data: Buffer,
        fill: Buffer,
        rows: StridedIterator,
        length: int,
        end: int,
        lo: int,
        hi: int,
    ) -> None:
        (pitch, down), value, done = steps(rows), fill[0], 0
        for _, (o, _) in runs(rows, greater(lo - 1, 0), lo):
            done = o + length
        for count, (o, s) in runs(rows, lo, hi):
            for _ in range(count):
                for j in range(done, o):
                    out[j] = value
                move_row(out, o, data, s, length)
                done, o, s = o + length, o + pitch, s + down
        for j in range(done, end if hi == size(rows) else 0):
            out[j] = value

    return loop, (
        writes(element),
        reads(element),
        reads(element),
        StridedIteratorType(2),
        *[types.intp] * 4,
    )
