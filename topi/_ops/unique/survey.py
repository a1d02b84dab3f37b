"""What `unique` knows of its input before it picks an algorithm."""

from typing import NamedTuple

import numpy as np

from ..gather import take
from ..order.keys import Keys, rows_of

# Stands in for an output that a kernel was compiled not to write.
UNUSED = np.empty(0, np.int64)


class Wanted(NamedTuple):
    ordered: bool
    firsts: bool
    inverse: bool
    counts: bool


class Groups(NamedTuple):
    """The distinct rows, by where each first occurs (if wanted), or else by `values`."""

    firsts: np.ndarray
    inverse: np.ndarray
    counts: np.ndarray
    values: np.ndarray | None = None


class Survey(Keys):
    __slots__ = ("wanted",)

    def __init__(self, data: np.ndarray, wanted: Wanted) -> None:
        Keys.__init__(self, data)
        self.wanted = wanted

    def of_rows(self, rows: np.ndarray, wanted: Wanted) -> "Survey":
        return Survey(rows_of(self.data, rows), wanted)

    def part(self, rows: np.ndarray, parts: int) -> "Survey":
        """One of even parts, which needs no sample of its own. Its inverse is wanted."""
        part = Survey(take(self.data, rows, 0), self.wanted._replace(inverse=True))
        part._sample = self.sample._replace(distinct=self.sample.distinct // parts + 1)
        return part

    @property
    def budget(self) -> int:
        """Bytes for tables: less than the copy, and the permutation, that NumPy would make."""
        positions = self.wanted.firsts or self.wanted.inverse
        return self.data.nbytes + (8 * self.rows if positions else 0)

    def new_inverse(self) -> np.ndarray:
        return np.empty(self.rows, np.int64) if self.wanted.inverse else UNUSED
