"""Reductions that finish one result at a time, vectorised along the reduced axis.

`kept` walks the results and `reduced` the terms of one. A result covers `chunk` terms, from the
running position that `kept` gives it.
"""

from typing import Any

import numpy as np

from .._lang.buffer import Buffer
from .._lang.reducers import Reducer, finisher, rounding_error, signature
from .._lang.scalars import any_order_combiner, combiner, is_nan, ranker, select
from .._lang.terms import FIRST_OPERAND, Term, term_reader
from .._lang.walk import Offsets, Pins, Walk, outermost, pinned_steps, runs, shifted, size
from .._runtime.compiler import inlined, kernel, named

Operands = tuple[Buffer, ...]

# Terms combined in vector lanes before they join the total. It bounds a compensated sum's error
# and the stretch an arg reduction reads twice (`python -m bench sweep`).
_BLOCK = 2048
_COMPENSATED_BLOCK = 128
_COMPENSATED_STRIDED_BLOCK = 32

# A core reads memory a third faster from this many places at once, if they lie pages apart ("sum
# of 4096x4096"). Long reductions are read so, and a chunk's length is a multiple of `STREAMS`.
STREAMS = 4
_STREAMED_TERMS = 1 << 14


def _block_reducer(term: Term, reducer: Reducer, streams: int) -> Any:
    """Make a function that folds `count` terms from each of `streams` places into `part`."""
    # The streams meet pairwise in the terms' own type, which has more lanes than the accumulator.
    read, combine = term_reader(term, term.casts[-1]), combiner(reducer.combiner)
    regroup = any_order_combiner(reducer.combiner)
    watches_nan = reducer.combiner in ("min", "max") and reducer.accumulator.startswith("float")
    nan = np.dtype(reducer.accumulator).type("nan") if watches_nan else None

    def fold(
        part: Any, operands: Operands, at: Offsets, steps: Offsets, count: int, apart: Offsets
    ) -> Any:
        saw_nan = False
        for i in range(count):
            place = shifted(at, steps, i)
            value = read(operands, place)
            if streams > 1:
                value = combine(value, read(operands, shifted(place, apart, 1)))
                third, fourth = shifted(place, apart, 2), shifted(place, apart, 3)
                value = combine(value, combine(read(operands, third), read(operands, fourth)))
            part, saw_nan = regroup(part, value), saw_nan | is_nan(value)
        return select(saw_nan, nan, part) if watches_nan else part

    return inlined(named(fold, term, reducer, streams))


@kernel
def reduce_along(term: Term, reducer: Reducer, pins: Pins) -> Any:
    combine, finish = combiner(reducer.combiner), finisher(reducer)
    fold, fold_streams = (_block_reducer(term, reducer, streams) for streams in (1, STREAMS))
    kept_steps, reduced_steps = pinned_steps((None,) * len(pins)), pinned_steps(pins)
    identity, compensated, ordered = (
        reducer.identity,
        reducer.compensated,
        reducer.combiner == "mul",
    )
    settles = reducer.accumulator == "bool"  # One term can decide the result.
    strided = not set(pins[FIRST_OPERAND:]) <= {-1, 0, 1}  # LLVM may then use a single lane.
    streams = not (None in pins[FIRST_OPERAND:] or settles or ordered)
    block = (
        _BLOCK if not compensated else _COMPENSATED_STRIDED_BLOCK if strided else _COMPENSATED_BLOCK
    )

    def loop(
        out: Buffer,
        positions: Buffer,
        operands: Operands,
        kept: Walk,
        reduced: Walk,
        chunk: int,
        divisor: int,
        lo: int,
        hi: int,
    ) -> None:
        outer, inner, terms = kept_steps(kept), reduced_steps(reduced), size(reduced)
        # The outermost loop is cut into equal streams, and a remainder that is read on its own.
        extent, apart = outermost(reduced)
        share = extent // STREAMS if streams and terms >= _STREAMED_TERMS else 0
        apart, streamed = (
            shifted(apart, apart, share - 1),
            share * (terms // max(extent, 1)) * STREAMS,
        )
        for results, base in runs(kept, lo, hi):
            for result in range(results):
                origin = shifted(base, outer, result)
                first, last = origin[1], min(origin[1] + chunk, terms)
                total = correction = identity
                while first < last:
                    together = streams and first < streamed
                    stop = min(last, streamed) if together else last
                    span = (first // STREAMS, stop // STREAMS) if together else (first, stop)
                    for count, offsets in runs(reduced, *span):
                        for start in range(0, count, block):
                            at = shifted(shifted(origin, offsets, 1), inner, start)
                            length, part = min(block, count - start), total if ordered else identity
                            if streams and together:
                                part = fold_streams(part, operands, at, inner, length, apart)
                            else:
                                part = fold(part, operands, at, inner, length, apart)
                            if compensated:
                                correction += rounding_error(total, part)
                            total = part if ordered else combine(total, part)
                            if settles and total != identity:
                                break
                        if settles and total != identity:
                            break
                    first = stop
                out[origin[0]] = finish(total, correction, divisor)

    return loop, signature(term, reducer)


@kernel
def search_along(term: Term, reducer: Reducer, pins: Pins) -> Any:
    """An arg reduction: find the best block by its extreme, then the position within it."""
    read, fold = term_reader(term, reducer.accumulator), _block_reducer(term, reducer, 1)
    kept_steps, reduced_steps = pinned_steps((None,) * len(pins)), pinned_steps(pins)
    identity, last_wins, stores = reducer.identity, reducer.tie == "last", bool(reducer.stored)
    wins, pick = (
        ranker(reducer.combiner, last_wins),
        any_order_combiner("max" if last_wins else "min"),
    )
    settles = reducer.accumulator == "bool" and not last_wins
    nowhere = np.int32(0 if last_wins else _BLOCK)

    def loop(
        out: Buffer,
        positions: Buffer,
        operands: Operands,
        kept: Walk,
        reduced: Walk,
        chunk: int,
        divisor: int,
        lo: int,
        hi: int,
    ) -> None:
        outer, inner = kept_steps(kept), reduced_steps(reduced)
        for results, base in runs(kept, lo, hi):
            for result in range(results):
                origin = shifted(base, outer, result)
                best, best_block, best_length = identity, origin, 0
                for count, offsets in runs(
                    reduced, origin[1], min(origin[1] + chunk, size(reduced))
                ):
                    for start in range(0, count, _BLOCK):
                        at = shifted(shifted(origin, offsets, 1), inner, start)
                        length = min(_BLOCK, count - start)
                        extreme = fold(identity, operands, at, inner, length, inner)
                        if best_length == 0 or wins(extreme, best):
                            best, best_block, best_length = extreme, at, length
                        if settles and best != identity:
                            break
                    if settles and best != identity:
                        break
                found = nowhere
                for i in range(best_length):
                    value = read(operands, shifted(best_block, inner, i))
                    found = pick(found, select((value == best) | is_nan(value), i, nowhere))
                positions[origin[0]] = best_block[1] - origin[1] + found
                if stores:
                    out[origin[0]] = best

    return loop, signature(term, reducer)


def along(term: Term, reducer: Reducer, pins: Pins) -> Any:
    return (search_along if reducer.tie else reduce_along)(term, reducer, pins)
