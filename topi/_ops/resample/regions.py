"""`crop_and_resize` and `roi_align`. Both turn boxes into evenly spaced points to sample."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_operand
from ..._args.axes import as_choice, as_flag, as_integer, as_real
from ..._args.dtypes import is_real
from ..._args.folding import describe
from ..._args.hints import Integers, Out
from ..._args.windows import per_axis
from ..._lang.memory.edges import EDGE
from ..._loops.sample_points import CUBIC, FARTHEST, LINEAR, NEAREST
from ..._runtime.calls import Call, operator, uncompiled
from ..._runtime.dispatch import EMPTY, choose
from ..results import deliver, on_reference, workspace
from .pixels import as_pixel, as_reals, result_dtype
from .points import Points
from .warps import as_images, sampled_shape

_METHODS = {"nearest_neighbor": NEAREST, "bilinear": LINEAR, "linear": LINEAR, "cubic": CUBIC}

MOST_SAMPLES = 1024


def _as_rows(values: ArrayLike, name: str, width: int) -> np.ndarray:
    rows = as_reals(values, name)
    if rows.shape != (0,) and rows.shape[1:] != (width,):
        raise ValueError(f"{name} has shape {rows.shape}; it must be (n, {width})")
    return rows.astype(np.float64).reshape(-1, width)


def _require_images(indices: np.ndarray, count: int, name: str) -> None:
    if (bad := ~((indices >= 0) & (indices < count) & (indices == np.floor(indices)))).any():
        raise IndexError(
            f"{name} holds the image index {indices[bad][0]:g}; data has {count} images"
        )


def _plan(
    problem: Points, images: np.ndarray, boxes: np.ndarray, fill: float, is_crop: bool, out: Out
) -> Call[np.ndarray]:
    """A box is its image, and the start, the stop and a bin's samples along each axis."""
    dtype, sides = problem.dtype, boxes[:, 1:].reshape(-1, 2, 3)
    shape = sampled_shape(len(boxes), images.shape[1], problem.counts, problem.is_last)
    if not (result := workspace(out, shape, dtype, images)).size:
        return uncompiled(images, lambda: deliver(result, out), EMPTY)
    is_lost = np.isnan(sides).any((1, 2))
    has_samples = ((abs(sides[..., :2]) < FARTHEST).all(2) & (sides[..., 2] >= 1)).all(1)
    sides[~has_samples] = -FARTHEST, -FARTHEST, 1
    # The samples of a bin that lie between the same pixels share two taps.
    cells = np.minimum(abs(sides[..., 1] - sides[..., 0]) / problem.counts, images.shape[2:]) + 2
    visited = np.minimum(sides[..., 2], 2 * cells)
    taps = 2 * np.ceil(np.minimum(sides[..., 2], cells)).max(0).astype(int) + 2
    typical = int((2 * visited).prod(1).mean())
    own = (4, 4) if problem.is_max else tuple(taps.tolist())
    route = choose("sample", problem._replace(taps=own, typical=typical))
    table = np.ascontiguousarray(np.hstack([boxes[:, :1], sides.reshape(-1, 6)]))

    def run() -> np.ndarray:
        if problem.is_max:
            result[...] = as_pixel(-math.inf, dtype)
        route.run(result, images, table, np.array(fill), problem.counts[1], is_crop)
        result[is_lost] = as_pixel(math.nan, dtype)
        return deliver(result, out)

    return route, run


@operator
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
) -> Call[np.ndarray]:
    """Resample boxes of images, from corner to corner.

    Parameters
    ----------
    data : array_like
        A batch of images.
    boxes : array_like
        A row `[y0, x0, y1, x1]` for each, where 0 and 1 are the centres of the first and last
        pixels.
    box_indices : array_like of int
        The image of each box.
    crop_size : sequence of int
        The rows and columns of each result.
    layout : str
        The data's axes.
    method : {"bilinear", "nearest_neighbor", "cubic"}
        The filter.
    extrapolation_value : scalar, optional
        What lies outside an image. The default is 0.
    out_dtype : dtype, optional
        The result's. The default is the data's.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        An image for each box.

    Raises
    ------
    IndexError
        If an image's index is negative or beyond the batch.
    ValueError
        If the boxes have another shape.

    Examples
    --------
    >>> square = np.arange(16.0).reshape(1, 1, 4, 4)
    >>> topi.image.crop_and_resize(square, [[0, 0, 1, 1]], [0], (1, 2))
    array([[[[6., 9.]]]])
    """
    data, corners = as_operand(data, "data"), _as_rows(boxes, "boxes", 4)
    (images, is_last), indices = as_images(data, layout, (4,)), as_reals(box_indices, "box_indices")
    if indices.size and indices.dtype.kind not in "iu":
        raise TypeError(f"box_indices has dtype {indices.dtype}; it must hold integers")
    if indices.shape != corners.shape[:1]:
        raise ValueError(f"box_indices has shape {indices.shape}; there are {len(corners)} boxes")
    _require_images(indices, len(data), "box_indices")
    counts = per_axis(crop_size, "crop_size", 2)
    how, given = _METHODS[as_choice(method, "method", _METHODS)], extrapolation_value
    fill = 0.0 if given is None else as_real(given, "extrapolation_value")
    dtype = result_dtype(data.dtype, out_dtype, how == NEAREST)
    if not (is_real(data.dtype) and is_real(dtype)):
        others = boxes, indices, counts, layout, method, fill, dtype
        return on_reference(out, reference.image.crop_and_resize, data, *others)
    pixels = corners.clip(-FARTHEST, FARTHEST) * np.tile(np.subtract(images.shape[2:], 1), 2)
    y0, x0, y1, x1 = np.where(abs(corners) < FARTHEST, pixels, corners).T
    table = np.stack(np.broadcast_arrays(indices, y0, y1, 1, x0, x1, 1), 1)
    problem = Points(dtype, describe(images), is_last, len(table), counts, how, EDGE, (), 0)
    return _plan(problem, images, table, float(as_pixel(fill, dtype)), True, out)


@operator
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
) -> Call[np.ndarray]:
    """Cut regions of images into bins, and pool bilinear samples of each bin.

    Parameters
    ----------
    data : array_like
        A batch of images.
    rois : array_like
        A row `[image, x0, y0, x1, y1]` for each region.
    pooled_size : int or sequence of int
        The bins down and across.
    spatial_scale : float
        It turns the corners into pixels.
    mode : {"avg", "max"}
        How a bin's samples are pooled.
    sample_ratio : int
        A bin's samples each way, up to 1,024. By default there is one for each pixel.
    aligned : bool
        Whether a region is shifted by half a pixel, as PyTorch and ONNX do and TVM does not.
        Otherwise it is at least one pixel each way.
    layout : str
        The data's axes.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        An image of bins for each region.

    Raises
    ------
    IndexError
        If an image's index is negative or beyond the batch.
    ValueError
        If the regions have another shape.

    Examples
    --------
    >>> square = np.arange(16.0).reshape(1, 1, 4, 4)
    >>> topi.vision.roi_align(square, [[0, 1, 1, 3, 3]], 1, 1.0, aligned=True)
    array([[[[7.5]]]])
    """
    data, rows = as_operand(data, "data"), _as_rows(rois, "rois", 5)
    images, is_last = as_images(data, layout, (4,))
    counts = per_axis(pooled_size, "pooled_size", 2)
    _require_images(rows[:, 0], len(data), "rois")
    scale = as_real(spatial_scale, "spatial_scale")
    is_max = as_choice(mode, "mode", ("avg", "max")) == "max"
    ratio, is_aligned = as_integer(sample_ratio, "sample_ratio"), as_flag(aligned, "aligned")
    if ratio > MOST_SAMPLES:
        raise ValueError(f"sample_ratio is {ratio}; the limit is {MOST_SAMPLES}")
    if not is_real(dtype := result_dtype(data.dtype, None, False)):
        given = rois, counts, scale, mode, ratio, is_aligned, layout
        return on_reference(out, reference.vision.roi_align, data, *given)
    with np.errstate(all="ignore"):
        corners = (rows[:, [2, 1, 4, 3]] * scale - is_aligned / 2).clip(-FARTHEST, FARTHEST)
    starts, stops = corners[:, :2], corners[:, 2:]
    if not is_aligned:
        stops = np.where(abs(stops) < FARTHEST, np.maximum(stops, starts + 1), stops)
    samples = np.full(starts.shape, ratio) if ratio > 0 else np.ceil((stops - starts) / counts)
    table = np.hstack([rows[:, :1], np.stack([starts, stops, samples], 2).reshape(-1, 6)])
    problem = Points(
        dtype, describe(images), is_last, len(rows), counts, LINEAR, EDGE, (), 0, "", is_max
    )
    return _plan(problem, images, table, 0.0, False, out)
