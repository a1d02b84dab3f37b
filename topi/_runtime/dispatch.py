"""The one table that maps a folded problem to a kernel."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from . import pool
from .compiler import Kernel

Run = Callable[..., Any]
Condition = Callable[[Any], object]


@dataclasses.dataclass(frozen=True, slots=True)
class Operand:
    """In a launch, it stands for one of the call's arrays."""

    place: int
    offset: int = 0  # Bytes from its first element.


RESULT, FIRST = Operand(-1), Operand(0)


class SerialLaunch(NamedTuple):
    """A call of a kernel on one thread."""

    kernel: Kernel
    arguments: tuple[object, ...]  # They end in two integers.
    checks_indices: bool = False  # Then the kernel returns true at a bad one.


@dataclasses.dataclass(slots=True)
class LaterLaunches:
    """Launches that are worked out only if a call repeats, so that a lone call does not pay."""

    find: Callable[[], Iterable[SerialLaunch]]

    def __iter__(self) -> Iterator[SerialLaunch]:
        return iter(self.find())


class Runner(NamedTuple):
    """What a rule makes of a problem."""

    run: Run
    work: int  # How much of it threads can share.
    # If a new result needs only these, for `_ops/repeats.py`.
    launches: tuple[SerialLaunch, ...] = ()


def each_operand(count: int) -> tuple[Operand, ...]:
    return tuple(map(Operand, range(count)))


Builder = TypeVar("Builder", bound=Callable[[Any], Runner])

# The routes that no rule gives, since they run no kernel.
REFERENCE, NUMPY, EMPTY = "reference", "numpy", "empty"

# Small calls cannot afford planning. The bound keeps ever-changing shapes from growing memory.
memoised = functools.lru_cache(maxsize=512)


def memoised_for_threads(plan: Callable[..., Any]) -> Any:
    """For plans whose rules depend on the number of threads."""
    memo = memoised(plan)
    pool.on_resize.append(memo.cache_clear)
    return memo


class Problem(Protocol):
    @property
    def dtype(self) -> np.dtype: ...
    @property
    def rank(self) -> int: ...


class Rule(NamedTuple):
    name: str
    applies: Condition
    build: Callable[[Any], Runner]


@dataclasses.dataclass(slots=True)
class Route:
    """A rule made ready for one problem. `work` is how much of it threads can share."""

    name: str
    dtype: np.dtype
    rank: int
    run: Run
    work: int = 0
    launches: Iterable[SerialLaunch] = ()

    def beside(self, *works: int) -> "Route":
        """This route as the main step among others, which may use more threads."""
        return Route(self.name, self.dtype, self.rank, self.run, max(self.work, *works))


TABLE: dict[str, list[Rule]] = collections.defaultdict(list)


def rule(name: str, when: Condition = lambda _: True) -> Callable[[Builder], Builder]:
    """Append rule `family.algorithm`. The decorated function maps a problem to a `Runner`."""

    def register(build: Builder) -> Builder:
        TABLE[name.partition(".")[0]].append(Rule(name, when, build))
        return build

    return register


def choose(family: str, problem: Problem) -> Route:
    """Take the family's first rule that applies."""
    pool.get_num_threads()  # Reports a bad setting at the first call, not the first large one.
    for name, applies, build in TABLE[family]:
        if applies(problem):
            return Route(name, problem.dtype, problem.rank, *build(problem))
    raise LookupError(f"no {family} rule applies to {problem}")
