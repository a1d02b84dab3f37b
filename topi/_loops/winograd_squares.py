"""What the loops of Winograd's method share: its element, and the table that describes a tile."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._lang.maths.values import Value
from .._lang.memory.lanes import (
    lane_function,
    record_reader,
)
from .._lang.memory.products import ROWS, lanes_for
from .._runtime.compiler import Function

ELEMENT = "float32"
LANES = lanes_for(ELEMENT)
PANEL = 2 * LANES
SQUARE_ROWS = 16 + -16 % ROWS  # A square's results, in whole blocks.


class Squares(NamedTuple):
    """It heads a table of offsets. The fields that end in `_at` say where each list starts."""

    rank: int
    depth: int  # For `empty`.
    chunks: int  # Of a group's result channels.
    width: int  # Result channels in a chunk.
    groups: int
    panels: int  # In a group. Each is two vectors of result channels.
    channels: int  # Of the data, in a group.
    is_transposed: int  # Whether channels come before pixels, in the data and the result.
    transforms: int  # Whether each task transforms its own weights.
    filled: int  # Pixels in a tile of data, and in one row of it.
    filled_row: int
    pixels: int  # The same for a tile of results.
    result_row: int
    squares: int
    rows: int  # The squares, rounded up to whole blocks.
    rows_at: int  # Each row and each channel, among the transformed pixels.
    channels_at: int
    corners_at: int  # Each square's first pixel, in the data and in the results.
    result_corners_at: int
    windows_at: int  # For direct sums: a square's windows, and a window's terms, in the tile.
    terms_at: int


squares_at = record_reader(Squares)


def on_vectors(compute: Callable[..., Sequence[Value]], results: int) -> Function:
    return lane_function(compute, (ELEMENT,) * results, LANES)
