"""A convolution, as its rules see it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._args.folding import Described, Shape, loops_over, merge
from ..._args.windows import Window
from ..._lang.memory.edges import ENDLESS
from ..._loops.window_tiles import Axis
from ..copy import copier
from ..window.tiles import plain_axis

Arrange = Callable[[np.ndarray], np.ndarray]


class Convolution(NamedTuple):
    """A rule's `run(out, data, weights, bias)` fills `out`.

    The data is viewed as (image, group, channel, *spatial), the weights as (group, result channel,
    channel, *spatial), and the bias as (group, result channel). The last two hold totals, and the
    bias is contiguous. Of `data` a rule may use only where it starts.
    """

    dtype: np.dtype
    total: str  # What it is summed in.
    data: Described
    weights: Described
    windows: tuple[Window, ...]
    counts: Shape  # The result's spatial extents.
    is_last: bool  # Whether the result has its channels last.

    @property
    def rank(self) -> int:
        return 2 + len(self.windows)

    @property
    def channels(self) -> int:
        """Of the result, in each group."""
        return self.weights.shape[1]

    @property
    def has_one_dtype(self) -> bool:
        return self.data.dtype == self.dtype == self.total

    @property
    def taps(self) -> int:
        return self.data.shape[2] * math.prod(window.size for window in self.windows)

    @property
    def results(self) -> int:
        return math.prod((*self.data.shape[:2], self.channels, *self.counts))

    @property
    def work(self) -> int:
        """In bytes that are handled by themselves. Two multiply-adds take about as long."""
        return self.results * (self.taps + 16) // 2

    def dense_data(self) -> Arrange:
        """With its channels where the result has them."""
        spatial = range(3, len(self.data.shape))
        return arranger(self.data, (0, *spatial, 1, 2) if self.is_last else (0, 1, 2, *spatial))


def arranger(array: Described, order: Sequence[int]) -> Arrange:
    """From an array that starts where this one does, to one with its elements in that order."""
    shape, strides = (tuple([each[k] for k in order]) for each in array[:2])
    if [loop.strides for loop in merge(loops_over(shape, strides))] in (
        [],
        [(array.dtype.itemsize,)],
    ):
        return np.asarray
    return copier(Described(shape, strides, array.dtype))[0]


def endless_axis(extent: int, step: int, window: Window, results: int) -> Axis:
    """Whatever lies beyond its ends is padding."""
    return plain_axis(extent, window, results, True)._replace(
        step=step, low=-ENDLESS // 2, high=ENDLESS // 2
    )
