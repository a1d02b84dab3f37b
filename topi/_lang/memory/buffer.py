"""`Buffer`: an array's memory, subscripted by a signed offset from its first element.

One Buffer type serves arrays of every rank, stride and alignment, so a kernel compiles once for
all of them. Offsets never wrap around, which lets LLVM vectorise plain `int` subscripts.
With `NUMBA_BOUNDSCHECK=1` every access is checked against the memory the array spans.
"""

import operator
from collections.abc import Sequence
from typing import Any, Protocol, SupportsIndex

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

from ..._runtime.compiler import Function
from ..hints import Intrinsic
from ..maths.elements import I32, I64, decode, encode
from ..maths.numba_types import storage_type, value_type

BYTE = ir.IntType(8)
ADDRESS = BYTE.as_pointer()


class Buffer(Protocol):
    """As compiled code sees it. `BufferType` is its Numba type, and decides an element's type."""

    def __getitem__(self, at: SupportsIndex, /) -> Any: ...
    def __setitem__(self, at: SupportsIndex, value: object, /) -> None: ...


class BufferType(types.Type):
    def __init__(self, element: str, role: str) -> None:
        self.element, self.role = element, role
        super().__init__(f"{role}_{element}")


def reads(element: str) -> BufferType:
    """An input. The caller promises that no output of the same call overlaps it."""
    return BufferType(element, "input")


def writes(element: str) -> BufferType:
    return BufferType(element, "output")


@register_model(BufferType)
class _BufferModel(models.StructModel):
    def __init__(self, manager: DataModelManager, kind: BufferType) -> None:
        members = [(name, types.voidptr) for name in ("origin", "low", "high")]
        super().__init__(manager, kind, members)


def emit_span(builder: ir.IRBuilder, origin: ir.Value, low: ir.Value, high: ir.Value) -> ir.Value:
    pointer = builder.bitcast(origin, ADDRESS)
    ends = [builder.gep(pointer, [end]) for end in (low, high)]
    return cgutils.make_anonymous_struct(builder, [pointer, *ends])


def _span(
    builder: ir.IRBuilder,
    origin: ir.Value,
    itemsize: ir.Value,
    rank: ir.Value,
    shape: ir.Value,
    strides: ir.Value,
) -> ir.Value:
    """Emit a Buffer that knows the lowest and highest byte of a strided array."""
    low, high = (cgutils.alloca_once_value(builder, end) for end in (I64(0), itemsize))
    filled = cgutils.alloca_once_value(builder, cgutils.true_bit)
    if config.BOUNDSCHECK:
        with cgutils.for_range(builder, rank) as loop:
            extent, stride = (builder.load(builder.gep(p, [loop.index])) for p in (shape, strides))
            reach = builder.mul(builder.sub(extent, I64(1)), stride)
            end = builder.select(builder.icmp_signed("<", reach, I64(0)), low, high)
            builder.store(builder.add(builder.load(end), reach), end)
            with builder.if_then(builder.icmp_signed("==", extent, I64(0))):
                builder.store(cgutils.false_bit, filled)
    ends = (builder.select(builder.load(filled), builder.load(end), I64(0)) for end in (low, high))
    return emit_span(builder, origin, *ends)


def array_fields(builder: ir.IRBuilder, array: ir.Value) -> list[ir.Value]:
    """Emit pointers to an ndarray's data, rank, shape and strides, as NumPy's C macros do."""
    header = ir.ArrayType(BYTE, object.__basicsize__)
    layout = ir.LiteralStructType([header, ADDRESS, I32, I64.as_pointer(), I64.as_pointer()])
    fields = builder.bitcast(array, layout.as_pointer())
    return [cgutils.gep_inbounds(builder, fields, 0, field) for field in range(1, 5)]


@unbox(BufferType)
def unbox_array(kind: types.Type, array: ir.Value, c: Any) -> NativeValue:
    origin, rank, shape, strides = map(c.builder.load, array_fields(c.builder, array))
    itemsize = I64(0)
    if config.BOUNDSCHECK:
        boxed = c.pyapi.object_getattr_string(array, "itemsize")
        itemsize = c.pyapi.long_as_longlong(boxed)
        c.pyapi.decref(boxed)
    return NativeValue(
        _span(c.builder, origin, itemsize, c.builder.sext(rank, I64), shape, strides)
    )


def emit_borrowed(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Array, array: ir.Value
) -> ir.Value:
    """Emit a Buffer on a Numba array's memory."""
    parts = context.make_array(kind)(context, builder, array)
    shape, strides = (
        builder.bitcast(parts._get_ptr_by_name(name), I64.as_pointer())
        for name in ("shape", "strides")
    )
    return _span(builder, parts.data, parts.itemsize, I64(kind.ndim), shape, strides)


def emit_stack(
    context: BaseContext, builder: ir.IRBuilder, kind: BufferType, count: int
) -> ir.Value:
    stored = stored_type(context, kind)
    with builder.goto_entry_block():
        memory = builder.alloca(ir.ArrayType(stored, count))
    memory.align = 64
    return emit_span(builder, memory, I64(0), I64(context.get_abi_sizeof(stored) * count))


@intrinsic(prefer_literal=True)
def stack(typing: TypingContext, element: types.Type, count: types.Type) -> Intrinsic:
    """An uninitialised Buffer on the stack. Both arguments are constants."""
    if not (isinstance(element, types.StringLiteral) and isinstance(count, types.IntegerLiteral)):
        return None
    kind = BufferType(element.literal_value, "shared")

    def emit(context: BaseContext, builder: ir.IRBuilder, *_: object) -> ir.Value:
        return emit_stack(context, builder, kind, count.literal_value)

    return kind(element, count), emit


@intrinsic
def either(
    typing: TypingContext, condition: types.Type, chosen: BufferType, otherwise: BufferType
) -> Intrinsic:
    """One of two Buffers of the same element, picked with no branch."""
    kind = BufferType(chosen.element, "shared")
    return kind(types.boolean, chosen, otherwise), lambda _, builder, __, v: builder.select(*v)


def stored_type(context: BaseContext, kind: BufferType) -> ir.Type:
    return context.get_data_type(storage_type(kind.element))


def locate(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: BufferType,
    buffer: ir.Value,
    at: ir.Value,
    count: ir.Value | None = None,
) -> ir.Value:
    """Emit a pointer to `count` elements from offset `at`; a count of None is not checked."""
    origin, low, high = (builder.extract_value(buffer, field) for field in range(3))
    first = builder.gep(builder.bitcast(origin, stored_type(context, kind).as_pointer()), [at])
    if config.BOUNDSCHECK and count is not None:
        start, stop = (builder.bitcast(p, ADDRESS) for p in (first, builder.gep(first, [count])))
        below = builder.icmp_unsigned("<", start, low)
        above = builder.icmp_unsigned(">", stop, high)
        with builder.if_then(builder.or_(below, above), likely=False):
            message = "a topi kernel stepped outside an array"
            context.call_conv.return_user_exc(builder, AssertionError, (message,))
    return first


@intrinsic
def address_at(
    typing: TypingContext, buffer: BufferType, at: types.Type, count: types.Type
) -> Intrinsic:
    """Of `count` elements, which are checked here if anywhere."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.ptrtoint(locate(context, builder, buffer, *arguments), I64)

    return types.intp(buffer, types.intp, types.intp), emit


def tag(builder: ir.IRBuilder, kind: BufferType, access: ir.Value) -> ir.Value:
    """Tell LLVM that inputs and outputs are disjoint, so it vectorises without overlap tests."""
    if kind.role != "shared":
        add = builder.module.add_metadata
        role = add([kind.role, add(["topi buffer"]), I64(0)])
        access.set_metadata("tbaa", add([role, role, I64(0)]))
    return access


def load(
    context: BaseContext, builder: ir.IRBuilder, kind: BufferType, buffer: ir.Value, at: ir.Value
) -> ir.Value:
    stored = builder.load(locate(context, builder, kind, buffer, at, I64(1)), align=1)
    return decode(builder, kind.element, tag(builder, kind, stored))


def store(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: BufferType,
    buffer: ir.Value,
    at: ir.Value,
    value: ir.Value,
    value_kind: types.Type,
) -> None:
    stored = encode(
        builder, kind.element, context.cast(builder, value, value_kind, value_type(kind.element))
    )
    pointer = locate(context, builder, kind, buffer, at, I64(1))
    tag(builder, kind, builder.store(stored, pointer, align=1))


@type_callable(operator.getitem)
def _type_getitem(typing: TypingContext) -> Function:
    def typer(buffer: types.Type, at: types.Type) -> Signature | None:
        if isinstance(buffer, BufferType) and isinstance(at, types.Integer):
            return value_type(buffer.element)(buffer, types.intp)
        return None

    return typer


@type_callable(operator.setitem)
def _type_setitem(typing: TypingContext) -> Function:
    def typer(buffer: BufferType, at: types.Type, value: types.Type) -> Signature:
        if isinstance(buffer, BufferType) and buffer.role != "input":
            return types.none(buffer, types.intp, types.unliteral(value))
        return None

    return typer


@lower_builtin(operator.getitem, BufferType, types.Integer)
def _getitem(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
) -> ir.Value:
    return load(context, builder, signature.args[0], *arguments)


@lower_builtin(operator.setitem, BufferType, types.Integer, types.Any)
def _setitem(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
) -> ir.Value:
    (kind, _, value_kind), (buffer, at, value) = signature.args, arguments
    store(context, builder, kind, buffer, at, value, value_kind)
    return context.get_dummy_value()
