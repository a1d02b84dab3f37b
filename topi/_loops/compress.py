"""Keep what a contiguous mask selects. Threads count their shares, and then write them."""

from numba import types

from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.compression import compressor
from .._lang.memory.key_vectors import LANES, bit_count, nonzero_bits
from .._lang.memory.moves import per_line, prefer_wide_vectors, prefetch
from .._runtime.compiler import Function, kernel

# Elements fetched ahead: the CPU's own guesses lag behind stores of uneven length ("compress").
_AHEAD = 512


@kernel
def count_selected(mask: str) -> tuple[Function, tuple[types.Type, ...]]:
    def loop(flags: Buffer, lo: int, hi: int) -> int:
        count = 0
        while lo + LANES <= hi:
            prefetch(flags, lo + 8 * _AHEAD)
            count, lo = count + bit_count(nonzero_bits(flags, lo)), lo + LANES
        for at in range(lo, hi):
            count += flags[at] != 0
        return count

    return loop, (reads(mask), types.intp, types.intp)


@kernel
def keep_selected(mask: str, unit: str | None) -> tuple[Function, tuple[types.Type, ...]]:
    """Fill `out` from `o` to `end` with `data`'s elements, or with no `unit` their positions."""
    element, by_position = unit or "int64", unit is None
    compress, line = compressor(unit), per_line(element)

    def loop(out: Buffer, data: Buffer, flags: Buffer, o: int, end: int, lo: int, hi: int) -> None:
        prefer_wide_vectors()
        while lo + LANES <= hi:
            bits = nonzero_bits(flags, lo)
            if bits == (1 << LANES) - 1 and o + LANES <= end:  # Real masks have long runs.
                for i in range(LANES):
                    out[o + i] = lo + i if by_position else data[lo + i]
                o += LANES
            elif bits and o + bit_count(bits) <= end:  # Another thread might change the mask.
                for i in range(_AHEAD, _AHEAD + LANES, line):
                    prefetch(out, o + i)
                    if not by_position:
                        prefetch(data, lo + i)
                o = compress(out, o, data, lo, bits, end - o)
            lo += LANES
        for at in range(lo, hi):
            if flags[at] != 0 and o < end:
                if by_position:
                    out[o] = at
                else:
                    out[o] = data[at]
                o += 1

    return loop, (writes(element), reads(element), reads(mask), *[types.intp] * 4)
