"""The slice family. Bounds become a view, and the copy engine reads or writes it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._args.arrays import (
    apart_from,
    as_out,
    as_source,
    has_own_elements,
    is_plain_target,
    is_same_view,
    native,
)
from .._args.axes import as_shape, require_broadcast
from .._args.dtypes import cast_into
from .._args.folding import Fields, Shape, c_strides
from .._args.hints import Ends, Integers, Out, SliceMode
from .._args.slices import Slicing, as_entries, as_slicing, taken_from
from .._runtime.calls import Call, bound, followed_by, operator, uncompiled
from .._runtime.dispatch import RESULT, LaterLaunches, Operand, Route, SerialLaunch, memoised
from .copy import copy_into, copy_route, launches_between, materialise, route_between
from .repeats import repeatable
from .results import deliver, overlaps


@memoised
def _subscript(shape: Shape, slicing: Slicing) -> tuple[Any, ...]:
    return taken_from(shape, slicing).slices or (...,)


# A route, and a function from a tuple of the array to the copy of its slice.
SlicePlan = tuple[Route, Callable[[tuple[np.ndarray]], np.ndarray]]


def plan_subscript(source: Fields, slices: tuple[slice, ...], taken: Shape) -> SlicePlan:
    """There is a slice for each axis, and `taken` has their lengths."""
    (shape, strides, dtype), subscript = source, slices or ...
    steps = tuple([stride * (s.step or 1) for stride, s in zip(strides, slices, strict=True)])
    route = copy_route(taken, c_strides(taken, dtype.itemsize), steps, dtype)
    copy, swapped = route.run, None if dtype.isnative else native(dtype)

    def run(arrays: tuple[np.ndarray]) -> np.ndarray:
        copy(result := np.empty(taken, swapped or arrays[0].dtype), arrays[0][subscript])
        return result

    def launches() -> list[SerialLaunch]:
        starts = (s.indices(extent)[0] for s, extent in zip(slices, shape, strict=True))
        return launches_between(route, RESULT, Operand(0, sum(map(mul, starts, strides))))

    later = LaterLaunches(launches)
    return Route(route.name, route.dtype, route.rank, copy, route.work, later), run


@memoised
def _plan(shape: Shape, strides: Shape, dtype: np.dtype, slicing: Slicing) -> SlicePlan:
    slices, lengths = taken_from(shape, slicing)
    return plan_subscript((shape, strides, dtype), slices, as_shape(lengths, "shape"))


@repeatable
def strided_slice(
    a: ArrayLike,
    begin: Ends,
    end: Ends,
    strides: Ends = None,
    axes: Integers | None = None,
    slice_mode: SliceMode = "end",
    assume_inbound: bool = False,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Copy `a[begin:end:strides]`.

    Parameters
    ----------
    a : array_like
        What is read.
    begin, end : sequence of int or None
        The bounds along each axis. A missing or None entry means what it does in Python.
    strides : sequence of int, optional
        The steps.
    axes : sequence of int, optional
        The axes that are sliced, one for each bound. The default is the leading ones.
    slice_mode : {"end", "size"}
        With "size", `end` holds counts, -1 is all the rest, and `strides` is ignored.
    assume_inbound : bool
        Whether bounds are taken literally. Otherwise they wrap and clamp as in Python. The length
        is then `ceildiv(end - begin, stride)`, so `end=-1` with a negative stride runs through
        element 0.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        A copy, and not a view.

    Raises
    ------
    IndexError
        If `assume_inbound`, and a length is negative or a read is outside its axis.
    ValueError
        If a stride is 0, or the sequences do not fit the axes.

    Examples
    --------
    >>> topi.strided_slice(np.arange(5), [-9], [99], [2])
    array([0, 2, 4])
    >>> topi.strided_slice(np.arange(5), [2], [-1], [-1], assume_inbound=True)
    array([2, 1, 0])
    """
    if type(a) is not np.ndarray:
        a = as_source(a, "a")
    slicing = as_slicing(begin, end, strides, axes, slice_mode, assume_inbound)
    if out is not None:
        return materialise(a[_subscript(a.shape, slicing)], out)
    route, run = _plan(a.shape, a.strides, a.dtype, slicing)
    return route, bound(run, (a,))


def strided_slice_shape(
    shape: Ends,
    begin: Ends,
    end: Ends,
    strides: Ends = None,
    axes: Integers | None = None,
    slice_mode: SliceMode = "end",
    assume_inbound: bool = False,
) -> tuple[int | None, ...]:
    """Work out the shape that `strided_slice` would give.

    Parameters
    ----------
    shape : sequence of int or None
        Of the array. None is an unknown extent.
    begin, end : sequence of int or None
        The bounds along each axis. A missing or None entry means what it does in Python.
    strides : sequence of int, optional
        The steps.
    axes : sequence of int, optional
        The axes that are sliced, one for each bound. The default is the leading ones.
    slice_mode : {"end", "size"}
        With "size", `end` holds counts, -1 is all the rest, and `strides` is ignored.
    assume_inbound : bool
        Whether bounds are taken literally. Otherwise they wrap and clamp as in Python. The length
        is then `ceildiv(end - begin, stride)`, so `end=-1` with a negative stride runs through
        element 0.

    Returns
    -------
    tuple of int or None
        With None where it cannot be known.

    Raises
    ------
    IndexError
        If `assume_inbound`, and a length is negative or a read is outside its axis.
    ValueError
        If a stride is 0, or the sequences do not fit the axes.

    Examples
    --------
    >>> topi.strided_slice_shape((None, 4), [1], [8], [3], assume_inbound=True)
    (3, 4)
    """
    extents = as_entries(shape, "shape")
    as_shape([n for n in extents if n is not None], "shape")
    slicing = as_slicing(begin, end, strides, axes, slice_mode, assume_inbound)
    return taken_from(extents, slicing).lengths


@operator
def dynamic_strided_slice(
    a: ArrayLike,
    begin: Ends,
    end: Ends,
    strides: Ends,
    output_shape: Integers | None = None,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Copy `a[begin:end:strides]`, for bounds that are arrays.

    Parameters
    ----------
    a : array_like
        What is read.
    begin, end : sequence of int or None
        The bounds along each axis. A missing or None entry means what it does in Python.
    strides : sequence of int, optional
        The steps.
    output_shape : sequence of int, optional
        What the result's shape must be.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        A copy, and not a view.

    Raises
    ------
    ValueError
        If a stride is 0, or the result would not have `output_shape`.

    Examples
    --------
    >>> topi.dynamic_strided_slice(np.arange(5), np.array([1]), np.array([5]), np.array([2]))
    array([1, 3])
    """
    a = as_source(a, "a")
    view = a[_subscript(a.shape, as_slicing(begin, end, strides, None, "end", False))]
    if output_shape is not None and as_shape(output_shape, "output_shape") != view.shape:
        raise ValueError(f"output_shape is {output_shape}; the slice has shape {view.shape}")
    return materialise(view, out)


def _assign(a: np.ndarray, values: ArrayLike, name: str, slicing: Slicing, out: Out) -> Call[Any]:
    dtype = native(a.dtype)
    subscript, values = _subscript(a.shape, slicing), cast_into(values, dtype, name)
    require_broadcast(values.shape, a[subscript].shape, name)
    target = None if out is None else as_out(out, a.shape, dtype)
    in_place = target is not None and is_same_view(target, a) and has_own_elements(a)
    if target is None or not (in_place or (is_plain_target(target) and not overlaps(target, a))):
        target = np.empty(a.shape, dtype)
    values = apart_from(target, values)
    region = target[subscript]
    if values.shape != region.shape:
        values = np.broadcast_to(values, region.shape)
    if not region.dtype.isnative:
        return followed_by(uncompiled(a, partial(np.copyto, region, values)), lambda _: out)
    route = route_between(region, values)

    def run() -> np.ndarray:
        if not in_place:
            copy_into(target, a)
        route.run(region, values)
        return deliver(target, out)

    return route if in_place else route.beside(route_between(target, a).work), run


@operator
def strided_set(
    a: ArrayLike, v: ArrayLike, begin: Ends, end: Ends, strides: Ends = None, *, out: Out = None
) -> Call[np.ndarray]:
    """Write `v` into a copy of `a`, at `a[begin:end:strides]`.

    Parameters
    ----------
    a : array_like
        What is updated.
    v : array_like
        It broadcasts to the slice.
    begin, end : sequence of int or None
        The bounds along each axis. A missing or None entry means what it does in Python.
    strides : sequence of int, optional
        The steps.
    out : ndarray, optional
        Where to write the result. `out=a` works in place.

    Returns
    -------
    ndarray
        `a` with the slice replaced.

    Raises
    ------
    ValueError
        If a stride is 0, or `v` does not broadcast.

    Examples
    --------
    >>> topi.strided_set(np.arange(5), 9, [1], [5], [2])
    array([0, 9, 2, 9, 4])
    """
    slicing = as_slicing(begin, end, strides, None, "end", False)
    return _assign(as_source(a, "a"), v, "v", slicing, out)


@operator
def slice_scatter(
    input_tensor: ArrayLike,
    src: ArrayLike,
    start: int | None,
    end: int | None,
    step: int | None,
    axis: int,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Write `src` into a copy of an array, at a slice along one axis.

    Parameters
    ----------
    input_tensor : array_like
        What is updated.
    src : array_like
        It broadcasts to the slice.
    start, end, step : int
        As in `start:end:step`.
    axis : int
        The axis that is sliced.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        `input_tensor` with the slice replaced.

    Raises
    ------
    ValueError
        If `step` is 0, or `src` does not broadcast.

    Examples
    --------
    >>> topi.slice_scatter(np.zeros(4, int), [7, 8], 1, 4, 2, 0)
    array([0, 7, 0, 8])
    """
    slicing = as_slicing([start], [end], [step], [axis], "end", False)
    return _assign(as_source(input_tensor, "input_tensor"), src, "src", slicing, out)
