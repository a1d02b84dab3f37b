"""Dispatch rows for scatters that combine straight into the target, and how threads share one.

Threads never touch the same element, so each element's updates keep their order.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._args.folding import Loop, inner_strides, pins, size_of, walk_table
from ..._runtime import pool
from ..._runtime.compiler import Kernel
from ..._runtime.dispatch import Run, row
from ...kernels._keys import INT64_MAX, INT64_MIN
from ...kernels._scatter import Variant, scatter_owned, scatter_points
from ..indexed import Indexed

# Beyond this many bytes a target misses the cache, and updates are batched and prefetched
# ("scatter_add into 10M bins"). Rows pay for a second thread's pass over the indices from this
# width in bytes ("scatter_nd rows").
DISTANT_REACH = 1 << 22
_OWNED_ROW_BYTES = 32

# Threads that split the innermost loop stay this many bytes apart, off each other's cache lines.
_LEAST_SHARE_BYTES = 256

Tasks = list[tuple[Any, ...]]


class Scatter(NamedTuple):
    indexed: Indexed
    combiner: str

    @property
    def dtype(self) -> np.dtype:
        return self.indexed.dtype

    @property
    def rank(self) -> int:
        return self.indexed.rank

    @property
    def variant(self) -> Variant:
        return (*self.indexed.elements, len(self.indexed.axes[1]), self.combiner, self.indexed.bounds)

    @property
    def work(self) -> int:
        return size_of(self.indexed.loops) * (2 * self.indexed.unit + 8)

    def free_depth(self, loops: list[Loop]) -> int | None:
        """The outermost loop whose steps reach different elements whatever the indices are."""
        for depth, (extent, (step, _, _)) in enumerate(loops):
            if extent * abs(step) * self.indexed.unit >= 2 * _LEAST_SHARE_BYTES:
                return depth
        return None

    def split_loop(self, loops: list[Loop], depth: int, threads: int) -> list[np.ndarray]:
        extent, strides = loops[depth]
        parts = min(threads, extent * abs(strides[0]) * self.indexed.unit // _LEAST_SHARE_BYTES)
        return [
            walk_table(
                [*loops[:depth], Loop(hi - lo, strides), *loops[depth + 1 :]],
                3,
                [lo * stride for stride in strides],
            )
            for lo, hi in pool.ranges(extent, parts)
        ]

    def owned_offsets(self, threads: int) -> list[tuple[int, int]]:
        _, extents, strides = self.indexed.axes
        ends = [(n - 1) * stride for n, stride in zip(extents, strides, strict=True)]
        low = sum(min(end, 0) for end in ends)
        shares = pool.ranges(sum(map(abs, ends)) + 1, threads)
        return [(low + lo, low + hi - 1) for lo, hi in shares]


def _launch(kernel: Kernel, tasks_for: Callable[[int], Tasks], work: int) -> tuple[Run, int]:
    tasks_for = functools.lru_cache(maxsize=2)(tasks_for)
    (whole,) = tasks_for(1)

    def run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
        threads = pool.threads_for(work)
        if threads == 1:
            return kernel.call(target, indices, updates, *whole)
        tasks = [(target, indices, updates, *task) for task in tasks_for(threads)]
        return any(pool.run_tasks(kernel.call, tasks, threads))

    return run, work


def _owned(scatter: Scatter, loops: list[Loop], row: Loop | None) -> tuple[Run, int]:
    indexed, depth = scatter.indexed, scatter.free_depth(loops)
    width, (target_lane, _, update_lane) = row or Loop(1, (1, 0, 1))
    dense = target_lane == update_lane == 1
    kernel = scatter_owned(scatter.variant, pins(inner_strides(loops, 3), 1), bool(row), dense)
    fixed = indexed.axes, (width, target_lane, update_lane)

    def tasks_for(threads: int) -> Tasks:
        if depth is not None:
            walks = scatter.split_loop(loops, depth, threads)
            return [(walk, *fixed, INT64_MIN, INT64_MAX) for walk in walks]
        shares = scatter.owned_offsets(threads) if threads > 1 else [(INT64_MIN, INT64_MAX)]
        return [(walk_table(loops, 3), *fixed, *share) for share in shares]

    shared = depth is not None or width * indexed.unit >= _OWNED_ROW_BYTES
    return _launch(kernel, tasks_for, scatter.work if shared or indexed.reach > DISTANT_REACH else 0)


@row("scatter.rows", when=lambda scatter: scatter.indexed.has_rows)
def _rows(scatter: Scatter) -> tuple[Run, int]:
    return _owned(scatter, scatter.indexed.loops[:-1], scatter.indexed.loops[-1])


@row("scatter.distant_points", when=lambda scatter: scatter.indexed.reach > DISTANT_REACH)
def _distant_points(scatter: Scatter) -> tuple[Run, int]:
    return _owned(scatter, scatter.indexed.loops, None)


@row("scatter.points")
def _points(scatter: Scatter) -> tuple[Run, int]:
    loops, axes = scatter.indexed.loops, scatter.indexed.axes
    depth = scatter.free_depth(loops)

    def tasks_for(threads: int) -> Tasks:
        walks = [walk_table(loops, 3)] if depth is None else scatter.split_loop(loops, depth, threads)
        return [(walk, axes) for walk in walks]

    kernel = scatter_points(scatter.variant, pins(inner_strides(loops, 3), 1))
    return _launch(kernel, tasks_for, 0 if depth is None else scatter.work)
