"""Restate a `scatter_nd` that speaks a logical layout in terms of the stored axes."""

from typing import NamedTuple

import numpy as np

from ..._args import layouts
from ..._args.addressing import by_coordinates, resolve
from ..._args.axes import require_broadcast
from ..._args.layouts import Layout
from ..layout import relayout


class LayoutNames(NamedTuple):
    logical: str | None
    data: str | None
    updates: str | None


class Restated(NamedTuple):
    """A plain `scatter_nd` into `data.transpose(order)`."""

    order: list[int]
    indices: np.ndarray
    updates: np.ndarray
    index_axis: int
    bounds: str


def restate(
    shape: tuple[int, ...],
    indices: np.ndarray,
    updates: np.ndarray,
    index_axis: int,
    bounds: str,
    names: LayoutNames,
) -> Restated:
    if names.logical is None:
        raise ValueError("data_layout and updates_layout need layout, the order the indices speak")
    logical = layouts.parse(names.logical, "layout")
    if logical.factors:
        raise ValueError(f"layout is {logical.text!r}; indices speak whole axes, with no sub-axis")
    stored = logical if names.data is None else layouts.parse(names.data, "data_layout")
    layouts.require_same_axes(logical, stored)
    extents = stored.extents(shape, "data")
    addressing = by_coordinates(
        tuple(extents[c] for c in logical.letters), indices.shape, index_axis, 0
    )
    count = len(addressing.indexed)
    whole, expected = logical.letters[count:], list(addressing.shape)

    if names.updates is not None:
        given = layouts.parse(names.updates, "updates_layout")
        updates = _without_padding(
            relayout(updates, given, logical, "updates"), given, logical, expected
        )
    elif updates.ndim == len(logical.letters) and not stored.factors:
        updates = relayout(updates, stored, logical, "updates")
    for back in range(1, min(len(whole), updates.ndim) + 1):
        # Updates that end inside the last block give the axis's true extent.
        short = expected[-back] - updates.shape[-back]
        if updates.shape[-back] > 1 and 0 < short < stored.factors.get(whole[-back], 1):
            expected[-back] -= short
    require_broadcast(updates.shape, tuple(expected), "updates")
    if not stored.factors:
        order = [stored.letters.index(letter) for letter in logical.letters]
        return Restated(order, indices, updates, index_axis, bounds)

    # Whole axes up to the last split one become coordinates too.
    spelled = max((k + 1 for k, c in enumerate(whole) if c in stored.factors), default=0)
    positions = tuple(expected[: len(expected) - len(whole) + spelled])
    coordinates = [
        resolve(index, axis, extents[logical.letters[axis]], bounds).reshape(
            index.shape + (1,) * spelled
        )
        for axis, index in enumerate(addressing.coordinates(indices))
    ]
    coordinates += np.indices(positions[len(positions) - spelled :], sparse=True)
    physical: dict[str, np.ndarray] = {}
    for capital, coordinate in zip(logical.letters, coordinates, strict=False):
        physical[capital] = coordinate
        if capital in stored.factors:
            physical[capital], physical[capital.lower()] = divmod(
                coordinate, stored.factors[capital]
            )
    stacked = np.stack([np.broadcast_to(c, positions) for c in physical.values()])
    order = [stored.letters.index(letter) for letter in (*physical, *whole[spelled:])]
    return Restated(order, stacked, updates, 0, "drop")


def _without_padding(
    updates: np.ndarray, given: Layout, logical: Layout, expected: list[int]
) -> np.ndarray:
    for back in range(1, min(updates.ndim, len(expected)) + 1):
        if (
            0
            < updates.shape[-back] - expected[-back]
            < given.factors.get(logical.letters[-back], 1)
        ):
            updates = updates.swapaxes(-back, 0)[: expected[-back]].swapaxes(-back, 0)
    return updates
