"""Elementwise operators, which mean what NumPy's functions do, without their warnings."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._args.hints import Out
from ._arrays import deliver, is_half, read
from ._broadcast import apply


def _named(function: Callable[..., np.ndarray], name: str) -> Callable[..., np.ndarray]:
    function.__name__ = function.__qualname__ = name
    return function


def _of_x(name: str, function: Any) -> Callable[..., np.ndarray]:
    return _named(lambda x, *, out=None: apply(function, [x], out), name)


def _of_data(name: str, function: np.ufunc) -> Callable[..., np.ndarray]:
    return _named(lambda data, *, out=None: apply(function, [data], out), name)


def _of_pair(name: str, function: np.ufunc) -> Callable[..., np.ndarray]:
    return _named(lambda lhs, rhs, *, out=None: apply(function, [lhs, rhs], out), name)


def _in_double(function: Callable[[np.ndarray], Any]) -> Callable[[Any], np.ndarray]:
    """With the dtype that `exp` would give."""

    def rounded_once(x: np.ndarray) -> np.ndarray:
        dtype = np.exp(np.empty(0, np.asarray(x).dtype)).dtype
        wide = np.float64 if is_half(dtype) else np.promote_types(dtype, np.float64)
        return np.asarray(function(np.asarray(x, wide))).astype(dtype)

    return rounded_once


@_in_double
def _erf(x: np.ndarray) -> np.ndarray:
    if x.dtype.kind == "c":
        raise TypeError("erf takes real numbers")
    return np.array([math.erf(each) for each in x.reshape(-1)]).reshape(x.shape)


@_in_double
def _sigmoid(x: np.ndarray) -> np.ndarray:
    return np.where(x.real < 0, np.exp(x) / (1 + np.exp(x)), 1 / (1 + np.exp(-x)))


_rsqrt = _in_double(lambda x: 1 / np.sqrt(x))


def _round(x: np.ndarray) -> np.ndarray:
    return x if np.asarray(x).dtype.kind in "iu" else np.rint(x)


abs = _of_x("abs", np.absolute)
negative = _of_x("negative", np.negative)
sign = _of_x("sign", np.sign)
floor = _of_x("floor", np.floor)
ceil = _of_x("ceil", np.ceil)
trunc = _of_x("trunc", np.trunc)
round = _of_x("round", _round)
sqrt = _of_x("sqrt", np.sqrt)
rsqrt = _of_x("rsqrt", _rsqrt)
exp = _of_x("exp", np.exp)
log = _of_x("log", np.log)
log2 = _of_x("log2", np.log2)
log10 = _of_x("log10", np.log10)
sigmoid = _of_x("sigmoid", _sigmoid)
erf = _of_x("erf", _erf)
sin = _of_x("sin", np.sin)
cos = _of_x("cos", np.cos)
tan = _of_x("tan", np.tan)
asin = _of_x("asin", np.arcsin)
acos = _of_x("acos", np.arccos)
atan = _of_x("atan", np.arctan)
sinh = _of_x("sinh", np.sinh)
cosh = _of_x("cosh", np.cosh)
tanh = _of_x("tanh", np.tanh)
asinh = _of_x("asinh", np.arcsinh)
acosh = _of_x("acosh", np.arccosh)
atanh = _of_x("atanh", np.arctanh)
isnan = _of_x("isnan", np.isnan)
isinf = _of_x("isinf", np.isinf)
isfinite = _of_x("isfinite", np.isfinite)
logical_not = _of_data("logical_not", np.logical_not)
bitwise_not = _of_data("bitwise_not", np.invert)
add = _of_pair("add", np.add)
subtract = _of_pair("subtract", np.subtract)
multiply = _of_pair("multiply", np.multiply)
divide = _of_pair("divide", np.divide)
power = _of_pair("power", np.power)
maximum = _of_pair("maximum", np.maximum)
minimum = _of_pair("minimum", np.minimum)
floor_divide = _of_pair("floor_divide", np.floor_divide)
floor_mod = _of_pair("floor_mod", np.remainder)
mod = _of_pair("mod", np.fmod)
atan2 = _of_pair("atan2", np.arctan2)
log_add_exp = _of_pair("log_add_exp", np.logaddexp)
left_shift = _of_pair("left_shift", np.left_shift)
right_shift = _of_pair("right_shift", np.right_shift)
equal = _of_pair("equal", np.equal)
not_equal = _of_pair("not_equal", np.not_equal)
less = _of_pair("less", np.less)
less_equal = _of_pair("less_equal", np.less_equal)
greater = _of_pair("greater", np.greater)
greater_equal = _of_pair("greater_equal", np.greater_equal)
bitwise_and = _of_pair("bitwise_and", np.bitwise_and)
bitwise_or = _of_pair("bitwise_or", np.bitwise_or)
bitwise_xor = _of_pair("bitwise_xor", np.bitwise_xor)
logical_and = _of_pair("logical_and", np.logical_and)
logical_or = _of_pair("logical_or", np.logical_or)
logical_xor = _of_pair("logical_xor", np.logical_xor)


def where(condition: ArrayLike, x: Any, y: Any, *, out: Out = None) -> np.ndarray:
    def choose(condition: np.ndarray, x: Any, y: Any) -> np.ndarray:
        dtype = np.where(
            True, *(v if np.isscalar(v) else np.empty(0, v.dtype) for v in (x, y))
        ).dtype
        return np.where(condition, np.asarray(x, dtype), np.asarray(y, dtype))

    return apply(choose, [condition, x, y], out)


def clip(
    x: ArrayLike, a_min: ArrayLike | None, a_max: ArrayLike | None, *, out: Out = None
) -> np.ndarray:
    x = x if type(x) in (int, float, complex) else read(x)
    if isinstance(x, np.ndarray) and x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        a_min = None if type(a_min) is int and a_min < limits.min else a_min
        a_max = None if type(a_max) is int and a_max > limits.max else a_max
    if a_min is None:
        return deliver(x, out, "K") if a_max is None else apply(np.minimum, [x, a_max], out)
    if a_max is None:
        return apply(np.maximum, [x, a_min], out)

    def between(*values: ArrayLike) -> np.ndarray:
        x, low, high = (np.asarray(each, np.result_type(*values)) for each in values)
        clipped = np.minimum(np.maximum(x, low), high)
        keeps_zeros = x.dtype.kind == "f" and low.size == high.size == 1
        return np.where(clipped == x, x, clipped) if keeps_zeros else clipped

    return apply(between, [x, a_min, a_max], out)


def cast(x: ArrayLike, dtype: Any, *, out: Out = None) -> np.ndarray:
    x, dtype = read(x), np.dtype(dtype).newbyteorder("=")
    x = x.real if x.dtype.kind == "c" and (dtype.kind in "iuf" or is_half(dtype)) else x
    with np.errstate(all="ignore"):
        if dtype.kind not in "iu" or not (x.dtype.kind == "f" or is_half(x.dtype)):
            return deliver(x.astype(dtype), out, "K")
        x = x.astype(np.promote_types("f4" if is_half(x.dtype) else x.dtype, "f8"))
        limits = np.iinfo(dtype)
        above = x >= float(limits.max) + 1
        inside = np.where(above | np.isnan(x), 0, np.maximum(x, limits.min)).astype(dtype)
        return deliver(np.where(above, dtype.type(limits.max), inside), out, "K")
