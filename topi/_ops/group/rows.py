"""Dispatch rows for groups. `run(outs, fills, arrays, keys)` is true if a group was empty.

`keys` are labels or offsets. How terms are grouped never depends on the thread count.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._args.folding import inner_strides, size_of, walk_table
from ..._lang.sources import Source
from ..._lang.tallies import Tally, tallying
from ..._lang.terms import FIRST_OPERAND, Term
from ..._loops.group_runs import TILE, Tiling, reduce_runs
from ..._loops.group_tables import fill_table, finish_tables
from ..._runtime import pool
from ..._runtime.dispatch import Run, row
from ..reduce.rows import TAILORED_SIZE
from .labels import in_order, require_below
from .terms import Layout

# The limits come from `python -m bench sweep`. Rows this wide repay a sort of the labels.
LEAST_SORTED_WIDTH = 8

CHUNK_TERMS, _MOST_CHUNKS = 1 << 16, 64

# A chunk's table must be filled and merged. It needs this many positions for each group, or beyond
# a few tables this many.
_DEAR_TABLE, _FEW_TABLES, _CHEAP_TABLE = 32, 8, 512

# A larger table misses the cache. Each thread that owns a range of it reads all the labels.
CACHED_TABLE_BYTES, _MOST_OWNERS = 1 << 22, 8

_NEARBY_TERMS = 4096  # Columns that span no more than this go through a table together.

_WIDEST_TAILORED = 128  # ("embedding bag", "graph attention")

Piece = tuple[int, int, int, int, int]


class Grouping:
    def __init__(
        self, layout: Layout, term: Term, tally: Tally, groups: int, label: str | None
    ) -> None:
        """`label` is the labels' element, or None for offsets."""
        self.layout, self.term, self.tally, self.groups, self.label = (
            layout,
            term,
            tally,
            groups,
            label,
        )
        self.kept, self.down, self.pitch = layout.loops(groups)
        self.dtype, self.rank = layout.operands[0].dtype, 1 + len(self.kept)
        self.columns, self.reducer = size_of(self.kept), tallying(tally).reducer
        self.size = groups * self.columns

    @property
    def row_width(self) -> int:
        """How many terms lie closer to each other than to the next position's."""
        if self.kept and abs(self.kept[-1].strides[FIRST_OPERAND]) < abs(self.layout.leap):
            return self.kept[-1].extent
        return 1

    @property
    def walks(self) -> tuple[np.ndarray, np.ndarray, int]:
        arrays = len(self.down.strides)
        return walk_table(self.kept, arrays), walk_table([self.down], arrays), self.pitch

    @property
    def work(self) -> int:
        cost = self.reducer.record.itemsize if self.row_width == 1 else 4
        return cost * (self.layout.length + self.groups) * self.columns

    @property
    def chunks(self) -> int:
        """How many the axis may be cut into."""
        if self.reducer.aggregation.ordered:
            return 1
        length = self.layout.length
        return max(min(length * self.columns // CHUNK_TERMS, length // 16, _MOST_CHUNKS), 1)

    def tiling(self) -> Tiling:
        """A large job with short rows gets a kernel for their size."""
        if self.layout.length * self.columns < TAILORED_SIZE or self.row_width > _WIDEST_TAILORED:
            return Tiling(0)
        # Weights for each of several heads keep the columns of one contiguous row in two loops.
        heads = len(self.kept) == 2 and self.kept[0].strides[FIRST_OPERAND] == self.row_width
        if heads and self.columns <= _WIDEST_TAILORED:
            return Tiling(0, self.kept[0].extent)
        return Tiling(self.row_width)

    def source(self, by_rows: bool) -> Source:
        """Only the strides that vectors follow are pinned, so few layouts compile anew."""
        arrays = len(self.down.strides)
        pinned = inner_strides(self.kept, arrays) if by_rows else self.down.strides
        pins, free = tuple(s if s in (0, 1) else None for s in pinned), (None,) * arrays
        across, down = (pins, (0, 0, *free[2:])) if by_rows else (free, pins)
        return Source(self.term, self.layout.indexed, across, down)


def _pieces(offsets: np.ndarray, chunk: int, parts: int, columns: int) -> Iterator[list[Piece]]:
    """About `parts` even pieces of whole groups. One longer than `chunk` comes in several."""
    begin, end, done = int(offsets[0]), int(offsets[-1]), 0
    step = min(chunk, max((end - begin) // parts, 1))
    met = offsets.searchsorted(np.arange(begin, end, step), "right") - 1
    bounds = zip(met.tolist(), offsets[met].tolist(), offsets[met + 1].tolist(), strict=True)
    for group, start, stop in dict.fromkeys(bounds):
        if done < group:
            yield [(done, group, begin, end, -1)]
        done = group
        if stop - start > chunk:
            cuts = enumerate(pool.ranges(stop - start, -(-(stop - start) // chunk)))
            yield [(group, group + 1, start + a, start + b, k * columns) for k, (a, b) in cuts]
            done += 1
    yield [(done, len(offsets) - 1, begin, end, -1)]


def _by_runs(problem: Grouping, by_rows: bool) -> tuple[Run, int]:
    columns, groups, walks = problem.columns, problem.groups, problem.walks
    ordered, tiling = bool(problem.label), problem.tiling() if by_rows else Tiling(1)
    kernel = reduce_runs(problem.source(by_rows), problem.tally, tiling, ordered)
    unit = tiling.depth * min(problem.row_width if by_rows else 1, TILE)
    strips = columns // unit
    record, work, chunks = problem.reducer.record, problem.work, max(problem.chunks // strips, 1)
    chunk, no_parts = max(-(-problem.layout.length // chunks), 1), np.empty(0, record)

    def run(outs: Any, fills: Any, arrays: Any, keys: np.ndarray) -> bool:
        offsets, order = in_order(keys, groups) if ordered else (keys, keys)
        common, threads = (arrays, order, offsets, *walks), pool.threads_for(work)
        if chunks == threads == 1:
            whole = 0, groups, 0, int(offsets[-1]), -1
            return kernel.call(outs, fills, no_parts, *common, whole, 0, columns)
        shares = [(a * unit, b * unit) for a, b in pool.ranges(strips, threads)]
        shares[-1] = shares[-1][0], columns
        tasks, cut, wanted = [], {}, min(work // pool.WORK_PER_THREAD, 24 * threads) + 1
        for pieces in _pieces(offsets, chunk, -(-wanted // len(shares)), columns):
            parts = no_parts
            if len(pieces) > 1:
                parts = cut[pieces[0][0]] = np.empty((len(pieces), columns), record)
            tasks += [
                (outs, fills, parts, *common, own, *share) for own in pieces for share in shares
            ]
        met_empty = any(pool.run_tasks(kernel.call, tasks, threads))
        for group, parts in cut.items():
            found = tuple(np.empty(columns, out.dtype) for out in outs)
            met_empty |= finish_into(found, fills, problem.tally, parts)
            for out, own in zip(outs, found, strict=True):
                out.reshape(-1, groups, problem.pitch)[:, group] = own.reshape(-1, problem.pitch)
        return met_empty

    return run, work


def finish_into(outs: Any, fills: Any, tally: Tally, states: np.ndarray) -> bool:
    """Merge tables along the first axis into results. True if a group was empty."""
    arguments = outs, fills, states, len(states), outs[0].size
    return pool.run_split(finish_tables(tally).call, arguments, outs[0].size, states.nbytes // 2)


def _by_tables(problem: Grouping, owned: bool) -> tuple[Run, int]:
    length = problem.layout.length
    groups = problem.groups
    columns = problem.columns
    walks = problem.walks
    kernel = fill_table(problem.source(False), problem.tally, problem.label, owned)
    work = problem.work
    nearby = max(_NEARBY_TERMS // max(length, groups), 1)
    together = columns if problem.row_width > 1 else nearby
    strips = -(-columns // together)
    per_group = length // groups
    affordable = max(min(per_group // _DEAR_TABLE, _FEW_TABLES), per_group // _CHEAP_TABLE)
    chunks = min(problem.chunks // strips, affordable)
    stretches = pool.ranges(length, chunks) if chunks > 1 else [(0, length)]
    size, record, finish = problem.size, problem.reducer.record, finish_tables(problem.tally)
    work = pool.shared(work, len(stretches) * strips * (_MOST_OWNERS if owned else 1))

    def run(outs: Any, fills: Any, arrays: Any, labels: np.ndarray) -> bool:
        states, threads = np.empty((len(stretches), size), record), pool.threads_for(work)
        if threads == len(stretches) == 1:
            whole = 0, length, 0, groups, together
            require_below(kernel.call(states, arrays, labels, *walks, whole, 0, columns), groups)
            return finish.call(outs, fills, states, 1, size, 0, size)
        shares = pool.ranges(columns, min(strips, 4 * threads - 3))
        owners = min(-(-threads // (len(stretches) * len(shares))), _MOST_OWNERS) if owned else 1
        tasks = [
            (table, arrays, labels, *walks, (*stretch, *own, together), *share)
            for table, stretch in zip(states, stretches, strict=True)
            for own, share in itertools.product(pool.ranges(groups, owners), shares)
        ]
        require_below(max(pool.run_tasks(kernel.call, tasks, threads)), groups)
        return finish_into(outs, fills, problem.tally, states)

    return run, work


def _misses_cache(problem: Grouping) -> bool:
    return problem.groups * problem.row_width * problem.reducer.record.itemsize > CACHED_TABLE_BYTES


def _has_rows(problem: Grouping) -> bool:
    has_table = problem.label and not _misses_cache(problem)
    return problem.row_width >= (LEAST_SORTED_WIDTH if has_table else 2)


@row("group.across", when=_has_rows)
def _across(problem: Grouping) -> tuple[Run, int]:
    return _by_runs(problem, True)


@row("group.along", when=lambda problem: problem.label is None)
def _along(problem: Grouping) -> tuple[Run, int]:
    return _by_runs(problem, False)


@row("group.owned", when=_misses_cache)
def _owned(problem: Grouping) -> tuple[Run, int]:
    return _by_tables(problem, True)


@row("group.tables")
def _tables(problem: Grouping) -> tuple[Run, int]:
    return _by_tables(problem, False)
