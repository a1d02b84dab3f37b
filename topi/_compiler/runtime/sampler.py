"""A thread that looks at the program's stacks now and then, to find where its time goes.

The report is made from its samples. They also show hot functions that no call site leads to, such
as a callback or an operator's method, which are then adopted.
"""

import _thread
import atexit
import collections
import contextlib
import itertools
import os
import sys
import sysconfig
import threading
import types
import weakref
from time import perf_counter, thread_time
from typing import NamedTuple

from ..._runtime.signals import signals_blocked, signals_put_off
from ..._runtime.stacks import other_stacks
from ..frontend.ownership import is_installed, is_topis
from ..frontend.source import original_code
from . import budget
from .adoption import Adopter
from .page_faults import FaultWatch

# Compiled loops read lists in place, and this reads other threads' frames. The GIL makes both safe.
HAS_GIL = not sysconfig.get_config_var("Py_GIL_DISABLED")

# A sample stops the program for about 60 µs. So they come ever more rarely, as a share of the time.
_SHORTEST_REST, _LONGEST_REST, _IDLE_REST, _REST_SHARE = 0.004, 0.04, 0.2, 0.02


_MOST_CPU_SHARE, _DEAREST_REST = 0.007, 0.3  # Each failed try for the GIL costs the program too.

# How late a sample may be by chance, and with both cores busy; and the CPU time of its waking.
_LATE_SECONDS, _VERY_LATE_SECONDS, _WAKING_SECONDS = 2.5e-4, 1e-3, 6e-5

_TRYING_SHARE = 0.08  # Of its wait. A sample that spends more has often tried for the GIL.

_MOST_CALLERS = 6

_IMPORT_WEIGHT = 0.03  # What is hot during an import is seldom called afterwards.


class Line(NamedTuple):
    filename: str
    number: int


class SampledPlace(NamedTuple):
    lines: tuple[Line, ...]  # The program's own, from the innermost outwards.
    callee: str  # The library's function that the first was waiting for, if that is Python.
    is_in_topi: bool
    function: types.CodeType | None  # If the time is known only to be somewhere in this.


class Timeline:
    """Where the time has gone under one function, or in a whole program."""

    def __init__(self, adopter: Adopter) -> None:
        self.seconds: dict[SampledPlace, float] = collections.defaultdict(float)
        self.compiling, self.adopter = 0.0, adopter


followed_files: set[str] = set()  # A library's lines count as the program's once it is followed.

_roots: dict[int, Timeline] = {}  # By the id of a code object.
whole_program: Timeline | None = None


def watch(code: types.CodeType, timeline: Timeline) -> None:
    if id(code) not in _roots:
        _roots[id(code)] = timeline
        weakref.finalize(code, _roots.pop, id(code), None).atexit = False


def _is_the_program_s(frame: types.FrameType) -> bool:
    filename = frame.f_code.co_filename
    return (filename in followed_files or not is_installed(filename)) and not is_topis(
        frame.f_globals
    )


def _place(frames: list[types.FrameType], is_vague: bool) -> SampledPlace | None:
    own = list(itertools.islice(filter(_is_the_program_s, frames), 1 + _MOST_CALLERS))
    if not own:
        return None
    inner = frames[: frames.index(own[0])]
    is_in_topi, callee = any(is_topis(each.f_globals) for each in inner), ""
    if inner and not is_in_topi:
        package = str(inner[-1].f_globals.get("__name__")).partition(".")[0]
        name = inner[-1].f_code.co_name.removeprefix("_" * (package == "numpy"))
        callee = "import" if "importlib" in package else f"{package}.{name}"
    is_vague &= not is_in_topi and callee != "import"
    lines = (Line(x.f_code.co_filename, x.f_lineno or x.f_code.co_firstlineno) for x in own)
    return SampledPlace(
        tuple(lines), callee, is_in_topi, original_code(own[0].f_code) if is_vague else None
    )


def _is_vague(late: float, trying: float) -> bool:
    """Whether a sample had to wait until the program let go of the GIL for some brief call.

    That call's line says little of where the time went. A switch that Python forces is fair.
    """
    has_often_tried = _LATE_SECONDS < late < trying / _TRYING_SHARE
    return has_often_tried or _VERY_LATE_SECONDS < late < sys.getswitchinterval()


class _Sighting(NamedTuple):
    running: list[Timeline]
    is_own_work: bool  # Whether a thread was neither importing nor compiling.


def _sample(seconds: float, is_vague: bool) -> _Sighting:
    """It must hold no frame afterwards, or their variables would live."""
    running, is_own_work = dict[Timeline, None](), False
    for thread, frames in other_stacks().items():
        timelines = {_roots.get(id(each.f_code)): None for each in frames} | {whole_program: None}
        if not (place := any(timelines) and _place(frames, is_vague)):
            continue
        for k, timeline in enumerate(filter(None, timelines)):
            running[timeline] = None
            if thread in budget.waiting_threads:
                timeline.compiling += seconds
                continue
            timeline.seconds[place] += seconds
            is_importing = any(each.f_code.co_name == "_find_and_load" for each in frames)
            is_own_work |= not is_importing
            if not k:
                timeline.adopter.notice(frames, seconds * (_IMPORT_WEIGHT if is_importing else 1))
    return _Sighting(list(running), is_own_work)


class _Sampler:
    def __init__(self) -> None:
        self._alarm, self._is_running = threading.Lock(), threading.Lock()
        self._woken, self._faults = 0.0, FaultWatch()
        self._is_wanted = self._was_wanted = False

    def wake(self) -> None:
        """New work begins, so that samples should come often again."""
        self._woken = perf_counter()
        if not self._is_wanted and HAS_GIL and self._is_running.acquire(blocking=False):
            self._is_wanted = True
            with signals_put_off(), signals_blocked():
                try:
                    _thread.start_new_thread(self._run, ())  # `threading` is not to count it.
                except RuntimeError:
                    self._is_running.release()
        self._ring()

    def _ring(self) -> None:
        with contextlib.suppress(RuntimeError):
            self._alarm.release()

    def _run(self) -> None:
        rest, last, last_running = _SHORTEST_REST, perf_counter(), perf_counter()
        try:
            while self._is_wanted:
                busy = thread_time()
                is_woken, now = self._alarm.acquire(timeout=rest), perf_counter()
                trying, late = thread_time() - busy - _WAKING_SECONDS, now - last - rest
                seconds = now - max(last, self._woken if is_woken else last)
                running, is_own_work = _sample(seconds, _is_vague(late, trying))
                for timeline in running:
                    timeline.adopter.adopt()
                last_running = now if running else last_running
                if now - last_running < _IDLE_REST:
                    # NumPy lets go of the GIL for large arrays, so such samples are prompt.
                    self._faults.sample(seconds * (is_own_work and late < _VERY_LATE_SECONDS))
                else:
                    self._faults.rest()
                last, most = perf_counter(), _LONGEST_REST if running else _IDLE_REST
                least = max(min(trying / _MOST_CPU_SHARE, _DEAREST_REST), _SHORTEST_REST)
                rest = max(min(_REST_SHARE * (last - self._woken), most), least)
        finally:
            self._faults.rest()
            self._is_running.release()

    def stop(self) -> None:
        """Python warns of a fork while there are threads, and this one could be holding a lock."""
        self._was_wanted, self._is_wanted = self._is_wanted, False
        self._ring()
        if self._was_wanted and self._is_running.acquire(timeout=1):
            self._is_running.release()

    def resume(self) -> None:
        if self._was_wanted:
            self.wake()


_sampler = _Sampler()
wake, stop = _sampler.wake, _sampler.stop

atexit.register(stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=stop, after_in_parent=_sampler.resume, after_in_child=_sampler.resume
    )
