"""Reductions vectorised across neighbouring results. The arguments are as in `_reduce_along`."""

from typing import Any

from .._lang.buffer import Buffer, stack
from .._lang.reducers import Reducer, finisher, rounding_error, signature
from .._lang.scalars import combiner, ranker, select
from .._lang.terms import Term, term_reader
from .._lang.walk import Pins, Walk, pinned_steps, runs, shifted, size
from .._runtime.compiler import kernel

# Results accumulated together, and terms each takes per trip through the accumulators
# ("sum, axis 0", "argmax, axis 0").
_TILE = 2048
_ROWS = 4

# Fewer neighbouring results than this do not fill the vector lanes.
LEAST_ROW_WIDTH = 16


@kernel
def reduce_across(term: Term, reducer: Reducer, pins: Pins) -> Any:
    """Sweep rows of terms into a tile of accumulators."""
    read, finish = term_reader(term, reducer.accumulator), finisher(reducer)
    combine, wins = combiner(reducer.combiner), ranker(reducer.combiner, reducer.tie == "last")
    kept_steps, reduced_steps = pinned_steps(pins), pinned_steps((0, 1, *[None] * len(pins[2:])))
    identity, compensated, accumulator = reducer.identity, reducer.compensated, reducer.accumulator
    ranked, stores = bool(reducer.tie), bool(reducer.stored)
    # A short last group repeats its final row. That cannot change a min or max; others mask it.
    masks = reducer.combiner in ("add", "mul")

    def loop(
        out: Buffer,
        positions: Buffer,
        operands: tuple[Buffer, ...],
        kept: Walk,
        reduced: Walk,
        chunk: int,
        divisor: int,
        lo: int,
        hi: int,
    ) -> None:
        across, down = kept_steps(kept), reduced_steps(reduced)
        totals, corrections = stack(accumulator, _TILE), stack(accumulator, _TILE)
        winners = stack("int64", _TILE)
        for results, base in runs(kept, lo, hi):
            first = base[1]
            for column in range(0, results, _TILE):
                origin, width = shifted(base, across, column), min(_TILE, results - column)
                for j in range(width):
                    totals[j] = identity
                    if compensated:
                        corrections[j] = identity
                    if ranked:
                        winners[j] = first
                for count, offsets in runs(reduced, first, min(first + chunk, size(reduced))):
                    for row in range(0, count, _ROWS):
                        corner = shifted(shifted(origin, offsets, 1), down, row)
                        final = min(_ROWS, count - row) - 1
                        for j in range(width):
                            at = shifted(corner, across, j)
                            total = identity if compensated else totals[j]
                            winner = winners[j] if ranked else 0
                            for k in range(_ROWS):
                                value = read(operands, shifted(at, down, min(k, final)))
                                if ranked:
                                    won = wins(value, total)
                                    total = select(won, value, total)
                                    winner = select(won, offsets[1] + row + min(k, final), winner)
                                elif masks:
                                    total = select(k <= final, combine(total, value), total)
                                else:
                                    total = combine(total, value)
                            if compensated:
                                corrections[j] += rounding_error(totals[j], total)
                                total += totals[j]
                            totals[j] = total
                            if ranked:
                                winners[j] = winner
                for j in range(width):
                    place = origin[0] + j * across[0]
                    if ranked:
                        positions[place] = winners[j]
                    if stores:
                        correction = corrections[j] if compensated else identity
                        out[place] = finish(totals[j], correction, divisor)

    return loop, signature(term, reducer)


@kernel
def reduce_unrolled(term: Term, reducer: Reducer, pins: Pins, terms: int, term_pins: Pins) -> Any:
    """Each result has a constant few terms, so it needs no accumulator in memory."""
    read, finish = term_reader(term, reducer.accumulator), finisher(reducer)
    combine, wins = combiner(reducer.combiner), ranker(reducer.combiner, reducer.tie == "last")
    kept_steps, reduced_steps = pinned_steps(pins), pinned_steps(term_pins)
    ranked = bool(reducer.tie)

    def loop(
        out: Buffer,
        positions: Buffer,
        operands: tuple[Buffer, ...],
        kept: Walk,
        reduced: Walk,
        chunk: int,
        divisor: int,
        lo: int,
        hi: int,
    ) -> None:
        across, down = kept_steps(kept), reduced_steps(reduced)
        for results, base in runs(kept, lo, hi):
            for j in range(results):
                at = shifted(base, across, j)
                total, winner = read(operands, at), 0
                for k in range(1, terms):
                    value = read(operands, shifted(at, down, k))
                    if ranked:
                        won = wins(value, total)
                        total, winner = select(won, value, total), select(won, k, winner)
                    else:
                        total = combine(total, value)
                if ranked:
                    positions[at[0]] = winner
                else:
                    out[at[0]] = finish(total, total, divisor)

    return loop, signature(term, reducer)
