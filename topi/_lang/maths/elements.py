"""Element types by name: how each is stored, and the type it is computed in.

Numba has no 16-bit floats, so they are stored as uint16 and computed as float32. Without F16C
the conversions are integer arithmetic, because LLVM's own then crash.
"""

from llvmlite import ir

from ..._runtime.target import has_feature
from .values import Value

HALVES = ("float16", "bfloat16")

# Moving data needs only an element of the right size.
UNITS = {1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64", 16: "complex128"}

I32, I64 = ir.IntType(32), ir.IntType(64)


def computed_as(element: str) -> str:
    return "float32" if element in HALVES else element


def _like(value: ir.Value, lane: ir.Type) -> ir.Type:
    return ir.VectorType(lane, value.type.count) if isinstance(value.type, ir.VectorType) else lane


def decode(builder: ir.IRBuilder, element: str, stored: ir.Value) -> ir.Value:
    """Emit the value of a stored element, or of a vector of them."""
    if element == "bool":
        return Value(builder, stored, "uint8").differs(0).ir
    if element not in HALVES:
        return stored
    if element == "float16" and has_feature("f16c"):
        return builder.fpext(
            builder.bitcast(stored, _like(stored, ir.HalfType())), _like(stored, ir.FloatType())
        )
    half = Value(builder, stored, "uint16").to("int32")
    return (_widen_float16(half) if element == "float16" else half << 16).view("float32").ir


def encode(builder: ir.IRBuilder, element: str, value: ir.Value) -> ir.Value:
    """Emit the stored form of a value of the type that it is computed as, or of a vector."""
    if element == "bool":
        return Value(builder, value, "bool").to("uint8").ir
    if element not in HALVES:
        return value
    if element == "float16" and has_feature("f16c"):
        return builder.bitcast(
            builder.fptrunc(value, _like(value, ir.HalfType())), _like(value, ir.IntType(16))
        )
    narrow = _narrow_float16 if element == "float16" else _narrow_bfloat16
    return narrow(Value(builder, value, "float32").view("uint32")).to("uint16").ir


def rounded(builder: ir.IRBuilder, element: str, value: ir.Value) -> ir.Value:
    """Emit a value as it would be once stored."""
    return decode(builder, element, encode(builder, element, value)) if element in HALVES else value


def _widen_float16(half: Value) -> Value:
    magnitude = half & 0x7FFF
    rebias = (magnitude >= 0x7C00).pick(half.like((255 - 31) << 23), (127 - 15) << 23)
    subnormal = (magnitude.to("float32") * 2.0**-24).as_bits()
    return (magnitude < 0x400).pick(subnormal, (magnitude << 13) + rebias) | (half & 0x8000) << 16


def _round_off(bits: Value, dropped: int) -> Value:
    """Shift right, rounding to nearest and ties to even."""
    return (bits + ((1 << dropped - 1) - 1) + (bits >> dropped & 1)) >> dropped


def _narrow_float16(bits: Value) -> Value:
    magnitude = bits & 0x7FFFFFFF
    size, half = magnitude.as_bits(), _round_off(magnitude - ((127 - 15) << 23), 13)
    # Adding 0.5 leaves a subnormal's rounded mantissa in the lowest bits.
    aligned = (magnitude.view("float32") + 0.5).view("uint32")
    half = (size < (127 - 14) << 23).pick(aligned - (126 << 23), half)
    half = (size >= (127 + 16) << 23).pick(0x7C00, half)
    return (size > 255 << 23).pick(0x7E00, half) | bits >> 16 & 0x8000


def _narrow_bfloat16(bits: Value) -> Value:
    return ((bits & 0x7FFFFFFF).as_bits() > 255 << 23).pick(0x7FC0, _round_off(bits, 16))
