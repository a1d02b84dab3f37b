"""Dispatch rules for the stable order of a matrix of keys. They look at the keys to choose."""

import functools
from typing import Any

import numpy as np

from ..._lang.memory.keys import INT64_MAX
from ..._loops.strays import put_back, sift
from ..._loops.unique_sort import ALL_TIED
from ..._runtime.calls import Call, by_rule
from ..._runtime.dispatch import Runner, rule
from ..map.operators import bitwise_and
from .keys import Keys
from .words import break_all_ties, count_sort, sorted_words

# With over one stray in this many keys, a threaded sort of them all is quicker.
_KEYS_PER_STRAY = 8


class Permutation:
    def __init__(self, matrix: Keys, out: np.ndarray) -> None:
        self.matrix, self.out, self.dtype, self.rank = matrix, out, matrix.dtype, matrix.rank

    @functools.cached_property
    def strays(self) -> Any:
        """The positions that are out of order, or None unless few. The rest are first in `out`."""
        matrix = self.matrix
        if matrix.width > 1:
            return None
        found = np.empty(matrix.rows // _KEYS_PER_STRAY, np.int64)
        count = sift(matrix.keys).call(self.out, found, matrix.data, matrix.rows, len(found))
        return None if count < 0 else found[:count]


@rule("permutation.ordered", when=lambda problem: problem.matrix.is_ordered())
def _ordered(problem: Permutation) -> Runner:
    return Runner(lambda: np.copyto(problem.out, np.arange(problem.matrix.rows)), 0)


@rule("permutation.strays", when=lambda problem: problem.strays is not None)
def _strays(problem: Permutation) -> Runner:
    matrix, strays = problem.matrix, np.sort(problem.strays)

    def run() -> None:
        count = len(strays)
        break_all_ties(matrix, strays, ALL_TIED, False, 0, 0, count)
        arrays = problem.out, strays & INT64_MAX, matrix.data
        put_back(matrix.keys).call(*arrays, matrix.rows - count, count)

    return Runner(run, 32 * len(strays))


def _is_narrow(problem: Permutation) -> bool:
    matrix, widest = problem.matrix, problem.matrix.rows // 2
    return matrix.width == 1 and matrix.sample.span <= widest and matrix.span <= widest


@rule("permutation.counted", when=_is_narrow)
def _counted(problem: Permutation) -> Runner:
    matrix = problem.matrix
    keys = matrix.data, matrix.keys, matrix.ranges[0][0], matrix.span
    return Runner(lambda: count_sort(problem.out, *keys), 16 * matrix.rows)


@rule("permutation.words")
def _words(problem: Permutation) -> Runner:
    def run() -> None:
        bitwise_and(sorted_words(problem.matrix)[0], INT64_MAX, out=problem.out)

    return Runner(run, max(problem.matrix.work, 32 * problem.matrix.rows))


def plan_order(matrix: Keys, out: np.ndarray) -> Call[None]:
    """This reads the keys, and may write to `out`."""
    return by_rule("permutation", Permutation(matrix, out))


def order_of(matrix: Keys, out: np.ndarray) -> None:
    """Write the stable order of the rows of a matrix of keys."""
    plan_order(matrix, out)[1]()
