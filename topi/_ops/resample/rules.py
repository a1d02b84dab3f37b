"""The dispatch rules of `resize`: a copy where pixels only repeat, and weighted taps elsewhere."""

import math

import numpy as np

from ..._args.dtypes import is_real
from ..._args.folding import c_ordered, c_strides, describe
from ..._loops.resample import WIDE
from ..._runtime.dispatch import Runner, choose, rule
from ..copy import copier, copy_route
from ..gather import clipped_take_route
from . import rows
from .positions import Filter
from .problem import Resize

# A gather moves a pixel at a time. That repays narrow ones only in a small result.
_LEAST_PIXEL_BYTES, _MOST_NARROW_PIXELS = 8, 4096
_WIDEST_GAP = 8  # A row is read with its gaps, unless they make it this many times longer.


def has_kernel(given: np.dtype, dtype: np.dtype, how: Filter) -> bool:
    if how.radius or given != dtype:
        return is_real(given) and is_real(dtype)
    return dtype.itemsize in (1, 2, 4, 8) and not dtype.hasobject and dtype.kind != "T"


def _repeats(problem: Resize) -> bool:
    axes = problem.resized.values()
    return problem.is_moved and all(axis.repeats(problem.filter) for axis in axes)


@rule("resize.repeated", when=_repeats)
def _repeated(problem: Resize) -> Runner:
    """A copy of a broadcast view."""
    axes = zip(problem.shape, problem.data.shape, problem.data.strides, strict=True)
    shape, strides = zip(
        *(pair for m, n, step in axes for pair in ((n, step), (m // n, 0))), strict=True
    )
    route = copy_route(shape, c_strides(shape, problem.dtype.itemsize), strides, problem.dtype)
    return Runner(route.run, route.work)


def _suits_a_gather(problem: Resize) -> bool:
    first, last = min(problem.resized, default=0), max(problem.resized, default=0) + 1
    (shape, strides, dtype), pixels = problem.data, math.prod(problem.shape[first:last])
    is_wide = math.prod(shape[last:]) * dtype.itemsize >= _LEAST_PIXEL_BYTES
    is_small = bool(problem.resized) and math.prod(problem.shape[:last]) <= _MOST_NARROW_PIXELS
    return (
        problem.is_moved
        and (is_wide or is_small)
        and pixels <= rows.MOST_TAPS
        and strides == c_strides(shape, dtype.itemsize)
    )


@rule("resize.taken", when=_suits_a_gather)
def _taken(problem: Resize) -> Runner:
    """Each pixel is a row of a table."""
    first, last, shape = min(problem.resized), max(problem.resized) + 1, problem.data.shape
    places = [
        axis.taps(problem.filter, 0, axis.size).indices[:, 0] if axis else np.arange(n)
        for axis, n in zip(problem.axes[first:last], shape[first:last], strict=True)
    ]
    pixels = np.ravel_multi_index(np.ix_(*places), shape[first:last]).reshape(-1)
    table = tuple(map(math.prod, (shape[:first], shape[first:last], shape[last:])))
    route = clipped_take_route(c_ordered(table, problem.dtype), describe(pixels), 1)
    taken = table[0], len(pixels), table[2]

    def run(out: np.ndarray, data: np.ndarray) -> None:
        route.run(data.reshape(table), pixels, out.reshape(taken))

    return Runner(run, route.work)


def _has_many_axes(problem: Resize) -> bool:
    return len(problem.resized) - problem.split()[1] > 2


@rule("resize.stages", when=_has_many_axes)
def _stages(problem: Resize) -> Runner:
    """Two axes go first, into sums that are not yet rounded. They are those that shrink most."""
    resized, work = problem.resized, problem.elements.sums
    chosen = sorted(resized, key=lambda k: resized[k].size / resized[k].extent)[:2]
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

    return Runner(run, max(route.work for route in routes))


def _has_scattered_rows(problem: Resize) -> bool:
    outer, is_resized, (*others, (channels, (step,))) = problem.split()
    if not is_resized:
        return abs(step) > _WIDEST_GAP or bool(others and channels < WIDE)
    across = problem.data.steps[outer] * (problem.data.shape[outer] > 1)
    return bool(others) or max(abs(across), abs(step) * channels) > _WIDEST_GAP * channels


@rule("resize.copied", when=_has_scattered_rows)
def _copied(problem: Resize) -> Runner:
    (copy, work), (shape, _, dtype) = copier(problem.data), problem.data
    route = choose("resize", problem._replace(data=c_ordered(shape, dtype)))
    return Runner(lambda out, data: route.run(out, copy(data)), max(work, route.work))


rule("resize.rows")(rows.build)
