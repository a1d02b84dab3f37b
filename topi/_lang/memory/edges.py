"""What lies beyond an array's edges, by `numpy.pad`'s modes."""

from ..._runtime.compiler import inlined

MODES = "constant", "edge", "wrap", "reflect", "symmetric"
CONSTANT, EDGE, WRAP, REFLECT, SYMMETRIC = range(5)

ENDLESS = 2**62


@inlined
def extended(i: int, n: int, stride: int, mode: int) -> tuple[int, int, int]:
    """The offset for position `i` of an axis of `n`, its step, and for how long that holds.

    The length is negated where the constant goes.
    """
    if 0 <= i < n:
        return i * stride, stride, n - i
    if mode == CONSTANT:
        return 0, 0, i if i < 0 else -ENDLESS
    if mode == EDGE or n == 1:
        return (0, 0, -i) if i < 0 else ((n - 1) * stride, 0, ENDLESS)
    half = n - (mode == REFLECT)
    i %= half if mode == WRAP else 2 * half
    if i < half:
        return i * stride, stride, half - i
    return (half + n - 1 - i) * stride, -stride, 2 * half - i
