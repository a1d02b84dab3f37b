"""What instrumenting a function finds out for the loops that may be compiled later."""

import ast
import enum
from typing import NamedTuple

RETURNED = 1 << 30  # As a position: the function has a result.

# An operation on more elements is left to Python, where it may be a fused pass on threads.
MOST_ELEMENTS = 2048

UNCHANGED = NotImplemented  # In place of the value of a variable that a run has not assigned.


class Missing(enum.Enum):
    """In place of the value of a variable that has none."""

    VALUE = enum.auto()


class StatementPositions(NamedTuple):
    """Where instrumented code can resume: at a statement, or at the head of a loop's next turn."""

    statements: dict[ast.stmt, int]
    heads: dict[ast.stmt, int]


class Entrance(NamedTuple):
    """The head of a loop, or the start of a function."""

    position: int
    node: ast.For | ast.While | None  # None for a function.
    body: list[ast.stmt]
    parameters: list[str]  # The variables that instrumented code passes.
    live: frozenset[str]  # Those that its own turns may read before they assign them.
    assigned: list[str]
    function: "EnclosingFunction"
    may_pay: bool = True  # Whether one run could do enough to repay its entry.


class EnclosingFunction(NamedTuple):
    filename: str
    variables: frozenset[str]
    shared: frozenset[str]  # With closures.
    positions: StatementPositions
    entrances: dict[int, Entrance]
    globals: frozenset[str] = frozenset()  # In top-level code, these are among the variables.


def state_names(head: int) -> tuple[str, str]:
    """Of a `for` loop's source and its count of items taken. No variable can have such a name."""
    return f"source {head}", f"taken {head}"
