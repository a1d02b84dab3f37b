"""`sort`, `argsort` and `topk`. Each asks one planner for the first so many of each row."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_array
from ..._args.axes import as_choice, as_flag, as_integer, one_axis
from ..._args.dtypes import as_index_dtype, is_movable
from ..._args.hints import Out
from ..._runtime.calls import Call, bound, followed_by, operator, uncompiled
from ...reference._order import TopK
from ..gather import gather
from ..repeats import repeatable
from ..results import deliver, on_reference, workspace
from .along_axis import BLOCK_SIZE, over_slices
from .rules import FILTERED_SHARE, Ordering, plan_ordering


def _ordered(
    data: np.ndarray, axis: int, kept: int, ascends: bool, dtype: np.dtype | None, out: Out
) -> Call[Any]:
    """The first `kept` positions as `dtype`, or with None the values."""
    shape = *data.shape[:axis], kept, *data.shape[axis + 1 :]
    descending = not as_flag(ascends, "is_ascend")
    written = data.dtype if dtype is None else dtype
    if 0 in shape:
        empty = workspace(out, shape, written, data)
        return uncompiled(data, lambda: deliver(empty, out))
    length = data.shape[axis]
    route = plan_ordering(
        Ordering(data.dtype, data.size // length, length, kept, descending, dtype is not None)
    )

    is_direct = dtype is None or dtype == np.int64
    is_one_block = data.size <= BLOCK_SIZE and axis == data.ndim - 1 and data.flags.c_contiguous

    def in_one_block(arrays: tuple[np.ndarray]) -> np.ndarray:
        result = np.empty(shape, written)
        if len(shape) == 2:
            route.run(arrays[0], result)
        else:
            route.run(arrays[0].reshape(-1, length), result.reshape(-1, kept))
        return result

    if out is None and is_direct and is_one_block:
        return route, bound(in_one_block, (data,))
    result = workspace(out, shape, written, data)

    def narrowing(rows: np.ndarray, out: np.ndarray) -> None:
        route.run(rows, positions := np.empty(out.shape, np.int64))
        out[...] = positions

    process: Callable[..., None] = route.run if is_direct else narrowing

    def run() -> np.ndarray:
        over_slices(process, data, axis, result, route.work)
        return deliver(result, out)

    return route, run


@repeatable
def sort(
    data: ArrayLike, axis: int = -1, is_ascend: bool = True, *, out: Out = None
) -> Call[np.ndarray]:
    """Sort along an axis.

    Parameters
    ----------
    data : array_like
        Numbers, times or strings. NaN and NaT are greatest.
    axis : int
        The axis that is ordered.
    is_ascend : bool
        Whether the least comes first. Either way, ties keep their order.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        A sorted copy.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.sort([7, np.nan, 2, 5])
    array([ 2.,  5.,  7., nan])
    """
    data = as_array(data, "data")
    axis = one_axis(axis, data.ndim)
    if not is_movable(data.dtype):
        return on_reference(out, reference.sort, data, axis, is_ascend)
    return _ordered(data, axis, data.shape[axis], is_ascend, None, out)


@repeatable
def argsort(
    data: ArrayLike,
    axis: int = -1,
    is_ascend: bool = True,
    dtype: DTypeLike = "int64",
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the positions that sort along an axis.

    Parameters
    ----------
    data : array_like
        Numbers, times or strings. NaN and NaT are greatest.
    axis : int
        The axis that is ordered.
    is_ascend : bool
        Whether the least comes first. Either way, ties keep their order.
    dtype : dtype
        Of the positions.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `data`'s shape.

    Raises
    ------
    ValueError
        If `dtype` is too small for the axis.

    Examples
    --------
    >>> topi.argsort([7, np.nan, 2, 7, 5], is_ascend=False)
    array([1, 0, 3, 4, 2])
    """
    data = as_array(data, "data")
    axis = one_axis(axis, data.ndim)
    dtype = as_index_dtype(dtype, "dtype", data.shape[axis] - 1)
    if not is_movable(data.dtype):
        return on_reference(out, reference.argsort, data, axis, is_ascend, dtype)
    return _ordered(data, axis, data.shape[axis], is_ascend, dtype, out)


@operator
def topk(
    data: ArrayLike,
    k: int = 1,
    axis: int = -1,
    ret_type: Literal["both", "values", "indices"] = "both",
    is_ascend: bool = False,
    dtype: DTypeLike = "int64",
) -> Call[np.ndarray | TopK]:
    """Find the `k` greatest elements along an axis, in order.

    Parameters
    ----------
    data : array_like
        Numbers, times or strings. NaN and NaT are greatest.
    k : int
        From 0 to the axis's length.
    axis : int
        The axis that is ordered.
    ret_type : {"both", "values", "indices"}
        What is returned.
    is_ascend : bool
        If true, it finds the least.
    dtype : dtype
        Of the positions.

    Returns
    -------
    TopK or ndarray
        A named pair of `values` and `indices`, or the one that was asked for.

    Raises
    ------
    ValueError
        If `k` is out of range, or `dtype` is too small for the axis.

    Examples
    --------
    >>> topi.topk([7, 9, 2, 5], 2)
    TopK(values=array([9, 7]), indices=array([1, 0]))
    """
    data, k = as_array(data, "data"), as_integer(k, "k")
    axis = one_axis(axis, data.ndim)
    wanted = as_choice(ret_type, "ret_type", ("both", "values", "indices"))
    if not 0 <= k <= data.shape[axis]:
        raise ValueError(f"k is {k}; it must be from 0 to the axis's length, {data.shape[axis]}")
    index = as_index_dtype(dtype, "dtype", -1 if wanted == "values" else data.shape[axis] - 1)
    if not is_movable(data.dtype):
        return on_reference(None, reference.topk, data, k, axis, wanted, is_ascend, index)

    def with_values(positions: np.ndarray) -> TopK | np.ndarray:
        values = gather(data, axis, positions)
        return values if wanted == "values" else TopK(values, positions.astype(index, copy=False))

    if wanted == "indices":
        return _ordered(data, axis, k, is_ascend, index, None)
    if wanted == "values" and FILTERED_SHARE * k > data.shape[axis]:  # They sort sooner alone.
        return _ordered(data, axis, k, is_ascend, None, None)
    return followed_by(_ordered(data, axis, k, is_ascend, np.dtype(np.int64), None), with_values)
