"""NumPy's variances, its reductions that skip NaN, `count_nonzero`, `where` and `clip`."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.axes import reduced_axes
from .._args.dtypes import is_half
from .._args.hints import Integers, Out
from .._fuse.fused import fuse
from .._lang.reductions.aggregations import MAX, MEAN, MIN, SUM, Aggregation
from .._lang.reductions.statistics import counted, variance
from .._ops.map import operators
from .._ops.reduce import argmax
from .._ops.reduce.planning import as_axis
from .._runtime.calls import AnyCall, followed_by, planner
from .._runtime.compiler import Function
from .._runtime.dispatch import Route
from ._handover import (
    Adapted,
    LeftToNumPy,
    accelerates,
    is_plain,
    scalar_if_0d,
    traps_float_errors,
    warn_caller,
)
from ._reductions import UNSET, is_usual, reduced

_COUNTS_IN_INTP = isinstance(np.count_nonzero([1]), np.intp)


def _is_exact(a: np.ndarray, dtype: DTypeLike | None, kinds: str) -> bool:
    """Whether topi computes these as NumPy does, rounding aside. NumPy's halves round each step."""
    return (
        a.dtype.kind in kinds
        and not is_half(a.dtype)
        and dtype is None
        and not traps_float_errors()
    )


def _warning_of_nan(call: Adapted, message: str) -> Adapted:
    def warn(result: Any) -> Any:
        if np.isnan(result).any():
            warn_caller(message)
        return result

    return call and followed_by(call, warn)


def _variance(original: Function, root: bool, skipna: bool) -> Function:
    def adapter(
        a: np.ndarray,
        axis: "Integers | None" = None,
        dtype: "DTypeLike | None" = None,
        out: Out = None,
        ddof: object = 0,
        keepdims: Any = UNSET,
    ) -> Adapted:
        if not (_is_exact(a, dtype, "f" if skipna else "biuf") and type(ddof) is int):
            return None
        call = reduced(variance(float(ddof), root, skipna), a, axis, None, out, keepdims)
        if skipna:
            return _warning_of_nan(call, "Degrees of freedom <= 0 for slice.")
        if call is None or ddof <= 0:
            return call
        terms = math.prod(a.shape[k] for k in reduced_axes(as_axis(axis), a.ndim))
        return call if ddof < terms else None  # With no degrees of freedom, NumPy warns.

    return accelerates(original, "statistics")(adapter)


def _skipping(original: Function, aggregation: Aggregation, warning: str | None) -> Function:
    def accumulate(
        a: np.ndarray,
        axis: "Integers | None" = None,
        dtype: "DTypeLike | None" = None,
        out: Out = None,
        keepdims: Any = UNSET,
    ) -> Adapted:
        if not _is_exact(a, dtype, "f"):
            return None
        call = reduced(counted(aggregation, True), a, axis, None, out, keepdims)
        return _warning_of_nan(call, warning) if warning else call

    def select(
        a: np.ndarray, axis: "Integers | None" = None, out: Out = None, keepdims: Any = UNSET
    ) -> Adapted:
        return accumulate(a, axis, None, out, keepdims)

    if aggregation.empty is None:
        return accelerates(original, "search")(select)
    return accelerates(original, "statistics")(accumulate)


def _search(original: Function, extreme: Aggregation) -> Function:
    (neutral,) = extreme.identity(("float64",))

    def adapter(
        a: np.ndarray, axis: "int | None" = None, out: Out = None, *, keepdims: Any = UNSET
    ) -> Adapted:
        if not _is_exact(a, None, "f") or isinstance(axis, tuple):
            return None
        extremes = reduced(counted(extreme, True), a, axis, None, out, keepdims)

        def search(found: Any) -> Any:
            if np.isnan(found).any():
                raise ValueError("All-NaN slice encountered")
            if (found == neutral).any():  # In NumPy's way, a NaN before an infinity can win.
                raise LeftToNumPy
            if axis is not None and keepdims is not True:
                found = np.expand_dims(found, axis)
            return scalar_if_0d(argmax(operators.equal(a, found), axis, keepdims is True))

        return extremes and followed_by(extremes, search)

    return accelerates(original, "reduce")(adapter)


var, std = _variance(np.var, False, False), _variance(np.std, True, False)
nanvar, nanstd = _variance(np.nanvar, False, True), _variance(np.nanstd, True, True)
nansum = _skipping(np.nansum, SUM, None)
nanmean = _skipping(np.nanmean, MEAN, "Mean of empty slice")
nanmin = _skipping(np.nanmin, MIN, "All-NaN slice encountered")
nanmax = _skipping(np.nanmax, MAX, "All-NaN slice encountered")
nanargmin, nanargmax = _search(np.nanargmin, MIN), _search(np.nanargmax, MAX)


@fuse
def _nonzeros(a: Any, axis: Any, keepdims: bool) -> Any:
    return a.astype(bool, copy=False).sum(axis, keepdims=keepdims)


@accelerates(np.count_nonzero, "reduce")
def count_nonzero(
    a: np.ndarray, axis: Integers | None = None, *, keepdims: bool = False
) -> Adapted:
    if not (is_plain(a) and is_usual(a.dtype) and a.flags.c_contiguous and a.size and a.ndim):
        return None
    if not (axis is None or isinstance(axis, int | tuple)) or type(keepdims) is not bool:
        return None
    whole = axis is None and not keepdims
    if whole and a.dtype.kind in "biu":  # NumPy counts these at memory speed.
        return None
    finish = int if whole and not _COUNTS_IN_INTP else scalar_if_0d
    reduced_axes(axis, a.ndim)  # A bad axis is left to NumPy.
    run = functools.partial(_nonzeros, a, axis, keepdims)

    def described() -> AnyCall:
        plan = _nonzeros._explain(*run.args)  # type: ignore[attr-defined]
        return Route(plan.kernel, plan.dtype, plan.rank, run, a.nbytes), run

    return described, lambda: finish(run())


def _give_c_order(*operands: Any) -> bool:
    """Whether they are plain numbers, of which NumPy too would make a C-contiguous result."""
    return all(
        type(x) in (bool, int, float, type(None))
        or isinstance(x, np.generic)
        and is_usual(x.dtype)
        and x.dtype.kind != "c"
        or is_plain(x)
        and is_usual(x.dtype)
        and x.dtype.kind != "c"
        and x.flags.c_contiguous
        for x in operands
    )


@accelerates(np.where, "index")
def where(condition: np.ndarray, x: ArrayLike, y: ArrayLike, /) -> Adapted:
    if x is None or y is None or not _give_c_order(condition, x, y):
        return None
    return planner(operators.where)(condition, x, y)


@accelerates(np.clip, "search")
def clip(a: np.ndarray, a_min: object, a_max: object) -> Adapted:
    if (a_min is None and a_max is None) or not (a.ndim and _give_c_order(a, a_min, a_max)):
        return None
    return planner(operators.clip)(a, a_min, a_max)
