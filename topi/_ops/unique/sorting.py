"""Unique by sorting, after which equal rows are neighbours. It suits many distinct values."""

import numpy as np

from ..._lang.memory.keys import INT64_MIN
from ..._loops.unique_sort import ALL_TIED, collapse_runs, count_runs, label_groups, sort_few
from ..._runtime import pool
from ..order.words import Share, break_all_ties, sorted_copy, sorted_words
from .survey import UNUSED, Groups, Survey

FEW_VALUES = 64


def sorting_work(survey: Survey) -> int:
    """Splitting a few distinct values between threads takes longer than sorting them."""
    work = 8 * survey.data.nbytes
    return work if work >= 3 * pool.THREADED_WORK and survey.sample.distinct > FEW_VALUES else 0


def by_sorting_values(survey: Survey) -> Groups:
    """Sort the values themselves, when no positions are wanted."""
    data, counting = survey.data[:, 0], survey.wanted.counts
    numbers = data.view(np.int64) if survey.keys.meaning == "time" else data
    values = sorted_copy(numbers, pool.threads_for(sorting_work(survey)))
    runs = count_runs(survey.keys).call(values, len(values))
    counts = np.empty(runs, np.int64) if counting else UNUSED
    collapse_runs(survey.keys, counting).call(values, counts, len(values))
    values.resize(runs, refcheck=False)
    if survey.keys.meaning == "time" and values[0] == INT64_MIN:  # NaT belongs last.
        values, counts = np.roll(values, -1), np.roll(counts, -1)
    elif survey.dtype.kind == "f":
        zero = min(values.searchsorted(survey.dtype.type(0)), runs - 1)
        if values[zero] == 0:  # The sort may have put either sign first, and any NaN.
            values[zero] = data[np.argmax(data == 0)]
        if np.isnan(values[-1]):
            values[-1] = data[np.argmax(np.isnan(data))]
    return Groups(UNUSED, UNUSED, counts, values.view(survey.dtype))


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
    return _label(survey, *sorted_words(survey))


def by_scanning(survey: Survey) -> Groups:
    """Treat all rows as one run of ties: one pass, if they are indeed in order."""
    words = np.arange(survey.rows)
    return _label(
        survey, words, [break_all_ties(survey, words, ALL_TIED, False, 0, 0, survey.rows)]
    )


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
