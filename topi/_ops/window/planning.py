"""From a call's windows to its route. Pooling and `rolling` both end here."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._args.folding import Described, Shape, require_countable
from ..._args.hints import Out
from ..._lang.memory.edges import MODES
from ..._lang.reductions.windows import Statistics
from ..._runtime.calls import Call
from ..._runtime.dispatch import EMPTY, Route, choose, memoised
from ..results import deliver, workspace
from . import rules as _rules  # noqa: F401  (registers the dispatch rules)
from .problem import Windows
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


class WindowPass(NamedTuple):
    """A route, and the results that it fills."""

    route: Route
    shape: Shape
    dtypes: list[np.dtype]

    def on(self, data: np.ndarray, out: Out) -> Call[tuple[np.ndarray, ...]]:
        outs = tuple([workspace(out, self.shape, dtype, data) for dtype in self.dtypes])

        def run() -> tuple[np.ndarray, ...]:
            self.route.run(outs, data)
            return tuple([deliver(each, out) for each in outs])

        return self.route, run


@memoised
def plan_windows(
    data: Described, axes: Any, statistics: Statistics, mode: str, least: int, number: float
) -> WindowPass:
    """`axes` are pairs of an axis's number and its `Axis`."""
    windows, route = dict(axes), Route(EMPTY, data.dtype, 0, lambda *_: None)
    shape = tuple(windows[k].results if k in windows else n for k, n in enumerate(data.shape))
    require_countable(math.prod(shape))
    if 0 not in shape:
        own = folded(data, windows), MODES.index(mode), least, number
        route = choose("window", Windows(data.dtype, statistics, *own))
    return WindowPass(route, shape, list(map(np.dtype, statistics.results)))
