"""Softmax and the normalisations. Each takes statistics over some axes, then maps by them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_operand, as_out, is_same_view
from ..._args.axes import as_integer, as_real, one_axis, reduced_axes, require_broadcast
from ..._args.dtypes import cast_into, element_name, is_inexact
from ..._args.folding import Shape
from ..._args.hints import Integers, Out
from ..._loops.normalise import Normalising
from ..._runtime.calls import Call, operator, uncompiled
from ..._runtime.dispatch import memoised
from ..reduce.planning import as_axis
from ..results import deliver, on_reference, workspace
from .rules import plan_slices


@memoised
def _typed(
    recipe: str, dtype: np.dtype
) -> tuple[Normalising, np.dtype, np.ndarray, np.ndarray] | None:
    """Also the result's dtype, and the gamma and beta that change nothing."""
    if dtype.kind == "c" or not (dtype.kind in "biu" or is_inexact(dtype)):
        raise TypeError(f"the data has dtype {dtype}; it must hold real numbers")
    if (name := element_name(dtype)) is None:
        return None
    how = Normalising(recipe, name, name if is_inexact(dtype) else "float64")
    return how, np.dtype(how.result), np.array(1, how.working), np.array(-0.0, how.working)


def _lined_up(
    values: ArrayLike | None, name: str, default: np.ndarray, shape: Shape, axes: Shape
) -> np.ndarray:
    """Gamma or beta, given along `axes`, as an array that broadcasts against `shape`."""
    if values is None:
        return default
    values, wanted = as_operand(cast_into(values, default.dtype, name), name), [1] * len(shape)
    require_broadcast(values.shape, tuple([shape[k] for k in axes]), name)
    for axis, extent in zip(reversed(axes), reversed(values.shape), strict=False):
        wanted[axis] = extent
    return values.reshape(wanted)


def _in_groups(
    arrays: tuple[np.ndarray, ...], axes: Shape, channel: int, groups: int
) -> tuple[Any, Shape]:
    """Views whose channel axis is two: the groups, and the channels of one. Also the new `axes`."""
    shape = arrays[0].shape
    kept = [
        k for k, n in enumerate(shape) if n > 1 or k == channel
    ]  # This leaves room for an axis.
    at = kept.index(channel)

    def split(array: np.ndarray) -> np.ndarray:
        own = [array.shape[k] if array.ndim else 1 for k in kept]
        pair = [1, 1] if own[at] == 1 else [groups, own[at] // groups]
        return array.reshape(own[:at] + pair + own[at + 1 :])

    moved = [j + (j >= at) for j, k in enumerate(kept) if k in axes or k == channel]
    return tuple(map(split, arrays)), tuple(moved)


def _normalise(
    typed: tuple[Normalising, np.dtype, np.ndarray, np.ndarray],
    data: np.ndarray,
    axes: Shape,
    out: Out,
    scales: Any = None,
    epsilon: float = 0.0,
    groups: Any = None,
) -> Call[Any]:
    """`scales` are gamma, beta and their axes. `groups` are the channel axis and its parts."""
    how, dtype, gamma, beta = typed
    if scales:
        gamma = _lined_up(
            scales[0], "weight" if how.recipe == "rms" else "gamma", gamma, data.shape, scales[2]
        )
        beta = _lined_up(scales[1], "beta", beta, data.shape, scales[2])
        epsilon = as_real(epsilon, "epsilon")
    # A slice is read whole before it is written, so `out` may be the data itself.
    in_place = out is not None and is_same_view(as_out(out, data.shape, dtype), data)
    result = workspace(out, data.shape, dtype, gamma, beta, *([] if in_place else [data]))
    if not data.size:
        return uncompiled(data, lambda: deliver(result, out))
    arrays = result, data, gamma, beta
    if groups:
        arrays, axes = _in_groups(arrays, axes, *groups)
    route = plan_slices(how, axes, *[(each.shape, each.strides, each.dtype) for each in arrays[1:]])

    def run() -> np.ndarray:
        route.run(*arrays, epsilon)
        return deliver(result, out)

    return route, run


def _softmax(recipe: str, x: ArrayLike, axis: Any, out: Out) -> Call[Any]:
    x = as_operand(x, "x")
    if typed := _typed(recipe, x.dtype):
        return _normalise(typed, x, reduced_axes(as_axis(axis), x.ndim), out)
    return on_reference(out, getattr(reference.nn, recipe), x, axis)


@operator
def softmax(x: ArrayLike, axis: Integers | None = -1, *, out: Out = None) -> Call[np.ndarray]:
    """Compute `exp(x) / sum(exp(x))`, with no overflow.

    `-inf` weighs nothing, and a slice of only `-inf` gives NaN.

    Parameters
    ----------
    x : array_like
        Real numbers.
    axis : int or sequence of int
        The axes that are normalised together.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `x`'s shape.

    Raises
    ------
    TypeError
        If the data is not real.

    Examples
    --------
    >>> topi.nn.softmax([900, 900, -np.inf])
    array([0.5, 0.5, 0. ])
    """
    return _softmax("softmax", x, axis, out)


@operator
def log_softmax(x: ArrayLike, axis: Integers | None = -1, *, out: Out = None) -> Call[np.ndarray]:
    """Compute `x - logsumexp(x)`.

    Parameters
    ----------
    x : array_like
        Real numbers.
    axis : int or sequence of int
        The axes that are normalised together.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `x`'s shape.

    Raises
    ------
    TypeError
        If the data is not real.

    Examples
    --------
    >>> topi.nn.log_softmax([900, -np.inf])
    array([  0., -inf])
    """
    return _softmax("log_softmax", x, axis, out)


@operator
def layer_norm(
    data: ArrayLike,
    gamma: ArrayLike | None,
    beta: ArrayLike | None,
    axis: Integers,
    epsilon: float = 1e-5,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Compute `(data - mean) / sqrt(var + epsilon) * gamma + beta` over some axes.

    Parameters
    ----------
    data : array_like
        Real numbers.
    gamma, beta : array_like or None
        With the extents of the normalised axes, in the data's order.
    axis : int or sequence of int
        The axes that are normalised together.
    epsilon : float
        It is added to the variance.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `data`'s shape.

    Raises
    ------
    ValueError
        If `gamma` or `beta` has another shape.
    TypeError
        If the data is not real.

    Examples
    --------
    >>> topi.nn.layer_norm([[1, 3], [10, 30]], [1, 2], None, axis=1, epsilon=0)
    array([[-1.,  2.],
           [-1.,  2.]])
    """
    data = as_operand(data, "data")
    axes = reduced_axes(as_axis(axis), data.ndim)
    if typed := _typed("standardise", data.dtype):
        return _normalise(typed, data, axes, out, (gamma, beta, axes), epsilon)
    return on_reference(out, reference.nn.layer_norm, data, gamma, beta, axes, epsilon)


@operator
def rms_norm(
    data: ArrayLike,
    weight: ArrayLike | None,
    axis: Integers,
    epsilon: float = 1e-5,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Compute `data / sqrt(mean(data ** 2) + epsilon) * weight` over some axes.

    Parameters
    ----------
    data : array_like
        Real numbers.
    weight : array_like or None
        With the extents of the normalised axes, in the data's order.
    axis : int or sequence of int
        The axes that are normalised together.
    epsilon : float
        It is added to the mean square.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `data`'s shape.

    Raises
    ------
    ValueError
        If `weight` has another shape.
    TypeError
        If the data is not real.

    Examples
    --------
    >>> topi.nn.rms_norm([1, 7], [5, 10], axis=0, epsilon=0)
    array([ 1., 14.])
    """
    data = as_operand(data, "data")
    axes = reduced_axes(as_axis(axis), data.ndim)
    if typed := _typed("rms", data.dtype):
        return _normalise(typed, data, axes, out, (weight, None, axes), epsilon)
    return on_reference(out, reference.nn.rms_norm, data, weight, axes, epsilon)


@operator
def instance_norm(
    data: ArrayLike,
    gamma: ArrayLike | None,
    beta: ArrayLike | None,
    channel_axis: int,
    axis: Integers,
    epsilon: float = 1e-5,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Normalise each channel of each sample, as `layer_norm` does.

    Parameters
    ----------
    data : array_like
        Real numbers.
    gamma, beta : array_like or None
        A scale and a shift for each channel.
    channel_axis : int
        The axis of the channels.
    axis : int or sequence of int
        The axes that are normalised together.
    epsilon : float
        It is added to the variance.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `data`'s shape.

    Raises
    ------
    ValueError
        If `gamma` or `beta` has another shape.
    TypeError
        If the data is not real.

    Examples
    --------
    >>> topi.nn.instance_norm([[[1, 3], [10, 30]]], None, [0, 5], 1, 2, epsilon=0)
    array([[[-1.,  1.],
            [ 4.,  6.]]])
    """
    data = as_operand(data, "data")
    channel = one_axis(channel_axis, data.ndim, "channel_axis")
    axes = reduced_axes(as_axis(axis), data.ndim)
    if typed := _typed("standardise", data.dtype):
        return _normalise(typed, data, axes, out, (gamma, beta, (channel,)), epsilon)
    return on_reference(out, reference.nn.instance_norm, data, gamma, beta, channel, axes, epsilon)


@operator
def group_norm(
    data: ArrayLike,
    gamma: ArrayLike | None,
    beta: ArrayLike | None,
    num_groups: int,
    channel_axis: int,
    axes: Integers,
    epsilon: float = 1e-5,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Normalise each run of channels of each sample, as `layer_norm` does.

    Parameters
    ----------
    data : array_like
        Real numbers.
    gamma, beta : array_like or None
        A scale and a shift for each channel.
    num_groups : int
        The number of runs.
    channel_axis : int
        The axis of the channels.
    axes : int or sequence of int
        Those that are normalised together with a run's channels.
    epsilon : float
        It is added to the variance.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `data`'s shape.

    Raises
    ------
    ValueError
        If `num_groups` does not divide the channels, or `gamma` or `beta` has another shape.
    TypeError
        If the data is not real.

    Examples
    --------
    >>> topi.nn.group_norm([[[1], [3], [10], [30]]], None, None, 2, 1, [2], epsilon=0).ravel()
    array([-1.,  1., -1.,  1.])
    """
    data, groups = as_operand(data, "data"), as_integer(num_groups, "num_groups")
    channel = one_axis(channel_axis, data.ndim, "channel_axis")
    within = reduced_axes(as_axis(axes), data.ndim)
    if groups < 1 or data.shape[channel] % groups:
        raise ValueError(
            f"num_groups is {groups}; it must divide the {data.shape[channel]} channels"
        )
    if channel in within:
        raise ValueError(f"axes is {axes!r}; it must leave out the channel axis, {channel}")
    if typed := _typed("standardise", data.dtype):
        return _normalise(
            typed, data, within, out, (gamma, beta, (channel,)), epsilon, (channel, groups)
        )
    return on_reference(
        out, reference.nn.group_norm, data, gamma, beta, groups, channel, within, epsilon
    )
