"""Lennard-Jones forces with a cut-off, in a periodic box."""

import numpy as np


def inputs(rng):
    return rng.random((200, 3)) * 8, 8.0, 2.5


def run(places, box, cutoff):
    forces = np.zeros_like(places)
    for i in range(len(places)):
        for j in range(i):
            gap = places[i] - places[j]
            gap -= box * np.rint(gap / box)
            square = np.sum(gap * gap)
            if square < cutoff**2:
                force = 24 * (2 / square**7 - 1 / square**4) * gap
                forces[i] += force
                forces[j] -= force
    return forces
