"""Let `threadpoolctl` limit topi, whichever is imported first, without importing it."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import pool


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # Added in threadpoolctl 3.2.
        return

    class TopiController(threadpoolctl.LibController):
        user_api = internal_api = "topi"
        # Controllers attach to a loaded library. topi has none, and always loads this one.
        filename_prefixes = ("libllvmlite", "llvmlite")

        def get_num_threads(self) -> int:
            return pool.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            pool.set_num_threads(min(max(num_threads, 1), pool.MAX_THREADS))

        def get_version(self) -> str:
            return sys.modules["topi"].__version__

    threadpoolctl.register(TopiController)


class _RegisterOnImport:
    searching = False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "threadpoolctl" or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    _register(module)

            spec.loader.exec_module = execute_and_register
        return spec


def install() -> None:
    if "threadpoolctl" in sys.modules:
        _register(sys.modules["threadpoolctl"])
    else:
        sys.meta_path.insert(0, _RegisterOnImport())  # type: ignore[arg-type]
