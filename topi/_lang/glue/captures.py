"""The values that a user's function captures: passed in as operands, or frozen into its code.

Numba freezes them all, so each new value would compile anew. Numbers, arrays of numbers and short
tuples of those are passed instead, as 0-rank operands; an array goes by its address.
"""

import hashlib
from collections.abc import Hashable, Iterator
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.core.base import BaseContext

from ..hints import Scalar
from ..maths.elements import I64
from ..maths.numba_types import value_type
from ..memory.buffer import array_fields

_NUMBERS = (int, float, complex, np.number, np.bool_)
_NUMBER_CODES = "?bBhHiIlLqQfdFD"

# Each number in a tuple is one more operand for the kernel to compile.
_LONGEST_TUPLE = 16


def _is_number(value: Any) -> bool:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    return isinstance(value, _NUMBERS) and np.asarray(value).dtype.char in _NUMBER_CODES


def is_passable(value: Any) -> bool:
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_asdict")):
        return len(list(leaves(value))) <= _LONGEST_TUPLE and all(map(is_passable, value))
    if type(value) in (np.ndarray, np.memmap):
        return value.dtype.char in _NUMBER_CODES
    return _is_number(value)


def leaves(value: tuple[Scalar, ...] | Scalar) -> Iterator[Any]:
    if isinstance(value, tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def as_passed(leaf: Any) -> Any:
    """A number or an array, native and aligned, in a view that its owner cannot reshape."""
    array = np.asarray(leaf)
    if not (array.dtype.isnative and array.flags.aligned):
        return array.astype(array.dtype.newbyteorder("="))
    return array.view()


def as_operand(passed: np.ndarray) -> np.ndarray:
    """The operand that stands for `passed`, which the caller keeps alive."""
    return np.asarray(id(passed)) if passed.ndim else passed


def form(value: tuple[Scalar, ...] | Scalar, passed: Iterator[np.ndarray]) -> Hashable:
    """A key that changes whenever `argument_type` does, and is far quicker to make."""
    if isinstance(value, tuple):
        return type(value), *[form(item, passed) for item in value]
    array = next(passed)
    return array.dtype, array.ndim, array.flags.c_contiguous, array.flags.f_contiguous


def argument_type(value: Any, passed: Iterator[np.ndarray]) -> types.Type:
    """The Numba type of `value`, whose leaves come next in `passed`."""
    if isinstance(value, tuple):
        items = [argument_type(item, passed) for item in value]
        return types.BaseTuple.from_types(items, type(value))
    array = next(passed)
    return typeof(array).copy(readonly=True) if array.ndim else value_type(array.dtype.name)


def emit_argument(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, operands: Iterator[Any]
) -> ir.Value:
    """Emit an argument of type `kind`, from the operands that stand for it."""
    if isinstance(kind, types.BaseTuple):
        items = [emit_argument(context, builder, item, operands) for item in kind]
        return context.make_tuple(builder, kind, items)
    if not isinstance(kind, types.Array):
        return next(operands)

    def read(pointer: ir.Value) -> ir.Value:
        value = builder.load(pointer)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # Out of the loop.
        return value

    origin, _, *geometry = array_fields(
        builder, builder.inttoptr(next(operands), cgutils.voidptr_t)
    )
    shape, strides = (
        [read(builder.gep(words, [I64(axis)])) for axis in range(kind.ndim)]
        for words in map(read, geometry)
    )
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(read(origin), array.data.type)
    itemsize = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    fields = {"data": data, "shape": shape, "strides": strides, "itemsize": itemsize}
    context.populate_array(array, **fields, meminfo=None)
    return array._getvalue()


def frozen_identity(value: Any, names: list[str], seen: tuple[Any, ...] = ()) -> Any:
    """A key that changes whenever the constant Numba would make of `value` does."""
    if isinstance(value, np.ndarray | np.generic):
        # Numba copies a small contiguous array into the code, and points at any other.
        copied = (value.flags.c_contiguous or value.flags.f_contiguous) and value.nbytes <= 10**6
        place = None if copied else (value.__array_interface__["data"], value.strides)
        return value.dtype, value.shape, place, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, tuple):
        return type(value), *(frozen_identity(item, names, seen) for item in value)
    if isinstance(value, ModuleType) and value not in seen:
        used = [name for name in names if name in vars(value)]
        return value, *(
            (name, frozen_identity(vars(value)[name], names, (*seen, value))) for name in used
        )
    if isinstance(value, int | float | complex):
        return repr(value)
    return value if isinstance(value, Hashable) else type(value)  # Numba refuses lists and dicts.
