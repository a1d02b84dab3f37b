"""A Cholesky factor of 200x200, by dot products of ever longer rows."""

import numpy as np


def inputs(rng):
    a = rng.random((200, 200))
    return (a @ a.T + 200 * np.eye(200),)


def run(a):
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - (a[i, :i] ** 2).sum())
    return np.tril(a)
