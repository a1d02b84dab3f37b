"""Unique by direct table, for all keys or for a dense core of them."""

import numpy as np

from ..._loops.unique_table import look_up, mark_table
from ..._runtime import pool
from .sorting import by_sorting, sorts_values
from .survey import UNUSED, Groups, Survey

# A core's table stays in cache, and holds nearly all of a sample ("Zipf 1.3").
CORE_SPAN = 1 << 16
_CORE_SAMPLE = 256
_CORE_OUTLIERS = _CORE_SAMPLE // 10


def _marking_work(survey: Survey, span: int) -> int:
    """Each thread fills a table of its own, and all must fit the budget."""
    return pool.shared(survey.work, survey.budget // (32 * span))


def table_work(survey: Survey, span: int) -> int:
    return survey.work if survey.wanted.inverse else _marking_work(survey, span)


class _Table:
    """Where each key from `low` on first occurs, and how often."""

    def __init__(self, survey: Survey, low: int, span: int, spilling: bool) -> None:
        self.survey, self.keys = survey, (survey.data, low, span)
        self.entry = "int32" if survey.rows < 2**31 else "int64"
        threads = pool.threads_for(_marking_work(survey, span))
        counted = span if survey.wanted.counts else 0
        firsts, counts = (pool.tables_apart(threads, n, self.entry) for n in (span, counted))
        room = survey.rows // (4 * threads) if spilling else 0
        spills = np.empty((threads, room), np.int64)
        mark = mark_table(survey.keys, self.entry, survey.wanted.counts, spilling).call

        def fill(k: int, share: tuple[int, int]) -> tuple[np.ndarray, np.ndarray] | None:
            """The rows that spilled and their keys, or None if they were too many."""
            firsts[k], counts[k] = survey.rows, 0
            start = mark(*self.keys, firsts[k], counts[k], spills[k], room, *share)
            rows = spills[k, start:]
            return None if start < 0 else (rows, survey.data.take(rows, 0))

        shares = list(enumerate(pool.ranges(survey.rows, threads)))
        spilled = pool.run_tasks(fill, shares, threads)
        self.outliers: tuple[np.ndarray, np.ndarray] | None = None  # Rows if needed, and keys.
        if spilling and None not in spilled:
            rows, keys = zip(*spilled, strict=True)
            joined = UNUSED if sorts_values(survey) else np.concatenate(rows)
            self.outliers = joined, np.concatenate(keys)
        self.firsts, self.counts = firsts[0], counts[0]

        def merge(lo: int, hi: int) -> np.ndarray:
            for k in range(1, threads):
                np.minimum(self.firsts[lo:hi], firsts[k, lo:hi], out=self.firsts[lo:hi])
                self.counts[lo:hi] += counts[k, lo:hi]
            return (self.firsts[lo:hi] < survey.rows).nonzero()[0] + lo

        mergers = pool.threads_for(firsts.nbytes + counts.nbytes)
        self.present = np.concatenate(pool.run_tasks(merge, pool.ranges(span, mergers), mergers))

    def groups(self, slots: np.ndarray, start: int = 0) -> Groups:
        """The groups of these slots, numbered from `start`. This uses the table up."""
        survey = self.survey
        firsts, inverse = self.firsts.take(slots).astype(np.int64), survey.new_inverse()
        if survey.wanted.inverse:
            self.firsts[slots] = np.arange(start, start + len(slots), dtype=self.entry)
            arguments = (*self.keys, self.firsts, inverse)
            pool.run_split(
                look_up(survey.keys, self.entry).call, arguments, survey.rows, survey.work
            )
        counts = self.counts.take(slots).astype(np.int64) if survey.wanted.counts else UNUSED
        return Groups(firsts, inverse, counts)


def by_direct_table(survey: Survey) -> Groups:
    if survey.span == 1:  # Counting into one slot would wait on itself at every row.
        inverse = np.zeros(survey.rows * survey.wanted.inverse, np.int64)
        return Groups(np.zeros(1, np.int64), inverse, np.array([survey.rows]))
    table = _Table(survey, survey.ranges[0][0], survey.span, spilling=False)
    slots = table.present
    return table.groups(
        slots if survey.wanted.ordered else slots[table.firsts.take(slots).argsort()]
    )


def core_start(survey: Survey) -> int | None:
    """Where a core of integers starts, if there seems to be one."""
    sample = np.sort(survey.data[:: survey.rows // _CORE_SAMPLE, 0]).tolist()
    for skipped in (0, _CORE_OUTLIERS // 2):
        if sample[skipped - _CORE_OUTLIERS] - sample[skipped] < CORE_SPAN:
            return min(sample[skipped], int(np.iinfo(survey.dtype).max) - CORE_SPAN)
    return None


def by_core_table(survey: Survey, start: int) -> Groups:
    """Table the core, sort the outliers, and set the core between the low and the high ones."""
    low = start - 2**63 if survey.dtype == np.uint64 else start
    table = _Table(survey, low, CORE_SPAN + 1, spilling=True)
    if table.outliers is None:  # The sample misled.
        del table
        return by_sorting(survey)
    (rows, keys), slots = table.outliers, table.present
    if not len(keys):
        return table.groups(slots)
    rest = by_sorting(Survey(keys, survey.wanted))
    values = keys.take(rest.firsts) if rest.values is None else rest.values
    below = int(values.searchsorted(survey.dtype.type(start)))

    def around(middle: np.ndarray, outer: np.ndarray) -> np.ndarray:
        return np.concatenate([outer[:below], middle, outer[below:]])

    values = around(slots.astype(survey.dtype, copy=False) + start, values)
    if rest.values is not None:  # No positions are wanted.
        counts = around(table.counts.take(slots), rest.counts) if survey.wanted.counts else UNUSED
        return Groups(UNUSED, UNUSED, counts, values)
    core = table.groups(slots, below)
    if survey.wanted.inverse:
        core.inverse[rows] = rest.inverse + (rest.inverse >= below) * len(slots)
    firsts = around(core.firsts, rows.take(rest.firsts))
    return Groups(firsts, core.inverse, around(core.counts, rest.counts), values)
