"""Scatters made of several passes: without the old value, or accumulated in a wider type."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ... import reference
from ..._args.addressing import Addressing, by_slices, flat_positions
from ..._args.arrays import as_array, unbroadcast
from ..._args.dtypes import is_computed, is_half, is_inexact, is_movable
from ..._args.folding import (
    Described,
    broadcast_strides,
    c_ordered,
    describe,
    inner_strides,
    iterator_table,
    loops_over,
    merge,
    specialised_strides,
)
from ..._lang.maths.scalars import UNSET_BITS
from ..._loops.scatter_means import finish_means
from ..._runtime import pool
from ..._runtime.dispatch import REFERENCE, Route, Run, choose, memoised_for_threads, rule
from ..copy import copy_into
from ..indexed import fold
from .rules import Scatter

# Widening a target this many times larger than its updates costs more than finding the elements
# that they touch (`python -m bench sweep`, float16 into a huge target).
SPARSE_RATIO = 16


class Request(NamedTuple):
    addressing: Addressing
    target: Described
    indices: Described
    updates: Described
    reduction: str
    include_self: bool
    bounds: str

    @property
    def dtype(self) -> np.dtype:
        return self.target.dtype

    @property
    def rank(self) -> int:
        return len(self.addressing.shape)

    def run(
        self, target: np.ndarray, indices: np.ndarray, updates: np.ndarray, **changes: Any
    ) -> bool:
        """Scatter as requested, apart from `changes`, into other arrays."""
        request = self._replace(
            target=describe(target), indices=describe(indices), updates=describe(updates), **changes
        )
        return route_for(request).run(target, indices, updates)

    def work_in(self, dtype: DTypeLike, **changes: Any) -> int:
        """The work of such a pass into a new target of `dtype`."""
        target = c_ordered(self.target.shape, np.dtype(dtype))
        return route_for(self._replace(target=target, **changes)).work


@memoised_for_threads
def route_for(request: Request, unfilled: int = 0) -> Route:
    """The route's `run(target, indices, updates)` returns true if it met a bad index."""
    addressing, target, indices, updates, reduction, include_self, bounds = request
    if not (is_movable if reduction == "update" else is_computed)(request.dtype):
        run = by_touched_rows if is_sparse(request) else _on_reference
        return Route(REFERENCE, request.dtype, request.rank, functools.partial(run, request))
    # A min or max of halves is exact in place, but quicker widened if there are many updates.
    widens = reduction in ("add", "mul") or (reduction != "update" and not is_sparse(request))
    if reduction == "mean" or (widens and is_half(request.dtype)):
        return choose("widened_scatter", request)
    indexed = fold(addressing, target, indices, updates, bounds, moving=reduction == "update")
    if include_self or reduction == "update":
        return choose("scatter", Scatter(indexed, reduction, unfilled if include_self else 0))
    combiner, start = _fresh_start(reduction, request.dtype)
    route = choose("scatter", Scatter(indexed, combiner, 0))

    def reset_and_run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
        first = updates if start is None else start
        if first.dtype != target.dtype:
            first = unbroadcast(first).astype(target.dtype)
        bad = request.run(target, indices, first, reduction="update")
        return bad or route.run(target, indices, updates)

    return Route(route.name, route.dtype, route.rank, reset_and_run, route.work)


def _fresh_start(reduction: str, dtype: np.dtype) -> tuple[str, np.ndarray | None]:
    """A combiner, and a value that it turns into the first update. None means any of them."""
    if reduction == "add":  # Only -0.0 leaves every sum as it is.
        return "add", np.array(complex(-0.0, -0.0) if dtype.kind == "c" else -0.0, dtype)
    if reduction == "mul" and dtype.kind == "c":  # Times one, an infinity gains a NaN part.
        return "mul_unless_unset", np.full(
            2, UNSET_BITS[4 * dtype.itemsize], f"u{dtype.itemsize // 2}"
        ).view(dtype).reshape(())
    return reduction, np.array(1, dtype) if reduction == "mul" else None


def _on_reference(
    request: Request, target: np.ndarray, indices: np.ndarray, updates: np.ndarray
) -> None:
    positions = flat_positions(request.addressing, indices, target.shape, request.bounds)
    target[...] = reference.scatter_nd(
        target.reshape(-1),
        positions.reshape(1, -1),
        np.broadcast_to(updates, positions.shape).reshape(-1),
        request.reduction,
        include_self=request.include_self,
        bounds="drop",
    ).reshape(target.shape)


def is_sparse(request: Request) -> bool:
    return math.prod(request.target.shape) > SPARSE_RATIO * math.prod(request.addressing.shape)


def _leading(request: Request) -> tuple[Addressing, tuple[int, ...]]:
    """The addressing of whole rows, and the extents of the target that it ranges over."""
    rows, shape = request.addressing.without_rows(), request.target.shape
    return rows, shape[: len(shape) - request.rank + len(rows.shape)]


def by_touched_rows(
    request: Request, target: np.ndarray, indices: np.ndarray, updates: np.ndarray
) -> None:
    """Scatter into a copy of the rows addressed. NumPy moves those, so any target serves."""
    rows, leading = _leading(request)
    slots = flat_positions(rows, indices, leading, request.bounds)
    kept = slots >= 0
    touched, slots[kept] = np.unique(slots[kept], return_inverse=True)
    if touched.size and target.size:
        target = target.squeeze(tuple(axis for axis, n in enumerate(leading) if n == 1))
        where = np.unravel_index(touched, [n for n in leading if n != 1])
        compact = as_array(target[where], "data")
        addressing = by_slices(compact.shape, slots.shape, 0, 0)
        request.run(compact, slots, updates, addressing=addressing, bounds="drop")
        target[where] = compact


@rule("widened_scatter.sparse", when=is_sparse)
def _sparse(request: Request) -> tuple[Run, int]:
    return functools.partial(by_touched_rows, request), 0


@rule("widened_scatter.dense")
def _dense(request: Request) -> tuple[Run, int]:
    def run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
        wide = target.astype(np.float32, "C")
        bad = request.run(wide, indices, updates)
        with np.errstate(all="ignore"):
            target[...] = wide
        return bad

    if request.reduction != "mean":
        return run, request.work_in(np.float32)
    wide = "i8" if not is_inexact(request.dtype) else "c16" if request.dtype.char in "dD" else "f8"
    finishing = _finishing_work(request.target.shape) if is_inexact(request.dtype) else 0
    work = request.work_in(wide, reduction="add")
    return functools.partial(_mean, request), max(work, finishing)


def _finishing_work(shape: tuple[int, ...]) -> int:
    return 8 * math.prod(shape)


def _mean(request: Request, target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
    rows, leading = _leading(request)
    arrivals, counting = np.zeros(leading, np.int64), {"reduction": "add", "include_self": True}
    if request.run(arrivals, indices, np.array(1), addressing=rows, **counting):
        return True
    arrivals = arrivals.reshape(leading + (1,) * (target.ndim - len(leading)))
    if target.dtype.kind == "c":
        for part in (np.real, np.imag):
            _float_means(request, part(target), indices, part(updates), arrivals)
    else:
        average = _float_means if is_inexact(target.dtype) else _integer_means
        average(request, target, indices, updates, arrivals)
    return False


def _float_means(
    request: Request,
    target: np.ndarray,
    indices: np.ndarray,
    updates: np.ndarray,
    arrivals: np.ndarray,
) -> None:
    """Totals have twice the terms' precision: float64 keeps its error as an imaginary part."""
    combiner, wide = ("add_with_error", "c16") if target.itemsize == 8 else ("add", "f8")
    totals = np.empty(target.shape, wide)
    copy_into(totals, np.broadcast_to(np.array(-0.0, wide), totals.shape))
    request.run(totals, indices, updates, reduction=combiner, include_self=True)
    arrays = target, totals, arrivals
    steps = (broadcast_strides(a.shape, describe(a).steps, a.ndim) for a in arrays)
    loops = merge(loops_over(target.shape, *steps))
    finish = finish_means(
        target.dtype.name,
        totals.dtype.name,
        specialised_strides(inner_strides(loops, 3), target.size),
    )
    arguments = *arrays, iterator_table(loops, 3), request.include_self
    pool.run_split(finish.call, arguments, target.size, _finishing_work(target.shape))


def _integer_means(
    request: Request,
    target: np.ndarray,
    indices: np.ndarray,
    updates: np.ndarray,
    arrivals: np.ndarray,
) -> None:
    touched, updates = np.broadcast_to(arrivals > 0, target.shape), unbroadcast(updates)
    counts = np.broadcast_to(arrivals, target.shape)[touched] + request.include_self

    def totals(old: np.ndarray, new: np.ndarray, dtype: Any) -> np.ndarray:
        wide = (
            np.array(old, dtype, order="C") if request.include_self else np.zeros(old.shape, dtype)
        )
        request.run(wide, indices, np.asarray(new, dtype), reduction="add", include_self=True)
        return wide[touched]

    if target.itemsize < 8:
        target[touched] = totals(target, updates, np.int64) // counts
    else:  # A sum of 64-bit integers can overflow; sums of their halves cannot.
        high, carry = np.divmod(totals(target >> 32, updates >> 32, np.int64), counts)
        low = totals(target & 0xFFFFFFFF, updates & 0xFFFFFFFF, np.uint64)
        rest = ((carry << 32).view(np.uint64) + low) // counts.view(np.uint64)
        target[touched] = ((high << 32) + rest.view(np.int64)).view(target.dtype)
