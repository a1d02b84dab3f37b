"""The helper threads that all calls share, nested ones too: how they start, and how they wait."""

import os
import sys
import timeit
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any

import numpy as np

from .cpus import cpus
from .signals import signals_put_off

_executors: dict[int, futures.Executor] = {}  # One at most, under its number of threads.

# Places on the board: a number that changes when Python has work for helpers, and how many spin.
BELL, AWAKE = 0, 1


def executor_for(threads: int) -> futures.Executor:
    if (executor := _executors.get(threads)) is None:
        # Dropping the old one runs callbacks, and Python swallows an exception in those.
        with signals_put_off():
            _executors.clear()
            # Looked up here, since importing it raises once the interpreter is exiting.
            executor = futures.ThreadPoolExecutor(max(threads - 1, 1), "topi")
            _executors[threads] = executor
    return executor


def start(assist: Callable[[Any], None], arguments: Sequence[Any], threads: int) -> None:
    """Offer each `assist(argument)` to a helper. The caller must not rely on any of them."""
    handled = sys.exc_info()[1]
    try:
        for argument in arguments:
            executor_for(threads).submit(assist, argument)
    except RuntimeError as refusal:  # The interpreter is exiting, or has no threads left.
        # Ctrl-C while a new thread is awaited comes out as an error about its lock.
        if (interrupt := refusal.__context__) is not handled and interrupt is not None:
            raise interrupt from None


class _Lingering:
    """A helper that spins after a short batch saves the next one about 50 µs of waking.

    Meanwhile it watches a board, where `_ops/sharing.py` posts kernels.
    """

    # The longest batch that counts as short, in seconds, and how many repay compiling the spin.
    SHORT, MANY = 2e-3, 50

    # Seconds of spinning. After the bell, the caller needs a moment to enter its own kernel: a
    # helper that asked for the GIL before then would sleep after all ("sum, axes (0, 2, 3)").
    _WAIT, _AFTER_BELL = 2e-4, 6e-6

    def __init__(self) -> None:
        self.kernel: Any = None
        self.board, self.short_batches, self._summons = np.zeros(512, np.int64), 0, 0
        self._cpus = 0
        self.pauses: tuple[int, ...] = ()

    def prepare(self) -> None:
        if not self.pauses and self.kernel and self.short_batches >= self.MANY:
            # A pause takes from one cycle to over a hundred, by the CPU.
            spin, count, own = self.kernel.compile().entry_point, 4000, np.zeros_like(self.board)
            each = min(timeit.repeat(lambda: spin(own, 0, 0, count), number=1)) / count
            self.pauses, self._cpus = (int(self._WAIT / each), int(self._AFTER_BELL / each)), cpus()

    def suits(self, threads: int) -> bool:
        """With more threads than CPUs, a spin would keep another from its work."""
        return threads <= self._cpus

    def after(self, seconds: float, batch: int, threads: int) -> None:
        if seconds < self.SHORT:
            self.short_batches += 1
            if self.suits(threads):
                self.kernel.call(self.board, batch, *self.pauses)

    def summon(self, wanted: int, threads: int) -> None:
        """Have that many spin soon."""
        if (missing := wanted - self.board.item(AWAKE)) > 0:
            self._summons += 1
            start(self._answer, [self._summons] * missing, threads)

    def _answer(self, summons: int) -> None:
        if summons == self._summons:  # Those that waited behind other work are stale.
            self.kernel.call(self.board, self.board.item(BELL), *self.pauses)


lingering = _Lingering()


def _forget_threads() -> None:
    _executors.clear()
    lingering.board.fill(0)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
