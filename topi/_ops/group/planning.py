"""One pass over terms, for any number of reducers."""

from typing import Any

import numpy as np

from ..._args.folding import require_countable
from ..._lang.tallies import tallying
from ..._runtime.calls import Call
from ..._runtime.dispatch import Route
from .labels import require_below, sorted_offsets, survey
from .reducers import Reducers, fills_of, require_defaults
from .rows import plan_grouping
from .terms import Terms

# Sorted labels are read as runs if there are this many, and this many for each group
# (`python -m bench sweep`).
LEAST_SORTED_LABELS, _LEAST_RUN = 1 << 12, 32

_NO_INDICES = np.empty(0, np.int64)


def plan_pass(
    terms: Terms, keys: np.ndarray, groups: int | None, reducers: Reducers, fill_value: Any
) -> Call[tuple[np.ndarray, ...]]:
    """`keys` are labels below `groups`, or with None checked offsets. Any indices are checked."""
    label = None if groups is None else keys.dtype.name
    groups = len(keys) - 1 if groups is None else groups
    require_countable(groups * terms.columns)
    has_runs = label and len(keys) >= max(LEAST_SORTED_LABELS, _LEAST_RUN * groups)
    if has_runs and (offsets := sorted_offsets(keys, groups)) is not None:
        keys, label = offsets, None
    fills, tally, layout = fills_of(reducers, fill_value), reducers.tally, terms.layout()
    dtypes = (tallying(tally).reducer.record,) if tally.partial else reducers.dtypes
    shape = terms.shape_with(groups)
    if 0 in shape:
        require_below(survey(keys).greatest if label else -1, groups)
        route = Route("group.empty", terms.data.dtype, 0, lambda *_: False)
    else:
        route = plan_grouping(layout, reducers.term, tally, groups, label)
    arrays = terms.operands, _NO_INDICES if terms.indices is None else terms.indices, layout.leap

    def run() -> tuple[np.ndarray, ...]:
        outs = tuple([np.empty(shape, dtype) for dtype in dtypes])
        if route.run(outs, fills, arrays, keys) and fill_value is None:
            require_defaults(reducers)
        return outs

    return route, run
