"""A resize, as its rules see it."""

import math
from typing import NamedTuple

import numpy as np

from ..._args.folding import Described, Loop, merge, size_of
from ..._lang.maths.elements import UNITS
from .pixels import work_for
from .positions import Filter, Resized

# More channels than this are a line by themselves.
MOST_CHANNELS = 256


class ResampleElements(NamedTuple):
    data: str
    sums: str
    result: str


class RowSplit(NamedTuple):
    outer: int  # How many axes come before a row's.
    is_resized: bool  # Whether a row begins with a resized axis.
    inner: list[Loop]  # Its other loops.


class Resize(NamedTuple):
    """A rule's `run(out, data)` fills `out`."""

    dtype: np.dtype
    data: Described
    axes: tuple[Resized | None, ...]  # None for those that stay as they are.
    filter: Filter

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def resized(self) -> dict[int, Resized]:
        return {k: axis for k, axis in enumerate(self.axes) if axis}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(x.size if x else n for x, n in zip(self.axes, self.data.shape, strict=True))

    @property
    def is_moved(self) -> bool:
        return not self.filter.radius and self.dtype == self.data.dtype

    @property
    def elements(self) -> ResampleElements:
        if self.is_moved:
            unit = UNITS[self.dtype.itemsize]
            return ResampleElements(unit, UNITS[max(self.dtype.itemsize, 4)], unit)
        *outer, last = [axis.width(self.filter) for axis in self.resized.values()] or [1]
        work = work_for(self.data.dtype, self.dtype, math.prod(outer) + last)
        return ResampleElements(self.data.dtype.name, work, self.dtype.name)

    def split(self) -> RowSplit:
        last, steps = max(self.resized, default=-1), self.data.steps
        inner = merge(
            Loop(n, (step,)) for n, step in list(zip(self.shape, steps, strict=True))[last + 1 :]
        )
        is_resized = last >= 0 and size_of(inner) <= MOST_CHANNELS
        return RowSplit(last + (not is_resized), is_resized, inner or [Loop(1, (0,))])
