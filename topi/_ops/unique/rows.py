"""Unique's dispatch rows. The limits come from `python -m bench sweep`."""

from collections.abc import Callable

from ..._runtime import pool
from ..._runtime.dispatch import row
from .sorting import by_scanning, by_sorting_values, by_sorting_words
from .survey import Groups, Survey
from .tables import BYTES_PER_SLOT, by_direct_table, by_hashing, hash_threads, in_first_seen_order

FEW_ROWS = 128
SAMPLED_ROWS = 2048

Algorithm = tuple[Callable[[Survey], Groups], int]


def _fits_table(survey: Survey) -> bool:
    if survey.width != 1 or survey.rows < SAMPLED_ROWS:
        return False
    widest = survey.budget // 8
    return survey.sample.span <= widest and survey.span <= widest


def _fits_hash(survey: Survey) -> bool:
    if not survey.wanted.ordered:
        return True
    if survey.rows < SAMPLED_ROWS:
        return False
    distinct = survey.sample.distinct
    return 8 * distinct <= survey.rows and 3 * distinct * BYTES_PER_SLOT <= survey.budget


def _sorts_values(survey: Survey) -> bool:
    positions = survey.wanted.firsts or survey.wanted.inverse
    return not positions and survey.width == 1 and survey.dtype.itemsize >= 4


def _ascends(survey: Survey) -> bool:
    return survey.rows >= SAMPLED_ROWS and not _sorts_values(survey) and survey.sample.ascending


def _scan(survey: Survey) -> Groups:
    groups = by_scanning(survey)
    return groups if survey.wanted.ordered else in_first_seen_order(groups)


def _hash_or_sort(survey: Survey) -> Groups:
    sort = by_sorting_values if _sorts_values(survey) else by_sorting_words
    return by_hashing(survey) or sort(survey)


@row("unique.few", when=lambda survey: survey.rows <= FEW_ROWS or survey.width == 0)
def _few(survey: Survey) -> Algorithm:
    return _scan, 0


@row("unique.table", when=_fits_table)
def _table(survey: Survey) -> Algorithm:
    return by_direct_table, survey.work


@row("unique.hash", when=_fits_hash)
def _hash(survey: Survey) -> Algorithm:
    return _hash_or_sort, hash_threads(survey) * pool.WORK_PER_THREAD


@row("unique.ascending", when=_ascends)
def _ascending(survey: Survey) -> Algorithm:
    return _scan, 0


@row("unique.sort_values", when=_sorts_values)
def _sort_values(survey: Survey) -> Algorithm:
    return by_sorting_values, survey.data.nbytes


@row("unique.sort_words")
def _sort_words(survey: Survey) -> Algorithm:
    return by_sorting_words, 8 * survey.rows
