"""Fold a windowed call into axes, and cut those into tiles. Tiles depend on the shapes alone."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..._args.folding import Described, c_strides
from ..._args.windows import Window
from ..._loops.window_tiles import CLIPPED, RUN, UNFOLDED, Axis

# Starting a row costs as much as this many of its elements.
_ROW_COST = 64

_LARGEST_GROUP = 32

# Elements that lie apart are copied one by one, at about this many times a run's cost.
SPACED_COST = 4

# A tile grows to share the margin of a dilation up to this. A larger one would outgrow the cache.
_MOST_DILATION = 16

# Rows a multiple of this many cache lines long fall in the same few sets of the cache, which halves
# the speed down a column. A tile's rows are then made one line longer.
_CLASHING_LINES = 16


def plain_axis(extent: int, window: Window, results: int, counts_padding: bool) -> Axis:
    """Its steps are filled in by `folded`."""
    size, stride, dilation, before, after = window
    low, high = (-before, extent + after) if counts_padding else (0, extent)
    return Axis(extent, 0, low, high, results, 0, 1, size, stride, 1, dilation, before)


def has_window(axis: Axis) -> bool:
    is_plain = (axis.size, axis.stride, axis.before, axis.period) == (1, 1, 0, 0)
    return not is_plain or axis.results != axis.extent


def folded(data: Described, windows: dict[int, Axis]) -> list[Axis]:
    every = [windows.get(k) or plain_axis(n, Window(), n, False) for k, n in enumerate(data.shape)]
    result_steps, axes = c_strides([axis.results for axis in every]), list[Axis]()
    for axis, step, result_step in zip(every, data.steps, result_steps, strict=True):
        axis, n = axis._replace(step=step, result_step=result_step), axis.extent
        if has_window(axis):
            axes.append(axis)
        elif axes and not has_window(axes[-1]) and axes[-1].step == n * step:
            n *= axes[-1].extent
            axes[-1] = axis._replace(extent=n, high=n, results=n)
        elif n > 1:
            axes.append(axis)
    *outer, last = axes or [plain_axis(1, Window(), 1, False)._replace(result_step=1)]
    if outer and not has_window(last) and last.step == 1 and last.extent < _LARGEST_GROUP:
        return [*outer[:-1], outer[-1]._replace(group=last.extent)]
    return [*outer, last]


def covered_by(axis: Axis, windows: int) -> int:
    """The positions from the start of the first of these windows to the end of the last."""
    return (windows - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1


def cut(axis: Axis, taken: int) -> Axis:
    """In tiles of so many results. They leave out the gaps between taps, where those are most."""
    if not axis.size:
        return axis._replace(taken=taken, span=-(-taken * axis.stride // axis.parts) + 1)
    if axis.form == CLIPPED:
        return axis._replace(taken=taken, span=axis.extent)
    span = covered_by(axis, taken)
    if axis.size * taken * min(axis.stride, SPACED_COST) < span:
        return axis._replace(taken=taken, span=axis.size * taken, form=UNFOLDED)
    return axis._replace(taken=taken, span=span, form=RUN)


def in_tile(axis: Axis) -> Window:
    """The window as it lies among a tile's positions."""
    stride, dilation = (1, axis.taken) if axis.form == UNFOLDED else (axis.stride, axis.dilation)
    return Window(axis.size, stride, dilation)


def _span(axis: Axis, taken: int) -> int:
    return cut(axis, taken).span


def _margin(axis: Axis, taken: int) -> float:
    """How much more a tile reads along an axis than it would with no other beside it."""
    return max(_span(axis, taken) * axis.parts / (taken * axis.stride) - 1, 0)


def least_taken(axis: Axis) -> int:
    """Results enough to repay a tile's margin, if it has one."""
    reach = axis.size * axis.dilation // axis.stride
    return reach if axis.dilation <= _MOST_DILATION else axis.size


def tiled(
    axes: Sequence[Axis],
    budget: int,
    least: Callable[[Axis], int],
    row_cost: int = _ROW_COST,
    abreast: int = 1,
    line: int = 0,
) -> list[Axis]:
    """A tile grows where that saves most, from `least` results on.

    It stops at `budget` elements, or at four times that if it would waste much. Where rows
    are computed `abreast`, it takes whole sets of them. If a kernel walks down its columns, `line`
    is the elements in a cache line.
    """
    taken = [min(least(axis), axis.results) for axis in axes]

    def waste(k: int) -> float:
        rows = row_cost / (taken[k] * axes[k].group) if k == len(axes) - 1 else 0
        return _margin(axes[k], taken[k]) + rows + 1e-3 * k

    while growing := [k for k, axis in enumerate(axes) if taken[k] < axis.results]:
        k = max(growing, key=waste)
        if math.prod(map(_span, axes, taken)) * axes[-1].group >= budget * (
            1 + 3 * (waste(k) > 0.05)
        ):
            break
        taken[k] = min(taken[k] + -(-taken[k] // 2), axes[k].results)
    counts = [max(round(axis.results / n), 1) for axis, n in zip(axes, taken, strict=True)]
    taken = [-(-axis.results // count) for axis, count in zip(axes, counts, strict=True)]
    if len(axes) > 1 and abreast < taken[-2] < axes[-2].results:
        taken[-2] = min(round(taken[-2] / abreast) * abreast, axes[-2].results)
    if line and len(axes) > 1 and not has_window(axes[-1]):
        taken[-1] += line * (taken[-1] % (_CLASHING_LINES * line) == 0)
    leaps = c_strides([-(-axis.results // n) for axis, n in zip(axes, taken, strict=True)])
    return [cut(x, n)._replace(leap=leap) for x, n, leap in zip(axes, taken, leaps, strict=True)]


def offsets(extents: Sequence[int], steps: Sequence[int] | np.ndarray) -> np.ndarray:
    """Of each position of a box, in C order."""
    grid = np.zeros(1, np.int64)
    for n, step in zip(extents, steps, strict=True):
        grid = (grid[:, None] + np.arange(n) * step).reshape(-1)
    return grid


class Tiling:
    def __init__(self, axes: list[Axis], least_depth: int = 0) -> None:
        self.axes, self.table, group = axes, np.array(axes, np.int64), axes[-1].group
        self.count = axes[0].leap * -(-axes[0].results // axes[0].taken)
        self.filled = group * math.prod(axis.span for axis in axes)
        self.results = group * math.prod(axis.taken for axis in axes)
        self.depth = max([least_depth, *(k for k, x in enumerate(axes) if x.taken != x.results)])
        # The offsets of its rows, and three words for each piece of a row.
        last = axes[-1]
        pieces = 3 + max(last.high - last.low - last.extent, 0)
        pieces = last.span if last.form == UNFOLDED else min(last.span, pieces)
        self.words = math.prod(max(x.span, x.taken) for x in axes[:-1]) + 3 * (
            pieces if group == 1 or last.step == group else last.span
        )
