"""Dispatch rules for maps. A rule's `run(operands, outs=None)` returns the tuple of results."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..._args.folding import (
    LONG_RUN,
    Described,
    Loop,
    Shape,
    broadcast_strides,
    c_strides,
    iterator_table,
    long_depth,
    loops_over,
    merge,
    require_countable,
    size_of,
)
from ..._lang.maths.expression import MapExpression
from ..._loops.map import map_runs
from ..._loops.vectorize import vectorized
from ..._runtime import pool
from ..._runtime.compiler import Function
from ..._runtime.dispatch import (
    RESULT,
    Route,
    Runner,
    SerialLaunch,
    choose,
    each_operand,
    memoised,
    rule,
)
from ..sharing import run_kernel

Arrays = tuple[np.ndarray, ...]
Nest = tuple[list[Loop], Shape]  # With each array's first offset.

# Below these sizes a ufunc's fixed cost outweighs its quicker loop (`python -m bench sweep`).
VECTORIZED_SIZE, DIVIDED_SIZE = 1 << 18, 1 << 13

# A row this short that repeats along a large job is worth writing out to this length.
PERIODIC_SIZE, _LONGEST_PERIOD, _REPEATED_LENGTH = 1 << 14, 64, 2048

# Tiles keep what a strided run touches in cache, until the neighbouring runs have used it too.
TRANSPOSED_SIZE, _TILE = 1 << 17, 256


class MapProblem(NamedTuple):
    """Loops over (*results, *arrays), with the fastest of most of them innermost."""

    expression: MapExpression
    shape: Shape
    loops: list[Loop]

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.expression.elements[0])

    @property
    def rank(self) -> int:
        return len(self.loops)

    @property
    def size(self) -> int:
        return size_of(self.loops)

    @property
    def elements(self) -> tuple[str, ...]:
        return self.expression.elements + self.expression.arrays

    def work(self, size: int) -> int:
        moving = zip(self.elements, *(loop.strides for loop in self.loops), strict=True)
        moved = sum(np.dtype(element).itemsize for element, *strides in moving if any(strides))
        if self.loops and any(abs(stride) > 1 for stride in self.loops[-1].strides):
            moved *= 4
        computed = self.expression.cost * self.expression.widest / 16
        return pool.streamed(size * moved) + int(size * computed)

    def repeating(self) -> list[int] | None:
        """The arrays that are one short row, if only they keep the two inner loops apart."""
        if self.rank < 2 or self.size < PERIODIC_SIZE or self.loops[-1].extent > _LONGEST_PERIOD:
            return None
        *outer, (period, inner) = self.loops
        uneven = [k for k, step in enumerate(inner) if outer[-1].strides[k] != step * period]
        alone = not any(loop.strides[k] for loop in outer for k in uneven)
        return uneven if alone and outer[-1].extent >= LONG_RUN else None

    def crossing_depth(self) -> int | None:
        """An outer loop along which an array is contiguous that the innermost one leaps through."""
        if self.size < TRANSPOSED_SIZE:
            return None
        leaping = [k for k, step in enumerate(self.loops[-1].strides) if abs(step) >= LONG_RUN]
        depths = (
            d
            for d, loop in enumerate(self.loops)
            if any(abs(loop.strides[k]) == 1 for k in leaping)
        )
        return next(depths, None)


def _leader(loops: list[Loop]) -> int:
    """The array whose order the loops follow: the first result, unless most others share one."""
    runs = [loop.strides for loop in loops if loop.extent >= LONG_RUN]
    if not any(strides[0] == 1 for strides in runs):
        return 0
    return max(runs, key=lambda strides: (max(strides.count(1), 1), strides[0] == 1)).index(1)


@memoised
def plan_map(
    expression: MapExpression,
    shape: Shape,
    arrays: tuple[Described, ...],
    outs: tuple[Shape, ...] = (),
) -> Route:
    """`outs` are the results' strides in elements, if they are not new arrays."""
    require_countable(math.prod(shape))
    given = (broadcast_strides(each.shape, each.steps, len(shape)) for each in arrays)
    loops = loops_over(shape, *(outs or [c_strides(shape)] * len(expression.results)), *given)
    leader = _leader(loops)
    loops = merge(sorted(loops, key=lambda loop: -abs(loop.strides[leader])))
    return choose("map", MapProblem(expression, shape, loops))


def _tiled(loop: Loop, width: int, arrange: Callable[[Loop, Loop], list[Loop]]) -> list[Nest]:
    """`arrange(tiles, within)` for the whole tiles of a loop, and for what is left."""
    (whole, rest), leap = divmod(loop.extent, width), tuple(width * s for s in loop.strides)
    nests = [
        (arrange(Loop(whole, leap), Loop(width, loop.strides)), (0,) * len(leap)),
        (arrange(Loop(1, leap), Loop(rest, loop.strides)), tuple(whole * s for s in leap)),
    ]
    return [(merge(loops), origins) for loops, origins in nests if size_of(loops)]


def _launch(problem: MapProblem, nests: list[Nest]) -> Runner:
    kernel, shape = map_runs(problem.expression), problem.shape
    dtype, *others = map(np.dtype, problem.expression.elements)
    parts = [
        (
            iterator_table(loops, len(problem.elements), origins),
            size_of(loops),
            problem.work(size_of(loops)),
        )
        for loops, origins in nests
    ]

    def run(operands: Arrays, outs: Any = None) -> Arrays:
        in_place = outs is not None
        if not in_place:
            outs = (np.empty(shape, dtype),)
            for other in others:
                outs += (np.empty(shape, other),)
        for iterator, count, work in parts:
            if work < pool.THREADED_WORK:
                kernel.call(outs, operands, iterator, in_place, 0, count)
            else:
                run_kernel(kernel, (outs, operands, iterator, in_place), count, work)
        return outs

    given = each_operand(len(problem.expression.arrays))
    launches = [
        SerialLaunch(kernel, ((RESULT,), given, own, False, 0, count)) for own, count, _ in parts
    ]
    return Runner(run, max((work for *_, work in parts), default=0), () if others else (*launches,))


def _is_flat_pair(problem: MapProblem, strides: Shape, least: int) -> bool:
    """Whether it is one operation on two arrays of the result's dtype, in one loop."""
    flat = problem.loops == [Loop(problem.size, strides)] and problem.size >= least
    pair = len(problem.expression.steps) == len(problem.elements) == 3
    return flat and pair and len(problem.expression.arrays) == 2 and len(set(problem.elements)) == 1


@np.errstate(all="ignore")
def _quietly(ufunc: "Function | np.ufunc", *arrays: np.ndarray) -> None:
    ufunc(*arrays)


def _by_ufunc(problem: MapProblem, make: Callable[[], Any], work: int) -> Runner:
    shape, dtype, size, paired = problem.shape, problem.dtype, problem.size, problem.loops[0][1][2]

    def apply(ufunc: "Function | np.ufunc", out: Any, lhs: Any, rhs: Any, lo: int, hi: int) -> None:
        _quietly(ufunc, lhs[lo:hi], rhs[lo:hi] if paired else rhs, out[lo:hi])

    def run(operands: Arrays, outs: Any = None) -> Arrays:
        outs, (lhs, rhs) = outs or (np.empty(shape, dtype),), operands
        if work < pool.THREADED_WORK:
            _quietly(make(), lhs, rhs, outs[0])
            return outs
        flat = outs[0].ravel("K"), lhs.ravel("K"), rhs.ravel("K") if paired else rhs.flat[0]
        pool.run_split(apply, (make(), *flat), size, work)
        return outs

    return Runner(run, work)


def _is_flat_and_complex(problem: MapProblem) -> bool:
    """A ufunc's plain loop needs no shuffles to part complex numbers, and memory bounds both."""
    return problem.dtype.kind == "c" and _is_flat_pair(problem, (1, 1, 1), VECTORIZED_SIZE)


@rule("map.vectorize", when=_is_flat_and_complex)
def _vectorized(problem: MapProblem) -> Runner:
    return _by_ufunc(problem, lambda: vectorized(problem.expression), problem.work(problem.size))


def _has_one_divisor(problem: MapProblem) -> bool:
    """NumPy turns one integer divisor into a multiplication, which no expression can."""
    divides = problem.expression.steps[-1][::2] == ("floor_divide", (0, 1))
    return (
        divides and problem.dtype.kind in "iu" and _is_flat_pair(problem, (1, 1, 0), DIVIDED_SIZE)
    )


@rule("map.one_divisor", when=_has_one_divisor)
def _one_divisor(problem: MapProblem) -> Runner:
    work = pool.streamed(2 * problem.size * problem.dtype.itemsize)
    return _by_ufunc(problem, lambda: np.floor_divide, work)


@rule("map.periodic", when=MapProblem.repeating)
def _periodic(problem: MapProblem) -> Runner:
    *outer, rows, (period, steps) = problem.loops
    repeating, copies = problem.repeating() or [], min(_REPEATED_LENGTH // period, rows.extent)
    strides = tuple(1 if k in repeating else step for k, step in enumerate(steps))
    nests = _tiled(
        rows, copies, lambda tiles, within: [*outer, tiles, Loop(within.extent * period, strides)]
    )
    (launch, work, _), results = _launch(problem, nests), len(problem.expression.results)

    def run(operands: Arrays, outs: "tuple[np.ndarray, ...] | None" = None) -> Arrays:
        written_out = list(operands)
        for k in repeating:
            short = operands[k - results]
            written_out[k - results] = as_strided(
                short, (copies, period), (0, steps[k] * short.itemsize)
            ).copy()
        return launch(tuple(written_out), outs)

    return Runner(run, work)


@rule(
    "map.interchanged", when=lambda problem: problem.size and long_depth(problem.loops) is not None
)
def _interchanged(problem: MapProblem) -> Runner:
    depth = long_depth(problem.loops) or 0
    outer, (long, *short) = problem.loops[:depth], problem.loops[depth:]
    return _launch(
        problem, _tiled(long, _TILE, lambda tiles, within: [*outer, tiles, *short, within])
    )


@rule("map.transposed", when=lambda problem: problem.crossing_depth() is not None)
def _transposed(problem: MapProblem) -> Runner:
    *outer, inner = problem.loops
    crossing = outer.pop(problem.crossing_depth() or 0)
    return _launch(
        problem, _tiled(inner, _TILE, lambda tiles, within: [*outer, tiles, crossing, within])
    )


@rule("map.runs")
def _runs(problem: MapProblem) -> Runner:
    return _launch(problem, [(problem.loops, ())] if problem.size else [])
