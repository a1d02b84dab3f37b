"""Which dtypes have kernels, and how values are cast into an array."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .arrays import as_array, converted, native

_COMPUTED = frozenset(
    [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    + ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
)

PYTHON_NUMBERS = (bool, int, float, complex)


@functools.lru_cache(maxsize=256)
def element_name(dtype: np.dtype) -> str | None:
    """The name kernels know `dtype` by, if they can compute with it."""
    return dtype.name if dtype.name in _COMPUTED and dtype.names is None else None


def is_computed(dtype: np.dtype) -> bool:
    return element_name(dtype) is not None


@functools.lru_cache(maxsize=256)
def is_movable(dtype: np.dtype) -> bool:
    return is_computed(dtype) or (dtype.itemsize > 0 and (dtype.kind in "mM" or is_text(dtype)))


def is_text(dtype: np.dtype) -> bool:
    """Whether it holds a fixed number of characters or plain bytes."""
    return dtype.kind in "SU" or (dtype.type is np.void and dtype.names is None)


def is_real(dtype: np.dtype) -> bool:
    return is_computed(dtype) and dtype.kind != "c"


def is_half(dtype: np.dtype) -> bool:
    return element_name(dtype) in ("float16", "bfloat16")


def is_inexact(dtype: np.dtype) -> bool:
    return dtype.kind in "fc" or is_half(dtype)


def cast_into(values: ArrayLike, dtype: np.dtype, name: str) -> np.ndarray:
    """Cast under `same_kind`; Python integers go wherever they fit."""
    array = as_array(values, name)
    if array.dtype == dtype:
        return array
    if _is_python_data(values):
        if array.size == 0:
            return array.astype(dtype)
        if dtype.kind in "iu" or is_inexact(dtype):
            exact = array if array.dtype.kind in "iu" else np.array(values, dtype=object)
            if exact is array or all(isinstance(number, int) for number in exact.flat):
                return _fit_integers(exact, dtype, name)
    if not _casts_in_kind(array.dtype, dtype):
        raise TypeError(
            f"{name} has dtype {array.dtype}, which is not the same kind as the array's {dtype}; "
            "convert one of them with astype"
        )
    return converted(array, dtype)


def as_scalar(value: Any, dtype: np.dtype, name: str) -> np.ndarray:
    """One value to fill an array with. A plain 0 suits every dtype, and 1 suits bool."""
    if type(value) is int and (value == 0 or (value == 1 and dtype.kind == "b")):
        return np.ones((), dtype) if value else np.zeros((), dtype)
    scalar = cast_into(value, dtype, name)
    if scalar.ndim:
        raise ValueError(f"{name} has shape {scalar.shape}; it must be a scalar")
    return scalar


def _is_python_data(values: ArrayLike) -> bool:
    while isinstance(values, list | tuple) and values:
        values = values[0]
    return type(values) in (*PYTHON_NUMBERS, list, tuple, range)


def _casts_in_kind(source: np.dtype, target: np.dtype) -> bool:
    # ml_dtypes files bfloat16 under no kind; it casts as the other floats do.
    source, target = (np.dtype("f2") if is_half(dtype) else dtype for dtype in (source, target))
    return np.can_cast(source, target, "same_kind")


def _fit_integers(integers: np.ndarray, dtype: np.dtype, name: str) -> np.ndarray:
    if dtype.kind in "iu":
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    else:
        high = int(np.finfo(dtype if dtype.kind in "fc" else np.float32).max)
        low = -high
    for extreme in (int(integers.min()), int(integers.max())):
        if not low <= extreme <= high:
            raise ValueError(f"{name} holds {extreme}; {dtype} takes {low} to {high}")
    return integers.astype(dtype if dtype.kind in "iufc" else np.float64).astype(dtype, copy=False)


def as_dtype(dtype: Any) -> np.dtype | None:
    """A `dtype=` argument in native byte order."""
    return None if dtype is None else native(np.dtype(dtype))


def as_index_dtype(dtype: DTypeLike | None, name: str, greatest: int) -> np.dtype:
    """A dtype for positions up to `greatest`. TOPI's may be floats."""
    dtype = native(np.dtype(dtype))
    if dtype.kind not in "iuf":
        raise TypeError(f"{name} is {dtype}; positions need an integer or a float dtype")
    if greatest > 127 and greatest > (
        2 << np.finfo(dtype).nmant if dtype.kind == "f" else np.iinfo(dtype).max
    ):
        raise ValueError(f"{name} is {dtype}, which cannot hold the position {greatest}")
    return dtype
