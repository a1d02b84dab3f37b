"""Shapes, strides and walks of Numba arrays."""

import functools
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype
from numba.np.unsafe.ndarray import to_fixed_tuple

from ..._runtime.compiler import helper, named

Array = Any

_KINDS = {
    "iu": "integers",
    "biufc": "numbers",
    "biufmM": "real numbers or times",
    "biufcmM": "numbers or times",
}


def require_array(kind: Any, name: str, dtype_kinds: str) -> np.dtype:
    """The NumPy dtype of an argument that must be an array of one of these kinds."""
    if not isinstance(kind, types.Array) or as_dtype(kind.dtype).kind not in dtype_kinds:
        raise TypingError(f"{name} must be an array of {_KINDS[dtype_kinds]}, not {kind}")
    return as_dtype(kind.dtype)


def require_writable(kind: Any, name: str) -> None:
    if not kind.mutable:
        raise TypingError(f"{name} is read-only")


@functools.cache
def tuple_maker(length: int) -> Any:
    """Make a function from an integer array to a tuple of its first `length` entries."""

    def as_tuple(values: Array) -> Any:
        return to_fixed_tuple(values, length)

    return helper(named(as_tuple if length else lambda values: (), length))


@helper
def geometry(array: Array) -> Array:
    """Rows of extents and of strides in elements. An axis of one has stride 0, to broadcast."""
    rows = np.empty((2, array.ndim), np.int64)
    shape, strides = (*array.shape, 0), (*array.strides, 0)  # An empty tuple takes no subscript.
    for axis in range(array.ndim):
        if shape[axis] > 1 and strides[axis] % array.itemsize:
            raise ValueError("an array's strides are not whole elements; pass a copy")
        rows[0, axis] = shape[axis]
        rows[1, axis] = 0 if shape[axis] == 1 else strides[axis] // array.itemsize
    return rows


@helper
def normal_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise np.exceptions.AxisError(axis, rank)
    return axis + rank if axis < 0 else axis


@helper
def walk_table(loops: Array) -> Array:
    """The table of a `Walk`, from rows of `extent, *strides` with the outermost first."""
    arrays = loops.shape[1] - 1
    table = np.zeros(2 + arrays + (len(loops) + 1) * (arrays + 1), np.int64)
    at = 2 + arrays
    table[0] = table[1] = table[at] = 1
    for depth in range(len(loops) - 1, -1, -1):
        extent, joins = loops[depth, 0], True
        table[1] *= extent
        for k in range(1, arrays + 1):
            joins &= loops[depth, k] == table[at + k] * table[at]
        if joins or extent == 1:
            table[at] *= extent
        else:
            if table[at] != 1:
                table[0], at = table[0] + 1, at + arrays + 1
            for k in range(arrays + 1):
                table[at + k] = loops[depth, k]
    return table


@helper
def _bounds(array: Array) -> tuple[int, int]:
    low = high = np.int64(array.ctypes.data)
    shape, strides = (*array.shape, 0), (*array.strides, 0)
    for axis in range(array.ndim):
        reach = (shape[axis] - 1) * strides[axis]
        low, high = low + min(reach, 0), high + max(reach, 0)
    return low, high + array.itemsize  # type: ignore[return-value]


@helper
def overlap(a: Array, b: Array) -> bool:
    (a_low, a_high), (b_low, b_high) = _bounds(a), _bounds(b)
    return a.size > 0 and b.size > 0 and a_low < b_high and b_low < a_high


@helper
def apart_from(target: Array, source: Array) -> Array:
    """`source`, or a copy of it if writing `target` could change it."""
    return source.copy() if overlap(target, source) else source
