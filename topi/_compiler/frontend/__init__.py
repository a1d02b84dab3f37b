"""From Python's source to a graph: where regions may start, and what their statements mean."""
