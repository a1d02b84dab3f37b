"""NumPy's `unique` and its Array API forms. Only the outputs asked for are computed."""

import inspect
from functools import partial
from typing import Any

import numpy as np
from numpy.lib._arraysetops_impl import UniqueAllResult, UniqueCountsResult, UniqueInverseResult

from .._args.axes import one_axis
from .._args.dtypes import element_name, is_movable
from .._ops.unique import plan_distinct, wanting
from .._runtime.calls import followed_by
from .._runtime.compiler import Function
from ._handover import LEAST_SIZE, Adapted, accelerates, is_plain

_TAKES_SORTED = "sorted" in inspect.signature(np.unique).parameters

# NumPy 2.0.0 alone gives the inverse of a unique along an axis the input's rank.
_FLAT_INVERSE = np.__version__ != "2.0.0"


def _unique(
    ar: np.ndarray,
    return_index: object = False,
    return_inverse: object = False,
    return_counts: object = False,
    axis: int | None = None,
    *,
    equal_nan: object = True,
    sorted: object = True,
) -> Adapted:
    values_only = not (return_index or return_inverse or return_counts)
    if values_only and axis is None and ar.size < LEAST_SIZE["unique values"]:
        return None
    dtype = ar.dtype
    only_sorts = axis is None and not (return_index or return_inverse) and dtype.kind in "fiu"
    if only_sorts and ar.size < LEAST_SIZE["sort"] and (return_counts or dtype.kind == "f"):
        return None
    if not (is_plain(ar) and ar.size and is_movable(dtype)) or element_name(dtype) == "bfloat16":
        return None
    if (sorted is not True and not _TAKES_SORTED) or (axis is not None and not _FLAT_INVERSE):
        return None
    if axis is not None:
        axis = one_axis(axis, ar.ndim)
    # NumPy keeps these NaNs apart, or picks among them by rules of its own.
    differs = dtype.kind in "fcmM" and (axis is not None or not equal_nan or dtype.kind == "c")
    if differs and np.isnan(ar).any():
        return None
    wanted = wanting(True, bool(return_index), bool(return_inverse), bool(return_counts))
    plan = partial(plan_distinct, ar, axis, wanted)

    def run() -> "tuple[np.ndarray, ...] | np.ndarray":
        values, groups = plan()[1]()
        results = [values]
        if return_index:
            results.append(groups.firsts)
        if return_inverse:
            flat = axis is not None or ar.ndim == 1
            results.append(groups.inverse if flat else groups.inverse.reshape(ar.shape))
        if return_counts:
            results.append(groups.counts)
        return tuple(results) if len(results) > 1 else values

    return plan, run


def _array_api(original: Function, result: Any, **outputs: bool) -> Function:
    def adapter(x: np.ndarray) -> Adapted:
        call = _unique(x, equal_nan=False, **outputs)
        return followed_by(call, result._make) if outputs and call else call

    return accelerates(original, "unique" if outputs else "unique values")(adapter)


unique = accelerates(np.unique, "unique")(_unique)
unique_values = _array_api(np.unique_values, None)
unique_counts = _array_api(np.unique_counts, UniqueCountsResult, return_counts=True)
unique_inverse = _array_api(np.unique_inverse, UniqueInverseResult, return_inverse=True)
unique_all = _array_api(
    np.unique_all, UniqueAllResult, return_index=True, return_inverse=True, return_counts=True
)
