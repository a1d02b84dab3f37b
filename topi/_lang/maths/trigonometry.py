"""Trigonometry for float32 and float64. Huge angles go to the C library."""

import math

import numpy as np

from ..._runtime.target import has_feature
from .coefficients import ASIN, ATAN, COS, HALF_PI, QUARTER_TURN, SHORT_QUARTER_TURN, SIN
from .exponentials import nearest_integer, polynomial
from .values import Value, from_library, unless_rare

_LARGEST_ANGLE = 2.0**20  # `QUARTER_TURN` leaves this many bits for the count.


def _odd(r: Value, table: dict[int, tuple[float, ...]]) -> Value:
    return (r * (r * r)).times_plus(polynomial(r * r, table), r)


def _reduced_in_float32(a: Value) -> tuple[Value, Value]:
    """Twice the lanes. It needs fused multiply-adds, which round each step only once."""
    count, turns = nearest_integer(a, 2 / math.pi)
    for part in SHORT_QUARTER_TURN[32]:
        a = count.call("fma", -part, a)
    return turns, a


def _reduced_in_float64(a: Value) -> tuple[Value, Value]:
    rest = a.to("float64")
    count, turns = nearest_integer(rest, 2 / math.pi)
    first, *parts, last = QUARTER_TURN[a.bits]
    rest, lost = count.times_plus(-first, rest), count * -last
    for part in parts:
        nearer = count.times_plus(-part, rest)
        rest, lost = nearer, lost + count.times_plus(-part, rest - nearer)
    return turns.to(f"int{a.bits}"), (rest + lost).to(a.element)


def _within_octant(x: Value) -> tuple[Value, Value, Value]:
    """The quarter turns in `|x|`, and the sine and cosine of the rest."""
    is_narrow = x.bits == 32 and has_feature("fma")
    turns, r = (_reduced_in_float32 if is_narrow else _reduced_in_float64)(abs(x))
    return turns, _odd(r, SIN), (r * r).times_plus(polynomial(r * r, COS), 1)


def _signed(x: Value, sign_bit: Value) -> Value:
    return (x.as_bits() ^ sign_bit & -(1 << x.bits - 1)).view(x.element)


def _or_huge(name: str, x: Value, usual: Value) -> Value:
    return unless_rare(usual, abs(x) > _LARGEST_ANGLE, from_library(name), x)


def sin(x: Value) -> Value:
    turns, sine, cosine = _within_octant(x)
    magnitude = (turns & 1).equals(0).pick(sine, cosine)
    return _or_huge("sin", x, _signed(magnitude, turns << x.bits - 2 ^ x.as_bits()))


def cos(x: Value) -> Value:
    turns, sine, cosine = _within_octant(x)
    magnitude = (turns & 1).equals(0).pick(cosine, sine)
    return _or_huge("cos", x, _signed(magnitude, turns + 1 << x.bits - 2))


def tan(x: Value) -> Value:
    turns, sine, cosine = _within_octant(x)
    even = (turns & 1).equals(0)
    ratio = even.pick(sine, cosine) / even.pick(cosine, sine)
    return _or_huge("tan", x, _signed(ratio, turns << x.bits - 1 ^ x.as_bits()))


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
