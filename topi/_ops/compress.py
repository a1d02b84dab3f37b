"""The elements, positions or coordinates that a mask selects, for `topi.numpy`."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from .._args.dtypes import element_name
from .._args.folding import Shape
from .._lang.maths.elements import UNITS
from .._loops.compress import count_selected, keep_selected
from .._runtime import pool
from .._runtime.calls import Call, by_rule
from .._runtime.dispatch import Runner, rule
from .copy import contiguous, copy_into
from .map.formulas import divide_into


class Compression(NamedTuple):
    mask: np.ndarray
    data: np.ndarray | None
    rows: int
    dtype: np.dtype
    rank: int = 1


def plan_selection(mask: np.ndarray, data: np.ndarray | None, rows: int = 0) -> Call[np.ndarray]:
    """Elements of contiguous `data`, of a size in `UNITS`, or with None the C-order positions.

    With `rows`, they are the last row of a matrix.
    """
    return by_rule("compress", Compression(mask, data, rows, mask.dtype))


@rule("compress.bits")
def _by_bits(selection: Compression) -> Runner:
    mask, data, rows = selection[:3]
    dtype = np.dtype(np.intp) if data is None else data.dtype
    count = count_selected(flag := element_name(mask.dtype))
    keep = keep_selected(flag, None if data is None else UNITS[dtype.itemsize])
    work = pool.streamed(mask.nbytes + mask.size * dtype.itemsize // 2)

    def run() -> np.ndarray:
        flags, threads = contiguous(mask), pool.threads_for(work)
        shares = pool.ranges(mask.size, 2 * threads - 1 + (threads > 1))
        counting = min(threads, pool.threads_for(pool.streamed(mask.nbytes)))
        counts = pool.run_tasks(count.call, [(flags, *share) for share in shares], counting)
        bounds = [0, *itertools.accumulate(counts)]
        result = np.empty((rows, bounds[-1]) if rows else bounds[-1], dtype)
        arrays = result[-1] if rows else result, flags if data is None else data, flags
        tasks = [(*arrays, *bounds[k : k + 2], *share) for k, share in enumerate(shares)]
        pool.run_tasks(keep.call, tasks, threads)
        return result

    return Runner(run, work)


def unravel_into(coordinates: np.ndarray, positions: np.ndarray, shape: Shape) -> np.ndarray:
    """Write a row for each axis. The C-order `positions` are intp, and may be the last row."""
    if len(shape) == 1 and not np.may_share_memory(coordinates, positions):
        copy_into(coordinates[0, ...], positions)
    for axis in range(len(shape) - 1, 0, -1):
        rows = coordinates[axis - 1, ...], coordinates[axis, ...]
        divide_into(rows, positions, shape[axis], math.prod(shape[: axis + 1]))
        positions = rows[0]
    return coordinates
