"""A convolution, as its rules see it."""

import math
from typing import NamedTuple

import numpy as np

from ..._args.folding import Described, Shape
from ..._args.windows import Window
from ..._lang.memory.edges import ENDLESS
from ..._loops.window_tiles import Axis
from ..window.tiles import plain_axis


class Convolution(NamedTuple):
    """A rule's `run(out, data, weights, bias, tail)` fills `out`.

    The data is viewed as (image, group, channel, *spatial), the weights as (group, result channel,
    channel, *spatial), and the bias as (group, result channel).
    """

    dtype: np.dtype
    total: str  # What it is summed in.
    data: Described
    channels: int  # Of the result, in each group.
    windows: tuple[Window, ...]
    counts: Shape  # The result's spatial extents.
    is_last: bool  # Whether the result has its channels last.

    @property
    def rank(self) -> int:
        return 2 + len(self.windows)

    @property
    def taps(self) -> int:
        return self.data.shape[2] * math.prod(window.size for window in self.windows)

    @property
    def results(self) -> int:
        return math.prod((*self.data.shape[:2], self.channels, *self.counts))

    @property
    def work(self) -> int:
        """In bytes that are handled by themselves. Four multiply-adds take about as long."""
        return self.results * (self.taps + 16) // 4


def endless_axis(extent: int, step: int, window: Window, results: int) -> Axis:
    """Whatever lies beyond its ends is padding."""
    return plain_axis(extent, window, results, True)._replace(
        step=step, low=-ENDLESS // 2, high=ENDLESS // 2
    )
