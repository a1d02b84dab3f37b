"""Orthonormal rows, by the modified Gram-Schmidt process."""

import numpy as np


def inputs(rng):
    return (rng.random((160, 160)),)


def run(rows):
    for i in range(len(rows)):
        for j in range(i):
            rows[i] -= (rows[i] @ rows[j]) * rows[j]
        rows[i] /= np.linalg.norm(rows[i])
    return rows
