"""A Julia set, one complex number at a time."""

import numpy as np


def inputs(rng):
    return 100, -0.8 + 0.156j


def turns_to_escape(z, c):
    for turn in range(200):
        if abs(z) > 2:
            return turn
        z = z * z + c
    return 200


def run(n, c):
    picture = np.zeros((n, n), np.int64)
    for row in range(n):
        for column in range(n):
            picture[row, column] = turns_to_escape(
                complex(3 * column / n - 1.5, 2 * row / n - 1), c
            )
    return picture
