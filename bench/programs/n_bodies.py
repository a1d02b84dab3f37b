"""Five hundred gravitating bodies, with all pairs by broadcasting."""

import numpy as np


def inputs(rng):
    return *rng.standard_normal((2, 500, 3)), np.full(500, 0.02), 10


def acceleration(position, mass, softening=0.1):
    x, y, z = position[:, 0:1], position[:, 1:2], position[:, 2:3]
    dx, dy, dz = x.T - x, y.T - y, z.T - z
    weight = mass * (dx**2 + dy**2 + dz**2 + softening**2) ** -1.5
    return np.stack([(dx * weight).sum(1), (dy * weight).sum(1), (dz * weight).sum(1)], axis=1)


def run(position, velocity, mass, steps, dt=0.01):
    for _ in range(steps):
        velocity += dt * acceleration(position, mass)
        position += dt * velocity
    return position
