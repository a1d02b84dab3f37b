"""Unique, by hashing and then sorting the distinct keys."""

import functools
from typing import Any

import numpy as np

from ..._lang.buffer import borrow, keep_alive
from ..._lang.keys import key_reader, key_type
from ..._loops.unique_hash import hash_rows, rehash
from ..._runtime.compiler import helper, named
from .arrays import Array


@functools.cache
def grouper(dtype: np.dtype) -> Any:
    """Make `group(values, ordered) -> (firsts, inverse, counts)` for a flat, contiguous array."""
    keys = key_type(dtype, True)
    add_rows, move_slots, key = (
        hash_rows(keys, True, True).nested,
        rehash().nested,
        key_reader(keys),
    )
    bits_type = np.dtype(keys.element).type

    def group(values: Array, ordered: bool) -> tuple[Array, Array, Array]:
        words, size = values.view(bits_type), len(values)
        firsts, inverse = np.empty(size, np.int64), np.empty(size, np.int64)
        counts, table = np.zeros(size, np.int64), np.empty(0, np.int64)
        seed = np.int64(inverse.ctypes.data)  # Addresses are random, so keys cannot be aimed at it.
        row, groups, bits = 0, 0, 4
        while row < size:
            old, table, bits = table, np.zeros(8 << bits, np.int64), bits + 2
            move_slots(borrow(old), len(old) // 2, borrow(table), bits)
            outputs = borrow(inverse), borrow(table), borrow(firsts), borrow(counts)
            row, groups = add_rows(borrow(words), 1, seed, *outputs, bits, groups, row, size)
            keep_alive((old, table))
        ranks = np.arange(groups)
        if ordered:
            for k in range(groups):
                ranks[k] = key(borrow(words), firsts[k])
        order = np.argsort(ranks, kind="mergesort")
        ordered_firsts, ordered_counts = np.empty(groups, np.int64), np.empty(groups, np.int64)
        for k in range(groups):
            ranks[order[k]], ordered_firsts[k], ordered_counts[k] = (
                k,
                firsts[order[k]],
                counts[order[k]],
            )
        for row in range(size):
            inverse[row] = ranks[inverse[row]]
        keep_alive(words)
        return ordered_firsts, inverse, ordered_counts

    return helper(named(group, keys))
