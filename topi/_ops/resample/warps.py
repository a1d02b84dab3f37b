"""`grid_sample` and `affine_grid`: images read at any points, and the points of an affine map."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_operand
from ..._args.axes import as_choice, as_flag, as_integers
from ..._args.dtypes import is_half, is_inexact, is_real
from ..._args.folding import describe, require_countable
from ..._args.hints import Integers, Out
from ..._args.windows import per_axis
from ..._lang.memory.edges import CONSTANT, EDGE, REFLECT, SYMMETRIC
from ..._loops.sample_points import CUBIC, LINEAR, NEAREST
from ..._runtime.calls import Call, followed_by, operator, planner, uncompiled
from ..._runtime.dispatch import EMPTY, choose
from ..map.operators import add
from ..results import deliver, on_reference, workspace
from .pixels import as_reals, result_dtype
from .points import Points

_METHODS = {"nearest": NEAREST, "bilinear": LINEAR, "bicubic": CUBIC}
_PADDINGS = {"zeros": CONSTANT, "border": EDGE, "reflection": SYMMETRIC}


def as_images(data: np.ndarray, layout: str, ranks: tuple[int, ...]) -> tuple[np.ndarray, bool]:
    """A view with its channels first, and whether they came last. "NCHW" serves volumes too."""
    layouts = ("NCHW", "NHWC", "NCDHW", "NDHWC")[: 2 * len(ranks)]
    if data.ndim not in ranks or len(as_choice(layout, "layout", layouts)) > data.ndim:
        raise ValueError(f"data has shape {data.shape}, which does not suit the layout {layout!r}")
    images = np.moveaxis(data, -1, 1) if layout[-1] == "C" else data
    if 0 in images.shape[2:]:
        raise ValueError(f"data has shape {data.shape}, so its images have no pixels")
    return images, layout[-1] == "C"


def sampled_shape(
    sets: int, channels: int, counts: tuple[int, ...], is_last: bool
) -> tuple[int, ...]:
    require_countable(sets * channels * math.prod(counts))
    return (sets, *counts, channels) if is_last else (sets, channels, *counts)


@operator
def grid_sample(
    data: ArrayLike,
    grid: ArrayLike,
    method: Literal["bilinear", "nearest", "bicubic"] = "bilinear",
    layout: str = "NCHW",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
    align_corners: bool = True,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Read images or volumes at the points of a grid.

    Parameters
    ----------
    data : array_like
        A batch of them.
    grid : array_like
        `[N, 2, H, W]` or `[N, 3, D, H, W]`, with x first, from -1 to 1 across the data. For
        PyTorch's, pass `np.moveaxis(grid, -1, 1)`.
    method : {"bilinear", "nearest", "bicubic"}
        The filter.
    layout : str
        The data's axes. Channels may come first or last.
    padding_mode : {"zeros", "border", "reflection"}
        What lies beyond an edge.
    align_corners : bool
        Whether -1 and 1 are the centres of the first and last pixels, or else their outer edges.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The channels at each point, in `layout`.

    Raises
    ------
    ValueError
        If the grid does not fit the data, or an option is unknown.

    Examples
    --------
    >>> mirror = topi.image.affine_grid([[[-1, 0, 0], [0, 1, 0]]], (2, 2))
    >>> topi.image.grid_sample(np.arange(16.0).reshape(1, 1, 4, 4), mirror)[0, 0]
    array([[ 3.,  0.],
           [15., 12.]])
    """
    data, grid = as_operand(data, "data"), as_reals(grid, "grid")
    images, is_last = as_images(data, layout, (4, 5))
    how = _METHODS[as_choice(method, "method", _METHODS)]
    mode = _PADDINGS[as_choice(padding_mode, "padding_mode", _PADDINGS)]
    is_aligned, rank = as_flag(align_corners, "align_corners"), data.ndim - 2
    if grid.ndim != data.ndim or grid.shape[:2] != (len(data), rank):
        raise ValueError(
            f"grid has shape {grid.shape}; for data of shape {data.shape} it must have "
            f"{data.ndim} axes, and begin with {(len(data), rank)}"
        )
    dtype, counts = result_dtype(data.dtype, None, how == NEAREST), grid.shape[2:]
    if not is_real(dtype):
        options = method, layout, padding_mode, align_corners
        return on_reference(out, reference.image.grid_sample, data, grid, *options)
    shape = sampled_shape(len(data), images.shape[1], counts, is_last)
    result = workspace(out, shape, dtype, data, grid)
    if not result.size:
        return uncompiled(data, lambda: deliver(result, out), EMPTY)
    coordinate = "float32" if np.can_cast(grid.dtype, np.float32) else "float64"
    mode, taps = REFLECT if mode == SYMMETRIC and is_aligned else mode, (2**how,) * rank
    own = len(data), counts, how, mode, taps, math.prod(taps), coordinate
    route = choose("sample", Points(dtype, describe(images), is_last, *own))

    def run() -> np.ndarray:
        points = grid.astype(coordinate, copy=False).reshape(len(data), rank, -1)
        route.run(result, images, points, describe(points).steps, is_aligned)
        return deliver(result, out)

    return route, run


@operator
def affine_grid(
    data: ArrayLike, target_shape: Integers, align_corners: bool = True, *, out: Out = None
) -> Call[np.ndarray]:
    """Make the grid for `grid_sample` that applies affine maps.

    Parameters
    ----------
    data : array_like
        The matrices, `[N, 2, 3]` or `[N, 3, 4]`.
    target_shape : sequence of int
        The grid's `(H, W)` or `(D, H, W)`.
    align_corners : bool
        As for `grid_sample`.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        `[N, 2, H, W]` or `[N, 3, D, H, W]`.

    Raises
    ------
    ValueError
        If the matrices do not fit `target_shape`.

    Examples
    --------
    >>> topi.image.affine_grid([[[2, 0, 0], [0, 1, 0]]], (2, 2))[0, 0]
    array([[-2.,  2.],
           [-2.,  2.]])
    """
    matrices, rank = as_reals(data, "data"), len(as_integers(target_shape, "target_shape"))
    counts = per_axis(target_shape, "target_shape", rank)
    is_aligned = as_flag(align_corners, "align_corners")
    if rank not in (2, 3) or matrices.shape[1:] != (rank, rank + 1):
        raise ValueError(
            f"data has shape {matrices.shape} and target_shape is {counts}; they must be "
            "(n, 2, 3) and two sizes, or (n, 3, 4) and three"
        )
    require_countable(len(matrices) * rank * math.prod(counts))
    dtype = matrices.dtype if is_inexact(matrices.dtype) else np.dtype(float)
    places = np.ix_(*((2 * np.arange(n) + 1 - n) / max(n - is_aligned, 1) for n in counts))
    summed = np.dtype(np.float32) if is_half(dtype) else dtype
    by_column = np.moveaxis(matrices.astype(np.promote_types(float, summed)), 2, 0)
    *columns, shift = by_column.reshape(*by_column.shape, *[1] * rank)
    with np.errstate(all="ignore"):
        along, *others = (column * own for column, own in zip(columns, places[::-1], strict=True))
        parts = [each.astype(summed) for each in (along, sum(others, shift))]
    if is_half(dtype):
        return followed_by(planner(add)(*parts), lambda grid: deliver(grid.astype(dtype), out))
    return planner(add)(*parts, out=out)
