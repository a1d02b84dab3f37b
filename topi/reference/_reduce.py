"""Reductions."""

import builtins
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import cast, deliver, is_half, read, widened


def _over(
    data: np.ndarray, axis: Any, keepdims: bool, out: Any, reduce_rows: Callable[..., Any]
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


def _accumulate(ufunc: np.ufunc, rows: np.ndarray, dtype: Any) -> np.ndarray:
    if is_half(rows.dtype if dtype is None else np.dtype(dtype)):
        return ufunc.reduce(widened(rows.astype(dtype or rows.dtype)), 1).astype(
            dtype or rows.dtype
        )
    return ufunc.reduce(rows if dtype is None else rows.astype(dtype), 1, dtype)


def sum(
    data: Any, axis: Any = None, keepdims: bool = False, *, dtype: Any = None, out: Any = None
) -> np.ndarray:
    return _over(read(data), axis, keepdims, out, lambda rows: _accumulate(np.add, rows, dtype))


def prod(
    data: Any, axis: Any = None, keepdims: bool = False, *, dtype: Any = None, out: Any = None
) -> np.ndarray:
    return _over(
        read(data), axis, keepdims, out, lambda rows: _accumulate(np.multiply, rows, dtype)
    )


def mean(
    data: Any, axis: Any = None, keepdims: bool = False, *, dtype: Any = None, out: Any = None
) -> np.ndarray:
    data = read(data)
    if dtype is None:
        dtype = np.float64 if data.dtype.kind in "biu" else data.dtype

    def average(rows: np.ndarray) -> np.ndarray:
        terms = widened(rows.astype(dtype))
        totals = np.add.reduce(terms, 1, terms.dtype.type)
        return (totals / rows.shape[1]).astype(dtype)

    return _over(data, axis, keepdims, out, average)


def _extreme(ufunc: np.ufunc, data: Any, axis: Any, keepdims: bool, initial: Any, out: Any) -> Any:
    data = read(data)

    def extreme(rows: np.ndarray) -> np.ndarray:
        if initial is not None:
            rows = np.hstack([np.full((len(rows), 1), cast(initial, data.dtype)), rows])
        return ufunc.reduce(widened(rows), 1).astype(data.dtype)

    return _over(data, axis, keepdims, out, extreme)


def min(
    data: Any, axis: Any = None, keepdims: bool = False, *, initial: Any = None, out: Any = None
) -> np.ndarray:
    return _extreme(np.minimum, data, axis, keepdims, initial, out)


def max(
    data: Any, axis: Any = None, keepdims: bool = False, *, initial: Any = None, out: Any = None
) -> np.ndarray:
    return _extreme(np.maximum, data, axis, keepdims, initial, out)


def all(data: Any, axis: Any = None, keepdims: bool = False, *, out: Any = None) -> np.ndarray:
    return _over(read(data), axis, keepdims, out, lambda rows: rows.astype(bool).all(1))


def any(data: Any, axis: Any = None, keepdims: bool = False, *, out: Any = None) -> np.ndarray:
    return _over(read(data), axis, keepdims, out, lambda rows: rows.astype(bool).any(1))


def _position(find: Any, rows: np.ndarray, last: bool) -> np.ndarray:
    rows = widened(rows)
    return rows.shape[1] - 1 - find(rows[:, ::-1], 1) if last else find(rows, 1)


def argmin(
    data: Any,
    axis: Any = None,
    keepdims: bool = False,
    select_last_index: bool = False,
    *,
    out: Any = None,
) -> np.ndarray:
    return _over(
        read(data), axis, keepdims, out, lambda r: _position(np.argmin, r, select_last_index)
    )


def argmax(
    data: Any,
    axis: Any = None,
    keepdims: bool = False,
    select_last_index: bool = False,
    *,
    out: Any = None,
) -> np.ndarray:
    return _over(
        read(data), axis, keepdims, out, lambda r: _position(np.argmax, r, select_last_index)
    )


def collapse_sum(data: Any, target_shape: Any, *, out: Any = None) -> np.ndarray:
    data, target = read(data), tuple(np.atleast_1d(target_shape).astype(int).tolist())
    padded = (1,) * (data.ndim - len(target)) + target
    pairs = list(zip(padded, data.shape, strict=True))
    if builtins.any(n not in (1, extent) for n, extent in pairs):
        raise ValueError(f"target_shape {target} does not broadcast to {data.shape}")
    axes = [k for k, (n, extent) in enumerate(pairs) if n != extent]
    return deliver(sum(data, axes).reshape(target), out)
