"""A convolution with one tap, as a product of matrices that is written straight to its result."""

from typing import NamedTuple

from numba import types

from .._lang.maths.scalars import lesser, select
from .._lang.memory.buffer import Buffer, BufferType, either, reads
from .._lang.memory.lanes import loaders, put, record_reader
from .._lang.memory.products import ROWS, SUMMED_TERMS, block_multiplier, lanes_for
from .._lang.memory.scratch import carver, scratch_types
from .._runtime.compiler import Function, helper, kernel


class Product(NamedTuple):
    """`out[image] = left @ right[image]`. It heads `left`'s offsets: rows, then terms."""

    rows: int
    columns: int
    terms: int
    bands: int  # The rows are cut into this many tasks, and the columns into `chunks`.
    chunks: int
    image_step: int  # Of `right`.
    has_row_bias: int  # Otherwise each column has one.


_product_at = record_reader(Product)


@helper
def part_of(k: int, parts: int, extent: int, unit: int) -> tuple[int, int]:
    """Each is at least a `unit` long, so that its last block can overlap the one before."""
    units = extent // unit
    return k * units // parts * unit, select(k + 1 < parts, (k + 1) * units // parts * unit, extent)


@kernel
def multiply_matrices(element: str, vectors: int) -> tuple[Function, tuple[types.Type, ...]]:
    """Scratch holds a block of sums, one of biases, and then a chunk of `right` in panels.

    A panel is so many `vectors` wide.
    """
    lanes = lanes_for(element)
    (load, _), panel = loaders(lanes), vectors * lanes
    multiply_block = block_multiplier(vectors)
    block, carve = ROWS * panel, carver(element)

    def loop(
        out: Buffer,
        left: Buffer,
        right: Buffer,
        bias: Buffer,
        table: Buffer,
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        own, (packed,) = _product_at(table, 0), carve(lengths, scratch)
        area = (own.terms | 1) * panel  # So that panels begin in different sets of the cache.
        for task in range(lo, hi):
            band, image = task % own.bands, task // own.bands // own.chunks
            top, bottom = part_of(band, own.bands, own.rows, ROWS)
            first, end = part_of(task // own.bands % own.chunks, own.chunks, own.columns, panel)
            panels, origin = (end - first + panel - 1) // panel, image * own.rows * own.columns
            for k in range(select((task == lo) | (band == 0), own.terms, 0)):
                for p in range(panels):
                    at = image * own.image_step + k * own.columns
                    at, to = at + lesser(first + p * panel, end - panel), 2 * block + p * area
                    for j in range(0, panel, lanes):
                        put((packed,), to + k * panel + j, (load(right, at + j),))
            for r in range(top, bottom, ROWS):
                row = lesser(r, bottom - ROWS)
                for j in range(ROWS * own.has_row_bias):
                    for lane in range(panel):
                        packed[block + j * panel + lane] = bias[row + j]
                for p in range(panels):
                    column = lesser(first + p * panel, end - panel)
                    for k in range(0, own.terms, SUMMED_TERMS):
                        count = lesser(SUMMED_TERMS, own.terms - k)
                        is_last, is_given = k + count == own.terms, (k | own.has_row_bias) == 0
                        sums, start = either(is_last, out, packed), either(is_given, bias, packed)
                        to = origin + row * own.columns + column, own.columns
                        at = select(is_given, (column, 0), (select(k == 0, block, 0), panel))
                        sources = row * own.terms, 2 * block + p * area + k * panel
                        places = len(own), len(own) + ROWS + k, count, 8 * panel
                        numbers = select(is_last, to, (0, panel)) + at + sources + places
                        multiply_block((sums, start, left, packed, table), numbers)

    shared, table = BufferType(element, "shared"), reads("int64")
    return loop, (shared, *[reads(element)] * 3, table, *scratch_types(1), types.intp, types.intp)
