"""Random calls for the rules that the operators' own draws are too small or too plain to reach.

Each gives a function of topi's, the one that it must agree with, and their arguments.
"""

import numpy as np

import topi
import topi.numpy
from topi import reference


def _wide_layer(rng):
    channels, results, height, width = (*rng.integers(32, 41, 2), *rng.integers(6, 15, 2))
    data = rng.random((1, channels, height, width), np.float32)
    data.flat[rng.integers(data.size)] = rng.choice([0.5, 1e20])
    weights = rng.random((results, channels, 3, 3), np.float32)
    return topi.nn.conv, reference.nn.conv, (data, weights, 1, int(rng.integers(2)))


def _softmax_of_short_rows(rng):
    rows, width = rng.integers(300, 900), rng.integers(2, 9)
    arguments = rng.random((rows, width), np.float32), rng.integers(0, 60, rows)
    return topi.group_softmax, reference.group_softmax, arguments


def _long_search(rng):
    sequence, values = (rng.integers(0, 500, rng.integers(40, 400), np.int32) for _ in range(2))
    return topi.searchsorted, reference.searchsorted, (np.sort(sequence), values)


def _histogram(rng):
    values = rng.integers(-9, 9, rng.integers(2, 900)) / np.float32(3)
    return topi.numpy.histogram, np.histogram, (values.astype("f4"), int(rng.integers(1, 40)))


def _membership(rng):
    shift = rng.choice([0, 40])
    keys, members = (rng.integers(-99, 99, rng.integers(40, 900)) << shift for _ in range(2))
    return topi.numpy.isin, np.isin, (keys, members)


def _nearly_sorted(rng):
    keys = np.arange(rng.integers(400, 2000), dtype="i4") // 3 * 1000
    keys[rng.integers(len(keys), size=5)] = rng.integers(0, keys[-1], 5)
    keys[0] = keys[-1]
    return topi.numpy.lexsort, np.lexsort, ([keys],)


CALLS = _wide_layer, _softmax_of_short_rows, _long_search, _histogram, _membership, _nearly_sorted


def drawn(seed):
    rng = np.random.default_rng(seed)
    return CALLS[rng.integers(len(CALLS))](rng)
