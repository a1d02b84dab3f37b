"""The positions of the `k` least keys of each contiguous row, in order.

Vectors of keys are tested against a limit, which falls as better keys are found. Only those within
it are looked at singly.
"""

import functools

import numpy as np
from numba import types

from .._lang.maths.scalars import greater, lesser, select
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.key_vectors import LANES, limit_tester, lowest_bit
from .._lang.memory.keys import KeyType, key_reader
from .._lang.memory.moves import per_line, prefer_wide_vectors, prefetch
from .._runtime.compiler import Function, helper, inlined, kernel, named

# Up to this `k`, counting the candidates' ranks beats a heap ("topk").
MOST_RANKED = 64
_ROOM = 2 * MOST_RANKED + LANES

# Keys from all along a row give a first limit, or rising data would pass every one: this many in
# all, or with a heap this many for each result.
_PREVIEW, _HEAP_PREVIEW = 2048, 128


@functools.cache
def _scanner(keys: KeyType) -> Function:
    """Make `scan(data, at, left, limit)`: a bit for each key from `at` that may be within it."""
    within, line = limit_tester(keys), per_line(keys.element)

    def scan(data: Buffer, at: int, left: int, limit: int) -> int:
        for ahead in range(64 * line, 64 * line + LANES, line):
            prefetch(data, at + ahead)
        return within(data, at, limit) if left >= LANES else (1 << left) - 1

    return inlined(named(scan, keys))


@helper
def _rank(ranks: Buffer, found: Buffer, count: int) -> None:
    """Ties rank in the order they were found."""
    prefer_wide_vectors()
    for first in range(0, count, LANES):
        for j in range(LANES):
            ranks[first + j] = 0
        for other in range(count):
            key, earlier = found[other], np.int32(other - first)
            for j in range(LANES):
                own = found[first + j]
                ranks[first + j] += (key < own) | ((key == own) & (earlier < np.int32(j)))


def _signature(keys: KeyType) -> tuple[types.Type, ...]:
    """`out, data, scratch, rows, n, k`, with scratch for `k + 1` pairs of words."""
    return writes("int64"), reads(keys.element), writes("int64"), *[types.intp] * 3


@kernel
def least_by_ranks(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    element, key, scan = keys.narrowest, key_reader(keys, keys.narrowest), _scanner(keys)
    fewest, most = np.iinfo(element).min, np.iinfo(element).max

    def loop(out: Buffer, data: Buffer, best: Buffer, rows: int, n: int, k: int) -> None:
        prefer_wide_vectors()
        found, ranks, places = stack(element, _ROOM), stack(element, _ROOM), stack("int64", _ROOM)
        for j in range(_ROOM):
            found[j] = 0
        groups = LANES * (1 + (2 * k > LANES))
        for row in range(rows):
            start, limit, count = row * n, most, 0
            if groups <= n:  # The kth best of the groups' bests is as bad as a result can be.
                for j in range(groups):
                    found[j] = most
                for at in range(start, start + n - groups + 1, groups * (1 + n // _PREVIEW)):
                    for j in range(groups):
                        found[j] = select(key(data, at + j) < found[j], key(data, at + j), found[j])
                _rank(ranks, found, groups)
                for j in range(groups):
                    limit = select(ranks[j] == k - 1, found[j], limit)
            for block in range(0, n, LANES):
                hits = scan(data, start + block, n - block, limit)
                while hits:
                    at = block + lowest_bit(hits)
                    found[count], places[count], hits = key(data, start + at), at, hits & hits - 1
                    count += found[count] <= limit
                if count >= greater(2 * k, LANES) or block + LANES >= n:
                    _rank(ranks, found, count)
                    for j in range(count):
                        slot = lesser(ranks[j], k)  # One spare slot takes those that lose.
                        best[2 * slot], best[2 * slot + 1] = found[j], places[j]
                    for j in range(k):
                        found[j], places[j] = best[2 * j], best[2 * j + 1]
                    count, limit = k, found[k - 1] - (found[k - 1] > fewest)  # A later tie loses.
            for j in range(k):
                out[row * k + j] = places[j]

    return loop, _signature(keys)


@helper
def _sink(heap: Buffer, size: int, key: int, position: int) -> None:
    """Put a pair in place of the greatest of a heap of (key, position) pairs."""
    hole = 0
    while 2 * hole + 1 < size:
        left = 2 * hole + 1
        right = lesser(left + 1, size - 1)
        a, b = heap[2 * left], heap[2 * right]
        child = select(
            (b > a) | ((b == a) & (heap[2 * right + 1] > heap[2 * left + 1])), right, left
        )
        above, later = heap[2 * child], heap[2 * child + 1]
        if (key > above) | ((key == above) & (position > later)):
            break
        heap[2 * hole], heap[2 * hole + 1], hole = above, later, child
    heap[2 * hole], heap[2 * hole + 1] = key, position


@kernel
def least_by_heap(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    key, scan = key_reader(keys), _scanner(keys)
    fewest, most = np.iinfo(keys.narrowest).min, np.iinfo(keys.narrowest).max

    def loop(out: Buffer, data: Buffer, heap: Buffer, rows: int, n: int, k: int) -> None:
        for row in range(rows):
            for j in range(k):
                heap[j] = most
            # Of `k` groups, the worst best is as bad as a result can be.
            for at in range(row * n, row * n + n - k + 1, k * (1 + n // (_HEAP_PREVIEW * k))):
                for j in range(k):
                    heap[j] = lesser(heap[j], key(data, at + j))
            limit = heap[0]
            for j in range(k):
                limit = greater(limit, heap[j])
            for slot in range(k):
                heap[2 * slot], heap[2 * slot + 1] = limit, n
            for block in range(0, n, LANES):
                limit = heap[0] - ((heap[1] < n) & (heap[0] > fewest))  # A later tie loses.
                hits = scan(data, row * n + block, n - block, limit)
                while hits:
                    at, hits = block + lowest_bit(hits), hits & hits - 1
                    found = key(data, row * n + at)
                    if (found < heap[0]) | ((found == heap[0]) & (heap[1] == n)):
                        _sink(heap, k, found, at)
            for size in range(k - 1, -1, -1):
                out[row * k + size] = heap[1]
                _sink(heap, size, heap[2 * size], heap[2 * size + 1])

    return loop, _signature(keys)
