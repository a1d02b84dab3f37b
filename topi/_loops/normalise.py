"""Softmax and the norms. Each slice is read from memory once, and finished while it is in cache.

`kept` walks the slices and `reduced` the terms of one, over (out, data, gamma, beta). A recipe
finds a slice's centre, turns each term into a value and a weight, and from the weights finds the
shift and the factor that give the results.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from .._lang.maths.elements import value_type
from .._lang.maths.exponentials import lifted_exp
from .._lang.maths.operations import scalar_operation
from .._lang.maths.scalars import any_order_combiner, lesser, nan_remover, select
from .._lang.maths.values import Value
from .._lang.memory.buffer import Buffer, BufferType, reads, stack, writes
from .._lang.memory.moves import per_line, prefer_wide_vectors, prefetch
from .._lang.memory.walk import Pins, Walk, WalkType, pinned_steps, runs, shifted, size
from .._runtime.compiler import inlined, kernel

WIDEST_TILE = 256

# Weights summed in their own type before they join a float64: along a slice, and across.
_BLOCK, _ROWS = 256, 32

_exp, _log1p, _rsqrt = map(scalar_operation, ("exp", "log1p", "rsqrt"))
_add, _greatest = any_order_combiner("add"), any_order_combiner("max")
_without_nan = nan_remover("max")


@intrinsic
def _lifted_exp(typing: Any, x: Any) -> Any:
    return x(x), lambda _, builder, __, v: lifted_exp(Value(builder, v[0], str(x))).ir


@inlined
def _exponential(term: Any, top: Any) -> Any:
    weight = _lifted_exp(term - top)  # Its constant factor cancels in the share.
    return weight, weight


@inlined
def _exponent(term: Any, top: Any) -> Any:
    return term - top, select(term - top == 0, 0, _exp(term - top))


@inlined
def _deviation(term: Any, mean: Any) -> Any:
    return term - mean, (term - mean) * (term - mean)


@inlined
def _share(total: float, ties: int, terms: int, epsilon: float) -> Any:
    return 0.0, 1 / total


@inlined
def _log_share(total: float, ties: int, terms: int, epsilon: float) -> Any:
    """The greatest terms are counted apart, so that tiny weights show beside theirs."""
    return _log1p(ties - 1 + total), 1.0


@inlined
def _unit_scale(total: float, ties: int, terms: int, epsilon: float) -> Any:
    return 0.0, _rsqrt(total / terms + epsilon)


class Recipe(NamedTuple):
    centre: str | None  # "max", "mean", or None for zero.
    spread: Any  # From a term and the centre to its value and weight.
    settle: (
        Any  # From the sum of weights, and how many values are zero, to the shift and the factor.
    )


RECIPES = {
    "softmax": Recipe("max", _exponential, _share),
    "log_softmax": Recipe("max", _exponent, _log_share),
    "standardise": Recipe("mean", _deviation, _unit_scale),
    "rms": Recipe(None, _deviation, _unit_scale),
}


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
    def signature(self) -> tuple[Any, ...]:
        """`out, data, gamma, beta, scratch, kept, reduced, epsilon, width, lo, hi`."""
        scales, scratch = [reads(self.working)] * 2, BufferType(self.working, "shared")
        arrays = writes(self.result), reads(self.data), *scales, scratch
        return *arrays, WalkType(4), WalkType(4), types.float64, *[types.intp] * 3


@kernel
def normalise_along(how: Normalising, pins: Pins, direct: bool) -> Any:
    """One slice at a time, with vector lanes along it.

    A `direct` slice is one dense run, whose values wait in `out` and not in scratch. That takes
    less cache, and memory is written while the exponentials are computed ("softmax, 64x50k").
    """
    centring, spread, settle = RECIPES[how.recipe]
    kept_steps, reduced_steps = pinned_steps((None,) * 4), pinned_steps(pins)
    working, statistic = getattr(types, how.working), getattr(types, how.statistic)
    tops, averages, zero = centring == "max", centring == "mean", np.dtype(how.statistic).type(0)
    fetches, line = pins[:2] == (1, 1), per_line(how.result)
    start = np.dtype(how.statistic).type(-np.inf if tops else 0)

    def loop(
        out: Buffer,
        data: Buffer,
        gamma: Buffer,
        beta: Buffer,
        scratch: Buffer,
        kept: Walk,
        reduced: Walk,
        epsilon: float,
        width: int,
        lo: int,
        hi: int,
    ) -> None:
        prefer_wide_vectors()
        outer, inner, terms = kept_steps(kept), reduced_steps(reduced), size(reduced)
        for slices, base in runs(kept, lo, hi):
            for k in range(slices):
                origin, centre, done = shifted(base, outer, k), start, 0
                for count, offsets in runs(reduced, 0, terms):
                    for i in range(count):
                        term = working(data[origin[1] + offsets[1] + i * inner[1]])
                        if not direct:
                            scratch[done + i] = term
                        if tops:
                            centre = _greatest(centre, _without_nan(term, start))
                        elif averages:
                            centre = _add(centre, statistic(term))
                    done += count
                if averages:
                    centre /= terms
                total, ties = 0.0, np.int32(0)
                for block in range(0, terms, _BLOCK):
                    part, zeros = zero, np.int32(0)
                    if fetches:  # Memory works on what comes next while this pass computes.
                        for i in range(block, lesser(block + _BLOCK, terms), line):
                            prefetch(out, origin[0] + i + _BLOCK * direct)
                            prefetch(data, origin[1] + outer[1] + i)
                    for i in range(block, lesser(block + _BLOCK, terms)):
                        term = working(data[origin[1] + i]) if direct else scratch[i]
                        value, weight = spread(statistic(term), centre)
                        if direct:
                            out[origin[0] + i] = value
                        else:
                            scratch[i] = value
                        part, zeros = _add(part, weight), _add(zeros, value == 0)
                    total, ties = total + part, ties + zeros
                settled, done = settle(total, ties, terms, epsilon), 0
                shift, factor = working(settled[0]), working(settled[1])
                for count, offsets in runs(reduced, 0, terms):
                    for i in range(count):
                        at = shifted(shifted(origin, offsets, 1), inner, i)
                        scaled = ((out[at[0]] if direct else scratch[done + i]) - shift) * factor
                        out[at[0]] = scaled if tops else scaled * gamma[at[2]] + beta[at[3]]
                    done += count

    return loop, how.signature


@kernel
def normalise_across(how: Normalising, pins: Pins) -> Any:
    """`width` slices at a time, with a lane for each."""
    centring, spread, settle = RECIPES[how.recipe]
    kept_steps, reduced_steps = pinned_steps(pins), pinned_steps((None,) * 4)
    counts_ties = settle is _log_share
    fetches, line = pins[:2] == (1, 1), per_line(how.result)
    working, statistic = getattr(types, how.working), getattr(types, how.statistic)
    tops = centring == "max"
    averages = centring == "mean"
    centre_element = how.statistic
    scale_element = how.working

    def loop(
        out: Buffer,
        data: Buffer,
        gamma: Buffer,
        beta: Buffer,
        scratch: Buffer,
        kept: Walk,
        reduced: Walk,
        epsilon: float,
        width: int,
        lo: int,
        hi: int,
    ) -> None:
        prefer_wide_vectors()
        across, down, terms = kept_steps(kept), reduced_steps(reduced), size(reduced)
        centres, totals = stack(centre_element, WIDEST_TILE), stack("float64", WIDEST_TILE)
        parts, ties = stack(centre_element, WIDEST_TILE), stack("int32", WIDEST_TILE)
        shifts, factors = stack(scale_element, WIDEST_TILE), stack(scale_element, WIDEST_TILE)
        for slices, base in runs(kept, lo, hi):
            for first in range(0, slices, width):
                origin, lanes, row = shifted(base, across, first), lesser(width, slices - first), 0
                for j in range(lanes):
                    centres[j], totals[j], ties[j] = -np.inf if tops else 0.0, 0, 0
                for count, offsets in runs(reduced, 0, terms):
                    for i in range(count):
                        corner = origin[1] + offsets[1] + i * down[1]
                        for j in range(lanes):
                            term = working(data[corner + j * across[1]])
                            scratch[row + j] = term
                            if tops:
                                centres[j] = select(term > centres[j], term, centres[j])
                            elif averages:
                                centres[j] += term
                        row += width
                if averages:
                    for j in range(lanes):
                        centres[j] /= terms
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
                                scratch[row + j], weight = spread(
                                    statistic(scratch[row + j]), centres[j]
                                )
                                parts[j] += weight
                                if counts_ties:
                                    ties[j] += scratch[row + j] == 0
                            row += width
                        for j in range(lanes):
                            totals[j] += parts[j]
                for j in range(lanes):
                    shifts[j], factors[j] = settle(totals[j], ties[j], terms, epsilon)
                row = 0
                for count, offsets in runs(reduced, 0, terms):
                    for i in range(count):
                        for j in range(lanes):
                            at = shifted(shifted(shifted(origin, offsets, 1), down, i), across, j)
                            value = (scratch[row + j] - shifts[j]) * factors[j]
                            out[at[0]] = value if tops else value * gamma[at[2]] + beta[at[3]]
                        row += width

    return loop, how.signature
