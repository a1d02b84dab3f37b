"""Values on their way between compiled code and Python's operators."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from .arguments import WEAK

Convert = Callable[[Any], Any]


def restorer(kind: types.Type) -> Convert | None:
    """Boxing makes a Python number of every number. This gives back the type that it had."""
    kind = types.unliteral(kind)
    if isinstance(kind, types.Number) and kind not in WEAK:
        return as_dtype(kind).type
    parts = list(map(restorer, kind)) if isinstance(kind, types.BaseTuple) else []
    if not any(parts):
        return None
    return lambda items: tuple(f(x) if f else x for f, x in zip(parts, items, strict=True))


def conformer(kind: types.Type, name: str) -> Convert:
    """Compiled code trusts a result to have the type that it was told. This sees that it does."""
    if isinstance(kind, types.BaseTuple):
        parts = [conformer(item, name) for item in kind]
        return lambda items: tuple([f(x) for f, x in zip(parts, items, strict=True)])
    if not isinstance(kind, types.Array):
        return (lambda _: None) if kind == types.none else as_dtype(kind).type
    dtype, rank = as_dtype(kind.dtype), kind.ndim

    def conform(result: Any) -> np.ndarray:
        array = np.asarray(result, order="C")
        if array.ndim != rank or array.dtype != dtype:
            raise TypeError(f"{name} gave {array.dtype} of rank {array.ndim}, and not {kind}")
        return array

    return conform
