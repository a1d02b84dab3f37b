"""Stable passes that move keys into buckets. Threads count their shares, then move them."""

from typing import Any

from numba import types

from .._lang.buffer import Buffer, reads, stack, writes
from .._lang.key_vectors import LANES, hidden, limit_tester
from .._lang.keys import KeyType, key_reader, row_comparer, table_slot
from .._lang.memory import prefer_wide_vectors, prefetch
from .._lang.scalars import lesser
from .._runtime.compiler import kernel

_BATCH = 512
_AHEAD = 24  # Keys by which a bucket's next place is fetched ("argsort, 4M int64").


@kernel
def by_splitters(keys: KeyType) -> Any:
    """A key's bucket is the number of splitters below it.

    Without `moving`, add the buckets' sizes to `places`. With it, write at `places`.
    """
    element, within = keys.narrowest, limit_tester(keys)
    key = key_reader(keys, element)

    def loop(
        out: Buffer,
        data: Buffer,
        splitters: Buffer,
        count: int,
        places: Buffer,
        moving: bool,
        lo: int,
        hi: int,
    ) -> None:
        prefer_wide_vectors()
        found, buckets = stack(element, _BATCH), stack(element, _BATCH)
        if moving and count == 1:  # Two places in memory would each wait on their last store.
            low, high, limit = places[0], places[1], key(splitters, 0)
            while lo + LANES <= hi:
                lows = within(data, lo, limit)
                for i in range(LANES):
                    is_low = lows >> i & 1
                    out[high + ((low - high) & hidden(-is_low))] = data[lo + i]
                    low, high = low + is_low, high + 1 - is_low
                lo += LANES
            places[0], places[1] = low, high
        for batch in range(lo, hi, _BATCH):
            length = lesser(_BATCH, hi - batch)
            for i in range(length):
                found[i], buckets[i] = key(data, batch + i), 0
            places[0] += 0 if moving else length
            for s in range(count):
                splitter, above = key(splitters, s), 0
                for i in range(length):
                    buckets[i] += found[i] > splitter
                    above += found[i] > splitter
                if not moving:
                    places[s] -= above
                    places[s + 1] += above
            for i in range(length if moving else 0):
                place = places[buckets[i]]
                out[place], places[buckets[i]] = data[batch + i], place + 1

    buffers = writes(keys.element), reads(keys.element), reads(keys.element)
    return loop, (*buffers, types.intp, writes("int64"), types.boolean, types.intp, types.intp)


@kernel
def by_key(keys: KeyType) -> Any:
    """Each key from `low` on has a bucket, which gets positions. Otherwise as `by_splitters`."""
    key = key_reader(keys)

    def loop(
        out: Buffer,
        data: Buffer,
        low: int,
        span: int,
        places: Buffer,
        moving: bool,
        lo: int,
        hi: int,
    ) -> None:
        for at in range(lo, hi):
            slot = table_slot(key(data, at), low, span)
            if moving:
                prefetch(out, places[table_slot(key(data, lesser(at + _AHEAD, hi - 1)), low, span)])
                out[places[slot]] = at
            places[slot] += 1

    sizes = types.intp, types.intp
    return loop, (
        writes("int64"),
        reads(keys.element),
        *sizes,
        writes("int64"),
        types.boolean,
        *sizes,
    )


@kernel
def any_descent(keys: KeyType) -> Any:
    """Whether a row from `lo` to `hi` sorts after the next."""
    compare = row_comparer(keys)

    def loop(data: Buffer, width: int, lo: int, hi: int) -> bool:
        for batch in range(lo, hi, _BATCH):
            descents = 0
            for row in range(batch, lesser(batch + _BATCH, hi)):
                descents += compare(data, width, row, row + 1) > 0
            if descents:
                return True
        return False

    return loop, (reads(keys.element), *[types.intp] * 3)
