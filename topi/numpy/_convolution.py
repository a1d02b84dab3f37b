"""NumPy's `convolve` and `correlate`, as topi's correlation along one axis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._args.arrays import as_operand
from .._args.windows import Window
from .._ops.contract.correlate import plan_correlation
from ._handover import Adapted, accelerates, is_plain, traps_float_errors
from ._reductions import is_usual

# NumPy takes a long filter by BLAS's dot products, which are as quick.
_LONGEST_FILTER = 2048

_DTYPES = frozenset(map(np.dtype, "f4 f8 i2 i4 i8 u1 u2".split()))


def _filtered(a: Any, v: Any, mode: Any, is_flipped: bool) -> Adapted:
    if not (is_plain(a) and (is_plain(v) or type(v) in (list, tuple))) or traps_float_errors():
        return None
    v, dtype = np.asarray(v), np.result_type(a, np.asarray(v))
    is_short = a.ndim == v.ndim == 1 and 1 < len(v) <= min(len(a) // 4, _LONGEST_FILTER)
    # NumPy leaves out the taps beyond an edge, where a zero times an infinity would be NaN.
    if not (is_short and {a.dtype, v.dtype, dtype} <= _DTYPES and np.isfinite(v).all()):
        return None
    n, has_mode = len(v), type(mode) is str and mode in ("full", "same", "valid")
    if not has_mode or not (is_usual(a.dtype) and is_usual(v.dtype)):
        return None
    margins = {"full": (n - 1, n - 1), "same": (n // 2, (n - 1) // 2), "valid": (0, 0)}[mode]
    weights, windows = v[::-1] if is_flipped else v, {0: Window(n, 1, 1, *margins)}
    return plan_correlation(
        as_operand(a, "a"), weights, windows, "constant", np.zeros((), dtype), None
    )


@accelerates(np.convolve, "filter")
def convolve(a: ArrayLike, v: ArrayLike, mode: object = "full") -> Adapted:
    return _filtered(a, v, mode, True)


@accelerates(np.correlate, "filter")
def correlate(a: ArrayLike, v: ArrayLike, mode: object = "valid") -> Adapted:
    return _filtered(a, v, mode, False)
