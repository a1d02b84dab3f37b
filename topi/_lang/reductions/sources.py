"""The terms of a group reduction: an array's slices, perhaps picked by indices and weighted.

Its iterators visit (result, column number, data), and then any weights. `columns` covers the axes
that are kept. `along` has one loop, whose steps lead from a group or a position to the next.
"""

import functools
from typing import NamedTuple

from numba import types

from ..._runtime.compiler import Function, inlined, named
from ..memory.buffer import Buffer, reads, writes
from ..memory.strided_iterator import Offsets, StridedIteratorType, StrideSpecialisation, shifted
from .tallies import Tally, tallying
from .terms import FIRST_OPERAND, Term, term_reader

# The operands, the indices and a leap: index `k` picks the data at `k * leap`.
Arrays = tuple[tuple[Buffer, ...], Buffer, int]


class TermSource(NamedTuple):
    term: Term
    indexed: bool
    across: StrideSpecialisation
    down: StrideSpecialisation

    @property
    def arrays_type(self) -> types.Type:
        operands = types.Tuple([reads(element) for element in self.term.operands])
        return types.Tuple([operands, reads("int64"), types.intp])

    @property
    def iterator_type(self) -> StridedIteratorType:
        return StridedIteratorType(FIRST_OPERAND + len(self.term.operands))


def results_types(tally: Tally) -> tuple[types.Type, types.Type]:
    """`outs, fills`."""
    elements = [member.result for member in tally.members]
    written = [tallying(tally).reducer.accumulator] if tally.partial else elements
    return types.Tuple(list(map(writes, written))), types.Tuple(list(map(reads, elements)))


@functools.cache
def source_access(source: TermSource) -> tuple[Function, Function]:
    """Make `place(arrays, column, down, position)`, and `read(operands, place)`."""
    indexed, data_only = source.indexed, (0, 0, 1, 0)[: len(source.down)]

    def place(arrays: Arrays, column: Offsets, down: Offsets, position: int) -> Offsets:
        at = shifted(column, down, position)
        if indexed:
            return shifted(at, data_only, arrays[1][position] * arrays[2])
        return at

    read = term_reader(source.term, source.term.casts[-1])
    return inlined(named(place, indexed, data_only)), read
