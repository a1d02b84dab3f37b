"""Let `threadpoolctl` limit topi, whichever is imported first, without importing it."""

import sys
from typing import Any

from .imports import when_imported


class _LoadedLibrary:
    """Controllers attach to one. topi has none, so it takes NumPy's, or until then Python's."""

    def __get__(self, *_: object) -> tuple[str]:
        return ("_multiarray_umath",) if "numpy" in sys.modules else ("_ctypes",)


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # Added in threadpoolctl 3.2.
        return

    class TopiController(threadpoolctl.LibController):
        user_api = internal_api = "topi"
        filename_prefixes = _LoadedLibrary()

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
