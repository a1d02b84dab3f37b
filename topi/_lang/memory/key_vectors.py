"""Comparisons of a whole vector of keys at once."""

import functools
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
from ..maths.elements import I32, I64, decode
from ..maths.numba_types import value_type
from ..maths.values import Value, splat
from .buffer import locate
from .keys import KeyType, as_key

LANES = 32
NETWORK = 128


def vector_at(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, buffer: ir.Value, at: ir.Value
) -> ir.Value:
    first = locate(context, builder, kind, buffer, at, I64(LANES))
    return builder.bitcast(first, ir.VectorType(first.type.pointee, LANES).as_pointer())


def _loaded(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, buffer: ir.Value, at: ir.Value
) -> Value:
    stored = builder.load(vector_at(context, builder, kind, buffer, at), align=1)
    return Value(builder, decode(builder, kind.element, stored), kind.element)


@functools.cache
def limit_tester(keys: KeyType) -> Function:
    """Make `within(data, at, limit)`: a bit for each of `LANES` keys that is at most `limit`."""

    @intrinsic
    def within(
        typing: TypingContext, data: types.Type, at: types.Type, limit: types.Type
    ) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            found = as_key(keys, _loaded(context, builder, data, *arguments[:2]), keys.narrowest)
            flags = found <= found.of(splat(builder, arguments[2], LANES))
            return builder.zext(builder.bitcast(flags.ir, ir.IntType(LANES)), I64)

        return types.int64(data, types.intp, value_type(keys.narrowest)), emit

    return within


@intrinsic
def nonzero_bits(typing: TypingContext, data: types.Type, at: types.Type) -> Intrinsic:
    """A bit for each of `LANES` elements that is not zero."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        flags = _loaded(context, builder, data, *arguments).to("bool")
        return builder.zext(builder.bitcast(flags.ir, ir.IntType(LANES)), I64)

    return types.int64(data, types.intp), emit


@intrinsic
def lowest_bit(typing: TypingContext, bits: types.Type) -> Intrinsic:
    return types.int64(types.int64), lambda _, builder, __, v: builder.cttz(v[0], cgutils.true_bit)


@intrinsic
def bit_count(typing: TypingContext, bits: types.Type) -> Intrinsic:
    return types.int64(types.int64), lambda _, builder, __, v: builder.ctpop(*v)


@intrinsic
def rank_row(
    typing: TypingContext, ranks: types.Type, tile: types.Type, row: types.Type, rows: types.Type
) -> Intrinsic:
    """For each lane of a tile of keys, count the rows that sort before `row`, stably."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        def keys_of(index: ir.Value) -> Value:
            return _loaded(context, builder, tile, arguments[1], builder.mul(index, I64(LANES)))

        own = keys_of(arguments[2])
        total = cgutils.alloca_once_value(builder, own.like(0).ir)
        for span, precedes in (((I64(0), arguments[2]), own.__ge__), (arguments[2:], own.__gt__)):
            with cgutils.for_range_slice(builder, *span, I64(1)) as (index, _):
                so_far = own.of(builder.load(total))
                builder.store(precedes(keys_of(index)).pick(so_far + 1, so_far).ir, total)
        builder.store(
            builder.load(total), vector_at(context, builder, ranks, arguments[0], I64(0)), align=1
        )
        return context.get_dummy_value()

    return types.none(ranks, tile, types.intp, types.intp), emit


@intrinsic
def order_pair(typing: TypingContext, tile: types.Type, a: types.Type, b: types.Type) -> Intrinsic:
    """In each lane of a tile of numbers, put the lesser of two rows' in row `a`. None is NaN."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        rows = [(tile, arguments[0], builder.mul(row, I64(LANES))) for row in arguments[1:]]
        x, y = (_loaded(context, builder, *row) for row in rows)
        for row, value in zip(rows, ((y < x).pick(y, x), (x > y).pick(x, y)), strict=True):
            builder.store(value.ir, vector_at(context, builder, *row), align=1)
        return context.get_dummy_value()

    return types.none(tile, types.intp, types.intp), emit


@intrinsic
def sort_network(typing: TypingContext, piece: types.Type) -> Intrinsic:
    """Sort `NETWORK` signed integers in registers, by a bitonic network."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        def shuffled(a: Any, b: Any, picks: list[int]) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(I32, NETWORK)(picks))

        first = locate(context, builder, piece, arguments[0], I64(0), I64(NETWORK))
        whole = builder.bitcast(first, ir.VectorType(first.type.pointee, NETWORK).as_pointer())
        own, lanes = builder.load(whole, align=1), range(NETWORK)
        for level in range(NETWORK.bit_length() - 1):
            for bit in range(level, -1, -1):
                flips = (2 << bit) - 1 if bit == level else 1 << bit
                other = shuffled(own, own, [lane ^ flips for lane in lanes])
                less = builder.icmp_signed("<", own, other)
                low, high = builder.select(less, own, other), builder.select(less, other, own)
                own = shuffled(low, high, [lane + NETWORK * (lane >> bit & 1) for lane in lanes])
        builder.store(own, whole, align=1)
        return context.get_dummy_value()

    return types.none(piece), emit


@intrinsic
def hidden(typing: TypingContext, word: types.Type) -> Intrinsic:
    """The same word, unknown to LLVM, which would turn a mask back into a branch."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", arguments, side_effect=False)

    return types.int64(types.int64), emit
