"""A graph made ready to run again and again, on arrays like those of its first call.

A running program has a list of *slots*: the call's arrays, its numbers in an array for each dtype,
and what passes store. Kernels run from scripts where they can, and otherwise from Python.
"""

import collections
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._lang.reductions.states import reducer_for
from .._ops.reduce.states import finish_into
from .._ops.results import overlaps
from .._runtime import pool, tails
from .._runtime.dispatch import REFERENCE, Route
from .access import viewed
from .bands import Band, spans_strips
from .itinerary import Batch, Itinerary, Stage, Tailed, passes_in
from .nodes import Call, Input, Node
from .passes import Loop, Place, PythonCall
from .scripts import Operand, Script, pack_scratch

Action = Callable[[list[Any], Any], None]  # Takes the slots, and the call's numbers.


class Home(NamedTuple):
    """An input starts `offset` bytes into the array of a slot."""

    slot: int
    offset: int = 0


class Program:
    """It is given `given` slots, in which each input has its home."""

    def __init__(self, itinerary: Itinerary, homes: Sequence[Home], given: int) -> None:
        self.itinerary, self._homes, stages = itinerary, homes, itinerary.stages
        loops = [each for stage in stages for each in passes_in(stage) if type(each) is Loop]
        lists: dict[np.dtype, list[int]] = {}
        self._number_starts: dict[tuple[Any, ...], int] = {}
        for dtype, places in dict.fromkeys(pair for loop in loops for pair in loop.numbers):
            self._number_starts[dtype, places] = len(lists.setdefault(dtype, []))
            lists[dtype] += places
        self._number_slots = {dtype: given + k for k, dtype in enumerate(lists)}
        self._numbers = [(operator.itemgetter(*own), dtype) for dtype, own in lists.items()]
        stored = dict.fromkeys([*itinerary.results, *itinerary.last])
        self._slots = {memory: given + len(lists) + k for k, memory in enumerate(stored)}
        for heir, memory in itinerary.inherited.items():
            self._slots[heir] = self._slots[memory]
        self._states_slot = given + len(lists) + len(self._slots)
        spanning = [sum(map(spans_strips, s.loops)) for s in stages if isinstance(s, Band)]
        self._blanks = [None] * (len(self._slots) + max(spanning, default=0))
        self._scratch_slot = given + len(lists) + len(self._blanks)
        self._routes: list[Route] = []
        actions: Any = list(map(self._action, stages, itinerary.scratch))
        self._actions, self.replay = self._with_lifetimes(actions), self._replay
        if len(self._actions) == 1 and list(map(type, stages)) == [Batch]:
            born = self._actions[0][0]
            self.replay = actions[0].__self__.making(tuple(each[1:] for each in born))
        self._results = [self._slots[result] for result in itinerary.results]
        main = self._routes[-1] if self._routes else Route(REFERENCE, np.dtype(float), 0, self.run)
        self.route = main.beside(0, *(route.work for route in self._routes))

    def _with_lifetimes(self, actions: list[Action]) -> list[tuple[Any, Action, list[int]]]:
        """Each action, between the values to allocate before it and the slots to clear after."""
        born, dead = (collections.defaultdict(list) for _ in range(2))
        kept = set((inherited := self.itinerary.inherited).values())
        for memory, slot in self._slots.items():
            if type(memory) is not Call and memory not in inherited:
                # By name, since equal dtypes share a plan.
                dtype = np.dtype(memory.dtype.name) if memory.dtype.kind in "iu" else memory.dtype
                born[self.itinerary.first[memory]].append((slot, memory.shape, dtype))
            if memory not in kept:
                dead[self.itinerary.last[memory]].append(slot)
        every = [(born[k], action, dead[k]) for k, action in enumerate(actions)]
        unwritten = born[len(actions)]
        return [*every, (unwritten, lambda *_: None, [])] if unwritten else every

    def _home(self, memory: Node) -> Home:
        return self._homes[memory.place] if type(memory) is Input else Home(self._slots[memory])

    def _reader(self, argument: Place | int) -> Callable[[list[Any], Any], Any]:
        if isinstance(argument, int):
            return lambda _, numbers: numbers[argument]
        slot, offset = self._home(argument.memory)
        if type(argument.memory) is not Input and argument.access == argument.memory.access:
            return lambda slots, _: slots[slot]  # It may be a call's tuple.
        access = argument.access._replace(offset=argument.access.offset + offset)
        return lambda slots, _: viewed(slots[slot], access)

    def _action(self, stage: Stage, sizes: dict[Node, int]) -> Action:
        if isinstance(stage, Band):
            return self._band(stage, sizes)
        if isinstance(stage, Batch):
            offsets, room = pack_scratch(stage.loops, sizes)
            calls = [(own, own.route(), self._operands(own, offsets, sizes)) for own in stage.loops]
            self._routes += [route for _, route, _ in calls]
            return Script([calls], room).run
        if isinstance(stage, Tailed):
            return self._tailed(*stage)
        return self._loop(stage) if isinstance(stage, Loop) else self._call(stage)

    def _operands(
        self, loop: Loop, offsets: dict[Node, int], sizes: dict[Node, int], rows: int = 0
    ) -> list[Operand]:
        """Each strip is `rows` further on."""

        def operand(place: Place, rows: int = 0) -> Operand:
            memory, access = place
            if (start := offsets.get(memory)) is not None:
                span = start, start + sizes[memory]
                return Operand(self._scratch_slot, start + access.offset, span)
            (slot, start), (low, high) = self._home(memory), memory.access.span
            advance = rows and rows * access.strides[0]
            return Operand(slot, start + access.offset, (start + low, start + high), advance)

        operands = [operand(place, rows) for place in (*loop.writes, *loop.reads)]
        for dtype, places in loop.numbers:
            start = self._number_starts[dtype, places] * dtype.itemsize
            span = start, start + len(places) * dtype.itemsize
            operands.append(Operand(self._number_slots[dtype], start, span))
        return [*operands, *map(operand, loop.tables)]

    def _band(self, band: Band, sizes: dict[Node, int]) -> Action:
        height, (offsets, room) = band.height, pack_scratch(band.loops, sizes)
        strips, work = -(-band.rows // height), 0
        calls: list[list[Any]] = [[], []]
        finishes: list[Any] = []
        for loop in band.loops:
            operands, partial = self._operands(loop, offsets, sizes, height), spans_strips(loop)
            if partial:
                node: Any = loop.reduction
                reducer = reducer_for(node.aggregation, node.terms)
                slot, leap = self._states_slot + len(finishes), node.size * reducer.record.itemsize
                operands[0] = Operand(slot, 0, (0, strips * leap), leap)
                terms = math.prod(loop.shape) // node.size
                finishes.append((slot, (strips, node.size), self._slots[node], reducer, terms))
            for own, rows in zip(calls, (height, band.rows - height * (strips - 1)), strict=True):
                own.append((loop, loop.route(rows, partial, bare=True), operands))
            work += loop.route().work
        script, work = Script(calls, room, strips), pool.shared(work, strips)
        self._routes.append(calls[0][-1][1].beside(work))

        def run(slots: list[Any], _: Any) -> None:
            for slot, shape, _, reducer, _ in finishes:
                slots[slot] = np.empty(shape, reducer.record)
            script.share(slots, strips, work)
            for slot, _, result, reducer, terms in finishes:
                finish_into(slots[result], reducer, slots[slot], terms)

        return run

    def _loop(self, loop: Loop) -> Action:
        self._routes.append(route := loop.route())
        launches: Any = getattr(route.run, "launches", lambda _: ())(loop.in_place)
        if len(launches) == 1 and not loop.reduction:  # Threads may cut a map anywhere.
            script = Script([[(loop, route, self._operands(loop, {}, {}))]], 0, strips=0)
            count = launches[0][1][-1]
            return lambda slots, _: script.share(slots, count, route.work)
        writes, reads, tables = (
            list(map(self._reader, places)) for places in (loop.writes, loop.reads, loop.tables)
        )
        lists = [(self._number_slots[own[0]], self._number_starts[own]) for own in loop.numbers]

        def run(slots: list[Any], numbers: Any) -> None:
            outs = tuple([read(slots, numbers) for read in writes])
            operands = [read(slots, numbers) for read in reads]
            operands += [slots[slot].reshape(-1)[start:] for slot, start in lists]
            operands += [read(slots, numbers) for read in tables]
            route.run(tuple(operands), outs[0] if loop.reduction else outs)

        return run

    def _tailed(self, call: PythonCall, loop: Loop) -> Action:
        loop.in_place, (place,) = True, loop.writes
        slot, route = self._slots[place.memory], loop.route(bare=True)
        script = Script([[(loop, route, self._operands(loop, {}, {}))]], 0, strips=0)
        first, second = self._call(call), self._loop(loop)

        def run(slots: list[Any], numbers: Any) -> None:
            def tail(result: np.ndarray) -> np.ndarray:
                slots[slot] = result
                taken.append(True)
                return script.words_for(slots)

            taken: list[bool] = []
            token = tails.offered.set(tail)
            try:
                first(slots, numbers)
            finally:
                tails.offered.reset(token)
            if not taken:
                second(slots, numbers)

        return run

    def _call(self, call: PythonCall) -> Action:
        readers, node = list(map(self._reader, call.arguments)), call.result

        def run(slots: list[Any], numbers: Any) -> None:
            given = [read(slots, numbers) for read in readers]
            result = call.function(*given)
            if node and result is not None and not isinstance(result, tuple):
                result = np.asarray(result, node.dtype, order="C")
                arrays = [each for each in given if isinstance(each, np.ndarray)]
                if overlaps(result, *arrays) or not result.flags.writeable:
                    result = result.copy()
            if node:
                slots[self._slots[node]] = result

        return run

    def number_slots(self, numbers: Sequence[Any]) -> tuple[Any, ...]:
        """Those after the given ones. A number may still be refused here, before any write."""
        return tuple([np.array(pick(numbers), dtype) for pick, dtype in self._numbers])

    def _replay(self, filled: tuple[Any, ...], numbers: Sequence[Any]) -> tuple[Any, ...]:
        slots = [*filled, *self._blanks]
        for born, action, dead in self._actions:
            for slot, shape, dtype in born:
                slots[slot] = np.empty(shape, dtype)
            action(slots, numbers)
            for slot in dead:
                slots[slot] = None
        return tuple(map(slots.__getitem__, self._results))

    def run(self, given: Sequence[Any], numbers: Sequence[Any]) -> tuple[Any, ...]:
        return self.replay((*given, *self.number_slots(numbers)), numbers)
