"""The kernels in `topi.kernels`."""

from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError

from .._lang.buffer import element_of
from .._nopython.entry import call_compiled, implements
from .._nopython.serial.arrays import (
    Array,
    apart_from,
    geometry,
    overlap,
    require_array,
    require_writable,
)
from .._nopython.serial.indexed import by_slices, gatherer, scatterer
from .._nopython.serial.reduce import flag_axes, reduced_shape, reducer
from .._nopython.serial.slices import require_inside, window_copier
from .._nopython.serial.unique import grouper


def scatter_into(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> None:
    """`target[indices] = updates`, along the first axis. The last duplicate wins."""
    call_compiled(scatter_into, {"target": target, "indices": indices, "updates": updates})


def scatter_add_into(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> None:
    """`numpy.add.at(target, indices, updates)`, along the first axis."""
    call_compiled(scatter_add_into, {"target": target, "indices": indices, "updates": updates})


def take_into(out: np.ndarray, source: np.ndarray, indices: np.ndarray) -> None:
    """`out[...] = source[indices]`, along the first axis."""
    call_compiled(take_into, {"out": out, "source": source, "indices": indices})


def slice_into(out: np.ndarray, source: np.ndarray, begin: np.ndarray, strides: np.ndarray) -> None:
    """Fill `out` from `source`, starting at `begin` and stepping by `strides` on each axis."""
    call_compiled(slice_into, {"out": out, "source": source, "begin": begin, "strides": strides})


def sum_into(out: np.ndarray, data: np.ndarray, axis: int) -> None:
    """`out[...] = data.sum(axis, dtype=out.dtype)`."""
    call_compiled(sum_into, {"out": out, "data": data}, axis=axis)


def unique_into(values: np.ndarray, inverse: np.ndarray, data: np.ndarray) -> int:
    """Write the sorted distinct elements of 1-D `data` to the start of `values`, and each
    element's place among them to `inverse`, which is int64. Return how many there are."""
    return call_compiled(unique_into, {"values": values, "inverse": inverse, "data": data})


def _require_pair(
    out: Any, source: Any, names: tuple[str, str], kinds: str = "biufcmM"
) -> np.dtype:
    dtype, other = require_array(out, names[0], kinds), require_array(source, names[1], kinds)
    require_writable(out, names[0])
    if dtype != other:
        raise TypingError(
            f"{names[0]} has dtype {dtype} and {names[1]} {other}; they must be equal"
        )
    return dtype


def _scatter(target: Any, indices: Any, updates: Any, combiner: str, kinds: str) -> Any:
    _require_pair(target, updates, ("target", "updates"), kinds)
    element, index = element_of(target.dtype), require_array(indices, "indices", "iu").name
    scatter = scatterer(element, element, index, 1, combiner, "raise")

    def run(target: Array, indices: Array, updates: Array) -> None:
        own_indices = apart_from(target, indices)
        nest = by_slices(geometry(target), geometry(own_indices), 0)
        scatter(target, None, own_indices, apart_from(target, updates), nest)

    return run


@implements(scatter_into)
def _scatter_into(target: Any, indices: Any, updates: Any) -> Any:
    return _scatter(target, indices, updates, "update", "biufcmM")


@implements(scatter_add_into)
def _scatter_add_into(target: Any, indices: Any, updates: Any) -> Any:
    return _scatter(target, indices, updates, "add", "biufc")


@implements(take_into)
def _take_into(out: Any, source: Any, indices: Any) -> Any:
    _require_pair(out, source, ("out", "source"))
    gather = gatherer(
        element_of(out.dtype), require_array(indices, "indices", "iu").name, 1, "raise"
    )

    def run(out: Array, source: Array, indices: Array) -> None:
        own_source, own_indices = apart_from(out, source), apart_from(out, indices)
        nest = by_slices(geometry(own_source), geometry(own_indices), 0)
        gather(out, own_source, own_indices, nest)

    return run


@implements(slice_into)
def _slice_into(out: Any, source: Any, begin: Any, strides: Any) -> Any:
    _require_pair(out, source, ("out", "source"))
    for kind, name in ((begin, "begin"), (strides, "strides")):
        if require_array(kind, name, "iu") == np.uint64 or kind.ndim != 1:
            raise TypingError(f"{name} must be 1-D and fit int64, not {kind}")
    copy = window_copier()

    def run(out: Array, source: Array, begin: Array, strides: Array) -> None:
        if not out.ndim == source.ndim == len(begin) == len(strides):
            raise ValueError("out, begin and strides must have an entry for each axis of source")
        lengths, extents = geometry(out)[0], geometry(source)[0]
        window = np.empty((out.ndim, 2), np.int64)
        for axis in range(out.ndim):
            if strides[axis] == 0:
                raise ValueError("a stride must not be zero")
            window[axis, 0], window[axis, 1] = begin[axis], strides[axis]
            require_inside(window[axis, 0], window[axis, 1], lengths[axis], extents[axis])
        copy(out, apart_from(out, source), window)

    return run


@implements(sum_into)
def _sum_into(out: Any, data: Any, axis: Any) -> Any:
    dtype, source = require_array(out, "out", "biufc"), require_array(data, "data", "biufc")
    require_writable(out, "out")
    if not np.can_cast(source, dtype, "same_kind") or not isinstance(axis, types.Integer):
        raise TypingError(f"out must be of data's kind or wider, and axis an integer; got {dtype}")
    reduce = reducer("sum", source.name, dtype.name, "first")

    def run(out: Array, data: Array, axis: int) -> None:
        reduced = flag_axes(np.full(1, axis, np.int64), data.ndim)
        shape, given = reduced_shape(data, reduced, False), geometry(out)[0]
        fits = len(shape) == len(given)
        for k in range(len(shape) if fits else 0):
            fits &= shape[k] == given[k]
        if not fits:
            raise ValueError("out must have data's shape without the axis")
        reduce(out, apart_from(out, data), reduced)

    return run


@implements(unique_into)
def _unique_into(values: Any, inverse: Any, data: Any) -> Any:
    group = grouper(_require_pair(values, data, ("values", "data"), "biufmM"))
    if require_array(inverse, "inverse", "iu") != np.int64 or {
        values.ndim,
        inverse.ndim,
        data.ndim,
    } != {1}:
        raise TypingError("values, inverse and data must be 1-D, and inverse int64")
    require_writable(inverse, "inverse")

    def run(values: Array, inverse: Array, data: Array) -> int:
        if len(inverse) != len(data) or overlap(values, inverse):
            raise ValueError("inverse must be as long as data, and apart from values")
        items = data.copy()
        firsts, places, _ = group(items, True)
        if len(values) < len(firsts):
            raise ValueError("values is too short for the distinct elements")
        for k in range(len(firsts)):
            values[k] = items[firsts[k]]
        for k in range(len(places)):
            inverse[k] = places[k]
        return len(firsts)

    return run
