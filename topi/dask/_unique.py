"""`unique`: tally each chunk, then merge the tallies in a tree."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import reference
from .._args.arrays import as_array
from .._args.dtypes import is_half, is_movable
from .._args.hints import ScatterReduction
from .._ops.scatter import scatter_elements
from .._ops.unique import distinct
from .._ops.unique.survey import Groups, Wanted
from ._graph import TaskGraph, as_lazy, blocks_of, global_positions, require_known_chunks, starts_of


class UniqueTally(NamedTuple):
    values: np.ndarray
    firsts: Any  # None unless wanted, as are the counts.
    counts: Any


def _distinct(chunk: Any, wanted: Wanted) -> tuple[np.ndarray, Groups]:
    chunk = as_array(chunk, "x")
    if is_movable(chunk.dtype):
        return distinct(chunk, None, wanted)
    values, *groups = reference.unique(chunk.reshape(-1), True, True)
    return values, Groups(*groups)


def _tally(chunk: np.ndarray, counting: bool, corner: Any, whole: tuple[int, ...]) -> UniqueTally:
    values, groups = _distinct(chunk, Wanted(True, corner is not None, False, counting))
    firsts = (
        None if corner is None else global_positions(groups.firsts, np.shape(chunk), corner, whole)
    )
    return UniqueTally(values, firsts, groups.counts if counting else None)


def _merge(*tallies: UniqueTally) -> UniqueTally:
    every, *columns = zip(*tallies, strict=True)
    values, groups = _distinct(np.concatenate(every), Wanted(True, False, True, False))
    blank = np.empty(len(values), np.int64)
    reductions: tuple[ScatterReduction, ...] = "min", "add"
    firsts, counts = (
        None
        if column[0] is None
        else scatter_elements(
            blank, groups.inverse, np.concatenate(column), 0, how, include_self=False
        )
        for column, how in zip(columns, reductions, strict=True)
    )
    return UniqueTally(values, firsts, counts)


def _field(tally: UniqueTally, name: str) -> np.ndarray:
    return getattr(tally, name)


def _places(chunk: Any, values: np.ndarray) -> np.ndarray:
    own, groups = _distinct(chunk, Wanted(True, False, True, False))
    if is_half(values.dtype) or values.dtype.kind == "T":  # NumPy's own compare stops at a NUL.
        values, own = (
            each.astype("f4" if is_half(each.dtype) else object) for each in (values, own)
        )
    places = np.where(own == own, values.searchsorted(own), len(values) - 1)  # NaN is last.
    return places.take(groups.inverse).reshape(np.shape(chunk))


def unique(
    x: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> Any:
    """Find the sorted distinct elements, lazily, as `numpy.unique` does.

    They must fit in one worker's memory, a few times over.

    Parameters
    ----------
    x : dask array or array_like
        The elements.
    return_index : bool
        Whether to give where each first occurs.
    return_inverse : bool
        Whether to give each element's place among them.
    return_counts : bool
        Whether to give how often each occurs.

    Returns
    -------
    dask array or tuple of dask arrays
        The values, and then whatever else was asked for.

    Raises
    ------
    ValueError
        If `return_index` is given with chunks of unknown size.

    Examples
    --------
    >>> ids = da.arange(1_000_000, chunks=100_000) % 3
    >>> dask.compute(*topi.dask.unique(ids, return_counts=True))
    (array([0, 1, 2]), array([333334, 333333, 333333]))
    """
    x = as_lazy(x, "x")
    flags = bool(return_index), bool(return_inverse), bool(return_counts)
    if return_index:
        require_known_chunks(x, "x")
    graph, starts, tallies = TaskGraph("unique", [x], flags), starts_of(x.chunks), []
    for block in blocks_of(x.chunks):
        corner = [each[k] for each, k in zip(starts, block, strict=True)] if return_index else None
        options = {"counting": bool(return_counts), "corner": corner, "whole": x.shape}
        tallies.append(graph.task(_tally, (x.name, *block), **options))
    total, index = graph.tree(_merge, tallies), np.dtype(np.int64)

    def column(key: tuple[str, int], dtype: np.dtype) -> Any:
        return graph.array({(0,): key}, [(np.nan,)], dtype)

    values = graph.task(_field, total, name="values")
    results = [column(values, x.dtype)]
    if return_index:
        results.append(column(graph.task(_field, total, name="firsts"), index))
    if return_inverse:
        places = {b: graph.task(_places, (x.name, *b), values) for b in blocks_of(x.chunks)}
        results.append(graph.array(places, x.chunks, index))
    if return_counts:
        results.append(column(graph.task(_field, total, name="counts"), index))
    return tuple(results) if len(results) > 1 else results[0]
