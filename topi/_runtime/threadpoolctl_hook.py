"""Let `threadpoolctl` limit topi, whichever is imported first, without importing it."""

import sys
from typing import Any

from .imports import when_imported


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # Added in threadpoolctl 3.2.
        return

    class TopiController(threadpoolctl.LibController):
        user_api = internal_api = "topi"
        # Controllers attach to a loaded library. topi has none, and always loads NumPy's.
        filename_prefixes = ("_multiarray_umath",)

        def get_num_threads(self) -> int:
            return sys.modules["topi"].get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            from . import pool  # Only now, since it loads NumPy.

            pool.set_num_threads(min(max(num_threads, 1), pool.MAX_THREADS))

        def get_version(self) -> str:
            return sys.modules["topi"].__version__

    threadpoolctl.register(TopiController)


def install() -> None:
    when_imported("threadpoolctl", _register)
