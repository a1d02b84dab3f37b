"""Operators that are a gather or a scatter in other words, and `unravel_index`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._args.addressing import as_indices, blocks, require_inside, stacked
from ..._args.arrays import (
    as_array,
    as_operand,
    as_out,
    as_source,
    is_plain_target,
    is_same_view,
    native,
)
from ..._args.axes import as_flag, as_integer, as_shape, common_shape, several_axes
from ..._args.dtypes import as_scalar, cast_into
from ..._args.folding import Shape, require_countable
from ..._args.hints import Integers, Out
from ..._runtime import pool
from ..._runtime.calls import AnyCall, Call, by_rule, followed_by, operator, planner
from ..._runtime.dispatch import Route, Runner, rule
from ..compress import unravel_into
from ..copy import materialise
from ..gather import gather, gather_nd, take
from ..map.formulas import mirrored
from ..results import deliver, workspace
from ..scatter import scatter_nd
from ..scatter.coordinates import scatter_apart
from .masks import as_lengths, counting, lying_along

BLOCK_INDICES = 1 << 15  # Indices that are made together, and read while they are in cache.


def _in_blocks(
    plan: Callable[[Any], Call[Any]], parts: list[Any], result: np.ndarray, out: Out
) -> Call[Any]:
    """`plan(part)` is a call that fills that part of `result`."""
    (route, first), work = plan(parts[0]), pool.shared(2 * result.nbytes, len(parts))

    def run() -> np.ndarray:
        if len(parts) == 1:
            first()
        else:
            tasks = [(lambda part: plan(part)[1](), part) for part in parts]
            pool.run_tasks(pool.serially, tasks, pool.threads_for(work))
        return deliver(result, out)

    return route.beside(work) if isinstance(route, Route) else route, run


def _as_coordinates(indices: Any, shape: Shape) -> list[np.ndarray]:
    coordinates = [as_indices(each) for each in indices]
    if len(coordinates) > len(shape):
        raise IndexError(f"indices has {len(coordinates)} arrays; data has shape {shape}")
    for axis, each in enumerate(coordinates):
        if each.dtype == np.uint64:  # Stacked as int64, a huge one would count from the end.
            require_inside(each, axis, shape[axis])
    return coordinates


def _picked(data: Any, indices: Any, out: Out) -> Call[Any]:
    data = as_source(data, "data")
    coordinates = _as_coordinates(indices, data.shape)
    if len(coordinates) < 2:
        return (
            planner(take)(data, *coordinates, 0, out=out) if coordinates else materialise(data, out)
        )
    positions = common_shape([each.shape for each in coordinates])
    require_countable(math.prod(shape := positions + data.shape[len(coordinates) :]))
    broadcast = [np.broadcast_to(each, positions) for each in coordinates]
    result = workspace(out, shape, native(data.dtype), data, *coordinates)
    for axis, each in enumerate(() if out is None else broadcast):
        require_inside(each, axis, data.shape[axis])

    def plan(part: Any) -> AnyCall:
        return planner(gather_nd)(data, stacked(broadcast, part), out=result[part])

    return _in_blocks(plan, list(blocks(positions, BLOCK_INDICES)), result, out)


@operator
def adv_index(
    data: ArrayLike, indices: Sequence[ArrayLike], *, out: Out = None
) -> Call[np.ndarray]:
    """Read `data[tuple(indices)]`.

    Parameters
    ----------
    data : array_like
        What is read.
    indices : sequence of array_like
        Integer arrays that broadcast together, one for each leading axis. Masks are not taken.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        An element or a slice for each position of the indices.

    Raises
    ------
    IndexError
        If an index is outside its axis.
    TypeError
        If the indices are not integers.

    Examples
    --------
    >>> topi.adv_index([[1, 2], [3, 4]], [[1, 0], 1])
    array([4, 2])
    """
    return _picked(data, indices, out)


@operator
def index_tensor(
    data: ArrayLike, indices: Sequence[ArrayLike], *, out: Out = None
) -> Call[np.ndarray]:
    """Read `data[tuple(indices)]`, as `adv_index` does.

    Parameters
    ----------
    data : array_like
        What is read.
    indices : sequence of array_like
        Integer arrays that broadcast together, one for each leading axis.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        An element or a slice for each position of the indices.

    Raises
    ------
    IndexError
        If an index is outside its axis.
    TypeError
        If the indices are not integers.

    Examples
    --------
    >>> topi.index_tensor([[1, 2], [3, 4]], [[1]])
    array([[3, 4]])
    """
    return _picked(data, indices, out)


@operator
def index_put(
    data: ArrayLike,
    indices: Sequence[ArrayLike],
    values: ArrayLike,
    accumulate: bool = False,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Write `values` into a copy of `data`, at `tuple(indices)`.

    Parameters
    ----------
    data : array_like
        What is updated.
    indices : sequence of array_like
        Integer arrays that broadcast together, one for each leading axis.
    values : array_like
        They broadcast to what is picked.
    accumulate : bool
        Whether they are added. Otherwise the last duplicate wins.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        `data` with the values.

    Raises
    ------
    IndexError
        If an index is outside its axis.
    TypeError
        If the indices are not integers.

    Examples
    --------
    >>> topi.index_put([0, 0], [[1, 1]], 5, accumulate=True)
    array([ 0, 10])
    """
    data, mode = as_array(data, "data"), "add" if as_flag(accumulate, "accumulate") else "update"
    coordinates = _as_coordinates(indices, data.shape)
    if len(coordinates) < 2:
        joined = coordinates[0][None] if coordinates else np.empty(0, np.int64)
        return planner(scatter_nd)(data, joined, values, mode, out=out)
    updates = as_operand(cast_into(values, data.dtype, "values"), "values")
    target = None if out is None else as_out(out, data.shape, data.dtype)
    if target is None or not (is_plain_target(target) and is_same_view(target, data)):
        target = materialise(data, None)[1]()
    return followed_by(
        scatter_apart(target, coordinates, updates, mode), lambda _: deliver(target, out)
    )


@operator
def sparse_to_dense(
    sparse_indices: ArrayLike,
    output_shape: Integers,
    sparse_values: ArrayLike,
    default_value: ArrayLike = 0,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Make an array that has given values at some coordinates.

    Parameters
    ----------
    sparse_indices : array_like of int
        A row of coordinates for each value. For a 1-D result it may be a vector or a scalar.
    output_shape : int or sequence of int
        The result's shape.
    sparse_values : array_like
        One for each row, or one for all. The last duplicate wins.
    default_value : scalar
        What the other elements hold.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `output_shape`.

    Raises
    ------
    IndexError
        If a coordinate is outside its axis.

    Examples
    --------
    >>> topi.sparse_to_dense([2], 3, [7])
    array([0, 0, 7])
    """
    indices = as_indices(sparse_indices, "sparse_indices")
    shape = as_shape(output_shape, "output_shape")
    values = as_array(sparse_values, "sparse_values")
    if indices.ndim < 2 and (len(shape) == 1 or not indices.size):
        indices = indices.reshape(indices.size, len(shape))
    if indices.shape[1:] != (len(shape),):
        raise ValueError(
            f"sparse_indices has shape {indices.shape}; each row needs {len(shape)} coordinates"
        )
    require_countable(math.prod(shape))
    blank = np.broadcast_to(as_scalar(default_value, values.dtype, "default_value"), shape)
    return planner(scatter_nd)(blank, indices, values, index_axis=-1, out=out)


@operator
def reverse_sequence(
    a: ArrayLike, seq_lengths: ArrayLike, seq_axis: int = 1, batch_axis: int = 0, *, out: Out = None
) -> Call[np.ndarray]:
    """Reverse the start of each sequence in a batch.

    Parameters
    ----------
    a : array_like
        The sequences.
    seq_lengths : array_like of int
        How many positions are reversed in each.
    seq_axis : int
        The axis that a sequence runs along.
    batch_axis : int
        The axis that has a position for each length.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `a`'s shape.

    Raises
    ------
    ValueError
        If a length is negative or beyond its axis, or there is not one for each sequence.

    Examples
    --------
    >>> topi.reverse_sequence([[1, 2, 3]], [2])
    array([[2, 1, 3]])
    """
    a = as_array(a, "a")
    given = as_integer(seq_axis, "seq_axis"), as_integer(batch_axis, "batch_axis")
    along, batch = several_axes(given, a.ndim, "(seq_axis, batch_axis)")
    lengths = lying_along(
        as_lengths(seq_lengths, "seq_lengths", a.shape[batch], a.shape[along]), batch, a.ndim
    )
    if not a.size:
        return materialise(a, out)
    places = lying_along(counting(0, a.shape[along]), along, a.ndim)
    result = workspace(out, a.shape, a.dtype, a)
    outer = min(along, batch)  # Blocks along it are nearly contiguous.

    def plan(rows: slice) -> AnyCall:
        own = (slice(None),) * outer + (rows,)
        picks = (
            mirrored(places[rows], lengths) if outer == along else mirrored(places, lengths[rows])
        )
        source = a if outer == along else a[own]
        return planner(gather)(
            source, along, np.broadcast_to(picks, result[own].shape), out=result[own]
        )

    shares = pool.ranges(a.shape[outer], 1 + a.shape[along] * a.shape[batch] // BLOCK_INDICES)
    return _in_blocks(plan, [slice(*share) for share in shares], result, out)


class Unravelling(NamedTuple):
    indices: np.ndarray
    shape: Shape
    result: np.ndarray
    dtype: np.dtype
    rank: int = 1


@rule("unravel.divisions")
def _by_divisions(problem: Unravelling) -> Runner:
    (indices, shape, result), size = problem[:3], math.prod(problem.shape)

    def run() -> None:
        least, greatest = (int(indices.min()), int(indices.max())) if indices.size else (0, -1)
        if least < -size or greatest >= size:
            bad = greatest if greatest >= size else least
            raise IndexError(f"indices holds {bad}; shape {shape} has {size} elements")
        if result.size:
            positions = indices.astype(np.int64, copy=False)
            unravel_into(result, np.asarray(positions % size) if least < 0 else positions, shape)

    return Runner(run, result.nbytes)


@operator
def unravel_index(indices: ArrayLike, shape: Integers, *, out: Out = None) -> Call[np.ndarray]:
    """Turn positions in C order into coordinates.

    Parameters
    ----------
    indices : array_like of int
        The positions. A negative one counts from the end.
    shape : sequence of int
        Of the array that they are in.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The int64 coordinates, along a new first axis.

    Raises
    ------
    IndexError
        If a position is outside the array.

    Examples
    --------
    >>> topi.unravel_index(5, (2, 3))
    array([1, 2])
    """
    indices, shape = as_indices(indices), as_shape(shape, "shape")
    if math.prod(shape) >= 2**63:
        raise ValueError(f"shape is {shape}, which has more elements than int64 can count")
    result = workspace(out, (len(shape), *indices.shape), np.dtype(np.int64), indices)
    call = by_rule("unravel", Unravelling(indices, shape, result, indices.dtype))
    return followed_by(call, lambda _: deliver(result, out))
