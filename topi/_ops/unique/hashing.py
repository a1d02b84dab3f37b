"""Unique by hash table, in one pass. It suits values that are few beside the rows."""

import os
from typing import Any, NamedTuple

import numpy as np

from ..._lang.memory.keys import key_type
from ..._loops.unique_hash import hash_parts, hash_rows, rehash
from ..._loops.unique_table import put_numbers, renumber
from ..._runtime import pool
from ..compress import plan_selection
from ..order.words import count_sort
from .sorting import by_sorting_words
from .survey import UNUSED, Groups, Survey, Wanted

# Secret, so that nobody can choose keys that collide. No result depends on it.
_SEED = int.from_bytes(os.urandom(8), "little", signed=True)

# A slot, its half of a group's first row and count, and the smaller table it grew from.
BYTES_PER_SLOT = 36

# Up to this many slots, a table is kept sparse to spare probes ("10k distinct").
_SPARSE_SLOTS = 1 << 16

_PART_GROUPS = 1 << 15  # A part's table stays in cache ("first-seen").


def hash_threads(survey: Survey) -> int:
    """Threads fill a table each, which pays only if the tables are small beside the input."""
    return max(1, min(pool.threads_for(survey.work), survey.rows // (8 * survey.sample.distinct)))


def _grown_table(old: np.ndarray, bits: int) -> np.ndarray:
    table = np.zeros(2 << bits, np.int64)
    rehash().call(old, len(old) // 2, table, bits)
    return table


def _padded(words: np.ndarray, size: int) -> np.ndarray:
    longer = np.zeros(size, np.int64)
    longer[: len(words)] = words
    return longer


def _hash_share(
    survey: Survey, inverse: np.ndarray, most_slots: int, lo: int, hi: int
) -> Groups | None:
    """Group rows `lo` to `hi`, or give up if that takes more than `most_slots`."""
    add_rows = hash_rows(survey.keys, survey.wanted.inverse, survey.wanted.counts).call
    expected = survey.sample.distinct
    slots = min(max(min(8 * expected, _SPARSE_SLOTS), 4 * expected), most_slots, 4 * (hi - lo))
    bits, groups = max(slots.bit_length() - 1, 2), 0
    table = firsts = counts = UNUSED
    while True:
        table, firsts = _grown_table(table, bits), _padded(firsts, 1 << bits - 1)
        counts = _padded(counts, len(firsts) if survey.wanted.counts else 0)
        state = (table, firsts, counts, bits, groups)
        lo, groups = add_rows(survey.data, survey.width, _SEED, inverse, *state, lo, hi)
        if lo == hi:
            return Groups(firsts[:groups].copy(), inverse, counts[:groups].copy())
        if 2 << bits > most_slots:
            return None
        bits += 2 if 4 << bits <= most_slots else 1


def by_hashing(survey: Survey) -> Groups | None:
    """None if sorted groups are wanted and they turn out too many for a table."""
    wanted, threads, inverse = survey.wanted, hash_threads(survey), survey.new_inverse()
    most_slots = survey.budget // (BYTES_PER_SLOT * threads) if wanted.ordered else 8 * survey.rows
    shares = pool.ranges(survey.rows, threads)
    tasks = [(survey, inverse, most_slots, *share) for share in shares]
    parts = pool.run_tasks(_hash_share, tasks, threads)
    if None in parts:
        return None
    if len(parts) == 1 and not wanted.ordered:
        return parts[0]

    candidates = np.concatenate([part.firsts for part in parts])
    merged = by_sorting_words(survey.of_rows(candidates, Wanted(True, True, True, False)))
    if not wanted.ordered:
        merged = in_first_seen_order(merged)
    counts = np.zeros(len(merged.firsts) if wanted.counts else 0, np.int64)
    relabelling, start = [], 0
    for part, share in zip(parts, shares, strict=True):
        numbers = merged.inverse[start : start + len(part.firsts)]
        start += len(numbers)
        relabelling.append((inverse, numbers, *share))
        if wanted.counts:
            np.add.at(counts, numbers, part.counts)
    if wanted.inverse:
        pool.run_tasks(renumber().call, relabelling, threads)
    return Groups(candidates.take(merged.firsts), inverse, counts)


def by_hashing_parts(survey: Survey) -> Groups:
    """First-seen groups, too many for a table each: threads take the rows of a range of hashes."""
    rows = survey.rows
    labels = np.empty(survey.rows, np.uint8)
    threads = pool.threads_for(survey.work)
    parts = min(1 << max(threads, survey.sample.distinct // _PART_GROUPS).bit_length(), 256)
    arguments = labels, survey.data, survey.width, ~_SEED, parts
    pool.run_split(hash_parts(survey.keys).call, arguments, rows, survey.work)
    order = np.empty(rows, np.int64)
    leaders = np.empty(rows, np.int64)
    is_first = np.zeros(rows, bool)
    ends = count_sort(order, labels, key_type(labels.dtype, True), 0, parts)

    def group(own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        part = survey.part(own, parts)
        found: Any = _hash_share(part, part.new_inverse(), 8 * len(own), 0, len(own))
        firsts = own.take(found.firsts)
        put_numbers().call(leaders, own, firsts, found.inverse, len(own))
        is_first[firsts] = True
        return firsts, found.counts

    tasks = [(group, own) for own in np.split(order, ends[:-1]) if len(own)]
    found = pool.run_tasks(pool.serially, tasks, threads)
    firsts, numbers = plan_selection(is_first, None)[1](), order  # By the first row of a group.
    counts = np.empty(len(firsts), np.int64) if survey.wanted.counts else UNUSED

    def number(lo: int, hi: int) -> None:
        numbers[firsts[lo:hi]] = np.arange(lo, hi)

    pool.run_tasks(number, pool.ranges(len(firsts), threads), threads)
    pool.run_split(renumber().call, (leaders, numbers), rows, survey.work)
    if survey.wanted.counts:
        pool.run_tasks(lambda own, sizes: counts.put(numbers.take(own), sizes), found, threads)
    return Groups(firsts, leaders, counts)


class HashedRows(NamedTuple):
    table: np.ndarray
    bits: int
    seed: int


def hashed(survey: Survey) -> HashedRows:
    """A table of every row."""
    bits = (2 * survey.rows).bit_length()
    table, firsts = np.zeros(2 << bits, np.int64), np.empty(survey.rows, np.int64)
    state = table, firsts, UNUSED, bits, 0
    hash_rows(survey.keys, False, False).call(
        survey.data, survey.width, _SEED, UNUSED, *state, 0, survey.rows
    )
    return HashedRows(table, bits, _SEED)


def in_first_seen_order(groups: Groups) -> Groups:
    order = groups.firsts.argsort()
    numbers = np.empty_like(order)
    numbers[order] = np.arange(len(order))
    renumber().call(groups.inverse, numbers, 0, len(groups.inverse))
    counts = groups.counts[order] if len(groups.counts) else groups.counts
    return Groups(groups.firsts[order], groups.inverse, counts)
