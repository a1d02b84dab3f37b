"""`var`, `std` and `logsumexp`: reductions whose state has several numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._args.axes import as_real
from ..._args.hints import Integers, Out
from ..._lang.reductions.statistics import log_sum_exp, variance
from ..._runtime.calls import Call
from ..repeats import repeatable
from . import reduce


def plan_variance(
    root: bool, data: Any, axis: Any, keepdims: Any, ddof: Any, dtype: Any, skipna: bool, out: Any
) -> Call[Any]:
    if dtype is not None and np.dtype(dtype).kind in "biu":
        raise TypeError(f"dtype is {np.dtype(dtype)}; a variance needs a float dtype")
    aggregation = variance(as_real(ddof, "ddof"), root, bool(skipna))
    return reduce(aggregation, data, axis, keepdims, out, dtype)


@repeatable
def var(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the variance.

    It stays accurate under a large mean, and that of equal values is exactly 0.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    ddof : int
        What is taken from the count, to divide a variance by.
    dtype : dtype, optional
        What the elements are cast to, and the result's. The default is NumPy's.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The variances.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.var(1e9 + np.arange(5))
    array(2.)
    """
    return plan_variance(False, data, axis, keepdims, ddof, dtype, skipna, out)


@repeatable
def std(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the standard deviation, which is the square root of `var`.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    ddof : int
        What is taken from the count, to divide a variance by.
    dtype : dtype, optional
        What the elements are cast to, and the result's. The default is NumPy's.
    skipna : bool
        Whether NaNs are left out. Otherwise they propagate.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The standard deviations.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.std([1, np.nan, 3], skipna=True)
    array(1.)
    """
    return plan_variance(True, data, axis, keepdims, ddof, dtype, skipna, out)


@repeatable
def logsumexp(
    data: ArrayLike, axis: Integers | None = None, keepdims: bool = False, *, out: Out = None
) -> Call[np.ndarray]:
    """Compute `log(sum(exp(data)))`, with no overflow.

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
        Of floats. That of only `-inf` is `-inf`.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.logsumexp([1000, -np.inf])
    array(1000.)
    """
    return reduce(log_sum_exp(), data, axis, keepdims, out)
