"""Running totals, products and extremes, as NumPy accumulates them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Out
from ._arrays import deliver, is_half, read, widened


@np.errstate(all="ignore")
def _scan(
    ufunc: np.ufunc, data: Any, axis: Any, dtype: Any, exclusive: bool, reverse: bool, out: Any
) -> np.ndarray:
    data = read(data)
    data, axis = data.reshape(-1) if axis is None else np.atleast_1d(data), axis or 0
    terms = np.moveaxis(data if dtype is None else data.astype(dtype), axis, 0)[
        :: -1 if reverse else 1
    ]
    if is_half(terms.dtype):
        totals = ufunc.accumulate(widened(terms)).astype(terms.dtype)
    else:
        totals = ufunc.accumulate(terms, dtype=None if dtype is None else terms.dtype.type)
    if exclusive:
        totals = np.roll(totals, 1, 0)
        totals[:1] = ufunc.identity
    return deliver(np.moveaxis(totals[:: -1 if reverse else 1], 0, axis), out)


def cumsum(
    data: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    exclusive: bool = False,
    *,
    reverse: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _scan(np.add, data, axis, dtype, exclusive, reverse, out)


def cumprod(
    data: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    exclusive: bool = False,
    *,
    reverse: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _scan(np.multiply, data, axis, dtype, exclusive, reverse, out)


def cummax(
    data: ArrayLike,
    axis: int | None = None,
    *,
    reverse: bool = False,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _scan(np.fmax if skipna else np.maximum, data, axis, None, False, reverse, out)


def cummin(
    data: ArrayLike,
    axis: int | None = None,
    *,
    reverse: bool = False,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _scan(np.fmin if skipna else np.minimum, data, axis, None, False, reverse, out)
