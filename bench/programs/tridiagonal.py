"""Thomas's algorithm for a tridiagonal system."""

import numpy as np


def inputs(rng):
    lower, upper, right = rng.random((3, 50_000))
    return lower, lower + upper + 1, upper, right


def run(lower, diagonal, upper, right):
    n = len(right)
    for i in range(1, n):
        factor = lower[i] / diagonal[i - 1]
        diagonal[i] -= factor * upper[i - 1]
        right[i] -= factor * right[i - 1]
    x = np.empty(n)
    x[-1] = right[-1] / diagonal[-1]
    for i in range(n - 2, -1, -1):
        x[i] = (right[i] - upper[i] * x[i + 1]) / diagonal[i]
    return x
