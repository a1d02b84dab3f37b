"""Operators whose result is a strided reading of their input."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_array, as_source
from ..._args.axes import as_choice, as_integer, as_integers, as_shape, several_axes
from ..._args.dtypes import is_movable
from ..._args.folding import Fields, Shape, c_strides, require_countable
from ..._args.hints import Integers, Out
from ..._runtime.calls import Call, bound
from ..._runtime.dispatch import memoised
from ..copy import copy_route, materialise, materialise_from, read_strided
from ..repeats import repeatable
from ..results import deliver, on_reference, workspace
from ..slices import SlicePlan, plan_subscript

Nest = list[tuple[int, int]]  # The extent of each loop, and its stride in the source's bytes.


def restrided(data: np.ndarray, nests: list[Nest], out: Out) -> Call[Any]:
    """Each axis of the result runs through a nest of loops. The dtype is movable."""
    shape = tuple(math.prod(extent for extent, _ in nest) for nest in nests)
    require_countable(math.prod(shape))
    extents, strides = zip((1, 0), *(loop for nest in nests for loop in nest), strict=True)
    if out is None:
        return read_strided(data, extents, strides, shape)
    result = workspace(out, shape, data.dtype, data)
    route = copy_route(extents, c_strides(extents, data.itemsize), strides, data.dtype)

    def run() -> np.ndarray:
        route.run(result, data)
        return deliver(result, out)

    return route, run


@repeatable
def transpose(a: ArrayLike, axes: Integers | None = None, *, out: Out = None) -> Call[np.ndarray]:
    """Copy an array with its axes in another order.

    Parameters
    ----------
    a : array_like
        What is copied.
    axes : sequence of int, optional
        The old axis for each new one. By default they are reversed.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        A copy, and not a view.

    Raises
    ------
    ValueError
        If `axes` does not name each axis once.

    Examples
    --------
    >>> topi.transpose([[1, 2], [3, 4]])
    array([[1, 3],
           [2, 4]])
    """
    a = as_source(a, "a")
    order = None if axes is None else several_axes(as_integers(axes, "axes"), a.ndim, "axes")
    if order is not None and len(order) != a.ndim:
        raise ValueError(f"axes is {axes!r}; it must list each of the {a.ndim} axes")
    return materialise_from(a, a.transpose(order), out)


@memoised
def _plan_flip(source: Fields, axes: tuple[int, ...]) -> SlicePlan:
    steps = [-1 if axis in axes else 1 for axis in range(len(source[0]))]
    return plan_subscript(source, tuple([slice(None, None, step) for step in steps]), source[0])


@repeatable
def flip(a: ArrayLike, axis: Integers = 0, *, out: Out = None) -> Call[np.ndarray]:
    """Copy an array in reverse.

    Parameters
    ----------
    a : array_like
        What is copied.
    axis : int or sequence of int
        The axes that are reversed.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        A copy, and not a view.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.flip([1, 2, 3])
    array([3, 2, 1])
    """
    a = as_source(a, "a")
    axes = several_axes(as_integers(axis, "axis"), a.ndim)
    if out is not None:
        return materialise(np.flip(a, axes) if axes else a, out)
    route, run = _plan_flip((a.shape, a.strides, a.dtype), axes)
    return route, bound(run, (a,))


@repeatable
def tile(a: ArrayLike, reps: Integers, *, out: Out = None) -> Call[np.ndarray]:
    """Lay copies of an array side by side.

    Parameters
    ----------
    a : array_like
        What is copied.
    reps : int or sequence of int
        The copies along each of the last axes. More counts than axes add leading ones.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The tiled array.

    Raises
    ------
    ValueError
        If a count is negative.

    Examples
    --------
    >>> topi.tile([1, 2], 2)
    array([1, 2, 1, 2])
    """
    a, counts = as_array(a, "a"), as_shape(reps, "reps")
    if not is_movable(a.dtype):
        return on_reference(out, reference.tile, a, counts)
    loops = [(1, 0)] * (len(counts) - a.ndim) + list(zip(a.shape, a.strides, strict=True))
    counts = (1,) * (a.ndim - len(counts)) + counts
    return restrided(a, [[(n, 0), loop] for n, loop in zip(counts, loops, strict=True)], out)


class _BlockedImage(NamedTuple):
    data: np.ndarray
    side: int  # Of a block.
    axes: dict[str, Shape]  # The extent and stride of each, by its letter.


def _as_image(data: Any, block_size: int, layout: str) -> _BlockedImage:
    data, side = as_array(data, "data"), as_integer(block_size, "block_size")
    as_choice(layout, "layout", ("NCHW", "NHWC"))
    if data.ndim != 4:
        raise ValueError(f"data has shape {data.shape}; layout {layout} needs four axes")
    if side < 1:
        raise ValueError(f"block_size is {side}; it must be positive")
    return _BlockedImage(
        data, side, dict(zip(layout, zip(data.shape, data.strides, strict=True), strict=True))
    )


@repeatable
def depth_to_space(
    data: ArrayLike,
    block_size: int,
    layout: Literal["NCHW", "NHWC"] = "NCHW",
    mode: Literal["DCR", "CRD"] = "DCR",
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Spread channels over squares of pixels.

    Parameters
    ----------
    data : array_like
        A batch of images.
    block_size : int
        The side of a square.
    layout : {"NCHW", "NHWC"}
        The data's axes.
    mode : {"DCR", "CRD"}
        As in ONNX. With "CRD", neighbouring channels fill a square.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With fewer channels, and more rows and columns.

    Raises
    ------
    ValueError
        If the square of `block_size` does not divide the channels.

    Examples
    --------
    >>> topi.nn.depth_to_space(np.arange(4).reshape(1, 4, 1, 1), 2)
    array([[[[0, 1],
             [2, 3]]]])
    """
    data, side, axes = _as_image(data, block_size, layout)
    (channels, step), mode = axes["C"], as_choice(mode, "mode", ("DCR", "CRD"))
    depth, rest = divmod(channels, side * side)
    if rest:
        raise ValueError(f"block_size is {side}; its square must divide the {channels} channels")
    if not is_movable(data.dtype):
        return on_reference(out, reference.nn.depth_to_space, data, side, layout, mode)
    pixel, channel = (depth * step, step) if mode == "DCR" else (step, side * side * step)
    nests: Any = {"N": [axes["N"]], "C": [(depth, channel)]}
    nests |= {"H": [axes["H"], (side, side * pixel)], "W": [axes["W"], (side, pixel)]}
    return restrided(data, [nests[letter] for letter in layout], out)


@repeatable
def space_to_depth(
    data: ArrayLike, block_size: int, layout: Literal["NCHW", "NHWC"] = "NCHW", *, out: Out = None
) -> Call[np.ndarray]:
    """Gather squares of pixels into channels. It undoes `depth_to_space` in its default mode.

    Parameters
    ----------
    data : array_like
        A batch of images.
    block_size : int
        The side of a square.
    layout : {"NCHW", "NHWC"}
        The data's axes.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With more channels, and fewer rows and columns.

    Raises
    ------
    ValueError
        If `block_size` does not divide the rows and the columns.

    Examples
    --------
    >>> topi.nn.space_to_depth([[[[0, 1], [2, 3]]]], 2).shape
    (1, 4, 1, 1)
    """
    data, side, axes = _as_image(data, block_size, layout)
    (height, down), (width, across) = axes["H"], axes["W"]
    if height % side or width % side:
        raise ValueError(f"block_size is {side}; it must divide {height} rows and {width} columns")
    if not is_movable(data.dtype):
        return on_reference(out, reference.nn.space_to_depth, data, side, layout)
    nests: Any = {"N": [axes["N"]], "C": [(side, down), (side, across), axes["C"]]}
    nests |= {"H": [(height // side, side * down)], "W": [(width // side, side * across)]}
    return restrided(data, [nests[letter] for letter in layout], out)
