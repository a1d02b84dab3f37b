"""Dispatch rules for convolution and correlation."""

from typing import NamedTuple

import numpy as np

from ..._loops.window_tiles import Axis
from ..._runtime.dispatch import Runner, rule
from . import dense, depthwise, direct, pointwise, winograd

_LEAST_DENSE_CHANNELS = 4

rule("conv.pointwise", when=pointwise.suits)(pointwise.build)
rule("conv.winograd", when=winograd.suits)(winograd.build)
rule("conv.dense", when=lambda problem: problem.channels >= _LEAST_DENSE_CHANNELS)(dense.build)
rule("conv.depthwise", when=depthwise.suits)(depthwise.build)
rule("conv.direct")(direct.build)


class Correlation(NamedTuple):
    """A rule's `run(out, data, weights, margin)` fills `out`."""

    dtype: np.dtype
    total: str
    element: str  # The data's.
    axes: list[Axis]
    mode: int

    @property
    def rank(self) -> int:
        return len(self.axes)


@rule("correlate.direct")
def _correlate(problem: Correlation) -> Runner:
    elements = problem.element, problem.total, problem.dtype.name
    launch, work, room = direct.launcher(
        problem.axes, [0] * problem.rank, 1, problem.mode, elements
    )

    def run(out: np.ndarray, data: np.ndarray, weights: np.ndarray, margin: np.ndarray) -> None:
        packed = np.zeros(room, problem.total)
        packed[1 : 1 + weights.size] = weights.reshape(-1)
        launch(out, data, packed, margin.astype(problem.total))

    return Runner(run, work)
