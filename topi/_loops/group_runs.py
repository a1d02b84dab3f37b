"""Reduce segments: runs of positions, or with `ordered` runs of a list of positions."""

import functools
from typing import NamedTuple

from numba import types

from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.key_vectors import hidden
from .._lang.memory.moves import known_late, per_line, prefer_wide_vectors, prefetch, prefetch_outer
from .._lang.memory.strided_iterator import (
    Offsets,
    StridedIterator,
    outermost,
    runs,
    shifted,
    specialised_steps,
)
from .._lang.reductions.sources import Arrays, TermSource, results_types, source_access
from .._lang.reductions.states import state_access, tile_maker
from .._lang.reductions.tallies import Tally, tallying
from .._lang.reductions.terms import FIRST_OPERAND
from .._runtime.compiler import Function, inlined, kernel, named

# Columns reduced together. A wider tile reads longer stretches, but its states must stay in the
# nearest cache ("mean into 12 months").
TILE = 1024

# Rows are fetched this many lines ahead, and what leads to them further still ("embedding bag").
_LINES_AHEAD, _MOST_ROWS_AHEAD, _LOOKUPS_AHEAD = 64, 32, 64

# A lone column's segment is dealt out to lanes, if it is long enough to repay merging them.
_LANES, _MOST_LANES, _LEAST_DEALT = 16, 64, 64


class RunTiling(NamedTuple):
    width: int  # The columns that go together, or 0 for whatever fills a tile.
    depth: int = 1  # Above 1, that many runs of columns go together, and are all that there are.


@functools.cache
def _sweeper(source: TermSource, tally: Tally, ordered: bool, tiling: RunTiling) -> Function:
    """Fill a tile with the states of `width` columns, a row of terms at a time."""
    reducer, (place, read) = tallying(tally).reducer, source_access(source)
    step, identity, (get, put) = reducer.aggregation.step, reducer.identity, state_access(reducer)
    across_of, down_of = specialised_steps(source.across), specialised_steps(source.down)
    line = per_line(source.term.operands[0])
    fetches = source.across[FIRST_OPERAND] == 1 and tally.reads_terms
    indexed, weighted = source.indexed, len(source.term.operands) > 1
    fixed, depth = tiling
    staggers = indexed and not ordered
    fetch = prefetch if staggers else prefetch_outer
    # LLVM may end a loop of under 16 trips with a masked vector, which is slower than scalars.
    fills_vectors = fixed >= 16 or fixed in (4, 8)

    def sweep(
        tile: tuple[Buffer, ...],
        arrays: Arrays,
        order: Buffer,
        iterators: tuple[StridedIterator, ...],
        column: Offsets,
        span: tuple[int, int, int, int],
    ) -> None:
        (_, start, stop, end), operands, width = span, arrays[0], fixed if fixed else span[0]
        across, down, lead = across_of(iterators[0]), down_of(iterators[1]), _MOST_ROWS_AHEAD
        beside = outermost(iterators[0])[1]
        while lead > 1 and lead * depth * width > _LINES_AHEAD * line:
            lead >>= 1
        reach = depth * width - 1
        if fills_vectors:
            width = known_late(fixed, end)
        for j in range(depth * width):
            put(tile, j, identity)
        for k in range(start, stop):
            position, soon = k, lesser(k + lead, end - 1)
            if ordered:
                position = order[k]
                soon = order[soon]
                later = order[lesser(k + _LOOKUPS_AHEAD, end - 1)]
                if indexed:
                    prefetch(arrays[1], later)
                if weighted:
                    prefetch(operands[1], shifted(column, down, later)[-1])
            if fetches:
                first = place(arrays, column, down, soon)[FIRST_OPERAND]
                j = 0
                if staggers:  # A row's first line goes well before the rest, and opens its page.
                    prefetch(operands[0], first)
                    sooner = lesser(k + (lead + 1 >> 1), end - 1)
                    first, j = place(arrays, column, down, sooner)[FIRST_OPERAND], line
                while j < reach:
                    fetch(operands[0], first + j)
                    j = j + line if fixed else hidden(j + line)  # Or LLVM unrolls it at length.
                fetch(operands[0], first + reach)
            for r in range(depth):
                at = shifted(place(arrays, column, down, position), beside, r)
                for j in range(width):
                    term, slot = read(operands, shifted(at, across, j)), r * width + j
                    put(tile, slot, step(get(tile, slot), term, position))

    return inlined(named(sweep, source, tally, ordered, tiling))


@functools.cache
def _follower(source: TermSource, tally: Tally) -> Function:
    """Put the state of one column first in a tile."""
    reducer, (place, read) = tallying(tally).reducer, source_access(source)
    step, merge, identity = reducer.aggregation.step, reducer.aggregation.merge, reducer.identity
    (get, put), down_of = state_access(reducer), specialised_steps(source.down)
    deals, line = not reducer.aggregation.ordered, per_line(source.term.operands[0])
    fetches = source.down[FIRST_OPERAND] == 1 and tally.reads_terms

    def follow(
        tile: tuple[Buffer, ...],
        arrays: Arrays,
        order: Buffer,
        iterators: tuple[StridedIterator, ...],
        column: Offsets,
        span: tuple[int, int, int, int],
    ) -> None:
        down, start, stop, state = down_of(iterators[1]), span[1], span[2], identity
        if deals and stop - start >= _LEAST_DEALT:
            lanes = _MOST_LANES if stop - start >= _MOST_LANES * _LEAST_DEALT else _LANES
            for j in range(lanes):
                put(tile, j, identity)
            while start + lanes <= stop:
                if fetches:
                    for j in range(_LINES_AHEAD * line, _LINES_AHEAD * line + lanes, line):
                        prefetch(arrays[0][0], column[FIRST_OPERAND] + start + j)
                for j in range(lanes):
                    term = read(arrays[0], place(arrays, column, down, start + j))
                    put(tile, j, step(get(tile, j), term, start + j))
                start += lanes
            state = get(tile, 0)
            for j in range(1, lanes):
                state = merge(state, get(tile, j))
        for position in range(start, stop):
            state = step(state, read(arrays[0], place(arrays, column, down, position)), position)
        put(tile, 0, state)

    return inlined(named(follow, source, tally))


@kernel
def reduce_runs(
    source: TermSource, tally: Tally, tiling: RunTiling, ordered: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """`piece` is a range of groups, a range that their runs are cut to, and a place in `parts`.

    If that place is not negative, the states of its one group go there, by column number.
    """
    (reducer, write, _), (fixed, depth), most = tallying(tally), tiling, tiling.width or TILE
    fill = _sweeper(source, tally, ordered, tiling) if fixed != 1 else _follower(source, tally)
    new_tile = tile_maker(reducer, _MOST_LANES if fixed == 1 else depth * most)
    get, put = state_access(reducer)
    across_of = specialised_steps(source.across)

    def loop(
        outs: tuple[Buffer, ...],
        fills: tuple[Buffer, ...],
        parts: Buffer,
        arrays: Arrays,
        order: Buffer,
        offsets: Buffer,
        columns: StridedIterator,
        along: StridedIterator,
        pitch: int,
        piece: Offsets,
        lo: int,
        hi: int,
    ) -> bool:
        prefer_wide_vectors()
        (first, last, begin, end, part), tile, across = piece, new_tile(), across_of(columns)
        met_empty, beside = False, outermost(columns)[1]
        for count, base in runs(columns, lo, hi // depth):
            for done in range(0, count, most):
                column = shifted(base, across, done)
                width = fixed if fixed else lesser(most, count - done)
                for group in range(first, last):
                    start, stop = greater(offsets[group], begin), lesser(offsets[group + 1], end)
                    fill(tile, arrays, order, (columns, along), column, (width, start, stop, end))
                    for r in range(depth):
                        own = shifted(column, beside, r)
                        if part >= 0:
                            for j in range(width):
                                put(parts, part + own[1] + j * across[1], get(tile, r * width + j))
                        else:
                            for j in range(width):
                                at = own[0] + group * pitch + j * across[0]
                                met_empty |= write(outs, fills, at, get(tile, r * width + j))
        return met_empty

    buffers = writes(reducer.accumulator), source.arrays_type, reads("int64"), reads("int64")
    sizes = types.intp, types.UniTuple(types.intp, 5), types.intp, types.intp
    return loop, (
        *results_types(tally),
        *buffers,
        source.iterator_type,
        source.iterator_type,
        *sizes,
    )
