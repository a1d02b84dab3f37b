"""How helper threads stay awake for a moment, and take shares of a kernel with no GIL.

They meet at a board of words. A caller posts a kernel's address and arguments, and opens the job.
It leaves only after it has closed the job and seen that no helper is inside.
"""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numba import types
from numba.core import config

from .._lang.glue.objects import QUIET_WORDS, address_in, call_quietly, python_tuple
from .._lang.maths.scalars import select
from .._lang.memory.atomics import add_to, exchange, pause, reread
from .._lang.memory.buffer import Buffer, BufferType, reads, stack
from .._lang.memory.walk import WalkType
from .._runtime import pipeline
from .._runtime.compiler import Kernel, helper, kernel
from .._runtime.helpers import AWAKE, BELL

# The job's number while it is open lies beside the bell, since waiting helpers read both.
_OPEN, _IS_TAKEN, _JOBS, _INSIDE, _SEATED, _NEXT, _OUTCOME = 2, *range(8, 14)
_ADDRESS, _COUNT, _SCRATCH, _THREADS, _SHARES, _WORDS = range(16, 22)
_CUTS = _WORDS + QUIET_WORDS

NUMBER = -1  # In a recipe, in place of an array's place.
BUSY, _NO_SEAT = -1, 2**62

_BOARD = BufferType("int64", "shared")


@helper
def _take_shares(board: Buffer, seat: int) -> None:
    words, count = stack("int64", QUIET_WORDS), board[_COUNT]
    for k in range(count):
        words[k] = board[_WORDS + k]
    words[count - 3] += seat * board[_SCRATCH]  # A last Buffer is three words.
    while True:
        share = add_to(board, _NEXT, 1)
        if share >= board[_SHARES]:
            return
        words[count], words[count + 1] = board[_CUTS + share], board[_CUTS + share + 1]
        add_to(board, _OUTCOME, call_quietly(board[_ADDRESS], words))


@kernel
def await_bell() -> Any:
    """Help with jobs until none comes for `pauses`, or the bell rings. Then wait `after` more."""

    def loop(board: Buffer, seen: int, pauses: int, after: int) -> None:
        add_to(board, AWAKE, 1)
        idle = done = 0
        while idle < pauses and reread(board, BELL) == seen:
            job = reread(board, _OPEN)
            if job > done:
                add_to(board, _INSIDE, 1)
                # While it is still open, its caller has yet to look who is inside.
                seat = add_to(board, _SEATED, 1) if reread(board, _OPEN) == job else _NO_SEAT
                if seat < board[_THREADS]:
                    _take_shares(board, seat)
                    idle = 0
                add_to(board, _INSIDE, -1)
                done = job
            pause()
            idle += 1
        add_to(board, AWAKE, -1)
        for _ in range(after):
            reread(board, BELL)
            pause()

    return loop, (_BOARD, types.int64, types.intp, types.intp)


@kernel
def lead() -> Any:
    """The sum of `call_quietly` over the shares, or `BUSY` if another caller has the board.

    A recipe is the kernel's address, a count, and that many places in `values`. `numbers` are the
    scratch bytes of a thread, the threads, the shares, and then each `NUMBER` of the recipe.
    """

    def loop(board: Buffer, recipe: Buffer, values: Any, numbers: Buffer, cuts: Buffer) -> int:
        if exchange(board, _IS_TAKEN, 1):
            return BUSY
        board[_ADDRESS], board[_COUNT], used = recipe[0], recipe[1], 3
        board[_SCRATCH], board[_THREADS], board[_SHARES] = numbers[0], numbers[1], numbers[2]
        for k in range(recipe[1]):
            place = recipe[2 + k]
            board[_WORDS + k] = numbers[used] if place == NUMBER else address_in(values, place)
            used += select(place == NUMBER, 1, 0)
        for k in range(numbers[2] + 1):
            board[_CUTS + k] = cuts[k]
        board[_SEATED], board[_NEXT], board[_OUTCOME] = 1, 0, 0
        exchange(board, _OPEN, add_to(board, _JOBS, 1) + 1)
        _take_shares(board, 0)
        exchange(board, _OPEN, 0)
        while reread(board, _INSIDE):
            pause()
        outcome = board[_OUTCOME]
        exchange(board, _IS_TAKEN, 0)
        return outcome

    return loop, (_BOARD, reads("int64"), python_tuple, reads("int64"), reads("int64"))


def flat(items: Iterable[Any], nests: Any = tuple) -> list[Any]:
    found: list[Any] = []
    for item in items:
        found += flat(item, nests) if isinstance(item, nests) else (item,)
    return found


@functools.lru_cache(maxsize=512)
def recipe_for(shared: Kernel) -> tuple[np.ndarray, list[int]] | None:
    """As `lead` reads it, and the places of the numbers. None if words cannot carry the call."""
    kinds, widths = flat(shared.signature[:-2], types.BaseTuple), {BufferType: 3, WalkType: 1}
    numbers = [k for k, kind in enumerate(kinds) if kind in (types.int64, types.boolean)]
    places = flat((widths.get(type(x), 0) * [k] or [NUMBER] for k, x in enumerate(kinds)), list)
    if places.count(NUMBER) > len(numbers) or len(places) + 2 > QUIET_WORDS:
        return None
    if config.BOUNDSCHECK or not shared.is_own:  # Their errors need Python.
        return None
    return np.array([pipeline.address_of(shared.compile()), len(places), *places]), numbers


def most_shares(board_words: int) -> int:
    return board_words - _CUTS - 1
