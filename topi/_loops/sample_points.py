"""The point sampler. A point's taps are listed once, and then summed for all of its channels.

A `batch` is four lists: the taps' offsets and weights, and each point's last tap and its target.
Offsets come only from `axis_taps`, which keeps them inside the data whatever the position.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from .._lang.maths.pixels import rounder, weighed_onto
from .._lang.maths.scalars import lesser, select
from .._lang.memory.buffer import Buffer
from .._lang.memory.edges import REFLECT, extended
from .._lang.memory.lanes import in_lanes, lane_function, loaders, put, put_spaced, record_reader
from .._runtime.compiler import Function, helper, inlined, named

NEAREST, LINEAR, CUBIC = range(3)

FARTHEST = 2.0**40  # A position beyond it counts as lying there.
BATCH_POINTS = 256

# Channels that take a tap together: if they are neighbours, and if they are not.
WIDE, _NARROW = 16, 4


class Sampling(NamedTuple):
    """It heads a table of each spatial axis's extent and step."""

    channels: int
    channel_step: int
    image_step: int
    points: int  # For each image or box.
    result_channel_step: int
    result_point_step: int
    method: int
    mode: int  # Beyond an edge, as in `edges`.
    most: int  # Taps of one point.
    room: int  # Taps of a batch, before its last point.


sampling_at = record_reader(Sampling)
floor, ceil, _rint = (
    lane_function(lambda x, name=name: x.call(name), "float64", 0)
    for name in ("floor", "ceil", "rint")
)


@inlined
def _cubic(distance: float, alpha: float) -> float:
    near = ((alpha + 2) * distance - (alpha + 3)) * distance * distance + 1
    return select(distance < 1, near, alpha * (distance - 1) * (distance - 2) * (distance - 2))


@inlined
def _tap(
    taps: tuple[Buffer, ...], first: int, end: int, index: int, weight: float, axis: tuple[int, ...]
) -> int:
    """One that is among the last two joins it, so a long run of samples makes few."""
    (offsets, weights), (extent, step, mode) = taps, axis
    offset, _, length = extended(index, extent, step, mode)
    if length < 0 or weight == 0:
        return end
    for k in range(select(end - 2 > first, end - 2, first), end):
        if offsets[k] == offset:
            weights[k] += weight
            return end
    offsets[end], weights[end] = offset, weight
    return end + 1


@inlined
def axis_taps(
    taps: tuple[Buffer, ...],
    first: int,
    end: int,
    position: float,
    axis: tuple[int, ...],
    method: int,
    alpha: float,
) -> int:
    """Add to the taps from `first` to `end`. `axis` is an extent, a step and a mode."""
    if not abs(position) < FARTHEST:
        position = select(position < 0, -FARTHEST, FARTHEST)
    if method == NEAREST:
        if axis[2] >= REFLECT:  # Which way a tie goes depends on where it lands.
            edge = select(axis[2] == REFLECT, 0.0, 0.5)
            span = axis[0] - 1 + 2 * edge
            turns = floor(((position + edge) / (2 * span) + 0.5,))
            position = select(span > 0, abs(position + edge - 2 * span * turns) - edge, 0.0)
        return _tap(taps, first, end, np.int64(_rint((position,))), 1.0, axis)
    below = floor((position,))
    index, part = np.int64(below), position - below
    if method == LINEAR:
        return _tap(
            taps, first, _tap(taps, first, end, index, 1 - part, axis), index + 1, part, axis
        )
    for k in range(-1, 3):
        end = _tap(taps, first, end, index + k, _cubic(abs(k - part), alpha), axis)
    return end


@functools.cache
def batch_summer(element: str, work: str, result: str, keeps_greatest: bool) -> Function:
    """Make `sum_batch(out, data, batch, count, sampling, fill)`. A point with no taps is `fill`."""

    def greatest(old: Any, new: Any) -> Any:
        return ((old > new) | old.is_nan()).pick(old, new)

    def functions(lanes: int) -> list[Function]:
        lane = in_lanes(result)
        every = (
            (lambda x: x.to(work), work),
            (weighed_onto, work),
            (rounder(result), lane),
            (greatest, lane),
        )
        return [lane_function(compute, kind, lanes) for compute, kind in every]

    (load, load_spaced), (_, load_some) = loaders(WIDE), loaders(_NARROW)
    (spread, add, finish, keep), narrow = functions(WIDE), functions(_NARROW)
    spread_some, add_some, finish_some, keep_some = narrow

    def sum_batch(
        out: Buffer, data: Buffer, batch: tuple[Buffer, ...], count: int, own: Sampling, fill: float
    ) -> None:
        (offsets, weights, ends, targets), apart = batch, own.result_channel_step
        if own.channel_step == 1 and own.channels >= WIDE:
            for p in range(count):
                for block in range(0, own.channels, WIDE):
                    c = lesser(block, own.channels - WIDE)
                    total = spread((select(ends[p] == ends[p + 1], fill, 0.0),))
                    for k in range(ends[p], ends[p + 1]):
                        total = add((total, weights[k], load(data, offsets[k] + c)))
                    row, to = finish((total,)), targets[p] + c * apart
                    if keeps_greatest:
                        row = keep((load_spaced(out, to, apart, WIDE), row))
                    if apart == 1:
                        put((out,), to, (row,))
                    else:
                        put_spaced(out, to, apart, WIDE, row)
            return
        for c in range(0, own.channels, _NARROW):
            at, left = c * own.channel_step, own.channels - c
            for p in range(count):
                some = spread_some((select(ends[p] == ends[p + 1], fill, 0.0),))
                for k in range(ends[p], ends[p + 1]):
                    pixel = load_some(data, offsets[k] + at, own.channel_step, left)
                    some = add_some((some, weights[k], pixel))
                few, to = finish_some((some,)), targets[p] + c * apart
                if keeps_greatest:
                    few = keep_some((load_some(out, to, apart, left), few))
                put_spaced(out, to, apart, left, few)

    return helper(named(sum_batch, element, work, result, keeps_greatest))


@inlined
def add_products(
    batch: tuple[Buffer, ...],
    end: int,
    at: int,
    factor: float,
    taps: tuple[Buffer, ...],
    ranges: tuple[int, ...],
) -> int:
    """Add to a batch each pair from two ranges of `taps`."""
    (offsets, weights), (top, bottom, left, right) = taps, ranges
    for i in range(top, bottom):
        for j in range(left, right):
            batch[0][end] = at + offsets[i] + offsets[j]
            batch[1][end] = factor * weights[i] * weights[j]
            end += 1
    return end
