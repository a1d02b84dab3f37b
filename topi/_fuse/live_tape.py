"""The trace of a real call of a fused function, which keeps plain NumPy and the passes in step.

The passes wait until the function returns, but it may also reach their memory as real arrays:

- It could write what a pass has yet to read. So that memory is locked. If there is a way round the
  lock, a captured array is copied, and an argument is compared with a copy whenever it is used.
- It could read what a pass has yet to write. So a write to such an argument runs at once.
"""

import functools
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal

import numpy as np

from .._args.arrays import unbroadcast
from .aliasing import Programs
from .errors import PastLimit, Refusal, refuse
from .locks import Locks, bases, can_lock, locked_with
from .nodes import Input, Node, view_of
from .reach import Reach, reach
from .rewrite import copy_of
from .proxy import StandIn, node_of
from .tape import CLOSED, State, Trace

# While `state` is this, every quick lookup misses, and each step goes through `LiveTrace.made`.
_GUARDED = State()

# A captured array this many times the size of each argument is likely a table that is barely read.
# Its other views are locked too, since a copy would cost far more than the job.
_TABLE_RATIO = 16

_DROPPED = np.empty(0)


def programs_for(trace: Trace, state: State, results: Sequence[Any]) -> Programs:
    nodes = tuple([node_of(trace, result) for result in results])
    if nodes not in state.programs:
        state.programs[nodes] = Programs(state.effects, nodes, len(trace.arrays))
    return state.programs[nodes]


def _bytes_of(array: np.ndarray, order: Literal["C", "K"] = "K") -> np.ndarray:
    """With no copy, if they lie together in that order."""
    flat = np.ascontiguousarray(unbroadcast(array).ravel(order))
    return np.frombuffer(flat.tobytes(), np.uint8) if flat.dtype.hasobject else flat.view(np.uint8)


def _ways_round(array: np.ndarray, reached: Reach) -> list[np.ndarray] | None:
    """The arrays through which it could be written while it is locked. None if that is unknown."""
    if reached.evades_locks or not reached.is_complete:
        return None
    locked = set(map(id, locked_with(array)))
    writable = (x for x in reached.arrays if id(x) not in locked and x.flags.writeable)
    return [each for each in writable if np.may_share_memory(array, each)]


class LiveTrace(Trace):
    """What few calls need is left at these defaults, which cost nothing to set up."""

    _locks: Locks | None = None
    _behind: State  # The real state, while `state` is `_GUARDED`.
    _given: Sequence[np.ndarray] = ()  # The arguments, if the function has surroundings.
    _is_locked = False
    _exposed: Sequence[np.ndarray] = ()  # Those that it has other names for.
    _watched: Sequence[tuple[np.ndarray, bytearray]] = ()
    _settled: Sequence[int] = ()  # The places in `arrays` of values from the last early run.

    def guard(self) -> None:
        """The function may have other names for its arguments. Its first step looks for them."""
        self._given, self._behind, self.state = self.arrays.copy(), self.state, _GUARDED

    def made(
        self, key: Hashable, make: Callable[[], Node], numbers: Any = (), is_effect: bool = False
    ) -> Node:
        if self.state is not _GUARDED:
            return super().made(key, make, numbers, is_effect)
        if not self._is_locked:
            self._lock_arguments()
        self.state = self._behind
        try:
            node = super().made(key, make, numbers, is_effect)
        finally:
            if self._exposed:
                self._behind, self.state = self.state, _GUARDED
        for each in node.arguments if self._watched else ():
            if type(each) is Input:
                self._require_unchanged(self.arrays[each.place])
        return node

    @property
    def effects(self) -> tuple[Node, ...]:
        return (self._behind if self.state is _GUARDED else self.state).effects

    def held(self, array: np.ndarray) -> np.ndarray:
        assert self.scope
        # Whatever made a view may still hold its base, in a place that cannot be searched.
        reached = reach(*self.scope)
        others = _ways_round(array, reached._replace(arrays=reached.arrays + bases(array)))
        is_table = all(array.nbytes > _TABLE_RATIO * self.arrays[k].nbytes for k in self.arguments)
        if others is None or (others and not (is_table and all(map(can_lock, others)))):
            return self._copy_of(array)
        for each in (array, *others):
            self._lock(each)
        return array

    @functools.cached_property
    def _copies(self) -> dict[Hashable, np.ndarray]:
        return {}

    def _copy_of(self, array: np.ndarray) -> np.ndarray:
        """An array that is used again and again is copied only when it has changed."""
        key = array.ctypes.data, array.shape, array.strides, array.dtype
        copy = self._copies.get(key)
        if copy is None or not np.array_equal(_bytes_of(copy, "C"), _bytes_of(array, "C")):
            copy = self._copies[key] = np.broadcast_to(unbroadcast(array).copy("K"), array.shape)
        return copy

    def _lock(self, array: np.ndarray) -> None:
        self._locks = self._locks or Locks()
        self._locks.add(array)

    def _lock_arguments(self) -> None:
        assert self.scope
        reached, self._is_locked = reach(*self.scope), True
        self._exposed = [
            array
            for array in self._given
            if not reached.is_complete or any(np.may_share_memory(array, x) for x in reached.arrays)
        ]
        open_to_writes = (x for x in self._exposed if _ways_round(x, reached) != [])
        self._watched = [(array, bytearray(_bytes_of(array).data)) for array in open_to_writes]
        for array in self._given:  # All of them, in case a name was missed.
            self._lock(array)
        if self._exposed and self.stand_ins is None:
            self.stand_ins = []

    def _require_unchanged(self, used: np.ndarray | None = None) -> None:
        for array, bits in self._watched:
            is_used = used is None or np.may_share_memory(array, used)
            if is_used and bits != _bytes_of(array).data:
                refuse("Changing an argument under another name", "Write to the argument itself")

    def unlock(self) -> None:
        """Nothing more is read before the passes run."""
        if self.state is _GUARDED:
            self.state = self._behind
        if self._locks:
            self._locks.release()
        try:
            self._require_unchanged()
        finally:
            self._watched, self._is_locked = (), False

    def written(self, target: np.ndarray) -> None:
        if any(np.may_share_memory(target, each) for each in self._exposed):
            self._run_so_far()

    def _run_so_far(self) -> None:
        """Do the writes. Values that are still in use are stored, since their inputs change."""
        alive: list[StandIn] = [x for each in self.stand_ins or () if (x := each()) is not None]
        values = [x for x in alive if not (hasattr(x, "_array") or hasattr(x, "_base"))]
        self.stand_ins = list(map(weakref.ref, alive))
        self.unlock()
        programs = programs_for(self, self.state, values)
        self.state = self.state.after_effects()
        try:
            results = programs.program(self.arrays).run(self.arrays, self.numbers)
            for place in self._settled:
                self.arrays[place] = _DROPPED
            self._settled = range(len(self.arrays), len(self.arrays) + len(results))
            for value, result in zip(values, results, strict=True):
                self._replace(value, self.given(result))
            for view in self.views:
                self._replace_view(view)
        finally:
            self._behind, self.state = self.state, _GUARDED

    def _replace(self, value: StandIn, stored: Node) -> None:
        old = value._node

        def make() -> Node:
            copy = copy_of(stored)
            copy.order, copy.labels = old.order, old.labels
            return copy

        value._node = self.made((stored, old), make)

    def _replace_view(self, view: StandIn) -> None:
        old, base = view._node, view._base._node
        view._node = self.made((old, base), lambda: view_of(base, old.access, old.labels))

    def close(self) -> State:
        try:
            if self.state is _GUARDED and self.scope and not self._exposed:
                reach(*self.scope)  # It took no step, perhaps for a test that this refuses.
            if self._given or self._locks:
                self.unlock()
        finally:
            state = super().close()
        return state

    def failed(self, error: BaseException) -> None:
        """NumPy would have done the writes before the statement that raised."""
        is_numpys = isinstance(error, Exception) and not isinstance(error, Refusal | PastLimit)
        if not (is_numpys and self.effects):
            self._watched, self.scope = (), None
        if (state := self.close()) is not CLOSED and state.effects and is_numpys:
            programs_for(self, state, ()).program(self.arrays).run(self.arrays, self.numbers)
