"""Slices that do not fit the cache: one pass aggregates them, and a map writes the results."""

import numpy as np

from ..._args.folding import Described, Shape, c_ordered, describe
from ..._lang.maths.expression import ExpressionBuilder, MapExpression
from ..._lang.reductions.recipes import RECIPES
from ..._lang.reductions.states import Reducer, reducer_for
from ..._lang.reductions.terms import plain_term
from ..._loops.normalise import Normalising, scalings
from ..._loops.normalise_extremes import RESCALING, TINY, USUAL_FACTORS
from ..._runtime.dispatch import Runner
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


def _results(how: Normalising) -> MapExpression:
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


def _extremes(factors: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """Each scale that some slices need, and which they are."""
    low, high = USUAL_FACTORS["float64"]
    both = (1 / RESCALING, ~(factors > low)), (RESCALING, factors >= high)
    return [(scale, is_wanted) for scale, is_wanted in both if is_wanted.any()]


def by_passes(
    how: Normalising, axes: Shape, data: Described, *scales: Described, rescales: bool = True
) -> Runner:
    statistics, terms = RECIPES[how.recipe].statistics, np.dtype(how.statistic)
    job = plan_job(statistics, plain_term(how.data, terms.name), [data], axes, True, partial=True)
    reducer, each_slice = reducer_for(statistics, terms), c_ordered(job.shape, terms)
    last = plan_map(_results(how), data.shape, (data, *[each_slice] * 3, *scales))

    # Narrower data cannot leave the range of float64, in which all of this is worked out.
    may_be_extreme = how.data == "float64" and RECIPES[how.recipe].centre != "max"

    def run(
        out: np.ndarray, data: np.ndarray, gamma: np.ndarray, beta: np.ndarray, epsilon: float
    ) -> None:
        found = scalings_of(how.recipe, reducer, job.run((data,)), terms.name, epsilon)
        redone = []  # Before anything is written, since `out` may be the data.
        for scale, is_wanted in _extremes(found[2]) if may_be_extreme and rescales else ():
            with np.errstate(all="ignore"):
                scaled, results = data * scale, np.empty(out.shape)
            again = by_passes(how, axes, describe(scaled), *scales, rescales=False).run
            again(results, scaled, gamma, beta, epsilon * scale * scale + TINY * (epsilon > 0))
            redone.append((results, is_wanted))
        last.run((data, *found, gamma, beta), (out,))
        for results, is_wanted in redone:
            np.copyto(out, results, where=is_wanted)

    return Runner(run, max(job.route.work, last.work))
