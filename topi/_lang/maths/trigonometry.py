"""Trigonometry for float32 and float64. Huge angles go to the C library."""

import math
from collections.abc import Callable

import numpy as np

from ..._runtime.target import has_feature
from .coefficients import ASIN, ATAN, COS, HALF_PI, QUARTER_TURN, SHORT_QUARTER_TURN, SIN
from .exponentials import nearest_integer, polynomial
from .values import Value, from_library, unless_rare, with_shortcut

_LARGEST_ANGLE = 2.0**20  # `QUARTER_TURN` leaves this many bits for the count.
_LARGEST_SMALL_ANGLE = 2.0**14  # Beyond it, a count in float32 would leave too large a rest.


def _odd(r: Value, table: dict[int, tuple[float, ...]]) -> Value:
    return (r * (r * r)).times_plus(polynomial(r * r, table), r)


def _reduced_in_float32(a: Value) -> tuple[Value, Value]:
    """Twice the lanes, for fused multiply-adds that round each step only once."""
    count, turns = nearest_integer(a, 2 / math.pi)
    for part in SHORT_QUARTER_TURN[32]:
        a = count.call("fma", -part, a)
    return turns, a


def _reduced_in_float64(x: Value) -> tuple[Value, Value]:
    rest = x.to("float64")
    count, turns = nearest_integer(rest, 2 / math.pi)
    first, *parts, last = QUARTER_TURN[x.bits]
    rest, lost = count.times_plus(-first, rest), count * -last
    for part in parts:
        nearer = count.times_plus(-part, rest)
        rest, lost = nearer, lost + count.times_plus(-part, rest - nearer)
    return turns.to(f"int{x.bits}"), (rest + lost).to(x.element)


def _periodic(name: str, x: Value, combine: Callable[[Value, Value, Value], Value]) -> Value:
    """`combine` takes the quarter turns in `|x|`, and the sine and cosine of the rest."""
    a = abs(x)

    def of_reduced(turns: Value, r: Value) -> Value:
        return combine(turns, _odd(r, SIN), (r * r).times_plus(polynomial(r * r, COS), 1))

    def anywhere(reduced: tuple[Value, Value]) -> Value:
        return unless_rare(of_reduced(*reduced), a > _LARGEST_ANGLE, from_library(name), x)

    if x.bits == 64 or not has_feature("fma"):
        return anywhere(_reduced_in_float64(a))
    is_small, small = ~(a > _LARGEST_SMALL_ANGLE), _reduced_in_float32(a)

    def mixed() -> Value:
        turns, r = map(is_small.pick, small, _reduced_in_float64(a))
        return anywhere((turns, r))

    return with_shortcut(is_small, lambda: of_reduced(*small), mixed)


def _signed(x: Value, sign_bit: Value) -> Value:
    return (x.as_bits() ^ sign_bit & -(1 << x.bits - 1)).view(x.element)


def sin(x: Value) -> Value:
    def combine(turns: Value, sine: Value, cosine: Value) -> Value:
        return _signed((turns & 1).equals(0).pick(sine, cosine), turns << x.bits - 2 ^ x.as_bits())

    return _periodic("sin", x, combine)


def cos(x: Value) -> Value:
    def combine(turns: Value, sine: Value, cosine: Value) -> Value:
        return _signed((turns & 1).equals(0).pick(cosine, sine), turns + 1 << x.bits - 2)

    return _periodic("cos", x, combine)


def tan(x: Value) -> Value:
    def combine(turns: Value, sine: Value, cosine: Value) -> Value:
        even = (turns & 1).equals(0)
        ratio = even.pick(sine, cosine) / even.pick(cosine, sine)
        return _signed(ratio, turns << x.bits - 1 ^ x.as_bits())

    return _periodic("tan", x, combine)


def _quarter_turns_plus(turns: Value, angle: Value) -> Value:
    high, low = HALF_PI[angle.bits]
    return turns.times_plus(high, turns.times_plus(low, angle))


def _arcsin_parts(x: Value) -> tuple[Value, Value]:
    """Whether `|x|` is near 1, and then its arccosine; if not, its arcsine."""
    steep = abs(x) > 0.5
    square = steep.pick((1 - abs(x)) * 0.5, x * x)
    r = steep.pick(square.call("sqrt"), abs(x))
    angle = (r * square).times_plus(polynomial(square, ASIN), r)
    return steep, steep.pick(angle * 2, angle)


def arcsin(x: Value) -> Value:
    steep, angle = _arcsin_parts(x)
    return steep.pick(_quarter_turns_plus(x.like(1), -angle), angle).call("copysign", x)


def arccos(x: Value) -> Value:
    steep, angle = _arcsin_parts(x)
    turns = steep.pick((x < 0).pick(x.like(2), 0), 1)
    return _quarter_turns_plus(turns, angle.call("copysign", steep.pick(x, -x)))


def _arctan_parts(rise: Value, run: Value) -> tuple[Value, Value]:
    """Quarter turns and a small angle, for a point in the first quadrant."""
    slope = math.tan(math.pi / 8)
    steep, middle = rise * slope > run, rise > run * slope
    top = steep.pick(-run, middle.pick(rise - run, rise))
    bottom = steep.pick(rise, middle.pick(rise + run, run))
    return steep.pick(1, middle.pick(rise.like(0.5), 0)), _odd(top / bottom, ATAN)


def arctan(x: Value) -> Value:
    return _quarter_turns_plus(*_arctan_parts(abs(x), x.like(1))).call("copysign", x)


def arctan2(y: Value, x: Value) -> Value:
    turns, angle = _arctan_parts(abs(y), abs(x))
    left, size, info = x < 0, abs(y) + abs(x), np.finfo(x.element)
    usual = _quarter_turns_plus(left.pick(2 - turns, turns), left.pick(-angle, angle))
    rare = (size < info.tiny / info.eps) | (size > info.max)
    return unless_rare(usual.call("copysign", y), rare, from_library("atan2"), y, x)
