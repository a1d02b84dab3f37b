"""A few contiguous columns, shuffled into the rows of one matrix."""

from numba import types

from .._lang.maths.elements import UNITS
from .._lang.memory.buffer import Buffer, reads, writes
from .._runtime.compiler import Function, kernel


@kernel
def interleave(unit: int, count: int) -> tuple[Function, tuple[types.Type, ...]]:
    def loop(out: Buffer, columns: tuple[Buffer, ...], lo: int, hi: int) -> None:
        for i in range(lo, hi):
            for j in range(count):
                out[i * count + j] = columns[j][i]

    columns = types.UniTuple(reads(UNITS[unit]), count)
    return loop, (writes(UNITS[unit]), columns, types.intp, types.intp)
