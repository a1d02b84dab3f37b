"""Running totals. `kept` visits the slices, over (out, nothing, data). `down` steps along one."""

from numba import types

from .._lang.maths.scalars import lesser
from .._lang.memory.buffer import Buffer, reads, writes
from .._lang.memory.moves import per_line, prefetch
from .._lang.memory.strided_iterator import (
    Offsets,
    StridedIterator,
    StridedIteratorType,
    StrideSpecialisation,
    runs,
    shifted,
    specialised_steps,
)
from .._lang.reductions.aggregations import State
from .._lang.reductions.states import Reducer, state_access, tile_maker
from .._lang.reductions.terms import Operands, Term, term_reader
from .._runtime.compiler import Function, kernel

# Slices that advance together in vector lanes. Their totals must stay in cache ("cumsum, axis 0").
TILE = 2048
CHAINS = 4  # Slices that hide each other's latency ("cumsum, axis 1").


def _signature(term: Term, reducer: Reducer) -> tuple[types.Type, ...]:
    """`out, operands, kept, down, n, seeded, lo, hi`. If `seeded`, `out` has the first totals."""
    out, operands = writes(reducer.result), types.Tuple([reads(term.operands[0])])
    down = types.UniTuple(types.intp, 3)
    return (
        out,
        operands,
        StridedIteratorType(3),
        down,
        types.intp,
        types.boolean,
        types.intp,
        types.intp,
    )


@kernel
def scan_across(
    term: Term, reducer: Reducer, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    step = reducer.aggregation.step
    read = term_reader(term, reducer.accumulator)
    steps = specialised_steps(specialised_strides)
    new_tile, (get, put) = tile_maker(reducer, TILE), state_access(reducer)
    fetches, line = specialised_strides[2] == 1, per_line(reducer.result)

    def loop(
        out: Buffer,
        operands: Operands,
        kept: StridedIterator,
        down: Offsets,
        n: int,
        seeded: bool,
        lo: int,
        hi: int,
    ) -> None:
        across, tile = steps(kept), new_tile()
        for count, base in runs(kept, lo, hi):
            for column in range(0, count, TILE):
                origin, width = shifted(base, across, column), lesser(TILE, count - column)
                for j in range(width):
                    at = shifted(origin, across, j)
                    out[at[0]] = first = read(operands, at)
                    put(tile, j, (first,))
                for i in range(1, n):
                    if fetches:
                        soon = shifted(origin, down, i + 2)
                        for j in range(0, width, line):
                            prefetch(operands[0], soon[2] + j)
                            prefetch(out, soon[0] + j)
                    for j in range(width):
                        at = shifted(shifted(origin, down, i), across, j)
                        state = step(get(tile, j), read(operands, at), i)
                        out[at[0]] = state[0]
                        put(tile, j, state)

    return loop, _signature(term, reducer)


@kernel
def scan_along(term: Term, reducer: Reducer) -> tuple[Function, tuple[types.Type, ...]]:
    step, read = reducer.aggregation.step, term_reader(term, reducer.accumulator)
    steps = specialised_steps((None,) * 3)
    new_tile = tile_maker(reducer, CHAINS)
    get, put = state_access(reducer)

    def loop(
        out: Buffer,
        operands: Operands,
        kept: StridedIterator,
        down: Offsets,
        n: int,
        seeded: bool,
        lo: int,
        hi: int,
    ) -> None:
        across, tile = steps(kept), new_tile()
        for count, base in runs(kept, lo, hi):
            done = 0
            while done + 1 < count and not seeded:  # A short last set repeats its final slice.
                origin, final = shifted(base, across, done), lesser(CHAINS, count - done) - 1
                for j in range(CHAINS):
                    at = shifted(origin, across, lesser(j, final))
                    out[at[0]] = first = read(operands, at)
                    put(tile, j, (first,))
                for i in range(1, n):
                    for j in range(CHAINS):
                        at = shifted(shifted(origin, down, i), across, lesser(j, final))
                        state = step(get(tile, j), read(operands, at), i)
                        out[at[0]] = state[0]
                        put(tile, j, state)
                done += CHAINS
            for j in range(done, count):
                at = shifted(base, across, j)
                total: State = (out[at[0]] if seeded else read(operands, at),)
                out[at[0]] = total[0]
                for i in range(1, n):
                    total = step(total, read(operands, shifted(at, down, i)), i)
                    out[at[0] + i * down[0]] = total[0]

    return loop, _signature(term, reducer)
