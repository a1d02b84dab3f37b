"""Medians of groups. Those of one size are gathered a tile at a time, as slices of an array."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._args.addressing import blocks
from ..._args.folding import Shape
from ..._runtime import pool
from ..._runtime.dispatch import Runner, rule
from ..gather import take
from ..map.operators import multiply
from ..order.quantiles import median
from ..order.sorting import argsort
from .labels import in_order
from .reducers import ReducerOptions
from .terms import GroupTerms

TILE_TERMS = 1 << 18  # They stay in cache from the gather to the medians.


def _tiles(sizes: np.ndarray, columns: Shape) -> Iterator[tuple[np.ndarray, int, Any]]:
    """Groups, their size, and a subscript of the columns."""
    by_size = argsort(sizes)
    for groups in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
        if size := int(sizes[groups[0]]):
            together = max(TILE_TERMS // (size * math.prod(columns)), 1)
            for first in range(0, len(groups), together):
                for part in blocks(columns, max(TILE_TERMS // size, 1)):
                    yield groups[first : first + together], size, part


class Medians(NamedTuple):
    terms: GroupTerms
    keys: np.ndarray  # Labels, or offsets if `groups` is None.
    groups: int | None
    options: ReducerOptions
    dtype: np.dtype

    @property
    def rank(self) -> int:
        return self.terms.data.ndim


@rule("group_median.tiles")
def _by_tiles(problem: Medians) -> Runner:
    work = 16 * problem.terms.length * problem.terms.columns
    return Runner(partial(_medians, problem, work), work)


def _medians(problem: Medians, work: int) -> np.ndarray:
    """Empty groups get NaN."""
    terms, keys, count, (skipna, _, _, cast), dtype = problem
    offsets, order = (keys, None) if count is None else in_order(keys, count)
    sizes = np.diff(offsets)
    result = np.full(terms.shape_with(len(sizes)), np.nan, dtype)
    data, out = np.moveaxis(terms.data, terms.axis, 0), np.moveaxis(result, terms.axis, 0)
    if terms.weights is not None:
        broadcast = np.broadcast_to(terms.weights, terms.shape_with(terms.length))
        weights = np.moveaxis(broadcast, terms.axis, 0)

    def reduce(groups: np.ndarray, size: int, part: Any) -> None:
        places = np.arange(size)[:, None] + offsets[groups]
        places, columns = places if order is None else take(order, places), (slice(None), *part)
        tile = take(
            data[columns], places if terms.indices is None else take(terms.indices, places), 0
        )
        if terms.weights is not None:
            tile = multiply(tile, take(weights[columns], places, 0))
        out[(groups, *part)] = median(tile if cast is None else tile.astype(cast), 0, skipna=skipna)

    if result.size:
        tasks = [(reduce, *tile) for tile in _tiles(sizes, data.shape[1:])]
        pool.run_tasks(pool.serially, tasks, pool.threads_for(work))
    return result
