"""Whether code is the user's own, or a library's, and whether it is under `jit` already."""

import functools
import os
import sys
import sysconfig
import types
from collections.abc import Callable, Mapping
from importlib.machinery import EXTENSION_SUFFIXES

from ..._runtime.wrapper import Wrapper
from .source import has_loop

_LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib"))


_UNFOLLOWED = "topi", "numpy", "numba", "llvmlite", "IPython", "ipykernel"


def _package(scope: Mapping[str, object]) -> str:
    return str(scope.get("__package__") or scope.get("__name__")).partition(".")[0]


@functools.cache
def is_installed(filename: str) -> bool:
    return filename.startswith((*_LIBRARIES, "<frozen")) or "-packages" + os.sep in filename


def is_topis(scope: Mapping[str, object]) -> bool:
    return _package(scope) == "topi"


def _is_left_alone(scope: Mapping[str, object], filename: str) -> bool:
    package = _package(scope)
    return package in _UNFOLLOWED or (package in sys.stdlib_module_names and is_installed(filename))


def _namespaces(package: str) -> list[dict[str, object]]:
    own = (x for name, x in list(sys.modules.items()) if name.partition(".")[0] == package)
    return [vars(each) for each in own if type(each) is types.ModuleType]


@functools.cache
def _is_pure(package: str) -> bool:
    """Whether it has no compiled code to leave its heavy work to."""
    files = (str(each.get("__file__")) for each in _namespaces(package))
    return not any(each.endswith(tuple(EXTENSION_SUFFIXES)) for each in files)


@functools.cache
def _uses_numpy(package: str) -> bool:
    import numpy as np  # Not with topi, since a script may yet set the variables that it reads.

    every = (x for each in _namespaces(package) for x in list(each.values()))
    return any(x is np or x is np.array for x in every)


def is_own(scope: Mapping[str, object], filename: str, caller: Mapping[str, object]) -> bool:
    """Whether these globals, from that file, are the user's or of the `caller`'s package."""
    if scope is caller or is_topis(scope):
        return scope is caller
    is_library = _package(scope) in sys.builtin_module_names or is_installed(filename)
    return _package(scope) == _package(caller) or not is_library


def is_followed(function: types.FunctionType, caller: Mapping[str, object]) -> bool:
    """Before any time is seen to be spent in it. That is the user's code, and likely packages'."""
    scope, code = function.__globals__, function.__code__
    if type(scope) is not dict or is_own(scope, code.co_filename, caller):
        return type(scope) is dict
    if _is_left_alone(scope, code.co_filename) or not _is_pure(package := _package(scope)):
        return False
    is_users_call = not is_installed(str(caller.get("__file__")))
    return _uses_numpy(package) or (is_users_call and has_loop(code))


def may_gain(frame: types.FrameType) -> bool:
    """Whether its function is worth a look, once time is seen to be spent there."""
    return not _is_left_alone(frame.f_globals, frame.f_code.co_filename)


def original_of(function: object) -> Callable[..., object] | None:
    """What `jit` was given, if this is what it returned. A wrapper around that copies its names."""
    # Asking any other object for its `__dict__` would slow each later use of its attributes.
    has_names = type(function) is types.FunctionType or issubclass(type(function), Wrapper)
    attributes = vars(function) if has_names else {}
    report, plain = attributes.get("report"), attributes.get("__wrapped__")
    is_ours = type(report).__module__.startswith("topi.")
    return plain if is_ours and vars(report)["plain"] is plain else None
