"""Softmax and the norms, each as one record that every loop reads.

A result is `(value(term - centre) - shift) * factor`, where the centre, the shift and the factor
follow from the state of an aggregation over the slice. A loop that has a slice in cache builds that
state as it goes. Any other runs the aggregation first.
"""

import functools
from typing import Any, NamedTuple

from ..._runtime.compiler import Function, inlined, named
from ..hints import Scalar
from ..maths.exponentials import LIFT
from ..maths.numba_types import scalar_operation
from .aggregations import Aggregation, State
from .statistics import SQUARES, log_sum_exp, variance

_log1p, _rsqrt = map(scalar_operation, ("log1p", "rsqrt"))


class Recipe(NamedTuple):
    statistics: Aggregation  # The first field of its state is the centre.
    centre: str | None  # How a loop finds that: "max", "mean", or None for zero.
    value: str  # An operation.
    scaling: Any  # From the state and epsilon, to the shift and the factor.
    sums_values: bool = False  # Whether the values serve as moments, `LIFT` times too large.


# In these two, `state[0] - state[0]` makes a slice NaN if its greatest term is infinite.
@inlined
def _over_total(state: State, epsilon: float) -> tuple[Scalar, ...]:
    return 0.0, (state[0] - state[0] + 1 / LIFT) / (state[1] + 1)


@inlined
def _less_logarithm(state: State, epsilon: float) -> tuple[Scalar, ...]:
    return state[0] - state[0] + _log1p(state[1]), 1.0


@inlined
def _to_unit_scale(state: State, epsilon: float) -> tuple[Scalar, ...]:
    """The shift is what the centre lacks of the mean, which may lie between two floats."""
    return state[1], _rsqrt(state[2] / state[3] + epsilon)


RECIPES = {
    "softmax": Recipe(log_sum_exp(), "max", "lifted_exp", _over_total, sums_values=True),
    "log_softmax": Recipe(log_sum_exp(), "max", "positive", _less_logarithm),
    "standardise": Recipe(variance(0.0, False, False), "mean", "positive", _to_unit_scale),
    "rms": Recipe(SQUARES, None, "positive", _to_unit_scale),
}


@functools.cache
def in_cache(name: str) -> tuple[Function, Function]:
    """Make the two steps of a loop that has a slice in cache and knows its centre.

    `weigh(term, centre)` gives the value and two moments. From the sums of those,
    `scaling(count, centre, first, second, epsilon)` gives the shift and the factor.
    """
    statistics, _, operation, from_state, sums_values = RECIPES[name]
    summary: Any = statistics.summary
    value_of, moments, state_of = scalar_operation(operation), summary.moments, summary.state
    unit = 1 / LIFT if sums_values else 1.0

    def weigh(term: Scalar, centre: Scalar) -> tuple[Scalar, tuple[Scalar, ...]]:
        value = value_of(term - centre)
        return value, (0.0, value) if sums_values else moments(term, centre)

    def scaling(
        count: int, centre: Scalar, first: float, second: float, epsilon: float
    ) -> tuple[Scalar, ...]:
        return from_state(state_of((), count, centre, first, second * unit), epsilon)

    return inlined(named(weigh, name)), inlined(named(scaling, name))
