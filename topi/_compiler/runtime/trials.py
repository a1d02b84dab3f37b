"""A race between a new way of running some code and the way that it was written.

Both give the same result, so the choice can rest on timing. They take turns on the program's own
calls. Times are divided by the work, since sizes may change from one call to the next.
"""

import statistics

IS_RACED = True  # Tests turn this off, to keep whatever compiles.

# The new way must save this share, and the time of the hooks that lead to it.
_LEAST_GAIN, _HOOK_SECONDS = 0.05, 2e-7

_MOST_ROUNDS = 9

# Compiling empties the caches, so that quick code at first takes several times as long as it will.
_QUICK_SECONDS, _LEAST_QUICK_ROUNDS = 2e-4, 6

_CALL_WORK = 20_000  # As much work takes as long as a call of NumPy on nothing.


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
        if not IS_RACED or (is_wide and self.ratio < 1 - _LEAST_GAIN):
            return True
        if rounds >= _MOST_ROUNDS:
            return self.ratio < 1 - _LEAST_GAIN
        return False if rounds >= 4 and self.ratio > 1.5 else None
