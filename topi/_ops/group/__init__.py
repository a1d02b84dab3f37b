"""Reductions over groups and segments. Several reducers share one pass over the terms."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.dtypes import as_scalar, is_inexact, is_real
from ..._args.hints import GroupReducer
from ..._runtime.calls import AnyCall, Call, by_rule, deferred, followed_by, operator, uncompiled
from ..repeats import repeatable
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
from .planning import plan_pass, plan_small_pass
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


@repeatable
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
    """Reduce the terms that share a label.

    Parameters
    ----------
    data : array_like
        The terms.
    labels : array_like of int
        One for each position along `axis`, in any order. A negative one is in no group.
    reducer : str or tuple of str
        "sum", "prod", "mean", "min", "max", "any", "all", "count", "var", "std", "first", "last",
        "argmin", "argmax", "logsumexp" or "median". A tuple takes one pass, and "median" another.
    num_groups : int, optional
        The default, the largest label plus one, costs a pass. It is refused if it makes over 2**27
        results, and over 16 groups for each label.
    axis : int
        The axis that the terms lie along.
    indices : array_like of int, optional
        The terms are then `take(data, indices, axis)`, though that is never built.
    weights : array_like, optional
        They multiply the terms. They are 1-D along `axis`, or have the terms' rank and broadcast.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    fill_value : scalar, optional
        The result where there are no terms, apart from a count. The default is the identity, -1 for
        a position, or NaN or NaT.
    ddof : int
        What is taken from the count, to divide a variance by.
    dtype : dtype, optional
        What the terms are cast to, except for counts, positions, "any" and "all".

    Returns
    -------
    ndarray or tuple of ndarray
        One for each reducer, with the groups along `axis`. A position is the first best one, and
        counts from the start of the whole axis.

    Raises
    ------
    IndexError
        If a label is `num_groups` or more, or an index is outside the axis.
    ValueError
        If the lengths differ, or an empty group needs a `fill_value`.

    Examples
    --------
    >>> rain, month = [3, 1, np.nan, 4, 6], [0, 1, 1, 2, 2]
    >>> topi.group_reduce(rain, month, ("mean", "count"), skipna=True)
    (array([3., 1., 5.]), array([1, 1, 2]))
    """
    terms, labels = as_terms(data, axis, indices, weights), as_vector(labels, "labels")
    terms.require_length(labels)
    groups, options = as_group_count(num_groups), as_options(skipna, fill_value, ddof, dtype)
    is_plain = indices is None and weights is None and type(reducer) is str and reducer != "median"
    if is_plain and groups is not None:
        require_room_for_nan(terms.operands, options)
        reducers = plan_tally(as_names(reducer), terms.operands, options)
        if call := reducers and plan_small_pass(terms, labels, groups, reducers, fill_value):
            return call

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
    """Reduce runs of neighbouring terms.

    With a CSR matrix `a`, `a @ x` is `segment_reduce(x, a.indptr, indices=a.indices,
    weights=a.data)`.

    Parameters
    ----------
    data : array_like
        The terms.
    offsets : array_like of int
        Segment `k` runs from `offsets[k]` to `offsets[k + 1]`.
    reducer : str or tuple of str
        As for `group_reduce`.
    axis : int
        The axis that the terms lie along.
    indices : array_like of int, optional
        The terms are then `take(data, indices, axis)`, though that is never built.
    weights : array_like, optional
        They multiply the terms. They are 1-D along `axis`, or have the terms' rank and broadcast.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    fill_value : scalar, optional
        The result where there are no terms, apart from a count. The default is the identity, -1 for
        a position, or NaN or NaT.
    ddof : int
        What is taken from the count, to divide a variance by.
    dtype : dtype, optional
        What the terms are cast to, except for counts, positions, "any" and "all".

    Returns
    -------
    ndarray or tuple of ndarray
        One for each reducer, with the segments along `axis`.

    Raises
    ------
    ValueError
        If the offsets fall or leave the axis, or an empty segment needs a `fill_value`.
    IndexError
        If an index is outside the axis.

    Examples
    --------
    >>> topi.segment_reduce([1, 2, 3, 4], [0, 1, 1, 4])
    array([1, 0, 9])
    """
    terms, cuts = as_terms(data, axis, indices, weights), as_vector(offsets, "offsets", ValueError)
    options = as_options(skipna, fill_value, ddof, dtype)
    return deferred(
        lambda: _reduce(terms, checked_offsets(cuts, terms.length), None, reducer, options)
    )


@operator
def group_indices(labels: ArrayLike, num_groups: int | None = None) -> Call[GroupIndices]:
    """List the positions that have each label.

    Parameters
    ----------
    labels : array_like of int
        1-D, in any order. A negative one is in no group.
    num_groups : int, optional
        The default, the largest label plus one, costs a pass. It is refused if it makes over 2**27
        results, and over 16 groups for each label.

    Returns
    -------
    GroupIndices
        A named pair. Group `k` has the positions `order[offsets[k]:offsets[k + 1]]`.

    Raises
    ------
    IndexError
        If a label is `num_groups` or more.

    Examples
    --------
    >>> topi.group_indices([1, 0, -1, 1])
    GroupIndices(offsets=array([0, 1, 3]), order=array([1, 0, 3]))
    """
    vector, groups = as_vector(labels, "labels"), as_group_count(num_groups)
    return by_rule("group_indices", Labels(vector, groups, vector.dtype))
