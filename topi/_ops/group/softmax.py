"""`group_softmax`, and its dispatch rules. A rule's `run()` returns the result."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.dtypes import is_real
from ..._args.folding import (
    Described,
    c_strides,
    describe,
    inner_strides,
    iterator_table,
    loops_over,
    merge,
)
from ..._lang.reductions.recipes import RECIPES
from ..._lang.reductions.tallies import tallying
from ..._loops.group_softmax import softmax_by_groups, softmax_by_tables
from ..._runtime import pool
from ..._runtime.calls import AnyCall, Call, by_rule, deferred, operator, uncompiled
from ..._runtime.dispatch import Runner, memoised, rule
from ..normalise.passes import scalings_of
from ..sharing import run_kernel
from .labels import GroupIndices, as_group_count, as_vector, implied_groups, in_order
from .planning import plan_pass
from .reducers import ReducerOptions, plan_tally
from .terms import GroupTerms, along, as_terms

# Sorting the labels pays for many short rows, if no group is so large that it outgrows the cache
# or leaves threads idle ("softmax of 8 heads").
LEAST_TALL, _WIDEST_ROW, _LEAST_GROUPS = 1 << 14, 32, 16


@dataclasses.dataclass
class GroupSoftmax:
    terms: GroupTerms
    labels: np.ndarray
    groups: int
    dtype: np.dtype

    @property
    def rank(self) -> int:
        return 1 + (self.terms.columns > 1)

    @property
    def working(self) -> np.dtype:
        return np.promote_types(self.dtype, np.float32)

    @functools.cached_property
    def members(self) -> GroupIndices:
        return in_order(self.labels, self.groups)

    @functools.cached_property
    def largest(self) -> int:
        return int(np.diff(self.members.offsets).max())


def _has_short_rows(problem: GroupSoftmax) -> bool:
    x = problem.terms.data
    tall = problem.terms.axis == 0 and x.flags.c_contiguous and len(x) >= LEAST_TALL
    short = tall and 2 <= x[0].size <= _WIDEST_ROW and problem.groups >= _LEAST_GROUPS
    return short and problem.largest <= len(x) // _LEAST_GROUPS


@rule("group_softmax.groups", when=_has_short_rows)
def _by_groups(problem: GroupSoftmax) -> Runner:
    """Short rows cost a cache miss each, so a group's are visited once."""
    x, (offsets, order) = problem.terms.data, problem.members
    width, work = x[0].size, 8 * x.size
    kernel = softmax_by_groups(x.dtype.name, problem.dtype.name, width)

    def run() -> np.ndarray:
        out, threads = np.empty(x.shape, problem.dtype), pool.threads_for(work)
        out[order[offsets[-1] :]] = np.nan

        def share(lo: int, hi: int) -> None:
            scratch = np.empty((problem.largest, width), problem.working)
            kernel.call(out, x, scratch, order, offsets, lo, hi)

        cuts = offsets.searchsorted(np.linspace(0, offsets[-1], 16 * threads + 1))
        pool.run_tasks(share, list(itertools.pairwise(cuts.tolist())), threads)
        return out

    return Runner(run, work)


@memoised
def _last_pass(data: Described, axis: int, groups: int, label: str, dtype: np.dtype) -> Any:
    """The kernel, its iterator, and the step from one group's numbers to the next's."""
    tables, rank = c_strides(along(data.shape, axis, groups)), len(data.shape)
    steps = data.steps, along(tables, axis, 0), along((0,) * rank, axis, 1)
    loops = merge(loops_over(data.shape, *steps))
    specialised_strides = tuple(
        step if step in (0, 1) else None for step in inner_strides(loops, 3)
    )
    kernel = softmax_by_tables(data.dtype.name, dtype.name, label, specialised_strides)
    return kernel, iterator_table(loops, 3), tables[axis]


@rule("group_softmax.tables")
def _by_tables(problem: GroupSoftmax) -> Runner:
    terms, labels, groups, dtype = problem.terms, problem.labels, problem.groups, problem.dtype
    x, options = terms.data, ReducerOptions(False, None, 0.0, problem.working)
    plan: Any = plan_tally((RECIPES["softmax"].statistics.name,), (x,), options)
    first_pass, find_states = plan_pass(terms, labels, groups, plan := plan.of_states(), None)
    kernel, *iterator = _last_pass(describe(x), terms.axis, groups, labels.dtype.name, dtype)
    reducer, work = tallying(plan.tally).reducer, 2 * x.size * dtype.itemsize

    def run() -> np.ndarray:
        tops, _, factors = scalings_of("softmax", reducer, find_states()[0], problem.working.name)
        out = np.empty(x.shape, dtype) if groups else np.full(x.shape, np.nan, dtype)
        if groups and out.size:
            arguments = out, x, tops, factors, labels, *iterator, len(labels)
            run_kernel(kernel, arguments, out.size, work)
        return out

    return Runner(run, max(work, first_pass.work))


@operator
def group_softmax(
    data: ArrayLike, labels: ArrayLike, *, num_groups: int | None = None, axis: int = 0
) -> Call[np.ndarray]:
    """Take the softmax among the terms that share a label.

    Parameters
    ----------
    data : array_like
        The terms.
    labels : array_like of int
        One for each position along `axis`, in any order. A negative one is in no group.
    num_groups : int, optional
        The default, the largest label plus one, costs a pass. It is refused if it makes over 2**27
        results, and over 16 groups for each label.
    axis : int
        The axis that the terms lie along.

    Returns
    -------
    ndarray
        Of `data`'s shape. It is NaN where the label is negative.

    Raises
    ------
    IndexError
        If a label is `num_groups` or more.
    ValueError
        If `labels` is not as long as the axis.

    Examples
    --------
    >>> topi.group_softmax([9, 0, 9], [1, 0, 1])
    array([0.5, 1. , 0.5])
    """
    terms, vector = as_terms(data, axis), as_vector(labels, "labels")
    x, groups = terms.data, as_group_count(num_groups)
    terms.require_length(vector)
    if not is_real(x.dtype):
        return uncompiled(
            x, lambda: reference.group_softmax(x, vector, num_groups=groups, axis=terms.axis)
        )
    dtype = np.dtype(np.float64) if x.dtype.kind in "biu" else x.dtype

    def plan() -> AnyCall:
        count = implied_groups(vector, terms.columns) if groups is None else groups
        return by_rule("group_softmax", GroupSoftmax(terms, vector, count, dtype))

    return deferred(plan)
