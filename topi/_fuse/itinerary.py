"""A graph's passes in stages, and the stages that each stored value lives through."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._runtime import pool
from .bands import Band, banded
from .nodes import Call, Input, Map, Node
from .passes import Loop, Pass, Place, PythonCall, Relation, passes_of
from .rewrite import rewrite
from .schedule import Schedule

# A broadcast value is not stored whole if it is this large, and outgrows the arrays by this factor.
MOST_EXPANDED_BYTES, _MOST_GROWTH = 1 << 24, 4


class Batch(NamedTuple):
    """Loops that are each too small for threads."""

    loops: list[Loop]


class Tailed(NamedTuple):
    """A call, and the only map that reads its result. That can run in place, inside the call."""

    call: PythonCall
    loop: Loop


Stage = Pass | Band | Batch | Tailed


def _is_small(stage: Stage) -> bool:
    if not isinstance(stage, Loop):
        return False
    route = stage.route()
    return route.work < pool.THREADED_WORK and hasattr(route.run, "launches")


def _is_tail(call: Any, loop: Any, uses: Any) -> bool:
    if not (type(call) is PythonCall and getattr(call.result, "takes_tail", False)):
        return False
    if type(loop) is not Loop or loop.reduction or loop.tables or len(loop.writes) > 1:
        return False
    (written,) = loop.writes
    result: Any = call.result
    own = [written, *(place for place in loop.reads if place.memory is result)]
    is_whole = all(place.access.placement == result.access.placement for place in own)
    is_new = type(written.memory) is Map and written.memory.dtype == result.dtype
    is_alone = uses[result] == len(own) - 1 > 0 and written.memory.shape == result.shape
    return is_whole and is_new and is_alone and loop.route(bare=True).name == "map.runs"


def _with_tails(passes: list[Pass], results: Sequence[Node]) -> Iterator[Any]:
    uses = collections.Counter(
        [*results, *(p.memory for own in passes for p in (*own.reads, *own.tables))]
    )
    while passes:
        call = passes.pop(0)
        is_tailed = passes and _is_tail(call, passes[0], uses)
        yield Tailed(call, passes.pop(0)) if is_tailed else call  # type: ignore[arg-type]


def _stages(schedule: Schedule, relation: Relation, results: Sequence[Node]) -> Iterator[Stage]:
    passes = _with_tails(list(passes_of(schedule, relation)), results)
    for small, own in itertools.groupby(banded(passes, relation), _is_small):
        stages: Any = list(own)
        yield from [Batch(stages)] if small else stages


def passes_in(stage: Stage) -> Sequence[Pass]:
    if isinstance(stage, Tailed):
        return stage
    return stage.loops if isinstance(stage, Band | Batch) else [stage]


def _places_in(stage: Stage) -> list[Place]:
    return [place for each in passes_in(stage) for place in each.places]


def _scratch_sizes(stage: Stage, private: set[Node]) -> dict[Node, int]:
    """The bytes of the `private` values that can live in a script's scratch."""
    if not isinstance(stage, Band):
        return {each: each.nbytes for each in private} if isinstance(stage, Batch) else {}
    sizes = {each: each.nbytes // stage.rows * stage.height for each in private}
    tables = {place.memory for loop in stage.loops for place in loop.tables}
    for memory, (_, shape, strides, _) in _places_in(stage):
        if memory in tables or (strides[0] * stage.rows, shape[0]) != (memory.nbytes, stage.rows):
            sizes.pop(memory, None)
    return sizes


def _heirs(band: Band, born: list[Node], dying: list[Node]) -> Iterator[tuple[Node, Node]]:
    """A strip can be written where another was that is no longer needed, and is still in cache."""
    turns = collections.defaultdict(list)
    for k, loop in enumerate(band.loops):
        for place in loop.places:
            turns[place.memory].append(k)
    for heir in born:
        for each in dying:
            alike = (each.shape, each.dtype.char) == (heir.shape, heir.dtype.char)
            if alike and turns[each][-1] < turns[heir][0]:
                dying.remove(each)
                yield heir, each
                break


class Itinerary:
    def __init__(
        self, effects: Sequence[Node], results: Sequence[Node], relation: Relation
    ) -> None:
        nodes, self.results = rewrite(effects, results)
        largest = max((node.size for node in nodes if type(node) is Input), default=0)
        vast = {
            node
            for node in nodes
            if node.nbytes > MOST_EXPANDED_BYTES and node.size > _MOST_GROWTH * largest
        }
        recomputed: set[Node] = set()
        while True:
            schedule = Schedule(nodes, self.results, lambda *p: relation(*p) != "apart", recomputed)
            self._arrange(list(_stages(schedule, relation, self.results)))
            if not (whole := vast.intersection(self.last) - recomputed):
                break
            recomputed |= whole | (vast if recomputed else set())

    def _arrange(self, stages: list[Stage]) -> None:
        """Find the stages that each value lives through, or that it lives in one's scratch."""
        users: dict[Node, list[int]] = collections.defaultdict(list)
        for k, stage in enumerate(stages):
            made = [x.result for x in passes_in(stage) if isinstance(x, PythonCall) and x.result]
            for memory in dict.fromkeys([*made, *(place.memory for place in _places_in(stage))]):
                users[memory].append(k)
        for result in self.results:
            users[result].append(len(stages))
        private = collections.defaultdict(set)
        for memory, own in users.items():
            if len(own) == 1 and type(memory) not in (Input, Call):
                private[own[0]].add(memory)
        self.stages = stages
        self.scratch = [_scratch_sizes(stage, private[k]) for k, stage in enumerate(stages)]
        in_scratch = set().union(*self.scratch)
        whole = {m: own for m, own in users.items() if type(m) is not Input and m not in in_scratch}
        self.first = {memory: own[0] for memory, own in whole.items()}
        self.last = {memory: own[-1] for memory, own in whole.items()}
        self.inherited: dict[Node, Node] = {}  # Whose memory a value takes over.
        for k, band in enumerate(stages):
            if isinstance(band, Tailed):
                self.inherited[band.loop.writes[0].memory] = band.call.result  # type: ignore[assignment]
            if isinstance(band, Band):
                rows = _scratch_sizes(band, {p.memory for p in _places_in(band)} & whole.keys())
                born = [each for each in rows if self.first[each] == k]
                dying = [each for each in rows if self.first[each] < k == self.last[each]]
                self.inherited |= _heirs(band, born, [m for m in dying if type(m) is not Call])

    def described(self) -> tuple[str, ...]:
        """A line for each pass: what it reads, computes and stores."""
        names = {result: f"result{k}" for k, result in enumerate(self.results)}

        def listed(memories: Any) -> str:
            for memory in memories:
                own = f"array{memory.place}" if type(memory) is Input else f"value{len(names)}"
                names.setdefault(memory, own)
            return ", ".join(dict.fromkeys(map(names.__getitem__, memories))) or "nothing"

        lines = []
        for k, stage in enumerate(self.stages):
            for each in passes_in(stage):
                made = [each.result] if type(each) is PythonCall and each.result else []
                stored = made + [place.memory for place in each.writes]
                line = f"reads {listed([place.memory for place in (*each.reads, *each.tables)])}; "
                line += f"computes {each.computes}; stores {listed(stored)}"
                if isinstance(stage, Band):
                    line += " for a strip only" * all(m in self.scratch[k] for m in stored)
                    line += f"; in strips of {stage.height} rows"
                is_inside = isinstance(stage, Tailed) and each is stage.loop
                lines.append(line + "; in place, inside the call" * is_inside)
        return tuple(lines)
