"""Winograd's 4x4 results of a 3x3 filter, from 36 products in place of 144.

The polynomials are evaluated at 0, ±A, ±B and infinity. These points are exact in binary, and give
a few times less error than 1 and 2.
"""

from collections.abc import Callable, Sequence

from .values import Value

A, B = 0.625, 1.5

Line = Sequence[Value]


def _inputs(d: Line) -> Line:
    ends = [
        d[k].times_plus((A * B) ** 2, d[k + 2].times_plus(-A * A - B * B, d[k + 4])) for k in (0, 1)
    ]
    middle = []
    for point, other in ((A, B), (B, A)):
        even, odd = d[2].times_plus(-other * other, d[4]), d[1].times_plus(-other * other, d[3])
        middle += [odd.times_plus(point, even), odd.times_plus(-point, even)]
    return ends[0], *middle, ends[1]


def _weights(g: Line) -> Line:
    middle = []
    for point, other in ((A, B), (B, A)):
        scale = 1 / (2 * point**2 * (point**2 - other**2))
        even = g[2].times_plus(point * point, g[0]) * scale
        middle += [g[1].times_plus(sign * point * scale, even) for sign in (1, -1)]
    return g[0] * (1 / (A * B) ** 2), *middle, g[2]


def _results(m: Line) -> Line:
    (sum_a, gap_a), (sum_b, gap_b) = ((m[k] + m[k + 1], m[k] - m[k + 1]) for k in (1, 3))
    return (
        m[0] + sum_a + sum_b,
        gap_a.times_plus(A, gap_b * B),
        sum_a.times_plus(A**2, sum_b * B**2),
        gap_a.times_plus(A**3, gap_b.times_plus(B**3, m[5])),
    )


def _both_ways(transform: Callable[[Line], Line], side: int) -> Callable[..., list[Value]]:
    """Of a square, given and returned row by row."""

    def apply(*square: Value) -> list[Value]:
        columns = [transform(square[k::side]) for k in range(side)]
        return [each for row in zip(*columns, strict=True) for each in transform(row)]

    return apply


of_inputs, of_weights, of_products = (
    _both_ways(_inputs, 6),
    _both_ways(_weights, 3),
    _both_ways(_results, 6),
)
