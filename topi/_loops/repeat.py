"""Repeats by counts. The result is written in order."""

from numba import types

from .._lang.maths.elements import UNITS
from .._lang.maths.scalars import lesser
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.moves import move, prefetch
from .._lang.memory.short_rows import row_makers, store_row
from .._runtime.compiler import Function, kernel

_BURST_BYTES = 128  # Written whatever the count is, so that few branches are missed ("repeat").


@kernel
def repeat_by_counts(unit: int, single: bool) -> tuple[Function, tuple[types.Type, ...]]:
    """Fill `out` from `o` to `end` with positions `lo` to `hi` of some rows of `n` contiguous ones.

    A position is `width` units. With `single`, that is one, of at most eight bytes.
    """
    burst = min(_BURST_BYTES // unit, 32)
    _, filled, _ = row_makers(UNITS[unit], burst)

    def loop(
        out: Buffer,
        data: Buffer,
        counts: Buffer,
        n: int,
        width: int,
        o: int,
        end: int,
        lo: int,
        hi: int,
    ) -> None:
        k = lo % n
        for i in range(lo, hi):
            stop, k = lesser(o + counts[k] * width, end), 0 if k + 1 == n else k + 1
            if single:
                if stop + burst <= end:
                    prefetch(out, o + 16 * burst)
                    store_row(out, o, filled(data[i]))
                    for at in range(o + burst, stop, burst):
                        store_row(out, at, filled(data[i]))
                else:
                    for at in range(o, stop):
                        out[at] = data[i]
            else:
                for at in range(o, stop, width):
                    move(out, at, data, i * width, width)
            o = stop

    return loop, (writes(UNITS[unit]), reads(UNITS[unit]), reads("int64"), *[types.intp] * 6)
