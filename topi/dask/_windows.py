"""Windows on Dask's own `map_overlap`: each chunk borrows a margin from its neighbours."""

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
    function: Callable[..., Any], data: Any, windows: dict[int, Window], mode: Any, dtype: np.dtype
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
    data: Any,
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
    """Like `topi.rolling`, lazily. A task holds one chunk and its margins."""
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
    data: Any,
    weights: ArrayLike,
    axis: Integers | None = None,
    *,
    mode: PadMode = "constant",
    pad_value: ArrayLike = 0,
) -> Any:
    """Like `topi.correlate`, lazily. The weights are one NumPy array."""
    require_known_chunks(data := as_lazy(data, "data"), "data")
    own, windows, dtype = filters.as_correlation(data, weights, axis)
    function = functools.partial(
        filters.correlate, weights=own.copy(), axis=list(windows), mode=mode, pad_value=pad_value
    )
    function(np.empty((0,) * data.ndim, data.dtype))  # It checks the other arguments.
    return overlapped(function, data, windows, mode, dtype)
