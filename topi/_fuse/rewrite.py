"""A graph that means the same, with repeated steps shared and each in a form that kernels take."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._args.arrays import native
from .._args.dtypes import is_computed
from .._lang.reductions.aggregations import SUM
from .._ops.map.functions import COPY, IMAG, REAL, of_ufunc
from .access import Access, as_mapping
from .nodes import (
    Call,
    Concatenate,
    Input,
    Map,
    Node,
    Number,
    Reduce,
    Store,
    Temporary,
    View,
    base_of,
    in_turn,
    is_lookup,
    is_memory,
    kept_order,
    view_of,
)

_MOST_WRITTEN_OUT = 4  # Each term is compiled again.


def _cleaned(array: np.ndarray) -> np.ndarray:
    return np.array(array, native(array.dtype), order="C")


def copy_of(node: Node, order: str | None = None) -> Node:
    """`order` is the layout that NumPy would give it. None and "K" keep the node's."""
    if sum(n > 1 for n in node.shape) < 2:
        order = "C"
    elif order in (None, "K"):
        order = kept_order(node)
    facts: Any = {"order": order, "labels": node.labels}
    if is_computed(node.dtype):
        return Map(node.shape, node.dtype, (node,), COPY, (node.dtype, node.dtype), **facts)
    return Call(node.shape, node.dtype, (node,), _cleaned, "copy", **facts)


class _Rewriter:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._known: dict[Any, Node] = {}
        self._writes = self._barrier = 0  # The latter is where the last call or write ends.
        self._looked_up: set[Node] = set()
        # Reductions wait for their first use, so that siblings end up side by side.
        self._waiting: dict[Node, None] = {}

    def add(self, node: Node) -> Node:
        """The node, or an equal one that is there already."""
        if type(node) not in (Temporary, Store):
            own = [getattr(node, name) for name in type(node).__annotations__]
            seen = (
                self._writes
                if type(node) is not View and any(map(is_memory, node.arguments))
                else 0
            )
            key = type(node), node.shape, node.dtype, node.arguments, seen, *own
            if (known := self._known.setdefault(key, node)) is not node:
                return known
        if type(node) is Store or any(each in self._waiting for each in node.arguments):
            self.flush()
        if type(node) is Reduce:
            self._waiting[node] = None
        elif type(node) in (Input, Call) and all(type(each) is Input for each in node.arguments):
            self.nodes.insert(self._barrier, node)  # So that it parts no passes.
            self._barrier += 1
        else:
            self.nodes.append(node)
            self._barrier = len(self.nodes) if type(node) in (Call, Store) else self._barrier
        if is_lookup(node) or (type(node) is Map and self._looked_up.intersection(node.arguments)):
            self._looked_up.add(node)
        self._writes += type(node) is Store
        return node

    def flush(self) -> None:
        self.nodes += self._waiting
        self._waiting.clear()

    def operand(self, node: Node) -> Node:
        if type(node) is Input and not node.is_operand:
            return self.add(Call(node.shape, node.dtype, (node,), _cleaned, "convert"))
        return node

    def rewritten(self, node: Node, arguments: tuple[Node, ...]) -> Node:
        if not arguments:
            return self.add(node)
        if not node.size and type(node) not in (Call, Store):
            return self.add(Temporary(node.shape, node.dtype, ()))
        if type(node) is not Call:
            targets = len(arguments) // 2 if type(node) is Store else 0
            arguments = (*arguments[:targets], *map(self.operand, arguments[targets:]))
        if type(node) is View:
            return self._view(node.access, *arguments)
        if type(node) is Reduce and node.arguments[0].order == "F":
            return self._reduction_of_columns(node, *arguments)
        if type(node) is Reduce and arguments[0] in self._looked_up and _is_short_sum(node):
            return self._written_out(node, *arguments)
        if _lies_in_columns(node):
            return self._in_columns(node, arguments)
        if type(node) is Concatenate:
            arguments = tuple(part for part in arguments if part.size)
        return self.add(dataclasses.replace(node, arguments=arguments))

    def _view(self, access: Access, base: Node) -> Node:
        """`access` is into `base` as if that were laid out in C order."""
        if access.dtype != base.dtype and not is_memory(base):
            dtype, part = access.dtype, IMAG if access.offset % base.dtype.itemsize else REAL
            base = self.add(Map(base.shape, dtype, (base,), part, (base.dtype, dtype)))
            offset = access.offset // (2 * dtype.itemsize) * dtype.itemsize
            access = access._replace(offset=offset, strides=tuple(s // 2 for s in access.strides))
        if type(base) is View:  # The function saw a value there.
            if not is_memory(base) and (mapping := as_mapping(access, base.shape)):
                return self._view(mapping.of(base.access, access.shape), base_of(base))
            base = self.add(copy_of(base))
        if access.placement == base.access.placement and access.dtype == base.dtype:
            return base
        return self.add(view_of(base, access))

    def _transposed(self, node: Node, rank: int = 0) -> Node:
        """After broadcasting to `rank` axes."""
        if not node.shape:
            return node
        access = node.access.broadcast((1,) * (rank - len(node.shape)) + node.shape)
        return self._view(access.transposed(tuple(range(len(access.shape)))[::-1]), base_of(node))

    def _in_columns(self, node: Node, arguments: tuple[Node, ...]) -> Node:
        """Transposed, Fortran-ordered arrays lie in rows, as stored values and bands want them."""
        rank = max(len(each.shape) for each in arguments)
        rows = tuple(self._transposed(each, rank) for each in arguments)
        own = self.add(dataclasses.replace(node, shape=node.shape[::-1], arguments=rows, order="C"))
        return self._transposed(own)

    def _reduction_of_columns(self, node: Reduce, term: Node) -> Node:
        if node.aggregation.tie and len(node.axes) > 1:
            return self.add(dataclasses.replace(node, arguments=(term,)))
        axes = tuple(sorted(len(term.shape) - 1 - axis for axis in node.axes))
        rows = self._transposed(term)
        turned = dataclasses.replace(node, shape=node.shape[::-1], arguments=(rows,), axes=axes)
        if sum(n > 1 for n in node.shape) < 2:  # The results come in the same order.
            return self.add(dataclasses.replace(turned, shape=node.shape))
        return self._transposed(self.add(turned))

    def _written_out(self, node: Reduce, term: Node) -> Node:
        """Gathered points are best summed as they are looked up, with lanes across the points."""
        (axis,), dtypes = node.axes, (node.dtype,) * 3

        def part(k: int) -> Node:
            own: Any = term.access.indexed((*[slice(None)] * axis, k, ...)).reshaped(node.shape)
            return self._view(own, term)

        def added(*pair: Node) -> Node:
            return self.add(Map(node.shape, node.dtype, pair, of_ufunc(np.add), dtypes))

        return functools.reduce(added, map(part, range(term.shape[axis])))


def _is_short_sum(node: Reduce) -> bool:
    (term,) = node.arguments
    plain = node.aggregation is SUM and term.dtype == node.dtype and node.dtype.itemsize >= 4
    return plain and len(node.axes) == 1 and 1 < term.shape[node.axes[0]] <= _MOST_WRITTEN_OUT


def _lies_in_columns(node: Node) -> bool:
    if type(node) is Store:
        return all(t.order == "F" and getattr(t, "is_target", False) for t in node.targets)
    return type(node) is Map and node.order == "F" and not is_lookup(node)


def rewrite(stores: Sequence[Node], results: Sequence[Node]) -> tuple[list[Node], list[Node]]:
    """The nodes in their order, and the results, each of which has memory of its own."""
    rewriter = _Rewriter()
    new: dict[Node, Node] = {}
    for node in in_turn([*stores, *results]):
        new[node] = rewriter.rewritten(node, tuple(new[each] for each in node.arguments))
    finals: list[Node] = []
    for result in map(rewriter.operand, map(new.__getitem__, results)):
        if type(result) in (Input, View, Number) or result in finals:
            rewriter.flush()
            rewriter.nodes.append(result := copy_of(result))
        finals.append(result)
    rewriter.flush()
    return rewriter.nodes, finals
