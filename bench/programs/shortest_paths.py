"""All shortest paths between 400 towns, by Floyd and Warshall's method."""

import numpy as np


def inputs(rng):
    return (rng.integers(1, 1000, (400, 400), np.int32),)


def run(d):
    for k in range(len(d)):
        d[:] = np.minimum(d, np.add.outer(d[:, k], d[k, :]))
    return d
