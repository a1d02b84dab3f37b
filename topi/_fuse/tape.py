"""The record of one call of a fused function.

The function runs on every call, so recording has to cost less than NumPy's own small operations.
All calls therefore walk one tree of `State`s, with a branch for each step, keyed by its form. A
step that has been seen before costs one lookup, and its state already knows the dtype and shape.
"""

import functools
import weakref
from collections.abc import Callable, Hashable, Sequence
from types import FrameType
from typing import Any

import numpy as np

from .._args.arrays import as_source, is_plain_target, native
from .._args.folding import describe
from .access import Access
from .errors import PastLimit, refuse
from .nodes import Input, Node, Number, Store, order_of

MOST_STEPS = 3000
_MOST_STATES = 50_000  # Then the tree is forgotten, so that ever-changing shapes cost no memory.

# The function could change a captured array after using it. One this small is simply copied.
COPIED_SIZE = 4096


class State:
    __slots__ = ("effects", "following", "node", "programs", "steps")
    made = 0

    def __init__(self, node: Any = None, steps: int = 0, effects: tuple[Node, ...] = ()) -> None:
        self.node, self.steps = node, steps
        self.effects = effects  # Writes and checks, which run even if no result needs them.
        self.following: dict[Any, State] = {}
        self.programs: dict[Hashable, Any] = {}  # For calls that end here, by their results.

    def then(self, key: Hashable, node: Node, is_effect: bool) -> "State":
        if self.steps >= MOST_STEPS:
            raise PastLimit(
                f"a fused function takes at most {MOST_STEPS} steps, counting arrays and views; "
                "split it, or keep a long loop outside it"
            )
        State.made += 1
        if State.made % _MOST_STATES == 0:
            START.following.clear()
        effects = (*self.effects, node) if is_effect or type(node) is Store else self.effects
        return self.following.setdefault(key, State(node, self.steps + 1, effects))

    def after_effects(self) -> "State":
        """The same, once its effects have been run."""
        return self.following.setdefault(State, State(None, self.steps))


# Nothing follows the second, so every quick lookup in it misses and ends in `Trace.made`.
START, CLOSED = State(), State()


class Trace:
    """What few calls need is left at these defaults, which cost nothing to set up."""

    views: tuple[Any, ...] = ()  # Stand-ins for views of temporaries.
    unsure: tuple[Any, ...] = ()  # Stand-ins that NumPy might or might not have copied.
    stand_ins: list[weakref.ref[Any]] | None = None  # Those for values, where they are wanted.
    scope: tuple[Sequence[object], FrameType, dict[str, object]] | None = None  # For `reach`.
    takes_calls = True  # Between passes. Those that take a tail are always taken.

    def __init__(self) -> None:
        self.state = START
        self.arrays: list[np.ndarray] = []
        self.numbers: list[Any] = []
        # These hold places in `arrays`.
        self.arguments: list[int] = []
        self.parents: dict[int, int] = {}  # Of views.

    @functools.cached_property
    def indexes(self) -> list[Any]:
        """The distinct ones among its arrays' labels."""
        return []

    def made(
        self, key: Hashable, make: Callable[[], Node], numbers: Any = (), is_effect: bool = False
    ) -> Node:
        """The node of the next step, which takes these `numbers` of the call."""
        if self.state is CLOSED:
            refuse("A value from an earlier call of a fused function", "Return it from that call")
        self.state = self.state.following.get(key) or self.state.then(key, make(), is_effect)
        self.numbers += numbers
        return self.state.node

    def number(self, dtype: np.dtype, later: int = 0) -> Number:
        """For a step that is being made, and has `later` numbers before this one."""
        return Number((), dtype, (), len(self.numbers) + later)

    def given(self, array: np.ndarray, labels: Any = None) -> Node:
        def make() -> Node:
            facts = array.strides, array.dtype, describe(array).is_operand, is_plain_target(array)
            order = order_of(Access(0, array.shape, array.strides, array.dtype))
            own = array.shape, native(array.dtype), (), len(self.arrays)
            return Input(*own, *facts, order=order, labels=labels)

        key = array.shape, array.strides, array.dtype
        node = self.made((*key, labels) if labels else key, make)
        self.arrays.append(array)
        return node

    @property
    def effects(self) -> tuple[Node, ...]:
        return self.state.effects

    def captured(self, value: Any, labels: Any = None) -> Node:
        """An array that is no argument, as it is now."""
        array = as_source(value, "an operand")
        written = (self.arrays[each.place] for each in written_inputs(self.effects))
        if not any(np.may_share_memory(array, each) for each in written):
            array = array.copy("K") if array.size <= COPIED_SIZE else self.held(array)
        return self.given(array, labels)

    # A trace that only plans, or whose code is not the user's, has nothing to do in these four.

    def held(self, array: np.ndarray) -> np.ndarray:
        """A large captured array, in a form that stays as it is until the passes have run."""
        return array

    def guard(self) -> None: ...

    def written(self, target: np.ndarray) -> None: ...

    def unlock(self) -> None: ...

    def failed(self, error: BaseException) -> None:
        self.close()

    def close(self) -> State:
        """The state in which the function ended."""
        if self.views or self.unsure:  # They refer to this, and a cycle would keep arrays alive.
            self.views = self.unsure = ()
        state, self.state, self.scope = self.state, CLOSED, None
        return state


def written_inputs(effects: tuple[Node, ...]) -> list[Input]:
    stores = (each for each in effects if type(each) is Store)
    return [target for store in stores for target in store.targets if type(target) is Input]
