"""How work is shared between threads. Numba's own layers abort under Python threads, or hang."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import functools
import itertools
import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import workers
from .cpus import cpus
from .workers import MAX_THREADS

# Work is counted in bytes handled an element at a time. Launching a thread costs about as much as
# this (`python -m bench sweep`, sizes 1e5 to 1e6).
WORK_PER_THREAD = 1 << 20
THREADED_WORK = 2 * WORK_PER_THREAD

# Threads that update parts of one array get this much each, to stay mostly off each other's cache
# lines. Tables of their own lie a page apart, since a core also fetches lines near those it uses.
LEAST_SHARE_BYTES, _GAP_BYTES = 256, 4096

# A flag beside NumPy's for floating-point errors, since a compiled plan is given both in one word.
ALONE = 32

serial = contextvars.ContextVar("topi_serial", default=0)
_watch: contextvars.ContextVar[list[int] | None] = contextvars.ContextVar(
    "topi_watch", default=None
)
_threads: int | None = None


# Each is called when the number of threads changes.
on_resize: list[Callable[[], None]] = []


def _default_threads() -> int:
    if setting := os.environ.get("TOPI_NUM_THREADS", "").strip():
        if not (setting.isdecimal() and 1 <= int(setting) <= MAX_THREADS):
            raise ValueError(
                f"TOPI_NUM_THREADS is {setting!r}; "
                f"it must be a whole number from 1 to {MAX_THREADS}"
            )
        return int(setting)
    # joblib and Dask set these for their workers. A bad one is for its own library to report.
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        setting = os.environ.get(name, "").partition(",")[0].strip()  # OpenMP's may list levels.
        if setting.isdecimal() and int(setting):
            return min(int(setting), MAX_THREADS)
    return cpus()


def get_num_threads() -> int:
    """Give the most threads that one call may use.

    The default is the first that is set of `TOPI_NUM_THREADS`, `NUMBA_NUM_THREADS` and
    `OMP_NUM_THREADS`, or else the CPUs that the process may use, within its container's quota.

    Returns
    -------
    int
        From 1 to 1,024.

    Raises
    ------
    ValueError
        If `TOPI_NUM_THREADS` is not such a number.

    Examples
    --------
    >>> topi.get_num_threads() >= 1
    True
    """
    global _threads
    if _threads is None:
        workers.set_limit(_threads := _default_threads())
    return _threads


def set_num_threads(n: int) -> None:
    """Limit the threads of each later call, from any thread. Results do not change.

    Parameters
    ----------
    n : int
        From 1 to 1,024.

    Raises
    ------
    ValueError
        If it is outside that range.
    TypeError
        If it is no integer.

    Examples
    --------
    >>> before = topi.get_num_threads()
    >>> topi.set_num_threads(1)
    >>> topi.get_num_threads()
    1
    >>> topi.set_num_threads(before)
    """
    global _threads
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"n must be an integer, not {n!r}")
    if not 1 <= n <= MAX_THREADS:
        raise ValueError(f"n is {n}; it must be from 1 to {MAX_THREADS}")
    if n != _threads:
        workers.set_limit(_threads := operator.index(n))
        for notify in on_resize:
            notify()


def serially(function: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
    """Make a call that stays off the pool, for callers that may already run in parallel."""
    token = serial.set(ALONE)
    try:
        return function(*args, **kwargs)
    finally:
        serial.reset(token)


@contextlib.contextmanager
def watched() -> Iterator[list[int]]:
    """List how many threads shared each piece of work that this thread handed out."""
    used: list[int] = []
    token = _watch.set(used)
    try:
        yield used
    finally:
        _watch.reset(token)


def report(threads: int) -> None:
    if (used := _watch.get()) is not None:
        used.append(threads)


def shared(work: int, parts: int) -> int:
    """As much of `work` as threads can share, if it comes in this many parts."""
    return min(work, parts * WORK_PER_THREAD)


def streamed(size: int) -> int:
    """The work in bytes that are handled a vector at a time."""
    return size // 4


def threads_for(work: int) -> int:
    """How many threads `work` deserves."""
    if work < THREADED_WORK or serial.get():
        return 1
    return min(get_num_threads(), work // WORK_PER_THREAD)


def ranges(count: int, parts: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into at most `parts` even, non-empty ranges."""
    parts = min(parts, count)
    return [(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def tables_apart(count: int, size: int, dtype: DTypeLike) -> np.ndarray:
    """Uninitialised rows that threads can each update without taking another's cache lines."""
    gap = -(-_GAP_BYTES // np.dtype(dtype).itemsize) if count > 1 else 0
    return np.empty((count, size + gap), dtype)[:, :size]


def run_split(
    loop: Callable[..., Any], arguments: tuple[Any, ...], count: int, work: int, unit: int = 1
) -> Any:
    """Cover `range(count)` with calls of `loop(*arguments, lo, hi)`; true if any returned true.

    Each `lo` is a multiple of `unit`.
    """
    if work < THREADED_WORK or (threads := threads_for(work)) == 1:
        return loop(*arguments, 0, count)
    shares = shrinking(count, work, threads, unit)
    return any(run_tasks(loop, [arguments + share for share in shares], threads))


def run_until(loop: Callable[..., Any], arguments: tuple[Any, ...], count: int, work: int) -> None:
    """Like `run_split`, but once a call returns true, later ranges may be left out.

    Ranges grow with their start, so a search takes time by where it ends.
    """
    least, ended = max(count * streamed(WORK_PER_THREAD) // max(work, 1), 1), [count]

    def search(lo: int, hi: int) -> None:
        if lo < min(ended) and loop(*arguments, lo, hi):
            ended.append(lo)

    lo = min(4 * least, count)
    if loop(*arguments, 0, lo):
        return
    threads, shares = threads_for(work), []
    while lo < count:
        hi = min(lo + max(min(lo, count - lo) // (2 * threads), least), count)
        shares.append((lo, hi))
        lo = hi
    run_tasks(search, shares, threads)


@functools.lru_cache(maxsize=256)
def shrinking(count: int, work: int, threads: int, unit: int) -> list[tuple[int, int]]:
    """Ever smaller shares, so that threads finish together even if one wakes late."""
    least, shares, lo = max(count * streamed(WORK_PER_THREAD) // work, 1), [], 0
    while lo < count:
        size = max(2 * (count - lo) // (3 * threads), least)
        hi = min(lo + max(size // unit, 1) * unit, count)
        shares.append((lo, hi))
        lo = hi
    return shares


def run_tasks(
    loop: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], threads: int
) -> list[Any]:
    """Return `[loop(*task) for task in tasks]`, computed by this thread and some of the pool's.

    However it ends, no task is running once it has returned or raised.
    """
    if threads == 1 or len(tasks) < 2:
        return list(itertools.starmap(loop, tasks))
    return _run_together(loop, tasks, threads)


def _run_together(
    loop: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], threads: int
) -> list[Any]:
    # A helper may outlast the call, and must not keep the caller's arrays alive.
    pending = collections.deque(zip(itertools.count(), itertools.repeat(loop), tasks))
    results: list[Any] = [None] * len(tasks)
    failures: list[BaseException] = []
    busy = [threading.RLock() for _ in range(min(threads, len(tasks)) - 1)]
    report(len(busy) + 1)

    # Waking a thread costs as much as a small task, so this one should finish last, and not wait.
    reserved = len(tasks) > threads

    def drain(leaving: int) -> None:
        while len(pending) > leaving:
            try:
                place, run, task = pending.popleft()
            except IndexError:
                return
            results[place] = run(*task)

    def assist(lock: threading.RLock) -> None:
        if not lock.acquire(blocking=False):  # The caller has finished.
            return
        try:
            drain(reserved)
        except BaseException as failure:
            failures.append(failure)
            pending.clear()
        finally:
            lock.release()

    try:
        workers.start([functools.partial(assist, lock) for lock in busy])
        drain(0)
    finally:
        while busy:
            try:
                pending.clear()
                busy[-1].acquire()  # For good, and perhaps again: an interrupt may come just after.
                busy.pop()
            except BaseException as interrupt:  # Ctrl-C has to wait for the writers too.
                failures.append(interrupt)
    if failures:
        raise failures[0]
    finished, results = results, []
    return finished
