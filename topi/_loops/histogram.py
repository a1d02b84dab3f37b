"""Histograms among edges that are nearly evenly spaced."""

from typing import Any

import numpy as np
from numba import types

from .._lang.maths.scalars import lesser, select
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.key_vectors import LANES, lowest_bit, nonzero_bits
from .._lang.memory.moves import prefer_wide_vectors, prefetch
from .._runtime.compiler import Function, kernel

_BATCH = 256


@kernel
def fill_bins(
    element: str, rank: int, contiguous: bool, weight: str | None
) -> tuple[Function, tuple[types.Type, ...]]:
    """Each axis is `(data, step, edges, bins, margin)`. Slot 0 takes what lies outside the bins.

    Scaling finds the bin of a number that is over `margin` of a bin from any edge.
    """
    weighted = weight is not None

    def loop(totals: Buffer, axes: Any, weights: Buffer, lo: int, hi: int) -> None:
        prefer_wide_vectors()
        slots, found, doubts = stack("int32", _BATCH), stack("int32", _BATCH), stack("bool", _BATCH)
        for i in range(_BATCH):
            slots[i], doubts[i] = 0, False
        for batch in range(lo, hi, _BATCH):
            length = lesser(_BATCH, hi - batch)
            for k in range(rank):
                data, stride, edges, bins, margin = axes[k]
                low = edges[0]
                high = edges[bins]
                last = bins - 1.0
                step = 1 if contiguous else stride
                scale = bins / (high - low)
                for i in range(length):
                    x = np.float64(data[(batch + i) * step])
                    place = select((x >= low) & (x <= high), (x - low) * scale, -1.5)
                    found[i] = np.int32(select(place > last, last, place))
                    doubts[i] = abs(abs(place - found[i]) - 0.5) >= 0.5 - margin
                for block in range(0, length, LANES):
                    bits = nonzero_bits(doubts, block) & (1 << lesser(length - block, LANES)) - 1
                    while bits:
                        i, bits = block + lowest_bit(bits), bits & bits - 1
                        x, near = np.float64(data[(batch + i) * step]), found[i]
                        found[i] += ((x >= edges[near + 1]) & (near < last)) - (x < edges[near])
                for i in range(length):
                    before = slots[i] if k else np.int32(0)
                    slots[i] = select((before | found[i]) < 0, -1, before * bins + found[i])
            for i in range(length):
                for data, stride, _, _, _ in axes:  # Memory works on while this loop counts.
                    prefetch(data, (batch + 2 * _BATCH + i) * stride)
                totals[slots[i] + 1] += weights[batch + i] if weighted else 1

    axis = types.Tuple([reads(element), types.intp, reads("float64"), types.intp, types.float64])
    totals, axes = writes("float64" if weighted else "int64"), types.UniTuple(axis, rank)
    return loop, (totals, axes, reads(weight or "bool"), types.intp, types.intp)
