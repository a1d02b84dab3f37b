"""Reductions: lay each result's terms out as a row, and let NumPy reduce the rows."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Integers, Out
from ._arrays import cast, deliver, is_half, read, widened


def over(
    data: np.ndarray, axis: Any, keepdims: bool, out: Out, reduce_rows: Callable[..., Any]
) -> np.ndarray:
    """Lay each result's terms out as one contiguous row, where NumPy sums pairwise."""
    axes = range(data.ndim) if axis is None else np.atleast_1d(axis).tolist()
    if data.ndim == 0 and axes in ([0], [-1]):
        axes = []
    axes = sorted(np.lib.array_utils.normalize_axis_tuple(axes, data.ndim))
    kept = [k for k in range(data.ndim) if k not in axes]
    counts = [math.prod(data.shape[k] for k in group) for group in (kept, axes)]
    rows = np.ascontiguousarray(data.transpose(kept + axes).reshape(counts))
    with np.errstate(all="ignore"):
        result = reduce_rows(rows)
    shape = [1 if k in axes else n for k, n in enumerate(data.shape) if keepdims or k in kept]
    return deliver(result.reshape(shape), out)


def _accumulate(ufunc: np.ufunc, rows: np.ndarray, dtype: DTypeLike | None) -> np.ndarray:
    if is_half(rows.dtype if dtype is None else np.dtype(dtype)):
        return ufunc.reduce(widened(rows.astype(dtype or rows.dtype)), 1).astype(
            dtype or rows.dtype
        )
    return ufunc.reduce(rows if dtype is None else rows.astype(dtype), 1, dtype)


def _without_nan(rows: np.ndarray, stand_in: float, dtype: DTypeLike | None = None) -> np.ndarray:
    if dtype is not None and np.dtype(dtype).kind in "biu" and rows.dtype.kind not in "biu":
        raise TypeError("with skipna, dtype must be able to hold NaN")
    return np.where(rows != rows, np.array(stand_in).astype(rows.dtype), rows)


def sum(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    data = _without_nan(read(data), 0, dtype) if skipna else read(data)
    return over(data, axis, keepdims, out, lambda rows: _accumulate(np.add, rows, dtype))


def prod(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    data = _without_nan(read(data), 1, dtype) if skipna else read(data)
    return over(data, axis, keepdims, out, lambda rows: _accumulate(np.multiply, rows, dtype))


def mean(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    data = read(data)
    if dtype is None:
        dtype = np.float64 if data.dtype.kind in "biu" else data.dtype

    def average(rows: np.ndarray) -> np.ndarray:
        terms = widened((_without_nan(rows, 0, dtype) if skipna else rows).astype(dtype))
        totals = np.add.reduce(terms, 1, terms.dtype.type)
        return (totals / ((rows == rows).sum(1) if skipna else rows.shape[1])).astype(dtype)

    return over(data, axis, keepdims, out, average)


def _extreme(
    ufunc: np.ufunc, data: ArrayLike, axis: Integers | None, keepdims: bool, initial: Any, out: Out
) -> np.ndarray:
    data = read(data)

    def extreme(rows: np.ndarray) -> np.ndarray:
        if initial is not None:
            rows = np.hstack([np.full((len(rows), 1), cast(initial, data.dtype)), rows])
        return ufunc.reduce(widened(rows), 1).astype(data.dtype)

    return over(data, axis, keepdims, out, extreme)


def min(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    initial: ArrayLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _extreme(np.fmin if skipna else np.minimum, data, axis, keepdims, initial, out)


def max(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    initial: ArrayLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _extreme(np.fmax if skipna else np.maximum, data, axis, keepdims, initial, out)


def all(
    data: ArrayLike, axis: Integers | None = None, keepdims: bool = False, *, out: Out = None
) -> np.ndarray:
    return over(read(data), axis, keepdims, out, lambda rows: rows.astype(bool).all(1))


def any(data: Any, axis: Any = None, keepdims: bool = False, *, out: Any = None) -> np.ndarray:
    return over(read(data), axis, keepdims, out, lambda rows: rows.astype(bool).any(1))


def _position(
    find: Any,
    data: ArrayLike,
    axis: Integers | None,
    keepdims: bool,
    last: bool,
    skipna: bool,
    out: Out,
) -> np.ndarray:
    def position(rows: np.ndarray) -> np.ndarray:
        rows = widened(rows)[:, :: -1 if last else 1]
        if skipna and rows.size:
            present = [np.flatnonzero(row == row) for row in rows]
            found = np.array([own[find(row[own])] for row, own in zip(rows, present, strict=True)])
        else:
            found = find(rows, 1)
        return rows.shape[1] - 1 - found if last else found

    return over(read(data), axis, keepdims, out, position)


def argmin(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    select_last_index: bool = False,
    *,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _position(np.argmin, data, axis, keepdims, select_last_index, skipna, out)


def argmax(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    select_last_index: bool = False,
    *,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _position(np.argmax, data, axis, keepdims, select_last_index, skipna, out)


def collapse_sum(data: Any, target_shape: Any, *, out: Out = None) -> np.ndarray:
    data, target = read(data), tuple(np.atleast_1d(target_shape).astype(int).tolist())
    padded = (1,) * (data.ndim - len(target)) + target
    pairs = list(zip(padded, data.shape, strict=True))
    if builtins.any(n not in (1, extent) for n, extent in pairs):
        raise ValueError(f"target_shape {target} does not broadcast to {data.shape}")
    axes = [k for k, (n, extent) in enumerate(pairs) if n != extent]
    return deliver(sum(data, axes).reshape(target), out)
