"""Windows whose states merge: sums, moments and extremes. A tile's axes are done in turn.

A long window is the end of one block of its own length, merged with the start of the next (van
Herk's method). Where positions are too narrow to fill a vector, neighbours go side by side: each
lane takes every few positions, and the lanes of a window are merged afterwards.
"""

import functools
from typing import Any

from numba import types

from .._lang.maths.scalars import greater, lesser, select
from .._lang.memory.buffer import Buffer
from .._lang.memory.lanes import bundle_loader, put
from .._lang.reductions.windows import Statistics, compiled
from .._runtime.compiler import Function, helper, inlined, kernel, named
from .window_tiles import (
    CLIPPED,
    UNFOLDED,
    axis_at,
    first_result,
    scratch,
    signature,
    start_of,
    tile_emptier,
    tile_filler,
)

LEAST_BLOCK = 6  # Fewer terms are quicker to merge one by one ("7x7x7 mean").


@functools.cache
def state_folder(statistics: Statistics, step: int) -> Function:
    """Make `fold(states, at, terms, gap)`, whose lanes lie `step` apart."""
    merge, get = compiled(statistics, statistics.lanes).merge, bundle_loader(statistics.lanes, step)

    def fold(states: tuple[Buffer, ...], at: int, terms: int, gap: int) -> Any:
        state = get(states, at)
        if terms == 3:  # The commonest.
            return merge(merge(state + get(states, at + gap)) + get(states, at + 2 * gap))
        for k in range(1, terms):
            state = merge(state + get(states, at + k * gap))
        return state

    return inlined(named(fold, statistics, step))


@functools.cache
def _block_merger(statistics: Statistics) -> Function:
    """Make a function that gives `count` rows of `width`, each from `size` rows of the source."""
    lanes = statistics.lanes
    merge, get = compiled(statistics, lanes).merge, bundle_loader(lanes)

    def by_blocks(
        states: tuple[Buffer, ...], to: int, at: int, count: int, size: int, width: int
    ) -> None:
        for first in range(0, count, size):
            rows = lesser(size, count - first)
            for column in range(0, width, lanes):
                corner = first * width + lesser(column, width - lanes)
                source, target = at + corner, to + corner
                state = get(states, source + (size - 1) * width)
                for i in range(size - 2, rows - 2, -1):
                    state = merge(state + get(states, source + i * width))
                put(states, target + (rows - 1) * width, state)
                for i in range(rows - 2, -1, -1):
                    state = merge(state + get(states, source + i * width))
                    put(states, target + i * width, state)
                state = get(states, source + size * width)
                for i in range(1, rows):
                    # In the other order, LLVM makes a masked store of an extreme, which is slow.
                    put(states, target + i * width, merge(state + get(states, target + i * width)))
                    state = merge(state + get(states, source + (size + i) * width))

    return helper(named(by_blocks, statistics))


@functools.cache
def _lengthener(statistics: Statistics) -> Function:
    """Make a function that merges into each result what its window is short of."""
    lanes, fold = statistics.lanes, state_folder(statistics, 1)
    (identity, _, merge, _), get = compiled(statistics, lanes), bundle_loader(lanes)

    def lengthen(
        states: tuple[Buffer, ...], to: int, at: int, spare: int, inner: int, axis: Any
    ) -> None:
        for j in range(0, inner, lanes):
            more = identity((0,))
            for end in range(2):
                part = fold(states, at + j, axis.period, inner)
                part = select(end == 0, part, get(states, at + (axis.span - 1) * inner + j))
                times = select(end == 0, axis.more_first, axis.more_last)
                while times:
                    more = select(times & 1 == 1, merge(more + part), more)
                    part, times = merge(part + part), times >> 1
            put(states, spare + j, more)
        for i in range(1, axis.taken):
            for j in range(0, inner, lanes):
                put(states, spare + i * inner + j, get(states, spare + j))
        for j in range(0, axis.taken * inner, lanes):
            put(states, to + j, merge(get(states, to + j) + get(states, spare + j)))

    return helper(named(lengthen, statistics))


@kernel
def merge_windows(
    statistics: Statistics, element: str, lengthens: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """`states` has three parts. The first is filled, and `places` says where the others start."""
    lanes = statistics.lanes
    fill, empty = tile_filler(statistics, element, lanes), tile_emptier(statistics)
    fold, fold_evens = state_folder(statistics, 1), state_folder(statistics, 2)
    by_blocks, lengthen = _block_merger(statistics), _lengthener(statistics)
    merge = compiled(statistics, lanes).merge

    def along(
        states: tuple[Buffer, ...], to: int, at: int, spare: int, inner: int, axis: Any, first: int
    ) -> None:
        steps = axis.stride, axis.dilation
        stride, dilation = select(axis.form == UNFOLDED, (1, axis.taken), steps)
        count, gap, size = axis.taken * inner, dilation * inner, axis.size
        is_even = (size > 0) & (axis.form != CLIPPED)
        is_dense, abreast = is_even & (stride == axis.parts), -(-lanes // inner)
        rows = select(is_dense & (dilation == 1), size // abreast, 0)
        if rows >= LEAST_BLOCK:
            width, rest = abreast * inner, size - rows * abreast
            many = (axis.taken + 2 * abreast - 2) // abreast
            by_blocks(states, select(abreast > 1, spare, to), at, many, rows, width)
            for j in range(0, select(abreast > 1, count, 0), lanes):
                state = fold(states, spare + j, abreast, inner)
                if rest:
                    state = merge(state + fold(states, at + rows * width + j, rest, inner))
                put(states, to + j, state)
        elif stride == 2 * axis.parts and inner == 1 and is_even:
            for j in range(0, count, lanes):
                put(states, to + j, fold_evens(states, at + 2 * j, size, gap))
        else:
            origin = start_of(axis, first)
            for i in range(select(is_dense, 1, axis.taken)):
                start, terms = i * stride, size
                if size == 0:
                    start = start_of(axis, first + i) - origin
                    terms = -(-(first + i + 1) * axis.stride // axis.parts) - origin - start
                elif axis.form == CLIPPED:
                    end = lesser(origin + start + (size - 1) * dilation, axis.extent - 1)
                    start = greater(origin + start, (origin + start) % dilation)
                    terms = (end - start) // dilation + 1
                for j in range(0, select(is_dense, count, inner), lanes):
                    put(
                        states, to + i * inner + j, fold(states, at + start * inner + j, terms, gap)
                    )

    slide = inlined(named(along, statistics))

    def loop(
        outs: tuple[Buffer, ...],
        data: Buffer,
        rows: Buffer,
        axes: Buffer,
        sizes: tuple[int, ...],
        number: float,
        states: tuple[Buffer, ...],
        places: tuple[int, ...],
        lo: int,
        hi: int,
    ) -> None:
        (rank, depth, mode, least), (filled, second, spare) = sizes, places
        for tile in range(lo, hi):
            fill(states, data, rows, axes, rank, tile, mode, 0)
            at, outer, inner = 0, 1, filled
            for k in range(rank):
                axis = axis_at(axes, k)
                inner, first = inner // axis.span, first_result(axis, tile)
                if axis.size != 1 or axis.span != axis.taken or axis.period:
                    for o in range(outer):
                        to, source = (
                            second - at + o * axis.taken * inner,
                            at + o * axis.span * inner,
                        )
                        slide(states, to, source, spare, inner, axis, first)
                        if lengthens and axis.period:
                            lengthen(states, to, source, spare, inner, axis)
                    at = second - at
                outer *= axis.taken
            empty(outs, states, at, rows, axes, depth, tile, least, number)

    places = types.UniTuple(types.intp, 3)
    return loop, signature(statistics.results, element, scratch(statistics), places)
