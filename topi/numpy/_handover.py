"""How a function of the face decides between topi's kernels and NumPy itself."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .._runtime.dispatch import NUMPY, announce_uncompiled, explainable, explaining

# Calls on fewer elements go to NumPy, whose fixed cost is lower (`python -m bench dropin`).
# The tests set each to zero.
LEAST_SIZE = {
    "unique": 0,
    "unique values": 1 << 9,
    "at": 1 << 10,
    "index": 1 << 13,
    "copy": 1 << 14,
    "reduce": 1 << 15,
    "search": 1 << 17,
    "bins": 1 << 17,  # NumPy has a fast loop for one-dimensional `at` and for `bincount`.
}

# What an adapter returns for a call that NumPy should take.
DECLINED: Any = object()

# An adapter raises these before it writes anything. NumPy then has the last word on the call.
_REFUSALS = (TypeError, ValueError, IndexError, OverflowError)

_ndarray = np.ndarray
_QUIET = {"ignore", "warn"}


def is_plain(array: Any) -> bool:
    """Whether it is exactly an ndarray, with a dtype that a result of topi's would preserve."""
    return type(array) is _ndarray and array.dtype.isnative and not array.dtype.metadata


def traps_float_errors() -> bool:
    """Whether `np.errstate` asks for more than a warning, which only NumPy's loops can give."""
    return not _QUIET.issuperset(np.geterr().values())


def attempt(adapter: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    try:
        return adapter(*args, **kwargs)
    except _REFUSALS:
        return DECLINED


def announce_handover(args: tuple[Any, ...]) -> None:
    known = args and isinstance(args[0], _ndarray)
    announce_uncompiled(args[0] if known else np.empty((), object), NUMPY)


def accelerates(original: Any, family: str, sized_by: int = 0) -> Callable[[Any], Any]:
    """Stand in for `original`, and try the adapter when argument `sized_by` is large.

    A keyword that the adapter does not name sends the call to NumPy.
    """

    def decorate(adapter: Any) -> Any:
        keyword = list(inspect.signature(adapter).parameters)[sized_by]

        @explainable
        @functools.wraps(original, updated=())
        def function(*args: Any, **kwargs: Any) -> Any:
            sized = args[sized_by] if len(args) > sized_by else kwargs.get(keyword)
            if type(sized) is _ndarray and sized.size >= LEAST_SIZE[family]:
                result = attempt(adapter, args, kwargs)
                if result is not DECLINED:
                    return result
            if explaining:
                announce_handover(args)
            return original(*args, **kwargs)

        function.__module__ = "topi.numpy"
        function.__name__ = function.__qualname__ = original.__name__
        return function

    return decorate


def scalar_if_0d(result: np.ndarray) -> Any:
    return result if result.ndim else result[()]
