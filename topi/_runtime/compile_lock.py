"""Keep forks and signals from catching Numba's compiler halfway."""

import contextlib
import gc
import os
from collections.abc import Iterator

from numba.core.compiler_lock import global_compiler_lock

from .signals import signals_put_off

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
    with signals_put_off(), global_compiler_lock, contextlib.ExitStack() as restore:
        if gc.isenabled():  # Collecting Numba's many small objects is a tenth of its time.
            restore.callback(gc.enable)
            gc.disable()
        yield
