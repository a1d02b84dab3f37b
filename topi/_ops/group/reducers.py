"""From the names of reducers and a call's options, to a tally and the dtypes of its results."""

from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import DTypeLike

from ..._args.axes import as_choice, as_real
from ..._args.dtypes import as_dtype, as_scalar, is_computed, is_inexact
from ..._args.hints import GroupReducerName
from ..._lang.reductions.tallies import Member, Tally, aggregation_named
from ..._lang.reductions.terms import Term, operation_term, plain_term
from ..._runtime.dispatch import memoised

NAMES = get_args(GroupReducerName)
_FOR_TIMES = ("min", "max", "first", "last", "count")
_POSITIONS = ("argmin", "argmax")
_OWN_DTYPES = ("any", "all", "count", *_POSITIONS)  # `dtype=` does not reach these.
_INT64 = np.dtype(np.int64)


def as_names(reducer: Any) -> tuple[str, ...]:
    if type(reducer) is str and reducer in NAMES:
        return (reducer,)
    names = tuple(reducer) if isinstance(reducer, tuple | list) else (reducer,)
    for name in names:
        as_choice(name, "reducer", NAMES)
    return names


class ReducerOptions(NamedTuple):
    skipna: bool
    fill_value: Any
    ddof: float
    dtype: np.dtype | None


def as_options(skipna: bool, fill_value: Any, ddof: Any, dtype: DTypeLike | None) -> ReducerOptions:
    return ReducerOptions(bool(skipna), fill_value, as_real(ddof, "ddof"), as_dtype(dtype))


class TallyPlan(NamedTuple):
    term: Term
    tally: Tally
    dtypes: tuple[np.dtype, ...]
    defaults: tuple[np.ndarray, ...]  # For empty groups. Zero stands in where nothing fits.

    def of_states(self) -> "TallyPlan":
        """The plan whose one result is the states, unfinished."""
        return self._replace(tally=self.tally._replace(partial=True))


def _default(name: str, dtype: np.dtype) -> float | str | None:
    value = -1 if name in _POSITIONS else aggregation_named(name).empty
    if value is None and dtype.kind not in "biu":
        return "NaT" if dtype.kind in "mM" else np.nan
    return value


def _term(operands: tuple[np.dtype, ...]) -> tuple[Term, np.dtype] | None:
    if len(operands) == 1 and operands[0].kind in "mM":
        return plain_term("int64", "int64"), operands[0]
    if not all(map(is_computed, operands)):
        return None
    dtype, names = np.result_type(*operands), tuple(each.name for each in operands)
    if len(names) == 1:
        return plain_term(*names, dtype.name), dtype
    return operation_term("multiply", names, [dtype.name] * 2, dtype.name), dtype


def _member(
    name: str, terms: np.dtype, requested: np.dtype | None
) -> tuple[Member, np.dtype] | None:
    if terms.kind in "mM":
        own = {"max": "latest"}.get(name, name)
        known = name in _FOR_TIMES and requested is None
        return (
            (Member(own, "int64", "int64"), _INT64 if name == "count" else terms) if known else None
        )
    cast = aggregation_named(name).term_dtype(terms, None if name in _OWN_DTYPES else requested)
    if cast is None:
        return None
    result = _INT64 if name in ("count", *_POSITIONS) else cast
    return Member(name, cast.name, result.name), result


def require_room_for_nan(operands: tuple[np.ndarray, ...], options: ReducerOptions) -> None:
    loses_nan = options.skipna and options.dtype is not None and options.dtype.kind in "biu"
    if loses_nan and any(is_inexact(each.dtype) for each in operands):
        raise TypeError(f"dtype is {options.dtype}; with skipna it must be able to hold NaN")


def plan_tally(
    names: tuple[str, ...], operands: tuple[np.ndarray, ...], options: ReducerOptions
) -> TallyPlan | None:
    """None if no kernel computes one of them."""
    skipna, fill_value, ddof, dtype = options
    dtypes = tuple([operand.dtype for operand in operands])
    return _plan(names, dtypes, dtype, ddof, skipna, fill_value is not None)


@memoised
def _plan(
    names: tuple[str, ...],
    operands: tuple[np.dtype, ...],
    requested: np.dtype | None,
    ddof: float,
    skipna: bool,
    filled: bool,
) -> TallyPlan | None:
    if (typed := _term(operands)) is None:
        return None
    term, terms = typed
    found = [pair for name in names if (pair := _member(name, terms, requested))]
    if len(found) < len(names):
        return None
    members, dtypes = zip(*found, strict=True)
    skips = None if not skipna or terms.kind in "biu" else "nat" if terms.kind in "mM" else "nan"
    counts = filled or bool(skips) or not set(names) <= {"sum", "prod", "any", "all", "logsumexp"}
    tally = Tally(members, ddof if {"var", "std"} & set(names) else 0.0, skips, counts)
    defaults = map(np.array, [value or 0 for value in map(_default, names, dtypes)], dtypes)
    return TallyPlan(term, tally, dtypes, tuple(defaults))


def fills_of(reducers: TallyPlan, fill_value: Any) -> tuple[np.ndarray, ...]:
    """What each result gets for an empty group."""
    if fill_value is None:
        return reducers.defaults
    members = zip(reducers.tally.members, reducers.defaults, strict=True)
    return tuple(
        [
            own if m.name == "count" else as_scalar(fill_value, own.dtype, "fill_value")
            for m, own in members
        ]
    )


def require_defaults(reducers: TallyPlan) -> None:
    """For a call that met an empty group, and has no `fill_value`."""
    for member, dtype in zip(reducers.tally.members, reducers.dtypes, strict=True):
        if _default(member.name, dtype) is None:
            raise ValueError(
                f"a group has no terms, so no {member.name}, and {dtype} has no NaN; "
                "pass fill_value"
            )
