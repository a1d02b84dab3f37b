"""The last pass of a scatter's mean."""

from typing import Any

from numba import types

from .._lang.maths.scalars import corrected
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.walk import Pins, Walk, WalkType, pinned_steps, runs
from .._runtime.compiler import kernel


@kernel
def finish_means(element: str, total: str, pins: Pins) -> Any:
    """A walk visits (target, totals, arrivals). Elements that nothing reached stay as they are."""
    steps, has_error = pinned_steps(pins), total == "complex128"

    def loop(
        target: Buffer, totals: Buffer, arrivals: Buffer, walk: Walk, own: bool, lo: int, hi: int
    ) -> None:
        target_step, total_step, arrival_step = steps(walk)
        for count, (t, s, a) in runs(walk, lo, hi):
            for i in range(count):
                terms, found = arrivals[a + i * arrival_step], totals[s + i * total_step]
                if terms:
                    old = target[t + i * target_step] if own else -0.0
                    whole = corrected(found.real + old, -found.imag) if has_error else found + old
                    target[t + i * target_step] = whole / (terms + own)

    buffers = writes(element), reads(total), reads("int64")
    return loop, (*buffers, WalkType(3), types.boolean, types.intp, types.intp)
