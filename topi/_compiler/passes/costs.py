"""Rough times of operations, in vector additions. They decide what to store, and when to thread."""

from ..._lang.maths.operations import OPERATIONS, kind_of
from ..ir.nodes import Operation

_INLINE = {"copy": 0, "read": 0, "divide": 10, "sqrt": 16, "reciprocal": 10, "lookup": 16}
_CHEAP_LOOPS = "multiply square clip maximum minimum add subtract".split()


def cost_of(operation: Operation) -> int:
    if operation.method == "inline":
        return _INLINE.get(operation.name, 1)
    if operation.method == "own":
        known = OPERATIONS.get((operation.name, kind_of(operation.operands[-1])))
        return known.cost if known else 1
    return 12 if operation.name in _CHEAP_LOOPS else 40 if operation.method == "approximate" else 80
