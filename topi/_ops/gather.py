"""`gather`, `gather_nd` and `take`, and their dispatch rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._args.arrays import as_array
from .._args.axes import as_choice, as_integer
from .._args.dtypes import is_inexact, is_movable
from .._args.folding import Loop, c_strides, size_of, walk_table, with_long_runs
from .._args.indexing import (
    Addressing,
    along_axis,
    as_indices,
    by_coordinates,
    by_slices,
    flat_positions,
)
from .._loops.gather import gather_distant_points, gather_points, gather_rows
from .._runtime import pool
from .._runtime.compiler import Kernel
from .._runtime.dispatch import (
    REFERENCE,
    Route,
    Run,
    announce,
    choose,
    explainable,
    explaining,
    memoised,
    row,
)
from .copy import contiguous
from .indexed import (
    DISTANT_REACH,
    Described,
    Indexed,
    check_indices,
    fold,
    is_vacuous,
    raise_bad_index,
    without_coordinates,
)
from .results import deliver, workspace

_LEAST_ROW = 8  # Narrower strided rows are quicker as points (`python -m bench sweep`).

_TAKE_BOUNDS = {"raise": "raise", "fast": "raise", "clip": "clip", "wrap": "wrap", "nan": "drop"}


def _variant(problem: Indexed) -> tuple[str, str, int, str]:
    return problem.elements[0], problem.elements[2], len(problem.axes[1]), problem.bounds


def _launch(problem: Indexed, kernel: Kernel, loops: list[Loop], *extras: Any) -> tuple[Run, int]:
    arguments, count = (walk_table(loops, 3), problem.axes, *extras), size_of(loops)
    work = pool.streamed(2 * problem.unit * size_of(problem.loops)) + 16 * count
    whole = (*arguments, 0, count)

    def run(source: np.ndarray, indices: np.ndarray, out: np.ndarray) -> bool:
        if work < pool.THREADED_WORK:
            return kernel.call(source, indices, out, *whole)
        return pool.run_split(kernel.call, (source, indices, out, *arguments), count, work)

    return run, work if count > 1 else 0


def _moves_rows(problem: Indexed) -> bool:
    if not problem.has_rows:
        return False
    width, (lane, _, _) = problem.loops[-1]
    return width >= _LEAST_ROW or (lane == 1 and width > 2) or problem.reach > DISTANT_REACH


@row("gather.rows", when=_moves_rows)
def _rows(problem: Indexed) -> tuple[Run, int]:
    *outer, (width, (lane, _, _)) = problem.loops
    kernel = gather_rows(_variant(problem), lane == 1, problem.reach > DISTANT_REACH)
    return _launch(problem, kernel, outer, (width, lane))


@row("gather.distant_points", when=lambda problem: problem.reach > DISTANT_REACH)
def _distant_points(problem: Indexed) -> tuple[Run, int]:
    return _launch(problem, gather_distant_points(_variant(problem), problem.pins), problem.loops)


@row("gather.points")
def _points(problem: Indexed) -> tuple[Run, int]:
    problem = problem._replace(loops=with_long_runs(problem.loops, size_of(problem.loops)))
    # A run that picks from most lines of its own stretch of the source fetches them in order.
    window = problem.window
    dense = window and problem.loops[0].extent * window * problem.unit > DISTANT_REACH
    dense = dense and window * problem.unit <= 64 * problem.loops[-1].extent
    kernel = gather_points(_variant(problem), problem.pins)
    return _launch(problem, kernel, problem.loops, window if dense else 0)


@memoised
def _plan(
    address: Callable[..., Addressing],
    data: Described,
    indices: Described,
    bounds: str,
    options: tuple[int, ...],
) -> tuple[Addressing, Route, bool]:
    (shape, _, dtype), addressing = data, address(data[0], indices[0], *options)
    if is_movable(dtype):
        result = addressing.shape, c_strides(addressing.shape, dtype.itemsize), dtype
        route = choose("gather", fold(addressing, data, indices, result, bounds, moving=True))
        return addressing, route, is_vacuous(addressing, shape)

    def run(source: np.ndarray, indices: np.ndarray, out: np.ndarray) -> None:
        positions = flat_positions(addressing, indices, shape, bounds)
        out[positions >= 0] = source.reshape(-1)[positions[positions >= 0]]

    return addressing, Route(REFERENCE, dtype, len(shape), run), is_vacuous(addressing, shape)


def _gather(
    address: Callable[..., Addressing],
    data: np.ndarray,
    indices: np.ndarray,
    bounds: str,
    out: Any,
    options: tuple[int, ...],
) -> Any:
    dtype = data.dtype
    addressing, route, vacuous = _plan(
        address,
        (data.shape, data.strides, dtype),
        (indices.shape, indices.strides, indices.dtype),
        bounds,
        options,
    )
    if explaining:
        announce(route)
    shape = addressing.shape
    result = np.empty(shape, dtype) if out is None else workspace(out, shape, dtype, data, indices)
    if vacuous or out is not None:
        check_indices(addressing, data.shape, indices, bounds)
    if bounds == "drop":
        result[...] = np.array("NaT" if dtype.kind in "mM" else np.nan, dtype)
    if not vacuous and route.run(data, indices, result):
        raise_bad_index(addressing, data.shape, indices)
    return result if out is None else deliver(result, out)


@explainable
def gather(data: Any, axis: int, indices: Any, *, out: Any = None) -> np.ndarray:
    """Pick elements along `axis`: for axis 1, `result[i, j] = data[i, indices[i, j]]`."""
    data, axis = as_array(data, "data"), as_integer(axis, "axis")
    return _gather(along_axis, data, as_indices(indices), "raise", out, (axis,))


@explainable
def gather_nd(
    a: Any, indices: Any, batch_dims: int = 0, *, index_axis: int = 0, out: Any = None
) -> np.ndarray:
    """Pick the elements or slices of `a` at coordinates that lie along `index_axis` (0 or -1).

    The first `batch_dims` axes are shared by `a` and the positions in `indices`.
    """
    a, indices = as_array(a, "a"), as_indices(indices)
    options = as_integer(index_axis, "index_axis"), as_integer(batch_dims, "batch_dims")
    if (zeros := without_coordinates(indices, index_axis)) is not None:
        by_coordinates(a.shape, indices.shape, *options)
        a, indices = np.expand_dims(a, batch_dims), zeros
    return _gather(by_coordinates, a, indices, "raise", out, options)


@explainable
def take(
    a: Any,
    indices: Any,
    axis: int | None = None,
    batch_dims: int = 0,
    mode: str = "raise",
    *,
    out: Any = None,
) -> np.ndarray:
    """Pick slices along `axis`, or elements of the flattened array.

    `mode` treats indices outside the axis: "raise" (or "fast"), "clip", "wrap" or "nan".
    """
    a, indices = as_array(a, "a"), as_indices(indices)
    bounds = _TAKE_BOUNDS[as_choice(mode, "mode", _TAKE_BOUNDS)]
    if bounds == "drop" and not (is_inexact(a.dtype) or a.dtype.kind in "mM"):
        raise TypeError(f"mode is 'nan', but a has dtype {a.dtype}, which has no NaN")
    if axis is None:
        a, axis = a if a.ndim == 1 else contiguous(a).reshape(-1), 0
    options = as_integer(axis, "axis"), as_integer(batch_dims, "batch_dims")
    return _gather(by_slices, a, indices, bounds, out, options)
