"""Groups as tables of states, one for each chunk of the labels."""

import itertools

import numpy as np

from ..._lang.reductions.tallies import Tally
from ..._loops.group_tables import fill_table, finish_tables
from ..._runtime import pool
from ..._runtime.dispatch import Runner
from .grouping import Grouping
from .labels import require_below

# A chunk's table must be filled and merged. It needs this many positions for each group, or beyond
# a few tables this many.
_DEAR_TABLE, _FEW_TABLES, _CHEAP_TABLE = 32, 8, 512

_MOST_OWNERS = 8  # Each thread that owns a range of a table reads all the labels.

_NEARBY_TERMS = 4096  # Columns that span no more than this go through a table together.


def finish_into(
    outs: tuple[np.ndarray, ...], fills: tuple[np.ndarray, ...], tally: Tally, states: np.ndarray
) -> bool:
    """Merge tables along the first axis into results. True if a group was empty."""
    arguments = outs, fills, states, len(states), states.strides[0] // states.itemsize
    return pool.run_split(finish_tables(tally).call, arguments, outs[0].size, states.nbytes // 2)


def _columns_together(problem: Grouping) -> int:
    if problem.row_width > 1:
        return problem.columns
    spacing = problem.reducer.record.itemsize * (problem.groups if problem.pitch == 1 else 1)
    nearby = _NEARBY_TERMS // max(problem.terms.length, problem.groups)
    return max(nearby, pool.LEAST_SHARE_BYTES // spacing, 1)


def by_tables(problem: Grouping, owned: bool) -> Runner:
    length, groups, columns = problem.terms.length, problem.groups, problem.columns
    kernel = fill_table(problem.source(False), problem.tally, problem.label, owned)
    work, iterators = problem.work, problem.iterators
    together = _columns_together(problem)
    strips = max(columns // together, 1)
    per_group = length // groups
    affordable = max(min(per_group // _DEAR_TABLE, _FEW_TABLES), per_group // _CHEAP_TABLE)
    chunks = min(problem.chunks // strips, affordable)
    stretches = pool.ranges(length, chunks) if chunks > 1 else [(0, length)]
    size, record, finish = problem.size, problem.reducer.record, finish_tables(problem.tally)
    work = pool.shared(work, len(stretches) * strips * (_MOST_OWNERS if owned else 1))

    def run(
        outs: "tuple[np.ndarray, ...]",
        fills: "tuple[np.ndarray, ...]",
        arrays: "tuple[tuple[np.ndarray, ...], np.ndarray, int]",
        labels: np.ndarray,
    ) -> bool:
        states, threads = pool.tables_apart(len(stretches), size, record), pool.threads_for(work)
        if threads == len(stretches) == 1:
            whole = 0, length, 0, groups, together
            require_below(
                kernel.call(states, arrays, labels, *iterators, whole, 0, columns), groups
            )
            return finish.call(outs, fills, states, 1, size, 0, size)
        shares = pool.ranges(columns, min(strips, 4 * threads - 3))
        owners = min(-(-threads // (len(stretches) * len(shares))), _MOST_OWNERS) if owned else 1
        tasks = [
            (table, arrays, labels, *iterators, (*stretch, *own, together), *share)
            for table, stretch in zip(states, stretches, strict=True)
            for own, share in itertools.product(pool.ranges(groups, owners), shares)
        ]
        require_below(max(pool.run_tasks(kernel.call, tasks, threads)), groups)
        return finish_into(outs, fills, problem.tally, states)

    return Runner(run, work)
