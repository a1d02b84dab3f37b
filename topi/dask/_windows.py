"""Windows on Dask's own `map_overlap`: each chunk borrows a margin from its neighbours."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Integers, PadMode
from .._args.windows import Window
from .._ops.contract import correlate as filters
from .._ops.window import rolling as eager
from .._runtime import pool
from ._graph import as_lazy, require_known_chunks


def overlapped(
    function: Callable[..., Any],
    data: Any,
    windows: dict[int, Window],
    mode: object,
    dtype: np.dtype,
) -> Any:
    """`function` meets the data's own edges as they are, and its results at the others are cut."""
    depth, boundary = dict[int, Any](), dict.fromkeys(range(data.ndim), "none")
    for k, window in windows.items():
        if window.reach >= data.shape[k]:
            data = data.rechunk({k: -1})
        elif data.numblocks[k] > 1:  # A mirror at one edge needs the margin of the other side.
            depth[k] = max(window.before, window.after) if mode else (window.before, window.after)
            boundary[k] = "periodic" if mode == "wrap" else "none"
    own, meta = functools.partial(pool.serially, function), np.empty((0,) * data.ndim, dtype)
    return data.map_overlap(own, depth=depth, boundary=boundary, dtype=dtype, meta=meta)


def rolling(
    data: ArrayLike,
    window: Integers,
    reducer: eager.Reducer | Sequence[eager.Reducer] = "mean",
    axis: Integers | None = None,
    *,
    center: bool = False,
    mode: PadMode | None = None,
    min_count: int | None = None,
    ddof: float = 0,
    q: float | None = None,
    dtype: DTypeLike | None = None,
) -> Any:
    """Do `topi.rolling`, lazily. A task holds one chunk and its margins.

    Parameters
    ----------
    data : dask array or array_like
        Chunks that are shorter than a window are joined.
    window, reducer, axis, center, mode, min_count, ddof, q, dtype
        As for `topi.rolling`.

    Returns
    -------
    dask array or tuple of dask arrays
        One of `data`'s shape for each reducer.

    Raises
    ------
    ValueError
        If an option is out of range, or chunks have unknown sizes.

    Examples
    --------
    >>> topi.dask.rolling(da.arange(5.0, chunks=2), 2, "sum").compute()
    array([nan,  1.,  3.,  5.,  7.])
    """
    require_known_chunks(data := as_lazy(data, "data"), "data")
    own = eager.as_rolling(
        data.ndim, window, reducer, axis, center, mode, min_count, ddof, q, dtype
    )
    sizes, axes = [each.size for each in own.windows.values()], list(own.windows)
    options: Any = {
        "center": center,
        "mode": mode,
        "min_count": own.least,
        "ddof": ddof,
        "dtype": dtype,
    }

    def one(name: str) -> Any:
        given: Any = {
            "window": sizes,
            "reducer": name,
            "axis": axes,
            "q": q if name == "quantile" else None,
        }
        function = functools.partial(eager.rolling, **given, **options)
        return overlapped(function, data, own.windows, mode, own.result_dtype(name, data))

    return one(reducer) if isinstance(reducer, str) else tuple(map(one, own.reducers))


def correlate(
    data: ArrayLike,
    weights: ArrayLike,
    axis: Integers | None = None,
    *,
    mode: PadMode = "constant",
    pad_value: ArrayLike = 0,
) -> Any:
    """Do `topi.correlate`, lazily. A task holds one chunk and its margins.

    Parameters
    ----------
    data : dask array or array_like
        Chunks that are shorter than the weights are joined.
    weights : array_like
        One array in memory.
    axis, mode, pad_value
        As for `topi.correlate`.

    Returns
    -------
    dask array
        Of `data`'s shape.

    Raises
    ------
    ValueError
        If the weights do not fit `axis`, or chunks have unknown sizes.

    Examples
    --------
    >>> topi.dask.correlate(da.arange(5.0, chunks=2), [1, 0, 1]).compute()
    array([1., 2., 4., 6., 3.])
    """
    require_known_chunks(data := as_lazy(data, "data"), "data")
    own, windows, dtype = filters.as_correlation(data, weights, axis)
    function = functools.partial(
        filters.correlate, weights=own.copy(), axis=list(windows), mode=mode, pad_value=pad_value
    )
    function(np.empty((0,) * data.ndim, data.dtype))  # It checks the other arguments.
    return overlapped(function, data, windows, mode, dtype)
