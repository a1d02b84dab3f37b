"""The reductions of one array. Each hands its `Aggregation` to one planner."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_operand
from ..._args.axes import as_flag, as_shape, broadcasts_to, reduced_axes
from ..._args.dtypes import as_dtype, cast_into, is_computed, is_inexact
from ..._args.folding import Described, Shape, describe
from ..._args.hints import Integers, Out
from ..._lang.reductions.aggregations import (
    ALL,
    ANY,
    ARGMAX,
    ARGMIN,
    LAST_OF_TIES,
    MAX,
    MEAN,
    MIN,
    PROD,
    SUM,
    Aggregation,
)
from ..._lang.reductions.statistics import counted
from ..._lang.reductions.terms import plain_term
from ..._runtime.calls import Call, bound, followed_by, operator
from ..._runtime.dispatch import EMPTY, Route, memoised
from ..map.planning import Deferred, already
from ..repeats import repeatable
from ..results import deliver, on_reference
from .planning import Axis, ReductionJob, as_axis, plan_job, result_shape


@memoised
def _plan(
    aggregation: Aggregation,
    shape: Shape,
    strides: Shape,
    source: np.dtype,
    axis: Axis,
    keepdims: bool,
    requested: np.dtype | None,
) -> ReductionJob | None:
    reduced_axes(axis, len(shape))
    data, dtype = Described(shape, strides, source), aggregation.term_dtype(source, requested)
    if dtype is None or not (is_computed(source) and data.is_operand):
        return None
    return plan_job(aggregation, plain_term(source.name, dtype.name), [data], axis, keepdims)


def reduce(
    aggregation: Aggregation,
    data: Any,
    axis: Integers | None,
    keepdims: bool,
    out: Any,
    dtype: DTypeLike | None = None,
) -> Call[Any]:
    if type(data) is not np.ndarray:
        if isinstance(data, Deferred):
            return already(data.reduced(aggregation, axis, keepdims, dtype, out))
        data = as_operand(data, "data")
    if axis is not None and type(axis) is not int:
        axis = as_axis(axis)
    if keepdims is not False:
        keepdims = as_flag(keepdims, "keepdims")
    if dtype is not None:
        dtype = as_dtype(dtype)
    job = _plan(aggregation, data.shape, data.strides, data.dtype, axis, keepdims, dtype)
    if job is not None:
        if out is None:
            return job.route, bound(job.route.run, (data,))
        return job.route, partial(job.run, (data,), out)
    if not describe(data).is_operand:
        return reduce(aggregation, as_operand(data, "data"), axis, keepdims, out, dtype)
    options = {**aggregation.options, **({} if dtype is None else {"dtype": dtype})}
    return on_reference(out, getattr(reference, aggregation.name), data, axis, keepdims, **options)


def skipping(
    aggregation: Aggregation, data: Any, axis: Any, keepdims: Any, out: Any, dtype: Any = None
) -> Call[Any]:
    """`reduce`, without the NaNs."""
    data = data if isinstance(data, Deferred) else as_operand(data, "data")
    if data.dtype.kind in "biu":
        return reduce(aggregation, data, axis, keepdims, out, dtype)
    if dtype is not None and not is_inexact(np.dtype(dtype)):
        raise TypeError(f"dtype is {np.dtype(dtype)}; with skipna it must be able to hold NaN")
    if not aggregation.tie:
        return reduce(counted(aggregation, True), data, axis, keepdims, out, dtype)
    if isinstance(data, Deferred):
        raise TypeError(f"{aggregation.name} with skipna cannot be fused; call it on the result")

    def checked(positions: np.ndarray) -> np.ndarray:
        if positions.size and positions.min() < 0:
            raise ValueError(f"a slice holds only NaN, so it has no {aggregation.name}")
        return deliver(positions, out)

    return followed_by(reduce(counted(aggregation, True), data, axis, keepdims, None), checked)


@repeatable
def sum(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Add elements up. The rounding error does not grow with their number.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    dtype : dtype, optional
        What the elements are cast to, and the result's. The default is NumPy's.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The sums. That of no elements is 0.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.sum([[1, 2], [3, 4]], axis=0)
    array([4, 6])
    """
    return (skipping if skipna else reduce)(SUM, data, axis, keepdims, out, dtype)


@repeatable
def prod(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Multiply elements together.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    dtype : dtype, optional
        What the elements are cast to, and the result's. The default is NumPy's.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The products. That of no elements is 1.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.prod([2, np.nan, 4], skipna=True)
    array(8.)
    """
    return (skipping if skipna else reduce)(PROD, data, axis, keepdims, out, dtype)


@repeatable
def mean(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Average elements.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    dtype : dtype, optional
        What the elements are cast to, and the result's. The default is NumPy's.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The means. That of no elements is NaN.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.mean([[1, 2], [3, 5]], axis=1, keepdims=True)
    array([[1.5],
           [4. ]])
    """
    return (skipping if skipna else reduce)(MEAN, data, axis, keepdims, out, dtype)


def _extreme(
    aggregation: Aggregation,
    pick: np.ufunc,
    data: ArrayLike,
    axis: Integers | None,
    keepdims: bool,
    initial: Any,
    skipna: bool,
    out: Out,
) -> Call[Any]:
    plan = skipping if skipna else reduce
    if initial is None:
        return plan(aggregation, data, axis, keepdims, out)
    data = as_operand(data, "data")
    start = cast_into(initial, data.dtype, "initial")
    if start.ndim:
        raise ValueError(f"initial has shape {start.shape}; it must be a scalar")
    if not is_computed(data.dtype):
        plain = getattr(reference, aggregation.name)
        return on_reference(out, plain, data, axis, keepdims, initial=start, skipna=skipna)
    if not data.size:
        axes = reduced_axes(as_axis(axis), data.ndim)
        fill = partial(
            np.full, result_shape(data.shape, axes, as_flag(keepdims, "keepdims")), start
        )
        return Route(EMPTY, data.dtype, 0, fill), lambda: deliver(fill(), out)

    def from_start(result: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return deliver(pick(start, result, out=result), out)

    return followed_by(plan(aggregation, data, axis, keepdims, None), from_start)


@repeatable
def min(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    initial: ArrayLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the least element.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    initial : scalar, optional
        One more element for every slice.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The least elements.

    Raises
    ------
    ValueError
        If there are no elements, and no `initial`.

    Examples
    --------
    >>> topi.min([[4, 2], [1, 3]], axis=1)
    array([2, 1])
    """
    return _extreme(
        MIN, np.fmin if skipna else np.minimum, data, axis, keepdims, initial, skipna, out
    )


@repeatable
def max(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    initial: ArrayLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the greatest element.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    initial : scalar, optional
        One more element for every slice.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The greatest elements.

    Raises
    ------
    ValueError
        If there are no elements, and no `initial`.

    Examples
    --------
    >>> topi.max([4, np.nan, 1], skipna=True)
    array(4.)
    """
    return _extreme(
        MAX, np.fmax if skipna else np.maximum, data, axis, keepdims, initial, skipna, out
    )


@repeatable
def all(
    data: ArrayLike, axis: Integers | None = None, keepdims: bool = False, *, out: Out = None
) -> Call[np.ndarray]:
    """Test whether every element is nonzero.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of bools. With no elements it is true.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.all([[1, 0], [1, 1]], axis=1)
    array([False,  True])
    """
    return reduce(ALL, data, axis, keepdims, out)


@repeatable
def any(
    data: ArrayLike, axis: Integers | None = None, keepdims: bool = False, *, out: Out = None
) -> Call[np.ndarray]:
    """Test whether some element is nonzero.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of bools. With no elements it is false.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.any([[0, 0], [0, 1]], axis=1)
    array([False,  True])
    """
    return reduce(ANY, data, axis, keepdims, out)


@repeatable
def argmin(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    select_last_index: bool = False,
    *,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the position of the least element, or of a NaN.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    select_last_index : bool
        Whether the last of equals wins, or the first.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The positions, which count any NaNs. Over several axes, they are in C order within those.

    Raises
    ------
    ValueError
        If a slice has no elements, or with `skipna` only NaNs.

    Examples
    --------
    >>> topi.argmin([3, 1, 1], select_last_index=True)
    array(2)
    """
    aggregation = LAST_OF_TIES[ARGMIN] if select_last_index else ARGMIN
    return (skipping if skipna else reduce)(aggregation, data, axis, keepdims, out)


@repeatable
def argmax(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    select_last_index: bool = False,
    *,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the position of the greatest element, or of a NaN.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    select_last_index : bool
        Whether the last of equals wins, or the first.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The positions, which count any NaNs. Over several axes, they are in C order within those.

    Raises
    ------
    ValueError
        If a slice has no elements, or with `skipna` only NaNs.

    Examples
    --------
    >>> topi.argmax([[1, 2], [3, 0]], axis=0)
    array([1, 0])
    """
    aggregation = LAST_OF_TIES[ARGMAX] if select_last_index else ARGMAX
    return (skipping if skipna else reduce)(aggregation, data, axis, keepdims, out)


@operator
def collapse_sum(data: ArrayLike, target_shape: Integers, *, out: Out = None) -> Call[np.ndarray]:
    """Sum an array down to a shape that broadcasts to its own.

    Parameters
    ----------
    data : array_like
        The terms.
    target_shape : sequence of int
        The result's shape.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The sums. It is the adjoint of `broadcast_to`.

    Raises
    ------
    ValueError
        If `target_shape` does not broadcast to `data`'s.

    Examples
    --------
    >>> topi.collapse_sum(np.ones((2, 3)), (3,))
    array([2., 2., 2.])
    """
    data, target = as_operand(data, "data"), as_shape(target_shape, "target_shape")
    if not broadcasts_to(target, data.shape):
        raise ValueError(f"target_shape is {target}, which does not broadcast to {data.shape}")
    padded = (1,) * (data.ndim - len(target)) + target
    axes = tuple(k for k, n in enumerate(padded) if n != data.shape[k])
    call = reduce(SUM, data, axes, True, None)
    return followed_by(call, lambda totals: deliver(totals.reshape(target), out))
