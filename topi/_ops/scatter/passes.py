"""Scatters made of several passes: without the old value, or accumulated in a wider type."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._args.dtypes import is_half, is_inexact
from ..._args.folding import Described, describe, packed
from ..._args.indexing import Addressing, along_axis, flat_positions
from ..._runtime.dispatch import Route, Run, choose, memoised, row
from ..indexed import fold
from .rows import Scatter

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
        target = packed(self.target.shape, np.dtype(dtype))
        return route_for(self._replace(target=target, **changes)).work


@memoised
def route_for(request: Request, unfilled: int = 0) -> Route:
    """The route's `run(target, indices, updates)` returns true if it met a bad index."""
    addressing, target, indices, updates, reduction, include_self, bounds = request
    # A min or max of halves is exact in place, but quicker widened if there are many updates.
    widens = reduction in ("add", "mul") or (reduction != "update" and not _is_sparse(request))
    if reduction == "mean" or (widens and is_half(request.dtype)):
        return choose("widened_scatter", request)
    indexed = fold(addressing, target, indices, updates, bounds, moving=reduction == "update")
    route = choose("scatter", Scatter(indexed, reduction, unfilled if include_self else 0))
    if include_self or reduction == "update":
        return route

    def reset_and_run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
        # Any one update serves as the start of a min or max. Only -0.0 leaves every sum as it is.
        neutral = {"add": -0.0 if target.dtype.kind != "c" else complex(-0.0, -0.0), "mul": 1}
        start = np.array(neutral[reduction], target.dtype) if reduction in neutral else updates
        bad = request.run(
            target, indices, start.astype(target.dtype, copy=False), reduction="update"
        )
        return bad or route.run(target, indices, updates)

    return Route(route.name, route.dtype, route.rank, reset_and_run, route.work)


def _is_sparse(request: Request) -> bool:
    return math.prod(request.target.shape) > SPARSE_RATIO * math.prod(request.addressing.shape)


@row("widened_scatter.sparse", when=_is_sparse)
def _sparse(request: Request) -> tuple[Run, int]:
    def run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> None:
        positions = flat_positions(request.addressing, indices, target.shape, request.bounds)
        kept = positions >= 0
        touched, slots = np.unique(positions[kept], return_inverse=True)
        if len(touched):
            where = np.unravel_index(touched, target.squeeze().shape)
            compact = target.squeeze()[where]
            values = np.broadcast_to(updates, kept.shape)[kept]
            request.run(
                compact, slots, values, addressing=along_axis(compact.shape, slots.shape, 0)
            )
            target.squeeze()[where] = compact

    return run, 0


@row("widened_scatter.dense")
def _dense(request: Request) -> tuple[Run, int]:
    def run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
        wide = target.astype(np.float32, "C")
        bad = request.run(wide, indices, updates)
        with np.errstate(all="ignore"):
            target[...] = wide
        return bad

    if request.reduction != "mean":
        return run, request.work_in(np.float32)
    passes = np.int64, _total_dtype(request.dtype)
    work = max(request.work_in(dtype, reduction="add") for dtype in passes)
    return functools.partial(_mean, request), work


def _total_dtype(dtype: np.dtype) -> DTypeLike:
    return np.float32 if is_half(dtype) else dtype if is_inexact(dtype) else np.int64


def _mean(request: Request, target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
    arrivals = np.zeros(target.shape, np.int64)
    if request.run(arrivals, indices, np.array(1), reduction="add", include_self=True):
        return True
    touched = arrivals > 0
    counts = arrivals[touched] + request.include_self

    def totals(old: np.ndarray, new: np.ndarray, dtype: Any) -> np.ndarray:
        wide = np.array(old, dtype, order="C")
        request.run(wide, indices, np.asarray(new, dtype), reduction="add")
        return wide[touched]

    with np.errstate(all="ignore"):
        if is_inexact(target.dtype):
            target[touched] = totals(target, updates, _total_dtype(target.dtype)) / counts
        elif target.itemsize < 8:
            target[touched] = totals(target, updates, np.int64) // counts
        else:  # A sum of 64-bit integers can overflow; sums of their halves cannot.
            high, carry = np.divmod(totals(target >> 32, updates >> 32, np.int64), counts)
            low = totals(target & 0xFFFFFFFF, updates & 0xFFFFFFFF, np.uint64)
            rest = ((carry << 32).view(np.uint64) + low) // counts.view(np.uint64)
            target[touched] = ((high << 32) + rest.view(np.int64)).view(target.dtype)
    return False
