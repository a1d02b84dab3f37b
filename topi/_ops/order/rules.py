"""Dispatch rules for ordering. A rule's `run(rows, out)` fills a matrix from one of slices."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._lang.memory.keys import KeyType, key_type
from ..._loops.order_rows import (
    LONGEST_RANKED,
    order_few_rows,
    order_short_rows,
    pack_rows,
    restore_ties,
    unpack_rows,
)
from ..._loops.topk import MOST_RANKED, least_by_heap, least_by_ranks
from ..._loops.unique_sort import FEW_ROWS
from ..._runtime import pool
from ..._runtime.compiler import Kernel
from ..._runtime.dispatch import (
    FIRST,
    RESULT,
    Route,
    Runner,
    SerialLaunch,
    choose,
    memoised,
    rule,
)
from ..copy import copy_into
from ..gather import gather
from .keys import Keys, as_columns
from .permutation import order_of
from .words import QUICKSORTED_LENGTH, sort_in_place, sorted_copy

# A slice this long repays a survey of its keys, and is sorted alone (`python -m bench sweep`).
SURVEYED_LENGTH = 1 << 13
_LEAST_RANKED_SLICES = 16
MOST_COMPARISONS = 12_000  # These take as long as the calls that would lead to NumPy's sort.
FILTERED_SHARE = 16  # `k` is small if the slice is this many times as long.


class Ordering(NamedTuple):
    dtype: np.dtype
    slices: int
    length: int
    kept: int  # The first so many of each order are wanted.
    descending: bool
    positions: bool  # Or else values.

    @property
    def rank(self) -> int:
        return 1 + (self.slices > 1)

    @property
    def keys(self) -> KeyType:
        return key_type(self.dtype, True, self.descending)

    @property
    def work(self) -> int:
        return 2 * self.slices * self.length * self.length.bit_length()

    @property
    def has_columns(self) -> bool:
        return self.dtype.kind in "SUc" or self.dtype.type is np.void

    def wants_every_value(self) -> bool:
        return not self.positions and self.kept == self.length


plan_ordering: Any = memoised(lambda problem: choose("order", problem))


def _is_short(problem: Ordering) -> bool:
    longest = LONGEST_RANKED if problem.positions else LONGEST_RANKED // 4
    return problem.length <= longest and problem.slices >= _LEAST_RANKED_SLICES


@rule("order.ranks", when=lambda problem: _is_short(problem) and not problem.has_columns)
def _ranks(problem: Ordering) -> Runner:
    return _launch_ranks(problem, order_short_rows(problem.keys, problem.positions))


def _is_tiny(problem: Ordering) -> bool:
    comparisons = problem.slices * problem.length**2
    return problem.length <= FEW_ROWS and comparisons <= MOST_COMPARISONS


@rule("order.few", when=lambda problem: _is_tiny(problem) and not problem.has_columns)
def _few(problem: Ordering) -> Runner:
    return _launch_ranks(problem, order_few_rows(problem.keys, problem.positions))


def _launch_ranks(problem: Ordering, kernel: Kernel) -> Runner:
    whole = SerialLaunch(kernel, (RESULT, FIRST, problem.slices, problem.length, problem.kept))
    return Runner(
        lambda rows, out: kernel.call(out, rows, *rows.shape, problem.kept), problem.work, (whole,)
    )


def _is_native_sort(problem: Ordering) -> bool:
    """Whether NumPy sorts these values quickly and rightly. Its float16 sort has had faults."""
    dtype = problem.dtype
    known = dtype.kind in "biumM" or (dtype.kind == "f" and dtype.itemsize > 2)
    return known and problem.wants_every_value()


@rule("order.values", when=_is_native_sort)
def _values(problem: Ordering) -> Runner:
    kind, narrow = problem.dtype.kind, problem.dtype.itemsize <= 2

    restore = restore_ties(key_type(problem.dtype, True)) if kind == "f" else None

    def run_on_few(rows: np.ndarray, out: np.ndarray) -> None:
        out[...] = rows
        out.sort()
        if restore:
            restore.call(out, rows, len(rows), problem.length, False)

    is_plain = kind in "iuf" and not (narrow or problem.descending)
    if is_plain and problem.slices * problem.length < QUICKSORTED_LENGTH:
        return Runner(run_on_few, problem.work)

    def run(rows: np.ndarray, out: np.ndarray) -> None:
        if len(rows) == 1 and Keys(rows.T, problem.descending).is_ordered():
            return copy_into(out, rows)
        ascending = np.empty_like(out) if problem.descending else out
        source, target = (x.view(np.int64) if kind in "mM" else x for x in (rows, ascending))
        source = source - 1 if kind in "mM" else source  # NaT wraps to the top.
        if len(rows) == 1 and not narrow:
            sorted_copy(source[0], pool.threads_for(problem.work // problem.slices), target[0])
        elif narrow:
            target[...] = source
            target.sort(kind="stable")  # That is a radix sort.
        else:
            target[...] = source
            sort_in_place(target)
        if kind in "mM":
            target += 1
        elif restore:
            restore.call(target, rows, *rows.shape, problem.descending)
        if problem.descending:
            copy_into(out, ascending[:, ::-1])

    return Runner(run, problem.work)


@rule("order.gathered", when=Ordering.wants_every_value)
def _gathered(problem: Ordering) -> Runner:
    find: Route = plan_ordering(problem._replace(positions=True))

    def run(rows: np.ndarray, out: np.ndarray) -> None:
        find.run(rows, positions := np.empty(out.shape, np.int64))
        gather(rows, 1, positions, out=out)

    return Runner(run, find.work)


def _keeps_few(problem: Ordering) -> bool:
    few = FILTERED_SHARE * problem.kept <= problem.length
    return few and problem.positions and not problem.has_columns


@rule("order.filter", when=lambda problem: _keeps_few(problem) and problem.kept <= MOST_RANKED)
def _filter(problem: Ordering) -> Runner:
    return _launch_least(problem, least_by_ranks(problem.keys))


@rule("order.heap", when=_keeps_few)
def _heap(problem: Ordering) -> Runner:
    return _launch_least(problem, least_by_heap(problem.keys))


def _launch_least(problem: Ordering, kernel: Kernel) -> Runner:
    k = problem.kept
    work = problem.length * problem.dtype.itemsize // 2 + 256 * k

    def least(rows: np.ndarray, out: np.ndarray) -> None:
        kernel.call(out, rows, np.empty(2 * k + 2, np.int64), *rows.shape, k)

    def run(rows: np.ndarray, out: np.ndarray) -> None:
        threads = min(pool.threads_for(work), problem.length // (FILTERED_SHARE * k))
        if len(rows) > 1 or threads == 1:
            return least(rows, out)
        shares, found = pool.ranges(problem.length, threads), np.empty((threads, k), np.int64)
        tasks = [(rows[:, lo:hi], own) for (lo, hi), own in zip(shares, found, strict=True)]
        pool.run_tasks(least, tasks, threads)
        finalists = (found + np.array(shares)[:, :1]).reshape(-1)
        least(rows.take(finalists, 1), out)
        out[...] = finalists[out]

    return Runner(run, work * problem.slices)


@rule("order.prefix", when=lambda problem: problem.kept < problem.length)
def _prefix(problem: Ordering) -> Runner:
    whole: Route = plan_ordering(problem._replace(kept=problem.length))

    def run(rows: np.ndarray, out: np.ndarray) -> None:
        whole.run(rows, ordered := np.empty(rows.shape, out.dtype))
        out[...] = ordered[:, : problem.kept]

    return Runner(run, whole.work)


@rule("order.columns", when=lambda problem: problem.has_columns)
def _columns(problem: Ordering) -> Runner:
    def run(rows: np.ndarray, out: np.ndarray) -> None:
        columns = as_columns(rows.reshape(-1, 1))
        if rows.dtype.kind == "c" and (missing := np.isnan(columns)).any():
            columns = np.column_stack(
                [missing.astype(columns.dtype), columns]
            )  # As NumPy ranks NaNs.
        order = out.reshape(-1)
        order_of(Keys(columns, problem.descending), order)
        if len(rows) > 1:  # Deal the one order out to the slices.
            owners, places = np.divmod(order, problem.length)
            order_of(Keys(owners[:, None]), order)
            order[...] = places[order]

    return Runner(run, problem.work * math.ceil(problem.dtype.itemsize / 8))


@rule("order.surveyed", when=lambda problem: problem.length >= SURVEYED_LENGTH)
def _surveyed(problem: Ordering) -> Runner:
    def run(rows: np.ndarray, out: np.ndarray) -> None:
        for own, order in zip(rows, out, strict=True):
            order_of(Keys(own[:, None], problem.descending), order)

    return Runner(run, problem.work)


@rule("order.words")
def _words(problem: Ordering) -> Runner:
    pack, unpack = pack_rows(problem.keys), unpack_rows(problem.keys)

    def run(rows: np.ndarray, out: np.ndarray) -> None:
        pack.call(out, rows, *rows.shape, rows.size.bit_length())
        sort_in_place(out)
        unpack.call(out, rows, *rows.shape, rows.size.bit_length())

    return Runner(run, problem.work)
