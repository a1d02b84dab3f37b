"""A race between a new way of running some code and the way that it was written.

Both give the same result, so the choice can rest on timing. They take turns on the program's own
calls. Times are divided by the work, since sizes may change from one call to the next.
"""

import statistics
from typing import NamedTuple

IS_RACED = True  # Tests turn this off, to keep whatever compiles.

# The new way must save this share, and the time of the hooks that lead to it.
_LEAST_GAIN, _HOOK_SECONDS = 0.05, 2e-7

_MOST_ROUNDS = 9

# Compiling empties the caches, so that quick code at first takes several times as long as it will.
_QUICK_SECONDS, _LEAST_QUICK_ROUNDS = 2e-4, 6

_STEADY_SECONDS = 2e-3  # Longer runs vary little, and each lost turn is dear.

_CALL_WORK = 20_000  # As much work takes as long as a call of NumPy on nothing.


# A loop's turns are timed for this long, and its plan may lose so many times in a row.
_SAMPLE_SECONDS, _MOST_LOSSES = 3e-4, 4
_LONGEST_RACED_TURN = 0.02  # In Python, a longer one could cost more than the race can save.


MOST_FAILURES: float = 3  # Flushes in a row whose runs could not be tiled.


class _Turns(NamedTuple):
    number: int = 0
    seconds: float = 0.0

    @property
    def each(self) -> float:
        return self.seconds / self.number

    def more(self, number: int, seconds: float) -> "_Turns":
        return _Turns(self.number + number, self.seconds + seconds)


class Trial:
    def __init__(self) -> None:
        self._new: list[float] = []
        self._written: list[float] = []
        self._work = 0

    @property
    def wants_new(self) -> bool:
        return not IS_RACED or len(self._new) <= len(self._written)

    def record(self, is_new: bool, seconds: float, work: int) -> None:
        times = self._new if is_new else self._written
        times.append((seconds + _HOOK_SECONDS * is_new) / (work + _CALL_WORK))
        self._work = work

    @property
    def ratio(self) -> float:
        """Of the new way's time to the old. Its first run is cold, and soon stops counting."""
        return statistics.median_low(self._new) / statistics.median_low(self._written)

    @property
    def written_seconds(self) -> float:
        """Of a run like the last."""
        return min(self._written, default=0) * (self._work + _CALL_WORK)

    @property
    def saving(self) -> float:
        return max(self.written_seconds - min(self._new) * (self._work + _CALL_WORK), 0)

    def verdict(self) -> bool | None:
        """Whether to keep the new way. A wide gap decides at once, and a narrow one later."""
        rounds = min(len(self._new), len(self._written))
        least = _LEAST_QUICK_ROUNDS if self.written_seconds < _QUICK_SECONDS else 1
        is_wide = rounds >= least and self.ratio < 0.5 + 0.05 * rounds * (rounds > 2)
        is_wide |= rounds > 1 and self.written_seconds > _STEADY_SECONDS and self.ratio < 0.8
        if not IS_RACED or (is_wide and self.ratio < 1 - _LEAST_GAIN):
            return True
        if rounds >= _MOST_ROUNDS:
            return self.ratio < 1 - _LEAST_GAIN
        return False if rounds >= 4 and self.ratio > 1.5 else None


class LoopTrial:
    """Turns differ, so compiled ones are compared with plain ones that follow them."""

    def __init__(self) -> None:
        self.wants_python = False
        self._python, self._compiled, self._losses = _Turns(), _Turns(), 0

    def record_python(self, turns: int, seconds: float) -> None:
        self._python = self._python.more(turns, seconds)
        self.wants_python = self._python.seconds < _SAMPLE_SECONDS

    def has_lost(self, turns: int, seconds: float) -> bool:
        """After another compiled run."""
        self._compiled = own = self._compiled.more(turns, seconds)
        if own.seconds < _SAMPLE_SECONDS or not own.number:
            return False
        python, self._compiled = self._python, _Turns()
        if own.each > _LONGEST_RACED_TURN:
            return False
        if python.number and own.each < (1 - _LEAST_GAIN) * python.each:
            self._losses = 0
        else:
            self._losses += bool(python.number)
            self._python, self.wants_python = _Turns(), True
        return self._losses >= _MOST_LOSSES


class TimeTiling:
    """Whether a loop's turns are tiled. Tiled turns race single ones, as a new plan does."""

    def __init__(self) -> None:
        self.is_wanted, self._has_run = True, False
        self.trial: Trial | None = Trial()
        self._failures = self._single_runs = 0

    @property
    def is_in_use(self) -> bool:
        return self.is_wanted and self._has_run

    def record(self, is_tiled: bool, seconds: float, work: int) -> None:
        self._single_runs = 0 if is_tiled else self._single_runs + 1
        if is_tiled:
            self._has_run, self._failures = True, 0
        if self.trial and (is_tiled or self._single_runs > 1):  # The first finds the caches cold.
            self.trial.record(is_tiled, seconds, work)
            if (is_kept := self.trial.verdict()) is not None:
                self.trial, self.is_wanted = None, is_kept

    def record_failure(self) -> None:
        self._failures += 1
        self.is_wanted &= self._failures < MOST_FAILURES
