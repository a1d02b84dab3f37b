"""Unique by direct table: keys in a narrow range are their own subscripts.

Any key outside the range gets the table's last slot.
"""

from numba import types

from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.keys import KeyType, key_reader, table_slot
from .._lang.memory.moves import prefetch
from .._runtime.compiler import Function, kernel
from .._runtime.target import target

# A row's slot is fetched this many rows early, which covers a trip to memory ("first-seen").
_AHEAD = 32
# Stores into a longer table wait for memory in turn ("voxels").
CACHED_SPAN = target().core_cache_bytes // 8


@kernel
def mark_table(
    keys: KeyType, entry: str, counting: bool, spilling: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """Record where each key first occurs, and how often.

    With `spilling`, list the rows of the last slot at the end of `spill`, and return where the
    list starts, or -1 if they outgrow its `room`.
    """
    key = key_reader(keys)

    def loop(
        data: Buffer,
        low: int,
        span: int,
        firsts: Buffer,
        counts: Buffer,
        spill: Buffer,
        room: int,
        lo: int,
        hi: int,
    ) -> int:
        for row in range(hi - 1, lo - 1, -1):  # Backwards, so that the first needs no test.
            if span > CACHED_SPAN:
                soon = table_slot(key(data, greater(row - _AHEAD, lo)), low, span)
                prefetch(firsts, soon)
                if counting:
                    prefetch(counts, soon)
            slot = table_slot(key(data, row), low, span)
            if spilling and slot == span - 1:
                if room == 0:
                    return -1
                room -= 1
                spill[room] = row
            else:
                firsts[slot] = row
                if counting:
                    counts[slot] += 1
        return room

    bounds, tables = (types.intp, types.intp), (writes(entry), writes(entry))
    return loop, (reads(keys.element), *bounds, *tables, writes("int64"), types.intp, *bounds)


@kernel
def look_up(keys: KeyType, entry: str) -> tuple[Function, tuple[types.Type, ...]]:
    key = key_reader(keys)

    def loop(
        data: Buffer, low: int, span: int, table: Buffer, inverse: Buffer, lo: int, hi: int
    ) -> None:
        for row in range(lo, hi):
            inverse[row] = table[table_slot(key(data, row), low, span)]

    bounds = (types.intp, types.intp)
    return loop, (reads(keys.element), *bounds, reads(entry), writes("int64"), *bounds)


@kernel
def put_numbers() -> tuple[Function, tuple[types.Type, ...]]:
    """`out[places] = numbers[picks]`, where `places` rise by wide steps."""

    def loop(out: Buffer, places: Buffer, numbers: Buffer, picks: Buffer, count: int) -> None:
        for k in range(count):
            prefetch(out, places[lesser(k + _AHEAD, count - 1)])
            out[places[k]] = numbers[picks[k]]

    return loop, (writes("int64"), *[reads("int64")] * 3, types.intp)


@kernel
def renumber() -> tuple[Function, tuple[types.Type, ...]]:
    def loop(inverse: Buffer, numbers: Buffer, lo: int, hi: int) -> None:
        for row in range(lo, hi):
            prefetch(numbers, inverse[lesser(row + _AHEAD, hi - 1)])
            inverse[row] = numbers[inverse[row]]

    return loop, (writes("int64"), reads("int64"), types.intp, types.intp)
