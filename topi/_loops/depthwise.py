"""A convolution that filters each channel alone. Lanes are channels, and padding is never made.

Each tap of each pixel is an address: of that pixel's channels, or of a row of zeros.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer, BufferType, address_at, either, reads
from .._lang.memory.lanes import lane_function, loaders, put, record_reader
from .._lang.memory.moves import per_line, prefetch_outer
from .._lang.memory.products import LISTED, ROWS, lanes_for, weigh_block
from .._lang.memory.scratch import carver, scratch_types
from .._runtime.compiler import Function, kernel
from .pointwise import part_of
from .transpose import transposer

OUTSIDE = -(2**60)
LEAST_PIXELS = 8  # They fill a block, and a square that is transposed.


class Depthwise(NamedTuple):
    """It heads a table of each tap's offset in bytes, for each result of the longest band.

    A band is some lines of results along the first spatial axis. An offset beyond the image is
    padding, as `OUTSIDE` is along the other axes.
    """

    channels: int
    chunks: int  # Of channels. With channels last there is one, which is read and written in place.
    is_transposed: int
    pitch: int  # Room for a pixel's channels.
    taps: int
    pixels: int  # In an image.
    lines: int
    line: int  # Results.
    bands: int
    least: int  # Lines in a band.
    advance: int  # Pixels from one line's taps to the next's.
    first: int  # The least and the greatest of the first line's.
    last: int
    listed: int  # Results in the table.
    fetched: int  # Elements of the next line's data to ask for with each block and panel.


_depthwise_at = record_reader(Depthwise)


def _address(listed: Any, shift: Any, size: Any, origin: Any, zeros: Any) -> Any:
    offset = listed + shift
    return ((offset >= 0) & (offset < size)).pick(origin + offset, zeros)


@kernel
def convolve_depthwise(element: str) -> tuple[Function, tuple[types.Type, ...]]:
    """`weights` are by tap and channel."""
    panel, transpose = 2 * lanes_for(element), transposer(element)
    cache_line = per_line(element)
    carve, (load, _) = carver("int64", element, element), loaders(LISTED)
    itemsize, address = np.dtype(element).itemsize, lane_function(_address, "int64", LISTED)

    def loop(
        out: Buffer,
        data: Buffer,
        weights: Buffer,
        bias: Buffer,
        zeros: Buffer,
        table: Buffer,
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        own, (addresses, tile, found) = _depthwise_at(table, 0), carve(lengths, scratch)
        results, is_transposed = own.lines * own.line, own.is_transposed != 0
        source, target = either(is_transposed, tile, data), either(is_transposed, found, out)
        for task in range(lo, hi):
            image = task // own.bands // own.chunks
            top, bottom = part_of(task % own.bands, own.bands, own.lines, own.least)
            first, end = part_of(task // own.bands % own.chunks, own.chunks, own.channels, panel)
            width = end - first
            count = (bottom - top) * own.line
            plane = image * own.channels + first
            at = plane * own.pixels
            to = plane * results + top * own.line * width
            start = 0
            stop = own.pixels
            if is_transposed:
                stop = greater(
                    lesser((bottom - 1) * own.advance + own.last + 1, stop), LEAST_PIXELS
                )
                start = greater(lesser(top * own.advance + own.first, stop - LEAST_PIXELS), 0)
                transpose(tile, 0, own.pitch, data, at + start, own.pixels, width, stop - start)
                at = to = 0
            shift, size = (top * own.advance - start) * own.pitch, (stop - start) * own.pitch
            bounds = (
                shift * itemsize,
                size * itemsize,
                address_at(source, at, size),
                address_at(zeros, 0, width),
            )
            ahead = at + (top * own.advance + own.last + 1) * own.pitch
            for block in range(0, count, ROWS):
                row = lesser(block, count - ROWS)
                for k in range(own.taps):
                    listed = load(table, len(own) + k * own.listed + row)
                    put((addresses,), k * LISTED, (address((listed,) + bounds),))
                for c in range(0, width, panel):
                    for j in range(0, own.fetched, cache_line):
                        prefetch_outer(data, ahead + j)
                    lane, ahead = lesser(c, width - panel), ahead + own.fetched
                    numbers = (
                        to + row * own.pitch + lane,
                        own.pitch,
                        first + lane,
                        own.channels,
                        lane,
                    )
                    weigh_block((target, bias, weights, addresses), numbers + (own.taps,))
            if is_transposed:
                to = plane * results + top * own.line
                transpose(out, to, results, found, 0, own.pitch, count, width)

    arrays = BufferType(element, "shared"), *[reads(element)] * 4, reads("int64")
    return loop, (*arrays, *scratch_types(3), types.intp, types.intp)
