"""The compiler's passes, in their order."""

from ..guards.sizes import hint
from ..ir.loops import Launch
from ..ir.nodes import Graph, Node
from .coverage import values_to_store
from .lower import lower
from .memory import plan_memory
from .repeats import prepare_repeats
from .schedule import schedule
from .simplify import join_equal_values
from .tile import tile

# A broadcast value is not stored whole if it is this large, and outgrows the arrays by this factor.
MOST_EXPANDED_BYTES, _MOST_GROWTH = 1 << 24, 4


def _vast_values(graph: Graph) -> set[Node]:
    largest = max((hint(node.size) for node in graph.inputs), default=0)
    grown = (node for node in graph.nodes if hint(node.size) > _MOST_GROWTH * largest)
    return {node for node in grown if hint(node.size) * node.dtype.itemsize > MOST_EXPANDED_BYTES}


def launches_of(graph: Graph, is_queueable: bool = False) -> list[Launch]:
    """A pass that rewrites the graph goes first. A run that was queued is too late to exit."""
    join_equal_values(graph)
    required, vast, recomputed = values_to_store(graph), _vast_values(graph), set[Node]()
    while True:
        clusters = schedule(graph, required, recomputed)
        loop_passes = lower(clusters, is_queueable)  # It calls `sums` and `reductions`.
        loop_passes = prepare_repeats(loop_passes)
        launches = list(tile(loop_passes, is_queueable))  # It calls `nest`.
        plan_memory(launches, graph.results, may_exit=not is_queueable)
        allocated = {memory for launch in launches for memory in launch.allocated}
        if not (whole := vast & allocated - recomputed):
            return launches
        recomputed |= vast if recomputed else whole
