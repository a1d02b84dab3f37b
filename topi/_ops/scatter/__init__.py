"""`scatter`, `scatter_add`, `scatter_elements` and `scatter_nd`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import reference
from ..._args.arrays import as_array, as_operand, as_out, is_plain_target, is_same_view
from ..._args.axes import as_choice, as_integer, require_broadcast
from ..._args.dtypes import cast_into, is_computed, is_movable
from ..._args.folding import c_strides
from ..._args.indexing import (
    BOUNDS,
    Addressing,
    along_axis,
    as_indices,
    by_coordinates,
    flat_positions,
)
from ..._runtime.dispatch import REFERENCE, Route, announce, explainable, explaining, memoised
from ..copy import copied, copy_into
from ..indexed import (
    Described,
    check_indices,
    describe,
    is_vacuous,
    raise_bad_index,
    without_coordinates,
)
from ..results import deliver, overlaps
from .layouts import restate
from .passes import Request, route_for
from .rows import FILLING

REDUCTIONS = ("update", "add", "mul", "min", "max", "mean")

# (addressing rule, its arguments after the shapes, reduction, include_self, bounds)
Options = tuple[Callable[..., Addressing], tuple[int, ...], str, bool, str]


def _reference_route(request: Request) -> Route:
    def run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> None:
        positions = flat_positions(request.addressing, indices, target.shape, request.bounds)
        target[...] = reference.scatter_nd(
            target.reshape(-1),
            positions.reshape(1, -1),
            np.broadcast_to(updates, positions.shape).reshape(-1),
            request.reduction,
            include_self=request.include_self,
            bounds="drop",
        ).reshape(target.shape)

    return Route(REFERENCE, request.dtype, request.rank, run)


@memoised
def _plan(
    target: Described, indices: Described, updates: Described, options: Options, new: bool = False
) -> tuple[Addressing, Route, bool]:
    """With `new`, `target` describes the data, and the real target is a C-contiguous copy."""
    (shape, strides, dtype), (address, arguments, reduction, include_self, bounds) = target, options
    addressing = address(shape, indices[0], *arguments)
    require_broadcast(updates[0], addressing.shape, "updates")
    unfilled = 0
    if new:
        target = shape, c_strides(shape, dtype.itemsize), dtype
        unfilled = math.prod(shape) * dtype.itemsize if strides == target[1] else 0
    request = Request(
        addressing, target, reduction, include_self, as_choice(bounds, "bounds", BOUNDS)
    )
    compiled = is_movable(dtype) if reduction == "update" else is_computed(dtype)
    route = (
        route_for(request, indices, updates, unfilled) if compiled else _reference_route(request)
    )
    return addressing, route, is_vacuous(addressing, shape)


def scatter_into(
    target: np.ndarray,
    data: np.ndarray | None,
    indices: np.ndarray,
    updates: np.ndarray,
    options: Options,
) -> None:
    """Fill a plain target with `data`, unless that is None, and scatter into it.

    The target is not touched unless every index is good.
    """
    indices, updates = (copied(a) if overlaps(target, a) else a for a in (indices, updates))
    described = map(describe, (target, indices, updates))
    addressing, route, vacuous = _plan(*described, options)
    if explaining:
        announce(route)
    check_indices(addressing, target.shape, indices, options[-1])
    if data is not None:
        copy_into(target, copied(data) if overlaps(target, data) else data)
    if not vacuous and route.run(target, indices, updates):
        raise_bad_index(addressing, target.shape, indices)


def _scatter(
    data: np.ndarray, indices: np.ndarray, updates: Any, options: Options, out: Any
) -> Any:
    shape, dtype = data.shape, data.dtype
    if type(updates) is not np.ndarray or updates.dtype is not dtype:
        updates = cast_into(updates, dtype, "updates")
    updates = as_operand(updates, "updates")
    if out is not None and is_plain_target(target := as_out(out, shape, dtype)):
        scatter_into(
            target, None if is_same_view(target, data) else data, indices, updates, options
        )
        return out
    addressing, route, vacuous = _plan(
        (shape, data.strides, dtype),
        (indices.shape, indices.strides, indices.dtype),
        (updates.shape, updates.strides, dtype),
        options,
        True,
    )
    if explaining:
        announce(route)
    if vacuous:
        check_indices(addressing, shape, indices, options[-1])
        result, bad = copied(data), False
    elif route.name == FILLING:
        result = np.empty(shape, dtype)
        bad = route.run(result, indices, updates, data)
    else:
        result = copied(data)
        bad = route.run(result, indices, updates)
    if bad:
        raise_bad_index(addressing, shape, indices)
    return result if out is None else deliver(result, out)


@explainable
def scatter(
    data: Any, indices: Any, updates: Any, axis: int = 0, *, bounds: str = "raise", out: Any = None
) -> np.ndarray:
    """Return `data` with `updates` written along `axis`. The last duplicate wins.

    For axis 1, `result[i, indices[i, j]] = updates[i, j]`. `out=data` works in place.
    """
    options = along_axis, (as_integer(axis, "axis"),), "update", True, bounds
    return _scatter(as_array(data, "data"), as_indices(indices), updates, options, out)


@explainable
def scatter_add(
    data: Any, indices: Any, updates: Any, axis: int = 0, *, bounds: str = "raise", out: Any = None
) -> np.ndarray:
    """Like `scatter`, but add the updates, in order, as `numpy.add.at` does."""
    options = along_axis, (as_integer(axis, "axis"),), "add", True, bounds
    return _scatter(as_array(data, "data"), as_indices(indices), updates, options, out)


@explainable
def scatter_elements(
    data: Any,
    indices: Any,
    updates: Any,
    axis: int = 0,
    reduction: str = "update",
    *,
    include_self: bool = True,
    bounds: str = "raise",
    out: Any = None,
) -> np.ndarray:
    """Like `scatter`, with a `reduction`: "update", "add", "mul", "min", "max" or "mean".

    `include_self=False` leaves the old value out wherever an update arrives. `bounds` treats
    indices outside the axis: "raise", "drop", "clip" or "wrap".
    """
    reduction = as_choice(reduction, "reduction", REDUCTIONS)
    options = along_axis, (as_integer(axis, "axis"),), reduction, bool(include_self), bounds
    return _scatter(as_array(data, "data"), as_indices(indices), updates, options, out)


@explainable
def scatter_nd(
    data: Any,
    indices: Any,
    updates: Any,
    mode: str = "update",
    *,
    index_axis: int = 0,
    include_self: bool = True,
    bounds: str = "raise",
    layout: str | None = None,
    data_layout: str | None = None,
    updates_layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    """Return `data` with `updates` applied at coordinates that lie along `index_axis` (0 or -1).

    `mode`, `include_self` and `bounds` are as in `scatter_elements`. The coordinates speak
    `layout`, while `data` and `updates` are stored in `data_layout` and `updates_layout`.
    """
    data, indices = as_array(data, "data"), as_indices(indices)
    mode, index_axis = as_choice(mode, "mode", REDUCTIONS), as_integer(index_axis, "index_axis")
    names = layout, data_layout, updates_layout
    if names == (None, None, None) and without_coordinates(indices, index_axis) is None:
        options = by_coordinates, (index_axis, 0), mode, bool(include_self), bounds
        return _scatter(data, indices, updates, options, out)

    # Scatter into a view of the result.
    updates, order = cast_into(updates, data.dtype, "updates"), list(range(data.ndim))
    if names != (None, None, None):
        bounds = as_choice(bounds, "bounds", BOUNDS)
        order, indices, updates, index_axis, bounds = restate(
            data.shape, indices, updates, index_axis, bounds, names
        )
    result = None if out is None else as_out(out, data.shape, data.dtype)
    if result is None or not is_plain_target(result):
        result = np.empty(data.shape, data.dtype)
    target, source = result.transpose(order), data.transpose(order)
    if (zeros := without_coordinates(indices, index_axis)) is not None:
        target, source, indices = target[None], source[None], zeros
    options = by_coordinates, (index_axis, 0), mode, bool(include_self), bounds
    _scatter(source, indices, updates, options, target)
    return deliver(result, out)
