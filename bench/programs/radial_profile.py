"""The mean brightness in each of 100 rings of a detector with 400,000 pixels."""

import numpy as np


def inputs(rng):
    return *rng.random((2, 400_000)), 100


def run(brightness, radius, rings):
    width = radius.max() / rings
    profile = np.zeros(rings)
    for i in range(rings):
        ring = (i * width <= radius) & (radius < (i + 1) * width)
        profile[i] = brightness[ring].mean()
    return profile
