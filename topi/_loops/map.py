"""An elementwise expression. An iterator visits its results, then its arrays."""

from numba import types

from .._lang.maths.expression import MapExpression
from .._lang.memory.buffer import reads, writes
from .._lang.memory.stages import block_mapper, block_of, lanes_of
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    runs,
    shifted,
    specialised_steps,
)
from .._lang.reductions.terms import Operands
from .._runtime.compiler import Function, kernel


@kernel
def map_runs(expression: MapExpression) -> tuple[Function, tuple[types.Type, ...]]:
    """With `in_place`, an out may be exactly one of the arrays."""
    arrays = len(expression.results) + len(expression.arrays)
    map_block, steps_of = block_mapper(expression), specialised_steps((None,) * arrays)
    block, lanes = block_of(expression), lanes_of(expression)

    def loop(
        outs: Operands,
        operands: Operands,
        iterator: StridedIterator,
        in_place: bool,
        lo: int,
        hi: int,
    ) -> None:
        steps = steps_of(iterator)
        for count, offsets in runs(iterator, lo, hi):
            done = 0
            while done < count:
                length = count - done
                if length >= block + lanes:
                    length = block
                elif in_place and length > lanes:
                    length &= -lanes
                map_block(outs, operands, shifted(offsets, steps, done), steps, length)
                done += length

    outs = types.Tuple([writes(element) for element in expression.elements])
    operands = types.Tuple([reads(element) for element in expression.arrays])
    return loop, (
        outs,
        operands,
        StridedIteratorType(arrays),
        types.boolean,
        types.intp,
        types.intp,
    )
