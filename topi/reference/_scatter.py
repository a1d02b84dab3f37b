"""Scatters: find where each update goes, then apply the updates in order."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .._args.hints import Out
from ._arrays import cast, deliver, elements_along, elements_at, is_half, read, widened
from ._layout import layout_transform, split_factors

_SPELLINGS = {"sum": "add", "prod": "mul", "amin": "min", "amax": "max"}
_UFUNCS = {"add": np.add, "mean": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def _apply(
    data: np.ndarray, elements: np.ndarray, updates: ArrayLike, reduction: str, include_self: bool
) -> np.ndarray:
    reduction = _SPELLINGS.get(reduction, reduction)
    if reduction != "update" and reduction not in _UFUNCS:
        raise ValueError(f"unknown reduction {reduction!r}")
    values = np.broadcast_to(cast(updates, data.dtype), elements.shape).reshape(-1)
    elements = elements.reshape(-1)
    values, elements = values[elements >= 0], elements[elements >= 0]
    result = data.flatten()
    slots, first, where, counts = np.unique(elements, True, True, True)
    if reduction == "update":
        last = np.zeros(len(slots), np.int64)
        np.maximum.at(last, where, np.arange(len(elements)))
        result[slots] = values[last]
        return result.reshape(data.shape)
    exact = reduction == "mean" and data.dtype.kind in "biu"
    wide = object if exact else np.float32 if is_half(data.dtype) else data.dtype
    if reduction == "mean" and (data.dtype.kind in "fc" or is_half(data.dtype)):
        wide = np.clongdouble if data.dtype.kind == "c" else np.longdouble
        values, result = widened(values), widened(result)
    elif data.dtype.kind == "T":
        wide = object
    values, later = values.astype(wide), np.ones(len(values), bool)
    if include_self:
        totals, counts = result[slots].astype(wide), counts + 1
    else:
        totals, later[first] = values[first], False
    with np.errstate(all="ignore"):
        _UFUNCS[reduction].at(totals, where[later], values[later])
        if reduction == "mean" and data.dtype.kind == "c":
            totals.real, totals.imag = totals.real / counts, totals.imag / counts
        elif reduction == "mean":
            totals = totals // counts.astype(object) if exact else totals / counts
        result[slots] = totals
        return result.astype(data.dtype).reshape(data.shape)


def scatter_elements(
    data: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int = 0,
    reduction: str = "update",
    *,
    include_self: bool = True,
    bounds: str = "raise",
    out: Out = None,
) -> np.ndarray:
    data = read(data)
    elements = elements_along(data.shape, indices, axis, bounds)
    return deliver(_apply(data, elements, updates, reduction, include_self), out)


def scatter(
    data: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int = 0,
    *,
    bounds: str = "raise",
    out: Out = None,
) -> np.ndarray:
    return scatter_elements(data, indices, updates, axis, "update", bounds=bounds, out=out)


def scatter_add(
    data: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int = 0,
    *,
    bounds: str = "raise",
    out: Out = None,
) -> np.ndarray:
    return scatter_elements(data, indices, updates, axis, "add", bounds=bounds, out=out)


def scatter_nd(
    data: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    mode: str = "update",
    *,
    index_axis: int = 0,
    include_self: bool = True,
    bounds: str = "raise",
    layout: str | None = None,
    data_layout: str | None = None,
    updates_layout: str | None = None,
    out: Out = None,
) -> np.ndarray:
    data = read(data)
    updates = cast(updates, data.dtype)
    if layout is None:
        if data_layout is not None or updates_layout is not None:
            raise ValueError("data_layout and updates_layout need layout")
        elements = elements_at(data.shape, indices, index_axis, 0, bounds)
        return deliver(_apply(data, elements, updates, mode, include_self), out)
    data_layout = layout if data_layout is None else data_layout
    split = split_factors(data_layout)
    if split_factors(layout):
        raise ValueError("layout cannot have a sub-axis")
    if updates_layout is None and updates.ndim == len(layout) and not split:
        updates_layout = data_layout
    if updates_layout is not None:
        updates = layout_transform(updates, updates_layout, layout)
    logical = layout_transform(data, data_layout, layout)
    elements = elements_at(logical.shape, indices, index_axis, 0, bounds)
    # Where either side has padding that the other lacks, the padding takes no part.
    whole_axes = logical.ndim - np.shape(indices)[index_axis]
    for back in range(1, min(updates.ndim, elements.ndim) + 1):
        given, wanted = updates.shape[-back], elements.shape[-back]
        if updates_layout is not None and given > wanted:
            factor = split_factors(updates_layout).get(layout[-back], 1)
            if given - wanted < factor:
                updates = np.take(updates, range(wanted), -back)
        elif back <= whole_axes and given > 1 and 0 < wanted - given < split.get(layout[-back], 1):
            elements = np.take(elements, range(given), -back)
    result = _apply(logical, elements, updates, mode, include_self)
    return deliver(layout_transform(result, layout, data_layout), out)
