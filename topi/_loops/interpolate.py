"""Quantiles from rows in which the neighbours of each are in their sorted places."""

from typing import Any

import numpy as np
from numba import types

from .._lang.buffer import Buffer, reads, writes
from .._lang.scalars import is_nan, lesser, select
from .._runtime.compiler import inlined, kernel


@inlined
def _between(low: float, high: float, weight: float) -> float:
    gap = high - low
    near = low + gap * weight if weight < 0.5 else high - gap * (1 - weight)
    # The gap can overflow, or be between infinities. This form also rounds as a mean of two does.
    if weight == 0.5 or is_nan(gap - gap):
        near = low * (1 - weight) + high * weight
    return select((weight == 0) | (low == high), low, near)


@kernel
def interpolate(element: str, result: str) -> Any:
    """A row with NaNs has one last. With `skipna` it is sorted throughout."""

    def loop(
        out: Buffer, data: Buffer, shares: Buffer, rows: int, n: int, count: int, skipna: bool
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
                quantile = np.nan
                if present:
                    place = (present - 1) * shares[j]
                    below = np.int64(place)
                    low, high = data[start + below], data[start + lesser(below + 1, present - 1)]
                    quantile = _between(np.float64(low), np.float64(high), place - below)
                out[row * count + j] = quantile

    return loop, (
        writes(result),
        reads(element),
        reads("float64"),
        *[types.intp] * 3,
        types.boolean,
    )
