"""`group_softmax`: each group's greatest term and total, and then each term's share."""

import itertools
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.dtypes import is_half, is_real
from ..._args.folding import (
    Described,
    c_strides,
    describe,
    inner_strides,
    loops_over,
    merge,
    walk_table,
)
from ..._loops.group_softmax import softmax_by_groups, softmax_by_tables
from ..._runtime import pool
from ..._runtime.calls import AnyCall, Call, deferred, followed_by, operator, uncompiled
from ..._runtime.dispatch import Route, memoised
from .labels import as_group_count, as_vector, implied_groups, in_order
from .planning import plan_pass
from .reducers import Options, plan_tally
from .terms import along, as_terms

# Where whole groups win ("softmax of 8 heads"): many short rows, and no group with a large share.
LEAST_TALL, _WIDEST_ROW, _LARGEST_SHARE = 1 << 14, 32, 16


@memoised
def _plan_shares(data: Described, axis: int, groups: int, label: str, dtype: np.dtype) -> Any:
    shape, rank = data.shape, len(data.shape)
    tables = c_strides(along(shape, axis, groups))
    steps = data.steps, along(tables, axis, 0), along((0,) * rank, axis, 1)
    loops = merge(loops_over(shape, *steps))
    pins = tuple(step if step in (0, 1) else None for step in inner_strides(loops, 3))
    kernel, walk = softmax_by_tables(data.dtype.name, dtype.name, label, pins), walk_table(loops, 3)

    def run(x: np.ndarray, labels: np.ndarray, statistics: tuple[np.ndarray, ...]) -> np.ndarray:
        out = np.empty(shape, dtype) if groups else np.full(shape, np.nan, dtype)
        if groups and out.size:
            arguments = out, x, *statistics, labels, walk, tables[axis], len(labels)
            pool.run_split(kernel.call, arguments, out.size, 2 * out.nbytes)
        return out

    return run


def _by_whole_groups(
    x: np.ndarray, labels: np.ndarray, groups: int, dtype: np.dtype
) -> Call[Any] | None:
    """Short rows cost a cache miss each, so visit them once. None if a group is too large."""
    width, (offsets, order) = x[0].size, in_order(labels, groups)
    if (largest := np.diff(offsets).max()) > len(x) // _LARGEST_SHARE:
        return None
    kernel, work = softmax_by_groups(x.dtype.name, dtype.name, width), 8 * x.size

    def run() -> np.ndarray:
        out, threads = np.empty(x.shape, dtype), pool.threads_for(work)
        out[order[offsets[-1] :]] = np.nan

        def share(lo: int, hi: int) -> None:
            scratch = np.empty((largest, width), np.promote_types(dtype, np.float32))
            kernel.call(out, x, scratch, order, offsets, lo, hi)

        cuts = offsets.searchsorted(np.linspace(0, offsets[-1], 16 * threads + 1))
        pool.run_tasks(share, list(itertools.pairwise(cuts.tolist())), threads)
        return out

    return Route("group.softmax", dtype, 2, run, work), run


@operator
def group_softmax(
    data: ArrayLike, labels: ArrayLike, *, num_groups: int | None = None, axis: int = 0
) -> Call[np.ndarray]:
    """Softmax among the terms along `axis` that share a label. A negative label gives NaN."""
    terms = as_terms(data, axis)
    vector = as_vector(labels, "labels")
    groups = as_group_count(num_groups)
    terms.require_length(vector)
    x, axis = terms.data, terms.axis
    if not is_real(x.dtype):
        return uncompiled(
            x, lambda: reference.group_softmax(x, vector, num_groups=groups, axis=axis)
        )
    dtype = np.dtype(np.float64) if x.dtype.kind in "biu" else x.dtype
    options = Options(False, None, 0.0, np.dtype(np.float32) if is_half(dtype) else dtype)
    reducers: Any = plan_tally(("max", "softmax_factor"), (x,), options)

    def plan() -> AnyCall:
        count = implied_groups(vector, terms.columns) if groups is None else groups
        is_tall = (
            axis == 0 and x.flags.c_contiguous and len(x) >= LEAST_TALL and count >= _LARGEST_SHARE
        )
        if (
            is_tall
            and 2 <= x[0].size <= _WIDEST_ROW
            and (call := _by_whole_groups(x, vector, count, dtype))
        ):
            return call
        shares = partial(
            _plan_shares(describe(x), axis, count, vector.dtype.name, dtype), x, vector
        )
        return followed_by(plan_pass(terms, vector, count, reducers, None), shares)

    return deferred(plan)
