"""Each result as a weighted sum of its window: `correlate`, and groups of few channels."""

import collections
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._args.folding import c_strides
from ..._args.windows import Window
from ..._lang.memory.edges import CONSTANT
from ..._lang.memory.products import ABREAST, LONGEST_RUN, lanes_for
from ..._lang.memory.scratch import scratch_bytes
from ..._loops.convolve import Direct, convolve_direct
from ..._loops.window_tiles import Axis
from ..._runtime import pool
from ..._runtime.dispatch import Runner
from ..copy import copy_into
from ..sharing import run_kernel
from ..window.tiles import Tiling, in_tile, least_taken, offsets, tiled
from .problem import Convolution, endless_axis

# A tile and its results stay in the nearest cache. Long rows matter more than a small margin.
TILE_BYTES, _ROW_COST = 1 << 12, 512

# Runs of taps that are summed by themselves before they join a total, which bounds its error.
_PART = 64


def _sets(axes: list[Axis], weight_steps: Sequence[int], lanes: int) -> tuple[np.ndarray, int]:
    """A tile's vectors in sets, each down a column or along a row; and the step within one."""
    *outer, last = axes
    steps, result_steps = (
        c_strides([getattr(x, n) for x in axes], last.group) for n in ("span", "taken")
    )
    length, taken = last.taken * last.group, [x.taken for x in outer]
    apart = in_tile(last).stride
    strides = [in_tile(x).stride * step for x, step in zip(outer, steps, strict=False)]
    columns = np.arange(0, length, lanes)
    has_rows = bool(outer) and not weight_steps[-2] and taken[-1] > 1
    is_down = weight_steps[-1] or (has_rows and (outer[-1].size > 1 or len(columns) < ABREAST))
    if is_down:  # Otherwise a row's last vector overruns into the next row, which comes later.
        columns = np.maximum(np.minimum(columns, length - lanes), 0)
    facts = (weight_steps, weight_steps[-1]), (strides, apart), (result_steps, 1)
    every = np.array(
        [offsets(taken, own[: len(taken)])[:, None] + columns * step for own, step in facts]
    )
    if is_down:
        every = every.reshape(3, -1, taken[-1], len(columns)).swapaxes(2, 3)
    margins = [(0, 0)] * (every.ndim - 1) + [(0, -every.shape[-1] % ABREAST)]
    nowhere = math.prod(taken) * length + lanes
    weights, sources, targets = np.pad(every, margins, constant_values=nowhere).reshape(
        3, -1, ABREAST
    )
    step = strides[-1] if is_down else lanes * apart
    return np.hstack([weights[:, :1], sources[:, :1], targets]), step


def _parts(taps: np.ndarray, gap: int, down: int) -> list[list[int]]:
    """As `tap_summer` reads them, but with their lengths in place of their ends."""
    left = {tap: (k + 1) * gap for k, tap in enumerate(taps.tolist())}
    runs = collections.defaultdict(list)
    for tap in sorted(left):
        own = itertools.takewhile(left.__contains__, range(tap, tap + LONGEST_RUN * down, down))
        if weights := [left.pop(each) for each in own]:
            runs[len(weights)].append([tap, *weights])
    cut = (
        (run, sum(own[k : k + _PART], []))
        for run, own in runs.items()
        for k in range(0, len(own), _PART)
    )
    return [[run, 2 + len(words), *words] for run, words in cut]


class DirectLaunch(NamedTuple):
    launch: Callable[..., None]
    work: int
    weights_read: int  # How many it may read.


def launcher(
    axes: list[Axis],
    weight_steps: Sequence[int],
    gap: int,
    mode: int,
    elements: tuple[str, str, str],
) -> DirectLaunch:
    """Make `launch(out, data, weights, margin)`.

    `weights` has a bias and then each tap's weight, `gap` apart, at a step along each axis.
    """
    lanes, has_channels = lanes_for(total := elements[1]), weight_steps[-1] == 1

    def least(axis: Axis) -> int:
        fewest = 2 * lanes if axis is axes[-1] else ABREAST if axis.size > 1 else 1
        return max(least_taken(axis), fewest)

    budget = TILE_BYTES // np.dtype(total).itemsize
    tiling = Tiling(tiled(axes, budget, least, _ROW_COST, ABREAST))
    steps = c_strides([x.span for x in tiling.axes], axes[-1].group)
    windows = list(map(in_tile, tiling.axes))
    gaps = [window.dilation * step for window, step in zip(windows, steps, strict=True)]
    taps = offsets([window.size for window in windows], gaps)
    (sets, down), apart = _sets(tiling.axes, weight_steps, lanes), windows[-1].stride
    parts = _parts(taps, gap, down)
    head = Direct(len(axes), tiling.depth, mode, down, apart, len(sets), len(parts))
    starts = np.cumsum([len(head) + len(axes) + sets.size + len(parts), *map(len, parts)])
    for part, end in zip(parts, starts[1:], strict=True):
        part[1] = end
    table = np.concatenate([head, weight_steps, sets.reshape(-1), starts[:-1], *parts])
    filled = tiling.filled + (ABREAST + LONGEST_RUN) * down + lanes * (apart + 1)
    lengths = tiling.words, filled, tiling.results + 2 * lanes
    scratch = scratch_bytes(lengths, ("int64", total, total))
    kernel = convolve_direct(*elements, apart if apart <= 2 else 0, has_channels)
    each = np.dtype(total).itemsize * (1.5 + len(taps) / 12)
    work = pool.shared(int(tiling.count * tiling.results * each), tiling.count)

    def launch(out: np.ndarray, data: np.ndarray, weights: np.ndarray, margin: np.ndarray) -> None:
        arguments = (out,), data, weights, margin, tiling.table, tiling.table, table, lengths
        run_kernel(kernel, arguments, tiling.count, work, 1, scratch)

    ends = (
        (x.results + -x.results % x.taken) * s
        for x, s in zip(tiling.axes, weight_steps, strict=True)
    )
    return DirectLaunch(launch, work, sum(ends) + (len(taps) + 1) * gap + lanes)


def build(problem: Convolution) -> Runner:
    (batch, groups, channels, *extents), steps = problem.data.shape, problem.data.steps
    total, many, taps = problem.total, problem.channels, problem.taps
    spatial = list(map(endless_axis, extents, steps[3:], problem.windows, problem.counts))
    images = endless_axis(batch, steps[0], Window(), batch)
    own = endless_axis(groups, steps[1], Window(), groups)
    across = problem.is_last and channels == many == 1 and groups >= lanes_for(total)
    if across:
        axes, weight_steps, gap = [images, *spatial, own], [0] * (1 + len(spatial)) + [1], groups
    else:  # Each result channel reads its group again, and takes the group's channels as taps.
        again = endless_axis(many, 0, Window(), many)
        summed = endless_axis(channels, steps[2], Window(channels), 1)
        axes, gap = [images, own, again, summed, *spatial], 1
        weight_steps = [0, many * (taps + 1), taps + 1, *[0] * (1 + len(spatial))]
    shape = [axis.results for axis in axes]
    axes = [x._replace(result_step=step) for x, step in zip(axes, c_strides(shape), strict=True)]
    elements = problem.data.dtype.name, total, problem.dtype.name
    launch, work, room = launcher(axes, weight_steps, gap, CONSTANT, elements)

    def run(out: np.ndarray, data: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> None:
        packed = np.zeros(room, total)
        rows = packed[: groups * many * (taps + 1)].reshape(
            (taps + 1, -1) if across else (-1, taps + 1)
        )
        rows = rows.T if across else rows
        rows[:, 0], rows[:, 1:] = np.ravel(bias), weights.reshape(-1, taps)
        if across or not problem.is_last or groups * many == 1:
            launch(out, data, packed, np.zeros(1, total))
        else:
            first = np.empty((batch, groups * many, *problem.counts), out.dtype)
            launch(first, data, packed, np.zeros(1, total))
            copy_into(out.reshape(batch, *problem.counts, -1), np.moveaxis(first, 1, -1))

    return Runner(run, work)
