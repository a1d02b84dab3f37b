"""The compiler's passes, in their order."""

from ..ir.loops import Launch
from ..ir.nodes import Graph
from .coverage import values_to_store
from .lower import lower
from .memory import plan_memory
from .schedule import schedule
from .tile import tile


def launches_of(graph: Graph) -> list[Launch]:
    """A pass that rewrites the graph goes first."""
    required = values_to_store(graph)
    clusters = schedule(graph, required)
    loop_passes = lower(clusters)  # It calls `reductions`.
    launches = list(tile(loop_passes))  # It calls `nest`.
    plan_memory(launches, graph.results)
    return launches
