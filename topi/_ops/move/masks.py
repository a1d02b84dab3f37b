"""Operators that choose between values by position."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.addressing import as_indices
from ..._args.arrays import as_array
from ..._args.axes import as_flag, as_integer, one_axis
from ..._args.dtypes import as_dtype, as_scalar, is_computed
from ..._args.folding import require_countable
from ..._args.hints import Out
from ..._args.promotion import as_operands
from ..._runtime.calls import Call, bound, operator, planner
from ..copy import materialise
from ..map.formulas import plan_where_less
from ..repeats import repeatable
from ..results import on_reference
from ..scatter import scatter


def lying_along(vector: np.ndarray, axis: int, rank: int) -> np.ndarray:
    return vector.reshape(len(vector), *[1] * (rank - 1 - axis))


def counting(start: int, count: int) -> np.ndarray:
    """In int32 if that holds them, which fills twice the lanes."""
    return np.arange(
        start, start + count, dtype=np.int32 if abs(start) + count < 2**31 else np.int64
    )


def as_lengths(lengths: Any, name: str, batch: int, extent: int) -> np.ndarray:
    lengths = as_indices(lengths, name)
    if lengths.shape != (batch,):
        raise ValueError(f"{name} has shape {lengths.shape}; the batch needs ({batch},)")
    for bad in lengths[(lengths < 0) | (lengths > extent)]:
        raise ValueError(f"{name} holds {bad}; it must be from 0 to the axis's length, {extent}")
    return lengths.astype(counting(extent, 0).dtype)


@repeatable
def one_hot(
    indices: ArrayLike,
    on_value: ArrayLike,
    off_value: ArrayLike,
    depth: int,
    axis: int = -1,
    dtype: DTypeLike | None = None,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Mark each index along a new axis.

    Parameters
    ----------
    indices : array_like of int
        One outside `[0, depth)` marks nothing.
    on_value : scalar
        The mark.
    off_value : scalar
        What the other elements hold.
    depth : int
        The new axis's extent.
    axis : int
        Its place in the result.
    dtype : dtype, optional
        The default is the one that the two values promote to.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With one more axis than `indices`.

    Raises
    ------
    ValueError
        If `depth` is negative.

    Examples
    --------
    >>> topi.one_hot([1, -1], 1, 0, 2)
    array([[0, 1],
           [0, 0]])
    """
    indices, depth = as_indices(indices), as_integer(depth, "depth")
    axis, values = one_axis(axis, indices.ndim + 1), {"on_value": on_value, "off_value": off_value}
    if depth < 0:
        raise ValueError(f"depth is {depth}; it cannot be negative")
    require_countable(max(indices.size, 1) * depth)
    if (result := as_dtype(dtype)) is None:
        result = np.result_type(*as_operands((on_value, off_value), list(values)))
    on, off = (as_scalar(value, result, name) for name, value in values.items())
    shape = *indices.shape[:axis], depth, *indices.shape[axis:]
    blank, subscript = np.broadcast_to(off, shape), (slice(None),) * axis + (None,)
    route, call = planner(scatter)(blank, indices[subscript], on, axis, bounds="drop", out=out)
    if out is not None:
        return route, call

    def run(arrays: tuple[np.ndarray]) -> np.ndarray:
        return scatter(blank, arrays[0][subscript], on, axis, bounds="drop")

    return route, bound(run, (indices,))


@repeatable
def trilu(data: ArrayLike, k: int, upper: bool, *, out: Out = None) -> Call[np.ndarray]:
    """Keep a triangle of each matrix, and make the rest zeros.

    Parameters
    ----------
    data : array_like
        The matrices, in its last two axes.
    k : int
        The diagonal at the triangle's edge. It is 0 for the main one, and positive above that.
    upper : bool
        Whether the triangle above the diagonal is kept, or the one below.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `data`'s shape.

    Raises
    ------
    ValueError
        If `data` has under two axes.

    Examples
    --------
    >>> topi.trilu([[1, 2], [3, 4]], 0, True)
    array([[1, 2],
           [0, 4]])
    """
    data, k, upper = as_array(data, "data"), as_integer(k, "k"), as_flag(upper, "upper")
    if data.ndim < 2:
        raise ValueError(f"data has shape {data.shape}; it needs two axes or more")
    if not data.size:
        return materialise(data, out)
    if not is_computed(data.dtype):
        return on_reference(out, reference.trilu, data, k, upper)
    (height, width), zero = data.shape[-2:], np.zeros((), data.dtype)
    starts = counting(min(max(k, -height - 1), width) + (not upper), height)[:, None]
    left, right = (zero, data) if upper else (data, zero)
    return plan_where_less(counting(0, width), starts, left, right, out)


@operator
def sequence_mask(
    data: ArrayLike,
    valid_length: ArrayLike,
    mask_value: ArrayLike = 0,
    axis: int = 0,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Replace what lies beyond the end of each sequence in a batch.

    Parameters
    ----------
    data : array_like
        The sequences and the batch, in its first two axes.
    valid_length : array_like of int
        The length of each.
    mask_value : scalar
        What is put beyond it.
    axis : {0, 1}
        The axis that a sequence runs along.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `data`'s shape.

    Raises
    ------
    ValueError
        If a length is negative or beyond its axis, or there is not one for each sequence.

    Examples
    --------
    >>> topi.sequence_mask([[1, 2, 3]], [2], axis=1)
    array([[1, 2, 0]])
    """
    data, axis = as_array(data, "data"), as_integer(axis, "axis")
    if data.ndim < 2 or axis not in (0, 1):
        raise ValueError(
            f"axis is {axis} and data has shape {data.shape}; axis must be 0 or 1 of two or more"
        )
    lengths = as_lengths(valid_length, "valid_length", data.shape[1 - axis], data.shape[axis])
    fill = as_scalar(mask_value, data.dtype, "mask_value")
    if not data.size:
        return materialise(data, out)
    if not is_computed(data.dtype):
        return on_reference(out, reference.sequence_mask, data, lengths, fill, axis)
    places = lying_along(counting(0, data.shape[axis]), axis, data.ndim)
    return plan_where_less(places, lying_along(lengths, 1 - axis, data.ndim), data, fill, out=out)
