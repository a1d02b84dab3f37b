"""Deposit particles' charge on a periodic grid. The function compiles thanks to topi.numpy."""

import numba
import numpy
from beside_numpy import compare

import topi.numpy


def depositor(np):
    def deposit(x, y, charge, side):
        grid = np.zeros((side, side))
        for start in range(0, len(x), 4096):  # Batches keep the temporaries in cache.
            part = slice(start, start + 4096)
            i, j = x[part].astype(np.int64), y[part].astype(np.int64)
            right, up = x[part] - i, y[part] - j
            i, j = i - side, j - side  # Counted from the end, a neighbour past the edge wraps.
            np.add.at(grid, (i, j), charge[part] * (1 - right) * (1 - up))
            np.add.at(grid, (i + 1, j), charge[part] * right * (1 - up))
            np.add.at(grid, (i, j + 1), charge[part] * (1 - right) * up)
            np.add.at(grid, (i + 1, j + 1), charge[part] * right * up)
        return grid

    return deposit


if __name__ == "__main__":
    x, y, charge = numpy.random.default_rng(0).uniform(0, 128, (3, 500_000))
    compare(numba.njit(depositor(topi.numpy)), depositor(numpy), x, y, charge, 128)
