"""An expression over one block of a run, a whole vector at a time.

An array that is not contiguous there passes through a *stage* on the stack. So the expression is
emitted once, and one kernel serves every size and stride.
"""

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
from ..._runtime.target import vector_bytes
from ..hints import Intrinsic
from ..maths.elements import I32, I64, decode, encode
from ..maths.expression import MapExpression
from ..maths.numba_types import storage_type
from ..maths.operations import is_long_chain, kind_of
from ..maths.scalars import from_parts
from ..maths.values import Value, splat
from .buffer import ADDRESS, BufferType, emit_stack, locate
from .moves import LINE_BYTES, emit_prefetch

# Fetching this far ahead keeps memory busy during arithmetic. Further wastes more at the end of
# each run ("tanh", "where").
_AHEAD_BYTES = 2048
_STAGES_BYTES = 1 << 14  # All of them together stay in the nearest cache.

# A broadcast array is one vector, read at a masked index. Each mask takes two registers, so with
# more arrays it is quicker to write a broadcast out, and have one index for all ("flux").
_MOST_MASKED = 3


# So short an expression takes a cache line at a time. On narrow vectors that is two chains, which
# hide each other's latency, with registers to spare ("tanh").
_MOST_DOUBLED_STEPS = 6


def lanes_of(expression: MapExpression) -> int:
    is_short = len(expression.steps) <= _MOST_DOUBLED_STEPS
    lines = 1 + (is_long_chain(expression.cost) and kind_of(expression.elements[0]) == "f")
    return (lines * LINE_BYTES if is_short else vector_bytes()) // expression.widest


def block_of(expression: MapExpression) -> int:
    elements = expression.arrays + expression.elements
    row = sum(getattr(storage_type(element), "bitwidth", 8) for element in elements) // 8
    return max(_STAGES_BYTES // row // lanes_of(expression), 1) * lanes_of(expression)


def _mover(module: ir.Module, pointer: ir.Type) -> ir.Value:
    """A function `move(to, to_step, origin, origin_step, count)`, shared by the whole module."""
    name = "topi_move_" + "".join(filter(str.isalnum, str(pointer.pointee)))
    if name in module.globals:
        return module.globals[name]
    shape = ir.FunctionType(ir.VoidType(), [pointer, I64, pointer, I64, I64])
    function = ir.Function(module, shape, name)
    function.linkage = "internal"
    for attribute in ("noinline", "optsize", "minsize"):  # Vectorised, it is long and slow.
        function.attributes.add(attribute)
    builder = ir.IRBuilder(function.append_basic_block())
    to, to_step, origin, origin_step, count = function.args
    grouped = builder.and_(count, I64(-4))
    for start, stop, group in ((I64(0), grouped, 4), (grouped, count, 1)):
        with cgutils.for_range_slice(builder, start, stop, I64(group)) as (first, _):
            for i in (builder.add(first, I64(k)) for k in range(group)):
                value = builder.load(builder.gep(origin, [builder.mul(i, origin_step)]), align=1)
                builder.store(value, builder.gep(to, [builder.mul(i, to_step)]), align=1)
    builder.ret_void()
    return function


def _shuffled(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, places: Any) -> ir.Value:
    order = list(places)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(order))(order))


def _load(builder: ir.IRBuilder, pointer: ir.Value, lanes: int) -> ir.Value:
    """Emit a vector, or for complex numbers one of real parts and one of imaginary parts."""
    parts = getattr(pointer.type.pointee, "elements", [pointer.type.pointee])
    vector = ir.VectorType(parts[0], len(parts) * lanes)
    loaded = builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)
    if len(parts) == 1:
        return loaded
    return from_parts(
        builder, [_shuffled(builder, loaded, loaded, range(k, 2 * lanes, 2)) for k in range(2)]
    )


def _store(builder: ir.IRBuilder, value: ir.Value, pointer: ir.Value) -> None:
    if isinstance(value.type, ir.LiteralStructType):
        real, imaginary = (builder.extract_value(value, k) for k in range(2))
        lanes = real.type.count
        value = _shuffled(
            builder, real, imaginary, (k // 2 + k % 2 * lanes for k in range(2 * lanes))
        )
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


class _StagePlace:
    """Where one array's block lies: in the array, or on its stage."""

    def __init__(
        self,
        context: BaseContext,
        kind: BufferType,
        buffer: ir.Value,
        at: Value,
        step: Value,
        length: Value,
        expression: MapExpression,
    ) -> None:
        builder = self._builder = at.builder
        self._element, self._lanes = kind.element, lanes_of(expression)
        self._step, self._length = step, length
        self._masks = len(expression.arrays) <= _MOST_MASKED
        locate(context, builder, kind, buffer, (at + step * (length - 1)).ir, I64(1))
        self._first = locate(context, builder, kind, buffer, at.ir, I64(1))
        shared = BufferType(kind.element, "shared")
        stage = emit_stack(context, builder, shared, block_of(expression) + 2 * self._lanes)
        self._stage = locate(context, builder, shared, stage, I64(0))
        self._staged = (step.differs(1) | (length < self._lanes)).ir
        self._start = builder.select(self._staged, self._stage, self._first)

    def _move(self, *arguments: ir.Value) -> None:
        self._builder.call(
            _mover(self._builder.module, self._first.type), [*arguments, self._length.ir]
        )

    def in_lanes(self, scalar: ir.Value) -> ir.Value:
        return splat(self._builder, scalar, self._lanes)

    def fill_stage(self) -> None:
        builder = self._builder
        with builder.if_then(self._staged):
            # One vector also fills a short block's spare lanes.
            first, moves = self.in_lanes(builder.load(self._first, align=1)), self._step.differs(0)
            filled = I64(1) if self._masks else builder.select(moves.ir, I64(1), self._length.ir)
            with cgutils.for_range_slice(builder, I64(0), filled, I64(self._lanes)) as (i, _):
                _store(builder, first, builder.gep(self._stage, [i]))
            with builder.if_then(moves.ir):
                self._move(self._stage, I64(1), self._first, self._step.ir)

    def empty_stage(self) -> None:
        with self._builder.if_then(self._staged):
            self._move(self._first, self._step.ir, self._stage, I64(1))

    def fetch_ahead(self, i: Value) -> None:
        bytes_ahead = self._builder.bitcast(self._builder.gep(self._start, [i.ir]), ADDRESS)
        emit_prefetch(self._builder, self._builder.gep(bytes_ahead, [I64(_AHEAD_BYTES)]))

    def read(self, i: Value) -> ir.Value:
        at = i & -self._step.differs(0).to("int64") if self._masks else i
        pointer = self._builder.gep(self._start, [at.ir])
        return decode(self._builder, self._element, _load(self._builder, pointer, self._lanes))

    def write(self, i: Value, value: ir.Value) -> None:
        stored = encode(self._builder, self._element, value)
        _store(self._builder, stored, self._builder.gep(self._start, [i.ir]))


@functools.cache
def block_mapper(expression: MapExpression) -> Function:
    """Make `map_block(outs, operands, offsets, steps, length)`.

    `length` is below `block_of + lanes_of`. If it is not a whole number of vectors, the last one
    overlaps the one before. So an out that is also an operand needs whole vectors, or below one.
    """
    lanes = lanes_of(expression)
    per_line = LINE_BYTES // expression.widest
    # One cheap step leaves the CPU free to fetch by itself, and asking would double its time.
    fetches = expression.cost > 1 or len(expression.arrays) > 2

    @intrinsic
    def map_block(
        typing: TypingContext,
        outs: types.Type,
        operands: types.Type,
        offsets: types.Type,
        steps: types.Type,
        _: types.Type,
    ) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            targets, sources, *geometry = (
                cgutils.unpack_tuple(builder, value, len(kind))
                for value, kind in zip(arguments[:4], signature.args, strict=False)
            )
            length = Value(builder, arguments[4], "int64")
            arrays = zip((*outs, *operands), targets + sources, *geometry, strict=False)
            places = [
                _StagePlace(
                    context, kind, buffer, length.of(at), length.of(step), length, expression
                )
                for kind, buffer, at, step in arrays
            ]
            written, read = places[: len(outs)], places[len(outs) :]
            for place in read:
                place.fill_stage()
            last = (length - lanes).at_least(0)
            with cgutils.for_range_slice(builder, I64(0), length.ir, I64(lanes)) as (index, _):
                i = length.of(index).at_most(last)
                with builder.if_then(builder.not_((length.of(index) & per_line - 1).differs(0).ir)):
                    for place in places * fetches:
                        place.fetch_ahead(i)
                values = expression.emit(builder, lambda k: read[k].read(i))
                for place, value in zip(written, values, strict=True):
                    place.write(i, value)
            for place in written:
                place.empty_stage()
            return context.get_dummy_value()

        return types.none(outs, operands, offsets, steps, types.intp), emit

    return map_block
