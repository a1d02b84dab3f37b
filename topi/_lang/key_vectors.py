"""Comparisons of a whole vector of keys at once."""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .._runtime.compiler import inlined, named
from .._runtime.pipeline import has_feature
from .buffer import Buffer, locate
from .elements import I32, I64, decode, value_type
from .keys import KeyType, as_key
from .values import Value, splat

LANES = 32


def _vector_at(context: Any, builder: Any, kind: Any, buffer: Any, at: Any) -> Any:
    first = locate(context, builder, kind, buffer, at, I64(LANES))
    return builder.bitcast(first, ir.VectorType(first.type.pointee, LANES).as_pointer())


def _loaded(context: Any, builder: Any, kind: Any, buffer: Any, at: Any) -> Value:
    stored = builder.load(_vector_at(context, builder, kind, buffer, at), align=1)
    return Value(builder, decode(builder, kind.element, stored), kind.element)


@functools.cache
def limit_tester(keys: KeyType) -> Any:
    """Make `within(data, at, limit)`: a bit for each of `LANES` keys that is at most `limit`."""

    @intrinsic
    def within(typing: Any, data: Any, at: Any, limit: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            found = as_key(keys, _loaded(context, builder, data, *arguments[:2]), keys.narrowest)
            flags = found <= found.of(splat(builder, arguments[2], LANES))
            return builder.zext(builder.bitcast(flags.ir, ir.IntType(LANES)), I64)

        return types.int64(data, types.intp, value_type(keys.narrowest)), emit

    return within


@intrinsic
def nonzero_bits(typing: Any, data: Any, at: Any) -> Any:
    """A bit for each of `LANES` elements that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = _loaded(context, builder, data, *arguments).to("bool")
        return builder.zext(builder.bitcast(flags.ir, ir.IntType(LANES)), I64)

    return types.int64(data, types.intp), emit


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, v: builder.cttz(v[0], cgutils.true_bit)


@intrinsic
def bit_count(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, v: builder.ctpop(*v)


def _emit_packed_store(builder: Any, to: Any, values: Any, bits: Any) -> None:
    """AVX-512 packs in a register, since packing straight to memory is slow on some CPUs."""
    lane = ir.IntType(64 if values.type.element in (I64, ir.DoubleType()) else 32)
    values, count = builder.bitcast(values, ir.VectorType(lane, LANES)), 512 // lane.width
    vector, flags = ir.VectorType(lane, count), ir.VectorType(ir.IntType(1), count)

    def call(name: str, result: Any, *values: Any) -> Any:
        shape = ir.FunctionType(result, [value.type for value in values])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    for first in range(0, LANES, count):
        picks = ir.VectorType(I32, count)(list(range(first, first + count)))
        part, suffix = builder.shuffle_vector(values, values, picks), f"v{count}i{lane.width}"
        own = builder.trunc(builder.lshr(bits, I64(first)), ir.IntType(count))
        name = f"llvm.x86.avx512.mask.compress.{suffix}"
        packed = call(name, vector, part, part, builder.bitcast(own, flags))
        kept = builder.ctpop(builder.zext(own, I64))
        leading = builder.trunc(builder.sub(builder.shl(I64(1), kept), I64(1)), own.type)
        target, mask = builder.bitcast(to, vector.as_pointer()), builder.bitcast(leading, flags)
        call(f"llvm.masked.store.{suffix}.p0", ir.VoidType(), packed, target, I32(1), mask)
        to = builder.gep(to, [kept])


@functools.cache
def packer(element: str | None) -> Any:
    """Make `pack(out, o, data, at, bits)`, which returns the offset after what it wrote.

    It copies those of `LANES` elements whose bit is set, or with None writes their positions.
    """
    copies = element is not None
    by_vectors = np.dtype(element or "int64").itemsize in (4, 8) and has_feature("avx512f")

    @intrinsic
    def pack_vectors(typing: Any, out: Any, o: Any, data: Any, at: Any, bits: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            target, start, source, first, chosen = arguments
            if copies:
                values = builder.load(_vector_at(context, builder, data, source, first), align=1)
            else:
                places = ir.VectorType(I64, LANES)(list(range(LANES)))
                values = builder.add(splat(builder, first, LANES), places)
            to = locate(context, builder, out, target, start, builder.ctpop(chosen))
            _emit_packed_store(builder, to, values, chosen)
            return context.get_dummy_value()

        return types.none(out, types.intp, data, types.intp, types.int64), emit

    def pack(out: Buffer, o: int, data: Buffer, at: int, bits: int) -> int:
        if by_vectors:
            pack_vectors(out, o, data, at, bits)
            return o + bit_count(bits)
        while bits:
            place = at + lowest_bit(bits)
            out[o], o, bits = data[place] if copies else place, o + 1, bits & bits - 1
        return o

    return inlined(named(pack, element))


@intrinsic
def rank_row(typing: Any, ranks: Any, tile: Any, row: Any, rows: Any) -> Any:
    """For each lane of a tile of keys, count the rows that sort before `row`, stably."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def keys_of(index: Any) -> Value:
            return _loaded(context, builder, tile, arguments[1], builder.mul(index, I64(LANES)))

        own = keys_of(arguments[2])
        total = cgutils.alloca_once_value(builder, own.like(0).ir)
        for span, precedes in (((I64(0), arguments[2]), own.__ge__), (arguments[2:], own.__gt__)):
            with cgutils.for_range_slice(builder, *span, I64(1)) as (index, _):
                so_far = own.of(builder.load(total))
                builder.store(precedes(keys_of(index)).pick(so_far + 1, so_far).ir, total)
        builder.store(
            builder.load(total), _vector_at(context, builder, ranks, arguments[0], I64(0)), align=1
        )
        return context.get_dummy_value()

    return types.none(ranks, tile, types.intp, types.intp), emit


@intrinsic
def order_pair(typing: Any, tile: Any, a: Any, b: Any) -> Any:
    """In each lane of a tile of numbers, put the lesser of two rows' in row `a`. None is NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [(tile, arguments[0], builder.mul(row, I64(LANES))) for row in arguments[1:]]
        x, y = (_loaded(context, builder, *row) for row in rows)
        for row, value in zip(rows, ((y < x).pick(y, x), (x > y).pick(x, y)), strict=True):
            builder.store(value.ir, _vector_at(context, builder, *row), align=1)
        return context.get_dummy_value()

    return types.none(tile, types.intp, types.intp), emit


@intrinsic
def hidden(typing: Any, word: Any) -> Any:
    """The same word, unknown to LLVM, which would turn a mask back into a branch."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", arguments, side_effect=False)

    return types.int64(types.int64), emit
