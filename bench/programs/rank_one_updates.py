"""A quasi-Newton estimate of an inverse, by rank-one updates of an 800x800 matrix."""

import numpy as np


def inputs(rng):
    steps = rng.standard_normal((20, 800))
    return np.eye(800), steps, steps * (1 + rng.random(800))


def run(inverse, steps, changes):
    for s, y in zip(steps, changes, strict=True):
        hy = inverse @ y
        sy = s @ y
        weight = (1 + y @ hy / sy) / sy
        inverse += weight * np.outer(s, s) - (np.outer(hy, s) + np.outer(s, hy)) / sy
    return inverse
