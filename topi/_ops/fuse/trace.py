"""The record of one call of a fused function.

The function runs on every call, so recording has to cost less than NumPy's own small operations.
All calls therefore walk one tree of `State`s, with a branch for each step, keyed by its form. A
step that has been seen before costs one lookup, and its state already knows the dtype and shape.
"""

import dataclasses
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..._args.arrays import as_operand
from ..._args.folding import Described, describe
from ..._args.promotion import WEAK
from ..._lang.reductions.aggregations import Aggregation
from ..map import graph
from ..map.functions import POWER, Function
from ..map.graph import Node, Number

MOST_STEPS = 1000
_MOST_STATES = 50_000  # Then the tree is forgotten, so that ever-changing shapes cost no memory.

NUMBER_TYPES = frozenset([*WEAK, bool, *(np.dtype(code).type for code in "?bBhHiIlLqQefdFD")])


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class Reduced(Node):
    aggregation: Aggregation
    axes: tuple[int, ...]
    keepdims: bool
    terms: np.dtype


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class Called(Node):
    """What Python computes from stored arguments: a view, or a function with no kernel."""

    function: Callable[..., Any]


class State:
    __slots__ = ("arrays", "following", "node", "numbers", "programs", "steps")
    made = 0

    def __init__(self, node: Any, arrays: int, numbers: int, steps: int) -> None:
        self.node, self.arrays, self.numbers, self.steps = node, arrays, numbers, steps
        self.following: dict[Any, State] = {}
        self.programs: dict[Hashable, Any] = {}  # For calls that end here, by their results.

    def then(self, key: Hashable, node: Node, arrays: int = 0, numbers: int = 0) -> "State":
        if self.steps >= MOST_STEPS:
            raise ValueError(
                f"a fused function takes at most {MOST_STEPS} steps, counting arrays and views; "
                "split it, or keep a long loop outside it"
            )
        State.made += 1
        if State.made % _MOST_STATES == 0:
            START.following.clear()
        later = State(node, self.arrays + arrays, self.numbers + numbers, self.steps + 1)
        return self.following.setdefault(key, later)

    def after_array(self, key: tuple[Any, ...]) -> "State":
        return self.then(key, graph.given(Described(*key), self.arrays), arrays=1)

    def after_function(self, key: tuple[Any, ...]) -> "State":
        """`key` is the function, then a node or a number's type for each argument."""
        function, *given = key
        dtypes = function.dtypes(tuple(map(_kind, given)))
        arguments, place = [], self.numbers
        for each, dtype in zip(given, dtypes, strict=False):
            arguments.append(each if isinstance(each, Node) else Number((), dtype, (), place))
            place += not isinstance(each, Node)
        node: Node = graph.applied(function, arguments, dtypes)
        if not function.is_compiled([each.dtype for each in arguments], dtypes) or _can_fail(
            function, node
        ):
            node = Called(node.shape, node.dtype, node.arguments, function.plain)
        return self.then(key, node, numbers=place - self.numbers)


def _kind(argument: Any) -> Any:
    if isinstance(argument, Node):
        return (argument.dtype,)
    return argument.__name__ if argument in WEAK else (np.dtype(argument),)


def _can_fail(function: Function, node: Node) -> bool:
    """An integer takes no negative power, and NumPy is left to find one in an array."""
    exponent = node.arguments[-1]
    return function is POWER and node.dtype.kind == "i" and not isinstance(exponent, Number)


START = State(None, 0, 0, 0)


class Trace:
    __slots__ = ("arrays", "numbers", "state", "viewed")

    def __init__(self) -> None:
        self.state = START
        self.arrays: list[np.ndarray] = []
        self.numbers: list[Any] = []
        self.viewed: tuple[Node, ...] = ()  # Values that a write could not be confined to.

    def given(self, array: np.ndarray) -> Node:
        key = array.shape, array.strides, array.dtype
        state = self.state.following.get(key)
        if state is None:
            if not describe(array).is_operand:
                return self.given(as_operand(array, "an array"))
            state = self.state.after_array(key)
        self.state = state
        self.arrays.append(array)
        return state.node

    def made(self, key: Hashable, make: Callable[[], Node]) -> Node:
        self.state = self.state.following.get(key) or self.state.then(key, make())
        return self.state.node
