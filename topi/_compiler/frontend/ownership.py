"""Whether code is the user's own, or a library's, and whether it is under `jit` already."""

import functools
import os
import sys
import sysconfig
import types
from collections.abc import Callable, Mapping

from ..._runtime.wrapper import Wrapper

_LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib"))


def _package(scope: Mapping[str, object]) -> str:
    return str(scope.get("__name__")).partition(".")[0]


@functools.cache
def _is_installed(filename: str) -> bool:
    return filename.startswith((*_LIBRARIES, "<frozen")) or "-packages" + os.sep in filename


def is_topis(scope: Mapping[str, object]) -> bool:
    return _package(scope) == "topi"


def is_own(scope: Mapping[str, object], filename: str, caller: Mapping[str, object]) -> bool:
    """Whether these globals, from that file, are the user's or of the `caller`'s package."""
    if scope is caller or (package := _package(scope)) == "topi":
        return scope is caller
    is_library = package in sys.builtin_module_names or _is_installed(filename)
    return package == _package(caller) or not is_library


def original_of(function: object) -> Callable[..., object] | None:
    """What `jit` was given, if this is what it returned. A wrapper around that copies its names."""
    # Asking any other object for its `__dict__` would slow each later use of its attributes.
    has_names = type(function) is types.FunctionType or issubclass(type(function), Wrapper)
    attributes = vars(function) if has_names else {}
    report, plain = attributes.get("report"), attributes.get("__wrapped__")
    is_ours = type(report).__module__.startswith("topi.")
    return plain if is_ours and vars(report)["plain"] is plain else None
