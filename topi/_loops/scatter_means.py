"""The last pass of a scatter's mean, which divides each total by the updates that arrived."""

from numba import types

from .._lang.maths.scalars import corrected
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    StrideSpecialisation,
    runs,
    specialised_steps,
)
from .._runtime.compiler import Function, kernel


@kernel
def finish_means(
    element: str, total: str, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    """An iterator visits (target, totals, arrivals).

    Elements that nothing reached stay as they are.
    """
    steps, has_error = specialised_steps(specialised_strides), total == "complex128"

    def loop(
        target: Buffer,
        totals: Buffer,
        arrivals: Buffer,
        iterator: StridedIterator,
        own: bool,
        lo: int,
        hi: int,
    ) -> None:
        target_step, total_step, arrival_step = steps(iterator)
        for count, (t, s, a) in runs(iterator, lo, hi):
            for i in range(count):
                terms, found = arrivals[a + i * arrival_step], totals[s + i * total_step]
                if terms:
                    old = target[t + i * target_step] if own else -0.0
                    whole = corrected(found.real + old, -found.imag) if has_error else found + old
                    target[t + i * target_step] = whole / (terms + own)

    buffers = writes(element), reads(total), reads("int64")
    return loop, (*buffers, StridedIteratorType(3), types.boolean, types.intp, types.intp)
