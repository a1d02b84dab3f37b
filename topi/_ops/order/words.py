"""Counting sorts, and SIMD sorts of values, or of words with a key above a row number."""

import functools
import itertools
import timeit
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ..._lang.memory.keys import INT64_MAX, INT64_MIN, KeyType, key_type
from ..._loops.distribute import by_key, by_splitters, within_buckets
from ..._loops.quicksort import quicksort
from ..._loops.unique_sort import pack_departures, pack_words, tie_breaker
from ..._runtime import pool
from ..._runtime.compiler import Function
from ..._runtime.target import has_feature, target
from .keys import Keys

# A longer disordered run of ties is packed and sorted again. The cap on rounds keeps keys that
# shed one row a round from taking quadratic time.
LONGEST_HEAP_SORT = 512
_MOST_ROUNDS = 6

QUICKSORTED_LENGTH = 512  # NumPy sorts a shorter row in its registers.

_PACKED_COLUMNS = 16  # Rows this narrow are through in a few rounds anyway.

Share = tuple[int, int, int]  # (groups, start, stop) of a stretch of fully ordered words.


_SAMPLES_PER_BUCKET, _MOST_BUCKETS = 512, 24  # Each key meets every splitter.

# Beyond this many words, a counting sort first fills few buckets, whose ends stay in cache
# ("argsort, 4M int64").
CACHED_WORDS, _BUCKET_BITS = target().core_cache_bytes // 8, 9

# NumPy's vector sort leads its scalar one by about 20 times, or on those CPUs by a fifth of that.
_LEAST_VECTOR_LEAD = 9


def distribute(
    move: Function, arguments: tuple[Any, ...], count: int, buckets: int, threads: int
) -> np.ndarray:
    """Run a kernel of `_loops.distribute`. Returns where each bucket ends."""
    shares = pool.ranges(count, threads)
    places = pool.tables_apart(len(shares), buckets, np.int64)
    places[...] = 0

    def run(moving: bool) -> None:
        tasks = [
            (*arguments, own, moving, *share) for own, share in zip(places, shares, strict=True)
        ]
        pool.run_tasks(move, tasks, threads)

    run(False)
    sizes = places.sum(0)
    ends = sizes.cumsum()
    places[...] = places.cumsum(0) - places + (ends - sizes)
    run(True)
    return ends


def count_sort(out: np.ndarray, keys: np.ndarray, kind: KeyType, low: int, span: int) -> np.ndarray:
    """Write the stable order of contiguous keys, and return where each from `low` on ends.

    Keys outside `span` count as its last.
    """
    count = len(out)
    threads = pool.threads_for(16 * count)
    one_pass = count + span < CACHED_WORDS or span <= 1 << _BUCKET_BITS
    shift = 0 if one_pass else span.bit_length() - _BUCKET_BITS
    buckets, arguments = (span - 1 >> shift) + 1, (out, keys, low, span, shift)
    bucket_ends = distribute(by_key(kind).call, arguments, count, buckets, threads)
    if one_pass:
        return bucket_ends
    ends, bounds = np.empty(buckets << shift, np.int64), np.append(0, bucket_ends)

    def finish(lo: int, hi: int) -> None:
        scratch = np.empty(np.diff(bounds[lo : hi + 1]).max(), np.int64)
        within_buckets().call(out, ends, scratch, bounds, shift, lo, hi)

    pool.run_tasks(finish, pool.ranges(buckets, 4 * threads), threads)
    return ends[:span]


@functools.cache
def has_slow_sort() -> bool:
    """NumPy's AVX-512 sort compresses lanes straight to memory, which some CPUs do very slowly."""
    if not has_feature("avx512f"):
        return False
    rows = np.random.default_rng(0).random((8, 2048), np.float32)  # So that no branch is learnt.

    def seconds(kind: Literal["quicksort", "stable"]) -> float:
        return min(timeit.timeit(functools.partial(np.sort, x, kind=kind), number=1) for x in rows)

    return seconds("stable") < _LEAST_VECTOR_LEAD * seconds("quicksort")


def quicksorted(values: np.ndarray, places: Sequence[int] = ()) -> bool:
    """Sort rows in place, or get only `places` right. False leaves the work to NumPy."""
    length = values.shape[-1]
    long = length >= QUICKSORTED_LENGTH and values.size >= 8 * QUICKSORTED_LENGTH
    if not (long and values.itemsize in (4, 8) and has_slow_sort()):
        return False
    sizes = values.size // length, length, 3 * length * length.bit_length()
    wanted = np.array(places, np.int64)
    return not quicksort(values.dtype.name).call(values, *sizes, wanted, len(wanted))


def sort_in_place(values: np.ndarray) -> np.ndarray:
    """Sort contiguous numbers along their last axis, as `sorted_copy` does."""
    if not quicksorted(values):
        values.sort()
    return values


def sorted_copy(values: np.ndarray, threads: int, out: np.ndarray | None = None) -> np.ndarray:
    """A sample sort of contiguous numbers. Zeros and NaNs may lose their order, and their bits."""
    out = np.empty_like(values) if out is None else out
    if threads == 1:
        out[...] = values
        return sort_in_place(out)
    buckets = min(threads, _MOST_BUCKETS)
    sample = sort_in_place(values[:: len(values) // (buckets * _SAMPLES_PER_BUCKET) | 1].copy())
    splitters = sample[np.arange(1, buckets) * len(sample) // buckets]
    move = by_splitters(key_type(values.dtype, True)).call
    ends = distribute(move, (out, values, splitters, buckets - 1), len(values), buckets, threads)
    pool.run_tasks(sort_in_place, [(bucket,) for bucket in np.split(out, ends[:-1])], threads)
    return out


def packed_words(matrix: Keys, bits: int) -> tuple[np.ndarray, bool]:
    """Words of leading key bits and row numbers, and whether all key bits fitted."""
    room, fields = 63 - bits, []
    for column, (low, high) in enumerate(matrix.ranges):
        needed = (high - low).bit_length()
        if room > 0 and (needed or matrix.keys.single):
            fields.append((column, low, max(needed - room, 0), min(needed, room)))
        room -= needed
    words = np.empty(matrix.rows, np.int64)
    arguments = (matrix.data, matrix.width, np.array(fields, np.int64), len(fields), bits, words)
    pool.run_split(pack_words(matrix.keys).call, arguments, matrix.rows, matrix.work)
    return words, room >= 0


def _departures(matrix: Keys, bits: int) -> np.ndarray:
    words = np.empty(matrix.rows, np.int64)
    arguments = matrix.data, matrix.width, matrix.rows // 2, bits, words
    pool.run_split(pack_departures(matrix.keys).call, arguments, matrix.rows, matrix.work)
    return words


def break_all_ties(
    matrix: Keys, words: np.ndarray, bits: int, exact: bool, rounds: int, lo: int, hi: int
) -> Share:
    break_ties = tie_breaker(matrix.keys).call
    longest = LONGEST_HEAP_SORT if rounds < _MOST_ROUNDS else matrix.rows
    groups, stop = 0, lo
    while stop < hi:
        start, stop, found = break_ties(
            matrix.data, matrix.width, words, bits, exact, longest, stop, hi
        )
        groups += found
        if start < stop:
            rows = words[start:stop]
            order, shares = sorted_words(matrix.taken(rows), rounds + 1)
            rows[:] = rows.take(order & INT64_MAX) | order & INT64_MIN
            groups += sum(share[0] for share in shares)
    return groups, lo, hi


def sorted_words(matrix: Keys, rounds: int = 1) -> tuple[np.ndarray, list[Share]]:
    bits, threads = matrix.rows.bit_length(), pool.threads_for(32 * matrix.rows)
    # Packing sheds only a few columns a round from a prefix that some rows cut short.
    departs = matrix.width > _PACKED_COLUMNS and rounds % 2 == 0
    words, exact = (_departures(matrix, bits), False) if departs else packed_words(matrix, bits)
    words = sorted_copy(words, threads) if threads > 1 else sort_in_place(words)
    # Threads meet between runs of ties.
    starts = [lo for lo, _ in pool.ranges(len(words), threads)[1:]]
    cuts = words.searchsorted(words[starts] >> bits << bits).tolist() if starts else []
    shares = itertools.pairwise([0, *cuts, len(words)])
    tasks = [(matrix, words, bits, exact, rounds, *share) for share in shares]
    return words, pool.run_tasks(break_all_ties, tasks, threads)
