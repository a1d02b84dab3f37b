"""The record of one call of a fused function.

The function runs on every call, so recording has to cost less than NumPy's own small operations.
All calls therefore walk one tree of `State`s, with a branch for each step, keyed by its form. A
step that has been seen before costs one lookup, and its state already knows the dtype and shape.
"""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from .._args.arrays import as_source, is_plain_target, native
from .._args.folding import describe
from .access import Access
from .errors import PastLimit, refuse
from .nodes import Input, Node, Number, Store, order_of

MOST_STEPS = 3000
_MOST_STATES = 50_000  # Then the tree is forgotten, so that ever-changing shapes cost no memory.

# The function could change a captured array after using it. One this small is copied, and a larger
# one is read-only until the function returns.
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


# Nothing follows the last two, so every quick lookup in them misses and ends in `Trace.made`.
START, CLOSED, _UNREAD = State(), State(), State()


class Trace:
    """What few calls need is left at these defaults, which cost nothing to set up."""

    locked: tuple[np.ndarray, ...] = ()
    views: tuple[Any, ...] = ()  # Stand-ins for views of temporaries.
    unsure: tuple[Any, ...] = ()  # Stand-ins that NumPy might or might not have copied.
    _unread: Any = None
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
        if self.state is _UNREAD:
            self._start_reading()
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

    def captured(self, value: Any, labels: Any = None) -> Node:
        """An array that is no argument, as it is now."""
        array = as_source(value, "an operand")
        effects = (self._unread[0] if self.state is _UNREAD else self.state).effects
        written = (self.arrays[each.place] for each in written_inputs(effects))
        if array.size <= COPIED_SIZE and not any(np.may_share_memory(array, w) for w in written):
            return self.given(array.copy("K"), labels)
        node = self.given(array, labels)
        self._lock(array)
        return node

    def guard(self, arguments: list[np.ndarray]) -> None:
        """The function may have other names for these. They are locked from its first step on."""
        self._unread, self.state = (self.state, arguments), _UNREAD

    def _start_reading(self) -> None:
        self.state, arguments = self._unread
        for array in arguments:
            self._lock(array)

    def _lock(self, array: np.ndarray) -> None:
        # Other threads may be writing the rest of its base, unless there is little of that.
        base: Any = array.base
        nearly_all = type(base) is np.ndarray and 4 * array.nbytes > 3 * base.nbytes
        for each in (array, base) if nearly_all else (array,):
            if _can_unlock(each) and each.flags.writeable:
                each.setflags(write=False)
                self.locked += (each,)

    def unlock(self) -> None:
        if self.state is _UNREAD:
            self.state = self._unread[0]
        # A view can be unlocked only after its base.
        for array in sorted(self.locked, key=lambda each: type(each.base) is np.ndarray):
            _unlock(array)
        self.locked = ()

    def failed(self, error: BaseException) -> None:
        self.close()

    def close(self) -> State:
        """The state in which the function ended."""
        if self.locked or self._unread:
            self.unlock()
        if (
            self.views or self.unsure
        ):  # They refer to this, and a cycle would keep the arrays alive.
            self.views = self.unsure = ()
        state, self.state = self.state, CLOSED
        return state


def _can_unlock(array: np.ndarray) -> bool:
    """NumPy unlocks only memory that it owns, and warns about a broadcast view's flag."""
    owner = array.base if type(array.base) is np.ndarray else array
    return owner.flags.owndata and 0 not in array.strides


def _unlock(array: np.ndarray) -> None:
    """Another thread's call may have locked its base meanwhile, and NumPy would then refuse."""
    base: Any = array.base
    if base is None or base.flags.writeable:
        array.setflags(write=True)
    else:
        for each, writable in ((base, True), (array, True), (base, False)):
            each.setflags(write=writable)


def written_inputs(effects: tuple[Node, ...]) -> list[Input]:
    stores = (each for each in effects if type(each) is Store)
    return [target for store in stores for target in store.targets if type(target) is Input]
