"""A windowed call, as its rules see it."""

import math
from typing import NamedTuple

import numpy as np

from ..._lang.reductions.windows import Statistics, lone
from ..._loops.window_tiles import Axis
from ..._runtime import pool
from ..._runtime.compiler import Kernel
from ..._runtime.dispatch import Runner
from .tiles import Tiling


class Windows(NamedTuple):
    dtype: np.dtype
    statistics: Statistics
    axes: list[Axis]
    mode: int
    least: int
    number: float  # For `Statistics.finished`, or a quantile's fraction.

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def terms(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def results(self) -> int:
        return math.prod(axis.results * axis.group for axis in self.axes)

    @property
    def is_ranked(self) -> bool:
        return self.statistics.reducers == ("quantile",)

    @property
    def is_cut_short(self) -> bool:
        return any(axis.period for axis in self.axes)

    @property
    def lanes(self) -> int:
        return (lone(self.statistics.terms) if self.is_ranked else self.statistics).lanes

    @property
    def state_bytes(self) -> int:
        return sum(np.dtype(each).itemsize for each in self.statistics.fields.values())

    def launch(
        self,
        kernel: Kernel,
        tiling: Tiling,
        scratch: list[tuple[int, str]],
        last: tuple[int, ...] | np.ndarray,
        each: int,
    ) -> Runner:
        """`each` is the work for an element of a tile."""
        fixed = tiling.table, (self.rank, tiling.depth, self.mode, self.least), self.number
        work = pool.shared(tiling.count * tiling.filled * each, tiling.count)

        def share(outs: "tuple[np.ndarray, ...]", data: np.ndarray, lo: int, hi: int) -> None:
            states = tuple([np.empty(*own) for own in scratch])
            kernel.call(outs, data, np.empty(tiling.words, np.int64), *fixed, states, last, lo, hi)

        return Runner(lambda *arrays: pool.run_split(share, arrays, tiling.count, work), work)
