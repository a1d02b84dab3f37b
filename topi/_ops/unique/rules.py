"""Unique's dispatch rules. The best method depends on the data, so they read a `Survey` of it."""

import functools
from collections.abc import Callable

from ..._loops.unique_sort import FEW_ROWS
from ..._runtime import pool
from ..._runtime.dispatch import Runner, choose, rule
from ..._runtime.target import target
from ..order.words import packed_words
from .direct import CORE_SPAN, by_core_table, by_direct_table, core_start, table_work
from .hashing import BYTES_PER_SLOT, by_hashing, by_hashing_parts, hash_threads, in_first_seen_order
from .sorting import (
    FEW_VALUES,
    by_scanning,
    by_sorting,
    by_sorting_few,
    by_sorting_values,
    by_sorting_words,
    sorting_work,
    sorts_values,
)
from .survey import Groups, Survey

# Fewer rows are sorted sooner than a sample can pick a method (`python -m bench sweep`).
SAMPLED_ROWS = 2048
_WIDEST_PACKED = 8
_CACHED_BYTES = 4 * target().core_cache_bytes
# Hashing in parts takes this many times one table's work (`python -m bench cores`).
_PARTING_COST = 3
CORE_ROWS = 4 * CORE_SPAN


def _sorts_quickly(survey: Survey) -> bool:
    """NumPy's sort is through with a few distinct values in a few passes, if they are in cache."""
    if not (sorts_values(survey) and survey.wanted.ordered and survey.data.nbytes <= _CACHED_BYTES):
        return False
    plain_table = survey.dtype.kind != "f" and not survey.wanted.counts
    return not plain_table and survey.sample.distinct <= FEW_VALUES


def _fits_table(survey: Survey) -> bool:
    if survey.width != 1 or survey.rows < SAMPLED_ROWS or _sorts_quickly(survey):
        return False
    widest = survey.budget // 8
    return survey.sample.span <= widest and survey.span <= widest


def _fits_word(survey: Survey) -> bool:
    """Whether each row can be one small integer."""
    if not 1 < survey.width <= _WIDEST_PACKED or survey.rows < SAMPLED_ROWS:
        return False
    if survey.sample.span > survey.rows:
        return False
    bits = sum((high - low).bit_length() for low, high in survey.ranges)
    return bits > 0 and 1 << bits <= 2 * survey.rows


def _has_core(survey: Survey) -> bool:
    integers = survey.width == 1 and survey.dtype.kind in "iu" and survey.dtype.itemsize > 2
    large = survey.rows >= CORE_ROWS and survey.wanted.ordered
    return integers and large and not _sorts_quickly(survey) and core_start(survey) is not None


def _fits_hash(survey: Survey) -> bool:
    if not survey.wanted.ordered:
        return True
    if survey.rows < SAMPLED_ROWS or _sorts_quickly(survey):
        return False
    distinct = survey.sample.distinct
    return 8 * distinct <= survey.rows and 3 * distinct * BYTES_PER_SLOT <= survey.budget


def _ascends(survey: Survey) -> bool:
    return survey.rows >= SAMPLED_ROWS and not sorts_values(survey) and survey.sample.ascending


def _reordered(sort: Callable[[Survey], Groups], survey: Survey) -> Runner:
    return Runner(
        sort if survey.wanted.ordered else lambda survey: in_first_seen_order(sort(survey)), 0
    )


def _hash_or_sort(survey: Survey) -> Groups:
    return by_hashing(survey) or by_sorting(survey)


@rule("unique.few", when=lambda survey: survey.rows <= FEW_ROWS)
def _few(survey: Survey) -> Runner:
    return (
        Runner(by_sorting_few, 0) if survey.wanted.ordered else _reordered(by_sorting_few, survey)
    )


@rule("unique.packed", when=_fits_word)
def _packed(survey: Survey) -> Runner:
    words = Survey(packed_words(survey, 0)[0][:, None], survey.wanted._replace(firsts=True))
    route = choose("unique", words)
    return Runner(lambda _: route.run(words)._replace(values=None), route.work)


@rule("unique.table", when=_fits_table)
def _table(survey: Survey) -> Runner:
    return Runner(by_direct_table, table_work(survey, survey.span))


@rule("unique.core_table", when=_has_core)
def _core_table(survey: Survey) -> Runner:
    run = functools.partial(by_core_table, start=core_start(survey) or 0)
    return Runner(run, table_work(survey, CORE_SPAN + 1))


def _outgrows_tables(survey: Survey) -> bool:
    threads = pool.threads_for(survey.work)
    many = not survey.wanted.ordered and threads >= _PARTING_COST
    return many and _PARTING_COST * hash_threads(survey) <= threads


@rule("unique.hash_parts", when=_outgrows_tables)
def _hash_parts(survey: Survey) -> Runner:
    return Runner(by_hashing_parts, survey.work)


@rule("unique.hash", when=_fits_hash)
def _hash(survey: Survey) -> Runner:
    # Ordering the groups is a sort of one row from each.
    sorting = survey.work // survey.rows * survey.sample.distinct if survey.wanted.ordered else 0
    return Runner(_hash_or_sort, max(hash_threads(survey) * pool.WORK_PER_THREAD, sorting))


@rule("unique.ascending", when=_ascends)
def _ascending(survey: Survey) -> Runner:
    return _reordered(by_scanning, survey)


@rule("unique.sort_values", when=sorts_values)
def _sort_values(survey: Survey) -> Runner:
    return Runner(by_sorting_values, sorting_work(survey))


@rule("unique.sort_words")
def _sort_words(survey: Survey) -> Runner:
    return Runner(by_sorting_words, survey.work)
