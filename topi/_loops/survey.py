"""The looks that `unique` takes at its keys before it picks an algorithm."""

from numba import types

from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.keys import (
    INT64_MAX,
    INT64_MIN,
    KeyType,
    key_reader,
    mix,
    row_comparer,
    row_hasher,
    shift_down,
)
from .._lang.memory.moves import prefetch
from .._runtime.compiler import Function, inlined, kernel

MAX_SAMPLE = 4096
_AHEAD = 16  # Samples.


@inlined
def _sampled(k: int, spacing: int) -> int:
    return k * spacing + shift_down(mix(k), 32) % spacing


@kernel
def key_ranges(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Write the least keys of `period` columns to `ranges`, and then the greatest.

    `period` may span several rows, to fill vectors. `lo` and `hi` count elements.
    """
    key, single = key_reader(keys), keys.single

    def loop(data: Buffer, period: int, ranges: Buffer, lo: int, hi: int) -> None:
        if single:
            low, high = INT64_MAX, INT64_MIN
            for row in range(lo, hi):
                low, high = lesser(low, key(data, row)), greater(high, key(data, row))
            ranges[0], ranges[1] = low, high
        else:
            for column in range(period):
                ranges[column], ranges[period + column] = INT64_MAX, INT64_MIN
            for start in range(lo, hi, period):
                for column in range(lesser(period, hi - start)):
                    value = key(data, start + column)
                    ranges[column] = lesser(ranges[column], value)
                    ranges[period + column] = greater(ranges[period + column], value)

    return loop, (reads(keys.element), types.intp, writes("int64"), types.intp, types.intp)


@kernel
def sample_rows(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Look at `count` rows, one from each stretch of `spacing`. `count` is a power of two.

    Returns how many were distinct, seen once and seen twice, whether they ascend, and the least
    and greatest key of their first column.
    """
    key, hash_row, compare = key_reader(keys), row_hasher(keys), row_comparer(keys)
    capacity = 2 * MAX_SAMPLE

    def loop(data: Buffer, width: int, count: int, spacing: int) -> tuple[int, ...]:
        hashes, seen = stack("int64", capacity), stack("int32", capacity)
        for slot in range(2 * count):
            seen[slot] = 0
        distinct = once = twice = previous = 0
        low, high, ascending = INT64_MAX, INT64_MIN, True
        for k in range(count):
            row = _sampled(k, spacing)
            prefetch(data, _sampled(k + _AHEAD, spacing) * width)
            ascending &= compare(data, width, previous, row) <= 0
            low, high = lesser(low, key(data, row * width)), greater(high, key(data, row * width))
            code, previous = hash_row(data, width, row, 0), row
            slot = shift_down(code, 48) & (2 * count - 1)
            while seen[slot] and hashes[slot] != code:
                slot = (slot + 1) & (2 * count - 1)
            hashes[slot], times = code, seen[slot] + 1
            seen[slot] = times
            distinct += times == 1
            once += (times == 1) - (times == 2)
            twice += (times == 2) - (times == 3)
        return distinct, once, twice, ascending, low, high

    return loop, (reads(keys.element), types.intp, types.intp, types.intp)
