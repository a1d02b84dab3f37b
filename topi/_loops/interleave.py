"""A few contiguous columns, shuffled into the rows of one matrix."""

from typing import Any

from numba import types

from .._lang.maths.elements import UNITS
from .._lang.memory.buffer import Buffer, reads, writes
from .._runtime.compiler import kernel


@kernel
def interleave(unit: int, count: int) -> Any:
    def loop(out: Buffer, columns: Any, lo: int, hi: int) -> None:
        for i in range(lo, hi):
            for j in range(count):
                out[i * count + j] = columns[j][i]

    columns = types.UniTuple(reads(UNITS[unit]), count)
    return loop, (writes(UNITS[unit]), columns, types.intp, types.intp)
