"""`scatter`, `scatter_add`, `scatter_elements` and `scatter_nd`."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._args.addressing import BOUNDS, REDUCTIONS, along_axis, as_indices, by_coordinates
from ..._args.arrays import as_array, as_out, as_source, is_plain_target
from ..._args.axes import as_choice, as_integer
from ..._args.dtypes import cast_into
from ..._args.hints import Bounds, Out, ScatterReduction
from ..._runtime.calls import Call, followed_by
from ..indexed import without_coordinates
from ..repeats import repeatable
from ..results import deliver
from .layouts import LayoutNames, restate
from .planning import ScatterMethod, method, plan_scatter


@repeatable
def scatter(
    data: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int = 0,
    *,
    bounds: Bounds = "raise",
    out: Out = None,
) -> Call[np.ndarray]:
    """Return `data` with `updates` written along `axis`. The last duplicate wins.

    For axis 1, `result[i, indices[i, j]] = updates[i, j]`. `out=data` works in place.
    """
    how = method(along_axis, (as_integer(axis, "axis"),), "update", True, bounds)
    return plan_scatter(as_source(data, "data"), as_indices(indices), updates, how, out)


@repeatable
def scatter_add(
    data: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int = 0,
    *,
    bounds: Bounds = "raise",
    out: Out = None,
) -> Call[np.ndarray]:
    """Like `scatter`, but add the updates, in order, as `numpy.add.at` does."""
    axis = axis if type(axis) is int else as_integer(axis, "axis")  # Spares small calls a frame.
    how = method(along_axis, (axis,), "add", True, bounds)
    return plan_scatter(as_source(data, "data"), as_indices(indices), updates, how, out)


@repeatable
def scatter_elements(
    data: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int = 0,
    reduction: ScatterReduction = "update",
    *,
    include_self: bool = True,
    bounds: Bounds = "raise",
    out: Out = None,
) -> Call[np.ndarray]:
    """Like `scatter`, with a `reduction`: "update", "add", "mul", "min", "max" or "mean".

    "sum", "prod", "amin" and "amax" are other spellings. `include_self=False` leaves the old value
    out wherever an update arrives. `bounds` treats indices outside the axis: "raise", "drop",
    "clip" or "wrap".
    """
    reduction = REDUCTIONS[as_choice(reduction, "reduction", REDUCTIONS)]
    how = method(along_axis, (as_integer(axis, "axis"),), reduction, bool(include_self), bounds)
    return plan_scatter(as_source(data, "data"), as_indices(indices), updates, how, out)


@repeatable
def scatter_nd(
    data: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    mode: ScatterReduction = "update",
    *,
    index_axis: Literal[0, -1] = 0,
    include_self: bool = True,
    bounds: Bounds = "raise",
    layout: str | None = None,
    data_layout: str | None = None,
    updates_layout: str | None = None,
    out: Out = None,
) -> Call[np.ndarray]:
    """Return `data` with `updates` applied at coordinates that lie along `index_axis` (0 or -1).

    `mode`, `include_self` and `bounds` are as in `scatter_elements`. The coordinates speak
    `layout`, while `data` and `updates` are stored in `data_layout` and `updates_layout`.
    """
    data, indices = as_source(data, "data"), as_indices(indices)
    mode = REDUCTIONS[as_choice(mode, "mode", REDUCTIONS)]
    along = as_integer(index_axis, "index_axis")
    how = method(by_coordinates, (along, 0), mode, bool(include_self), bounds)
    plain = layout is None and data_layout is None and updates_layout is None
    if plain and without_coordinates(indices, along) is None:
        return plan_scatter(data, indices, updates, how, out)
    data = as_array(data, "data")
    names = None if plain else LayoutNames(layout, data_layout, updates_layout)
    return _through_view(data, indices, cast_into(updates, data.dtype, "updates"), how, names, out)


def _through_view(
    data: np.ndarray,
    indices: np.ndarray,
    updates: np.ndarray,
    how: ScatterMethod,
    names: LayoutNames | None,
    out: Any,
) -> Call[Any]:
    """A `scatter_nd` into a view of its result, whose axes are as the coordinates see them."""
    order, (index_axis, _), bounds = list(range(data.ndim)), how.arguments, how.bounds
    if names:
        order, indices, updates, index_axis, bounds = restate(
            data.shape, indices, updates, index_axis, as_choice(bounds, "bounds", BOUNDS), names
        )
    result = None if out is None else as_out(out, data.shape, data.dtype)
    if result is None or not is_plain_target(result):
        result = np.empty(data.shape, data.dtype)
    target, source = result.transpose(order), data.transpose(order)
    if (zeros := without_coordinates(indices, index_axis)) is not None:
        target, source, indices = target[None], source[None], zeros
    how = how._replace(arguments=(index_axis, 0), bounds=bounds)
    call = plan_scatter(source, indices, updates, how, target)
    return followed_by(call, lambda _: deliver(result, out))
