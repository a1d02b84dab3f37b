"""NumPy's sorts, searches and quantiles."""

import warnings
from typing import Any

import numpy as np

from .._args.dtypes import is_half, is_movable
from .._ops import reduce
from .._ops.order import quantiles, searching, sorting
from .._ops.order.keys import Keys
from .._ops.order.rules import order_of
from .._runtime.calls import AnyCall, deferred, followed_by, left_to_numpy, planner
from .._runtime.dispatch import Route
from ._handover import LEAST_SIZE, Adapted, accelerates, is_plain, scalar_if_0d, traps_float_errors
from ._reductions import UNSET, is_usual

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")
_SHORT_SLICE, _SAMPLE = 16, 32


def _is_real(a: Any) -> bool:
    return is_plain(a) and is_usual(a.dtype) and a.dtype.kind != "c" and a.size > 0


def _sample(a: np.ndarray) -> np.ndarray:
    return a.flat[:: a.size // _SAMPLE | 1]


def _looks_constant(a: np.ndarray) -> bool:
    """NumPy's branches then all go one way, and it is quicker than topi."""
    sample = _sample(a)
    return len(sample) >= _SAMPLE // 2 and sample.tobytes() == sample[:1].tobytes() * len(sample)


def _looks_ordered(a: np.ndarray) -> bool:
    """NumPy's stable sort then needs one pass."""
    sample = _sample(a)
    ordered = (sample[:-1] <= sample[1:]).all() or (sample[:-1] >= sample[1:]).all()
    return len(sample) >= _SAMPLE // 2 and bool(ordered)


def _sortable(a: np.ndarray, axis: Any, kind: Any, order: Any, stable: Any) -> Any:
    """The array and its axis, or None."""
    usual = (
        order is None
        and kind in _KINDS
        and (stable is None or (kind is None and type(stable) is bool))
    )
    if not (usual and is_plain(a) and is_movable(a.dtype) and a.dtype.kind != "V" and a.ndim):
        return None
    if a.dtype.kind in "SUc" and axis is not None and a.shape[axis] <= _SHORT_SLICE < a.size:
        return None  # topi would sort all the slices as one.
    return (a.ravel(), 0) if axis is None else (a, axis)


@accelerates(np.sort, "order")
def sort(
    a: np.ndarray, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Adapted:
    given = _sortable(a, axis, kind, order, stable)
    if given is None or not given[0].flags.c_contiguous:  # NumPy's result is laid out as `a` is.
        return None
    # On one thread, topi sorts long slices of numbers with NumPy's own quick sort.
    as_numpy = a.dtype.kind in "biuf" and kind in (None, "quicksort") and not stable
    if (
        as_numpy
        and given[0].shape[given[1]] > _SHORT_SLICE
        and a.size < LEAST_SIZE["threaded sort"]
    ):
        return None
    return None if as_numpy and a.itemsize == 2 else planner(sorting.sort)(*given)


@accelerates(np.argsort, "order")
def argsort(
    a: np.ndarray, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Adapted:
    given = _sortable(a, axis, kind, order, stable)
    return None if given is None or _looks_constant(a) else planner(sorting.argsort)(*given)


@accelerates(np.lexsort, "order", sized_by=0, sequence=True)
def lexsort(keys: Any, axis: Any = -1) -> Adapted:
    if type(axis) is not int or axis not in (0, -1) or len(keys) > 64:
        return None
    if not all(_is_real(key) and key.ndim == 1 and key.dtype == keys[0].dtype for key in keys):
        return None
    if _looks_ordered(keys[-1]):
        return None
    matrix = Keys(np.stack(keys[::-1], 1))

    def run() -> np.ndarray:
        order_of(matrix, order := np.empty(matrix.rows, np.int64))
        return order

    return Route("order.columns", matrix.dtype, matrix.rank, run, matrix.work), run


def _searched(sequence: Any, values: Any, right: bool) -> Adapted:
    if not (_is_real(sequence) and _is_real(values) and sequence.ndim == 1) or _looks_constant(
        values
    ):
        return None
    if (
        np.promote_types(sequence.dtype, values.dtype).kind
        == "f"
        != sequence.dtype.kind
        != values.dtype.kind
        != "f"
    ):
        return None  # NumPy compares these integers as floats.
    return followed_by(planner(searching.searchsorted)(sequence, values, right), scalar_if_0d)


@accelerates(np.searchsorted, "at", sized_by=1)
def searchsorted(a: Any, v: np.ndarray, side: Any = "left") -> Adapted:
    return _searched(a, v, side == "right") if side in ("left", "right") else None


@accelerates(np.digitize, "at")
def digitize(x: np.ndarray, bins: Any, right: Any = False) -> Adapted:
    bins = np.asarray(bins) if type(bins) is list else bins
    rising = (
        _is_real(bins) and bins.ndim == 1 and (bins[:-1] <= bins[1:]).all() and bins[0] <= bins[-1]
    )
    return _searched(bins, x, not right) if rising else None


@accelerates(np.isin, "order")
def isin(
    element: np.ndarray, test_elements: Any, assume_unique: Any = False, invert: Any = False
) -> Adapted:
    members = np.asarray(test_elements) if type(test_elements) is list else test_elements
    if not (_is_real(element) and _is_real(members) and element.ndim) or assume_unique:
        return None
    if not element.flags.c_contiguous or "b" in (element.dtype.kind, members.dtype.kind):
        return None
    if element.dtype.kind in "iu" and np.promote_types(element.dtype, members.dtype).kind in "iu":
        limits = np.iinfo(element.dtype)
        members = members[(members >= limits.min) & (members <= limits.max)]
    elif element.dtype.kind == "f" and np.can_cast(members.dtype, element.dtype):
        members = members[members == members]
    else:
        return None
    if (
        members.size < LEAST_SIZE["members"] or not members.size
    ):  # NumPy compares with each in turn.
        return None
    return deferred(
        lambda: searching.plan_membership(element, members.astype(element.dtype), bool(invert))
    )


def _quantiles(
    original: Any,
    a: np.ndarray,
    q: tuple[Any, ...],
    axis: Any,
    keepdims: Any,
    skipna: bool,
    scale: int,
) -> Adapted:
    """`q` is empty for a median."""
    keepdims = False if keepdims is UNSET else keepdims
    if (
        not (_is_real(a) and a.ndim and a.flags.c_contiguous and type(keepdims) is bool)
        or traps_float_errors()
    ):
        return None
    if is_half(a.dtype) or (
        q and a.dtype.kind != "f" and a.dtype != np.int64
    ):  # NumPy's gaps can wrap.
        return None
    fractions = quantiles.as_fractions(np.true_divide(q[0], scale) if q else 0.5)
    if q and (fractions.ndim > 1 or np.asarray(*q).dtype.kind not in "f" + "i" * (scale > 1)):
        return None
    dtype = np.asarray(original(np.zeros((1, 1), a.dtype), *q, axis=0)).dtype
    call = quantiles.plan_quantiles(a, fractions, dtype, axis, keepdims, skipna, None)

    def finish(result: np.ndarray) -> Any:
        for _ in range(skipna and np.count_nonzero(np.isnan(result)) // max(fractions.size, 1)):
            warnings.warn("All-NaN slice encountered", RuntimeWarning, stacklevel=4)
        return scalar_if_0d(result)

    def unless_huge() -> AnyCall:
        limit = (np.finfo if a.dtype.kind == "f" else np.iinfo)(a.dtype).max / 2  # type: ignore[operator]
        if reduce.max(a, skipna=True) > limit or reduce.min(a, skipna=True) < -limit:
            return left_to_numpy(
                original, a, *q, axis=axis, keepdims=keepdims
            )  # Its own overflows.
        return followed_by(call, finish)

    return deferred(unless_huge) if q or a.dtype.kind == "f" else followed_by(call, finish)


def _median(original: Any, skipna: bool) -> Any:
    def adapter(a: np.ndarray, axis: Any = None, *, keepdims: Any = UNSET) -> Adapted:
        return _quantiles(original, a, (), axis, keepdims, skipna, 1)

    return accelerates(original, "reduce")(adapter)


def _quantile(original: Any, skipna: bool, scale: int) -> Any:
    def adapter(
        a: np.ndarray, q: Any, axis: Any = None, *, method: Any = "linear", keepdims: Any = UNSET
    ) -> Adapted:
        return (
            _quantiles(original, a, (q,), axis, keepdims, skipna, scale)
            if method == "linear"
            else None
        )

    return accelerates(original, "reduce")(adapter)


median, nanmedian = _median(np.median, False), _median(np.nanmedian, True)
quantile, nanquantile = _quantile(np.quantile, False, 1), _quantile(np.nanquantile, True, 1)
percentile = _quantile(np.percentile, False, 100)
nanpercentile = _quantile(np.nanpercentile, True, 100)
