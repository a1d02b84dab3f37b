"""Plan, then run: an operator is written as a function that returns a `Call`.

Planning checks the arguments and picks a route. It writes nothing that the caller can see, so
`explain` can stop there, and `topi.numpy` can still hand the call to NumPy.
"""

import dataclasses
import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .._args import foreign
from . import pool
from .dispatch import NUMPY, REFERENCE, Problem, Route, choose

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Later = TypeVar("Later")

# A route, or a planner that `deferred` put off; and the function that computes the result.
Call = tuple[Route | Callable[[], Any], Callable[[], Result]]
AnyCall = Call[Any]  # For inner functions, whose annotations are evaluated at every call.

# `bound(run, argument)` is `partial(run, argument)` at a third of the cost, for the smallest calls.
bound: Callable[[Callable[[Any], Any], Any], Callable[[], Any]] = types.MethodType


_MOST_REPEATS = 64  # For each operator. They keep their plans alive.


@dataclasses.dataclass(frozen=True)
class Plan:
    """What a call would run: the dispatch rule, its dtype and folded rank, and its threads."""

    kernel: str
    dtype: np.dtype
    rank: int
    threads: int
    compiled: bool


class NeedsValues(TypeError):
    """A stand-in was asked for its elements. `record` puts off the operator that asked."""

    record: Callable[[Any, Any, Any], Any]


@dataclasses.dataclass(frozen=True, slots=True)
class Repeat:
    """If a call's arguments `fit`, its result is `run` of so many `arrays`, which come first."""

    fit: Callable[[tuple[object, ...]], object]
    run: Callable[[tuple[object, ...]], Any]
    arrays: int
    options: object  # `fit` knows them by their ids, so they are kept alive.


class _RepeatTable:
    """Those of one operator. A route gets one on its second use, so a lone call pays nothing."""

    def __init__(self, repeat_of: Callable[..., Repeat | None]) -> None:
        self._repeat_of = repeat_of
        self._made: dict[int, tuple[object, Repeat | None]] = {}  # By the id of a route it holds.
        self._seen: dict[int, object] = {}

    def after(self, args: tuple[object, ...], route: object, call: object) -> Repeat | None:
        if (key := id(route)) in self._made:
            return self._made[key][1]
        if len(self._seen) >= _MOST_REPEATS:
            self._seen, self._made = {}, {}
        if key not in self._seen:
            self._seen[key] = route
            return None
        is_small = getattr(route, "work", 0) < pool.THREADED_WORK
        self._made[key] = route, (repeat := self._repeat_of(args, call) if is_small else None)
        return repeat


def operator(
    plan: Callable[Arguments, Call[Result]], repeat_of: Callable[..., Repeat | None] | None = None
) -> Callable[Arguments, Result]:
    """Make the public function that runs what `plan` returns."""

    planned: Callable[..., Call[Result]] = plan
    repeat: Repeat | None = None
    repeats = repeat_of and _RepeatTable(repeat_of)

    @functools.wraps(plan)
    def run(*args: object, **kwargs: Any) -> Any:
        nonlocal repeat
        try:
            if not kwargs:  # Passing on none would still copy a dict, which small calls feel.
                if not repeats:
                    return planned(*args)[1]()
                if (known := repeat) and known.fit(args):
                    return known.run(args[: known.arrays])
                route, call = planned(*args)
                repeat = repeats.after(args, route, call)
                return call()
            result = planned(*args, **kwargs)[1]()
        except NeedsValues as refusal:
            return refusal.record(run, args, kwargs)
        if "out" in kwargs:
            foreign.report_write(kwargs["out"])
        return result

    # An operator's annotations are left as text, so that `help` shows their short names.
    result = plan.__annotations__["return"].removeprefix("Call[").removesuffix("]")
    run.__annotations__ = {**plan.__annotations__, "return": result}
    vars(run).update(
        _plan=plan, __signature__=inspect.signature(plan).replace(return_annotation=result)
    )
    return run


def planner(function: Any) -> Callable[..., Call[Any]]:
    """The planning half of an operator, for operators and faces that build on it."""
    return function._plan


def followed_by(call: Call[Result], finish: Callable[[Result], Later]) -> Call[Later]:
    return call[0], lambda: finish(call[1]())


def deferred(plan: Callable[[], Call[Result]]) -> Call[Result]:
    """Put off planning that runs kernels, so that their faults cannot pass for a refusal."""
    return plan, lambda: plan()[1]()


def by_rule(family: str, problem: Problem) -> Call[Any]:
    """For a problem that holds its arrays, so that its route needs no arguments."""
    route = choose(family, problem)
    return route, route.run


def uncompiled(data: np.ndarray, run: Callable[[], Result], name: str = REFERENCE) -> Call[Result]:
    return Route(name, data.dtype, data.ndim, run), run


def left_to_numpy(original: Any, /, *args: Any, **kwargs: Any) -> Call[Any]:
    shown = args[0] if args and isinstance(args[0], np.ndarray) else np.empty((), object)
    return uncompiled(shown, lambda: original(*args, **kwargs), NUMPY)


def read_plan(plan: Callable[[], Call[Any]]) -> Plan:
    with pool.watched() as used:
        route, _ = plan()
        while not isinstance(route, Route):
            route, _ = route()
    threads = max([pool.threads_for(route.work), *used])
    return Plan(route.name, route.dtype, route.rank, threads, route.name not in (REFERENCE, NUMPY))
