"""The runs of a time loop's regions, put off for some turns so that they can be tiled together.

A queued run has checked its guards, allocated its results and bound its variables. Only its
launches wait. `frontend/time_loops.py` has the barriers that flush the queue before anything could
look at an array. Signals' handlers could look too, so they wait for the flush.
"""

import contextlib
import functools
import sys
import weakref
from collections.abc import Callable
from time import perf_counter

import numpy as np

from ..._runtime import cpus, pool
from ..._runtime.signals import signals_put_off
from ..guards.objects import NUMBER_TYPES
from . import budget, wavefronts
from .entry_points import EntryPoint
from .queued_runs import QueuedRun
from .trials import TimeTiling

# More turns read memory less often, but the rows between the first and the last must stay in cache.
TURNS_PER_THREAD, _FEWEST_TURNS_PER_THREAD = 8, 2

_MOST_WORK_PER_THREAD = 1 << 33  # About 40 ms of it, since signals wait that long.

_NOT_RUN = 0, 0, None, None

_cpus = functools.cache(cpus.cpus)


def _threads() -> int:
    """They spin while they wait for each other, so each needs a CPU."""
    return 1 if pool.serial.get() else min(pool.get_num_threads(), _cpus())


def _owner(array: np.ndarray) -> np.ndarray:
    return array.base if type(array.base) is np.ndarray else array


class Queue:
    Unbound = NameError  # The user's module may rebind that name.

    def __init__(self, tiling: TimeTiling) -> None:
        self._tiling, self._threads = tiling, _threads()
        self._runs: list[QueuedRun] = []
        self._kept: dict[int, np.ndarray] = {}  # All that the runs will touch.
        self._signals = contextlib.ExitStack()
        self._started, self._turns, self._work = 0.0, 0, 0
        with budget.waiting():
            wavefronts.native()

    # Queueing.

    def way_into(self, entry: EntryPoint) -> Callable[..., object]:
        """In place of its `run`."""
        return functools.partial(self._enter, entry)

    def _enter(self, entry: EntryPoint, *values: object) -> object:
        plan, trial = entry.queueable_plan, self._tiling.trial
        if not (plan and self._tiling.is_wanted):
            return _NOT_RUN if self._runs and entry.is_idle else self._enter_now(entry, values)
        if self._runs and plan is self._runs[0].plan and self._is_full():
            self.flush()
        if trial and not trial.wants_new and (work := plan.work_for(*values)):
            started, outcome = perf_counter(), self._enter_now(entry, values)
            self._tiling.record(False, perf_counter() - started, work)
            return outcome
        if not self._runs:
            self._signals.enter_context(signals_put_off())
            self._started = perf_counter()
        outcome = plan.attempt_with(functools.partial(self._add, QueuedRun(plan)), *values)
        return outcome if type(outcome) is tuple else self._enter_now(entry, values)

    def _enter_now(self, entry: EntryPoint, values: tuple[object, ...]) -> object:
        self.flush()
        return run(*values) if (run := entry.run) else _NOT_RUN

    def _is_full(self) -> bool:
        turns = self._turns // self._threads
        is_long = self._work >= _MOST_WORK_PER_THREAD * self._threads
        return turns >= (
            min(_FEWEST_TURNS_PER_THREAD, TURNS_PER_THREAD) if is_long else TURNS_PER_THREAD
        )

    def _add(self, run: QueuedRun, watched: int, *arguments: object) -> object:
        """In place of the interpreter. The last arguments are the arrays that the guards read."""
        looked_at = arguments[len(arguments) - run.plan.arrays_looked_at :]
        if any(each.writes_to(x) for x in looked_at for each in self._runs):  # type: ignore[arg-type]
            return None
        owners = (_owner(each) for each in arguments if type(each) is np.ndarray)
        self._kept |= {id(each): each for each in owners}
        results = run.prepare(self._spare_for, watched, *arguments)
        if type(results) is tuple:
            self._runs.append(run)
            self._turns += run.plan is self._runs[0].plan
            self._work += int(run.stages.work.sum())
        return results

    def _spare_for(self, new: np.ndarray) -> np.ndarray:
        """An array that only the queue still holds takes its place, so that turns share memory."""
        for key in self._kept:
            if sys.getrefcount(self._kept[key]) == 2 and _can_replace(self._kept[key], new):
                return self._kept[key]
        return self._kept.setdefault(id(new), new)

    # Flushing.

    def flush_unless_numbers(self, *values: object) -> None:
        if not NUMBER_TYPES.issuperset(map(type, values)):
            self.flush()

    def flush_if_unbound(self) -> None:
        EntryPoint.reraise_unless_unbound()
        self.flush()

    def flush(self) -> None:
        runs, kept, turns, work = self._runs, self._kept, self._turns, self._work
        self._runs, self._kept, self._turns, self._work = [], {}, 0, 0
        with self._signals:
            if not runs:
                return
            is_tiled = (
                turns >= _FEWEST_TURNS_PER_THREAD * self._threads
                and wavefronts.run_together(
                    *wavefronts.joined([(each.stages, each.spans) for each in runs]), self._threads
                )
            )
            errors = [each.finish(has_launched=is_tiled) for each in runs]
            kept.clear()
            if is_tiled:
                self._tiling.record(True, perf_counter() - self._started, work)
            else:
                self._tiling.record_failure()
            for error in filter(None, errors):
                raise error


def _can_replace(old: np.ndarray, new: np.ndarray) -> bool:
    is_alike = old.dtype is new.dtype and (old.shape, old.strides) == (new.shape, new.strides)
    return is_alike and old.flags.num == new.flags.num and not weakref.getweakrefcount(old)
