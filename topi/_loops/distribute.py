"""Stable passes that move keys into buckets. Threads count their shares, then move them."""

from numba import types

from .._lang.maths.scalars import lesser
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.compression import compressor
from .._lang.memory.key_vectors import LANES, limit_tester
from .._lang.memory.keys import KeyType, key_reader, row_comparer, table_slot
from .._lang.memory.moves import prefer_wide_vectors, prefetch
from .._runtime.compiler import Function, kernel

_BATCH = 512
_AHEAD = 8  # A bucket's next cache line is fetched early ("argsort, 4M int64").


@kernel
def by_splitters(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """A key's bucket is the number of splitters below it.

    Without `moving`, add the buckets' sizes to `places`. With it, write at `places`.
    """
    element, within = keys.narrowest, limit_tester(keys)
    key, compress = key_reader(keys, element), compressor(keys.element)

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
        claims = stack("int64", _BATCH)
        if moving and count == 1:  # Two places in memory would each wait on their last store.
            low, high, limit = places[0], places[1], key(splitters, 0)
            while lo + LANES <= hi:
                lows = within(data, lo, limit)
                low = compress(out, low, data, lo, lows, 0)
                high = compress(out, high, data, lo, lows ^ (1 << LANES) - 1, 0)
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
            if moving:
                for i in range(length):  # In one loop, each count would wait for the last store.
                    bucket = buckets[i]
                    claims[i] = place = places[bucket]
                    places[bucket] = place + 1
                for i in range(length):
                    out[claims[i]] = data[batch + i]

    buffers = writes(keys.element), reads(keys.element), reads(keys.element)
    return loop, (*buffers, types.intp, writes("int64"), types.boolean, types.intp, types.intp)


@kernel
def by_key(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Each `2**shift` keys from `low` on have a bucket. Otherwise as `by_splitters`.

    It gets words that hold a position above the `shift` bits that tell its keys apart.
    """
    key = key_reader(keys)

    def loop(
        out: Buffer,
        data: Buffer,
        low: int,
        span: int,
        shift: int,
        places: Buffer,
        moving: bool,
        lo: int,
        hi: int,
    ) -> None:
        for at in range(lo, hi):
            slot = table_slot(key(data, at), low, span)
            place = places[slot >> shift]
            if moving:
                prefetch(out, place + _AHEAD)
                out[place] = at << shift | slot & (1 << shift) - 1
            places[slot >> shift] = place + 1

    sizes = types.intp, types.intp
    buffers = writes("int64"), reads(keys.element)
    return loop, (*buffers, *sizes, types.intp, writes("int64"), types.boolean, *sizes)


@kernel
def within_buckets() -> tuple[Function, tuple[types.Type, ...]]:
    """Order buckets of `by_key`'s words, leave their positions, and write where each key ends."""

    def loop(
        words: Buffer, ends: Buffer, scratch: Buffer, bounds: Buffer, shift: int, lo: int, hi: int
    ) -> None:
        mask = (1 << shift) - 1
        for bucket in range(lo, hi):
            start, stop, first = bounds[bucket], bounds[bucket + 1], bucket << shift
            for slot in range(first, first + mask + 1):
                ends[slot] = 0
            for i in range(stop - start):
                scratch[i] = words[start + i]
                ends[first + (scratch[i] & mask)] += 1
            place = start
            for slot in range(first, first + mask + 1):
                ends[slot], place = place, place + ends[slot]
            for i in range(stop - start):
                slot = first + (scratch[i] & mask)
                place = ends[slot]
                words[place], ends[slot] = scratch[i] >> shift, place + 1

    return loop, (*[writes("int64")] * 3, reads("int64"), *[types.intp] * 3)


@kernel
def any_descent(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Whether one of the first `rows` sorts after the next."""
    compare = row_comparer(keys)

    def loop(data: Buffer, width: int, rows: int) -> bool:
        for batch in range(0, rows, _BATCH):
            descents = 0
            for row in range(batch, lesser(batch + _BATCH, rows)):
                descents += compare(data, width, row, row + 1) > 0
            if descents:
                return True
        return False

    return loop, (reads(keys.element), types.intp, types.intp)
