"""A matrix of keys, and what is known of it before an algorithm is picked."""

from typing import NamedTuple

import numpy as np

from ..._args.dtypes import is_text
from ..._lang.memory.keys import key_type
from ..._loops.distribute import any_descent
from ..._loops.survey import MAX_SAMPLE, key_ranges, sample_rows
from ..._runtime import pool
from ..gather import take

_ROWS_TOGETHER = 32  # Narrower rows are surveyed this many at a time ("rows, 500k x 3").


def as_columns(items: np.ndarray) -> np.ndarray:
    """Split strings into characters and complex numbers into parts, which order the same way."""
    if is_text(items.dtype):
        return items.view(np.uint32 if items.dtype.kind == "U" else np.uint8)
    return items.view(items.real.dtype)


def rows_of(data: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """NumPy starts sooner, and topi has threads."""
    return data.take(rows, 0) if 64 * len(rows) < pool.THREADED_WORK else take(data, rows, 0)


class Sample(NamedTuple):
    distinct: int  # An estimate for the whole input.
    ascending: bool
    span: int


class Keys:
    """A contiguous matrix of real numbers or times, and facts about it found on demand."""

    __slots__ = ("_ranges", "_sample", "data", "dtype", "keys", "rank", "rows", "width")

    def __init__(self, data: np.ndarray, descending: bool = False) -> None:
        self.data, self.dtype = data, data.dtype
        self.rows, self.width = data.shape
        self.rank = 1 if self.width == 1 else 2
        self.keys = key_type(self.dtype, self.width == 1, descending)
        self._sample: Sample | None = None
        self._ranges: list[list[int]] | None = None

    def taken(self, rows: np.ndarray) -> "Keys":
        return Keys(rows_of(self.data, rows), self.keys.descending)

    def is_ordered(self) -> bool:
        return not any_descent(self.keys).call(self.data, self.width, self.rows - 1)

    @property
    def work(self) -> int:
        return self.data.nbytes + 8 * self.rows

    @property
    def sample(self) -> Sample:
        if self._sample is None:
            count = min(MAX_SAMPLE, 1 << max(self.rows.bit_length() - 6, 0))
            look = sample_rows(self.keys).call
            seen, once, twice, ascending, low, high = look(
                self.data, self.width, count, self.rows // count
            )
            unseen = once * (once - 1) // (2 * twice + 2)  # Chao's estimator.
            self._sample = Sample(min(seen + unseen, self.rows), ascending, high - low + 1)
        return self._sample

    @property
    def ranges(self) -> list[list[int]]:
        """Each column's least and greatest key."""
        if self._ranges is None:
            threads = pool.threads_for(self.data.nbytes * (1 if self.width == 1 else 3))
            shares, width = pool.ranges(self.rows, threads), self.width
            period = width * _ROWS_TOGETHER if 1 < width < _ROWS_TOGETHER else width
            found = pool.tables_apart(len(shares), 2 * period, np.int64)
            tasks = [
                (self.data, period, own, lo * width, hi * width)
                for own, (lo, hi) in zip(found, shares, strict=True)
            ]
            pool.run_tasks(key_ranges(self.keys).call, tasks, threads)
            if found.size > 2:
                parts = found.reshape(len(found), 2, -1, width)
                found = np.stack([parts[:, 0].min((0, 1)), parts[:, 1].max((0, 1))], 1)
            self._ranges = found.tolist()
        return self._ranges

    @property
    def span(self) -> int:
        low, high = self.ranges[0]
        return high - low + 1
