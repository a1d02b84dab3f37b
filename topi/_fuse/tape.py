"""The record of one call of a fused function.

The function runs on every call, so recording has to cost less than NumPy's own small operations.
All calls therefore walk one tree of `State`s, with a branch for each step. A step that has been
seen before costs one lookup, and its state already has the outline of its result. Only a new step
goes to the compiler, which first traces the steps that led to it.
"""

import functools
import weakref
from collections.abc import Hashable, Sequence
from types import FrameType
from typing import TYPE_CHECKING

import numpy as np

from .._args.arrays import as_source
from .errors import PastLimit, refuse
from .labels import ArrayLabels
from .steps import Outline, State, Step
from .tracing import Replay

if TYPE_CHECKING:
    from .proxy import Proxy

MOST_STEPS = 3000
_MOST_STATES = 50_000  # Then the tree is forgotten, so that ever-changing shapes cost no memory.

# The function could change a captured array after using it. One this small is simply copied.
COPIED_SIZE = 4096

# A slice of an argument is an array of the call, so that other bounds need no other plan. A plan
# checks each against every other that is written, so any beyond this many are traced.
MOST_REAL_VIEWS = 32

# Nothing follows the second, so every quick lookup in it misses and ends in `Tape.after`.
START, CLOSED = State(), State()


class Tape:
    """What few calls need is left at these defaults, which cost nothing to set up."""

    unsure: tuple[Outline, ...] = ()  # Arrays of which one is a view of another, in NumPy.
    proxies: "list[weakref.ref[Proxy]] | None" = None  # All of them, where they are wanted.
    scope: tuple[Sequence[object], FrameType, dict[str, object]] | None = None  # For `reach`.
    _replay: Replay | None = None
    _states_made = 0

    def __init__(self) -> None:
        self.state = START
        self.values: list[object] = []  # The arrays and numbers that its steps took, in order.
        self.arguments: list[int] = []  # Their places in `values`.
        self.views: dict[int, int] = {}  # From the place of a slice to that of what it is cut from.

    @functools.cached_property
    def indexes(self) -> list[object]:
        """The distinct ones among its arrays' labels."""
        return []

    def array_at(self, place: int) -> np.ndarray:
        return self.values[place]  # type: ignore[return-value]

    def replayed(self, state: State) -> Replay:
        """The compiler's trace of the steps up to that state."""
        self._replay = self._replay or Replay(self.values)
        self._replay.advance_to(state)
        return self._replay

    def take_replay(self, state: State) -> Replay:
        """For a plan, after which it is of no more use."""
        replay, self._replay = self.replayed(state), None
        return replay

    def _extended(self, step: Step) -> State:
        state = self.state
        if state is CLOSED:
            refuse("A value from an earlier call of a fused function", "Return it from that call")
        if state.depth >= MOST_STEPS:
            raise PastLimit(
                f"a fused function takes at most {MOST_STEPS} steps, counting arrays and views; "
                "split it, or keep a long loop outside it"
            )
        Tape._states_made += 1
        if Tape._states_made % _MOST_STATES == 0:
            START.following.clear()
        try:
            following = self.replayed(state).extended(step)
        except BaseException:  # The function may go on, without what the step has half done.
            self._replay = None
            del self.values[state.taken :]
            raise
        if state.following.setdefault(step, following) is not following:  # Another thread's.
            self._replay = None
        return state.following[step]

    def after(self, step: Step, values: Sequence[object] = ()) -> State:
        """Take a step, with the arrays or numbers that it needs."""
        self.values += values
        self.state = self.state.following.get(step) or self._extended(step)
        return self.state

    def given(self, array: np.ndarray, labels: ArrayLabels | None = None) -> Outline:
        step: tuple[Hashable, ...] = array.shape, array.strides, array.dtype
        return self.after((*step, labels) if labels else step, (array,)).outline

    @property
    def written(self) -> frozenset[int]:
        return self.state.written

    def captured(self, value: object, labels: ArrayLabels | None = None) -> Outline:
        """An array that is no argument, as it is now."""
        array = as_source(value, "an operand")
        if not any(np.may_share_memory(array, self.array_at(place)) for place in self.written):
            array = array.copy("K") if array.size <= COPIED_SIZE else self.held(array)
        return self.given(array, labels)

    # A tape that only plans has nothing to do in these four.

    def held(self, array: np.ndarray) -> np.ndarray:
        """A large captured array, in a form that stays as it is until the passes have run."""
        return array

    def guard(self) -> None: ...

    def has_written(self, target: np.ndarray) -> None: ...

    def stop_guarding(self) -> None: ...

    def failed(self, error: BaseException) -> None:
        self.close()

    def close(self) -> State:
        """The state in which the function ended."""
        state, self.state, self.scope = self.state, CLOSED, None
        return state
