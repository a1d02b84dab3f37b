"""`var`, `std` and `logsumexp`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._args.axes import as_real
from ..._args.hints import Integers, Out
from ..._lang.reductions.statistics import log_sum_exp, variance
from ..._runtime.calls import Call, operator
from . import reduce


def plan_variance(
    root: bool, data: Any, axis: Any, keepdims: Any, ddof: Any, dtype: Any, skipna: Any, out: Any
) -> Call[Any]:
    if dtype is not None and np.dtype(dtype).kind in "biu":
        raise TypeError(f"dtype is {np.dtype(dtype)}; a variance needs a float dtype")
    aggregation = variance(as_real(ddof, "ddof"), root, bool(skipna))
    return reduce(aggregation, data, axis, keepdims, out, dtype)


@operator
def var(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """The squared deviations over `axis`, summed and divided by their number less `ddof`."""
    return plan_variance(False, data, axis, keepdims, ddof, dtype, skipna, out)


@operator
def std(
    data: ArrayLike,
    axis: Integers | None = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
    skipna: bool = False,
    out: Out = None,
) -> Call[np.ndarray]:
    """The square root of `var`."""
    return plan_variance(True, data, axis, keepdims, ddof, dtype, skipna, out)


@operator
def logsumexp(
    data: ArrayLike, axis: Integers | None = None, keepdims: bool = False, *, out: Out = None
) -> Call[np.ndarray]:
    """`log(sum(exp(data)))` over `axis`, without overflow."""
    return reduce(log_sum_exp(), data, axis, keepdims, out)
