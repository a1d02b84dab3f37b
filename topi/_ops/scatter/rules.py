"""Dispatch rules for scatters that combine straight into the target, and how threads share one.

Threads never touch the same element, so each element's updates keep their order.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._args.folding import Loop, inner_strides, iterator_table, size_of
from ..._loops.scatter import scatter_distant_points, scatter_points, scatter_rows
from ..._runtime import pool
from ..._runtime.compiler import Kernel
from ..._runtime.dispatch import Route, Runner, choose, rule
from ..._runtime.target import target
from ..indexed import DISTANT_REACH, Indexed
from .buckets import by_buckets, fits_buckets

# A second thread's pass over all the indices pays for rows this many bytes wide ("scatter_nd
# rows"), and for points in a target this large ("scatter_nd points").
_OWNED_ROW_BYTES = 32
_OWNED_REACH = target().shared_cache_bytes // 2

_MOST_OWNERS = 16  # Each reads all the indices.

# Sorting into buckets takes this many times a direct scatter's work, so it needs more threads than
# that to pay (`python -m bench cores`).
_SORTING_COST = 3

# The rule whose `run` takes a fourth argument: the data to fill the target from.
FILLING = "scatter.filling_points"

Tasks = list[tuple[Any, ...]]


class Scatter(NamedTuple):
    indexed: Indexed
    combiner: str
    unfilled: int  # Bytes of a new target that may be left to the kernel to fill.
    may_sort: bool = True

    @property
    def dtype(self) -> np.dtype:
        return self.indexed.dtype

    @property
    def rank(self) -> int:
        return self.indexed.rank

    @property
    def work(self) -> int:
        loops = self.indexed.loops
        positions = size_of(loops[:-1] if self.indexed.has_rows else loops)
        return pool.streamed(2 * size_of(loops) * self.indexed.unit) + 16 * positions

    def free_depth(self, loops: list[Loop]) -> int | None:
        """The outermost loop whose steps reach different elements whatever the indices are."""
        return next((depth for depth, k in enumerate(loops) if self.most_shares(k) > 1), None)

    def most_shares(self, loop: Loop) -> int:
        """How many threads can split a free loop."""
        span = loop.extent * abs(loop.strides[0]) * self.indexed.unit
        return min(loop.extent, span // pool.LEAST_SHARE_BYTES)

    def iterators(self, loops: list[Loop], depth: int | None, threads: int) -> list[np.ndarray]:
        """The nest, cut along its free loop if it has one."""
        if depth is None:
            return [iterator_table(loops, 3)]
        extent, strides = loops[depth]
        # Spare shares cover for a thread that wakes late, but each rereads any outer loop.
        threads *= 4 if threads > 1 and depth == 0 and len(loops) > 1 else 1
        parts = min(threads, self.most_shares(loops[depth]))
        return [
            iterator_table(
                [*loops[:depth], Loop(hi - lo, strides), *loops[depth + 1 :]],
                3,
                [lo * stride for stride in strides],
            )
            for lo, hi in pool.ranges(extent, parts)
        ]

    def owned_offsets(self, threads: int) -> list[tuple[int, int]]:
        axes = self.indexed.axes
        ends = [(n - 1) * stride for n, stride in zip(axes.extents, axes.strides, strict=True)]
        low = sum(min(end, 0) for end in ends)
        shares = pool.ranges(sum(map(abs, ends)) + 1, threads)
        return [(low + lo, low + hi - 1) for lo, hi in shares]

    def is_distant(self) -> bool:
        # Runs that step through the target touch fewer lines, and threads can split them.
        stepping = inner_strides(self.indexed.loops, 3)[0] != 0
        return self.indexed.reach > (_OWNED_REACH if stepping else DISTANT_REACH)

    def fills_by_runs(self) -> bool:
        indexed = self.indexed
        covered = indexed.own_row and indexed.loops[0].extent * indexed.own_row * indexed.unit
        return covered == self.unfilled > DISTANT_REACH > indexed.reach


def _launch_owned(
    scatter: Scatter,
    kernel_for: Callable[[int], Kernel],
    loops: list[Loop],
    pays: bool,
    *row: tuple[int, ...],
) -> Runner:
    """Share out a free loop if there is one, else the offsets, if that `pays`."""
    depth = scatter.free_depth(loops)
    if depth is None:
        work = (
            pool.shared(scatter.work, min(math.prod(scatter.indexed.axes.extents), _MOST_OWNERS))
            if pays
            else 0
        )
    else:
        work = pool.shared(scatter.work, scatter.most_shares(loops[depth]))

    @functools.lru_cache(maxsize=2)
    def tasks_for(threads: int) -> tuple[Kernel, Tasks]:
        iterators = scatter.iterators(loops, depth, threads)
        owners = scatter.owned_offsets(threads if depth is None else 1)
        tasks = [
            (iterator, scatter.indexed.axes, *row, *owned)
            for iterator in iterators
            for owned in owners
        ]
        return kernel_for(len(owners)), tasks

    alone, (whole,) = tasks_for(1)

    def run(*arrays: np.ndarray) -> bool:
        if work < pool.THREADED_WORK:
            return alone.call(*arrays, *whole)
        threads = pool.threads_for(work)
        kernel, tasks = tasks_for(threads)
        return any(pool.run_tasks(kernel.call, [arrays + task for task in tasks], threads))

    return Runner(run, work)


def _launch_points(scatter: Scatter, fill: int) -> Runner:
    loops, axes = scatter.indexed.loops, scatter.indexed.axes
    kernel = scatter_points(
        scatter.indexed.access, scatter.combiner, scatter.indexed.specialised_strides
    )
    depth = scatter.free_depth(loops)
    work = scatter.work + pool.streamed(2 * scatter.unfilled) * bool(fill)
    work = 0 if depth is None else pool.shared(work, scatter.most_shares(loops[depth]))
    iterators_for = functools.lru_cache(maxsize=2)(
        functools.partial(scatter.iterators, loops, depth)
    )
    (whole,) = iterators_for(1)

    def run(
        target: np.ndarray,
        indices: np.ndarray,
        updates: np.ndarray,
        data: "ArrayLike | None" = None,
    ) -> bool:
        data = data if fill else target
        if work < pool.THREADED_WORK:
            return kernel.call(target, indices, updates, whole, axes, data, fill)
        threads = pool.threads_for(work)
        tasks = [
            (target, indices, updates, iterator, axes, data, fill)
            for iterator in iterators_for(threads)
        ]
        return any(pool.run_tasks(kernel.call, tasks, threads))

    return Runner(run, work)


def _direct(scatter: Scatter) -> Route:
    return choose("scatter", scatter._replace(may_sort=False))


def _has_idle_threads(scatter: Scatter) -> bool:
    """Whether there are far more threads than a direct scatter of points can use."""
    indexed = scatter.indexed
    if not (scatter.may_sort and fits_buckets(indexed)) or scatter.fills_by_runs():
        return False
    free = scatter.free_depth(indexed.loops) is not None
    shares = max(_direct(scatter).work // pool.WORK_PER_THREAD, 1) if free else 1
    # Sorted, updates miss less. Two threads still do better without, most of all if they cluster.
    enough = 2 if shares == 1 and indexed.reach > DISTANT_REACH else shares * _SORTING_COST
    return min(pool.get_num_threads(), scatter.work // pool.WORK_PER_THREAD) > enough


@rule("scatter.rows", when=lambda scatter: scatter.indexed.has_rows)
def _rows(scatter: Scatter) -> Runner:
    *outer, (width, (target_lane, _, update_lane)) = scatter.indexed.loops

    def kernel_for(owners: int) -> Kernel:
        dense = target_lane == update_lane == 1
        return scatter_rows(scatter.indexed.access, scatter.combiner, dense, owners > 2)

    pays = width * scatter.indexed.unit >= _OWNED_ROW_BYTES
    return _launch_owned(scatter, kernel_for, outer, pays, (width, target_lane, update_lane))


@rule("scatter.buckets", when=_has_idle_threads)
def _buckets(scatter: Scatter) -> Runner:
    direct, work = _direct(scatter), scatter.work
    run_sorted = by_buckets(scatter.indexed, scatter.combiner, work)

    def run(*arrays: np.ndarray) -> bool:
        """A caller that stays off the pool, such as a Dask task, shares this plan."""
        return (run_sorted if pool.threads_for(work) > 1 else direct.run)(*arrays)

    return Runner(run, work)


@rule("scatter.distant_points", when=Scatter.is_distant)
def _distant_points(scatter: Scatter) -> Runner:
    def kernel_for(owners: int) -> Kernel:
        indexed = scatter.indexed
        return scatter_distant_points(
            indexed.access, scatter.combiner, indexed.specialised_strides, owners > 1
        )

    pays = scatter.indexed.reach > _OWNED_REACH
    return _launch_owned(scatter, kernel_for, scatter.indexed.loops, pays)


@rule(FILLING, when=Scatter.fills_by_runs)
def _filling_points(scatter: Scatter) -> Runner:
    return _launch_points(scatter, scatter.indexed.own_row)


@rule("scatter.points")
def _points(scatter: Scatter) -> Runner:
    return _launch_points(scatter, 0)
