"""Keys: integers that are equal, and ordered, as the values they stand for are.

Data is a contiguous matrix, one item per row. Plain numbers have one column; strings, complex
numbers and slices along an axis have several.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime.compiler import Function, inlined, named
from ..hints import Intrinsic
from ..maths.elements import I64
from ..maths.numba_types import value_type
from ..maths.values import Value
from .buffer import Buffer, load

INFINITY_BITS = {
    "float16": 0x7C00,
    "bfloat16": 0x7F80,
    "float32": 0x7F800000,
    "float64": 0x7FF0000000000000,
}
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1

# Odd, so multiplying by them loses nothing.
_FIRST_MIXER, _SECOND_MIXER = 0x3C79AC492BA7B653, 0x1C69B3F74AC4AE35


class KeyType(NamedTuple):
    element: str  # Floats and times are read as signed integers.
    meaning: str  # "integer", "time", or the float's name.
    single: bool  # Whether there is one column.
    descending: bool = False

    @property
    def narrowest(self) -> str:
        """The narrowest element that vectors of these keys are compared in."""
        return "int64" if self.element in ("int64", "uint64", "uint32") else "int32"


@functools.lru_cache(maxsize=128)
def key_type(dtype: np.dtype, single: bool, descending: bool = False) -> KeyType:
    """For a NumPy dtype of real numbers or times."""
    if dtype.kind in "mM":
        return KeyType("int64", "time", single, descending)
    if dtype.name in INFINITY_BITS:
        return KeyType(f"int{8 * dtype.itemsize}", dtype.name, single, descending)
    return KeyType(dtype.name, "integer", single, descending)


def as_key(keys: KeyType, stored: Value, element: str) -> Value:
    """NaN and NaT get one key, above all others; both zeros get one."""
    key = stored.to(element)
    if keys.meaning == "time":
        key -= 1  # NaT is int64's least, and wraps to the top.
    elif keys.element == "uint64":
        key ^= INT64_MIN
    elif keys.meaning != "integer":
        magnitude, infinity = key & (1 << stored.bits - 1) - 1, INFINITY_BITS[keys.meaning]
        key = (magnitude > infinity).pick(infinity + 1, (key < 0).pick(-magnitude, magnitude))
    return ~key if keys.descending else key


@functools.cache
def key_reader(keys: KeyType, element: str = "int64") -> Function:
    """Make `key(data, at)`."""

    @intrinsic
    def key(typing: TypingContext, data: types.Type, at: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            stored = Value(builder, load(context, builder, data, *arguments), keys.element)
            return as_key(keys, stored, element).ir

        return value_type(element)(data, types.intp), emit

    return key


@intrinsic
def shift_down(typing: TypingContext, word: types.Type, bits: types.Type) -> Intrinsic:
    """`word >> bits`, filling with zeros."""
    return types.int64(types.int64, types.int64), lambda _, builder, __, v: builder.lshr(*v)


@intrinsic
def table_slot(
    typing: TypingContext, key: types.Type, low: types.Type, span: types.Type
) -> Intrinsic:
    """`key - low` if that lies in `range(span)`, and otherwise `span - 1`."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        slot, last = builder.sub(*arguments[:2]), builder.sub(arguments[2], I64(1))
        return builder.select(builder.icmp_unsigned("<", slot, last), slot, last)

    return types.int64(types.int64, types.int64, types.int64), emit


@intrinsic
def mix(typing: TypingContext, word: types.Type) -> Intrinsic:
    """Scramble a word one-to-one, so that every bit affects the top ones."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        (value,) = arguments
        for mixer in (_FIRST_MIXER, _SECOND_MIXER):
            value = builder.mul(builder.xor(value, builder.lshr(value, I64(32))), I64(mixer))
        return value

    return types.int64(types.int64), emit


@functools.cache
def row_hasher(keys: KeyType) -> Function:
    """Make `hash_row(data, width, row, seed)`. With one column, equal hashes mean equal keys."""
    key, single = key_reader(keys), keys.single

    def hash_row(data: Buffer, width: int, row: int, seed: int) -> int:
        if single:
            return mix(seed ^ key(data, row))
        for at in range(row * width, (row + 1) * width):
            seed = mix(seed ^ key(data, at))
        return seed

    return inlined(named(hash_row, keys))


@functools.cache
def row_comparer(keys: KeyType) -> Function:
    """Make `compare(data, width, a, b)`: -1, 0 or 1 as row `a` sorts before, with or after `b`."""
    key, single = key_reader(keys), keys.single

    def compare(data: Buffer, width: int, a: int, b: int) -> int:
        columns = 1 if single else width
        for column in range(columns):
            left, right = key(data, a * columns + column), key(data, b * columns + column)
            if left != right:
                return -1 if left < right else 1
        return 0

    return inlined(named(compare, keys))
