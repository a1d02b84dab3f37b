"""A short row of numbers as one value. LLVM would unroll a loop over it, and not vectorise it."""

import functools
from collections.abc import Sequence

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic, models, register_model

from ..._runtime.compiler import Function
from ..hints import Intrinsic
from ..maths.elements import I64, decode, encode
from ..maths.numba_types import value_type
from ..maths.operations import OPERATIONS
from ..maths.values import Value, splat
from .buffer import locate


class RowType(types.Type):
    def __init__(self, element: str, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"row_of_{width}_{element}")


@register_model(RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: RowType) -> None:
        lane = manager.lookup(value_type(kind.element)).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.width))


def row_pointer(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: types.Type,
    buffer: ir.Value,
    at: ir.Value,
    width: int,
) -> ir.Value:
    first = locate(context, builder, kind, buffer, at, I64(width))
    return builder.bitcast(first, ir.VectorType(first.type.pointee, width).as_pointer())


@functools.cache
def row_makers(element: str, width: int) -> tuple[Function, ...]:
    """Make `load(buffer, at)`, `filled(number)` and `converted(row)`, which give such rows."""
    row = RowType(element, width)

    @intrinsic
    def load(typing: TypingContext, buffer: types.Type, at: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            place = row_pointer(context, builder, buffer, arguments[0], arguments[1], width)
            values = decode(builder, buffer.element, builder.load(place, align=1))
            return Value(builder, values, str(value_type(buffer.element))).to(element).ir

        return row(buffer, types.intp), emit

    @intrinsic
    def filled(typing: TypingContext, number: types.Type) -> Intrinsic:
        return row(value_type(element)), lambda _, builder, __, v: splat(builder, v[0], width)

    @intrinsic
    def converted(typing: TypingContext, kind: RowType) -> Intrinsic:
        return row(
            kind
        ), lambda _, builder, __, v: Value(builder, v[0], kind.element).to(element).ir

    return load, filled, converted


@intrinsic
def store_row(typing: TypingContext, buffer: types.Type, at: types.Type, row: RowType) -> Intrinsic:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        place = row_pointer(context, builder, buffer, arguments[0], arguments[1], row.width)
        builder.store(encode(builder, buffer.element, arguments[2]), place, align=1)
        return context.get_dummy_value()

    return types.none(buffer, types.intp, row), emit


def row_operation(name: str) -> Function:
    """Make a function of a tuple of rows of floats."""

    @intrinsic
    def apply(typing: TypingContext, rows: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            values = (builder.extract_value(arguments[0], k) for k in range(len(rows)))
            typed = (Value(builder, value, rows[0].element) for value in values)
            return OPERATIONS[name, "f"].emit(*typed).ir

        return rows[0](rows), emit

    return apply
