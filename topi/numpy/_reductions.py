"""NumPy's reductions, with its dtypes and memory order. What it ends early is left to it."""

import builtins
import math
from typing import Any

import numpy as np

from .._args.axes import as_integers, several_axes
from .._args.dtypes import is_half
from .._args.folding import Shape, c_strides
from .._args.hints import Integers, Out
from .._lang.reductions.aggregations import (
    ALL,
    ANY,
    ARGMAX,
    ARGMIN,
    MAX,
    MEAN,
    MIN,
    PROD,
    SUM,
    Aggregation,
)
from .._ops.reduce import reduce
from .._runtime.calls import Call, followed_by
from .._runtime.compiler import Function
from .._runtime.dispatch import memoised
from ._handover import LEAST_SIZE, Adapted, accelerates, is_plain, scalar_if_0d, traps_float_errors
from ._overflow import unless_overflowed

_SUMMING = "sum", "mean", "var", "std"
_HEAD = 2048  # Elements looked at for a NaN.
_MANY_ROWS = 1024  # NumPy pays more than topi to start each.
UNSET = np._NoValue  # type: ignore[attr-defined]


# Not a twin that equals one of these but has a scalar type of its own, as Linux's `longlong` does.
_USUAL = {np.dtype(code).type for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()}


def is_usual(dtype: np.dtype) -> bool:
    return dtype.type in _USUAL and dtype.isnative and not dtype.metadata


def _numpy_stops_early(aggregation: Aggregation, a: np.ndarray, axis: Integers | None) -> bool:
    """NumPy reads a mask at memory speed until it knows, and searches numbers only up to a NaN."""
    if aggregation.made_by:
        return False
    whole = axis is None or a.ndim == 1
    along_rows = a.flags.c_contiguous and (whole or axis in (-1, a.ndim - 1))
    if not aggregation.tie:
        long_runs = (whole and a.flags.forc) or (along_rows and a.size < _MANY_ROWS * a.shape[-1])
        return a.dtype.kind == "b" and long_runs and aggregation.combiner in ("min", "max")
    if not (a.dtype.kind in "bf" and along_rows):
        return False
    head = a.ravel()[:_HEAD]
    return a.dtype.kind == "b" or math.isnan(head[head.argmax()])


def reduced(
    aggregation: Aggregation,
    a: np.ndarray,
    axis: Integers | None,
    dtype: Any,
    out: Out,
    keepdims: bool,
) -> Adapted:
    keepdims = False if keepdims is UNSET else keepdims
    if not (is_plain(a) and a.size and a.ndim and out is None and type(keepdims) is bool):
        return None
    if not (axis is None or isinstance(axis, int | np.integer | tuple)):
        return None
    if not is_usual(a.dtype) or aggregation.term_dtype(a.dtype, dtype) is None:
        return None
    if _numpy_stops_early(aggregation, a, axis):
        return None
    if aggregation.tie or a.flags.c_contiguous or axis is None or a.ndim == 1:
        call = followed_by(reduce(aggregation, a, axis, keepdims, None, dtype), scalar_if_0d)
    elif a.size < LEAST_SIZE["reduce"]:
        return None  # To find the result's layout would cost more than it saves.
    else:
        call = _in_memory_order(aggregation, a, axis, keepdims, dtype)
    return unless_overflowed(call, a) if aggregation.name in _SUMMING else call


@memoised
def _result_order(shape: Shape, strides: Shape, axes: Shape) -> list[int]:
    """The result's axes, slowest first. NumPy is asked, with a tiny array of the same layout."""
    ranks = sorted({0, *map(abs, strides)})
    steps = [ranks.index(abs(stride)) for stride in strides]
    probe = np.ndarray(shape, bool, bytes(sum(steps) + 1), strides=steps)
    laid_out = np.add.reduce(probe, axes, keepdims=True).strides
    return sorted(range(len(shape)), key=lambda k: -laid_out[k])


def _in_memory_order(
    aggregation: Aggregation, a: np.ndarray, axis: Integers | None, keepdims: bool, dtype: Any
) -> Call[Any]:
    """NumPy lays a result out as its input is, which programs can see."""
    axes = several_axes(as_integers(axis, "axis"), a.ndim)
    order = _result_order(tuple([builtins.min(n, 2) for n in a.shape]), a.strides, axes)
    shown = [k for k in range(a.ndim) if keepdims or k not in axes]
    stored = [k for k in order if k in shown]
    shape = [1 if k in axes else n for k, n in enumerate(a.shape)]
    terms: Any = aggregation.term_dtype(a.dtype, dtype)
    strides = dict(zip(stored, c_strides([shape[k] for k in stored], terms.itemsize), strict=True))
    result: Any = np.ndarray([shape[k] for k in shown], terms, strides=[strides[k] for k in shown])
    out = result.transpose([shown.index(k) for k in stored])
    call = reduce(
        aggregation, a.transpose(order), tuple(map(order.index, axes)), keepdims, out, dtype
    )
    return followed_by(call, lambda _: scalar_if_0d(result))


def _accumulation(original: Function, aggregation: Aggregation) -> Function:
    def adapter(
        a: np.ndarray,
        axis: "Integers | None" = None,
        dtype: Any = None,
        out: Out = None,
        keepdims: Any = UNSET,
    ) -> Adapted:
        if dtype is not None and not is_usual(dtype := np.dtype(dtype)):
            return None
        # NumPy sums bfloat16 in bfloat16, and rounds float16 after every step along a slow axis.
        if is_half(a.dtype) or (dtype is not None and is_half(dtype)) or traps_float_errors():
            return None
        return reduced(aggregation, a, axis, dtype, out, keepdims)

    return accelerates(original, "reduce")(adapter)


def _selection(original: Function, aggregation: Aggregation) -> Function:
    def adapter(
        a: np.ndarray, axis: "Integers | None" = None, out: Out = None, keepdims: Any = UNSET
    ) -> Adapted:
        return reduced(aggregation, a, axis, None, out, keepdims)

    return accelerates(original, "reduce")(adapter)


def _search(original: Function, aggregation: Aggregation) -> Function:
    def adapter(
        a: np.ndarray, axis: "int | None" = None, out: Out = None, *, keepdims: Any = UNSET
    ) -> Adapted:
        return (
            None if isinstance(axis, tuple) else reduced(aggregation, a, axis, None, out, keepdims)
        )

    return accelerates(original, "search")(adapter)


sum, prod = _accumulation(np.sum, SUM), _accumulation(np.prod, PROD)
mean = _accumulation(np.mean, MEAN)
min, amin = _selection(np.min, MIN), _selection(np.amin, MIN)
max, amax = _selection(np.max, MAX), _selection(np.amax, MAX)
all, any = _selection(np.all, ALL), _selection(np.any, ANY)
argmin, argmax = _search(np.argmin, ARGMIN), _search(np.argmax, ARGMAX)
