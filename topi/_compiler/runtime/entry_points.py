"""An entry point decides whether the statements after it run as a region. This is the profile.

1. It *observes*: the statements run as written, and are timed.
2. Once they are hot it traces them, and waits until the budget allows for compiling.
3. The new plan is *on trial* against the statements as written.
4. A plan that wins is kept, and its guard function becomes the entry point's `run`. The code here
   is then only reached when a guard fails, which may lead to another plan.

An entry point that cannot gain *retires*: its `run` becomes None, which the code tests for itself.
"""

import builtins
import functools
import sys
import threading
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from ..._runtime.signals import signals_put_off
from ..errors import Unsupported
from ..frontend.instrument import Window
from ..frontend.regions import NO_ARRAYS, Region, longest_region
from ..guards.sizes import History
from . import budget
from .reviews import Account
from .trials import Trial

if TYPE_CHECKING:
    from .plans import Plan

# Called with the place in the block that has been reached. It returns itself until it has stopped.
Timer = Callable[[int], "Timer | None"]

# Up to where the block is done, up to where its entry points are skipped, what was bound, a timer.
Outcome = tuple[int, int, list[object] | None, Timer | None]

AS_WRITTEN: Outcome = 0, 0, None, None

FAILED = "the compiler failed"

MOST_PLANS = 8
FIRST_LOOK = 32  # Visits, after which even quick statements are traced.
MOST_SETBACKS: float = 3

_LARGE_BYTES = 1 << 22  # With such an array at hand, tracing costs little beside one operation.
_MOST_REFUSALS, _MOST_MISSES = 2, 200
_SLOW_SECONDS = 2e-4  # Beside a statement this slow, observing it costs nothing to speak of.

# A plan that loses is raced again after a while, unless waiting for that would itself show.
_MOST_REMATCHES, _REMATCH_SECONDS, _LEAST_REMATCHED_SECONDS = 2, 0.05, 2e-5

# Only one thread plans at a time. The others run their statements as written.
_planning = threading.Lock()


class _Stopwatch:
    __slots__ = ("_end", "_report", "_started")

    def __init__(self, end: int, report: Callable[[float], None]) -> None:
        self._end, self._report, self._started = end, report, perf_counter()

    def __call__(self, place: int) -> "_Stopwatch | None":
        if place < self._end:
            return self
        self._report(perf_counter() - self._started)
        return None


class EntryPoint:
    globals, Unbound = builtins.globals, NameError  # The user's module may rebind those names.

    def __init__(self, window: Window, is_exact: bool, block: Sequence["EntryPoint"]) -> None:
        """`block` has all the entry points of its block of simple statements, in order."""
        self.window, self._is_exact, self._block = window, is_exact, block
        self.run: Callable[..., object] | None = self._visit
        self.verdict = ""  # For the report.
        self.end = 0  # Of its region, once that is traced.
        self._plans: list[Plan] = []  # The last to be used comes first.
        self._on_trial: tuple[Plan, Trial] | None = None
        self._history, self._last_visit = History(), 0.0
        # Since it last planned: the visits that ran as written, and their time.
        self._visits, self._spent = 0, 0.0
        self._due_visits, self._due_seconds = FIRST_LOOK, budget.HOT_SECONDS
        self._refusals = self._setbacks = self._losses = self._plans_made = self._runs_seen = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()

    @staticmethod
    def reraise_unless_unbound() -> None:
        """An error from a deeper frame is no variable's: a signal handler may raise any."""
        _, _, traceback = sys.exc_info()
        if traceback and traceback.tb_next:
            raise

    def add_to(self, account: Account) -> None:
        account.saved += sum(plan.runs * budget.savers.get(plan, 0) for plan in self._plans)
        account.is_deciding |= self.run is not None and self._last_visit >= account.since

    def _visit(self, *values: object) -> Outcome:
        if plans := self._plans:  # It is only here while another plan is on trial.
            return plans[0].enter(*values)
        return self._missed(None, *values)

    def _missed(self, gave_up: object, *values: object) -> Outcome:
        """The first plan has not run. If it `gave_up`, its guards held."""
        for plan in self._plans[1:] if gave_up is None else ():
            if (gave_up := plan.attempt(*values)) is not None:
                self._use([plan, *(each for each in self._plans if each is not plan)])
                break
        if gave_up:
            return gave_up  # type: ignore[return-value]
        if gave_up is False:
            return self._after_setback()
        self._last_visit = perf_counter()
        if outcome := self._tried(values):
            return outcome
        self._visits += 1
        if self._is_due(values) and _planning.acquire(blocking=False):
            try:
                with signals_put_off(), budget.waiting():  # Tracing takes any error for a refusal.
                    self._plan(values)
            finally:
                _planning.release()
            if outcome := self._tried(values):
                return outcome
        return (
            0,
            self.end,
            None,
            _Stopwatch(self.end or self.window.first + self.window.lead, self._took),
        )

    def _took(self, seconds: float) -> None:
        self._spent += seconds

    def _use(self, plans: list["Plan"]) -> None:
        self._plans = plans[:MOST_PLANS]
        if self.run:
            self.run = plans[0].enter if plans and not self._on_trial else self._visit

    def _is_due(self, values: Sequence[object]) -> bool:
        if self._spent >= self._due_seconds or self._visits >= self._due_visits:
            # A region that starts earlier may take these statements in, so it goes first.
            earlier = self._block[: self._block.index(self)]
            waiting = [
                x
                for x in earlier
                if x.run and x._visits and not (x.end or x._refusals) and x._due_visits
            ]
            for each in waiting:
                each._due_visits = 0
            return not waiting
        is_first = self._visits == 1 and not (self._refusals or self.end)
        return is_first and any(type(x) is np.ndarray and x.nbytes >= _LARGE_BYTES for x in values)

    def _plan(self, values: Sequence[object]) -> None:
        is_quick = self._spent < _SLOW_SECONDS * self._visits
        runs_before, self._runs_seen = self._runs_seen, sum(plan.runs for plan in self._plans)
        is_hopeless = self._plans and (
            self._plans_made >= MOST_PLANS or self._refusals >= _MOST_REFUSALS
        )
        if (
            is_hopeless
            and is_quick
            and self._visits >= _MOST_MISSES > self._runs_seen - runs_before
        ):
            self._retire("its arrays or numbers keep changing in kind")
            return
        try:
            with longest_region(self.window, values, self._history, self._is_exact) as region:
                cost = self._compile_if_due(region)
        except Unsupported as error:
            self._refused(str(error), is_quick)
        except Exception as error:  # The program can go on without the compiler.
            self._refused(f"{FAILED} ({error!r})", is_quick)
        else:
            later = max(min(4 * self._spent, 2 * cost), 1.5 * self._spent)
            self._due_seconds = max(later, budget.HOT_SECONDS)
            self._due_visits = self._visits + _MOST_MISSES if self._plans_made else sys.maxsize

    def _compile_if_due(self, region: Region) -> float:
        """The seconds that it would take, or 0 if it is too early to work that out."""
        self.end, spent = region.end, self._spent + region.plain_seconds
        self.verdict = (
            self.verdict if self._plans else "it will be fused once it has run for longer"
        )
        if spent < budget.HOT_SECONDS:
            return 0
        from ..passes.pipeline import launches_of  # Only now, since they load LLVM.
        from . import plans

        launches = launches_of(region.graph)
        # Each further plan has to wait twice as long, so that planning never outweighs the work.
        cost = (
            plans.seconds_to_compile(launches) + budget.HOT_SECONDS * (2**self._plans_made - 1) / 8
        )
        if budget.allows(cost, spent):
            self._on_trial = (
                plans.Plan(region, launches, self._missed, self._after_setback),
                Trial(),
            )
            self._visits, self._spent, self._plans_made = 0, 0.0, min(self._plans_made + 1, 40)
            self._use(self._plans)
        return cost

    def _refused(self, reason: str, is_quick: bool) -> None:
        """Later calls may have other kinds of value, so it looks again, ever more rarely."""
        self._refusals += 1
        if not self._plans:
            self.verdict, self.end = f"as written: {reason}" * (reason != NO_ARRAYS), 0
        if is_quick and self._refusals >= _MOST_REFUSALS and not self._plans:
            self.run = None
        self._due_visits = max(4 * self._visits, FIRST_LOOK)
        self._due_seconds = max(4 * self._spent, budget.HOT_SECONDS)

    def _tried(self, values: Sequence[object]) -> Outcome | None:
        """One turn of the trial, if the plan on trial fits."""
        if not (on_trial := self._on_trial) or (work := on_trial[0].work_for(*values)) is None:
            return None
        plan, trial = on_trial
        is_new = trial.wants_new
        timer = _Stopwatch(plan.end, functools.partial(self._judge, plan, trial, is_new, work))
        if not is_new:
            return 0, plan.end, None, timer
        if isinstance(outcome := plan.attempt(*values), tuple):
            return plan.end, plan.end, outcome[2], timer
        return self._after_setback()

    def _judge(self, plan: "Plan", trial: Trial, is_new: bool, work: int, seconds: float) -> None:
        trial.record(is_new, seconds, work)
        if (is_kept := trial.verdict()) is None or self._on_trial != (plan, trial):
            return
        self._on_trial = None
        if is_kept:
            self.verdict, self.end = plan.summary, plan.end
            budget.savers[plan] = trial.saving
        elif not self._plans:
            self._lost(plan, trial)
            return
        self._use([plan] * is_kept + self._plans)

    def _lost(self, plan: "Plan", trial: Trial) -> None:
        """Something else may have had the cores, such as BLAS's threads, so it gets a rematch."""
        reason, self._losses = f"fused, it took {trial.ratio:.0%} of the time", self._losses + 1
        if self._losses > _MOST_REMATCHES or trial.written_seconds < _LEAST_REMATCHED_SECONDS:
            self._retire(reason)
            return
        self.verdict, due = (
            f"as written: {reason}",
            perf_counter() + _REMATCH_SECONDS * 4**self._losses,
        )

        def rest(*_: object) -> Outcome:
            self._last_visit = perf_counter()
            if self._last_visit > due:
                self._on_trial, self.run = (plan, Trial()), self._visit
            return 0, self.end, None, None

        self.run = rest

    def _after_setback(self) -> Outcome:
        """A run has met a value that NumPy had to deal with, which took longer than NumPy alone."""
        self._setbacks += 1
        runs = sum(plan.runs for plan in [*self._plans, *(self._on_trial or ())[:1]])
        if self._setbacks >= MOST_SETBACKS and 4 * self._setbacks > runs:
            self._retire(
                "it keeps meeting a warning, a bad index, or a value that only NumPy can judge"
            )
        return 0, self.end, None, None

    def _retire(self, reason: str) -> None:
        """The entry points inside its region go too, since their parts of it would do no better."""
        self.verdict, self._plans, self._on_trial = f"as written: {reason}", [], None
        for each in self._block:
            if self.window.first <= each.window.first < self.end and not each._plans:
                each.run = None
        self.run = None
