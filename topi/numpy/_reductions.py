"""NumPy's reductions."""

from typing import Any

import numpy as np

from .._args.axes import as_integers, several_axes
from .._args.dtypes import as_dtype, element_name, term_dtype
from .._ops.reduce import reduce
from ._handover import DECLINED, accelerates, is_plain, scalar_if_0d, traps_float_errors

_UNSET = np._NoValue  # type: ignore[attr-defined]


def _reduced(name: str, a: np.ndarray, axis: Any, dtype: Any, out: Any, keepdims: Any) -> Any:
    keepdims = False if keepdims is _UNSET else keepdims
    if not (is_plain(a) and a.size and a.ndim and out is None and type(keepdims) is bool):
        return DECLINED
    if not (axis is None or isinstance(axis, int | np.integer | tuple)):
        return DECLINED
    requested = as_dtype(dtype)
    # NumPy sums bfloat16 in bfloat16, and rounds float16 after every step along a slow axis.
    unlike = (
        (None, "bfloat16") if name not in ("sum", "prod", "mean") else (None, "bfloat16", "float16")
    )
    if element_name(a.dtype) in unlike or (
        requested is not None and element_name(requested) in unlike
    ):
        return DECLINED
    if term_dtype(name, a.dtype, requested) is None:
        return DECLINED
    if name.startswith("arg") or a.flags.c_contiguous or axis is None:
        return scalar_if_0d(reduce(name, a, axis, keepdims, None, requested))
    return _in_memory_order(name, a, axis, keepdims, requested)


def _in_memory_order(name: str, a: np.ndarray, axis: Any, keepdims: bool, dtype: Any) -> Any:
    """NumPy lays a result out as its input is, which programs can see."""
    axes = several_axes(as_integers(axis, "axis"), a.ndim)
    order = sorted(range(a.ndim), key=lambda k: -abs(a.strides[k]))
    result = reduce(name, a.transpose(order), tuple(map(order.index, axes)), True, None, dtype)
    result = result.transpose([order.index(k) for k in range(a.ndim)])
    return scalar_if_0d(result if keepdims else result.squeeze(axes))


def _accumulation(original: Any) -> Any:
    def adapter(
        a: np.ndarray, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = _UNSET
    ) -> Any:
        if traps_float_errors():
            return DECLINED
        return _reduced(original.__name__, a, axis, dtype, out, keepdims)

    return accelerates(original, "reduce")(adapter)


def _selection(original: Any, name: str) -> Any:
    def adapter(a: np.ndarray, axis: Any = None, out: Any = None, keepdims: Any = _UNSET) -> Any:
        return _reduced(name, a, axis, None, out, keepdims)

    return accelerates(original, "reduce")(adapter)


def _search(original: Any) -> Any:
    def adapter(a: np.ndarray, axis: Any = None, out: Any = None, *, keepdims: Any = _UNSET) -> Any:
        if isinstance(axis, tuple):
            return DECLINED
        return _reduced(original.__name__, a, axis, None, out, keepdims)

    return accelerates(original, "search")(adapter)


sum, prod, mean = _accumulation(np.sum), _accumulation(np.prod), _accumulation(np.mean)
min, amin = _selection(np.min, "min"), _selection(np.amin, "min")
max, amax = _selection(np.max, "max"), _selection(np.amax, "max")
all, any = _selection(np.all, "all"), _selection(np.any, "any")
argmin, argmax = _search(np.argmin), _search(np.argmax)
