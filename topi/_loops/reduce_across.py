"""Reductions vectorised across neighbouring results. The arguments are as in `reduce_along`."""

from numba import types

from .._lang.maths.scalars import combiner, lesser, select
from .._lang.memory.buffer import Buffer, BufferType, writes
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StrideSpecialisation,
    runs,
    shifted,
    size,
    specialised_steps,
)
from .._lang.reductions.states import Reducer, result_writer, signature, state_access, tile_maker
from .._lang.reductions.terms import Operands, Term, term_reader
from .._runtime.compiler import Function, kernel

# A wide tile of results reads long stretches of each row, while its states still fit the cache.
# Taking several rows a trip saves loads and stores of those states ("sum, axis 0").
_TILE = 2048
_ROWS = 4

# Narrower rows fill no vector. Unrolling pays while a result's terms fit registers, and there are
# results enough to fill lanes ("sum of 4Mx3, axis 1", "k-means distances").
LEAST_ROW_WIDTH = 16
MOST_UNROLLED_TERMS = 8
LEAST_UNROLLED_RESULTS = 64


@kernel
def reduce_across(
    term: Term, reducer: Reducer, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    """Sweep rows of terms into a tile of states."""
    aggregation, identity = reducer.aggregation, reducer.identity
    step, write, combine = aggregation.step, result_writer(reducer), combiner(aggregation.combiner)
    read, new_tile = term_reader(term, reducer.accumulator), tile_maker(reducer, _TILE)
    get, put = state_access(reducer)
    kept_steps, reduced_steps = (
        specialised_steps(specialised_strides),
        specialised_steps((0, 1, *[None] * len(specialised_strides[2:]))),
    )
    combines = bool(aggregation.combiner) and not aggregation.tie
    # A short last group repeats its final row. That cannot change a min or max; others mask it.
    masks = aggregation.combiner not in ("min", "max")

    def loop(
        out: Buffer,
        operands: Operands,
        kept: StridedIterator,
        reduced: StridedIterator,
        chunk: int,
        partial: bool,
        lo: int,
        hi: int,
    ) -> None:
        across, down, tile = kept_steps(kept), reduced_steps(reduced), new_tile()
        terms = size(reduced)
        for results, base in runs(kept, lo, hi):
            for column in range(0, results, _TILE):
                origin, width = shifted(base, across, column), lesser(_TILE, results - column)
                for j in range(width):
                    put(tile, j, identity)
                for count, offsets in runs(reduced, base[1], lesser(base[1] + chunk, terms)):
                    for row in range(0, count, _ROWS):
                        corner = shifted(shifted(origin, offsets, 1), down, row)
                        final = lesser(_ROWS, count - row) - 1
                        for j in range(width):
                            at, state = shifted(corner, across, j), get(tile, j)
                            if combines:
                                part = read(operands, at)
                                for k in range(1, _ROWS):
                                    value = read(operands, shifted(at, down, lesser(k, final)))
                                    more = combine(part, value)
                                    part = select(k <= final, more, part) if masks else more
                                state = step(state, part, 0)
                            else:
                                for k in range(_ROWS):
                                    value = read(operands, shifted(at, down, lesser(k, final)))
                                    later = step(state, value, offsets[1] + row + lesser(k, final))
                                    state = select(k <= final, later, state) if masks else later
                            put(tile, j, state)
                for j in range(width):
                    write(out, origin[0] + j * across[0], get(tile, j), terms, partial)

    return loop, signature(term, reducer)


@kernel
def reduce_unrolled(
    term: Term,
    reducer: Reducer,
    specialised_strides: StrideSpecialisation,
    terms: int,
    specialised_terms: StrideSpecialisation,
) -> tuple[Function, tuple[types.Type, ...]]:
    """Each result has a few terms, so its state stays in registers. It is never `partial`.

    `terms` is their number, or 0 to leave that until the loop runs.
    """
    aggregation, identity = reducer.aggregation, reducer.identity
    start, step, finish = aggregation.start, aggregation.step, aggregation.finish
    read, several = term_reader(term, reducer.accumulator), terms != 1
    kept_steps, reduced_steps = (
        specialised_steps(specialised_strides),
        specialised_steps(specialised_terms),
    )

    def loop(
        out: Buffer,
        operands: Operands,
        kept: StridedIterator,
        reduced: StridedIterator,
        chunk: int,
        partial: bool,
        lo: int,
        hi: int,
    ) -> None:
        across, down = kept_steps(kept), reduced_steps(reduced)
        count = terms if terms else chunk
        for results, base in runs(kept, lo, hi):
            for j in range(results):
                at = shifted(base, across, j)
                state = start(identity, read(operands, at))
                if several:
                    for k in range(1, count):
                        state = step(state, read(operands, shifted(at, down, k)), k)
                out[at[0]] = finish(state, count)

    return loop, signature(term, reducer)


@kernel
def merge_states(reducer: Reducer) -> tuple[Function, tuple[types.Type, ...]]:
    """Merge `parts` rows of states into the first, and unless `partial`, finish it into `out`."""
    merge, finish = reducer.aggregation.merge, reducer.aggregation.finish
    get, put = state_access(reducer)

    def loop(
        out: Buffer, states: Buffer, parts: int, results: int, terms: int, partial: bool
    ) -> None:
        for part in range(1, parts):
            for j in range(results):
                put(states, j, merge(get(states, j), get(states, part * results + j)))
        if not partial:
            for j in range(results):
                out[j] = finish(get(states, j), terms)

    buffers = writes(reducer.result), BufferType(reducer.accumulator, "shared")
    return loop, (*buffers, types.intp, types.intp, types.intp, types.boolean)
