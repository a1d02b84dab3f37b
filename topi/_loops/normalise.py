"""Softmax and the norms. Each slice is read from memory once, and finished while it is in cache.

`kept` visits the slices and `reduced` the terms of one, over (out, data, gamma, beta). Three passes
follow the `Recipe`: for the centre, for the values and their moments, and for the results.
A mean is measured from an *anchor* among the terms, so that equal terms give it exactly.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from .._lang.maths.numba_types import value_type
from .._lang.maths.scalars import any_order_combiner, lesser, multiply_adder, nan_remover, select
from .._lang.memory.buffer import Buffer, BufferType, reads, stack, writes
from .._lang.memory.moves import per_line, prefer_wide_vectors, prefetch
from .._lang.memory.strided_iterator import (
    StridedIterator,
    StridedIteratorType,
    StrideSpecialisation,
    runs,
    shifted,
    size,
    specialised_steps,
)
from .._lang.reductions.recipes import RECIPES, in_cache
from .._lang.reductions.states import Reducer, state_access
from .._runtime.compiler import Function, inlined, kernel, named
from .normalise_extremes import extreme_tester, rescaler

WIDEST_TILE = 256

# Moments summed in their own type before they join a float64: along a slice, and across.
_BLOCK, _ROWS = 256, 32

_add, _greatest = any_order_combiner("add"), any_order_combiner("max")
_add_product, _times_plus = multiply_adder(True), multiply_adder(False)
_without_nan = nan_remover("max")


class Normalising(NamedTuple):
    recipe: str
    data: str
    result: str

    @property
    def working(self) -> str:
        """The element of scratch, gamma and beta."""
        return str(value_type(self.result))

    @property
    def statistic(self) -> str:
        """A mean and squares need float64. A max and exponentials do not."""
        return self.working if RECIPES[self.recipe].centre == "max" else "float64"

    @property
    def needs_first_moment(self) -> bool:
        """It counts ties, or corrects a mean that is no wider than the terms."""
        return self.recipe == "log_softmax" or self[::2] == ("standardise", "float64")

    @property
    def signature(self) -> tuple[Any, ...]:
        """`out, data, gamma, beta, kept, reduced, epsilons, width, scratch, lo, hi`."""
        scales, scratch = [reads(self.working)] * 2, BufferType(self.working, "shared")
        arrays = writes(self.result), reads(self.data), *scales
        iterators, size = [StridedIteratorType(4)] * 2, types.intp
        return *arrays, *iterators, reads("float64"), size, scratch, size, size


def _standardiser(how: Normalising) -> Function:
    """Two passes do for a dense run of narrow floats, whose moments have digits to spare."""
    working = getattr(types, how.working)
    scaling, is_extreme = in_cache(how.recipe)[1], extreme_tester(how.working)
    rescale = rescaler(True)

    def standardise(
        arrays: Any,
        at: Any,
        steps: Any,
        reduced: StridedIterator,
        terms: int,
        epsilon: float,
        scratch: Buffer,
    ) -> None:
        (out, data, gamma, beta), first, second = arrays, 0.0, 0.0
        anchor = np.float64(data[at[1]])
        for i in range(terms):
            term = np.float64(data[at[1] + i]) - anchor
            first, second = _add(first, term), _add_product(term, term, second)
        centre = anchor + first / terms
        spread = select(first * first / terms > second, 0.0, second - first * first / terms)
        precise = scaling(terms, centre, 0.0, spread, epsilon)[1]
        if is_extreme(precise) and rescale(arrays, at, reduced, epsilon, scratch, 0, 1):
            return
        factor, high = working(precise), working(centre)
        low = working(high - centre) * factor
        for i in range(terms):
            scaled = _times_plus(working(data[at[1] + i]) - high, factor, low)
            scale, shift = gamma[at[2] + i * steps[2]], beta[at[3] + i * steps[3]]
            out[at[0] + i] = _times_plus(scaled, scale, shift)

    return inlined(named(standardise, how))


@kernel
def normalise_along(
    how: Normalising, specialised_strides: StrideSpecialisation, direct: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """One slice at a time, with vector lanes along it.

    A `direct` slice is one dense run, and needs no scratch. A softmax's values wait in `out`, so
    that memory is written while the exponentials are computed ("softmax, 64x50k"). A norm's are
    worked out again, since `out` may be the data, which an extreme slice still needs.
    """
    centring, (weigh, scaling) = RECIPES[how.recipe].centre, in_cache(how.recipe)
    kept_steps, reduced_steps = (
        specialised_steps((None,) * 4),
        specialised_steps(specialised_strides),
    )
    sums_both = how.needs_first_moment
    working, statistic = getattr(types, how.working), getattr(types, how.statistic)
    tops, averages, zero = centring == "max", centring == "mean", np.dtype(how.statistic).type(0)
    fetches, line = specialised_strides[:2] == (1, 1), per_line(how.result)
    start = np.dtype(how.statistic).type(-np.inf if tops else 0)
    skips_values = direct and averages and not sums_both
    standardise: Any = _standardiser(how) if skips_values else None
    is_extreme, rescale = extreme_tester(how.working), rescaler(averages)

    def loop(
        out: Buffer,
        data: Buffer,
        gamma: Buffer,
        beta: Buffer,
        kept: StridedIterator,
        reduced: StridedIterator,
        epsilons: Buffer,
        width: int,
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        prefer_wide_vectors()
        epsilon, arrays = epsilons[0], (out, data, gamma, beta)
        outer, inner, terms = kept_steps(kept), reduced_steps(reduced), size(reduced)
        for slices, base in runs(kept, lo, hi):
            for k in range(slices):
                origin, centre, done = shifted(base, outer, k), start, 0
                if skips_values:
                    standardise(arrays, origin, inner, reduced, terms, epsilon, scratch)
                    continue
                anchor = statistic(data[origin[1]]) if sums_both else zero
                for count, offsets in runs(reduced, 0, terms):
                    for i in range(count):
                        term = working(data[origin[1] + offsets[1] + i * inner[1]])
                        if not direct:
                            scratch[done + i] = term
                        if tops:
                            centre = _greatest(centre, _without_nan(term, start))
                        elif averages:
                            centre = _add(centre, statistic(term) - anchor)
                    done += count
                if averages:
                    centre = anchor + centre / terms
                firsts = seconds = 0.0
                for block in range(0, terms, _BLOCK):
                    first = second = zero
                    if fetches:  # Memory works on what comes next while this pass computes.
                        for i in range(block, lesser(block + _BLOCK, terms), line):
                            prefetch(out, origin[0] + i + _BLOCK * direct)
                            prefetch(data, origin[1] + outer[1] + i)
                    for i in range(block, lesser(block + _BLOCK, terms)):
                        term = working(data[origin[1] + i]) if direct else scratch[i]
                        value, moments = weigh(statistic(term), centre)
                        if not direct:
                            scratch[i] = value
                        elif tops:
                            out[origin[0] + i] = value
                        if sums_both:
                            first = _add(first, moments[0])
                        second = _add(second, moments[1])
                    firsts, seconds = firsts + first, seconds + second
                found = scaling(terms, centre, firsts, seconds, epsilon)
                if not tops:  # noqa: SIM102 (a branch on a constant alone is pruned before typing)
                    if is_extreme(found[1]) and rescale(
                        arrays, origin, reduced, epsilon, scratch, 0, 1
                    ):
                        continue
                shift, factor, done = working(found[0]), working(found[1]), 0
                for count, offsets in runs(reduced, 0, terms):
                    for i in range(count):
                        at = shifted(shifted(origin, offsets, 1), inner, i)
                        if not direct:
                            kept_value = scratch[done + i]
                        elif tops:
                            kept_value = out[at[0]]
                        else:
                            kept_value = working(statistic(working(data[at[1]])) - centre)
                        scaled = (kept_value - shift) * factor
                        out[at[0]] = scaled if tops else scaled * gamma[at[2]] + beta[at[3]]
                    done += count

    return loop, how.signature


@kernel
def normalise_across(
    how: Normalising, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    """`width` slices at a time, with a lane for each."""
    centring, (weigh, scaling) = RECIPES[how.recipe].centre, in_cache(how.recipe)
    kept_steps, reduced_steps = (
        specialised_steps(specialised_strides),
        specialised_steps((None,) * 4),
    )
    sums_both = how.needs_first_moment
    fetches, line = specialised_strides[:2] == (1, 1), per_line(how.result)
    working, statistic = getattr(types, how.working), getattr(types, how.statistic)
    tops, averages = centring == "max", centring == "mean"
    centre_element, scale_element = how.statistic, how.working
    is_extreme, rescale = extreme_tester(how.working), rescaler(averages)

    def loop(
        out: Buffer,
        data: Buffer,
        gamma: Buffer,
        beta: Buffer,
        kept: StridedIterator,
        reduced: StridedIterator,
        epsilons: Buffer,
        width: int,
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        prefer_wide_vectors()
        epsilon, arrays = epsilons[0], (out, data, gamma, beta)
        across, down, terms = kept_steps(kept), reduced_steps(reduced), size(reduced)
        centres, totals = stack(centre_element, WIDEST_TILE), stack("float64", WIDEST_TILE)
        parts, firsts = stack(centre_element, WIDEST_TILE), stack(centre_element, WIDEST_TILE)
        anchors = stack(centre_element, WIDEST_TILE)
        shifts, factors = stack(scale_element, WIDEST_TILE), stack(scale_element, WIDEST_TILE)
        for slices, base in runs(kept, lo, hi):
            for first in range(0, slices, width):
                origin, lanes, row = shifted(base, across, first), lesser(width, slices - first), 0
                for j in range(lanes):
                    centres[j], totals[j], firsts[j] = -np.inf if tops else 0.0, 0, 0
                    anchors[j] = statistic(data[origin[1] + j * across[1]]) if sums_both else 0.0
                for count, offsets in runs(reduced, 0, terms):
                    for i in range(count):
                        corner = origin[1] + offsets[1] + i * down[1]
                        for j in range(lanes):
                            term = working(data[corner + j * across[1]])
                            scratch[row + j] = term
                            if tops:
                                centres[j] = select(term > centres[j], term, centres[j])
                            elif averages:
                                centres[j] += term - anchors[j] if sums_both else term
                        row += width
                if averages:
                    for j in range(lanes):
                        centres[j] = anchors[j] + centres[j] / terms
                row = 0
                for count, offsets in runs(reduced, 0, terms):
                    for block in range(0, count, _ROWS):
                        for j in range(lanes):
                            parts[j] = 0
                        for i in range(block, lesser(block + _ROWS, count)):
                            if fetches:
                                at = shifted(shifted(origin, offsets, 1), down, i)
                                for j in range(0, lanes, line):
                                    prefetch(out, at[0] + j)
                                    prefetch(data, at[1] + width + j)
                            for j in range(lanes):
                                value, moments = weigh(statistic(scratch[row + j]), centres[j])
                                scratch[row + j] = value
                                parts[j] += statistic(moments[1])
                                if sums_both:
                                    firsts[j] += statistic(moments[0])
                            row += width
                        for j in range(lanes):
                            totals[j] += parts[j]
                for j in range(lanes):
                    sums = np.float64(firsts[j]), totals[j]
                    shifts[j], factors[j] = scaling(terms, centres[j], sums[0], sums[1], epsilon)
                if not tops:
                    for j in range(lanes):
                        if is_extreme(np.float64(factors[j])) and rescale(
                            arrays, shifted(origin, across, j), reduced, epsilon, scratch, j, width
                        ):
                            shifts[j], factors[j] = 0, 1
                row = 0
                for count, offsets in runs(reduced, 0, terms):
                    for i in range(count):
                        for j in range(lanes):
                            at = shifted(shifted(shifted(origin, offsets, 1), down, i), across, j)
                            value = (scratch[row + j] - shifts[j]) * factors[j]
                            out[at[0]] = value if tops else value * gamma[at[2]] + beta[at[3]]
                        row += width

    return loop, how.signature


@kernel
def scalings(
    recipe: str, reducer: Reducer, element: str
) -> tuple[Function, tuple[types.Type, ...]]:
    """For slices that were aggregated in a pass of their own: each state's three numbers."""
    scaling, (get, _) = RECIPES[recipe].scaling, state_access(reducer)

    def loop(outs: tuple[Buffer, ...], states: Buffer, epsilon: float, lo: int, hi: int) -> None:
        centres, shifts, factors = outs
        for k in range(lo, hi):
            state = get(states, k)
            centres[k] = state[0]
            shifts[k], factors[k] = scaling(state, epsilon)

    outs = types.UniTuple(writes(element), 3)
    return loop, (outs, reads(reducer.accumulator), types.float64, types.intp, types.intp)
