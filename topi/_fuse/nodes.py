"""The nodes of a graph.

Most are values, which never change. An `Input`, a `Temporary` and a `View` of either are *memory*:
a node that takes one as an argument reads it as it is at that node's turn.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._args.axes import common_shape
from .._args.folding import Shape
from .._lang.reductions.aggregations import Aggregation
from .._ops.map.functions import LOOKUP, Dtypes, Function
from .access import Access, whole

_turns = itertools.count()


@dataclass(eq=False, repr=False, slots=True)
class Node:
    shape: Shape
    dtype: np.dtype
    arguments: tuple["Node", ...]
    turn: int = field(init=False, default_factory=_turns.__next__)
    # NumPy lays a result out as its operands are: "C", "F", or "" where that is not worked out.
    order: str = field(default="C", kw_only=True)
    labels: Any = field(default=None, kw_only=True)  # Of another library's array.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def access(self) -> Access:
        """Where its elements lie, once it is in memory."""
        return whole(self.shape, self.dtype)


@dataclass(eq=False, repr=False, slots=True)
class Input(Node):
    """An array of the call. Each view of an argument is one of its own."""

    place: int
    strides: Shape
    stored: np.dtype
    is_operand: bool  # Whether kernels can read it as it lies.
    is_target: bool  # And write it.

    @property
    def access(self) -> Access:
        return Access(0, self.shape, self.strides, self.stored)


@dataclass(eq=False, repr=False, slots=True)
class Temporary(Node):
    """New memory, for a value that the function writes into."""


@dataclass(eq=False, repr=False, slots=True)
class Number(Node):
    place: int  # Among the call's numbers.


@dataclass(eq=False, repr=False, slots=True)
class View(Node):
    """Of its one argument, laid out in C order. Another dtype picks a complex number's part."""

    offset: int
    strides: Shape

    @property
    def access(self) -> Access:
        return Access(self.offset, self.shape, self.strides, self.dtype)


@dataclass(eq=False, repr=False, slots=True)
class Map(Node):
    function: Function
    dtypes: Dtypes


@dataclass(eq=False, repr=False, slots=True)
class Concatenate(Node):
    axis: int


@dataclass(eq=False, repr=False, slots=True)
class Reduce(Node):
    aggregation: Aggregation
    axes: Shape
    terms: np.dtype


@dataclass(eq=False, repr=False, slots=True)
class Call(Node):
    """What Python computes from arrays in memory. It may be a tuple, which later calls split."""

    function: Callable[..., Any]
    name: str
    outline: Any = None  # From a trial: the type of its tuple, if any, and facts of each result.
    takes_tail: bool = False


@dataclass(eq=False, repr=False, slots=True)
class Store(Node):
    """Its arguments are targets, then a value for each. All are read before any is written."""

    @property
    def targets(self) -> tuple[Node, ...]:
        return self.arguments[: len(self.arguments) // 2]

    @property
    def values(self) -> tuple[Node, ...]:
        return self.arguments[len(self.arguments) // 2 :]


def base_of(node: Node) -> Node:
    return node.arguments[0] if type(node) is View else node


def is_memory(node: Node) -> bool:
    return type(base_of(node)) in (Input, Temporary)


def is_lookup(node: Node) -> bool:
    """Its arguments are a table in memory, and offsets in elements from the table's first."""
    return type(node) is Map and node.function is LOOKUP


def order_of(access: Access) -> str:
    """How NumPy lays out what it computes from such an array. "-" suits either order."""
    pairs = zip(access.shape, access.strides, strict=True)
    strides = [abs(stride) for n, stride in pairs if n > 1 and stride]
    if len(strides) < 2:
        return "-"
    return "C" if strides == sorted(strides)[::-1] else "F" if strides == sorted(strides) else ""


def kept_order(node: Node) -> str:
    """Of a copy. NumPy makes an axis that repeats its fastest."""
    _, shape, strides, _ = node.access
    repeats = any(n > 1 and not stride for n, stride in zip(shape, strides, strict=True))
    return "C" if sum(n > 1 for n in shape) < 2 else "" if repeats else node.order.strip("-")


def shared_order(nodes: Iterable[Node]) -> str:
    nodes = list(nodes)
    orders = {node.order for node in nodes if sum(n > 1 for n in node.shape) > 1} - {"-"}
    if orders == {"F"}:  # NumPy mixes the orders unless one operand has every axis.
        shape = common_shape([node.shape for node in nodes])
        whole = (node for node in nodes if node.size == math.prod(shape))
        return "F" if any(kept_order(node) == "F" for node in whole) else ""
    return orders.pop() if len(orders) == 1 else "" if orders else "C"


def view_of(base: Node, access: Access, labels: Any = None) -> Node:
    order = order_of(access) if base.order == "C" or type(base) is Input else ""
    offset, shape, strides, dtype = access
    return View(shape, dtype, (base,), offset, strides, order=order, labels=labels)


def in_turn(roots: Iterable[Node]) -> list[Node]:
    """The nodes that `roots` need, in the order that they were made."""
    found, waiting = set(), list(roots)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += node.arguments
    return sorted(found, key=lambda node: node.turn)
