"""Reduce by labels in any order, into a table of states that is laid out as the result is."""

import numpy as np
from numba import types

from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.moves import prefetch
from .._lang.memory.strided_iterator import (
    Offsets,
    StridedIterator,
    runs,
    shifted,
    specialised_steps,
)
from .._lang.reductions.sources import Arrays, TermSource, results_types, source_access
from .._lang.reductions.states import state_access
from .._lang.reductions.tallies import Tally, tallying
from .._lang.reductions.terms import FIRST_OPERAND
from .._runtime.compiler import Function, kernel

# Positions whose labels stay in cache for several columns; and those by which streams, and the
# states of a large table, are fetched ahead ("std into 1,000 groups", `python -m bench sweep`).
_BATCH, _STREAM_AHEAD, _STATES_AHEAD = 1024, 384, 32


@kernel
def fill_table(
    source: TermSource, tally: Tally, label: str, owned: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """`share` is a range of positions, a range of groups, and how many columns go together.

    Only with `owned` may groups be left out. Returns the greatest label.
    """
    reducer, (place, read) = tallying(tally).reducer, source_access(source)
    step, identity, (get, put) = reducer.aggregation.step, reducer.identity, state_access(reducer)
    across_of, down_of = (
        specialised_steps((None,) * len(source.down)),
        specialised_steps(source.down),
    )
    units = reducer.record.itemsize // np.dtype(reducer.accumulator).itemsize
    reads_terms = tally.reads_terms

    def loop(
        states: Buffer,
        arrays: Arrays,
        labels: Buffer,
        columns: StridedIterator,
        along: StridedIterator,
        pitch: int,
        share: Offsets,
        lo: int,
        hi: int,
    ) -> int:
        (start, stop, _, high, together), low, operands = share, share[2] if owned else 0, arrays[0]
        across, down, mine = across_of(columns), down_of(along), stack("int64", _BATCH)
        span, greatest = np.uint64(high - low), -1
        for first in range(lo, hi, together):
            last = lesser(first + together, hi)
            for count, base in runs(columns, first, last):
                for j in range(count):
                    for group in range(low, high):
                        put(states, base[0] + j * across[0] + group * pitch, identity)
            for batch in range(start, stop, _BATCH):
                end = lesser(batch + _BATCH, stop)
                found = end - batch
                if owned:
                    found = 0
                    for position in range(batch, end):
                        mine[found], greatest = position, greater(greatest, labels[position])
                        found += np.uint64(np.int64(labels[position]) - low) < span
                for count, base in runs(columns, first, last):
                    for j in range(count):
                        column = shifted(base, across, j)
                        for k in range(found):
                            position = batch + k
                            if owned:
                                position, soon = mine[k], mine[lesser(k + _STATES_AHEAD, found - 1)]
                                prefetch(
                                    states, (column[0] + np.int64(labels[soon]) * pitch) * units
                                )
                            else:
                                soon = position + _STREAM_AHEAD
                                prefetch(labels, soon)
                                if reads_terms:
                                    ahead = shifted(column, down, soon)
                                    prefetch(operands[0], ahead[FIRST_OPERAND])
                            own = np.int64(labels[position])
                            if np.uint64(own - low) < span:
                                at = column[0] + own * pitch
                                term = read(operands, place(arrays, column, down, position))
                                put(states, at, step(get(states, at), term, position))
                            else:
                                greatest = greater(greatest, own)
        return greatest

    buffers = writes(reducer.accumulator), source.arrays_type, reads(label)
    sizes = types.intp, types.UniTuple(types.intp, 5), types.intp, types.intp
    return loop, (*buffers, source.iterator_type, source.iterator_type, *sizes)


@kernel
def finish_tables(tally: Tally) -> tuple[Function, tuple[types.Type, ...]]:
    """Merge `parts` tables, `pitch` states apart, in order. Returns whether a group was empty."""
    reducer, write, _ = tallying(tally)
    merge, (get, _) = reducer.aggregation.merge, state_access(reducer)

    def loop(
        outs: tuple[Buffer, ...],
        fills: tuple[Buffer, ...],
        states: Buffer,
        parts: int,
        pitch: int,
        lo: int,
        hi: int,
    ) -> bool:
        met_empty = False
        for at in range(lo, hi):
            state = get(states, at)
            for part in range(1, parts):
                state = merge(state, get(states, part * pitch + at))
            met_empty |= write(outs, fills, at, state)
        return met_empty

    return loop, (*results_types(tally), reads(reducer.accumulator), *[types.intp] * 4)
