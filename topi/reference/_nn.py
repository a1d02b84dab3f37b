"""Activations and normalisations. The latter are computed in the widest float, then rounded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike

from .._args.hints import Integers, Out
from ._arrays import deliver, is_half, read
from ._broadcast import apply


def relu(x: ArrayLike, *, out: Out = None) -> np.ndarray:
    return apply(lambda x: np.where(x <= 0, np.zeros((), np.asarray(x).dtype), x), [x], out)


def leaky_relu(x: ArrayLike, alpha: ArrayLike, *, out: Out = None) -> np.ndarray:
    return apply(lambda x, alpha: np.where(x > 0, x, np.multiply(x, alpha)), [x, alpha], out)


def as_precise(data: ArrayLike) -> tuple[np.ndarray, np.dtype]:
    """Real numbers in the widest float, and the dtype of a result."""
    data = read(data)
    if data.dtype.kind not in "biuf" and not is_half(data.dtype):
        raise TypeError(f"{data.dtype} is not a dtype of real numbers")
    dtype = np.dtype(np.float64) if data.dtype.kind in "biu" else data.dtype
    return (data.astype(np.float32) if is_half(dtype) else data).astype(np.longdouble), dtype


def rounded(result: list[complex | np.generic] | np.ndarray, dtype: np.dtype) -> np.ndarray:
    return np.asarray(result, np.float64 if is_half(dtype) else dtype).astype(dtype)


def _axes(axis: Any, rank: int) -> tuple[int, ...]:
    axes = range(rank) if axis is None else np.atleast_1d(axis).tolist()
    return (
        () if rank == 0 and axes in ([0], [-1]) else tuple(sorted(normalize_axis_tuple(axes, rank)))
    )


@np.errstate(all="ignore")
def _softmax(x: ArrayLike, axis: Integers | None, out: Out, logarithm: bool) -> np.ndarray:
    x, dtype = as_precise(x)
    axes = _axes(axis, x.ndim)
    x = x - x.max(axes, keepdims=True, initial=-np.inf)
    x = x - np.logaddexp.reduce(x, axes, keepdims=True)
    return deliver(rounded(x if logarithm else np.exp(x), dtype), out)


def softmax(x: ArrayLike, axis: Integers | None = -1, *, out: Out = None) -> np.ndarray:
    return _softmax(x, axis, out, False)


def log_softmax(x: ArrayLike, axis: Integers | None = -1, *, out: Out = None) -> np.ndarray:
    return _softmax(x, axis, out, True)


def unit_for(largest: np.ndarray, addend: float) -> np.ndarray:
    """A power of two near a term, or near the root of what its square is added to.

    Measured in it, no square overflows or vanishes, even where a long double is a double.
    """
    largest = np.maximum(np.nan_to_num(largest, posinf=1), abs(addend) ** 0.5)
    return np.ldexp(np.longdouble(0.5), np.frexp(largest)[1])


@np.errstate(all="ignore")
def standardised(
    x: np.ndarray, axes: tuple[int, ...], epsilon: float, centred: bool = True
) -> np.ndarray:
    if not x.size:
        return x
    unit = unit_for(abs(x).max(axes, keepdims=True), epsilon := float(epsilon))
    x, added = x / unit, epsilon / unit / unit + np.finfo(x.dtype).tiny * (epsilon > 0)
    for _ in range(2 * centred):  # The second time takes off what the first mean's rounding left.
        x = x - x.mean(axes, keepdims=True)
    return x / np.sqrt((x * x).mean(axes, keepdims=True) + added)


@np.errstate(all="ignore")
def _scaled(
    x: np.ndarray,
    gamma: ArrayLike | None,
    beta: ArrayLike | None,
    axes: Sequence[int],
    dtype: np.dtype,
    out: Out,
) -> np.ndarray:
    """`gamma` and `beta` lie along `axes`."""

    def lined_up(values: ArrayLike) -> np.ndarray:
        own = np.broadcast_to(as_precise(values)[0], [x.shape[k] for k in axes])
        return own.reshape([n if k in axes else 1 for k, n in enumerate(x.shape)])

    x = x if gamma is None else x * lined_up(gamma)
    return deliver(rounded(x if beta is None else x + lined_up(beta), dtype), out)


def layer_norm(
    data: ArrayLike,
    gamma: ArrayLike | None,
    beta: ArrayLike | None,
    axis: Integers,
    epsilon: float = 1e-5,
    *,
    out: Out = None,
) -> np.ndarray:
    x, dtype = as_precise(data)
    axes = _axes(axis, x.ndim)
    return _scaled(standardised(x, axes, epsilon), gamma, beta, axes, dtype, out)


def rms_norm(
    data: ArrayLike,
    weight: ArrayLike | None,
    axis: Integers,
    epsilon: float = 1e-5,
    *,
    out: Out = None,
) -> np.ndarray:
    x, dtype = as_precise(data)
    axes = _axes(axis, x.ndim)
    return _scaled(standardised(x, axes, epsilon, False), weight, None, axes, dtype, out)


def instance_norm(
    data: ArrayLike,
    gamma: ArrayLike | None,
    beta: ArrayLike | None,
    channel_axis: int,
    axis: Integers,
    epsilon: float = 1e-5,
    *,
    out: Out = None,
) -> np.ndarray:
    x, dtype = as_precise(data)
    channel = normalize_axis_index(channel_axis, x.ndim)
    return _scaled(
        standardised(x, _axes(axis, x.ndim), epsilon), gamma, beta, [channel], dtype, out
    )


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
) -> np.ndarray:
    x, dtype = as_precise(data)
    channel = normalize_axis_index(channel_axis, x.ndim)
    within = _axes(axes, x.ndim)
    if num_groups < 1 or channel in within:
        raise ValueError("num_groups must be positive, and axes must leave out the channel axis")
    groups = [
        standardised(g, (*within, channel), epsilon) for g in np.split(x, num_groups, channel)
    ]
    return _scaled(np.concatenate(groups, channel), gamma, beta, [channel], dtype, out)
