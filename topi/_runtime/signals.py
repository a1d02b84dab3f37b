"""Make Python's signal handlers wait, for steps that an exception at Ctrl-C would break."""

# The wrappers in `signal` catch a `ValueError`, which may be one that a handler has just raised.
import _signal as signal  # type: ignore[import-not-found]
import contextlib
import ctypes
import os
from collections.abc import Callable, Iterator
from threading import current_thread, main_thread
from typing import Any

Handler = Callable[..., Any]

_ACTION_BYTES = 512  # More than any system's `struct sigaction`, which is only handed back.


def _swap(number: int, handler: Handler) -> Any:
    """Change the Python handler alone, and return the old one.

    `signal.signal` also resets the C handler, where a library such as Polars may have put its own.
    """
    if os.name != "posix":
        return signal.signal(number, handler)
    sigaction, action = ctypes.CDLL(None).sigaction, ctypes.create_string_buffer(_ACTION_BYTES)
    sigaction(number, None, action)
    try:
        return signal.signal(number, handler)
    finally:
        sigaction(number, action, None)


@contextlib.contextmanager
def signals_put_off() -> Iterator[None]:
    """Run the handlers of the signals that arrive meanwhile at the end."""
    with contextlib.ExitStack() as late, contextlib.ExitStack() as restore:

        def put_off(handler: Handler) -> Handler:
            return lambda *arguments: late.callback(handler, *arguments)

        # Only the main thread sets handlers, or runs them.
        for number in signal.valid_signals() if current_thread() is main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                restore.callback(_swap, number, _swap(number, put_off(handler)))
        yield


@contextlib.contextmanager
def signals_blocked() -> Iterator[None]:
    """A thread that starts meanwhile never takes a signal, which the program may have blocked."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    faults = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals() - faults)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
