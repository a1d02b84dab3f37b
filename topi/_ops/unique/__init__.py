"""`unique`, and the general form of it that the NumPy and Dask faces share."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_array
from ..._args.axes import one_axis
from ..._args.dtypes import is_movable
from ..._loops.unique_sort import FEW_ROWS
from ..._runtime.calls import Call, operator, uncompiled
from ..._runtime.dispatch import Route, choose, memoised
from ..copy import contiguous
from ..order.keys import as_columns, rows_of
from . import rules as _rules  # noqa: F401  (registers the dispatch rules)
from .survey import Groups, Survey, Wanted

Distinct = tuple[np.ndarray, Groups]

_COMPOSITE = {np.bytes_, np.str_, np.void, np.complex64, np.complex128}

# Finding one again is quicker than making it.
wanting = memoised(Wanted)


class UniqueResult(NamedTuple):
    """What `unique` returns."""

    values: np.ndarray
    indices: np.ndarray
    inverse_indices: np.ndarray
    num_unique: np.ndarray


class UniqueCountsResult(NamedTuple):
    """What `unique` returns with `return_counts=True`."""

    values: np.ndarray
    indices: np.ndarray
    inverse_indices: np.ndarray
    num_unique: np.ndarray
    counts: np.ndarray


def _as_columns(items: np.ndarray) -> np.ndarray:
    """Every complex NaN is one value here."""
    if items.dtype.kind == "c" and (missing := np.isnan(items)).any():
        items = np.where(missing, complex(np.nan, np.nan), items)
    return as_columns(items)


@memoised
def _few_route(dtype: np.dtype, rank: int) -> Route:
    """It holds nothing of the data, so small calls can share it."""
    return choose("unique", Survey(np.zeros((1, rank), np.uint8), Wanted(True, True, True, True)))


def plan_distinct(data: np.ndarray, axis: int | None, wanted: Wanted) -> Call[Distinct]:
    """For the distinct elements, or slices along `axis`, of an array with a movable dtype.

    This reads the data, so operators defer it.
    """
    if axis is None:
        items = (data if data.flags.c_contiguous else contiguous(data)).reshape(-1, 1)
    else:
        moved = contiguous(np.moveaxis(data, axis, 0))
        items = moved.reshape(len(moved), math.prod(moved.shape[1:]))
        wanted = wanted._replace(firsts=True)
    if items.shape[1] == 0:  # Empty slices are all equal.
        items = np.zeros((len(items), 1), np.uint8)
    columns = _as_columns(items) if items.dtype.type in _COMPOSITE else items
    survey = Survey(columns, wanted if columns is items else wanted._replace(firsts=True))
    is_few = survey.rows <= FEW_ROWS and wanted.ordered
    route = _few_route(data.dtype, survey.rank) if is_few else choose("unique", survey)
    route.dtype = data.dtype

    def run() -> Distinct:
        groups = route.run(survey)
        if axis is not None:
            return contiguous(np.moveaxis(rows_of(moved, groups.firsts), 0, axis)), groups
        if columns is items and groups.values is not None:
            return groups.values, groups
        return rows_of(items.reshape(-1), groups.firsts), groups

    return route, run


def distinct(data: np.ndarray, axis: int | None, wanted: Wanted) -> Distinct:
    return plan_distinct(data, axis, wanted)[1]()


@operator
def unique(
    data: ArrayLike, is_sorted: bool = True, return_counts: bool = False, *, axis: int | None = None
) -> Call[UniqueResult | UniqueCountsResult]:
    """Find the distinct elements, or the distinct slices along an axis.

    All NaNs and NaTs are one value, and sort last, inside slices too. `-0.0` equals `0.0`, and the
    first seen is kept. To compute only some of the results, use `topi.numpy.unique`.

    Parameters
    ----------
    data : array_like
        Numbers, times or strings.
    is_sorted : bool
        If false, the values come in the order of their first appearance.
    return_counts : bool
        Whether the result has `counts`.
    axis : int, optional
        By default, single elements are compared.

    Returns
    -------
    UniqueResult or UniqueCountsResult
        A named tuple of the `values`; the `indices` where each first occurs; `inverse_indices`,
        which have `data`'s shape, or one axis with `axis`; `num_unique`; and perhaps `counts`.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> found = topi.unique([5, 1, 5, 3], is_sorted=False, return_counts=True)
    >>> found.values, found.inverse_indices, found.counts
    (array([5, 1, 3]), array([0, 1, 0, 2]), array([2, 1, 1]))
    """
    array = as_array(data, "data")
    if axis is not None:
        axis = one_axis(axis, array.ndim)
    if not is_movable(array.dtype):
        result = UniqueCountsResult if return_counts else UniqueResult
        find = partial(reference.unique, array, is_sorted, return_counts, axis=axis)
        return uncompiled(array, lambda: result(*find()))
    plan = partial(
        plan_distinct, array, axis, wanting(bool(is_sorted), True, True, bool(return_counts))
    )

    def run() -> UniqueCountsResult | UniqueResult:
        values, groups = plan()[1]()
        inverse = groups.inverse.reshape(array.shape) if axis is None else groups.inverse
        fields = values, groups.firsts, inverse, np.array([len(groups.firsts)], np.int64)
        return (
            UniqueCountsResult(*fields, groups.counts) if return_counts else UniqueResult(*fields)
        )

    return plan, run
