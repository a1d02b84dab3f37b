"""A long formula of made-up coefficients, in the shape of an equation of state, at 1M points."""

import numpy as np


def inputs(rng):
    salt, temp, pressure = rng.random((3, 1_000_000))
    return 30 + 8 * salt, 30 * temp, 5000 * pressure


def run(salt, temp, pressure):
    s, t, p = np.sqrt(salt / 40 + 0.6), temp / 40, pressure / 1e4
    fresh = 999.8 + t * (2.7 + t * (-14.5 + t * (6.4 + t * (-2.9 + 0.67 * t))))
    salty = s * (3.1 - 6.5 * t + 4.9 * t * t + s * (-1.4 + 1.0 * t + s * (24.8 - 0.3 * s)))
    stiff = 1.96 + t * (0.59 + t * (-0.37 + 0.087 * t)) + s * s * (0.21 - 0.096 * t + 0.07 * t * t)
    stiff = stiff + p * (0.32 + 0.0057 * t + 0.018 * t * t + s * (0.009 - 0.0017 * t))
    stiff = stiff + p * p * (0.0085 - 0.024 * t + 0.0084 * t * t)
    density = (fresh + salty) / (1 - 0.1 * p / stiff)
    return density, np.log(density / 1000) + 0.01 * np.exp(-t) * np.tanh(p)
