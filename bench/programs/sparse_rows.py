"""A sparse matrix times a vector, one short row at a time."""

import numpy as np


def inputs(rng):
    starts = np.cumsum(rng.integers(1, 30, 20_000))
    return starts, rng.integers(0, 20_000, starts[-1]), rng.random(starts[-1]), rng.random(20_000)


def run(starts, columns, values, x):
    y = np.empty(len(starts) - 1)
    for i in range(len(y)):
        row = slice(starts[i], starts[i + 1])
        y[i] = values[row] @ x[columns[row]]
    return y
