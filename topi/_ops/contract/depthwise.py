"""Convolutions that filter each of many channels alone."""

import math

import numpy as np

from ..._args.folding import c_strides
from ..._lang.memory.products import LISTED, ROWS, SUMMED_TERMS, lanes_for
from ..._lang.memory.scratch import scratch_bytes
from ..._loops.depthwise import LEAST_PIXELS, OUTSIDE, Depthwise, convolve_depthwise
from ..._runtime import pool
from ..._runtime.dispatch import Runner
from ..._runtime.target import target
from ..sharing import run_kernel
from .problem import Convolution, arranger

# What a band reads stays in the second-level cache, and so does the list of its taps.
BAND_BYTES, _MOST_LISTED = 1 << 16, 1 << 14
_CHUNK_PANELS = 4

# The CPU does not foresee a block's reads. Larger data misses the cache, and is fetched a line of
# results ahead (`python -m bench layers`).
_DISTANT_BYTES = target().shared_cache_bytes // 4


def _least_lines(problem: Convolution) -> int:
    return -(-LEAST_PIXELS // math.prod(problem.counts[1:]))


def suits(problem: Convolution) -> bool:
    _, groups, channels, *extents = problem.data.shape
    is_alone = channels == problem.channels == 1 and groups >= 2 * lanes_for(problem.total)
    is_large = min(math.prod(extents), math.prod(problem.counts)) >= LEAST_PIXELS
    listed = _least_lines(problem) * math.prod(problem.counts[1:]) * problem.taps
    span = math.prod(
        w.before + w.reach + w.stride * n
        for w, n in zip(problem.windows, problem.counts, strict=True)
    )
    fits = problem.taps <= SUMMED_TERMS and listed <= _MOST_LISTED and span < 2**32
    # With channels first, a band shorter than its margin would turn each line many times.
    margin, lines = problem.windows[0].reach - 1, _MOST_LISTED // listed * _least_lines(problem)
    is_quick = problem.is_last or lines * problem.windows[0].stride >= min(margin, extents[0])
    return is_alone and is_large and fits and is_quick and problem.has_one_dtype


def _offsets(problem: Convolution, lines: int, pitch: int) -> np.ndarray:
    """By tap and result, for a first band of that many lines."""
    extents, rank = problem.data.shape[3:], len(problem.windows)
    pixels, is_inside = np.zeros((), np.int64), np.ones((), bool)
    for k, (window, step) in enumerate(zip(problem.windows, c_strides(extents), strict=True)):
        starts = np.arange(problem.counts[k] if k else lines) * window.stride - window.before
        shape = [1] * (2 * rank)
        shape[k], shape[rank + k] = window.size, len(starts)
        places = np.add.outer(np.arange(window.size) * window.dilation, starts).reshape(shape)
        pixels = pixels + places * step
        if k:
            is_inside = is_inside & (places >= 0) & (places < extents[k])
    return np.where(is_inside, pixels * pitch, OUTSIDE).reshape(-1)


def build(problem: Convolution) -> Runner:
    (batch, channels, _, *extents), (lines, *others) = problem.data.shape, problem.counts
    window, panel, taps = problem.windows[0], 2 * lanes_for(problem.total), problem.taps
    line, down, pixels = math.prod(others), math.prod(extents[1:]), math.prod(extents)
    budget, least = BAND_BYTES // problem.dtype.itemsize, _least_lines(problem)
    panels = min(max(budget // panel // pixels, 1), _CHUNK_PANELS)
    chunks = 1 if problem.is_last else max(channels // panel // panels, 1)
    width = -(-(channels // panel) // chunks) * panel + channels % panel
    fitting = budget * chunks // (channels * down * window.stride)
    if not problem.is_last:  # Each band turns its margin again.
        fitting = max(fitting, 8 * (window.reach - 1) // window.stride)
    bands = min(-(-lines // max(min(fitting, _MOST_LISTED // (line * taps)), 1)), lines // least)
    longest = min((-(-(lines // least) // bands) + 1) * least, lines)
    listed = _offsets(problem, longest, width * problem.dtype.itemsize)
    advance = window.stride * down
    first, last = -window.before * down, (window.reach - window.before) * down - 1
    sizes = channels, chunks, not problem.is_last, width, taps, pixels, lines, line, bands, least
    is_distant = batch * pixels * channels * problem.dtype.itemsize > _DISTANT_BYTES
    # A stride that skips lines would fetch them unread, and could reach far beyond the data.
    fetches = is_distant and problem.is_last and window.stride <= window.size
    fetched = ROWS * panel * advance // line if fetches else 0
    head = Depthwise(*sizes, advance, first, last, longest * line, fetched)
    table, zeros = np.concatenate([head, listed, [0] * LISTED]), np.zeros(width, problem.total)
    transposed = min((longest - 1) * advance + last - first + LEAST_PIXELS, pixels), longest * line
    lengths = taps * LISTED, *(n * width * head.is_transposed for n in transposed)
    scratch = scratch_bytes(lengths, ("int64", problem.total, problem.total))
    kernel, tasks = convolve_depthwise(problem.total), batch * chunks * bands
    work = pool.shared(2 * batch * channels * (pixels + lines * line * (4 + taps // 3)), tasks)
    dense_data = problem.dense_data()
    by_tap = arranger(problem.weights, (*range(1, len(problem.weights.shape)), 0))

    def run(out: np.ndarray, data: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> None:
        arguments = out, dense_data(data), by_tap(weights), bias, zeros, table, lengths
        run_kernel(kernel, arguments, tasks, work, 1, scratch)

    return Runner(run, work)
