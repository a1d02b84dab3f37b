"""NumPy's sorts and searches. A glance at the data finds the calls that NumPy does sooner."""

from typing import Any

import numpy as np

from .._args.dtypes import is_movable
from .._ops.order import searching, sorting
from .._ops.order.keys import Keys
from .._ops.order.membership import plan_membership
from .._ops.order.permutation import plan_order
from .._runtime.calls import deferred, followed_by, planner
from ._handover import LEAST_SIZE, Adapted, accelerates, is_plain, scalar_if_0d, standing_in
from ._reductions import is_usual

_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")
_SHORT_SLICE, _SAMPLE = 16, 32


def holds_reals(a: Any) -> bool:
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


def _sortable(a: np.ndarray, axis: Any, kind: object, order: object, stable: object) -> Any:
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
    a: np.ndarray,
    axis: int | None = -1,
    kind: object = None,
    order: object = None,
    *,
    stable: object = None,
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
    a: np.ndarray,
    axis: int | None = -1,
    kind: object = None,
    order: object = None,
    *,
    stable: object = None,
) -> Adapted:
    given = _sortable(a, axis, kind, order, stable)
    return None if given is None or _looks_constant(a) else planner(sorting.argsort)(*given)


@accelerates(np.lexsort, "order", sized_by=0, sequence=True)
def lexsort(keys: Any, axis: Any = -1) -> Adapted:
    if type(axis) is not int or axis not in (0, -1) or len(keys) > 64:
        return None
    if not all(holds_reals(key) and key.ndim == 1 and key.dtype == keys[0].dtype for key in keys):
        return None
    by_radix = keys[0].itemsize <= 2 and len(keys[0]) < LEAST_SIZE["threaded sort"]
    if by_radix or _looks_ordered(keys[-1]):
        return None
    matrix, order = Keys(np.stack(keys[::-1], 1)), np.empty(len(keys[0]), np.int64)
    return deferred(lambda: followed_by(plan_order(matrix, order), lambda _: order))


def _is_copied_by_numpy(sequence: np.ndarray, values: np.ndarray) -> bool:
    """NumPy converts the whole sequence to the dtype that it shares with the values."""
    return np.promote_types(sequence.dtype, values.dtype) != sequence.dtype


def _searched(sequence: Any, values: Any, right: bool) -> Adapted:
    if not (holds_reals(sequence) and holds_reals(values) and sequence.ndim == 1):
        return None
    if _looks_constant(values) and not _is_copied_by_numpy(sequence, values):
        return None
    integers = {sequence.dtype.kind, values.dtype.kind} == {"i", "u"}
    if integers and np.promote_types(sequence.dtype, values.dtype).kind == "f":
        return None  # NumPy compares these as floats.
    return followed_by(planner(searching.searchsorted)(sequence, values, right), scalar_if_0d)


def _searchsorted(a: Any, v: Any, side: object = "left") -> Adapted:
    values = np.asarray(v) if isinstance(v, int | float | list | tuple | np.generic) else v
    if not (holds_reals(a) and holds_reals(values) and side in ("left", "right")):
        return None
    if values.size < LEAST_SIZE["at"] and not _is_copied_by_numpy(a, values):
        return None
    return _searched(a, values, side == "right")


def _searches_much(args: Any, kwargs: Any) -> bool:
    """Whether there are many values, or a long sequence that NumPy might convert."""
    a = args[0] if args else kwargs.get("a")
    v = args[1] if len(args) > 1 else kwargs.get("v")
    if type(v) is np.ndarray and v.size >= LEAST_SIZE["at"]:
        return True
    if type(a) is not np.ndarray or a.size < LEAST_SIZE["sort"]:
        return False
    return a.dtype != (type(v) if type(v) in (int, float) else getattr(v, "dtype", object))


searchsorted = standing_in(np.searchsorted, _searchsorted, _searches_much)


@accelerates(np.digitize, "at")
def digitize(x: np.ndarray, bins: Any, right: object = False) -> Adapted:
    bins = np.asarray(bins) if type(bins) is list else bins
    rising = (
        holds_reals(bins)
        and bins.ndim == 1
        and (bins[:-1] <= bins[1:]).all()
        and bins[0] <= bins[-1]
    )
    return _searched(bins, x, not right) if rising else None


@accelerates(np.isin, "order")
def isin(
    element: np.ndarray,
    test_elements: np.ndarray,
    assume_unique: object = False,
    invert: object = False,
) -> Adapted:
    members = np.asarray(test_elements) if type(test_elements) is list else test_elements
    if not (holds_reals(element) and holds_reals(members) and element.ndim) or assume_unique:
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
    return deferred(lambda: plan_membership(element, members.astype(element.dtype), bool(invert)))
