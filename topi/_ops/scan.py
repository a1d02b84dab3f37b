"""Running totals and extremes, and their dispatch rules. A rule's `run(out, data)` fills `out`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import reference
from .._args.arrays import as_operand
from .._args.axes import as_flag, one_axis
from .._args.dtypes import as_dtype, is_computed, is_inexact
from .._args.folding import (
    LONG_RUN,
    Described,
    Fields,
    Loop,
    c_ordered,
    describe,
    inner_strides,
    iterator_table,
    loops_over,
    merge,
    size_of,
    specialised_strides,
)
from .._args.hints import Out
from .._lang.reductions.aggregations import MAX, MIN, PAST_NAN, PROD, SUM, Aggregation
from .._lang.reductions.states import Reducer, reducer_for
from .._lang.reductions.terms import Term, plain_term
from .._loops.scan import CHAINS, scan_across, scan_along
from .._runtime import pool
from .._runtime.calls import Call, bound
from .._runtime.compiler import Kernel
from .._runtime.dispatch import (
    EMPTY,
    RESULT,
    Route,
    Runner,
    SerialLaunch,
    choose,
    each_operand,
    memoised,
    rule,
)
from .copy import contiguous
from .reduce import reduce
from .repeats import repeatable
from .results import deliver, on_reference, workspace

# A lone slice this long is read twice if no rounding can tell, so that threads can share it
# ("cumsum, 10M").
SPLIT_LENGTH = 1 << 19


class Scan(NamedTuple):
    term: Term
    reducer: Reducer
    kept: list[Loop]
    down: Loop

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.reducer.result)

    @property
    def rank(self) -> int:
        return 1 + len(self.kept)

    @property
    def work(self) -> int:
        return size_of([*self.kept, self.down]) * self.dtype.itemsize

    def launch(self, kernel: Kernel, work: int, unit: int) -> Runner:
        count, fixed = size_of(self.kept), (iterator_table(self.kept, 3), *self.down[::-1], False)
        work = pool.shared(work, -(-count // unit))

        def run(out: np.ndarray, data: np.ndarray) -> None:
            # One share each, since narrow strips of rows stream badly.
            threads, arguments = pool.threads_for(work), (out, (data,), *fixed)
            tasks = [arguments + share for share in pool.ranges(count, threads)]
            pool.run_tasks(kernel.call, tasks, threads)

        return Runner(
            run, work, (SerialLaunch(kernel, (RESULT, each_operand(1), *fixed, 0, count)),)
        )


def _has_rows(scan: Scan) -> bool:
    if size_of(scan.kept[-1:]) < LONG_RUN // 2:
        return False
    return abs(scan.kept[-1].strides[0]) < abs(scan.down.strides[0])


@rule("scan.across", when=_has_rows)
def _across(scan: Scan) -> Runner:
    kernel = scan_across(
        scan.term, scan.reducer, specialised_strides(inner_strides(scan.kept, 3), scan.work)
    )
    return scan.launch(kernel, scan.work // 2, 4 * LONG_RUN)


def _may_regroup(scan: Scan) -> bool:
    is_exact = scan.dtype.kind in "iu" or (
        scan.reducer.aggregation in (MIN, MAX) and scan.dtype.kind == "f"
    )
    return not scan.kept and scan.down.extent >= SPLIT_LENGTH and is_exact


@rule("scan.split", when=_may_regroup)
def _split(scan: Scan) -> Runner:
    kernel = scan_along(scan.term, scan.reducer)
    iterator = iterator_table([], 3)
    aggregation = scan.reducer.aggregation
    combine = {SUM: np.add, PROD: np.multiply, MIN: np.minimum, MAX: np.maximum}[aggregation]

    def finish(out: np.ndarray, data: np.ndarray, lo: int, hi: int) -> None:
        kernel.call(out[lo:], (data[lo:],), iterator, scan.down.strides, hi - lo, True, 0, 1)

    def run(out: np.ndarray, data: np.ndarray) -> None:
        out, data, threads = out.squeeze(), data.squeeze(), pool.threads_for(scan.work)
        shares = pool.ranges(len(data), threads)
        starts = [lo for lo, _ in shares]
        stretches = [data[lo + 1 : hi + 1] for lo, hi in shares[:-1]]
        totals = [reduce(aggregation, own, None, False, None, scan.dtype)[1]() for own in stretches]
        out[starts] = combine.accumulate([data[0].astype(scan.dtype), *totals], dtype=scan.dtype)
        pool.run_tasks(finish, [(out, data, *share) for share in shares], threads)

    return Runner(run, scan.work)


@rule("scan.along")
def _along(scan: Scan) -> Runner:
    return scan.launch(scan_along(scan.term, scan.reducer), scan.work, CHAINS)


@memoised
def _plan(aggregation: Aggregation, axis: int, out: Fields, data: Fields) -> Route:
    result, source = Described(*out), Described(*data)
    loops = loops_over(result.shape, result.steps, [0] * len(result.shape), source.steps)
    down, term = loops.pop(axis), plain_term(source.dtype.name, result.dtype.name)
    return choose(
        "scan", Scan(term, reducer_for(aggregation, result.dtype, True), merge(loops), down)
    )


def _plan_plain(
    aggregation: Aggregation, given: np.ndarray, data: np.ndarray, axis: int, dtype: np.dtype
) -> Call[Any]:
    """An inclusive, forward scan into a new result. `data` is `given`, or its flat view."""
    shape = data.shape
    route = _plan(aggregation, axis, c_ordered(shape, dtype), describe(data))

    def run(arrays: tuple[np.ndarray]) -> np.ndarray:
        route.run(result := np.empty(shape, dtype), arrays[0].reshape(shape))
        return result

    return route, bound(run, (given,))


def _scan(
    aggregation: Aggregation,
    data: ArrayLike,
    axis: int | None,
    dtype: DTypeLike | None,
    exclusive: bool,
    reverse: bool,
    out: Out,
) -> Call[Any]:
    data, requested = as_operand(data, "data"), as_dtype(dtype)
    exclusive, reverse = as_flag(exclusive, "exclusive"), as_flag(reverse, "reverse")
    given = data
    if not data.ndim or (axis is None and data.ndim > 1):
        data = (given := contiguous(data)).reshape(-1)
    axis = one_axis(0 if axis is None else axis, data.ndim)
    dtype = aggregation.term_dtype(data.dtype, requested)
    if dtype is None or not is_computed(data.dtype):
        plain = getattr(reference, f"cum{aggregation.name}")
        return on_reference(out, plain, data, axis, requested, exclusive, reverse=reverse)
    if data.size and out is None and not (exclusive or reverse):
        return _plan_plain(aggregation, given, data, axis, dtype)
    result, before = workspace(out, data.shape, dtype, data), (slice(None),) * axis
    whole, source = (np.flip(result, axis), np.flip(data, axis)) if reverse else (result, data)
    target = whole[(*before, slice(1, None))] if exclusive else whole
    source = source[(*before, slice(-1))] if exclusive else source
    if target.size:
        route = _plan(aggregation, axis, describe(target), describe(source))
    else:
        route = Route(EMPTY, dtype, 0, lambda *_: None)

    def run() -> np.ndarray:
        if exclusive:
            whole[(*before, slice(1))] = aggregation.empty
        route.run(target, source)
        return deliver(result, out)

    return route, run


@repeatable
def cumsum(
    data: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    exclusive: bool = False,
    *,
    reverse: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Take running sums.

    Those of float32 and float64 have the bits of the plain running total, so one long slice of them
    takes one thread.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int, optional
        By default `data` is flattened.
    dtype : dtype, optional
        What the elements are cast to, and the result's. The default is NumPy's.
    exclusive : bool
        Whether each result stops short of its own element.
    reverse : bool
        Whether to go from the end.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The sums so far.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.cumsum([1, 2, 3], exclusive=True)
    array([0, 1, 3])
    """
    return _scan(SUM, data, axis, dtype, exclusive, reverse, out)


@repeatable
def cumprod(
    data: ArrayLike,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    exclusive: bool = False,
    *,
    reverse: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Take running products.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int, optional
        By default `data` is flattened.
    dtype : dtype, optional
        What the elements are cast to, and the result's. The default is NumPy's.
    exclusive : bool
        Whether each result stops short of its own element.
    reverse : bool
        Whether to go from the end.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The products so far.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.cumprod([1, 2, 3], reverse=True)
    array([6, 6, 3])
    """
    return _scan(PROD, data, axis, dtype, exclusive, reverse, out)


def _extremes(
    aggregation: Aggregation,
    data: ArrayLike,
    axis: int | None,
    reverse: bool,
    skipna: bool,
    out: Out,
) -> Call[Any]:
    data, skipna = as_operand(data, "data"), as_flag(skipna, "skipna")
    if not is_computed(data.dtype):
        plain = getattr(reference, f"cum{aggregation.name}")
        return on_reference(out, plain, data, axis, reverse=reverse, skipna=skipna)
    own = PAST_NAN[aggregation] if skipna and is_inexact(data.dtype) else aggregation
    return _scan(own, data, axis, None, False, reverse, out)


@repeatable
def cummax(
    data: ArrayLike,
    axis: int | None = None,
    *,
    reverse: bool = False,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the greatest element so far.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int, optional
        By default `data` is flattened.
    reverse : bool
        Whether to go from the end.
    skipna : bool
        Whether a NaN is passed over, and so stays only before the first number. Otherwise it
        spreads to all that follows.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The running maxima.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.cummax([1, 3, np.nan, 2, 5], skipna=True)
    array([1., 3., 3., 3., 5.])
    """
    return _extremes(MAX, data, axis, reverse, skipna, out)


@repeatable
def cummin(
    data: ArrayLike,
    axis: int | None = None,
    *,
    reverse: bool = False,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """Find the least element so far.

    Parameters
    ----------
    data : array_like
        The elements.
    axis : int, optional
        By default `data` is flattened.
    reverse : bool
        Whether to go from the end.
    skipna : bool
        Whether a NaN is passed over, and so stays only before the first number. Otherwise it
        spreads to all that follows.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The running minima.

    Raises
    ------
    numpy.exceptions.AxisError
        If `axis` is outside the array's axes.

    Examples
    --------
    >>> topi.cummin([4, 2, 3], reverse=True)
    array([2, 2, 3])
    """
    return _extremes(MIN, data, axis, reverse, skipna, out)
