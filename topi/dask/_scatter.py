"""`scatter_nd`: updates reach their chunks through a butterfly of merges.

Each stage merges `FAN_IN` batches and splits them `FAN_IN` ways, so P chunks of updates reach T
chunks of data in O((P + T) log) tasks, not P * T.
"""

from __future__ import annotations

import math
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from .._args.addressing import BOUNDS, REDUCTIONS, as_indices, by_coordinates
from .._args.axes import as_choice, as_integer, require_broadcast
from .._args.dtypes import cast_into
from .._args.hints import Bounds, ScatterReduction
from ._batches import ScatterTarget, apply, collect, route
from ._graph import (
    FAN_IN,
    Key,
    TaskGraph,
    as_lazy,
    block_key,
    blocks_of,
    conform,
    finest,
    in_groups,
    require_known_chunks,
    starts_of,
)


def _routed(graph: TaskGraph, batches: list[Key], target: ScatterTarget, chunks: int) -> list[Key]:
    """One batch for each chunk of the target.

    Splitting by residue, and not by range, deals sorted indices evenly over every stage.
    """
    lanes, modulus = [batches], 1
    while modulus < chunks or len(lanes[0]) > 1:
        finer = modulus * FAN_IN if modulus < chunks else modulus
        lanes = [
            [
                graph.task(route, *group, target=target, residue=residue, modulus=finer)
                for group in in_groups(lanes[residue % modulus])
            ]
            for residue in range(min(finer, chunks))
        ]
        modulus = finer
    return [batch for (batch,) in lanes]


def scatter_nd(
    data: Any,
    indices: Any,
    updates: ArrayLike,
    mode: ScatterReduction = "update",
    *,
    index_axis: int = 0,
    include_self: bool = True,
    bounds: Bounds = "raise",
) -> Any:
    """Do `topi.scatter_nd`, lazily.

    Parameters
    ----------
    data, indices, updates : dask array or array_like
        As for `topi.scatter_nd`, chunked in any way.
    mode, index_axis, include_self, bounds
        As for `topi.scatter_nd`.

    Returns
    -------
    dask array
        `data` with the updates.

    Raises
    ------
    IndexError
        When it is computed, if a coordinate is outside its axis and `bounds` is "raise".
    ValueError
        If the shapes do not agree, or chunks have unknown sizes.

    Examples
    --------
    >>> ids = da.arange(900, chunks=100) % 3
    >>> topi.dask.scatter_nd(da.zeros(4, chunks=2), ids[None], 0.5, "add").compute()
    array([150., 150., 150.,   0.])
    """
    mode = REDUCTIONS[as_choice(mode, "mode", REDUCTIONS)]
    bounds, include_self = as_choice(bounds, "bounds", BOUNDS), bool(include_self)
    data = as_lazy(data, "data")
    if isinstance(indices, da.Array):
        as_indices(np.empty(0, indices.dtype))
    indices = as_lazy(indices if isinstance(indices, da.Array) else as_indices(indices), "indices")
    if isinstance(updates, da.Array):
        cast_into(np.empty(0, updates.dtype), data.dtype, "updates")
    else:
        updates = cast_into(updates, data.dtype, "updates")
    updates = as_lazy(updates, "updates")
    for name, array in {"data": data, "indices": indices, "updates": updates}.items():
        require_known_chunks(array, name)
    addressing = by_coordinates(data.shape, indices.shape, as_integer(index_axis, "index_axis"), 0)
    require_broadcast(updates.shape, addressing.shape, "updates")

    indices, count = da.moveaxis(indices, index_axis, 0), len(addressing.indexed)
    spanned = (*indices.chunks[1:], *data.chunks[count:])
    given = ((),) * (len(spanned) - updates.ndim) + updates.chunks
    shared = [finest(n, pair) for n, *pair in zip(addressing.shape, spanned, given, strict=True)]
    positions, rest = shared[: indices.ndim - 1], shared[indices.ndim - 1 :]
    indexed = [finest(data.shape[k], [data.chunks[k]]) for k in range(count)]
    data, updates = conform(data, indexed + rest), conform(updates, shared)
    indices = conform(indices, [(count,), *positions])
    largest = max(math.prod(map(max, indexed)), 1)
    target = ScatterTarget(
        [np.array(each) for each in starts_of(indexed)], largest, data.dtype, mode, include_self
    )

    graph = TaskGraph("scatter-", (data, indices, updates), mode, include_self, bounds)
    starts = starts_of(positions)
    results = {}
    chunks = blocks_of(indexed)
    for column in blocks_of(rest):
        batches = [
            graph.task(
                collect,
                (indices.name, 0, *block),
                block_key(updates, block + column),
                target=target,
                bounds=bounds,
                rest=tuple(each[k] for each, k in zip(rest, column, strict=True)),
                corner=[each[k] for each, k in zip(starts, block, strict=True)],
                whole=indices.shape[1:],
            )
            for block in blocks_of(positions)
        ]
        for block, batch in zip(chunks, _routed(graph, batches, target, len(chunks)), strict=True):
            results[block + column] = graph.task(
                apply, (data.name, *block, *column), batch, target=target
            )
    return graph.array(results, data.chunks, data.dtype)
