"""Labels, offsets and indices: their checks, and the order that labels give."""

from typing import Any, NamedTuple

import numpy as np

from ..._args.addressing import as_indices, require_inside
from ..._args.axes import as_integer
from ..._args.dtypes import element_name
from ..._lang.memory.keys import INT64_MAX, key_type
from ..._loops.bounds import extremes
from ..._runtime import pool
from ..._runtime.dispatch import Runner, rule
from ...reference._group import GroupIndices
from ..copy import contiguous
from ..order.words import count_sort

# Labels may imply a result of this many elements, or this many groups for each of themselves.
MOST_IMPLIED_RESULTS, _MOST_GROUPS_PER_LABEL = 1 << 27, 16

_SAMPLED_LABELS = 64
_INT64 = np.dtype(np.int64)


class Extremes(NamedTuple):
    least: int
    greatest: int
    falls: bool


def extremes_of(integers: np.ndarray) -> Extremes:
    if not len(integers):
        return Extremes(0, -1, False)
    look = extremes(element_name(integers.dtype)).call
    threads = pool.threads_for(integers.nbytes // 2)
    if threads == 1:
        return Extremes(*look(integers, 0, len(integers)))
    tasks = [(integers, *share) for share in pool.ranges(len(integers), threads)]
    least, greatest, falls = zip(*pool.run_tasks(look, tasks, threads), strict=True)
    return Extremes(min(least), max(greatest), any(falls))


def as_vector(integers: Any, name: str, error: type[Exception] = IndexError) -> np.ndarray:
    """Contiguous integers, which all fit int64."""
    vector = as_indices(integers, name)
    if vector.ndim != 1:
        raise ValueError(f"{name} has shape {vector.shape}; it must be 1-D")
    if vector.itemsize == 8 and vector.dtype.kind == "u":
        if (greatest := vector.max(initial=0)) > INT64_MAX:
            raise error(f"{name} holds {greatest}, which exceeds int64")
        vector = vector.view(np.int64)
    return contiguous(vector)


def as_group_count(num_groups: int | None) -> int | None:
    if num_groups is not None and (num_groups := as_integer(num_groups, "num_groups")) < 0:
        raise ValueError(f"num_groups is {num_groups}; it cannot be negative")
    return num_groups


def require_below(greatest: int, groups: int) -> None:
    if greatest >= groups:
        raise IndexError(f"labels holds {greatest}; with num_groups={groups} it must be below that")


def implied_groups(labels: np.ndarray, columns: int) -> int:
    groups = max(extremes_of(labels).greatest + 1, 0)
    many = groups * max(columns, 1) > MOST_IMPLIED_RESULTS
    if many and groups > _MOST_GROUPS_PER_LABEL * len(labels):
        raise ValueError(
            f"labels holds {groups - 1}, which makes that many groups for {len(labels)} labels. "
            "Number them with topi.unique(labels).inverse_indices, or else pass num_groups"
        )
    return groups


def checked_offsets(offsets: np.ndarray, length: int) -> np.ndarray:
    if not len(offsets):
        raise ValueError("offsets is empty; it needs one more entry than there are segments")
    least, greatest, falls = extremes_of(offsets := offsets.astype(_INT64, copy=False))
    if least < 0 or greatest > length:
        bad = least if least < 0 else greatest
        raise ValueError(f"offsets holds {bad}; with {length} terms it must be from 0 to {length}")
    if falls:
        at = int(np.argmax(offsets[1:] < offsets[:-1]))
        raise ValueError(
            f"offsets falls from {offsets[at]} to {offsets[at + 1]}, at entry {at + 1}"
        )
    return offsets


def checked_indices(indices: np.ndarray, axis: int, extent: int) -> np.ndarray:
    """As int64, with none negative."""
    least, greatest, _ = extremes_of(indices := indices.astype(_INT64, copy=False))
    if least < 0 or greatest >= extent:
        require_inside(indices, axis, extent)
        return indices % extent
    return indices


def sorted_offsets(labels: np.ndarray, groups: int) -> np.ndarray | None:
    """Where each group starts, if the labels never fall."""
    sample = labels[:: len(labels) // _SAMPLED_LABELS + 1]
    if (sample[1:] < sample[:-1]).any() or (found := extremes_of(labels)).falls:
        return None
    require_below(found.greatest, groups)
    offsets, used = np.full(groups + 1, len(labels)), max(found.greatest + 1, 0)
    offsets[:used] = labels.searchsorted(np.arange(used, dtype=labels.dtype))
    return offsets


def in_order(labels: np.ndarray, groups: int) -> GroupIndices:
    """`order` goes on past the last offset, with the positions that are in no group."""
    offsets, order = np.zeros(groups + 1, np.int64), np.empty(len(labels), np.int64)
    if len(labels):
        offsets[1:] = count_sort(order, labels, key_type(labels.dtype, True), 0, groups + 1)[:-1]
    if offsets[-1] < len(labels):
        require_below(extremes_of(labels).greatest, groups)
    return GroupIndices(offsets, order)


class Labels(NamedTuple):
    labels: np.ndarray
    groups: int | None
    dtype: np.dtype
    rank: int = 1


@rule("group_indices.counted")
def _counted(problem: Labels) -> Runner:
    labels, groups = problem[:2]

    def run() -> GroupIndices:
        offsets, order = in_order(labels, implied_groups(labels, 1) if groups is None else groups)
        return GroupIndices(offsets, order[: offsets[-1]])

    return Runner(run, 16 * len(labels))
