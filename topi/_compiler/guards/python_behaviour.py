"""What this Python and NumPy do with single numbers, found by trying it."""

import ctypes
import functools
import math
import operator
import sys
from collections.abc import Callable
from fractions import Fraction

import numpy as np

# A product is sure to be what `pow` gives if its error, made this much larger, still rounds away.
TIE_MARGIN = 1.125

_SAMPLES = [math.sin(12.9898 * k + 0.7) * 3.0 ** (k % 4) for k in range(1, 200)]

# C's functions that a loop calls, and what each must agree with. The others agree with `math`'s.
_COUNTERPARTS: dict[str, list[Callable[..., object]]] = {
    "pow": [operator.pow, math.pow, lambda a, b: np.float64(a) ** np.float64(b)],
    "hypot": [lambda a, b: abs(complex(a, b)), lambda a, b: abs(np.complex128(complex(a, b)))],
}


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


def library_address(name: str) -> int | None:
    """Of a function of C's library."""
    function = getattr(_library(), name, None)
    return None if function is None else ctypes.cast(function, ctypes.c_void_p).value


@functools.cache
def calls_library(name: str) -> bool:
    if not (address := library_address(name)):
        return False
    count = 1 + (name in ("pow", "hypot", "fmod", "atan2"))
    function = ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + count))(address)
    inside = [abs(x) % 1 if name in ("asin", "acos") else abs(x) for x in _SAMPLES]
    given = [pair[:count] for pair in zip(inside, _SAMPLES[::-1], strict=True)]
    counterparts = _COUNTERPARTS.get(name) or [getattr(math, name)]
    return all(function(*own) == other(*own) for other in counterparts for own in given)


@functools.cache
def squares_closely() -> bool:
    """Whether `x ** 2` misses the nearest float only close to a tie, as glibc's bound promises."""
    from ..._runtime.target import has_feature  # Only now, since it loads LLVM.

    if not has_feature("fma") or sys.platform != "linux":
        return False
    for x in (sample * (1 + k / 7) for sample in _SAMPLES for k in range(10)):
        if (
            x**2 != x * x
            and x * x + float(Fraction(x) ** 2 - Fraction(x * x)) * TIE_MARGIN == x * x
        ):
            return False
    return True


@functools.cache
def has_plain_complex_arithmetic() -> bool:
    """A C compiler may have fused its multiplications and additions."""
    for a, b, c, d in zip(*(_SAMPLES[k:] for k in range(4)), strict=False):
        for kind in (complex, np.complex128):
            if kind(complex(a, b)) * kind(complex(c, d)) != complex(a * c - b * d, a * d + b * c):
                return False
    return True


@functools.cache
def keeps_reals_real() -> bool:
    """From 3.14, a real operand gets no imaginary zero, which shows in the signs of zeros."""
    return math.copysign(1, (0.0 + complex(0, -0.0)).imag) < 0


@functools.cache
def sums_with_compensation() -> bool:
    """From 3.12, `sum` of Python's floats carries their rounding errors."""
    return sum([1e100, 1.0, -1e100]) == 1
