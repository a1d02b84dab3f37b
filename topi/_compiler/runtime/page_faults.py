"""When a program that keeps faulting in new pages gets the allocator of `native/spares.py`.

The sampler's thread decides. NumPy's way to choose an allocator only reaches the thread that asks,
so this changes the functions in the default one. Either set frees what the other has allocated.
"""

import ctypes
import functools
import os
import sys
import time
from collections.abc import Callable

from . import budget

# Faults show as time in the system. It takes this much, and this share of the program's time.
DUE_SECONDS, _LEAST_SHARE = 0.015, 0.04

_ROUND_SECONDS = 0.25  # A spare block is released after one or two rounds.
_COMPILING_SECONDS = 0.03

_NAME_BYTES = 128  # A handler's name and version come before its allocator.
_DEFAULT_HANDLER = b"default_allocator".ljust(_NAME_BYTES - 1, b"\0") + b"\1"


@functools.cache
def _tender() -> Callable[[bool], object]:
    """It does nothing if NumPy's handler is not the one that topi knows."""
    from ..._runtime import engine, subset, workers  # Only now, since they load LLVM.
    from .native.spares import MOST_BLOCKS, Allocator, SpareBlock, Spares, tend

    handler = engine.default_memory_handler()
    if ctypes.string_at(handler, _NAME_BYTES) != _DEFAULT_HANDLER:
        return bool
    spares = workers.lasting_words(Spares.FIRST + MOST_BLOCKS * SpareBlock.LENGTH)
    ctypes.memmove(spares.ctypes.data, handler + _NAME_BYTES, 8 * Allocator.LENGTH)
    engine.export("spares", spares.ctypes.data)
    native = ctypes.PYFUNCTYPE(None, workers.WORD, workers.WORD)(subset.compiled(tend))
    return functools.partial(native, handler + _NAME_BYTES)


class FaultWatch:
    def __init__(self) -> None:
        self._seconds = self._system_seconds = 0.0  # Of the program's own lines.
        self._last_system, self._is_used, self._next_round = os.times().system, False, 0.0

    def sample(self, seconds: float) -> None:
        """The time since the last sample, or 0 if the program was not at work on large arrays."""
        before, self._last_system = self._last_system, os.times().system
        self._seconds += seconds
        self._system_seconds += (self._last_system - before) * (seconds > 0)
        if self._is_used:
            if time.perf_counter() > self._next_round:
                self._tend(True)
        elif self._is_due():
            with budget.waiting(time.thread_time):
                self._tend(True)

    def _is_due(self) -> bool:
        least = max(DUE_SECONDS, _LEAST_SHARE * self._seconds * bool(DUE_SECONDS))
        if self._system_seconds < least or "numpy" not in sys.modules:
            return False
        is_compiled = _tender.cache_info().currsize
        return bool(is_compiled) or budget.allows(_COMPILING_SECONDS, self._system_seconds)

    def _tend(self, is_wanted: bool) -> None:
        self._is_used, self._next_round = is_wanted, time.perf_counter() + _ROUND_SECONDS
        _tender()(is_wanted)

    def rest(self) -> None:
        """Nothing of topi's is running, so NumPy gets its own allocator back."""
        self._last_system = os.times().system
        if self._is_used:
            self._tend(False)
