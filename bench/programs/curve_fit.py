"""Twenty noisy decays, each smoothed and fitted by SciPy."""

import numpy as np
from scipy import optimize, signal


def inputs(rng):
    t = np.linspace(0, 4, 500)
    return t, 2.5 * np.exp(-1.3 * t) + 0.05 * rng.standard_normal((20, 500))


def decay(t, height, rate, floor):
    return height * np.exp(-rate * t) + floor


def run(t, series):
    rates = []
    for y in series:
        fitted, _ = optimize.curve_fit(decay, t, signal.savgol_filter(y, 11, 3))
        rates.append(fitted[1])
    return np.array(rates)
