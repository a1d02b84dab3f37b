"""Scatters that accumulate in a wider type than their target's: means, and 16-bit floats.

Each is made of plain scatters, into a wider copy of the target or of the rows that are touched.
"""

import functools
import math

import numpy as np
from numpy.typing import DTypeLike

from ..._args.arrays import unbroadcast
from ..._args.dtypes import is_inexact
from ..._args.folding import (
    broadcast_strides,
    describe,
    inner_strides,
    iterator_table,
    loops_over,
    merge,
    specialised_strides,
)
from ..._loops.scatter_means import finish_means
from ..._runtime import pool
from ..._runtime.dispatch import Runner, rule
from ..copy import copy_into
from .planning import Request, by_touched_rows, is_sparse, leading_axes


@rule("widened_scatter.sparse", when=is_sparse)
def _sparse(request: Request) -> Runner:
    return Runner(functools.partial(by_touched_rows, request), 0)


@rule("widened_scatter.dense")
def _dense(request: Request) -> Runner:
    def run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
        wide = target.astype(np.float32, "C")
        bad = request.run(wide, indices, updates)
        with np.errstate(all="ignore"):
            target[...] = wide
        return bad

    if request.reduction != "mean":
        return Runner(run, request.work_in(np.float32))
    wide = "i8" if not is_inexact(request.dtype) else "c16" if request.dtype.char in "dD" else "f8"
    finishing = _finishing_work(request.target.shape) if is_inexact(request.dtype) else 0
    work = request.work_in(wide, reduction="add")
    return Runner(functools.partial(_mean, request), max(work, finishing))


def _finishing_work(shape: tuple[int, ...]) -> int:
    return 8 * math.prod(shape)


def _mean(request: Request, target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
    rows, leading = leading_axes(request)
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

    def totals(old: np.ndarray, new: np.ndarray, dtype: "DTypeLike | None") -> np.ndarray:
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
