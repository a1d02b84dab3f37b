"""The one table that maps a folded problem to a kernel, and `explain`, which shows the choice."""

import collections
import contextlib
import dataclasses
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from . import pool

Run = Callable[..., Any]
Builder = TypeVar("Builder", bound=Callable[[Any], tuple[Run, int]])

REFERENCE = "reference"
NUMPY = "numpy"

# Small calls cannot afford planning. The bound keeps ever-changing shapes from growing memory.
memoised = functools.lru_cache(maxsize=512)


class Problem(Protocol):
    @property
    def dtype(self) -> np.dtype: ...
    @property
    def rank(self) -> int: ...


class Row(NamedTuple):
    name: str
    applies: Callable[[Any], object]
    build: Callable[[Any], tuple[Run, int]]


@dataclasses.dataclass(slots=True)
class Route:
    """A row made ready for one problem. `work` is how much of it threads can share."""

    name: str
    dtype: np.dtype
    rank: int
    run: Run
    work: int = 0


@dataclasses.dataclass(frozen=True)
class Plan:
    """What a call would run: the dispatch row, its dtype and folded rank, and its threads."""

    kernel: str
    dtype: np.dtype
    rank: int
    threads: int
    compiled: bool


TABLE: dict[str, list[Row]] = collections.defaultdict(list)


def row(name: str, when: Callable[[Any], object] = lambda _: True) -> Callable[[Builder], Builder]:
    """Append row `family.algorithm`. The decorated function returns `(run, work)` for a problem."""

    def register(build: Builder) -> Builder:
        TABLE[name.partition(".")[0]].append(Row(name, when, build))
        return build

    return register


def choose(family: str, problem: Problem) -> Route:
    """Take the family's first row that applies."""
    pool.get_num_threads()  # Reports a bad setting at the first call, not the first large one.
    for candidate in TABLE[family]:
        if candidate.applies(problem):
            return Route(candidate.name, problem.dtype, problem.rank, *candidate.build(problem))
    raise LookupError(f"no {family} row applies to {problem}")


# Threads now inside `explain`. Operators test this set before `announce`, to spare the call.
explaining: set[int] = set()
if hasattr(os, "register_at_fork"):  # A child's new threads reuse the identifiers.
    os.register_at_fork(after_in_child=explaining.clear)


class _Chosen(BaseException):
    """Carries a route out of an operator before it computes."""


def announce(route: Route) -> None:
    """Stop here if this thread only wants to know the route."""
    if threading.get_ident() in explaining:
        raise _Chosen(route)


def announce_uncompiled(array: np.ndarray, name: str = REFERENCE) -> None:
    if explaining:
        announce(Route(name, array.dtype, array.ndim, np.asarray))


@contextlib.contextmanager
def unannounced() -> Iterator[None]:
    """Let an operator run as a preliminary step of the one being explained."""
    paused = explaining & {threading.get_ident()} if explaining else set()
    explaining.difference_update(paused)
    try:
        yield
    finally:
        explaining.update(paused)


def explainable(operator: Any) -> Any:
    """Mark a public function as one that announces its route."""
    operator._announces_route = True
    return operator


def explain(operator: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Plan:
    """Return the `Plan` for `operator(*args, **kwargs)`, without computing its result."""
    if not getattr(operator, "_announces_route", False):
        raise TypeError(
            f"operator must be an array operator of topi or an accelerated function of "
            f"topi.numpy, not {operator!r}"
        )
    explaining.add(threading.get_ident())
    try:
        operator(*args, **kwargs)
    except _Chosen as chosen:
        route = chosen.args[0]
        compiled = route.name not in (REFERENCE, NUMPY)
        return Plan(route.name, route.dtype, route.rank, pool.threads_for(route.work), compiled)
    finally:
        explaining.discard(threading.get_ident())
    raise AssertionError(f"{operator!r} announced no route")
