"""Storing the chosen lanes of a vector with no gaps."""

import functools
from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime.compiler import Function, inlined, named
from ..._runtime.target import has_feature
from ..hints import Intrinsic
from ..maths.elements import I32, I64
from ..maths.values import splat
from .buffer import Buffer, locate
from .key_vectors import LANES, bit_count, lowest_bit, vector_at

# Up to this many elements are copied one by one sooner than all the lanes are shuffled.
_FEW_CHOSEN = 4


def _emit_compressed_store(
    builder: ir.IRBuilder, to: ir.Value, values: ir.Value, bits: ir.Value
) -> None:
    """AVX-512 compresses in a register, since doing so straight to memory is slow on some CPUs."""
    lane = ir.IntType(64 if values.type.element in (I64, ir.DoubleType()) else 32)
    values, count = builder.bitcast(values, ir.VectorType(lane, LANES)), 512 // lane.width
    vector, flags = ir.VectorType(lane, count), ir.VectorType(ir.IntType(1), count)

    def call(name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
        shape = ir.FunctionType(result, [value.type for value in values])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    for first in range(0, LANES, count):
        picks = ir.VectorType(I32, count)(list(range(first, first + count)))
        part, suffix = builder.shuffle_vector(values, values, picks), f"v{count}i{lane.width}"
        own = builder.trunc(builder.lshr(bits, I64(first)), ir.IntType(count))
        name = f"llvm.x86.avx512.mask.compress.{suffix}"
        compressed = call(name, vector, part, part, builder.bitcast(own, flags))
        kept = builder.ctpop(builder.zext(own, I64))
        leading = builder.trunc(builder.sub(builder.shl(I64(1), kept), I64(1)), own.type)
        target, mask = builder.bitcast(to, vector.as_pointer()), builder.bitcast(leading, flags)
        call(f"llvm.masked.store.{suffix}.p0", ir.VoidType(), compressed, target, I32(1), mask)
        to = builder.gep(to, [kept])


def _shuffle_table(module: ir.Module, count: int) -> ir.GlobalVariable:
    """For each choice among `count` lanes, the 32-bit words of those chosen, as bytes of a row."""
    words, rows = 8 // count, []
    for choice in range(1 << count):
        chosen = [word for word in range(8) if choice >> word // words & 1]
        rows.append(int.from_bytes(bytes(chosen), "little"))
    table = ir.ArrayType(I64, len(rows))(rows)
    return cgutils.global_constant(module, "topi_shuffles", table)


def _emit_shuffled_store(
    builder: ir.IRBuilder, to: ir.Value, values: ir.Value, bits: ir.Value
) -> None:
    """AVX2 looks a shuffle up. It stores whole vectors, since AMD's masked stores are slow."""
    count = 4 if values.type.element in (I64, ir.DoubleType()) else 8
    table, vector = _shuffle_table(builder.module, count), ir.VectorType(I32, 8)
    shape = ir.FunctionType(vector, [vector, vector])
    shuffle = cgutils.get_or_insert_function(builder.module, shape, "llvm.x86.avx2.permd")
    for first in range(0, LANES, count):
        picks = ir.VectorType(I32, count)(list(range(first, first + count)))
        part = builder.bitcast(builder.shuffle_vector(values, values, picks), vector)
        own = builder.and_(builder.lshr(bits, I64(first)), I64((1 << count) - 1))
        row = builder.load(builder.gep(table, [I64(0), own]))
        order = builder.zext(builder.bitcast(row, ir.VectorType(ir.IntType(8), 8)), vector)
        target = builder.bitcast(to, vector.as_pointer())
        builder.store(builder.call(shuffle, [part, order]), target, align=1)
        to = builder.gep(to, [builder.ctpop(own)])


@functools.cache
def compressor(element: str | None) -> Function:
    """Make `compress(out, o, data, at, bits, room)`, which returns the offset after what it wrote.

    It copies those of `LANES` elements whose bit is set, or with None writes their positions.
    It is quicker if it may spoil the rest of `room` elements from `o`.
    """
    copies = element is not None
    by_vectors = np.dtype(element or "int64").itemsize in (4, 8) and has_feature("avx2")
    is_masked = has_feature("avx512f")

    @intrinsic
    def compress_vectors(
        typing: TypingContext,
        out: types.Type,
        o: types.Type,
        data: types.Type,
        at: types.Type,
        bits: types.Type,
    ) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            target, start, source, first, chosen = arguments
            if copies:
                values = builder.load(vector_at(context, builder, data, source, first), align=1)
            else:
                places = ir.VectorType(I64, LANES)(list(range(LANES)))
                values = builder.add(splat(builder, first, LANES), places)
            written = builder.ctpop(chosen) if is_masked else I64(LANES)
            store = _emit_compressed_store if is_masked else _emit_shuffled_store
            store(builder, locate(context, builder, out, target, start, written), values, chosen)
            return context.get_dummy_value()

        return types.none(out, types.intp, data, types.intp, types.int64), emit

    def compress(out: Buffer, o: int, data: Buffer, at: int, bits: int, room: int) -> int:
        if by_vectors and (is_masked or (room >= LANES and bit_count(bits) > _FEW_CHOSEN)):
            compress_vectors(out, o, data, at, bits)
            return o + bit_count(bits)
        while bits:
            place = at + lowest_bit(bits)
            out[o], o, bits = data[place] if copies else place, o + 1, bits & bits - 1
        return o

    return inlined(named(compress, element))
