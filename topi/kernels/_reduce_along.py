"""Reductions that finish one result at a time, vectorised along the reduced axis.

`kept` walks the results and `reduced` the terms of one. A result covers `chunk` terms, from the
running position that `kept` gives it.
"""

from typing import Any

import numpy as np

from .._runtime.compiler import kernel
from ._buffer import Buffer
from ._reducers import Reducer, finisher, rounding_error, signature
from ._scalars import any_order_combiner, combiner, is_nan, ranker, select
from ._terms import Term, term_reader
from ._walk import Pins, Walk, pinned_steps, runs, shifted, size

# Terms combined in vector lanes before they join the total. It bounds a compensated sum's error
# and the stretch an arg reduction reads twice ("sum of 4096x4096", `python -m bench sweep`).
_BLOCK = 2048
_COMPENSATED_BLOCK = 128
_COMPENSATED_STRIDED_BLOCK = 32


@kernel
def reduce_along(term: Term, reducer: Reducer, pins: Pins) -> Any:
    read, finish = term_reader(term, reducer.accumulator), finisher(reducer)
    combine, regroup = combiner(reducer.combiner), any_order_combiner(reducer.combiner)
    kept_steps, reduced_steps = pinned_steps((None,) * len(pins)), pinned_steps(pins)
    identity, compensated = reducer.identity, reducer.compensated
    ranked, last_wins, stores = bool(reducer.tie), reducer.tie == "last", bool(reducer.stored)
    wins = ranker(reducer.combiner, last_wins)
    pick = any_order_combiner("max" if last_wins else "min")
    ordered = reducer.combiner == "mul"
    watches_nan = reducer.combiner in ("min", "max") and reducer.accumulator.startswith("float")
    nan = np.dtype(reducer.accumulator).type("nan") if watches_nan else identity
    settles = reducer.accumulator == "bool" and not last_wins  # One term can decide the result.
    block = _BLOCK
    if compensated:
        block = _COMPENSATED_STRIDED_BLOCK if None in pins[2:] else _COMPENSATED_BLOCK
    nowhere = np.int32(0 if last_wins else block)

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
        outer, inner = kept_steps(kept), reduced_steps(reduced)
        for results, base in runs(kept, lo, hi):
            for result in range(results):
                origin = shifted(base, outer, result)
                total = correction = identity
                best_block, best_count = origin, 0
                for count, offsets in runs(reduced, origin[1], min(origin[1] + chunk, size(reduced))):
                    for start in range(0, count, block):
                        at = shifted(shifted(origin, offsets, 1), inner, start)
                        terms = min(block, count - start)
                        part, saw_nan = total if ordered else identity, False
                        for i in range(terms):
                            value = read(operands, shifted(at, inner, i))
                            part = regroup(part, value)
                            if watches_nan:
                                saw_nan |= is_nan(value)
                        part = select(saw_nan, nan, part)
                        if ranked:
                            if best_count == 0 or wins(part, total):
                                total, best_block, best_count = part, at, terms
                        else:
                            if compensated:
                                correction += rounding_error(total, part)
                            total = part if ordered else combine(total, part)
                        if settles and total != identity:
                            break
                    if settles and total != identity:
                        break
                if ranked:
                    found = nowhere
                    for i in range(best_count):
                        value = read(operands, shifted(best_block, inner, i))
                        found = pick(found, select((value == total) | is_nan(value), i, nowhere))
                    positions[origin[0]] = best_block[1] - origin[1] + found
                if stores:
                    out[origin[0]] = finish(total, correction, divisor)

    return loop, signature(term, reducer)
