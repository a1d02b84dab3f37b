"""Escape times of the Mandelbrot set on 400x400 points."""

import numpy as np


def inputs(rng):
    return 400, 60


def run(n, most):
    c = np.linspace(-2, 0.6, n) + 1j * np.linspace(-1.3, 1.3, n)[:, None]
    z, times = np.zeros_like(c), np.zeros(c.shape, int)
    for step in range(most):
        inside = np.abs(z) < 2
        times[inside] = step
        z[inside] = z[inside] ** 2 + c[inside]
    return times
