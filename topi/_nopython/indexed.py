"""Scatters and gathers in compiled code."""

import functools
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.errors import TypingError

from .._args.indexing import BOUNDS
from .._lang.buffer import element_of
from .._ops.gather import gather, gather_nd, take
from .._ops.scatter import scatter, scatter_add, scatter_elements, scatter_nd
from .._runtime.compiler import helper, named
from .arguments import array_type, as_coordinates, is_none, literal
from .entry import implements
from .serial.arrays import (
    Array,
    apart_from,
    geometry,
    require_array,
    require_writable,
    tuple_maker,
)
from .serial.indexed import along_axis, by_coordinates, by_slices, gatherer, scatterer

_REDUCTIONS = ("update", "add", "mul", "min", "max")


@helper
def by_unbatched_coordinates(data: Array, indices: Array, index_axis: int) -> Any:
    return by_coordinates(data, indices, index_axis, 0)


def index_element(indices: Any) -> str:
    return require_array(array_type(indices, "indices"), "indices", "iu").name


def in_place(
    rule: Any,
    target: Any,
    index: str,
    updates: Any,
    combiner: str,
    bounds: str,
    promotes: bool = False,
) -> Any:
    """Make `apply(target, data, indices, updates, option)`, where `option` is the rule's.

    Updates are cast first, unless `promotes`: `ufunc.at` combines in the wider type, then casts.
    """
    kinds = "biufcmM" if combiner == "update" else "biufc"
    dtype = require_array(target, "data", kinds)
    given = require_array(array_type(updates, "updates"), "updates", kinds)
    weak = isinstance(updates, types.Integer) and dtype.kind == "u"
    if not (
        dtype == given
        or weak
        or (dtype.kind not in "mM" and np.can_cast(given, dtype, "same_kind"))
    ):
        raise TypingError(f"updates has dtype {given}, which is not the same kind as {dtype}")
    coordinates = max(target.ndim, 1) if rule is by_unbatched_coordinates else 1
    if promotes and (dtype.kind in "fc" or combiner in ("min", "max")):
        dtype = np.promote_types(dtype, given)
    elements = element_of(target.dtype), element_of(from_dtype(dtype))
    return _applier(rule, dtype, dtype != given, *elements, index, coordinates, combiner, bounds)


@functools.cache
def _applier(rule: Any, dtype: np.dtype, casts: bool, *variant: Any) -> Any:
    run = scatterer(*variant)

    def apply(target: Array, data: Any, indices: Any, updates: Any, option: int) -> None:
        own_indices, values = apart_from(target, np.asarray(indices)), np.asarray(updates)
        own_updates = values.astype(dtype) if casts else apart_from(target, values)
        run(
            target,
            data,
            own_indices,
            own_updates,
            rule(geometry(target), geometry(own_indices), option),
        )

    return helper(named(apply, rule.__name__, dtype, casts, variant))


def _scatter(
    rule: Any, data: Any, indices: Any, updates: Any, mode: Any, bounds: Any, out: Any
) -> Any:
    """Make `run(data, indices, updates, option, out)`."""
    options = literal(mode, "reduction", _REDUCTIONS), literal(bounds, "bounds", BOUNDS)
    apply = in_place(rule, data, index_element(indices), updates, *options)

    def into_copy(data: Array, indices: Any, updates: Any, option: int, out: None) -> Array:
        result = data.copy()
        apply(result, None, indices, updates, option)
        return result

    def into_out(data: Array, indices: Any, updates: Any, option: int, out: Array) -> Array:
        if out.shape != data.shape:
            raise ValueError("out must have data's shape")
        if out.ctypes.data == data.ctypes.data and out.strides == data.strides:
            apply(out, None, indices, updates, option)
        else:
            apply(out, data.copy(), indices, updates, option)
        return out

    if not is_none(out):
        if not isinstance(out, types.Array) or (out.dtype, out.ndim) != (data.dtype, data.ndim):
            raise TypingError(f"out must have data's dtype and rank, not {out}")
        require_writable(out, "out")
    return helper(named(into_copy if is_none(out) else into_out, apply.__name__))


def _with_fixed_reduction(function: Any, reduction: str) -> None:
    @implements(function)
    def specialise(
        data: Any, indices: Any, updates: Any, axis: Any = 0, bounds: Any = "raise", out: Any = None
    ) -> Any:
        run = _scatter(along_axis, data, indices, updates, reduction, bounds, out)
        return lambda data, indices, updates, axis=0, bounds="raise", out=None: run(
            data, indices, updates, axis, out
        )


_with_fixed_reduction(scatter, "update")
_with_fixed_reduction(scatter_add, "add")


@implements(scatter_elements)
def _scatter_elements(
    data: Any,
    indices: Any,
    updates: Any,
    axis: Any = 0,
    reduction: Any = "update",
    bounds: Any = "raise",
    out: Any = None,
) -> Any:
    run = _scatter(along_axis, data, indices, updates, reduction, bounds, out)
    return lambda data, indices, updates, axis=0, reduction="update", bounds="raise", out=None: run(
        data, indices, updates, axis, out
    )


@implements(scatter_nd)
def _scatter_nd(
    data: Any,
    indices: Any,
    updates: Any,
    mode: Any = "update",
    index_axis: Any = 0,
    bounds: Any = "raise",
    out: Any = None,
) -> Any:
    mode = literal(mode, "mode", _REDUCTIONS)
    run = _scatter(by_unbatched_coordinates, data, indices, updates, mode, bounds, out)
    return lambda data, indices, updates, mode="update", index_axis=0, bounds="raise", out=None: (
        run(data, indices, updates, index_axis, out)
    )


def _gatherer(source: Any, index: str, coordinates: int, bounds: str, rank: int) -> Any:
    """Make `pick(source, indices, nest)`, which allocates a result of this rank."""
    require_array(source, "the array", "biufcmM")
    variant = element_of(source.dtype), index, coordinates, bounds
    run, as_shape = gatherer(*variant), tuple_maker(rank)

    def pick(source: Array, indices: Array, nest: Any) -> Array:
        if len(nest[0]) != rank:
            raise ValueError(
                "the result's rank must be known when compiling: give a coordinate for every "
                "axis, or pass indices as a tuple of arrays, one for each coordinate"
            )
        result = np.empty(as_shape(nest[0][:, 0]), source.dtype)
        run(result, source, indices, nest)
        return result

    return helper(named(pick, variant, rank))


@implements(gather)
def _gather(data: Any, axis: Any, indices: Any) -> Any:
    pick = _gatherer(data, index_element(indices), 1, "raise", array_type(indices, "indices").ndim)

    def run(data: Array, axis: int, indices: Any) -> Array:
        own = np.asarray(indices)
        return pick(data, own, along_axis(geometry(data), geometry(own), axis))

    return run


@implements(gather_nd)
def _gather_nd(a: Any, indices: Any, batch_dims: Any = 0, index_axis: Any = 0) -> Any:
    require_array(a, "a", "biufcmM")
    if not isinstance(indices, types.BaseTuple):
        index, rank = index_element(indices), array_type(indices, "indices").ndim - 1
    else:
        index, rank = "int64", max(array_type(kind, "indices").ndim for kind in indices)
        rank += a.ndim - literal(batch_dims, "batch_dims") - len(indices)
    pick, stacks = (
        _gatherer(a, index, max(a.ndim, 1), "raise", max(rank, 0)),
        isinstance(indices, types.BaseTuple),
    )

    def run(a: Array, indices: Any, batch_dims: int = 0, index_axis: int = 0) -> Array:
        own = as_coordinates(indices) if stacks else np.asarray(indices)
        along = 0 if stacks else index_axis
        return pick(a, own, by_coordinates(geometry(a), geometry(own), along, batch_dims))

    return run


@implements(take)
def _take(a: Any, indices: Any, axis: Any = None, batch_dims: Any = 0, mode: Any = "raise") -> Any:
    require_array(a, "a", "biufcmM")
    literal(batch_dims, "batch_dims", (0,))
    bounds = literal(mode, "mode", ("raise", "fast", "clip", "wrap")).replace("fast", "raise")
    flattens = is_none(axis)
    rank = array_type(indices, "indices").ndim + (0 if flattens else max(a.ndim - 1, 0))
    pick = _gatherer(a, index_element(indices), 1, bounds, rank)

    def run(
        a: Array, indices: Any, axis: Any = None, batch_dims: int = 0, mode: str = "raise"
    ) -> Array:
        source, own = a.ravel() if flattens else a, np.asarray(indices)
        return pick(
            source, own, by_slices(geometry(source), geometry(own), 0 if flattens else axis)
        )

    return run
