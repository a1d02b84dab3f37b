"""`repeat`. With a count for each position, threads need to know where their shares start."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.addressing import as_indices
from ..._args.arrays import as_array
from ..._args.axes import one_axis
from ..._args.dtypes import is_movable
from ..._args.folding import require_countable
from ..._args.hints import Out
from ..._loops.repeat import repeat_by_counts
from ..._runtime import pool
from ..._runtime.calls import Call, by_rule, deferred, followed_by, planner
from ..._runtime.dispatch import Runner, rule
from ..copy import contiguous
from ..gather import take
from ..group.labels import as_vector, extremes_of
from ..repeats import repeatable
from ..results import deliver, on_reference, workspace
from .views import restrided

_SHARES = 32  # The counts are summed in this many stretches, which threads then take.


def _starts(counts: np.ndarray, greatest: int, rows: int) -> list[tuple[int, int]]:
    """Where each share starts among the positions written and read, and where the last ends."""
    n = len(counts)
    cuts = [lo for lo, _ in pool.ranges(n, _SHARES if rows == 1 and n > _SHARES**2 else 1)]
    exact = np.int64 if greatest * n < 2**63 else object
    ends = [
        0,
        *itertools.accumulate(np.add.reduceat(counts, cuts, dtype=exact).tolist() if n else []),
    ]
    if rows == 1:
        return list(zip(ends, [*cuts, n], strict=True))
    firsts = [lo for lo, _ in pool.ranges(rows, _SHARES)]
    return [(row * ends[-1], row * n) for row in (*firsts, rows)]


class Repeats(NamedTuple):
    data: np.ndarray
    counts: np.ndarray
    axis: int
    starts: list[tuple[int, int]]
    result: np.ndarray
    dtype: np.dtype
    rank: int = 1


@rule("repeat.counts")
def _in_bursts(problem: Repeats) -> Runner:
    a, counts, axis, starts, result = problem[:5]
    size = math.prod(a.shape[axis + 1 :]) * a.itemsize
    unit, work = math.gcd(size, 8), result.nbytes // 2 + 8 * starts[-1][1]
    kernel, width = repeat_by_counts(unit, size == unit), size // unit

    def run() -> None:
        threads, fixed = pool.threads_for(work), (result, contiguous(a), counts, len(counts), width)
        shares = itertools.pairwise(starts if threads > 1 else [starts[0], starts[-1]])
        tasks = [(*fixed, o * width, end * width, lo, hi) for (o, lo), (end, hi) in shares]
        pool.run_tasks(kernel.call, tasks if result.size else [], threads)

    return Runner(run, work)


def _by_counts(a: np.ndarray, counts: np.ndarray, axis: int, out: Out) -> Call[Any]:
    least, greatest, _ = extremes_of(counts := counts.astype(np.int64, copy=False))
    if least < 0:
        raise ValueError(f"repeats holds {least}; a count cannot be negative")
    rows = max(math.prod(a.shape[:axis]), 1)
    starts = _starts(counts, greatest, rows)
    shape = *a.shape[:axis], starts[-1][0] // rows, *a.shape[axis + 1 :]
    require_countable(max(math.prod(shape), shape[axis]))
    if shape[axis] < len(counts) and not a.flags.c_contiguous:  # A copy would outgrow the result.
        return planner(take)(a, repeat(np.arange(len(counts)), counts, 0), axis, out=out)
    result = workspace(out, shape, a.dtype, a, counts)
    call = by_rule("repeat", Repeats(a, counts, axis, starts, result, a.dtype))
    return followed_by(call, lambda _: deliver(result, out))


@repeatable
def repeat(
    a: ArrayLike, repeats: ArrayLike, axis: int | None, *, out: Out = None
) -> Call[np.ndarray]:
    """Repeat each position along an axis.

    Parameters
    ----------
    a : array_like
        What is copied.
    repeats : int or array_like of int
        One count for all positions, or one for each.
    axis : int or None
        With None, `a` is flattened.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The longer array.

    Raises
    ------
    ValueError
        If a count is negative, or there is not one for each position.

    Examples
    --------
    >>> topi.repeat([1, 2, 3], [2, 0, 1], 0)
    array([1, 1, 3])
    """
    a, counts = as_array(a, "a"), as_indices(repeats, "repeats")
    source = a  # It starts where `a` does, and is the caller's own array if it can be.
    if not a.ndim or (axis is None and a.ndim > 1):
        a = (source := contiguous(a)).reshape(-1)
    along = one_axis(0 if axis is None else axis, a.ndim)
    if counts.shape not in ((), (1,), (a.shape[along],)):
        raise ValueError(f"repeats has shape {counts.shape}; give one count, or {a.shape[along]}")
    if counts.size == 1 and counts.item() < 0:
        raise ValueError(f"repeats is {counts.item()}; a count cannot be negative")
    if not is_movable(a.dtype):
        return on_reference(out, reference.repeat, a, counts, along)
    if counts.size != 1:
        return deferred(lambda: _by_counts(a, as_vector(counts, "repeats", ValueError), along, out))
    nests = [[loop] for loop in zip(a.shape, a.strides, strict=True)]
    nests[along].append((counts.item(), 0))
    return restrided(source, nests, out)
