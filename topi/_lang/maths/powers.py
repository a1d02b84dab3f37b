"""Powers and cube roots. An exact result is found, since they work with more than its digits.

A number in two parts is `high + low`. A fused multiply-add gives the low part of a product.
"""

import math

import numpy as np

from ..._runtime.target import has_feature
from .coefficients import EXP, LN2, LOG_TAIL, TWO_THIRDS
from .exponentials import (
    exp_limits,
    exponent_and_fraction,
    has_normal_exp,
    is_normal,
    nearest_integer,
    polynomial,
    scaled,
    scaled_to_normal,
)
from .values import Value, from_library, lane_by_lane, unless_rare, with_shortcut


def _product(a: Value, b: Value) -> tuple[Value, Value]:
    return (high := a * b), a.call("fma", b, -high)


def _sum(larger: Value, smaller: Value) -> tuple[Value, Value]:
    return (high := larger + smaller), larger - high + smaller


def _precise_log(x: Value) -> tuple[Value, Value]:
    """Of a normal `x`, in two parts. A large exponent magnifies its error several hundredfold."""
    n, f = exponent_and_fraction(x)
    inverse = 1 / (f + 2)
    s = f * inverse  # log(1 + f) = 2 * atanh(s).
    s_low = (-s).call("fma", f, s.times_plus(-2, f)) * inverse
    square, square_low = _product(s, s)
    cube, cube_low = _product(square, s)
    third, third_low = _product(cube, x.like(TWO_THIRDS[x.bits][0]))
    series = square.times_plus(polynomial(square, LOG_TAIL), TWO_THIRDS[x.bits][1])
    low = s.times_plus(square_low, cube_low).times_plus(2 / 3, third_low)
    low = square.times_plus(s_low, s_low).times_plus(2, n.times_plus(LN2[x.bits][1], low))
    first, first_low = _sum(n * LN2[x.bits][0], s + s)
    high, high_low = _sum(first, third)
    return high, cube.times_plus(series, low + (first_low + high_low))


def _precise_exp(high: Value, low: Value) -> tuple[Value, Value]:
    """A fraction, and the power of two that it lacks."""
    count, n = nearest_integer(high + low, 1 / math.log(2))
    ln2, ln2_low = LN2[high.bits]
    r, r_low = _sum(count.times_plus(-ln2, high), count.times_plus(-ln2_low, low))
    start, start_low = _sum(r.like(1), r)
    rest = (r * r).times_plus(polynomial(r, EXP), r_low.times_plus(start, start_low))
    return start + rest, n


def power(x: Value, y: Value) -> Value:
    """The C library takes negative and subnormal bases, NaNs and infinities."""
    if not has_feature("fma"):
        return lane_by_lane(from_library("pow"), x, y)
    log, log_low = _precise_log(x)
    high, low = _product(y, log)
    low = y.times_plus(log_low, low)
    (least, most), exponent = exp_limits(x), high + low
    fraction, n = _precise_exp(high, low)

    def anywhere() -> Value:
        vanishes = x.as_bits().equals(0) & (y > 0)
        bounded = (exponent > most).pick(math.inf, scaled(fraction, n))
        bounded = (vanishes | (exponent < least)).pick(0, bounded)
        is_rare = ~vanishes & (~is_normal(x) | exponent.is_nan())
        return unless_rare(bounded, is_rare, from_library("pow"), x, y)

    is_plain = is_normal(x) & has_normal_exp(exponent)
    return with_shortcut(is_plain, lambda: scaled_to_normal(fraction, n), anywhere)


def _rough_cbrt(a: Value) -> tuple[Value, Value]:
    """Of a normal `a`, to over half of its digits; and the inverse of that root's square."""
    half, bits = a.bits // 2, a.view(f"uint{a.bits}")
    # A float's bits are nearly its logarithm. The offset centres the error of that.
    start = int(
        (4 / 3 * (np.finfo(a.element).maxexp - 1) - 0.0662) * 2 ** np.finfo(a.element).nmant
    )
    inverse = (start - (bits >> half) * ((1 << half) // 3)).view(a.element)
    # Each is the start of the series for (1 - error) ** (-1 / 3).
    for series in [(14 / 81, 2 / 9, 1 / 3), (1 / 3,)][: a.bits // 32]:
        error = (a * inverse).times_plus(-(inverse * inverse), 1)
        inverse = (inverse * error).times_plus(polynomial(error, {a.bits: series}), inverse)
    return a * (inverse * inverse), inverse * inverse


def _cbrt_of_normal(a: Value) -> Value:
    rough, inverse_square = _rough_cbrt(a)
    if has_feature("fma"):  # One of Newton's steps, from the exact gap between the cubes.
        square, square_low = _product(rough, rough)
        gap = (-square_low).times_plus(rough, (-square).call("fma", rough, a))
        return gap.times_plus(inverse_square * (1 / 3), rough)
    dropped = np.finfo(a.element).nmant // 2 + 1  # Halley's, from a root whose square is exact.
    rough = (rough.as_bits() >> dropped << dropped).view(a.element)
    other = a / (rough * rough)
    return rough.times_plus((other - rough) / (rough + rough + other), rough)


def cbrt(x: Value) -> Value:
    a, places = abs(x), np.finfo(x.element).nmant + 1
    least = float(np.finfo(x.element).tiny) * 2.0**places  # Below it, the gap would lose digits.

    def anywhere() -> Value:
        root = _cbrt_of_normal((a < least).pick(a * 8.0**places, a))
        root = (a < least).pick(root * 0.5**places, root)
        return ((a > 0) & (a < math.inf)).pick(root, a)

    is_plain = (a >= least) & (a < math.inf)
    return with_shortcut(is_plain, lambda: _cbrt_of_normal(a), anywhere).call("copysign", x)
