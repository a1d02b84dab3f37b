"""The steps of a schedule as passes: loops over arrays in memory, and calls of Python."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._args.folding import Described, Shape, in_elements
from .._lang.maths.expression import Expression, ExpressionBuilder
from .._lang.reductions.terms import expression_term, plain_term
from .._ops.map.functions import COPY
from .._ops.map.rules import plan_map
from .._ops.reduce.planning import plan_job
from .._runtime.dispatch import Route
from .access import Access, Mapping, as_mapping, identity
from .errors import PastLimit
from .nodes import (
    Call,
    Concatenate,
    Map,
    Node,
    Number,
    Reduce,
    Store,
    Temporary,
    View,
    base_of,
    is_lookup,
    is_memory,
)
from .schedule import Schedule, Step, is_run_by_numpy

MOST_PASS_ARRAYS = 160  # Each takes room on the stack.


class Place(NamedTuple):
    """A view of an input, a temporary or a stored value."""

    memory: Node
    access: Access

    @property
    def described(self) -> Described:
        return Described(*self.access[1:])


def place_of(node: Node) -> Place:
    return Place(base_of(node), node.access)


# Whether two pieces of memory are "apart", "aligned" at their first elements, or else "mixed".
Relation = Callable[[Node, Node], str]


@dataclasses.dataclass(eq=False)
class Loop:
    """A map, or the reduction of one. Each place has the whole shape, apart from a reduction's."""

    shape: Shape
    writes: tuple[Place, ...]
    reads: tuple[Place, ...]
    numbers: tuple[tuple[np.dtype, tuple[int, ...]], ...]  # Their places in the call, by dtype.
    expression: Expression
    tables: tuple[Place, ...] = ()  # Read at positions that the expression computes.
    reduction: Reduce | None = None
    in_place: bool = False

    @property
    def places(self) -> tuple[Place, ...]:
        return *self.writes, *self.reads, *self.tables

    def route(self, rows: int | None = None, partial: bool = False, bare: bool = False) -> Route:
        """For the first `rows` of axis 0. A `bare` route is nothing but calls of kernels."""
        shape = self.shape if rows is None else (rows, *self.shape[1:])
        arrays = tuple(place.described._replace(shape=shape) for place in self.reads)
        if (node := self.reduction) is None:
            outs = tuple(
                in_elements(access.strides, access.dtype.itemsize) for _, access in self.writes
            )
            return plan_map(self.expression, shape, arrays, outs, bare)
        if len(self.expression.steps) == len(arrays) == 1:
            term = plain_term(arrays[0].dtype.name, node.terms.name)
        else:
            term = expression_term(self.expression, node.terms.name)
            arrays += tuple(
                Described(shape, (0,) * len(shape), np.dtype(element))
                for element in self.expression.lists
            )
        return plan_job(node.aggregation, term, arrays, node.axes, True, partial, bare).route

    @property
    def computes(self) -> str:
        names = [step.operation for step in self.expression.steps]
        listed = ", ".join(name for name in names if name not in ("read", "positive"))
        if node := self.reduction:
            return f"{node.aggregation.name} over axes {node.axes}" + f" of {listed}" * bool(listed)
        return listed or "a copy"


@dataclasses.dataclass(eq=False)
class PythonCall:
    """With `result`, what the function returns is that value's memory."""

    function: Callable[..., Any]
    arguments: tuple[Place | int, ...]  # An integer is a number's place in the call.
    computes: str
    result: Node | None = None
    writes: tuple[Place, ...] = ()
    tables = ()

    @property
    def reads(self) -> tuple[Place, ...]:
        return tuple(each for each in self.arguments if isinstance(each, Place))

    @property
    def places(self) -> tuple[Place, ...]:
        return *self.writes, *self.reads


Pass = Loop | PythonCall


class _Seam(Exception):
    """A box spans two parts of a concatenation. Its arguments are an axis and where to cut it."""


class _Lowering:
    """The expression of some values over one box of positions."""

    def __init__(self, schedule: Schedule, step: Step, shape: Shape) -> None:
        self._stored, self._shape = schedule.stored, shape
        self._own = set(step.nodes)
        self.builder = ExpressionBuilder()
        self.reads: list[Place] = []
        self.tables: list[Place] = []
        self.numbers: dict[np.dtype, list[int]] = {}
        self._known: dict[tuple[Node, Mapping], int] = {}

    def _is_in_memory(self, node: Node) -> bool:
        return is_memory(node) or (node in self._stored and node not in self._own)

    def _sources(self, node: Node, mapping: Mapping) -> list[tuple[Node, Mapping]]:
        if self._is_in_memory(base_of(node)):
            return []
        if type(node) is View:
            inner: Any = as_mapping(node.access, node.arguments[0].shape)
            return [(node.arguments[0], mapping.then(inner))]
        if type(node) is Concatenate:
            return [self._part(node, mapping)]
        return [(each, mapping.into(each.shape)) for each in node.arguments[is_lookup(node) :]]

    def _part(self, node: Concatenate, mapping: Mapping) -> tuple[Node, Mapping]:
        low, high = mapping.reach(node.axis, self._shape)
        ends = list(itertools.accumulate(part.shape[node.axis] for part in node.arguments))
        if seams := [end for end in ends if low < end <= high]:
            axis = next(
                k for k, n in enumerate(self._shape) if n > 1 and mapping.steps[k][node.axis]
            )
            gap, step = (
                seams[len(seams) // 2] - mapping.starts[node.axis],
                mapping.steps[axis][node.axis],
            )
            raise _Seam(axis, -(-gap // step) if step > 0 else gap // step + 1)
        part, end = next(
            (part, end) for part, end in zip(node.arguments, ends, strict=True) if high < end
        )
        return part, mapping.shifted(node.axis, part.shape[node.axis] - end)

    def _emit(self, node: Node, mapping: Mapping, sources: list[int]) -> int:
        if type(node) is Number:
            self.numbers.setdefault(node.dtype, []).append(node.place)
            return self.builder.number(node.dtype.name)
        if not sources:
            self.reads.append(Place(base_of(node), mapping.of(node.access, self._shape)))
            return self.builder.array(node.dtype.name)
        if type(node) is not Map:
            return sources[0]
        if is_lookup(node):
            self.tables.append(place_of(node.arguments[0]))
            return self.builder.lookup(node.dtype.name, *sources)
        pairs = zip(sources, node.dtypes, strict=False)
        inputs = [self.builder.cast(source, dtype.name) for source, dtype in pairs]
        if node.function is COPY:
            return inputs[0]
        return self.builder.step(node.function.name, node.dtype.name, *inputs)

    def value(self, node: Node, mapping: Mapping) -> int:
        """With a stack of its own, since a chain may be a thousand steps long."""
        waiting: list[Any] = [((node, mapping), None)]
        while waiting:
            use, sources = waiting.pop()
            if use in self._known:
                continue
            if sources is None:
                sources = self._sources(*use)
                waiting += [(use, sources), *((each, None) for each in reversed(sources))]
            else:
                self._known[use] = self._emit(
                    use[0], use[1], [self._known[each] for each in sources]
                )
        return self._known[node, mapping]

    def loop(self, results: list[int], writes: Sequence[Place], reduction: Any = None) -> Loop:
        if len(self.reads) + len(self.tables) + len(writes) > MOST_PASS_ARRAYS:
            raise PastLimit(
                f"a pass of a fused function takes at most {MOST_PASS_ARRAYS} arrays or views; "
                "split the function"
            )
        numbers = tuple((dtype, tuple(places)) for dtype, places in self.numbers.items())
        expression = self.builder.expression(results)
        return Loop(
            self._shape,
            tuple(writes),
            tuple(self.reads),
            numbers,
            expression,
            tuple(self.tables),
            reduction,
        )


def _maps(
    schedule: Schedule, step: Step, values: Sequence[Node], targets: Sequence[Place]
) -> list[Loop]:
    """One for each box in which every concatenation is one of its parts."""
    boxes, loops = [((0,) * len(step.shape), step.shape)], []
    while boxes:
        corner, shape = boxes.pop()
        lowering, box = (
            _Lowering(schedule, step, shape),
            identity(step.shape)._replace(starts=corner),
        )
        try:
            results = [lowering.value(each, box.into(each.shape)) for each in values]
        except _Seam as seam:
            axis, at = seam.args
            boxes += [
                (box.shifted(axis, lo).starts, (*shape[:axis], hi - lo, *shape[axis + 1 :]))
                for lo, hi in ((at, shape[axis]), (0, at))
            ]
        else:
            writes = [Place(memory, box.of(access, shape)) for memory, access in targets]
            loops.append(lowering.loop(results, writes))
    return loops


def clash(a: Place, b: Place, relation: Relation) -> str:
    """Whether two places are "apart", the "same" element for element, or else "mixed"."""
    related = relation(a.memory, b.memory)
    if related != "aligned":
        return related
    if not a.access.meets(b.access):
        return "apart"
    return "same" if a.access.placement == b.access.placement else "mixed"


def _copy(target: Place, source: Place) -> Loop:
    builder = ExpressionBuilder()
    expression = builder.expression([builder.array(source.access.dtype.name)])
    return Loop(target.access.shape, (target,), (source,), (), expression)


def _copies_of_broadcasts(loop: Loop, relation: Relation) -> Iterator[Loop]:
    """A row or a column that the loop overwrites is cheaper to copy than its whole result."""
    reads = list(loop.reads)
    for k, (memory, access) in enumerate(loop.reads):
        own = tuple(
            n if stride else 1 for n, stride in zip(loop.shape, access.strides, strict=True)
        )
        if own != loop.shape and any(clash(w, reads[k], relation) != "apart" for w in loop.writes):
            copy = place_of(Temporary(own, access.dtype, ()))
            yield _copy(copy, Place(memory, access._replace(shape=own)))
            reads[k] = copy._replace(access=copy.access.broadcast(loop.shape))
    loop.reads = tuple(reads)


def _writes(schedule: Schedule, step: Step, store: Store, relation: Relation) -> list[Pass]:
    targets = list(map(place_of, store.targets))
    (value, *others) = store.values
    in_memory = is_memory(value) and value.dtype == store.dtype and not others
    if in_memory and clash(targets[0], place_of(value), relation) == "same":
        return []  # As after `a[1:] += b`, when Python assigns the view to itself.
    if is_run_by_numpy(store):
        pairs = zip(targets, map(place_of, store.values), strict=True)
        return [PythonCall(np.copyto, pair, "a copy, by NumPy", writes=pair[:1]) for pair in pairs]
    loops = _maps(schedule, step, store.values, targets) if 0 not in step.shape else []
    copies = list(_copies_of_broadcasts(loops[0], relation)) if len(loops) == 1 else []
    for loop in loops:
        whole = targets if len(loops) > 1 else loop.writes
        clashes = {clash(write, read, relation) for write in whole for read in loop.reads}
        if any(
            clash(write, table, relation) != "apart" for write in whole for table in loop.tables
        ):
            clashes.add("mixed")
        loop.in_place = "same" in clashes
        if "mixed" in clashes or (loop.in_place and len(loops) > 1):
            staged = [place_of(Temporary(each.shape, each.dtype, ())) for each in store.targets]
            return [*_maps(schedule, step, store.values, staged), *map(_copy, targets, staged)]
    return [*copies, *loops]


def passes_of(schedule: Schedule, relation: Relation) -> Iterator[Pass]:
    for step in schedule.steps:
        node = step.nodes[0]
        if type(node) is Store:
            yield from _writes(schedule, step, node, relation)
        elif type(node) is Call:
            arguments = [
                each.place if type(each) is Number else place_of(each) for each in node.arguments
            ]
            yield PythonCall(node.function, tuple(arguments), node.name, node)
        elif type(node) is Reduce:
            lowering = _Lowering(schedule, step, step.shape)
            term = lowering.value(node.arguments[0], identity(step.shape))
            kept = tuple(1 if k in node.axes else n for k, n in enumerate(step.shape))
            results: Any = node.access.reshaped(kept)
            yield lowering.loop([term], [Place(node, results)], node)
        else:
            values = step.nodes[::-1]
            yield from _maps(schedule, step, values, list(map(place_of, values)))
