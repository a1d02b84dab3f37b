"""One pass over terms, for any number of reducers."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._args.dtypes import element_name
from ..._args.folding import Shape, require_countable
from ..._lang.reductions.tallies import Tally, tallying
from ..._lang.reductions.terms import Term
from ..._runtime.calls import Call, bound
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

Arrays = tuple[np.ndarray, ...]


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


def _pass_of(
    plan: _GroupPlan, reducers: TallyPlan, fill_value: object
) -> Callable[[Arrays, np.ndarray, np.ndarray], Arrays]:
    """Make `run(operands, indices, keys)`, which holds none of a call's arrays."""
    (route, shape, leap), fills, tally = plan, fills_of(reducers, fill_value), reducers.tally
    dtypes = (tallying(tally).reducer.record,) if tally.partial else reducers.dtypes

    def run(operands: Arrays, indices: np.ndarray, keys: np.ndarray) -> Arrays:
        outs = tuple([np.empty(shape, dtype) for dtype in dtypes])
        if route.run(outs, fills, (operands, indices, leap), keys) and fill_value is None:
            require_defaults(reducers)
        return outs

    return run


def plan_small_pass(
    terms: GroupTerms, labels: np.ndarray, groups: int, reducers: TallyPlan, fill_value: object
) -> Call[np.ndarray] | None:
    """A `repeatable` call of one reducer on plain terms. None if the labels need a look first."""
    if len(labels) >= LEAST_SORTED_LABELS or not (groups and terms.data.size):
        return None
    plan = _plan(
        terms.described(), reducers.term, reducers.tally, groups, element_name(labels.dtype)
    )
    run = _pass_of(plan, reducers, fill_value)
    return plan.route, bound(lambda x: run(x[:1], _NO_INDICES, x[1])[0], (terms.data, labels))


def plan_pass(
    terms: GroupTerms,
    keys: np.ndarray,
    groups: int | None,
    reducers: TallyPlan,
    fill_value: object,
) -> tuple[Route, Callable[[], Arrays]]:
    """`keys` are labels below `groups`, or with None checked offsets. Any indices are checked."""
    label = None if groups is None else element_name(keys.dtype)
    groups = len(keys) - 1 if groups is None else groups
    has_runs = label and len(keys) >= max(LEAST_SORTED_LABELS, _LEAST_RUN * groups)
    if has_runs and (offsets := sorted_offsets(keys, groups)) is not None:
        keys, label = offsets, None
    plan = _plan(terms.described(), reducers.term, reducers.tally, groups, label)
    run = _pass_of(plan, reducers, fill_value)
    if label and 0 in plan.shape:
        require_below(extremes_of(keys).greatest, groups)
    indices = _NO_INDICES if terms.indices is None else terms.indices
    return plan.route, partial(run, terms.operands, indices, keys)
