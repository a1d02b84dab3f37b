"""Which values are stored, and when. All others are computed again wherever they are used.

Nodes are visited last to first. Each knows by then which *steps* use it, and through which views.
"""

import bisect
import collections
import dataclasses
import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from .._args.dtypes import is_computed
from .._args.folding import Shape
from .._lang.maths.operations import OPERATIONS, kind_of
from .access import Mapping, as_mapping, identity
from .nodes import (
    Call,
    Concatenate,
    Map,
    Node,
    Number,
    Reduce,
    Store,
    View,
    base_of,
    is_lookup,
    is_memory,
)

# Costs are in vector additions. Computing a value again pays below the cost of a store and a load.
# A reduction's term above the second is mapped first, since only a map fills vectors with it.
_STORE_COST, _COSTLY_TERM = 10, 24

# Each array of a pass takes room on the stack, and each concatenation cuts it into more boxes.
_MOST_ARRAYS, _MOST_JOINS, _MOST_RESULTS = 96, 8, 16

# Uses that each take a part of a value repeat no work, but each is compiled.
_MOST_PARTS = 4

# Whether two pieces of memory may share a byte.
Overlap = Callable[[Node, Node], bool]


@dataclasses.dataclass(eq=False)
class Step:
    """What is stored at one time: a reduction, a call, a write, or maps of one shape."""

    time: int
    shape: Shape  # Of the positions that it visits.
    nodes: list[Node]


class Use(NamedTuple):
    step: Step
    mapping: Mapping

    @property
    def repeats(self) -> bool:
        axes = zip(self.step.shape, self.mapping.steps, strict=True)
        return any(n > 1 and not any(step) for n, step in axes)


class _Facts(NamedTuple):
    """Of a value and all that it is computed from, down to what is in memory."""

    cost: int
    arrays: frozenset[Node]
    joins: frozenset[Node]
    deadline: float  # When the first of those arrays is overwritten.


def _own_cost(node: Node) -> int:
    if type(node) is not Map or node.function.name in ("cast", "positive"):
        return 0
    return OPERATIONS[node.function.name, kind_of(node.dtypes[-2].name)].cost


def is_run_by_numpy(store: Store) -> bool:
    return not all(is_computed(t.dtype) and getattr(t, "is_target", True) for t in store.targets)


class Schedule:
    """`recomputed` are values that the caller would rather not have stored."""

    def __init__(
        self,
        nodes: Sequence[Node],
        results: Sequence[Node],
        overlap: Overlap,
        recomputed: Collection[Node] = (),
    ) -> None:
        self._times = {node: time for time, node in enumerate(nodes)}
        self._writes = [(t, n) for t, n in enumerate(nodes) if type(n) is Store]
        self._overlap, self._recomputed = overlap, recomputed
        self._overwritten: dict[Node, list[int]] = {}
        self._required: set[Node] = set()
        self._facts: dict[Node, _Facts] = {}
        self._uses: dict[Node, set[Use]] = collections.defaultdict(set)
        self.steps: list[Step] = []  # Last to first, until all are known.
        self.stored: set[Node] = set()
        for node in nodes:
            self._facts[node] = self._facts_of(node)
        self._results = set(results)
        for node in results:
            if type(node) in (Map, Concatenate):
                self._use_as_result(node, len(nodes))
        for node in reversed(nodes):
            self._visit(node)
        self.steps = sorted((step for step in self.steps if step.nodes), key=lambda s: s.time)

    def _next_write(self, memory: Node, time: int) -> float:
        if memory not in self._overwritten:
            self._overwritten[memory] = [
                when
                for when, store in self._writes
                if any(self._overlap(memory, base_of(target)) for target in store.targets)
            ]
        later = self._overwritten[memory]
        return later[k] if (k := bisect.bisect_right(later, time)) < len(later) else math.inf

    def _facts_of(self, node: Node) -> _Facts:
        cost, deadline, time = _own_cost(node), math.inf, self._times[node]
        arrays: frozenset[Node] = frozenset()
        joins: frozenset[Node] = frozenset([node] if type(node) is Concatenate else [])
        for each in dict.fromkeys(node.arguments):
            if is_memory(each):
                deadline = min(deadline, self._next_write(base_of(each), time))
            if is_memory(each) or type(each) in (Reduce, Call) or each in self._required:
                cost, arrays = cost + (type(node) is not Concatenate), arrays | {each}
            elif type(each) is not Number:
                own = self._facts[each]
                cost = max(cost, own.cost) if type(node) is Concatenate else cost + own.cost
                arrays, joins = arrays | own.arrays, joins | own.joins
                if own.deadline > time:  # Otherwise it is stored, and would hide a later one.
                    deadline = min(deadline, own.deadline)
        too_wide = len(arrays) > _MOST_ARRAYS // 2 or len(joins) > _MOST_JOINS
        if too_wide and type(node) in (Map, Concatenate):
            self._required.add(node)
        return _Facts(min(cost, _COSTLY_TERM), arrays, joins, deadline)

    def _use_as_result(self, node: Node, end: int) -> None:
        alike = (s for s in self.steps if s.shape == node.shape and len(s.nodes) < _MOST_RESULTS)
        if (step := next(alike, None)) is None:
            self.steps.append(step := Step(end, node.shape, []))
        step.nodes.append(node)
        self._uses[node].add(Use(step, identity(node.shape)))

    def _must_store(self, node: Node, uses: set[Use]) -> bool:
        facts = self._facts[node]
        if node in self._required:
            return True
        if facts.deadline < max(use.step.time for use in uses):
            return True
        if type(node) is Concatenate:  # A map can be cut into boxes along one axis at a time.
            for step, mapping in uses:
                slanted = sum(each[node.axis] != 0 for each in mapping.steps) > 1
                if slanted or type(step.nodes[0]) is Reduce:
                    return True
        return False

    def _pays_to_store(self, node: Node, uses: set[Use]) -> bool:
        cost, again = self._facts[node].cost, len(uses) - 1 + any(use.repeats for use in uses)
        if len(uses) <= _MOST_PARTS and sum(math.prod(u.step.shape) for u in uses) <= node.size:
            again = any(use.repeats for use in uses)
        is_term = any(type(use.step.nodes[0]) is Reduce for use in uses)
        costly = again * cost >= _STORE_COST or (is_term and cost >= _COSTLY_TERM)
        return costly and node not in self._recomputed

    def _step_for(self, node: Node, uses: set[Use]) -> Step:
        """The earliest step so far can take a sibling, if nothing needs that sooner."""
        own, time = identity(node.shape), self._times[node]
        step = min((use.step for use in uses), key=lambda step: step.time)
        if (following := self.steps[-1]).time < step.time:
            step = following
        maps = step.shape == node.shape and 0 < len(step.nodes) < _MOST_RESULTS
        maps = maps and all(type(each) is Map for each in (node, *step.nodes))
        in_time = step.time < self._facts[node].deadline and all(
            use.step.time > step.time or use == (step, own) for use in uses
        )
        arrays = frozenset().union(*(self._facts[each].arrays for each in (node, *step.nodes)))
        if not (maps and in_time and len(arrays) <= _MOST_ARRAYS // 2) or node in self._required:
            self.steps.append(step := Step(time, node.shape, []))
        return step

    def _visit(self, node: Node) -> None:
        uses = self._uses.pop(node, set())
        if type(node) in (Reduce, Call, Store):
            self._visit_root(node)
        elif uses and not is_memory(node) and type(node) is not Number:
            if type(node) is not View:
                uses = self._after_deciding(node, uses)
            for use in uses:
                self._pass_on(node, use)

    def _visit_root(self, node: Node) -> None:
        shape = node.arguments[0].shape if type(node) is not Call else node.shape
        self.steps.append(step := Step(self._times[node], shape, [node]))
        self.stored.add(node)
        in_memory = type(node) is Call or (type(node) is Store and is_run_by_numpy(node))
        for each in node.values if type(node) is Store else node.arguments:
            if in_memory:
                self._require(base_of(each), step)
            else:
                self._uses[each].add(Use(step, identity(shape).into(each.shape)))

    def _require(self, node: Node, step: Step) -> None:
        """The step reads it from memory, in no order that a mapping describes."""
        self._required.add(node)
        self._uses[node].add(Use(step, identity(node.shape)))

    def _after_deciding(self, node: Node, uses: set[Use]) -> set[Use]:
        """The uses through which its arguments are read."""
        is_result = node in self._results
        if self._must_store(node, uses) or self._pays_to_store(node, uses):
            step = self._step_for(node, uses)
            for other in self.steps if is_result else ():
                if node in other.nodes:
                    other.nodes.remove(node)
            step.nodes.append(node)
            self.stored.add(node)
            return {Use(step, identity(node.shape))}
        return uses

    def _pass_on(self, node: Node, use: Use) -> None:
        step, mapping = use
        if type(node) is View:
            (base,) = node.arguments
            if inner := as_mapping(node.access, base.shape):
                self._uses[base].add(Use(step, mapping.then(inner)))
            else:  # Only memory can be read with its axes joined.
                self._require(base, step)
        elif type(node) is Concatenate:
            for part in node.arguments:
                self._uses[part].add(Use(step, mapping))
                mapping = mapping.shifted(node.axis, -part.shape[node.axis])
        else:
            if is_lookup(node):
                self._require(base_of(node.arguments[0]), step)
            for each in node.arguments[is_lookup(node) :]:
                self._uses[each].add(Use(step, mapping.into(each.shape)))
