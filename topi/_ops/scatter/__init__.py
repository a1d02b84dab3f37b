"""`scatter`, `scatter_add`, `scatter_elements` and `scatter_nd`."""

from __future__ import annotations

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
from . import widened as _widened  # noqa: F401  (It registers its rules.)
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
    """Write `updates` into a copy of `data`, along one axis.

    For axis 1, `result[i, indices[i, j]] = updates[i, j]`. The last duplicate wins.

    Parameters
    ----------
    data : array_like
        What is updated.
    indices : array_like of int
        Of `data`'s rank. It may be smaller off the axis.
    updates : array_like
        They broadcast to `indices`, and are cast to `data`'s dtype under `same_kind`.
    axis : int
        The axis that `indices` speak of.
    bounds : {"raise", "drop", "clip", "wrap"}
        What an index outside `[0, n)` does. "raise" counts one from `-n` up from the end. "drop"
        skips it, so -1 serves as padding. "clip" moves it to the nearer end, and "wrap" takes it
        modulo `n`.
    out : ndarray, optional
        Where to write the result. `out=data` works in place.

    Returns
    -------
    ndarray
        `data` with the updates.

    Raises
    ------
    IndexError
        If an index is outside the axis, and `bounds` is "raise".
    ValueError
        If `indices` does not fit `data`, or `updates` does not broadcast to it.
    TypeError
        If `indices` are not integers, or `updates` cannot be cast.

    Examples
    --------
    >>> topi.scatter([[0, 0, 0], [0, 0, 0]], [[2], [0]], [[7], [8]], axis=1)
    array([[0, 0, 7],
           [8, 0, 0]])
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
    """Add `updates` into a copy of `data`, along one axis.

    Duplicates add in order, so floats have the bits of `numpy.add.at`.

    Parameters
    ----------
    data : array_like
        What is updated.
    indices : array_like of int
        Of `data`'s rank. It may be smaller off the axis.
    updates : array_like
        They broadcast to `indices`, and are cast to `data`'s dtype under `same_kind`.
    axis : int
        The axis that `indices` speak of.
    bounds : {"raise", "drop", "clip", "wrap"}
        What an index outside `[0, n)` does. "raise" counts one from `-n` up from the end. "drop"
        skips it, so -1 serves as padding. "clip" moves it to the nearer end, and "wrap" takes it
        modulo `n`.
    out : ndarray, optional
        Where to write the result. `out=data` works in place.

    Returns
    -------
    ndarray
        `data` with the updates added.

    Raises
    ------
    IndexError
        If an index is outside the axis, and `bounds` is "raise".
    ValueError
        If `indices` does not fit `data`, or `updates` does not broadcast to it.
    TypeError
        If `indices` are not integers, or `updates` cannot be cast.

    Examples
    --------
    >>> topi.scatter_add(np.zeros(3), [2, 0, 2], [1, 2, 4])
    array([2., 0., 5.])
    """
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
    """Combine `updates` into a copy of `data`, along one axis.

    It addresses elements as `scatter` does.

    Parameters
    ----------
    data : array_like
        What is updated.
    indices : array_like of int
        Of `data`'s rank. It may be smaller off the axis.
    updates : array_like
        They broadcast to `indices`, and are cast to `data`'s dtype under `same_kind`.
    axis : int
        The axis that `indices` speak of.
    reduction : {"update", "add", "mul", "min", "max", "mean"}
        How an update joins what is there. "sum", "prod", "amin" and "amax" are other spellings.
    include_self : bool
        If false, the old value is left out wherever an update arrives.
    bounds : {"raise", "drop", "clip", "wrap"}
        What an index outside `[0, n)` does. "raise" counts one from `-n` up from the end. "drop"
        skips it, so -1 serves as padding. "clip" moves it to the nearer end, and "wrap" takes it
        modulo `n`.
    out : ndarray, optional
        Where to write the result. `out=data` works in place.

    Returns
    -------
    ndarray
        `data` with the updates.

    Raises
    ------
    IndexError
        If an index is outside the axis, and `bounds` is "raise".
    ValueError
        If `indices` does not fit `data`, or `updates` does not broadcast to it.
    TypeError
        If `indices` are not integers, or `updates` cannot be cast.

    Examples
    --------
    >>> topi.scatter_elements([0, 0], [0, 0], [-5, -2], reduction="max", include_self=False)
    array([-2,  0])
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
    """Combine `updates` into a copy of `data`, at coordinates for its leading axes.

    Parameters
    ----------
    data : array_like
        What is updated.
    indices : array_like of int
        The coordinates, which lie along `index_axis`. With fewer than `data` has axes, each picks a
        whole slice.
    updates : array_like
        They broadcast to what is picked, and are cast to `data`'s dtype under `same_kind`.
    mode : {"update", "add", "mul", "min", "max", "mean"}
        As the `reduction` of `scatter_elements`.
    index_axis : {0, -1}
        The axis of `indices` that lists a coordinate's parts.
    include_self : bool
        If false, the old value is left out wherever an update arrives.
    bounds : {"raise", "drop", "clip", "wrap"}
        What an index outside `[0, n)` does. "raise" counts one from `-n` up from the end. "drop"
        skips it, so -1 serves as padding. "clip" moves it to the nearer end, and "wrap" takes it
        modulo `n`.
    layout : str, optional
        The axes that the coordinates speak of, such as "NCHW". On a padded axis, bounds, negative
        indices and broadcast updates go by the padded extent.
    data_layout : str, optional
        How `data` and the result are stored, as for `layout_transform`. They are addressed where
        they lie.
    updates_layout : str, optional
        How `updates` is stored. The default is `data_layout`, if that has no sub-axis and `updates`
        has as many axes as `layout`. Otherwise it is the logical order.
    out : ndarray, optional
        Where to write the result. `out=data` works in place.

    Returns
    -------
    ndarray
        `data` with the updates.

    Raises
    ------
    IndexError
        If a coordinate is outside its axis, and `bounds` is "raise".
    ValueError
        If the shapes or the layouts do not agree.
    TypeError
        If `indices` are not integers, or `updates` cannot be cast.

    Examples
    --------
    >>> rows, columns = [0, 0, 1], [1, 2, 0]
    >>> topi.scatter_nd(np.zeros((2, 3), int), [rows, columns], [7, 8, 9])
    array([[0, 7, 8],
           [9, 0, 0]])
    >>> topi.scatter_nd(np.zeros((2, 2), int), [rows], [[1, 2], [3, 4], [5, 6]], "add")
    array([[4, 6],
           [5, 6]])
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
    out: Out,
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
