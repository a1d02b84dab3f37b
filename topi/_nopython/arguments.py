"""Reading an overload's argument types, and converting its arguments in compiled code."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numba import literal_unroll, types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype

from .entry import implements
from .serial.arrays import Array

_LARGEST = np.uint64(2**63 - 1)


def literal(value: Any, name: str, allowed: Collection[Any] = ()) -> Any:
    """The value of an option that must be known at compile time."""
    if isinstance(value, types.Omitted):
        value = value.value
    elif isinstance(value, types.Literal):
        value = value.literal_value
    elif isinstance(value, types.Type):
        raise TypingError(f"{name} must be a literal, written out in the call, not a {value}")
    if allowed and value not in allowed:
        raise TypingError(f"{name} is {value!r}; in compiled code it is one of {tuple(allowed)}")
    return value


def is_none(value: Any) -> bool:
    return value is None or isinstance(value, types.NoneType | types.Omitted)


def requested_dtype(value: Any) -> np.dtype | None:
    if is_none(value):
        return None
    if not isinstance(value, types.DTypeSpec):
        raise TypingError(f"dtype must be a dtype such as np.float64, not {value}")
    return as_dtype(value.dtype)


def array_type(kind: Any, name: str) -> Any:
    """The type that `as_array` gives for a number, an array, or a list or tuple of numbers."""
    if isinstance(kind, types.Array):
        return kind
    if isinstance(kind, types.Number | types.Boolean):
        return types.Array(types.unliteral(kind), 0, "C")
    item = types.unliteral(kind).dtype if isinstance(kind, types.List | types.UniTuple) else None
    if isinstance(item, types.Number | types.Boolean):
        return types.Array(item, 1, "C")
    raise TypingError(f"{name} must be an array, a number, or a flat sequence, not {kind}")


def as_integers(values: Any) -> Array:
    """A flat int64 array from None, an integer or a sequence."""


@implements(as_integers)
def _as_integers(values: Any) -> Any:
    if is_none(values) or (isinstance(values, types.BaseTuple) and not len(values)):
        return lambda values: np.empty(0, np.int64)
    if isinstance(values, types.Integer):
        return lambda values: np.full(1, values, np.int64)
    items = (
        values.types if isinstance(values, types.BaseTuple) else [getattr(values, "dtype", None)]
    )
    if getattr(values, "ndim", 1) != 1 or not all(isinstance(t, types.Integer) for t in items):
        raise TypingError(f"expected a sequence of integers, not {values}")
    if items[0] == types.uint64:  # Large ones must not turn negative.
        return lambda values: np.minimum(np.asarray(values), _LARGEST).astype(np.int64)
    return lambda values: np.asarray(values).astype(np.int64)


def as_coordinates(indices: Any) -> Array:
    """Stack a tuple of index arrays, which broadcast, along a new first axis."""


@implements(as_coordinates)
def _as_coordinates(indices: Any) -> Any:
    kinds = [array_type(kind, "indices") for kind in indices]
    if not all(isinstance(k.dtype, types.Integer) and k.dtype != types.uint64 for k in kinds):
        raise TypingError(f"indices must hold integers that fit int64, not {indices}")

    def stack(indices: Any) -> Array:
        spread = np.broadcast_arrays(*indices)
        stacked, k = np.empty((len(indices), *spread[0].shape), np.int64), 0
        for coordinate in literal_unroll(spread):
            stacked[k] = coordinate
            k += 1  # noqa: SIM113 (`literal_unroll` cannot be enumerated)
        return stacked

    return stack
