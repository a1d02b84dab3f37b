"""Element types by name: how each is stored, and the type it is computed in.

Numba has no 16-bit floats, so they are stored as uint16 and computed as float32. The conversions
are integer arithmetic, because LLVM's own crash on CPUs without F16C.
"""

from typing import Any

from llvmlite import ir
from numba import types

HALVES = ("float16", "bfloat16")

# Moving data needs only an element of the right size.
UNITS = {1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64", 16: "complex128"}

I16, I32, I64, F32 = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()


def value_type(element: str) -> Any:
    if element in HALVES:
        return types.float32
    return types.boolean if element == "bool" else getattr(types, element)


def storage_type(element: str) -> Any:
    return types.uint16 if element in HALVES else value_type(element)


def decode(context: Any, builder: Any, element: str, stored: Any) -> Any:
    """Emit the value of a stored element."""
    if element == "bool":
        return builder.icmp_unsigned("!=", stored, stored.type(0))
    if element == "bfloat16":
        return builder.bitcast(builder.shl(builder.zext(stored, I32), I32(16)), F32)
    if element == "float16":
        return _widen_float16(builder, builder.zext(stored, I32))
    return context.data_model_manager[value_type(element)].from_data(builder, stored)


def encode(context: Any, builder: Any, element: str, value: Any, kind: Any) -> Any:
    """Emit the stored form of a value of Numba type `kind`."""
    value = context.cast(builder, value, kind, value_type(element))
    if element in HALVES:
        narrow = _narrow_float16 if element == "float16" else _narrow_bfloat16
        return builder.trunc(narrow(builder, builder.bitcast(value, I32)), I16)
    return context.data_model_manager[value_type(element)].as_data(builder, value)


def convert(context: Any, builder: Any, element: str, value: Any, kind: Any) -> Any:
    """Emit `value` as it would be after a cast to `element`."""
    if element in HALVES:
        return decode(context, builder, element, encode(context, builder, element, value, kind))
    return context.cast(builder, value, kind, value_type(element))


def _widen_float16(builder: Any, half: Any) -> Any:
    magnitude = builder.and_(half, I32(0x7FFF))
    special = builder.icmp_signed(">=", magnitude, I32(0x7C00))
    rebias = builder.select(special, I32((255 - 31) << 23), I32((127 - 15) << 23))
    normal = builder.add(builder.shl(magnitude, I32(13)), rebias)
    subnormal = builder.bitcast(builder.fmul(builder.sitofp(magnitude, F32), F32(2.0**-24)), I32)
    bits = builder.select(builder.icmp_signed("<", magnitude, I32(0x400)), subnormal, normal)
    sign = builder.shl(builder.and_(half, I32(0x8000)), I32(16))
    return builder.bitcast(builder.or_(bits, sign), F32)


def _round_off(builder: Any, bits: Any, dropped: int) -> Any:
    """Shift right, rounding to nearest and ties to even."""
    odd = builder.and_(builder.lshr(bits, I32(dropped)), I32(1))
    nudged = builder.add(builder.add(bits, I32((1 << (dropped - 1)) - 1)), odd)
    return builder.lshr(nudged, I32(dropped))


def _narrow_float16(builder: Any, bits: Any) -> Any:
    magnitude = builder.and_(bits, I32(0x7FFFFFFF))
    half = _round_off(builder, builder.sub(magnitude, I32((127 - 15) << 23)), 13)
    # Adding 0.5 leaves a subnormal's rounded mantissa in the lowest bits.
    aligned = builder.bitcast(builder.fadd(builder.bitcast(magnitude, F32), F32(0.5)), I32)
    for comparison, bound, replacement in (
        ("<", (127 - 14) << 23, builder.sub(aligned, I32(126 << 23))),
        (">=", (127 + 16) << 23, I32(0x7C00)),
        (">", 255 << 23, I32(0x7E00)),
    ):
        beyond = builder.icmp_signed(comparison, magnitude, I32(bound))
        half = builder.select(beyond, replacement, half)
    return builder.or_(half, builder.and_(builder.lshr(bits, I32(16)), I32(0x8000)))


def _narrow_bfloat16(builder: Any, bits: Any) -> Any:
    is_nan = builder.icmp_signed(">", builder.and_(bits, I32(0x7FFFFFFF)), I32(255 << 23))
    return builder.select(is_nan, I32(0x7FC0), _round_off(builder, bits, 16))
