"""The tape of a real call of a fused function, which keeps plain NumPy and the passes in step.

The passes wait until the function returns, but it may also reach their memory as real arrays:

- It could write what a pass has yet to read. So that memory is locked. If there is a way round the
  lock, a captured array is copied, and an argument is compared with a copy whenever it is used.
- It could read what a pass has yet to write. So a write to such an argument runs at once.
"""

import functools
import operator
import weakref
from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np

from .._args.arrays import unbroadcast
from .._compiler.frontend.trace import Tracer
from .._compiler.runtime.python_calls import constant_access, view_at
from . import plans
from .errors import PastLimit, Refusal, refuse
from .locks import Locks, bases, can_lock, locked_with
from .proxy import Proxy, array_of, recorded
from .reach import Reach, reach
from .steps import Outline, State, Step, is_given, leaves
from .tape import CLOSED, START, Tape

# While `state` is this, every quick lookup misses, and each step goes through `LiveTape.after`.
_GUARDED = State()

# A captured array this many times the size of each argument is likely a table that is barely read.
# Its other views are locked too, since a copy would cost far more than the job.
_TABLE_RATIO = 16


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


class LiveTape(Tape):
    """What few calls need is left at these defaults, which cost nothing to set up."""

    _locks: Locks | None = None
    _behind: State  # The real state, while `state` is `_GUARDED`.
    _given: Sequence[np.ndarray] = ()  # The arguments, if the function has surroundings.
    _is_locked = False
    _exposed: Sequence[np.ndarray] = ()  # Those that it has other names for.
    _watched: Sequence[tuple[np.ndarray, bytearray]] = ()

    def guard(self) -> None:
        """The function may have other names for its arguments. Its first step looks for them."""
        self._given = [self.array_at(place) for place in self.arguments]
        self._behind, self.state, self._replay = self.state, _GUARDED, None

    def after(self, step: Step, values: Sequence[object] = ()) -> State:
        if self.state is not _GUARDED:
            self.values += values  # As in `Tape`, with one call fewer.
            self.state = self.state.following.get(step) or self._extended(step)
            return self.state
        if not self._is_locked:
            self._lock_arguments()
        self.state = self._behind
        try:
            state = super().after(step, values)
        finally:
            if self._exposed:
                self._behind, self.state = self.state, _GUARDED
        for form in leaves(step[1:]) if self._watched and not is_given(step) else ():
            if type(form) is Outline and form.source is not None:
                self._require_unchanged(self.array_at(form.source))
        return state

    @property
    def written(self) -> frozenset[int]:
        return (self._behind if self.state is _GUARDED else self.state).written

    def held(self, array: np.ndarray) -> np.ndarray:
        assert self.scope
        # Whatever made a view may still hold its base, in a place that cannot be searched.
        reached = reach(*self.scope)
        others = _ways_round(array, reached._replace(arrays=reached.arrays + bases(array)))
        is_table = all(
            array.nbytes > _TABLE_RATIO * self.array_at(k).nbytes for k in self.arguments
        )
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
        if self._exposed and self.proxies is None:
            self.proxies = [weakref.ref(x) for x in self.scope[0] if type(x) is Proxy]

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

    def stop_guarding(self) -> None:
        """The function has returned, so nothing can see a write before the passes have run."""
        self.unlock()
        self._exposed = ()

    def has_written(self, target: np.ndarray) -> None:
        if any(np.may_share_memory(target, each) for each in self._exposed):
            self._run_so_far()

    def _real_arrays(self, alive: list[Proxy]) -> list[np.ndarray]:
        """Do the writes, and store the values that are still in use, since their inputs change."""
        outlines = [x._outline for x in alive if x._outline.source is None]
        key = tuple(outlines)
        plan, places = self.state.early_plans.get(key, (None, []))
        if not plan or (results := plan.enter(*self.values)) is None:
            replay = self.take_replay(self.state)
            tracers = [replay.tracers[outline] for outline in outlines]
            storages = list(dict.fromkeys(tracer.storage for tracer in tracers))
            places = [(storages.index(x.storage), constant_access(x.node)) for x in tracers]
            for storage in storages:
                replay.add_result(Tracer(storage), storage.node.strides)
            plan = plans.compiled(replay, plans.parameters_of(self))
            self.state.early_plans[key] = plan, places
            results = plan.enter(*self.values)
        views = (
            view_at(results[k], access, x.dtype)
            for (k, access), x in zip(places, outlines, strict=True)
        )
        return [next(views) if x._outline.source is None else array_of(x) for x in alive]

    def _run_so_far(self) -> None:
        """The tape then begins again, and each proxy stands for a real array."""
        alive = [x for each in self.proxies or () if (x := each()) is not None]
        self.proxies = list(map(weakref.ref, alive))
        self.unlock()
        try:
            arrays = self._real_arrays(alive)
        finally:
            arguments = [self.array_at(place) for place in self.arguments]
            self.values, self.views, self._replay, self.state = [], {}, None, START
            self.arguments = [self.given(array).source or 0 for array in arguments]
        unsure = [x for x in alive if any(x._outline is each for each in self.unsure)]
        for x, array in zip(alive, arrays, strict=True):
            if (old := x._outline).is_read_only:
                array.flags.writeable = False
            x._outline, x._array = self.given(array, old.labels), array
            if old.is_scalar:
                x._outline = recorded(self, operator.getitem, (x, ()))._outline
        self.unsure = tuple(x._outline for x in unsure)
        self._behind, self.state = self.state, _GUARDED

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
        if not (is_numpys and self.written):
            self._watched, self.scope = (), None
        if (state := self.close()) is not CLOSED and state.written and is_numpys:
            plans.run(self, state, ())
