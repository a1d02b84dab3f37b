"""The tables of `resample_rows`: the lines that it visits, their pieces, and each one's taps."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._args.folding import Loop, iterator_table, merge, size_of
from ..._lang.memory.scratch import scratch_bytes
from ..._loops.resample import LINES, MOST_LATE_TAPS, RING, WIDE, Piece, Resampling, resample_rows
from ..._runtime import pool
from ..._runtime.dispatch import Runner
from ..sharing import run_kernel
from .positions import Resized, Taps
from .problem import Resize

# Shorter pieces would stay in a nearer cache, but memory is read and written faster in long runs.
PIECE_ELEMENTS = 8192

# A line with more taps is resized a part at a time, with tables that are made for each call.
MOST_TAPS = 1 << 18

_ALONE = Taps(np.zeros((1, 1), np.int64), np.ones((1, 1)))
_SPECIALISED_CHANNELS = 1, 3


def _late_axis(problem: Resize, outer: int, others: list[Loop]) -> Resized | None:
    """The innermost that makes rows, if it grows."""
    axis = problem.axes[outer - 1] if outer and not others else None
    grows = axis and 0 < axis.slope < 1 and axis.width(problem.filter) <= MOST_LATE_TAPS
    return axis if grows else None


class _ResampledLines(NamedTuple):
    iterator: np.ndarray
    size: int
    taps: Taps  # Of two axes.
    widths: list[int]


def _lines(problem: Resize, axes: list[Resized | None], others: list[Loop]) -> _ResampledLines:
    loops, taps, origins = [], [_ALONE], [0]
    for axis, n, step in zip(axes, problem.data.shape, problem.data.steps, strict=False):
        if axis:
            origins.append(sum(each.weights.size for each in taps))
            indices, weights = axis.taps(problem.filter, 0, axis.size)
            taps.append(Taps(indices * step, weights))
        own = tuple(taps[-1].weights.shape[1] * (k == len(taps) - 1) for k in range(3))
        loops.append(Loop(axis.size, own) if axis else Loop(n, (step, 0, 0)))
    loops += [Loop(n, (step, 0, 0)) for n, (step,) in others]
    widths = [*(each.weights.shape[1] for each in taps[1:]), 1, 1][:2]
    joined = Taps(*(np.concatenate(each, None) for each in zip(*taps, strict=True)))
    return _ResampledLines(
        iterator_table(merge(loops), 3, [*origins, 0, 0][:3]), size_of(loops), joined, widths
    )


def _resized_pieces(taps: Taps, lo: int, channels: int, step: int, gap: float) -> tuple[Any, Taps]:
    """The pieces, and taps from the start of their own. Results lie `gap` apart in the data."""
    (offsets, weights), reach = taps, (channels - 1) * step
    count, fitting = len(offsets), max(int(PIECE_ELEMENTS / max(channels, gap)), 1)
    firsts = np.arange(0, count, -(-count // -(-count // fitting)))
    low = np.minimum.reduceat(offsets.min(1), firsts) + min(reach, 0)
    high = np.maximum.reduceat(offsets.max(1), firsts) + max(reach, 0)
    counts = np.diff(firsts, append=count)
    places = np.where(weights != 0, offsets - low.repeat(counts)[:, None], -1 - max(reach, 0))
    pieces = low, high + 1 - low, firsts, counts, channels, (lo + firsts) * channels
    return pieces, Taps(places, weights)


def _plain_pieces(channels: int, step: int) -> tuple[Any, Taps]:
    """For a line that is not resized. Each piece is one result of many channels, with one tap."""
    firsts = np.arange(0, channels, max(PIECE_ELEMENTS // max(abs(step), 1), 1))
    counts = np.diff(firsts, append=channels)
    back = np.maximum(-step * (counts - 1), 0)
    starts, lengths = firsts * step - back, abs(step) * (counts - 1) + 1
    pieces = starts, lengths, range(len(firsts)), 1, counts, firsts
    return pieces, Taps(back[:, None], np.ones((len(back), 1)))


def _parts(problem: Resize) -> Iterator[tuple[Any, Taps]]:
    outer, is_resized, (*_, (channels, (step,))) = problem.split()
    if not (axis := problem.axes[outer] if is_resized else None):
        yield _plain_pieces(channels, step)
        return
    across, part = problem.data.steps[outer], max(MOST_TAPS // axis.width(problem.filter), 1)
    gap = min(abs(float(axis.slope)), axis.extent) * abs(across)
    for lo in range(0, axis.size, part):
        indices, weights = axis.taps(problem.filter, lo, min(lo + part, axis.size))
        yield _resized_pieces(Taps(indices * across, weights), lo, channels, step, gap)


def build(problem: Resize) -> Runner:
    outer, is_resized, (*others, (channels, (step,))) = problem.split()
    work, axis = problem.elements.sums, problem.axes[outer] if is_resized else None
    late, axes = _late_axis(problem, outer, others), list(problem.axes[:outer])
    iterator, lines, line_taps, widths = _lines(
        problem, [*axes[:-1], None] if late else axes, others
    )
    row_taps = late.taps(problem.filter, 0, late.size) if late else _ALONE
    last = row_taps.weights.shape[1], *((late.size, late.extent) if late else (1, 1))
    length = channels * (axis.size if axis else 1)
    zeros = (channels - 1) * abs(step) + 1 if axis else 0
    rows, most = math.prod(problem.shape) // length, math.prod(widths)
    specialised = channels if axis and channels in _SPECIALISED_CHANNELS else 0
    kernel = resample_rows(*problem.elements, specialised)

    def launch(fields: Any, taps: Taps) -> tuple[Any, ...]:
        pieces, width = np.stack(np.broadcast_arrays(*fields), 1), taps.weights.shape[1]
        own, tasks = Piece(*pieces.T), rows * len(pieces)
        read, made = np.asarray(own.length), np.asarray(own.results * own.channels)
        pitch = int(max(read.max(), made.max()) + WIDE) // WIDE * WIDE + 16
        fields = lines, rows, length, pitch, zeros, step, width, *widths, *last
        table = np.append(list(Resampling._make(fields)), pieces)
        every = line_taps, Taps((taps.indices + zeros) * LINES, taps.weights), row_taps
        listed = [max(most, MOST_LATE_TAPS)] * 2
        lengths = *listed, LINES * pitch, LINES * (pitch + zeros), LINES * pitch, RING * pitch
        arguments = iterator, table, *((at, weights.astype(work)) for at, weights in every), lengths
        each = int(read.sum() * (4 + most) // 2 + made.sum() * (2 + width))
        amount = max(lines, LINES) * each + 2 * rows * int(made.sum())
        scratch = scratch_bytes(lengths, ("int64", *[work] * 5))
        return arguments, tasks, pool.shared(amount, -(-lines // LINES) * len(pieces)), scratch

    def launches() -> Iterator[tuple[Any, ...]]:
        return (launch(*part) for part in _parts(problem))

    is_short = not axis or axis.size * axis.width(problem.filter) <= MOST_TAPS
    listed = functools.partial(iter, list(launches())) if is_short else launches

    def run(out: np.ndarray, data: np.ndarray) -> None:
        for arguments, tasks, amount, scratch in listed():
            run_kernel(kernel, (out, data, *arguments), tasks, amount, min(rows, LINES), scratch)

    return Runner(run, next(listed())[2])
