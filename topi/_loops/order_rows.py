"""Orders within each of the contiguous rows of a matrix. Positions count from a row's start."""

from numba import types

from .._lang.maths.scalars import greater, lesser, select
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.key_vectors import LANES, rank_row
from .._lang.memory.keys import INFINITY_BITS, INT64_MAX, INT64_MIN, KeyType, key_reader, shift_down
from .._runtime.compiler import Function, kernel
from .unique_sort import FEW_ROWS, ranker, tie_breaker

# Counting ranks takes time by the square of a row ("argsort, 200k x 16", "median").
LONGEST_RANKED = 64

_BLOCK = 256  # Keys searched by vectors for a rare tie ("sort, 10M").


def _ranking_signature(keys: KeyType, positions: bool) -> tuple[types.Type, ...]:
    return writes("int64" if positions else keys.element), reads(keys.element), *[types.intp] * 3


@kernel
def order_short_rows(keys: KeyType, positions: bool) -> tuple[Function, tuple[types.Type, ...]]:
    """Write the first `k` positions, or else values, of each row. A lane ranks each row."""
    element, room = keys.narrowest, LONGEST_RANKED * LANES
    key = key_reader(keys, element)

    def loop(out: Buffer, data: Buffer, rows: int, n: int, k: int) -> None:
        tile, ranks, order = stack(element, room), stack(element, LANES), stack("uint8", room)
        for first in range(0, rows, LANES):
            lanes = lesser(LANES, rows - first)
            for lane in range(LANES):
                start = (first + lesser(lane, lanes - 1)) * n
                for i in range(n):
                    tile[i * LANES + lane] = key(data, start + i)
            for i in range(n):
                rank_row(ranks, tile, i, n)
                for lane in range(LANES):
                    order[lane * LONGEST_RANKED + ranks[lane]] = i
            for lane in range(lanes):
                for rank in range(k):
                    i = order[lane * LONGEST_RANKED + rank]
                    if positions:
                        out[(first + lane) * k + rank] = i
                    else:
                        out[(first + lane) * k + rank] = data[(first + lane) * n + i]

    return loop, _ranking_signature(keys, positions)


@kernel
def order_few_rows(keys: KeyType, positions: bool) -> tuple[Function, tuple[types.Type, ...]]:
    """Like `order_short_rows`, for too few rows to fill the lanes. Each row is ranked alone."""
    rank = ranker(keys)

    def loop(out: Buffer, data: Buffer, rows: int, n: int, k: int) -> None:
        order = stack("int64", FEW_ROWS)
        for row in range(rows):
            rank(data, row * n, n, order)
            for at in range(k):
                if positions:
                    out[row * k + at] = order[at]
                else:
                    out[row * k + at] = data[row * n + order[at]]

    return loop, _ranking_signature(keys, positions)


@kernel
def pack_rows(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Words of each key's leading bits, within its row's range, above its place in the matrix."""
    key, exact = key_reader(keys), keys.narrowest == "int32"

    def loop(words: Buffer, data: Buffer, rows: int, n: int, bits: int) -> None:
        for start in range(0, rows * n, n):
            low, high, dropped = -(2**31), INT64_MIN, 0
            if not exact:
                low = INT64_MAX
                for at in range(start, start + n):
                    low, high = lesser(low, key(data, at)), greater(high, key(data, at))
                while shift_down(shift_down(high - low, dropped), 63 - bits):
                    dropped += 1
            for at in range(start, start + n):
                words[at] = shift_down(key(data, at) - low, dropped) << bits | at

    return loop, (writes("int64"), reads(keys.element), *[types.intp] * 3)


@kernel
def unpack_rows(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Turn each row of sorted words into positions."""
    break_ties, exact = tie_breaker(keys).nested, keys.narrowest == "int32"

    def loop(words: Buffer, data: Buffer, rows: int, n: int, bits: int) -> None:
        for start in range(0, rows * n, n):
            if not exact:
                break_ties(data, 1, words, bits, False, n, start, start + n)
            for at in range(start, start + n):
                words[at] = (words[at] & (1 << bits) - 1) - start

    return loop, (writes("int64"), reads(keys.element), *[types.intp] * 3)


@kernel
def restore_ties(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Put the zeros and NaNs of sorted rows of floats back as they came, or else backwards."""
    key, nan = key_reader(keys, keys.narrowest), INFINITY_BITS[keys.meaning] + 1

    narrow = getattr(types, keys.narrowest)

    def loop(out: Buffer, data: Buffer, rows: int, n: int, backwards: bool) -> None:
        for start in range(0, rows * n, n):
            for tied in (0, nan):
                lo, hi = start, start + n
                while lo < hi:  # Find its first place, or backwards its last.
                    middle = (lo + hi) // 2
                    lo, hi = select(
                        key(out, middle) < tied + backwards, (middle + 1, hi), (lo, middle)
                    )
                lo -= backwards
                for block in range(start, start + n, _BLOCK):
                    if not (start <= lo < start + n and key(out, lo) == tied):
                        break
                    stop, found = lesser(block + _BLOCK, start + n), False
                    for at in range(block, stop):
                        found |= key(data, at) == narrow(tied)
                    for at in range(block, stop if found else block):
                        if key(data, at) == tied:
                            out[lo] = data[at]
                            lo += 1 - 2 * backwards

    return loop, (writes(keys.element), reads(keys.element), types.intp, types.intp, types.boolean)
