"""Small calls that repeat an earlier one, and so can skip their checks and their planning."""

import types
from collections.abc import Callable
from operator import is_

import numpy as np

from .._runtime import builtin
from .._runtime.calls import Arguments, Call, Repeat, Result, operator
from .._runtime.repeated_calls import Signature, fits


def _signature_test(values: tuple[object, ...]) -> Callable[[tuple[object, ...]], object]:
    """Whether a tuple is like `values`, whose objects the caller keeps alive."""
    axes = sum(each.ndim for each in values if type(each) is np.ndarray)
    words = np.zeros(Signature.FIRST + 2 * (len(values) + axes), np.int64)
    words[: Signature.FIRST] = True, len(values), id(np.ndarray), id(float), id(np.float64)
    (test := builtin.bound(fits, (words,)))(values)
    return test


def _is_option(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_option, value))
    return value is None or type(value) in (int, bool, float, str)


def _repeat_of(args: tuple[object, ...], call: Callable[[], object]) -> Repeat | None:
    if type(call) is not types.MethodType or type(arrays := call.__self__) is not tuple:
        return None
    are_numbers = all(each.dtype.kind in "biufc" for each in arrays)
    options = args[len(arrays) :]
    if not (all(map(is_, arrays, args)) and are_numbers and _is_option(options)):
        return None
    return Repeat(_signature_test(args), call.__func__, len(arrays), options)


def repeatable(plan: Callable[Arguments, Call[Result]]) -> Callable[Arguments, Result]:
    """An `operator` whose small calls skip planning once they have been seen.

    Its plan must read no element, and be `bound` to the tuple of its leading arrays.
    """
    return operator(plan, _repeat_of)
