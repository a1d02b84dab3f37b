"""Block moves, prefetches, uncached stores and register transposes, as portable LLVM IR."""

from collections.abc import Sequence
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
from ..maths.elements import I32, I64
from ..maths.numba_types import storage_type
from ..maths.values import Value
from .buffer import ADDRESS, locate, stored_type, tag

# A gather or scatter fetches this many rows ahead, to overlap their misses. After the first lines
# of a row the CPU follows on by itself ("take rows").
ROWS_AHEAD = 8
ROW_LINES_FETCHED = 8

LINE_BYTES = 64

_MOVED_BYTES, _LONGEST_ROW_BYTES = 32, 512


def per_line(element: str) -> int:
    """Elements in a cache line."""
    return 8 * LINE_BYTES // getattr(storage_type(element), "bitwidth", 8)


def emit_prefetch(builder: ir.IRBuilder, pointer: ir.Value, locality: int = 3) -> None:
    """A `locality` of 3 is the nearest cache, and 2 the next."""
    kind = ir.FunctionType(ir.VoidType(), [ADDRESS, I32, I32, I32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [ADDRESS], kind)
    builder.call(function, [builder.bitcast(pointer, ADDRESS), I32(0), I32(locality), I32(1)])


def _prefetcher(locality: int) -> Function:
    @intrinsic
    def prefetch(typing: TypingContext, buffer: types.Type, at: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            emit_prefetch(builder, locate(context, builder, buffer, *arguments), locality)
            return context.get_dummy_value()

        return types.none(buffer, types.intp), emit

    return prefetch


# Start loading `buffer[at]` into the nearest cache, or the next. Any offset is safe.
prefetch, prefetch_outer = _prefetcher(3), _prefetcher(2)


@intrinsic
def prefetch_address(typing: TypingContext, address: types.Type) -> Intrinsic:
    """Into the second-level cache."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        emit_prefetch(builder, builder.inttoptr(arguments[0], ADDRESS), 2)
        return context.get_dummy_value()

    return types.none(types.intp), emit


@intrinsic
def move(
    typing: TypingContext,
    out: types.Type,
    o: types.Type,
    source: types.Type,
    s: types.Type,
    count: types.Type,
) -> Intrinsic:
    """`out[o:o + count] = source[s:s + count]`, for ranges that do not overlap."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        to = locate(context, builder, out, arguments[0], arguments[1], arguments[4])
        origin = locate(context, builder, source, *arguments[2:])
        itemsize = context.get_abi_sizeof(stored_type(context, out))
        cgutils.raw_memcpy(builder, to, origin, arguments[4], itemsize)
        return context.get_dummy_value()

    return types.none(out, types.intp, source, types.intp, types.intp), emit


@intrinsic
def move_row(
    typing: TypingContext,
    out: types.Type,
    o: types.Type,
    source: types.Type,
    s: types.Type,
    count: types.Type,
) -> Intrinsic:
    """`move`, with no call for a row of a few vectors."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        to = locate(context, builder, out, arguments[0], arguments[1], arguments[4])
        origin = locate(context, builder, source, *arguments[2:])
        to, origin = (builder.bitcast(pointer, ADDRESS) for pointer in (to, origin))
        size = Value(builder, arguments[4], "int64") * context.get_abi_sizeof(
            stored_type(context, out)
        )
        with builder.if_else(((size >= _MOVED_BYTES) & (size <= _LONGEST_ROW_BYTES)).ir) as (
            short,
            other,
        ):
            with (
                short,
                cgutils.for_range_slice(builder, I64(0), size.ir, I64(_MOVED_BYTES)) as (i, _),
            ):
                at = [size.of(i).at_most(size - _MOVED_BYTES).ir]
                cgutils.raw_memcpy(
                    builder, builder.gep(to, at), builder.gep(origin, at), I64(_MOVED_BYTES), 1
                )
            with other:
                cgutils.raw_memcpy(builder, to, origin, size.ir, 1)
        return context.get_dummy_value()

    return types.none(out, types.intp, source, types.intp, types.intp), emit


@intrinsic(prefer_literal=True)
def move_spaced(
    typing: TypingContext,
    count: types.Type,
    step: types.Type,
    out: types.Type,
    o: types.Type,
    source: types.Type,
    s: types.Type,
) -> Intrinsic:
    """`out[o:o + count] = source[s::step]`, by shuffles. It reads up to the next element wanted.

    LLVM would load them one by one. `count` and `step` are constants.
    """
    if not all(isinstance(each, types.IntegerLiteral) for each in (count, step)):
        return None
    n, span = count.literal_value, count.literal_value * step.literal_value

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        def pointer(kind: types.Type, place: Any, lanes: int) -> ir.Value:
            first = locate(context, builder, kind, place[0], place[1], I64(lanes))
            return builder.bitcast(first, ir.VectorType(first.type.pointee, lanes).as_pointer())

        whole = tag(builder, source, builder.load(pointer(source, arguments[4:], span), align=1))
        picked = _shuffle(builder, whole, whole, list(range(0, span, span // n)))
        tag(builder, out, builder.store(picked, pointer(out, arguments[2:4], n), align=1))
        return context.get_dummy_value()

    return types.none(count, step, out, types.intp, source, types.intp), emit


@intrinsic
def bytes_into_line(typing: TypingContext, buffer: types.Type, at: types.Type) -> Intrinsic:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        address = builder.ptrtoint(locate(context, builder, buffer, *arguments), I64)
        return builder.and_(address, I64(LINE_BYTES - 1))

    return types.intp(buffer, types.intp), emit


@intrinsic
def store_line(
    typing: TypingContext, out: types.Type, o: types.Type, source: types.Type, s: types.Type
) -> Intrinsic:
    """Write the cache line that starts at `out[o]` straight to memory, without first reading it.

    Other threads may not see it until `finish_stores`.
    """

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        line, count = ir.VectorType(I64, LINE_BYTES // 8).as_pointer(), I64(per_line(out.element))
        to, origin = (
            builder.bitcast(
                locate(context, builder, kind, arguments[k], arguments[k + 1], count), line
            )
            for kind, k in ((out, 0), (source, 2))
        )
        store = builder.store(builder.load(origin, align=1), to, align=LINE_BYTES)
        store.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))
        return context.get_dummy_value()

    return types.none(out, types.intp, source, types.intp), emit


@intrinsic
def finish_stores(typing: TypingContext) -> Intrinsic:
    def emit(context: BaseContext, builder: ir.IRBuilder, *_: object) -> ir.Value:
        builder.fence("seq_cst")
        return context.get_dummy_value()

    return types.none(), emit


@intrinsic(prefer_literal=True)
def transpose_square(
    typing: TypingContext,
    side: types.Type,
    out: types.Type,
    o: types.Type,
    out_row: types.Type,
    source: types.Type,
    s: types.Type,
    source_row: types.Type,
) -> Intrinsic:
    """`out[o + i * out_row + j] = source[s + j * source_row + i]` for `i, j < side`."""
    if not isinstance(side, types.IntegerLiteral):
        return None
    n = side.literal_value

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        vector = ir.VectorType(stored_type(context, out), n)

        def rows(
            kind: types.Type, buffer: ir.Value, first: ir.Value, pitch: ir.Value
        ) -> list[ir.Value]:
            starts = (builder.add(first, builder.mul(pitch, I64(i))) for i in range(n))
            pointers = (locate(context, builder, kind, buffer, at, I64(n)) for at in starts)
            return [builder.bitcast(pointer, vector.as_pointer()) for pointer in pointers]

        lines = [
            tag(builder, source, builder.load(p, align=1)) for p in rows(source, *arguments[4:])
        ]
        # Each round interleaves lines within 128-bit lanes, or swaps whole lanes: both are
        # single instructions on every SIMD machine.
        lane = min(n, 16 // context.get_abi_sizeof(vector.element))
        for _ in range(lane.bit_length() - 1):
            lines = [
                _shuffle(builder, lines[group + i], lines[group + i + lane // 2], picks)
                for group in range(0, n, lane)
                for i in range(lane // 2)
                for picks in _interleavings(n, lane)
            ]
        if lane < n:
            lines = [
                _shuffle(builder, lines[i], lines[i + lane], [*half, *(n + k for k in half)])
                for half in (range(lane), range(lane, n))
                for i in range(lane)
            ]
        for line, pointer in zip(lines, rows(out, *arguments[1:4]), strict=True):
            tag(builder, out, builder.store(line, pointer, align=1))
        return context.get_dummy_value()

    offsets = (types.intp, types.intp)
    return types.none(side, out, *offsets, source, *offsets), emit


def _interleavings(n: int, lane: int) -> list[list[int]]:
    """Shuffle masks that zip the low halves, then the high halves, of two vectors' lanes."""
    return [
        [first + half + k // 2 + n * (k % 2) for first in range(0, n, lane) for k in range(lane)]
        for half in (0, lane // 2)
    ]


def _shuffle(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, picks: list[int]) -> ir.Value:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, len(picks)), picks))


@intrinsic
def prefer_wide_vectors(typing: TypingContext) -> Intrinsic:
    """Let LLVM use AVX-512 in the calling loop. It repays only heavy arithmetic."""

    def emit(context: BaseContext, builder: ir.IRBuilder, *_: object) -> ir.Value:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return types.none(), emit


@intrinsic
def known_late(typing: TypingContext, count: types.Type, unknown: types.Type) -> Intrinsic:
    """A constant `count` that LLVM learns only when it comes to vectorise.

    It would first unroll a short loop into scalars. `unknown` is any word known only at run time.
    """

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        kind = ir.FunctionType(ir.IntType(1), [I64])
        is_constant = builder.module.declare_intrinsic("llvm.is.constant", [I64], kind)
        return builder.select(builder.call(is_constant, arguments[1:]), *arguments[::-1])

    return types.intp(types.intp, types.intp), emit
