"""Reductions over groups and segments."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.dtypes import as_scalar, is_inexact, is_real
from ..._args.hints import GroupReducer
from ..._runtime.calls import AnyCall, Call, by_rule, deferred, followed_by, operator, uncompiled
from .labels import (
    GroupIndices,
    Labels,
    as_group_count,
    as_vector,
    checked_indices,
    checked_offsets,
    implied_groups,
)
from .median import Medians
from .planning import plan_pass
from .reducers import ReducerOptions, as_names, as_options, plan_tally, require_room_for_nan
from .terms import GroupTerms, as_terms


def _with_median(
    terms: GroupTerms,
    keys: np.ndarray,
    groups: int | None,
    names: tuple[str, ...],
    options: ReducerOptions,
) -> Call[Any] | None:
    """The other reducers share a pass, with a count that finds the empty groups."""
    dtypes, fill = [each.dtype for each in terms.operands], options.fill_value
    if not all(map(is_real, dtypes + [options.dtype or dtypes[0]])):
        return None
    others = tuple(name for name in names if name != "median") + ("count",) * (fill is not None)
    shared = _plan(terms, keys, groups, others, options)
    if shared is None:
        return None
    dtype = options.dtype or np.result_type(*dtypes)
    dtype = dtype if is_inexact(dtype) else np.dtype(np.float64)
    fill = None if fill is None else as_scalar(fill, dtype, "fill_value")

    route, medians = by_rule("group_median", Medians(terms, keys, groups, options, dtype))

    def run() -> tuple[np.ndarray, ...]:
        found = dict(zip(others, shared[1](), strict=True), median=medians())
        if fill is not None:
            found["median"][found["count"] == 0] = fill
        return tuple(found[name] for name in names)

    return route, run


def _plan(
    terms: GroupTerms,
    keys: np.ndarray,
    groups: int | None,
    names: tuple[str, ...],
    options: ReducerOptions,
) -> Call[Any] | None:
    """None if no kernel computes one of the reducers."""
    if not names:
        return uncompiled(terms.data, tuple)
    if "median" in names:
        return _with_median(terms, keys, groups, names, options)
    reducers = plan_tally(names, terms.operands, options)
    return reducers and plan_pass(terms, keys, groups, reducers, options.fill_value)


def _reduce(
    terms: GroupTerms, keys: np.ndarray, groups: int | None, reducer: Any, options: ReducerOptions
) -> Call[Any]:
    """`keys` are labels, or offsets if `groups` is None."""
    require_room_for_nan(terms.operands, options)
    if terms.indices is not None:
        indices = checked_indices(terms.indices, terms.axis, terms.data.shape[terms.axis])
        terms = terms._replace(indices=indices)
    if call := _plan(terms, keys, groups, as_names(reducer), options):
        return followed_by(call, lambda found: found[0]) if isinstance(reducer, str) else call
    plain: Any = reference.segment_reduce if groups is None else reference.group_reduce
    given = {**terms._asdict(), **options._asdict()} | (
        {} if groups is None else {"num_groups": groups}
    )
    del given["data"]
    return uncompiled(terms.data, lambda: plain(terms.data, keys, reducer, **given))


@operator
def group_reduce(
    data: ArrayLike,
    labels: ArrayLike,
    reducer: GroupReducer = "sum",
    *,
    num_groups: int | None = None,
    axis: int = 0,
    indices: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: ArrayLike | None = None,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
) -> Call[np.ndarray | tuple[np.ndarray, ...]]:
    """Reduce the terms along `axis` that share a label. A negative label is in no group.

    The terms are `take(data, indices, axis) * weights`. A tuple of reducers gives a tuple. A group
    with no terms gets `fill_value`, or else the identity, -1 for a position, or NaN.
    """
    terms, labels = as_terms(data, axis, indices, weights), as_vector(labels, "labels")
    terms.require_length(labels)
    groups, options = as_group_count(num_groups), as_options(skipna, fill_value, ddof, dtype)

    def plan() -> AnyCall:
        count = implied_groups(labels, terms.columns) if groups is None else groups
        return _reduce(terms, labels, count, reducer, options)

    return deferred(plan)


@operator
def segment_reduce(
    data: ArrayLike,
    offsets: ArrayLike,
    reducer: GroupReducer = "sum",
    *,
    axis: int = 0,
    indices: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: ArrayLike | None = None,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
) -> Call[np.ndarray | tuple[np.ndarray, ...]]:
    """Like `group_reduce`, where group `k` runs from position `offsets[k]` to `offsets[k + 1]`."""
    terms, cuts = as_terms(data, axis, indices, weights), as_vector(offsets, "offsets", ValueError)
    options = as_options(skipna, fill_value, ddof, dtype)
    return deferred(
        lambda: _reduce(terms, checked_offsets(cuts, terms.length), None, reducer, options)
    )


@operator
def group_indices(labels: ArrayLike, num_groups: int | None = None) -> Call[GroupIndices]:
    """`(offsets, order)`: group `k` has the positions `order[offsets[k]:offsets[k + 1]]`."""
    vector, groups = as_vector(labels, "labels"), as_group_count(num_groups)
    return by_rule("group_indices", Labels(vector, groups, vector.dtype))
