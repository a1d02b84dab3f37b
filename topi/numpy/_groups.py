"""NumPy's running totals, its selections by a mask, its histograms, and `reduceat`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.axes import one_axis
from .._args.dtypes import is_half, is_movable
from .._lang.maths.elements import UNITS
from .._ops import reduce, scan
from .._ops.compress import plan_selection, unravel_into
from .._ops.copy import contiguous
from .._ops.gather import take
from .._ops.group import segment_reduce
from .._ops.histogram import plan_histogram
from .._runtime.calls import AnyCall, deferred, followed_by, left_to_numpy, planner
from .._runtime.compiler import Function
from ._handover import LEAST_SIZE, Adapted, accelerates, is_plain, traps_float_errors
from ._indexing import is_index
from ._overflow import unless_overflowed
from ._reductions import is_usual

# NumPy's `reduceat` is as quick on contiguous segments this long (`python -m bench sweep`).
_LONG_RUN, _LONG_FLOAT_SUM = 128, 12


def _is_simple(a: Any, kinds: str = "biuf") -> bool:
    """Whether it has numbers that topi computes on as NumPy does."""
    known = is_plain(a) and is_usual(a.dtype) and a.dtype.kind in kinds and not is_half(a.dtype)
    return known and a.size > 0 and a.ndim > 0


def _running(original: Function, operator: Function) -> Function:
    def adapter(
        a: np.ndarray, axis: "int | None" = None, dtype: "DTypeLike | None" = None
    ) -> Adapted:
        if not (_is_simple(a) and a.flags.c_contiguous) or traps_float_errors():
            return None
        if dtype is not None and not _is_simple(np.empty(1, dtype)):
            return None
        return planner(operator)(a, axis, dtype)

    return accelerates(original, "copy")(adapter)


cumsum, cumprod = _running(np.cumsum, scan.cumsum), _running(np.cumprod, scan.cumprod)


def _coordinates(a: np.ndarray) -> Adapted:
    if not _is_simple(a):
        return None
    return followed_by(
        plan_selection(a, None, a.ndim), lambda rows: unravel_into(rows, rows[-1], a.shape)
    )


@accelerates(np.nonzero, "mask")
def nonzero(a: np.ndarray) -> Adapted:
    call = _coordinates(a)
    return call and followed_by(call, tuple)


@accelerates(np.argwhere, "mask")
def argwhere(a: np.ndarray) -> Adapted:
    call = _coordinates(a)
    return call and followed_by(call, np.transpose)


@accelerates(np.flatnonzero, "mask")
def flatnonzero(a: np.ndarray) -> Adapted:
    return plan_selection(a, None) if _is_simple(a) else None


def _selected(condition: np.ndarray, a: Any, axis: Any) -> Adapted:
    if not (_is_simple(condition) and is_plain(a) and is_movable(a.dtype) and a.ndim):
        return None
    if condition.size > (a.size if axis is None else a.shape[one_axis(axis, a.ndim)]):
        return None
    if (axis is None or a.ndim == 1) and a.itemsize in UNITS:
        reached = a[: condition.size] if a.ndim == 1 else a
        return deferred(lambda: plan_selection(condition, contiguous(reached)))
    return followed_by(plan_selection(condition, None), lambda places: take(a, places, axis))


@accelerates(np.compress, "mask")
def compress(condition: np.ndarray, a: ArrayLike, axis: int | None = None) -> Adapted:
    return _selected(condition, a, axis) if condition.ndim == 1 else None


@accelerates(np.extract, "mask")
def extract(condition: np.ndarray, arr: np.ndarray) -> Adapted:
    return _selected(condition, arr, None)


def _ends(sample: np.ndarray, is_needed: bool) -> np.ndarray:
    """A short array to which NumPy gives the edges that it would give `sample`."""
    return np.array([reduce.min(sample), reduce.max(sample)]) if is_needed else sample[:2]


def _binned(samples: Any, edges: Any, weights: Any) -> Adapted:
    if not all(is_plain(own) and own.dtype.kind in "iuf" and own.itemsize <= 8 for own in edges):
        return None
    is_rounded = any(own.dtype.kind in "iu" and own.itemsize == 8 for own in (*samples, *edges))
    if is_rounded and not all(abs(own.astype(float)).max() < 2.0**53 for own in edges):
        return None
    return plan_histogram(samples, edges, weights)


def _are_weights(weights: Any, sample: np.ndarray) -> bool:
    return weights is None or (_is_simple(weights, "f") and weights.shape == sample.shape)


@accelerates(np.histogram, "mask")
def histogram(a: np.ndarray, bins: Any = 10, range: Any = None, *, weights: Any = None) -> Adapted:
    if not (_is_simple(a, "iuf") and _are_weights(weights, a)) or isinstance(bins, str):
        return None
    # NumPy rounds limits of mixed types apart from its edges, and sums weights between given edges
    # as differences of a running total.
    limits = set(map(type, () if range is None else range))
    if (len(limits) > 1 and limits != {int, float}) or (weights is not None and np.ndim(bins)):
        return None

    def plan() -> AnyCall:
        edges = np.histogram_bin_edges(
            _ends(a.reshape(-1), range is None and not np.ndim(bins)), bins, range
        )
        flat = None if weights is None else weights.reshape(-1)
        if call := len(edges) > 1 and _binned([a.reshape(-1)], [edges], flat):
            dtype = np.intp if weights is None else weights.dtype
            return followed_by(call, lambda counts: (counts.astype(dtype, copy=False), edges))
        return left_to_numpy(np.histogram, a, bins, range, weights=weights)

    return deferred(plan)


@accelerates(np.histogram2d, "at")
def histogram2d(
    x: np.ndarray, y: Any, bins: Any = 10, range: Any = None, *, weights: ArrayLike | None = None
) -> Adapted:
    if not (_is_simple(x, "iuf") and _is_simple(y, "iuf") and _are_weights(weights, x)):
        return None
    if x.ndim != 1 or x.shape != y.shape or len(x) < 2:
        return None

    def plan() -> AnyCall:
        is_open = range is None or any(own is None for own in range)
        _, *edges = np.histogram2d(_ends(x, is_open), _ends(y, is_open), bins, range)
        if call := min(map(len, edges)) > 1 and _binned([x, y], edges, weights):
            return followed_by(call, lambda counts: (counts.astype(float, copy=False), *edges))
        return left_to_numpy(np.histogram2d, x, y, bins, range, weights=weights)

    return deferred(plan)


def reduceat(reducer: str, array: Any, indices: Any, axis: Any = 0) -> Adapted:
    if not (_is_simple(array) and array.flags.c_contiguous) or traps_float_errors():
        return None
    starts = np.asarray(indices) if type(indices) is list else indices
    if not (is_index(starts) and starts.ndim == 1 and starts.size):
        return None
    axis = one_axis(axis, array.ndim)
    if math.prod(array.shape[axis + 1 :]) == 1:  # NumPy is quick at contiguous runs.
        longest = _LONG_FLOAT_SUM if reducer == "sum" and array.dtype.kind == "f" else _LONG_RUN
        if array.shape[axis] > longest * starts.size or array.nbytes < LEAST_SIZE["threaded bytes"]:
            return None
    offsets = np.append(starts, array.shape[axis])
    sizes = np.diff(offsets)
    if offsets[0] < 0 or sizes[-1] == 0 or (least := sizes.min()) < 0:
        return None

    def with_lone_terms(result: np.ndarray) -> np.ndarray:
        """Where two indices are equal, NumPy gives the term there."""
        empty = np.flatnonzero(sizes == 0)
        result[(slice(None),) * axis + (empty,)] = array.take(offsets[empty], axis)
        return result

    call = planner(segment_reduce)(
        array, offsets, reducer, axis=axis, fill_value=None if least else 0
    )
    call = call if least else followed_by(call, with_lone_terms)
    return unless_overflowed(call, array) if reducer == "sum" else call
