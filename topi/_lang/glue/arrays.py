"""Numba's own arrays, for plans made in compiled code.

Numba compiles each of its array functions anew for every type, and they allocate. These do neither.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.cpython.listobj import ListInstance
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from ..._runtime.compiler import Function
from ..hints import Intrinsic
from ..maths.elements import I64
from ..memory.buffer import Buffer, BufferType, emit_borrowed, emit_stack, load, store

_WORDS = BufferType("int64", "shared")

# Enough for the table of a StridedIterator over three arrays, each of NumPy's 64 axes.
_SCRATCH_WORDS = 8 + 4 * 2 * 64


class Geometry(NamedTuple):
    rank: int
    shape: Buffer
    steps: Buffer  # In elements. An axis of one has step 0, to broadcast.


def element_of(dtype: types.Type) -> str:
    """Name the element that holds Numba scalar type `dtype`."""
    return "int64" if as_dtype(dtype).kind in "mM" else str(dtype)


@functools.cache
def borrower(element: str | None) -> Function:
    """Make a function that views an array as a Buffer of `element`, or else of its own.

    An array that the function made must be used again after the Buffer's last use.
    """

    @intrinsic
    def borrow(typing: TypingContext, array: types.Array) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            return emit_borrowed(context, builder, array, *arguments)

        return BufferType(element or element_of(array.dtype), "shared")(array), emit

    return borrow


borrow = borrower(None)


@intrinsic
def keep_alive(typing: TypingContext, arrays: types.Type) -> Intrinsic:
    """Count as a use of `arrays`, so that Numba does not free them under a borrowed Buffer."""
    return types.none(arrays), lambda context, *_: context.get_dummy_value()


@intrinsic
def scratch(typing: TypingContext) -> Intrinsic:
    """Uninitialised words on the stack, for a shape or a StridedIterator's table."""
    return _WORDS(), lambda context, builder, *_: emit_stack(
        context, builder, _WORDS, _SCRATCH_WORDS
    )


@intrinsic
def geometry(typing: TypingContext, array: types.Array) -> Intrinsic:
    kind = types.NamedTuple([types.intp, _WORDS, _WORDS], Geometry)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        parts = context.make_array(array)(context, builder, arguments[0])
        shape, steps = (emit_stack(context, builder, _WORDS, array.ndim + 1) for _ in range(2))
        itemsize = I64(context.get_abi_sizeof(context.get_data_type(array.dtype)))
        for axis in range(array.ndim):
            extent, stride = (builder.extract_value(v, axis) for v in (parts.shape, parts.strides))
            stride = builder.select(builder.icmp_signed(">", extent, I64(1)), stride, I64(0))
            with cgutils.if_unlikely(
                builder, cgutils.is_not_null(builder, builder.srem(stride, itemsize))
            ):
                message = "an array's strides are not whole elements; pass a copy"
                context.call_conv.return_user_exc(builder, ValueError, (message,))
            for words, word in ((shape, extent), (steps, builder.sdiv(stride, itemsize))):
                store(context, builder, _WORDS, words, I64(axis), word, types.int64)
        return context.make_tuple(builder, kind, [I64(array.ndim), shape, steps])

    return kind(array), emit


@intrinsic
def address(typing: Any, array: Any) -> Any:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.ptrtoint(context.make_array(array)(context, builder, arguments[0]).data, I64)

    return types.intp(array), emit


@functools.cache
def leading(count: int) -> Function:
    """Make a function from a Buffer of words to a tuple of the first `count`."""

    @intrinsic
    def as_tuple(typing: TypingContext, words: BufferType) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            values = [load(context, builder, words, arguments[0], I64(k)) for k in range(count)]
            return cgutils.pack_array(builder, values, I64)

        return types.UniTuple(types.intp, count)(words), emit

    return as_tuple


def _emit_array(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: types.Array,
    shape: list[Any],
    memory: Function,
) -> ir.Value:
    """Emit a C-contiguous array on `memory(bytes)`, which emits its data and its owner."""
    array, stored = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    strides = [I64(context.get_abi_sizeof(stored))]
    for extent in reversed(shape):
        strides.insert(0, builder.mul(strides[0], extent))
    data, owner = memory(strides[0])
    data = builder.bitcast(data, stored.as_pointer())
    context.populate_array(
        array, data=data, shape=shape, strides=strides[1:], itemsize=strides[-1], meminfo=owner
    )
    return array._getvalue()


@functools.cache
def allocator(kind: types.Array, zeroed: bool = False) -> Function:
    """Make `empty(shape)` for an array type. The shape is a Buffer or tuple, and its size fits."""

    @intrinsic
    def empty(typing: TypingContext, shape: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            def allocate(size: Any) -> Any:
                owner = context.nrt.meminfo_alloc_aligned(builder, size, 32)
                data = context.nrt.meminfo_data(builder, owner)
                if zeroed:
                    cgutils.memset(builder, data, size, 0)
                return data, owner

            if isinstance(shape, BufferType):
                extents = [
                    load(context, builder, shape, arguments[0], I64(k)) for k in range(kind.ndim)
                ]
            else:
                extents = cgutils.unpack_tuple(builder, arguments[0])
            return _emit_array(context, builder, kind, extents, allocate)

        return kind(shape), emit

    return empty


def emit_as(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: types.Type,
    value: ir.Value,
    array: types.Type,
) -> ir.Value:
    """Emit a cast. None, a number, a tuple or a list can become an array that owns no memory."""
    if isinstance(kind, types.Array) or not isinstance(array, types.Array):
        return context.cast(builder, value, kind, array)
    if isinstance(kind, types.List):
        items = ListInstance(context, builder, kind, value)
        return _emit_array(context, builder, array, [items.size], lambda _: (items.data, None))
    pairs = [] if kind == types.none else [(value, kind)]
    if isinstance(kind, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, value, len(kind)), kind, strict=True))
    data = cgutils.alloca_once(builder, context.get_data_type(array.dtype), len(pairs) + 1)
    for k, pair in enumerate(pairs):
        item = context.cast(builder, *pair, array.dtype)
        context.pack_value(builder, array.dtype, item, builder.gep(data, [I64(k)]))
    return _emit_array(
        context, builder, array, [I64(len(pairs))][: array.ndim], lambda _: (data, None)
    )
