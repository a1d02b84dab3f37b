"""A site decides, each time that it is reached, whether its stretch runs as a graph.

What can change a result's bits is decided from the values, and from what the same call of the
jitted function has met so far. Only an exact stretch may depend on other calls.
"""

import dataclasses
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._graph.aliasing import Signature
from .._graph.errors import PastLimit
from .._graph.itinerary import passes_in
from .evaluation import estimate
from .evaluation.stretch import NO_ARRAYS, Stretch
from .syntax.rewriting import Window

# An exact stretch compiles once it could have saved this many nanoseconds, or can in one run.
HOT, HOT_AT_ONCE = 2e6, 5e7

# Planning takes this long, and this much for each operation. A call may waste a few plans' time.
_PLANNING, _PLANNING_EACH, _FREE_PLANS = 5e5, 6e4, 8

# After this many turns with no array work, a site or a helper is looked at ever more rarely. It is
# the second where other code near it has had some, as on the coarse levels of a multigrid.
_PATIENCE = 2, 16

_MOST_READERS, _MOST_PLANS = 16, 64

AS_WRITTEN = 0, 0, None


@dataclasses.dataclass(eq=False)
class Plan:
    """For values of one form. `end` is the place in the block where its stretch ends, or 0."""

    end: int
    saving: float
    cost: float
    is_exact: bool
    replays: tuple["Replay", ...] = ()  # One for each way that the arrays overlap.


_IDLE = Plan(0, 0, 0, True)


@dataclasses.dataclass(slots=True)
class Replay:
    read: Callable[..., Any]
    fits: Callable[[Any], bool]
    fixed: tuple[Any, ...]
    run: Callable[..., list[Any]]
    plan: Plan


class _Reader(NamedTuple):
    read: Callable[..., Any]
    is_small: bool  # Whether small arrays are sure to give small values.
    plans: dict[Any, Plan]


def _form(arrays: tuple[np.ndarray, ...], fixed: Any) -> Any:
    return fixed, *[(x.shape, x.strides, x.dtype, x.dtype.num, x.flags.writeable) for x in arrays]


def _broadcast_size(arrays: tuple[np.ndarray, ...]) -> int:
    extents = [1] * max([x.ndim for x in arrays], default=0)
    for x in arrays:
        for k, n in enumerate(x.shape[::-1]):
            extents[k] = max(extents[k], n)
    return math.prod(extents)


def _runner(stretch: Stretch) -> tuple[Any, set[int], int]:
    """Also the arrays that it writes, and its count of passes."""
    (program, constants, written, _), finish = stretch.compiled()
    replay, number_slots, later = program.replay, program.number_slots, tuple(constants)

    every, last = stretch.numbers, (None, later)

    def run(arrays: tuple[Any, ...], _: Any, numbers: Any, extras: Any) -> list[Any]:
        nonlocal last
        seen, slots = last
        if numbers != seen or not all(numbers):  # A zero may have changed its sign.
            last = _, slots = numbers, later + number_slots(every(numbers))
        return finish(replay(arrays + slots, ()), extras)

    return run, written, sum(len(passes_in(stage)) for stage in program.itinerary.stages)


class Site:
    def __init__(self, window: Window) -> None:
        self.window, self._heat = window, 0.0
        self._readers: dict[Any, _Reader] = {}
        self.recent: Replay | None = None
        self.verdict: tuple[int, str] = 0, ""  # For the report: its statements, and what it did.

    def find(self, scope: dict[str, Any], values: tuple[Any, ...]) -> tuple[Plan, Any, Any]:
        """Also a replay that fits, with what its reader gave, if the stretch is to be fused now."""
        for read, is_small, plans in tuple(self._readers.values()):
            if (got := read(scope, *values)) is None:
                continue
            if is_small and _broadcast_size(got[0]) < estimate.LEAST_SIZE:
                return _IDLE, None, None
            if plan := plans.pop(form := _form(*got[:2]), None):
                plans[form] = plan
                for replay in plan.replays:
                    if replay.fits(got[0]):
                        self.recent = replay
                        return plan, replay, got
                if not self._is_hot(plan):
                    return plan, None, None
                break
        return self._planned(scope, values)

    def _is_hot(self, plan: Plan) -> bool:
        is_hot = not plan.is_exact or self._heat >= HOT or plan.saving >= HOT_AT_ONCE
        self._heat += plan.saving
        return bool(plan.end) and is_hot

    def _planned(self, scope: dict[str, Any], values: tuple[Any, ...]) -> tuple[Plan, Any, Any]:
        stretch = Stretch(self.window, scope, values)
        read, _, plans = _kept(
            self._readers, stretch.key, _Reader(stretch.read, stretch.is_small, {}), _MOST_READERS
        )
        if not (stretch.count or self.verdict[0] or stretch.reason == NO_ARRAYS):
            self.verdict = 0, f"as written: {stretch.reason}"
        if (got := read(scope, *values)) is None:
            return _IDLE, None, None
        own, plan = stretch.estimate, _IDLE
        if stretch.count:
            cost = _PLANNING + _PLANNING_EACH * own.operations
            plan = Plan(self.window.first + stretch.count, own.saving, cost, own.is_exact)
        plan = _kept(plans, form := _form(*got[:2]), plan, _MOST_PLANS)
        if plan.end != self.window.first + stretch.count or not stretch.count:
            return _IDLE, None, None  # Only an overlap cut it short.
        ending = f"; it ends at {stretch.reason}" * bool(stretch.reason)
        if not self._is_hot(plan):
            self.verdict = (
                stretch.count,
                f"exact, so it is fused once it has run for longer{ending}",
            )
            return plan, None, None
        try:
            run, written, passes = _runner(stretch)
            signature = Signature(got[0], written)
        except PastLimit as error:
            plans[form], self.verdict = _IDLE, (0, f"as written: {error}")
            return _IDLE, None, None
        counted = f"{own.operations} operation{'s' * (own.operations != 1)} in {passes} pass"
        counted += "es" * (passes != 1)
        self.verdict = stretch.count, f"fused {counted}{ending}"
        self.recent = replay = Replay(read, signature.fits, got[1], run, plan)
        plan.replays = replay, *plan.replays[:_MOST_READERS]
        return plan, replay, got


def _kept(known: dict[Any, Any], key: Any, new: Any, most: int) -> Any:
    """The oldest makes room."""
    if key not in known and len(known) >= most:
        known.pop(next(iter(known.copy())), None)
    return known.setdefault(key, new)


class Activity:
    """How much array work a function has met in one call of a jitted one, with its callees."""

    __slots__ = ("_idle", "_seen", "caller", "count")

    def __init__(self, caller: "Activity | None") -> None:
        self.caller, self.count, self._seen, self._idle = caller, 0, 0, 0

    def note(self) -> None:
        each: Activity | None = self
        while each:
            each.count, each = each.count + 1, each.caller

    def is_worth_a_look(self) -> bool:
        if self.count != self._seen:
            self._seen, self._idle = self.count, 0
        idle = self._idle = self._idle + 1
        is_near_work = self.count or (self.caller and self.caller.count)
        return idle <= _PATIENCE[bool(is_near_work)] or not idle & (idle - 1)


# NumPy's error state, by a private name that is quick to read. Without that, each state is new.
_error_state = getattr(sys.modules.get("numpy._core.umath"), "_extobj_contextvar", None)
_current_error_state = getattr(_error_state, "get", object)

_quiet: list[Any] = [None]  # The last of NumPy's error states that asked for no more than warnings.


def _is_quiet() -> bool:
    if {"ignore", "warn"}.issuperset(np.geterr().values()):
        _quiet[0] = _current_error_state()
        return True
    return False


class Gate:
    """A site, as one call of a jitted function has found it so far."""

    _plan, _skipping, _pause, _idle, _uses, _debt, _backoff = _IDLE, AS_WRITTEN, 0, 0, 0, 0.0, 8

    def __init__(self, site: Site, scope: dict[str, Any], activity: Activity) -> None:
        self._site, self._scope, self._activity, self._replay = site, scope, activity, site.recent
        self._planned: set[Plan] = set()

    def enter(self, *values: Any) -> tuple[int, int, Any]:
        """Up to where the block is done, up to where its sites are skipped, and what was bound."""
        if self._pause:
            self._pause -= 1
            return self._skipping
        replay = self._replay
        got = replay and replay.read(self._scope, *values)
        if replay and got and replay.fits(got[0]) and got[1] == replay.fixed:
            plan = replay.plan
        else:
            plan, replay, got = self._site.find(self._scope, values)
            self._replay = replay
        if plan is _IDLE:
            self._idle += 1
            if (excess := self._idle - _PATIENCE[bool(self._activity.count)]) > 0:
                self._pause, self._skipping = 1 << min(excess, 20), AS_WRITTEN
            return AS_WRITTEN
        if plan is not self._plan:
            self._change_to(plan)
        self._idle, self._uses = 0, self._uses + 1
        self._activity.note()
        if replay and (_current_error_state() is _quiet[0] or _is_quiet()):
            try:
                return plan.end, plan.end, replay.run(*got)
            except (IndexError, ValueError, OverflowError):  # From a check, before any write.
                pass
        return 0, plan.end, None

    def _change_to(self, plan: Plan) -> None:
        """Shapes that keep changing can cost more in planning than they save."""
        self._debt = max(self._debt - self._uses * self._plan.saving, 0)
        self._plan, self._uses = plan, 0
        if plan not in self._planned:
            self._planned.add(plan)
            self._debt += plan.cost
        if len(self._planned) > _MOST_PLANS:
            self._planned.clear()
        if self._debt > _FREE_PLANS * plan.cost:
            self._debt -= plan.cost
            self._pause, self._backoff = self._backoff, 2 * self._backoff
            self._skipping = 0, plan.end, None
