"""A convolution layer as a double loop over the positions of a 5x5 window."""

import numpy as np


def inputs(rng):
    return rng.random((16, 32, 32, 8), np.float32), rng.random((5, 5, 8, 16), np.float32)


def run(images, weights):
    side, size = len(weights), images.shape[1] - len(weights) + 1
    out = np.empty((len(images), size, size, weights.shape[3]), np.float32)
    for i in range(size):
        for j in range(size):
            window = images[:, i : i + side, j : j + side, :, np.newaxis]
            out[:, i, j, :] = np.sum(window * weights[np.newaxis], axis=(1, 2, 3))
    return out
