"""The test of membership behind `topi.numpy.isin`, and its dispatch rules."""

from typing import NamedTuple

import numpy as np

from ..._loops.search import SIEVE_BITS, find_in_hash, find_in_table
from ..._runtime.calls import Call, by_rule
from ..._runtime.compiler import Kernel
from ..._runtime.dispatch import Runner, rule
from ..copy import contiguous
from ..sharing import run_kernel
from ..unique.hashing import hashed
from ..unique.survey import Survey, Wanted


class Membership(NamedTuple):
    elements: np.ndarray
    members: Survey
    invert: bool
    rank: int = 1

    @property
    def dtype(self) -> np.dtype:
        return self.elements.dtype

    def launch(self, kernel: Kernel, *arguments: int | np.ndarray) -> Runner:
        work = self.elements.nbytes + 8 * self.elements.size

        def run() -> np.ndarray:
            out = np.empty(self.elements.shape, bool)
            run_kernel(kernel, (out, self.elements, *arguments), out.size, work)
            return out

        return Runner(run, work)


def _fits_table(problem: Membership) -> bool:
    members = problem.members
    return members.dtype.kind in "iu" and members.span <= problem.elements.nbytes + members.work


@rule("member.table", when=_fits_table)
def _table(problem: Membership) -> Runner:
    members, values = problem.members, problem.members.data
    table = np.full(members.span + 1, problem.invert)
    table[(values - values.min()).view(f"u{values.itemsize}")] = not problem.invert
    return problem.launch(find_in_table(members.keys), table, members.ranges[0][0], len(table))


@rule("member.hash")
def _hash(problem: Membership) -> Runner:
    table, bits, seed = hashed(problem.members)
    hashes = table[::2].compress(table[1::2] != 0).view(np.uint64)
    sieve = np.zeros(1 << bits + SIEVE_BITS, bool)
    sieve[hashes >> np.uint64(64 - bits - SIEVE_BITS)] = True
    arguments = np.packbits(sieve, bitorder="little"), table, bits, seed, problem.invert
    return problem.launch(find_in_hash(problem.members.keys), *arguments)


def plan_membership(elements: np.ndarray, members: np.ndarray, invert: bool) -> Call[np.ndarray]:
    """Both are real numbers of one dtype, and `members` is flat, with some and no NaN."""
    survey = Survey(contiguous(members)[:, None], Wanted(False, False, False, False))
    return by_rule("member", Membership(contiguous(elements), survey, invert))
