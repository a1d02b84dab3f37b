"""What a stretch's nodes add up to: whether they are allowed, exact, and worth fusing."""

from typing import Any

import numpy as np

from ..._graph.nodes import Call, Concatenate, Input, Map, Node, Reduce, Store
from ..._graph.vocabulary.gathers import CHECK, OFFSETS
from ..._lang.maths.operations import OPERATIONS, kind_of
from .reading import unsupported

# These give NumPy's bits. Of two zeros, its `maximum` picks one by the CPU.
_EXACT_COMPLEX = frozenset("add subtract negative positive where cast lookup real imag".split())
_EXACT = _EXACT_COMPLEX.union(
    "multiply divide sqrt square reciprocal absolute fabs floor ceil trunc rint round copysign "
    "equal not_equal less less_equal greater greater_equal isnan isinf isfinite signbit "
    "logical_and logical_or logical_xor logical_not".split()
)

# Rough times in nanoseconds: of a call of NumPy, of a stretch's guards, and of a byte in a pass.
_CALL, _GUARDS, _BYTE = 700, 4000, 0.05
_THREADED_BYTES = 1 << 21

# A stretch begins only at arithmetic on this many elements, and must save this long.
LEAST_SIZE, LEAST_SAVING = 1000, 1500


def _is_wrapped(source: np.dtype, target: np.dtype) -> bool:
    """Programs rely on how NumPy wraps a float that does not fit, where topi saturates."""
    return source.kind == "f" and target.kind in "iu" and target not in (np.int32, np.int64)


class Estimate:
    def __init__(self) -> None:
        self.operations = self.largest = self._widest = 0
        self.is_exact, self.has_written = True, False
        self._numpy_time, self._seen = 0.0, set[Node]()

    @property
    def saving(self) -> float:
        fused = self._widest * _BYTE * (0.6 if self._widest >= _THREADED_BYTES else 1)
        return self._numpy_time - _GUARDS - fused

    def stands_for_a_power(self, base: Node) -> None:
        self.is_exact = False
        self._numpy_time += base.nbytes * _BYTE * OPERATIONS["power", "f"].cost / 30

    def add(self, *roots: Node) -> None:
        new, waiting = [], list(roots)
        while waiting:
            if (node := waiting.pop()) not in self._seen:
                self._seen.add(node)
                new.append(node)
                waiting += node.arguments
        for node in sorted(new, key=lambda node: node.turn):
            self._require_allowed(node)
            if type(node) in (Map, Reduce, Concatenate, Store):
                self._count(node)

    def _require_allowed(self, node: Any) -> None:
        if not node.size:
            unsupported("an empty array")
        if type(node) is Call and node.takes_tail:
            self.is_exact, self.largest = False, max(self.largest, node.size)
            self._numpy_time += node.nbytes * _BYTE
        elif type(node) is Call and node.name not in (CHECK, OFFSETS):
            unsupported(f"`{node.name}`")
        if type(node) is Call and node.name == CHECK and self.has_written:
            unsupported("a check after a write")  # If it fails, the statements run as written.
        if type(node) is Store and type(written := node.targets[0]) is Input:
            self.has_written = written.is_target or unsupported("a target that overlaps itself")
        if type(node) is Map and node.function.name == "cast":
            source, target = node.dtypes
            if _is_wrapped(source, target) or (source.kind == "c" and target.kind not in "cb"):
                unsupported(f"a cast from {source} to {target}")

    def _count(self, node: Any) -> None:
        visited = node.arguments[0] if type(node) in (Reduce, Store) else node
        dtypes = getattr(node, "dtypes", (visited.dtype, node.dtype))
        kinds, cost = {dtype.kind for dtype in dtypes}, 0
        if type(node) is Map:
            name, exact = node.function.name, _EXACT_COMPLEX if "c" in kinds else _EXACT
            saturates = name == "cast" and dtypes[0].kind == "f" and dtypes[1].kind in "iu"
            self.is_exact &= (kinds <= set("biu") or name in exact) and not saturates
            cost = getattr(OPERATIONS.get((name, kind_of(dtypes[-2].name))), "cost", 0)
        elif type(node) is Reduce:
            self.is_exact &= kinds <= set("biu")
        size = visited.size * max(dtype.itemsize for dtype in dtypes)
        # NumPy does `a += b` in one pass.
        if type(node) is not Store or visited not in node.values[0].arguments:
            self.operations += 1
            self._numpy_time += _CALL + size * _BYTE * (1 + cost // 30)
        self.largest, self._widest = max(self.largest, visited.size), max(self._widest, size)
