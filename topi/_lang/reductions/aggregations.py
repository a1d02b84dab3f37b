"""Each reduction as one record, which every engine that aggregates reads.

A state is a tuple of scalars. `start`, `step`, `merge` and `finish` are compiled for whichever
types the state has.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._args.dtypes import is_computed, is_inexact
from ..._runtime.compiler import Function, inlined, named
from ..hints import Scalar
from ..maths.numba_types import value_type
from ..maths.scalars import combiner, corrected, divided, is_nan, ranker, rounding_error, select

State = tuple[Any, ...]  # Numbers, each of the dtype that `Aggregation.state` names.
Elements = tuple[str, ...]


class Summary(NamedTuple):
    """How an aggregation takes in a block of terms while they are in cache, in vector lanes.

    One pass counts the terms and joins them by `combiner`. If there are `moments`, another sums the
    two numbers that they make of each term and the block's centre: their mean or their extreme.
    With no `combiner` there is no first pass, and the centre is the first term.
    """

    combiner: str | None
    neutral: Callable[[Elements], Any]  # The identity of `combiner`.
    moments: Callable[[Any, Any], tuple[Any, Any]] | None
    state: Callable[[State, int, Any, Any, Any], State]  # From identity, count, centre and sums.
    skips_nan: bool = False


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Aggregation:
    name: str
    # The dtype that terms are cast to, from their own and `dtype=`. None leaves it to NumPy.
    dtype: Callable[[np.dtype, np.dtype | None], np.dtype | None]
    # The state's elements, from that of the terms and whether they are few.
    state: Callable[[str, bool], Elements]
    identity: Callable[[Elements], State]
    start: Callable[[State, Any], State]  # From the identity and the term at position 0.
    step: Callable[[State, Any, int], State]  # From a term and its position.
    merge: Callable[[State, State], State]
    finish: Callable[[State, int], Any]  # From the number of terms.
    empty: Any = None  # The result over no terms. None refuses them.
    combiner: str | None = None  # It may join terms in any order before a `step`.
    tie: str | None = None  # If the result is a position: whether the "first" or "last" wins.
    ordered: bool = False  # Whether its float terms must be taken in turn.
    summary: Summary | None = None
    made_by: tuple[Any, ...] = ()  # If it is derived: a factory, and the arguments that it took.
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # Its reference's keywords.

    def __repr__(self) -> str:
        if self.made_by:
            return f"{self.made_by[0].__name__}{self.made_by[1]}"
        return f"{self.name}_last" if self.tie == "last" else self.name

    def __reduce__(self) -> Any:
        return self.made_by or (_recorded, (self.name, self.tie == "last"))

    def term_dtype(self, source: np.dtype, requested: np.dtype | None) -> np.dtype | None:
        """The dtype that terms are reduced in, or None if no kernel casts as NumPy does."""
        if requested is not None:
            truncates = is_inexact(source) and requested.kind in "iu"
            if truncates or source.kind == "c" != requested.kind or not is_computed(requested):
                return None
        return self.dtype(source, requested)

    def result_dtype(self, terms: np.dtype) -> np.dtype:
        return np.dtype(np.int64) if self.tie else terms


def _own_dtype(source: np.dtype, requested: np.dtype | None) -> np.dtype:
    return source if requested is None else requested


def _wide_integers(source: np.dtype, requested: np.dtype | None) -> np.dtype:
    wide = {"b": "i8", "i": "i8", "u": "u8"}.get(source.kind, source)
    return _own_dtype(np.dtype(wide), requested)


def inexact(source: np.dtype, requested: np.dtype | None) -> np.dtype | None:
    dtype = _own_dtype(np.dtype("f8") if source.kind in "biu" else source, requested)
    return dtype if is_inexact(dtype) else None


def _boolean(source: np.dtype, requested: np.dtype | None) -> np.dtype:
    return np.dtype(bool)


def _one_value(element: str, few: bool) -> Elements:
    return (str(value_type(element)),)


def _precise_total(element: str, few: bool) -> Elements:
    """Long float sums keep about twice the precision of their terms, so that their error does not
    grow with their length: narrow types in 64 bits, and 64-bit ones with a running correction."""
    (own,) = _one_value(element, few)
    wide = {"f": "float64", "c": "complex128"}.get(np.dtype(own).kind)
    return (own,) if few or wide is None else (wide, wide) if wide == own else (wide,)


def _filled(number: int) -> Callable[[Elements], State]:
    return lambda state: tuple(np.dtype(element).type(number) for element in state)


def _farthest(extreme: str) -> Callable[[Elements], State]:
    """The identity of a min or max: the value that every other beats or ties."""

    def identity(state: Elements) -> State:
        dtype, far = np.dtype(state[0]), np.inf if extreme == "min" else -np.inf
        value: Any = {"f": far, "c": complex(far, far), "b": far > 0}.get(dtype.kind)
        if dtype.kind in "iu":
            value = np.iinfo(dtype).max if far > 0 else np.iinfo(dtype).min
        return dtype.type(value), *_filled(0)(state[1:])

    return identity


_add = combiner("add")


@inlined
def _start(identity: State, term: Scalar) -> State:
    return (term,) if len(identity) == 1 else (term, identity[1])


@inlined
def _add_term(state: State, term: Scalar, position: int) -> State:
    if len(state) == 1:
        return (_add(state[0], term),)
    return state[0] + term, state[1] + rounding_error(state[0], term)


@inlined
def _add_totals(a: State, b: State) -> State:
    if len(a) == 1:
        return (_add(a[0], b[0]),)
    return a[0] + b[0], a[1] + b[1] + rounding_error(a[0], b[0])


@inlined
def _total(state: State, count: int) -> Scalar:
    return state[0] if len(state) == 1 else corrected(state[0], state[1])


@inlined
def _average(state: State, count: int) -> Scalar:
    return divided(state[0] if len(state) == 1 else corrected(state[0], state[1]), count)


@inlined
def _position(state: State, count: int) -> int:
    return state[1]


def _combining(
    name: str, how: str, dtype: Function, identity: Function, **fields: Any
) -> Aggregation:
    """An aggregation whose state is one value, kept by the combiner `how`."""
    combine = combiner(how)

    def step(state: State, term: Scalar, position: int) -> State:
        return (combine(state[0], term),)

    def merge(a: State, b: State) -> State:
        return (combine(a[0], b[0]),)

    functions = _start, inlined(named(step, name)), inlined(named(merge, name)), _total
    return Aggregation(name, dtype, _one_value, identity, *functions, **fields)


def _ranking(extreme: str, tie: str) -> Aggregation:
    """An aggregation whose state is the best term and its position."""
    last = tie == "last"
    wins, beats = ranker(extreme, last), ranker(extreme, False)

    def step(state: State, term: Scalar, position: int) -> State:
        return select(wins(term, state[0]), (term, position), state)

    def merge(a: State, b: State) -> State:
        placed_better = b[1] > a[1] if last else b[1] < a[1]
        return select(beats(b[0], a[0]) | (placed_better & (not beats(a[0], b[0]))), b, a)

    return Aggregation(
        f"arg{extreme}",
        _own_dtype,
        lambda element, few: (*_one_value(element, few), "int64"),
        _farthest(extreme),
        _start,
        inlined(named(step, f"arg{extreme}_{tie}")),
        inlined(named(merge, f"arg{extreme}_{tie}")),
        _position,
        combiner=extreme,
        tie=tie,
        options={"select_last_index": last},
    )


SUM = Aggregation(
    "sum", _wide_integers, _precise_total, _filled(0), _start, _add_term, _add_totals, _total,
    empty=0, combiner="add",
)  # fmt: skip
MEAN = dataclasses.replace(SUM, name="mean", dtype=inexact, finish=_average, empty=np.nan)
# A product has no combiner: regrouped, `0 * huge * huge` becomes NaN.
PROD = _combining("prod", "mul", _wide_integers, _filled(1), empty=1, ordered=True)
MIN = _combining("min", "min", _own_dtype, _farthest("min"), combiner="min")
MAX = _combining("max", "max", _own_dtype, _farthest("max"), combiner="max")
ALL = dataclasses.replace(MIN, name="all", dtype=_boolean, empty=True)
ANY = dataclasses.replace(MAX, name="any", dtype=_boolean, empty=False)
ARGMIN, ARGMAX = _ranking("min", "first"), _ranking("max", "first")


def _past_nan(extreme: Aggregation) -> Aggregation:
    """For a scan. Its state is NaN only until the first number."""
    wins = ranker(extreme.name, False)

    def step(state: State, term: Scalar, position: int) -> State:
        return (select(is_nan(state[0]) | (wins(term, state[0]) & (term == term)), term, state[0]),)

    name = f"{extreme.name}_past_nan"
    return dataclasses.replace(extreme, name=name, step=inlined(named(step, name)), combiner=None)


PAST_NAN = {each: _past_nan(each) for each in (MIN, MAX)}
AGGREGATIONS = {each.name: each for each in (SUM, MEAN, PROD, MIN, MAX, ALL, ANY, ARGMIN, ARGMAX)}
LAST_OF_TIES = {ARGMIN: _ranking("min", "last"), ARGMAX: _ranking("max", "last")}


def _recorded(name: str, last: bool) -> Aggregation:
    return LAST_OF_TIES[AGGREGATIONS[name]] if last else AGGREGATIONS[name]
