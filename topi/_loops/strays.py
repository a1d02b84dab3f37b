"""The stable order of keys that are sorted but for a few strays, in time by their number."""

from numba import types

from .._lang.maths.scalars import lesser, select
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.keys import INT64_MIN, KeyType, key_reader
from .._runtime.compiler import Function, kernel

# Sifting gives up when strays outnumber this head start plus one for every few keys read. So random
# keys cost it next to nothing.
_HEAD_START, _KEYS_PER_STRAY = 64, 4

_BLOCK = 128  # Keys checked by vectors. A block that holds a stray is then read key by key.


@kernel
def sift(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """List positions whose keys ascend, and the strays. Returns how many stray, or -1 past `room`.

    Where a key falls, both it and the last one kept stray, since one of the two must.
    """
    key = key_reader(keys)

    def loop(kept: Buffer, strays: Buffer, data: Buffer, count: int, room: int) -> int:
        found, last = 0, INT64_MIN
        for block in range(0, count, _BLOCK):
            stop = lesser(block + _BLOCK, count)
            falls = key(data, block) < last
            for at in range(block + 1, stop):
                falls |= key(data, at) < key(data, at - 1)
            if not falls:
                for at in range(block, stop):
                    kept[at - found] = at
                last = key(data, stop - 1)
                continue
            for at in range(block, stop):
                own = key(data, at)
                if own >= last:
                    kept[at - found], last = at, own
                    continue
                if found + 2 > room or found > _HEAD_START + at // _KEYS_PER_STRAY:
                    return -1
                strays[found], strays[found + 1] = kept[at - found - 1], at
                found += 2
                last = key(data, kept[at - found]) if at >= found else INT64_MIN
        return found

    return loop, (writes("int64"), writes("int64"), reads(keys.element), types.intp, types.intp)


@kernel
def put_back(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Merge sorted `strays` into the `kept` positions at the start of `order`, from the end."""
    key = key_reader(keys)

    def loop(order: Buffer, strays: Buffer, data: Buffer, kept: int, count: int) -> None:
        for k in range(count - 1, -1, -1):
            stray, lo, hi, leap = strays[k], 0, kept, 1
            own = key(data, stray)
            while lo < hi:  # Leaps that double from the end, and then halves.
                probe = select(hi - leap > (lo + hi) // 2, hi - leap, (lo + hi) // 2)
                other = key(data, order[probe])
                later = (other > own) | ((other == own) & (order[probe] > stray))
                lo, hi = select(later, (lo, probe), (probe + 1, hi))
                leap = select(later, 2 * leap, hi)
            for i in range(kept - 1, lo - 1, -1):
                order[i + k + 1] = order[i]
            order[lo + k], kept = stray, lo

    return loop, (writes("int64"), reads("int64"), reads(keys.element), types.intp, types.intp)
