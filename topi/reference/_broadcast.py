"""Broadcast operators."""

from typing import Any

import numpy as np

from ._arrays import deliver, read, widened


def apply(ufunc: Any, operands: Any, out: Any = None) -> np.ndarray:
    weak = [x if type(x) in (bool, int, float, complex) else read(x) for x in operands]
    strings = [x.dtype for x in weak if isinstance(x, np.ndarray) and x.dtype.kind == "T"]
    if strings and ufunc in (np.maximum, np.minimum):
        return deliver(np.array(ufunc(*map(widened, map(np.asarray, weak))), strings[0]), out)
    try:
        with np.errstate(all="ignore"):
            return deliver(ufunc(*weak), out)
    except OverflowError as error:
        raise ValueError(str(error)) from None


def broadcast_to(data: Any, shape: Any, *, out: Any = None) -> np.ndarray:
    return deliver(np.broadcast_to(read(data), shape), out)


def add(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    return apply(np.add, (lhs, rhs), out)


def subtract(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    return apply(np.subtract, (lhs, rhs), out)


def multiply(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    return apply(np.multiply, (lhs, rhs), out)


def divide(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    return apply(np.divide, (lhs, rhs), out)


def power(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    return apply(np.power, (lhs, rhs), out)


def maximum(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    return apply(np.maximum, (lhs, rhs), out)


def minimum(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    return apply(np.minimum, (lhs, rhs), out)
