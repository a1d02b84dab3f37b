"""Share one kernel between threads. Where they can, workers take it with no Python in between."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._lang.glue.words import flat, recipe_for
from .._runtime import pool, subset, workers
from .._runtime.compiler import Kernel
from .._runtime.shares import BUSY, RAISED, share_kernel
from .._runtime.workers import WORD, JobDescriptor

# Beyond this, Python's 60 µs do not show. It also lets a waiting caller sleep, and hear Ctrl-C.
_MOST_NATIVE_WORK = 64 * pool.WORK_PER_THREAD


@functools.lru_cache(maxsize=256)
def _cuts(count: int, work: int, threads: int, unit: int) -> np.ndarray:
    return np.array([0, *(hi for _, hi in pool.shrinking(count, work, threads, unit))])


@functools.cache
def _sharer() -> Callable[[int, object, object], int]:
    return ctypes.CFUNCTYPE(WORD, WORD, ctypes.py_object, ctypes.py_object)(
        subset.compiled(share_kernel)
    )


def _natively(kernel: Kernel, arguments: Any, cuts: np.ndarray, threads: int, scratch: int) -> int:
    if not (recipe := recipe_for(kernel)):
        return BUSY
    values = (*flat(arguments), np.empty(threads * scratch, np.uint8))
    numbers = [scratch, threads, len(cuts) - 1, *[values[k] for k in recipe.numbers]]
    if workers.descriptor.item(JobDescriptor.WORKERS) < threads - 1:
        workers.hire(threads - 1)
    outcome = _sharer()(
        workers.DESCRIPTOR, (recipe.words, np.array(numbers, np.int64), cuts), values
    )
    if outcome >= RAISED:
        raise RuntimeError("a topi kernel failed")
    return outcome


def run_kernel(
    kernel: Kernel, arguments: Any, count: int, work: int, unit: int = 1, scratch: int = 0
) -> Any:
    """As `pool.run_split`. With `scratch`, a share's last Buffer is that many bytes of its own."""
    threads = pool.threads_for(work)
    if threads > 1 and work <= _MOST_NATIVE_WORK and workers.descriptor.item(JobDescriptor.SPINS):
        cuts = _cuts(count, work, threads, unit)
        if len(cuts) > 2 and (outcome := _natively(kernel, arguments, cuts, threads, scratch)) >= 0:
            pool.report(min(threads, len(cuts) - 1))
            return outcome > 0
    if not scratch:
        return pool.run_split(kernel.call, arguments, count, work, unit)

    def share(*own: object) -> Any:
        return kernel.call(*own[:-2], np.empty(scratch, np.uint8), *own[-2:])

    return pool.run_split(share, arguments, count, work, unit)
