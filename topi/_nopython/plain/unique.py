"""Unique, by hashing and then sorting the distinct keys."""

import functools
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.np.numpy_support import as_dtype

from ..._lang.glue.arrays import address, allocator, borrow, borrower, geometry, keep_alive
from ..._lang.glue.python_calls import late, linked
from ..._lang.maths.scalars import lesser, select
from ..._lang.memory.buffer import Buffer
from ..._lang.memory.keys import key_reader, key_type
from ..._loops.unique_hash import hash_rows, rehash
from ..._runtime.compiler import helper, named
from .iterators import overlap

# Sorting the keys of more elements than this is quicker through Python (`python -m bench njit`).
PLAIN_UNIQUE_SIZE = 1 << 9
_FIRST_TABLE_BITS = 10

_new_words, _zeros = allocator(types.int64[::1]), allocator(types.int64[::1], zeroed=True)


@helper
def _merge_sort(pairs: Buffer, count: int) -> int:
    """Sort (key, number) pairs, with as much room again after them. Returns where they end up."""
    source, target, width = 0, 2 * count, 2
    while width < 2 * count:
        for start in range(0, 2 * count, 2 * width):
            left, middle = source + start, source + lesser(start + width, 2 * count)
            right, stop = middle, source + lesser(start + 2 * width, 2 * count)
            for to in range(target + start, target + stop - source, 2):
                from_left = right == stop or (left < middle and pairs[left] < pairs[right])
                taken = select(from_left, left, right)
                pairs[to], pairs[to + 1] = pairs[taken], pairs[taken + 1]
                left, right = left + 2 * from_left, right + 2 - 2 * from_left
        source, target, width = target, source, 2 * width
    return source


@helper
def _in_order(
    keyed: np.ndarray, seen: np.ndarray, tallies: np.ndarray, inverse: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Renumber groups by their keys. Returns their first positions and their counts."""
    groups = len(keyed) // 4
    pairs, firsts, counts = borrow(keyed), _new_words((groups,)), _new_words((groups,))
    start = _merge_sort(pairs, groups)
    ranks = 2 * groups - start
    for k in range(groups):
        old = pairs[start + 2 * k + 1]
        pairs[ranks + old], borrow(firsts)[k], borrow(counts)[k] = (
            k,
            borrow(seen)[old],
            borrow(tallies)[old],
        )
    places = borrow(inverse)
    for row in range(inverse.size):
        places[row] = pairs[ranks + places[row]]
    return firsts, counts


@functools.cache
def _grouper(dtype: np.dtype, link: Any) -> Any:
    """Make `group(data, inverse, ordered) -> (values, firsts, counts)` for contiguous arrays."""
    keys, empty = key_type(dtype, True), allocator(from_dtype(dtype)[::1])
    add_rows = link(hash_rows(keys, True, True), types.UniTuple(types.intp, 2))
    move_slots, key, as_bits = link(rehash()), key_reader(keys), borrower(keys.element)

    def group(
        data: np.ndarray, inverse: np.ndarray, ordered: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        words, size, row, groups, bits = as_bits(data), data.size, 0, 0, 2
        while bits < _FIRST_TABLE_BITS and 1 << bits < 2 * size:
            bits += 1
        seen, tallies, table = _new_words((size,)), _zeros((size,)), _zeros((2 << bits,))
        seed = address(seen)  # Addresses are random, so keys cannot be aimed at it.
        while row < size:
            if row:
                old, table, bits = table, _zeros((8 << bits,)), bits + 2
                move_slots((borrow(old), len(old) // 2, borrow(table), bits))
                keep_alive(old)
            outputs = borrow(inverse), borrow(table), borrow(seen), borrow(tallies)
            row, groups = add_rows((words, 1, seed, *outputs, bits, groups, row, size))
            keep_alive(table)
        keyed, values = _new_words((4 * groups,)), empty((groups,))
        for k in range(groups):
            borrow(keyed)[2 * k], borrow(keyed)[2 * k + 1] = (
                key(words, borrow(seen)[k]) if ordered else k,
                k,
            )
        firsts, counts = _in_order(keyed, seen, tallies, inverse)
        for k in range(groups):
            as_bits(values)[k] = words[borrow(firsts)[k]]
        return values, firsts, counts

    return helper(named(group, dtype, link.__name__))


@functools.cache
def finder(kind: Any) -> Any:
    """Make `find(data, ordered) -> (values, firsts, inverse, counts)`."""
    group, strided = _grouper(as_dtype(kind.dtype), late), kind.layout != "C"
    empty = allocator(types.Array(types.int64, kind.ndim, "C"))

    def find(data: np.ndarray, ordered: bool) -> tuple[np.ndarray, ...]:
        inverse = empty(geometry(data).shape)
        values, firsts, counts = group(data.copy() if strided else data, inverse, ordered)
        return values, firsts, inverse, counts

    return helper(named(find, group.__name__, kind))


def unique(kind: Any, result: Any, counting: bool) -> Any:
    find = finder(kind)

    def run(data: np.ndarray, ordered: bool) -> Any:
        values, firsts, inverse, counts = find(data, ordered)
        number = _new_words((1,))
        borrow(number)[0] = len(values)
        return (
            result(values, firsts, inverse, number, counts)
            if counting
            else result(values, firsts, inverse, number)
        )

    return named(run, find.__name__, counting)


def numpy_unique(kind: Any, with_firsts: bool, with_inverse: bool, with_counts: bool) -> Any:
    find, alone = finder(kind), not (with_firsts or with_inverse or with_counts)

    def run(data: np.ndarray) -> Any:
        values, firsts, inverse, counts = find(data, True)
        first = (values, firsts) if with_firsts else (values,)
        second = (*first, inverse) if with_inverse else first
        return values if alone else (*second, counts) if with_counts else second

    return named(run, find.__name__, with_firsts, with_inverse, with_counts)


def unique_into(kind: Any) -> Any:
    group, strided = _grouper(as_dtype(kind.dtype), linked), kind.layout != "C"

    def run(values: np.ndarray, inverse: np.ndarray, data: np.ndarray) -> int:
        if len(inverse) != len(data) or overlap(values, inverse):
            raise ValueError("inverse must be as long as data, and apart from values")
        places = _new_words((len(data),))
        found, _, _ = group(data.copy() if strided else data, places, True)
        if len(values) < len(found):
            raise ValueError("values is too short for the distinct elements")
        for k in range(len(found)):
            values[k] = found[k]
        for k in range(len(places)):
            inverse[k] = places[k]
        return len(found)

    return named(run, group.__name__)
