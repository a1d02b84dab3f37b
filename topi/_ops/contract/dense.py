"""Convolutions whose groups have result channels enough to fill vectors."""

import math
from typing import Any

import numpy as np

from ..._args.folding import Shape, c_strides
from ..._args.windows import Window
from ..._lang.memory.products import ROWS, lanes_for
from ..._lang.memory.scratch import scratch_bytes
from ..._loops.convolve import Dense, convolve_dense, transform_weights
from ..._loops.window_tiles import Axis
from ..._runtime import pool
from ..._runtime.dispatch import Run
from ..copy import copy_route
from ..sharing import run_kernel
from ..window.tiles import Tiling, offsets
from .problem import Arrange, Convolution, endless_axis

# A tile of data stays in the second-level cache, and has pixels enough to repay reading the filter.
TILE_BYTES, _LEAST_PIXELS, _MOST_PIXELS = 1 << 17, 120, 480
_SQUARES, _SQUARE = 36, (1, 4, 4)  # How many a tile has, and the images and results of each.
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


def _packer(problem: Convolution, panels: int, by_squares: bool) -> Arrange:
    """Make a function from the weights to (group, panel, *terms, lane)."""
    (groups, channels, *terms), (first, lane, *steps), dtype = problem.weights
    if problem.is_last and not by_squares:
        terms, steps = ([*each[1:], each[0]] for each in (terms, steps))
    whole, rest = divmod(channels, panel := 2 * lanes_for(problem.total))
    shape, source = (groups, panels, *terms, panel), (first, panel * lane, *steps, lane)
    routes = [
        copy_route((groups, n, *terms, lanes), c_strides(shape, dtype.itemsize), source, dtype)
        for n, lanes in ((whole, panel), (1, rest))
    ]

    def pack(weights: np.ndarray) -> np.ndarray:
        routes[0].run(packed := np.empty(shape, dtype), weights)
        if rest:
            packed[:, whole] = 0
            routes[1].run(packed[:, whole:], weights[:, whole * panel :])
        return packed

    return pack


def _transformed(packed: np.ndarray) -> np.ndarray:
    groups, panels, channels, _, _, panel = packed.shape
    out = np.empty((groups, panels, 36, channels, panel), packed.dtype)
    kernel = transform_weights(packed.dtype.name)
    run_kernel(kernel, (out, packed, channels, 0), groups * panels, out.nbytes)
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


def _taken(problem: Convolution, by_squares: bool) -> list[int]:
    """A tile's images, and its results along each spatial axis."""
    batch, _, channels, *_ = problem.data.shape
    if by_squares:
        images, *squares = _tile((batch, *(-(-n // 4) for n in problem.counts)), _SQUARES)
        return [images, *(4 * n for n in squares)]
    each = channels * math.prod(w.stride for w in problem.windows)
    fitting = TILE_BYTES // (each * np.dtype(problem.total).itemsize)
    return _tile((batch, *problem.counts), min(max(fitting, _LEAST_PIXELS), _MOST_PIXELS))


def _spans(problem: Convolution, taken: list[int]) -> list[int]:
    axes = zip(taken, (Window(), *problem.windows), strict=True)
    return [(n - 1) * window.stride + window.reach for n, window in axes]


def _pixel_offsets(problem: Convolution, taken: list[int]) -> tuple[list[np.ndarray], list[int]]:
    """Of each row and each term in a filled tile, as `Dense` goes on."""
    channels, spans, windows = problem.data.shape[2], _spans(problem, taken), problem.windows
    steps = np.multiply(c_strides(spans), channels if problem.is_last else 1)
    rows = offsets(taken, steps * [1, *(w.stride for w in windows)])
    sizes, gaps = [w.size for w in windows], steps[1:] * [w.dilation for w in windows]
    if problem.is_last:
        terms = offsets([*sizes, channels], [*gaps, 1])
    else:
        terms = offsets([channels, *sizes], [math.prod(spans), *gaps])
    return [np.resize(rows, len(rows) + -len(rows) % ROWS), terms], []


def _square_offsets(
    problem: Convolution, taken: list[int], width: int
) -> tuple[list[np.ndarray], list[int]]:
    """The same for Winograd, and the fields that only it has."""
    channels, spans = problem.data.shape[2], _spans(problem, taken)
    steps = np.multiply(c_strides(spans), channels), np.multiply(c_strides(taken), width)
    ends = [offsets(np.floor_divide(taken, _SQUARE).tolist(), each * _SQUARE) for each in steps]
    rows = np.arange((squares := len(ends[0])) + -squares % ROWS) * channels
    return [rows, np.arange(channels), *ends], [math.prod(spans), steps[0][1], steps[1][1], squares]


def build(problem: Convolution, by_squares: bool) -> tuple[Run, int]:
    (_, groups, channels, *_), total = problem.data.shape, problem.total
    lanes, taken = lanes_for(total), _taken(problem, by_squares)
    panels, pixels = -(-problem.channels // (2 * lanes)), math.prod(taken)
    width = 2 * lanes * -(-panels // -(-panels // (_CHUNK_PANELS >> by_squares)))
    chunks = -(-problem.channels // width)
    given, wanted, tasks = _tilings(problem, taken, width)
    lists, more = (
        _square_offsets(problem, taken, width) if by_squares else _pixel_offsets(problem, taken)
    )
    rows, terms = map(len, lists[:2])
    head = len(given.axes), wanted.depth, chunks, width, groups, panels, pixels, rows, terms
    # Weights that one tile alone reads are transformed a chunk at a time, and stay in cache.
    transforms = by_squares and tasks == groups * chunks
    table = np.concatenate(
        [Dense(*head, not problem.is_last, *more)._replace(transforms=transforms), *lists]
    )
    results = (pixels + ROWS + lanes) * width
    parts = [given.filled, results, max(results, given.filled * by_squares)]
    parts += [36 * (rows * n + lanes) * by_squares for n in (channels, width)]
    parts += [36 * channels * width * transforms]
    lengths = max(given.words, wanted.words), *(n + lanes for n in parts)
    scratch = scratch_bytes(lengths, ("int64", *[total] * len(parts)))
    kernel = convolve_dense(problem.data.dtype.name, total, problem.dtype.name, by_squares)
    work, pack = pool.shared(problem.work, tasks), _packer(problem, panels, by_squares)
    unit = chunks if tasks >= 4 * chunks else 1  # Each share of a tile would fill it again.

    def run(out: np.ndarray, data: np.ndarray, weights: np.ndarray, bias: Any, tail: Any) -> bool:
        packed = _transformed(pack(weights)) if by_squares and not transforms else pack(weights)
        biases = np.zeros((groups + 1, panels * 2 * lanes), total)  # And a last row of zeros.
        biases[:groups, : problem.channels] = bias
        arguments = (out,), data, packed, biases, given.table, wanted.table, table, tail(), lengths
        own = -(-tasks // pool.threads_for(work)) if transforms else unit
        return run_kernel(kernel, arguments, tasks, work, own, scratch)

    return run, work
