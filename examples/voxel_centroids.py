"""Thin a point cloud to the centroid of each occupied voxel."""

import numpy as np
from beside_numpy import compare

import topi


@topi.fuse
def cells_of(points, size):
    return np.floor(points / size).astype(np.int32)


def with_topi(points, size):
    voxels = topi.unique(cells_of(points, size), axis=0)
    return topi.group_reduce(points, voxels.inverse_indices, "mean")


def with_numpy(points, size):
    cells = np.floor(points / size).astype(np.int64)
    cells -= cells.min(0)
    keys = np.ravel_multi_index(cells.T, cells.max(0) + 1)  # Far quicker than `unique` of rows.
    _, labels, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.stack([np.bincount(labels, column) / counts for column in points.T], 1)


if __name__ == "__main__":
    compare(with_topi, with_numpy, np.random.default_rng(0).random((500_000, 3), np.float32), 0.02)
