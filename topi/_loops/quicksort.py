"""A vector quicksort, for CPUs on which NumPy's is slow."""

from typing import Any

import numpy as np
from numba import types

from .._lang.maths.scalars import combiner, greater, lesser, select
from .._lang.memory.buffer import Buffer, BufferType, reads, stack
from .._lang.memory.compression import compressor
from .._lang.memory.key_vectors import LANES, NETWORK, bit_count, limit_tester, sort_network
from .._lang.memory.keys import INFINITY_BITS, KeyType, mix, shift_down
from .._lang.memory.moves import move, prefer_wide_vectors
from .._runtime.compiler import helper, inlined, kernel, named

_wrapping_add = combiner("add")

_ALL_LANES = (1 << LANES) - 1
_PENDING = 2 * 64  # The ends of waiting pieces. The smaller half always goes first.


@inlined
def _median(a: int, b: int, c: int) -> int:
    return greater(lesser(a, b), lesser(greater(a, b), c))


@inlined
def _median_of_three(data: Buffer, lo: int, hi: int, salt: int) -> int:
    at, third = lo + shift_down(mix(hi + salt), 1) % ((hi - lo) // 3), (hi - lo) // 3
    return _median(data[at], data[at + third], data[at + 2 * third])


@inlined
def _is_wanted(places: Buffer, count: int, lo: int, hi: int) -> bool:
    wanted = count == 0
    for i in range(count):
        wanted |= lo <= places[i] < hi
    return wanted


def _partitioner(element: str) -> Any:
    """Make `partition(data, lo, hi, pivot)`, which returns where those above `pivot` start."""
    within, compress, room = (
        limit_tester(KeyType(element, "integer", True)),
        compressor(element),
        3 * LANES,
    )

    def partition(data: Buffer, lo: int, hi: int, pivot: int) -> int:
        prefer_wide_vectors()
        # Holding back both ends leaves room to write a whole block on either side.
        held, block, odd = stack(element, room), stack(element, LANES), (hi - lo) % LANES
        move(held, 0, data, hi - LANES, LANES)
        move(held, LANES, data, lo, 2 * LANES)
        first, last = lo + LANES + odd, hi - LANES
        while first < last:
            from_left = first - lo <= hi - last
            move(block, 0, data, select(from_left, first, last - LANES), LANES)
            first, last = first + LANES * from_left, last - LANES * (not from_left)
            lows = within(block, 0, pivot)
            lo, hi = compress(data, lo, block, 0, lows, 0), hi - LANES + bit_count(lows)
            compress(data, hi, block, 0, lows ^ _ALL_LANES, 0)
        for at in range(0, room, LANES):
            lanes = select(at < 2 * LANES, _ALL_LANES, (1 << odd) - 1)
            lows = within(held, at, pivot) & lanes
            lo, hi = compress(data, lo, held, at, lows, 0), hi - bit_count(lows ^ lanes)
            compress(data, hi, held, at, lows ^ lanes, 0)
        return lo

    return helper(named(partition, element))


@kernel
def quicksort(name: str) -> Any:
    """Sort each row of 4- or 8-byte numbers in place, with NaNs last.

    Given `count` places, it fills only those rightly, and so selects.
    Returns true, with some rows out of order, if a row's pieces hold over `patience` in all.
    """
    size = np.dtype(name).itemsize
    element, sign = f"int{8 * size}", 8 * size - 1
    partition, top, signed = _partitioner(element), (1 << sign) - 1, name == element
    # Other numbers are sorted as signed integers, shifted so that negative NaNs wrap to the top.
    flipped = top if name in INFINITY_BITS else 0
    up = top - INFINITY_BITS[name] if flipped else ~top
    down = -up if flipped else up

    def loop(
        data: Buffer, rows: int, length: int, patience: int, places: Buffer, count: int
    ) -> bool:
        prefer_wide_vectors()
        pending, piece, left = stack("int64", _PENDING), stack(element, NETWORK), 0
        for row in range(rows):
            start, stop = row * length, (row + 1) * length
            for i in range(start, start if signed else stop):
                data[i] = _wrapping_add(data[i] ^ data[i] >> sign & flipped, down)
            pending[0], pending[1], depth, left = start, stop, 2, patience
            while depth and left >= 0:
                depth -= 2
                lo, hi = pending[depth], pending[depth + 1]
                while hi - lo > NETWORK and left >= 0:
                    if not _is_wanted(places, count, lo - start, hi - start):
                        break
                    pivot = _median(
                        _median_of_three(data, lo, hi, 0),
                        _median_of_three(data, lo, hi, 1),
                        _median_of_three(data, lo, hi, 2),
                    )
                    cut, left = partition(data, lo, hi, pivot), left - (hi - lo)
                    if cut == hi:  # The pivot is the greatest, so its copies can be set aside.
                        hi = partition(data, lo, hi, pivot - 1) if pivot > ~top else lo
                        continue
                    if cut - lo < hi - cut:
                        pending[depth], pending[depth + 1], hi = cut, hi, cut
                    else:
                        pending[depth], pending[depth + 1], lo = lo, cut, cut
                    depth += 2
                if hi - lo <= NETWORK:
                    for i in range(NETWORK):
                        piece[i] = top
                    move(piece, 0, data, lo, hi - lo)
                    sort_network(piece)
                    move(data, lo, piece, 0, hi - lo)
            for i in range(start, start if signed else stop):
                data[i] = _wrapping_add(data[i], up)
                data[i] ^= data[i] >> sign & flipped
            if left < 0:
                return True
        return False

    return loop, (BufferType(element, "shared"), *[types.intp] * 3, reads("int64"), types.intp)
