"""The memory's limit: a workload's bytes read and written once, with no other work."""

import functools

import numba
import numpy as np

import topi
from topi._runtime import pool

from .timing import best_times

# Reads and writes take turns. Short turns overlap them, and long ones cost less in the cache.
_TURN_BYTES = 512, 65_536


@numba.njit(nogil=True)
def _stream(sources, target, turns, first, last):
    seen = 0
    for turn in range(first, last):
        for source in sources:
            part = source[len(source) * turn // turns : len(source) * (turn + 1) // turns]
            for at in range(len(part)):
                seen ^= part[at]
        part = target[len(target) * turn // turns : len(target) * (turn + 1) // turns]
        for at in range(len(part)):
            part[at] = seen
    return seen


def bare_seconds(read, written):
    """To stream arrays of these sizes in bytes, on topi's threads and into old pages."""
    sources = tuple(np.ones(size // 8, np.int64) for size in read)
    target, threads = np.zeros(written // 8, np.int64), topi.get_num_threads()
    calls = {}
    for turn_bytes in _TURN_BYTES:
        turns = max(*read, written) // turn_bytes + 1
        tasks = [(sources, target, turns, *share) for share in pool.ranges(turns, threads)]
        calls[turn_bytes] = functools.partial(pool.run_tasks, _stream, tasks, threads)
    return min(best_times(calls, rounds=2).values())
