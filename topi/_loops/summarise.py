"""Reductions by an aggregation's `Summary`. The arguments are as in `reduce_along`."""

import functools
from typing import Any

from .._lang.buffer import Buffer
from .._lang.memory import prefer_wide_vectors
from .._lang.scalars import any_order_combiner, divided, is_nan, lesser, select
from .._lang.states import Reducer, signature, state_access, tile_maker
from .._lang.terms import Operands, Term, term_reader
from .._lang.walk import Offsets, Pins, Walk, pinned_steps, runs, shifted, size
from .._runtime.compiler import inlined, kernel, named

# Terms in a block along one result ("nanmean"); and results and rows in one across ("std, axis 0").
_BLOCK = 1024
_TILE, _ROWS = 512, 8


@functools.cache
def _summariser(term: Term, reducer: Reducer, rows: int) -> Any:
    """Make a function that gives the state of `count` terms, or of so many `rows` at most."""
    summary: Any = reducer.aggregation.summary
    read, identity = term_reader(term, reducer.accumulator), reducer.identity
    regroup, add = any_order_combiner(summary.lanes), any_order_combiner("add")
    spread, state_of, neutral = summary.spread, summary.state, summary.neutral(reducer.state)
    skips, averages, spreads = summary.skips_nan, summary.lanes == "add", spread is not None

    def summarise(operands: Operands, at: Offsets, steps: Offsets, count: int) -> Any:
        centre, present, first, second = neutral, 0, 0.0, 0.0
        for i in range(rows if rows else count):
            value = read(operands, shifted(at, steps, lesser(i, count - 1) if rows else i))
            # A NaN that is not skipped shows in the second pass.
            centre = regroup(centre, select(is_nan(value) | (i >= count), neutral, value))
            present += (i < count) & (not skips & is_nan(value))
        if spreads:
            if averages:
                centre = divided(centre, present)
            for i in range(rows if rows else count):
                value = read(operands, shifted(at, steps, lesser(i, count - 1) if rows else i))
                pair = select(
                    (skips & is_nan(value)) | (i >= count), (0.0, 0.0), spread(value, centre)
                )
                first, second = add(first, pair[0]), add(second, pair[1])
        return select(present == 0, identity, state_of(identity, present, centre, first, second))

    return inlined(named(summarise, term, reducer, rows))


@kernel
def summarise_along(term: Term, reducer: Reducer, pins: Pins) -> Any:
    merge, finish, identity = (
        reducer.aggregation.merge,
        reducer.aggregation.finish,
        reducer.identity,
    )
    summarise, (_, put) = _summariser(term, reducer, 0), state_access(reducer)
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
                        state = merge(
                            state, summarise(operands, at, inner, lesser(_BLOCK, count - start))
                        )
                if partial:
                    put(out, origin[0], state)
                else:
                    out[origin[0]] = finish(state, terms)

    return loop, signature(term, reducer)


@kernel
def summarise_across(term: Term, reducer: Reducer, pins: Pins) -> Any:
    merge, finish, identity = (
        reducer.aggregation.merge,
        reducer.aggregation.finish,
        reducer.identity,
    )
    summarise, (get, put) = _summariser(term, reducer, _ROWS), state_access(reducer)
    kept_steps, reduced_steps = pinned_steps(pins), pinned_steps((None,) * len(pins))
    new_tile = tile_maker(reducer, _TILE)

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
        across, down, tile, terms = (
            kept_steps(kept),
            reduced_steps(reduced),
            new_tile(),
            size(reduced),
        )
        for results, base in runs(kept, lo, hi):
            for column in range(0, results, _TILE):
                origin, width = shifted(base, across, column), lesser(_TILE, results - column)
                for j in range(width):
                    put(tile, j, identity)
                for count, offsets in runs(reduced, base[1], lesser(base[1] + chunk, terms)):
                    for row in range(0, count, _ROWS):
                        corner = shifted(shifted(origin, offsets, 1), down, row)
                        for j in range(width):
                            at = shifted(corner, across, j)
                            block = summarise(operands, at, down, lesser(_ROWS, count - row))
                            put(tile, j, merge(get(tile, j), block))
                for j in range(width):
                    if partial:
                        put(out, origin[0] + j * across[0], get(tile, j))
                    else:
                        out[origin[0] + j * across[0]] = finish(get(tile, j), terms)

    return loop, signature(term, reducer)
