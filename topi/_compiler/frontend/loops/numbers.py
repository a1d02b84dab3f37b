"""Arithmetic on single numbers: Python's own, NumPy's scalars, and the elements of arrays.

The type of a result is found by asking Python, with a sample of each operand's type. Its value is
computed only where the three agree, or in the way of the one that applies. Anything else exits.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from ...errors import unsupported
from ...guards import python_behaviour
from ...guards.float_errors import DIVIDE, INVALID, OVERFLOW
from ...ir.flow import Scalar, Word, negated
from . import kinds
from .kinds import Numeric
from .unit import Scope
from .values import Typed, by_cases, is_numpys

COMPARISONS = "lt", "le", "gt", "ge", "eq", "ne"

_FOLDED = *COMPARISONS, "add", "sub", "mul"

_CLOSE = 1e-14  # Far more than the rounding errors of a square and of `hypot`.

_EXACT = 1 << 53  # A float64 holds every integer up to this.


def number_of(x: Typed) -> Numeric:
    return x.kind if isinstance(x.kind, Numeric) else unsupported("arithmetic on what is no number")


def scalars(scope: Scope, x: Typed) -> list[Scalar]:
    """One, or the two parts of a complex number."""
    return list(map(scope.code.scalar, x.words, kinds.parts_of(number_of(x).element)))


def integer(word: Word) -> Typed:
    return Typed(kinds.INT, (word,))


def constant_of(x: Typed) -> int | None:
    """Of a small integer of Python's."""
    number = getattr(x.words[0], "constant", x.words[0]) if x.kind == kinds.INT else None
    return int(number) if isinstance(number, int) and abs(number) < 1 << 30 else None


def is_finite(x: Scalar) -> Scalar:
    return x.apply("fabs") < math.inf


def is_nan(x: Scalar) -> Word:
    return negated(x.equals(x))


def is_unwatched(scope: Scope, flags: int = DIVIDE | OVERFLOW | INVALID) -> Scalar:
    return (scope.watched & flags).equals(0)


def settled(scope: Scope, x: Typed) -> Typed:
    """Infinities and NaNs pass through arithmetic, so one test of its result stands for many."""
    if not x.suspicions:
        return x
    is_usual = functools.reduce(operator.and_, map(is_finite, scalars(scope, x)))
    if scope.deferred:
        scope.check(is_usual | is_unwatched(scope))
    else:
        with scope.code.unless(is_usual, is_rare=True):
            has_raised = functools.reduce(operator.or_, (each() for each in x.suspicions))
            scope.check(negated(has_raised) | is_unwatched(scope))
    return x._replace(suspicions=())


def _raises_flag(scope: Scope, result: Scalar, a: Scalar, b: Scalar) -> Word:
    def build(own: Scope, given: Sequence[Scalar]) -> None:
        result, a, b = given
        is_new_nan = is_nan(result) & a.equals(a) & b.equals(b)
        own.code.procedure.is_inlined = False
        own.code.end(
            (is_new_nan | (negated(is_finite(result)) & is_finite(a) & is_finite(b))).to("int64")
        )

    scope.define(key := ("raises a flag", a.element), build, [a.element] * 3)
    return scope.enter(key, result, a, b).to("bool")


def _fits(scope: Scope, x: Scalar, low: int, high: int) -> None:
    own = np.iinfo(x.element)
    if x.constant is None:
        scope.check((own.min >= low or x >= low) & (own.max <= high or x <= high))
    elif not low <= x.constant <= high:
        unsupported("a number that does not fit")


def converted(scope: Scope, x: Typed, element: str, is_exact: bool = False) -> list[Scalar]:
    """To an element that its promotion gives. With `is_exact`, no integer may be rounded."""
    first, *rest = scalars(scope, x)
    if element == "complex128":
        return (
            [first, *rest]
            if rest
            else [*converted(scope, x, "float64", is_exact), scope.code.scalar(0.0, "float64")]
        )
    if first.element == element:
        return [first]
    if "int" in first.element and element[0] in "iu":
        _fits(scope, first, int(np.iinfo(element).min), int(np.iinfo(element).max))
    elif "int" in first.element and (is_exact or element == "float32"):
        _fits(scope, first, -_EXACT, _EXACT)
    if first.constant is not None and abs(first.constant) < 1e38:
        return [scope.code.scalar(np.dtype(element).type(first.constant).item(), element)]
    result = first.to(element)
    if (first.element, element) == ("float64", "float32"):
        scope.check(is_finite(result) | negated(is_finite(first)))
    return [result]


def truncated(scope: Scope, x: Scalar, element: str = "int64") -> Scalar:
    """A float as an integer."""
    limits, wide = np.iinfo(element), x.to("float64")
    fits = (wide > float(limits.min) - 1) & (wide < float(limits.max) + 1)
    scope.check(fits)
    return scope.code.scalar(scope.code.pick(fits, wide, 0) if scope.deferred else wide).to(element)


def assigned(scope: Scope, x: Typed, element: str) -> list[Scalar]:
    """As an element of an array takes it."""
    first, *rest = scalars(scope, x)
    if rest and element != "complex128":
        unsupported("a complex number that is taken as real")
    if element == "bool":
        return [first.to("bool")]
    return (
        [truncated(scope, first, element)]
        if first.is_float and "int" in element
        else converted(scope, x, element)
    )


@functools.lru_cache(maxsize=4096)
def promoted(function: Callable[..., object], *given: Numeric) -> Numeric | None:
    """The kind of a result. None if it depends on more than whether any operand is NumPy's."""
    found = set()
    for types in itertools.product(*(kind.types for kind in given)):
        try:
            with np.errstate(all="ignore"):
                result = kinds.NUMBERS.get(type(function(*(kind(1) for kind in types))))
        except TypeError:
            result = None
        if result is None and all(kind.flavour != "either" for kind in given):
            unsupported(f"`{function.__name__}` of these numbers")
        found.add((result, any(issubclass(kind, np.generic) for kind in types)))
    results = {result for result, _ in found}
    if len(results) == 1:
        return results.pop()
    follows = all(result and (result.flavour == "numpy") == is_numpy for result, is_numpy in found)
    elements = {result.element for result in results if result}
    return Numeric(elements.pop(), "either") if follows and len(elements) == 1 else None


def _with_flavour(kind: Numeric, words: Sequence[Word], *given: Typed) -> Typed:
    flag = (
        [functools.reduce(operator.or_, map(is_numpys, given))] if kind.flavour == "either" else []
    )
    return Typed(kind, (*words, *flag))


# Integers.


def _checked(scope: Scope, name: str, a: Scalar, b: Scalar, kind: Numeric) -> Scalar:
    """An array's elements wrap round in silence, and NumPy's scalars with a warning."""
    if not scope.deferred:
        overflows = scope.code.emit("overflows", "bool", a, b, detail=name)
        if kind.flavour != "numpy":
            scope.check(negated(overflows))
        else:
            with scope.code.unless(negated(overflows), is_rare=True):
                scope.check(is_unwatched(scope, OVERFLOW))
    return getattr(operator, name)(a, b)


def _floor_divmod(scope: Scope, a: Scalar, b: Scalar) -> tuple[Word, Word]:
    code = scope.code
    if b.constant is not None and b.constant > 0 and not int(b.constant) & (int(b.constant) - 1):
        return a >> int(b.constant).bit_length() - 1, a & int(b.constant) - 1
    is_signed = a.element[0] == "i"
    is_safe = negated(
        b.equals(0) | (is_signed and b.equals(-1) & a.equals(int(np.iinfo(a.element).min)))
    )
    scope.check(is_safe)
    b = code.scalar(code.pick(is_safe, b, 1)) if scope.deferred else b
    quotient, rest = a / b, a % b
    lower = is_signed and negated(rest.equals(0)) & ((rest ^ b) < 0)
    return code.pick(lower, quotient - 1, quotient), code.pick(lower, rest + b, rest)


def _integer_power(scope: Scope, base: Scalar, exponent: Scalar, kind: Numeric) -> Word:
    code = scope.code
    if exponent.constant in (1, 2, 3):
        return functools.reduce(
            lambda a, b: _checked(scope, "mul", a, b, kind), [base] * int(exponent.constant)
        )
    scope.check((exponent >= 0) & (exponent <= 64))
    total = code.local(base.element, 1)
    with code.counting(code.pick(exponent <= 64, exponent.to("int64"), 0)):
        total.set(_checked(scope, "mul", total.get(), base, kind))
    return total.get()


def _on_integers(scope: Scope, name: str, a: Scalar, b: Scalar, kind: Numeric) -> Word:
    if a.element == "bool":
        name = {"add": "or_", "mul": "and_"}.get(name, name)
    if name in ("and_", "or_", "xor"):
        return getattr(operator, name)(a, b)
    if name in ("add", "sub", "mul"):
        return _checked(scope, name, a, b, kind)
    if name in ("floordiv", "mod"):
        return _floor_divmod(scope, a, b)[name == "mod"]
    if name == "pow":
        return _integer_power(scope, a, b, kind)
    bits = 8 * np.dtype(a.element).itemsize
    scope.check((b >= 0) & (b < bits))
    shifted = a << (count := b & bits - 1) if name == "lshift" else a >> (b & bits - 1)
    if name == "lshift" and kind.flavour != "numpy":
        scope.check((shifted >> count).equals(a))
    return shifted


# Floats.


def from_library(scope: Scope, name: str, *operands: Scalar) -> Scalar:
    """C's function, which Python's and NumPy's scalars both call."""
    if not python_behaviour.calls_library(name):
        unsupported(f"`{name}` with this Python")
    element = operands[0].element
    own = name + "f" * (element == "float32")
    address = scope.address(own, python_behaviour.library_address(own))
    return scope.call(address, *operands, gives=element, is_pure=True)


def _float_divmod(scope: Scope, a: Scalar, b: Scalar) -> tuple[Word, Word]:
    code = scope.code
    scope.check(is_finite(a) & is_finite(b) & negated(b.equals(0)))
    rest, zero = from_library(scope, "fmod", a, b), code.scalar(0.0, a.element)
    lower = negated(rest.equals(0)) & ((rest < 0) ^ (b < 0))
    scope.check(is_finite(near := (a - rest) / b))
    near = code.scalar(code.pick(lower, near - 1, near))
    whole = near.apply("floor")
    whole = code.scalar(code.pick(near - whole > 0.5, whole + 1, whole))
    quotient = code.pick(near.equals(0), zero.apply("copysign", a / b), whole)
    return quotient, code.pick(
        rest.equals(0), zero.apply("copysign", b), code.pick(lower, rest + b, rest)
    )


def _square(scope: Scope, x: Scalar, two: Scalar) -> Scalar:
    """`pow` is slow, and is not always the product. It is, unless that lies close to a tie."""
    code, product = scope.code, x * x
    error, result = x.apply("fma", x, -product), code.local(x.element, product)
    is_clear = (product + error * python_behaviour.TIE_MARGIN).equals(product) & (product > 1e-290)
    with code.unless(is_clear):
        result.set(from_library(scope, "pow", x, two))
    return result.get()


def _on_floats(scope: Scope, name: str, a: Scalar, b: Scalar, kind: Numeric) -> Word:
    if name in ("floordiv", "mod"):
        return _float_divmod(scope, a, b)[name == "mod"]
    if name == "pow":
        is_square = (
            b.constant == 2 and a.element == "float64" and python_behaviour.squares_closely()
        )
        scope.check(
            is_finite(
                result := _square(scope, a, b) if is_square else from_library(scope, "pow", a, b)
            )
        )
        return result
    if name == "truediv" and kind.flavour != "numpy" and not b.constant:
        scope.check(negated(b.equals(0)))
    return getattr(operator, name)(a, b)


# Complex numbers. Any result that is not finite exits.


def _complex_quotient(scope: Scope, z: list[Scalar], w: list[Scalar], is_numpy: bool) -> list[Word]:
    """Smith's method. NumPy multiplies by a reciprocal, where Python divides. `z` may be real."""
    pick, (a, *imaginary), (c, d) = scope.code.pick, z, w
    is_wide = c.apply("fabs") >= d.apply("fabs")
    large, small = pick(is_wide, c, d), pick(is_wide, d, c)
    scope.check(is_finite(scale := scope.code.scalar(large + small * (ratio := small / large))))
    if imaginary:
        (b,) = imaginary
        wide, tall = (a + b * ratio, b - a * ratio), (a * ratio + b, b * ratio - a)
    else:
        wide, tall = (a, -a * ratio), (a * ratio, -a)
    tops = [pick(is_wide, *pair) for pair in zip(wide, tall, strict=True)]
    return [top * (1.0 / scale) if is_numpy else top / scale for top in tops]


def _product(z: list[Scalar], w: list[Scalar]) -> list[Scalar]:
    (a, b), (c, d) = z, w
    return [a * c - b * d, a * d + b * c]


def _on_complex(scope: Scope, name: str, x: Typed, y: Typed, kind: Numeric) -> list[Word]:
    z, w = (converted(scope, each, "complex128") for each in (x, y))
    is_numpy, has_real = kind.flavour == "numpy", len(scalars(scope, x)) != len(scalars(scope, y))
    if not python_behaviour.has_plain_complex_arithmetic():
        unsupported("complex numbers with this Python")
    if name == "pow" and number_of(y).element != "complex128" and w[0].constant == 2:
        scope.check(negated(z[0].equals(0) & z[1].equals(0)) | (not is_numpy))
        one = [scope.code.scalar(part, "float64") for part in (1.0, 0.0)]
        return list(_product(z, z) if is_numpy else _product(one, _product(z, z)))
    if has_real and not is_numpy and python_behaviour.keeps_reals_real():
        is_first = number_of(x).element != "complex128"
        real, (a, b) = (z[0], w) if is_first else (w[0], z)
        if name in ("add", "sub"):
            return [getattr(operator, name)(z[0], w[0]), -b if is_first and name == "sub" else b]
        if name == "mul" or (name == "truediv" and not is_first):
            return [getattr(operator, name)(part, real) for part in (a, b)]
        if name == "truediv":
            return _complex_quotient(scope, [real], w, is_numpy)
    elif name in ("add", "sub"):
        return list(map(getattr(operator, name), z, w))
    elif name in ("mul", "truediv"):
        return list(_product(z, w)) if name == "mul" else _complex_quotient(scope, z, w, is_numpy)
    unsupported("this operation on complex numbers")


def _comparable(scope: Scope, x: Scalar, bound: Scalar) -> Scalar:
    """A number on the same side of the bound. For `abs` of a complex one, its square shows that."""
    if scope.deferred or x not in scope.magnitudes:
        return x
    real, imaginary = scope.magnitudes[x]
    square, limit = real * real + imaginary * imaginary, bound * bound
    is_above, is_below = square > limit * (1 + _CLOSE), square < limit * (1 - _CLOSE)
    result = scope.code.local("float64", scope.code.pick(is_above, 2.0 * bound, bound * 0.5))
    with scope.code.unless((is_above | is_below) & (bound > 1e-100) & (bound < 1e100), True):
        result.set(from_library(scope, "hypot", real, imaginary))
    return result.get()


def _compared(scope: Scope, name: str, x: Typed, y: Typed) -> Word:
    a, b = number_of(x), number_of(y)
    common = promoted(operator.or_ if a.element == b.element == "bool" else operator.add, a, b)
    assert common
    element = common.element
    if all(each.element[0] in "iub" for each in (a, b)) and a.element != b.element:
        element = "int64"  # Integers compare by their values, whatever their types.
    left, right = (converted(scope, each, element, is_exact=True) for each in (x, y))
    if name in ("eq", "ne"):
        same = functools.reduce(operator.and_, map(Scalar.equals, left, right))
        return same if name == "eq" else negated(same)
    if len(left) > 1:
        unsupported("an order of complex numbers")
    return getattr(operator, name)(_comparable(scope, *left, *right), *right)


def _binary(scope: Scope, name: str, x: Typed, y: Typed) -> Typed:
    a, b = number_of(x), number_of(y)
    kind = promoted(getattr(operator, name), a, b)
    is_unsure = name in COMPARISONS and not promoted(operator.mul, a, b)
    if kind is None or is_unsure or (kind.element, kind.flavour) == ("complex128", "either"):
        x, y = settled(scope, x), settled(scope, y)
        return by_cases(
            scope.code,
            lambda *own: settled(scope, _binary(scope, name, *own)),
            x,
            y,
            by_flavour=True,
        )
    passes_on = kind.element[0] == "f" and name in ("add", "sub", "mul", "truediv")
    x = x if passes_on and a.element == kind.element else settled(scope, x)
    y = y if passes_on and b.element == kind.element and name != "truediv" else settled(scope, y)
    if name in COMPARISONS:
        return _with_flavour(kind, [_compared(scope, name, x, y)], x, y)
    if kind.element == "complex128":
        real, imaginary = map(scope.code.scalar, _on_complex(scope, name, x, y, kind))
        scope.check(is_finite(real) & is_finite(imaginary))
        return Typed(kind, (real, imaginary))
    is_ratio = (
        name == "truediv" and "f" not in a.element + b.element
    )  # Python rounds that only once.
    (left,), (right,) = (converted(scope, each, kind.element, is_ratio) for each in (x, y))
    result = scope.code.scalar(
        (_on_floats if left.is_float else _on_integers)(scope, name, left, right, kind)
    )
    suspicions = x.suspicions + y.suspicions
    if passes_on and kind.flavour != "python":
        suspicions += (functools.partial(_raises_flag, scope, result, left, right),)
    return _with_flavour(kind, [result], x, y)._replace(suspicions=suspicions)


def binary(scope: Scope, name: str, x: Typed, y: Typed) -> Typed:
    """`name` is that of a function in `operator`. The result may have to be `settled`."""
    scope.weight += 1 + 3 * any(getattr(each.kind, "flavour", "") != "python" for each in (x, y))
    if name in _FOLDED and (a := constant_of(x)) is not None and (b := constant_of(y)) is not None:
        result = getattr(operator, name)(a, b)  # So a test of a rank chooses only one branch.
        return Typed(kinds.NUMBERS[type(result)], (result,))
    if isinstance(x.kind, Numeric) and isinstance(y.kind, Numeric):
        return _binary(scope, name, x, y)
    x, y = settled(scope, x), settled(scope, y)
    return by_cases(scope.code, lambda *own: settled(scope, _binary(scope, name, *own)), x, y)


def unary(scope: Scope, name: str, x: Typed) -> Typed:
    """`neg`, `pos`, `invert` or `abs`, of a value that is no union."""
    code, given = scope.code, number_of(x)
    if given.element == "bool" and name == "invert" and given.flavour != "numpy":
        unsupported("`~` of a bool")  # Python warns of it.
    if (kind := promoted(getattr(operator, name), given)) is None:
        return by_cases(code, functools.partial(unary, scope, name), x, by_flavour=True)
    scope.weight += 1
    first, *rest = converted(
        scope, x, given.element if given.element == "complex128" else kind.element
    )
    words: list[Word] = [first, *rest]
    if name == "abs" and rest:
        scope.check(is_finite(first.apply("fabs") + rest[0].apply("fabs")))
        words = [size := from_library(scope, "hypot", first, *rest)]
        scope.magnitudes[size] = first, rest[0]
    elif name == "invert":
        words = [first ^ (True if first.element == "bool" else -1)]
    elif first.is_float and name != "pos":
        words = [first.apply("fabs")] if name == "abs" else [-part for part in (first, *rest)]
    elif name == "neg" or (name == "abs" and first.element[0] == "i"):
        opposite = _checked(scope, "sub", code.scalar(0, first.element), first, kind)
        words = [opposite if name == "neg" else code.pick(first < 0, opposite, first)]
    return _with_flavour(kind, words, x)


def truth_of_number(scope: Scope, x: Typed) -> Word:
    is_constant = not isinstance(first := x.words[0], Scalar) or first.constant is not None
    if is_constant and number_of(x).element != "complex128":
        return bool(getattr(first, "constant", first))
    return functools.reduce(operator.or_, (part.to("bool") for part in scalars(scope, x)))


def as_index(scope: Scope, x: Typed) -> Word:
    def index(each: Typed) -> Typed:
        if not isinstance(each.kind, Numeric) or "int" not in each.kind.element:
            unsupported("an index that is no integer")
        (own,) = converted(scope, each, "int64")
        return integer(own if own.constant is None else int(own.constant))

    return by_cases(scope.code, index, x).words[0]


def as_bound(scope: Scope, x: Typed) -> Word:
    """Of a slice. It is small enough that adding a length cannot overflow."""
    scope.code.check(((bound := as_index(scope, x)) > -(1 << 62)) & (bound < 1 << 62))
    return bound
