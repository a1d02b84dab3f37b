"""Which values must be stored, so that the region notices all that NumPy would.

Fusion computes only the elements that something reads. NumPy computes every element, and may warn
of one that nothing reads. So a value that can warn is stored whole, unless its readers cover it.
"""

import collections

from ..guards.sizes import Integer, hint
from ..ir.indexing import reach
from ..ir.nodes import Call, Graph, Map, Node, Reduce, Store, View, in_turn, writes_input


def _cover(node: Node, views: list[View]) -> bool:
    """Whether slabs of it, cut along one axis, are sure to leave nothing out."""
    slabs: dict[int, list[tuple[Integer, Integer]]] = collections.defaultdict(list)
    for view in views:
        if view.index_map is None:  # It is then stored in any case.
            return True
        if all(abs(coordinate.step) <= 1 for coordinate in view.index_map):
            reaches = [reach(coordinate, view.shape) for coordinate in view.index_map]
            cut = [k for k, n in enumerate(node.shape) if reaches[k] != (0, n - 1)]
            if not cut:
                return True
            slabs[cut[0]] += [reaches[cut[0]]] * (len(cut) == 1)
    for axis, ranges in slabs.items():
        covered: Integer = 0
        for low, high in sorted(ranges, key=lambda ends: hint(ends[0])):
            covered = high + 1 if low <= covered <= high else covered
        if covered == node.shape[axis]:
            return True
    return False


def values_to_store(graph: Graph) -> set[Node]:
    """Where the region writes, that includes what can exit, since an exit must come first."""
    writes = any(map(writes_input, graph.nodes))
    stored, whole = set[Node](), set(graph.results)
    views: dict[Node, list[View]] = collections.defaultdict(list)
    for node in reversed(in_turn([*graph.nodes, *graph.results])):
        if isinstance(node, View):
            views[node.arguments[0]] += [node] * (node in whole)
            continue
        is_whole = node in whole or isinstance(node, Store | Call)
        if isinstance(node, Map | Reduce):
            is_whole = is_whole or _cover(node, views[node])
            is_noticed = node.operation.can_warn or node.operation.can_exit
            if (is_noticed and not is_whole) or (node.operation.can_exit and writes):
                stored.add(node)
        if is_whole or node in stored or (node.arguments and _cover(node, views[node])):
            whole.update(node.arguments)
    return stored
