"""A scatter in place whose coordinates are separate arrays that broadcast together."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._args.addressing import blocks, by_coordinates, require_inside, stacked
from ..._args.arrays import apart_from, as_operand
from ..._args.axes import common_shape, require_broadcast
from ..._runtime.calls import Call
from .planning import method, scatter_into


def scatter_apart(
    target: np.ndarray, coordinates: Sequence[np.ndarray], updates: np.ndarray, combiner: str
) -> Call[None]:
    """Kernels read coordinates from one array, so they are stacked, a block at a time."""
    how = method(by_coordinates, (0, 0), combiner)
    if len(coordinates) == 1:
        return scatter_into(target, None, as_operand(coordinates[0], "indices")[None], updates, how)
    positions = common_shape([each.shape for each in coordinates])
    shape = by_coordinates(target.shape, (len(coordinates), *positions), 0, 0).shape
    require_broadcast(updates.shape, shape, "updates")
    broadcast = [np.broadcast_to(apart_from(target, each), positions) for each in coordinates]
    updates, parts = np.broadcast_to(apart_from(target, updates), shape), list(blocks(positions))

    def plan(part: Any) -> Call[None]:
        return scatter_into(target, None, stacked(broadcast, part), updates[part], how)

    route, run_first = plan(parts[0])

    def run() -> None:
        for axis, each in enumerate(broadcast if len(parts) > 1 else ()):
            require_inside(each, axis, target.shape[axis])
        run_first()
        for part in parts[1:]:
            plan(part)[1]()

    return route, run
