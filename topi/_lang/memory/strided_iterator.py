"""`StridedIterator`: a loop nest of any depth over several arrays at once, given as data.

    for count, (o, s) in runs(iterator, lo, hi):

visits positions `lo` to `hi` of the nest, one stretch of the innermost loop at a time, with each
array's offset at the start of that stretch. `steps(iterator)` gives the innermost strides.

The int64 table behind it is `rank, size, *origins`, then `extent, *strides` for each loop from
the innermost out. `topi._args.folding.iterator_table` writes it.
"""

import functools
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import NativeValue, intrinsic, lower_builtin, models, register_model, unbox

from ..._runtime.compiler import Function
from ..hints import Intrinsic
from ..maths.elements import I64
from .buffer import tag, unbox_array

Offsets = tuple[int, ...]
StrideSpecialisation = tuple[int | None, ...]

_MAX_RANK = 66  # NumPy's 64, one loop over an item's bytes and one over chunks.
_WORDS = types.CPointer(types.int64)


class StridedIterator:
    """As compiled code sees it: only the intrinsics here look inside."""


def offsets_type(arrays: int) -> types.Type:
    return types.UniTuple(types.intp, arrays)


class StridedIteratorType(types.Type):
    def __init__(self, arrays: int, role: str = "input") -> None:
        self.arrays, self.role = arrays, role
        super().__init__(f"{role}_iterator{arrays}")


class _RunsType(types.SimpleIteratorType):
    def __init__(self, iterator: StridedIteratorType) -> None:
        self.iterator = iterator
        super().__init__(
            f"runs_{iterator}", types.Tuple([types.intp, offsets_type(iterator.arrays)])
        )


@register_model(StridedIteratorType)
class _IteratorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: StridedIteratorType) -> None:
        super().__init__(manager, kind, I64.as_pointer())


@register_model(_RunsType)
class _RunsModel(models.StructModel):
    def __init__(self, manager: DataModelManager, kind: _RunsType) -> None:
        # `cursor` is (positions left, innermost position, *offsets). It is apart from `counters`,
        # which is subscripted at run time, so that it can live in registers.
        members = [(name, _WORDS) for name in ("table", "cursor", "counters")]
        super().__init__(manager, kind, members)


@unbox(StridedIteratorType)
def _unbox_table(kind: StridedIteratorType, table: ir.Value, c: Any) -> NativeValue:
    origin = c.builder.extract_value(unbox_array(kind, table, c).value, 0)
    return NativeValue(c.builder.bitcast(origin, I64.as_pointer()))


@intrinsic(prefer_literal=True)
def as_iterator(typing: TypingContext, table: types.Type, arrays: types.Type) -> Intrinsic:
    """View an int64 Buffer as the StridedIterator of a constant number of arrays."""
    if not isinstance(arrays, types.IntegerLiteral):
        return None

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.bitcast(builder.extract_value(arguments[0], 0), I64.as_pointer())

    return StridedIteratorType(arrays.literal_value, "shared")(table, arrays), emit


def _words(
    builder: ir.IRBuilder, kind: StridedIteratorType, table: ir.Value, first: ir.Value, count: int
) -> list[ir.Value]:
    places = (builder.gep(table, [builder.add(first, I64(k))]) for k in range(count))
    return [tag(builder, kind, builder.load(place)) for place in places]


def _loop(
    builder: ir.IRBuilder, kind: StridedIteratorType, table: ir.Value, depth: ir.Value
) -> list[ir.Value]:
    """Emit `extent, *strides` of one loop."""
    first = builder.add(builder.mul(depth, I64(kind.arrays + 1)), I64(kind.arrays + 2))
    return _words(builder, kind, table, first, kind.arrays + 1)


def _slots(builder: ir.IRBuilder, kind: StridedIteratorType, cursor: ir.Value) -> list[ir.Value]:
    return [builder.gep(cursor, [I64(slot)]) for slot in range(kind.arrays + 2)]


def _move(
    builder: ir.IRBuilder, offsets: list[ir.Value], strides: list[ir.Value], times: ir.Value
) -> None:
    for offset, stride in zip(offsets, strides, strict=True):
        builder.store(builder.add(builder.load(offset), builder.mul(stride, times)), offset)


@intrinsic
def size(typing: Any, iterator: StridedIteratorType) -> Any:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return _words(builder, iterator, arguments[0], I64(1), 1)[0]

    return types.intp(iterator), emit


@intrinsic
def outermost(typing: TypingContext, iterator: StridedIteratorType) -> Intrinsic:
    """The extent and strides of the outermost loop."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        (rank,) = _words(builder, iterator, arguments[0], I64(0), 1)
        extent, *strides = _loop(builder, iterator, arguments[0], builder.sub(rank, I64(1)))
        fields = [extent, cgutils.pack_array(builder, strides)]
        return context.make_tuple(builder, signature.return_type, fields)

    return types.Tuple([types.intp, offsets_type(iterator.arrays)])(iterator), emit


@functools.cache
def specialised_steps(specialised_strides: StrideSpecialisation) -> Function:
    """Make `steps(iterator)`, with each specialised stride as a compile-time constant."""

    @intrinsic
    def steps(typing: TypingContext, iterator: StridedIteratorType) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            _, *strides = _loop(builder, iterator, arguments[0], I64(0))
            chosen = (
                s if p is None else I64(p)
                for s, p in zip(strides, specialised_strides, strict=True)
            )
            return cgutils.pack_array(builder, list(chosen))

        return offsets_type(iterator.arrays)(iterator), emit

    return steps


@intrinsic
def shifted(
    typing: TypingContext, offsets: types.Type, steps: types.Type, times: types.Type
) -> Intrinsic:
    """`offsets + steps * times`, for tuples."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        pairs = zip(*(cgutils.unpack_tuple(builder, t) for t in arguments[:2]), strict=True)
        moved = [builder.add(at, builder.mul(step, arguments[2])) for at, step in pairs]
        return cgutils.pack_array(builder, moved)

    return offsets(offsets, steps, types.intp), emit


def _scratch(builder: ir.IRBuilder, words: int) -> ir.Value:
    with builder.goto_entry_block():
        return builder.bitcast(builder.alloca(ir.ArrayType(I64, words)), I64.as_pointer())


def _seek(
    builder: ir.IRBuilder,
    kind: StridedIteratorType,
    table: ir.Value,
    cursor: ir.Value,
    counters: ir.Value,
    lo: ir.Value,
    hi: ir.Value,
) -> None:
    """Emit the start of a visit to positions `lo` to `hi`."""
    left, column, *offsets = _slots(builder, kind, cursor)
    rank, _, *origins = _words(builder, kind, table, I64(0), kind.arrays + 2)
    for offset, origin in zip(offsets, origins, strict=True):
        builder.store(origin, offset)
    builder.store(builder.sub(hi, lo), left)
    rest = cgutils.alloca_once_value(builder, lo)
    with cgutils.for_range(builder, rank) as loop:
        counter = builder.gep(counters, [loop.index])
        builder.store(I64(0), counter)
        with builder.if_then(builder.icmp_signed(">", builder.load(rest), I64(0))):
            extent, *strides = _loop(builder, kind, table, loop.index)
            digit = builder.urem(builder.load(rest), extent)
            builder.store(builder.udiv(builder.load(rest), extent), rest)
            builder.store(digit, counter)
            _move(builder, offsets, strides, digit)
    builder.store(builder.load(counters), column)


def _advance(
    builder: ir.IRBuilder,
    kind: StridedIteratorType,
    table: ir.Value,
    cursor: ir.Value,
    counters: ir.Value,
) -> list[ir.Value]:
    """Emit the next `count, offsets`, and step past them."""
    left, column, *offsets = _slots(builder, kind, cursor)
    extent, *strides = _loop(builder, kind, table, I64(0))
    remaining, skipped = builder.load(left), builder.load(column)
    rest_of_run = builder.sub(extent, skipped)
    continues = builder.icmp_signed("<", rest_of_run, remaining)
    count = builder.select(continues, rest_of_run, remaining)
    starts = cgutils.pack_array(builder, [builder.load(offset) for offset in offsets])
    builder.store(builder.sub(remaining, count), left)
    with builder.if_then(continues):
        _move(builder, offsets, strides, builder.neg(skipped))
        builder.store(I64(0), column)
        _carry(builder, kind, table, counters, offsets)
    return [count, starts]


@intrinsic
def runs(
    typing: TypingContext, iterator: StridedIteratorType, lo: types.Type, hi: types.Type
) -> Intrinsic:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        state = [arguments[0], _scratch(builder, iterator.arrays + 2), _scratch(builder, _MAX_RANK)]
        _seek(builder, iterator, *state, *arguments[1:])
        return cgutils.make_anonymous_struct(builder, state)

    return _RunsType(iterator)(iterator, types.intp, types.intp), emit


@lower_builtin("iternext", _RunsType)
@iternext_impl(RefType.UNTRACKED)
def _next_run(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    arguments: Sequence[ir.Value],
    result: Any,
) -> None:
    kind = signature.args[0]
    table, cursor, counters = (builder.extract_value(arguments[0], field) for field in range(3))
    result.set_valid(builder.icmp_signed(">", builder.load(cursor), I64(0)))
    run = _advance(builder, kind.iterator, table, cursor, counters)
    result.yield_(context.make_tuple(builder, kind.yield_type, run))


def _carry(
    builder: ir.IRBuilder,
    kind: StridedIteratorType,
    table: ir.Value,
    counters: ir.Value,
    offsets: list[ir.Value],
) -> None:
    """Emit one tick of the outer loops, as on an odometer."""
    depth = cgutils.alloca_once_value(builder, I64(1))
    tick, wrap, done = (builder.append_basic_block(name) for name in ("tick", "wrap", "done"))
    builder.branch(tick)
    builder.position_at_end(tick)
    extent, *strides = _loop(builder, kind, table, builder.load(depth))
    counter = builder.gep(counters, [builder.load(depth)])
    digit = builder.add(builder.load(counter), I64(1))
    builder.store(digit, counter)
    _move(builder, offsets, strides, I64(1))
    builder.cbranch(builder.icmp_signed("<", digit, extent), done, wrap)
    builder.position_at_end(wrap)
    builder.store(I64(0), counter)
    _move(builder, offsets, strides, builder.neg(extent))
    builder.store(builder.add(builder.load(depth), I64(1)), depth)
    builder.branch(tick)
    builder.position_at_end(done)
