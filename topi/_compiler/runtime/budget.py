"""How long the program may be kept waiting for the compiler."""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Protocol

# Code is not looked at closely until it has run for this long.
HOT_SECONDS = 2e-3

# A process may wait this long on trust, then this share of its running time, and this share of
# what it saves. Savings are measured at their best, and the user should see some of them.
FREE_SECONDS, _SHARE, _SAVINGS_SHARE = 0.3, 0.015, 0.4

# A loop may run only once and take all of the time, so it is instrumented even with this much debt.
LOOP_OVERDRAFT = 0.15

waiting_threads: set[int] = set()

_started, _waited = time.perf_counter(), 0.0


class _Counted(Protocol):
    @property
    def runs(self) -> int: ...


# The plans that were kept, with the seconds that each run saves.
savers = weakref.WeakKeyDictionary[_Counted, float]()


def charge(seconds: float) -> None:
    global _waited
    _waited += seconds


def running_time() -> float:
    """A clock that stops while the program waits for the compiler."""
    return time.perf_counter() - _waited


def is_on_trust() -> bool:
    return _waited < FREE_SECONDS


def has_credit(cost: float) -> bool:
    if (debt := _waited + cost - FREE_SECONDS - _SHARE * (time.perf_counter() - _started)) <= 0:
        return True
    plans = (reference() for reference in savers.keyrefs())  # Other threads may be adding to them.
    return debt <= _SAVINGS_SHARE * sum(plan.runs * savers[plan] for plan in plans if plan)


def allows(cost: float, spent: float) -> bool:
    """Whether code that has taken `spent` seconds so far may be given `cost` of the compiler's."""
    return spent >= 2 * cost or (spent >= HOT_SECONDS and has_credit(cost))


@contextlib.contextmanager
def waiting(clock: Callable[[], float] = time.perf_counter) -> Iterator[None]:
    """A thread of topi's own only costs the program its `thread_time`."""
    started = clock()
    waiting_threads.add(threading.get_ident())
    try:
        yield
    finally:
        waiting_threads.discard(threading.get_ident())
        charge(clock() - started)
