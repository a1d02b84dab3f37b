"""Turn what users pass into NumPy arrays, without copying where the memory allows."""

import math
from typing import Any

import numpy as np

from . import foreign

_ndarray = np.ndarray


def as_array(value: object, name: str) -> np.ndarray:
    """A native-order ndarray of `value`."""
    if type(value) is not _ndarray:
        value = foreign.readable(value, name)
    return value if value.dtype.isnative else converted(value, native(value.dtype))


def as_source(value: object, name: str) -> np.ndarray:
    """An ndarray in its own byte order, for operators that may read only a little of it."""
    return value if type(value) is _ndarray else foreign.readable(value, name)


def native(dtype: np.dtype) -> np.dtype:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def as_operand(value: object, name: str) -> np.ndarray:
    """Like `as_array`, and a whole number of elements apart, unlike a packed record's field."""
    if type(value) is _ndarray and value.flags.forc and value.dtype.isnative:
        return value
    array = as_array(value, name)
    return array if has_whole_strides(array) else converted(array, array.dtype)


def unbroadcast(array: np.ndarray) -> np.ndarray:
    """A view with an extent of one wherever broadcasting only repeats."""
    if 0 not in array.strides:
        return array
    return array[tuple([slice(None if stride else 1) for stride in array.strides])]


def converted(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A copy in `dtype`, which is still broadcast wherever `array` is."""
    copy = unbroadcast(array).astype(dtype)
    return copy if copy.shape == array.shape else np.broadcast_to(copy, array.shape)


def apart_from(target: np.ndarray, array: np.ndarray) -> np.ndarray:
    """`array`, or a copy if a write to `target` might change it."""
    return converted(array, array.dtype) if np.may_share_memory(target, array) else array


def has_whole_strides(array: np.ndarray) -> bool:
    return math.gcd(*array.strides) % (array.itemsize or 1) == 0


def as_out(out: Any, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """The memory of `out`, checked to be a place for a result of this shape and dtype."""
    array = out if type(out) is _ndarray else foreign.writable(out)
    if array.shape != shape:
        raise ValueError(f"out has shape {array.shape}; the result has shape {shape}")
    if array.dtype != dtype and not np.can_cast(dtype, array.dtype, "equiv"):
        raise TypeError(f"out has dtype {array.dtype}; the result has dtype {dtype}")
    if not array.flags.writeable:
        raise ValueError("out is read-only; it must be a writable array")
    return array


def is_plain_target(array: np.ndarray) -> bool:
    """Whether kernels can write it directly."""
    if not array.dtype.isnative:
        return False
    return array.flags.forc or (has_own_elements(array) and has_whole_strides(array))


def has_own_elements(array: np.ndarray) -> bool:
    """Whether no two elements share memory."""
    reach = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < reach:
            return False
        reach += stride * (extent - 1)
    return True


def is_same_view(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether each element of one is the same element of the other."""
    if a is b:
        return True
    alike = (a.shape, a.dtype) == (b.shape, b.dtype) and a.squeeze().strides == b.squeeze().strides
    return alike and a.ctypes.data == b.ctypes.data
