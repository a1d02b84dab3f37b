"""Convolution, a tile at a time. `window_tiles` fills each one, and empties its results.

`given` and `wanted` are the axes of the data and of the result, which number their tiles alike.
"""

import functools
from typing import NamedTuple

from numba import types

from .._lang.maths.scalars import lesser, select
from .._lang.memory.buffer import Buffer, either, reads, stack, writes
from .._lang.memory.edges import CONSTANT
from .._lang.memory.lanes import record_reader
from .._lang.memory.products import (
    ABREAST,
    ROWS,
    SUMMED_TERMS,
    lanes_for,
    multiply_block,
    tap_summer,
)
from .._lang.memory.scratch import carver, scratch_types
from .._lang.reductions.windows import lone
from .._runtime.compiler import Function, inlined, kernel, named
from .transpose import transposer
from .window_ahead import MOST_LINES, fetch_some, list_data, list_results
from .window_tiles import axis_at, first_result, tile_emptier, tile_filler


class Dense(NamedTuple):
    """It heads a table, which goes on with each row's offset in a tile, and then each term's."""

    rank: int
    depth: int  # For `empty`.
    chunks: int  # Of a group's result channels.
    width: int  # Channels in a chunk.
    groups: int
    panels: int  # In a group. Each is two vectors of result channels.
    pixels: int  # In a tile of results.
    rows: int  # The pixels, rounded up to whole blocks.
    terms: int
    is_transposed: int  # Whether channels come before pixels, in the data and the result.


class Direct(NamedTuple):
    """It heads a table of each axis's step through the weights, the sets, and the parts."""

    rank: int
    depth: int
    mode: int
    down: int  # From one vector of a set to the next, in a tile.
    apart: int  # From one lane to the next.
    sets: int  # Each is its bias's offset, its source, and `ABREAST` targets.
    parts: int


_dense_at, _direct_at = record_reader(Dense), record_reader(Direct)


def _signature(element: str, total: str, result: str, parts: int) -> tuple[types.Type, ...]:
    """`outs, data, weights, bias, given, wanted, table, lengths, scratch, lo, hi`."""
    arrays = types.Tuple([writes(result)]), reads(element), reads(total), reads(total)
    return *arrays, *[reads("int64")] * 3, *scratch_types(1 + parts), types.intp, types.intp


@functools.cache
def multiplier(element: str) -> Function:
    """Make `multiply(buffers, shape, places, start)`, for `sums = start + terms @ weights`.

    `buffers` are as for `multiply_block`. `shape` is the rows, the terms and the panels, and the
    steps from row to row of the sums and from panel to panel of the weights. `places` are where the
    sums, the terms, the weights and the lists of rows and of terms begin. `start` is where the one
    row of starts begins, and its step from panel to panel.
    """
    panel = 2 * lanes_for(element)

    def multiply(
        buffers: tuple[Buffer, ...],
        shape: tuple[int, ...],
        places: tuple[int, ...],
        start: tuple[int, ...],
    ) -> None:
        sums, starts, terms, weights, table = buffers
        (rows, length, panels, pitch, stride), (to, a, b, rows_at, terms_at) = shape, places
        for k in range(0, length, SUMMED_TERMS):
            count = lesser(SUMMED_TERMS, length - k)
            own = sums, either(k == 0, starts, sums), terms, weights, table
            for p in range(panels):
                ahead = select(p + 1 < panels, stride, count * panel - p * stride)
                for r in range(0, rows, ROWS):
                    at = to + r * pitch + p * panel
                    first = select(k == 0, (start[0] + p * start[1], 0), (at, pitch))
                    rest = a, b + p * stride + k * panel, rows_at + r, terms_at + k, count, ahead
                    multiply_block(own, (at, pitch) + first + rest)

    return inlined(named(multiply, element))


@kernel
def convolve_dense(
    element: str, total: str, result: str
) -> tuple[Function, tuple[types.Type, ...]]:
    """Lanes are result channels. A task is a chunk of a tile. `weights` are by panel and term."""
    lanes, transpose, carve = lanes_for(total), transposer(total), carver("int64", *[total] * 3)
    fill, empty = tile_filler(lone(total), element, lanes), tile_emptier(lone(total, result))
    multiply, panel = multiplier(total), 2 * lanes

    def loop(
        outs: tuple[Buffer, ...],
        data: Buffer,
        weights: Buffer,
        bias: Buffer,
        given: Buffer,
        wanted: Buffer,
        table: Buffer,
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        own, (rows, tile, found, transposed) = _dense_at(table, 0), carve(lengths, scratch)
        for task in range(lo, hi):
            chunk, group = task % own.chunks, task // own.chunks % own.groups
            if task == lo or chunk == 0:
                fill((tile,), data, rows, given, own.rank, task, CONSTANT, 0)
            first = group * own.panels + chunk * own.width // panel
            panels = lesser(own.width // panel, (group + 1) * own.panels - first)
            shape = own.rows, own.terms, panels, own.width, own.terms * panel
            places = 0, 0, first * own.terms * panel, len(own), len(own) + own.rows
            multiply((found, bias, tile, weights, table), shape, places, (first * panel, panel))
            if own.is_transposed:
                transpose(transposed, 0, own.pixels, found, 0, own.width, own.pixels, own.width)
            finished = (either(own.is_transposed != 0, transposed, found),)
            empty(outs, finished, 0, rows, wanted, own.depth, task, 0, 0.0)

    return loop, _signature(element, total, result, 3)


@kernel
def convolve_direct(
    element: str, total: str, result: str, step: int, has_channels: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """Lanes are neighbouring results. `bias` holds what a constant margin is made of."""
    fill, carve = tile_filler(lone(total), element, lanes_for(total)), carver("int64", total, total)
    empty, sum_taps = tile_emptier(lone(total, result)), tap_summer(step, has_channels)

    def loop(
        outs: tuple[Buffer, ...],
        data: Buffer,
        weights: Buffer,
        bias: Buffer,
        given: Buffer,
        wanted: Buffer,
        table: Buffer,
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        own, (rows, tile, found) = _direct_at(table, 0), carve(lengths, scratch)
        sets, lines = len(own) + own.rank, stack("int64", MOST_LINES)
        parts = sets + own.sets * (2 + ABREAST)
        for task in range(lo, hi):
            fill((tile,), data, rows, given, own.rank, task, own.mode, bias[0])
            first = 0
            for k in range(own.rank):
                first += first_result(axis_at(wanted, k), task) * table[len(own) + k]
            listed = list_results(lines, outs[0], rows, wanted, own.depth, task)
            if task + 1 < hi:
                listed = list_data(lines, listed, data, rows, given, own.rank, task + 1, own.mode)
            fetched, some = 0, listed // own.sets + 1
            for at in range(sets, parts, 2 + ABREAST):
                fetched = fetch_some(lines, fetched, some, listed)
                numbers = (
                    first + table[at],
                    table[at + 1],
                    own.down,
                    at + 2,
                    parts,
                    parts + own.parts,
                    own.apart,
                )
                sum_taps((found, tile, weights, table), numbers)
            empty(outs, (found,), 0, rows, wanted, own.depth, task, 0, 0.0)

    return loop, _signature(element, total, result, 2)
