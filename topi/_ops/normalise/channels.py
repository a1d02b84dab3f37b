"""Layers with a parameter for each channel. Most are made of maps, so `fuse` can join them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_operand
from ..._args.axes import as_flag, as_integer, as_real, one_axis
from ..._args.dtypes import is_half, is_inexact, is_real
from ..._args.hints import Out
from ..._runtime.calls import Call, deferred, followed_by, operator, planner
from ...reference._convolution import BatchNormResult
from ..map.functions import DAMPED, LEAKY_RELU, RESCALED, SOFTPLUS
from ..map.operators import cast, multiply
from ..map.planning import Deferred, elementwise
from ..reduce import max as maximum
from ..reduce import mean
from ..reduce.statistics import var
from ..results import on_reference
from ..window.rolling import rolling
from . import instance_norm


def _array(value: Any, name: str) -> Any:
    return value if isinstance(value, Deferred) else as_operand(value, name)


def _floats(value: Any, name: str) -> np.ndarray:
    array = _array(value, name)
    if not (is_real(array.dtype) or array.dtype.kind == "f"):
        raise TypeError(f"{name} has dtype {array.dtype}; it must hold real numbers")
    return array if is_inexact(array.dtype) else array.astype(np.float64)


def _for_each_channel(value: Any, name: str, data: np.ndarray, axis: int) -> np.ndarray:
    array = _array(value, name)
    if array.shape != (data.shape[axis],):
        raise ValueError(
            f"{name} has shape {array.shape}; axis {axis} of shape {data.shape} has the channels"
        )
    return array.reshape(-1, *[1] * (data.ndim - 1 - axis))


def _precise(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.float32) if is_half(dtype) else dtype


def _in_dtype(function: Any, values: Any, dtype: np.dtype, out: Any) -> Call[Any]:
    """16-bit floats are worked on in float32."""
    if not is_half(dtype):
        return elementwise(function, values, ("data",) * len(values), out)
    call = elementwise(
        function, (cast(values[0], np.float32), *values[1:]), ("data",) * len(values), None
    )
    return followed_by(call, lambda result: cast(result, dtype, out=out))


@operator
def prelu(x: ArrayLike, slope: ArrayLike, axis: int = 1, *, out: Out = None) -> Call[np.ndarray]:
    """Keep `x` where it is positive, and elsewhere multiply it by its channel's slope.

    Parameters
    ----------
    x : array_like
        The elements.
    slope : array_like
        One for each channel.
    axis : int
        The axis of the channels.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `x`'s shape.

    Raises
    ------
    ValueError
        If there is not one slope for each channel.

    Examples
    --------
    >>> topi.nn.prelu([[3.0, -4.0]], [0.5, 0.25])
    array([[ 3., -1.]])
    """
    data = _array(x, "x")
    own = _for_each_channel(slope, "slope", data, one_axis(axis, data.ndim))
    return elementwise(LEAKY_RELU, (data, own), ("x", "slope"), out)


@operator
def softplus(
    x: ArrayLike, beta: float = 1.0, threshold: float = 20.0, *, out: Out = None
) -> Call[np.ndarray]:
    """Compute `log(1 + exp(beta * x)) / beta`.

    Parameters
    ----------
    x : array_like
        Real numbers.
    beta : float
        The sharpness of the bend.
    threshold : float
        Where `beta * x` is above this, the result is `x`.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `x`'s shape.

    Raises
    ------
    TypeError
        If `x` is not real.

    Examples
    --------
    >>> topi.nn.softplus([3.0, -4.0]).round(3)
    array([3.049, 0.018])
    """
    values = _floats(x, "x"), as_real(beta, "beta"), as_real(threshold, "threshold")
    return _in_dtype(SOFTPLUS, values, values[0].dtype, out)


@operator
def batch_norm(
    data: ArrayLike,
    gamma: ArrayLike,
    beta: ArrayLike,
    moving_mean: ArrayLike,
    moving_var: ArrayLike,
    axis: int = 1,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
    training: bool = False,
    momentum: float = 0.1,
) -> Call[BatchNormResult]:
    """Compute `(data - mean) / sqrt(var + epsilon) * gamma + beta` for each channel.

    Parameters
    ----------
    data : array_like
        Real numbers.
    gamma, beta : array_like
        A scale and a shift for each channel.
    moving_mean, moving_var : array_like
        The statistics so far, for each channel.
    axis : int
        The axis of the channels.
    epsilon : float
        It is added to the variance.
    center, scale : bool
        Whether `beta` is applied, and whether `gamma` is.
    training : bool
        Whether the batch's own mean and biased variance are used.
    momentum : float
        In training, how far the moving statistics go towards those.

    Returns
    -------
    BatchNormResult
        A named tuple of the `output`, the new `moving_mean` and the new `moving_var`.

    Raises
    ------
    ValueError
        If a vector has not one value for each channel.

    Examples
    --------
    >>> topi.nn.batch_norm([[3.0, -4.0]], [1, 2], [0, 0], [1, 0], [4, 4], epsilon=0).output
    array([[ 1., -4.]])
    """
    own = _floats(data, "data")
    axis, dtype = one_axis(axis, own.ndim), _precise(own.dtype)
    epsilon, momentum = as_real(epsilon, "epsilon"), as_real(momentum, "momentum")
    if (training := as_flag(training, "training")) and not 0 <= momentum <= 1:
        raise ValueError(f"momentum is {momentum}; it must be from 0 to 1")

    def parameter(value: Any, name: str, is_used: bool = True, default: float = 0.0) -> Any:
        return _for_each_channel(_floats(value, name), name, own, axis) if is_used else default

    gamma = parameter(gamma, "gamma", as_flag(scale, "scale"), 1.0)
    beta = parameter(beta, "beta", as_flag(center, "center"))
    moving = parameter(moving_mean, "moving_mean"), parameter(moving_var, "moving_var")

    if training:
        others = tuple(k for k in range(own.ndim) if k != axis)
        scales = (None if type(x) is float else x.ravel() for x in (gamma, beta))
        normalised = planner(instance_norm)(own, *scales, axis, others, epsilon)

        @np.errstate(all="ignore")
        def moved(result: np.ndarray) -> BatchNormResult:
            found = (f(own, others, dtype=np.promote_types(dtype, float)) for f in (mean, var))  # type: ignore[operator]
            pairs = zip(moving, found, strict=True)
            new = (((1 - momentum) * x.ravel() + momentum * y).astype(x.dtype) for x, y in pairs)
            return BatchNormResult(result, *new)

        return followed_by(normalised, moved)

    @np.errstate(all="ignore")
    def plan() -> Call[Any]:
        factor = gamma / np.sqrt(moving[1].astype(np.float64) + epsilon)
        values = [x if type(x) is float else x.astype(dtype) for x in (moving[0], factor, beta)]
        call = _in_dtype(RESCALED, (own, *values), own.dtype, None)
        return followed_by(
            call, lambda result: BatchNormResult(result, *(x.flatten() for x in moving))
        )

    return deferred(plan)


@np.errstate(all="ignore")
def _leaves_range(
    data: np.ndarray, sums: np.ndarray, alpha: float, bias: float, beta: float
) -> bool:
    """Whether `lrn`'s squares or divisors may have overflowed, or vanished where they count."""
    limits, greatest = np.finfo(sums.dtype), maximum(sums, initial=0, skipna=True)
    base = abs(bias) + abs(alpha) * greatest
    if not (base < limits.max and base ** abs(beta) < limits.max):
        return True
    small = np.sqrt(limits.tiny) / limits.eps
    return abs(bias) < small and bool(((data != 0) & (abs(data) < small)).any())


@operator
def lrn(
    data: ArrayLike,
    size: int,
    axis: int = 1,
    alpha: float = 0.0001,
    beta: float = 0.75,
    bias: float = 2,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Compute `data / (bias + alpha * mean) ** beta`, by the mean square of nearby channels.

    Parameters
    ----------
    data : array_like
        Real numbers.
    size : int
        The channels in a window, from `size // 2` before. Those beyond an end are zeros. That is
        PyTorch's window; ONNX starts an even one a channel later.
    axis : int
        The axis of the channels.
    alpha, beta, bias : float
        As in the formula.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `data`'s shape.

    Raises
    ------
    ValueError
        If `size` is under 1.

    Examples
    --------
    >>> topi.nn.lrn([[3.0, -4.0]], 3, alpha=3, beta=0.5, bias=0).round(3)
    array([[ 0.6, -0.8]])
    """
    own = _floats(as_operand(data, "data"), "data")
    if (size := as_integer(size, "size")) < 1:
        raise ValueError(f"size is {size}; it cannot be below 1")
    axis, numbers = (
        one_axis(axis, own.ndim),
        (as_real(alpha, "alpha") / size, as_real(bias, "bias"), as_real(beta, "beta")),
    )

    def plan() -> Call[Any]:
        wide = own.astype(_precise(own.dtype), copy=False)
        sums: Any = rolling(multiply(wide, wide), size, "sum", axis, center=True, mode="constant")
        if _leaves_range(wide, sums, *numbers):
            return on_reference(out, reference.nn.lrn, own, size, axis, alpha, beta, bias)
        return _in_dtype(DAMPED, (own, sums, *numbers), own.dtype, out)

    return deferred(plan)
