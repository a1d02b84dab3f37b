"""Reductions that finish one result at a time, vectorised along the reduced axis.

`kept` visits the results and `reduced` the terms of one. A result covers `chunk` terms, from the
running position that `kept` gives it. A loop returns true if a result needed only some of them.
"""

import functools

import numpy as np
from numba import types

from .._lang.hints import Scalar
from .._lang.maths.scalars import (
    any_order_combiner,
    combiner,
    greater,
    is_nan,
    lesser,
    ranker,
    select,
)
from .._lang.memory.buffer import Buffer
from .._lang.memory.strided_iterator import (
    Offsets,
    StridedIterator,
    StrideSpecialisation,
    outermost,
    runs,
    shifted,
    size,
    specialised_steps,
)
from .._lang.reductions.states import Reducer, result_writer, signature
from .._lang.reductions.terms import FIRST_OPERAND, Operands, Term, term_reader
from .._runtime.compiler import Function, inlined, kernel, named
from .summarise import summarise_along

# Terms combined in vector lanes before they join the state. It bounds a compensated sum's error
# and the stretch an arg reduction reads twice (`python -m bench sweep`).
_BLOCK = 2048
_COMPENSATED_BLOCK = 128
_COMPENSATED_STRIDED_BLOCK = 32

# A mask, or data with NaNs, is often decided early, so its blocks start this short, and grow.
_FIRST_BLOCK = 64
_SEARCHED = 16

# A core reads memory a third faster from this many places at once, if they lie pages apart ("sum
# of 4096x4096"). Long reductions are read so, and a chunk's length is a multiple of `STREAMS`.
STREAMS = 4
_STREAMED_TERMS = 1 << 14


@functools.cache
def _block_combiner(term: Term, how: str | None, accumulator: str, streams: int) -> Function:
    """Make a function that combines `count` terms from each of `streams` places into `part`."""
    # The streams meet pairwise in the terms' own type, which has more lanes than the accumulator.
    read, combine = term_reader(term, term.casts[-1]), combiner(how)
    regroup, streamed = any_order_combiner(how), streams > 1
    watches_nan = how in ("min", "max") and accumulator.startswith("float")
    nan = np.dtype(accumulator).type("nan") if watches_nan else None

    def combine_run(
        part: Scalar, operands: Operands, at: Offsets, steps: Offsets, count: int, apart: Offsets
    ) -> Scalar:
        saw_nan = False
        for i in range(count):
            place = shifted(at, steps, i)
            value = read(operands, place)
            if streamed:
                value = combine(value, read(operands, shifted(place, apart, 1)))
                third, fourth = shifted(place, apart, 2), shifted(place, apart, 3)
                value = combine(value, combine(read(operands, third), read(operands, fourth)))
            part, saw_nan = regroup(part, value), saw_nan | is_nan(value)
        return select(saw_nan, nan, part) if watches_nan else part

    return inlined(named(combine_run, term, how, accumulator, streams))


@functools.cache
def _run_combiner(term: Term, how: str | None, accumulator: str, strided: bool) -> Function:
    """The same for one place. Strided terms fill no vector, so four at a time meet first."""
    single, fourfold = (_block_combiner(term, how, accumulator, n) for n in (1, STREAMS))
    picks_extreme = how != "add"

    def combine_run(
        part: Scalar, operands: Operands, at: Offsets, steps: Offsets, count: int, _: Offsets
    ) -> Scalar:
        groups = count // STREAMS
        part = fourfold(part, operands, at, shifted(steps, steps, STREAMS - 1), groups, steps)
        rest = shifted(at, steps, groups * STREAMS)
        if picks_extreme and is_nan(part):
            return part
        return single(part, operands, rest, steps, count - groups * STREAMS, steps)

    return inlined(named(combine_run, term, how, accumulator)) if strided else single


@functools.cache
def _block_searcher(term: Term, accumulator: str, last: bool) -> Function:
    """Make a function that finds the first or `last` of `count` terms that is `best` or NaN."""
    read = term_reader(term, accumulator)

    def search(best: Scalar, operands: Operands, at: Offsets, steps: Offsets, count: int) -> int:
        start = 0
        while start + _SEARCHED < count:  # A constant length leaves no scalar tail.
            corner, hit = shifted(at, steps, count - _SEARCHED - start if last else start), False
            for i in range(_SEARCHED):
                value = read(operands, shifted(corner, steps, i))
                hit |= (value == best) | is_nan(value)
            if hit:
                break
            start += _SEARCHED
        length, found = lesser(_SEARCHED, count - start), 0
        origin = count - length - start if last else start
        for i in range(length):
            k = i if last else length - 1 - i
            value = read(operands, shifted(at, steps, origin + k))
            found = select((value == best) | is_nan(value), k, found)
        return origin + found

    return inlined(named(search, term, accumulator, last))


@kernel
def reduce_along(
    term: Term, reducer: Reducer, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    aggregation = reducer.aggregation
    step, how = aggregation.step, aggregation.combiner
    read, write = term_reader(term, reducer.accumulator), result_writer(reducer)
    combine_run = _run_combiner(
        term, how, reducer.accumulator, None in specialised_strides[FIRST_OPERAND:]
    )
    combine_streams = _block_combiner(term, how, reducer.accumulator, STREAMS)
    kept_steps, reduced_steps = (
        specialised_steps((None,) * len(specialised_strides)),
        specialised_steps(specialised_strides),
    )
    identity, short_circuits, combines = reducer.identity, reducer.short_circuits, bool(how)
    neutral = identity[0]
    streams = combines and not (None in specialised_strides[FIRST_OPERAND:] or short_circuits)
    block = _BLOCK
    if how == "add" and len(reducer.state) > 1:
        strided = not set(specialised_strides[FIRST_OPERAND:]) <= {
            -1,
            0,
            1,
        }  # LLVM may then use a single lane.
        block = _COMPENSATED_STRIDED_BLOCK if strided else _COMPENSATED_BLOCK

    def loop(
        out: Buffer,
        operands: Operands,
        kept: StridedIterator,
        reduced: StridedIterator,
        chunk: int,
        partial: bool,
        lo: int,
        hi: int,
    ) -> bool:
        outer, inner, terms = kept_steps(kept), reduced_steps(reduced), size(reduced)
        apart, streamed, stopped = inner, 0, False
        if streams and terms >= _STREAMED_TERMS:
            # The outermost loop is cut into equal streams, and a remainder read on its own.
            extent, apart = outermost(reduced)
            apart = shifted(apart, apart, extent // STREAMS - 1)
            streamed = extent // STREAMS * (terms // greater(extent, 1)) * STREAMS
        for results, base in runs(kept, lo, hi):
            for result in range(results):
                origin, state = shifted(base, outer, result), identity
                first, last = origin[1], lesser(origin[1] + chunk, terms)
                while first < last:
                    together = streams and first < streamed
                    stop = lesser(last, streamed) if together else last
                    span = (first // STREAMS, stop // STREAMS) if together else (first, stop)
                    for count, offsets in runs(reduced, span[0], span[1]):
                        start = 0
                        while start < count:
                            at = shifted(shifted(origin, offsets, 1), inner, start)
                            length = lesser(block, count - start)
                            if short_circuits:
                                length = lesser(length, _FIRST_BLOCK + 3 * start)
                            if not combines:
                                for i in range(length):
                                    value = read(operands, shifted(at, inner, i))
                                    state = step(state, value, offsets[1] + start + i)
                            elif streams and together:
                                part = combine_streams(neutral, operands, at, inner, length, apart)
                                state = step(state, part, 0)
                            else:
                                part = combine_run(neutral, operands, at, inner, length, apart)
                                state = step(state, part, 0)
                            start += length
                            if short_circuits and state[0] != neutral:
                                break
                        if short_circuits and state[0] != neutral:
                            stopped = True
                            break
                    first = stop
                write(out, origin[0], state, terms, partial)
                if stopped and outer[1]:  # The rest are later chunks of this one result.
                    return True
        return stopped

    return loop, signature(term, reducer)


@kernel
def search_along(
    term: Term, reducer: Reducer, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    """An arg reduction: find the best block by its extreme, then the position within it."""
    how, last_wins = reducer.aggregation.combiner, reducer.aggregation.tie == "last"
    write = result_writer(reducer)
    combine_run = _run_combiner(
        term, how, reducer.accumulator, None in specialised_strides[FIRST_OPERAND:]
    )
    wins = ranker(how, last_wins)
    kept_steps, reduced_steps = (
        specialised_steps((None,) * len(specialised_strides)),
        specialised_steps(specialised_strides),
    )
    (neutral, _), short_circuits, stops = (
        reducer.identity,
        reducer.short_circuits,
        reducer.stops_early,
    )
    place_of = _block_searcher(term, reducer.accumulator, last_wins)

    def loop(
        out: Buffer,
        operands: Operands,
        kept: StridedIterator,
        reduced: StridedIterator,
        chunk: int,
        partial: bool,
        lo: int,
        hi: int,
    ) -> bool:
        outer, inner, stopped = kept_steps(kept), reduced_steps(reduced), False
        for results, base in runs(kept, lo, hi):
            for result in range(results):
                origin = shifted(base, outer, result)
                best, best_block, best_length = neutral, origin, 0
                last = lesser(origin[1] + chunk, size(reduced))
                for count, offsets in runs(reduced, origin[1], last):
                    start = 0
                    while start < count:
                        at = shifted(shifted(origin, offsets, 1), inner, start)
                        length = lesser(_BLOCK, count - start)
                        if short_circuits or stopped:
                            length = lesser(length, _FIRST_BLOCK + 3 * start)
                        extreme = combine_run(neutral, operands, at, inner, length, inner)
                        if best_length == 0 or wins(extreme, best):
                            best, best_block, best_length = extreme, at, length
                        start += length
                        if stops and (best != neutral if short_circuits else is_nan(best)):
                            break
                    if stops and (best != neutral if short_circuits else is_nan(best)):
                        stopped = True
                        break
                found = place_of(best, operands, best_block, inner, best_length)
                position = best_block[1] - origin[1] + found
                write(out, origin[0], (best, position), 0, partial)
                if stopped and outer[1]:
                    return True
        return stopped

    return loop, signature(term, reducer)


def along(reducer: Reducer) -> Function:
    """The kernel factory for a reducer."""
    if reducer.aggregation.summary:
        return summarise_along
    return (
        search_along if reducer.aggregation.tie and reducer.aggregation.combiner else reduce_along
    )
