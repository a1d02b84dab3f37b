"""Checks of all indices, for calls that must write nothing if one is bad."""

from typing import Any

import numpy as np
from numba import types

from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer, reads
from .._lang.memory.locating import Axes, axes_type, locator
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    runs,
    specialised_steps,
)
from .._runtime.compiler import Function, kernel


@kernel
def any_outside(
    index: str, coordinates: int, step: int | None
) -> tuple[Function, tuple[types.Type, ...]]:
    """Whether a coordinate lies outside `[-n, n)`."""
    locate, steps = locator("raise"), specialised_steps((step,))

    def loop(indices: Buffer, iterator: StridedIterator, axes: Axes, lo: int, hi: int) -> bool:
        (step,) = steps(iterator)
        outside = 0
        for count, (at,) in runs(iterator, lo, hi):
            for i in range(count):
                outside += not locate(indices, at + i * step, axes)[1]
        return outside > 0

    return loop, (
        reads(index),
        StridedIteratorType(1),
        axes_type(coordinates),
        types.intp,
        types.intp,
    )


@kernel
def extremes(index: str) -> tuple[Function, tuple[types.Type, ...]]:
    """The least and greatest of some contiguous integers, and whether one is below the last."""

    def loop(indices: Buffer, lo: int, hi: int) -> tuple[Any, Any, bool]:
        least = greatest = np.int64(indices[lo])
        falls = False
        for at in range(greater(lo, 1), hi):
            least, greatest = lesser(least, indices[at]), greater(greatest, indices[at])
            falls |= indices[at] < indices[at - 1]
        return least, greatest, falls

    return loop, (reads(index), types.intp, types.intp)
