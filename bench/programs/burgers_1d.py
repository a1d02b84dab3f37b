"""Viscous Burgers' equation on 10,000 points, upwind in space and explicit in time."""

import numpy as np


def inputs(rng):
    return 1.5 + np.sin(np.linspace(0, 2 * np.pi, 10_000)), 0.002, 2000


def run(u, nu, steps):
    dx = 2 * np.pi / (len(u) - 1)
    dt = 0.2 * dx**2 / nu
    for _ in range(steps):
        un = u.copy()
        u[1:-1] = (
            un[1:-1]
            - un[1:-1] * dt / dx * (un[1:-1] - un[:-2])
            + nu * dt / dx**2 * (un[2:] - 2 * un[1:-1] + un[:-2])
        )
        u[0] = u[-2]
        u[-1] = u[1]
    return u
