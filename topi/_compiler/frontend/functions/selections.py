"""`x[mask]`, whose size is unknown. It is computed everywhere, and picked out where it is used."""

import dataclasses
from collections.abc import Hashable, Iterable

import numpy as np

from ...errors import unsupported
from ...ir.nodes import Map, Node, Number, Store, View, is_memory
from ..trace import Trace, Traced, Tracer, is_array
from .operations import snapshot

_COMPARED_DEPTH = 6  # Of two masks' expressions. Deeper down, they must share their nodes.


@dataclasses.dataclass(eq=False)
class Selection:
    whole: Node
    mask: Node
    source: Tracer | None = None  # What it was taken from, until it is updated.
    is_viewed: bool = False  # A view of it, or it as a view, must not be written.


def selection_of(trace: Trace, x: Tracer, mask: Tracer) -> Selection:
    if mask.shape != x.shape or not x.shape:
        unsupported("a mask of rows")
    return Selection(snapshot(trace, x.node), snapshot(trace, mask.node), x)


def picked(whole: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`whole[mask]`, for a selection that outlives its region. NumPy's own way is slower."""
    return whole.ravel().take(mask.ravel().nonzero()[0])


def _identity(trace: Trace, node: Node, turn: int, depth: int = _COMPARED_DEPTH) -> Hashable:
    """Equal only for nodes with equal elements. Memory is as it was at `turn`."""
    if isinstance(node, Number):
        return node.source, node.dtype
    if is_memory(node):
        stores = sum(isinstance(each, Store) and each.turn < turn for each in trace.graph.nodes)
        return (
            (node.arguments[0] if isinstance(node, View) else node),
            node.access,
            node.dtype,
            stores,
        )
    if not (depth and isinstance(node, Map)):
        return node
    arguments = (_identity(trace, each, node.turn, depth - 1) for each in node.arguments)
    return node.operation, node.shape, *arguments


def shared_mask(trace: Trace, operands: Iterable[Traced]) -> Node | None:
    """The mask of the selections among them, which must go with each other and with scalars."""
    masks = [each.mask for each in operands if isinstance(each, Selection)]
    has_array = any(is_array(each) and trace.array(each).shape for each in operands)
    if masks and (has_array or len({_identity(trace, each, each.turn) for each in masks}) > 1):
        unsupported("a selection by a mask beside another array")
    return masks[0] if masks else None
