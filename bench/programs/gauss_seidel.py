"""Gauss-Seidel sweeps: each row takes its neighbours at once, and then runs along itself."""


def inputs(rng):
    return rng.random((100, 100)), 8


def run(u, sweeps):
    for _ in range(sweeps):
        for i in range(1, len(u) - 1):
            u[i, 1:-1] = u[i - 1, 1:-1] + u[i + 1, 1:-1] + u[i, 2:]
            for j in range(1, len(u) - 1):
                u[i, j] = (u[i, j] + u[i, j - 1]) / 4
    return u
