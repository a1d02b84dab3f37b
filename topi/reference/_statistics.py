"""Variances and logsumexp, in the widest float."""

from typing import Any

import numpy as np

from ._arrays import read
from ._nn import as_precise, rounded
from ._reduce import over


def _variance(
    root: bool,
    data: Any,
    axis: Any,
    keepdims: bool,
    ddof: float,
    dtype: Any,
    skipna: bool,
    out: Any,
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
    data: Any,
    axis: Any = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    dtype: Any = None,
    skipna: bool = False,
    out: Any = None,
) -> np.ndarray:
    return _variance(False, data, axis, keepdims, ddof, dtype, skipna, out)


def std(
    data: Any,
    axis: Any = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    dtype: Any = None,
    skipna: bool = False,
    out: Any = None,
) -> np.ndarray:
    return _variance(True, data, axis, keepdims, ddof, dtype, skipna, out)


def logsumexp(
    data: Any, axis: Any = None, keepdims: bool = False, *, out: Any = None
) -> np.ndarray:
    terms, dtype = as_precise(data)
    return over(
        terms, axis, keepdims, out, lambda rows: rounded(np.logaddexp.reduce(rows, 1), dtype)
    )
