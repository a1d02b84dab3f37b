"""Operators of two arrays that broadcast, which mean what NumPy's ufuncs do."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._args.hints import Out
from ._arrays import deliver, read, widened


def apply(ufunc: Any, operands: Any, out: Out = None) -> np.ndarray:
    weak = [x if type(x) in (bool, int, float, complex) else read(x) for x in operands]
    strings = [x.dtype for x in weak if isinstance(x, np.ndarray) and x.dtype.kind == "T"]
    if strings and ufunc in (np.maximum, np.minimum):
        return deliver(np.array(ufunc(*map(widened, map(np.asarray, weak))), strings[0]), out)
    try:
        with np.errstate(all="ignore"):
            return deliver(ufunc(*weak), out, "K")
    except OverflowError as error:
        raise ValueError(str(error)) from None


def broadcast_to(data: ArrayLike, shape: Any, *, out: Out = None) -> np.ndarray:
    return deliver(np.broadcast_to(read(data), shape), out)
