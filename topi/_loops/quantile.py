"""Quantiles, interpolated between the sorted neighbours of each."""

import numpy as np
from numba import types

from .._lang.maths.numba_types import value_type
from .._lang.maths.ranks import between
from .._lang.maths.scalars import is_nan, lesser, select
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.key_vectors import LANES, order_pair
from .._lang.memory.lanes import lane_function
from .._lang.memory.moves import per_line, prefer_wide_vectors, prefetch
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    StrideSpecialisation,
    runs,
    specialised_steps,
)
from .._runtime.compiler import Function, inlined, kernel

# A network's work grows by the square of the logarithm ("median", `python -m bench sweep`).
LONGEST_NETWORK = 512
_ROOM = LONGEST_NETWORK * LANES


interpolated = lane_function(between, "float64", 0)


@inlined
def _quantile(data: Buffer, start: int, step: int, present: int, place: float) -> float:
    if present == 0:
        return np.nan
    below = lesser(np.int64(place), present - 1)  # A place in float32 may be rounded past the end.
    low, high = data[start + below * step], data[start + lesser(below + 1, present - 1) * step]
    return interpolated((np.float64(low), np.float64(high), np.float64(place) - below))


@kernel
def interpolate(
    element: str, result: str, fraction: str
) -> tuple[Function, tuple[types.Type, ...]]:
    """The neighbours are in their places in contiguous rows.

    A row with NaNs has one last. With `skipna` it is sorted throughout. A quantile's place is
    found in the dtype `fraction`, as NumPy finds it.
    """
    as_fraction = np.dtype(fraction).type

    def loop(
        out: Buffer, data: Buffer, fractions: Buffer, rows: int, n: int, count: int, skipna: bool
    ) -> None:
        for row in range(rows):
            start, present = row * n, n
            if is_nan(data[start + n - 1]):
                present, hi = 0, n if skipna else 0
                while present < hi:
                    middle = (present + hi) // 2
                    present, hi = select(
                        is_nan(data[start + middle]), (present, middle), (middle + 1, hi)
                    )
            for j in range(count):
                place = as_fraction(present - 1) * fractions[j]
                out[row * count + j] = _quantile(data, start, 1, present, place)

    return loop, (
        writes(result),
        reads(element),
        reads(fraction),
        *[types.intp] * 3,
        types.boolean,
    )


@kernel
def by_network(
    element: str, result: str, fraction: str, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    """Each lane sorts a slice, by exchanging `pairs` of its terms. `kept` visits (out, data).

    `sizes` are the terms, their step, the number of pairs, of quantiles, and the step of those.
    """
    working, steps = (
        "int32" if element == "bool" else str(value_type(element)),
        specialised_steps(specialised_strides),
    )
    last = np.dtype(working).type(np.inf if "float" in working else 0)
    line, as_fraction = per_line(element), np.dtype(fraction).type

    def loop(
        out: Buffer,
        data: Buffer,
        fractions: Buffer,
        pairs: Buffer,
        kept: StridedIterator,
        sizes: tuple[int, ...],
        skipna: bool,
        lo: int,
        hi: int,
    ) -> None:
        prefer_wide_vectors()
        (n, down, exchanges, count, pitch), across = sizes, steps(kept)
        tile, missing = stack(working, _ROOM), stack("int32", LANES)
        for at in range(n * LANES):
            tile[at] = 0
        for slices, (o, d) in runs(kept, lo, hi):
            for first in range(0, slices, LANES):
                lanes = lesser(LANES, slices - first)
                for lane in range(LANES):
                    missing[lane] = 0
                for i in range(n):
                    corner = d + first * across[1] + i * down
                    for ahead in range(LANES, 2 * LANES, line):
                        prefetch(data, corner + ahead * across[1])
                    for lane in range(lanes):
                        term = data[corner + lane * across[1]]
                        tile[i * LANES + lane] = select(is_nan(term), last, term)
                        missing[lane] += is_nan(term)
                for k in range(exchanges):
                    order_pair(tile, pairs[2 * k], pairs[2 * k + 1])
                for j in range(count):
                    for lane in range(lanes):
                        present = select(skipna | (missing[lane] == 0), n - missing[lane], 0)
                        place = as_fraction(present - 1) * fractions[j]
                        quantile = _quantile(tile, lane, LANES, present, place)
                        out[o + (first + lane) * across[0] + j * pitch] = quantile

    buffers = writes(result), reads(element), reads(fraction), reads("int16")
    sizes = types.UniTuple(types.intp, 5)
    return loop, (*buffers, StridedIteratorType(2), sizes, types.boolean, types.intp, types.intp)
