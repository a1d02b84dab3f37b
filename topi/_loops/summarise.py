"""Reductions by an aggregation's `Summary`. The arguments are as in `reduce_along`."""

import functools
from typing import Any, NamedTuple

from numba import types

from .._lang.hints import Scalar
from .._lang.maths.scalars import any_order_combiner, divided, is_nan, lesser, nan_remover, select
from .._lang.memory.buffer import Buffer, stack
from .._lang.memory.moves import per_line, prefer_wide_vectors, prefetch
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StrideSpecialisation,
    runs,
    shifted,
    size,
    specialised_steps,
)
from .._lang.reductions.states import Reducer, result_writer, signature, state_access, tile_maker
from .._lang.reductions.terms import FIRST_OPERAND, Operands, Term, term_reader
from .._runtime.compiler import Function, inlined, kernel, named

# A block is read twice, so it must fit the cache, and ends in a merge, so it should be large. It is
# terms along one result ("nanmean"), or results by rows across them ("std, axis 0").
_BLOCK = 512
_TILE, _ROWS = 512, 32


class _Passes(NamedTuple):
    """A mean is measured from an *anchor* among the terms, so that equal terms give it exactly."""

    include: Any  # From a term, the anchor, and the centre and count so far, to the next.
    centre: Any  # From those, to the centre itself.
    add_moments: Any  # From a term, the centre and both sums so far, to the next.
    state: Any  # From the count, the centre and both sums.
    neutral: Any  # The centre of no terms.
    has_first: bool
    has_second: bool
    averages: bool


@functools.cache
def _passes(reducer: Reducer) -> _Passes:
    summary: Any = reducer.aggregation.summary
    regroup, add = any_order_combiner(summary.combiner), any_order_combiner("add")
    clean, neutral = nan_remover(summary.combiner), summary.neutral(reducer.state)
    identity, moments, state_of = reducer.identity, summary.moments, summary.state
    skips, averages = summary.skips_nan, summary.combiner == "add" and moments is not None

    def include(term: Scalar, anchor: Scalar, centre: Scalar, present: int) -> tuple[Scalar, ...]:
        # A NaN that is not skipped shows in the second pass.
        part = clean(term - anchor if averages else term, neutral)
        return regroup(centre, part), present + (not skips & is_nan(term))

    def centre(anchor: Scalar, joined: Scalar, present: int) -> Scalar:
        return anchor + divided(joined, present) if averages else joined

    def add_moments(
        term: Scalar, centre: Scalar, first: float, second: float
    ) -> tuple[Scalar, ...]:
        pair = select(skips & is_nan(term), (0.0, 0.0), moments(term, centre))
        return add(first, pair[0]), add(second, pair[1])

    def state(present: int, centre: Scalar, first: float, second: float) -> tuple[Scalar, ...]:
        return select(present == 0, identity, state_of(identity, present, centre, first, second))

    steps: Any = (inlined(named(each, reducer)) for each in (include, centre, add_moments, state))
    flags = summary.combiner is not None, moments is not None, averages
    return _Passes._make((*steps, neutral, *flags))


@kernel
def summarise_along(
    term: Term, reducer: Reducer, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    merge, identity, write = reducer.aggregation.merge, reducer.identity, result_writer(reducer)
    read = term_reader(term, reducer.accumulator)
    include, centre_of, add_moments, state_of, neutral, *flags = _passes(reducer)
    has_first, has_second, averages = flags
    kept_steps, reduced_steps = (
        specialised_steps((None,) * len(specialised_strides)),
        specialised_steps(specialised_strides),
    )
    summary: Any = reducer.aggregation.summary
    counts = summary.combiner not in ("min", "max")  # An extreme only asks if there are any.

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
        prefer_wide_vectors()
        outer, inner, terms = kept_steps(kept), reduced_steps(reduced), size(reduced)
        for results, base in runs(kept, lo, hi):
            for result in range(results):
                origin, state = shifted(base, outer, result), identity
                for count, offsets in runs(reduced, origin[1], lesser(origin[1] + chunk, terms)):
                    for start in range(0, count, _BLOCK):
                        at = shifted(shifted(origin, offsets, 1), inner, start)
                        length = lesser(_BLOCK, count - start)
                        centre, present, first, second = neutral, 0, 0.0, 0.0
                        anchor, skipped = read(operands, at), 1
                        while averages and is_nan(anchor) and skipped < length:
                            anchor = read(operands, shifted(at, inner, skipped))
                            skipped += 1
                        if has_first:
                            for i in range(length):
                                value = read(operands, shifted(at, inner, i))
                                centre, found = include(value, anchor, centre, present)
                                present = found if counts else length
                            if not counts and centre == neutral:  # Only then may none be present.
                                present = 0
                                for i in range(length):
                                    value = read(operands, shifted(at, inner, i))
                                    present = include(value, anchor, centre, present)[1]
                            centre = centre_of(anchor, centre, present)
                        else:
                            centre, present = anchor, length
                        if has_second:
                            for i in range(length):
                                value = read(operands, shifted(at, inner, i))
                                first, second = add_moments(value, centre, first, second)
                        state = merge(state, state_of(present, centre, first, second))
                write(out, origin[0], state, terms, partial)

    return loop, signature(term, reducer)


@kernel
def summarise_across(
    term: Term, reducer: Reducer, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    merge, identity, write = reducer.aggregation.merge, reducer.identity, result_writer(reducer)
    read, (get, put) = term_reader(term, reducer.accumulator), state_access(reducer)
    include, centre_of, add_moments, state_of, neutral, *flags = _passes(reducer)
    has_first, has_second, averages = flags
    kept_steps, reduced_steps = (
        specialised_steps(specialised_strides),
        specialised_steps((None,) * len(specialised_strides)),
    )
    fetches, line = specialised_strides[FIRST_OPERAND] == 1, per_line(term.operands[0])
    new_tile, element = tile_maker(reducer, _TILE), reducer.accumulator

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
        prefer_wide_vectors()
        across, down, terms = kept_steps(kept), reduced_steps(reduced), size(reduced)
        tile, counts = new_tile(), stack("int64", _TILE)
        anchors, centres = stack(element, _TILE), stack(element, _TILE)
        firsts, seconds = stack("float64", _TILE), stack("float64", _TILE)
        for results, base in runs(kept, lo, hi):
            for column in range(0, results, _TILE):
                origin, width = shifted(base, across, column), lesser(_TILE, results - column)
                for j in range(width):
                    put(tile, j, identity)
                for count, offsets in runs(reduced, base[1], lesser(base[1] + chunk, terms)):
                    for row in range(0, count, _ROWS):
                        corner = shifted(shifted(origin, offsets, 1), down, row)
                        rows = lesser(_ROWS, count - row)
                        for j in range(width):
                            anchors[j] = read(operands, shifted(corner, across, j))
                            centres[j] = neutral if has_first else anchors[j]
                            counts[j], firsts[j], seconds[j] = 0 if has_first else rows, 0, 0
                        if has_first:
                            for i in range(rows):
                                at = shifted(corner, down, i)
                                for j in range(width):
                                    value = read(operands, shifted(at, across, j))
                                    if averages:
                                        anchors[j] = select(counts[j] == 0, value, anchors[j])
                                    found = include(value, anchors[j], centres[j], counts[j])
                                    centres[j], counts[j] = found
                            for j in range(width):
                                centres[j] = centre_of(anchors[j], centres[j], counts[j])
                        if has_second:
                            for i in range(rows):
                                at = shifted(corner, down, i)
                                if fetches:
                                    later = shifted(at, down, _ROWS)[FIRST_OPERAND]
                                    for j in range(0, width, line):
                                        prefetch(operands[0], later + j)
                                for j in range(width):
                                    value = read(operands, shifted(at, across, j))
                                    sums = add_moments(value, centres[j], firsts[j], seconds[j])
                                    firsts[j], seconds[j] = sums
                        for j in range(width):
                            block = state_of(counts[j], centres[j], firsts[j], seconds[j])
                            put(tile, j, merge(get(tile, j), block))
                for j in range(width):
                    write(out, origin[0] + j * across[0], get(tile, j), terms, partial)

    return loop, signature(term, reducer)
