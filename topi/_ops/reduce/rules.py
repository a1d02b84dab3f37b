"""Dispatch rules for reductions, plain and fused.

A rule's `run(operands, out=None)` returns the result. How terms are grouped depends on the
shapes and strides alone, never on the thread count.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._args.dtypes import is_half
from ..._args.folding import (
    SPECIALISED_SIZE,
    Loop,
    Shape,
    c_strides,
    inner_strides,
    iterator_table,
    loops_over,
    merge,
    require_countable,
    size_of,
    specialised_strides,
    with_long_runs,
)
from ..._lang.maths.expression import MapExpression
from ..._lang.memory.strided_iterator import StrideSpecialisation
from ..._lang.reductions.states import Reducer, reducer_for
from ..._lang.reductions.terms import FIRST_OPERAND, Term
from ..._loops.reduce_across import (
    LEAST_ROW_WIDTH,
    LEAST_UNROLLED_RESULTS,
    MOST_UNROLLED_TERMS,
    reduce_across,
    reduce_unrolled,
)
from ..._loops.reduce_along import STREAMS, along
from ..._loops.summarise import summarise_across
from ..._runtime import pool
from ..._runtime.compiler import Kernel
from ..._runtime.dispatch import RESULT, Runner, SerialLaunch, each_operand, rule
from ..._runtime.target import target
from ..copy import copy_route
from ..sharing import run_kernel
from .states import finish_into, merged

# A kernel for one stride above 1 repays its compile time only on this many elements (`python -m
# bench startup`). Rows of three, such as points and colours, are common enough to get one sooner.
TAILORED_SIZE = 1 << 20

# A long reduction with few results is cut into chunks, whose states are merged in turn.
# Chunks stay in cache while each interleaved result reads them ("sum of 4Mx3, axis 0").
CHUNKED_TERMS = 1 << 18
_TERMS_PER_CHUNK = 1 << 16
_MOST_CHUNKS = 1 << 12
_LEAST_REORDERED_TERMS = 8  # With fewer, the results are too many to copy.
_MOST_ROW_CHUNKS, _MOST_NARROW_CHUNKS, _NARROW_ROW = 8, 64, 512


Operands = tuple[np.ndarray, ...]


class Result(NamedTuple):
    shape: Shape
    dtype: np.dtype
    partial: bool  # Whether it holds states, and not finished values.


class ReductionProblem(NamedTuple):
    """Loops over (result, position, *operands): those that are kept and those that are reduced."""

    dtype: np.dtype
    term: Term
    reducer: Reducer
    kept: list[Loop]
    reduced: list[Loop]
    result: Result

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
        cheap = isinstance(term.function, MapExpression) and term.function.cost < 8
        cheap = cheap or term.function is None
        derived = self.reducer.aggregation.made_by or self.reducer.aggregation.summary
        simple = cheap and not is_half(self.dtype) and not derived
        contiguous = any(
            _jump(loop) <= len(term.operands) and loop.extent >= LEAST_ROW_WIDTH
            for loop in innermost
        )
        itemsize = max(self.dtype.itemsize, np.dtype(self.reducer.accumulator).itemsize)
        size = self.results * (self.terms + 1) * itemsize
        return pool.streamed(size) if simple and contiguous else size

    @property
    def may_chunk(self) -> bool:
        if self.reducer.aggregation.ordered and np.dtype(self.reducer.accumulator).kind in "fc":
            return False
        # A lone min or max is the same however it is cut, so only threads can repay that.
        lone_extreme = self.results == 1 and self.reducer.aggregation.combiner in ("min", "max")
        shared = self.work >= pool.THREADED_WORK or not lone_extreme
        return self.results * self.terms >= CHUNKED_TERMS and shared

    @property
    def is_tailored(self) -> bool:
        return self.results * self.terms >= TAILORED_SIZE

    def specialised_strides(self, loops: list[Loop], largest: int) -> StrideSpecialisation:
        result, position, *operands = inner_strides(loops, self.arrays)
        size = self.results * self.terms
        if isinstance(self.term.function, MapExpression):  # Its kernels must not depend on sizes.
            size = SPECIALISED_SIZE
            largest = largest if loops is self.kept and _is_short(self) else 1
        return (
            *specialised_strides((result, position), size),
            *specialised_strides(operands, size, largest),
        )


def _jump(loop: Loop) -> int:
    return sum(map(abs, loop.strides[FIRST_OPERAND:]))


def fold(
    dtype: np.dtype,
    term: Term,
    reducer: Reducer,
    shape: Shape,
    axes: Shape,
    strides: Sequence[Shape],
    result: Result,
) -> ReductionProblem:
    """Fold a reduction over `axes` of operands whose element `strides` span `shape`."""
    groups, ranks = [], reducer.aggregation.tie
    for is_reduced in (False, True):
        chosen = [axis for axis in range(len(shape)) if (axis in axes) == is_reduced]
        extents, still = [shape[axis] for axis in chosen], [0] * len(chosen)
        counting = c_strides(extents)
        own = (still, counting if ranks else still) if is_reduced else (counting, still)
        loops = loops_over(extents, *own, *([each[axis] for axis in chosen] for each in strides))
        if not (is_reduced and ranks):  # Ties are broken by the order of the terms.
            loops.sort(key=lambda loop: -_jump(loop) - (0 if axes else abs(loop.strides[0])))
        groups.append(merge(loops))
    kept, reduced = (
        with_long_runs(groups[0], math.prod(shape), target().core_cache_bytes),
        groups[1],
    )
    require_countable(math.prod(shape))
    return ReductionProblem(dtype, term, reducer, kept, reduced, result)


def _launch(problem: ReductionProblem, kernel: Kernel, chunk: int) -> Runner:
    """The result has a row for each `chunk` terms."""
    kept = problem.kept
    if chunk < problem.terms:
        strides = (problem.results, chunk, *[0] * len(problem.term.operands))
        kept = [Loop(-(-problem.terms // chunk), strides), *kept]
    outer, inner = (
        iterator_table(kept, problem.arrays),
        iterator_table(problem.reduced, problem.arrays),
    )
    count, (shape, dtype, partial) = size_of(kept), problem.result
    work = pool.shared(problem.work, count)

    alone = work < pool.THREADED_WORK
    searches = count > problem.results == 1 and problem.reducer.stops_early
    identity = problem.reducer.identity
    # Narrow rows are shared out by whole chunks: a thread with part of each would read it all.
    together = problem.results if count > problem.results and problem.results <= _NARROW_ROW else 1
    work = pool.shared(work, count // together)

    def run(operands: Operands, out: np.ndarray | None = None) -> np.ndarray:
        if out is None:
            out = np.empty(shape, dtype)
        if alone and not searches:
            kernel.call(out, operands, outer, inner, chunk, partial, 0, count)
        elif searches:
            out[...] = identity  # For the chunks that are left out.
            pool.run_until(kernel.call, (out, operands, outer, inner, chunk, partial), count, work)
        else:
            arguments = out, operands, outer, inner, chunk, partial
            run_kernel(kernel, arguments, count, work, together)
        return out

    whole = RESULT, each_operand(len(problem.term.operands)), outer, inner, chunk, partial, 0, count
    return Runner(run, work, () if searches else (SerialLaunch(kernel, whole),))


def _launch_in_chunks(problem: ReductionProblem, kernel: Kernel, chunks: int) -> Runner:
    reducer, terms = problem.reducer, problem.terms
    if chunks < 2 or not problem.may_chunk:
        return _launch(problem, kernel, terms)
    chunk = -(-terms // (chunks * STREAMS)) * STREAMS
    rows = Result((-(-terms // chunk), problem.results), reducer.record, partial=True)
    run_chunks, work, _ = _launch(problem._replace(result=rows), kernel, chunk)
    shape, dtype, partial = problem.result

    def run(operands: Operands, out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty(shape, dtype) if out is None else out
        if not partial:
            return finish_into(out, reducer, run_chunks(operands), terms)
        out.reshape(-1)[:] = merged(reducer, run_chunks(operands))
        return out

    return Runner(run, work)


def _is_short(problem: ReductionProblem) -> bool:
    few_terms = len(problem.reduced) == 1 and problem.terms <= MOST_UNROLLED_TERMS
    short = problem.terms == 1 or (few_terms and problem.results >= LEAST_UNROLLED_RESULTS)
    return short and not problem.result.partial


def _has_rows(problem: ReductionProblem) -> bool:
    if not (problem.kept and problem.reduced) or problem.kept[-1].extent < LEAST_ROW_WIDTH:
        return False
    inner = problem.reduced[-1]
    return _jump(problem.kept[-1]) < _jump(inner) or inner.extent < LEAST_ROW_WIDTH


@rule("reduce.unrolled", when=_is_short)
def _unrolled(problem: ReductionProblem) -> Runner:
    term, terms = problem.term, problem.terms
    reducer = reducer_for(problem.reducer.aggregation, np.dtype(term.casts[-1]), few=True)
    steps = (
        problem.specialised_strides(problem.kept, max(terms, 2)),
        terms,
        problem.specialised_strides(problem.reduced, 1),
    )
    return _launch(problem, reduce_unrolled(term, reducer, *steps), terms)


def _kept_by_jump(problem: ReductionProblem) -> list[Loop]:
    return sorted(problem.kept, key=lambda loop: -_jump(loop))


def _in_input_order(problem: ReductionProblem) -> ReductionProblem:
    """With its results laid out as its operands are."""
    kept = _kept_by_jump(problem)
    extents = tuple(loop.extent for loop in kept)
    steps = zip(kept, c_strides(extents), strict=True)
    kept = merge([Loop(loop.extent, (step, *loop.strides[1:])) for loop, step in steps])
    return problem._replace(kept=kept, result=problem.result._replace(shape=extents))


def _has_longer_rows_in_input_order(problem: ReductionProblem) -> bool:
    """Then a copy of the results costs less than the short rows do."""
    if len(problem.kept) < 2 or problem.terms < _LEAST_REORDERED_TERMS or problem.result.partial:
        return False
    own = _in_input_order(problem)
    is_longer = 2 * problem.kept[-1].extent <= min(own.kept[-1].extent, _NARROW_ROW)
    # Smaller sums keep the order, and so the bits, that they have inside `@njit`.
    return is_longer and _has_rows(own) and problem.results * problem.terms >= CHUNKED_TERMS


@rule("reduce.reordered", when=_has_longer_rows_in_input_order)
def _reordered(problem: ReductionProblem) -> Runner:
    own, (shape, dtype, _) = _in_input_order(problem), problem.result
    kept, (reduce, work, _) = _kept_by_jump(problem), _across(own)
    strides = tuple(loop.strides[0] * dtype.itemsize for loop in kept)
    copy = copy_route(own.result.shape, strides, c_strides(own.result.shape, dtype.itemsize), dtype)

    def run(operands: Operands, out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty(shape, dtype) if out is None else out
        copy.run(out, reduce(operands))
        return out

    return Runner(run, max(work, copy.work))


@rule("reduce.across", when=_has_rows)
def _across(problem: ReductionProblem) -> Runner:
    # Whole rows stream better than strips of columns, so threads share chunks of rows.
    most = _MOST_NARROW_CHUNKS if problem.results <= _NARROW_ROW else _MOST_ROW_CHUNKS
    chunks = min(most, problem.terms // 64, problem.results * problem.terms // _TERMS_PER_CHUNK)
    chunks = chunks if problem.results < _TERMS_PER_CHUNK else 1
    steps = problem.specialised_strides(problem.kept, 2 if problem.is_tailored else 1)
    across = summarise_across if problem.reducer.aggregation.summary else reduce_across
    return _launch_in_chunks(problem, across(problem.term, problem.reducer, steps), chunks)


@rule("reduce.along")
def _along(problem: ReductionProblem) -> Runner:
    chunks = min(problem.results * problem.terms // _TERMS_PER_CHUNK, _MOST_CHUNKS)
    triples = 3 in inner_strides(problem.reduced, problem.arrays)[FIRST_OPERAND:]
    steps = problem.specialised_strides(problem.reduced, 4 if problem.is_tailored or triples else 1)
    kernel = along(problem.reducer)(problem.term, problem.reducer, steps)
    return _launch_in_chunks(problem, kernel, chunks if problem.results < LEAST_ROW_WIDTH else 1)
