"""Points that threads share by sorting them into buckets of the target first."""

from typing import Any

import numpy as np

from ..._args.folding import iterator_table, size_of
from ..._loops.scatter_buckets import BOUNDS, BUCKETS, CHUNK, apply_buckets, sort_chunks
from ..._runtime import pool
from ..._runtime.dispatch import Run
from ..indexed import Indexed

ROUND_POSITIONS = 1 << 21  # Sorted before any is applied, which bounds the scratch.

# Fewer positions, or a smaller target, do not repay the sort ("scatter_nd points").
LEAST_BUCKETED, LEAST_BUCKETED_REACH = 1 << 18, 1 << 18


def _span(indexed: Indexed) -> tuple[int, int]:
    """The target's lowest offset, and the bits of an offset within a bucket."""
    axes, loops = indexed.axes, indexed.loops
    pairs = [
        *zip(axes.extents, axes.strides, strict=True),
        *((k.extent, k.strides[0]) for k in loops),
    ]
    ends = [(extent - 1) * stride for extent, stride in pairs]
    return sum(min(end, 0) for end in ends), (sum(map(abs, ends)) // BUCKETS).bit_length()


def fits_buckets(indexed: Indexed) -> bool:
    large = size_of(indexed.loops) >= LEAST_BUCKETED and indexed.reach >= LEAST_BUCKETED_REACH
    return large and _span(indexed)[1] <= 32


def by_buckets(indexed: Indexed, combiner: str, work: int) -> Run:
    access, count, iterator = (
        indexed.access,
        size_of(indexed.loops),
        iterator_table(indexed.loops, 3),
    )
    sort = sort_chunks(access, indexed.specialised_strides)
    apply = apply_buckets(access.array, access.stream, combiner)
    span, size = _span(indexed), min(count, ROUND_POSITIONS)
    stored = np.dtype("uint16" if access.stream == "bfloat16" else access.stream)

    def sort_share(
        places: np.ndarray, values: np.ndarray, bounds: np.ndarray, *rest: object
    ) -> bool:
        return sort.call(places, values, bounds, np.empty(CHUNK, np.int64), *rest)

    def run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
        bounds, threads = np.empty((-(-size // CHUNK), BOUNDS), np.int64), pool.threads_for(work)
        # As two blocks, the allocator would hand their pages back after every call.
        block, cut = np.empty(size * (stored.itemsize + 4), np.uint8), size * stored.itemsize
        scratch = block[cut:].view(np.uint32), block[:cut].view(stored), bounds
        for begin, end in pool.ranges(count, -(-count // size)):
            plan = *span, begin, end
            shares = pool.ranges(-(-(end - begin) // CHUNK), 8 * threads)
            tasks: Any = [
                (*scratch, indices, updates, iterator, indexed.axes, plan, *own) for own in shares
            ]
            if any(pool.run_tasks(sort_share, tasks, threads)):
                return True
            tasks = [(target, *scratch, plan, *own) for own in pool.ranges(BUCKETS, 8 * threads)]
            pool.run_tasks(apply.call, tasks, threads)
        return False

    return run
