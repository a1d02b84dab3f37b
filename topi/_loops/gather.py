"""Gathers. An iterator visits (source, indices, out); coordinates add to the source's offset.

Every loop returns true at a bad index. Under the `drop` policy it leaves `out` as it is there.
"""

from numba import types

from .._lang.maths.scalars import lesser, select
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.locating import (
    LAG,
    NOWHERE,
    Axes,
    IndexedAccess,
    axes_type,
    fetch_ahead,
    locator,
)
from .._lang.memory.moves import ROW_LINES_FETCHED, ROWS_AHEAD, move, per_line, prefetch
from .._lang.memory.strided_iterator import (
    Offsets,
    StridedIterator,
    StridedIteratorType,
    StrideSpecialisation,
    offsets_type,
    runs,
    specialised_steps,
)
from .._runtime.compiler import Function, helper, kernel


def _signature(access: IndexedAccess, *extras: types.Type) -> tuple[types.Type, ...]:
    buffers = reads(access.array), reads(access.indices), writes(access.stream)
    return (
        *buffers,
        StridedIteratorType(3),
        axes_type(access.coordinates),
        *extras,
        types.intp,
        types.intp,
    )


_locate_plain = locator("drop")


@helper
def repeats(indices: Buffer, at: int, step: int, axes: Axes) -> bool:
    """Whether the first positions of a run often meet, so that what they pick stays in cache."""
    meetings = 0
    for i in range(8):
        for j in range(8, LAG):
            one = _locate_plain(indices, at + i * step, axes)
            other = _locate_plain(indices, at + j * step, axes)
            meetings += one[0] == other[0]
    return meetings > 1


@kernel
def gather_points(
    access: IndexedAccess, specialised_strides: StrideSpecialisation, distant: bool = False
) -> tuple[Function, tuple[types.Type, ...]]:
    """One element per position. Each run first fetches the `own_row` elements it picks from.

    From a `distant` source, each step fetches a later position's element. That needs long runs,
    and is left out where indices repeat.
    """
    locate, locate_plain, steps = (
        locator(access.bounds),
        locator("drop"),
        specialised_steps(specialised_strides),
    )
    strict, line, stretch = access.bounds != "drop", per_line(access.array), 8 + LAG * distant

    def loop(
        source: Buffer,
        indices: Buffer,
        out: Buffer,
        iterator: StridedIterator,
        axes: Axes,
        own_row: int,
        lo: int,
        hi: int,
    ) -> bool:
        source_step, index_step, out_step = steps(iterator)
        for count, (s, at, o) in runs(iterator, lo, hi):
            for j in range(0, own_row, line):
                prefetch(source, s + j)
            fetches = distant and count > LAG and not repeats(indices, at, index_step, axes)
            # Indices that need no policy are quicker, until the first that does.
            done, inside = 0, True
            while inside and done + stretch <= count:
                fetch_ahead(indices, at + done * index_step, index_step, axes.gaps)
                for _ in range(8):
                    if distant and fetches:
                        offset, _ = locate_plain(indices, at + (done + LAG) * index_step, axes)
                        prefetch(source, s + (done + LAG) * source_step + offset)
                    offset, inside = locate_plain(indices, at + done * index_step, axes)
                    if not inside:
                        break
                    out[o + done * out_step] = source[s + done * source_step + offset]
                    done += 1
            for i in range(done, count):
                if distant and fetches and i + LAG < count:
                    offset, _ = locate(indices, at + (i + LAG) * index_step, axes)
                    prefetch(source, s + (i + LAG) * source_step + offset)
                offset, inside = locate(indices, at + i * index_step, axes)
                if inside:
                    out[o + i * out_step] = source[s + i * source_step + offset]
                elif strict:
                    return True
        return False

    return loop, _signature(access, types.intp)


@kernel
def gather_distant_points(
    access: IndexedAccess, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    """Hold each position back while its element is fetched, for sources that miss the cache."""
    locate, steps = (
        locator(access.bounds, access.coordinates > 1),
        specialised_steps(specialised_strides),
    )
    strict = access.bounds != "drop"

    def loop(
        source: Buffer,
        indices: Buffer,
        out: Buffer,
        iterator: StridedIterator,
        axes: Axes,
        lo: int,
        hi: int,
    ) -> bool:
        source_step, index_step, out_step = steps(iterator)
        origins, places, slot = stack("int64", LAG), stack("int64", LAG), 0
        for waiting in range(LAG):
            origins[waiting] = NOWHERE
        for count, (s, at, o) in runs(iterator, lo, hi):
            for i in range(count):
                if i & 7 == 0:
                    fetch_ahead(indices, at + i * index_step, index_step, axes.gaps)
                offset, inside = locate(indices, at + i * index_step, axes)
                if strict and not inside:
                    return True
                offset += s + i * source_step
                prefetch(source, offset)
                if origins[slot] != NOWHERE:
                    out[places[slot]] = source[origins[slot]]
                origins[slot], places[slot] = select(inside, offset, NOWHERE), o + i * out_step
                slot = (slot + 1) & (LAG - 1)
        for waiting in range(LAG):
            if origins[waiting] != NOWHERE:
                out[places[waiting]] = source[origins[waiting]]
        return False

    return loop, _signature(access)


@kernel
def gather_rows(
    access: IndexedAccess, dense: bool, distant: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """Each position is `row[0]` elements, `row[1]` apart in the source and `row[2]` in `out`."""
    locate, steps = locator(access.bounds), specialised_steps((None, None, None))
    strict = access.bounds != "drop"
    line = per_line(access.array)

    def loop(
        source: Buffer,
        indices: Buffer,
        out: Buffer,
        iterator: StridedIterator,
        axes: Axes,
        row: Offsets,
        lo: int,
        hi: int,
    ) -> bool:
        source_step, index_step, out_step = steps(iterator)
        width, lane, out_lane = row
        fetched = lesser(width, ROW_LINES_FETCHED * line) if dense else 1
        for count, (s, at, o) in runs(iterator, lo, hi):
            for i in range(count):
                if distant:
                    later = lesser(i + ROWS_AHEAD, count - 1)
                    offset, _ = locate(indices, at + later * index_step, axes)
                    for j in range(0, fetched + line - 1, line):  # It may straddle one more line.
                        prefetch(source, s + later * source_step + offset + lesser(j, fetched - 1))
                offset, inside = locate(indices, at + i * index_step, axes)
                offset += s + i * source_step
                if not inside:
                    if strict:
                        return True
                elif dense:
                    move(out, o + i * out_step, source, offset, width)
                else:
                    for j in range(width):
                        out[o + i * out_step + j * out_lane] = source[offset + j * lane]
        return False

    return loop, _signature(access, offsets_type(3))
