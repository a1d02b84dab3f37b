"""Calls that repeat an earlier one, which a kernel tells from its arguments' signature."""

import functools
import types
from collections.abc import Callable
from operator import is_
from typing import Any

import numpy as np

from .._loops.signature import FIRST, MOST_SIGNED, sign
from .._runtime.calls import Arguments, Call, Repeat, Result, operator


def _signature_test(values: tuple[Any, ...]) -> Callable[[Any], bool] | None:
    """Whether a tuple is like `values`, whose objects the caller keeps alive. None if too long."""
    words = np.zeros(MOST_SIGNED, np.int64)
    words[1:FIRST] = len(values), id(np.ndarray), id(float), id(np.float64)
    check = sign().compile().entry_point
    if not check(words, values):
        return None
    return functools.partial(check, words[: words[0]].copy())


def _is_option(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_option, value))
    return value is None or type(value) in (int, bool, str)


def _repeat_of(args: tuple[Any, ...], call: Any) -> Repeat | None:
    arrays = call.__self__ if type(call) is types.MethodType else None
    if type(arrays) is not tuple or not all(map(is_, arrays, args)):
        return None
    are_numbers = all(each.dtype.kind in "biufc" for each in arrays)
    if not (are_numbers and _is_option(options := args[len(arrays) :])):
        return None
    fits = _signature_test(args)
    return (fits, call.__func__, len(arrays), options) if fits else None


def repeatable(plan: Callable[Arguments, Call[Result]]) -> Callable[Arguments, Result]:
    """An `operator` whose small calls may skip planning, once many in a row have been alike.

    Its plan must read no element, and be `bound` to the tuple of its leading arrays.
    """
    return operator(plan, _repeat_of)
