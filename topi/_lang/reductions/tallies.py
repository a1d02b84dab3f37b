"""What a group keeps: the states of all its aggregations in one tuple, and then their count."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime.compiler import Function, inlined, named
from ..hints import Intrinsic, Scalar
from ..maths.numba_types import convert, value_type
from ..maths.scalars import combiner, is_nan, select
from ..memory.buffer import Buffer
from ..memory.keys import INT64_MIN
from .aggregations import AGGREGATIONS, ARGMAX, MAX, Aggregation, State
from .states import Reducer, state_access
from .statistics import log_sum_exp, variance

_wrapping_add = combiner("add")


@inlined
def _keep(state: State, term: Scalar, position: int) -> State:
    return state


@inlined
def _replace(state: State, term: Any, position: int) -> State:
    return term, position


@inlined
def _earlier(a: State, b: State) -> State:
    return select(b[1] < a[1], b, a)


@inlined
def _later(a: State, b: State) -> State:
    return select(b[1] > a[1], b, a)


@inlined
def _value(state: State, count: int) -> Scalar:
    return state[0]


@inlined
def _count(state: State, count: int) -> int:
    return count


@inlined
def _keep_first(a: State, b: State) -> State:
    return a


# One less, NaT wraps from int64's least to its greatest, and so wins a max as NaN does.


@inlined
def _step_time(state: State, term: Scalar, position: int) -> State:
    return _step_max(state, _wrapping_add(term, -1), position)


@inlined
def _time(state: State, count: int) -> int:
    return _wrapping_add(state[0], 1)


_step_max, _derived = MAX.step, dataclasses.replace
_FIRST = _derived(ARGMAX, name="first", step=_keep, merge=_earlier, finish=_value, combiner=None)
_OWN = [
    _FIRST,
    _derived(_FIRST, name="last", step=_replace, merge=_later),
    _derived(MAX, name="count", step=_keep, merge=_keep_first, finish=_count, empty=0),
    _derived(MAX, name="latest", step=_step_time, finish=_time),
]
_RECORDS = {**AGGREGATIONS, "logsumexp": log_sum_exp(), **{each.name: each for each in _OWN}}


def aggregation_named(name: str, ddof: float = 0, skipna: bool = False) -> Aggregation:
    return variance(ddof, name == "std", skipna) if name in ("var", "std") else _RECORDS[name]


class Member(NamedTuple):
    name: str
    terms: str  # The element that terms are cast to.
    result: str


class Tally(NamedTuple):
    members: tuple[Member, ...]
    ddof: float
    skips: str | None  # "nan" or "nat".
    counts: bool  # Without a count, an empty group looks like one of identities.
    counter: str = "int64"
    partial: bool = False  # Whether the one result is the states themselves.

    @property
    def reads_terms(self) -> bool:
        """Terms that are never read must not be fetched: each fetch may walk the page tables."""
        return bool(self.skips) or any(member.name != "count" for member in self.members)


class Tallying(NamedTuple):
    """A tally's compiled functions. `write(outs, fills, at, state)` is true for an empty group."""

    reducer: Reducer
    write: Any
    positions: tuple[int, ...]  # The fields of a state that hold one.


@functools.cache
def _caster(element: str, accumulator: str) -> Function:
    @intrinsic
    def cast(typing: TypingContext, kind: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            term = convert(context, builder, element, arguments[0], kind)
            return context.cast(builder, term, value_type(element), value_type(accumulator))

        return value_type(accumulator)(kind), emit

    return cast


class _Joint(NamedTuple):
    state: tuple[str, ...]
    identity: State
    step: Any
    merge: Any
    write: Any
    positions: tuple[int, ...]


@functools.cache
def _joint(members: tuple[Member, ...], ddof: float, skipna: bool) -> _Joint:
    """The first member's functions, followed by the others'."""
    own, has_more = aggregation_named(members[0].name, ddof, skipna), len(members) > 1
    rest = _joint(members[1:], ddof, skipna) if has_more else _Joint((), (), None, None, None, ())
    elements = ("bool",) if own.name == "count" else own.state(members[0].terms, False)
    size, ranks, fills_in = len(elements), bool(own.tie), own.name != "count"
    identity = (own.identity(elements)[0], np.int64(-1)) if ranks else own.identity(elements)
    advance, join, end = own.step, own.merge, own.finish
    advance_rest, join_rest, write_rest = rest.step, rest.merge, rest.write
    cast, number = _caster(members[0].terms, elements[0]), value_type(members[0].result)

    def step(state: State, term: Scalar, position: int) -> State:
        later = advance(state[:size], cast(term), position)
        if ranks:  # The first term wins, even if it ties with the identity.
            later = select(state[1] < 0, (cast(term), position), later)
        if has_more:
            return later + advance_rest(state[size:], term, position)
        return later

    def merge(a: State, b: State) -> State:
        if has_more:
            return join(a[:size], b[:size]) + join_rest(a[size:], b[size:])
        return join(a, b)

    def write(
        outs: tuple[Buffer, ...], fills: tuple[Buffer, ...], at: int, state: State, count: int
    ) -> None:
        result = number(end(state[:size], count))
        outs[0][at] = select(fills_in & (count == 0), fills[0][0], result)
        if has_more:
            write_rest(outs[1:], fills[1:], at, state[size:], count)

    step, merge, write = (inlined(named(f, members, ddof, skipna)) for f in (step, merge, write))
    positions = (1,) * ranks + tuple(size + field for field in rest.positions)
    return _Joint(elements + rest.state, identity + rest.identity, step, merge, write, positions)


@functools.cache
def tallying(tally: Tally) -> Tallying:
    joint, counts = _joint(tally.members, tally.ddof, bool(tally.skips)), tally.counts
    advance, join, write_all = joint.step, joint.merge, joint.write
    skips_nan, skips_nat, partial = tally.skips == "nan", tally.skips == "nat", tally.partial

    one = np.dtype(tally.counter).type(1)
    # A variance's state ends with a count already.
    size, adds_count = len(joint.state), counts and tally.members[-1].name not in ("var", "std")

    def step(state: State, term: Scalar, position: int) -> State:
        later = advance(state[:size], term, position)
        missing = term == INT64_MIN if skips_nat else skips_nan & is_nan(term)
        if adds_count:
            return select(missing, state, later + (_wrapping_add(state[-1], one),))
        return select(missing, state, later)

    def merge(a: State, b: State) -> State:
        both = (
            join(a[:size], b[:size]) + (_wrapping_add(a[-1], b[-1]),) if adds_count else join(a, b)
        )
        return select(a[-1] == 0, b, select(b[-1] == 0, a, both))

    def write(outs: tuple[Buffer, ...], fills: tuple[Buffer, ...], at: int, state: State) -> bool:
        count = np.int64(state[-1]) if counts else 1
        if partial:
            put(outs[0], at, state)
            return False
        write_all(outs, fills, at, state[:size], count)
        return count == 0

    identity = joint.identity + (one - one,) * adds_count
    whole = _derived(
        MAX,
        name=repr(tally),
        identity=lambda _: identity,
        step=inlined(named(step, tally)) if counts else advance,
        merge=inlined(named(merge, tally)) if counts else join,
        finish=_count,  # Unused: `write` finishes each member.
        combiner=None,
        ordered=any(
            aggregation_named(name).ordered and "int" not in terms
            for name, terms, _ in tally.members
        ),
    )
    reducer = Reducer(whole, joint.state + (tally.counter,) * adds_count, tally.members[0].result)
    _, put = state_access(reducer)
    return Tallying(reducer, inlined(named(write, tally)), joint.positions)
