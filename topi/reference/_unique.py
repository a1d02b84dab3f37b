"""Unique: number the values in sorted order, and read each result from those numbers."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import read, widened


class Unique(NamedTuple):
    values: np.ndarray
    indices: np.ndarray
    inverse_indices: np.ndarray
    num_unique: np.ndarray


class UniqueWithCounts(NamedTuple):
    values: np.ndarray
    indices: np.ndarray
    inverse_indices: np.ndarray
    num_unique: np.ndarray
    counts: np.ndarray  # type: ignore[assignment]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Number the values in sorted order, with every NaN or NaT as one last value."""
    values = values.astype(object) if values.dtype.kind == "T" else widened(values)
    present = np.asarray(values == values, bool)
    ranks = np.full(len(values), len(values))
    ranks[present] = np.unique(values[present], return_inverse=True)[1]
    return ranks


def unique(
    data: ArrayLike, is_sorted: bool = True, return_counts: bool = False, *, axis: int | None = None
) -> Unique | UniqueWithCounts:
    data = read(data)
    items = data.reshape(-1) if axis is None else np.moveaxis(data, axis, 0)
    rows = _ranks(items.reshape(-1)).reshape(len(items), math.prod(items.shape[1:]))
    keys = rows[:, 0] if rows.shape[1] == 1 else rows
    _, indices, inverse, counts = np.unique(keys, True, True, True, axis=0)
    if not is_sorted:
        order = np.argsort(indices)
        indices, inverse, counts = indices[order], np.argsort(order)[inverse], counts[order]
    values = items[indices] if axis is None else np.take(data, indices, axis)
    inverse = inverse.reshape(data.shape if axis is None else -1)
    fields = np.ascontiguousarray(values), indices, inverse, np.array([len(indices)], np.int64)
    return UniqueWithCounts(*fields, counts) if return_counts else Unique(*fields)
