"""A broadcast function and a reduction, one after the other."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._args.hints import Integers, Out
from . import _reduce
from ._arrays import read
from ._broadcast import apply

_OPERATORS = ("add", "subtract", "multiply", "divide", "power", "maximum", "minimum")
_REDUCERS = ("sum", "prod", "mean", "min", "max", "all", "any", "argmin", "argmax")


def _call_on_scalars(fn: Any, operands: Any) -> np.ndarray:
    arrays = [read(x) for x in operands if type(x) not in (bool, int, float, complex)]
    typed = [
        np.asarray(x, np.result_type(*arrays, x)) if type(x) in (int, float, complex) else read(x)
        for x in operands
    ]
    typed = list(np.broadcast_arrays(*typed))
    if typed[0].size == 0:
        return np.empty(typed[0].shape, np.asarray(fn(*(x.dtype.type(1) for x in typed))).dtype)
    values = [fn(*scalars) for scalars in zip(*(x.reshape(-1) for x in typed), strict=True)]
    return np.array(values).reshape(typed[0].shape)


def broadcast_reduce(
    fn: Any,
    *operands: complex | np.generic | np.ndarray,
    reducer: str = "sum",
    axis: Integers | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> np.ndarray:
    if reducer not in _REDUCERS or (isinstance(fn, str) and fn not in _OPERATORS):
        raise ValueError(f"unknown reducer {reducer!r} or operator {fn!r}")
    fn = getattr(np, fn) if isinstance(fn, str) else fn
    terms = apply(fn, operands) if isinstance(fn, np.ufunc) else _call_on_scalars(fn, operands)
    if reducer in ("sum", "prod", "mean"):
        return getattr(_reduce, reducer)(terms, axis, keepdims, dtype=dtype, out=out)
    terms = terms if dtype is None else terms.astype(dtype)
    return getattr(_reduce, reducer)(terms, axis, keepdims, out=out)
