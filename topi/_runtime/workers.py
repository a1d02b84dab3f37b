"""The worker threads that all calls share, nested ones too. They wait in `spin_dispatch.py`."""

import collections
import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable

import numpy as np

from .cpus import cpus
from .signals import signals_blocked, signals_put_off

MAX_THREADS = 1024

_SPINS = 8000  # Turns that a worker waits for the next job: about 0.2 ms.


class JobDescriptor:
    """Where the threads meet. Fields that different threads write are on different cache lines."""

    OPEN, FUNCTION, ARGUMENT, SHARERS, TASKS, SPINS, THREADS, HIRE = range(8)
    INSIDE, BACK_OFF = 16, 17
    IS_TAKEN, JOBS, SINCE_HOPE, WORKERS, SEATS = range(32, 37)


class Seat:
    NUMBER, LOCK, IS_ASLEEP, LAST_JOB, STARTED = range(5)
    LENGTH = 16  # Two cache lines.


WORD = ctypes.c_ssize_t
_calloc = ctypes.PYFUNCTYPE(WORD, WORD, WORD)(("PyMem_RawCalloc", ctypes.pythonapi))
_new_lock = ctypes.PYFUNCTYPE(WORD)(("PyThread_allocate_lock", ctypes.pythonapi))
_acquire = ctypes.CFUNCTYPE(ctypes.c_int, WORD, ctypes.c_int)(
    ("PyThread_acquire_lock", ctypes.pythonapi)
)
_release = ctypes.PYFUNCTYPE(None, WORD)(("PyThread_release_lock", ctypes.pythonapi))

# Python's own way may have been swapped for green threads, which must never block as workers do.
_Entry = ctypes.CFUNCTYPE(None, WORD)
_start_thread = ctypes.PYFUNCTYPE(ctypes.c_long, _Entry, WORD)(
    ("PyThread_start_new_thread", ctypes.pythonapi)
)


def lasting_words(count: int) -> np.ndarray:
    """Never freed, since a worker may still be reading them as Python exits."""
    return np.ctypeslib.as_array((ctypes.c_int64 * count).from_address(_calloc(count, 8)))


descriptor = lasting_words(JobDescriptor.SEATS + MAX_THREADS)
DESCRIPTOR = descriptor.ctypes.data

_tasks: collections.deque[Callable[[], None]] = collections.deque()
_hiring = threading.RLock()


@functools.cache
def _native(name: str) -> Callable[[int, int], int]:
    """Only a worker's wait gives up the GIL."""
    from . import spin_dispatch, subset  # Only now, since they load LLVM.

    kind = ctypes.CFUNCTYPE if name == "work_until_task" else ctypes.PYFUNCTYPE
    return kind(WORD, WORD, WORD)(subset.compiled(getattr(spin_dispatch, name)))


@_Entry
def _work(seat: int) -> None:
    wait = _native("work_until_task")
    _release(WORD.from_address(seat + 8 * Seat.STARTED).value)
    while True:
        wait(DESCRIPTOR, seat)
        while _tasks:
            try:
                task = _tasks.popleft()
            except IndexError:
                break
            task()
            del task


def _held_lock() -> int:
    _acquire(lock := _new_lock(), 0)
    return lock


def hire(wanted: int) -> None:
    """Start threads until there are that many, or the system refuses."""
    with signals_put_off(), _hiring:
        while (count := descriptor.item(JobDescriptor.WORKERS)) < wanted:
            seat, _ = lasting_words(Seat.LENGTH), _native("work_until_task")
            seat[Seat.NUMBER], seat[Seat.LOCK] = count + 1, _held_lock()
            seat[Seat.STARTED] = started = _held_lock()
            with signals_blocked():
                if sys.is_finalizing() or _start_thread(_work, seat.ctypes.data) == -1:
                    return
            _acquire(started, 1)  # It must have entered Python before that can exit.
            descriptor[JobDescriptor.SEATS + count], descriptor[JobDescriptor.WORKERS] = (
                seat.ctypes.data,
                count + 1,
            )


descriptor[JobDescriptor.HIRE] = id(hire)


def set_limit(threads: int) -> None:
    """With more threads than CPUs, a spin would keep another from its work."""
    descriptor[JobDescriptor.THREADS], descriptor[JobDescriptor.SPINS] = (
        threads,
        _SPINS * (threads <= cpus()),
    )


def start(tasks: list[Callable[[], None]]) -> None:
    """Offer each to a worker. The caller must not rely on any of them, and none may raise."""
    if descriptor.item(JobDescriptor.WORKERS) < (
        wanted := descriptor.item(JobDescriptor.THREADS) - 1
    ):
        hire(wanted)
    if descriptor.item(JobDescriptor.WORKERS):
        _tasks.extend(tasks)
        _native("post_tasks")(DESCRIPTOR, len(tasks))


def _forget_workers() -> None:
    global _hiring
    descriptor[: JobDescriptor.SPINS] = descriptor[JobDescriptor.INSIDE :] = 0
    _hiring = threading.RLock()
    _tasks.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
