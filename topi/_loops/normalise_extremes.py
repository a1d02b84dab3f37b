"""A slice whose squares overflow or vanish is normalised again, scaled by a power of two."""

import functools

import numpy as np

from .._lang.maths.numba_types import scalar_operation
from .._lang.maths.scalars import select
from .._lang.memory.buffer import Buffer
from .._lang.memory.strided_iterator import StridedIterator, runs, shifted, size, specialised_steps
from .._runtime.compiler import Function, helper, inlined, named

# Between these, a slice's factor shows that nothing left the range of its working element.
USUAL_FACTORS = {"float32": (1e-30, 1e30), "float64": (1e-150, 1e145)}

# This brings any float64 beyond 1e100 or below 1e-100 to where its square is a normal number.
RESCALING = 2.0**600
TINY = float(np.finfo(float).tiny)

_abs, _sqrt = map(scalar_operation, ("fabs", "sqrt"))


@functools.cache
def extreme_tester(working: str) -> Function:
    low, high = USUAL_FACTORS[working]

    def is_extreme(factor: float) -> bool:
        return not (factor > low) & (factor < high)

    return inlined(named(is_extreme, working))


@functools.cache
def rescaler(is_centred: bool) -> Function:
    """Make `rescale(arrays, origin, reduced, epsilon, values, to, step)`, for one slice.

    It writes the results, and also the values before gamma and beta, from `to` on. If a term is not
    finite, it writes nothing and returns false.
    """
    steps_of = specialised_steps((None,) * 4)

    def rescale(
        arrays: tuple[Buffer, ...],
        origin: tuple[int, ...],
        reduced: StridedIterator,
        epsilon: float,
        values: Buffer,
        to: int,
        step: int,
    ) -> bool:
        (out, data, gamma, beta), steps, terms = arrays, steps_of(reduced), size(reduced)
        largest, scale, anchor, mean, spread = _sqrt(_abs(epsilon)), 1.0, 0.0, 0.0, 0.0
        for stage in range(4):  # For the scale, the mean, the spread and the results.
            for count, offsets in runs(reduced, 0, terms):
                for i in range(count):
                    at = shifted(shifted(origin, offsets, 1), steps, i)
                    term = np.float64(data[at[1]]) * scale - anchor - select(stage > 1, mean, 0.0)
                    if stage == 0:
                        if not _abs(term) < np.inf:
                            return False
                        largest = select(_abs(term) > largest, _abs(term), largest)
                    elif stage == 1:
                        mean += select(is_centred, term / terms, 0.0)
                    elif stage == 2:
                        spread += term * term / terms
                    else:
                        values[to] = term / _sqrt(spread)
                        out[at[0]], to = values[to] * gamma[at[2]] + beta[at[3]], to + step
            if stage == 0:
                scale = select(largest < 1e-100, RESCALING, 1.0)
                scale = select(largest > 1e100, 1 / RESCALING, scale)
                anchor = select(is_centred, np.float64(data[origin[1]]) * scale, 0.0)
                spread = epsilon * scale * scale + select(epsilon > 0, TINY, 0.0)
        return True

    return helper(named(rescale, is_centred))
