"""The graph of a region: typed nodes with symbolic sizes.

Most nodes are *values*, which never change. An `Input`, a `Temporary` and a `View` of either are
*memory*, which a `Store` can change. A node reads the memory among its arguments as it is at that
node's `turn`.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from ..guards.objects import Known
from ..guards.sizes import Integer, Shape, Size, Sizes, product
from .indexing import Access, IndexMap, composed, identity

_turns = itertools.count()


class Location(NamedTuple):
    """The user's line, to which a warning belongs."""

    filename: str
    line: int
    module: str
    operation: str = ""  # As NumPy's message names it, if that is not by its own name.


class Operation(NamedTuple):
    """An elementwise operation on fixed dtypes, given by their names.

    It is emitted `inline` where that has NumPy's bits, and otherwise calls NumPy's own `loop`.
    Under `exact=False` it may be `approximate`, which is topi's own maths with NumPy's warnings.
    Under `fuse` it is topi's `own`, which never warns.
    """

    name: str
    operands: tuple[str, ...]
    result: str
    method: Literal["inline", "loop", "approximate", "own"] = "inline"
    can_warn: bool = False
    can_exit: bool = False  # On some values it gives up, and the region runs as written.
    scalars: tuple[int, ...] = ()  # The operands that a loop gets with no stride, as NumPy's does.


@dataclass(eq=False, repr=False, slots=True)
class Node:
    shape: Shape
    dtype: np.dtype
    strides: Shape  # As NumPy would lay it out.
    arguments: tuple["Node", ...]
    turn: int = field(init=False, default_factory=_turns.__next__)

    @property
    def size(self) -> Integer:
        return product(self.shape)

    @property
    def access(self) -> Access:
        """Where its elements lie, once it is in memory."""
        return Access(0, self.shape, self.strides, self.dtype.itemsize)


class ArraySymbols(NamedTuple):
    """What a plan reads from an array object each time that it runs."""

    address: Size
    is_foreign: Size  # 1 if NumPy does not own the memory, which may then be mapped twice.
    shape: tuple[Size, ...]
    strides: tuple[Size, ...]


@dataclass(eq=False, repr=False, slots=True)
class Input(Node):
    """An array that exists before the region."""

    known: Known
    symbols: ArraySymbols
    is_told_by_address: bool = False  # Whether that alone says what it overlaps.
    # If `known` is another input's array, of which this is a view: that input, and an offset.
    within: "tuple[Input, int] | None" = None
    field: tuple[Known, range] | None = None  # An array of records, and its bytes in each.


@dataclass(eq=False, repr=False, slots=True)
class Temporary(Node):
    """New memory, for an array that the region writes in parts."""


@dataclass(eq=False, repr=False, slots=True)
class Positions(Node):
    """Memory that need not exist, since each int64 in it holds its own place, as from `arange`."""


@dataclass(eq=False, repr=False, slots=True)
class Number(Node):
    """A NumPy scalar from the guard function, a constant one, or a size as an int64."""

    source: Known | np.generic | Integer


@dataclass(eq=False, repr=False, slots=True)
class View(Node):
    """Of its one argument, which is no view. Without an `index_map`, that has to be in memory."""

    offset: Integer
    index_map: IndexMap | None

    @property
    def access(self) -> Access:
        return Access(self.offset, self.shape, self.strides, self.dtype.itemsize)


@dataclass(eq=False, repr=False, slots=True)
class Map(Node):
    operation: Operation
    location: Location


@dataclass(eq=False, repr=False, slots=True)
class Lookup(Node):
    """Its arguments are a table in memory, and offsets in bytes from the table's first element."""


@dataclass(eq=False, repr=False, slots=True)
class Concatenate(Node):
    axis: int


@dataclass(eq=False, repr=False, slots=True)
class Reduce(Node):
    """Its `axes` go from the slowest to the fastest.

    A sum that `can_warn` keeps NumPy's order: the last `pairwise` axes are one run of terms, which
    is added as a tree, and any other axis is added in order. Other reductions may take any order.
    """

    operation: Operation
    location: Location
    axes: tuple[int, ...]
    pairwise: int


@dataclass(eq=False, repr=False, slots=True)
class Store(Node):
    """Its arguments are a target and a value, which is read in full before any is written."""


@dataclass(eq=False, repr=False, slots=True)
class Call(Node):
    """What Python computes between passes, from arrays in memory and from numbers.

    It runs even if nothing reads it, since it may raise.
    """

    function: Callable[..., object]
    name: str
    is_write: bool = False  # Whether it changes its first argument, and gives nothing.


@dataclass(eq=False)
class Graph:
    sizes: Sizes
    inputs: list[Input]
    integers: list[tuple[Known, Size]]  # Python's integers, each with its symbol.
    nodes: list[Node]  # All that were made, since even an unused one may warn.
    results: list[Node]

    @property
    def input_bytes(self) -> Integer:
        return sum(each.size * each.dtype.itemsize for each in self.inputs)


def identity_of(name: str, element: str) -> np.generic:
    """Where a reduction by that operation starts."""
    dtype = np.dtype(element)
    if name in ("add", "multiply", "bitwise_or", "bitwise_and") or dtype.kind == "b":
        return dtype.type(name in ("multiply", "bitwise_and", "minimum"))
    if name == "least_pair":
        return dtype.type(complex(np.inf, np.inf))
    if name in ("fmin", "fmax"):
        return dtype.type(np.nan)
    limits = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return dtype.type(limits[name == "minimum"])


def positions_along(shape: Shape, axis: int) -> Positions:
    """Each element holds its coordinate along that axis."""
    strides = tuple(8 * (k == axis and n != 1) for k, n in enumerate(shape))
    return Positions(shape, np.dtype(np.int64), strides, ())


def base_of(node: Node) -> Node:
    return node.arguments[0] if isinstance(node, View) else node


def viewed(node: Node, shape: Shape, index_map: IndexMap) -> View:
    """`index_map` leads from the view's positions to those of `node`."""
    offset, _, strides, _ = node.access.through(index_map, shape)
    inner = node.index_map if isinstance(node, View) else identity(node.shape)
    whole_map = None if inner is None else composed(index_map, inner)
    return View(shape, node.dtype, strides, (base_of(node),), offset, whole_map)


def is_memory(node: Node) -> bool:
    return isinstance(base_of(node), Input | Temporary | Positions)


def is_write(node: Node) -> bool:
    """Its first argument is then the target."""
    return isinstance(node, Store) or (isinstance(node, Call) and node.is_write)


def writes_input(node: Node) -> bool:
    return is_write(node) and isinstance(base_of(node.arguments[0]), Input)


def in_turn(roots: Iterable[Node]) -> list[Node]:
    """The nodes that `roots` need, in the order that they were made."""
    found, waiting = set(), list(roots)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += node.arguments
    return sorted(found, key=lambda node: node.turn)
