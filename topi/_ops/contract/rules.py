"""Dispatch rules for convolution and correlation."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._lang.memory.products import lanes_for
from ..._loops.window_tiles import Axis
from ..._runtime import tails
from ..._runtime.dispatch import Run, rule
from . import dense, depthwise, direct, pointwise
from .problem import Convolution

# Winograd repays its transforms from this many channels each way, and this many 4x4 squares.
LEAST_WINOGRAD_CHANNELS, LEAST_SQUARES = 32, 16

_LEAST_DENSE_CHANNELS = 4


def _suits_winograd(problem: Convolution) -> bool:
    (batch, _, channels, *_), counts = problem.data.shape, problem.counts
    is_plain = [window[:3] for window in problem.windows] == [(3, 1, 1)] * 2
    squares = batch * math.prod(-(-n // 4) for n in counts)
    is_full = 2 * batch * math.prod(counts) > 16 * squares and squares >= LEAST_SQUARES
    is_wide = min(channels, problem.channels) >= max(LEAST_WINOGRAD_CHANNELS, lanes_for("float32"))
    return is_plain and is_full and is_wide and problem.total == "float32"


rule("conv.pointwise", when=pointwise.suits)(pointwise.build)


@rule("conv.winograd", when=_suits_winograd)
def _winograd(problem: Convolution) -> tuple[Run, int]:
    (quick, work), (plain, _) = dense.build(problem, True), dense.build(problem, False)

    def run(*arguments: Any) -> bool:
        if is_spoilt := quick(*arguments):  # It would spread a NaN or an overflow to a square.
            plain(*arguments)
        return is_spoilt

    return run, work


@rule("conv.dense", when=lambda problem: problem.channels >= _LEAST_DENSE_CHANNELS)
def _dense(problem: Convolution) -> tuple[Run, int]:
    return dense.build(problem, False)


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
def _correlate(problem: Correlation) -> tuple[Run, int]:
    elements = problem.element, problem.total, problem.dtype.name
    launch, work, room = direct.launcher(
        problem.axes, [0] * problem.rank, 1, problem.mode, elements
    )

    def run(out: np.ndarray, data: np.ndarray, weights: np.ndarray, margin: np.ndarray) -> None:
        packed = np.zeros(room, problem.total)
        packed[1 : 1 + weights.size] = weights.reshape(-1)
        launch(out, data, packed, margin.astype(problem.total), tails.taken(out))

    return run, work
