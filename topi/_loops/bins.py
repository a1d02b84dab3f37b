"""The bin of each number, among edges that are nearly evenly spaced."""

from typing import Any

import numpy as np
from numba import types

from .._lang.buffer import Buffer, reads, stack, writes
from .._lang.key_vectors import LANES, lowest_bit, nonzero_bits
from .._lang.memory import per_line, prefer_wide_vectors, prefetch
from .._lang.scalars import lesser, select
from .._runtime.compiler import kernel

_BATCH = 512


@kernel
def number_bins(element: str) -> Any:
    """Append a digit to each label, or with `first` start it. Outside the edges it becomes -1.

    Scaling finds the bin of a number that is over `margin` of a bin from any edge.
    """
    line = per_line(element)

    def loop(
        labels: Buffer, data: Buffer, edges: Buffer, bins: int, margin: float, first: bool, n: int
    ) -> None:
        prefer_wide_vectors()
        low, high, last = edges[0], edges[bins], np.float64(bins - 1)
        found, doubts, scale = stack("int32", _BATCH), stack("bool", _BATCH), bins / (high - low)
        for i in range(_BATCH):
            doubts[i] = False
        for batch in range(0, n, _BATCH):
            length = lesser(_BATCH, n - batch)
            for i in range(0, _BATCH, line):
                prefetch(data, batch + _BATCH + i)
            for i in range(length):
                x = np.float64(data[batch + i])
                inside = (x >= low) & (x <= high)
                place = select(inside, (x - low) * scale, 0.5)
                digit = np.int32(select(place < last, place, last))
                found[i] = select(inside, digit, np.int32(-1))
                doubts[i] = (place - digit <= margin) | (place - digit >= 1 - margin)
            for block in range(0, length, LANES):
                bits = nonzero_bits(doubts, block) & (1 << lesser(length - block, LANES)) - 1
                while bits:
                    i, bits = block + lowest_bit(bits), bits & bits - 1
                    x, near = np.float64(data[batch + i]), found[i]
                    found[i] = near - (x < edges[near]) + ((x >= edges[near + 1]) & (near < last))
            for i in range(length):
                before = np.int32(0) if first else labels[batch + i]
                labels[batch + i] = select((before | found[i]) < 0, -1, before * bins + found[i])

    buffers = writes("int32"), reads(element), reads("float64")
    return loop, (*buffers, types.intp, types.float64, types.boolean, types.intp)
