"""Gathers: check the indices, then subscript with them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .._args.hints import Out
from ._arrays import (
    bound,
    deliver,
    elements_along,
    elements_at,
    flatten,
    grid,
    is_half,
    read,
    read_indices,
)


def _pick(data: np.ndarray, elements: np.ndarray) -> np.ndarray:
    return data.reshape(-1)[elements.reshape(-1)].reshape(elements.shape)


def gather(data: ArrayLike, axis: int, indices: ArrayLike, *, out: Out = None) -> np.ndarray:
    data = read(data)
    return deliver(_pick(data, elements_along(data.shape, indices, axis, "raise")), out)


def gather_nd(
    a: ArrayLike, indices: ArrayLike, batch_dims: int = 0, *, index_axis: int = 0, out: Out = None
) -> np.ndarray:
    a = read(a)
    return deliver(_pick(a, elements_at(a.shape, indices, index_axis, batch_dims, "raise")), out)


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    batch_dims: int = 0,
    mode: str = "raise",
    *,
    out: Out = None,
) -> np.ndarray:
    a, indices = read(a), read_indices(indices)
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = np.lib.array_utils.normalize_axis_index(axis, a.ndim)
    batch = batch_dims + indices.ndim if batch_dims < 0 else batch_dims
    if not 0 <= batch <= min(axis, indices.ndim) or a.shape[:batch] != indices.shape[:batch]:
        raise ValueError(f"batch_dims {batch_dims} does not fit {a.shape} and {indices.shape}")
    if mode == "nan" and not (a.dtype.kind in "fcmM" or is_half(a.dtype)):
        raise TypeError(f"{a.dtype} has no NaN")
    policy = {"fast": "raise", "nan": "drop", "drop": "unknown"}.get(mode, mode)
    picked, after = indices.shape[batch:], a.shape[axis + 1 :]
    shape = a.shape[:axis] + picked + after
    lined_up = indices.shape[:batch] + (1,) * (axis - batch) + picked + (1,) * len(after)
    coordinates = [grid(shape, k) for k in range(axis)]
    coordinates.append(bound(indices, a.shape[axis], policy).reshape(lined_up))
    coordinates += [grid(shape, k) for k in range(axis + len(picked), len(shape))]
    elements = flatten(coordinates, a.shape, shape)
    if mode == "nan":
        a = np.append(a.reshape(-1), np.array("NaT" if a.dtype.kind in "mM" else np.nan, a.dtype))
    return deliver(_pick(a, elements), out)
