"""Short windows over planes, such as pooling's, a row of results at a time.

The rows under a window merge as they are read, so no tile is copied, and the arithmetic goes on
while memory is awaited. The merged row gets its margins, and then its neighbours merge.
"""

from numba import types

from .._lang.hints import Scalar
from .._lang.maths.scalars import lesser, select
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.lanes import loaders, put
from .._lang.memory.scratch import carver, scratch_types
from .._lang.reductions.windows import Statistics, compiled
from .._runtime.compiler import Function, inlined, kernel, named
from .window_merges import state_folder
from .window_tiles import Axis, axis_at

State = tuple[Scalar, ...]  # A vector for each field.


@kernel
def merge_rows(statistics: Statistics, element: str) -> tuple[Function, tuple[types.Type, ...]]:
    """`axes` are the planes, the rows and the columns. Any padding is zeros.

    Rows of the data and of the result fill a vector. Scratch has room for a `band` of merged rows,
    which lie `pitch` apart. The data's first column is at `origin` in each.
    """
    lanes = statistics.lanes
    (identity, lift, merge, finish), (load, _) = compiled(statistics, lanes), loaders(lanes)
    carve = carver(*statistics.fields.values())
    fold, fold_evens = state_folder(statistics, 1), state_folder(statistics, 2)

    def padding_at(row: int, down: Axis) -> State:
        return select((down.low <= row) & (row < down.high), lift((0,)), identity((0,)))

    def state_at(data: Buffer, at: int, row: int, down: Axis) -> State:
        if 0 <= row < down.extent:
            return lift((load(data, at + row * down.step),))
        return padding(row, down)

    def merge_down(
        states: tuple[Buffer, ...],
        to: int,
        data: Buffer,
        at: int,
        top: int,
        down: Axis,
        across: Axis,
    ) -> None:
        margin = padding(top, down)  # Of a column of padding.
        for k in range(1, down.size):
            margin = merge(margin + padding(top + k * down.dilation, down))
        group, width = across.group, across.extent * across.group
        for j in range(-across.before * group, across.low * group, lanes):
            put(states, to + j, identity((0,)))
        for j in range(across.low * group, 0, lanes):
            put(states, to + j, margin)
        # Three rows, with no padding among them, are the commonest.
        if (down.size == 3) & (top >= 0) & (top + 2 * down.dilation < down.extent):
            source, gap = at + top * down.step, down.dilation * down.step
            for j in range(0, width, lanes):
                column = lesser(j, width - lanes)
                own = source + column
                state = merge(lift((load(data, own),)) + lift((load(data, own + gap),)))
                put(states, to + column, merge(state + lift((load(data, own + 2 * gap),))))
        else:
            for j in range(0, width, lanes):
                column = lesser(j, width - lanes)
                state = tap(data, at + column, top, down)
                for k in range(1, down.size):
                    state = merge(state + tap(data, at + column, top + k * down.dilation, down))
                put(states, to + column, state)
        end = (across.span - across.before) * group
        for j in range(width, lesser(across.high * group, end), lanes):
            put(states, to + j, margin)
        for j in range(across.high * group, end, lanes):
            put(states, to + j, identity((0,)))

    def merge_across(
        outs: tuple[Buffer, ...],
        to: int,
        states: tuple[Buffer, ...],
        at: int,
        across: Axis,
        finishing: tuple[int, float],
    ) -> None:
        group, size, gap = across.group, across.size, across.dilation * across.group
        if across.stride == 2 and group == 1:
            for j in range(0, across.results, lanes):
                own = lesser(j, across.results - lanes)
                put(outs, to + own, finish(fold_evens(states, at + 2 * own, size, gap) + finishing))
        else:
            runs, length = select(
                across.stride == 1, (1, across.results * group), (across.results, group)
            )
            for i in range(runs):
                source = at + i * across.stride * group
                for j in range(0, length, lanes):
                    own = lesser(j, length - lanes)
                    state = fold(states, source + own, size, gap)
                    put(outs, to + i * group + own, finish(state + finishing))

    padding, tap = (inlined(named(each, statistics, element)) for each in (padding_at, state_at))
    downwards = inlined(named(merge_down, statistics, element))
    sideways = inlined(named(merge_across, statistics))

    def loop(
        outs: tuple[Buffer, ...],
        data: Buffer,
        axes: Buffer,
        number: Buffer,
        least: int,
        room: tuple[int, int, int],
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        planes, down, across = axis_at(axes, 0), axis_at(axes, 1), axis_at(axes, 2)
        (band, pitch, origin), length = room, across.results * across.group
        states, finishing = carve(lengths, scratch), (least, number[0])
        plane, row = lo // down.results, lo % down.results
        for first in range(lo, hi, band):  # A row that has just been written is slow to read.
            count = lesser(band, hi - first)
            for k in range(count):
                top = row * down.stride - down.before
                downwards(states, k * pitch + origin, data, plane * planes.step, top, down, across)
                plane, row = select(row + 1 < down.results, (plane, row + 1), (plane + 1, 0))
            for k in range(count):
                at = k * pitch + origin - across.before * across.group
                sideways(outs, (first + k) * length, states, at, across, finishing)

    arrays = types.Tuple(list(map(writes, statistics.results))), reads(element), reads("int64")
    facts = reads("float64"), types.intp, types.UniTuple(types.intp, 3)
    return loop, (*arrays, *facts, *scratch_types(len(statistics.fields)), types.intp, types.intp)
