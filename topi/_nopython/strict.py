"""Hold a kernel's arguments from Python to the rules that compiled code has."""

import functools
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.errors import TypingError

from .._args.dtypes import is_computed, is_half


@functools.lru_cache(maxsize=256)
def _require_types(binder: Any, *described: Any) -> None:
    kinds = {}
    for name, dtype, rank, writable, aligned in described:
        if (
            not (aligned and dtype.isnative)
            or is_half(dtype)
            or not (is_computed(dtype) or dtype.kind in "mM")
        ):
            raise TypeError(
                f"{name} has dtype {dtype}; kernels take aligned, native-order arrays of numbers "
                "(other than 16-bit floats) or times. topi's operators take any array"
            )
        kinds[name] = types.Array(from_dtype(dtype), rank, "A", readonly=not writable)
    try:
        binder(**kinds)
    except TypingError as error:
        raise TypeError(str(error)) from None


def as_strict_arrays(binder: Any, **arrays: Any) -> list[np.ndarray]:
    described, plain = [], []
    for name, array in arrays.items():
        if type(array) is not np.ndarray:
            if not isinstance(array, np.ndarray) or isinstance(array, np.ma.MaskedArray):
                raise TypeError(
                    f"{name} must be a NumPy array without a mask, not {type(array).__name__}"
                )
            array = np.asarray(array)
        flags = array.flags
        described.append((name, array.dtype, array.ndim, flags.writeable, flags.aligned))
        plain.append(array)
    _require_types(binder, *described)
    for array in plain:
        pairs = () if array.flags.forc else zip(array.shape, array.strides, strict=True)
        if any(extent > 1 and stride % array.itemsize for extent, stride in pairs):
            raise ValueError("an array's strides are not whole elements; pass a copy")
    return plain
