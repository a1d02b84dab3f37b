"""Dispatch rules for groups. `run(outs, fills, arrays, keys)` is true if a group was empty.

`keys` are labels or offsets. How terms are grouped never depends on the thread count.
"""

from ..._runtime.dispatch import Runner, rule
from ..._runtime.target import target
from .grouping import Grouping
from .runs import by_runs
from .tables import by_tables

# Rows this wide repay a sort of the labels, and a larger table than this misses the cache
# (`python -m bench sweep`).
LEAST_SORTED_WIDTH, CACHED_TABLE_BYTES = 8, 4 * target().core_cache_bytes


def _misses_cache(problem: Grouping) -> bool:
    return problem.groups * problem.row_width * problem.reducer.record.itemsize > CACHED_TABLE_BYTES


def _has_rows(problem: Grouping) -> bool:
    has_table = problem.label and not _misses_cache(problem)
    return problem.row_width >= (LEAST_SORTED_WIDTH if has_table else 2)


@rule("group.across", when=_has_rows)
def _across(problem: Grouping) -> Runner:
    return by_runs(problem, True)


@rule("group.along", when=lambda problem: problem.label is None)
def _along(problem: Grouping) -> Runner:
    return by_runs(problem, False)


@rule("group.owned", when=_misses_cache)
def _owned(problem: Grouping) -> Runner:
    return by_tables(problem, True)


@rule("group.tables")
def _tables(problem: Grouping) -> Runner:
    return by_tables(problem, False)
