"""Indexing by integer arrays. A pass looks each element up where it lies, after one check."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._args.dtypes import is_computed
from ..._loops.bounds import extremes
from ..._ops.map.functions import LOOKUP, POSITION, of_ufunc
from ..nodes import Call, Map, Node, is_memory, shared_order
from ..proxy import StandIn, lifted, mapped, standing_for, step, trace_of
from .table import records
from .views import ravel, reshaped, snapshot
from .writes import delivered

CHECK, OFFSETS = "a check", "offsets"


def _require_inside(n: int, axis: int, indices: np.ndarray) -> None:
    if indices.size:
        plain = indices.flags.c_contiguous and indices.dtype in (np.int32, np.int64)
        ends = extremes(indices.dtype.name).call(indices, 0, indices.size) if plain else None
        for index in ends[:2] if ends else (indices.min(), indices.max()):
            if not -n <= int(index) < n:
                raise IndexError(f"index {index} is out of bounds for axis {axis} with size {n}")


def check(x: StandIn, require: Callable[..., None], *facts: Any) -> None:
    """`require(*facts, array)` raises before any later write."""

    def make() -> Node:
        return Call((), np.dtype(object), (x._node,), functools.partial(require, *facts), CHECK)

    x._trace.made((require, x._node, *facts), make, is_effect=True)


def _counted(x: StandIn, n: int, stride: int) -> Any:
    def make() -> Node:
        return Call((n,), np.dtype(np.int64), (), lambda: np.arange(n) * stride, OFFSETS)

    return step(x, (OFFSETS, n, stride), make)


def gathered(x: Any, items: list[Any]) -> Any:
    """`items` has integers or None for each axis, and those that are not None are neighbours."""
    trace, node = x._trace, x._node
    if not (is_memory(node) and getattr(node, "is_operand", True)):
        x = snapshot(x, "C")
    indexed = [axis for axis, item in enumerate(items) if item is not None]
    try:
        common = np.broadcast_shapes(*(items[axis].shape for axis in indexed))
    except ValueError as error:
        raise IndexError(f"indexing arrays could not be broadcast together: {error}") from None
    table, terms = x._node, []
    for axis, (item, n, stride) in enumerate(
        zip(items, x.shape, table.access.strides, strict=True)
    ):
        stride, later = stride // x.itemsize, x.ndim - 1 - max(axis, indexed[-1])
        if item is None:
            term = _counted(x, n, stride)
            later += (indexed[0] - 1 - axis + len(common)) * (axis < indexed[0])
        else:
            check(item, _require_inside, n, axis)
            term = mapped(trace, POSITION, item, n, stride)
        terms.append(reshaped(term, (*term.shape, *[1] * later)))
    offsets = functools.reduce(functools.partial(mapped, trace, of_ufunc(np.add)), terms)._node

    def make() -> Node:
        is_c = indexed[0] == 0 and {shared_order([each._node]) for each in (x, *terms)} == {"C"}
        dtypes = x.dtype, offsets.dtype, x.dtype
        own = offsets.shape, x.dtype, (table, offsets), LOOKUP, dtypes
        return Map(
            *own, order="C" if len(offsets.shape) < 2 or (is_c and node.order == "C") else ""
        )

    return standing_for(trace, trace.made((LOOKUP, table, offsets), make))


def as_indices(x: Any, item: Any) -> Any:
    """A stand-in, if `gathered` can take the item."""
    if not (x.size and is_computed(x.dtype)) or type(item) in (slice, type(None), type(...)):
        return None
    indices = lifted(x._trace, item)
    return indices if indices.dtype.kind in "iu" and indices.size else None


@records(np.take)
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise") -> Any:
    x = lifted(trace_of(a, out), a)
    if mode != "raise" or x._node.labels or not x.ndim or (own := as_indices(x, indices)) is None:
        return NotImplemented
    x, axis = (ravel(x), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))
    result = gathered(x, [own if k == axis else None for k in range(x.ndim)])
    return delivered(snapshot(result, "C"), out)
