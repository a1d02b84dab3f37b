"""Sorting, searching and quantiles, in one order: NaN is greatest, and ties keep their places."""

from __future__ import annotations

import bisect
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Out
from ._arrays import deliver, read, widened
from ._nn import as_precise, rounded
from ._reduce import over


def _positions(positions: np.ndarray, dtype: Any, greatest: int) -> np.ndarray:
    dtype = np.dtype(dtype)
    if dtype.kind not in "iuf":
        raise TypeError("positions need an integer or a float dtype")
    if greatest > (2 << np.finfo(dtype).nmant if dtype.kind == "f" else np.iinfo(dtype).max):
        raise ValueError(f"{dtype} cannot hold {greatest}")
    return np.asarray(positions, dtype)


def argsort(
    data: ArrayLike,
    axis: int = -1,
    is_ascend: bool = True,
    dtype: DTypeLike = "int64",
    *,
    out: Out = None,
) -> np.ndarray:
    data = widened(read(data))
    last = data.shape[np.lib.array_utils.normalize_axis_index(axis, data.ndim)] - 1
    if is_ascend:
        order = np.argsort(data, axis, "stable")
    else:
        order = last - np.flip(np.argsort(np.flip(data, axis), axis, "stable"), axis)
    return deliver(_positions(order, dtype, last), out)


def _along(data: np.ndarray, order: np.ndarray, axis: int) -> np.ndarray:
    rows, picks = (np.moveaxis(each, axis, -1) for each in (data, order))
    flat = rows.reshape(-1)[
        picks
        + rows.shape[-1]
        * np.arange(np.prod(rows.shape[:-1], dtype=int)).reshape(*rows.shape[:-1], 1)
    ]
    return np.ascontiguousarray(np.moveaxis(flat, -1, axis))


def sort(data: Any, axis: int = -1, is_ascend: bool = True, *, out: Out = None) -> np.ndarray:
    return deliver(_along(read(data), argsort(data, axis, is_ascend), axis), out)


class TopK(NamedTuple):
    """What `topk` returns, unless it is asked for just one of these."""

    values: np.ndarray
    indices: np.ndarray


def topk(
    data: ArrayLike,
    k: int = 1,
    axis: int = -1,
    ret_type: str = "both",
    is_ascend: bool = False,
    dtype: DTypeLike = "int64",
) -> Any:
    order = argsort(data, axis, is_ascend)
    if not 0 <= k <= order.shape[axis] or ret_type not in ("both", "values", "indices"):
        raise ValueError(f"k is {k} and ret_type is {ret_type!r}")
    first = order.take(np.arange(k), axis)
    values = _along(read(data), first, axis)
    if ret_type == "values":
        return values
    indices = _positions(first, dtype, order.shape[axis] - 1)
    return indices if ret_type == "indices" else TopK(values, indices)


def _search(sequence: np.ndarray, values: np.ndarray, right: bool) -> np.ndarray:
    if sequence.dtype.kind in "iu" and values.dtype.kind in "iu":  # NumPy may go through floats.
        find, exact = bisect.bisect_right if right else bisect.bisect_left, sequence.tolist()
        return np.reshape(
            [find(exact, value) for value in values.reshape(-1).tolist()], values.shape
        )
    return np.searchsorted(widened(sequence), widened(values), "right" if right else "left")


def searchsorted(
    sorted_sequence: ArrayLike,
    values: ArrayLike,
    right: bool = False,
    out_dtype: DTypeLike = "int64",
    *,
    out: Out = None,
) -> np.ndarray:
    sequence, values = read(sorted_sequence), read(values)
    if not sequence.ndim or (sequence.ndim > 1 and sequence.shape[:-1] != values.shape[:-1]):
        raise ValueError("sorted_sequence must be 1-D, or have the leading axes of values")
    found = np.empty(values.shape, np.int64)
    for row in np.ndindex(sequence.shape[:-1]):
        found[row] = _search(sequence[row], np.asarray(values[row], values.dtype), right)
    return deliver(_positions(found, out_dtype, sequence.shape[-1]), out)


def _quantile(row: np.ndarray, share: float, skipna: bool) -> complex | np.generic:
    present = np.sort(row[row == row])
    if not present.size or (present.size < row.size and not skipna):
        return np.nan
    below, weight = divmod((present.size - 1) * share, 1)
    low, high = present[int(below)], present[min(int(below) + 1, present.size - 1)]
    return low if weight == 0 or low == high else low * (1 - np.longdouble(weight)) + high * weight


def quantile(
    data: Any,
    q: Any,
    axis: Any = None,
    keepdims: bool = False,
    *,
    skipna: bool = False,
    out: Any = None,
) -> np.ndarray:
    data, shares = read(data), np.asarray(q, np.float64)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError("a quantile is from 0 to 1")
    if data.dtype.kind in "mMO":
        return deliver(
            (np.nanquantile if skipna else np.quantile)(data, q, axis, keepdims=keepdims), out
        )
    terms, dtype = as_precise(data)
    if type(q) not in (int, float) and dtype.name != "bfloat16":
        dtype = np.promote_types(dtype, np.asarray(q).dtype)

    def at(share: float) -> np.ndarray:
        return over(
            terms,
            axis,
            keepdims,
            None,
            lambda rows: rounded([_quantile(row, share, skipna) for row in rows], dtype),
        )

    results = np.array([at(share) for share in shares.flat], dtype)
    return deliver(results.reshape(shares.shape + at(0).shape), out)


def median(
    data: Any, axis: Any = None, keepdims: bool = False, *, skipna: bool = False, out: Any = None
) -> np.ndarray:
    if read(data).dtype.kind == "c":
        return deliver(
            (np.nanmedian if skipna else np.median)(read(data), axis, keepdims=keepdims), out
        )
    return quantile(data, 0.5, axis, keepdims, skipna=skipna, out=out)
