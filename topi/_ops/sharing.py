"""Share one kernel between threads. Helpers that are awake take it with no Python in between."""

import functools
from typing import Any

import numpy as np

from .._lang.glue.objects import RAISED
from .._loops.relay import BUSY, await_bell, flat, lead, most_shares, recipe_for
from .._runtime import pool
from .._runtime.compiler import Kernel
from .._runtime.helpers import lingering

lingering.kernel = await_bell()

# Beyond this, Python's 60 µs do not show. It also lets a waiting caller sleep, and hear Ctrl-C.
_MOST_RELAYED_WORK = 64 * pool.WORK_PER_THREAD


@functools.lru_cache(maxsize=256)
def _cuts(count: int, work: int, threads: int, unit: int) -> np.ndarray:
    return np.array([0, *(hi for _, hi in pool.shrinking(count, work, threads, unit))])


def _relayed(kernel: Kernel, arguments: Any, cuts: np.ndarray, threads: int, scratch: int) -> int:
    if not (recipe := recipe_for(kernel)) or len(cuts) > most_shares(lingering.board.size):
        return BUSY
    values = (*flat(arguments), np.empty(threads * scratch, np.uint8))
    numbers = np.array([scratch, threads, len(cuts) - 1, *[values[k] for k in recipe[1]]], np.int64)
    lingering.summon(threads - 1, pool.get_num_threads())
    outcome = lead().call(lingering.board, recipe[0], values, numbers, cuts)
    if outcome >= RAISED:
        raise RuntimeError("a topi kernel failed")
    return outcome


def run_kernel(
    kernel: Kernel, arguments: Any, count: int, work: int, unit: int = 1, scratch: int = 0
) -> Any:
    """As `pool.run_split`. With `scratch`, a share's last Buffer is that many bytes of its own."""
    threads = pool.threads_for(work)
    if threads > 1 and work <= _MOST_RELAYED_WORK and lingering.suits(pool.get_num_threads()):
        cuts = _cuts(count, work, threads, unit)
        if len(cuts) > 2 and (outcome := _relayed(kernel, arguments, cuts, threads, scratch)) >= 0:
            pool.report(min(threads, len(cuts) - 1))
            return outcome > 0
    if not scratch:
        return pool.run_split(kernel.call, arguments, count, work, unit)

    def share(*own: Any) -> Any:
        return kernel.call(*own[:-2], np.empty(scratch, np.uint8), *own[-2:])

    return pool.run_split(share, arguments, count, work, unit)
