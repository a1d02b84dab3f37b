"""Strided copies: the loops behind slices, layout changes and broadcasts."""

from numba import types

from .._lang.maths.elements import UNITS
from .._lang.maths.scalars import lesser
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.moves import (
    bytes_into_line,
    finish_stores,
    move,
    move_row,
    move_spaced,
    per_line,
    prefetch,
    store_line,
    transpose_square,
)
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    StrideSpecialisation,
    runs,
    specialised_steps,
)
from .._runtime.compiler import Function, kernel

# Elements per side of a square that is transposed in registers, by element size.
SQUARE_SIDES = {1: 16, 2: 8, 4: 8, 8: 4}

# Output rows finished together, so that each cache line read is used up ("NCHW to NHWC").
_BAND = 64

# Bytes gathered between two bursts of fetches and stores. Longer bursts fill the CPU's queues for
# memory, and shorter ones cost more to start ("crop", "[..., ::-1]").
_PIECE_BYTES = 512


def _signature(unit: int, extras: int) -> tuple[types.Type, ...]:
    return (
        writes(UNITS[unit]),
        reads(UNITS[unit]),
        StridedIteratorType(2),
        *[types.intp] * (extras + 2),
    )


def _spacing(unit: int, width: int, step: int | None) -> tuple[int, int]:
    """The step of single elements that shuffles pick out, or 0; and how many fill a vector."""
    return step if width == 1 and unit <= 4 and step in (2, 3, 4) else 0, max(32 // unit, 1)


@kernel
def copy_blocks(unit: int) -> tuple[Function, tuple[types.Type, ...]]:
    """Each position is `width` contiguous elements; with a width of 0, each run is contiguous."""
    steps = specialised_steps((None, None))

    def loop(
        out: Buffer, source: Buffer, iterator: StridedIterator, width: int, lo: int, hi: int
    ) -> None:
        out_step, source_step = steps(iterator)
        for count, (o, s) in runs(iterator, lo, hi):
            for i in range(count if width else 1):
                move_row(out, o + i * out_step, source, s + i * source_step, width or count)

    return loop, _signature(unit, 1)


@kernel
def copy_groups(
    unit: int,
    width: int,
    specialised_strides: StrideSpecialisation,
    specialised_lanes: StrideSpecialisation,
) -> tuple[Function, tuple[types.Type, ...]]:
    """Each position of the iterator is a group of `width` elements, one lane step apart.

    With the width and small steps as constants, LLVM turns the gathers into shuffles.
    """
    steps = specialised_steps(specialised_strides)
    out_specialised, source_specialised = (fixed is not None for fixed in specialised_lanes)
    out_stride, source_stride = (fixed or 0 for fixed in specialised_lanes)
    spacing, vector = _spacing(
        unit, width, specialised_strides[1] if specialised_strides[0] == 1 else None
    )
    unrolls = width == 1 and not (
        specialised_strides[0] == 1 and specialised_strides[1] in (-1, 0, 1)
    )

    def loop(
        out: Buffer,
        source: Buffer,
        iterator: StridedIterator,
        out_lane: int,
        source_lane: int,
        lo: int,
        hi: int,
    ) -> None:
        out_step, source_step = steps(iterator)
        to = out_stride if out_specialised else out_lane
        by = source_stride if source_specialised else source_lane
        for count, (o, s) in runs(iterator, lo, hi):
            done = 0
            if spacing and count > vector:
                done = count - 1
                for i in range(0, done, vector):
                    first = lesser(i, done - vector)  # The last vector overlaps its neighbour.
                    move_spaced(vector, spacing, out, o + first, source, s + first * spacing)
            elif unrolls:
                done = count & -4
                for group in range(0, done, 4):
                    for i in range(4):
                        out[o + (group + i) * out_step] = source[s + (group + i) * source_step]
            for i in range(done, count):
                for lane in range(width):
                    out[o + i * out_step + lane * to] = source[s + i * source_step + lane * by]

    return loop, _signature(unit, 2)


@kernel
def copy_uncached(
    unit: int, width: int, step: int, lane_step: int
) -> tuple[Function, tuple[types.Type, ...]]:
    """Like `copy_groups`, into a contiguous `out` that is written past the cache.

    Pieces gather on the stack and leave as whole lines. The source is fetched `ahead` elements on.
    """
    element = UNITS[unit]
    line, piece = per_line(element), _PIECE_BYTES // (unit * width)
    room, blocks = line + piece * width, (width, step) == (1, 1)
    spacing, vector = _spacing(unit, width, step)

    def loop(
        out: Buffer, source: Buffer, iterator: StridedIterator, ahead: int, lo: int, hi: int
    ) -> None:
        stage, staged, o = stack(element, room), 0, lo * width
        for count, (_, start) in runs(iterator, lo, hi):
            for first in range(0, count, piece):
                s, taken = start + first * step, lesser(piece, count - first)
                for j in range(0, taken * abs(step), line):
                    prefetch(source, s + ahead + (j if step > 0 else -j))
                if blocks:
                    move(stage, staged, source, s, taken)
                elif spacing and taken > vector:
                    shuffled = lesser(piece, count - first - 1)  # Nothing may follow a run's last.
                    for i in range(0, shuffled, vector):
                        at = lesser(i, shuffled - vector)
                        move_spaced(vector, spacing, stage, staged + at, source, s + at * spacing)
                    stage[staged + taken - 1] = source[s + spacing * (taken - 1)]
                else:
                    for i in range(taken):
                        for lane in range(width):
                            at = s + i * step + lane * lane_step
                            stage[staged + i * width + lane] = source[at]
                staged, sent = staged + taken * width, 0
                while sent < staged and bytes_into_line(out, o + sent):
                    out[o + sent] = stage[sent]
                    sent += 1
                while sent + line <= staged:
                    store_line(out, o + sent, stage, sent)
                    sent += line
                o, staged = o + sent, staged - sent
                for j in range(staged):
                    stage[j] = stage[sent + j]
        move(out, o, stage, 0, staged)
        finish_stores()

    return loop, _signature(unit, 1)


@kernel
def copy_transposed(unit: int) -> tuple[Function, tuple[types.Type, ...]]:
    """Its runs are contiguous in `source`, and each position is a row of `width` in `out`."""
    steps = specialised_steps((None, 1))
    side = SQUARE_SIDES[unit]

    def loop(
        out: Buffer,
        source: Buffer,
        iterator: StridedIterator,
        width: int,
        pitch: int,
        lo: int,
        hi: int,
    ) -> None:
        out_row, _ = steps(iterator)
        for count, (o, s) in runs(iterator, lo, hi):
            whole = count - count % side
            for band in range(0, whole, _BAND):
                for column in range(0, width, side):
                    j = lesser(column, width - side)  # The last square overlaps its neighbour.
                    for i in range(band, lesser(band + _BAND, whole), side):
                        to, origin = o + i * out_row + j, s + j * pitch + i
                        transpose_square(side, out, to, out_row, source, origin, pitch)
            for j in range(width):
                for i in range(whole, count):
                    out[o + i * out_row + j] = source[s + j * pitch + i]

    return loop, _signature(unit, 2)
