"""The best load for a knapsack, by a table of every weight."""

import numpy as np


def inputs(rng):
    return rng.integers(1, 60, 100), rng.integers(1, 100, 100), 1000


def run(weights, values, capacity):
    best = np.zeros((len(weights) + 1, capacity + 1), np.int64)
    for i in range(1, len(weights) + 1):
        for room in range(capacity + 1):
            best[i, room] = best[i - 1, room]
            if weights[i - 1] <= room:
                taken = best[i - 1, room - weights[i - 1]] + values[i - 1]
                best[i, room] = max(best[i, room], taken)
    return best[-1, -1]
