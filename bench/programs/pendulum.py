"""A driven pendulum by Runge and Kutta's method, on a state of two numbers."""

import numpy as np


def inputs(rng):
    return np.array([0.2, 0.0]), 0.01, 3000


def slope(t, state):
    angle, speed = state
    return np.array([speed, -0.5 * speed - np.sin(angle) + 1.2 * np.cos(2 * t / 3)])


def run(state, dt, steps):
    t = 0.0
    while t < steps * dt:
        k1 = slope(t, state)
        k2 = slope(t + dt / 2, state + dt / 2 * k1)
        k3 = slope(t + dt / 2, state + dt / 2 * k2)
        k4 = slope(t + dt, state + dt * k3)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        t += dt
    return state
