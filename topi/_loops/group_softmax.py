"""Softmax by groups, by its `Recipe`: from tables of statistics, or a whole group at a time."""

import numpy as np
from numba import types

from .._lang.maths.numba_types import scalar_operation, value_type
from .._lang.maths.scalars import greater, lesser, select
from .._lang.memory.buffer import Buffer, BufferType, reads, stack, writes
from .._lang.memory.moves import per_line, prefer_wide_vectors, prefetch
from .._lang.memory.short_rows import row_makers, row_operation, store_row
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    StrideSpecialisation,
    runs,
    shifted,
    specialised_steps,
)
from .._lang.reductions.recipes import RECIPES, in_cache
from .._runtime.compiler import Function, kernel

# A batch of terms fills vectors however short the rows are, and fits the nearest cache. Rows lie
# at random, so each is fetched this many early ("softmax of 8 heads").
_BATCH, _ROWS_AHEAD = 512, 16
_value, _values = (make(RECIPES["softmax"].value) for make in (scalar_operation, row_operation))
_, _scaling = in_cache("softmax")
_add, _subtract, _multiply, _maximum = map(row_operation, "add subtract multiply maximum".split())


@kernel
def softmax_by_tables(
    element: str, result: str, label: str, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    """The last step, over an iterator of (data, statistics, labels) in C order.

    A group's greatest terms and factors are `pitch` on from the last's. There are `n` labels.
    """
    steps, number, by_rows = (
        specialised_steps(specialised_strides),
        value_type(result),
        specialised_strides[2] == 0,
    )
    working = str(number)

    def loop(
        out: Buffer,
        data: Buffer,
        tops: Buffer,
        factors: Buffer,
        labels: Buffer,
        iterator: StridedIterator,
        pitch: int,
        n: int,
        lo: int,
        hi: int,
    ) -> None:
        prefer_wide_vectors()
        inner, gaps, scales = steps(iterator), stack(working, _BATCH), stack(working, _BATCH)
        for batch in range(lo, hi, _BATCH):  # Rows may be short, so `exp` gets a loop of its own.
            done = 0
            for count, offsets in runs(iterator, batch, lesser(batch + _BATCH, hi)):
                if by_rows:
                    soon = np.int64(labels[lesser(offsets[2] + _ROWS_AHEAD, n - 1)])
                    prefetch(tops, offsets[1] + soon * pitch)
                    prefetch(factors, offsets[1] + soon * pitch)
                    prefetch(data, offsets[0] + 2 * _BATCH)
                for i in range(count):
                    d, column, position = shifted(offsets, inner, i)
                    at = column + greater(labels[position], 0) * pitch
                    gaps[done + i] = number(data[d]) - tops[at]
                    scales[done + i] = select(labels[position] < 0, np.nan, factors[at])
                done += count
            for i in range(done):
                out[batch + i] = _value(gaps[i]) * scales[i]

    buffers = writes(result), reads(element), reads(working), reads(working), reads(label)
    return loop, (*buffers, StridedIteratorType(3), *[types.intp] * 4)


@kernel
def softmax_by_groups(
    element: str, result: str, width: int
) -> tuple[Function, tuple[types.Type, ...]]:
    """All steps, for contiguous rows listed in `order`. Each group must fit `scratch`."""
    working, line = str(value_type(result)), per_line(result)
    (load, filled, _), (_, wide, widened) = (row_makers(e, width) for e in (working, "float64"))

    def loop(
        out: Buffer, data: Buffer, scratch: Buffer, order: Buffer, offsets: Buffer, lo: int, hi: int
    ) -> None:
        prefer_wide_vectors()
        final, numbers, sums = offsets[hi] - 1, stack(working, width), stack("float64", width)
        for group in range(lo, hi):
            start, size = offsets[group], offsets[group + 1] - offsets[group]
            tops, totals = filled(-np.inf), wide(0.0)
            for k in range(size):
                soon = order[lesser(start + k + _ROWS_AHEAD, final)] * width
                for j in range(0, width + line - 1, line):
                    prefetch(data, soon + lesser(j, width - 1))
                    prefetch(out, soon + lesser(j, width - 1))
                terms = load(data, order[start + k] * width)
                store_row(scratch, k * width, terms)
                tops = _maximum((tops, terms))
            for k in range(size):
                weights = _values((_subtract((load(scratch, k * width), tops)),))
                store_row(scratch, k * width, weights)
                totals = _add((totals, widened(weights)))
            store_row(numbers, 0, tops)
            store_row(sums, 0, totals)
            for j in range(width):
                numbers[j] = _scaling(size, numbers[j], 0.0, sums[j], 0.0)[1]
            factors = load(numbers, 0)
            for k in range(size):
                results = _multiply((load(scratch, k * width), factors))
                store_row(out, order[start + k] * width, results)

    buffers = writes(result), reads(element), BufferType(working, "shared"), *[reads("int64")] * 2
    return loop, (*buffers, types.intp, types.intp)
