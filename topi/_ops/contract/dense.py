"""Convolutions whose groups have result channels enough to fill vectors."""

import math
from typing import Any

import numpy as np

from ..._args.folding import Shape, c_strides
from ..._args.windows import Window
from ..._lang.memory.products import ROWS, lanes_for
from ..._loops.convolve import Dense, convolve_dense, transform_weights
from ..._loops.window_tiles import Axis
from ..._runtime import pool
from ..._runtime.dispatch import Run
from ..copy import copy_into
from ..window.tiles import Tiling, aligned_parts, offsets
from .problem import Convolution, endless_axis

# A tile of data stays in the second-level cache, and has pixels enough to repay reading the filter.
TILE_BYTES, _LEAST_PIXELS, _MOST_PIXELS = 1 << 17, 120, 480
_SQUARES = 36
_CHUNK_PANELS = 4


def _tile(counts: Shape, wanted: int) -> list[int]:
    """Whole inner axes, and the part of the next that is near `wanted` and wastes least."""
    taken, inner = [1] * len(counts), 1
    for k in reversed(range(len(counts))):
        if inner * (n := counts[k]) > 1.5 * wanted:
            near = range(
                max(round(0.6 * wanted / inner), 1), max(round(1.4 * wanted / inner), 1) + 1
            )
            taken[k] = min(reversed(near), key=lambda t: -(-n // t) * -(-t * inner // ROWS))
            break
        taken[k], inner = n, inner * n
    return taken


def _packed(weights: np.ndarray, panels: int, total: str) -> np.ndarray:
    """From (group, result channel, *terms) to (group, panel, *terms, lane)."""
    (groups, channels, *terms), panel = weights.shape, 2 * lanes_for(total)
    packed, whole = np.empty((groups, panels, *terms, panel), total), channels // panel
    weights, lanes = weights.astype(total, copy=False), np.moveaxis(packed, -1, 2)
    copy_into(lanes[:, :whole], weights[:, : whole * panel].reshape(groups, whole, panel, *terms))
    if whole < panels:
        packed[:, whole], lanes[:, whole, : channels % panel] = 0, weights[:, whole * panel :]
    return packed


def _transformed(packed: np.ndarray) -> np.ndarray:
    groups, panels, channels, _, _, panel = packed.shape
    out = np.empty((groups, panels, 36, channels, panel), packed.dtype)
    kernel = transform_weights(packed.dtype.name)
    pool.run_split(kernel.call, (out, packed, channels), groups * panels, out.nbytes)
    return out


def _tilings(problem: Convolution, taken: list[int], width: int) -> tuple[Tiling, Tiling, int]:
    """Of the data and of the result, and the count of tasks."""
    (batch, groups, channels, *extents), steps = problem.data.shape, problem.data.steps
    counts = [batch, *problem.counts, groups, problem.channels]
    cuts = [-(-n // t) for n, t in zip(counts, [*taken, 1, width], strict=True)]
    rank, leaps = len(extents), c_strides(cuts)
    order = range(rank + 3) if problem.is_last else [0, rank + 1, rank + 2, *range(1, rank + 1)]
    windows = [Window(), *problem.windows, Window(), Window()]
    sizes = zip(
        [batch, *extents, groups, channels],
        [steps[k] for k in (0, *range(3, rank + 3), 1, 2)],
        strict=True,
    )
    given = [
        endless_axis(n, step, window, count)._replace(
            taken=t, span=(t - 1) * window.stride + window.reach, leap=leap
        )
        for (n, step), window, count, t, leap in zip(
            sizes, windows, [*counts[:-1], channels], [*taken, 1, channels], leaps, strict=True
        )
    ]
    wanted = [*given[:-1], given[-1]._replace(results=problem.channels, taken=width)]
    for k, step in zip(order, c_strides([counts[k] for k in order]), strict=True):
        wanted[k] = wanted[k]._replace(result_step=step)
    if problem.is_last:
        return Tiling(_with_long_rows(given)), Tiling(wanted), math.prod(cuts)
    # A tile's images come after its channels, so that it is one matrix of those by pixels.
    given, wanted = ([*axes[-2:], *axes[:-2]] for axes in (given, wanted))
    return Tiling(given), Tiling(wanted, least_depth=3), math.prod(cuts)


def _with_long_rows(axes: list[Axis]) -> list[Axis]:
    """Where channels come last and are all taken, a row is all those of a line of pixels."""
    *outer, line, groups, last = axes
    is_whole = last.size == 1 and last.span == last.extent and last.step == 1 and not last.before
    if is_whole and groups.extent == groups.span == 1 and last.stride == 1:
        return [*outer, line._replace(group=last.extent)]
    return axes


def build(problem: Convolution, by_squares: bool) -> tuple[Run, int]:
    (batch, groups, channels, *_), total, is_last = (
        problem.data.shape,
        problem.total,
        problem.is_last,
    )
    lanes, sizes = lanes_for(total), [window.size for window in problem.windows]
    panels = -(-problem.channels // (2 * lanes))
    width = 2 * lanes * -(-panels // -(-panels // (_CHUNK_PANELS >> by_squares)))
    if by_squares:
        images, *squares = _tile((batch, *(-(-n // 4) for n in problem.counts)), _SQUARES)
        taken = [images, *(4 * n for n in squares)]
    else:
        each = channels * np.dtype(total).itemsize * math.prod(w.stride for w in problem.windows)
        taken = _tile(
            (batch, *problem.counts), min(max(TILE_BYTES // each, _LEAST_PIXELS), _MOST_PIXELS)
        )
    given, wanted, tasks = _tilings(problem, taken, width)
    spans = [
        taken[0],
        *((t - 1) * w.stride + w.reach for t, w in zip(taken[1:], problem.windows, strict=True)),
    ]
    pixels, filled = math.prod(taken), math.prod(spans)
    if by_squares:
        steps, result_steps = (
            np.multiply(c_strides(spans), channels),
            np.multiply(c_strides(taken), width),
        )
        ends = [offsets([images, *squares], each * (1, 4, 4)) for each in (steps, result_steps)]
        rows = np.arange(len(ends[0]) + -len(ends[0]) % ROWS) * channels
        terms, more = np.arange(channels), [filled, steps[1], result_steps[1], len(ends[0])]
    else:
        steps = np.multiply(c_strides(spans), channels if is_last else 1)
        rows = offsets(taken, steps * [1, *(w.stride for w in problem.windows)])
        rows = np.resize(rows, pixels + -pixels % ROWS)
        gaps, ends, more = steps[1:] * [w.dilation for w in problem.windows], [], []
        if is_last:
            terms = offsets([*sizes, channels], [*gaps, 1])
        else:
            terms = offsets([channels, *sizes], [filled, *gaps])
    chunks = -(-problem.channels // width)
    head = (
        len(given.axes),
        wanted.depth,
        chunks,
        width,
        groups,
        panels,
        pixels,
        len(rows),
        len(terms),
    )
    table = np.concatenate([Dense(*head, not is_last, *more), rows, terms, *ends])
    results = (pixels + ROWS + lanes) * width
    scratch = [given.filled, results, max(results, given.filled * by_squares)]
    scratch += [36 * (len(rows) * n + lanes) * by_squares for n in (channels, width)]
    kernel = convolve_dense(problem.data.dtype.name, total, problem.dtype.name, by_squares)
    work = pool.shared(problem.work, tasks)

    unit = chunks if tasks >= 4 * chunks else 1  # Each share of a tile would fill it again.

    def share(*arguments: Any) -> bool:
        *arrays, tail, lo, hi = arguments
        own = (
            np.empty(max(given.words, wanted.words), np.int64),
            aligned_parts(scratch, lanes, total),
        )
        return kernel.call(*arrays, given.table, wanted.table, table, tail, *own, lo, hi)

    def run(out: np.ndarray, data: np.ndarray, weights: np.ndarray, bias: Any, tail: Any) -> bool:
        by_terms = np.moveaxis(weights, 2, -1) if is_last and not by_squares else weights
        packed, biases = (
            _packed(by_terms, panels, total),
            np.zeros((groups + 1, panels * 2 * lanes), total),
        )
        biases[:groups, : problem.channels] = bias
        packed = _transformed(packed) if by_squares else packed
        return pool.run_split(share, ((out,), data, packed, biases, tail()), tasks, work, unit)

    return run, work
