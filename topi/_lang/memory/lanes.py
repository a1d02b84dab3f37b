"""Vectors as variables of a loop, for algorithms that LLVM would not vectorise by itself.

A *bundle* is a tuple of vectors of one width, each with a Buffer of its own.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime.compiler import Function
from ..hints import Intrinsic
from ..maths.elements import I32, I64, decode, encode
from ..maths.numba_types import value_type
from ..maths.values import Value, splat
from .buffer import locate
from .short_rows import RowType, row_pointer


def _kind(elements: tuple[str, ...] | str, width: int) -> types.Type:
    if isinstance(elements, tuple):
        return types.BaseTuple.from_types([_kind(each, width) for each in elements])
    return RowType(elements, width) if width else value_type(elements)


def _value(builder: ir.IRBuilder, kind: types.Type, value: ir.Value, width: int) -> Value:
    if isinstance(kind, RowType):
        return Value(builder, value, kind.element)
    return Value(builder, splat(builder, value, width) if width else value, str(kind))


def lane_function(
    compute: Callable[..., Any], results: str | tuple[str, ...], width: int
) -> Function:
    """Make a function of one tuple of vectors and numbers, from a function of `Value`s.

    A number fills every lane. With a `width` of 0, all are numbers.
    """
    result = _kind(results, width)

    @intrinsic
    def apply(typing: TypingContext, given: types.Type) -> Intrinsic:
        given = types.BaseTuple.from_types([types.unliteral(each) for each in given])

        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            pairs = zip(given, cgutils.unpack_tuple(builder, arguments[0], len(given)), strict=True)
            found = compute(*(_value(builder, *pair, width) for pair in pairs))
            if isinstance(found, Value):
                return found.ir
            return context.make_tuple(builder, result, [each.ir for each in found])

        return result(given), emit

    return apply


@intrinsic
def any_lane(typing: TypingContext, row: RowType) -> Intrinsic:
    """Whether one is not 0."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.not_(Value(builder, arguments[0], row.element).differs(0).is_never())

    return types.boolean(row), emit


@intrinsic
def sum_lanes(typing: TypingContext, row: RowType) -> Intrinsic:
    """By halves. The width is a power of two."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        total = Value(builder, arguments[0], row.element)
        while half := total.lanes // 2:
            picks = (ir.VectorType(I32, half)(list(range(k, k + half))) for k in (0, half))
            low, high = (total.of(builder.shuffle_vector(total.ir, total.ir, p)) for p in picks)
            total = low + high
        return builder.extract_element(total.ir, I32(0))

    return value_type(row.element)(row), emit


@functools.cache
def row_summer(width: int) -> Function:
    """Make `sums(buffer)`: a vector with the sum of each row of a square of that `width`."""

    @intrinsic
    def sums(typing: TypingContext, buffer: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            own, starts = (context, builder, buffer, arguments[0]), range(0, width**2, width)
            rows = [_whole(*own, I64(at), width) for at in starts]
            picks = [ir.VectorType(I32, width)(list(range(k, 2 * width, 2))) for k in (0, 1)]
            while len(rows) > 1:  # Two rows become one, of their neighbouring lanes' sums.
                pairs = zip(rows[::2], rows[1::2], strict=True)
                rows = [
                    builder.fadd(*(builder.shuffle_vector(a, b, each) for each in picks))
                    for a, b in pairs
                ]
            return rows[0]

        return RowType(buffer.element, width)(buffer), emit

    return sums


def _whole(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: types.Type,
    buffer: ir.Value,
    at: ir.Value,
    width: int,
) -> ir.Value:
    return builder.load(row_pointer(context, builder, kind, buffer, at, width), align=1)


def _one_by_one(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, buffer: ir.Value, at: Value
) -> ir.Value:
    places = (builder.extract_element(at.ir, I32(lane)) for lane in range(at.lanes))
    items = [
        builder.load(locate(context, builder, kind, buffer, p, I64(1)), align=1) for p in places
    ]
    vector = ir.VectorType(items[0].type, at.lanes)(ir.Undefined)
    for lane, item in enumerate(items):
        vector = builder.insert_element(vector, item, I32(lane))
    return vector


def _decoded(builder: ir.IRBuilder, kind: types.Type, stored: ir.Value) -> ir.Value:
    """A vector of bools is one of bytes."""
    value = decode(builder, kind.element, stored)
    return Value(builder, value, "bool").to("uint8").ir if kind.element == "bool" else value


def in_lanes(element: str) -> str:
    """The element of a vector that holds it."""
    return "uint8" if element == "bool" else str(value_type(element))


def _encoded(builder: ir.IRBuilder, kind: types.Type, row: ir.Value) -> ir.Value:
    return row if kind.element == "bool" else encode(builder, kind.element, row)


def lane_numbers(like: Value) -> Value:
    return like.of(like.ir.type(list(range(like.lanes))))


@functools.cache
def loaders(width: int) -> tuple[Any, Any]:
    """Make `load(buffer, at)` and `load_some(buffer, at, step, count)`, which repeats its last."""

    @intrinsic
    def load(typing: TypingContext, buffer: types.Type, at: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            whole = _whole(context, builder, buffer, arguments[0], arguments[1], width)
            return _decoded(builder, buffer, whole)

        return RowType(in_lanes(buffer.element), width)(buffer, types.intp), emit

    @intrinsic
    def load_some(
        typing: TypingContext,
        buffer: types.Type,
        at: types.Type,
        step: types.Type,
        count: types.Type,
    ) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            memory, *numbers = arguments
            at, step, count = (Value(builder, each, "int64") for each in numbers)
            vector = None
            for lane in range(width):
                place = (at + step * (count - 1).at_most(lane)).ir
                item = builder.load(
                    locate(context, builder, buffer, memory, place, I64(1)), align=1
                )
                vector = vector or ir.VectorType(item.type, width)(ir.Undefined)
                vector = builder.insert_element(vector, item, I32(lane))
            return _decoded(builder, buffer, vector)

        return RowType(in_lanes(buffer.element), width)(buffer, *[types.intp] * 3), emit

    return load, load_some


def are_neighbours(offsets: Value) -> tuple[ir.Value, ir.Value]:
    """Emit whether they count up by one, and the first."""
    builder = offsets.builder
    first = builder.extract_element(offsets.ir, I32(0))
    counted = lane_numbers(offsets) + offsets.of(splat(builder, first, offsets.lanes))
    return offsets.differs(counted).is_never(), Value(builder, first, offsets.element).to(
        "int64"
    ).ir


def _wide(builder: ir.IRBuilder, at: ir.Value, offsets: Value) -> Value:
    return offsets.to("int64") + offsets.of(splat(builder, at, offsets.lanes), "int64")


@intrinsic
def gather(
    typing: TypingContext, buffer: types.Type, at: types.Type, offsets: RowType
) -> Intrinsic:
    """`buffer[at + offsets]`. Neighbours cost one load."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        (memory, start, _), places = arguments, Value(builder, arguments[2], offsets.element)
        together, first = are_neighbours(places)
        with builder.if_else(together) as (row, points):
            with row:
                own = builder.add(start, first)
                whole = _whole(context, builder, buffer, memory, own, offsets.width)
                builder.store(whole, found := cgutils.alloca_once(builder, whole.type))
            with points:
                each = _one_by_one(context, builder, buffer, memory, _wide(builder, start, places))
                builder.store(each, found)
        return _decoded(builder, buffer, builder.load(found))

    return RowType(in_lanes(buffer.element), offsets.width)(buffer, types.intp, offsets), emit


@intrinsic
def scatter(
    typing: TypingContext, buffer: types.Type, at: types.Type, offsets: RowType, row: RowType
) -> Intrinsic:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        (memory, start), places = arguments[:2], Value(builder, arguments[2], offsets.element)
        (together, first), stored = are_neighbours(places), _encoded(builder, buffer, arguments[3])
        with builder.if_else(together) as (whole, points):
            with whole:
                own = builder.add(start, first)
                builder.store(
                    stored, row_pointer(context, builder, buffer, memory, own, row.width), align=1
                )
            with points:
                wide = _wide(builder, start, places).ir
                for lane in map(I32, range(row.width)):
                    own = builder.extract_element(wide, lane)
                    pointer = locate(context, builder, buffer, memory, own, I64(1))
                    builder.store(builder.extract_element(stored, lane), pointer, align=1)
        return context.get_dummy_value()

    return types.none(buffer, types.intp, offsets, row), emit


def _each(
    builder: ir.IRBuilder, kinds: types.Type, values: ir.Value
) -> list[tuple[types.Type, ir.Value]]:
    return list(zip(kinds, cgutils.unpack_tuple(builder, values, len(kinds)), strict=True))


@functools.cache
def bundle_loader(width: int, step: int = 1) -> Any:
    """Make `get(buffers, at)`, whose lanes lie a constant `step` apart."""

    @intrinsic
    def get(typing: TypingContext, buffers: types.Type, at: types.Type) -> Intrinsic:
        bundle = _kind(tuple(each.element for each in buffers), width)

        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            picks = ir.VectorType(I32, width)(list(range(0, step * width, step)))
            rows = (
                _whole(context, builder, *pair, arguments[1], step * width)
                for pair in _each(builder, buffers, arguments[0])
            )
            return context.make_tuple(
                builder, bundle, [builder.shuffle_vector(r, r, picks) for r in rows]
            )

        return bundle(buffers, types.intp), emit

    return get


@intrinsic
def put(typing: Any, buffers: Any, at: Any, bundle: Any) -> Any:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        pairs = _each(builder, buffers, arguments[0]), _each(builder, bundle, arguments[2])
        for (kind, memory), (row, value) in zip(*pairs, strict=True):
            pointer = row_pointer(context, builder, kind, memory, arguments[1], row.width)
            builder.store(_encoded(builder, kind, value), pointer, align=1)
        return context.get_dummy_value()

    return types.none(buffers, types.intp, bundle), emit


@intrinsic
def put_some(
    typing: TypingContext,
    buffers: types.Type,
    at: types.Type,
    bundle: types.Type,
    count: types.Type,
) -> Intrinsic:
    """The first `count` lanes."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        pairs = _each(builder, buffers, arguments[0]), _each(builder, bundle, arguments[2])
        for (kind, memory), (row, value) in zip(*pairs, strict=True):
            stored = _encoded(builder, kind, value)
            first = locate(context, builder, kind, memory, arguments[1], arguments[3])
            for lane in range(row.width):  # As a loop, it would become a call of memcpy.
                with builder.if_then(builder.icmp_signed(">", arguments[3], I64(lane))):
                    item = builder.extract_element(stored, I32(lane))
                    builder.store(item, builder.gep(first, [I64(lane)]), align=1)
        return context.get_dummy_value()

    return types.none(buffers, types.intp, bundle, types.intp), emit


@intrinsic
def put_spaced(
    typing: TypingContext,
    buffer: types.Type,
    at: types.Type,
    step: types.Type,
    count: types.Type,
    row: RowType,
) -> Intrinsic:
    """The inverse of `load_some`, whose last place takes the lanes that repeat it."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        at, step, count = (Value(builder, each, "int64") for each in arguments[1:4])
        stored = _encoded(builder, buffer, arguments[4])
        for lane in range(row.width):
            place = (at + step * (count - 1).at_most(lane)).ir
            pointer = locate(context, builder, buffer, arguments[0], place, I64(1))
            builder.store(builder.extract_element(stored, I32(lane)), pointer, align=1)
        return context.get_dummy_value()

    return types.none(buffer, *[types.intp] * 3, row), emit


@functools.cache
def record_reader(record: Any) -> Function:
    """Make `read(table, k)`, which gives row `k` of an int64 Buffer as that named tuple."""
    kind = types.NamedUniTuple(types.int64, len(record._fields), record)

    @intrinsic
    def read(typing: TypingContext, table: types.Type, k: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            first = builder.mul(arguments[1], I64(len(kind)))
            words = locate(context, builder, table, arguments[0], first, I64(len(kind)))
            fields = [builder.load(builder.gep(words, [I64(j)])) for j in range(len(kind))]
            return context.make_tuple(builder, kind, fields)

        return kind(table, types.intp), emit

    return read


@functools.cache
def spread_loader(width: int, count: int) -> Function:
    """Make `load(buffer, at, table, first)`: a vector at each of `count` offsets of the table."""

    @intrinsic
    def load(
        typing: TypingContext,
        buffer: types.Type,
        at: types.Type,
        table: types.Type,
        first: types.Type,
    ) -> Intrinsic:
        kind = _kind((buffer.element,) * count, width)

        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            words = locate(context, builder, table, arguments[2], arguments[3], I64(count))
            offsets = (builder.load(builder.gep(words, [I64(k)])) for k in range(count))
            places = (builder.add(arguments[1], each) for each in offsets)
            rows = [_whole(context, builder, buffer, arguments[0], p, width) for p in places]
            return context.make_tuple(builder, kind, rows)

        return kind(buffer, types.intp, table, types.intp), emit

    return load


@functools.cache
def grid_mover(width: int, side: int) -> tuple[Function, Function]:
    """Make `load(buffer, at, down, across)` and `store(buffer, at, down, across, vectors)`.

    They move a square of vectors, row by row.
    """

    def places(builder: ir.IRBuilder, arguments: Sequence[ir.Value]) -> list[ir.Value]:
        at, down, across = (Value(builder, each, "int64") for each in arguments[1:4])
        return [(at + down * i + across * j).ir for i in range(side) for j in range(side)]

    @intrinsic
    def load(
        typing: TypingContext,
        buffer: types.Type,
        at: types.Type,
        down: types.Type,
        across: types.Type,
    ) -> Intrinsic:
        kind = _kind((buffer.element,) * side**2, width)

        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            own = context, builder, buffer, arguments[0]
            rows = [_whole(*own, each, width) for each in places(builder, arguments)]
            return context.make_tuple(builder, kind, rows)

        return kind(buffer, *[types.intp] * 3), emit

    @intrinsic
    def store(
        typing: TypingContext,
        buffer: types.Type,
        at: types.Type,
        down: types.Type,
        across: types.Type,
        vectors: types.Type,
    ) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            own = (context, builder, buffer, arguments[0])
            rows = _each(builder, vectors, arguments[4])
            for place, (_, row) in zip(places(builder, arguments), rows, strict=True):
                builder.store(row, row_pointer(*own, place, width), align=1)
            return context.get_dummy_value()

        return types.none(buffer, *[types.intp] * 3, vectors), emit

    return load, store
