"""`gather`, `gather_nd` and `take`, and their dispatch rules."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._args.addressing import (
    Addressing,
    along_axis,
    as_indices,
    by_coordinates,
    by_slices,
    flat_positions,
    resolve,
)
from .._args.arrays import as_source, native
from .._args.axes import as_choice, as_integer
from .._args.dtypes import is_inexact, is_movable
from .._args.folding import (
    LONG_RUN,
    SPECIALISED_SIZE,
    Described,
    Fields,
    Loop,
    c_ordered,
    iterator_table,
    long_depth,
    size_of,
    with_long_runs,
)
from .._args.hints import Out, TakeMode
from .._loops.gather import gather_distant_points, gather_points, gather_rows
from .._runtime import pool
from .._runtime.calls import AnyCall, Call, bound, deferred
from .._runtime.compiler import Kernel
from .._runtime.dispatch import (
    REFERENCE,
    RESULT,
    Route,
    Run,
    Runner,
    SerialLaunch,
    choose,
    each_operand,
    memoised,
    rule,
)
from .._runtime.target import target
from .copy import contiguous, copier
from .indexed import (
    DISTANT_REACH,
    Indexed,
    check_indices,
    check_work,
    fold,
    is_vacuous,
    raise_bad_index,
    without_coordinates,
)
from .repeats import repeatable
from .results import deliver, workspace
from .sharing import run_kernel

_LEAST_ROW = 8  # Narrower strided rows are quicker as points (`python -m bench sweep`).

# A tile of interchanged loops reads and writes about this many bytes, which stay in the nearest
# cache.
_TILE_BYTES, _LEAST_TILE = 1 << 13, 32

LEAST_AHEAD_RUN = 4096  # The start of each run is not fetched ahead.

# Unravelling a flat index costs about as much as copying this many elements.
_UNRAVEL_COST = 16

TAKE_BOUNDS = {"raise": "raise", "fast": "raise", "clip": "clip", "wrap": "wrap", "nan": "drop"}


def _launch(
    problem: Indexed, kernel: Kernel, loops: list[Loop], *extras: tuple[int, ...] | int
) -> Runner:
    arguments, count = (iterator_table(loops, 3), problem.axes, *extras), size_of(loops)
    missing = 64 if problem.reach > 4 * DISTANT_REACH else 16  # A cache line for each.
    work = pool.streamed(2 * problem.unit * size_of(problem.loops)) + missing * count
    work, whole = pool.shared(work, count), (*arguments, 0, count)

    def run(source: np.ndarray, indices: np.ndarray, out: np.ndarray) -> bool:
        if work < pool.THREADED_WORK:
            return kernel.call(source, indices, out, *whole)
        return run_kernel(kernel, (source, indices, out, *arguments), count, work)

    return Runner(run, work, (SerialLaunch(kernel, (*each_operand(2), RESULT, *whole), True),))


def _moves_rows(problem: Indexed) -> bool:
    if not problem.has_rows:
        return False
    width, (lane, _, _) = problem.loops[-1]
    return width >= _LEAST_ROW or (lane == 1 and width > 2) or problem.reach > DISTANT_REACH


@rule("gather.rows", when=_moves_rows)
def _rows(problem: Indexed) -> Runner:
    *outer, (width, (lane, _, _)) = problem.loops
    kernel = gather_rows(problem.access, lane == 1, problem.reach > DISTANT_REACH)
    return _launch(problem, kernel, outer, (width, lane, 1))


def _repeating_depth(problem: Indexed) -> int | None:
    """A long outer loop that repeats the same picks, if it would do better innermost.

    It would when the picks are few, or when they lie far apart and it runs along the source.
    """
    loops = problem.loops
    if size_of(loops) < SPECIALISED_SIZE:
        return None
    depths = [long_depth(loops)]
    if problem.reach > DISTANT_REACH:
        depths += [
            d for d, k in enumerate(loops[:-1]) if k.strides[0] == 1 and k.extent >= LONG_RUN
        ]
    return next((d for d in depths if d is not None and loops[d].strides[1] == 0), None)


@rule("gather.interchanged", when=lambda problem: _repeating_depth(problem) is not None)
def _interchanged(problem: Indexed) -> Runner:
    """Each index is located once for a tile of that loop."""
    depth, kernel = _repeating_depth(problem) or 0, gather_rows(problem.access, False, False)
    outer, (long, *inner) = problem.loops[:depth], problem.loops[depth:]
    width = max(_TILE_BYTES // (size_of(inner) * problem.unit), _LEAST_TILE)
    width = long.extent if long.extent < 4 * width else width  # That saves a second launch.
    (whole, rest), (lane, _, out_lane), parts = divmod(long.extent, width), long.strides, []
    for first, tiles, length in ((0, whole, width), (whole * width, 1, rest)):
        if tiles and length:
            loops = [*outer, Loop(tiles, (width * lane, 0, width * out_lane)), *inner]
            iterator, count = (
                iterator_table(loops, 3, (first * lane, 0, first * out_lane)),
                size_of(loops),
            )
            work = pool.shared(8 * length * count, count)
            parts.append(((iterator, problem.axes, (length, lane, out_lane)), count, work))

    def run(*arrays: np.ndarray) -> bool:
        is_bad = False
        for own, count, work in parts:
            if work < pool.THREADED_WORK:
                is_bad |= kernel.call(*arrays, *own, 0, count)
            else:
                is_bad |= run_kernel(kernel, arrays + own, count, work)
        return is_bad

    return Runner(run, max(work for *_, work in parts))


def _looks_ahead(problem: Indexed) -> bool:
    long_runs = size_of(problem.loops[-1:]) >= LEAST_AHEAD_RUN
    return problem.reach > DISTANT_REACH and problem.access.coordinates == 1 and long_runs


@rule("gather.ahead", when=_looks_ahead)
def _ahead(problem: Indexed) -> Runner:
    return _launch(
        problem, gather_points(problem.access, problem.specialised_strides, True), problem.loops, 0
    )


@rule("gather.distant_points", when=lambda problem: problem.reach > DISTANT_REACH)
def _distant_points(problem: Indexed) -> Runner:
    return _launch(
        problem, gather_distant_points(problem.access, problem.specialised_strides), problem.loops
    )


@rule("gather.points")
def _points(problem: Indexed) -> Runner:
    problem = problem._replace(
        loops=with_long_runs(problem.loops, size_of(problem.loops), target().core_cache_bytes)
    )
    # A run that picks from most lines of its own stretch of the source fetches them in order.
    own_row = problem.own_row
    dense = own_row and problem.loops[0].extent * own_row * problem.unit > DISTANT_REACH
    dense = dense and own_row * problem.unit <= 64 * problem.loops[-1].extent
    kernel = gather_points(problem.access, problem.specialised_strides)
    return _launch(problem, kernel, problem.loops, own_row if dense else 0)


def _route(addressing: Addressing, data: Described, indices: Described, bounds: str) -> Route:
    if is_movable(data.dtype):
        result = c_ordered(addressing.shape, data.dtype)
        return choose("gather", fold(addressing, data, indices, result, bounds, moving=True))

    def run(source: np.ndarray, indices: np.ndarray, out: np.ndarray) -> None:
        positions = flat_positions(addressing, indices, data.shape, bounds)
        out[positions >= 0] = source.flat[positions[positions >= 0]]

    return Route(REFERENCE, data.dtype, len(data.shape), run)


def clipped_take_route(table: Described, indices: Described, axis: int) -> Route:
    """For a caller that plans ahead. Its `run(table, indices, out)` fills a C-contiguous `out`."""
    return _route(by_slices(table.shape, indices.shape, axis, 0), table, indices, "clip")


def _repays_a_copy(addressing: Addressing, source: Described) -> bool:
    """Whether the result holds each scattered row of the source many times over."""
    if not (addressing.shape and addressing.index_axes[-1] is None and source.dtype.isnative):
        return False
    scattered = (
        source.shape[-1] >= _LEAST_ROW and abs(source.strides[-1]) > 2 * source.dtype.itemsize
    )
    return scattered and math.prod(addressing.shape) >= 2 * math.prod(source.shape)


@memoised
def _plan(
    address: Callable[..., Addressing],
    options: tuple[int, ...],
    data_fields: Fields,
    index_fields: Fields,
    bounds: str,
    has_out: bool,
) -> tuple[Route, Run]:
    """The route, and the whole gather as `run((data, indices), out)`."""
    source, picks = Described(*data_fields), Described(*index_fields)
    addressing = address(source.shape, picks.shape, *options)
    copies, shape = _repays_a_copy(addressing, source), addressing.shape
    copy, copy_work = copier(source) if copies else (None, 0)
    source = c_ordered(source.shape, source.dtype) if copies else source
    route = _route(addressing, source, picks, bounds)
    swapped = None if source.dtype.isnative else native(source.dtype)
    vacuous = is_vacuous(addressing, source.shape)
    checks, swaps = vacuous or has_out, swapped and is_movable(swapped)

    def run(arrays: tuple[np.ndarray, np.ndarray], out: Out = None) -> np.ndarray:
        data, indices = arrays
        dtype = swapped or data.dtype  # Not the plan's: equal dtypes share one.
        result = workspace(out, shape, dtype, data, indices) if has_out else np.empty(shape, dtype)
        if checks:
            check_indices(addressing, data.shape, indices, bounds)
        if bounds == "drop":
            result.view(source.dtype if swaps else dtype)[...] = (
                "NaT" if dtype.kind in "mM" else np.nan
            )
        if not vacuous and route.run(copy(data) if copy else data, indices, result):
            raise_bad_index(addressing, data.shape, indices)
        if swaps:
            result.byteswap(inplace=True)
        return deliver(result, out) if has_out else result

    if not (copies or checks or swapped or bounds == "drop"):
        return route, run
    check = checks and check_work(addressing, source.shape, picks, bounds)
    return route.beside(copy_work, check), run


def _gather(
    address: Callable[..., Addressing],
    options: tuple[int, ...],
    data: np.ndarray,
    indices: np.ndarray,
    bounds: str,
    out: Out,
) -> Call[Any]:
    source = data.shape, data.strides, data.dtype
    picks = indices.shape, indices.strides, indices.dtype
    route, run = _plan(address, options, source, picks, bounds, out is not None)
    return route, bound(run, (data, indices)) if out is None else partial(run, (data, indices), out)


@repeatable
def gather(data: ArrayLike, axis: int, indices: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """Pick elements along one axis.

    For axis 1, `result[i, j] = data[i, indices[i, j]]`.

    Parameters
    ----------
    data : array_like
        What is read.
    axis : int
        The axis that `indices` speak of.
    indices : array_like of int
        Of `data`'s rank. A negative one counts from the end.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of the shape of `indices`.

    Raises
    ------
    IndexError
        If an index is outside the axis.
    ValueError
        If `indices` does not fit `data`.

    Examples
    --------
    >>> topi.gather([[1, 2], [3, 4]], 1, [[1], [0]])
    array([[2],
           [3]])
    """
    if type(data) is not np.ndarray or type(axis) is not int:
        data, axis = as_source(data, "data"), as_integer(axis, "axis")
    return _gather(along_axis, (axis,), data, as_indices(indices), "raise", out)


@repeatable
def gather_nd(
    a: ArrayLike,
    indices: ArrayLike,
    batch_dims: int = 0,
    *,
    index_axis: Literal[0, -1] = 0,
    out: Out = None,
) -> Call[np.ndarray]:
    """Pick elements or slices at coordinates for the leading axes.

    Parameters
    ----------
    a : array_like
        What is read.
    indices : array_like of int
        The coordinates, which lie along `index_axis`. A negative one counts from the end.
    batch_dims : int
        How many leading axes the array and its indices share.
    index_axis : {0, -1}
        The axis of `indices` that lists a coordinate's parts.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        An element or a slice for each coordinate.

    Raises
    ------
    IndexError
        If a coordinate is outside its axis.
    ValueError
        If there are too many coordinates, or the batch axes differ.

    Examples
    --------
    >>> topi.gather_nd([[1, 2], [3, 4]], [[1, 0]], index_axis=-1)
    array([3])
    """
    a, indices = as_source(a, "a"), as_indices(indices)
    options = as_integer(index_axis, "index_axis"), as_integer(batch_dims, "batch_dims")
    if (zeros := without_coordinates(indices, index_axis)) is not None:
        by_coordinates(a.shape, indices.shape, *options)
        a, indices = np.expand_dims(a, batch_dims), zeros
    return _gather(by_coordinates, options, a, indices, "raise", out)


@repeatable
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    batch_dims: int = 0,
    mode: TakeMode = "raise",
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Pick whole slices along one axis.

    Parameters
    ----------
    a : array_like
        What is read.
    indices : array_like of int
        Of any shape.
    axis : int, optional
        By default `a` is flattened.
    batch_dims : int
        How many leading axes the array and its indices share.
    mode : {"raise", "fast", "clip", "wrap", "nan"}
        What an index outside the axis does. The first two are the same, and count a negative one
        from the end. "nan" gives NaN or NaT.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        `a` with the axes of `indices` in place of `axis`.

    Raises
    ------
    IndexError
        If an index is outside the axis, and `mode` is "raise" or "fast".
    TypeError
        If `mode` is "nan", and the dtype has no NaN or NaT.

    Examples
    --------
    >>> topi.take([[1, 2], [3, 4]], [5, -1], mode="wrap")
    array([2, 4])
    """
    a, indices = as_source(a, "a"), as_indices(indices)
    bounds = TAKE_BOUNDS[as_choice(mode, "mode", TAKE_BOUNDS)]
    if bounds == "drop" and not (is_inexact(a.dtype) or a.dtype.kind in "mM"):
        raise TypeError(f"mode is 'nan', but a has dtype {a.dtype}, which has no NaN")
    options = 0 if axis is None else as_integer(axis, "axis"), as_integer(batch_dims, "batch_dims")
    if axis is None and a.ndim != 1:
        return _take_flattened(options, a, indices, bounds, out)
    return _gather(by_slices, options, a, indices, bounds, out)


def _take_flattened(
    options: tuple[int, ...], a: np.ndarray, indices: np.ndarray, bounds: str, out: Out
) -> Call[Any]:
    if a.flags.c_contiguous:
        return _gather(by_slices, options, a.reshape(-1), indices, bounds, out)
    by_slices((a.size,), indices.shape, *options)
    if a.size <= _UNRAVEL_COST * max(indices.size, 1) or options[1]:
        return deferred(
            lambda: _gather(by_slices, options, contiguous(a).reshape(-1), indices, bounds, out)
        )

    def by_unravelling() -> AnyCall:
        places, source = resolve(indices, 0, a.size, bounds), a.squeeze()
        coordinates = np.array(np.unravel_index(np.maximum(places, 0), source.shape))
        coordinates[0] = np.where(places < 0, -1, coordinates[0])
        return _gather(by_coordinates, (0, 0), source, coordinates, bounds, out)

    return deferred(by_unravelling)
