"""The leading eigenvectors of a 600x600 matrix, by products and QR factors."""

import numpy as np


def inputs(rng):
    a = rng.standard_normal((600, 600))
    return a @ a.T, rng.standard_normal((600, 30)), 30


def run(a, q, rounds):
    for _ in range(rounds):
        q, r = np.linalg.qr(a @ q)
    return np.abs(np.diag(r))
