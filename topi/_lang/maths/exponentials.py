"""exp, log and the functions built on them, for float32 and float64, with no branch.

`python -m bench accuracy` measures their errors.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._runtime.target import has_feature
from ..hints import Scalar
from .coefficients import ERF, ERFC, EXP, LN2, LOG, LOG2_E, LOG10_2, LOG10_E, TANH_P, TANH_Q
from .values import Value, with_shortcut


def polynomial(x: Value, table: dict[int, Any]) -> Value:
    first, *rest = table[x.bits]
    total = x.like(first)
    for coefficient in rest:
        total = total.times_plus(x, coefficient)
    return total


def nearest_integer(x: Value, factor: float) -> tuple[Value, Value]:
    """`x * factor`, rounded, as a float and as an integer. It must be small beside the mantissa."""
    shift = x.like(1.5 * 2.0 ** np.finfo(x.element).nmant)
    shifted = x.times_plus(factor, shift)
    return shifted - shift, shifted.as_bits() - shift.as_bits()


def _power_of_two(n: Value) -> Value:
    info = np.finfo(f"float{n.bits}")
    return (n + (info.maxexp - 1) << info.nmant).view(info.dtype.name)


def scaled(x: Value, n: Value) -> Value:
    """`x * 2**n`, in two steps, so that subnormal and infinite results are within reach."""
    return x * _power_of_two(n >> 1) * _power_of_two(n - (n >> 1))


def scaled_to_normal(x: Value, n: Value) -> Value:
    """The same, for a result that is neither."""
    return (x.as_bits() + (n << np.finfo(x.element).nmant)).view(x.element)


def has_normal_exp(x: Value) -> Value:
    return abs(x) < -(np.finfo(x.element).minexp + 1) * math.log(2)


def exp_limits(x: Value) -> tuple[float, float]:
    """Beyond these, exp is zero, and half of it is infinite."""
    info = np.finfo(x.element)
    return (info.minexp - info.nmant - 1) * math.log(2), (info.maxexp + 2) * math.log(2)


def _small_expm1(r: Value) -> Value:
    return (r * r).times_plus(polynomial(r, EXP), r)


def _exp_parts(x: Value, is_ln2_split: bool = True) -> tuple[Value, Value]:
    """`q, n` such that `exp(x) = (1 + q) * 2**n`."""
    count, n = nearest_integer(x, 1 / math.log(2))
    for part in LN2[x.bits] if is_ln2_split else [math.log(2)]:
        x = count.times_plus(-part, x)
    return _small_expm1(x), n


def exp(x: Value) -> Value:
    def usual() -> Value:
        q, n = _exp_parts(x)
        return scaled_to_normal(q + 1, n)

    def anywhere() -> Value:
        low, high = exp_limits(x)
        vanishes = x < low  # Arithmetic that underflows is slow, and masks of -inf are common.
        q, n = _exp_parts(vanishes.pick(0, x.at_most(high)))
        return vanishes.pick(0, scaled(q + 1, n))

    return with_shortcut(has_normal_exp(x), usual, anywhere)


_LIFT_BITS = 64
LIFT = 2.0**_LIFT_BITS


def lifted_exp(x: Value) -> Value:
    """`exp(x) * LIFT` for `x <= 0`. It is never subnormal, so one step scales it."""
    # Float32 has ln 2 to 2e-9. That costs a tenth of what the rounding of `x`, a difference, can.
    q, n = _exp_parts(x, is_ln2_split=x.bits == 64 or not has_feature("fma"))
    scale = _power_of_two(n + _LIFT_BITS)
    return (x < exp_limits(x)[0]).pick(0, scale.times_plus(q, scale))


def exp2(x: Value) -> Value:
    low, high = (limit / math.log(2) for limit in exp_limits(x))
    x = x.at_least(low - 1).at_most(high)
    count, n = nearest_integer(x, 1)
    return scaled(_small_expm1((x - count) * math.log(2)) + 1, n)


def _less_one(q: Value, n: Value) -> Value:
    scale = _power_of_two(n)
    return scale.times_plus(q, scale - 1)


_FLAT = 40  # From here on, 1 is lost beside exp(x) in either width.


def expm1(x: Value) -> Value:
    q, n = _exp_parts(x.at_least(-_FLAT).at_most(exp_limits(x)[1]))
    return (x > _FLAT).pick(scaled(q + 1, n), _less_one(q, n)).call("copysign", x)


def _tanh_by_exp(a: Value) -> Value:
    doubled = (a * 2).at_most(_FLAT)
    count, n = nearest_integer(doubled, 1 / math.log(2))
    # One part of ln 2 does, since tanh flattens faster than that part's error grows.
    grown = _less_one(_small_expm1(count.times_plus(-math.log(2), doubled)), n)
    return grown / (grown + 2)


def _tanh_by_halving(a: Value) -> Value:
    """With `n / d = 2 * tanh(a / 2)`, it is `n * d / (n * d + (d - n / 2)**2)`.

    That never passes 1, and hides the short ratio's error near it. With `d` held less one, no
    float32 is off by more than 3.95 ulp, if products and sums are rounded together.
    """
    a = a.at_most(9.1)  # Float32 is flat from there on.
    square = a * a
    n = (a * square).times_plus(polynomial(square, TANH_P), a)
    d_less_one = square * polynomial(square, TANH_Q)
    product, gap = n.times_plus(d_less_one, n), n.times_plus(-0.5, d_less_one) + 1
    return product / gap.times_plus(gap, product)


def tanh(x: Value) -> Value:
    size = (_tanh_by_halving if x.bits == 32 and has_feature("fma") else _tanh_by_exp)(abs(x))
    return (size.as_bits() | x.as_bits() ^ abs(x).as_bits()).view(x.element)


def sinh(x: Value) -> Value:
    def near(q: Value, n: Value) -> Value:
        grown = _less_one(q, n)
        return (grown + grown / (grown + 1)) * 0.5

    def anywhere() -> Value:
        q, n = _exp_parts(abs(x).at_most(exp_limits(x)[1]))
        return (abs(x) > _FLAT).pick(scaled(q + 1, n - 1), near(q, n))

    size = with_shortcut(abs(x) <= _FLAT, lambda: near(*_exp_parts(abs(x))), anywhere)
    return size.call("copysign", x)


def cosh(x: Value) -> Value:
    q, n = _exp_parts(abs(x).at_most(exp_limits(x)[1]))
    half = scaled(q + 1, n - 1)
    return half + 0.25 / half


def sigmoid(x: Value) -> Value:
    small = exp(-abs(x))
    return (x < 0).pick(small, 1) / (small + 1)


def erf(x: Value) -> Value:
    a = abs(x).at_most(6)
    q, n = _exp_parts(-(a * a))
    far = 1 - (q + 1) * _power_of_two(n) * polynomial((a - 2) / (a + 2), ERFC)
    return (a < 1).pick(a.times_plus(polynomial(a * a, ERF), a), far).call("copysign", x)


def is_normal(x: Value) -> Value:
    """Positive, finite and not subnormal."""
    info, bits = np.finfo(x.element), x.view(f"uint{x.bits}")
    return bits - (1 << info.nmant) < 2 * (info.maxexp - 1) << info.nmant


def exponent_and_fraction(x: Value) -> tuple[Value, Value]:
    """`n, f` such that a normal `x` is `2**n * (1 + f)`, with `1 + f` within a factor √2 of 1."""
    places, start = np.finfo(x.element).nmant, x.like(math.sqrt(0.5)).as_bits()
    bits = x.as_bits() - start
    n = (bits >> places) if has_feature("avx512dq") else (bits >> places).to("int32")
    return n.to(x.element), ((bits & (1 << places) - 1) + start).view(x.element) - 1


def _logarithm(x: Value, combine: Callable[[Value, Value, Value], Value]) -> Value:
    """`combine` takes `n, f, tail` such that `log(x) = n * log(2) + f + tail`."""

    def of_parts(n: Value, f: Value) -> Value:
        s = f / (f + 2)  # log(1 + f) = 2 * atanh(s), and 2 * s = f - s * f.
        return combine(n, f, s * (s * s * 2).times_plus(polynomial(s * s, LOG), -f))

    def anywhere() -> Value:
        info = np.finfo(x.element)
        n, f = exponent_and_fraction((subnormal := x < info.tiny).pick(x * 2.0**info.nmant, x))
        usual = of_parts(n - subnormal.pick(x.like(info.nmant), 0), f)
        edge = x.equals(0).pick(-math.inf, (x < 0).pick(math.nan, x))
        return ((x > 0) & (x < math.inf)).pick(usual, edge)

    return with_shortcut(is_normal(x), lambda: of_parts(*exponent_and_fraction(x)), anywhere)


def _natural(n: Value, f: Value, tail: Value) -> Value:
    high, low = LN2[f.bits]
    return n.times_plus(high, f + n.times_plus(low, tail))


def log(x: Value) -> Value:
    return _logarithm(x, _natural)


def _rebased(x: Value, of_two: tuple[Scalar, ...], of_e: tuple[Scalar, ...]) -> Value:
    """Precise enough to be exact at powers of the base."""

    def combine(n: Value, f: Value, tail: Value) -> Value:
        low = f.times_plus(of_e[1], n * of_two[1]) if of_two[1] else f * of_e[1]
        return n.times_plus(of_two[0], f.times_plus(of_e[0], tail.times_plus(of_e[0], low)))

    return _logarithm(x, combine)


def log2(x: Value) -> Value:
    return _rebased(x, (1, 0), LOG2_E[x.bits])


def log10(x: Value) -> Value:
    return _rebased(x, LOG10_2[x.bits], LOG10_E[x.bits])


_HUGE = 2.0**60  # From here on, 1 is lost beside it, and its square nears float32's limit.


def _log1p_of_nonzero(x: Value) -> Value:
    """What `x + 1` loses is tiny, so a rough inverse, made from the bits alone, can weigh it."""
    whole = x + 1
    inverse = (x.like(1).as_bits() * 2 - whole.at_most(_HUGE).as_bits()).view(x.element)
    lost = (x - (whole - 1)) * inverse
    return _logarithm(whole, lambda n, f, tail: _natural(n, f, tail + lost))


def log1p(x: Value) -> Value:
    return x.equals(0).pick(x, _log1p_of_nonzero(x))


def _log1p_or_doubled(near: Value, x: Value) -> Value:
    """`log1p(near)`, or `log(2 * x)` for a huge `x`, whose square could overflow."""
    return _log1p_of_nonzero((x > _HUGE).pick(x, near)) + (x > _HUGE).pick(x.like(math.log(2)), 0)


def arcsinh(x: Value) -> Value:
    a = abs(x)
    return _log1p_or_doubled(a + a * a / (a.times_plus(a, 1).call("sqrt") + 1), a).call(
        "copysign", x
    )


def arccosh(x: Value) -> Value:
    t = x - 1
    return (x < 1).pick(math.nan, _log1p_or_doubled(t + t.times_plus(t, t * 2).call("sqrt"), x))


def arctanh(x: Value) -> Value:
    a = abs(x)
    return (_log1p_of_nonzero(a * 2 / (1 - a)) * 0.5).call("copysign", x)


def logaddexp(x: Value, y: Value) -> Value:
    a, b = x.to("float64"), y.to("float64")
    gap = a.equals(b).pick(0, -abs(a - b))
    return (a.at_least(b) + log1p(exp(gap))).to(x.element)
