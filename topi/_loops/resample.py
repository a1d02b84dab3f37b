"""A separable resize in three steps, on a few rows at a time.

A *line* is a weighted sum of the data's rows. Lines are transposed, so that lanes are lines and a
tap along them is one load, whatever the scale and the channels. Transposed back, they join a ring.
A row of the result is a weighted sum of the ring's. So an axis that shrinks does so before the
turns, and one that grows does so after them.
"""

from typing import NamedTuple

from numba import types

from .._lang.maths.pixels import rounder, weighed, weighed_onto
from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.lanes import in_lanes, lane_function, loaders, put, put_some, record_reader
from .._lang.memory.scratch import carver, scratch_types
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    runs,
    specialised_steps,
)
from .._runtime.compiler import Function, helper, inlined, kernel, named
from .transpose import transposer

LINES, RING = 8, 16
MOST_LATE_TAPS = 4  # The ring holds that many beside its newest lines.
WIDE = 32  # Elements of a row that take each tap together.


class Resampling(NamedTuple):
    """It heads a table of each `Piece`. A width is how many taps each result has along an axis."""

    lines: int
    rows: int
    row_length: int
    pitch: int  # Of lines.
    zeros: int  # Vectors before the transposed lines, for taps that are only padding.
    channel_step: int
    width: int  # Along a line.
    first_width: int  # Of the two axes whose taps make a line.
    second_width: int
    late_width: int  # Of the axis whose taps make a row. It has `late_rows` from `late_lines`.
    late_rows: int
    late_lines: int


class Piece(NamedTuple):
    """Part of a line. It reads `length` neighbouring elements of memory, gaps and all."""

    start: int
    length: int
    first: int  # Of the results along the line, each of `channels` elements.
    results: int
    channels: int
    target: int


_resampling_at, _piece_at = record_reader(Resampling), record_reader(Piece)
FIRST_PIECE = len(Resampling._fields) // len(Piece._fields)
_steps = specialised_steps((None,) * 3)


def _weighers(work: str, lanes: int) -> tuple[Function, Function]:
    return lane_function(weighed, work, lanes), lane_function(weighed_onto, work, lanes)


def _row_summer(element: str, work: str, result: str) -> Function:
    (load, _), (_, load_some) = loaders(WIDE), loaders(LINES)
    (begin, add), (begin_some, add_some) = _weighers(work, WIDE), _weighers(work, LINES)
    finish, finish_some = (
        lane_function(rounder(result), in_lanes(result), n) for n in (WIDE, LINES)
    )

    def sum_rows(
        out: Buffer, to: int, data: Buffer, places: Buffer, factors: Buffer, taps: int, length: int
    ) -> None:
        if length >= WIDE:
            for block in range(0, length, WIDE):
                j = lesser(block, length - WIDE)
                total = begin((factors[0], load(data, places[0] + j)))
                for k in range(1, taps):
                    total = add((total, factors[k], load(data, places[k] + j)))
                put((out,), to + j, (finish((total,)),))
            return
        for j in range(0, length, LINES):
            some = begin_some((factors[0], load_some(data, places[0] + j, 1, length - j)))
            for k in range(1, taps):
                some = add_some((some, factors[k], load_some(data, places[k] + j, 1, length - j)))
            put_some((out,), to + j, (finish_some((some,)),), lesser(length - j, LINES))

    return inlined(named(sum_rows, element, work, result))


def _line_maker(element: str, work: str) -> Function:
    sum_rows = _row_summer(element, work, work)

    def make_lines(
        lines: Buffer,
        data: Buffer,
        iterator: StridedIterator,
        own: Resampling,
        outer: tuple[Buffer, ...],
        listed: tuple[Buffer, ...],
        piece: Piece,
        top: int,
    ) -> None:
        (offsets, weights), (places, factors), steps, to = outer, listed, _steps(iterator), 0
        for count, (d, a, b) in runs(iterator, top, lesser(top + LINES, own.lines)):
            for i in range(count):
                taps, at = 0, d + i * steps[0] + piece.start
                for p in range(a + i * steps[1], a + i * steps[1] + own.first_width):
                    for q in range(b + i * steps[2], b + i * steps[2] + own.second_width):
                        places[taps] = at + offsets[p] + offsets[q]
                        factors[taps] = weights[p] * weights[q]
                        taps += factors[taps] != 0
                sum_rows(lines, to, data, places, factors, taps, piece.length)
                to += own.pitch

    return helper(named(make_lines, element, work))


def _line_resampler(work: str) -> Function:
    (begin, add), (load, _) = _weighers(work, LINES), loaders(LINES)

    def take_taps(
        found: Buffer,
        transposed: Buffer,
        inner: tuple[Buffer, ...],
        piece: Piece,
        sizes: tuple[int, ...],
    ) -> None:
        (offsets, weights), (width, channels, step) = inner, sizes
        for x in range(piece.results):
            first = (piece.first + x) * width
            for c in range(channels):
                total = begin((weights[first], load(transposed, offsets[first] + c * step)))
                for k in range(1, width):
                    total = add(
                        (total, weights[first + k], load(transposed, offsets[first + k] + c * step))
                    )
                put((found,), (x * channels + c) * LINES, (total,))

    along = inlined(named(take_taps, work))

    def by_width(
        found: Buffer,
        transposed: Buffer,
        inner: tuple[Buffer, ...],
        piece: Piece,
        sizes: tuple[int, ...],
    ) -> None:
        """LLVM unrolls a loop whose count is a constant."""
        if sizes[0] == 1:
            along(found, transposed, inner, piece, (1,) + sizes[1:])
        elif sizes[0] == 2:
            along(found, transposed, inner, piece, (2,) + sizes[1:])
        elif sizes[0] == 4:
            along(found, transposed, inner, piece, (4,) + sizes[1:])
        else:
            along(found, transposed, inner, piece, sizes)

    return inlined(named(by_width, work))


@kernel
def resample_rows(
    element: str, work: str, result: str, channels: int
) -> tuple[Function, tuple[types.Type, ...]]:
    """A task is a row of a piece. `channels` is each piece's, or 0 if that is not a constant.

    `iterator` visits the lines: their offset in the data, and where their two axes' taps are in
    `outer`. That, `inner` and `late` are offsets and weights: in the data, the transposed lines,
    and the lines of one image.
    """
    make_lines, resample = _line_maker(element, work), _line_resampler(work)
    sum_rows = _row_summer(work, work, result)
    transpose = transposer(work)
    carve = carver("int64", *[work] * 5)

    def loop(
        out: Buffer,
        data: Buffer,
        iterator: StridedIterator,
        table: Buffer,
        outer: tuple[Buffer, ...],
        inner: tuple[Buffer, ...],
        late: tuple[Buffer, ...],
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        own = _resampling_at(table, 0)
        places, factors, lines, transposed, found, ring = carve(lengths, scratch)
        (indices, weights), zeros = late, own.zeros * LINES
        for j in range(zeros):
            transposed[j] = 0
        for part in range(lo // own.rows, (hi - 1) // own.rows + 1):
            piece, top = _piece_at(table, FIRST_PIECE + part), greater(lo - part * own.rows, 0)
            sizes = own.width, channels if channels else piece.channels, own.channel_step * LINES
            image = top // own.late_rows
            i = top % own.late_rows
            made = piece.results * piece.channels
            done = 0
            for row in range(top, lesser(hi - part * own.rows, own.rows)):
                first, taps = i * own.late_width, 0
                done = greater(done, (image * own.late_lines + indices[first]) & -LINES)
                while done <= image * own.late_lines + indices[first + own.late_width - 1]:
                    make_lines(lines, data, iterator, own, outer, (places, factors), piece, done)
                    transpose(
                        transposed,
                        zeros,
                        LINES,
                        lines,
                        0,
                        own.pitch,
                        LINES,
                        piece.length + -piece.length % LINES,
                    )
                    resample(found, transposed, inner, piece, sizes)
                    transpose(
                        ring,
                        done % RING * own.pitch,
                        own.pitch,
                        found,
                        0,
                        LINES,
                        made + -made % LINES,
                        LINES,
                    )
                    done += LINES
                for k in range(first, first + own.late_width):
                    places[taps] = ((image * own.late_lines + indices[k]) & RING - 1) * own.pitch
                    factors[taps] = weights[k]
                    taps += weights[k] != 0
                sum_rows(
                    out, row * own.row_length + piece.target, ring, places, factors, taps, made
                )
                image, i = (image + 1, 0) if i + 1 == own.late_rows else (image, i + 1)

    taps = [types.Tuple([reads("int64"), reads(work)])] * 3
    given = writes(result), reads(element), StridedIteratorType(3), reads("int64"), *taps
    return loop, (*given, *scratch_types(6), types.intp, types.intp)
