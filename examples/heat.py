"""Heat spreading on a plate: one decorator on a NumPy stencil."""

import numpy as np
from beside_numpy import compare

import topi


def step(u, rate):
    c = u[1:-1, 1:-1]
    return c + rate * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * c)


fused_step = topi.fuse(step)


def with_numpy(plate):
    u = plate.copy()
    for _ in range(10):
        u[1:-1, 1:-1] = step(u, 0.2)
    return u


def with_topi(plate):
    u, v = plate.copy(), plate.copy()
    for _ in range(10):
        fused_step(u, 0.2, out=v[1:-1, 1:-1])
        u, v = v, u
    return u


if __name__ == "__main__":
    compare(with_topi, with_numpy, np.random.default_rng(0).random((1500, 1500), np.float32))
