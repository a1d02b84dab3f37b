"""The elementwise operators: a table on the map engine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._args.arrays import as_source, native
from ..._args.hints import Out
from ..._args.promotion import WEAK
from ..._runtime.calls import Call
from ..repeats import repeatable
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
OPERATORS: dict[str, Callable[..., np.ndarray]] = {}


_DOCSTRING = """{meaning}.

    It works element by element, with NumPy's dtypes and special values, and gives no warnings.

    Parameters
    ----------
    {operands} : array_like
        The elements.{broadcast}
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        A result for each element.

    Raises
    ------
    TypeError
        If it has no meaning for the dtypes.
    ValueError
        If the shapes do not agree, or an integer of Python's does not fit the dtype.

    Examples
    --------
    >>> topi.{path}({given})
    array({result})
    """


def _published(
    plan: Callable[..., Call[np.ndarray]], name: str, meaning: str, given: str, result: str
) -> Callable[..., np.ndarray]:
    """Its docstring's example is a call on `given`, which gives `result`."""
    plan.__name__ = plan.__qualname__ = name
    plan.__code__ = code = plan.__code__.replace(co_name=name)  # For tracebacks.
    operands = code.co_varnames[: code.co_argcount]
    plan.__doc__ = _DOCSTRING.format(
        meaning=meaning,
        operands=", ".join(operands),
        broadcast=" They broadcast together." * (len(operands) > 1),
        path="nn." * (name == "relu") + name,
        given=given,
        result=result,
    )
    return OPERATORS.setdefault(name, repeatable(plan))


def _as_function(source: ElementFunction | np.ufunc) -> ElementFunction:
    return of_ufunc(source) if isinstance(source, np.ufunc) else source


def _of_x(name: str, source: ElementFunction | np.ufunc, *words: str) -> _OfX:
    function = _as_function(source)

    def plan(x: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
        return elementwise(function, (x,), ("x",), out)

    return _published(plan, name, *words)


def _of_data(name: str, source: np.ufunc, *words: str) -> _OfData:
    function = of_ufunc(source)

    def plan(data: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
        return elementwise(function, (data,), ("data",), out)

    return _published(plan, name, *words)


def _of_pair(name: str, source: np.ufunc, *words: str) -> _OfPair:
    function = of_ufunc(source)

    def plan(lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
        return elementwise(function, (lhs, rhs), ("lhs", "rhs"), out)

    return _published(plan, name, *words)


# Each line has a name, a function, its meaning, and an example's arguments and result.
# fmt: off
abs = _of_x("abs", np.absolute, "`|x|`", "[-2, 0, 3]", "[2, 0, 3]")
negative = _of_x("negative", np.negative, "`-x`", "[-2, 0, 3]", "[ 2,  0, -3]")
sign = _of_x("sign", np.sign, "-1, 0 or 1 by the sign of `x`, or NaN", "[-2, 0, 3]", "[-1,  0,  1]")
floor = _of_x("floor", np.floor, "`x` rounded down", "[-1.5, 0.5, 2.7]", "[-2.,  0.,  2.]")
ceil = _of_x("ceil", np.ceil, "`x` rounded up", "[-1.5, 0.5, 2.7]", "[-1.,  1.,  3.]")
trunc = _of_x("trunc", np.trunc, "`x` rounded towards zero", "[-1.5, 0.5, 2.7]", "[-1.,  0.,  2.]")
round = _of_x("round", ROUND, "The integer nearest to `x`, with ties going to the even one",
    "[-1.5, 0.5, 2.7]", "[-2.,  0.,  3.]")
sqrt = _of_x("sqrt", np.sqrt, "The square root of `x`", "[4, 16]", "[2., 4.]")
rsqrt = _of_x("rsqrt", RSQRT, "`1 / sqrt(x)`", "[4, 16]", "[0.5 , 0.25]")
exp = _of_x("exp", np.exp, "`e ** x`", "[0, 1]", "[1.        , 2.71828183]")
log = _of_x("log", np.log, "The natural logarithm of `x`", "[1, 2]", "[0.        , 0.69314718]")
log2 = _of_x("log2", np.log2, "The logarithm of `x` to base 2", "[1, 8]", "[0., 3.]")
log10 = _of_x("log10", np.log10, "The logarithm of `x` to base 10", "[1, 1000]", "[0., 3.]")
sigmoid = _of_x("sigmoid", SIGMOID, "`1 / (1 + exp(-x))`", "[0, 1]", "[0.5       , 0.73105858]")
erf = _of_x("erf", ERF, "The error function of a real `x`", "[0, 1]", "[0.        , 0.84270079]")
sin = _of_x("sin", np.sin, "The sine of `x`, in radians", "[0, 1]", "[0.        , 0.84147098]")
cos = _of_x("cos", np.cos, "The cosine of `x`, in radians", "[0, 1]", "[1.        , 0.54030231]")
tan = _of_x("tan", np.tan, "The tangent of `x`, in radians", "[0, 1]", "[0.        , 1.55740772]")
asin = _of_x("asin", np.arcsin, "The angle whose sine is `x`", "[0, 1]", "[0.        , 1.57079633]")
acos = _of_x("acos", np.arccos, "The angle whose cosine is `x`",
    "[0, 1]", "[1.57079633, 0.        ]")
atan = _of_x("atan", np.arctan, "The angle whose tangent is `x`",
    "[0, 1]", "[0.        , 0.78539816]")
sinh = _of_x("sinh", np.sinh, "The hyperbolic sine of `x`", "[0, 1]", "[0.        , 1.17520119]")
cosh = _of_x("cosh", np.cosh, "The hyperbolic cosine of `x`", "[0, 1]", "[1.        , 1.54308063]")
tanh = _of_x("tanh", np.tanh, "The hyperbolic tangent of `x`", "[0, 1]", "[0.        , 0.76159416]")
asinh = _of_x("asinh", np.arcsinh, "The inverse hyperbolic sine of `x`",
    "[0, 1]", "[0.        , 0.88137359]")
acosh = _of_x("acosh", np.arccosh, "The inverse hyperbolic cosine of `x`",
    "[1, 2]", "[0.       , 1.3169579]")
atanh = _of_x("atanh", np.arctanh, "The inverse hyperbolic tangent of `x`",
    "[0, 0.5]", "[0.        , 0.54930614]")
isnan = _of_x("isnan", np.isnan, "Whether `x` is NaN or NaT",
    "[1, np.inf, np.nan]", "[False, False,  True]")
isinf = _of_x("isinf", np.isinf, "Whether `x` is infinite",
    "[1, np.inf, np.nan]", "[False,  True, False]")
isfinite = _of_x("isfinite", np.isfinite, "Whether `x` is neither infinite nor NaN",
    "[1, np.inf, np.nan]", "[ True, False, False]")
relu = _of_x("relu", RELU, "`maximum(x, 0)`", "[-2, 0, 3]", "[0, 0, 3]")

logical_not = _of_data("logical_not", np.logical_not, "Whether `data` is zero",
    "[0, 5]", "[ True, False]")
bitwise_not = _of_data("bitwise_not", np.invert, "`~data`", "[0, 5]", "[-1, -6]")

add = _of_pair("add", np.add, "`lhs + rhs`", "[1, 6], 2", "[3, 8]")
subtract = _of_pair("subtract", np.subtract, "`lhs - rhs`", "[1, 6], 2", "[-1,  4]")
multiply = _of_pair("multiply", np.multiply, "`lhs * rhs`", "[1, 6], 2", "[ 2, 12]")
divide = _of_pair("divide", np.divide, "`lhs / rhs`, true division", "[1, 6], 2", "[0.5, 3. ]")
power = _of_pair("power", np.power, "`lhs ** rhs`", "[1, 6], 2", "[ 1, 36]")
maximum = _of_pair("maximum", np.maximum, "The greater of each pair, or NaN", "[1, 6], 2", "[2, 6]")
minimum = _of_pair("minimum", np.minimum, "The lesser of each pair, or NaN", "[1, 6], 2", "[1, 2]")
floor_divide = _of_pair("floor_divide", np.floor_divide, "`lhs // rhs`, or 0 for an integer over 0",
    "[7, -7], 3", "[ 2, -3]")
floor_mod = _of_pair("floor_mod", np.remainder, "`lhs % rhs`, which has the sign of `rhs`",
    "[7, -7], 3", "[1, 2]")
mod = _of_pair("mod", np.fmod, "The remainder that has the sign of `lhs`", "[7, -7], 3", "[ 1, -1]")
atan2 = _of_pair("atan2", np.arctan2, "The angle of the point `(rhs, lhs)`",
    "[0, 1], 1", "[0.        , 0.78539816]")
log_add_exp = _of_pair("log_add_exp", np.logaddexp, "`log(exp(lhs) + exp(rhs))`, without overflow",
    "1000, [0, 1000]", "[1000.        , 1000.69314718]")
left_shift = _of_pair("left_shift", np.left_shift, "`lhs << rhs`", "[1, 6], 1", "[ 2, 12]")
right_shift = _of_pair("right_shift", np.right_shift, "`lhs >> rhs`", "[1, 6], 1", "[0, 3]")
equal = _of_pair("equal", np.equal, "`lhs == rhs`", "[1, 2, 3], 2", "[False,  True, False]")
not_equal = _of_pair("not_equal", np.not_equal, "`lhs != rhs`",
    "[1, 2, 3], 2", "[ True, False,  True]")
less = _of_pair("less", np.less, "`lhs < rhs`", "[1, 2, 3], 2", "[ True, False, False]")
less_equal = _of_pair("less_equal", np.less_equal, "`lhs <= rhs`",
    "[1, 2, 3], 2", "[ True,  True, False]")
greater = _of_pair("greater", np.greater, "`lhs > rhs`", "[1, 2, 3], 2", "[False, False,  True]")
greater_equal = _of_pair("greater_equal", np.greater_equal, "`lhs >= rhs`",
    "[1, 2, 3], 2", "[False,  True,  True]")
bitwise_and = _of_pair("bitwise_and", np.bitwise_and, "`lhs & rhs`", "[1, 6], 3", "[1, 2]")
bitwise_or = _of_pair("bitwise_or", np.bitwise_or, "`lhs | rhs`", "[1, 6], 3", "[3, 7]")
bitwise_xor = _of_pair("bitwise_xor", np.bitwise_xor, "`lhs ^ rhs`", "[1, 6], 3", "[2, 5]")
logical_and = _of_pair("logical_and", np.logical_and, "Whether both are nonzero",
    "[0, 1, 1], [0, 0, 1]", "[False, False,  True]")
logical_or = _of_pair("logical_or", np.logical_or, "Whether either is nonzero",
    "[0, 1, 1], [0, 0, 1]", "[False,  True,  True]")
logical_xor = _of_pair("logical_xor", np.logical_xor, "Whether just one is nonzero",
    "[0, 1, 1], [0, 0, 1]", "[False,  True, False]")
# fmt: on


@repeatable
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """Choose each element from one of two arrays.

    Parameters
    ----------
    condition : array_like
        Where it is nonzero, `x` is chosen.
    x, y : array_like
        They broadcast with `condition`.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        In the dtype that `x` and `y` promote to.

    Raises
    ------
    ValueError
        If the shapes do not broadcast.

    Examples
    --------
    >>> topi.where([True, False], 1, [5, 6])
    array([1, 6])
    """
    return elementwise(WHERE, (condition, x, y), ("condition", "x", "y"), out)


@repeatable
def clip(
    x: ArrayLike, a_min: ArrayLike | None, a_max: ArrayLike | None, *, out: Out = None
) -> Call[np.ndarray]:
    """Compute `minimum(maximum(x, a_min), a_max)`.

    NaN propagates. A zero between two scalar bounds keeps its sign.

    Parameters
    ----------
    x : array_like
        The elements.
    a_min, a_max : array_like or None
        The bounds. None is no bound.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of the broadcast shape.

    Raises
    ------
    ValueError
        If the shapes do not broadcast.

    Examples
    --------
    >>> topi.clip([-2, 3, 9], 0, 5)
    array([0, 3, 5])
    """
    if type(x) not in WEAK and not isinstance(x, Deferred):
        x = as_source(x, "x")
    return elementwise(*clipping(x, a_min, a_max), ("x", "a bound", "a bound"), out)


@repeatable
def cast(x: ArrayLike, dtype: DTypeLike, *, out: Out = None) -> Call[np.ndarray]:
    """Convert to another dtype.

    A float that does not fit an integer saturates, and NaN gives 0.

    Parameters
    ----------
    x : array_like
        The elements.
    dtype : dtype
        The result's.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `x`'s shape.

    Raises
    ------
    TypeError
        If `dtype` names no dtype.

    Examples
    --------
    >>> topi.cast([-1.5, 300, np.nan], np.uint8)
    array([  0, 255,   0], dtype=uint8)
    """
    x = x if isinstance(x, Deferred) else as_source(x, "x")
    return elementwise(casting(native(np.dtype(dtype))), (x,), ("x",), out)


@repeatable
def leaky_relu(x: ArrayLike, alpha: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """Keep `x` where it is positive, and take `alpha * x` elsewhere.

    Parameters
    ----------
    x : array_like
        The elements.
    alpha : array_like
        The slope. It broadcasts with `x`.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of the broadcast shape.

    Raises
    ------
    ValueError
        If the shapes do not broadcast.

    Examples
    --------
    >>> topi.nn.leaky_relu([-4, 4], 0.5)
    array([-2.,  4.])
    """
    return elementwise(LEAKY_RELU, (x, alpha), ("x", "alpha"), out)


OPERATORS.update(where=where, clip=clip, cast=cast, leaky_relu=leaky_relu)
