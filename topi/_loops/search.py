"""Many lookups at once, so that their waits for memory overlap."""

import numpy as np
from numba import types

from .._lang.maths.numba_types import value_type
from .._lang.maths.scalars import combiner, lesser, ranker, select
from .._lang.memory.buffer import Buffer, either, reads, stack, writes
from .._lang.memory.key_vectors import LANES, bit_count, hidden, limit_tester
from .._lang.memory.keys import KeyType, key_reader, row_hasher, shift_down, table_slot
from .._lang.memory.moves import per_line, prefetch
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    runs,
    specialised_steps,
)
from .._runtime.compiler import Function, kernel

# This many searches go in step, so that their cache misses overlap ("searchsorted").
_SEARCHES = 32
# Keys hashed before any is looked up. They fill vectors, and still fit the stack ("isin").
_BATCH = 512
SIEVE_BITS = 3  # By which a sieve is finer than its table.

_wrapping_less = combiner("sub")  # Takes NaT to the top.


@kernel
def search_sorted(
    sequence_element: str, value_element: str, common: str, times: bool, right: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """An iterator visits (out, sequence, values). A sequence has `n` elements, `step` apart."""
    steps, exceeds, as_common = (
        specialised_steps((None,) * 3),
        ranker("max", False),
        value_type(common),
    )

    def loop(
        out: Buffer,
        sequence: Buffer,
        values: Buffer,
        iterator: StridedIterator,
        n: int,
        step: int,
        lo: int,
        hi: int,
    ) -> None:
        out_step, sequence_step, value_step = steps(iterator)
        sought, passed = stack(common, _SEARCHES), stack("int64", _SEARCHES)
        for count, (o, s, v) in runs(iterator, lo, hi):
            for batch in range(0, count, _SEARCHES):
                searches, left = lesser(_SEARCHES, count - batch), n
                for j in range(searches):
                    value = values[v + (batch + j) * value_step]
                    sought[j], passed[j] = _wrapping_less(value, 1) if times else value, 0
                while left:
                    half, left, start = (left + 1) // 2, left // 2, s + batch * sequence_step
                    for j in range(searches):
                        stored = sequence[start + (passed[j] + half - 1) * step]
                        probe = as_common(_wrapping_less(stored, 1) if times else stored)
                        below = (
                            not exceeds(probe, sought[j]) if right else exceeds(sought[j], probe)
                        )
                        passed[j] += half & hidden(-np.int64(below))
                        start += sequence_step
                for j in range(searches):
                    out[o + (batch + j) * out_step] = passed[j]

    buffers = writes("int64"), reads(sequence_element), reads(value_element)
    return loop, (*buffers, StridedIteratorType(3), *[types.intp] * 4)


@kernel
def search_tree(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Search one contiguous sequence, by a vector of keys at each level.

    `guide` holds the `levels` above the sequence, from the top, with their lengths in `lengths`.
    Each has the last of every `LANES` keys of the level below.
    """
    key, within, line = key_reader(keys), limit_tester(keys), per_line(keys.element)
    least = np.iinfo(keys.narrowest).min

    def loop(
        out: Buffer,
        sequence: Buffer,
        values: Buffer,
        guide: Buffer,
        lengths: Buffer,
        levels: int,
        right: bool,
        lo: int,
        hi: int,
    ) -> None:
        for batch in range(lo, hi, _SEARCHES):
            stop, first = lesser(batch + _SEARCHES, hi), 0
            for j in range(batch, stop):
                out[j] = 0
            for level in range(levels + 1):
                row = either(level < levels, guide, sequence)
                below = either(level + 1 < levels, guide, sequence)
                following = first + lengths[level] if level + 1 < levels else 0
                for j in range(batch, stop):
                    sought = key(values, j)
                    hits = within(row, first + out[j], sought - (not right))
                    passed = out[j] + select(right | (sought > least), bit_count(hits), 0)
                    if level < levels:
                        passed = lesser(passed * LANES, lengths[level + 1] - LANES)
                        for ahead in range(0, LANES + line - 1, line):
                            prefetch(below, following + passed + lesser(ahead, LANES - 1))
                    out[j] = passed
                first = following

    keyed = [reads(keys.element)] * 3
    return loop, (
        writes("int64"),
        *keyed,
        reads("int64"),
        types.intp,
        types.boolean,
        types.intp,
        types.intp,
    )


@kernel
def find_in_table(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """`table` has a flag for each key from `low` on, and a last one for all others."""
    key = key_reader(keys)

    def loop(
        out: Buffer, data: Buffer, table: Buffer, low: int, span: int, lo: int, hi: int
    ) -> None:
        for at in range(lo, hi):
            out[at] = table[table_slot(key(data, at), low, span)]

    return loop, (writes("uint8"), reads(keys.element), reads("uint8"), *[types.intp] * 4)


@kernel
def find_in_hash(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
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
