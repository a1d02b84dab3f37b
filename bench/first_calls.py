"""Whole programs' first calls. Run as a script, it prints the seconds that one program takes."""

import sys
import time

import numba
import numpy as np

import topi
import topi.numpy

SIZE = 2_000_000


def plain_loop(rng):
    @numba.njit
    def row_sums(x):
        sums = np.zeros(x.shape[0])
        for i in range(x.shape[0]):
            for j in range(x.shape[1]):
                sums[i] += x[i, j]
        return sums

    x = rng.random((100, 100))
    return lambda: row_sums(x)


def eight_calls(rng):
    x, ids = rng.random((SIZE // 1000, 1000), np.float32), rng.integers(0, 1000, SIZE)
    sparse = rng.integers(0, 10_000, SIZE) * 10**12

    def run():
        topi.scatter_nd(x[0], ids[None], x.ravel(), "add")
        topi.take(x, ids[:5000], 0)
        topi.unique(sparse)
        topi.unique(ids)
        topi.sum(x)
        topi.argmax(x, 1)
        topi.strided_slice(x, [0, 0], [], [2, 2])
        topi.add(x, x)

    return run


def every_width(rng):
    tables = [rng.random((30_000, width)) for width in range(1, 41)]
    return lambda: [topi.numpy.sum(table, axis) for table in tables for axis in (0, 1)]


def fused(rng):
    def thirty(a, b, c):
        for _ in range(3):
            a = np.where(a > b, np.exp(-a * c), np.sqrt(abs(b - a))) * 0.5 + b
        return a

    arrays = rng.random((3, SIZE))
    return lambda: topi.fuse(thirty)(*arrays)


def public_kernels(rng):
    x, ids, bins = rng.random(SIZE), rng.integers(0, 1000, SIZE), np.zeros(1000)

    def run():
        topi.kernels.scatter_add_into(bins, ids, x)
        topi.kernels.take_into(x, bins, ids)
        topi.kernels.sum_into(bins, x.reshape(-1, 1000), 0)

    return run


def inside_njit(rng):
    @numba.njit
    def heaviest(keys, weights):
        found = topi.unique(keys)
        totals = topi.scatter_add(np.zeros(len(found.values)), found.inverse_indices, weights)
        return topi.take(found.values, topi.argmax(totals))

    keys, weights = rng.integers(0, 100_000, SIZE), rng.random(SIZE)
    return lambda: heaviest(keys, weights)


PROGRAMS = {
    "Eight large calls: `scatter_nd`, `take`, `unique` of sparse and of dense keys, `sum`, "
    "`argmax`, `strided_slice`, `add`": eight_calls,
    "`topi.numpy.sum` over each axis of 30,000×w, for w from 1 to 40": every_width,
    "`scatter_add_into`, `take_into`, `sum_into`": public_kernels,
    "One `@njit` function with `unique`, `scatter_add`, `take`, `argmax`": inside_njit,
    "A fused function of 30 operations": fused,
}

if __name__ == "__main__":
    program = globals()[sys.argv[1]](np.random.default_rng(0))
    started = time.perf_counter()
    program()
    print(time.perf_counter() - started)
