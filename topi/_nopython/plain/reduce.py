"""Reductions. The bits of `reduced` flag the axes.

A float sum depends on how its terms are grouped, so these plans fold the axes and choose the loop
just as `topi._ops.reduce.rules` does for a small job.
"""

import functools
from typing import Any

import numpy as np

from ..._args.folding import LONG_RUN, SPECIALISED_SIZE
from ..._lang.glue.arrays import Geometry, allocator, borrow, geometry, keep_alive, scratch
from ..._lang.glue.python_calls import late, linked
from ..._lang.memory.buffer import Buffer
from ..._lang.memory.strided_iterator import as_iterator
from ..._lang.reductions.aggregations import SUM, Aggregation
from ..._lang.reductions.states import reducer_for
from ..._lang.reductions.terms import plain_term
from ..._loops.reduce_across import (
    LEAST_ROW_WIDTH,
    LEAST_UNROLLED_RESULTS,
    MOST_UNROLLED_TERMS,
    reduce_across,
    reduce_unrolled,
)
from ..._loops.reduce_along import along
from ..._runtime.compiler import helper, named
from .iterators import apart_from, normal_axis, require_small, start_iterator, wrap_iterator

# Where a table of three arrays holds its innermost loop, and that loop's stride in the data.
_EXTENT, _STRIDE, _LOOP_WORDS = 5, 8, 4
_UNSPECIALISED = (None, None, None)


@helper
def _result_shape(shape: Buffer, data: Geometry, reduced: int, keepdims: bool) -> int:
    rank = 0
    for axis in range(data.rank):
        if keepdims or not reduced >> axis & 1:
            shape[rank], rank = 1 if reduced >> axis & 1 else data.shape[axis], rank + 1
    return rank


@helper
def _fold(
    kept: Buffer, terms: Buffer, out: Geometry, data: Geometry, reduced: int, ranks: bool
) -> None:
    order, places, place = scratch(), scratch(), 0
    start_iterator(kept, 3)
    start_iterator(terms, 3)
    for axis in range(data.rank):
        places[axis], k = place, axis
        place += out.rank == data.rank or not reduced >> axis & 1
        while k and abs(data.steps[order[k - 1]]) < abs(data.steps[axis]):
            order[k], k = order[k - 1], k - 1
        order[k] = axis
    for k in range(data.rank - 1, -1, -1):
        axis = order[k]
        if not reduced >> axis & 1:
            wrap_iterator(kept, data.shape[axis], (out.steps[places[axis]], 0, data.steps[axis]))
        axis = k if ranks else axis  # Ties are broken by the order of the terms.
        if reduced >> axis & 1:
            wrap_iterator(terms, data.shape[axis], (0, terms[1] * ranks, data.steps[axis]))
    for at in range(_EXTENT, _EXTENT + _LOOP_WORDS * kept[0], _LOOP_WORDS):
        if kept[_EXTENT] < LONG_RUN <= kept[at]:
            for k in range(_LOOP_WORDS):
                kept[_EXTENT + k], kept[at + k] = kept[at + k], kept[_EXTENT + k]


@functools.cache
def _reducer(aggregation: Aggregation, source: str, dtype: np.dtype, link: Any) -> Any:
    """Make `reduce(out, data, reduced)`, for an `out` of the right shape."""
    term = plain_term(source, dtype.name)
    reducer = reducer_for(aggregation, dtype)
    ranks = bool(aggregation.tie)
    few = reducer_for(aggregation, dtype, few=True)
    unrolled = link(reduce_unrolled(term, few, _UNSPECIALISED, 0, _UNSPECIALISED))
    across = link(reduce_across(term, reducer, _UNSPECIALISED))
    short, dense, strided = (
        link(along(reducer)(term, reducer, specialised_strides))
        for specialised_strides in (_UNSPECIALISED, (0, int(ranks), 1), (0, int(ranks), None))
    )
    # The mean of nothing is left to Python too: 0 / 0 here is a NaN with other bits.
    mirrors, needs_terms = link is late, aggregation.empty not in (0, 1)

    def reduce(out: np.ndarray, data: np.ndarray, reduced: int) -> None:
        kept, terms = scratch(), scratch()
        _fold(kept, terms, geometry(out), geometry(data), reduced, ranks)
        results, count, stride = kept[1], terms[1], terms[_STRIDE]
        if needs_terms and count == 0:
            raise ValueError
        job = (
            borrow(out),
            (borrow(data),),
            as_iterator(kept, 3),
            as_iterator(terms, 3),
            count,
            False,
            0,
            results,
        )
        is_short = terms[0] == 1 and 0 < count <= MOST_UNROLLED_TERMS
        has_rows = abs(kept[_STRIDE]) < abs(stride) or terms[_EXTENT] < LEAST_ROW_WIDTH
        if count == 1 or (is_short and results >= LEAST_UNROLLED_RESULTS):
            unrolled(job)
        elif kept[_EXTENT] >= LEAST_ROW_WIDTH and has_rows:
            across(job)
        elif mirrors and results * count < SPECIALISED_SIZE:
            short(job)
        elif stride == 1:
            dense(job)
        elif mirrors and (-1 <= stride <= 0 or stride == 3):  # Python has loops for these.
            raise NotImplementedError
        else:
            strided(job)

    return helper(named(reduce, aggregation, source, dtype, link.__name__))


def reduction(
    aggregation: Aggregation,
    source: str,
    dtype: np.dtype,
    kind: Any,
    everything: bool,
    keepdims: bool,
    unwraps: bool,
) -> Any:
    """With `unwraps`, a result of rank 0 is a number, as in NumPy."""
    reduce, empty = _reducer(aggregation, source, dtype, late), allocator(kind)
    rank = kind.ndim

    def run(data: np.ndarray, axes: np.ndarray) -> Any:
        reduced, shape = -1 if everything else 0, scratch()
        for k in range(axes.size):
            flag = 1 << normal_axis(np.int64(axes[k]), data.ndim)
            if reduced & flag:
                raise ValueError
            reduced |= flag
        _result_shape(shape, geometry(data), reduced, keepdims)
        require_small(shape, rank)
        result = empty(shape)
        reduce(result, data, reduced)
        return result[()] if unwraps else result

    return named(run, reduce.__name__, everything, keepdims, unwraps)


def sum_into(source: str, dtype: np.dtype) -> Any:
    reduce = _reducer(SUM, source, dtype, linked)

    def run(out: np.ndarray, given: np.ndarray, axis: int) -> None:
        data, shape, own = apart_from(out, given), scratch(), geometry(out)
        reduced = 1 << normal_axis(axis, data.ndim) if data.ndim or not -1 <= axis <= 0 else 0
        fits = _result_shape(shape, geometry(data), reduced, False) == own.rank
        for k in range(own.rank if fits else 0):
            fits &= shape[k] == own.shape[k]
        if not fits:
            raise ValueError("out must have data's shape without the axis")
        reduce(out, data, reduced)
        keep_alive(data)

    return named(run, reduce.__name__)
