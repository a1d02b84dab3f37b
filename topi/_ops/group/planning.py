"""One pass over terms, for any number of reducers."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._args.dtypes import element_name
from ..._args.folding import Shape, require_countable
from ..._lang.reductions.tallies import Tally, tallying
from ..._lang.reductions.terms import Term
from ..._runtime.dispatch import EMPTY, Route, choose, memoised
from . import rules as _rules  # noqa: F401  (registers the dispatch rules)
from .grouping import Grouping
from .labels import extremes_of, require_below, sorted_offsets
from .reducers import TallyPlan, fills_of, require_defaults
from .terms import DescribedTerms, GroupTerms, along

# Sorted labels are read as runs if there are this many, and this many for each group
# (`python -m bench sweep`).
LEAST_SORTED_LABELS, _LEAST_RUN = 1 << 15, 32

_NO_INDICES = np.empty(0, np.int64)


class _GroupPlan(NamedTuple):
    route: Route
    shape: Shape  # Of the result.
    leap: int


@memoised
def _plan(
    terms: DescribedTerms, term: Term, tally: Tally, groups: int, label: str | None
) -> _GroupPlan:
    data = terms.operands[0]
    require_countable(math.prod(shape := along(data.shape, terms.axis, groups)))
    if 0 in shape:
        return _GroupPlan(Route(EMPTY, data.dtype, 0, lambda *_: False), shape, 0)
    if terms.length < 2**31 and not tally.partial:  # Dask goes on adding to a partial count.
        tally = tally._replace(counter="int32")
    return _GroupPlan(
        choose("group", Grouping(terms, term, tally, groups, label)), shape, terms.leap
    )


def plan_pass(
    terms: GroupTerms,
    keys: np.ndarray,
    groups: int | None,
    reducers: TallyPlan,
    fill_value: object,
) -> tuple[Route, Callable[[], tuple[np.ndarray, ...]]]:
    """`keys` are labels below `groups`, or with None checked offsets. Any indices are checked."""
    label = None if groups is None else element_name(keys.dtype)
    groups = len(keys) - 1 if groups is None else groups
    has_runs = label and len(keys) >= max(LEAST_SORTED_LABELS, _LEAST_RUN * groups)
    if has_runs and (offsets := sorted_offsets(keys, groups)) is not None:
        keys, label = offsets, None
    fills, tally = fills_of(reducers, fill_value), reducers.tally
    route, shape, leap = _plan(terms.described(), reducers.term, tally, groups, label)
    dtypes = (tallying(tally).reducer.record,) if tally.partial else reducers.dtypes
    if label and 0 in shape:
        require_below(extremes_of(keys).greatest, groups)
    arrays = terms.operands, _NO_INDICES if terms.indices is None else terms.indices, leap

    def run() -> tuple[np.ndarray, ...]:
        outs = tuple([np.empty(shape, dtype) for dtype in dtypes])
        if route.run(outs, fills, arrays, keys) and fill_value is None:
            require_defaults(reducers)
        return outs

    return route, run
