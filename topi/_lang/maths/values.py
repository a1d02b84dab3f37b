"""`Value`: a number in LLVM IR with Python's operators. It is one scalar, or a vector of lanes.

What is written with it serves both, with the same bits in every lane.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from ..hints import Scalar
from . import control

_Method = Callable[["Value", "Scalar | Value"], "Value"]

_FLOATS = {"float32": ir.FloatType(), "float64": ir.DoubleType()}


def _lane_type(element: str) -> ir.Type:
    bits = 1 if element == "bool" else 8 * np.dtype(element).itemsize
    return _FLOATS.get(element) or ir.IntType(bits)


@functools.lru_cache(maxsize=1024)
def _vector_text(lane: str, lanes: int) -> str:
    return f"<{', '.join([lane] * lanes)}>"


def _arithmetic(
    floating: str | None, signed: str | None, unsigned: str | None = None
) -> tuple[_Method, _Method]:
    def forward(self: "Value", other: "Scalar | Value") -> "Value":
        name = floating if self.kind == "f" else signed if self.kind == "i" else unsigned or signed
        return self.of(getattr(self.builder, str(name))(self.ir, self.like(other).ir))

    return forward, lambda self, other: forward(self.like(other), self)


def _comparison(sign: str) -> Callable[..., Any]:
    def compare(self: "Value", other: "Scalar | Value") -> "Value":
        real = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"
        name = {"f": real, "i": "icmp_signed"}.get(self.kind, "icmp_unsigned")
        return self.of(getattr(self.builder, name)(sign, self.ir, self.like(other).ir), "bool")

    return compare


class Value:
    """Both sides of an operator have one element type, or one side is a Python number."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value, element: str) -> None:
        self.builder, self.ir, self.element = builder, value, element
        self.kind, self.bits = np.dtype(element).kind, 8 * np.dtype(element).itemsize
        self.lanes = value.type.count if isinstance(value.type, ir.VectorType) else 0

    __add__, __radd__ = _arithmetic("fadd", "add")
    __sub__, __rsub__ = _arithmetic("fsub", "sub")
    __mul__, __rmul__ = _arithmetic("fmul", "mul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv", "sdiv", "udiv")  # As in C.
    __mod__, __rmod__ = _arithmetic("frem", "srem", "urem")
    __and__, __rand__ = _arithmetic(None, "and_")
    __or__, __ror__ = _arithmetic(None, "or_")
    __xor__, __rxor__ = _arithmetic(None, "xor")
    __lshift__, __rlshift__ = _arithmetic(None, "shl")
    __rshift__, __rrshift__ = _arithmetic(None, "ashr", "lshr")
    __lt__, __le__, __gt__, __ge__, equals, differs = map(_comparison, "< <= > >= == !=".split())

    def __neg__(self) -> "Value":
        return self.of(self.builder.fneg(self.ir)) if self.kind == "f" else 0 - self

    def __invert__(self) -> "Value":
        return self ^ (1 if self.kind == "b" else -1)

    def __abs__(self) -> "Value":
        if self.kind == "f":
            return self.call("fabs")
        return (self < 0).pick(-self, self) if self.kind == "i" else self

    def of(self, value: Any, element: str | None = None) -> "Value":
        return Value(self.builder, value, element or self.element)

    def type_of(self, element: str) -> ir.Type:
        """With as many lanes."""
        return ir.VectorType(_lane_type(element), self.lanes) if self.lanes else _lane_type(element)

    @property
    def parts(self) -> list["Value"]:
        """A complex number is a pair, of scalars or of vectors."""
        element = f"float{self.bits // 2}"
        return [self.of(self.builder.extract_value(self.ir, k), element) for k in range(2)]

    def like(self, number: Any) -> "Value":
        """A Python number as a constant of this type."""
        if isinstance(number, Value):
            return number
        lane = _lane_type(self.element)(float(number) if self.kind == "f" else int(number))
        if not self.lanes:
            return self.of(lane)
        constant = ir.FormattedConstant(lane.type, _vector_text(str(lane), self.lanes))
        constant.type = self.ir.type  # A list of constants would be spelled out anew each time.
        return self.of(constant)

    def pick(self, chosen: Any, otherwise: Any) -> "Value":
        """`chosen if self else otherwise`, with no branch."""
        typed = chosen if isinstance(chosen, Value) else otherwise
        if typed.kind == "c":
            return as_complex(*map(self.pick, chosen.parts, otherwise.parts))
        return typed.of(
            self.builder.select(self.ir, typed.like(chosen).ir, typed.like(otherwise).ir)
        )

    def at_most(self, limit: "Scalar | Value") -> "Value":
        """NaN stays."""
        return (self > limit).pick(limit, self)

    def at_least(self, limit: "Scalar | Value") -> "Value":
        return (self < limit).pick(limit, self)

    def is_never(self) -> ir.Value:
        """Emit whether no lane is true."""
        flags = self.builder.bitcast(self.ir, ir.IntType(self.lanes or 1))
        return self.builder.icmp_unsigned("==", flags, flags.type(0))

    def is_nan(self) -> "Value":
        return self.differs(self)

    def call(self, intrinsic: str, *others: "Scalar | Value") -> "Value":
        """One of LLVM's float intrinsics."""
        name = f"llvm.{intrinsic}.{f'v{self.lanes}' * bool(self.lanes)}f{self.bits}"
        return self._call(name, others)

    def call_library(self, name: str, *others: "Value") -> "Value":
        """A function of the C library, for a scalar."""
        return self._call(name + "f" * (self.bits == 32), others)

    def _call(self, name: str, others: Any) -> "Value":
        arguments = [self.ir, *(self.like(other).ir for other in others)]
        shape = ir.FunctionType(self.ir.type, [self.ir.type] * len(arguments))
        function = control.declared(self.builder.module, name, shape)
        return self.of(self.builder.call(function, arguments))

    def times_plus(self, factor: "Scalar | Value", addend: "Scalar | Value") -> "Value":
        """`self * factor + addend`, rounded once if the CPU can."""
        return self.call("fmuladd", factor, addend)

    def view(self, element: str) -> "Value":
        return self.of(self.builder.bitcast(self.ir, self.type_of(element)), element)

    def as_bits(self) -> "Value":
        return self.view(f"int{self.bits}")

    def to(self, element: str) -> "Value":
        """Convert as C does. A float must fit the integer."""
        wanted = np.dtype(element)
        if element == self.element:
            return self
        if element == "bool":
            return self.differs(0)
        wider = 8 * wanted.itemsize > self.bits or self.kind == "b"
        if self.kind == "f":
            name = {"i": "fptosi", "u": "fptoui"}.get(wanted.kind, "fpext" if wider else "fptrunc")
        elif wanted.kind == "f":
            name = "sitofp" if self.kind == "i" else "uitofp"
        else:
            name = "trunc" if not wider else "sext" if self.kind == "i" else "zext"
        if self.type_of(element) == self.ir.type:
            return self.of(self.ir, element)
        return self.of(getattr(self.builder, name)(self.ir, self.type_of(element)), element)


def as_complex(real: Value, imaginary: Value) -> Value:
    pair = control.structure(real.builder, [real.ir, imaginary.ir])
    return real.of(pair, f"complex{2 * real.bits}")


def splat(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    if isinstance(scalar.type, ir.LiteralStructType):
        parts = [splat(builder, builder.extract_value(scalar, k), lanes) for k in range(2)]
        return control.structure(builder, parts)
    vector, places = ir.VectorType(scalar.type, lanes), ir.VectorType(ir.IntType(32), lanes)
    first = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, places([0] * lanes))


def lane_by_lane(function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function of scalars, which returns the first one's type."""
    first, builder = values[0], values[0].builder
    if not first.lanes:
        return function(*values)
    slots = [control.variable(builder, value.ir) for value in values]
    rows = [builder.bitcast(slot, slot.type.pointee.element.as_pointer()) for slot in slots]
    with control.counting(builder, ir.IntType(64)(0), ir.IntType(64)(first.lanes)) as lane:
        places = [builder.gep(row, [lane]) for row in rows]
        scalars = (v.of(builder.load(place)) for v, place in zip(values, places, strict=True))
        builder.store(function(*scalars).ir, places[0])
    return first.of(builder.load(slots[0]))


def unless_rare(usual: Value, rare: Value, function: Callable[..., Value], *values: Value) -> Value:
    """`usual`, but a slow function of scalars wherever `rare` holds."""
    builder, some = usual.builder, usual.builder.not_(rare.is_never())
    result = control.variable(builder, usual.ir)
    with builder.if_then(some, likely=False):
        builder.store(rare.pick(lane_by_lane(function, *values), usual).ir, result)
    return usual.of(builder.load(result))


def with_shortcut(
    is_plain: Value, shortcut: Callable[[], Value], general: Callable[[], Value]
) -> Value:
    """`general()`, or where every lane is plain, a `shortcut()` to the same bits.

    A scalar gets no branch, which would stop LLVM vectorising its loop.
    """
    if not is_plain.lanes:
        return general()
    builder, ends = is_plain.builder, []
    with builder.if_else((~is_plain).is_never(), likely=True) as branches:
        for branch, compute in zip(branches, (shortcut, general), strict=True):
            with branch:
                ends.append((compute(), builder.block))
    joined = builder.phi(ends[0][0].ir.type)
    for value, block in ends:
        joined.add_incoming(value.ir, block)
    return ends[0][0].of(joined)


def from_library(name: str) -> Callable[..., Value]:
    return lambda x, *others: x.call_library(name, *others)
