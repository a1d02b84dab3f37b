"""`group_reduce`: tally each chunk into states, then merge those along the axis in a tree."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._args.axes import as_integer, one_axis
from .._args.hints import GroupReducer
from .._lang.reductions.tallies import tallying
from .._ops.group.labels import as_group_count, as_vector
from .._ops.group.planning import plan_pass
from .._ops.group.reducers import (
    TallyPlan,
    as_names,
    as_options,
    fills_of,
    plan_tally,
    require_defaults,
    require_room_for_nan,
)
from .._ops.group.tables import finish_into
from .._ops.group.terms import along, as_terms
from .._ops.reduce.states import merged
from ._graph import TaskGraph, as_lazy, blocks_of, conform, finest, require_known_chunks, starts_of


def _tally(
    data: ArrayLike, labels: ArrayLike, *, axis: int, groups: int, start: int, reducers: TallyPlan
) -> np.ndarray:
    terms, vector = as_terms(data, axis), as_vector(labels, "labels")
    _, run = plan_pass(terms, vector, groups, reducers.of_states(), None)
    (states,) = run()
    for field in tallying(reducers.tally).positions:
        states[f"f{field}"] += start
    return states


def _merge(*states: np.ndarray, reducers: TallyPlan) -> np.ndarray:
    reducer = tallying(reducers.tally).reducer
    return merged(reducer, np.array(list(states), reducer.record)).copy()


def _finish(
    states: np.ndarray, *, reducers: TallyPlan, fills: Any, is_filled: bool
) -> tuple[np.ndarray, ...]:
    outs = tuple(np.empty(states.shape, dtype) for dtype in reducers.dtypes)
    met_empty = finish_into(outs, fills, reducers.tally, np.ascontiguousarray(states)[None])
    if met_empty and not is_filled:
        require_defaults(reducers)
    return outs


def _pick(results: tuple[np.ndarray, ...], *, place: int) -> np.ndarray:
    return results[place]


def group_reduce(
    data: ArrayLike,
    labels: Any,
    reducer: GroupReducer = "sum",
    *,
    num_groups: int,
    axis: int = 0,
    skipna: bool = False,
    fill_value: ArrayLike | None = None,
    ddof: float = 0,
    dtype: DTypeLike | None = None,
) -> Any:
    """Do `topi.group_reduce`, lazily.

    Parameters
    ----------
    data, labels : dask array or array_like
        As for `topi.group_reduce`, chunked in any way. The dtype must be a compiled one.
    reducer : str or tuple of str
        Any but "median".
    num_groups : int
        It is required, since the labels are not looked at beforehand.
    axis, skipna, fill_value, ddof, dtype
        As for `topi.group_reduce`.

    Returns
    -------
    dask array or tuple of dask arrays
        One for each reducer, with one chunk along the groups.

    Raises
    ------
    IndexError
        When it is computed, if a label is `num_groups` or more.
    ValueError
        If the lengths differ, or chunks have unknown sizes.

    Examples
    --------
    >>> x = da.arange(100, chunks=30)
    >>> topi.dask.group_reduce(x, x % 2, num_groups=2).compute()
    array([2450, 2500])
    """
    names, options = as_names(reducer), as_options(skipna, fill_value, ddof, dtype)
    groups = as_group_count(as_integer(num_groups, "num_groups")) or 0
    lazy = isinstance(labels, da.Array)
    checked = as_vector(np.empty((0,) * labels.ndim, labels.dtype) if lazy else labels, "labels")
    data, labels = as_lazy(data, "data"), as_lazy(labels if lazy else checked, "labels")
    for name, array in {"data": data, "labels": labels}.items():
        require_known_chunks(array, name)
    axis = one_axis(axis, data.ndim)
    if len(labels) != data.shape[axis]:
        raise ValueError(
            f"labels has length {len(labels)}; axis {axis} of data has length {data.shape[axis]}"
        )
    if "median" in names:
        raise ValueError(
            "a median cannot be merged from chunks; use topi.group_reduce in map_blocks"
        )
    if not names:
        return ()
    require_room_for_nan((data,), options)
    if (reducers := plan_tally(names, (data,), options)) is None:
        raise TypeError(
            f"data has dtype {data.dtype}, whose {reducer} cannot be merged from chunks"
        )
    # Copied, since the caller may change an array before the tasks run.
    fills, is_filled = tuple(map(np.copy, fills_of(reducers, fill_value))), fill_value is not None
    # The labels are the lighter, so they take the data's chunks.
    chunks = [finest(n, [own]) for n, own in zip(data.shape, data.chunks, strict=True)]
    data, labels = conform(data, chunks), conform(labels, [chunks[axis]])
    filling = is_filled, [fill.tobytes() for fill in fills]  # A repr would round them.
    graph = TaskGraph("group-", (data, labels), repr(reducers.tally), groups, axis, filling)
    result_chunks, finished = [*chunks[:axis], (groups,), *chunks[axis + 1 :]], {}
    for block in blocks_of(result_chunks):
        tallies = [
            graph.task(
                _tally,
                (data.name, *along(block, axis, k)),
                (labels.name, k),
                axis=axis,
                groups=groups,
                start=start,
                reducers=reducers,
            )
            for k, start in enumerate(starts_of(chunks)[axis][:-1])
        ]
        states = graph.tree(_merge, tallies, reducers=reducers)
        finished[block] = graph.task(
            _finish, states, reducers=reducers, fills=fills, is_filled=is_filled
        )
    results = tuple(
        graph.array(
            {block: graph.task(_pick, key, place=k) for block, key in finished.items()},
            result_chunks,
            own,
        )
        for k, own in enumerate(reducers.dtypes)
    )
    return results[0] if isinstance(reducer, str) else results
