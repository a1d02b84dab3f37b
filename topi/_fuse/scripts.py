"""Kernel calls written as a table, which one compiled loop runs with no Python in between."""

import collections
import functools
from collections.abc import Callable, Mapping, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from .._lang.memory.moves import LINE_BYTES
from .._loops.replay import HI, LO, NO_SLOT, run_script
from .._runtime import pipeline, pool
from .._runtime.dispatch import Route
from .nodes import Node
from .passes import Loop

Word = tuple[int, int, int]  # As `run_script` reads it.


class Operand(NamedTuple):
    """Where a kernel's array lies: `offset` bytes into the array of a slot, within `span`."""

    slot: int
    offset: int
    span: tuple[int, int]
    advance: int = 0

    @property
    def words(self) -> list[Word]:
        return [(self.offset, self.slot, self.advance), *((end, self.slot, 0) for end in self.span)]


def pack_scratch(loops: Sequence[Loop], sizes: Mapping[Node, int]) -> tuple[dict[Node, int], int]:
    """Offsets for values that live only among these loops, and the bytes that all of them take."""
    used = [[place.memory for place in loop.places if place.memory in sizes] for loop in loops]
    last = {memory: k for k, own in enumerate(used) for memory in own}
    offsets: dict[Node, int] = {}
    free: dict[int, list[int]] = collections.defaultdict(list)
    end = 0
    for k, own in enumerate(used):
        for memory in own:
            if memory not in offsets and free[sizes[memory]]:
                offsets[memory] = free[sizes[memory]].pop()
            elif memory not in offsets:
                offsets[memory], end = end, end + sizes[memory] + -sizes[memory] % LINE_BYTES
        for memory in dict.fromkeys(own):
            if last[memory] == k:
                free[sizes[memory]].append(offsets[memory])
    return offsets, end


class Script:
    """`calls` are for every strip but the last, and then for that one. Scratch is the last slot.

    With no `strips` there is one call, whose own range is shared out.
    """

    def __init__(
        self,
        calls: Sequence[Sequence[tuple[Loop, Route, list[Operand]]]],
        scratch: int,
        strips: int = 1,
    ) -> None:
        self._calls, self._strips, self._scratch = calls, strips, scratch
        self._kernel: Any = None

    def _compiled(self) -> Any:
        """This compiles the kernels, so it waits for the first run."""
        table = [self._strips - 1, 0]
        for calls in self._calls:
            table[1] = len(table)
            for loop, route, operands in calls:
                for kernel, others in route.run.launches(loop.in_place):  # type: ignore[attr-defined]
                    words = [word for operand in operands for word in operand.words]
                    words += [(_as_word(each), NO_SLOT, 0) for each in others]
                    if not self._strips:
                        words[-2:] = (0, LO, 0), (0, HI, 0)
                    table += [pipeline.address_of(kernel.compile()), len(words)]
                    table += [number for word in words for number in word]
            table.append(0)
        kernel = run_script().compile().entry_point
        self._kernel = own = functools.partial(kernel, np.array(table, np.int64))
        return own

    def run(self, arrays: Sequence[Any], _: Any = None, lo: int = 0, hi: int = 1) -> None:
        slots = (*arrays, np.empty(self._scratch, np.uint8)) if self._scratch else tuple(arrays)
        (self._kernel or self._compiled())(slots, lo, hi)

    def share(self, arrays: list[Any], count: int, work: int) -> None:
        if self._kernel is None:
            self._compiled()
        pool.run_split(self.run, (arrays, None), count, work)

    def words_for(self, slots: Sequence[Any]) -> np.ndarray:
        """Its one call, with the arrays' addresses filled in, for another kernel to make."""
        table = (self._kernel or self._compiled()).args[0].tolist()
        words = zip(table[4:-1:3], table[5:-1:3], strict=True)
        own = (word + (slots[slot].ctypes.data if slot >= 0 else 0) for word, slot in words)
        return np.array([*table[2:4], *own], np.int64)

    def making(self, results: Any) -> Callable[..., tuple[Any, ...]]:
        """A whole program's `replay`. `results` are the shapes and dtypes of the next slots."""
        empty: Any = np.empty
        scratch = self._scratch
        shape, dtype = results[0] if len(results) == 1 else (None, None)

        def replay(slots: tuple[Any, ...], _: Any) -> tuple[Any, ...]:
            new = (empty(shape, dtype),) if dtype else results and tuple(starmap(empty, results))
            slots += (*new, empty(scratch, np.uint8)) if scratch else new
            (self._kernel or self._compiled())(slots, 0, 1)
            return new

        return replay


def _as_word(argument: Any) -> int:
    """An array here is a walk, which its route keeps alive."""
    return argument.ctypes.data if isinstance(argument, np.ndarray) else int(argument)
