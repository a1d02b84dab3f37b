"""Dispatch rules for quantiles. `run(slices, fractions)` gives them along a new first axis."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._args.dtypes import is_half
from ..._args.folding import LONG_RUN, Described, Loop, c_strides, iterator_table, loops_over, merge
from ..._lang.maths.ranks import sorting_network
from ..._lang.memory.key_vectors import LANES
from ..._loops.quantile import LONGEST_NETWORK, by_network, interpolate
from ..._runtime import pool
from ..._runtime.dispatch import Runner, rule
from ..copy import contiguous
from ..sharing import run_kernel
from .along_axis import over_slices
from .rules import Ordering, plan_ordering
from .words import quicksorted

# Selecting beats sorting in slices this long, for this many quantiles (`python -m bench sweep`).
SELECTED_LENGTH, _MOST_SELECTED = 512, 3


class Quantiles(NamedTuple):
    slices: Described
    axis: int
    fractions: int  # How many quantiles.
    fraction_dtype: np.dtype  # Their places are found in it.
    dtype: np.dtype
    skipna: bool

    @property
    def length(self) -> int:
        return self.slices.shape[self.axis]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one quantile's results."""
        return self.slices.shape[: self.axis] + self.slices.shape[self.axis + 1 :]

    @property
    def kept(self) -> list[Loop]:
        steps = self.slices.steps[: self.axis] + self.slices.steps[self.axis + 1 :]
        loops = loops_over(self.shape, c_strides(self.shape), steps)
        return merge(sorted(loops, key=lambda loop: -abs(loop.strides[1])))

    @property
    def rank(self) -> int:
        return 1 + len(self.kept)

    @property
    def ordering(self) -> Ordering:
        working = np.dtype(np.float32) if is_half(self.slices.dtype) else self.slices.dtype
        return Ordering(working, math.prod(self.shape), self.length, self.length, False, False)


def _fills_lanes(problem: Quantiles) -> bool:
    if not problem.kept or problem.kept[-1].extent < LONG_RUN:
        return False
    neighbours = problem.kept[-1].strides[1] == 1
    return problem.length <= (LONGEST_NETWORK if neighbours else LONGEST_NETWORK // 8)


@rule("quantile.network", when=_fills_lanes)
def _by_network(problem: Quantiles) -> Runner:
    data, kept, pairs = problem.slices, problem.kept, sorting_network(problem.length)
    specialised_strides = None, 1 if kept[-1].strides[1] == 1 else None
    dtypes = data.dtype.name, problem.dtype.name, problem.fraction_dtype.name
    kernel, iterator = by_network(*dtypes, specialised_strides), iterator_table(kept, 2)
    slices, work = math.prod(problem.shape), problem.ordering.work // 2
    sizes = problem.length, data.steps[problem.axis], len(pairs), problem.fractions, slices

    def run(data: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        out = np.empty((problem.fractions, slices), problem.dtype)
        arguments = out, data, fractions, pairs, iterator, sizes, problem.skipna
        run_kernel(kernel, arguments, slices, work, LANES)
        return out

    return Runner(run, pool.shared(work, -(-slices // LANES)))


def _by_rows(problem: Quantiles, arrange: Callable[..., None]) -> Runner:
    """`arrange(rows, out, fractions)` puts each quantile's neighbours in their places."""
    working, work, axis = problem.ordering.dtype, problem.ordering.work, problem.axis
    kernel = interpolate(working.name, problem.dtype.name, problem.fraction_dtype.name)

    def process(fractions: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
        arrange(
            rows.astype(working, copy=False), arranged := np.empty(rows.shape, working), fractions
        )
        kernel.call(out, arranged, fractions, *rows.shape, problem.fractions, problem.skipna)

    def run(data: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        found = np.empty(
            (*data.shape[:axis], len(fractions), *data.shape[axis + 1 :]), problem.dtype
        )
        with np.errstate(invalid="ignore"):
            over_slices(functools.partial(process, fractions), data, axis, found, work)
        return contiguous(np.moveaxis(found, axis, 0))

    return Runner(run, work)


def _select(rows: np.ndarray, out: np.ndarray, fractions: np.ndarray) -> None:
    out[...], stop = rows, rows.shape[1]
    places = {min(int(place), stop - 1) for place in ((stop - 1) * fractions).tolist()}
    if quicksorted(out, [*places, *(place + 1 for place in places), stop - 1]):  # NaNs go last.
        return
    for place in sorted(places, reverse=True):
        out[:, :stop].partition(place)
        if place + 1 < stop:
            out[:, place + 1] = out[:, place + 1 : stop].min(1)
            if stop == rows.shape[1]:  # That is NaN if any is.
                np.maximum(out[:, place + 1], out[:, -1], out=out[:, -1])
        stop = place


def _are_few(problem: Quantiles) -> bool:
    working = problem.ordering.dtype
    few = problem.length >= SELECTED_LENGTH and problem.fractions <= _MOST_SELECTED
    return few and working.itemsize > 2 and not (problem.skipna and working.kind == "f")


@rule("quantile.select", when=_are_few)
def _by_selection(problem: Quantiles) -> Runner:
    return _by_rows(problem, _select)


@rule("quantile.sort")
def _by_sorting(problem: Quantiles) -> Runner:
    sorting = plan_ordering(problem.ordering)
    return _by_rows(problem, lambda rows, out, _: sorting.run(rows, out))
