"""A call's arguments while it is compiled: each is a Numba type, or a constant's own value."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype

NUMBERS, MOVABLE, ORDERED = "biufc", "biufcmM", "biufmM"
_KINDS = {
    "iu": "integers",
    NUMBERS: "numbers",
    ORDERED: "real numbers or times",
    MOVABLE: "numbers or times",
}
_SCALARS = (types.Number, types.Boolean, types.NPDatetime, types.NPTimedelta)

# Compiled code cannot tell these from Python's numbers, so they promote as those do.
WEAK = {types.int64: int, types.float64: float, types.complex128: complex}


def constant_or_type(kind: types.Type, name: str) -> Any:
    """The value of what Numba's type alone decides, else the type of what can be boxed."""
    if isinstance(kind, types.NoneType | types.Omitted):
        return getattr(kind, "value", None)
    if isinstance(kind, types.StringLiteral):
        return kind.literal_value
    if isinstance(kind, types.BaseTuple) and {type(item) for item in kind} == {types.StringLiteral}:
        return tuple(item.literal_value for item in kind)
    if isinstance(kind, types.DTypeSpec):
        return as_dtype(kind.dtype)
    if isinstance(kind, types.Dispatcher):
        return kind.dispatcher
    if isinstance(kind, types.Function) and isinstance(kind.typing_key, np.ufunc):
        return kind.typing_key
    items = [kind.dtype] if isinstance(kind, types.List) else [kind]
    if isinstance(kind, types.BaseTuple):
        items = [item for item in kind if item != types.none]
    if all(isinstance(types.unliteral(item), (*_SCALARS, types.Array)) for item in items):
        return kind
    if kind == types.unicode_type:
        literal(kind, name)
    raise TypingError(f"{name} cannot be a {kind}")


def literal(value: Any, name: str, allowed: Collection[Any] = ()) -> Any:
    """The value of an option that must be known at compile time."""
    if isinstance(value, types.Literal):
        value = value.literal_value
    elif isinstance(value, types.Type):
        raise TypingError(f"{name} must be a literal, written out in the call, not a {value}")
    if allowed and value not in allowed:
        raise TypingError(f"{name} is {value!r}; it must be one of {tuple(allowed)}")
    return value


def is_integer(value: Any) -> bool:
    return isinstance(value, types.Integer) or type(value) is int


def requested_dtype(value: Any) -> np.dtype | None:
    if isinstance(value, types.Type):
        raise TypingError(f"dtype must be a dtype such as np.float64, not {value}")
    return None if value is None else np.dtype(value)


def length_of(value: Any, name: str) -> int:
    """How many integers a shape or an axis holds, which fixes a result's rank."""
    if isinstance(value, types.BaseTuple) or is_integer(value):
        return 1 if is_integer(value) else len(value)
    raise TypingError(f"{name} must be an integer or a tuple, to fix the rank; got {value}")


def new_array(dtype: Any, rank: int) -> Any:
    if np.dtype(dtype).name == "float16":
        raise TypingError("dtype cannot be float16, which Numba lacks")
    return types.Array(from_dtype(np.dtype(dtype)), rank, "C")


def array_type(kind: types.Type, name: str) -> types.Array:
    """The array that stands for a number, or for a list or tuple of numbers."""
    if isinstance(kind, types.Array):
        return kind
    if isinstance(kind, _SCALARS):
        return types.Array(types.unliteral(kind), 0, "C")
    items = [kind.dtype] if isinstance(kind, types.List) else [None]
    if isinstance(kind, types.BaseTuple):
        items = list(map(types.unliteral, kind)) or [types.int64]
    if all(isinstance(item, _SCALARS) for item in items):
        return new_array(np.result_type(*map(as_dtype, items)), 1)
    raise TypingError(f"{name} must be an array, a number, or a flat sequence, not {kind}")


def dtype_of(kind: types.Type, name: str, allowed: str) -> np.dtype:
    """The dtype of an array, or of what stands for one, which must be of an `allowed` kind."""
    dtype = as_dtype(array_type(kind, name).dtype)
    if dtype.kind not in allowed:
        raise TypingError(f"{name} must be an array of {_KINDS[allowed]}, not {kind}")
    return dtype


def integers_type(kind: Any) -> Any:
    """The flat array that stands for None or some integers, or None unless they fit int64."""
    if kind is None:
        return types.int64[::1]
    if isinstance(kind, types.BaseTuple) and types.none in kind.types:
        return None
    array = array_type(kind, "a bound or an axis")
    array = array if array is kind else array.copy(ndim=1)
    fits = isinstance(array.dtype, types.Integer) and array.dtype != types.uint64
    return array if fits and array.ndim == 1 else None


def require_writable(kind: types.Array, name: str) -> None:
    if not isinstance(kind, types.Array):
        raise TypingError(f"{name} must be an array, not {kind}")
    if not kind.mutable:
        raise TypingError(f"{name} is read-only")
