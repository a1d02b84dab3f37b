"""Where `grid_sample`, `crop_and_resize` and `roi_align` take their points."""

from typing import Any

import numpy as np
from numba import types

from .._lang.hints import Scalar
from .._lang.maths.scalars import greater, lesser, select
from .._lang.memory.buffer import Buffer, BufferType, reads
from .._lang.memory.scratch import carver, scratch_types
from .._runtime.compiler import Function, helper, inlined, kernel
from .sample_points import (
    BATCH_POINTS,
    FARTHEST,
    add_products,
    axis_taps,
    batch_summer,
    ceil,
    floor,
    sampling_at,
)

_GRID_ALPHA, _CROP_ALPHA = -0.75, -0.5  # TOPI's.

# A box is its image, and for each axis its two ends and the samples in a bin.
BOX = 7


def scratch_elements(work: str) -> tuple[str, ...]:
    """Of a batch, and of the taps along each axis."""
    return "int64", work, "int64", "int64", "int64", "float64"


def _signature(element: str, result: str, *own: types.Type) -> tuple[types.Type, ...]:
    arrays = BufferType(result, "shared"), reads(element), reads("int64")
    return *arrays, *own, *scratch_types(6), types.intp, types.intp


@inlined
def _axis(table: Buffer, own: Any, k: int) -> tuple[int, int, int]:
    return table[len(own) + 2 * k], table[len(own) + 2 * k + 1], own.mode


@inlined
def _is_full(own: Any, count: int, end: int) -> bool:
    return count == BATCH_POINTS or end >= own.room


@kernel
def sample_grid(
    element: str, work: str, result: str, coordinate: str, rank: int
) -> tuple[Function, tuple[types.Type, ...]]:
    """`steps` are the grid's: by image, by coordinate and by point."""
    sum_batch, carve = batch_summer(element, work, result, False), carver(*scratch_elements(work))

    def loop(
        out: Buffer,
        data: Buffer,
        table: Buffer,
        grid: Buffer,
        steps: tuple[int, ...],
        is_aligned: bool,
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        own, parts = sampling_at(table, 0), carve(lengths, scratch)
        batch, taps, ends, targets = parts[:4], parts[4:], parts[2], parts[3]
        image, point, count, end = lo // own.points, lo % own.points, 0, 0
        ends[0], taps[0][0], taps[1][0] = 0, 0, 1.0
        for _ in range(lo, hi):
            top = left = right = 3 - rank
            first, is_lost = image * own.image_step, False
            for k in range(rank):
                given = np.float64(
                    grid[image * steps[0] + (rank - 1 - k) * steps[1] + point * steps[2]]
                )
                axis, top, left = _axis(table, own, k), left, right
                position = ((given + 1) * (axis[0] - is_aligned) - (1 - is_aligned)) / 2
                position = select(abs(given) < FARTHEST, position, given)
                right = axis_taps(taps, left, left, position, axis, own.method, _GRID_ALPHA)
                is_lost |= given != given
            if is_lost:
                batch[0][end], batch[1][end] = first, np.nan
                end += 1
            for k in range(select(is_lost, 0, top)):
                end = add_products(
                    batch, end, first + taps[0][k], taps[1][k], taps, (top, left, left, right)
                )
            ends[count + 1] = end
            targets[count] = image * own.points * own.channels + point * own.result_point_step
            count, point = count + 1, point + 1
            if point == own.points:
                image, point = image + 1, 0
            if _is_full(own, count, end):
                sum_batch(out, data, batch, count, own, 0.0)
                count = end = 0
        sum_batch(out, data, batch, count, own, 0.0)

    steps = types.UniTuple(types.intp, 3)
    return loop, _signature(element, result, reads(coordinate), steps, types.boolean)


@inlined
def _side(boxes: Buffer, at: int, bins: int, is_crop: bool) -> tuple[float, ...]:
    """Its ends, the samples in a bin, the bins between its ends, and the bins before the first."""
    has_ends = is_crop and bins > 1  # A crop's first and last samples lie on its ends.
    return boxes[at], boxes[at + 1], boxes[at + 2], bins - 1.0 * has_ends, 0.5 * has_ends


@inlined
def _position(side: tuple[Scalar, ...], place: int, sample: int) -> float:
    start, stop, samples, bins, early = side
    found = start + (stop - start) * (place + ((sample + 0.5) / samples - early)) / bins
    return select((found > stop) == (stop > start), stop, found)  # Rounding may overshoot.


@helper
def _near_samples(side: tuple[Scalar, ...], place: int, extent: int) -> tuple[Any, Any]:
    """A range of a bin's samples, with all that are inside the data and one of any others."""
    start, stop, samples, bins, _ = side
    step, first = (stop - start) / (bins * samples), _position(side, place, 0)
    if samples < 8 or step <= 0.5:
        return 0, np.int64(samples)
    low, high = floor(((-1 - first) / step,)) - 1, ceil(((extent - first) / step,)) + 2
    begin = lesser(greater(np.int64(low), 0), np.int64(samples) - 1)
    return begin, greater(lesser(np.int64(high), np.int64(samples)), begin + 1)


@helper
def _bin_taps(
    taps: tuple[Buffer, ...],
    first: int,
    side: tuple[Scalar, ...],
    samples: tuple[int, ...],
    axis: tuple[int, ...],
    how: tuple[int, ...],
) -> int:
    (place, begin, stop), (method, margin), end = samples, how, first
    for sample in range(begin, stop):
        position = _position(side, place, sample)
        if -margin <= position <= axis[0] - 1 + margin:
            end = axis_taps(taps, first, end, position, axis, method, _CROP_ALPHA)
    return end


@kernel
def sample_boxes(
    element: str, work: str, result: str, is_max: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """Each bin is the mean of its samples, or is raised to their greatest. A task is a row."""
    sum_batch, carve = batch_summer(element, work, result, is_max), carver(*scratch_elements(work))

    def loop(
        out: Buffer,
        data: Buffer,
        table: Buffer,
        boxes: Buffer,
        fill: Buffer,
        columns: int,
        is_crop: bool,
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        own, parts = sampling_at(table, 0), carve(lengths, scratch)
        batch, taps, ends, targets = parts[:4], parts[4:], parts[2], parts[3]
        down, across, how = _axis(table, own, 0), _axis(table, own, 1), (own.method, 1 - is_crop)
        rows, ends[0], count, end = own.points // columns, 0, 0, 0
        for task in range(lo, hi):
            box, i = task // rows, task % rows
            y = _side(boxes, box * BOX + 1, rows, is_crop)
            x = _side(boxes, box * BOX + 4, columns, is_crop)
            first = np.int64(boxes[box * BOX]) * own.image_step
            factor = 1.0 if is_max else 1 / (y[2] * x[2])
            top, bottom = _near_samples(y, i, down[0])
            for p in range(top, bottom if is_max else top + 1):
                middle = _bin_taps(taps, 0, y, (i, p, p + 1 if is_max else bottom), down, how)
                for j in range(columns):
                    left, right = _near_samples(x, j, across[0])
                    target = (
                        box * own.points * own.channels + (i * columns + j) * own.result_point_step
                    )
                    for q in range(left, right if is_max else left + 1):
                        last = _bin_taps(
                            taps, middle, x, (j, q, q + 1 if is_max else right), across, how
                        )
                        end = add_products(
                            batch, end, first, factor, taps, (0, middle, middle, last)
                        )
                        ends[count + 1], targets[count] = end, target
                        count += 1
                        if _is_full(own, count, end):
                            sum_batch(out, data, batch, count, own, fill[0])
                            count = end = 0
        sum_batch(out, data, batch, count, own, fill[0])

    numbers = reads("float64"), reads("float64"), types.intp, types.boolean
    return loop, _signature(element, result, *numbers)
