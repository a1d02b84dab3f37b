"""Unique by open addressing. Groups are numbered in order of first appearance.

A table has `2**bits` slots of two words: a row's hash, and its group plus one, or 0 if empty.
"""

from numba import types

from .._lang.maths.scalars import lesser
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.keys import KeyType, row_comparer, row_hasher, shift_down
from .._lang.memory.moves import prefetch
from .._runtime.compiler import Function, kernel

# Rows are hashed a batch at a time, so that their slots can be fetched early ("1M distinct").
_BATCH = 512
_AHEAD = 16


@kernel
def hash_rows(
    keys: KeyType, inverting: bool, counting: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """Add rows to the table until it holds half as many groups as slots.

    Returns the first row not added and the number of groups.
    """
    hash_row, compare, single = row_hasher(keys), row_comparer(keys), keys.single

    def loop(
        data: Buffer,
        width: int,
        seed: int,
        inverse: Buffer,
        table: Buffer,
        firsts: Buffer,
        counts: Buffer,
        bits: int,
        groups: int,
        lo: int,
        hi: int,
    ) -> tuple[int, int]:
        hashes, last = stack("int64", _BATCH), (1 << bits) - 1
        for batch in range(lo, hi, _BATCH):
            rows = lesser(_BATCH, hi - batch)
            for k in range(rows):
                hashes[k] = hash_row(data, width, batch + k, seed)
            for k in range(rows):
                prefetch(table, 2 * shift_down(hashes[lesser(k + _AHEAD, rows - 1)], 64 - bits))
                row, code = batch + k, hashes[k]
                slot = shift_down(code, 64 - bits)
                while True:
                    group = table[2 * slot + 1] - 1
                    if group < 0:
                        if 2 * groups > last:
                            return row, groups
                        group, groups = groups, groups + 1
                        table[2 * slot], table[2 * slot + 1], firsts[group] = code, groups, row
                        break
                    if table[2 * slot] == code and (
                        single or compare(data, width, firsts[group], row) == 0
                    ):
                        break
                    slot = (slot + 1) & last
                if inverting:
                    inverse[row] = group
                if counting:
                    counts[group] += 1
        return hi, groups

    words = writes("int64")
    return loop, (reads(keys.element), *[types.int64] * 2, *[words] * 4, *[types.intp] * 4)


@kernel
def hash_parts(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """A label below `parts`, a power of two, that equal rows share."""
    hash_row = row_hasher(keys)

    def loop(
        labels: Buffer, data: Buffer, width: int, seed: int, parts: int, lo: int, hi: int
    ) -> None:
        for row in range(lo, hi):
            labels[row] = shift_down(hash_row(data, width, row, seed), 56) & parts - 1

    return loop, (writes("uint8"), reads(keys.element), *[types.int64] * 5)


@kernel
def rehash() -> tuple[Function, tuple[types.Type, ...]]:
    def loop(old: Buffer, slots: int, table: Buffer, bits: int) -> None:
        for source in range(slots):
            if old[2 * source + 1]:
                slot = shift_down(old[2 * source], 64 - bits)
                while table[2 * slot + 1]:
                    slot = (slot + 1) & ((1 << bits) - 1)
                table[2 * slot], table[2 * slot + 1] = old[2 * source], old[2 * source + 1]

    return loop, (reads("int64"), types.intp, writes("int64"), types.intp)
