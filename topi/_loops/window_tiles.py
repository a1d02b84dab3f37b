"""Windows are worked out a tile at a time. This is how a tile is filled, and emptied.

A tile holds a box of the data with its margins, as states in C order. Every tile has one shape, so
the last along an axis runs over the edge. Loops may write a vector beyond where they are, since
what lies there is written later.
"""

import functools
from typing import Any, NamedTuple

from numba import types

from .._lang.hints import Scalar
from .._lang.maths.scalars import greater, lesser, select
from .._lang.memory.buffer import Buffer, BufferType, reads, writes
from .._lang.memory.edges import extended
from .._lang.memory.lanes import bundle_loader, loaders, put, put_some, record_reader
from .._lang.memory.moves import per_line, prefetch
from .._lang.reductions.windows import Statistics, compiled
from .._runtime.compiler import Function, helper, inlined, named

# In place of an offset: padding that is the constant, and nothing at all.
ZEROS, _NOTHING = 2**61, 2**62

# A short row is fetched this many rows ahead. The CPU follows a long one by itself.
_ROWS_AHEAD, _FETCHED_LINES = 3, 16

# What a tile holds of an axis. A run of neighbouring positions; or each result's first tap, then
# each one's second, and so on; or all the data and no padding, for a tile that takes every result.
RUN, UNFOLDED, CLIPPED = range(3)


class Axis(NamedTuple):
    """Result `i` starts at `i * stride // parts - before`. Positions outside `low` to `high` are
    nothing. The last axis may have a `group` of neighbouring elements at each position."""

    extent: int
    step: int
    low: int
    high: int
    results: int
    result_step: int
    group: int
    size: int  # 0 if each window ends where the next starts, rounded up.
    stride: int
    parts: int
    dilation: int
    before: int
    # A window stands for a longer one, with so many more of its first `period` and of its last.
    period: int = 0
    more_first: int = 0
    more_last: int = 0
    # A tile's results and positions, and the tiles from one along this axis to the next.
    taken: int = 1
    span: int = 1
    leap: int = 1
    form: int = RUN


axis_at = record_reader(Axis)


@inlined
def first_result(axis: Axis, tile: int) -> int:
    return tile // axis.leap % -(-axis.results // axis.taken) * axis.taken


@inlined
def start_of(axis: Axis, result: int) -> int:
    return result * axis.stride // axis.parts - axis.before


@inlined
def _position(axis: Axis, i: int) -> int:
    """Of a tile's position `i`, counted in the data from the tile's start."""
    if axis.form == UNFOLDED:
        return i // axis.taken * axis.dilation + i % axis.taken * axis.stride
    return select(axis.form == CLIPPED, i + axis.before, i)


@helper
def _source(axis: Axis, at: int, mode: int) -> tuple[int, int, int]:
    if at < axis.low or at >= axis.high:
        return _NOTHING, 0, select(at < axis.low, axis.low - at, _NOTHING)
    offset, step, length = extended(at, axis.extent, axis.step, mode)
    return select(length < 0, ZEROS, offset), step, lesser(abs(length), axis.high - at)


@inlined
def _joined(a: int, b: int) -> int:
    return select(greater(a, b) >= ZEROS, greater(a, b), a + b)


@helper
def list_rows(rows: Buffer, axes: Buffer, rank: int, tile: int, mode: int) -> int:
    """The offsets of a tile's rows in the data, or with a `mode` of -1, in the result."""
    rows[0], count = 0, 1
    for k in range(rank - 1, -1, -1):
        axis = axis_at(axes, k)
        first, many = first_result(axis, tile), select(mode < 0, axis.taken, axis.span)
        start = start_of(axis, first)
        for i in range(many - 1, -1, -1):
            offset = select(first + i < axis.results, (first + i) * axis.result_step, _NOTHING)
            if mode >= 0:
                offset = _source(axis, start + _position(axis, i), mode)[0]
            for r in range(count):
                rows[i * count + r] = _joined(rows[r], offset)
        count *= many
    return count


@functools.cache
def tile_filler(statistics: Statistics, element: str, lanes: int) -> Function:
    """Make `fill(states, data, rows, axes, rank, tile, mode, constant)`. `rows` is scratch."""
    (identity, lift, *_), (load, load_some) = compiled(statistics, lanes), loaders(lanes)
    line = per_line(element)

    def fill(
        states: tuple[Buffer, ...],
        data: Buffer,
        rows: Buffer,
        axes: Buffer,
        rank: int,
        tile: int,
        mode: int,
        constant: Scalar,
    ) -> None:
        count, last = list_rows(rows, axes, rank - 1, tile, mode), axis_at(axes, rank - 1)
        start, group, done = start_of(last, first_result(last, tile)), last.group, 0
        pitch = last.span * group
        pieces = 0
        while done < last.span:  # Each piece is a step, a length and an offset, after the rows.
            offset, step, length = _source(last, start + _position(last, done), mode)
            if last.form == UNFOLDED:
                step *= last.stride
                length = lesser((length - 1) // last.stride + 1, last.taken - done % last.taken)
            is_even = (group == 1) | (step == group) | (offset >= ZEROS)
            length, at = select(is_even, lesser(length, last.span - done), 1), count + 3 * pieces
            rows[at] = select(group > 1, 1, step)
            rows[at + 1] = length * group
            rows[at + 2] = offset
            done, pieces = done + length, pieces + 1
        for r in range(count):
            to, soon = r * pitch, rows[lesser(r + _ROWS_AHEAD, count - 1)]
            for at in range(count, count + 3 * pieces, 3):
                step, length, source = rows[at], rows[at + 1], _joined(rows[r], rows[at + 2])
                if source >= ZEROS:
                    state = select(source == ZEROS, lift((constant,)), identity((0,)))
                    for j in range(0, length, lanes):
                        put(states, to + j, state)
                elif step == 1 and length >= lanes:
                    if soon < ZEROS and soon - rows[r] != _ROWS_AHEAD * length:
                        for j in range(0, lesser(length, _FETCHED_LINES * line), line):
                            prefetch(data, soon + rows[at + 2] + j)
                    for j in range(0, length - lanes, lanes):
                        put(states, to + j, lift((load(data, source + j),)))
                    put(states, to + length - lanes, lift((load(data, source + length - lanes),)))
                else:
                    whole = length - length % lanes  # With a constant count, no lane is clamped.
                    for j in range(0, whole, lanes):
                        terms = load_some(data, source + j * step, step, lanes)
                        put(states, to + j, lift((terms,)))
                    if whole < length:
                        terms = load_some(data, source + whole * step, step, length - whole)
                        put(states, to + whole, lift((terms,)))
                to += length

    return helper(named(fill, statistics, element, lanes))


@functools.cache
def tile_emptier(statistics: Statistics) -> Function:
    """Make `empty(outs, states, at, rows, axes, depth, tile, least, number)`.

    A tile takes all of each axis after `depth`, so its results there are one run.
    """
    lanes = statistics.lanes
    finish, get = compiled(statistics, lanes).finish, bundle_loader(lanes)

    def empty(
        outs: tuple[Buffer, ...],
        states: tuple[Buffer, ...],
        at: int,
        rows: Buffer,
        axes: Buffer,
        depth: int,
        tile: int,
        least: int,
        number: float,
    ) -> None:
        count, axis = list_rows(rows, axes, depth, tile, -1), axis_at(axes, depth)
        first, step = first_result(axis, tile), axis.result_step
        length = lesser(axis.taken, axis.results - first) * step
        for r in range(count):
            source, to = at + r * axis.taken * step, rows[r] + first * step
            for j in range(0, select(rows[r] < _NOTHING, length, 0), lanes):
                own = greater(lesser(j, length - lanes), 0)
                results = finish(get(states, source + own) + (least, number))
                if length >= lanes:
                    put(outs, to + own, results)
                else:
                    put_some(outs, to, results, length)

    return helper(named(empty, statistics))


def scratch(statistics: Statistics) -> types.Type:
    return types.Tuple([BufferType(each, "shared") for each in statistics.fields.values()])


def signature(results: tuple[str, ...], element: str, *more: types.Type) -> tuple[Any, ...]:
    """`outs, data, rows, axes, sizes, number, *more, lo, hi`.

    `sizes` are the rank, `empty`'s depth, the mode, and the least count.
    """
    arrays = types.Tuple(list(map(writes, results))), reads(element), BufferType("int64", "shared")
    facts = reads("int64"), types.UniTuple(types.intp, 4), types.float64
    return *arrays, *facts, *more, types.intp, types.intp
