"""Calls of a pure function that repeat an earlier one, and so need not run it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .aliasing import Programs, Signature
from .purity import Surroundings, is_constant
from .tape import COPIED_SIZE, Trace

_MOST_KEPT, _MOST_VALUES = 4, 100  # Each is tried in turn, and must fit a signature.

# Making a shortcut costs as much as a few dozen traces.
_RUNS_BETWEEN = 256

MISSED = object()


def flattened(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """The arguments in the order that a trace meets their arrays, then what tells forms apart."""
    out = kwargs.get("out")
    others = [value for name, value in kwargs.items() if name != "out"]
    outs = out if type(out) is tuple else (out,)
    return *args, *others, *outs, *kwargs, type(out), len(args), MISSED


class Shortcuts:
    def __init__(self, function: Any) -> None:
        self._function = function
        self._kept: tuple[Any, ...] = ()
        self._wait = 0

    def taken(self, given: tuple[Any, ...], out: Any) -> Any:
        """The call's result, or `MISSED`."""
        for surroundings, fits, replay, later, numbers, finish, _ in self._kept:
            if fits(values := given + surroundings()):
                return finish(replay(values + later, numbers), out)
        return MISSED

    def offer(
        self,
        given: tuple[Any, ...],
        trace: Trace,
        programs: Programs,
        finish: Callable[[tuple[Any, ...], Any], Any],
    ) -> None:
        """Keep a call that has just run, if its like has run before. `finish` takes its results."""
        programs.runs += 1
        self._wait -= 1
        if programs.runs < 2 or self._wait > 0:
            return
        self._wait = _RUNS_BETWEEN
        try:
            surroundings = Surroundings(self._function).reader()
        except LookupError:
            return
        values = (*given, *surroundings())
        slots = [k for k, each in enumerate(given) if type(each) is np.ndarray]
        if len(values) > _MOST_VALUES or not all(map(_is_signed, given)):
            return
        homes = dict(zip(trace.arguments, slots, strict=False))
        program, constants, written, is_tangled = programs.bound(trace, homes, len(values))
        small = all(each.size <= COPIED_SIZE for each in constants)
        if small and not is_tangled and len(trace.arguments) == len(slots):
            signature, numbers = Signature(values, written), trace.numbers
            later = *constants, *program.number_slots(numbers)
            own = surroundings, signature.fits, program.replay, later, numbers, finish, signature
            self._kept = own, *self._kept[: _MOST_KEPT - 1]
            self._wait *= len(self._kept) == _MOST_KEPT


def _is_signed(value: Any) -> bool:
    """Whether a signature says all there is to know of it."""
    if type(value) is np.ndarray:
        return value.dtype.kind in "biufc" and value.ndim <= 12
    return is_constant(value) or any(
        value is mark for mark in (MISSED, np.ndarray, tuple, type(None))
    )
