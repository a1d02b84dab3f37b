"""What a window keeps of its terms, written on vectors. Two such states merge, and none is undone.

So a term that has left a window leaves no trace in it.
"""

import functools
import math
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._runtime.compiler import Function
from ..._runtime.target import vector_bytes
from ..hints import Scalar
from ..maths.operations import cast
from ..maths.values import Value
from ..memory.lanes import in_lanes, lane_function

NamedState = dict[str, Value]

# A variance sums the distances from a pivot, which is one of its own terms, and their squares. Its
# count is a float64.
_MOMENTS = "pivot", "distances", "squares"
_FIELDS = {"mean": ("sum",), "var": _MOMENTS, "std": _MOMENTS, "count": ()}

_EXTREMES = {"min": Value.at_most, "max": Value.at_least}

_MOST_LANES = 16  # A long window of one series costs a merge for each.


class Statistics(NamedTuple):
    reducers: tuple[str, ...]  # "value" is a lone term as it is, or NaN where there is none.
    results: tuple[str, ...]
    terms: str  # What the data is cast to.
    total: str  # What it is summed in.
    counter: str | None  # Most windows that need all their terms, or any one, can do without it.
    missing: Literal["skipped", "outside", "fatal"]  # NaN is skipped only in the first case.

    @property
    def fields(self) -> dict[str, str]:
        """A state's, and their elements."""
        own = {"sum": self.total, **dict.fromkeys(_MOMENTS, "float64")}
        names = [name for reducer in self.reducers for name in _FIELDS.get(reducer, (reducer,))]
        fields = {name: own.get(name, in_lanes(self.terms)) for name in names}
        return fields | ({"count": self.counter} if self.counter else {})

    @property
    def lanes(self) -> int:
        widest = max(np.dtype(each).itemsize for each in self.fields.values())
        return min(vector_bytes() // widest, _MOST_LANES)

    def _neutral(self, name: str) -> Scalar:
        """For a term that is missing."""
        dtype, is_least = np.dtype(self.fields[name]), name == "min"
        if dtype.kind == "f" and (self.missing == "fatal" or self._marks_with_nan):
            return math.nan
        if name not in ("min", "max") or self.terms == "bool":
            return is_least
        if dtype.kind == "f":
            return math.inf if is_least else -math.inf
        return np.iinfo(dtype).max if is_least else np.iinfo(dtype).min

    @property
    def _marks_with_nan(self) -> bool:
        return self.missing == "skipped" and not self.counter

    def identity(self, like: Value) -> NamedState:
        return {name: like.to(own).like(self._neutral(name)) for name, own in self.fields.items()}

    def lifted(self, term: Value) -> NamedState:
        x = cast(term, self.terms).to(in_lanes(self.terms))
        state = {name: x.to(own) for name, own in self.fields.items() if name != "count"}
        if "pivot" in state:  # NaN for an infinity.
            state["distances"] = state["squares"] = state["pivot"] - state["pivot"]
        if self.counter:
            state["count"] = x.to(self.counter).like(1)
        if self.missing != "skipped" or x.kind != "f" or self._marks_with_nan:
            return state
        return {name: x.is_nan().pick(self._neutral(name), own) for name, own in state.items()}

    def _extreme(self, name: str, a: Value, b: Value) -> Value:
        if a.kind == "f" and self._marks_with_nan:
            return a.call(f"{name}num", b)
        quick = _EXTREMES[name](a, b)  # It keeps a NaN of `a`.
        if a.kind != "f" or self.missing == "skipped":
            return quick
        return (quick.as_bits() | -b.is_nan().to(f"int{a.bits}")).view(a.element)

    def merged(self, a: NamedState, b: NamedState) -> NamedState:
        state = {name: a[name] + b[name] for name in a if name in ("sum", "count")}
        state |= {name: self._extreme(name, a[name], b[name]) for name in a if name in _EXTREMES}
        if "pivot" in a:
            pivot, count, skips = a["pivot"], b["count"], self.missing == "skipped"
            pivot = state["pivot"] = (
                a["count"].equals(0).pick(b["pivot"], pivot) if skips else pivot
            )
            gap = count.equals(0).pick(0, b["pivot"] - pivot) if skips else b["pivot"] - pivot
            moved = count.times_plus(gap, b["distances"])
            state["distances"] = a["distances"] + moved
            state["squares"] = a["squares"] + gap.times_plus(moved + b["distances"], b["squares"])
        return state

    def finished(
        self, name: str, result: str, state: NamedState, least: Value, number: Value
    ) -> Value:
        """`number` is a variance's `ddof`, or the terms of a mean that has no count."""
        count = state.get("count", number)
        if name in ("var", "std"):
            n, distances = count, state["distances"]
            spread = (n * state["squares"] - distances * distances).at_least(0) / (n * (n - number))
            value = (n > number).pick(spread.call("sqrt") if name == "std" else spread, math.nan)
        elif name == "mean":
            total = state["sum"] if state["sum"].kind == "f" else state["sum"].to("float64")
            value = total / count.to(total.element)
        else:
            value = state[name]
        value = cast(value, result).to(in_lanes(result))
        if value.kind != "f" or not self.counter or self.missing != "skipped":
            return value
        least = least.to(self.counter).at_least(name in ("min", "max"))
        return (count < least).pick(math.nan, value)


def lone(element: str, result: str = "") -> Statistics:
    """Of terms that are only copied."""
    return Statistics(("value",), (result or element,), element, element, None, "fatal")


class Compiled(NamedTuple):
    """Each takes one tuple. A state is a bundle, in the order of its fields."""

    identity: Any  # From any integer.
    lift: Any  # From a vector of data.
    merge: Any  # From two states, one after the other.
    finish: Any  # From a state, the least count, and `finished`'s number.


@functools.cache
def compiled(statistics: Statistics, lanes: int) -> Compiled:
    names, elements = zip(*statistics.fields.items(), strict=True)

    def state(values: tuple[Value, ...]) -> NamedState:
        return dict(zip(names, values, strict=False))

    def of_state(compute: Function) -> Function:
        return lane_function(lambda *x: map(compute(*x).get, names), elements, lanes)

    def finish(*values: Value) -> list[Value]:
        pairs = zip(statistics.reducers, statistics.results, strict=True)
        return [statistics.finished(*pair, state(values), *values[-2:]) for pair in pairs]

    return Compiled(
        of_state(statistics.identity),
        of_state(statistics.lifted),
        of_state(lambda *x: statistics.merged(state(x), state(x[len(names) :]))),
        lane_function(finish, tuple(map(in_lanes, statistics.results)), lanes),
    )
