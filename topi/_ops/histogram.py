"""Histograms, for `topi.numpy`. Nearly even edges let a bin be computed, and not searched for."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._args.arrays import as_operand
from .._loops.histogram import fill_bins
from .._runtime import pool
from .._runtime.calls import Call, by_rule
from .._runtime.dispatch import Runner, rule
from .copy import contiguous

# Chunks have totals of their own, and depend on the sizes alone ("histogram").
_LEAST_CHUNK, _MOST_CHUNKS = 1 << 17, 32
_WIDEST_MARGIN, _MOST_BINS = 0.25, 1 << 26


@np.errstate(all="ignore")
def _margin(edges: np.ndarray) -> float:
    """How far from its place among even edges one lies, in bins, with room for rounding."""
    places = (edges - edges[0]) * ((len(edges) - 1) / (edges[-1] - edges[0]))
    return float(abs(places - np.arange(len(edges))).max()) + len(edges) * 2.0**-50


class Histogram(NamedTuple):
    samples: Sequence[np.ndarray]
    edges: list[np.ndarray]
    margins: list[float]
    weights: np.ndarray | None

    @property
    def dtype(self) -> np.dtype:
        return self.samples[0].dtype

    @property
    def rank(self) -> int:
        return len(self.samples)


def plan_histogram(
    samples: Sequence[np.ndarray], edges: Sequence[np.ndarray], weights: np.ndarray | None
) -> Call[np.ndarray] | None:
    """All are flat. The last bin includes its upper edge. None unless the edges are nearly even."""
    edges = [np.array(own, np.float64) for own in edges]
    margins, bins = list(map(_margin, edges)), math.prod(len(own) - 1 for own in edges)
    if not all(margin < _WIDEST_MARGIN for margin in margins) or bins > _MOST_BINS:
        return None
    return by_rule("histogram", Histogram(samples, edges, margins, weights))


@rule("histogram.even")
def _by_scaling(histogram: Histogram) -> Runner:
    samples, edges, margins, weights = histogram
    count, shape = len(samples[0]), [len(own) - 1 for own in edges]
    bins, work = math.prod(shape), 8 * count * len(samples)

    def run() -> np.ndarray:
        dtype = np.result_type(*samples)
        operands = [as_operand(own.astype(dtype, copy=False), "a") for own in samples]
        steps = [own.strides[0] // own.itemsize for own in operands]
        axes = tuple(zip(operands, steps, edges, shape, margins, strict=True))
        weight = None if weights is None else weights.dtype.name
        kernel = fill_bins(dtype.name, len(axes), set(steps) == {1}, weight)
        shares = pool.ranges(count, min(-(-count // max(_LEAST_CHUNK, 8 * bins)), _MOST_CHUNKS))
        parts = pool.tables_apart(len(shares), 1 + bins, float if weight else np.int64)
        parts[...] = 0
        terms = parts[0] if weights is None else contiguous(weights)
        tasks = [(own, axes, terms, *share) for own, share in zip(parts, shares, strict=True)]
        pool.run_tasks(kernel.call, tasks, pool.threads_for(work))
        return functools.reduce(np.add, parts)[1:].reshape(shape)

    return Runner(run, work)
