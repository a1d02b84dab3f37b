"""Dispatch rules for softmax and the norms. `run(out, data, gamma, beta, epsilon)` fills `out`."""

from typing import NamedTuple

import numpy as np

from ..._args.folding import (
    LONG_RUN,
    Described,
    Fields,
    Loop,
    Shape,
    broadcast_strides,
    c_strides,
    inner_strides,
    iterator_table,
    loops_over,
    merge,
    size_of,
    specialised_strides,
)
from ..._args.hints import Out
from ..._loops.normalise import WIDEST_TILE, Normalising, normalise_across, normalise_along
from ..._runtime import pool
from ..._runtime.compiler import Kernel
from ..._runtime.dispatch import Route, Runner, choose, memoised, rule
from ..._runtime.target import target
from ..sharing import run_kernel
from .passes import by_passes

# A slice, or a tile of them, must fit this much scratch. A tile this size stays nearer still
# ("softmax, axis 1").
SCRATCH_BYTES, _TILE_BYTES = 2 * target().core_cache_bytes, 1 << 15


class Slices(NamedTuple):
    """Loops over (out, data, gamma, beta)."""

    how: Normalising
    arrays: tuple[Described, ...]  # Data, gamma and beta.
    axes: Shape
    kept: list[Loop]
    reduced: list[Loop]

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.how.result)

    @property
    def rank(self) -> int:
        return len(self.kept) + len(self.reduced)

    @property
    def size(self) -> int:
        return size_of(self.kept) * size_of(self.reduced)

    @property
    def slice_bytes(self) -> int:
        return size_of(self.reduced) * np.dtype(self.how.working).itemsize

    @property
    def work(self) -> int:
        return 2 * size_of(self.kept) * self.slice_bytes

    def lies_across(self) -> bool:
        if size_of(self.kept[-1:]) < LONG_RUN:
            return False
        steps = (abs(inner_strides(loops, 4)[1]) for loops in (self.kept, self.reduced))
        return size_of(self.reduced[-1:]) < LONG_RUN or next(steps) < next(steps)


@memoised
def plan_slices(how: Normalising, axes: Shape, *arrays: Fields) -> Route:
    """`arrays` are data, gamma and beta."""
    shape = arrays[0][0]
    steps = (broadcast_strides(each[0], Described(*each).steps, len(shape)) for each in arrays)
    loops = loops_over(shape, c_strides(shape), *steps)
    reduced, others = merge(loops[k] for k in axes), (k for k in range(len(shape)) if k not in axes)
    kept = merge(sorted((loops[k] for k in others), key=lambda loop: -abs(loop.strides[1])))
    return choose(
        "normalise", Slices(how, tuple(Described(*each) for each in arrays), axes, kept, reduced)
    )


def _launch(problem: Slices, kernel: Kernel, width: int) -> Runner:
    iterators = iterator_table(problem.kept, 4), iterator_table(problem.reduced, 4)
    count = size_of(problem.kept)
    work = pool.shared(problem.work, -(-count // width))
    room = max(problem.slice_bytes * width, 1)

    def run(
        out: Out, data: np.ndarray, gamma: np.ndarray, beta: np.ndarray, epsilon: float
    ) -> None:
        # A job for the workers carries no floats, so epsilon goes in an array.
        arguments = out, data, gamma, beta, *iterators, np.array(epsilon, np.float64), width
        if work < pool.THREADED_WORK:
            kernel.call(*arguments, np.empty(room, np.uint8), 0, count)
        else:
            run_kernel(kernel, arguments, count, work, width, room)

    return Runner(run, work)


def _outgrows_scratch(problem: Slices) -> bool:
    return problem.slice_bytes * (LONG_RUN if problem.lies_across() else 1) > SCRATCH_BYTES


@rule("normalise.passes", when=_outgrows_scratch)
def _passes(problem: Slices) -> Runner:
    return by_passes(problem.how, problem.axes, *problem.arrays)


@rule("normalise.across", when=Slices.lies_across)
def _across(problem: Slices) -> Runner:
    fitting = max(
        _TILE_BYTES // problem.slice_bytes, min(SCRATCH_BYTES // 4 // problem.slice_bytes, 64)
    )
    width = min(max(fitting // LONG_RUN, 1) * LONG_RUN, WIDEST_TILE)
    steps = specialised_strides(inner_strides(problem.kept, 4), problem.size)
    return _launch(problem, normalise_across(problem.how, steps), width)


@rule("normalise.along")
def _along(problem: Slices) -> Runner:
    steps = specialised_strides(inner_strides(problem.reduced, 4), problem.size)
    dense = steps[:2] == (1, 1) and len(problem.reduced) == 1
    direct = dense and problem.how.working == problem.how.result
    return _launch(problem, normalise_along(problem.how, steps, direct), 1)
