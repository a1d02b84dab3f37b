"""Wide 3x3 layers, by Winograd's method. They are tiled and packed as dense ones are."""

import itertools
import math

import numpy as np

from ..._args.folding import c_strides
from ..._lang.memory.products import ROWS
from ..._lang.memory.scratch import empty_on_a_line, scratch_bytes
from ..._loops.winograd import convolve_squares, transform_weights
from ..._loops.winograd_guard import weigh_channels
from ..._loops.winograd_squares import ELEMENT, LANES, PANEL, SQUARE_ROWS, Squares
from ..._runtime import pool
from ..._runtime.dispatch import Runner
from ..sharing import run_kernel
from ..window.tiles import offsets
from .dense import chunk_width, packer, padded_bias, tile_of, tilings
from .problem import Convolution

# The transforms are repaid from this many channels each way, and this many 4x4 squares.
LEAST_CHANNELS, LEAST_SQUARES = 32, 16

_SQUARES, _SQUARE = 36, (1, 4, 4)  # How many a tile has, and the images and results of each.
_CHUNK_PANELS = 2


def suits(problem: Convolution) -> bool:
    (batch, _, channels, *_), counts = problem.data.shape, problem.counts
    is_plain = [window[:3] for window in problem.windows] == [(3, 1, 1)] * 2
    squares = batch * math.prod(-(-n // 4) for n in counts)
    is_full = 2 * batch * math.prod(counts) > 16 * squares and squares >= LEAST_SQUARES
    is_wide = min(channels, problem.channels) >= max(LEAST_CHANNELS, LANES)
    return is_plain and is_full and is_wide and problem.total == ELEMENT


def _transformed(packed: np.ndarray) -> np.ndarray:
    groups, panels, channels, *_ = packed.shape
    out = empty_on_a_line((groups, panels, 36, channels + 1, PANEL), ELEMENT)
    run_kernel(transform_weights(), (out, packed, channels, 0), groups * panels, out.nbytes)
    return out


def _channel_weights(packed: np.ndarray) -> np.ndarray:
    groups, panels, channels, *_ = packed.shape
    out, lengths = np.empty((groups, 2 * channels + 1), ELEMENT), (channels * LANES,) * 4
    scratch = np.empty(scratch_bytes(lengths, [ELEMENT] * 4), np.uint8)
    weigh_channels().call(out, packed, channels, panels, lengths, scratch, 0, groups)
    return out


def _offsets(
    problem: Convolution, squares: list[int], taken: list[int], spans: list[int]
) -> list[np.ndarray]:
    """The lists that follow `Squares`, in the order of its fields."""
    channels, many = problem.data.shape[2], math.prod(squares)
    rows = np.arange(many + -many % ROWS) * channels
    corners = [offsets(squares, np.multiply(c_strides(each), _SQUARE)) for each in (spans, taken)]
    pixel, channel = (channels, 1) if problem.is_last else (1, math.prod(spans))
    windows = np.resize(offsets((4, 4), (spans[-1] * pixel, pixel)), SQUARE_ROWS)
    terms = offsets((channels, 3, 3), (channel, spans[-1] * pixel, pixel))
    return [rows, np.arange(channels), *corners, windows, terms]


def build(problem: Convolution) -> Runner:
    """Its `run` returns whether some data was huge, or not finite."""
    batch, groups, channels, *_ = problem.data.shape
    squares = tile_of((batch, *(-(-n // 4) for n in problem.counts)), _SQUARES)
    taken = [n * side for n, side in zip(squares, _SQUARE, strict=True)]
    spans = [taken[0], *(n + 2 for n in taken[1:])]
    panels, width = chunk_width(problem, _CHUNK_PANELS)
    chunks, (given, wanted, tasks) = -(-problem.channels // width), tilings(problem, taken, width)
    lists = _offsets(problem, squares, taken, spans)
    filled, pixels = math.prod(spans), math.prod(taken)
    # Weights that one tile alone reads are transformed a chunk at a time, and stay in cache.
    transforms, rows = tasks == groups * chunks, len(lists[0])
    layer = chunks, width, groups, panels, channels, not problem.is_last, transforms
    tile = filled, spans[-1], pixels, taken[-1], math.prod(squares), rows
    starts = itertools.accumulate(map(len, lists[:-1]), initial=len(Squares._fields))
    table = np.concatenate([Squares(len(given.axes), wanted.depth, *layer, *tile, *starts), *lists])
    results = (pixels + ROWS + LANES) * width
    parts = [filled, filled, given.filled, results, max(results, given.filled)]
    parts += [36 * (rows * n + LANES) for n in (channels, width)]
    parts += [36 * (channels + 1) * width * transforms]
    lengths = max(given.words, wanted.words), rows, *(n + LANES for n in parts)
    scratch = scratch_bytes(lengths, ("int64", "int64", *[ELEMENT] * len(parts)))
    kernel = convolve_squares(problem.data.dtype.name, problem.dtype.name)
    work, pack = pool.shared(problem.work, tasks), packer(problem, panels, False)
    unit = chunks if tasks >= 4 * chunks else 1  # Each share of a tile would fill it again.

    def run(out: np.ndarray, data: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> bool:
        packed, biases = pack(weights), padded_bias(problem, panels, bias)
        filters = packed, packed if transforms else _transformed(packed), _channel_weights(packed)
        tables = given.table, wanted.table, table
        arguments = (out,), data, *filters, biases, *tables, lengths
        share = -(-tasks // pool.threads_for(work)) if transforms else unit
        return run_kernel(kernel, arguments, tasks, work, share, scratch)

    return Runner(run, work)
