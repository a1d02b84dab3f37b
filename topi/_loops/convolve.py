"""Convolution, a tile at a time. `window_tiles` fills each one, and empties its results.

`given` and `wanted` are the axes of the data and of the result, which number their tiles alike.
"""

from typing import Any, NamedTuple

from numba import types

from .._lang.maths import winograd
from .._lang.maths.scalars import is_nan, lesser, select
from .._lang.memory.buffer import Buffer, either, reads, stack, writes
from .._lang.memory.edges import CONSTANT
from .._lang.memory.lanes import grid_mover, lane_function, loaders, put, record_reader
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
from .._runtime.compiler import kernel
from .turn import turner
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
    rows: int  # Pixels or Winograd's squares, rounded up to whole blocks.
    terms: int
    is_turned: int  # Whether channels come before pixels, in the data and the result.
    # For Winograd: the pixels of a filled tile, the steps down it and down the results, and the
    # squares, whose offsets in both end the table.
    filled: int = 0
    down: int = 0
    result_down: int = 0
    squares: int = 0
    transforms: int = 0  # Whether each task transforms its own weights.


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


def _signature(element: str, total: str, result: str, parts: int) -> tuple[Any, ...]:
    """`outs, data, weights, bias, given, wanted, table, tail, lengths, scratch, lo, hi`."""
    arrays = types.Tuple([writes(result)]), reads(element), reads(total), reads(total)
    return *arrays, *[reads("int64")] * 4, *scratch_types(1 + parts), types.intp, types.intp


@kernel
def convolve_dense(element: str, total: str, result: str, by_squares: bool) -> Any:
    """Lanes are result channels. Returns true if Winograd's sums were not all finite.

    Task `t` is a chunk of a tile. `weights` are by group, panel, Winograd's product, and term.
    """
    lanes, turn, carve = lanes_for(total), turner(total), carver("int64", *[total] * 6)
    fill, empty = tile_filler(lone(total), element, lanes), tile_emptier(lone(total, result), True)
    (load, _), panel = loaders(lanes), 2 * lanes
    (load_six, store_six), (_, store_four) = grid_mover(lanes, 6), grid_mover(lanes, 4)

    def finish(check: Any, bias: Any, *products: Any) -> Any:
        results = [each + bias for each in winograd.of_products(*products)]
        return *results, sum(results[1:], results[0]).times_plus(0, check)

    transform: Any = transform_weights(total).nested if by_squares else None
    of_inputs = lane_function(winograd.of_inputs, (total,) * 36, lanes)
    of_products = lane_function(finish, (total,) * 17, lanes)

    def loop(
        outs: Any,
        data: Buffer,
        weights: Buffer,
        bias: Buffer,
        given: Buffer,
        wanted: Buffer,
        table: Buffer,
        tail: Buffer,
        lengths: Any,
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> bool:
        own = _dense_at(table, 0)
        rows, tile, found, turned, inputs, products, filters = carve(lengths, scratch)
        terms, zeros = len(own) + own.rows, own.groups * own.panels * panel
        squares, area = terms + own.terms, own.rows * own.terms + lanes
        check = load(bias, zeros)
        for task in range(lo, hi):
            chunk, group = task % own.chunks, task // own.chunks % own.groups
            if task == lo or chunk == 0:
                fill((tile,), data, rows, given, own.rank, task, CONSTANT, 0)
                if by_squares:
                    if own.is_turned:
                        turn(turned, 0, own.terms, tile, 0, own.filled, own.terms, own.filled)
                    source = either(own.is_turned != 0, turned, tile)
                    for s in range(own.rows):
                        for j in range(0, own.terms, lanes):
                            c = lesser(j, own.terms - lanes)
                            at = table[squares + lesser(s, own.squares - 1)] + c
                            square = of_inputs(load_six(source, at, own.down, own.terms))
                            store_six(inputs, s * own.terms + c, 6 * area, area, square)
            first = group * own.panels + chunk * own.width // panel
            panels = lesser(own.width // panel, (group + 1) * own.panels - first)
            sums, sources = either(by_squares, products, found), either(by_squares, inputs, tile)
            each = own.rows * own.width + lanes
            packed = either(False, filters, weights)
            place = first
            if by_squares:  # noqa: SIM102 (a branch on a constant alone is pruned before typing)
                if own.transforms:
                    transform(filters, weights, own.terms, first, first, first + panels)
                    packed, place = filters, 0
            for product in range(36 if by_squares else 1):
                for k in range(0, own.terms, SUMMED_TERMS):
                    count = lesser(SUMMED_TERMS, own.terms - k)
                    buffers = sums, either(k == 0, bias, sums), sources, packed, table
                    for p in range(panels):
                        b = (
                            ((place + p) * (36 if by_squares else 1) + product) * own.terms + k
                        ) * panel
                        stride = own.terms * panel * (36 if by_squares else 1)
                        ahead = select(p + 1 < panels, stride, count * panel - p * stride)
                        for r in range(0, own.rows, ROWS):
                            to = product * each + r * own.width + p * panel
                            start = (zeros if by_squares else (first + p) * panel), 0
                            start = select(k == 0, start, (to, own.width))
                            places = product * area, b, len(own) + r, terms + k, count, ahead
                            multiply_block(buffers, (to, own.width) + start + places)
            if by_squares:
                for s in range(own.squares):
                    for c in range(0, panels * panel, lanes):
                        square = load_six(products, s * own.width + c, 6 * each, each)
                        results = of_products((check, load(bias, first * panel + c)) + square)
                        to, check = table[squares + own.squares + s] + c, results[16]
                        store_four(found, to, own.result_down, own.width, results[:16])
            if own.is_turned:
                turn(turned, 0, own.pixels, found, 0, own.width, own.pixels, own.width)
            finished = (either(own.is_turned != 0, turned, found),)
            empty(outs, finished, 0, rows, wanted, own.depth, task, 0, 0.0, tail)
        checked, is_spoilt = stack(total, lanes), False
        put((checked,), 0, (check,))
        for lane in range(lanes):
            is_spoilt |= is_nan(checked[lane])
        return is_spoilt

    return loop, _signature(element, total, result, 6)


@kernel
def transform_weights(element: str) -> Any:
    """From panels of (channel, 3, 3) to panels of (6, 6, channel), which start at `first`."""
    lanes = lanes_for(element)
    (load, _), (_, store), panel = grid_mover(lanes, 3), grid_mover(lanes, 6), 2 * lanes
    of_weights = lane_function(winograd.of_weights, (element,) * 36, lanes)

    def loop(out: Buffer, packed: Buffer, channels: int, first: int, lo: int, hi: int) -> None:
        area = channels * panel
        for p in range(lo, hi):
            for c in range(channels):
                for j in range(0, panel, lanes):
                    square = load(packed, (p * channels + c) * 9 * panel + j, 3 * panel, panel)
                    store(
                        out,
                        36 * (p - first) * area + c * panel + j,
                        6 * area,
                        area,
                        of_weights(square),
                    )

    return loop, (writes(element), reads(element), *[types.intp] * 4)


@kernel
def convolve_direct(element: str, total: str, result: str, step: int, has_channels: bool) -> Any:
    """Lanes are neighbouring results. `bias` holds what a constant margin is made of."""
    fill, carve = tile_filler(lone(total), element, lanes_for(total)), carver("int64", total, total)
    empty, sum_taps = tile_emptier(lone(total, result), True), tap_summer(step, has_channels)

    def loop(
        outs: Any,
        data: Buffer,
        weights: Buffer,
        bias: Buffer,
        given: Buffer,
        wanted: Buffer,
        table: Buffer,
        tail: Buffer,
        lengths: Any,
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
            empty(outs, (found,), 0, rows, wanted, own.depth, task, 0, 0.0, tail)

    return loop, _signature(element, total, result, 2)
