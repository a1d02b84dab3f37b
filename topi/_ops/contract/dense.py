"""Convolutions whose groups have result channels enough to fill vectors."""

import math
from typing import NamedTuple

import numpy as np

from ..._args.folding import Shape, c_strides
from ..._args.windows import Window
from ..._lang.memory.products import ROWS, lanes_for
from ..._lang.memory.scratch import empty_on_a_line, scratch_bytes
from ..._loops.convolve import Dense, convolve_dense
from ..._loops.window_tiles import Axis
from ..._runtime import pool
from ..._runtime.dispatch import Runner
from ..copy import copy_route
from ..sharing import run_kernel
from ..window.tiles import SPACED_COST, Tiling, cut, in_tile, offsets
from .problem import Arrange, Convolution, endless_axis

# A tile of data stays in the second-level cache, and has pixels enough to repay reading the filter.
TILE_BYTES, _LEAST_PIXELS, _MOST_PIXELS = 1 << 17, 120, 480
_CHUNK_PANELS = 4


def tile_of(counts: Shape, wanted: int) -> list[int]:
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


def packer(problem: Convolution, panels: int, channels_last: bool) -> Arrange:
    """Make a function from the weights to (group, panel, *terms, lane)."""
    (groups, channels, *terms), (first, lane, *steps), dtype = problem.weights
    if channels_last:
        terms, steps = ([*each[1:], each[0]] for each in (terms, steps))
    whole, rest = divmod(channels, panel := 2 * lanes_for(problem.total))
    shape, source = (groups, panels, *terms, panel), (first, panel * lane, *steps, lane)
    routes = [
        copy_route((groups, n, *terms, lanes), c_strides(shape, dtype.itemsize), source, dtype)
        for n, lanes in ((whole, panel), (1, rest))
    ]

    def pack(weights: np.ndarray) -> np.ndarray:
        routes[0].run(packed := empty_on_a_line(shape, dtype), weights)
        if rest:
            packed[:, whole] = 0
            routes[1].run(packed[:, whole:], weights[:, whole * panel :])
        return packed

    return pack


class DenseTilings(NamedTuple):
    data: Tiling
    result: Tiling
    tasks: int


def tilings(problem: Convolution, taken: list[int], width: int) -> DenseTilings:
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
        cut(endless_axis(n, step, window, count), t)._replace(leap=leap)
        for (n, step), window, count, t, leap in zip(
            sizes, windows, [*counts[:-1], channels], [*taken, 1, channels], leaps, strict=True
        )
    ]
    wanted = [*given[:-1], given[-1]._replace(results=problem.channels, taken=width)]
    for k, step in zip(order, c_strides([counts[k] for k in order]), strict=True):
        wanted[k] = wanted[k]._replace(result_step=step)
    if problem.is_last:
        return DenseTilings(Tiling(_with_long_rows(given)), Tiling(wanted), math.prod(cuts))
    # A tile's images come after its channels, so that it is one matrix of those by pixels.
    given, wanted = ([*axes[-2:], *axes[:-2]] for axes in (given, wanted))
    return DenseTilings(Tiling(given), Tiling(wanted, least_depth=3), math.prod(cuts))


def _with_long_rows(axes: list[Axis]) -> list[Axis]:
    """Where channels come last and are all taken, a row is all those of a line of pixels."""
    *outer, line, groups, last = axes
    is_whole = last.size == 1 and last.span == last.extent and last.step == 1 and not last.before
    if is_whole and groups.extent == groups.span == 1 and last.stride == 1:
        return [*outer, line._replace(group=last.extent)]
    return axes


def chunk_width(problem: Convolution, most_panels: int) -> tuple[int, int]:
    """A group's panels, and the result channels in a chunk of them."""
    panel = 2 * lanes_for(problem.total)
    panels = -(-problem.channels // panel)
    return panels, panel * -(-panels // -(-panels // most_panels))


def padded_bias(problem: Convolution, panels: int, bias: np.ndarray) -> np.ndarray:
    """In whole panels, and with a last row of zeros."""
    groups, panel = problem.data.shape[1], 2 * lanes_for(problem.total)
    padded = np.zeros((groups + 1, panels * panel), problem.total)
    padded[:groups, : problem.channels] = bias
    return padded


def _taken(problem: Convolution) -> list[int]:
    """A tile's images, and its results along each spatial axis."""
    batch, _, channels, *_ = problem.data.shape
    each = channels * math.prod(min(w.stride, SPACED_COST * w.size) for w in problem.windows)
    fitting = TILE_BYTES // (each * np.dtype(problem.total).itemsize)
    return tile_of((batch, *problem.counts), min(max(fitting, _LEAST_PIXELS), _MOST_PIXELS))


def _offsets(problem: Convolution, taken: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Of each row and each term in a filled tile."""
    channels, pairs = problem.data.shape[2], zip((Window(), *problem.windows), taken, strict=True)
    axes = [cut(endless_axis(0, 0, window, n), n) for window, n in pairs]
    spans, windows = [axis.span for axis in axes], list(map(in_tile, axes))
    steps = np.multiply(c_strides(spans), channels if problem.is_last else 1)
    rows = offsets(taken, steps * [w.stride for w in windows])
    sizes, gaps = [w.size for w in windows], steps * [w.dilation for w in windows]
    if problem.is_last:
        terms = offsets([*sizes, channels], [*gaps, 1])
    else:
        terms = offsets([channels, *sizes], [math.prod(spans), *gaps])
    return np.resize(rows, len(rows) + -len(rows) % ROWS), terms


def build(problem: Convolution) -> Runner:
    groups, total, taken = problem.data.shape[1], problem.total, _taken(problem)
    (panels, width), pixels = chunk_width(problem, _CHUNK_PANELS), math.prod(taken)
    chunks, lanes = -(-problem.channels // width), lanes_for(total)
    (given, wanted, tasks), (rows, terms) = tilings(problem, taken, width), _offsets(problem, taken)
    head = len(given.axes), wanted.depth, chunks, width, groups, panels, pixels
    table = np.concatenate([Dense(*head, len(rows), len(terms), not problem.is_last), rows, terms])
    results = (pixels + ROWS + lanes) * width + lanes
    lengths = max(given.words, wanted.words), given.filled + lanes, results, results
    scratch = scratch_bytes(lengths, ("int64", total, total, total))
    kernel = convolve_dense(problem.data.dtype.name, total, problem.dtype.name)
    work, pack = pool.shared(problem.work, tasks), packer(problem, panels, problem.is_last)
    unit = chunks if tasks >= 4 * chunks else 1  # Each share of a tile would fill it again.

    def run(out: np.ndarray, data: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> None:
        arrays = (out,), data, pack(weights), padded_bias(problem, panels, bias)
        arguments = *arrays, given.table, wanted.table, table, lengths
        run_kernel(kernel, arguments, tasks, work, unit, scratch)

    return Runner(run, work)
