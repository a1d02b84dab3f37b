"""While a tile is worked out, fetch its place in the result and the next tile's data.

Filling and emptying would otherwise wait for memory, with the arithmetic idle.
"""

from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer, address_at
from .._lang.memory.moves import LINE_BYTES, prefetch_address
from .._runtime.compiler import helper, inlined
from .window_tiles import RUN, ZEROS, axis_at, first_result, list_rows, start_of

MOST_LINES = 1024


@inlined
def _listed(
    lines: Buffer, count: int, array: Buffer, rows: Buffer, many: int, at: int, length: int
) -> int:
    """Add the cache lines of `length` elements, from `at` on in each row."""
    origin = address_at(array, 0, 1)
    itemsize = address_at(array, 1, 0) - origin
    for r in range(many):
        if rows[r] < ZEROS:
            start = origin + (rows[r] + at) * itemsize
            some = (start % LINE_BYTES + length * itemsize + LINE_BYTES - 1) // LINE_BYTES
            some = lesser(some, MOST_LINES - count)
            for k in range(some):
                lines[count + k] = start + k * LINE_BYTES
            count += some
    return count


@helper
def list_results(
    lines: Buffer, out: Buffer, rows: Buffer, axes: Buffer, depth: int, tile: int
) -> int:
    many, axis = list_rows(rows, axes, depth, tile, -1), axis_at(axes, depth)
    first, step = first_result(axis, tile), axis.result_step
    return _listed(
        lines, 0, out, rows, many, first * step, lesser(axis.taken, axis.results - first) * step
    )


@helper
def list_data(
    lines: Buffer,
    count: int,
    data: Buffer,
    rows: Buffer,
    axes: Buffer,
    rank: int,
    tile: int,
    mode: int,
) -> int:
    last = axis_at(axes, rank - 1)
    if last.step != last.group or last.form != RUN:
        return count
    many = list_rows(rows, axes, rank - 1, tile, mode)
    start = start_of(last, first_result(last, tile))
    first, end = greater(start, 0), lesser(start + last.span, last.extent)
    return _listed(
        lines, count, data, rows, many, first * last.step, greater(end - first, 0) * last.step
    )


@inlined
def fetch_some(lines: Buffer, done: int, some: int, count: int) -> int:
    end = lesser(done + some, count)
    for k in range(done, end):
        prefetch_address(lines[k])
    return end
