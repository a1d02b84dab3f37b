"""Shallow water on a rotating periodic plane of 256x256, with a time step from the fastest wave."""

import numpy as np

GRAVITY, CORIOLIS, SPACING = 9.81, 1e-4, 1e3


def inputs(rng):
    return 100 + rng.random((256, 256)), np.zeros((256, 256)), np.zeros((256, 256)), 100


def gradient(field, axis):
    return (np.roll(field, -1, axis) - np.roll(field, 1, axis)) / (2 * SPACING)


def run(h, u, v, steps):
    for _ in range(steps):
        dt = 0.2 * SPACING / (np.sqrt(GRAVITY * h) + np.abs(u) + np.abs(v)).max()
        u = u + dt * (CORIOLIS * v - GRAVITY * gradient(h, 1) - u * gradient(u, 1))
        v = v - dt * (CORIOLIS * u + GRAVITY * gradient(h, 0) + v * gradient(v, 0))
        h = h - dt * (gradient(h * u, 1) + gradient(h * v, 0))
    return h
