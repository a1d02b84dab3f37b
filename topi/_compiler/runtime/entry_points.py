"""An entry point decides whether the statements after it run as a region.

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
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._runtime.signals import signals_put_off
from ..errors import Unsupported
from ..frontend.instrument import StatementWindow
from ..frontend.loops.records import MOST_ELEMENTS
from ..frontend.regions import NO_ARRAYS, Region, longest_region
from ..guards.sizes import History
from . import budget
from .heat import Heat, Stopwatch
from .reviews import Account
from .trials import Trial

if TYPE_CHECKING:
    from .plans import ExecutionPlan

# Up to where the block is done, up to where its entry points are skipped, what was bound, and a
# timer. Instrumented code unpacks it on every run, which is quickest from a plain tuple.
Outcome = tuple[int, int, tuple[object, object] | None, Stopwatch | None]

MOST_PLANS = 8
MOST_SETBACKS: float = 3

_LARGE_BYTES = 1 << 22  # With such an array at hand, tracing costs little beside one operation.
_MOST_REFUSALS, _MOST_MISSES = 2, 200

_BRIEF_SECONDS = 1e-5

# What observing a visit costs at best. It ends a long wait for a budget that never comes.
_VISIT_SECONDS = 1.5e-6

# Tracing may take this share of the statements' time, and as long as observing each visit has.
_TRACING_SHARE, _OBSERVING_SECONDS = 0.2, 4e-6

# A plan that loses is raced again after a while, unless waiting for that would itself show.
_MOST_REMATCHES, _REMATCH_SECONDS, _LEAST_REMATCHED_SECONDS = 2, 0.05, 2e-5

# Only one thread plans at a time. The others run their statements as written.
_planning = threading.Lock()


class _Candidate(NamedTuple):
    plan: "ExecutionPlan"
    trial: Trial


class EntryPoint:
    """Where its methods take `values`, those are the globals and the window's parameters."""

    globals, Unbound = builtins.globals, NameError  # The user's module may rebind those names.

    def __init__(
        self, window: StatementWindow, is_exact: bool, block: Sequence["EntryPoint"]
    ) -> None:
        """`block` has all the entry points of its block of simple statements, in order."""
        self.window, self._is_exact, self._block = window, is_exact, block
        self.run: Callable[..., object] | None = self._visit
        self.verdict = ""  # For the report.
        self.helpers: set[tuple[str, range]] = set()  # Those that its plans have taken in.
        self.end = 0  # Of its region, once that is traced.
        self.is_large = False  # Whether that had arrays that no compiled loop would take.
        self._plans: list[ExecutionPlan] = []  # The last to be used comes first.
        self._candidate: _Candidate | None = None
        self._history, self._heat, self._last_visit = History(), Heat(), 0.0
        self._tracing_seconds, self._sees_arrays = 0.0, False  # Of its last look.
        self._observed = 0  # The visits in which its statements ran as written, and were timed.
        self._is_affordable: Callable[[float], bool] | None = None  # Of the plan that it awaits.
        self._refusals = self._setbacks = self._losses = self._plans_made = self._runs_seen = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()  # A function that is pickled by value gets new hooks on arrival.

    @staticmethod
    def reraise_unless_unbound() -> None:
        """An error from a deeper frame is no variable's: a signal handler may raise any."""
        _, _, traceback = sys.exc_info()
        if traceback and traceback.tb_next:
            raise

    def add_to(self, account: Account) -> None:
        account.saved += sum(plan.runs * budget.savers.get(plan, 0) for plan in self._plans)
        account.spent += self._observed * _VISIT_SECONDS
        account.is_deciding |= self.run is not None and self._last_visit >= account.since

    @property
    def queueable_plan(self) -> "ExecutionPlan | None":
        plan = self._plans[0] if self._plans else None
        return plan if plan and plan.is_queueable and self.run is plan.enter else None

    @property
    def is_brief(self) -> bool:
        """Whether it has only seen numbers and small arrays, as far as it can tell."""
        return not self._sees_arrays and self._heat.seconds < _BRIEF_SECONDS * self._heat.visits

    @property
    def is_idle(self) -> bool:
        """Whether it has seen nothing worth a plan."""
        return not (self._plans or self._candidate) and self._heat.is_quick

    # Running.

    def _use(self, plans: list["ExecutionPlan"]) -> None:
        self._plans = plans[:MOST_PLANS]
        if self.run:
            self.run = plans[0].enter if plans and not self._candidate else self._visit

    def _visit(self, *values: object) -> Outcome:
        plans = self._plans
        return plans[0].enter(*values) if plans else self._missed(None, *values)

    def _missed(self, result: object, *values: object) -> Outcome:
        """The first plan's `result` was None, since a guard failed, or False, since it exited."""
        for plan in self._plans[1:] if result is None else ():
            if (result := plan.attempt(*values)) is not None:
                self._use([plan, *(each for each in self._plans if each is not plan)])
                break
        if result is not None:
            return result if isinstance(result, tuple) else self._after_setback()
        self._last_visit = perf_counter()
        if outcome := self._raced(values):
            return outcome
        self._heat.visits += 1
        self._observed += 1
        if self._is_due(values):
            self._plan_alone(values)
            if outcome := self._raced(values):
                return outcome
        timed_to = self.end or self.window.first + self.window.lead
        return 0, self.end, None, Stopwatch(timed_to, self._heat.add)

    # Planning.

    def _is_due(self, values: Sequence[object]) -> bool:
        if not self._heat.is_due:
            is_first = self._heat.visits == 1 and not (self._refusals or self.end)
            sizes = (x.nbytes for x in values if type(x) is np.ndarray)
            is_large = max(sizes, default=0) >= _LARGE_BYTES
            return is_first and is_large and budget.is_on_trust()
        is_asked = not self._heat.due_visits  # By a later entry point, whose time pays for it.
        if not (is_asked or self._can_afford_tracing()):
            return False
        # A region that starts earlier may take these statements in, so it goes first.
        earlier = self._block[: self._block.index(self)]
        untraced = [x._heat for x in earlier if x.run and not (x.end or x._refusals)]
        waiting = [heat for heat in untraced if heat.visits and heat.due_visits]
        for heat in waiting:
            heat.due_visits = 0
        return not waiting

    def _can_afford_tracing(self) -> bool:
        """Neighbours trace much the same statements, so the slowest of them is the estimate."""
        seconds, cost = self._heat.seconds, max(x._tracing_seconds for x in self._block)
        if self._is_affordable:
            can_afford = self._is_affordable(seconds)
        else:
            allowed = _TRACING_SHARE * seconds + _OBSERVING_SECONDS * self._heat.visits
            can_afford = cost <= allowed or budget.is_on_trust()
        if not can_afford:
            self._heat.wait_to_repay(0, self._heat.visits)
        return can_afford

    def _plan_alone(self, values: Sequence[object]) -> None:
        with signals_put_off(), budget.waiting():  # Tracing takes any error for a refusal.
            if _planning.acquire(blocking=False):
                try:
                    self._plan(values)
                finally:
                    _planning.release()

    def _keeps_missing(self) -> bool:
        """Whether its plans have hardly run since it last planned, though it has tried enough."""
        before, self._runs_seen = self._runs_seen, sum(plan.runs for plan in self._plans)
        has_tried = self._plans_made >= MOST_PLANS or self._refusals >= _MOST_REFUSALS
        return has_tried and self._heat.visits >= _MOST_MISSES > self._runs_seen - before

    def _plan(self, values: Sequence[object]) -> None:
        if self._plans and self._keeps_missing() and self._heat.is_quick:
            self._retire("its arrays or numbers keep changing in kind")
            return
        started, self._is_affordable = perf_counter(), None
        self._sees_arrays = any(type(x) is np.ndarray and x.size > MOST_ELEMENTS for x in values)
        try:
            with longest_region(self.window, values, self._history, self._is_exact) as region:
                self._tracing_seconds = perf_counter() - started
                cost = self._compile_if_due(region)
        except Unsupported as error:
            self._tracing_seconds = perf_counter() - started
            self._refused(str(error))
        except Exception as error:  # The program can go on without the compiler.
            self._refused(f"the compiler failed ({error!r})")
        else:
            self._heat.wait_to_repay(cost, _MOST_MISSES if self._plans_made else sys.maxsize)

    def _compile_if_due(self, region: Region) -> float:
        """The seconds that it would take, or 0 if it is too early to work that out."""
        self.end, spent = region.end, self._heat.seconds + region.plain_seconds
        self.is_large = max(region.sizes) > 2 * MOST_ELEMENTS
        if not self._plans:
            self.verdict = "it will be fused once it has run for longer"
        if spent < budget.HOT_SECONDS:
            return 0
        from ..passes.pipeline import launches_of  # Only now, since they load LLVM.
        from .plans import ExecutionPlan, seconds_for_interpreter, seconds_for_kernels

        launches = launches_of(region.graph, region.is_queueable)
        # Each further plan has to wait twice as long, so that planning never outweighs the work.
        own = seconds_for_kernels(launches) + budget.HOT_SECONDS * (2**self._plans_made - 1) / 8
        cost, ahead = own + seconds_for_interpreter(), region.plain_seconds
        if not budget.allows(cost, spent):
            self._is_affordable = lambda seconds: budget.allows(
                own + seconds_for_interpreter(), seconds + ahead
            )
        else:
            plan = ExecutionPlan(region, launches, self._missed, self._after_setback)
            self._candidate, self._heat = _Candidate(plan, Trial()), Heat()
            self.verdict = self.verdict if self._plans else plan.summary
            self.helpers = self.helpers | region.helpers
            self._plans_made = min(self._plans_made + 1, 40)
            self._use(self._plans)
        return cost

    def _refused(self, reason: str) -> None:
        """Later calls may have other kinds of value, so it looks again, ever more rarely."""
        self._refusals += 1
        self._heat.back_off()
        if not self._plans:
            self.verdict, self.end = f"as written: {reason}" * (reason != NO_ARRAYS), 0
            if self._heat.is_quick and self._refusals >= _MOST_REFUSALS:
                self.run = None

    # Judging.

    def _raced(self, values: Sequence[object]) -> Outcome | None:
        """One turn of the trial, if the candidate fits."""
        candidate = self._candidate
        if not candidate or (work := candidate.plan.work_for(*values)) is None:
            return None
        plan, is_new = candidate.plan, candidate.trial.wants_new
        timer = Stopwatch(plan.end, functools.partial(self._judge, candidate, is_new, work))
        if not is_new:
            return 0, plan.end, None, timer
        if isinstance(outcome := plan.attempt(*values), tuple):
            return plan.end, plan.end, outcome[2], outcome[3] or timer
        return self._after_setback()

    def _judge(self, candidate: _Candidate, is_new: bool, work: int, seconds: float) -> None:
        plan, trial = candidate
        trial.record(is_new, seconds, work)
        if (is_kept := trial.verdict()) is None or self._candidate is not candidate:
            return
        self._candidate = None
        if is_kept:
            self.verdict, self.end, budget.savers[plan] = plan.summary, plan.end, trial.saving
            self._use([plan, *self._plans])
        elif self._plans:
            self._use(self._plans)
        else:
            self._lost(plan, trial)

    def _lost(self, plan: "ExecutionPlan", trial: Trial) -> None:
        """Something else may have had the cores, such as BLAS's threads, so it gets a rematch."""
        reason, self._losses = (
            f"fusing was tried, and took {trial.ratio:.0%} of the time",
            self._losses + 1,
        )
        if self._losses > _MOST_REMATCHES or trial.written_seconds < _LEAST_REMATCHED_SECONDS:
            self._retire(reason)
            return
        due = perf_counter() + _REMATCH_SECONDS * 4**self._losses

        def rest(*_: object) -> Outcome:
            self._last_visit = perf_counter()
            if self._last_visit > due:
                self._candidate, self.run = _Candidate(plan, Trial()), self._visit
            return 0, self.end, None, None

        self.verdict, self.run = f"as written: {reason}", rest

    def _after_setback(self) -> Outcome:
        """A run has met a value that NumPy had to deal with, which took longer than NumPy alone."""
        self._setbacks += 1
        candidate = self._candidate
        runs = sum(plan.runs for plan in self._plans) + (candidate.plan.runs if candidate else 0)
        if self._setbacks >= MOST_SETBACKS and 4 * self._setbacks > runs:
            self._retire("it keeps meeting a warning, a bad index, or a value only NumPy can judge")
        return 0, self.end, None, None

    def _retire(self, reason: str) -> None:
        """The entry points inside its region go too, since their parts of it would do no better."""
        self.verdict, self._plans, self._candidate = f"as written: {reason}", [], None
        for each in self._block:
            if self.window.first <= each.window.first < self.end and not each._plans:
                each.run = None
        self.run = None
