"""Whether instrumented code is paying for itself.

Its hooks cost time on every call or turn, even those that have retired. So a loop, a call site and
a function each review what the plans under them have saved, and go back to plain code if it's less.
"""

import dataclasses
from collections.abc import Callable
from time import perf_counter
from typing import Protocol

# The first review comes after this many calls or turns, and later ones after ever more.
FIRST_REVIEW: float = 16

# Seconds that an idle hook takes with the statements around it, and that following a call takes.
HOOK_SECONDS, FOLLOW_SECONDS = 6e-8, 6e-7

# Those are at their best, and so are a trial's savings. Among other code, hooks miss the caches.
_MARGIN = 2.5

# Hooks may lose this much while they wait for the budget or a race, and for a likely gain.
_MOST_LOST_SECONDS, _MOST_STAKED_SECONDS = 0.05, 0.6

# Beside calls or turns that take longer, hooks cost little, so they stay for longer.
_SLOW_SECONDS, _MOST_SLOW_USES = 2e-4, 1000


@dataclasses.dataclass
class Account:
    """What some hooks have saved and cost since the program began."""

    since: float  # The last review.
    is_deciding: bool = False  # Whether one has been reached since, and may yet find a gain.
    is_promising: bool = False  # Whether a loop is translated, and only waits for the budget.
    saved: float = 0.0
    spent: float = 0.0
    seen: set[object] = dataclasses.field(default_factory=set)


class Hook(Protocol):
    def add_to(self, account: Account) -> None: ...


class Reviewed:
    """A hook that counts its `uses`, and is reviewed when they pass `review_at`."""

    def __init__(self) -> None:
        self.uses, self.review_at = 0, FIRST_REVIEW
        self._reviewed, self._uses_then = perf_counter(), 0
        self._balance: float | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()  # A function that is pickled by value gets new hooks on arrival.

    def pays(self, add_to: Callable[[Account], None]) -> bool:
        add_to(account := Account(self._reviewed))
        uses, self._reviewed, self._uses_then = (
            self.uses - self._uses_then,
            perf_counter(),
            self.uses,
        )
        self.review_at = self.uses + max(min(self.uses, 2048), FIRST_REVIEW)
        balance = account.saved - _MARGIN * account.spent
        most_lost = _MOST_STAKED_SECONDS if account.is_promising else _MOST_LOST_SECONDS
        is_deciding = account.is_deciding and balance > -most_lost
        before, self._balance = self._balance, None if is_deciding else balance
        is_slow = (
            self._reviewed - account.since > _SLOW_SECONDS * uses and self.uses < _MOST_SLOW_USES
        )
        if self._balance is None or is_slow:
            return True
        return account.saved > 0 and (before is None or self._balance > before)
