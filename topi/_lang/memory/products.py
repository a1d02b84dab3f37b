"""Sums of products that stay in vector registers: the inner loops of convolution."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime.compiler import Function
from ..._runtime.target import vector_bytes
from ..hints import Intrinsic
from ..maths.elements import I32, I64
from ..maths.values import Value, splat
from .buffer import locate
from .moves import emit_prefetch
from .short_rows import row_pointer

# A block of results is this many rows by two vectors, which fills the registers but for operands.
ROWS = 6 if vector_bytes() == 32 else 8

# Terms that are summed before they join a total. That bounds the error, and their weights stay in
# the nearest cache.
SUMMED_TERMS = 192

# Vectors that take each tap together. Fewer would wait for each other's additions.
ABREAST = 8

LISTED = 8  # Addresses for each term of `weigh_block`, which make whole vectors.

LONGEST_RUN = 3  # Of taps that share their terms. Their weights take the other registers.


def lanes_for(element: str) -> int:
    return vector_bytes() // np.dtype(element).itemsize


class _ProductMemory:
    """A Buffer, while code is emitted."""

    def __init__(
        self, context: BaseContext, builder: ir.IRBuilder, kind: types.Type, buffer: ir.Value
    ) -> None:
        self._own = (context, builder, kind, buffer)
        self._builder = builder
        self._element = kind.element

    def number(self, at: Value, lanes: int = 0) -> Value:
        one = self._builder.load(locate(*self._own, at.ir, I64(1)))
        return at.of(splat(self._builder, one, lanes) if lanes else one, self._element)

    def vector(self, at: Value, lanes: int, step: int = 1) -> Value:
        whole = self._builder.load(row_pointer(*self._own, at.ir, lanes * step), align=1)
        picks = ir.VectorType(I32, lanes)(list(range(0, lanes * step, step)))
        return at.of(self._builder.shuffle_vector(whole, whole, picks), self._element)

    def spread(self, at: Value, lanes: int, step: Value) -> Value:
        vector = self.number(at, lanes)
        for lane in range(1, lanes):
            one = self.number(at + step * lane).ir
            vector = vector.of(self._builder.insert_element(vector.ir, one, I32(lane)))
        return vector

    def fetch(self, at: Value) -> None:
        emit_prefetch(self._builder, locate(*self._own, at.ir), 2)

    def put(self, at: Value, vector: Value) -> None:
        self._builder.store(vector.ir, row_pointer(*self._own, at.ir, vector.lanes), align=1)

    def from_on(self, at: Value) -> "_ProductMemory":
        """With its own address, so that each use needs only one more register."""
        context, builder, kind, buffer = self._own
        origin = builder.bitcast(locate(*self._own, at.ir), buffer.type.elements[0])
        return _ProductMemory(context, builder, kind, builder.insert_value(buffer, origin, 0))


class _Sum:
    def __init__(self, first: Value) -> None:
        self._like, self._slot = first, cgutils.alloca_once(first.builder, first.ir.type)
        self.set(first)

    def get(self) -> Value:
        return self._like.of(self._like.builder.load(self._slot))

    def set(self, value: Value) -> None:
        value.builder.store(value.ir, self._slot)

    def add(self, a: Value, b: Value) -> None:
        self.set(a.times_plus(b, self.get()) if a.kind == "f" else a * b + self.get())


def _opened(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Sequence[ir.Value]
) -> list[Any]:
    """From a tuple of Buffers and one of integers."""
    buffers, numbers = (cgutils.unpack_tuple(builder, each) for each in arguments)
    memories = (
        _ProductMemory(context, builder, *pair)
        for pair in zip(signature.args[0], buffers, strict=True)
    )
    return [*memories, *(Value(builder, each, "int64") for each in numbers)]


@functools.cache
def block_multiplier(vectors: int) -> Function:
    """Make `multiply_block(buffers, numbers)`, for `ROWS` by so many vectors.

    It is `c[to + r * pitch + j] = start[at + r * step + j] + sum(a[rows[r] + terms[k]] * b[k, j])`.

    `buffers` are `c, start, a, b, table`. `numbers` are `to, pitch, at, step`; where `a`, `b`, the
    rows and the terms begin, the last two in `table`; the count of terms; and how far on the next
    `b` is, which is fetched meanwhile.
    """

    @intrinsic
    def multiply_block(
        typing: TypingContext, buffers: types.Type, numbers: types.Type
    ) -> Intrinsic:
        lanes = lanes_for(buffers[0].element)
        panel = vectors * lanes

        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            c, start, a, b, table, *rest = _opened(context, builder, signature, arguments)
            to, pitch, at, step, a_at, b_at, rows, terms, count, ahead = rest
            own = [a.from_on(a_at + table.number(rows + r)) for r in range(ROWS)]
            places = [(r, j) for r in range(ROWS) for j in range(0, panel, lanes)]
            zero = b.vector(b_at, lanes).like(0)
            sums = {place: _Sum(zero) for place in places}
            with cgutils.for_range(builder, count.ir) as loop:
                k = count.of(loop.index)
                term = table.number(terms + k)
                b.fetch(b_at + ahead + k * panel)
                row = {j: b.vector(b_at + k * panel + j, lanes) for j in range(0, panel, lanes)}
                for r, j in places:
                    sums[r, j].add(own[r].number(term, lanes), row[j])
            for r, j in places:
                c.put(to + pitch * r + j, sums[r, j].get() + start.vector(at + step * r + j, lanes))
            return context.get_dummy_value()

        return types.none(buffers, types.UniTuple(types.intp, 10)), emit

    return multiply_block


@intrinsic
def weigh_block(typing: TypingContext, buffers: types.Type, numbers: types.Type) -> Intrinsic:
    """`c[to + r * pitch + j] = bias[at + j] + sum(a[k, r][lane + j] * b[at + k * step + j])`.

    `buffers` are `c, bias, b`, and the addresses `a`. `numbers` are `to, pitch, at, step, lane` and
    the count of terms.
    """
    lanes = lanes_for(buffers[0].element)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        c, bias, b, addresses, *rest = _opened(context, builder, signature, arguments)
        to, pitch, at, step, lane, count = rest
        places = [(r, j) for r in range(ROWS) for j in (0, lanes)]
        sums = {(r, j): _Sum(bias.vector(at + j, lanes)) for r, j in places}
        with cgutils.for_range(builder, count.ir) as loop:
            k = count.of(loop.index)
            weights = {j: b.vector(at + k * step + j, lanes) for j in (0, lanes)}
            for r, j in places:
                address = addresses.number(k * LISTED + r) + (lane + j) * (weights[j].bits // 8)
                pointer = builder.inttoptr(address.ir, weights[j].ir.type.as_pointer())
                sums[r, j].add(weights[j].of(builder.load(pointer, align=1)), weights[j])
        for r, j in places:
            c.put(to + pitch * r + j, sums[r, j].get())
        return context.get_dummy_value()

    return types.none(buffers, types.UniTuple(types.intp, 6)), emit


def _add_taps(
    sums: list[_Sum], terms: Any, weight: Any, table: _ProductMemory, at: Value, run: int
) -> None:
    """A run of taps lie as far apart as the results do, so each vector of terms serves them all."""
    tap = table.number(at)
    factors = [weight(table.number(at + (1 + k))) for k in range(run)]
    for k in range(ABREAST + run - 1):
        vector = terms(k, tap)
        for each, factor in ((k - j, factors[j]) for j in range(run) if 0 <= k - j < ABREAST):
            sums[each].add(vector, factor)


@functools.cache
def tap_summer(step: int, has_channels: bool) -> Any:
    """Make a function that gives `ABREAST` vectors, each a bias plus weighted taps of a tile.

    Its buffers are `found, tile, weights, table`. Its numbers are where the bias is; the first
    vector's source, and the step to the next; where `table` has their targets; where it lists the
    places of the parts, and where that list ends; and the lanes' `step`, if that is compiled as 0.

    A part is the length of its runs and its own end, and then a tap's offset and the places of the
    weights for each run. With `has_channels`, each lane has a weight of its own.
    """

    @intrinsic
    def sum_taps(typing: TypingContext, buffers: types.Type, numbers: types.Type) -> Intrinsic:
        lanes = lanes_for(buffers[0].element)

        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            found, tile, weights, table, *rest = _opened(context, builder, signature, arguments)
            bias, source, down, targets, parts, end, apart = rest
            rows = [tile.from_on(source + down * k) for k in range(ABREAST + LONGEST_RUN - 1)]

            def terms(k: int, tap: Value) -> Value:
                return (
                    rows[k].vector(tap, lanes, step) if step else rows[k].spread(tap, lanes, apart)
                )

            def weight(at: Any) -> Value:
                return (weights.vector if has_channels else weights.number)(bias + at, lanes)

            totals = [_Sum(weight(0)) for _ in range(ABREAST)]
            with cgutils.for_range_slice(builder, parts.ir, end.ir, I64(1)) as (index, _):
                part, sums = table.number(end.of(index)), [_Sum(x.get().like(0)) for x in totals]
                for run in range(1, LONGEST_RUN + 1):
                    own = (part + 2).ir, table.number(part + 1).ir, I64(run + 1)
                    with (
                        builder.if_then(table.number(part).equals(run).ir),
                        cgutils.for_range_slice(builder, *own) as (at, _),
                    ):
                        _add_taps(sums, terms, weight, table, end.of(at), run)
                for total, each in zip(totals, sums, strict=True):
                    total.set(total.get() + each.get())
            for k, total in enumerate(totals):
                found.put(table.number(targets + k), total.get())
            return context.get_dummy_value()

        return types.none(buffers, types.UniTuple(types.intp, 7)), emit

    return sum_taps
