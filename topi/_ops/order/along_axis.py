"""Work on the slices along any axis, as blocks of contiguous rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._args.folding import LONG_RUN
from ..._runtime import pool
from ..copy import contiguous, copy_into

# Elements in a block, which stays in cache from its copy to its results ("median, axis 0").
BLOCK_SIZE = 1 << 16

Process = Callable[..., None]  # Takes the rows, then a matrix to fill.


def _as_cube(array: np.ndarray, axis: int) -> np.ndarray:
    """Axes before, axes after, and the axis itself."""
    shape = math.prod(array.shape[:axis]), array.shape[axis], math.prod(array.shape[axis + 1 :])
    return array.reshape(shape).transpose(0, 2, 1)


def _run_block(process: Process, block: np.ndarray, target: np.ndarray) -> None:
    out = target if target.flags.c_contiguous else np.empty(target.shape, target.dtype)
    process(contiguous(block).reshape(-1, block.shape[-1]), out.reshape(-1, out.shape[-1]))
    if out is not target:
        copy_into(target, out)


def over_slices(
    process: Process, data: np.ndarray, axis: int, result: np.ndarray, work: int
) -> None:
    """The result is C-contiguous, and has `data`'s shape off the axis. Nothing is empty."""
    if data.size <= BLOCK_SIZE and axis == data.ndim - 1:
        return _run_block(process, data, result)
    cubes = _as_cube(data, axis), _as_cube(result, axis)
    before, after, n = cubes[0].shape
    rows, threads = max(BLOCK_SIZE // n, 1), pool.threads_for(work)
    # A block takes whole cache lines of neighbouring slices, if that leaves work for every thread.
    width = min(after, max(rows, min(LONG_RUN, before * after // (2 * threads))))
    height = max(rows // width, 1)
    tasks: list[Any] = [
        (_run_block, process, *(cube[a : a + height, b : b + width] for cube in cubes))
        for a in range(0, before, height)
        for b in range(0, after, width)
    ]
    if len(tasks) >= threads:
        pool.run_tasks(pool.serially, tasks, threads)
    else:  # Threads do more good within each slice.
        for run, *arguments in tasks:
            run(*arguments)
