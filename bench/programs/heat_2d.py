"""Jacobi sweeps between two grids of two million points."""


def inputs(rng):
    return rng.random((1400, 1400)), rng.random((1400, 1400)), 10


def run(a, b, steps):
    n, m = a.shape
    for _ in range(steps):
        b[1 : n - 1, 1 : m - 1] = 0.25 * (
            a[: n - 2, 1 : m - 1] + a[2:n, 1 : m - 1] + a[1 : n - 1, : m - 2] + a[1 : n - 1, 2:m]
        )
        a, b = b, a
    return a
