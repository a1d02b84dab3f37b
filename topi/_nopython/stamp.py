"""A mark on each user's function that calls topi, by which Numba's cache sees a change in topi.

Numba stores a function with the constants of every function linked into it. A stamp is one such
constant, and refuses to be loaded by another topi.
"""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path

from numba.core.base import BaseContext
from numba.core.compiler import CompileResult

from .._lang.glue import parallel_errors
from .._runtime import cache


@functools.cache
def _digest() -> str:
    """Of all the source, since planners too decide what type a compiled call gives."""
    sources = sorted(Path(__file__).parent.parent.glob("**/[!.]*.py"))
    whole = b"".join(source.read_bytes() for source in sources)
    return hashlib.sha256(cache.build_digest().encode() + whole).hexdigest()


class Stamp:
    def __reduce__(self) -> tuple[Callable[[str], "Stamp"], tuple[str]]:
        return _loaded, (_digest(),)


def _loaded(digest: str) -> Stamp:
    if digest != _digest():  # Numba takes an OSError for a lost file, and compiles again.
        raise OSError("this function was cached with another version of topi")
    parallel_errors.install(_calls_topi)  # A new `prange` loop may call the loaded function.
    return STAMP


STAMP = Stamp()


def stamp(context: BaseContext) -> None:
    """Mark the function that is being lowered."""
    parallel_errors.install(_calls_topi)
    if not any(each is STAMP for each in context.environment.consts):
        context.environment.consts.append(STAMP)


def _calls_topi(compiled: CompileResult) -> bool:
    environments = compiled.environment, *compiled._find_referenced_environments()
    return any(each is STAMP for environment in environments for each in environment.consts)
