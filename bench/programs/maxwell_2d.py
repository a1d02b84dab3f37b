"""Maxwell's equations on a staggered 300x400 grid, driven along one edge."""

import numpy as np


def inputs(rng):
    return *rng.random((3, 300, 400)), np.sin(0.1 * np.arange(200))


def run(ex, ey, hz, source):
    for t in range(len(source)):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return hz
