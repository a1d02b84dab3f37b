"""Unique by direct table: keys in a narrow range are their own subscripts."""

from typing import Any

import numpy as np
from numba import types

from .._runtime.compiler import inlined, kernel
from ._buffer import Buffer, reads, writes
from ._keys import KeyType, key_reader


@inlined
def _slot(key: int, low: int, span: int) -> int:
    # The clamp matters only if another thread changes the data after its range was taken.
    return np.int64(min(np.uint64(key - low), np.uint64(span - 1)))  # type: ignore[return-value]


@kernel
def mark_table(keys: KeyType, entry: str, counting: bool) -> Any:
    """Record where each key first occurs, and how often."""
    key = key_reader(keys)

    def loop(
        data: Buffer, low: int, span: int, firsts: Buffer, counts: Buffer, lo: int, hi: int
    ) -> None:
        for row in range(hi - 1, lo - 1, -1):  # Backwards, so that the first needs no test.
            slot = _slot(key(data, row), low, span)
            firsts[slot] = row
            if counting:
                counts[slot] += 1

    bounds = (types.intp, types.intp)
    return loop, (reads(keys.element), *bounds, writes(entry), writes(entry), *bounds)


@kernel
def look_up(keys: KeyType, entry: str) -> Any:
    key = key_reader(keys)

    def loop(
        data: Buffer, low: int, span: int, table: Buffer, inverse: Buffer, lo: int, hi: int
    ) -> None:
        for row in range(lo, hi):
            inverse[row] = table[_slot(key(data, row), low, span)]

    bounds = (types.intp, types.intp)
    return loop, (reads(keys.element), *bounds, reads(entry), writes("int64"), *bounds)


@kernel
def renumber() -> Any:
    def loop(inverse: Buffer, numbers: Buffer, lo: int, hi: int) -> None:
        for row in range(lo, hi):
            inverse[row] = numbers[inverse[row]]

    return loop, (writes("int64"), reads("int64"), types.intp, types.intp)
