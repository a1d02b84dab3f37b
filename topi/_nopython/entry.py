"""One implementation, callable from Python and from compiled code."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.errors import TypingError
from numba.extending import overload

from .._args.axes import as_integer
from .._args.dtypes import is_computed, is_half
from .._runtime.compiler import Loop, kernel, named

Specialiser = Callable[..., Loop]


def implements(function: Any) -> Callable[[Specialiser], Specialiser]:
    """Register a map from Numba types to the closure that stands for `function` when compiled."""

    def register(specialise: Specialiser) -> Specialiser:
        @functools.wraps(specialise)
        def typer(*args: Any, **kwargs: Any) -> Loop:
            return named(specialise(*args, **kwargs), function.__name__, args, kwargs)

        options = {"error_model": "numpy"}
        overload(function, jit_options=options, prefer_literal=True, strict=False)(typer)
        _specialisers[function.__name__, function.__module__] = specialise
        return specialise

    return register


_specialisers: dict[tuple[str, str], Specialiser] = {}


@kernel
def public(name: tuple[str, str], signature: tuple[Any, ...]) -> Any:
    return _specialisers[name](*signature), signature


@functools.lru_cache(maxsize=256)
def _array_type(dtype: np.dtype, rank: int, writable: bool) -> Any:
    if not dtype.isnative or is_half(dtype) or not (is_computed(dtype) or dtype.kind in "mM"):
        return None
    return types.Array(from_dtype(dtype), rank, "A", readonly=not writable)


def _type_of(value: Any, name: str) -> Any:
    # Numba would misread a byte-swapped array, and drop a mask.
    if not isinstance(value, np.ndarray) or isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} must be a NumPy array without a mask, not {type(value).__name__}")
    kind = _array_type(value.dtype, value.ndim, value.flags.writeable)
    if kind is None or not value.flags.aligned:
        raise TypeError(
            f"{name} has dtype {value.dtype}; kernels take aligned, native-order arrays of numbers "
            "(other than 16-bit floats) or times. topi's operators take any array"
        )
    return kind


def call_compiled(function: Any, arrays: dict[str, Any], **integers: Any) -> Any:
    """Run the implementation of `function` from Python."""
    signature = (*map(_type_of, arrays.values(), arrays), *[types.int64] * len(integers))
    numbers = [min(max(as_integer(v, name), -(2**62)), 2**62) for name, v in integers.items()]
    try:
        entry = public((function.__name__, function.__module__), signature)
    except TypingError as error:
        raise TypeError(str(error)) from None
    return entry.call(*arrays.values(), *numbers)
