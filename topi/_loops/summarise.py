"""Reductions by an aggregation's `Summary`. The arguments are as in `reduce_along`."""

import functools
from typing import Any, NamedTuple

from .._lang.maths.scalars import any_order_combiner, divided, is_nan, lesser, nan_remover, select
from .._lang.memory.buffer import Buffer, stack
from .._lang.memory.moves import per_line, prefer_wide_vectors, prefetch
from .._lang.memory.walk import Pins, Walk, pinned_steps, runs, shifted, size
from .._lang.reductions.states import Reducer, signature, state_access, tile_maker
from .._lang.reductions.terms import FIRST_OPERAND, Operands, Term, term_reader
from .._runtime.compiler import inlined, kernel, named

# A block is read twice, so it must fit the cache, and ends in a merge, so it should be large. It is
# terms along one result ("nanmean"), or results by rows across them ("std, axis 0").
_BLOCK = 512
_TILE, _ROWS = 512, 32


class _Passes(NamedTuple):
    gather: Any  # From a term, and the centre and count so far, to the next.
    centre: Any  # From those, to the centre itself.
    spread: Any  # From a term, the centre and both sums so far, to the next.
    state: Any  # From the count, the centre and both sums.


@functools.cache
def _passes(reducer: Reducer) -> _Passes:
    summary: Any = reducer.aggregation.summary
    regroup, add = any_order_combiner(summary.combiner), any_order_combiner("add")
    clean = nan_remover(summary.combiner)
    neutral = summary.neutral(reducer.state)
    identity = reducer.identity
    pair_of, state_of, skips = summary.moments, summary.state, summary.skips_nan
    averages = summary.combiner == "add" and pair_of is not None

    def gather(term: Any, centre: Any, present: int) -> Any:
        # A NaN that is not skipped shows in the second pass.
        return regroup(centre, clean(term, neutral)), present + (not skips & is_nan(term))

    def centre(folded: Any, present: int) -> Any:
        return divided(folded, present) if averages else folded

    def spread(term: Any, centre: Any, first: float, second: float) -> Any:
        pair = select(skips & is_nan(term), (0.0, 0.0), pair_of(term, centre))
        return add(first, pair[0]), add(second, pair[1])

    def state(present: int, centre: Any, first: float, second: float) -> Any:
        return select(present == 0, identity, state_of(identity, present, centre, first, second))

    return _Passes(*(inlined(named(each, reducer)) for each in (gather, centre, spread, state)))


def _fixed(reducer: Reducer) -> tuple[Any, bool, bool]:
    """The centre of no terms, and whether there is a first pass and a second."""
    summary: Any = reducer.aggregation.summary
    return summary.neutral(reducer.state), summary.combiner is not None, summary.moments is not None


@kernel
def summarise_along(term: Term, reducer: Reducer, pins: Pins) -> Any:
    merge = reducer.aggregation.merge
    finish = reducer.aggregation.finish
    identity = reducer.identity
    read, (_, put) = term_reader(term, reducer.accumulator), state_access(reducer)
    gather, centre_of, spread, state_of = _passes(reducer)
    neutral, gathers, spreads = _fixed(reducer)
    kept_steps, reduced_steps = pinned_steps((None,) * len(pins)), pinned_steps(pins)

    def loop(
        out: Buffer,
        operands: Operands,
        kept: Walk,
        reduced: Walk,
        chunk: int,
        partial: bool,
        lo: int,
        hi: int,
    ) -> None:
        prefer_wide_vectors()
        outer, inner, terms = kept_steps(kept), reduced_steps(reduced), size(reduced)
        for results, base in runs(kept, lo, hi):
            for result in range(results):
                origin, state = shifted(base, outer, result), identity
                for count, offsets in runs(reduced, origin[1], lesser(origin[1] + chunk, terms)):
                    for start in range(0, count, _BLOCK):
                        at = shifted(shifted(origin, offsets, 1), inner, start)
                        length = lesser(_BLOCK, count - start)
                        centre, present, first, second = neutral, 0, 0.0, 0.0
                        if gathers:
                            for i in range(length):
                                value = read(operands, shifted(at, inner, i))
                                centre, present = gather(value, centre, present)
                            centre = centre_of(centre, present)
                        else:
                            centre, present = read(operands, at), length
                        if spreads:
                            for i in range(length):
                                value = read(operands, shifted(at, inner, i))
                                first, second = spread(value, centre, first, second)
                        state = merge(state, state_of(present, centre, first, second))
                if partial:
                    put(out, origin[0], state)
                else:
                    out[origin[0]] = finish(state, terms)

    return loop, signature(term, reducer)


@kernel
def summarise_across(term: Term, reducer: Reducer, pins: Pins) -> Any:
    merge = reducer.aggregation.merge
    finish = reducer.aggregation.finish
    identity = reducer.identity
    read, (get, put) = term_reader(term, reducer.accumulator), state_access(reducer)
    gather, centre_of, spread, state_of = _passes(reducer)
    neutral, gathers, spreads = _fixed(reducer)
    kept_steps, reduced_steps = pinned_steps(pins), pinned_steps((None,) * len(pins))
    fetches, line = pins[FIRST_OPERAND] == 1, per_line(term.operands[0])
    new_tile, element = tile_maker(reducer, _TILE), reducer.accumulator

    def loop(
        out: Buffer,
        operands: Operands,
        kept: Walk,
        reduced: Walk,
        chunk: int,
        partial: bool,
        lo: int,
        hi: int,
    ) -> None:
        prefer_wide_vectors()
        across = kept_steps(kept)
        down = reduced_steps(reduced)
        tile = new_tile()
        terms = size(reduced)
        centres, counts = stack(element, _TILE), stack("int64", _TILE)
        firsts, seconds = stack("float64", _TILE), stack("float64", _TILE)
        for results, base in runs(kept, lo, hi):
            for column in range(0, results, _TILE):
                origin, width = shifted(base, across, column), lesser(_TILE, results - column)
                for j in range(width):
                    put(tile, j, identity)
                for count, offsets in runs(reduced, base[1], lesser(base[1] + chunk, terms)):
                    for row in range(0, count, _ROWS):
                        corner = shifted(shifted(origin, offsets, 1), down, row)
                        rows = lesser(_ROWS, count - row)
                        for j in range(width):
                            centres[j] = (
                                neutral if gathers else read(operands, shifted(corner, across, j))
                            )
                            counts[j], firsts[j], seconds[j] = 0 if gathers else rows, 0, 0
                        if gathers:
                            for i in range(rows):
                                for j in range(width):
                                    value = read(
                                        operands, shifted(shifted(corner, down, i), across, j)
                                    )
                                    centres[j], counts[j] = gather(value, centres[j], counts[j])
                            for j in range(width):
                                centres[j] = centre_of(centres[j], counts[j])
                        if spreads:
                            for i in range(rows):
                                if fetches:
                                    later = (
                                        corner[FIRST_OPERAND] + (i + _ROWS) * down[FIRST_OPERAND]
                                    )
                                    for j in range(0, width, line):
                                        prefetch(operands[0], later + j)
                                for j in range(width):
                                    value = read(
                                        operands, shifted(shifted(corner, down, i), across, j)
                                    )
                                    firsts[j], seconds[j] = spread(
                                        value, centres[j], firsts[j], seconds[j]
                                    )
                        for j in range(width):
                            block = state_of(counts[j], centres[j], firsts[j], seconds[j])
                            put(tile, j, merge(get(tile, j), block))
                for j in range(width):
                    if partial:
                        put(out, origin[0] + j * across[0], get(tile, j))
                    else:
                        out[origin[0] + j * across[0]] = finish(get(tile, j), terms)

    return loop, signature(term, reducer)
