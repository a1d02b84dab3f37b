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

Args = tuple[object, ...]
Kwargs = dict[str, object]
Repeated = Callable[[Args, Kwargs], object]  # It gives a known call's result, or else None.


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


def operator(
    plan: Callable[Arguments, Call[Result]], note: Callable[..., Repeated | None] | None = None
) -> Callable[Arguments, Result]:
    """Make the public function that runs what `plan` returns. For `note`, see `_ops/repeats.py`."""

    planned: Callable[..., Call[Result]] = plan
    repeated: Repeated | None = None

    @functools.wraps(plan)
    def run(*args: object, **kwargs: Any) -> Any:
        nonlocal repeated
        if repeated and (result := repeated(args, kwargs)) is not None:
            return result
        try:
            # Passing on no keywords would still copy a dict, which small calls feel.
            route, call = planned(*args, **kwargs) if kwargs else planned(*args)
            result = call()
        except NeedsValues as refusal:
            return refusal.record(run, args, kwargs)
        if "out" in kwargs:
            foreign.report_write(kwargs["out"])
        elif note:
            repeated = note(args, kwargs, route, call, result) or repeated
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
