"""Dispatch rules for windows. A rule's `run(outs, data)` fills the tuple of results."""

import functools
import math
from collections.abc import Callable

import numpy as np

from ..._args.folding import c_strides
from ..._lang.memory.moves import per_line
from ..._loops.window_merges import merge_windows
from ..._loops.window_ranks import Lines, rank_windows
from ..._loops.window_tiles import CLIPPED, Axis
from ..._runtime.dispatch import Runner, rule
from . import rows, transposed
from .problem import Windows
from .tiles import Tiling, has_window, least_taken, offsets, tiled

# A tile's states take about this much, so that all its parts stay in the second-level cache.
TILE_BYTES = 1 << 16

# A network is compiled for each size, so it needs this many results. Beyond this many terms in each
# lane, a sweep of the window in order costs more than a heap's sift ("rolling median of 101").
NETWORK_RESULTS, MOST_NETWORK_TERMS, MOST_SORTED_EACH = 1 << 16, 49, 100

_WINDOWS_IN_LINE = 6  # A line spends one window's length on its start.


def _repeats(axis: Axis) -> np.ndarray:
    """How often each term of a window counts, beyond once."""
    more = np.zeros(axis.size, np.int64)
    more[: axis.period] = axis.more_first
    more[-1] += axis.more_last
    return more


def _weights(axes: list[Axis], along: int) -> np.ndarray:
    """As `Lines` lists them."""
    line = axes[along]
    own = np.repeat([line.more_first, line.more_last, 1], [line.period, 1, line.size])
    others = (1 + _repeats(axis) for k, axis in enumerate(axes) if k != along)
    return functools.reduce(np.multiply.outer, others, own).reshape(-1)


def _ranked(problem: Windows, method: str, along: int, least: Callable[[Axis], int]) -> Runner:
    statistics, lanes, is_network = problem.statistics, problem.lanes, method == "network"
    tiling = Tiling(
        tiled(problem.axes, 2 * TILE_BYTES // np.dtype(statistics.terms).itemsize, least)
    )
    group, sizes = problem.axes[-1].group, [axis.size for axis in problem.axes] + [1]
    taken = [axis.taken for axis in tiling.axes] + [group]
    steps, result_steps = c_strides([x.span for x in tiling.axes] + [group]), c_strides(taken)
    length, size, counts = taken[along], sizes[along], [*taken[:along], 1, *taken[along + 1 :]]
    if is_network:
        length, size, counts[-1] = length * group, 1, 1
    else:
        sizes[along] = 1
    starts, targets = offsets(counts, steps), offsets(counts, result_steps)
    if method == "sorting":  # Too few lines to fill the lanes are cut up. The last cut overlaps.
        cuts = max(min(lanes // len(starts), length // size), 1)
        firsts = np.minimum(np.arange(cuts) * (piece := -(-length // cuts)), length - piece)
        length, many = piece, -(-cuts * len(starts) // lanes) * lanes
        starts = np.resize(firsts[:, None] * steps[along] + starts, many)
        targets = np.resize(firsts[:, None] * result_steps[along] + targets, many)
    cross = offsets(sizes, steps)
    own = Lines(len(starts), length, steps[along], result_steps[along], size, len(cross))
    terms, element, lists = problem.terms, statistics.terms, [starts, targets, cross]
    if method == "weighted":
        lists.append(_weights(problem.axes, along))
        own, terms = own._replace(period=problem.axes[along].period), len(lists[-1])
    each = lanes if method in ("network", "sorting") else 2
    scratch = [(tiling.filled + lanes, element), (tiling.results + lanes, "float64")]
    scratch += [((terms + 1) * each, element), (3 * terms, "int64")]
    kernel = rank_windows(
        method, problem.dtype.name, element, *statistics.results, terms * is_network
    )
    return problem.launch(kernel, tiling, scratch, np.concatenate([own, *lists]), 64)


def _along_lines(problem: Windows, method: str) -> Runner:
    """Lines follow the window's longest side, whose cross-section is the smallest."""
    along = max(range(problem.rank), key=lambda k: problem.axes[k].size)
    chosen, last = problem.axes[along], problem.axes[-1]
    wanted = problem.lanes if method == "sorting" else 1
    is_wide = last is not chosen and last.results * last.group >= wanted

    def least(axis: Axis) -> int:
        if axis is chosen:
            return _WINDOWS_IN_LINE * axis.size * (1 if is_wide else -(-wanted // last.group))
        return wanted if axis is last else 1

    return _ranked(problem, method, along, least)


rule("window.transposed", when=transposed.suits)(transposed.build)


def _suits_a_network(problem: Windows) -> bool:
    is_median = problem.is_ranked and problem.number == 0.5 and not problem.is_cut_short
    return (
        is_median and 1 < problem.terms <= MOST_NETWORK_TERMS and problem.results >= NETWORK_RESULTS
    )


@rule("window.network", when=_suits_a_network)
def _network(problem: Windows) -> Runner:
    return _ranked(problem, "network", problem.rank - 1, lambda _: 1)


def _suits_sorting(problem: Windows) -> bool:
    is_short = problem.terms <= MOST_SORTED_EACH * problem.lanes
    return problem.is_ranked and is_short and not problem.is_cut_short


@rule("window.sorting", when=_suits_sorting)
def _sorting(problem: Windows) -> Runner:
    return _along_lines(problem, "sorting")


@rule("window.heaps", when=lambda problem: problem.is_ranked)
def _heaps(problem: Windows) -> Runner:
    return _along_lines(problem, "weighted" if problem.is_cut_short else "heaps")


rule("window.rows", when=rows.as_planes)(rows.build)


@rule("window.merges")
def _merges(problem: Windows) -> Runner:
    statistics, lanes = problem.statistics, problem.lanes
    elements, state = list(statistics.fields.values()), problem.state_bytes

    def least(axis: Axis) -> int:
        if axis.period or axis.form == CLIPPED:  # Each of its tiles needs the whole axis.
            return axis.results
        return max(least_taken(axis), lanes * (axis is problem.axes[-1]), 1)

    line = min(map(per_line, elements))
    tiling = Tiling(tiled(problem.axes, TILE_BYTES // state, least, line=line))
    # Each pass gives no more than the first, and may reach a position or a few vectors further.
    first = next((axis for axis in tiling.axes if has_window(axis)), tiling.axes[0])
    largest = math.prod(max(axis.span, axis.taken) for axis in tiling.axes) * tiling.axes[-1].group
    beyond = largest // math.prod(
        max(x.span, x.taken) for x in tiling.axes[: tiling.axes.index(first) + 1]
    )
    slack, given = 8 * lanes + beyond, largest // max(first.span, first.taken) * first.taken
    places = tiling.filled, largest + slack, largest + given + 2 * slack
    scratch = [(places[2] + given + slack, each) for each in elements]
    kernel = merge_windows(statistics, problem.dtype.name, problem.is_cut_short)
    return problem.launch(kernel, tiling, scratch, places, state)
