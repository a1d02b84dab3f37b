"""A separable resize, a few rows of the result at a time.

Each row is first a weighted sum of the data's rows. Those sums are then turned, so that lanes are
rows, and a tap along them is one load whatever the scale and the channels.
"""

from typing import Any, NamedTuple

from numba import types

from .._lang.maths.pixels import rounder, weighed, weighed_onto
from .._lang.maths.scalars import lesser
from .._lang.memory.buffer import Buffer, BufferType, reads
from .._lang.memory.lanes import in_lanes, lane_function, loaders, put, put_some, record_reader
from .._lang.memory.scratch import carver, scratch_types
from .._lang.memory.walk import Walk, WalkType, pinned_steps, runs
from .._runtime.compiler import inlined, kernel, named
from .turn import turner

ROWS = 8
WIDE = 32  # Elements of a row that take each tap together.


class Piece(NamedTuple):
    """Part of a row. It reads `length` neighbouring elements of memory, gaps and all."""

    start: int
    length: int
    shift: int  # From a tap's offset to its place among those.
    first: int  # Of the results along the row, each of `channels` elements.
    count: int
    channels: int
    channel_step: int
    target: int


_piece_at, _steps = record_reader(Piece), pinned_steps((None,) * 3)


def _weighers(work: str, lanes: int) -> tuple[Any, Any]:
    return lane_function(weighed, work, lanes), lane_function(weighed_onto, work, lanes)


def _row_summer(element: str, work: str) -> Any:
    (load, _), (_, load_some) = loaders(WIDE), loaders(ROWS)
    (begin, add), (begin_some, add_some) = _weighers(work, WIDE), _weighers(work, ROWS)

    def sum_rows(
        lines: Buffer,
        to: int,
        data: Buffer,
        places: Buffer,
        factors: Buffer,
        taps: int,
        length: int,
    ) -> None:
        if length >= WIDE:
            for block in range(0, length, WIDE):
                j = lesser(block, length - WIDE)
                total = begin((factors[0], load(data, places[0] + j)))
                for k in range(1, taps):
                    total = add((total, factors[k], load(data, places[k] + j)))
                put((lines,), to + j, (total,))
            return
        for j in range(0, length, ROWS):
            some = begin_some((factors[0], load_some(data, places[0] + j, 1, length - j)))
            for k in range(1, taps):
                some = add_some((some, factors[k], load_some(data, places[k] + j, 1, length - j)))
            put((lines,), to + j, (some,))

    return inlined(named(sum_rows, element, work))


@kernel
def resample_rows(element: str, work: str, result: str) -> Any:
    """`walk` visits the result's rows: their offset in the data, and two places in `outer`.

    `outer` and `inner` are taps: where each result's begin, their offsets, and their weights.
    `sizes` are the result's rows and their length, the pieces of one, and the pitch of `lines`.
    """
    sum_rows, turn, carve = _row_summer(element, work), turner(work), carver("int64", *[work] * 4)
    (begin, add), (load, _) = _weighers(work, ROWS), loaders(ROWS)
    finish, is_unchanged = lane_function(rounder(result), in_lanes(result), ROWS), work == result

    def loop(
        out: Buffer,
        data: Buffer,
        walk: Walk,
        outer: Any,
        inner: Any,
        pieces: Buffer,
        sizes: Any,
        lengths: Any,
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        (places, factors, lines, turned, found), steps = carve(lengths, scratch), _steps(walk)
        every, row_length, many, pitch = sizes
        for task in range(lo, hi):
            piece, top = _piece_at(pieces, task % many), task // many * ROWS
            rows, to, (starts, offsets, weights) = lesser(ROWS, every - top), 0, outer
            for count, (d, a, b) in runs(walk, top, top + rows):
                for i in range(count):
                    taps, at = 0, d + i * steps[0] + piece.start
                    for p in range(starts[a + i * steps[1]], starts[a + i * steps[1] + 1]):
                        for q in range(starts[b + i * steps[2]], starts[b + i * steps[2] + 1]):
                            places[taps] = at + offsets[p] + offsets[q]
                            factors[taps] = weights[p] * weights[q]
                            taps += 1
                    sum_rows(lines, to, data, places, factors, taps, piece.length)
                    to += pitch
            turn(turned, 0, ROWS, lines, 0, pitch, ROWS, piece.length + -piece.length % ROWS)
            made, (starts, offsets, weights) = 0, inner
            for x in range(piece.first, piece.first + piece.count):
                first, end = starts[x], starts[x + 1]
                for c in range(piece.channels):
                    at = piece.shift + c * piece.channel_step
                    total = begin((weights[first], load(turned, (at + offsets[first]) * ROWS)))
                    for k in range(first + 1, end):
                        total = add((total, weights[k], load(turned, (at + offsets[k]) * ROWS)))
                    put((found,), made * ROWS, (total,))
                    made += 1
            to = top * row_length + piece.target
            if is_unchanged:  # noqa: SIM102 (a branch on a constant alone is pruned before typing)
                if rows == ROWS and made >= ROWS:
                    turn(out, to, row_length, found, 0, ROWS, made, ROWS)
                    continue
            turn(lines, 0, pitch, found, 0, ROWS, made + -made % ROWS, ROWS)
            for r in range(rows):
                for j in range(0, made - ROWS + 1, ROWS):
                    put((out,), to + r * row_length + j, (finish((load(lines, r * pitch + j),)),))
                j = made - made % ROWS
                last = finish((load(lines, r * pitch + j),))
                put_some((out,), to + r * row_length + j, (last,), made - j)

    taps = types.Tuple([reads("int64"), reads("int64"), reads(work)])
    given = BufferType(result, "shared"), reads(element), WalkType(3), taps, taps, reads("int64")
    return loop, (*given, types.UniTuple(types.intp, 4), *scratch_types(5), types.intp, types.intp)
