"""Values that are computed twice in the same way become one, which may then be worth storing."""

from collections.abc import Hashable

from ..guards.sizes import spelled
from ..ir.nodes import Graph, Map, Node, Number, Reduce, View, in_turn, is_memory, is_write


def _identity(node: Node, writes: int) -> Hashable:
    """Equal only for nodes with equal elements and layouts. `writes` came before this one."""
    layout = node.dtype.char, *map(spelled, (*node.shape, *node.strides))
    if isinstance(node, Number):
        return layout, repr(node.source) if hasattr(node.source, "dtype") else id(node.source)
    if isinstance(node, View):
        steps = tuple((spelled(at), axis, step) for at, axis, step in node.index_map or ())
        return layout, node.arguments, spelled(node.offset), steps
    if not isinstance(node, Map | Reduce):
        return node
    line = node.location if node.operation.can_warn else None  # Each line gives its own warning.
    seen = writes if any(map(is_memory, node.arguments)) else 0
    return layout, node.arguments, node.operation, line, seen, getattr(node, "axes", None)


def join_equal_values(graph: Graph) -> None:
    """A result keeps its own node, since it needs memory of its own."""
    first: dict[Hashable, Node] = {}
    earlier: dict[Node, Node] = {}
    writes, results = 0, set(graph.results)
    for node in in_turn([*graph.nodes, *graph.results]):
        node.arguments = tuple(earlier.get(each, each) for each in node.arguments)
        known = first.setdefault(_identity(node, writes), node)
        if known is not node and node not in results:
            earlier[node] = known
        writes += is_write(node)
    graph.nodes = [node for node in graph.nodes if node not in earlier]
