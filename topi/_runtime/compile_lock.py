"""Keep forks and signals from catching Numba's compiler halfway."""

import contextlib
import gc
import os
import signal
from collections.abc import Callable, Iterator
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

# A child forked while another thread compiles would inherit the lock and never see it released.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Hold Numba's lock, and put off Python's signal handlers until the end.

    An exception from one, as at Ctrl-C, can leave Numba unable to compile for good.
    """
    with contextlib.ExitStack() as late, global_compiler_lock, contextlib.ExitStack() as restore:

        def put_off(handler: Callable[..., Any]) -> Callable[..., Any]:
            return lambda *arguments: late.callback(handler, *arguments)

        with contextlib.suppress(ValueError):  # Only the main thread sets handlers, or runs them.
            for number in signal.valid_signals():
                if callable(handler := signal.getsignal(number)):
                    restore.callback(signal.signal, number, signal.signal(number, put_off(handler)))
        if gc.isenabled():  # Collecting Numba's many small objects is a tenth of its time.
            restore.callback(gc.enable)
            gc.disable()
        yield
