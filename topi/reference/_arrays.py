"""How the references read arrays and indices, and hand back results."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike


def read(value: Any) -> np.ndarray:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("masked arrays are not supported")
    array = np.asarray(value)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def deliver(result: Any, out: Any, order: Literal["C", "K"] = "C") -> np.ndarray:
    result = np.array(result, order=order)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}; the result has shape {result.shape}")
    np.copyto(out, result, casting="equiv")
    return out


def is_half(dtype: np.dtype) -> bool:
    return dtype.name in ("float16", "bfloat16")


def widened(array: np.ndarray) -> np.ndarray:
    """In a dtype that NumPy computes and compares rightly. Its StringDType stops at a NUL."""
    if array.dtype.kind == "T" and not hasattr(array.dtype, "na_object"):
        return array.astype(object)
    return array.astype(np.float32) if is_half(array.dtype) else array


def cast(values: ArrayLike, dtype: np.dtype) -> np.ndarray:
    """`same_kind`, except that Python integers go wherever they fit."""
    array = read(values)
    if isinstance(values, int | list | tuple) and dtype.kind in "iu":
        exact = np.array(values, dtype=object)
        if all(isinstance(value, int) for value in exact.flat):
            if not all(np.iinfo(dtype).min <= v <= np.iinfo(dtype).max for v in exact.flat):
                raise ValueError(f"{values} does not fit {dtype}")
            return exact.astype(dtype)
    kinds = [np.dtype("f2") if is_half(each) else each for each in (array.dtype, dtype)]
    if not (
        np.can_cast(kinds[0], kinds[1], "same_kind") or isinstance(values, list) and not values
    ):
        raise TypeError(f"{array.dtype} is not the same kind as {dtype}")
    return array.astype(dtype)


def scalar(value: Any, dtype: np.dtype) -> np.ndarray:
    if type(value) is int and (value == 0 or (value == 1 and dtype.kind == "b")):
        return (np.ones if value else np.zeros)((), dtype)
    if np.ndim(value):
        raise ValueError(f"{value} is not a scalar")
    return cast(value, dtype)


def read_indices(indices: ArrayLike) -> np.ndarray:
    array = read(indices)
    if isinstance(indices, list | tuple) and array.size == 0:
        return array.astype(np.int64)
    if array.dtype.kind not in "iu":
        raise TypeError(f"indices has dtype {array.dtype}; it must have an integer dtype")
    return array


def bound(index: Any, extent: int, policy: str) -> np.ndarray:
    """Positions along an axis under a bounds policy, with -1 for a dropped one."""
    index = np.asarray(index)
    index = index.astype(np.uint64 if index.dtype.kind == "u" else np.int64)
    if policy == "drop":
        return np.where((index >= 0) & (index < extent), index.astype(np.int64), -1)
    if policy not in ("raise", "clip", "wrap"):
        raise ValueError(f"unknown bounds policy {policy!r}")
    outside = (index < -extent) | (index >= extent)
    if outside.any() and (policy == "raise" or extent == 0):
        raise IndexError(f"index {index[outside][0]} is outside an axis of size {extent}")
    if policy == "clip":
        return np.asarray(np.clip(index, 0, max(extent - 1, 0)), np.int64)
    return np.asarray(index % max(extent, 1), np.int64)


def grid(shape: tuple[int, ...], axis: int) -> np.ndarray:
    """Each position's coordinate along `axis`."""
    column = np.arange(shape[axis]).reshape((-1,) + (1,) * (len(shape) - axis - 1))
    return np.broadcast_to(column, shape)


def flatten(
    coordinates: list[np.ndarray], data_shape: tuple[int, ...], shape: tuple[int, ...]
) -> np.ndarray:
    """C-order element numbers from one coordinate array per axis, with -1 where any is -1."""
    flat, dropped = np.zeros(shape, np.int64), np.zeros(shape, bool)
    for coordinate, extent in zip(coordinates, data_shape, strict=True):
        flat, dropped = flat * extent + coordinate, dropped | (coordinate < 0)
    return np.where(dropped, -1, flat)


def elements_along(
    shape: tuple[int, ...], indices: ArrayLike, axis: int, policy: str
) -> np.ndarray:
    """The element each entry of `indices` addresses: its own position, but itself on `axis`."""
    indices = read_indices(indices)
    axis = np.lib.array_utils.normalize_axis_index(axis, len(shape))
    others = [k for k in range(len(shape)) if k != axis]
    if indices.ndim != len(shape) or any(indices.shape[k] > shape[k] for k in others):
        raise ValueError(f"indices of shape {indices.shape} do not fit data of shape {shape}")
    coordinates = [grid(indices.shape, k) for k in range(len(shape))]
    coordinates[axis] = bound(indices, shape[axis], policy)
    return flatten(coordinates, shape, indices.shape)


def elements_at(
    shape: tuple[int, ...], indices: ArrayLike, index_axis: int, batch_dims: int, policy: str
) -> np.ndarray:
    """The elements that each tuple of coordinates addresses, with the unindexed axes last."""
    indices = read_indices(indices)
    if indices.ndim == 0 or index_axis not in (0, -1):
        raise ValueError("indices needs a first or last axis of coordinates")
    indices = np.moveaxis(indices, index_axis, 0)
    count, positions = len(indices), indices.shape[1:]
    if not 0 <= batch_dims <= min(len(positions), len(shape) - count):
        raise ValueError(f"{count} coordinates and {batch_dims} batch axes do not fit {shape}")
    if positions[:batch_dims] != shape[:batch_dims]:
        raise ValueError(f"the batch axes of {positions} and {shape} differ")
    rest = shape[batch_dims + count :]
    full = positions + rest
    coordinates = [grid(full, k) for k in range(batch_dims)]
    for k in range(count):
        position = bound(indices[k], shape[batch_dims + k], policy)
        coordinates.append(position.reshape(positions + (1,) * len(rest)))
    coordinates += [grid(full, k) for k in range(len(positions), len(full))]
    return flatten(coordinates, shape, full)
