"""Unique by sorting."""

import itertools

import numpy as np

from ..._lang.keys import INT64_MAX, INT64_MIN
from ..._loops.unique_sort import (
    collapse_runs,
    count_runs,
    label_groups,
    pack_departures,
    pack_words,
    settle_ties,
    sort_few,
)
from ..._runtime import pool
from .survey import UNUSED, Groups, Survey

# A longer disordered run of ties is packed and sorted again. The cap on rounds keeps keys that
# shed one row a round from taking quadratic time.
LONGEST_HEAP_SORT = 512
_MOST_ROUNDS = 6
FEW_VALUES = 64

_PACKED_COLUMNS = 16  # Rows this narrow are through in a few rounds anyway.

Share = tuple[int, int, int]  # (groups, start, stop) of a stretch of settled words.


def _sort(values: np.ndarray, threads: int) -> None:
    pieces = [values]
    while len(pieces) < threads:
        pool.run_tasks(np.ndarray.partition, [(p, len(p) // 2) for p in pieces], threads)
        pieces = [half for p in pieces for half in (p[: len(p) // 2], p[len(p) // 2 :])]
    pool.run_tasks(np.ndarray.sort, [(piece,) for piece in pieces], threads)


def sorting_work(survey: Survey) -> int:
    """Splitting a few distinct values between threads takes longer than sorting them."""
    large = survey.data.nbytes >= pool.THREADED_WORK
    return survey.data.nbytes if large and survey.sample.distinct > FEW_VALUES else 0


def by_sorting_values(survey: Survey) -> Groups:
    """Sort the values themselves, when no positions are wanted."""
    data, counting = survey.data[:, 0], survey.wanted.counts
    values = data.view(np.int64).copy() if survey.keys.meaning == "time" else data.copy()
    _sort(values, pool.threads_for(sorting_work(survey)))
    runs = count_runs(survey.keys).call(values, len(values))
    counts = np.empty(runs, np.int64) if counting else UNUSED
    collapse_runs(survey.keys, counting).call(values, counts, len(values))
    values.resize(runs, refcheck=False)
    if survey.keys.meaning == "time" and values[0] == INT64_MIN:  # NaT belongs last.
        values, counts = np.roll(values, -1), np.roll(counts, -1)
    elif survey.dtype.kind == "f":
        zero = min(values.searchsorted(survey.dtype.type(0)), runs - 1)
        if values[zero] == 0:  # The sort may have put either sign first.
            values[zero] = data[np.argmax(data == 0)]
    return Groups(UNUSED, UNUSED, counts, values.view(survey.dtype))


def packed(survey: Survey, bits: int) -> tuple[np.ndarray, bool]:
    """Words of leading key bits and row numbers, and whether all key bits fitted."""
    room, fields = 63 - bits, []
    for column, (low, high) in enumerate(survey.ranges):
        needed = (high - low).bit_length()
        if room > 0 and (needed or survey.keys.single):
            fields.append((column, low, max(needed - room, 0), min(needed, room)))
        room -= needed
    words = np.empty(survey.rows, np.int64)
    arguments = (survey.data, survey.width, np.array(fields, np.int64), len(fields), bits, words)
    pool.run_split(pack_words(survey.keys).call, arguments, survey.rows, survey.work)
    return words, room >= 0


def _departures(survey: Survey, bits: int) -> np.ndarray:
    words = np.empty(survey.rows, np.int64)
    arguments = survey.data, survey.width, survey.rows // 2, bits, words
    pool.run_split(pack_departures(survey.keys).call, arguments, survey.rows, survey.work)
    return words


def _settle(
    survey: Survey, words: np.ndarray, bits: int, exact: bool, rounds: int, lo: int, hi: int
) -> Share:
    settle = settle_ties(survey.keys).call
    longest = LONGEST_HEAP_SORT if rounds < _MOST_ROUNDS else survey.rows
    groups, stop = 0, lo
    while stop < hi:
        start, stop, found = settle(
            survey.data, survey.width, words, bits, exact, longest, stop, hi
        )
        groups += found
        if start < stop:
            rows = words[start:stop]
            order, shares = _sorted_words(survey.of_rows(rows, survey.wanted), rounds + 1)
            rows[:] = rows.take(order & INT64_MAX) | order & INT64_MIN
            groups += sum(share[0] for share in shares)
    return groups, lo, hi


def _sorted_words(survey: Survey, rounds: int) -> tuple[np.ndarray, list[Share]]:
    bits, threads = survey.rows.bit_length(), pool.threads_for(8 * survey.rows)
    # Packing sheds only a few columns a round from a prefix that some rows cut short.
    departs = survey.width > _PACKED_COLUMNS and rounds % 2 == 0
    words, exact = (_departures(survey, bits), False) if departs else packed(survey, bits)
    _sort(words, threads)
    # Threads meet between runs of ties.
    cuts = [
        words.searchsorted(words[lo] >> bits << bits)
        for lo, _ in pool.ranges(len(words), threads)[1:]
    ]
    shares = itertools.pairwise([0, *map(int, cuts), len(words)])
    tasks = [(survey, words, bits, exact, rounds, *share) for share in shares]
    return words, pool.run_tasks(_settle, tasks, threads)


def _label(survey: Survey, words: np.ndarray, shares: list[Share]) -> Groups:
    tasks, groups = [], 0
    for found, lo, hi in shares:
        tasks.append((groups, lo, hi))
        groups += found
    firsts, inverse = np.empty(groups, np.int64), survey.new_inverse()
    counts = np.empty(groups, np.int64) if survey.wanted.counts else UNUSED
    label = label_groups(survey.wanted.inverse, survey.wanted.counts).call
    pool.run_tasks(label, [(words, firsts, inverse, counts, *task) for task in tasks], len(tasks))
    return Groups(firsts, inverse, counts)


def by_sorting_words(survey: Survey) -> Groups:
    return _label(survey, *_sorted_words(survey, 1))


def by_scanning(survey: Survey) -> Groups:
    """Treat all rows as one run of ties: one pass, if they are indeed in order."""
    words = np.arange(survey.rows)
    return _label(survey, words, [_settle(survey, words, 62, False, 0, 0, survey.rows)])


def by_sorting_few(survey: Survey) -> Groups:
    rows, counting = survey.rows, survey.wanted.counts
    firsts, inverse = np.empty(rows, np.int64), np.empty(rows, np.int64)
    counts = np.empty(rows, np.int64) if counting else UNUSED
    groups = sort_few(survey.keys, counting).call(
        survey.data, survey.width, firsts, inverse, counts, rows
    )
    found = firsts[:groups], inverse, counts[:groups] if counting else UNUSED, None
    return tuple.__new__(Groups, found)  # Spares small calls a Python frame.


def sorts_values(survey: Survey) -> bool:
    positions = survey.wanted.firsts or survey.wanted.inverse
    return not positions and survey.width == 1 and survey.dtype.itemsize >= 4


def by_sorting(survey: Survey) -> Groups:
    return (by_sorting_values if sorts_values(survey) else by_sorting_words)(survey)
