"""Aggregations derived from options: variances, logsumexp, and any of them without NaNs."""

import dataclasses
import functools
from typing import Any

import numpy as np

from ..._runtime.compiler import Function, inlined, named
from ..hints import Scalar
from ..maths.numba_types import scalar_operation, value_type
from ..maths.scalars import is_nan, select
from .aggregations import Aggregation, Elements, State, Summary, inexact

_exp, _log1p, _sqrt = map(scalar_operation, ("exp", "log1p", "sqrt"))


def _real(source: np.dtype, requested: np.dtype | None) -> np.dtype | None:
    dtype = inexact(source, requested)
    return None if dtype is None or dtype.kind == "c" else dtype


def _starting(step: Function, *identity: object) -> Function:
    def start(state: State, term: Scalar) -> State:
        return step(state, term, 0)

    return inlined(named(start, *identity))


# A variance's state is (origin, mean - origin, sum of squared deviations, count). Measured from an
# origin among the terms, a large mean costs no precision.


@inlined
def _deviate(state: State, term: Scalar, position: int) -> State:
    origin, count = select(state[3] == 0, term, state[0]), state[3] + 1
    gap = term - origin - state[1]
    mean = state[1] + gap / count
    return origin, mean, state[2] + gap * (term - origin - mean), count


@inlined
def _pool_deviations(a: State, b: State) -> State:
    count, gap = a[3] + b[3], (b[0] - a[0]) + (b[1] - a[1])
    moved = gap * (b[3] / count)
    pooled = a[0], a[1] + moved, a[2] + b[2] + gap * moved * a[3], count
    return select(a[3] == 0, b, select(b[3] == 0, a, pooled))


@inlined
def _deviations(term: Scalar, centre: Scalar) -> tuple[Scalar, ...]:
    return term - centre, (term - centre) * (term - centre)


@inlined
def _of_deviations(
    identity: State, count: int, centre: Scalar, gaps: Scalar, squares: Scalar
) -> State:
    overflowed = (squares == np.inf) & (gaps - gaps == 0)
    squares -= select(overflowed, 0.0, gaps * (gaps / count))
    return centre, gaps / count, select(squares < 0, 0.0, squares), np.float64(count)


@functools.cache
def variance(ddof: float, root: bool, skipna: bool) -> Aggregation:
    def step(state: State, term: Any, position: int) -> State:
        return select(is_nan(term), state, _deviate(state, term, position))

    def finish(state: State, terms: int) -> Scalar:
        freedom = state[3] - ddof
        result = state[2] / select(freedom > 0, freedom, np.nan if skipna else 0.0)
        result = select(state[3] == 0, np.nan, result)
        return _sqrt(result) if root else result

    stepping = inlined(named(step)) if skipna else _deviate
    return Aggregation(
        "std" if root else "var",
        _real,
        lambda element, few: ("float64",) * 4,
        lambda state: (np.float64(0),) * 4,
        _starting(stepping, "variance", skipna),
        stepping,
        _pool_deviations,
        inlined(named(finish, ddof, root, skipna)),
        empty=np.nan,
        summary=Summary(
            "add" if skipna else None,
            lambda state: np.float64(0),
            _deviations,
            _of_deviations,
            skipna,
        ),
        options={"ddof": ddof, "skipna": skipna},
        made_by=(variance, (ddof, root, skipna)),
    )


# A sum of squares has a variance's state, with the origin and the mean held at zero.


@inlined
def _add_square(state: State, term: Any, position: int) -> State:
    return 0.0, 0.0, state[2] + term * term, state[3] + 1


@inlined
def _pool_squares(a: State, b: State) -> State:
    return 0.0, 0.0, a[2] + b[2], a[3] + b[3]


@inlined
def _square(term: Scalar, centre: Scalar) -> tuple[Scalar, ...]:
    return 0.0, term * term


@inlined
def _of_squares(identity: State, count: int, centre: Scalar, _: object, squares: Scalar) -> State:
    return 0.0, 0.0, squares, np.float64(count)


SQUARES = dataclasses.replace(
    variance(0.0, False, False),
    name="squares",
    start=_starting(_add_square, "squares"),
    step=_add_square,
    merge=_pool_squares,
    summary=Summary(None, lambda state: np.float64(0), _square, _of_squares),
    made_by=(),
)


# The state of a logsumexp is (greatest term, sum of exp(term - greatest) less 1 for that term).
# Without the 1, terms far below the greatest still show in the result.


@inlined
def _pool_exponentials(a: State, b: State) -> State:
    swaps = b[0] > a[0]
    high, low = select(swaps, b, a), select(swaps, a, b)
    weight = _exp(select(low[0] == high[0], 0, low[0] - high[0]))
    return high[0], high[1] + (low[1] + 1) * weight


@inlined
def _exponentiate(state: State, term: Scalar, position: int) -> State:
    return _pool_exponentials(state, (term, 0.0))


@inlined
def _exponentials(term: Scalar, top: Scalar) -> tuple[Scalar, ...]:
    return np.float64(term == top), np.float64(select(term == top, 0, _exp(term - top)))


@inlined
def _of_exponentials(identity: State, count: int, top: Scalar, ties: Scalar, rest: Scalar) -> State:
    return top, ties - 1 + rest


@inlined
def _logarithm(state: State, terms: int) -> Scalar:
    return state[0] + _log1p(state[1])


@inlined
def _exponentiate_number(state: State, term: Any, position: int) -> State:
    return select(is_nan(term), state, _exponentiate(state, term, position))


@functools.cache
def log_sum_exp(skipna: bool = False) -> Aggregation:
    def lowest(state: Elements) -> Scalar:
        return np.dtype(state[0]).type(-np.inf)

    step = _exponentiate_number if skipna else _exponentiate
    return Aggregation(
        "logsumexp",
        _real,
        lambda element, few: (str(value_type(element)), "float64"),
        lambda state: (lowest(state), np.float64(-1)),
        _starting(step, "logsumexp", skipna),
        step,
        _pool_exponentials,
        _logarithm,
        empty=-np.inf,
        summary=Summary("max", lowest, _exponentials, _of_exponentials, skipna),
        made_by=(log_sum_exp, (skipna,)),
    )


@functools.cache
def counted(inner: Aggregation, skipna: bool) -> Aggregation:
    """`inner`, with the number of its terms as one more field. With `skipna`, NaNs are no terms.

    Of none, a position is -1, and a result with no identity is NaN, for dtypes that have one.
    """
    begin, advance, join, end = inner.start, inner.step, inner.merge, inner.finish
    ranks, has_identity = bool(inner.tie), inner.empty is not None

    def step(state: State, term: Scalar, position: int) -> State:
        later = advance(state[:-1], term, position)
        if ranks:  # The first term wins, even if it ties with the identity.
            later = select(state[-1] == 0, (term, position), later)
        return select(skipna & is_nan(term), state, later + (state[-1] + 1,))

    def merge(a: State, b: State) -> State:
        both = join(a[:-1], b[:-1]) + (a[-1] + b[-1],)
        return select(a[-1] == 0, b, select(b[-1] == 0, a, both))

    def finish(state: State, terms: int) -> Scalar:
        result = end(state[:-1], state[-1])
        if has_identity:
            return result
        return select(state[-1] == 0, -1 if ranks else np.nan, result)

    def of_block(identity: State, count: int, part: Scalar, first: Scalar, second: Scalar) -> State:
        return begin(identity[:-1], part) + (count,)

    step, merge, finish, of_block = (
        inlined(named(closure, inner, skipna)) for closure in (step, merge, finish, of_block)
    )
    summary = Summary(
        inner.combiner, lambda state: inner.identity(state[:-1])[0], None, of_block, skipna
    )
    return dataclasses.replace(
        inner,
        state=lambda element, few: (*inner.state(element, few), "int64"),
        identity=lambda state: (*inner.identity(state[:-1]), np.int64(0)),
        start=_starting(step, inner, skipna),
        step=step,
        merge=merge,
        finish=finish,
        combiner=None,
        summary=summary if inner.combiner and not ranks else None,
        options={**inner.options, "skipna": skipna},
        made_by=(counted, (inner, skipna)),
    )
