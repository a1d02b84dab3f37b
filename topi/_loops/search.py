"""Many lookups at once, so that their waits for memory overlap."""

from typing import Any

import numpy as np
from numba import types

from .._lang.buffer import Buffer, reads, stack, writes
from .._lang.elements import value_type
from .._lang.key_vectors import hidden
from .._lang.keys import KeyType, key_reader, row_hasher, shift_down, table_slot
from .._lang.memory import prefetch
from .._lang.scalars import combiner, lesser, ranker
from .._lang.walk import Walk, WalkType, pinned_steps, runs
from .._runtime.compiler import inlined, kernel, named

# Searches that go in step, and elements for each mark of a guide ("searchsorted").
_SEARCHES, SPACING = 32, 16
_BATCH = 512  # Keys hashed together ("isin").
SIEVE_BITS = 2  # By which a sieve is finer than its table.

_wrapping_less = combiner("sub")


@kernel
def search_sorted(
    sequence_element: str, value_element: str, common: str, times: bool, right: bool
) -> Any:
    """A walk visits (out, sequence, values). A sequence has `n` elements, `step` apart.

    A search starts in `guide`, if that has any `marks`: the last of each `SPACING` elements.
    """
    steps, exceeds, as_common = pinned_steps((None,) * 3), ranker("max", False), value_type(common)

    def passes(stored: Any, sought: Any) -> int:
        probe = as_common(_wrapping_less(stored, 1) if times else stored)  # NaT wraps to the top.
        below = not exceeds(probe, sought) if right else exceeds(sought, probe)
        return hidden(-np.int64(below))

    passes = inlined(named(passes, common, times, right))

    def loop(
        out: Buffer,
        sequence: Buffer,
        values: Buffer,
        walk: Walk,
        n: int,
        step: int,
        guide: Buffer,
        marks: int,
        lo: int,
        hi: int,
    ) -> None:
        out_step, sequence_step, value_step = steps(walk)
        sought, passed = stack(common, _SEARCHES), stack("int64", _SEARCHES)
        for count, (o, s, v) in runs(walk, lo, hi):
            for batch in range(0, count, _SEARCHES):
                searches, left = lesser(_SEARCHES, count - batch), marks
                for j in range(searches):
                    value = values[v + (batch + j) * value_step]
                    sought[j], passed[j] = _wrapping_less(value, 1) if times else value, 0
                while left:
                    half, left = (left + 1) // 2, left // 2
                    for j in range(searches):
                        passed[j] += half & passes(guide[passed[j] + half - 1], sought[j])
                left = SPACING - 1 if marks else n
                for j in range(searches if marks else 0):
                    passed[j] = lesser(passed[j] * SPACING, n - left)
                while left:
                    half, left, start = (left + 1) // 2, left // 2, s + batch * sequence_step
                    for j in range(searches):
                        stored = sequence[start + (passed[j] + half - 1) * step]
                        passed[j] += half & passes(stored, sought[j])
                        start += sequence_step
                for j in range(searches):
                    out[o + (batch + j) * out_step] = passed[j]

    sequences, sizes = reads(sequence_element), [types.intp] * 2
    buffers = writes("int64"), sequences, reads(value_element), WalkType(3)
    return loop, (*buffers, *sizes, sequences, types.intp, *sizes)


@kernel
def find_in_table(keys: KeyType) -> Any:
    """`table` has a flag for each key from `low` on, and a last one for all others."""
    key = key_reader(keys)

    def loop(
        out: Buffer, data: Buffer, table: Buffer, low: int, span: int, lo: int, hi: int
    ) -> None:
        for at in range(lo, hi):
            out[at] = table[table_slot(key(data, at), low, span)]

    return loop, (writes("uint8"), reads(keys.element), reads("uint8"), *[types.intp] * 4)


@kernel
def find_in_hash(keys: KeyType) -> Any:
    """`table` is one that `hash_rows` filled. `sieve` has a bit for the leading bits of each hash.

    The sieve is small enough to stay in cache, and stops most keys that the table lacks.
    """
    hash_row = row_hasher(keys)

    def loop(
        out: Buffer,
        data: Buffer,
        sieve: Buffer,
        table: Buffer,
        bits: int,
        seed: int,
        invert: bool,
        lo: int,
        hi: int,
    ) -> None:
        hashes, rows, last = stack("int64", _BATCH), stack("int64", _BATCH), (1 << bits) - 1
        for batch in range(lo, hi, _BATCH):
            length, passed = lesser(_BATCH, hi - batch), 0
            for k in range(length):
                hashes[k], out[batch + k] = hash_row(data, 1, batch + k, seed), invert
            for k in range(length):
                place = shift_down(hashes[k], 64 - SIEVE_BITS - bits)
                rows[passed] = k
                passed += np.int64(sieve[place >> 3]) >> (place & 7) & 1
            for k in range(passed):
                prefetch(table, 2 * shift_down(hashes[rows[k]], 64 - bits))
            for k in range(passed):
                code = hashes[rows[k]]
                slot = shift_down(code, 64 - bits)
                while hidden((table[2 * slot + 1] != 0) & (table[2 * slot] != code)):
                    slot = (slot + 1) & last
                out[batch + rows[k]] = (table[2 * slot + 1] != 0) != invert

    buffers = writes("bool"), reads(keys.element), reads("uint8"), reads("int64")
    return loop, (*buffers, types.intp, types.int64, types.boolean, types.intp, types.intp)
