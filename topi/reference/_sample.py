"""Images sampled at points: by a grid, or within boxes."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Integers, Out
from ._arrays import deliver, is_half, read
from ._resize import FAR, as_pixels, cubic, pixel_dtype, precise, reals
from ._window import each_axis


def _channels_last(data: np.ndarray, layout: str, layouts: tuple[str, ...]) -> np.ndarray:
    if layout not in layouts or data.ndim not in map(len, layouts) or len(layout) > data.ndim:
        raise ValueError(f"the layout {layout!r} does not suit data of shape {data.shape}")
    images = data if layout[-1] == "C" else np.moveaxis(data, 1, -1)
    if 0 in images.shape[1:-1]:
        raise ValueError("the images have no pixels")
    if _kind(data) not in "biufc":
        raise TypeError("only numbers can be sampled")
    return precise(images)


def _kind(data: np.ndarray) -> str:
    return "f" if is_half(data.dtype) else data.dtype.kind


def _laid_out(result: np.ndarray, layout: str, dtype: np.dtype, out: Out) -> np.ndarray:
    return deliver(
        as_pixels(result if layout[-1] == "C" else np.moveaxis(result, -1, 1), dtype), out
    )


def _reflected(x: np.ndarray, low: float, high: float) -> np.ndarray:
    span = high - low
    return high - abs((x - low) % (2 * span) - span) if span else 0 * x


def _sampled(
    image: np.ndarray,
    places: Sequence[np.ndarray],
    taps: int,
    edge: str,
    alpha: float,
    margin: float = 0,
) -> np.ndarray:
    """At arrays of positions, with so many taps along each axis. A mirror is `margin` outside."""
    axes = []
    for x, n in zip(np.broadcast_arrays(*places), image.shape, strict=False):
        x, own = np.nan_to_num(x).clip(-FAR, FAR), []
        x = _reflected(x, -margin, n - 1 + margin) if edge == "reflection" else x
        for k in range(1 - taps // 2, 1 + taps // 2) or [0]:
            at = np.rint(x) if taps == 1 else np.floor(x) + k
            weight = cubic(at - x, alpha) if taps == 4 else 1 - abs(at - x) * (taps == 2)
            at = _reflected(at, -margin, n - 1 + margin) if edge == "reflection" else at
            own.append(
                (at.clip(0, n - 1).astype(int), weight * ((edge != "zeros") | (at >= 0) & (at < n)))
            )
        axes.append(own)
    total: Any = 0
    for corner in itertools.product(*axes):
        indices, weights = zip(*corner, strict=True)
        weight = functools.reduce(np.multiply, weights)[..., None]
        total += np.where(weight != 0, weight * image[indices], 0)
    return np.asarray(total)


@np.errstate(all="ignore")
def grid_sample(
    data: ArrayLike,
    grid: ArrayLike,
    method: Literal["bilinear", "nearest", "bicubic"] = "bilinear",
    layout: str = "NCHW",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
    align_corners: bool = True,
    *,
    out: Out = None,
) -> np.ndarray:
    data, grid = read(data), reals(grid)
    images = _channels_last(data, layout, ("NCHW", "NHWC", "NCDHW", "NDHWC"))
    taps = {"nearest": 1, "bilinear": 2, "bicubic": 4}.get(method)
    if not taps or padding_mode not in ("zeros", "border", "reflection"):
        raise ValueError("the method or the padding_mode is unknown")
    if grid.ndim != data.ndim or grid.shape[:2] != (len(data), data.ndim - 2):
        raise ValueError("the grid does not suit the data")
    dtype, margin = pixel_dtype(data, None, taps == 1), 0 if align_corners else 0.5
    result = np.empty((len(data), *grid.shape[2:], images.shape[-1]), images.dtype)
    for image, points, own in zip(images, grid, result, strict=True):
        places = [
            np.where(abs(x) < FAR, (x + 1) * (n - 1 + 2 * margin) / 2 - margin, x)
            for x, n in zip(points[::-1], image.shape, strict=False)
        ]
        own[...] = _sampled(image, places, taps, padding_mode, -0.75, margin)
        own[np.isnan(points).any(0)] = np.nan
    return _laid_out(result, layout, dtype, out)


@np.errstate(all="ignore")
def affine_grid(
    data: Any, target_shape: Any, align_corners: bool = True, *, out: Out = None
) -> np.ndarray:
    matrices, counts = reals(data), each_axis(target_shape, np.size(target_shape))
    if len(counts) not in (2, 3) or matrices.shape[1:] != (len(counts), len(counts) + 1):
        raise ValueError("the matrices do not suit the target_shape")
    lines = [
        (2 * np.arange(n) - (n - 1)) / (n - 1 if align_corners and n > 1 else n) for n in counts
    ]
    points = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(counts)])
    dtype = read(data).dtype if _kind(read(data)) == "f" else float
    return deliver(np.einsum("nij,j...->ni...", matrices, points).astype(dtype), out)


def _rows(values: ArrayLike, width: int) -> np.ndarray:
    rows = reals(values)
    if rows.shape != (0,) and rows.shape[1:] != (width,):
        raise ValueError(f"a box has {width} numbers")
    return rows.reshape(-1, width)


def _require_images(indices: np.ndarray, images: np.ndarray) -> None:
    if not np.isin(indices, np.arange(len(images))).all():
        raise IndexError("an image index is out of range")


def _between(start: float, stop: float, steps: int | np.ndarray, count: int) -> np.ndarray:
    return np.clip(start + (stop - start) * steps / count, min(start, stop), max(start, stop))


def _sampled_within(
    image: np.ndarray, ys: np.ndarray, xs: np.ndarray, taps: int, margin: int, fill: float
) -> np.ndarray:
    places = np.ix_(ys, xs)
    in_y, in_x = (
        (x >= -margin) & (x <= n - 1 + margin) for x, n in zip(places, image.shape, strict=False)
    )
    return np.where((in_y & in_x)[..., None], _sampled(image, places, taps, "border", -0.5), fill)


@np.errstate(all="ignore")
def crop_and_resize(
    data: ArrayLike,
    boxes: ArrayLike,
    box_indices: ArrayLike,
    crop_size: Integers,
    layout: str = "NCHW",
    method: Literal["bilinear", "nearest_neighbor", "cubic"] = "bilinear",
    extrapolation_value: float | None = None,
    out_dtype: DTypeLike | None = None,
    *,
    out: Out = None,
) -> np.ndarray:
    data, boxes, indices = read(data), _rows(boxes, 4), read(box_indices)
    images = _channels_last(data, layout, ("NCHW", "NHWC"))
    if indices.size and indices.dtype.kind not in "iu":
        raise TypeError("box_indices must be integers")
    if indices.shape != (len(boxes),):
        raise ValueError("each box needs one index")
    _require_images(indices, images)
    counts = each_axis(crop_size, 2)
    taps = {"nearest_neighbor": 1, "bilinear": 2, "linear": 2, "cubic": 4}.get(method)
    if not taps:
        raise ValueError("the method is unknown")
    dtype, fill = pixel_dtype(data, out_dtype, taps == 1), float(extrapolation_value or 0)
    result = np.empty((len(boxes), *counts, images.shape[-1]), images.dtype)
    for box, index, own in zip(boxes.reshape(-1, 2, 2), indices, result, strict=True):
        ends = box * (np.array(images.shape[1:3]) - 1)
        if not ((abs(box) < FAR) & (abs(ends) < FAR)).all():
            own[...] = np.nan if np.isnan(box).any() else fill
            continue
        ys, xs = (
            _between(pair[0], pair[1], np.arange(m) + (m == 1) / 2, max(m - 1, 1))
            for pair, m in zip(ends.T, counts, strict=True)
        )
        own[...] = _sampled_within(images[index], ys, xs, taps, 0, fill)
    return _laid_out(result, layout, dtype, out)


def _samples(
    start: float, stop: float, place: int, bins: int, count: int, extent: int
) -> np.ndarray:
    """A bin's. Of those far outside, only its first and last are given."""
    numbers = np.arange(min(count, max(2 * extent + 12, 1024 * (count <= 1024))))
    if len(numbers) < count:
        before = (-3 - _between(start, stop, place, bins)) * count * bins / (stop - start)
        numbers = np.unique([0, *(numbers + int(before)).clip(0, count - 1), count - 1])
    return _between(start, stop, place + (numbers + 0.5) / count, bins)


@np.errstate(all="ignore")
def roi_align(
    data: ArrayLike,
    rois: ArrayLike,
    pooled_size: Integers,
    spatial_scale: float,
    mode: Literal["avg", "max"] = "avg",
    sample_ratio: int = -1,
    aligned: bool = False,
    layout: str = "NCHW",
    *,
    out: Out = None,
) -> np.ndarray:
    data, rois = read(data), _rows(rois, 5)
    images, bins = _channels_last(data, layout, ("NCHW", "NHWC")), each_axis(pooled_size, 2)
    _require_images(rois[:, 0], images)
    if mode not in ("avg", "max") or operator.index(sample_ratio) > 1024:
        raise ValueError("the mode is unknown, or the sample_ratio is too large")
    dtype = pixel_dtype(data, None, False)
    result = np.zeros((len(rois), *bins, images.shape[-1]), images.dtype)
    for roi, own in zip(rois, result, strict=True):
        starts, stops = ends = roi[1:].reshape(2, 2)[:, ::-1] * spatial_scale - 0.5 * bool(aligned)
        if not (abs(ends) < FAR).all():
            own[...] = np.nan if np.isnan(ends).any() else 0
            continue
        stops, image = stops if aligned else np.maximum(stops, starts + 1), images[int(roi[0])]
        counts = [
            sample_ratio if sample_ratio > 0 else int(n) for n in np.ceil((stops - starts) / bins)
        ]
        for place in np.ndindex(*bins) if min(counts) > 0 else ():
            ys, xs = map(_samples, starts, stops, place, bins, counts, image.shape)
            values = _sampled_within(image, ys, xs, 2, 1, 0)
            own[place] = (
                values.max((0, 1)) if mode == "max" else values.sum((0, 1)) / counts[0] / counts[1]
            )
    return _laid_out(result, layout, dtype, out)
