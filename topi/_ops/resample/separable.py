"""The dispatch rules of `resize`."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._args.dtypes import is_real
from ..._args.folding import Described, Loop, c_ordered, merge, size_of, walk_table
from ..._lang.maths.elements import UNITS
from ..._lang.memory.scratch import scratch_bytes
from ..._loops.resample import ROWS, WIDE, Piece, resample_rows
from ..._runtime import pool
from ..._runtime.dispatch import Run, choose, rule
from ..copy import copier
from ..sharing import run_kernel
from .pixels import work_for
from .positions import Filter, Resized, Taps

# What a piece of `ROWS` rows reads, and what it gives, stay in the second-level cache.
PIECE_ELEMENTS = 2048

# More channels than this are a row by themselves.
MOST_CHANNELS = 256

# A row with more taps is resized a part at a time, with tables that are made for each call.
MOST_TAPS = 1 << 18

_WIDEST_GAP = 8  # A row is read with its gaps, unless they make it this many times longer.


class Resize(NamedTuple):
    """A rule's `run(out, data)` fills `out`."""

    dtype: np.dtype
    data: Described
    axes: tuple[Resized | None, ...]  # None for those that stay as they are.
    filter: Filter

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def resized(self) -> dict[int, Resized]:
        return {k: axis for k, axis in enumerate(self.axes) if axis}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(x.count if x else n for x, n in zip(self.axes, self.data.shape, strict=True))

    @property
    def elements(self) -> tuple[str, str, str]:
        """Of the data, of the sums, and of the result."""
        if not self.filter.radius and self.dtype == self.data.dtype:
            unit = UNITS[self.dtype.itemsize]
            return unit, UNITS[max(self.dtype.itemsize, 4)], unit
        *outer, last = [axis.width(self.filter) for axis in self.resized.values()] or [1]
        work = work_for(self.data.dtype, self.dtype, math.prod(outer) + last)
        return self.data.dtype.name, work, self.dtype.name

    def split(self) -> tuple[int, bool, list[Loop]]:
        """The axes before a row's; whether a row begins with a resized one; and its other loops."""
        last, steps = max(self.resized, default=-1), self.data.steps
        inner = merge(
            Loop(n, (step,)) for n, step in list(zip(self.shape, steps, strict=True))[last + 1 :]
        )
        is_resized = last >= 0 and size_of(inner) <= MOST_CHANNELS
        return last + (not is_resized), is_resized, inner or [Loop(1, (0,))]


def has_kernel(given: np.dtype, dtype: np.dtype, how: Filter) -> bool:
    if how.radius or given != dtype:
        return is_real(given) and is_real(dtype)
    return dtype.itemsize in (1, 2, 4, 8) and not dtype.hasobject and dtype.kind != "T"


def _has_many_axes(problem: Resize) -> bool:
    return len(problem.resized) - problem.split()[1] > 2


@rule("resize.stages", when=_has_many_axes)
def _stages(problem: Resize) -> tuple[Run, int]:
    """Two axes go first, into sums that are not yet rounded. They are those that shrink most."""
    resized, work = problem.resized, problem.elements[1]
    chosen = sorted(resized, key=lambda k: resized[k].count / resized[k].extent)[:2]
    first, second = (
        tuple(x if (k in chosen) == is_first else None for k, x in enumerate(problem.axes))
        for is_first in (True, False)
    )
    before = problem._replace(dtype=np.dtype(work) if work[0] == "f" else problem.dtype, axes=first)
    after = problem._replace(data=c_ordered(before.shape, before.dtype), axes=second)
    routes = choose("resize", before), choose("resize", after)

    def run(out: np.ndarray, data: np.ndarray) -> None:
        routes[0].run(between := np.empty(before.shape, before.dtype), data)
        routes[1].run(out, between)

    return run, max(route.work for route in routes)


def _has_scattered_rows(problem: Resize) -> bool:
    outer, is_resized, (*others, (channels, (step,))) = problem.split()
    if not is_resized:
        return abs(step) > _WIDEST_GAP or bool(others and channels < WIDE)
    across = problem.data.steps[outer] * (problem.data.shape[outer] > 1)
    return bool(others) or max(abs(across), abs(step) * channels) > _WIDEST_GAP * channels


@rule("resize.copied", when=_has_scattered_rows)
def _copied(problem: Resize) -> tuple[Run, int]:
    (copy, work), (shape, _, dtype) = copier(problem.data), problem.data
    route = choose("resize", problem._replace(data=c_ordered(shape, dtype)))
    return lambda out, data: route.run(out, copy(data)), max(work, route.work)


_ALONE = Taps(np.ones(1, np.int64), np.zeros(1, np.int64), np.ones(1))


def _table(taps: list[tuple[Taps, int]], work: str) -> tuple[np.ndarray, ...]:
    """As the kernel reads them, from each axis's taps and its step."""
    starts = np.cumsum(np.concatenate([[0], *(each.counts for each, _ in taps)]))
    offsets = np.concatenate([each.indices * step for each, step in taps])
    return starts, offsets, np.concatenate([each.weights for each, _ in taps]).astype(work)


def _outer(problem: Resize, axes: int, others: list[Loop], work: str) -> tuple[Any, Any, int]:
    """The walk over rows, the taps of its axes, and the most that one row has."""
    loops, taps, origins, most = [], [(_ALONE, 0)], [0], 1
    for n, step, axis in list(zip(problem.shape, problem.data.steps, problem.axes, strict=True))[
        :axes
    ]:
        if axis:
            origins.append(sum(len(each.counts) for each, _ in taps))
            taps.append((axis.taps(problem.filter, 0, n), step))
            most *= axis.width(problem.filter)
        loops.append(
            Loop(n, (0, len(origins) % 3 // 2, len(origins) // 3) if axis else (step, 0, 0))
        )
    loops += [Loop(n, (step, 0, 0)) for n, (step,) in others]
    return walk_table(merge(loops), 3, [*origins, 0, 0][:3]), _table(taps, work), most


def _resized_pieces(inner: Any, lo: int, channels: int, step: int, gap: float) -> np.ndarray:
    """`gap` is how many elements of memory lie from one result's taps to the next's."""
    (starts, offsets, _), reach = inner, (channels - 1) * step
    count, fitting = len(starts) - 1, max(int(PIECE_ELEMENTS / max(channels, gap)), 1)
    firsts = np.arange(0, count, -(-count // -(-count // fitting)))
    low = np.minimum.reduceat(offsets, starts[firsts]) + min(reach, 0)
    high = np.maximum.reduceat(offsets, starts[firsts]) + max(reach, 0)
    counts = np.diff(firsts, append=count)
    return _pieces(
        Piece(low, high + 1 - low, -low, firsts, counts, channels, step, (lo + firsts) * channels)
    )


def _plain_pieces(channels: int, step: int) -> np.ndarray:
    firsts: Any = np.arange(0, channels, max(PIECE_ELEMENTS // max(abs(step), 1), 1))
    counts = np.diff(firsts, append=channels)
    back = np.maximum(-step * (counts - 1), 0)
    return _pieces(
        Piece(firsts * step - back, abs(step) * (counts - 1) + 1, back, 0, 1, counts, step, firsts)
    )


def _pieces(fields: Any) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*fields), 1)


@rule("resize.rows")
def _rows(problem: Resize) -> tuple[Run, int]:
    outer, is_resized, (*others, (channels, (step,))) = problem.split()
    (_, work, _), axis = problem.elements, problem.axes[outer] if is_resized else None
    walk, outer_taps, most = _outer(problem, outer, others, work)
    length = channels * (axis.count if axis else 1)
    rows, kernel = math.prod(problem.shape) // length, resample_rows(*problem.elements)

    def launch(inner: Any, pieces: np.ndarray) -> tuple[Any, ...]:
        own = Piece(*pieces.T)
        made, tasks = own.count * own.channels, -(-rows // ROWS) * len(pieces)
        pitch = (int(max(np.max(own.length), np.max(made))) + WIDE) // WIDE * WIDE + 16
        lengths = most, most, *[ROWS * pitch] * 3
        each = np.sum(own.length) * (4 + most) // 2 + 3 * np.sum(made) + len(inner[1]) * channels
        arguments = walk, outer_taps, inner, pieces, (rows, length, len(pieces), pitch), lengths
        scratch = scratch_bytes(lengths, ("int64", *[work] * 4))
        return arguments, tasks, pool.shared(max(rows, ROWS) * int(each), tasks), scratch

    def launches() -> Iterator[tuple[Any, ...]]:
        if not axis:
            yield launch(_table([(_ALONE, 0)], work), _plain_pieces(channels, step))
            return
        across, part = problem.data.steps[outer], max(MOST_TAPS // axis.width(problem.filter), 1)
        for lo in range(0, axis.count, part):
            inner = _table(
                [(axis.taps(problem.filter, lo, min(lo + part, axis.count)), across)], work
            )
            gap = float(min(abs(axis.slope), axis.extent) * abs(across))
            yield launch(inner, _resized_pieces(inner, lo, channels, step, gap))

    is_short = not axis or axis.count * axis.width(problem.filter) <= MOST_TAPS
    listed = functools.partial(iter, list(launches())) if is_short else launches

    def run(out: np.ndarray, data: np.ndarray) -> None:
        for arguments, tasks, own, scratch in listed():
            run_kernel(kernel, (out, data, *arguments), tasks, own, 1, scratch)

    return run, next(listed())[2]
