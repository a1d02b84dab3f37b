"""Metropolis steps of the Ising model."""

import numpy as np


def inputs(rng):
    return rng.choice([-1, 1], (32, 32)), 0.4, 20_000


def run(spins, beta, steps):
    np.random.seed(0)
    n = len(spins)
    for _ in range(steps):
        i, j = np.random.randint(n), np.random.randint(n)
        around = spins[i - 1, j] + spins[(i + 1) % n, j] + spins[i, j - 1] + spins[i, (j + 1) % n]
        cost = 2 * spins[i, j] * around
        if cost <= 0 or np.random.rand() < np.exp(-beta * cost):
            spins[i, j] *= -1
    return spins
