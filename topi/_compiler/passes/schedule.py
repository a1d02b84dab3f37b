"""Which values are stored, and when. All others are computed again wherever they are used.

This is where fusion happens: a value that is not stored becomes part of each cluster that reads it.
Nodes are visited last to first. Each knows by then which clusters use it, and through which views.
"""

import collections
import dataclasses
import math
from collections.abc import Collection
from typing import NamedTuple

from ..guards.sizes import Shape, hint, known_equal
from ..ir.indexing import IndexMap, composed, identity, into_operand, shifted
from ..ir.nodes import (
    Call,
    Concatenate,
    Graph,
    Lookup,
    Map,
    Node,
    Number,
    Reduce,
    Store,
    View,
    base_of,
    in_turn,
    is_memory,
    is_write,
)
from ..ir.overlap import memories_overlap
from .costs import cost_of

# In vector additions. Computing a value again pays below the cost of a store and a load.
STORE_COST = 10

# A longer or wider expression takes long to compile, and runs out of registers. Each concatenation
# in a cluster cuts it into more boxes.
MOST_ARRAYS, MOST_STEPS, MOST_JOINS, _MOST_RESULTS = 40, 300, 6, 12

_MOST_PARTS = 8  # Uses that each take a part of a value repeat no work, but each is compiled.


@dataclasses.dataclass(eq=False)
class Cluster:
    """What is stored at one time: a reduction, a write, a call, or maps of one shape."""

    turn: float
    shape: Shape  # Of the positions that it visits.
    nodes: list[Node]

    def has_room_for(self, node: Node) -> bool:
        is_alike = len(self.shape) == len(node.shape) and all(
            map(known_equal, self.shape, node.shape)
        )
        return is_alike and len(self.nodes) < _MOST_RESULTS


class Schedule(NamedTuple):
    clusters: list[Cluster]
    stored: set[Node]


class _Use(NamedTuple):
    cluster: Cluster
    index_map: IndexMap

    @property
    def repeats(self) -> bool:
        """Whether it reads some elements more than once."""
        followed = {coordinate.axis for coordinate in self.index_map}
        return any(n != 1 and axis not in followed for axis, n in enumerate(self.cluster.shape))


class _Facts(NamedTuple):
    """Of a value and all that it is computed from, down to what is in memory."""

    cost: int
    steps: set[Node]
    arrays: set[Node]
    deadline: float  # The turn at which the first of those arrays is overwritten.


def _own_cost(node: Node) -> int:
    return (
        cost_of(node.operation) if isinstance(node, Map) else STORE_COST * isinstance(node, Lookup)
    )


def _turn_of(cluster: Cluster) -> float:
    return cluster.turn


class _Scheduler:
    def __init__(self, graph: Graph, required: Collection[Node], vast: Collection[Node]) -> None:
        self._stores, self._vast = list(filter(is_write, graph.nodes)), vast
        self._results, self._required = set(graph.results), set(required)
        self._facts: dict[Node, _Facts] = {}
        self._uses: dict[Node, dict[_Use, None]] = collections.defaultdict(dict)
        self.clusters: list[Cluster] = []  # Last to first.
        self.stored: set[Node] = set()
        calls = (node for node in graph.nodes if isinstance(node, Call))
        nodes = in_turn([*self._stores, *calls, *graph.results, *required])
        for node in nodes:
            self._facts[node] = self._facts_of(node)
        for node in graph.results:
            if isinstance(node, Map | Lookup | Concatenate):
                self._use_as_result(node)
        for node in reversed(nodes):
            self._visit(node)

    def _next_write(self, memory: Node, turn: int) -> float:
        later = (store for store in self._stores if store.turn > turn)
        hits = (s for s in later if memories_overlap(memory, base_of(s.arguments[0])) != "apart")
        return next((store.turn for store in hits), math.inf)

    def _facts_of(self, node: Node) -> _Facts:
        costs, steps, arrays, deadline = [0], {node}, set[Node](), math.inf
        for each in dict.fromkeys(node.arguments):
            if is_memory(each):
                deadline = min(deadline, self._next_write(base_of(each), node.turn))
            if is_memory(each) or isinstance(each, Reduce | Call) or each in self._required:
                costs.append(not isinstance(node, Concatenate))
                arrays.add(each)
            elif not isinstance(each, Number):
                own = self._facts[each]
                costs.append(own.cost)
                steps, arrays = steps | own.steps, arrays | own.arrays
                if own.deadline > node.turn:  # Otherwise it is stored, and would hide a later one.
                    deadline = min(deadline, own.deadline)
                elif isinstance(node, View):
                    self._required.add(each)
        joins = sum(isinstance(each, Concatenate) for each in steps)
        too_large = len(arrays) > MOST_ARRAYS or len(steps) > MOST_STEPS or joins > MOST_JOINS
        if too_large and isinstance(node, Map | Concatenate):
            self._required.add(node)
        # An element of a concatenation comes from just one of its parts.
        cost = max(costs) if isinstance(node, Concatenate) else sum(costs) + _own_cost(node)
        return _Facts(min(cost, STORE_COST), steps, arrays, deadline)

    def _use_as_result(self, node: Node) -> None:
        cluster = next((each for each in self.clusters if each.has_room_for(node)), None)
        if cluster is None:
            self.clusters.append(cluster := Cluster(math.inf, node.shape, []))
        cluster.nodes.append(node)
        self._uses[node][_Use(cluster, identity(node.shape))] = None

    def _must_store(self, node: Node, uses: Collection[_Use]) -> bool:
        is_late = any(use.cluster.turn > self._facts[node].deadline for use in uses)
        # A map can be cut into boxes at a seam, and a reduction cannot.
        is_term = any(isinstance(use.cluster.nodes[0], Reduce) for use in uses)
        return node in self._required or is_late or (is_term and isinstance(node, Concatenate))

    def _pays_to_store(self, node: Node, uses: Collection[_Use]) -> bool:
        repeats = any(use.repeats for use in uses)
        visited = sum(math.prod(map(hint, use.cluster.shape)) for use in uses)
        are_parts = len(uses) <= _MOST_PARTS and visited <= hint(node.size)
        again = repeats + (0 if are_parts else len(uses) - 1)
        return again * self._facts[node].cost >= STORE_COST and node not in self._vast

    def _can_join(self, node: Node, cluster: Cluster, uses: Collection[_Use]) -> bool:
        """As a sibling: it is stored by the same loops, and nothing needs it sooner."""
        members = [node, *cluster.nodes]
        if not (
            cluster.nodes
            and all(isinstance(x, Map) for x in members)
            and cluster.has_room_for(node)
        ):
            return False
        own = _Use(cluster, identity(node.shape))
        is_needed_later = all(use.cluster.turn > cluster.turn or use == own for use in uses)
        arrays = set().union(*(self._facts[each].arrays for each in members))
        is_in_time = cluster.turn < self._facts[node].deadline
        return is_needed_later and is_in_time and len(arrays) <= MOST_ARRAYS

    def _cluster_for(self, node: Node, uses: Collection[_Use]) -> Cluster:
        if uses and node not in self._required:
            candidates = [*(use.cluster for use in uses), self.clusters[-1]]
            if self._can_join(node, earliest := min(candidates, key=_turn_of), uses):
                return earliest
        self.clusters.append(Cluster(node.turn, node.shape, []))
        return self.clusters[-1]

    def _visit(self, node: Node) -> None:
        uses = self._uses.pop(node, {})
        if isinstance(node, Call):
            self.clusters.append(Cluster(node.turn, (), [node]))
            self.stored.add(node)
            self._required.update(map(base_of, node.arguments))
        elif isinstance(node, Reduce | Store):
            shape, value = node.arguments[0].shape, node.arguments[-1]
            self.clusters.append(cluster := Cluster(node.turn, shape, [node]))
            self.stored.add(node)
            self._uses[value][_Use(cluster, into_operand(identity(shape), value.shape))] = None
        elif (uses or node in self._required) and not (is_memory(node) or isinstance(node, Number)):
            is_value = not isinstance(node, View)
            if is_value and (self._must_store(node, uses) or self._pays_to_store(node, uses)):
                cluster = self._cluster_for(node, uses)
                for other in self.clusters if node in self._results else ():
                    other.nodes = [each for each in other.nodes if each is not node]
                cluster.nodes.append(node)
                self.stored.add(node)
                uses = {_Use(cluster, identity(node.shape)): None}
            for use in uses:
                self._pass_on(node, use)

    def _pass_on(self, node: Node, use: _Use) -> None:
        cluster, index_map = use
        if isinstance(node, View) and node.index_map is not None:
            self._uses[node.arguments[0]][_Use(cluster, composed(index_map, node.index_map))] = None
        elif isinstance(node, Concatenate):
            for part in node.arguments:
                self._uses[part][_Use(cluster, index_map)] = None
                index_map = shifted(index_map, node.axis, -part.shape[node.axis])
        else:
            reads_memory = isinstance(node, View | Lookup)
            self._required.update([base_of(node.arguments[0])] * reads_memory)
            for each in node.arguments[reads_memory:]:
                self._uses[each][_Use(cluster, into_operand(index_map, each.shape))] = None


def schedule(graph: Graph, required: Collection[Node], vast: Collection[Node]) -> Schedule:
    """The `required` values are stored at their own turns, and `vast` ones only if they must be."""
    scheduler = _Scheduler(graph, required, vast)
    clusters = sorted((each for each in scheduler.clusters if each.nodes), key=_turn_of)
    return Schedule(clusters, scheduler.stored)
