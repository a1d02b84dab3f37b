"""The dispatch rules of the point sampler."""

import math
from typing import NamedTuple

import numpy as np

from ..._args.folding import Described, c_strides
from ..._lang.memory.scratch import scratch_bytes
from ..._loops.sample import sample_boxes, sample_grid, scratch_elements
from ..._loops.sample_points import BATCH_POINTS, WIDE, Sampling
from ..._runtime import pool
from ..._runtime.compiler import Kernel
from ..._runtime.dispatch import Runner, choose, rule
from ..copy import copier
from ..sharing import run_kernel
from .pixels import work_for
from .problem import ResampleElements

BATCH_TAPS = 2048  # They stay in the nearest cache.

LEAST_REREADS = 16  # Taps for each pixel, which repay turning the data.

_POINT_WORK = 300  # Of listing a point's taps.


class Points(NamedTuple):
    """A rule's `run(out, data, *arguments)` fills `out`. The arguments are its kernel's own."""

    dtype: np.dtype
    data: Described  # By image, channel and spatial axes.
    is_last: bool  # Whether the result has its channels last.
    sets: int  # Images or boxes of the result.
    counts: tuple[int, ...]  # Of points in each.
    method: int
    mode: int
    taps: tuple[int, ...]  # The most that a point has along each axis.
    typical: int  # Taps for each point.
    coordinate: str = ""  # A grid's element.
    is_max: bool = False

    @property
    def rank(self) -> int:
        return len(self.counts)

    @property
    def elements(self) -> ResampleElements:
        work = work_for(self.data.dtype, self.dtype, math.prod(self.taps))
        result = "uint8" if self.dtype.kind == "b" else self.dtype.name
        return ResampleElements(self.data.dtype.name, work, result)


def _launch(problem: Points, kernel: Kernel, tasks: int) -> Runner:
    _, channels, *extents = problem.data.shape
    image_step, channel_step, *steps = problem.data.steps
    points, most = math.prod(problem.counts), math.prod(problem.taps)
    apart = (1, channels) if problem.is_last else (points, 1)
    head = Sampling(
        channels,
        channel_step,
        image_step,
        points,
        *apart,
        problem.method,
        problem.mode,
        most,
        BATCH_TAPS,
    )
    table = np.append(head, np.transpose([extents, steps]))
    lengths = *[BATCH_TAPS + most] * 2, *[BATCH_POINTS + 1] * 2, *[sum(problem.taps) + 1] * 2
    scratch = scratch_bytes(lengths, scratch_elements(problem.elements.sums))
    each = _POINT_WORK + 2 * channels * (problem.typical + 2)
    work = pool.shared(problem.sets * points * each, tasks)

    def run(out: np.ndarray, data: np.ndarray, *own: object) -> None:
        run_kernel(kernel, (out, data, table, *own, lengths), tasks, work, 1, scratch)

    return Runner(run, work)


@rule("sample.grid", when=lambda problem: problem.coordinate)
def _grid(problem: Points) -> Runner:
    kernel = sample_grid(*problem.elements, problem.coordinate, problem.rank)
    return _launch(problem, kernel, problem.sets * math.prod(problem.counts))


def _rereads_planes(problem: Points) -> bool:
    (images, channels, *extents), step = problem.data.shape, problem.data.steps[1]
    taps = problem.sets * math.prod(problem.counts) * problem.typical
    return channels >= WIDE and step != 1 and taps >= LEAST_REREADS * images * math.prod(extents)


@rule("sample.transposed", when=_rereads_planes)
def _transposed(problem: Points) -> Runner:
    """A copy of the data with its channels last makes each tap a few loads."""
    (shape, strides, dtype), order = problem.data, (0, 2, 3, 1)
    last = Described(tuple(shape[k] for k in order), tuple(strides[k] for k in order), dtype)
    image, down, across, channel = c_strides(last.shape, dtype.itemsize)
    transposed = Described(shape, (image, channel, down, across), dtype)
    route, (copy, _) = choose("sample", problem._replace(data=transposed)), copier(last)
    return Runner(lambda out, data, *own: route.run(out, copy(data), *own), route.work)


@rule("sample.boxes")
def _boxes(problem: Points) -> Runner:
    return _launch(
        problem, sample_boxes(*problem.elements, problem.is_max), problem.sets * problem.counts[0]
    )
