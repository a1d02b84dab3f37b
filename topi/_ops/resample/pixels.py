"""The dtypes that images are resampled in, and to."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._args.arrays import as_operand
from ..._args.dtypes import as_dtype, is_computed, is_half, is_inexact, is_real

# Sums of more terms than this are in float64, so that 16-bit integers stay within 1.
MOST_NARROW_TAPS = 256


def as_reals(values: ArrayLike, name: str) -> np.ndarray:
    array = as_operand(values, name)
    if not (is_real(array.dtype) or array.dtype.kind == "f"):
        raise TypeError(f"{name} has dtype {array.dtype}; it must hold real numbers")
    return array


def result_dtype(given: np.dtype, out_dtype: Any, is_nearest: bool) -> np.dtype:
    dtype: Any = given if out_dtype is None else as_dtype(out_dtype)
    are_numbers = all(is_computed(each) or is_inexact(each) for each in (given, dtype))
    holds_them = are_numbers and dtype.kind != "b" and (given.kind != "c" or dtype.kind == "c")
    if not (holds_them or (is_nearest and dtype == given)):
        raise TypeError(f"data of dtype {given} cannot be interpolated into a result of {dtype}")
    return dtype


def work_for(given: np.dtype, dtype: np.dtype, taps: int) -> str:
    is_narrow = all(is_half(each) or np.can_cast(each, np.float32) for each in (given, dtype))
    return "float32" if is_narrow and taps <= MOST_NARROW_TAPS else "float64"


def as_pixel(number: float, dtype: np.dtype) -> Any:
    """As kernels round a sum."""
    if dtype.kind == "b":
        return number > 0.5
    if dtype.kind not in "iu":
        with np.errstate(over="ignore"):
            return np.array(number).astype(dtype)
    limits = np.iinfo(dtype)
    return 0 if number != number else round(min(max(number, limits.min), limits.max))
