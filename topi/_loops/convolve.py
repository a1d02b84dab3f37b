"""Convolution, a tile at a time. `window_tiles` fills each one, and empties its results.

`given` and `wanted` are tables of `Axis` records, for the data and for the result, which number
their tiles alike.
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
    block_multiplier,
    lanes_for,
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
    depth: int  # A tile takes all of each result axis after this one.
    chunks: int  # Of a group's result channels.
    width: int  # Channels in a chunk.
    groups: int
    panels: int  # In a group. Each is two vectors of result channels.
    pixels: int  # In a tile of results.
    rows: int  # The pixels, rounded up to whole blocks.
    terms: int  # In each sum: the taps times a group's channels.
    is_transposed: int  # Whether channels come before pixels, in the data and the result.


class Direct(NamedTuple):
    """It heads a table of each axis's step through the weights, the sets, and the parts."""

    rank: int
    depth: int
    mode: int
    down: int  # From one vector of a set to the next, in a tile.
    apart: int  # From one lane to the next.
    sets: int  # Each is its bias's offset, its source, and `ABREAST` targets.
    parts: int  # Batches of taps that are summed apart. See `tap_summer`.


_dense_at, _direct_at = record_reader(Dense), record_reader(Direct)


def _signature(element: str, total: str, result: str, buffers: int) -> tuple[types.Type, ...]:
    """`outs, data, weights, bias, given, wanted, table, lengths, scratch, lo, hi`."""
    arrays = types.Tuple([writes(result)]), reads(element), reads(total), reads(total)
    return *arrays, *[reads("int64")] * 3, *scratch_types(1 + buffers), types.intp, types.intp


@functools.cache
def multiplier(element: str) -> Function:
    """Make `multiply(buffers, shape, places, start)`, for `sums = start + terms @ weights`.

    `buffers` are as for `block_multiplier`. `shape` is the rows, the terms and the panels, and the
    steps from row to row of the sums and from panel to panel of the weights. `places` are where the
    sums, the terms, the weights and the lists of rows and of terms begin. `start` is where the one
    row of starts begins, and its step from panel to panel.
    """
    panel, multiply_block = 2 * lanes_for(element), block_multiplier(2)

    def multiply(
        buffers: tuple[Buffer, ...],
        shape: tuple[int, int, int, int, int],
        places: tuple[int, int, int, int, int],
        start: tuple[int, int],
    ) -> None:
        sums, starts, terms, weights, table = buffers
        (rows, length, panels, pitch, stride), (to, a, b, rows_at, terms_at) = shape, places
        for k in range(0, length, SUMMED_TERMS):
            count = lesser(SUMMED_TERMS, length - k)
            operands = sums, either(k == 0, starts, sums), terms, weights, table
            for p in range(panels):
                # What to prefetch: the next panel, or after the last, the first one's next terms.
                ahead = select(p + 1 < panels, stride, count * panel - p * stride)
                for r in range(0, rows, ROWS):
                    at = to + r * pitch + p * panel
                    # The first terms add to the one row of starts, and later ones to the sums.
                    first = select(k == 0, (start[0] + p * start[1], 0), (at, pitch))
                    rest = a, b + p * stride + k * panel, rows_at + r, terms_at + k, count, ahead
                    multiply_block(operands, (at, pitch) + first + rest)

    return inlined(named(multiply, element))


@kernel
def convolve_dense(
    element: str, total: str, result: str
) -> tuple[Function, tuple[types.Type, ...]]:
    """A product of matrices: a tile's pixels by its terms, times the weights.

    The first is never built: its element lies at a pixel's offset plus a term's. Lanes are result
    channels. Tasks run through chunks, then groups, then tiles. `weights` are by group, panel,
    term and lane, and `total` is the element of the sums.
    """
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
        head, (offsets, tile, sums, transposed) = _dense_at(table, 0), carve(lengths, scratch)
        for task in range(lo, hi):
            chunk, group = task % head.chunks, task // head.chunks % head.groups
            if task == lo or chunk == 0:  # The chunks of one tile and group read the same data.
                fill((tile,), data, offsets, given, head.rank, task, CONSTANT, 0)
            first = group * head.panels + chunk * head.width // panel
            panels = lesser(head.width // panel, (group + 1) * head.panels - first)
            shape = head.rows, head.terms, panels, head.width, head.terms * panel
            # The lists of pixels and of terms follow the head's fields in the table.
            places = 0, 0, first * head.terms * panel, len(head), len(head) + head.rows
            multiply((sums, bias, tile, weights, table), shape, places, (first * panel, panel))
            if head.is_transposed:
                transpose(transposed, 0, head.pixels, sums, 0, head.width, head.pixels, head.width)
            finished = (either(head.is_transposed != 0, transposed, sums),)
            empty(outs, finished, 0, offsets, wanted, head.depth, task, 0, 0.0)

    return loop, _signature(element, total, result, 3)


@kernel
def convolve_direct(
    element: str, total: str, result: str, step: int, has_channels: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """Lanes are neighbouring results. `bias[0]` fills a constant margin; biases are weights."""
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
        head, (offsets, tile, sums) = _direct_at(table, 0), carve(lengths, scratch)
        sets, lines = len(head) + head.rank, stack("int64", MOST_LINES)
        parts = sets + head.sets * (2 + ABREAST)
        for task in range(lo, hi):
            fill((tile,), data, offsets, given, head.rank, task, head.mode, bias[0])
            first = 0
            for k in range(head.rank):
                first += first_result(axis_at(wanted, k), task) * table[len(head) + k]
            listed = list_results(lines, outs[0], offsets, wanted, head.depth, task)
            if task + 1 < hi:
                listed = list_data(
                    lines, listed, data, offsets, given, head.rank, task + 1, head.mode
                )
            fetched, some = 0, listed // head.sets + 1
            for at in range(sets, parts, 2 + ABREAST):
                fetched = fetch_some(lines, fetched, some, listed)
                numbers = (
                    first + table[at],
                    table[at + 1],
                    head.down,
                    at + 2,
                    parts,
                    parts + head.parts,
                    head.apart,
                )
                sum_taps((sums, tile, weights, table), numbers)
            empty(outs, (sums,), 0, offsets, wanted, head.depth, task, 0, 0.0)

    return loop, _signature(element, total, result, 2)
