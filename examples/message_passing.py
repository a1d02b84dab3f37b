"""One round of message passing on a graph: each node sums its neighbours' features."""

import numpy as np
from beside_numpy import compare

import topi


def with_topi(features, sources, targets):
    return topi.group_reduce(features, targets, indices=sources, num_groups=len(features))


def with_numpy(features, sources, targets):
    totals = np.zeros_like(features)
    np.add.at(totals, targets, features[sources])
    return totals


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    edges = rng.integers(0, 20_000, (2, 200_000))
    compare(with_topi, with_numpy, rng.random((20_000, 32), np.float32), *edges)
