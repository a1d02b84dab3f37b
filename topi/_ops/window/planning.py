"""From a call's windows to its route."""

from typing import Any

import numpy as np

from ..._args.folding import Described, Shape, describe, require_countable
from ..._lang.memory.edges import MODES
from ..._lang.reductions.windows import Statistics
from ..._loops.window_tiles import Axis
from ..._runtime.calls import Call
from ..._runtime.dispatch import EMPTY, Route, choose, memoised
from ..results import deliver, workspace
from .rules import Windows
from .tiles import folded

# A float32 sum this short along each axis needs no wider total.
_LONGEST_NARROW_SUM = 32


def total_of(terms: np.dtype, axes: Any) -> str:
    if terms.kind in "biu":
        return "uint64" if terms.kind == "u" else "int64"
    is_short = all(0 < axis.size <= _LONGEST_NARROW_SUM and not axis.period for axis in axes)
    return "float32" if is_short and terms.itemsize <= 4 else "float64"


def count_of(terms: int) -> str:
    return "int32" if terms < 2**31 - 1 else "int64"


@memoised
def _route(
    data: Described, statistics: Statistics, windows: Any, mode: str, *numbers: Any
) -> Route:
    axes = folded(data, dict(windows))
    return choose("window", Windows(data.dtype, statistics, axes, MODES.index(mode), *numbers))


def plan_windows(
    data: np.ndarray,
    windows: dict[int, Axis],
    statistics: Statistics,
    dtypes: list[np.dtype],
    mode: str,
    least: int,
    number: float,
    out: Any,
) -> Call[tuple[np.ndarray, ...]]:
    shape: Shape = tuple(
        windows[k].results if k in windows else n for k, n in enumerate(data.shape)
    )
    require_countable(int(np.prod(shape, dtype=object)))
    route = Route(EMPTY, data.dtype, 0, lambda *_: None)
    if 0 not in shape:
        route = _route(describe(data), statistics, tuple(windows.items()), mode, least, number)
    outs = tuple([workspace(out, shape, dtype, data) for dtype in dtypes])

    def run() -> tuple[np.ndarray, ...]:
        route.run(outs, data)
        return tuple([deliver(each, out) for each in outs])

    return route, run
