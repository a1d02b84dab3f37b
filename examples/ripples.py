"""Ripples on a pond: a simulation with a class, a helper and a time loop, under one decorator."""

import numpy as np
from beside_numpy import compare

import topi


def laplacian(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


class Pond:
    def __init__(self, height):
        self.height, self.speed = height.copy(), np.zeros_like(height[1:-1, 1:-1])

    def step(self, dt):
        self.speed += dt * (laplacian(self.height) - 0.01 * self.speed)
        self.height[1:-1, 1:-1] += dt * self.speed


def simulate(height):
    pond = Pond(height)
    for step in range(100):
        pond.step(0.5)
        if step % 20 == 0 and np.abs(pond.height).max() > 1e6:
            raise OverflowError("the time step is too long")
    return pond.height


if __name__ == "__main__":
    print("100 steps of ripples on a 500x500 pond: plain NumPy, and the same code under topi.jit")
    fast = topi.jit(simulate)
    compare(fast, simulate, np.random.default_rng(0).random((500, 500)))
    print(fast.report())
