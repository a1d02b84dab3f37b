"""The problem that the dispatch rules for groups are given."""

from typing import NamedTuple

import numpy as np

from ..._args.folding import inner_strides, iterator_table, size_of
from ..._lang.reductions.sources import TermSource
from ..._lang.reductions.tallies import Tally, tallying
from ..._lang.reductions.terms import FIRST_OPERAND, Term
from ..._loops.group_runs import RunTiling
from ..reduce.rules import TAILORED_SIZE
from .terms import DescribedTerms

# Each chunk's states must be merged, so chunks are long and few (`python -m bench sweep`).
CHUNK_TERMS, _MOST_CHUNKS = 1 << 16, 64

# A row up to this wide keeps its states in registers, if the width is compiled in. A wider one
# gains too little to repay that ("embedding bag", "graph attention").
_WIDEST_TAILORED = 128


class _ColumnIterators(NamedTuple):
    columns: np.ndarray
    down: np.ndarray  # Along the axis.
    pitch: int


class Grouping:
    def __init__(
        self, terms: DescribedTerms, term: Term, tally: Tally, groups: int, label: str | None
    ) -> None:
        """`label` is the labels' element, or None for offsets."""
        self.terms, self.term, self.tally = terms, term, tally
        self.groups, self.label = groups, label
        self.kept, self.down, self.pitch = terms.loops(groups)
        self.dtype, self.rank = terms.operands[0].dtype, 1 + len(self.kept)
        self.columns, self.reducer = size_of(self.kept), tallying(tally).reducer
        self.size = groups * self.columns

    @property
    def row_width(self) -> int:
        """How many terms lie closer to each other than to the next position's."""
        if self.kept and abs(self.kept[-1].strides[FIRST_OPERAND]) < abs(self.terms.leap):
            return self.kept[-1].extent
        return 1

    @property
    def iterators(self) -> _ColumnIterators:
        arrays = len(self.down.strides)
        return _ColumnIterators(
            iterator_table(self.kept, arrays), iterator_table([self.down], arrays), self.pitch
        )

    @property
    def work(self) -> int:
        cost = self.reducer.record.itemsize if self.row_width == 1 else 4
        return cost * (self.terms.length + self.groups) * self.columns

    @property
    def chunks(self) -> int:
        """How many the axis may be cut into."""
        if self.reducer.aggregation.ordered:
            return 1
        length = self.terms.length
        return max(min(length * self.columns // CHUNK_TERMS, length // 16, _MOST_CHUNKS), 1)

    def tiling(self) -> RunTiling:
        """A large job with short rows gets a kernel for their size."""
        if self.terms.length * self.columns < TAILORED_SIZE or self.row_width > _WIDEST_TAILORED:
            return RunTiling(0)
        # Weights for each of several heads keep the columns of one contiguous row in two loops.
        heads = len(self.kept) == 2 and self.kept[0].strides[FIRST_OPERAND] == self.row_width
        if heads and self.columns <= _WIDEST_TAILORED:
            return RunTiling(self.row_width, self.kept[0].extent)
        return RunTiling(self.row_width)

    def source(self, by_rows: bool) -> TermSource:
        """Only the strides that vectors follow are specialised, so few layouts compile anew."""
        arrays = len(self.down.strides)
        specialised = inner_strides(self.kept, arrays) if by_rows else self.down.strides
        specialised_strides, free = (
            tuple(s if s in (0, 1) else None for s in specialised),
            (None,) * arrays,
        )
        across, down = (
            (specialised_strides, (0, 0, *free[2:])) if by_rows else (free, specialised_strides)
        )
        return TermSource(self.term, self.terms.indexed, across, down)
