"""`median` and `quantile`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_array
from ..._args.axes import as_flag, reduced_axes
from ..._args.dtypes import is_half, is_real
from ..._args.hints import Integers, Out
from ..._loops.interpolate import interpolate
from ..._runtime.calls import Call, operator, uncompiled
from ..._runtime.dispatch import Route, memoised
from ..copy import contiguous
from ..reduce.planning import as_axis, result_shape
from ..results import deliver, on_reference
from .rows import Ordering, plan_ordering
from .slices import over_slices

# Selecting beats sorting in slices this long, for this many quantiles (`python -m bench sweep`).
SELECTED_LENGTH, _MOST_SELECTED = 512, 3


def _select(rows: np.ndarray, out: np.ndarray, places: list[int]) -> None:
    """Copy rows, with each of the descending `places` and the one after it as if sorted."""
    out[...], stop = rows, rows.shape[1]
    for place in places:
        out[:, :stop].partition(place)
        if place + 1 < stop:
            out[:, place + 1] = out[:, place + 1 : stop].min(1)
            if stop == rows.shape[1]:  # That is NaN if any is.
                np.maximum(out[:, place + 1], out[:, -1], out=out[:, -1])
        stop = place


def _as_one_axis(data: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, int]:
    if len(axes) == 1:
        return data, axes[0]
    kept = [k for k in range(data.ndim) if k not in axes]
    return data.transpose(*kept, *axes).reshape(math.prod(data.shape[k] for k in kept), -1), 1


def plan_quantiles(
    data: np.ndarray,
    shares: np.ndarray,
    dtype: np.dtype,
    axis: Any,
    keepdims: Any,
    skipna: bool,
    out: Any,
) -> Call[Any]:
    axes = reduced_axes(as_axis(axis), data.ndim)
    shape = shares.shape + result_shape(data.shape, axes, as_flag(keepdims, "keepdims"))
    if not (data.size and shares.size):
        return uncompiled(data, lambda: deliver(np.full(shape, np.nan, dtype), out))
    n, flat = math.prod(data.shape[k] for k in axes), shares.reshape(-1)
    working = np.dtype(np.float32) if is_half(data.dtype) else data.dtype
    sorting = plan_ordering(Ordering(working, data.size // n, n, n, False, False))
    places = sorted({int((n - 1) * share) for share in flat.tolist()}, reverse=True)
    few = n >= SELECTED_LENGTH and len(places) <= _MOST_SELECTED and working.itemsize > 2
    selects, kernel = (
        few and not (skipna and working.kind == "f"),
        interpolate(working.name, dtype.name),
    )

    def process(rows: np.ndarray, out: np.ndarray) -> None:
        rows = rows.astype(working, copy=False)
        arranged = np.empty_like(rows)
        _select(rows, arranged, places) if selects else sorting.run(rows, arranged)
        kernel.call(out, arranged, flat, len(rows), n, len(flat), skipna)

    def run() -> Any:
        slices, at = _as_one_axis(data, axes)
        found = np.empty((*slices.shape[:at], len(flat), *slices.shape[at + 1 :]), dtype)
        with np.errstate(invalid="ignore"):
            over_slices(process, slices, at, [found], sorting.work)
        return deliver(contiguous(np.moveaxis(found, at, 0)).reshape(shape), out)

    return Route(
        "order.select", working, sorting.rank, run, sorting.work
    ) if selects else sorting, run


def as_shares(q: Any) -> np.ndarray:
    shares = as_array(q, "q")
    if shares.dtype.kind not in "biuf":
        raise TypeError(f"q has dtype {shares.dtype}; it must hold real numbers")
    shares = np.array(shares, np.float64, order="C")
    for share in shares[~((shares >= 0) & (shares <= 1))]:
        raise ValueError(f"q holds {share}; a quantile is from 0 to 1")
    return shares


@memoised
def _result_dtype(data: np.dtype, q: Any) -> np.dtype:
    """`q` is the dtype of the quantiles, or None for a Python number."""
    own = np.dtype(np.float64) if data.kind in "biu" else np.dtype(data.name)
    return own if q is None or data.name == "bfloat16" else np.promote_types(own, q)


_HALF = np.array(0.5)


@operator
def median(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """The middle value over `axis`, or the mean of the two. NaN propagates unless `skipna`."""
    data = as_array(data, "data")
    if not is_real(data.dtype):
        return on_reference(out, reference.median, data, axis, keepdims, skipna=skipna)
    return plan_quantiles(
        data, _HALF, _result_dtype(data.dtype, None), axis, keepdims, bool(skipna), out
    )


@operator
def quantile(
    data: ArrayLike,
    q: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Quantiles over `axis`, interpolated linearly. The axes of `q` lead the result's."""
    data, shares = as_array(data, "data"), as_shares(q)
    if not is_real(data.dtype):
        return on_reference(out, reference.quantile, data, q, axis, keepdims, skipna=skipna)
    dtype = _result_dtype(data.dtype, None if type(q) in (int, float) else as_array(q, "q").dtype)
    return plan_quantiles(data, shares, dtype, axis, keepdims, bool(skipna), out)
