"""Groups and segments, one at a time."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import GroupReducer
from . import _nn, _order, _reduce, _statistics
from ._arrays import bound, is_half, read, read_indices, scalar

_IDENTITIES = {"sum": 0, "prod": 1, "any": False, "all": True, "logsumexp": -np.inf}
_IDENTITIES |= {"argmin": -1, "argmax": -1}
_NAMES = [*_IDENTITIES, *"mean min max count var std first last median".split()]


class GroupIndices(NamedTuple):
    """Group `k` has the positions `order[offsets[k]:offsets[k + 1]]`, ascending."""

    offsets: np.ndarray
    order: np.ndarray


def _vector(integers: Any) -> list[int]:
    if read_indices(integers).ndim != 1:
        raise ValueError("labels, offsets and indices must be 1-D")
    return read_indices(integers).tolist()


def _members(
    labels: ArrayLike, num_groups: int | None, length: int | None = None
) -> list[list[int]]:
    labels = _vector(labels)
    groups = max([-1, *labels]) + 1 if num_groups is None else num_groups
    if length not in (None, len(labels)) or not 0 <= groups <= 2**27:
        raise ValueError(f"{len(labels)} labels and {groups} groups do not fit")
    members: list[list[int]] = [[] for _ in range(groups)]
    for position, label in enumerate(labels):
        if label >= 0:
            members[label].append(position)
    return members


def group_indices(labels: ArrayLike, num_groups: int | None = None) -> GroupIndices:
    members = _members(labels, num_groups)
    order = np.array([position for own in members for position in own], np.int64)
    return GroupIndices(np.cumsum([0, *map(len, members)], dtype=np.int64), order)


def _terms(data: ArrayLike, axis: int, indices: Any, weights: ArrayLike | None) -> np.ndarray:
    """With the axis last."""
    data = read(data)
    axis = normalize_axis_index(axis, data.ndim)
    terms = np.moveaxis(data, axis, -1)
    if indices is not None:
        _vector(indices)
        terms = terms[..., bound(read_indices(indices), data.shape[axis], "raise")]
    if weights is None:
        return terms
    weights = read(weights)
    if weights.ndim not in (1, data.ndim):
        raise ValueError("weights must be 1-D, or have the data's rank")
    weights = weights if weights.ndim == 1 else np.moveaxis(weights, axis, -1)
    return terms * np.broadcast_to(weights, terms.shape)


def _of_rows(
    name: str, rows: np.ndarray, skipna: bool, ddof: float, dtype: DTypeLike | None
) -> np.ndarray:
    """Rows with no terms give anything."""
    present = rows == rows if skipna else np.ones(rows.shape, bool)
    if name in ("first", "last", "min", "max", "median", "logsumexp") and dtype is not None:
        rows = rows.astype(dtype)
    if name in ("first", "last"):
        places = np.where(
            present, np.arange(rows.shape[1]), rows.shape[1] - 1 if name == "first" else 0
        )
        return rows[np.arange(len(rows)), places.min(1) if name == "first" else places.max(1)]
    if name in ("any", "all"):
        return getattr(np, name)(np.where(present, rows.astype(bool), name == "all"), 1)
    if name == "logsumexp":
        terms, result = _nn.as_precise(rows)
        return _nn.rounded(_statistics.logsumexp(np.where(present, terms, -np.inf), 1), result)
    if name in ("argmin", "argmax"):
        rows = np.where(present.any(1, keepdims=True), rows, np.zeros((), rows.dtype))
    options: dict[str, Any] = {"skipna": skipna}
    if name in ("sum", "prod", "mean", "var", "std"):
        options |= {"dtype": dtype, "ddof": ddof} if name in ("var", "std") else {"dtype": dtype}
    home = _order if name == "median" else _statistics if name in ("var", "std") else _reduce
    return getattr(home, name)(rows, 1, **options)


def _one_reducer(
    name: str,
    rows: np.ndarray,
    members: list[list[int]],
    skipna: bool,
    fill_value: float | None,
    ddof: float,
    dtype: DTypeLike | None,
) -> np.ndarray:
    if name not in _NAMES:
        raise ValueError(f"unknown reducer {name!r}")
    if skipna and dtype is not None and np.dtype(dtype).kind in "biu" and rows.dtype.kind in "fcV":
        raise TypeError("with skipna, dtype must be able to hold NaN")
    counts = np.zeros((len(rows), len(members)), np.int64)
    for group, own in enumerate(members):
        counts[:, group] = (rows[:, own] == rows[:, own]).sum(1) if skipna else len(own)
    if name == "count":
        return counts
    example = _of_rows(name, np.ones((1, 1), rows.dtype), skipna, ddof, dtype)
    result = np.zeros(counts.shape, example.dtype)
    for group, own in enumerate(members):
        if own and len(rows):
            found = _of_rows(name, rows[:, own], skipna, ddof, dtype)
            result[:, group] = np.array(own)[found] if name.startswith("arg") else found
    if fill_value is not None:
        result[counts == 0] = scalar(fill_value, result.dtype)
    elif name in _IDENTITIES:
        result[counts == 0] = _IDENTITIES[name]
    elif result.dtype.kind in "fcmMO" or is_half(result.dtype):
        result[counts == 0] = "NaT" if result.dtype.kind in "mM" else np.nan
    elif not counts.all():
        raise ValueError(f"a group has no terms, and {result.dtype} has no NaN; pass fill_value")
    return result


@np.errstate(all="ignore")
def _reduced(terms: np.ndarray, members: Any, reducer: Any, axis: int, *options: Any) -> Any:
    if isinstance(reducer, tuple | list):
        return tuple(_reduced(terms, members, name, axis, *options) for name in reducer)
    rows = terms.reshape(np.prod(terms.shape[:-1], dtype=int), terms.shape[-1])
    result = _one_reducer(reducer, rows, members, *options)
    return np.moveaxis(result.reshape(*terms.shape[:-1], len(members)), -1, axis).copy()


def group_reduce(
    data: ArrayLike,
    labels: ArrayLike,
    reducer: GroupReducer = "sum",
    *,
    num_groups: int | None = None,
    axis: int = 0,
    indices: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: Any = None,
    ddof: float = 0,
    dtype: Any = None,
) -> np.ndarray:
    terms = _terms(data, axis, indices, weights)
    members = _members(labels, num_groups, terms.shape[-1])
    return _reduced(terms, members, reducer, axis, skipna, fill_value, ddof, dtype)


def segment_reduce(
    data: ArrayLike,
    offsets: ArrayLike,
    reducer: GroupReducer = "sum",
    *,
    axis: int = 0,
    indices: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    skipna: bool = False,
    fill_value: Any = None,
    ddof: float = 0,
    dtype: Any = None,
) -> np.ndarray:
    terms, cuts = _terms(data, axis, indices, weights), _vector(offsets)
    if not cuts or cuts != sorted(cuts) or cuts[0] < 0 or cuts[-1] > terms.shape[-1]:
        raise ValueError("offsets must rise, within the axis")
    members = [list(range(start, stop)) for start, stop in zip(cuts, cuts[1:], strict=False)]
    return _reduced(terms, members, reducer, axis, skipna, fill_value, ddof, dtype)


def group_softmax(
    data: ArrayLike, labels: ArrayLike, *, num_groups: int | None = None, axis: int = 0
) -> np.ndarray:
    terms = _terms(data, axis, None, None)
    result = np.full(terms.shape, np.nan, _nn.as_precise(terms)[1])
    for own in _members(labels, num_groups, terms.shape[-1]):
        result[..., own] = _nn.softmax(terms[..., own])
    return np.moveaxis(result, -1, axis).copy()
