"""NumPy's reductions."""

from typing import Any

import numpy as np

from .._args.axes import as_integers, several_axes
from .._args.dtypes import as_dtype, element_name, is_half
from .._lang.aggregations import ALL, ANY, ARGMAX, ARGMIN, MAX, MEAN, MIN, PROD, SUM, Aggregation
from .._ops.reduce import reduce
from .._runtime.calls import Call, followed_by
from ._handover import Adapted, accelerates, is_plain, scalar_if_0d, traps_float_errors

_UNSET = np._NoValue  # type: ignore[attr-defined]


def _reduced(
    aggregation: Aggregation, a: np.ndarray, axis: Any, dtype: Any, out: Any, keepdims: Any
) -> Adapted:
    keepdims = False if keepdims is _UNSET else keepdims
    if not (is_plain(a) and a.size and a.ndim and out is None and type(keepdims) is bool):
        return None
    if not (axis is None or isinstance(axis, int | np.integer | tuple)):
        return None
    if (
        element_name(a.dtype) in (None, "bfloat16")
        or aggregation.term_dtype(a.dtype, dtype) is None
    ):
        return None
    if aggregation.tie or a.flags.c_contiguous or axis is None:
        return followed_by(reduce(aggregation, a, axis, keepdims, None, dtype), scalar_if_0d)
    return _in_memory_order(aggregation, a, axis, keepdims, dtype)


def _in_memory_order(
    aggregation: Aggregation, a: np.ndarray, axis: Any, keepdims: bool, dtype: Any
) -> Call[Any]:
    """NumPy lays a result out as its input is, which programs can see."""
    axes = several_axes(as_integers(axis, "axis"), a.ndim)
    order = sorted(range(a.ndim), key=lambda k: -abs(a.strides[k]))

    def restore(result: np.ndarray) -> Any:
        result = result.transpose([order.index(k) for k in range(a.ndim)])
        return scalar_if_0d(result if keepdims else result.squeeze(axes))

    moved = tuple(map(order.index, axes))
    return followed_by(reduce(aggregation, a.transpose(order), moved, True, None, dtype), restore)


def _accumulation(original: Any, aggregation: Aggregation) -> Any:
    def adapter(
        a: np.ndarray, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = _UNSET
    ) -> Adapted:
        dtype = as_dtype(dtype)
        # NumPy sums bfloat16 in bfloat16, and rounds float16 after every step along a slow axis.
        if is_half(a.dtype) or (dtype is not None and is_half(dtype)) or traps_float_errors():
            return None
        return _reduced(aggregation, a, axis, dtype, out, keepdims)

    return accelerates(original, "reduce")(adapter)


def _selection(original: Any, aggregation: Aggregation) -> Any:
    def adapter(
        a: np.ndarray, axis: Any = None, out: Any = None, keepdims: Any = _UNSET
    ) -> Adapted:
        return _reduced(aggregation, a, axis, None, out, keepdims)

    return accelerates(original, "reduce")(adapter)


def _search(original: Any, aggregation: Aggregation) -> Any:
    def adapter(
        a: np.ndarray, axis: Any = None, out: Any = None, *, keepdims: Any = _UNSET
    ) -> Adapted:
        return (
            None if isinstance(axis, tuple) else _reduced(aggregation, a, axis, None, out, keepdims)
        )

    return accelerates(original, "search")(adapter)


sum, prod = _accumulation(np.sum, SUM), _accumulation(np.prod, PROD)
mean = _accumulation(np.mean, MEAN)
min, amin = _selection(np.min, MIN), _selection(np.amin, MIN)
max, amax = _selection(np.max, MAX), _selection(np.amax, MAX)
all, any = _selection(np.all, ALL), _selection(np.any, ANY)
argmin, argmax = _search(np.argmin, ARGMIN), _search(np.argmax, ARGMAX)
