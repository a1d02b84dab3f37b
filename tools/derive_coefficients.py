"""Write topi/_lang/maths/coefficients.py: `python tools/derive_coefficients.py`. Needs mpmath.

Each polynomial is the shortest Chebyshev fit whose error is within its share of an ulp.
"""

from pathlib import Path

import mpmath as mp
import numpy as np

mp.mp.dps = 100
TARGET = Path(__file__).parent.parent / "topi" / "_lang" / "maths" / "coefficients.py"


def odd(function):
    """P for `function(r) = r + r**3 * P(r**2)`."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def scaled_erfc(t):
    a = 2 * (1 + t) / (1 - t)
    return mp.erfc(a) * mp.exp(a * a)


# A reduced argument can be rounded a little past its range, so those ranges have a margin.
HALF_LN2, QUARTER_PI = 0.347, 0.7865

# Name: (meaning, function, interval, the most by which its error is multiplied in the result).
# fmt: off
POLYNOMIALS = {
    "EXP": ("exp(r) = 1 + r + r**2 * P(r)", lambda r: (mp.expm1(r) - r) / r**2, (-HALF_LN2, HALF_LN2 + 1e-9), 0.4),
    "LOG": ("atanh(s) = s + s**3 * P(s**2)", odd(mp.atanh), (0, 0.0295), 0.03),
    "LOG_TAIL": ("2 * atanh(s) = 2 * s + 2 / 3 * s**3 + s**5 * P(s**2)", lambda z: (2 * odd(mp.atanh)(z) - mp.mpf(2) / 3) / z, (0, 0.0295), 0.3),
    "SIN": ("sin(r) = r + r**3 * P(r**2)", odd(mp.sin), (0, QUARTER_PI**2), 0.7),
    "COS": ("cos(r) = 1 + r**2 * P(r**2)", lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, (0, QUARTER_PI**2), 0.9),
    "ASIN": ("asin(r) = r + r**3 * P(r**2)", odd(mp.asin), (0, 0.25), 0.5),
    "ATAN": ("atan(r) = r + r**3 * P(r**2)", odd(mp.atan), (0, 0.172), 0.2),
    "ERF": ("erf(r) = r + r * P(r**2)", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, (0, 1), 1.2),
    "ERFC": ("erfc(a) = exp(-a**2) * P((a - 2) / (a + 2))", scaled_erfc, (-1 / 3, 0.5), 0.45),
}
# fmt: on

# Name: (value, bits in each part but the last, for float32 and for float64). The bits left free
# make a product with an exponent or a count of quarter turns exact.
SPLITS = {
    "LN2": (mp.log(2), [15], [41]),
    "LOG10_2": (mp.log10(2), [15], [41]),
    "LOG2_E": (1 / mp.log(2), [24], [53]),
    "LOG10_E": (1 / mp.log(10), [24], [53]),
    "TWO_THIRDS": (mp.mpf(2) / 3, [24], [53]),
    "HALF_PI": (mp.pi / 2, [24], [53]),
    "QUARTER_TURN": (mp.pi / 2, [33], [33, 33, 33]),  # Both are used in float64.
    "SHORT_QUARTER_TURN": (mp.pi / 2, [24, 24], [53, 53]),
}

# The ratio for tanh is exact at these, which about level the error of the result.
TANH_NODES = 1.247, 2.402, 3.848, 5.721, 8.218


def fitted(function, interval, weight, dtype):
    low, high = map(mp.mpf, interval)

    def nodes(count):
        return [
            low + (high - low) * (1 + mp.cospi((k + 0.5) / mp.mpf(count))) / 2 for k in range(count)
        ]

    def powers(points, terms):
        return mp.matrix([[x**k for k in reversed(range(terms))] for x in points])

    checked = nodes(101)
    wanted = mp.matrix(list(map(function, checked)))
    for terms in range(2, 40):
        coefficients = mp.lu_solve(powers(nodes(terms), terms), list(map(function, nodes(terms))))
        error = mp.norm(powers(checked, terms) * coefficients - wanted, mp.inf)
        if error * weight < np.finfo(dtype).eps / 4:
            return tuple(float(dtype(c)) for c in coefficients)
    raise ArithmeticError("no fit")


def half_tanh():
    """P and Q, of two and three terms."""
    squares = [mp.mpf(r) ** 2 for r in TANH_NODES]
    ratios = [2 * mp.tanh(r / 2) / r for r in map(mp.mpf, TANH_NODES)]
    rows = [[z**2, z, -f * z**3, -f * z**2, -f * z] for z, f in zip(squares, ratios, strict=True)]
    found = [float(np.float32(c)) for c in mp.lu_solve(rows, [f - 1 for f in ratios])]
    return found[:2], found[2:]


def split(value, widths):
    parts = []
    for bits in widths:
        with mp.workprec(bits):
            parts.append(+value)
        value -= parts[-1]
    return tuple(map(float, (*parts, value)))


def entry(name, *by_width):
    def spelled(bits, numbers):
        return f"    {bits}: (\n" + "".join(f"        {n!r},\n" for n in numbers) + "    ),\n"

    return f"{name} = {{\n{''.join(map(spelled, (32, 64), by_width))}}}\n"


def source():
    text = '"""By float width. Written by tools/derive_coefficients.py. Highest powers come first."""\n'
    for name, (meaning, *fit) in POLYNOMIALS.items():
        text += f"\n# {meaning}\n" + entry(name, fitted(*fit, np.float32), fitted(*fit, np.float64))
    text += "\n# 2 * tanh(r / 2) = (r + r**3 * P(r**2)) / (1 + r**2 * Q(r**2))\n"
    text += "".join(map(entry, ("TANH_P", "TANH_Q"), half_tanh()))
    text += "\n# Constants, each as a sum of ever smaller parts.\n"
    for name, (value, *widths) in SPLITS.items():
        text += entry(name, *(split(value, each) for each in widths))
    return text


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8")
