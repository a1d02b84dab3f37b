"""How a function of the face decides between topi's kernels and NumPy itself."""

import functools
import inspect
import itertools
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._runtime.calls import AnyCall, Call, left_to_numpy
from .._runtime.compiler import Function

# Calls on fewer elements go to NumPy, whose fixed cost is lower (`python -m bench dropin`).
# The tests set each to zero.
LEAST_SIZE = {
    "unique": 0,
    "unique values": 1 << 9,
    "at": 1 << 10,
    "statistics": 1 << 10,
    "index": 1 << 13,
    "take": 1 << 15,
    "order": 1 << 13,
    "mask": 1 << 15,
    "threaded sort": 1 << 19,
    "members": 32,
    "copy": 1 << 14,
    "reduce": 1 << 15,
    "filter": 1 << 16,
    "sort": 1 << 16,  # Where all NumPy does is sort a copy, as topi would.
    "search": 1 << 17,
    "join": 1 << 17,
    "threaded bytes": 1 << 22,
    "bins": 1 << 17,  # NumPy has a fast loop for one-dimensional `at` and for `bincount`.
}

# Planning raises these for calls that topi does not take. NumPy then has the last word.
_REFUSALS = (TypeError, ValueError, IndexError, OverflowError)

# An adapter plans a call with NumPy's signature, or returns None to leave it to NumPy.
Adapted = Call[Any] | None

_ndarray = np.ndarray
_QUIET = {"ignore", "warn"}


class LeftToNumPy(Exception):
    """Running a call has shown that its answer may not be NumPy's. Nothing has been written."""


def is_plain(array: object) -> bool:
    """Whether it is exactly an ndarray, with a dtype that a result of topi's would preserve."""
    return type(array) is _ndarray and array.dtype.isnative and not array.dtype.metadata


def traps_float_errors() -> bool:
    """Whether `np.errstate` asks for more than a warning, which only NumPy's loops can give."""
    return not _QUIET.issuperset(np.geterr().values())


def warn_caller(message: str) -> None:
    """Name the line that called topi, however many of topi's own frames lie between."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    own = itertools.takewhile(lambda f: f.f_globals.get("__name__", "").startswith("topi."), frames)
    warnings.warn(message, RuntimeWarning, stacklevel=1 + len(list(own)))


def standing_in(original: Function, adapter: Any, is_large: Callable[[Any, Any], bool]) -> Any:
    """A function that tries `adapter` on the calls for which `is_large(args, kwargs)`."""

    def attempt(args: Any, kwargs: Any) -> Adapted:
        try:
            return adapter(*args, **kwargs)
        except _REFUSALS:
            return None

    @functools.wraps(original, updated=())
    def function(*args: object, **kwargs: object) -> object:
        if not is_large(args, kwargs) or (call := attempt(args, kwargs)) is None:
            return original(*args, **kwargs)
        try:
            return call[1]()
        except IndexError as error:  # Only running finds a bad index, and nothing is written.
            found: IndexError | None = error
        except LeftToNumPy:
            found = None
        result = original(*args, **kwargs)  # At a bad index, for NumPy's own message.
        if found:
            raise found
        return result

    def plan(*args: object, **kwargs: object) -> AnyCall:
        call = attempt(args, kwargs) if is_large(args, kwargs) else None
        return call or left_to_numpy(original, *args, **kwargs)

    function.__qualname__ = original.__name__
    function.__module__, vars(function)["_plan"] = "topi.numpy", plan
    return function


def accelerates(
    original: Function, family: str, sized_by: int = 0, sequence: bool = False
) -> Callable[[Any], Any]:
    """Stand in for `original`, and try the adapter when argument `sized_by` is large.

    If that may be a `sequence` of arrays, the first one counts. A keyword that the adapter does
    not name sends the call to NumPy.
    """

    def decorate(adapter: Function) -> Function:
        keyword = list(inspect.signature(adapter).parameters)[sized_by]

        def is_large(args: Any, kwargs: Any) -> bool:
            sized = args[sized_by] if len(args) > sized_by else kwargs.get(keyword)
            if sequence and type(sized) in (list, tuple) and sized:
                sized = sized[0]
            return type(sized) is _ndarray and sized.size >= LEAST_SIZE[family]

        return standing_in(original, adapter, is_large)

    return decorate


def scalar_if_0d(result: np.ndarray) -> Any:
    return result if result.ndim else result[()]
