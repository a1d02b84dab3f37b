"""Convolution by Winograd's method, which takes a square of 4x4 results from 6x6 pixels.

A square that `winograd_guard` does not trust is summed directly.
"""

from numba import types

from .._lang.maths import winograd
from .._lang.maths.scalars import lesser, select
from .._lang.maths.values import Value
from .._lang.memory.buffer import Buffer, either, reads, writes
from .._lang.memory.edges import CONSTANT
from .._lang.memory.lanes import (
    grid_mover,
    loaders,
)
from .._lang.memory.scratch import carver, scratch_types
from .._lang.reductions.windows import lone
from .._runtime.compiler import Function, kernel
from .convolve import multiplier
from .transpose import transposer
from .window_tiles import tile_emptier, tile_filler
from .winograd_guard import HUGE, TRUSTED, judge_squares, measure_pixels
from .winograd_squares import ELEMENT, LANES, PANEL, SQUARE_ROWS, on_vectors, squares_at

_load, _load_three = loaders(LANES)[0], grid_mover(LANES, 3)[0]
(_load_four, _store_four), (_load_six, _store_six) = grid_mover(LANES, 4), grid_mover(LANES, 6)


def _with_bias(bias: Value, *products: Value) -> list[Value]:
    return [each + bias for each in winograd.of_products(*products)]


_of_inputs, _of_weights = on_vectors(winograd.of_inputs, 36), on_vectors(winograd.of_weights, 36)
_of_products = on_vectors(_with_bias, 16)


@kernel
def transform_weights() -> tuple[Function, tuple[types.Type, ...]]:
    """From panels of (channel, 3, 3) to panels of (6, 6, channel), which start at `first`.

    Those have one channel to spare, or their 36 parts would compete for the same places in cache.
    """

    def loop(out: Buffer, packed: Buffer, channels: int, first: int, lo: int, hi: int) -> None:
        area = (channels + 1) * PANEL
        for p in range(lo, hi):
            for c in range(channels):
                for j in range(0, PANEL, LANES):
                    taps = _load_three(packed, (p * channels + c) * 9 * PANEL + j, 3 * PANEL, PANEL)
                    to = 36 * (p - first) * area + c * PANEL + j
                    _store_six(out, to, 6 * area, area, _of_weights(taps))

    return loop, (writes(ELEMENT), reads(ELEMENT), *[types.intp] * 4)


@kernel
def convolve_squares(element: str, result: str) -> tuple[Function, tuple[types.Type, ...]]:
    """Lanes are result channels. Returns true if some data was huge, or not finite.

    Task `t` is a chunk of a tile. `packed` is by group, panel and term. `weights` is its
    transform, unless each task makes its own, and `scales` is from `weigh_channels`.
    """
    transpose, carve = transposer(ELEMENT), carver("int64", "int64", *[ELEMENT] * 8)
    fill, multiply = tile_filler(lone(ELEMENT), element, LANES), multiplier(ELEMENT)
    empty, transform = tile_emptier(lone(ELEMENT, result)), transform_weights().nested

    def loop(
        outs: tuple[Buffer, ...],
        data: Buffer,
        packed: Buffer,
        weights: Buffer,
        scales: Buffer,
        bias: Buffer,
        given: Buffer,
        wanted: Buffer,
        table: Buffer,
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> bool:
        own, parts = squares_at(table, 0), carve(lengths, scratch)
        rows, verdicts, highs, lows, tile, found, transposed, inputs, products, filters = parts
        channels, width, zeros = own.channels, own.width, own.groups * own.panels * PANEL
        area, each, down = own.rows * channels + LANES, own.rows * width + LANES, own.result_row
        trusted, met_huge = 0, False
        for task in range(lo, hi):
            chunk, group = task % own.chunks, task // own.chunks % own.groups
            if task == lo or chunk == 0:
                fill((tile,), data, rows, given, own.rank, task, CONSTANT, 0)
                if own.is_transposed:
                    transpose(transposed, 0, channels, tile, 0, own.filled, channels, own.filled)
                source, at = (
                    either(own.is_transposed != 0, transposed, tile),
                    group * (2 * channels + 1),
                )
                measure_pixels(highs, lows, source, scales, at, own)
                limit = scales[at + 2 * channels]
                trusted = judge_squares(verdicts, (highs, lows), limit, table, wanted, task)
                for s in range(select(trusted > 0, own.rows, 0)):
                    corner = table[own.corners_at + lesser(s, own.squares - 1)] * channels
                    for j in range(0, channels, LANES):
                        c = lesser(j, channels - LANES)
                        square = _load_six(source, corner + c, own.filled_row * channels, channels)
                        _store_six(inputs, s * channels + c, 6 * area, area, _of_inputs(square))
            first = group * own.panels + chunk * width // PANEL
            panels = lesser(width // PANEL, (group + 1) * own.panels - first)
            if trusted:
                if own.transforms:
                    transform(filters, packed, channels, first, first, first + panels)
                transformed = either(own.transforms != 0, filters, weights)
                shape = own.rows, channels, panels, width, 36 * (channels + 1) * PANEL
                for k in range(36):
                    b = (select(own.transforms != 0, 0, first) * 36 + k) * (channels + 1) * PANEL
                    places = k * each, k * area, b, own.rows_at, own.channels_at
                    buffers = products, bias, inputs, transformed, table
                    multiply(buffers, shape, places, (zeros, 0))
                for s in range(own.squares):
                    to = table[own.result_corners_at + s] * width
                    for c in range(0, panels * PANEL, LANES):
                        square = _load_six(products, s * width + c, 6 * each, each)
                        results = _of_products((_load(bias, first * PANEL + c),) + square)
                        _store_four(found, to + c, down * width, width, results)
            for s in range(own.squares):
                if verdicts[s] > TRUSTED:
                    met_huge |= verdicts[s] == HUGE
                    corner = table[own.corners_at + s] * select(own.is_transposed != 0, 1, channels)
                    shape = SQUARE_ROWS, 9 * channels, panels, width, 9 * channels * PANEL
                    places = 0, corner, first * shape[4], own.windows_at, own.terms_at
                    multiply(
                        (products, bias, tile, packed, table), shape, places, (first * PANEL, PANEL)
                    )
                    to = table[own.result_corners_at + s] * width
                    for c in range(0, panels * PANEL, LANES):
                        results = _load_four(products, c, 4 * width, width)
                        _store_four(found, to + c, down * width, width, results)
            if own.is_transposed:
                transpose(transposed, 0, own.pixels, found, 0, width, own.pixels, width)
            finished = (either(own.is_transposed != 0, transposed, found),)
            empty(outs, finished, 0, rows, wanted, own.depth, task, 0, 0.0)
        return met_huge

    arrays = types.Tuple([writes(result)]), reads(element), *[reads(ELEMENT)] * 4
    return loop, (*arrays, *[reads("int64")] * 3, *scratch_types(10), types.intp, types.intp)
