"""k-means, with distances found by `broadcast_reduce` and centres by `group_reduce`."""

import numpy as np
from beside_numpy import compare

import topi


def with_topi(points, centres):
    for _ in range(5):
        distances = topi.broadcast_reduce(
            lambda p, c: (p - c) ** 2, points[:, None], centres, axis=-1
        )
        nearest = topi.argmin(distances, axis=1)
        means, counts = topi.group_reduce(
            points, nearest, ("mean", "count"), num_groups=len(centres)
        )
        centres = topi.where(counts > 0, means, centres)
    return centres


def with_numpy(points, centres):
    for _ in range(5):
        nearest = ((points[:, None] - centres) ** 2).sum(-1).argmin(1)
        totals = np.zeros_like(centres)
        counts = np.bincount(nearest, minlength=len(centres))[:, None]
        np.add.at(totals, nearest, points)
        centres = np.where(counts > 0, totals / np.maximum(counts, 1), centres)
    return centres


if __name__ == "__main__":
    points = np.random.default_rng(0).standard_normal((20_000, 8))
    compare(with_topi, with_numpy, points, points[:32].copy())
