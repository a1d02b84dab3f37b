"""Operators that only move data, by NumPy's own functions and subscripts."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Integers, Out
from ._arrays import bound, deliver, read, read_indices, scalar
from ._gather import gather_nd
from ._scatter import scatter_nd


def concatenate(a_tuple: Sequence[ArrayLike], axis: int = 0, *, out: Out = None) -> np.ndarray:
    return deliver(np.concatenate([read(each) for each in a_tuple], axis), out)


def stack(tensors: Sequence[ArrayLike], axis: int = 0, *, out: Out = None) -> np.ndarray:
    return deliver(np.stack([read(each) for each in tensors], axis), out)


def transpose(a: Any, axes: Any = None, *, out: Any = None) -> np.ndarray:
    return deliver(read(a).transpose(axes), out)


def flip(a: Any, axis: Any = 0, *, out: Any = None) -> np.ndarray:
    return deliver(np.asarray(np.flip(read(a), axis), read(a).dtype), out)


def tile(a: Any, reps: Any, *, out: Any = None) -> np.ndarray:
    return deliver(np.tile(read(a), reps), out)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None, *, out: Out = None) -> np.ndarray:
    counts = read_indices(repeats).astype(np.int64)
    if (counts < 0).any() or counts.sum(dtype=float) > 2**59:  # NumPy lets their sum wrap around.
        raise ValueError("a count is negative, or their sum is too large")
    return deliver(np.repeat(read(a), counts, axis), out)


def one_hot(
    indices: ArrayLike,
    on_value: ArrayLike,
    off_value: ArrayLike,
    depth: int,
    axis: int = -1,
    dtype: DTypeLike | None = None,
    *,
    out: Out = None,
) -> np.ndarray:
    indices, values = read_indices(indices), (on_value, off_value)
    if dtype is None:
        dtype = np.result_type(
            *(x if type(x) in (int, float, complex) else read(x) for x in values)
        )
    on, off = (scalar(value, np.dtype(dtype).newbyteorder("=")) for value in values)
    result = np.full((indices.size, depth), off)
    rows = np.flatnonzero((indices >= 0) & (indices < depth))
    result[rows, indices.reshape(-1)[rows]] = on
    return deliver(np.moveaxis(result.reshape(*indices.shape, depth), -1, axis), out)


def trilu(data: ArrayLike, k: int, upper: bool, *, out: Out = None) -> np.ndarray:
    result = read(data).copy()
    height, width = result.shape[-2:]
    diagonals = np.arange(width) - np.arange(height)[:, None]
    np.copyto(result, np.zeros((), result.dtype), where=diagonals < k if upper else diagonals > k)
    return deliver(result, out)


def unravel_index(indices: ArrayLike, shape: Integers, *, out: Out = None) -> np.ndarray:
    shape = [operator.index(extent) for extent in np.atleast_1d(np.array(shape, object))]
    if min(shape, default=0) < 0 or math.prod(shape) >= 2**63:
        raise ValueError(f"{shape} is no shape of an array")
    rest = bound(read_indices(indices), math.prod(shape), "raise")
    rows: list[np.ndarray] = []
    for extent in reversed(shape):
        rest, coordinate = np.divmod(rest, max(extent, 1))
        rows.insert(0, coordinate)
    return deliver(np.array(rows, np.int64).reshape(len(shape), *np.shape(rest)), out)


def _sequences(data: np.ndarray, lengths: Any, along: int, batch: int) -> Any:
    """A view of each sequence, with its length."""
    views, lengths = np.moveaxis(data, (batch, along), (0, 1)), read_indices(lengths)
    if lengths.shape != views.shape[:1] or (lengths < 0).any() or (lengths > views.shape[1]).any():
        raise ValueError(f"the lengths do not fit data of shape {data.shape}")
    return zip(views, lengths.tolist(), strict=True)


def sequence_mask(
    data: ArrayLike,
    valid_length: ArrayLike,
    mask_value: ArrayLike = 0,
    axis: int = 0,
    *,
    out: Out = None,
) -> np.ndarray:
    result = read(data).copy()
    fill = scalar(mask_value, result.dtype)
    for sequence, length in _sequences(result, valid_length, axis, (1, 0).index(axis)):
        sequence[length:] = fill
    return deliver(result, out)


def reverse_sequence(
    a: ArrayLike, seq_lengths: ArrayLike, seq_axis: int = 1, batch_axis: int = 0, *, out: Out = None
) -> np.ndarray:
    result = read(a).copy()
    for sequence, length in _sequences(result, seq_lengths, seq_axis, batch_axis):
        sequence[:length] = sequence[:length][::-1].copy()
    return deliver(result, out)


def sparse_to_dense(
    sparse_indices: ArrayLike,
    output_shape: Any,
    sparse_values: ArrayLike,
    default_value: Any = 0,
    *,
    out: Out = None,
) -> np.ndarray:
    indices, values = read_indices(sparse_indices), read(sparse_values)
    blank = np.full(output_shape, scalar(default_value, values.dtype))
    if indices.ndim < 2 and (blank.ndim == 1 or not indices.size):
        indices = indices.reshape(indices.size, blank.ndim)
    if indices.shape[1:] != (blank.ndim,):
        raise ValueError(f"sparse_indices has shape {indices.shape}")
    return scatter_nd(blank, indices, values, index_axis=-1, out=out)


def _stacked(indices: Any, shape: tuple[int, ...]) -> np.ndarray:
    arrays = [read_indices(each) for each in indices]
    if len(arrays) > len(shape):
        raise IndexError(f"{len(arrays)} index arrays do not fit shape {shape}")
    pairs = zip(np.broadcast_arrays(*arrays) if arrays[1:] else arrays, shape, strict=False)
    return np.array([bound(each, extent, "raise") for each, extent in pairs], np.int64)


def adv_index(data: ArrayLike, indices: Sequence[ArrayLike], *, out: Out = None) -> np.ndarray:
    return gather_nd(data, _stacked(indices, read(data).shape), out=out)


def index_tensor(data: ArrayLike, indices: Sequence[ArrayLike], *, out: Out = None) -> np.ndarray:
    return adv_index(data, indices, out=out)


def index_put(
    data: ArrayLike,
    indices: Sequence[ArrayLike],
    values: ArrayLike,
    accumulate: bool = False,
    *,
    out: Out = None,
) -> np.ndarray:
    mode = "add" if accumulate else "update"
    return scatter_nd(data, _stacked(indices, read(data).shape), values, mode, out=out)


def pad(
    data: Any,
    pad_before: Any,
    pad_after: Any = None,
    pad_value: Any = 0,
    *,
    mode: str = "constant",
    out: Any = None,
) -> np.ndarray:
    result = read(data)
    fill = scalar(pad_value, result.dtype)
    sides = pad_before, pad_before if pad_after is None else pad_after
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise ValueError(f"unknown mode {mode!r}")
    widths = [side if np.ndim(side) else [side] * result.ndim for side in sides]
    for axis, (n, *pair) in enumerate(zip(result.shape, *widths, strict=True)):
        options = {"constant_values": n} if mode == "constant" else {}
        places = np.pad(np.arange(n), pair, mode, **options)  # type: ignore[call-overload]
        blank = np.full((*result.shape[:axis], 1, *result.shape[axis + 1 :]), fill)
        result = np.concatenate([result, blank], axis).take(places, axis)
    return deliver(result, out)


def _through_nchw(data: Any, side: int, layout: str, out: Out, change: Any) -> np.ndarray:
    if layout not in ("NCHW", "NHWC") or side < 1:
        raise ValueError(f"layout is {layout!r} and block_size is {side}")
    image = read(data).transpose([layout.index(letter) for letter in "NCHW"])
    return deliver(change(image, *image.shape).transpose(list(map("NCHW".index, layout))), out)


def depth_to_space(
    data: ArrayLike, block_size: int, layout: str = "NCHW", mode: str = "DCR", *, out: Out = None
) -> np.ndarray:
    def change(image: np.ndarray, n: int, c: int, h: int, w: int) -> np.ndarray:
        b, (depth, rest) = block_size, divmod(c, block_size**2)
        if rest or mode not in ("DCR", "CRD"):
            raise ValueError(f"{c} channels, block_size {b} and mode {mode!r} do not fit")
        if mode == "DCR":
            image = image.reshape(n, b, b, depth, h, w).transpose(0, 3, 4, 1, 5, 2)
        else:
            image = image.reshape(n, depth, b, b, h, w).transpose(0, 1, 4, 2, 5, 3)
        return image.reshape(n, depth, h * b, w * b)

    return _through_nchw(data, block_size, layout, out, change)


def space_to_depth(
    data: ArrayLike, block_size: int, layout: str = "NCHW", *, out: Out = None
) -> np.ndarray:
    def change(image: np.ndarray, n: int, c: int, h: int, w: int) -> np.ndarray:
        b = block_size
        if h % b or w % b:
            raise ValueError(f"block_size {b} does not divide {h} and {w}")
        image = image.reshape(n, c, h // b, b, w // b, b).transpose(0, 3, 5, 1, 2, 4)
        return image.reshape(n, c * b * b, h // b, w // b)

    return _through_nchw(data, block_size, layout, out, change)
