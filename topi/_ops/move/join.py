"""`concatenate` and `stack`, and their dispatch rules. A rule's `run(out)` fills `out`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._args.addressing import blocks
from ..._args.arrays import as_array, native
from ..._args.axes import one_axis
from ..._args.dtypes import is_movable
from ..._args.folding import Fields, Shape, c_strides, require_countable
from ..._args.hints import Out
from ..._lang.maths.elements import UNITS
from ..._loops.interleave import interleave
from ..._runtime import pool
from ..._runtime.calls import Call, bound, uncompiled
from ..._runtime.dispatch import (
    NUMPY,
    RESULT,
    LaterLaunches,
    Operand,
    Route,
    Runner,
    SerialLaunch,
    choose,
    memoised,
    rule,
)
from ..copy import WIDEST_GROUP, contiguous, copy_into, copy_route, launches_between
from ..repeats import repeatable
from ..results import deliver, workspace
from ..sharing import run_kernel

# NumPy starts on an array in a tenth of the time, so it joins those with fewer bytes than this on
# average (`python -m bench sweep`).
LEAST_PIECE_BYTES = 1 << 17

_SAMPLED = 8  # Of fewer arrays than this, `are_large` sees each.

_BLOCK_BYTES = 1 << 19  # A block of the result stays in cache until each array has filled its part.


class Join(NamedTuple):
    arrays: list[np.ndarray]
    axis: int
    shape: Shape
    dtype: np.dtype

    @property
    def rank(self) -> int:
        return 1 + (self.rows > 1)

    @property
    def rows(self) -> int:
        return math.prod(self.shape[: self.axis])

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def _are_columns(join: Join) -> bool:
    size = join.arrays[0].nbytes
    alike = all(
        (x.nbytes, x.dtype, x.flags.c_contiguous) == (size, join.dtype, True) for x in join.arrays
    )
    return alike and len(join.arrays) <= WIDEST_GROUP and size // join.rows in UNITS


@rule("join.interleaved", when=_are_columns)
def _interleaved(join: Join) -> Runner:
    kernel, work = interleave(join.arrays[0].nbytes // join.rows, len(join.arrays)), join.nbytes
    return Runner(lambda out: run_kernel(kernel, (out, tuple(join.arrays)), join.rows, work), work)


def _place(out: np.ndarray, axis: int, arrays: Sequence[np.ndarray]) -> None:
    stop = 0
    for array in arrays:
        start, stop = stop, stop + array.shape[axis]
        part = out[(slice(None),) * axis + (slice(start, stop),)]
        copy_into(part, array) if array.dtype == out.dtype else np.copyto(part, array)


@rule("join.blocks")
def _blocks(join: Join) -> Runner:
    arrays, axis, work = join.arrays, join.axis, join.nbytes // 2
    block = max(_BLOCK_BYTES, len(arrays) * LEAST_PIECE_BYTES // 2)

    def by_rows(out: np.ndarray) -> list[Any]:
        parts = blocks(join.shape[:axis], max(block * join.rows // join.nbytes, 1))
        return [(_place, out[part], axis, [x[part] for x in arrays]) for part in parts]

    def by_arrays(out: np.ndarray) -> list[Any]:
        ends = itertools.accumulate(x.shape[axis] for x in arrays[:-1])
        parts = zip(np.split(out, list(ends), axis), arrays, strict=True)
        return [(_place, part, axis, [array]) for part, array in parts]

    def run(out: np.ndarray) -> None:
        short_rows = join.nbytes // join.rows < block // 4
        if not short_rows and max(x.nbytes for x in arrays) >= 4 * pool.THREADED_WORK:
            return _place(out, axis, arrays)  # Each copy has threads of its own.
        tasks = by_rows(out) if short_rows else by_arrays(out)
        pool.run_tasks(pool.serially, tasks, pool.threads_for(work))

    return Runner(run, work)


def as_arrays(values: Any, name: str) -> list[np.ndarray]:
    arrays = list(values)
    if not arrays:
        raise ValueError(f"{name} is empty; it needs at least one array")
    return arrays if set(map(type, arrays)) == {np.ndarray} else [as_array(x, name) for x in arrays]


def are_large(arrays: Sequence[np.ndarray]) -> bool:
    """A sample decides, since a look at each of many costs as much as NumPy's copy."""
    sample = arrays[:: len(arrays) // _SAMPLED + 1]
    return sum([x.nbytes for x in sample]) >= LEAST_PIECE_BYTES * len(sample)


def _by_numpy(arrays: list[np.ndarray], axis: int, out: Out) -> Call[Any]:
    return uncompiled(
        arrays[0], lambda: deliver(contiguous(np.concatenate(arrays, axis)), out), NUMPY
    )


def _copies(pieces: Sequence[Fields], axis: int) -> Iterator[SerialLaunch]:
    """The launches that join these, unless one needs a cast."""
    first, _, dtype = pieces[0]
    if any(own != dtype for *_, own in pieces):
        return
    extent = sum(shape[axis] for shape, *_ in pieces)
    joined, start = c_strides((*first[:axis], extent, *first[axis + 1 :]), dtype.itemsize), 0
    for k, (shape, strides, _) in enumerate(pieces):
        part = Operand(RESULT.place, start * joined[axis])
        yield from launches_between(copy_route(shape, joined, strides, dtype), part, Operand(k))
        start += shape[axis]


@memoised
def _plan_few(axis: int, is_new_axis: bool, *pieces: Fields) -> Route:
    """NumPy joins a few small arrays, until the call repeats. Machine code then starts sooner."""
    first, _, dtype = pieces[0]

    def run(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return contiguous(np.concatenate(_with_axis(arrays, axis) if is_new_axis else arrays, axis))

    return Route(NUMPY, dtype, len(first), run, 0, LaterLaunches(lambda: _copies(pieces, axis)))


def _with_axis(arrays: Sequence[np.ndarray], axis: int) -> list[np.ndarray]:
    subscript = (slice(None),) * axis + (None,)
    return [x[subscript] for x in arrays]


def plan_join(given: list[np.ndarray], axis: int, out: Out, is_new_axis: bool = False) -> Call[Any]:
    arrays = _with_axis(given, axis) if is_new_axis else given
    if not are_large(arrays):
        if out is None and len(arrays) < _SAMPLED:
            route = _plan_few(axis, is_new_axis, *[(x.shape, x.strides, x.dtype) for x in arrays])
            return route, bound(route.run, tuple(given))
        return _by_numpy(arrays, axis, out)
    first, dtype = arrays[0].shape, native(np.result_type(*{x.dtype for x in arrays}))
    for k, array in enumerate(arrays):
        if (
            array.ndim != len(first)
            or array.shape[:axis] + array.shape[axis + 1 :] != first[:axis] + first[axis + 1 :]
        ):
            raise ValueError(
                f"array {k} has shape {array.shape}; off axis {axis} it must match {first}"
            )
    shape = *first[:axis], sum(x.shape[axis] for x in arrays), *first[axis + 1 :]
    require_countable(math.prod(shape))
    if 0 in shape or not (is_movable(dtype) and all(np.can_cast(x.dtype, dtype) for x in arrays)):
        return _by_numpy(arrays, axis, out)
    result = workspace(out, shape, dtype, *arrays)
    route = choose("join", Join(arrays, axis, shape, dtype))

    def run() -> np.ndarray:
        route.run(result)
        return deliver(result, out)

    return route, run


@repeatable
def concatenate(
    a_tuple: Sequence[ArrayLike], axis: int = 0, *, out: Out = None
) -> Call[np.ndarray]:
    """Join arrays along an axis that they have.

    Parameters
    ----------
    a_tuple : sequence of array_like
        Their other extents are the same. Those of under 128 KB each are joined by NumPy itself,
        until the call repeats.
    axis : int
        The axis that grows.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        In the dtype that they promote to.

    Raises
    ------
    ValueError
        If there are none, or their shapes do not agree.

    Examples
    --------
    >>> topi.concatenate([[1], [2, 3]])
    array([1, 2, 3])
    """
    arrays = as_arrays(a_tuple, "a_tuple")
    return plan_join(arrays, one_axis(axis, arrays[0].ndim), out)


@repeatable
def stack(tensors: Sequence[ArrayLike], axis: int = 0, *, out: Out = None) -> Call[np.ndarray]:
    """Join arrays along a new axis.

    Parameters
    ----------
    tensors : sequence of array_like
        Of one shape.
    axis : int
        The new axis's place in the result.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        In the dtype that they promote to.

    Raises
    ------
    ValueError
        If there are none, or their shapes do not agree.

    Examples
    --------
    >>> topi.stack([[1, 2], [3, 4]], 1)
    array([[1, 3],
           [2, 4]])
    """
    arrays = as_arrays(tensors, "tensors")
    axis, shapes = one_axis(axis, arrays[0].ndim + 1), dict.fromkeys([x.shape for x in arrays])
    if len(shapes) > 1:
        raise ValueError("tensors has shapes {} and {}; they must be equal".format(*shapes))
    return plan_join(arrays, axis, out, is_new_axis=True)
