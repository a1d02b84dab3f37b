"""NumPy's medians, quantiles and percentiles, all as fractions for one planner."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._args.axes import reduced_axes
from .._args.dtypes import is_half
from .._args.hints import Integers
from .._ops import reduce
from .._ops.order import quantiles
from .._ops.reduce.planning import as_axis
from .._runtime.calls import AnyCall, deferred, followed_by, left_to_numpy
from .._runtime.compiler import Function
from ._handover import Adapted, accelerates, scalar_if_0d, traps_float_errors, warn_caller
from ._order import holds_reals
from ._reductions import UNSET

# Earlier releases of NumPy work out the fractions in the dtype of float data.
_FRACTIONS_IGNORE_DATA = np.lib.NumpyVersion(np.__version__) >= "2.4.0"
_NAN_FRACTIONS_IGNORE_DATA = np.lib.NumpyVersion(np.__version__) >= "2.4.1"
_ALL_NAN_KEEPS_DTYPE = np.lib.NumpyVersion(np.__version__) < "2.5.5"  # For an array of fractions.


def _fractions(q: ArrayLike, scale: int, data: np.dtype, skipna: bool) -> np.ndarray | None:
    """In the dtype in which NumPy finds their places. In float32, those can be other elements."""
    ignores_data = _NAN_FRACTIONS_IGNORE_DATA if skipna else _FRACTIONS_IGNORE_DATA
    if ignores_data or data.kind != "f":
        given = np.asarray(np.true_divide(q, scale))
    elif scale > 1:
        given = np.asarray(np.true_divide(q, data.type(scale)))
    else:
        given = np.asarray(q, data if isinstance(q, float) else None)
    if given.ndim > 1 or not given.size or given.dtype not in (np.float32, np.float64):
        return None
    if np.asarray(q).dtype.kind not in ("fi" if scale > 1 else "f"):
        return None
    return quantiles.as_fractions(given).astype(given.dtype, copy=False)


def _plan(
    original: Any,
    a: np.ndarray,
    q: tuple[Any, ...],
    axis: Integers | None,
    keepdims: bool,
    skipna: bool,
    scale: int,
) -> Adapted:
    """`q` is empty for a median."""
    keepdims = False if keepdims is UNSET else keepdims
    if not (holds_reals(a) and a.ndim and a.flags.c_contiguous and type(keepdims) is bool):
        return None
    gaps_can_wrap = q and a.dtype.kind != "f" and a.dtype != np.int64
    if is_half(a.dtype) or gaps_can_wrap or traps_float_errors():
        return None
    if (fractions := _fractions(q[0], scale, a.dtype, skipna) if q else quantiles.HALF) is None:
        return None
    dtype = np.asarray(original(np.zeros((1, 1), a.dtype), *q, axis=0)).dtype
    call = quantiles.plan_quantiles(a, fractions, dtype, axis, keepdims, skipna, None)
    whole = not fractions.ndim and len(reduced_axes(as_axis(axis), a.ndim)) == a.ndim
    can_keep_dtype = whole or (skipna and (_ALL_NAN_KEEPS_DTYPE or not fractions.ndim))

    def finish(result: np.ndarray) -> Any:
        for _ in range(skipna and np.count_nonzero(np.isnan(result)) // fractions.size):
            warn_caller("All-NaN slice encountered")
        # A NaN of the data keeps its dtype if it is the whole result, or the first slice's.
        if can_keep_dtype and np.isnan(result.flat[0]):
            result = result.astype(a.dtype, copy=False)
        if skipna and fractions.ndim:  # NumPy writes one slice's quantiles side by side.
            result = np.moveaxis(np.ascontiguousarray(np.moveaxis(result, 0, -1)), -1, 0)
        return scalar_if_0d(result)

    def unless_huge() -> AnyCall:
        """NumPy's own arithmetic overflows on those."""
        limit = (np.finfo if a.dtype.kind == "f" else np.iinfo)(a.dtype).max / 2  # type: ignore[operator]
        if reduce.max(a, skipna=True) > limit or reduce.min(a, skipna=True) < -limit:
            return left_to_numpy(original, a, *q, axis=axis, keepdims=keepdims)
        return followed_by(call, finish)

    return deferred(unless_huge) if q or a.dtype.kind == "f" else followed_by(call, finish)


def _median(original: Function, skipna: bool) -> Function:
    def adapter(a: np.ndarray, axis: "Integers | None" = None, *, keepdims: Any = UNSET) -> Adapted:
        return _plan(original, a, (), axis, keepdims, skipna, 1)

    return accelerates(original, "reduce")(adapter)


def _quantile(original: Function, skipna: bool, scale: int) -> Function:
    def adapter(
        a: np.ndarray,
        q: ArrayLike,
        axis: "Integers | None" = None,
        *,
        method: object = "linear",
        keepdims: Any = UNSET,
    ) -> Adapted:
        linear = method == "linear"
        return _plan(original, a, (q,), axis, keepdims, skipna, scale) if linear else None

    return accelerates(original, "reduce")(adapter)


median, nanmedian = _median(np.median, False), _median(np.nanmedian, True)
quantile, nanquantile = _quantile(np.quantile, False, 1), _quantile(np.nanquantile, True, 1)
percentile = _quantile(np.percentile, False, 100)
nanpercentile = _quantile(np.nanpercentile, True, 100)
