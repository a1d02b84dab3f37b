"""A head decides whether compiled code takes over a loop's turns, or a function's call.

1. It is told how long the turns take in Python. Once they are hot, it translates them.
2. When the budget allows, it compiles. The plan serves the heads of the inner loops too.
3. If time is still spent in Python, for want of the right kinds, it translates again.
4. It drops a plan that loses to Python, or whose runs are too short to repay their entry.
   In the end it *closes*.
"""

import builtins
import collections
import dataclasses
import functools
import math
import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from time import perf_counter
from typing import TYPE_CHECKING

from ..._runtime.signals import signals_put_off
from ..errors import Unsupported
from ..frontend.loops import records
from ..frontend.loops.records import RETURNED, Entrance, state_names
from . import budget
from .cursors import Cursor, Source
from .entry_points import EntryPoint
from .reviews import Account
from .sampler import HAS_GIL
from .trials import LoopTrial

if TYPE_CHECKING:
    from ..frontend.loops.kinds import Kind
    from .loop_plans import LoopPlan

HOT_SECONDS = 2e-3


# An inner loop waits this many times longer, since the loop around it may take it in.
_INNER_PATIENCE = 3

# The seconds of a unit of work in Python, and those of a run's entry and exit.
_WORK_SECONDS, _ENTRY_SECONDS = 5e-9, 3e-6

# Each run must do this much work, on average. A plan starts with the credit for some runs, may save
# up that for many, and is dropped when it has none.
LEAST_WORK, _FIRST_CREDIT, _MOST_CREDIT = 2000, 64, 4096

# Work is only a rough measure. A plan that seems to lead by less than this is raced against Python.
_SURE_LEAD = 12

_RESUMING_RUNS = 3  # An exit that Python has to take up in mid-statement costs so many more runs.

LARGE_ARRAYS, TOO_LITTLE = "a large array", "it does too little in each start"

MOST_TRANSLATIONS: float = 5
_MOST_PLANS = 4
_TRANSLATION_SECONDS, _LOADING_SECONDS = 0.005, 0.05
_TRANSLATOR = "topi._compiler.frontend.loops.nest"

# A call that is worth compiling takes at least this long.
_CALL_SECONDS = 1.5e-5

# A loop that takes Python less than this from start to end cannot repay being watched.
_LEAST_LOOP_SECONDS = 2e-4

# The first starts of a loop are cold and slow. One that starts again is given this long to settle.
_SETTLING_STARTS, _SETTLING_SECONDS = 64, 0.02

# The position to go on from, the cursors of the loops around that, the assigned variables, and a
# list with any error of a signal's handler. Instrumented code unpacks it.
Outcome = tuple[int, list[Cursor], tuple[object, ...], list[BaseException]]

# The way that is tried. Machine code adds its results, and then any error of a signal's handler.
_Receipt = list[object]

_translating = threading.Lock()


@dataclasses.dataclass(eq=False, slots=True)
class _Way:
    """Into a plan, from one head."""

    plan: "LoopPlan"
    enter: Callable[..., tuple[object, ...] | None]
    pick: Callable[[tuple[object, ...]], tuple[object, ...]]
    credit: int  # In work.
    root: "Head"  # Whose plan it is: this head, or one around it.


class _TooDear(Exception):
    """The budget does not allow for it yet."""


class Head:
    """Where its methods take `values`, those are the globals and the entrance's parameters."""

    globals, Unbound, UNCHANGED = builtins.globals, NameError, records.UNCHANGED
    locals, Values = builtins.locals, list
    reraise_unless_unbound = staticmethod(EntryPoint.reraise_unless_unbound)

    def __init__(
        self, entrance: Entrance, end: int, last: int, heads: dict[int, "Head"], is_inner: bool
    ) -> None:
        """Its body ends before position `end`, and its `else` at `last`."""
        self.entrance, self._heads = entrance, heads
        self.is_open, self.verdict = HAS_GIL and (entrance.may_pay or not LEAST_WORK), ""
        self.remark = ""  # For the report, if it was never translated.
        self.end, self.last = end, last
        self.resumed: Callable[[Source, int, bool | None], Cursor]  # Its loop's watch gives this.
        self.ways: list[_Way] = []
        self.trial = LoopTrial()
        self.seconds, self.starts = 0.0, 0  # Of its turns in Python, and of its loop.
        self._due = HOT_SECONDS * (_INNER_PATIENCE if is_inner else 1)
        self._cost = _TRANSLATION_SECONDS  # What a plan is thought to take.
        self._is_translated = self.is_sampling = False
        self._kinds: dict[Hashable, Kind] = {}
        self._translations, self._setbacks, self._last_visit = 0, 1, 0.0
        self._work = self._entries = 0  # Of all its runs, and of those that were declined.
        self._taken = state_names(entrance.position)[1]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()  # A function that is pickled by value gets new hooks on arrival.

    @property
    def runs(self) -> int:
        """For the budget, in microseconds saved."""
        return int(1e6 * max(self._work * _WORK_SECONDS - self._entries * _ENTRY_SECONDS, 0))

    def add_to(self, account: Account) -> None:
        account.saved += self._work * _WORK_SECONDS
        account.spent += self._entries * _ENTRY_SECONDS
        account.is_promising |= self._is_translated and not self._translations
        account.is_deciding |= self.is_open and not self.ways and self._last_visit >= account.since

    def values_among(self, variables: dict[str, object], scope: dict[str, object]) -> list[object]:
        """For a run in which some have none. Python would keep that copy of its variables."""
        shared = self.entrance.function.globals
        values = [
            (scope if name in shared else variables).get(name, records.Missing.VALUE)
            for name in self.entrance.parameters
        ]
        variables.clear()
        return values

    # Running.

    def run(self, cursor: Cursor | None, *values: object) -> Outcome | None:
        receipt: _Receipt = [None]
        try:
            return self._run(receipt, cursor, values)
        except BaseException as error:  # A signal's handler may raise in any line of Python.
            if len(receipt) < 2:
                raise
            return self._outcome([*receipt, error], cursor)

    def _run(
        self, receipt: _Receipt, cursor: Cursor | None, values: tuple[object, ...]
    ) -> Outcome | None:
        started = perf_counter()
        for way in () if self.seconds >= self._due and self._wants_another_plan() else self.ways:
            if way.root.is_sampling:  # Its race is to be against Python, and not against its plan.
                return None
            receipt[0] = way
            if results := way.enter(receipt, cursor, *values):
                break
        else:
            return self._run(receipt, cursor, values) if self._has_planned(cursor, values) else None
        position, work, turns = results[0], results[1], results[2]
        assert type(position) is type(work) is type(turns) is int
        is_whole = position in (self.entrance.position, RETURNED)
        self._charge([way], 1 + _RESUMING_RUNS * (not is_whole), work)
        if (
            way.root is self
            and _SURE_LEAD * (seconds := perf_counter() - started) > work * _WORK_SECONDS
        ):
            self._race(way, turns if cursor else int(position == RETURNED), seconds)
        self._setbacks += not is_whole and position not in self._heads
        if cursor:
            cursor.has_advanced = position != self.entrance.position or work > 1 << 12
        return self._outcome(receipt, cursor)

    def _outcome(self, receipt: _Receipt, cursor: Cursor | None) -> Outcome:
        way: _Way
        results: tuple[object, ...]
        raised: list[BaseException]
        way, results, *raised = receipt  # type: ignore[assignment]
        position = results[0]
        assert type(position) is int
        if cursor:
            cursor.iterable = None
            if (taken := results[way.plan.place_of(self._taken)]) is not records.UNCHANGED:
                cursor.taken = taken  # type: ignore[assignment]
        is_whole = position in (self.entrance.position, RETURNED)
        cursors = [] if is_whole else self._cursors(way.plan, position, results)
        return position, cursors, way.pick(results), raised

    def _cursors(
        self, plan: "LoopPlan", position: int, results: tuple[object, ...]
    ) -> list[Cursor]:
        """For the loops that the compiled code has begun and not finished, the innermost first."""
        cursors = []
        for at, head in self._heads.items():
            if self.entrance.position < at <= position <= head.last:
                source, taken = (results[plan.place_of(name)] for name in state_names(at))
                is_inside = None if position >= head.end else position > at
                cursors.append((at, head.resumed(source, taken, is_inside)))  # type: ignore[arg-type]
        return [cursor for _, cursor in sorted(cursors, reverse=True)]

    def _charge(self, ways: list[_Way], runs: int, work: int) -> None:
        self._work, self._entries = self._work + work, self._entries + runs
        for way in ways:
            way.credit = min(way.credit + work - LEAST_WORK * runs, LEAST_WORK * _MOST_CREDIT)
            if way.credit < 0 < LEAST_WORK:
                self.ways = [each for each in self.ways if each is not way]
                self.is_open = bool(self.ways) or (self._translations < 2 and self._due < math.inf)
                if not self.ways:
                    self.verdict = "as written: compiled, it kept going back to Python"

    def _race(self, way: _Way, turns: int, seconds: float) -> None:
        if LEAST_WORK and self.trial.has_lost(turns, seconds):
            for head in self._heads.values():
                if any(each.plan is way.plan for each in head.ways):
                    head.ways, head.is_open = [], False
                    head.verdict = "as written: compiled, it was no faster"

    # Planning.

    def _has_planned(self, cursor: Cursor | None, values: tuple[object, ...]) -> bool:
        """No plan has taken this run. Whether it is worth offering again."""
        self._setbacks, self._last_visit = self._setbacks + 1, perf_counter()
        self._charge(self.ways, 1, 0)
        self.seconds += self._python_seconds()
        if self.seconds < self._due or not self.is_open:
            return False
        with signals_put_off(), budget.waiting():  # Translating takes some errors for a refusal.
            if _translating.acquire(blocking=False):
                try:
                    self._plan(cursor, values)
                finally:
                    _translating.release()
        self._setbacks = 0
        self._due = max(
            self._due, self.seconds + 1.5 * (_ENTRY_SECONDS if cursor else _CALL_SECONDS)
        )
        return bool(self.ways)

    def _python_seconds(self) -> float:
        """That a run has cost, by being declined. A loop's watch adds the time of its turns."""
        return _ENTRY_SECONDS

    def _is_brief(self) -> bool:
        return self.seconds < _LEAST_LOOP_SECONDS * self.starts

    def _wants_another_plan(self) -> bool:
        """If its plans keep exiting, the kinds that it sees now may be the ones that they lack."""
        return self._setbacks > 2 and self._translations < MOST_TRANSLATIONS

    def _plan(self, cursor: Cursor | None, values: tuple[object, ...]) -> None:
        if (
            HOT_SECONDS and not self.ways and self._is_brief()
        ) or self._translations >= MOST_TRANSLATIONS:
            self.is_open, self._due = bool(self.ways), math.inf
            self.remark = f"as written: {TOO_LITTLE}" * bool(self.entrance.node)
            return
        self._due = max(2 * self.seconds, HOT_SECONDS)
        is_cold = 1 < self.starts < _SETTLING_STARTS and self.seconds < _SETTLING_SECONDS
        cost = self._cost + _LOADING_SECONDS * (_TRANSLATOR not in sys.modules)
        if HOT_SECONDS and (is_cold or not budget.allows(cost, self.seconds)):
            return
        try:
            self._compile_if_due(cursor, values)
        except _TooDear:
            self._due = max(min(4 * self.seconds, 2 * self._cost), 1.5 * self.seconds)
            self.verdict = self.verdict or "it will be compiled once it has run for longer"
        except Unsupported as error:
            self._refused(str(error))
        except Exception as error:  # The program can go on without the compiler.
            self._refused(f"the compiler failed ({error!r})")

    def _compile_if_due(self, cursor: Cursor | None, values: tuple[object, ...]) -> None:
        from ..frontend.loops.nest import translated  # Only now, since it takes a while to load.

        entrance, (scope, *given) = self.entrance, values
        assert isinstance(scope, dict)
        if cursor:
            cursor.iterable = None  # Its source may give up an item as a sample.
        variables = dict(zip(entrance.parameters, given, strict=True))
        started = perf_counter()

        def require_credit(cost: float, later_cost: float) -> None:
            """A later attempt would start again."""
            self._cost = max(later_cost, _TRANSLATION_SECONDS)
            if not budget.allows(cost, max(self.seconds, budget.HOT_SECONDS)):
                raise _TooDear

        def before_attempt() -> None:
            cost = max(4 * (perf_counter() - started), _TRANSLATION_SECONDS)  # LLVM takes longer.
            require_credit(cost, cost)

        source = cursor and cursor.source
        with translated(
            entrance, scope, variables, source, self._kinds, before_attempt
        ) as translation:
            if translation.weight < LEAST_WORK:
                raise Unsupported("")
            from .loop_plans import LoopModule, LoopPlan

            self._is_translated = True
            cost = (module := LoopModule(translation)).seconds_to_compile
            # A loop that translates is likely to repay its cost soon, so only half counts.
            require_credit(cost / 2, (perf_counter() - started + cost) / 2)
            plan = LoopPlan(entrance, translation, module)
        self._translations, self._setbacks = self._translations + 1, 0
        self._due = self.seconds + max(2 * cost, HOT_SECONDS * 4**self._translations) * bool(
            HOT_SECONDS
        )
        for position in plan.entrances:
            self._heads[position].take(plan, self)

    def take(self, plan: "LoopPlan", root: "Head") -> None:
        way = _Way(
            plan,
            plan.guard_for(self.entrance),
            plan.picker_for(self.entrance),
            LEAST_WORK * _FIRST_CREDIT,
            root,
        )
        self.ways, self.is_open = [way, *self.ways[: _MOST_PLANS - 1]], True
        exits = (
            f"; line {line} runs in Python, at {reason}"
            for (name, line), reason in plan.reasons.items()
            if name == self.entrance.function.filename and reason != "`raise`"
        )
        self.verdict = "compiled" + "".join(exits) * (root is self)
        budget.savers[self] = 1e-6

    def _refused(self, reason: str) -> None:
        """A later turn may have other kinds of value, so it looks once more."""
        self._translations += 1
        self._due = self.seconds + HOT_SECONDS
        if not self.ways:
            self.verdict = f"as written: {reason}" * bool(reason)
            self.is_open = self._translations < (2 if self.entrance.node else 1)


class FunctionHead(Head):
    """Its calls are timed by a token that each holds in a variable.

    No Python may run when that is freed, since an exception from a signal's handler would be lost.
    """

    def __init__(self, entrance: Entrance, heads: dict[int, Head]) -> None:
        super().__init__(entrance, RETURNED, RETURNED, heads, is_inner=False)
        self._times = collections.deque[float](maxlen=2)  # When the last call began, and ended.
        self._stop = functools.partial(next, map(self._times.append, iter(perf_counter, None)))
        self._token: weakref.ref[set[None]] | None = None
        self._calls, self._long_calls = 0, 0
        self._is_recursive = False

    def _run(
        self, receipt: _Receipt, cursor: Cursor | None, values: tuple[object, ...]
    ) -> Outcome | None:
        if not self.trial.wants_python:
            self.is_sampling = False
            return super()._run(receipt, cursor, values)
        if self.is_sampling and len(times := tuple(self._times)) == 2:
            self.trial.record_python(1, times[1] - times[0])
        self.is_sampling = self.trial.wants_python
        return None

    def token(self) -> object:
        self._times.clear()
        self._token = weakref.ref(token := set[None](), self._stop)
        self._times.append(perf_counter())
        return token

    def _python_seconds(self) -> float:
        times = tuple(self._times)
        self._is_recursive |= len(times) == 1
        seconds = times[1] - times[0] if times[1:] else 0.0
        self._calls, self._long_calls = (
            self._calls + 1,
            self._long_calls + (seconds > _CALL_SECONDS),
        )
        loops = [head for head in self._heads.values() if head is not self]
        is_unserved = loops and not any(head.ways or head.verdict for head in loops)
        return max(seconds / 2, _CALL_SECONDS) if is_unserved else _CALL_SECONDS

    def _race(self, way: _Way, turns: int, seconds: float) -> None:
        if not self._is_recursive:  # Or else its calls are not alike.
            super()._race(way, turns, seconds)

    def _is_brief(self) -> bool:
        return not self._is_recursive and 2 * self._long_calls < self._calls - 1
