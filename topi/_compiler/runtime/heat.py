"""How long an entry point's statements have run as written, and when they are due for a look."""

from collections.abc import Callable
from time import perf_counter

from . import budget

_FIRST_LOOK = 32  # Visits, after which even quick statements are traced.
_SLOW_SECONDS = 2e-4  # Beside a statement this slow, observing it costs nothing to speak of.


class Stopwatch:
    """Instrumented code calls it after each statement. It returns itself until it has stopped."""

    __slots__ = ("_end", "_report", "_started")

    def __init__(self, end: int, report: Callable[[float], None]) -> None:
        self._end, self._report, self._started = end, report, perf_counter()

    def __call__(self, place: int) -> "Stopwatch | None":
        if place < self._end:
            return self
        self._report(perf_counter() - self._started)
        return None


class Heat:
    def __init__(self) -> None:
        self.visits, self.seconds = 0, 0.0
        self.due_visits, self._due_seconds = _FIRST_LOOK, budget.HOT_SECONDS

    def add(self, seconds: float) -> None:
        self.seconds += seconds

    @property
    def is_due(self) -> bool:
        return self.seconds >= self._due_seconds or self.visits >= self.due_visits

    @property
    def is_quick(self) -> bool:
        return self.seconds < _SLOW_SECONDS * self.visits

    def back_off(self) -> None:
        self.due_visits = max(4 * self.visits, _FIRST_LOOK)
        self._due_seconds = max(4 * self.seconds, budget.HOT_SECONDS)

    def wait_to_repay(self, cost: float, most_visits: int) -> None:
        """Until compiling pays for itself, with a few looks on the way, since credit may grow."""
        later = max(min(4 * self.seconds, 2 * cost), 1.5 * self.seconds)
        self.due_visits, self._due_seconds = (
            self.visits + most_visits,
            max(later, budget.HOT_SECONDS),
        )
