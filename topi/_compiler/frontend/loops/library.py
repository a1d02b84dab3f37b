"""The table of what library functions mean in a loop, with the builtins, `math` and `cmath`."""

import abc
import cmath
import functools
import math
import operator
import types
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ...errors import unsupported
from ...guards import python_behaviour
from ...guards.objects import member_of
from ...ir.flow import Word, equal, negated
from . import boxing, containers, kinds, numbers, rows, sequences, texts
from .kinds import Array, Character, Numeric, Record, Span, Static, Text
from .rows import Operand
from .unit import Scope
from .values import Typed, by_cases, is_none, parts, record

Meaning = Callable[..., Operand]
AnyMeaning = TypeVar("AnyMeaning", bound=Meaning)

# Each takes the scope and the call's arguments, none of which is a union.
CALLS: dict[object, Meaning] = {}

# Those that may be given `Elements` that are not stored.
TAKE_ELEMENTS: set[Meaning] = set()


def means(*functions: object, takes_elements: bool = False) -> Callable[[AnyMeaning], AnyMeaning]:
    def register(meaning: AnyMeaning) -> AnyMeaning:
        CALLS.update(dict.fromkeys(functions, meaning))
        TAKE_ELEMENTS.update([meaning] * takes_elements)
        return meaning

    return register


def truth(scope: Scope, x: Typed) -> Word:
    def of(own: Typed) -> Typed:
        if isinstance(own.kind, Numeric):
            found = numbers.truth_of_number(scope, own)
        elif isinstance(own.kind, Static) and type(own.kind.known.value) in (
            type(None),
            types.FunctionType,
        ):
            found = own.kind.known.value is not None
        elif isinstance(own.kind, kinds.Instance):
            tests = (member_of(own.kind.container, name) for name in ("__bool__", "__len__"))
            if any(tests):
                unsupported("a branch on this object")
            answer = scope.consult("PyObject_IsTrue", own.words[0], gives="int32")
            scope.code.check(answer >= 0)
            found = answer > 0
        elif isinstance(own.kind, Array):
            unsupported("a branch on an array")
        else:
            found = sequences.length(scope, own) > 0
        return Typed(kinds.BOOL, (found,))

    return by_cases(scope.code, of, x).words[0]


def _constant(x: Typed | None) -> object:
    """Of an option."""
    if x is not None and isinstance(x.kind, Static):
        return x.kind.known.value
    if x is not None and x.kind == Character() and isinstance(x.words[0], int):
        return chr(x.words[0])
    number = x and numbers.constant_of(x)
    return unsupported("an option that is not constant") if x and number is None else number


def option(scope: Scope, x: Typed | None) -> object:
    if x is not None and isinstance(x.kind, Static):
        scope.objects.same(x.kind.known)
    return _constant(x)


# Builtins.

CALLS[bool] = lambda scope, x: Typed(kinds.BOOL, (truth(scope, x),))
CALLS[len] = lambda scope, x: numbers.integer(sequences.length(scope, x))
CALLS[operator.index] = lambda scope, x: numbers.integer(numbers.as_index(scope, x))
CALLS[divmod] = lambda scope, a, b: record(
    numbers.binary(scope, name, a, b) for name in ("floordiv", "mod")
)


@means(ord)
def _ord(scope: Scope, x: Typed, /) -> Typed:
    if x.kind == Text(str):
        scope.code.check(equal(x.words[1], 1))
        x = sequences.item(scope, x, 0)
    return numbers.integer(x.words[0]) if x.kind == Character() else unsupported("this `ord`")


CALLS[str] = texts.text_of
CALLS |= {
    getattr(operator, name): functools.partial(
        lambda name, scope, a, b, /: numbers.binary(scope, name, a, b), name
    )
    for name in ("add", "sub", "mul", "truediv", "and_", "or_", "xor")
}
CALLS[dict] = lambda scope: containers.new(scope, dict, "dict()")
CALLS |= {own: functools.partial(texts.digits_of, own) for own in (bin, hex, oct)}


@means(range)
def _range(scope: Scope, first: Typed, /, *others: Typed) -> Typed:
    given = [numbers.as_index(scope, x) for x in (first, *others)]
    bounds = (0, *given, 1) if not others else (*given, 1)[:3]
    scope.code.check(len(given) <= 3 and negated(equal(bounds[2], 0)))
    return Typed(kinds.Range(), bounds)


@means(slice)
def _slice(_: Scope, start: Typed, stop: Typed, /) -> Typed:
    ends = record([start, stop])
    return Typed(Span(Record(tuple(map(numbers.number_of, (start, stop))))), ends.words)


@means(chr)
def _chr(scope: Scope, x: Typed) -> Typed:
    scope.code.check(((point := numbers.as_index(scope, x)) >= 0) & (point < 0x110000))
    return Typed(Character(), (point,))


@means(abs, takes_elements=True)
def _abs(scope: Scope, x: Operand) -> Operand:
    if isinstance(x, Typed) and not rows.has_elements(x):
        return numbers.unary(scope, "abs", x)
    return rows.applied(scope, np.absolute, x)


def _conversion(kind: Numeric) -> Callable[..., Typed]:
    def convert(scope: Scope, x: Typed | None = None, /) -> Typed:
        scope.weight += 2
        if x is None:
            x = numbers.integer(0)
        elif kind == kinds.FLOAT and texts.text_type(x) and _constant(x) in ("inf", "-inf"):
            return Typed(kind, (scope.code.scalar(float(str(_constant(x))), "float64"),))
        return Typed(kind, tuple(numbers.assigned(scope, x, kind.element)))

    return convert


CALLS |= {own: _conversion(kind) for own, kind in kinds.NUMBERS.items() if own is not bool}


@means(complex)
def _complex(scope: Scope, *given: Typed) -> Typed:
    if len(given) == 1:
        return _conversion(kinds.COMPLEX)(scope, *given)
    real, imaginary = (numbers.assigned(scope, each, "float64")[0] for each in given)
    return Typed(kinds.COMPLEX, (real, imaginary))


def _to_integer(rounding: str) -> Meaning:
    def rounded(scope: Scope, x: Typed, *more: Typed) -> Operand:
        if more:
            return (
                _by_python(round, scope, x, *more)
                if x.kind == kinds.FLOAT
                else unsupported("this `round`")
            )
        kind = numbers.number_of(x)
        if kind.element[0] != "f":
            return x if kind == kinds.INT else unsupported(f"`{rounding}` of this number")
        if kind.element == "float32" and rounding == "trunc":
            unsupported("`trunc` of a float32")
        scope.weight += 2
        return numbers.integer(
            numbers.truncated(scope, numbers.scalars(scope, x)[0].apply(rounding))
        )

    return rounded


CALLS |= {round: _to_integer("rint")}
CALLS |= {getattr(math, name): _to_integer(name) for name in ("floor", "ceil", "trunc")}


@means(pow)
def _pow(scope: Scope, base: Typed, exponent: Typed, /) -> Operand:
    return numbers.binary(scope, "pow", base, exponent)


def _plain_type(x: Typed) -> type:
    """Of a value that claims no other class, and has only its class's attributes."""
    is_builtin = not isinstance(x.kind, Static | kinds.Instance) or is_none(x) or texts.text_type(x)
    (kind,) = (
        kinds.types_of(x.kind) if is_builtin or containers.is_dict(x) else []
    ) or unsupported("this test of a type")
    return kind


@means(type)
def _type(scope: Scope, x: Typed, /) -> Typed:
    def of(own: Typed) -> Typed:
        (kind,) = kinds.types_of(own.kind) or unsupported("`type` of this")
        return Typed(Static(scope.objects.constant(kind)))

    return by_cases(scope.code, of, x, by_flavour=True)


@means(hasattr)
def _has_attribute(scope: Scope, x: Typed, name: Typed, /) -> Typed:
    if type(text := _constant(name)) is not str or not name.kind.known.is_constant:  # type: ignore[union-attr]
        unsupported("this `hasattr`")
    test = lambda own: Typed(kinds.BOOL, (hasattr(_plain_type(own), text),))  # noqa: E731
    return by_cases(scope.code, test, x, by_flavour=True)


@means(isinstance)
def _is_instance(scope: Scope, x: Typed, classes: Typed) -> Typed:
    every = [
        option(scope, each)
        for each in (parts(classes) if isinstance(classes.kind, Record) else [classes])
    ]
    if not (metaclasses := set(map(type, every))) <= {type, abc.ABCMeta}:
        unsupported("this `isinstance`")
    if abc.ABCMeta in metaclasses:
        scope.objects.require_same_registrations()

    def test(own: Typed) -> Typed:
        return Typed(kinds.BOOL, (issubclass(_plain_type(own), tuple(every)),))  # type: ignore[arg-type]

    return by_cases(scope.code, test, x, by_flavour=True)


# `math` and `cmath`.


def _by_python(function: Callable[..., object], scope: Scope, *given: Typed) -> Typed:
    """A pure builtin, called on objects. An error exits, and Python raises it again."""
    samples = [numbers.number_of(x).types[0] for x in given]
    if (
        any(issubclass(kind, np.complexfloating) for kind in samples)
        and function.__module__ == "math"
    ):
        unsupported("a complex number that is taken as real")
    for number in (1, 0):
        try:
            kind = scope.guesses.kind_of(function(*(kind(number) for kind in samples)), function)
            break
        except (ArithmeticError, TypeError, ValueError):
            kind = None
    if not isinstance(kind, Numeric | Record):
        unsupported(f"`{function.__name__}` of these numbers")
    scope.require_room_to_keep()
    result = scope.call("call_builtin", scope.object(function), boxing.boxed(scope, record(given)))
    scope.code.check(negated(result.equals(0)))
    scope.keep(result)
    scope.weight += 1
    return boxing.unboxed(scope, result, kind)


def _from_library(name: str) -> Meaning:
    def call(scope: Scope, *given: Typed) -> Typed:
        if len(given) != 1 + (name in ("pow", "atan2", "fmod")) or not (
            name == "sqrt" or python_behaviour.calls_library(name)
        ):
            return _by_python(getattr(math, name), scope, *given)
        if any(numbers.number_of(x).element == "complex128" for x in given):
            unsupported("a complex number that is taken as real")
        first, *rest = (numbers.converted(scope, x, "float64", is_exact=True)[0] for x in given)
        result = (
            first.apply("sqrt")
            if name == "sqrt"
            else numbers.from_library(scope, name, first, *rest)
        )
        scope.check(
            functools.reduce(
                operator.and_, map(numbers.is_finite, (result, *rest, first)[: 1 + 2 * len(rest)])
            )
        )
        scope.weight += 2
        return Typed(kinds.FLOAT, (result,))

    return call


def _float_test(test: Callable[..., Word], kind: Numeric = kinds.BOOL) -> Meaning:
    return lambda scope, *given: Typed(
        kind, (test(*(numbers.assigned(scope, x, "float64")[0] for x in given)),)
    )


# These may take long, and so look for signals.
_LONG_ARITHMETIC = "factorial", "comb", "perm", "gcd", "lcm"

for _module in (math, cmath):
    for _function in vars(_module).values():
        if (
            isinstance(_function, types.BuiltinFunctionType)
            and _function.__name__ not in _LONG_ARITHMETIC
        ):
            CALLS.setdefault(_function, functools.partial(_by_python, _function))
for (
    _name
) in "sqrt exp log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh pow fmod".split():
    CALLS[getattr(math, _name)] = _from_library(_name)
CALLS |= {math.isnan: _float_test(numbers.is_nan), math.isfinite: _float_test(numbers.is_finite)}
CALLS[math.isinf] = _float_test(lambda x: x.apply("fabs").equals(math.inf))
CALLS[math.fabs] = _float_test(lambda x: x.apply("fabs"), kinds.FLOAT)
CALLS[math.copysign] = _float_test(lambda x, y: x.apply("copysign", y), kinds.FLOAT)
