"""Histograms, for `topi.numpy`: number the bins of a block in cache, and tally those labels."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._loops.bins import number_bins
from ..._runtime import pool
from ..._runtime.calls import Call
from ..._runtime.dispatch import Route
from ..copy import contiguous
from . import group_reduce

HISTOGRAM_BLOCK = 1 << 18  # ("histogram")
_WIDEST_MARGIN, _MOST_BINS = 0.25, 1 << 26


@np.errstate(all="ignore")
def _margin(edges: np.ndarray) -> float:
    """How far from its place among even edges one lies, in bins, with room for rounding."""
    places = (edges - edges[0]) * ((len(edges) - 1) / (edges[-1] - edges[0]))
    return float(abs(places - np.arange(len(edges))).max()) + len(edges) * 2.0**-50


def plan_histogram(
    samples: Sequence[np.ndarray], edges: Sequence[np.ndarray], weights: np.ndarray | None
) -> Call[np.ndarray] | None:
    """All are flat. The last bin includes its upper edge. None unless the edges are nearly even."""
    edges, count = [np.array(own, np.float64) for own in edges], len(samples[0])
    margins, shape = list(map(_margin, edges)), [len(own) - 1 for own in edges]
    bins, work = math.prod(shape), 8 * count * len(samples)
    if not all(margin < _WIDEST_MARGIN for margin in margins) or bins > _MOST_BINS:
        return None

    def tally(lo: int, hi: int) -> Any:
        labels = np.empty(hi - lo, np.int32)
        for k, sample in enumerate(samples):
            number = number_bins(sample.dtype.name).call
            number(
                labels, contiguous(sample[lo:hi]), edges[k], shape[k], margins[k], k == 0, hi - lo
            )
        if weights is None:
            return group_reduce(labels, labels, "count", num_groups=bins)
        return group_reduce(weights[lo:hi], labels, num_groups=bins, dtype=np.float64)

    def run() -> np.ndarray:
        shares = pool.ranges(count, -(-count // max(HISTOGRAM_BLOCK, 8 * bins)))
        tasks = [(tally, *share) for share in shares]
        parts = pool.run_tasks(pool.serially, tasks, pool.threads_for(work))
        return functools.reduce(np.add, parts).reshape(shape)

    return Route("group.histogram", samples[0].dtype, len(samples), run, work), run
