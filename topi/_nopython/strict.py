"""Hold a kernel's arguments from Python to the limits that compiled code has."""

import functools
import inspect
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.errors import TypingError

from .._args.dtypes import is_computed, is_half
from .._args.folding import describe
from .._runtime.compiler import Function

# Bits of `flags.num`, as in NumPy's C API.
_CONTIGUOUS, _ALIGNED, _WRITABLE = 0x3, 0x100, 0x400


@functools.lru_cache(maxsize=256)
def _require_types(binder: Function, *described: tuple[np.dtype, int, int]) -> None:
    kinds = []
    for name, (dtype, rank, bits) in zip(
        inspect.signature(binder).parameters, described, strict=False
    ):
        known = not is_half(dtype) and (is_computed(dtype) or dtype.kind in "mM")
        if not (known and dtype.isnative and bits & _ALIGNED):
            raise TypeError(
                f"{name} has dtype {dtype}; kernels take aligned, native-order arrays of numbers "
                "(other than 16-bit floats) or times. topi's operators take any array"
            )
        kinds.append(types.Array(from_dtype(dtype), rank, "A", readonly=not bits & _WRITABLE))
    try:
        binder(*kinds)
    except TypingError as error:
        raise TypeError(str(error)) from None


def _plain(array: Any, name: str) -> np.ndarray:
    if not isinstance(array, np.ndarray) or isinstance(array, np.ma.MaskedArray):
        raise TypeError(f"{name} must be a NumPy array without a mask, not {type(array).__name__}")
    return np.asarray(array)


def as_strict_arrays(binder: Function, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    """`arrays` are the binder's leading arguments."""
    described, contiguous = [], _CONTIGUOUS
    for array in arrays:
        if type(array) is not np.ndarray:
            return as_strict_arrays(
                binder, *map(_plain, arrays, inspect.signature(binder).parameters)
            )
        bits = array.flags.num
        described.append((array.dtype, array.ndim, bits))
        contiguous = contiguous and bits & _CONTIGUOUS
    _require_types(binder, *described)
    if not (contiguous or all(describe(array).is_operand for array in arrays)):
        raise ValueError("an array's strides are not whole elements; pass a copy")
    return arrays
