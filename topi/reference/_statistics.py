"""Variances and logsumexp, in the widest float."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Integers, Out
from ._arrays import read
from ._nn import as_precise, rounded
from ._reduce import over


def _variance(
    root: bool,
    data: ArrayLike,
    axis: Integers | None,
    keepdims: bool,
    ddof: float,
    dtype: DTypeLike | None,
    skipna: bool,
    out: Out,
) -> np.ndarray:
    data = read(data)
    if dtype is not None:
        if np.dtype(dtype).kind in "biu":
            raise TypeError("a variance needs a float dtype")
        data = data.astype(np.result_type(dtype, 1j) if data.dtype.kind == "c" else dtype)

    def variance(rows: np.ndarray) -> np.ndarray:
        present = rows == rows if skipna else np.ones(rows.shape, bool)
        count, squares = present.sum(1), 0
        for part in (rows.real, rows.imag) if rows.dtype.kind == "c" else (rows,):
            terms, result = as_precise(part)
            mean = np.where(present, terms, 0).sum(1) / count
            squares += (np.where(present, terms - mean[:, None], 0) ** 2).sum(1)
        freedom = np.where(count > ddof, count - ddof, np.nan if skipna else 0)
        variance = np.where(count, squares / freedom, np.nan)
        return rounded(np.sqrt(variance) if root else variance, result)

    return over(data, axis, keepdims, out, variance)


def var(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _variance(False, data, axis, keepdims, ddof, dtype, skipna, out)


def std(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> np.ndarray:
    return _variance(True, data, axis, keepdims, ddof, dtype, skipna, out)


def logsumexp(
    data: ArrayLike, axis: Integers | None = None, keepdims: bool = False, *, out: Out = None
) -> np.ndarray:
    terms, dtype = as_precise(data)
    return over(
        terms, axis, keepdims, out, lambda rows: rounded(np.logaddexp.reduce(rows, 1), dtype)
    )
