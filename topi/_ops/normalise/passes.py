"""Slices that do not fit the cache: one pass aggregates them, and a map writes the results."""

from typing import Any

import numpy as np

from ..._args.folding import Described, Shape, c_ordered
from ..._lang.maths.expression import Expression, ExpressionBuilder
from ..._lang.reductions.recipes import RECIPES
from ..._lang.reductions.states import Reducer, reducer_for
from ..._lang.reductions.terms import plain_term
from ..._loops.normalise import Normalising, scalings
from ..._runtime.dispatch import Run
from ..map.rules import plan_map
from ..reduce.planning import plan_job
from ..sharing import run_kernel


def scalings_of(
    recipe: str, reducer: Reducer, states: np.ndarray, element: str, epsilon: float = 0.0
) -> tuple[np.ndarray, ...]:
    """The centres, shifts and factors of an array of states."""
    outs = tuple(np.empty(states.shape, element) for _ in range(3))
    kernel = scalings(recipe, reducer, element)
    run_kernel(kernel, (outs, states, epsilon), states.size, states.nbytes // 2)
    return outs


def _results(how: Normalising) -> Expression:
    """Of (data, centres, shifts, factors, gamma, beta)."""
    arrays = how.data, *[how.statistic] * 3, how.working, how.working
    builder = ExpressionBuilder()

    def step(operation: str, *arguments: int) -> int:
        return builder.step(operation, how.statistic, *arguments)

    x, centre, shift, factor, gamma, beta = [
        builder.cast(builder.array(element), how.statistic) for element in arrays
    ]
    value = step(RECIPES[how.recipe].value, step("subtract", x, centre))
    scaled = step("multiply", step("subtract", value, shift), factor)
    result = step("add", step("multiply", scaled, gamma), beta)
    return builder.expression([builder.cast(result, how.result)])


def by_passes(
    how: Normalising, axes: Shape, data: Described, *scales: Described
) -> tuple[Run, int]:
    statistics, terms = RECIPES[how.recipe].statistics, np.dtype(how.statistic)
    job = plan_job(statistics, plain_term(how.data, terms.name), [data], axes, True, partial=True)
    reducer, each_slice = reducer_for(statistics, terms), c_ordered(job.shape, terms)
    last = plan_map(_results(how), data.shape, (data, *[each_slice] * 3, *scales))

    def run(out: Any, data: Any, gamma: Any, beta: Any, epsilon: float) -> None:
        found = scalings_of(how.recipe, reducer, job.run((data,)), terms.name, epsilon)
        last.run((data, *found, gamma, beta), (out,))

    return run, max(job.route.work, last.work)
