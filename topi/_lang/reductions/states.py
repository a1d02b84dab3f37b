"""An aggregation made ready for one dtype, and its states in memory."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime.compiler import Function, inlined, named
from ..hints import Intrinsic
from ..maths.elements import I64
from ..maths.numba_types import value_type
from ..memory.buffer import Buffer, BufferType, emit_stack, load, reads, store, writes
from ..memory.strided_iterator import StridedIteratorType
from .aggregations import Aggregation, Elements, State
from .terms import FIRST_OPERAND, Term


@functools.cache
def _record(state: Elements) -> np.dtype:
    """Each field is a whole number of itself from the array's start, even a complex one."""
    sizes, offsets, end = [np.dtype(element).itemsize for element in state], [], 0
    for size in sizes:
        offsets.append(end + -end % size)
        end = offsets[-1] + size
    names, itemsize = [f"f{k}" for k in range(len(state))], end + -end % max(sizes)
    return np.dtype({"names": names, "formats": state, "offsets": offsets, "itemsize": itemsize})


class Reducer(NamedTuple):
    aggregation: Aggregation
    state: Elements
    result: str

    @property
    def accumulator(self) -> str:
        """The element that `step` takes terms in."""
        return self.state[0]

    @property
    def identity(self) -> State:
        return self.aggregation.identity(self.state)

    @property
    def record(self) -> np.dtype:
        """The dtype of an array of states."""
        return _record(self.state)

    @property
    def short_circuits(self) -> bool:
        """Whether the first term that changes the state decides the result."""
        combines = self.aggregation.combiner is not None
        return combines and self.accumulator == "bool" and self.aggregation.tie != "last"

    @property
    def stops_early(self) -> bool:
        """Whether a term can make the rest irrelevant: by a short circuit, or as the first NaN."""
        is_float = self.accumulator.startswith("float")
        ranks = self.aggregation.tie == "first" and self.aggregation.combiner is not None
        return self.short_circuits or (is_float and ranks)


def reducer_for(aggregation: Aggregation, terms: np.dtype, few: bool = False) -> Reducer:
    state = aggregation.state(terms.name, few)
    return Reducer(aggregation, state, aggregation.result_dtype(terms).name)


def signature(term: Term, reducer: Reducer) -> tuple[Any, ...]:
    """`out, operands, kept, reduced, chunk, partial, lo, hi`, for every reduction.

    With `partial`, `out` is an array of states and not of results.
    """
    iterator = StridedIteratorType(FIRST_OPERAND + len(term.operands))
    operands = types.Tuple([reads(element) for element in term.operands])
    sizes = types.intp, types.boolean, types.intp, types.intp
    return (writes(reducer.result), operands, iterator, iterator, *sizes)


def _state_type(reducer: Reducer) -> types.Type:
    return types.BaseTuple.from_types([value_type(element) for element in reducer.state])


def _fields(
    builder: ir.IRBuilder, reducer: Reducer, kind: types.Type, memory: ir.Value, at: ir.Value
) -> list[tuple[BufferType, ir.Value, ir.Value]]:
    """Emit the type, Buffer and offset of each field of state `at`, in a tile or an array."""
    if isinstance(kind, types.BaseTuple):
        buffers = cgutils.unpack_tuple(builder, memory, len(kind))
        return [(field, buffer, at) for field, buffer in zip(kind, buffers, strict=True)]
    record, places = reducer.record, []
    for k, element in enumerate(reducer.state):
        field, start = record.fields[f"f{k}"][:2]  # type: ignore[index]
        first = builder.mul(at, I64(record.itemsize // field.itemsize))
        offset = builder.add(first, I64(start // field.itemsize))
        places.append((BufferType(element, kind.role), memory, offset))
    return places


@functools.cache
def state_access(reducer: Reducer) -> tuple[Function, Function]:
    """Make `get(states, at)` and `put(states, at, state)`, for a tile or an array of states."""
    state = _state_type(reducer)

    @intrinsic
    def get(typing: TypingContext, states: types.Type, at: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            places = _fields(builder, reducer, states, *arguments)
            return context.make_tuple(builder, state, [load(context, builder, *p) for p in places])

        return state(states, types.intp), emit

    @intrinsic
    def put(
        typing: TypingContext, states: types.Type, at: types.Type, value: types.Type
    ) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            places = _fields(builder, reducer, states, *arguments[:2])
            for k, (kind, buffer, offset) in enumerate(places):
                field = builder.extract_value(arguments[2], k)
                store(context, builder, kind, buffer, offset, field, state[k])
            return context.get_dummy_value()

        return types.none(states, types.intp, state), emit

    return get, put


@functools.cache
def result_writer(reducer: Reducer) -> Function:
    """Make `write(out, at, state, terms, partial)`, which stores the result or else the state."""
    finish, (_, put) = reducer.aggregation.finish, state_access(reducer)

    def write(out: Buffer, at: int, state: State, terms: int, partial: bool) -> None:
        if partial:
            put(out, at, state)
        else:
            out[at] = finish(state, terms)

    return inlined(named(write, reducer))


@functools.cache
def tile_maker(reducer: Reducer, count: int) -> Function:
    """Make `new_tile()`: states on the stack, a Buffer for each field so that they fill vectors."""
    kinds = [BufferType(element, "shared") for element in reducer.state]
    tile = types.BaseTuple.from_types(kinds)

    @intrinsic
    def new_tile(typing: TypingContext) -> Intrinsic:
        def emit(context: BaseContext, builder: ir.IRBuilder, *_: object) -> ir.Value:
            buffers = [emit_stack(context, builder, kind, count) for kind in kinds]
            return context.make_tuple(builder, tile, buffers)

        return tile(), emit

    return new_tile
