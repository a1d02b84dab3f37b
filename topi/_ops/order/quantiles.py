"""`median` and `quantile`, planned alike from the fractions that are wanted."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_array, as_operand
from ..._args.axes import as_flag, reduced_axes
from ..._args.dtypes import is_real
from ..._args.folding import describe
from ..._args.hints import Integers, Out
from ..._runtime.calls import Call, operator, uncompiled
from ..._runtime.dispatch import choose, memoised
from ..reduce.planning import as_axis, result_shape
from ..results import deliver, on_reference
from .quantile_rules import Quantiles

_plan: Any = memoised(lambda problem: choose("quantile", problem))


def _as_one_axis(data: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, int]:
    if len(axes) == 1:
        return data, axes[0]
    kept = [k for k in range(data.ndim) if k not in axes]
    return data.transpose(*kept, *axes).reshape(math.prod(data.shape[k] for k in kept), -1), 1


def plan_quantiles(
    data: np.ndarray,
    fractions: np.ndarray,
    dtype: np.dtype,
    axis: Integers | None,
    keepdims: bool,
    skipna: bool,
    out: Out,
) -> Call[Any]:
    axes = reduced_axes(as_axis(axis), data.ndim)
    shape = fractions.shape + result_shape(data.shape, axes, as_flag(keepdims, "keepdims"))
    if not (data.size and fractions.size):
        return uncompiled(data, lambda: deliver(np.full(shape, np.nan, dtype), out))
    slices, at = _as_one_axis(as_operand(data, "data"), axes)
    route = _plan(Quantiles(describe(slices), at, fractions.size, fractions.dtype, dtype, skipna))
    return route, lambda: deliver(route.run(slices, fractions.reshape(-1)).reshape(shape), out)


def as_fractions(q: ArrayLike) -> np.ndarray:
    fractions = as_array(q, "q")
    if fractions.dtype.kind not in "biuf":
        raise TypeError(f"q has dtype {fractions.dtype}; it must hold real numbers")
    fractions = np.array(fractions, np.float64, order="C")
    for fraction in fractions[~((fractions >= 0) & (fractions <= 1))]:
        raise ValueError(f"q holds {fraction}; a quantile is from 0 to 1")
    return fractions


@memoised
def _result_dtype(data: np.dtype, q: np.dtype | None) -> np.dtype:
    """`q` is the dtype of the quantiles, or None for a Python number."""
    own = np.dtype(np.float64) if data.kind in "biu" else np.dtype(data.name)
    return own if q is None or data.name == "bfloat16" else np.promote_types(own, q)


HALF = np.array(0.5)


@operator
def median(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the middle value, or the mean of the middle two.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The medians.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.median([7, np.nan, 2, 7, 5], skipna=True)
    array(6.)
    """
    data = as_array(data, "data")
    if not is_real(data.dtype):
        return on_reference(out, reference.median, data, axis, keepdims, skipna=skipna)
    return plan_quantiles(
        data, HALF, _result_dtype(data.dtype, None), axis, keepdims, bool(skipna), out
    )


@operator
def quantile(
    data: ArrayLike,
    q: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find quantiles, interpolated linearly.

    They do not overflow, and an infinite neighbour of weight zero does not count.

    Parameters
    ----------
    data : array_like
        The elements.
    q : array_like
        Fractions from 0 to 1.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The quantiles. The axes of `q` come first.

    Raises
    ------
    ValueError
        If a fraction is outside that range.

    Examples
    --------
    >>> topi.quantile([8, np.inf, 2], [0.25, 0.5])
    array([5., 8.])
    """
    data, fractions = as_array(data, "data"), as_fractions(q)
    given = None if type(q) in (int, float) else as_array(q, "q").dtype
    if not (is_real(data.dtype) and is_real(dtype := _result_dtype(data.dtype, given))):
        return on_reference(out, reference.quantile, data, q, axis, keepdims, skipna=skipna)
    return plan_quantiles(data, fractions, dtype, axis, keepdims, bool(skipna), out)
