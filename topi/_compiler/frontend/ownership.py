"""Whether code is the user's own, or a library's."""

import functools
import os
import sys
import sysconfig
from collections.abc import Mapping

_LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib"))


def _package(scope: Mapping[str, object]) -> str:
    return str(scope.get("__name__")).partition(".")[0]


@functools.cache
def _is_installed(filename: str) -> bool:
    return filename.startswith((*_LIBRARIES, "<frozen")) or "-packages" + os.sep in filename


def is_own(scope: Mapping[str, object], filename: str, caller: Mapping[str, object]) -> bool:
    """Whether these globals, from that file, are the user's or of the `caller`'s package."""
    if scope is caller or (package := _package(scope)) == _package(caller):
        return True
    return not (package == "topi" or package in sys.builtin_module_names or _is_installed(filename))
