"""The reductions of one array."""

from typing import Any

import numpy as np

from ... import reference
from ..._args.arrays import as_operand
from ..._args.axes import as_flag, as_shape, broadcasts_to, reduced_axes
from ..._args.dtypes import as_dtype, cast_into, is_computed, term_dtype
from ..._args.folding import Shape
from ..._lang.terms import plain_term
from ..._runtime.dispatch import explainable, memoised
from ..results import deliver, on_reference
from .planning import Axis, Job, as_axis, plan_job


@memoised
def _plan(
    name: str,
    shape: Shape,
    strides: Shape,
    source: np.dtype,
    axis: Axis,
    keepdims: bool,
    option: Any,
) -> Job | None:
    """`option` is the dtype of a sum, `select_last_index`, or whether there is an `initial`."""
    reduced_axes(axis, len(shape))
    dtype = term_dtype(name, source, option if isinstance(option, np.dtype) else None)
    if dtype is None or not is_computed(source):
        return None
    term, operands = plain_term(source.name, dtype.name), [(shape, strides, source)]
    tie, start = (
        "last" if option is True else "first",
        0 if name in ("min", "max") and option else None,
    )
    return plan_job(name, term, dtype, operands, shape, axis, keepdims, tie, start)


def reduce(name: str, data: Any, axis: Any, keepdims: Any, out: Any, option: Any = None) -> Any:
    data = as_operand(data, "data")
    if axis is not None and type(axis) is not int:
        axis = as_axis(axis)
    if keepdims is not False:
        keepdims = as_flag(keepdims, "keepdims")
    job = _plan(name, data.shape, data.strides, data.dtype, axis, keepdims, option)
    if job is not None:
        return job.run((data,), out)
    keyword = "select_last_index" if name.startswith("arg") else "dtype"
    options = {} if option is None else {keyword: option}
    return on_reference(out, getattr(reference, name), data, axis, keepdims, **options)


@explainable
def sum(
    data: Any, axis: Any = None, keepdims: bool = False, *, dtype: Any = None, out: Any = None
) -> np.ndarray:
    """Sum over `axis`: None, an int or several. Rounding error does not grow with the length."""
    return reduce("sum", data, axis, keepdims, out, None if dtype is None else as_dtype(dtype))


@explainable
def prod(
    data: Any, axis: Any = None, keepdims: bool = False, *, dtype: Any = None, out: Any = None
) -> np.ndarray:
    """Multiply over `axis`: None, an int or several."""
    return reduce("prod", data, axis, keepdims, out, as_dtype(dtype))


@explainable
def mean(
    data: Any, axis: Any = None, keepdims: bool = False, *, dtype: Any = None, out: Any = None
) -> np.ndarray:
    """Average over `axis`: None, an int or several. The mean of no elements is NaN."""
    return reduce("mean", data, axis, keepdims, out, as_dtype(dtype))


def _extreme(name: str, data: Any, axis: Any, keepdims: bool, initial: Any, out: Any) -> Any:
    if initial is None:
        return reduce(name, data, axis, keepdims, out)
    data = as_operand(data, "data")
    start = cast_into(initial, data.dtype, "initial")
    if start.ndim:
        raise ValueError(f"initial has shape {start.shape}; it must be a scalar")
    if not is_computed(data.dtype):
        return on_reference(out, getattr(reference, name), data, axis, keepdims, initial=start)
    result = reduce(name, data, axis, keepdims, None, True)
    if data.size:
        with np.errstate(invalid="ignore"):
            start = (np.minimum if name == "min" else np.maximum)(start, result)
    result[...] = start
    return deliver(result, out)


@explainable
def min(
    data: Any, axis: Any = None, keepdims: bool = False, *, initial: Any = None, out: Any = None
) -> np.ndarray:
    """The least element over `axis`, and of `initial` if given. NaN propagates."""
    return _extreme("min", data, axis, keepdims, initial, out)


@explainable
def max(
    data: Any, axis: Any = None, keepdims: bool = False, *, initial: Any = None, out: Any = None
) -> np.ndarray:
    """The greatest element over `axis`, and of `initial` if given. NaN propagates."""
    return _extreme("max", data, axis, keepdims, initial, out)


@explainable
def all(data: Any, axis: Any = None, keepdims: bool = False, *, out: Any = None) -> np.ndarray:
    """Whether every element over `axis` is nonzero."""
    return reduce("all", data, axis, keepdims, out)


@explainable
def any(data: Any, axis: Any = None, keepdims: bool = False, *, out: Any = None) -> np.ndarray:
    """Whether some element over `axis` is nonzero."""
    return reduce("any", data, axis, keepdims, out)


@explainable
def argmin(
    data: Any,
    axis: Any = None,
    keepdims: bool = False,
    select_last_index: bool = False,
    *,
    out: Any = None,
) -> np.ndarray:
    """The C-order position, within `axis`, of the first (or last) least element or NaN."""
    return reduce("argmin", data, axis, keepdims, out, bool(select_last_index))


@explainable
def argmax(
    data: Any,
    axis: Any = None,
    keepdims: bool = False,
    select_last_index: bool = False,
    *,
    out: Any = None,
) -> np.ndarray:
    """The C-order position, within `axis`, of the first (or last) greatest element or NaN."""
    return reduce("argmax", data, axis, keepdims, out, bool(select_last_index))


@explainable
def collapse_sum(data: Any, target_shape: Any, *, out: Any = None) -> np.ndarray:
    """Sum `data` down to `target_shape`: the adjoint of `broadcast_to`."""
    data, target = as_operand(data, "data"), as_shape(target_shape, "target_shape")
    if not broadcasts_to(target, data.shape):
        raise ValueError(f"target_shape is {target}, which does not broadcast to {data.shape}")
    padded = (1,) * (data.ndim - len(target)) + target
    axes = tuple(k for k, n in enumerate(padded) if n != data.shape[k])
    return deliver(reduce("sum", data, axes, True, None).reshape(target), out)
