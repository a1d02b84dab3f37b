"""NumPy's indexing functions, `bincount` and `ascontiguousarray`."""

import inspect
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._args.addressing import along_axis
from .._args.arrays import as_operand, converted, is_plain_target
from .._args.axes import as_integer, common_shape, one_axis
from .._args.dtypes import is_computed, is_movable
from .._ops import gather, reduce
from .._ops.copy import materialise
from .._ops.scatter.planning import method, scatter_into
from .._runtime.calls import AnyCall, deferred, followed_by, left_to_numpy, planner
from ._handover import LEAST_SIZE, Adapted, accelerates, is_plain, scalar_if_0d, standing_in

_DEFAULT_AXIS = inspect.signature(np.take_along_axis).parameters["axis"].default
_ONE = np.ones((), np.intp)


def is_index(indices: Any) -> bool:
    """Whether NumPy reads these as topi does. It casts uint64 to int64 first, or refuses it."""
    return is_plain(indices) and indices.dtype.kind in "iu" and indices.dtype != np.uint64


def is_writable(array: Any) -> bool:
    return is_plain(array) and array.flags.writeable and is_plain_target(array)


def _take(
    a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: object = "raise"
) -> Adapted:
    if type(indices) in (int, list):
        indices = np.asarray(indices)
    if not (is_plain(a) and a.size and is_movable(a.dtype) and is_index(indices) and out is None):
        return None
    if mode not in ("raise", "clip", "wrap"):
        return None
    return followed_by(planner(gather.take)(a, indices, axis, 0, mode), scalar_if_0d)


def _takes_much(args: Any, kwargs: Any) -> bool:
    """Whether there are many indices, or NumPy would first copy a large source."""
    a = args[0] if args else kwargs.get("a")
    indices = args[1] if len(args) > 1 else kwargs.get("indices")
    if type(indices) is np.ndarray and indices.size >= LEAST_SIZE["take"]:
        odd_items = type(a) is np.ndarray and 16 % (a.itemsize or 1)  # They move in several parts.
        return not odd_items or indices.size >= LEAST_SIZE["bins"]
    return type(a) is np.ndarray and a.size >= LEAST_SIZE["bins"] and not a.flags.c_contiguous


take = standing_in(np.take, _take, _takes_much)


def _lined_up(arr: Any, indices: Any, axis: Any) -> Any:
    """`(arr, indices, axis)`, broadcast against each other off the axis."""
    if not (is_plain(arr) and is_movable(arr.dtype) and is_index(indices)):
        raise TypeError("not arrays for topi's kernels")
    axis = one_axis(axis, arr.ndim)
    if arr.ndim != indices.ndim or not (arr.size and indices.size):
        raise ValueError("not shapes for topi's kernels")
    indices = as_operand(indices, "indices")
    others = [x.shape[:axis] + x.shape[axis + 1 :] for x in (arr, indices)]
    shape = common_shape(others)
    return *(
        x if own == shape else np.broadcast_to(x, shape[:axis] + (x.shape[axis],) + shape[axis:])
        for x, own in zip((arr, indices), others, strict=True)
    ), axis


@accelerates(np.take_along_axis, "index", sized_by=1)
def take_along_axis(
    arr: ArrayLike, indices: ArrayLike, axis: int | None = _DEFAULT_AXIS
) -> Adapted:
    arr, indices, axis = _lined_up(arr, indices, axis)
    return planner(gather.gather)(arr, axis, indices)


@accelerates(np.put_along_axis, "index", sized_by=1)
def put_along_axis(
    arr: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: int | None
) -> Adapted:
    target, indices, axis = _lined_up(arr, indices, axis)
    if target is not arr or not is_writable(arr):
        return None
    if not (is_plain(values) or type(values) in (bool, int, float, complex)):
        return None
    if np.may_share_memory(arr, indices):
        return None
    updates = np.asarray(values, None if is_plain(values) else arr.dtype)
    if min((0, *indices.strides, *updates.strides)) < 0:  # NumPy may then write in reverse.
        return None
    if updates.dtype != arr.dtype:
        updates = converted(updates, arr.dtype)
    updates = as_operand(updates, "values")
    return scatter_into(arr, None, indices, updates, method(along_axis, (axis,), "update"))


@accelerates(np.bincount, "bins")
def bincount(x: np.ndarray, /, weights: Any = None, minlength: Any = 0) -> Adapted:
    if not (is_index(x) and x.ndim == 1 and x.size) or as_integer(minlength, "minlength") < 0:
        return None
    if weights is not None:
        if not (is_plain(weights) and weights.shape == x.shape and is_computed(weights.dtype)):
            return None
        if not np.can_cast(weights.dtype, np.float64):
            return None
    counted = as_operand(x, "x")
    updates = _ONE if weights is None else as_operand(weights, "weights")

    def plan() -> AnyCall:
        # Read as unsigned, a negative number is greater than any that the dtype holds.
        greatest = int(reduce.max(x.view(f"u{x.itemsize}")))
        if greatest >= min(np.iinfo(x.dtype).max + 1, sys.maxsize // 8):
            return left_to_numpy(np.bincount, x, weights, minlength)
        bins = np.zeros(max(greatest + 1, minlength), np.intp if weights is None else np.float64)
        how = method(along_axis, (0,), "add", True, "drop")
        return followed_by(scatter_into(bins, None, counted, updates, how), lambda _: bins)

    return deferred(plan)


@accelerates(np.ascontiguousarray, "copy")
def ascontiguousarray(a: Any) -> Adapted:
    if a.flags.c_contiguous or not (is_plain(a) and is_movable(a.dtype)):
        return None
    return materialise(a, None)
