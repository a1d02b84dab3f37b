"""The elementwise functions that a graph can hold, and their dtypes."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import reference
from ..._args.dtypes import element_name
from ..._args.promotion import WEAK, loop_dtypes
from ..._lang.maths.operations import OPERATIONS, kind_of

Kinds = tuple[Any, ...]  # As from `kinds_of`.
Dtypes = tuple[np.dtype, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class ElementFunction:
    name: str  # Of its operation, if it has one.
    dtypes: Callable[[Kinds], Dtypes]  # What its arguments are cast to, then its result's.
    plain: Callable[..., Any]  # The same in NumPy, for dtypes that have no operation.

    def is_compiled(self, given: Sequence[np.dtype], dtypes: Dtypes) -> bool:
        if not all(map(element_name, (*given, *dtypes))):
            return False
        return self.name == "cast" or (self.name, kind_of(dtypes[-2].name)) in OPERATIONS


def _quietly(function: Callable[..., Any]) -> Callable[..., Any]:
    return np.errstate(all="ignore")(lambda *arguments: function(*arguments))


@functools.cache
def of_ufunc(ufunc: np.ufunc) -> ElementFunction:
    name = ufunc.__name__ if getattr(np, ufunc.__name__, None) is ufunc else f"{ufunc!r}"
    return ElementFunction(
        name, functools.partial(loop_dtypes, ufunc), functools.partial(reference_ufunc, ufunc)
    )


@functools.cache
def one_result(ufunc: np.ufunc, k: int) -> ElementFunction:
    """Of a ufunc that has several."""

    def dtypes(kinds: Kinds) -> Dtypes:
        every = ufunc.resolve_dtypes((*(kind[0] for kind in kinds), *[None] * ufunc.nout))
        return *every[: ufunc.nin], every[ufunc.nin + k]

    return ElementFunction(repr(ufunc), dtypes, _quietly(lambda *arguments: ufunc(*arguments)[k]))


def reference_ufunc(ufunc: np.ufunc, *arguments: object) -> np.ndarray:
    with np.errstate(all="ignore"):
        if ufunc in (np.maximum, np.minimum):
            return getattr(reference, ufunc.__name__)(*arguments)
        return np.asarray(ufunc(*arguments))


def _examples(kinds: Kinds) -> list[Any]:
    weak = {kind.__name__: kind(1) for kind in WEAK}
    return [weak[kind] if isinstance(kind, str) else np.empty(0, kind[0]) for kind in kinds]


def _typed_as(name: str, plain: Callable[..., Any], chooses: bool = False) -> ElementFunction:
    """A function whose arguments all take the dtype that `plain` gives its result.

    If it `chooses`, its first argument is a condition.
    """

    def dtypes(kinds: Kinds) -> Dtypes:
        result = np.asarray(plain(*_examples(kinds))).dtype
        return np.dtype(bool) if chooses else result, *[result] * len(kinds)

    return ElementFunction(name, dtypes, plain)


@functools.cache
def casting(dtype: np.dtype) -> ElementFunction:
    def dtypes(kinds: Kinds) -> Dtypes:
        (example,) = map(np.asarray, _examples(kinds))
        sized = dtype if dtype.itemsize and dtype.kind not in "mM" else example.astype(dtype).dtype
        return example.dtype, sized

    return ElementFunction("cast", dtypes, functools.partial(reference.cast, dtype=dtype))


def _part(name: str) -> ElementFunction:
    plain = getattr(np, name)
    return ElementFunction(name, lambda kinds: (kinds[0][0], plain(*_examples(kinds)).dtype), plain)


COPY = _typed_as("positive", np.array)
REAL, IMAG = _part("real"), _part("imag")
WHERE, CLIP = _typed_as("where", reference.where, chooses=True), _typed_as("clip", reference.clip)
CLAMP = _typed_as("clamp", reference.clip)
ROUND, RSQRT = _typed_as("round", reference.round), _typed_as("rsqrt", reference.rsqrt)
ERF, SIGMOID = _typed_as("erf", reference.erf), _typed_as("sigmoid", reference.sigmoid)
RELU = _typed_as("relu", reference.nn.relu)
LEAKY_RELU = _typed_as("leaky_relu", reference.nn.leaky_relu)

SOFTPLUS = _typed_as("softplus", reference.nn.softplus)
RESCALED = _typed_as(
    "rescaled", _quietly(lambda x, mean, factor, shift: (x - mean) * factor + shift)
)
DAMPED = _typed_as("damped", _quietly(lambda x, sums, a, bias, b: x / (bias + a * sums) ** b))

POWER = of_ufunc(np.power)
COMPARISONS = frozenset(
    map(of_ufunc, (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal))
)

# Exponents with operations of their own. NumPy's `**` singles out all but the cube too.
_SHORT_POWERS = {2: "square", 3: "cube", 0.5: "sqrt", -1: "reciprocal"}


def short_power(exponent: object) -> ElementFunction | None:
    """`x ** exponent` as a function of `x` alone, for a Python number."""
    known = type(exponent) in (int, float) and exponent in _SHORT_POWERS
    return _short_power(exponent) if known else None


@functools.lru_cache(maxsize=None, typed=True)
def _short_power(exponent: float) -> ElementFunction:
    return _typed_as(_SHORT_POWERS[exponent], _quietly(lambda x: x**exponent))


def comparable(number: int | np.ndarray, other: Any) -> Any:
    """A Python integer that `other`'s dtype cannot hold compares with it as an infinity does."""
    if type(number) is not int or getattr(other, "dtype", np.dtype(float)).kind not in "biu":
        return number
    low, high = _limits(other.dtype)
    return number if low <= number <= high else np.float64(math.inf if number > 0 else -math.inf)


def clipping(x: Any, low: Any, high: Any) -> tuple[ElementFunction, tuple[Any, ...]]:
    """The function and arguments for a clip. A bound of None, or beyond the dtype, is none."""
    if getattr(x, "dtype", np.dtype(float)).kind in "iu":
        least, greatest = _limits(x.dtype)
        low = None if type(low) is int and low < least else low
        high = None if type(high) is int and high > greatest else high
    if low is None:
        return (COPY, (x,)) if high is None else (of_ufunc(np.minimum), (x, high))
    if high is None:
        return of_ufunc(np.maximum), (x, low)
    # Of a zero and a bound of the other sign, NumPy keeps the bound only in wide arrays of them.
    lone_bounds = getattr(low, "size", 1) == getattr(high, "size", 1) == 1
    return CLAMP if lone_bounds or getattr(x, "itemsize", 0) == 2 else CLIP, (x, low, high)


@functools.cache
def _limits(dtype: np.dtype) -> tuple[int, int]:
    info = np.iinfo(np.int64 if dtype.kind == "b" else dtype)
    return int(info.min), int(info.max)
