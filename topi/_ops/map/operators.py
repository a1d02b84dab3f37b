"""The elementwise operators: a table on the map engine."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._args.arrays import as_source, native
from ..._args.hints import Out
from ..._args.promotion import WEAK
from ..._runtime.calls import Call, operator
from .functions import (
    ERF,
    LEAKY_RELU,
    RELU,
    ROUND,
    RSQRT,
    SIGMOID,
    WHERE,
    ElementFunction,
    casting,
    clipping,
    of_ufunc,
)
from .planning import Deferred, elementwise


class _OfX(Protocol):
    def __call__(self, x: ArrayLike, *, out: Out = None) -> np.ndarray: ...


class _OfData(Protocol):
    def __call__(self, data: ArrayLike, *, out: Out = None) -> np.ndarray: ...


class _OfPair(Protocol):
    def __call__(self, lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> np.ndarray: ...


# Every operator of this module, by name.
OPERATORS: dict[str, Any] = {}


def _published(plan: Callable[..., Call[np.ndarray]], name: str, meaning: str) -> Any:
    plan.__name__ = plan.__qualname__ = name
    plan.__code__ = plan.__code__.replace(co_name=name)  # For tracebacks.
    plan.__doc__ = (
        f"{meaning}.\n\nElementwise, with NumPy's broadcasting, dtypes and special values."
    )
    return OPERATORS.setdefault(name, operator(plan))


def _as_function(source: ElementFunction | np.ufunc) -> ElementFunction:
    return of_ufunc(source) if isinstance(source, np.ufunc) else source


def _of_x(name: str, source: ElementFunction | np.ufunc, meaning: str) -> _OfX:
    function = _as_function(source)

    def plan(x: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
        return elementwise(function, (x,), ("x",), out)

    return _published(plan, name, meaning)


def _of_data(name: str, source: np.ufunc, meaning: str) -> _OfData:
    function = of_ufunc(source)

    def plan(data: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
        return elementwise(function, (data,), ("data",), out)

    return _published(plan, name, meaning)


def _of_pair(name: str, source: np.ufunc, meaning: str) -> _OfPair:
    function = of_ufunc(source)

    def plan(lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
        return elementwise(function, (lhs, rhs), ("lhs", "rhs"), out)

    return _published(plan, name, meaning)


abs = _of_x("abs", np.absolute, "`|x|`")
negative = _of_x("negative", np.negative, "`-x`")
sign = _of_x("sign", np.sign, "-1, 0 or 1 by the sign of `x`, or NaN")
floor = _of_x("floor", np.floor, "`x` rounded down")
ceil = _of_x("ceil", np.ceil, "`x` rounded up")
trunc = _of_x("trunc", np.trunc, "`x` rounded towards zero")
round = _of_x("round", ROUND, "The integer nearest to `x`, with ties going to the even one")
sqrt = _of_x("sqrt", np.sqrt, "The square root of `x`")
rsqrt = _of_x("rsqrt", RSQRT, "`1 / sqrt(x)`")
exp = _of_x("exp", np.exp, "`e ** x`")
log = _of_x("log", np.log, "The natural logarithm of `x`")
log2 = _of_x("log2", np.log2, "The logarithm of `x` to base 2")
log10 = _of_x("log10", np.log10, "The logarithm of `x` to base 10")
sigmoid = _of_x("sigmoid", SIGMOID, "`1 / (1 + exp(-x))`")
erf = _of_x("erf", ERF, "The error function of a real `x`")
sin = _of_x("sin", np.sin, "The sine of `x`, in radians")
cos = _of_x("cos", np.cos, "The cosine of `x`, in radians")
tan = _of_x("tan", np.tan, "The tangent of `x`, in radians")
asin = _of_x("asin", np.arcsin, "The angle whose sine is `x`")
acos = _of_x("acos", np.arccos, "The angle whose cosine is `x`")
atan = _of_x("atan", np.arctan, "The angle whose tangent is `x`")
sinh = _of_x("sinh", np.sinh, "The hyperbolic sine of `x`")
cosh = _of_x("cosh", np.cosh, "The hyperbolic cosine of `x`")
tanh = _of_x("tanh", np.tanh, "The hyperbolic tangent of `x`")
asinh = _of_x("asinh", np.arcsinh, "The inverse hyperbolic sine of `x`")
acosh = _of_x("acosh", np.arccosh, "The inverse hyperbolic cosine of `x`")
atanh = _of_x("atanh", np.arctanh, "The inverse hyperbolic tangent of `x`")
isnan = _of_x("isnan", np.isnan, "Whether `x` is NaN or NaT")
isinf = _of_x("isinf", np.isinf, "Whether `x` is infinite")
isfinite = _of_x("isfinite", np.isfinite, "Whether `x` is neither infinite nor NaN")
relu = _of_x("relu", RELU, "`maximum(x, 0)`")

logical_not = _of_data("logical_not", np.logical_not, "Whether `data` is zero")
bitwise_not = _of_data("bitwise_not", np.invert, "`~data`")

add = _of_pair("add", np.add, "`lhs + rhs`")
subtract = _of_pair("subtract", np.subtract, "`lhs - rhs`")
multiply = _of_pair("multiply", np.multiply, "`lhs * rhs`")
divide = _of_pair("divide", np.divide, "`lhs / rhs`, true division")
power = _of_pair("power", np.power, "`lhs ** rhs`")
maximum = _of_pair("maximum", np.maximum, "The greater of each pair, or NaN")
minimum = _of_pair("minimum", np.minimum, "The lesser of each pair, or NaN")
floor_divide = _of_pair("floor_divide", np.floor_divide, "`lhs // rhs`, or 0 for an integer over 0")
floor_mod = _of_pair("floor_mod", np.remainder, "`lhs % rhs`, which has the sign of `rhs`")
mod = _of_pair("mod", np.fmod, "The remainder that has the sign of `lhs`")
atan2 = _of_pair("atan2", np.arctan2, "The angle of the point `(rhs, lhs)`")
log_add_exp = _of_pair("log_add_exp", np.logaddexp, "`log(exp(lhs) + exp(rhs))`, without overflow")
left_shift = _of_pair("left_shift", np.left_shift, "`lhs << rhs`")
right_shift = _of_pair("right_shift", np.right_shift, "`lhs >> rhs`")
equal = _of_pair("equal", np.equal, "`lhs == rhs`")
not_equal = _of_pair("not_equal", np.not_equal, "`lhs != rhs`")
less = _of_pair("less", np.less, "`lhs < rhs`")
less_equal = _of_pair("less_equal", np.less_equal, "`lhs <= rhs`")
greater = _of_pair("greater", np.greater, "`lhs > rhs`")
greater_equal = _of_pair("greater_equal", np.greater_equal, "`lhs >= rhs`")
bitwise_and = _of_pair("bitwise_and", np.bitwise_and, "`lhs & rhs`")
bitwise_or = _of_pair("bitwise_or", np.bitwise_or, "`lhs | rhs`")
bitwise_xor = _of_pair("bitwise_xor", np.bitwise_xor, "`lhs ^ rhs`")
logical_and = _of_pair("logical_and", np.logical_and, "Whether both are nonzero")
logical_or = _of_pair("logical_or", np.logical_or, "Whether either is nonzero")
logical_xor = _of_pair("logical_xor", np.logical_xor, "Whether just one is nonzero")


@operator
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """`x` where `condition` is nonzero and `y` elsewhere, with NumPy's broadcasting and dtypes."""
    return elementwise(WHERE, (condition, x, y), ("condition", "x", "y"), out)


@operator
def clip(
    x: ArrayLike, a_min: ArrayLike | None, a_max: ArrayLike | None, *, out: Out = None
) -> Call[np.ndarray]:
    """`minimum(maximum(x, a_min), a_max)`. Either bound may be None. NaN propagates."""
    if type(x) not in WEAK and not isinstance(x, Deferred):
        x = as_source(x, "x")
    return elementwise(*clipping(x, a_min, a_max), ("x", "a bound", "a bound"), out)


@operator
def cast(x: ArrayLike, dtype: DTypeLike, *, out: Out = None) -> Call[np.ndarray]:
    """`x` as `dtype`. A float that does not fit an integer saturates, and NaN gives 0."""
    x = x if isinstance(x, Deferred) else as_source(x, "x")
    return elementwise(casting(native(np.dtype(dtype))), (x,), ("x",), out)


@operator
def leaky_relu(x: ArrayLike, alpha: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """`x` where it is positive, and `alpha * x` elsewhere."""
    return elementwise(LEAKY_RELU, (x, alpha), ("x", "alpha"), out)


OPERATORS.update(where=where, clip=clip, cast=cast, leaky_relu=leaky_relu)
