"""The clusters of a schedule as passes. Views become strides, and concatenations cut boxes."""

import itertools
from collections.abc import Iterator, Sequence

from ..guards.sizes import Integer, Shape, hint, spelled
from ..ir.indexing import Coordinate, IndexMap, composed, identity, into_operand, reach, shifted
from ..ir.layout import copy_order, dense_strides, extent
from ..ir.loops import Expression, Pass, Place, Step, place_of
from ..ir.nodes import (
    Call,
    Concatenate,
    Location,
    Lookup,
    Map,
    Node,
    Number,
    Operation,
    Positions,
    Reduce,
    Store,
    Temporary,
    View,
    base_of,
    is_memory,
)
from ..ir.overlap import memories_overlap, places_overlap
from .reductions import reduction_passes
from .schedule import Cluster, Schedule
from .simple import copying, reading
from .sums import sum_passes

_MOST_SHARED_READS, _MOST_SHARED_WRITES = 24, 4  # More addresses would not stay in registers.

_Indexed = tuple[Node, IndexMap]


class _Seam(Exception):
    """A box spans two parts of a concatenation, so it has to be cut."""

    def __init__(self, axis: int, at: Integer) -> None:
        self.axis, self.at = axis, at


class _Lowering:
    """The expression of some values over one box of positions. Equal steps are made once."""

    def __init__(self, schedule: Schedule, cluster: Cluster, shape: Shape) -> None:
        self._stored, self._shape = schedule.stored - set(cluster.nodes), shape
        self._reads: list[Place] = []
        self._tables: list[Place] = []
        self._steps: dict[Step, int] = {}
        self._locations: list[dict[Location, None]] = []
        self._read_steps: dict[object, int] = {}
        self._lowered: dict[_Indexed, int] = {}

    def _step(self, operation: Operation, *arguments: int) -> int:
        if (step := Step(operation, arguments)) not in self._steps:
            self._steps[step] = len(self._steps)
            self._locations.append({})
        return self._steps[step]

    def _read(self, node: Node, index_map: IndexMap) -> int:
        access = node.access.through(index_map, self._shape)
        memory = (
            (type(node.source), repr(node.source)) if isinstance(node, Number) else base_of(node)
        )
        key = memory, node.dtype, *map(spelled, (access.offset, *access.strides))
        if key not in self._read_steps:
            self._reads.append(Place(base_of(node), access))
            operands = ("address",) * isinstance(memory, Positions)
            operation = reading(node.dtype)._replace(operands=operands)
            self._read_steps[key] = self._step(operation, len(self._reads) - 1)
        return self._read_steps[key]

    def _part(self, node: Concatenate, index_map: IndexMap) -> _Indexed:
        start, axis, step = coordinate = index_map[node.axis]
        low, high = reach(coordinate, self._shape)
        ends = itertools.accumulate(part.shape[node.axis] for part in node.arguments)
        part, end = next(pair for pair in zip(node.arguments, ends, strict=True) if low < pair[1])
        if axis is not None and high >= end:
            raise _Seam(
                axis, (end - start + step - 1) // step if step > 0 else (start - end) // -step + 1
            )
        return part, into_operand(
            shifted(index_map, node.axis, part.shape[node.axis] - end), part.shape
        )

    def _sources(self, node: Node, index_map: IndexMap) -> list[_Indexed]:
        if is_memory(node) or base_of(node) in self._stored:
            return []
        if isinstance(node, View):
            assert node.index_map is not None
            return [(node.arguments[0], composed(index_map, node.index_map))]
        if isinstance(node, Concatenate):
            return [self._part(node, index_map)]
        operands = node.arguments[isinstance(node, Lookup) :]
        return [(each, into_operand(index_map, each.shape)) for each in operands]

    def _emit(self, node: Node, index_map: IndexMap, sources: list[int]) -> int:
        if not sources:
            return self._read(node, index_map)
        if isinstance(node, Lookup):
            self._tables.append(place_of(node.arguments[0]))
            lookup = Operation("lookup", ("int64",), node.dtype.name)
            return self._step(lookup, len(self._tables) - 1, *sources)
        if not isinstance(node, Map) or node.operation.name == "copy":
            return sources[0]
        self._locations[step := self._step(node.operation, *sources)][node.location] = None
        return step

    def value(self, node: Node, index_map: IndexMap) -> int:
        """With a stack of its own, since a chain may be hundreds of steps long."""
        waiting: list[tuple[_Indexed, list[_Indexed] | None]] = [((node, index_map), None)]
        while waiting:
            indexed, sources = waiting.pop()
            if indexed in self._lowered:
                continue
            if sources is None:
                sources = self._sources(*indexed)
                waiting += [(indexed, sources), *((each, None) for each in reversed(sources))]
            else:
                self._lowered[indexed] = self._emit(
                    *indexed, [self._lowered[each] for each in sources]
                )
        return self._lowered[node, index_map]

    def finished(self, results: Sequence[int], writes: Sequence[Place]) -> Pass:
        expression = Expression(tuple(self._steps), tuple(results))
        places = tuple(writes), tuple(self._reads), tuple(self._tables)
        return Pass(self._shape, expression, *places, tuple(map(tuple, self._locations)))


def _maps(
    schedule: Schedule, cluster: Cluster, values: Sequence[Node], targets: Sequence[Place]
) -> list[Pass]:
    """One for each box in which every concatenation is one of its parts."""
    boxes: list[tuple[Shape, Shape]] = [((0,) * len(cluster.shape), cluster.shape)]
    passes = []
    while boxes:
        corner, shape = boxes.pop()
        lowering = _Lowering(schedule, cluster, shape)
        box = tuple(
            Coordinate(at, *own[1:]) for at, own in zip(corner, identity(shape), strict=True)
        )
        try:
            results = [lowering.value(each, into_operand(box, each.shape)) for each in values]
        except _Seam as seam:
            axis = seam.axis
            for lo, hi in ((seam.at, shape[axis]), (0, seam.at)):
                moved = (*corner[:axis], corner[axis] + lo, *corner[axis + 1 :])
                boxes.append((moved, (*shape[:axis], extent(hi - lo), *shape[axis + 1 :])))
        else:
            writes = [Place(memory, access.through(box, shape)) for memory, access in targets]
            passes.append(lowering.finished(results, writes))
    return passes


def _copies_of_broadcasts(writing: Pass) -> Iterator[Pass]:
    """A row or a column that the pass overwrites is cheaper to copy than its whole result."""
    reads = list(writing.reads)
    for k, read in enumerate(writing.reads):
        shape = tuple(
            n if stride else 1 for n, stride in zip(writing.shape, read.access.strides, strict=True)
        )
        if shape != writing.shape and places_overlap(writing.writes[0], read) != "apart":
            dtype = writing.expression.read_dtypes[k]
            copy = place_of(Temporary(shape, dtype, dense_strides(shape, dtype.itemsize), ()))
            yield copying(copy, read._replace(access=read.access._replace(shape=shape)), dtype)
            reads[k] = copy._replace(access=copy.access._replace(shape=writing.shape))
    writing.reads = tuple(reads)


def _writes(schedule: Schedule, cluster: Cluster, store: Node) -> list[Pass]:
    """A value that its own write would change is put aside first, as NumPy's temporary is."""
    destination, value = store.arguments
    target = place_of(destination)
    if (
        is_memory(value)
        and value.dtype == store.dtype
        and places_overlap(target, place_of(value)) == "same"
    ):
        return []  # As after `a[1:] += b`, when Python assigns the view to itself.
    boxes = _maps(schedule, cluster, [value], [target])
    copies = list(_copies_of_broadcasts(boxes[0])) if len(boxes) == 1 else []
    for box in boxes:
        overlaps = [places_overlap(target, read) for read in box.reads]
        box.overwritten = tuple(k for k, overlap in enumerate(overlaps) if overlap == "same")
        meets_table = any(
            memories_overlap(target.memory, each.memory) != "apart" for each in box.tables
        )
        if meets_table or "mixed" in overlaps or (box.overwritten and len(boxes) > 1):
            strides = dense_strides(
                cluster.shape, store.dtype.itemsize, copy_order(destination.strides)
            )
            aside = place_of(Temporary(cluster.shape, store.dtype, strides, ()))
            return [
                *_maps(schedule, cluster, [value], [aside]),
                copying(target, aside, store.dtype),
            ]
    return [*copies, *boxes]


def _written_together(schedule: Schedule, clusters: Sequence[Cluster]) -> Pass | None:
    """Neighbouring writes of one shape, if none can see another. They may have work in common."""
    stores = [cluster.nodes[0] for cluster in clusters]
    if not all(isinstance(x, Store) for x in stores) or not clusters[0].has_room_for(
        stores[-1].arguments[0]
    ):
        return None
    if len(stores) > _MOST_SHARED_WRITES:
        return None
    targets = [place_of(store.arguments[0]) for store in stores]
    box, *others = _maps(schedule, clusters[0], [store.arguments[1] for store in stores], targets)
    for k, target in enumerate(targets):
        if others or any(
            memories_overlap(target.memory, x.memory) != "apart"
            for x in (*targets[:k], *box.reads, *box.tables)
        ):
            return None
    return box if len(box.reads) <= _MOST_SHARED_READS else None


def is_edge(place: Place) -> bool:
    """As a grid's first row is. Joined to the last, it would make the next turn wait for both."""
    (low, high), (first, end) = place.access.span, place.memory.access.span
    return 4 * hint(high - low) < hint(end - first)


def lower(schedule: Schedule, is_queueable: bool) -> Iterator[Pass | Call]:
    waiting = schedule.clusters[::-1]
    while waiting:
        node, taken = (cluster := waiting.pop()).nodes[0], None
        together = [cluster]
        while waiting and (longer := _written_together(schedule, [*together, waiting[-1]])):
            if is_queueable and is_edge(longer.writes[0]):
                break
            together, taken = [*together, waiting.pop()], longer
        if taken:
            yield taken
        elif isinstance(node, Call):
            yield node
        elif isinstance(node, Store):
            yield from _writes(schedule, cluster, node)
        elif isinstance(node, Reduce):
            lowering = _Lowering(schedule, cluster, cluster.shape)
            term = lowering.value(node.arguments[0], identity(cluster.shape))
            passes = sum_passes if node.operation.can_warn else reduction_passes
            yield from passes(node, lowering.finished([term], []))
        else:
            values = cluster.nodes[::-1]
            yield from _maps(schedule, cluster, values, list(map(place_of, values)))
