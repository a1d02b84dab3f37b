"""Gaussian elimination with partial pivoting, a row at a time."""

import numpy as np


def inputs(rng):
    return (rng.random((200, 200)),)


def run(a):
    n = len(a)
    for k in range(n - 1):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        if pivot != k:
            kept = a[k].copy()
            a[k] = a[pivot]
            a[pivot] = kept
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
            a[i, k + 1 :] -= a[i, k] * a[k, k + 1 :]
    return a
