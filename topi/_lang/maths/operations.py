"""Elementwise operations with NumPy's names and meanings, by the kinds of number they take."""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._runtime.target import vector_bytes
from . import exponentials, powers, trigonometry
from .elements import HALVES, rounded
from .values import Value, as_complex, from_library, lane_by_lane, unless_rare


class MathsOperation(NamedTuple):
    emit: Callable[..., Value]
    cost: int  # Roughly, in vector additions.


# By name, and the kind of the last argument.
OPERATIONS: dict[tuple[str, str], MathsOperation] = {}


def _define(kinds: str, cost: int = 1, **emitters: Callable[..., Value]) -> None:
    for name, emit in emitters.items():
        OPERATIONS.update({(name, kind): MathsOperation(emit, cost) for kind in kinds})


def _same(x: Value) -> Value:
    return x


def _intrinsic(name: str) -> Callable[..., Value]:
    return lambda x, *others: x.call(name, *others)


def _compared(compare: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    def emit(a: Value, b: Value) -> Value:
        if a.kind == b.kind:
            return compare(a, b)
        signed, zero = a if a.kind == "i" else b, a.like(0).as_bits()  # int64 beside uint64.
        if_negative = compare(a, zero) if signed is a else compare(zero, b)
        return (signed < 0).pick(if_negative, compare(a.to("uint64"), b.to("uint64")))

    return emit


def _maximum(a: Value, b: Value) -> Value:
    return ((a > b) | a.is_nan()).pick(a, b)


def _minimum(a: Value, b: Value) -> Value:
    return ((a < b) | a.is_nan()).pick(a, b)


def _softplus(x: Value, beta: Value, threshold: Value) -> Value:
    scaled = beta * x
    smooth = scaled.at_least(0) + exponentials.log1p(exponentials.exp(-abs(scaled)))
    return (scaled > threshold).pick(x, smooth / beta)


def _clamp(x: Value, low: Value, high: Value) -> Value:
    """A value that equals a bound stays as it is, so a zero keeps its sign."""
    return _minimum(high, _maximum(low, x))


def _sign(x: Value) -> Value:
    return (x > 0).pick(1, (x < 0).pick(-1, x.equals(0).pick(0, x)))


def _fits_shift(a: Value, b: Value) -> Value:
    return b.to(f"uint{b.bits}") < a.bits


def _right_shift(a: Value, b: Value) -> Value:
    return _fits_shift(a, b).pick(a >> b, a >> a.bits - 1 if a.kind == "i" else 0)


def _short_quotient(a: Value, b: Value) -> Value:
    """For 64-bit integers below 2**51, which AVX2 cannot convert, but a float's last bits hold."""
    shift = a.view("float64").like(1.5 * 2.0**52)
    top, bottom = ((x + shift.view(a.element)).view("float64") - shift for x in (a, b))
    return ((top / bottom).call("trunc") + shift).view(a.element) - shift.view(a.element)


def _truncated_quotient(a: Value, b: Value) -> Value:
    """Dividing floats is exact for small integers, and has vectors. A zero `b` counts as one."""
    b = b.equals(0).pick(1, b)
    if a.bits <= 16:
        return (a.to("float32") / b.to("float32")).to("int32").to(a.element)
    flips = b.equals(-1) if a.kind == "i" else None  # The least integer over -1 would overflow.
    b = b if flips is None else flips.pick(1, b)
    if a.bits == 32:
        quotient = (a.to("float64") / b.to("float64")).to(a.element)
    else:
        large = (abs(a) | abs(b)).to("uint64") >= 1 << 51
        quotient = unless_rare(_short_quotient(a, b), large, operator.truediv, a, b)
    return quotient if flips is None else flips.pick(-a, quotient)


def _floor_divmod(a: Value, b: Value) -> tuple[Value, Value]:
    if a.kind != "f":
        quotient = _truncated_quotient(a, b)
        rest = b.equals(0).pick(0, a - quotient * b)
        lower = rest.differs(0) & (rest < 0).differs(b < 0)
        return b.equals(0).pick(0, quotient - lower.to(a.element)), lower.pick(rest + b, rest)
    rest = _float_remainder(a, b)
    lower = rest.differs(0) & (rest < 0).differs(b < 0)
    quotient = (a - rest) / b - lower.to(a.element)
    whole = quotient.call("floor")
    whole = (quotient - whole > 0.5).pick(whole + 1, whole)
    whole = quotient.equals(0).pick(a.like(0).call("copysign", a / b), whole)
    rest = rest.equals(0).pick(a.like(0).call("copysign", b), lower.pick(rest + b, rest))
    return b.equals(0).pick(a / b, whole), rest


def _float_remainder(a: Value, b: Value) -> Value:
    """Wrapping a coordinate around seldom takes off more than one period, which is exact."""
    size, period = abs(a), abs(b)
    usual = (size < period).pick(size, size - period).call("copysign", a)
    return unless_rare(usual, ~(size < period * 2), from_library("fmod"), a, b)


def _integer_power(base: Value, exponent: Value) -> Value:
    from .numba_types import value_type  # Only the operators' kernels need this, and Numba.
    from .scalars import emit_binary

    def power(a: Value, b: Value) -> Value:
        return a.of(emit_binary(None, a.builder, "pow", value_type(a.element), a.ir, b.ir))

    return lane_by_lane(power, base, exponent)


def _nearest_hypot(root: Value, x: Value, y: Value) -> Value:
    """The rounded squares can leave `root` one place off, even where the result is exact.

    Its square's excess is worked out from its gap to a side, so that nothing large cancels.
    """
    long, short = abs(x).at_least(abs(y)), abs(x).at_most(abs(y))
    to_long, to_short = root - long, root - short
    excess = (root <= short * 2).pick(
        long * (to_short * 2 - long) + to_short * (to_short - (long - short) * 2),
        to_long * 2 * (long - short * 2) + short * (to_long * 4 - short) + to_long * to_long,
    )
    bits = root.as_bits()
    limit = root * (root - (bits - 1).view(root.element))
    return (bits - (excess > limit).to("int64") + (excess < -limit).to("int64")).view(root.element)


def _hypot(a: Value, b: Value) -> Value:
    x, y = a.to("float64"), b.to("float64")
    square = x.times_plus(x, y * y)
    rare = ~(square < math.inf) | ((square < 1e-290) & (a.differs(0) | b.differs(0)))
    root = square.call("sqrt") if a.bits == 32 else _nearest_hypot(square.call("sqrt"), x, y)
    # Always in float64, since Windows has no symbol `hypotf`.
    return unless_rare(root, rare, from_library("hypot"), x, y).to(a.element)


def _position(index: Value, n: Value, stride: Value) -> Value:
    """It was checked, but another thread may have changed it since."""
    return (index < 0).pick(index + n, index).to("uint64").at_most((n - 1).to("uint64")).to(
        "int64"
    ) * stride


def _by_parts(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: as_complex(*map(function, *(z.parts for z in values)))


def _complex_product(z: Value, w: Value) -> Value:
    (a, b), (c, d) = z.parts, w.parts
    return as_complex(a.times_plus(c, -(b * d)), a.times_plus(d, b * c))  # Fused as NumPy's is.


def _complex_quotient(z: Value, w: Value) -> Value:
    """Smith's method, as in NumPy."""
    (a, b), (c, d) = z.parts, w.parts
    wide = abs(c) >= abs(d)
    large, small = wide.pick(c, d), wide.pick(d, c)
    ratio = small / large
    scale, zero = 1 / (large + small * ratio), c.equals(0) & d.equals(0)
    real = wide.pick(a + b * ratio, a * ratio + b) * scale
    imaginary = wide.pick(b - a * ratio, b * ratio - a) * scale
    return as_complex(zero.pick(a / abs(c), real), zero.pick(b / abs(c), imaginary))


def _complex_exp(z: Value) -> Value:
    a, b = z.parts
    large = a > 80  # The factor may overflow where the product does not.
    factor = exponentials.exp(large.pick(a * 0.5, a))
    again, endless = large.pick(factor, 1), abs(a).equals(math.inf) & ~(abs(b) < math.inf)
    real = endless.pick(factor, factor * trigonometry.cos(b) * again)
    imaginary = (endless & (a < 0)).pick(
        factor.call("copysign", b), factor * trigonometry.sin(b) * again
    )
    return as_complex(real, b.equals(0).pick(b, imaginary))


def _complex_extreme(beats: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    """By the real parts, then the imaginary ones. The first with a NaN wins."""

    def emit(z: Value, w: Value) -> Value:
        (a, b), (c, d) = z.parts, w.parts
        first = (beats(a, c) & ~d.is_nan()) | (a.equals(c) & (beats(b, d) | b.equals(d)))
        return (first | a.is_nan() | b.is_nan()).pick(z, w)

    return emit


def _least_pair(z: Value, w: Value) -> Value:
    """Each is a value and a position. NaN is the least value. The lesser position wins a tie."""
    (a, i), (b, j) = z.parts, w.parts
    beats, is_beaten = (a < b) | (a.is_nan() & ~b.is_nan()), (b < a) | (b.is_nan() & ~a.is_nan())
    return (beats | (~is_beaten & (i < j))).pick(z, w)


def _saturated(x: Value, element: str) -> Value:
    limits = np.iinfo(element)
    above = x >= float(limits.max) + 1
    inside = (above | x.is_nan()).pick(0, x.at_least(limits.min))
    return above.pick(limits.max, inside.to(element))


def _rounded_to_odd(x: Value) -> Value:
    """A float64 as a float32 that rounds to the same float16."""
    dropped = (1 << 29) - 1
    sticky = (x.as_bits() & dropped).differs(0).to("int64") << 29
    return (x.as_bits() & ~dropped | sticky).view("float64").to("float32")


def cast(x: Value, element: str) -> Value:
    """Convert as NumPy does. A float that does not fit an integer saturates, and NaN gives 0."""
    if element.startswith("complex"):
        part = np.finfo(element).dtype.name
        real, *rest = (each.to(part) for each in (x.parts if x.kind == "c" else [x]))
        return as_complex(real, rest[0] if rest else real.like(0))
    if x.kind == "c":
        real, imaginary = x.parts
        return real.to("bool") | imaginary.to("bool") if element == "bool" else cast(real, element)
    if element in HALVES:
        exact = element == "float16" and x.element == "float64"
        x = _rounded_to_odd(x) if exact else x.to("float32")
        return x.of(rounded(x.builder, element, x.ir))
    return _saturated(x, element) if x.kind == "f" and "int" in element else x.to(element)


# fmt: off
_define("biufc", positive=_same, where=Value.pick)
_define("biuf", conjugate=_same, absolute=abs, maximum=_maximum, minimum=_minimum,
        clip=lambda x, low, high: _minimum(_maximum(x, low), high), clamp=_clamp,
        fmax=lambda a, b: ((a > b) | b.is_nan()).pick(a, b),
        fmin=lambda a, b: ((a < b) | b.is_nan()).pick(a, b),
        relu=lambda x: (x <= 0).pick(0, x), isnan=Value.is_nan,
        equal=_compared(Value.equals), not_equal=_compared(Value.differs),
        less=_compared(operator.lt), less_equal=_compared(operator.le),
        greater=_compared(operator.gt), greater_equal=_compared(operator.ge),
        logical_not=lambda x: ~x.to("bool"),
        logical_and=lambda a, b: a.to("bool") & b.to("bool"),
        logical_or=lambda a, b: a.to("bool") | b.to("bool"),
        logical_xor=lambda a, b: a.to("bool") ^ b.to("bool"))
_define("b", add=operator.or_, multiply=operator.and_)
_define("biu", bitwise_and=operator.and_, bitwise_or=operator.or_, bitwise_xor=operator.xor,
        invert=operator.invert, floor=_same, ceil=_same, trunc=_same, round=_same,
        isinf=lambda x: x.differs(x), isfinite=lambda x: x.equals(x))
_define("iuf", add=operator.add, subtract=operator.sub, multiply=operator.mul, sign=_sign,
        negative=operator.neg, square=lambda x: x * x, cube=lambda x: x * x * x,
        leaky_relu=lambda x, alpha: (x > 0).pick(x, x * alpha))
_define("iuf", 30, floor_divide=lambda a, b: _floor_divmod(a, b)[0],
        remainder=lambda a, b: _floor_divmod(a, b)[1])
_define("iu", left_shift=lambda a, b: _fits_shift(a, b).pick(a << b, 0), right_shift=_right_shift)
_define("iu", 30, fmod=lambda a, b: b.equals(0).pick(0, a - _truncated_quotient(a, b) * b))
_define("iu", 100, power=_integer_power)
_define("i", 10, position=_position)
_define("f", 1, fabs=abs, complex=as_complex,
        **{name: _intrinsic(name) for name in ("floor", "ceil", "trunc")},
        rint=_intrinsic("rint"), round=_intrinsic("rint"), copysign=_intrinsic("copysign"),
        signbit=lambda x: x.as_bits() < 0,
        isinf=lambda x: abs(x).equals(math.inf), isfinite=lambda x: abs(x) < math.inf,
        **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180)),
        **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi)))
_define("f", 12, divide=operator.truediv, reciprocal=lambda x: 1 / x, sqrt=_intrinsic("sqrt"),
        rsqrt=lambda x: 1 / x.call("sqrt"), hypot=_hypot, fmod=_float_remainder)
_define("f", 30, lifted_exp=exponentials.lifted_exp)
_define("f", 3, rescaled=lambda x, mean, factor, shift: (x - mean) * factor + shift)
_define("f", 80, softplus=_softplus)
_define("f", 200, damped=lambda x, sums, alpha, bias, beta:
        x / powers.power(bias + alpha * sums, beta))
_define("f", 30, **{name: getattr(exponentials, name) for name in
                    "exp exp2 expm1 sinh cosh tanh sigmoid log log2 log10 log1p".split()})
_define("f", 50, **{name: getattr(trigonometry, name) for name in
                    "sin cos tan arcsin arccos arctan arctan2".split()},
        **{name: getattr(exponentials, name) for name in "erf arcsinh arccosh arctanh".split()})
_define("f", 200, logaddexp=exponentials.logaddexp)
_define("f", 90, power=powers.power)
_define("f", 50, cbrt=powers.cbrt)
_define("c", 4, add=_by_parts(operator.add), subtract=_by_parts(operator.sub),
        negative=_by_parts(operator.neg), multiply=_complex_product,
        square=lambda z: _complex_product(z, z),
        conjugate=lambda z: as_complex(z.parts[0], -z.parts[1]),
        real=lambda z: z.parts[0], imag=lambda z: z.parts[1],
        equal=lambda z, w: operator.and_(*map(Value.equals, z.parts, w.parts)),
        not_equal=lambda z, w: operator.or_(*map(Value.differs, z.parts, w.parts)),
        isnan=lambda z: operator.or_(*map(Value.is_nan, z.parts)),
        maximum=_complex_extreme(operator.gt), minimum=_complex_extreme(operator.lt))
_define("c", 8, least_pair=_least_pair)
_define("c", 130, exp=_complex_exp)
_define("c", 40, divide=_complex_quotient, absolute=lambda z: _hypot(*z.parts))
# fmt: on


def is_long_chain(cost: int) -> bool:
    """Whether a function takes so many steps in turn that two vectors at once are quicker.

    Only AVX-512 has the registers (`python -m bench elementwise`).
    """
    return cost >= 50 and vector_bytes() == 64


def kind_of(element: str) -> str:
    return "f" if element in HALVES else np.dtype(element).kind
