"""`Buffer`: an array's memory, subscripted by a signed offset from its first element.

One Buffer type serves arrays of every rank, stride and alignment, so a kernel compiles once for
all of them. Offsets never wrap around, which lets LLVM vectorise plain `int` subscripts.
With `NUMBA_BOUNDSCHECK=1` every access is checked against the memory the array spans.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

from ..maths.elements import I32, I64, decode, encode
from ..maths.numba_types import storage_type, value_type

Buffer = Any  # For annotations; `BufferType` is the Numba type.

BYTE = ir.IntType(8)
ADDRESS = BYTE.as_pointer()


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
    def __init__(self, manager: Any, kind: BufferType) -> None:
        members = [(name, types.voidptr) for name in ("origin", "low", "high")]
        super().__init__(manager, kind, members)


def emit_span(builder: Any, origin: Any, low: Any, high: Any) -> Any:
    pointer = builder.bitcast(origin, ADDRESS)
    ends = [builder.gep(pointer, [end]) for end in (low, high)]
    return cgutils.make_anonymous_struct(builder, [pointer, *ends])


def _span(builder: Any, origin: Any, itemsize: Any, rank: Any, shape: Any, strides: Any) -> Any:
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


def array_fields(builder: Any, array: Any) -> list[Any]:
    """Emit pointers to an ndarray's data, rank, shape and strides, as NumPy's C macros do."""
    header = ir.ArrayType(BYTE, object.__basicsize__)
    layout = ir.LiteralStructType([header, ADDRESS, I32, I64.as_pointer(), I64.as_pointer()])
    fields = builder.bitcast(array, layout.as_pointer())
    return [cgutils.gep_inbounds(builder, fields, 0, field) for field in range(1, 5)]


@unbox(BufferType)
def unbox_array(kind: Any, array: Any, c: Any) -> NativeValue:
    origin, rank, shape, strides = map(c.builder.load, array_fields(c.builder, array))
    itemsize = I64(0)
    if config.BOUNDSCHECK:
        boxed = c.pyapi.object_getattr_string(array, "itemsize")
        itemsize = c.pyapi.long_as_longlong(boxed)
        c.pyapi.decref(boxed)
    return NativeValue(
        _span(c.builder, origin, itemsize, c.builder.sext(rank, I64), shape, strides)
    )


def emit_borrowed(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """Emit a Buffer on a Numba array's memory."""
    parts = context.make_array(kind)(context, builder, array)
    shape, strides = (
        builder.bitcast(parts._get_ptr_by_name(name), I64.as_pointer())
        for name in ("shape", "strides")
    )
    return _span(builder, parts.data, parts.itemsize, I64(kind.ndim), shape, strides)


def emit_stack(context: Any, builder: Any, kind: BufferType, count: int) -> Any:
    stored = stored_type(context, kind)
    with builder.goto_entry_block():
        memory = builder.alloca(ir.ArrayType(stored, count))
    memory.align = 64
    return emit_span(builder, memory, I64(0), I64(context.get_abi_sizeof(stored) * count))


@intrinsic(prefer_literal=True)
def stack(typing: Any, element: Any, count: Any) -> Any:
    """An uninitialised Buffer on the stack. Both arguments are constants."""
    if not (isinstance(element, types.StringLiteral) and isinstance(count, types.IntegerLiteral)):
        return None
    kind = BufferType(element.literal_value, "shared")

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        return emit_stack(context, builder, kind, count.literal_value)

    return kind(element, count), emit


@intrinsic
def either(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """One of two Buffers of the same element, picked with no branch."""
    kind = BufferType(chosen.element, "shared")
    return kind(types.boolean, chosen, otherwise), lambda _, builder, __, v: builder.select(*v)


def stored_type(context: Any, kind: BufferType) -> Any:
    return context.get_data_type(storage_type(kind.element))


def locate(
    context: Any, builder: Any, kind: BufferType, buffer: Any, at: Any, count: Any = None
) -> Any:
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
def address_at(typing: Any, buffer: Any, at: Any, count: Any) -> Any:
    """Of `count` elements, which are checked here if anywhere."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(locate(context, builder, buffer, *arguments), I64)

    return types.intp(buffer, types.intp, types.intp), emit


def tag(builder: Any, kind: BufferType, access: Any) -> Any:
    """Tell LLVM that inputs and outputs are disjoint, so it vectorises without overlap tests."""
    if kind.role != "shared":
        add = builder.module.add_metadata
        role = add([kind.role, add(["topi buffer"]), I64(0)])
        access.set_metadata("tbaa", add([role, role, I64(0)]))
    return access


def load(context: Any, builder: Any, kind: BufferType, buffer: Any, at: Any) -> Any:
    stored = builder.load(locate(context, builder, kind, buffer, at, I64(1)), align=1)
    return decode(builder, kind.element, tag(builder, kind, stored))


def store(
    context: Any, builder: Any, kind: BufferType, buffer: Any, at: Any, value: Any, value_kind: Any
) -> None:
    stored = encode(
        builder, kind.element, context.cast(builder, value, value_kind, value_type(kind.element))
    )
    pointer = locate(context, builder, kind, buffer, at, I64(1))
    tag(builder, kind, builder.store(stored, pointer, align=1))


@type_callable(operator.getitem)
def _type_getitem(typing: Any) -> Any:
    def typer(buffer: Any, at: Any) -> Any:
        if isinstance(buffer, BufferType) and isinstance(at, types.Integer):
            return value_type(buffer.element)(buffer, types.intp)
        return None

    return typer


@type_callable(operator.setitem)
def _type_setitem(typing: Any) -> Any:
    def typer(buffer: Any, at: Any, value: Any) -> Any:
        if isinstance(buffer, BufferType) and buffer.role != "input":
            return types.none(buffer, types.intp, types.unliteral(value))
        return None

    return typer


@lower_builtin(operator.getitem, BufferType, types.Integer)
def _getitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return load(context, builder, signature.args[0], *arguments)


@lower_builtin(operator.setitem, BufferType, types.Integer, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (kind, _, value_kind), (buffer, at, value) = signature.args, arguments
    store(context, builder, kind, buffer, at, value, value_kind)
    return context.get_dummy_value()
