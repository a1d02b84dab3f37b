"""Dispatch rows for reductions, plain and fused, and for elementwise maps over strides.

How terms are grouped depends on the shapes and strides alone, never on the thread count.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._args.dtypes import is_half
from ..._args.folding import (
    Loop,
    Shape,
    c_strides,
    inner_strides,
    loops_over,
    merge,
    pins,
    require_countable,
    size_of,
    walk_table,
    with_long_runs,
)
from ..._lang.elements import value_type
from ..._lang.reducers import Reducer
from ..._lang.terms import FIRST_OPERAND, Term, plain_term
from ..._lang.walk import Pins
from ..._loops.reduce_across import LEAST_ROW_WIDTH, reduce_across, reduce_unrolled
from ..._loops.reduce_along import STREAMS, along
from ..._runtime import pool
from ..._runtime.compiler import Kernel
from ..._runtime.dispatch import Run, choose, row

# "sum of 4Mx3, axis 1" and "k-means distances"; the rest are from `python -m bench sweep`.
MOST_UNROLLED_TERMS = 8
LEAST_UNROLLED_RESULTS = 64

# A long reduction with few results is cut into chunks, whose partial results are reduced in turn.
# Chunks stay in cache while each interleaved result reads them ("sum of 4Mx3, axis 0").
CHUNKED_TERMS = 1 << 18
_TERMS_PER_CHUNK = 1 << 16
_MOST_CHUNKS = 1 << 12
_MOST_ROW_CHUNKS = 8


class Reduction(NamedTuple):
    """Loops over (result, position, *operands): those that are kept and those that are reduced."""

    dtype: np.dtype
    term: Term
    reducer: Reducer
    kept: list[Loop]
    reduced: list[Loop]
    divisor: int

    @property
    def rank(self) -> int:
        return len(self.kept) + len(self.reduced)

    @property
    def arrays(self) -> int:
        return FIRST_OPERAND + len(self.term.operands)

    @property
    def results(self) -> int:
        return size_of(self.kept)

    @property
    def terms(self) -> int:
        return size_of(self.reduced)

    @property
    def work(self) -> int:
        term, innermost = self.term, (*self.kept[-1:], *self.reduced[-1:])
        simple = term.function in (None, "add", "sub", "mul", "min", "max") and not is_half(
            self.dtype
        )
        contiguous = any(
            _jump(loop) <= len(term.operands) and loop.extent >= LEAST_ROW_WIDTH
            for loop in innermost
        )
        itemsize = max(self.dtype.itemsize, np.dtype(self.reducer.accumulator).itemsize)
        size = self.results * (self.terms + 1) * itemsize
        return pool.streamed(size) if simple and contiguous else size

    @property
    def may_chunk(self) -> bool:
        if self.reducer.combiner == "mul" and self.reducer.inexact:
            return False  # See `any_order_combiner`.
        stops_early = self.results == 1 and self.term.operands == ("bool",)
        return self.results * self.terms >= CHUNKED_TERMS and not stops_early

    def pins(self, loops: list[Loop], largest: int = 4) -> Pins:
        result, position, *operands = inner_strides(loops, self.arrays)
        size = self.results * self.terms
        return (*pins((result, position), size), *pins(operands, size, largest))


def _jump(loop: Loop) -> int:
    return sum(map(abs, loop.strides[FIRST_OPERAND:]))


def fold(
    dtype: np.dtype,
    term: Term,
    reducer: Reducer,
    shape: Shape,
    axes: Shape,
    strides: Sequence[Shape],
) -> Reduction:
    """Fold a reduction over `axes` of operands whose element `strides` span `shape`."""
    groups = []
    for is_reduced in (False, True):
        chosen = [axis for axis in range(len(shape)) if (axis in axes) == is_reduced]
        extents, still = [shape[axis] for axis in chosen], [0] * len(chosen)
        counting = c_strides(extents)
        own = (still, counting if reducer.tie else still) if is_reduced else (counting, still)
        loops = loops_over(extents, *own, *([each[axis] for axis in chosen] for each in strides))
        if not (is_reduced and reducer.tie):  # Ties are settled by the order of the terms.
            loops.sort(key=lambda loop: -_jump(loop) - (0 if axes else loop.strides[0]))
        groups.append(merge(loops))
    kept, reduced = with_long_runs(groups[0], math.prod(shape)), groups[1]
    require_countable(math.prod(shape))
    return Reduction(dtype, term, reducer, kept, reduced, size_of(reduced))


def _launch(problem: Reduction, kernel: Kernel, chunk: int) -> tuple[Run, int]:
    """`run(values, positions, operands)` fills whichever outputs the reducer has."""
    kept, results = problem.kept, problem.results
    if chunk < problem.terms:
        strides = (results, chunk, *[0] * len(problem.term.operands))
        kept = [Loop(-(-problem.terms // chunk), strides), *kept]
    outer, inner = walk_table(kept, problem.arrays), walk_table(problem.reduced, problem.arrays)
    count, divisor = size_of(kept), problem.divisor
    work = problem.work if count > 1 else 0

    def run(values: np.ndarray, positions: np.ndarray, operands: tuple[np.ndarray, ...]) -> None:
        if work < pool.THREADED_WORK:
            kernel.call(values, positions, operands, outer, inner, chunk, divisor, 0, count)
        else:
            arguments = values, positions, operands, outer, inner, chunk, divisor
            pool.run_split(kernel.call, arguments, count, work)

    return run, work


def _launch_in_chunks(
    problem: Reduction, factory: Run, steps: Pins, chunks: int
) -> tuple[Run, int]:
    term, reducer = problem.term, problem.reducer
    if chunks < 2 or not problem.may_chunk:
        return _launch(problem, factory(term, reducer, steps), problem.terms)
    chunk, element = -(-problem.terms // (chunks * STREAMS)) * STREAMS, reducer.accumulator
    shape = -(-problem.terms // chunk), problem.results
    partial = reducer._replace(stored=element, divides=False)
    run_chunks, work = _launch(problem, factory(term, partial, steps), chunk)
    merging = fold(
        np.dtype(element), plain_term(element, element), reducer, shape, (0,), [c_strides(shape)]
    )
    run_merge = choose("reduce", merging._replace(divisor=problem.divisor)).run

    def run(values: np.ndarray, positions: np.ndarray, operands: tuple[np.ndarray, ...]) -> None:
        partials = np.empty(shape, element)
        places = np.empty(shape if reducer.tie else 0, np.int64)
        run_chunks(partials, places, operands)
        run_merge(values, positions, (partials,))
        if reducer.tie:
            winners = positions.reshape(-1)
            winners[:] = places[winners, np.arange(len(winners))]

    return run, work


def _is_short(problem: Reduction) -> bool:
    few_terms = len(problem.reduced) == 1 and problem.terms <= MOST_UNROLLED_TERMS
    return problem.terms == 1 or (few_terms and problem.results >= LEAST_UNROLLED_RESULTS)


def _has_rows(problem: Reduction) -> bool:
    if not problem.kept or problem.kept[-1].extent < LEAST_ROW_WIDTH:
        return False
    inner = problem.reduced[-1]
    return _jump(problem.kept[-1]) < _jump(inner) or inner.extent < LEAST_ROW_WIDTH


@row("reduce.unrolled", when=_is_short)
def _unrolled(problem: Reduction) -> tuple[Run, int]:
    # So few terms need no extra precision.
    accumulator = str(value_type(problem.term.casts[-1]))
    reducer = problem.reducer._replace(accumulator=accumulator, compensated=False)
    steps = (
        problem.pins(problem.kept, max(problem.terms, 2)),
        problem.terms,
        problem.pins(problem.reduced, 1),
    )
    return _launch(problem, reduce_unrolled(problem.term, reducer, *steps), problem.terms)


@row("reduce.across", when=_has_rows)
def _across(problem: Reduction) -> tuple[Run, int]:
    # Whole rows stream better than strips of columns, so threads share chunks of rows.
    chunks = min(_MOST_ROW_CHUNKS, problem.terms // 64) if problem.results < _TERMS_PER_CHUNK else 1
    return _launch_in_chunks(problem, reduce_across, problem.pins(problem.kept, 2), chunks)


@row("reduce.along")
def _along(problem: Reduction) -> tuple[Run, int]:
    chunks = min(problem.results * problem.terms // _TERMS_PER_CHUNK, _MOST_CHUNKS)
    few_results = problem.results < LEAST_ROW_WIDTH
    steps = problem.pins(problem.reduced)
    return _launch_in_chunks(problem, along, steps, chunks if few_results else 1)
