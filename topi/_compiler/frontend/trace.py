"""Tracers, and the trace that gathers their nodes into a graph.

While a region is traced, each of its variables holds a `Traced` value: a `Known` object, a `Tracer`
for an array, or a tuple, list or slice of those.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from types import CodeType
from typing import NamedTuple, TypeVar

import numpy as np

from ..errors import unsupported
from ..guards.objects import NUMBER_TYPES, Known, ObjectGuards, is_integer, is_plain_dtype
from ..guards.sizes import LARGEST_INTEGER, History, Integer, Shape, Size, Sizes, known_equal
from ..ir.layout import extent
from ..ir.nodes import (
    ArraySymbols,
    Graph,
    Input,
    Location,
    Map,
    Node,
    Number,
    Operation,
    View,
    writes_input,
)
from .effects import Effects

WARNS_ON_WRITE = 1 << 31  # A flag of what `broadcast_arrays` gives.

Traced = object
AnyNode = TypeVar("AnyNode", bound=Node)


class ViewRecipe(NamedTuple):
    """The call that made a view. Python makes it again, if the view outlives the region."""

    function: Callable[..., object]
    args: Sequence[Traced]
    kwargs: Mapping[str, Traced]


@dataclasses.dataclass(eq=False)
class Storage:
    """What an array and its views share. A write may give it another node, of the same layout."""

    node: Node
    owner: "Tracer | None" = None


@dataclasses.dataclass(eq=False)
class Tracer:
    """It stands for an array, or for a NumPy scalar that the region computes."""

    storage: Storage
    window: View | None = None
    recipe: ViewRecipe | None = None
    is_unnamed: bool = True  # Whether nothing but an expression may be referring to it.
    is_array: bool = False  # Even if it has no axes.
    subclass: type | None = None

    @property
    def node(self) -> Node:
        if self.window and self.window.arguments[0] is not self.storage.node:
            self.window = dataclasses.replace(self.window, arguments=(self.storage.node,))
        return self.window or self.storage.node

    @property
    def shape(self) -> Shape:
        return self.node.shape

    @property
    def ndim(self) -> int:
        return len(self.node.shape)

    @property
    def dtype(self) -> np.dtype:
        return self.node.dtype

    @property
    def is_scalar(self) -> bool:
        return not (
            self.shape or self.window or self.is_array or isinstance(self.storage.node, Input)
        )


def new_array(node: Node, is_array: bool = False) -> Tracer:
    """For a value with memory of its own. With no axes it is a scalar, unless it `is_array`."""
    storage = Storage(node)
    storage.owner = Tracer(storage, is_array=is_array)
    return storage.owner


def is_array(x: Traced) -> bool:
    return isinstance(x, Tracer) or (isinstance(x, Known) and type(x.value) is np.ndarray)


def checked_dtype(dtype: np.dtype) -> np.dtype:
    if not is_plain_dtype(dtype):
        unsupported(f"an array of dtype `{dtype}`")
    return dtype


def _is_foreign(array: np.ndarray) -> bool:
    owner = array.base if type(array.base) is np.ndarray else array
    return not owner.flags.owndata


class Trace:
    # Under `fuse`: nothing warns, casts saturate, and a sum may add in any order.
    has_own_maths = False

    def __init__(self, history: History, is_exact: bool) -> None:
        self.objects, self.is_exact, self._history = ObjectGuards(), is_exact, history
        self.effects = Effects(self.objects)
        self.graph = Graph(Sizes(), [], [], [], [])
        self.location = Location("", 0, "")
        self.has_written = False  # To memory that outlives the region, so there is no way back.
        self.inlining: list[CodeType] = []  # The helpers that it is inside.
        self.helpers: set[tuple[str, range]] = set()  # The file and lines of each that it entered.
        self._inputs: dict[Known, Tracer] = {}
        self._integers: dict[Known, Integer] = {}

    def add(self, node: AnyNode) -> AnyNode:
        if isinstance(node, Map) and node.operation.can_exit and self.has_written:
            unsupported("a check of values after a write")
        self.has_written |= writes_input(node)
        self.graph.nodes.append(node)
        return node

    def _varying(self, symbol: Size, name: str) -> Integer:
        return symbol if self._history.varies(name, symbol.hint) else int(symbol)

    def symbols_of(self, known: Known[np.ndarray]) -> ArraySymbols:
        array, name, symbol = known.value, known.source, self.graph.sizes.symbol
        return ArraySymbols(
            symbol(f"{name}.address", array.ctypes.data),
            symbol(f"{name}.is_foreign", int(_is_foreign(array))),
            tuple(symbol(f"{name}.shape{k}", n) for k, n in enumerate(array.shape)),
            tuple(symbol(f"{name}.stride{k}", n) for k, n in enumerate(array.strides)),
        )

    def _input(self, known: Known[np.ndarray]) -> Input:
        array, name = known.value, self.objects.spelled(known)
        if not array.flags.aligned or array.flags.num & WARNS_ON_WRITE:
            unsupported("an array that is not aligned, or is from `broadcast_arrays`")
        if checked_dtype(array.dtype).type not in NUMBER_TYPES:
            unsupported(f"an array of dtype `{array.dtype}`")
        symbols = self.symbols_of(known)
        shape = tuple(
            extent(self._varying(n, f"{name}.shape{k}")) for k, n in enumerate(symbols.shape)
        )
        # A dense axis's stride is spelled as a product, so that passes can see that it is dense.
        strides: list[Integer] = [0] * array.ndim
        dense: Integer = array.itemsize
        for axis in sorted(range(array.ndim), key=lambda axis: abs(array.strides[axis])):
            if shape[axis] != 1:
                read = symbols.strides[axis]
                own = (
                    dense
                    if known_equal(read, dense)
                    else self._varying(read, f"{name}.stride{axis}")
                )
                strides[axis], dense = own, own * shape[axis]
        return Input(shape, array.dtype, tuple(strides), (), known, symbols)

    def array(self, x: Traced) -> Tracer:
        """The plan checks that a `Known` one is exactly an `ndarray`, of this dtype and rank."""
        if isinstance(x, Tracer):
            return x
        if not (isinstance(x, Known) and is_array(x)):
            unsupported(f"a `{type(getattr(x, 'value', x)).__name__}` in place of an array")
        if x not in self._inputs:
            self._inputs[x] = new_array(node := self._input(x))
            self._inputs[x].is_unnamed = False
            self.graph.inputs.append(node)
        return self._inputs[x]

    def integer(self, x: Traced) -> Integer:
        """For an index, a shift or an extent."""
        if type(x) is int or isinstance(x, Size):
            return x
        if not (isinstance(x, Known) and is_integer(x)) or abs(int(x.value)) > LARGEST_INTEGER:
            unsupported("an index that is no plain integer")
        if x.is_constant:
            return int(x.value)
        if x not in self._integers:
            plain = (
                x
                if self.objects.kind(x) is int
                else self.objects.computed("int({})", int(x.value), x)
            )
            self.graph.integers.append(
                (plain, symbol := self.graph.sizes.symbol(x.source, plain.value))
            )
            self._integers[x] = self._varying(symbol, self.objects.spelled(x))
        return self._integers[x]

    def option(self, x: Traced) -> object:
        """The plain value of an argument such as an axis, to which the plan is then tied."""
        x = self.objects.opened(x)
        if isinstance(x, tuple | list):
            return type(x)(map(self.option, x))
        if isinstance(x, Known):
            return self.objects.fixed(x)
        return (
            x
            if isinstance(x, int | str | type | np.dtype | None)
            else unsupported("an array as an option")
        )

    def dtype(self, x: Traced) -> np.dtype:
        dtype = checked_dtype(np.dtype(self.option(x)))  # type: ignore[call-overload]
        if dtype.type not in NUMBER_TYPES and not self.has_own_maths:
            unsupported(f"an array of dtype `{dtype}`")
        return dtype

    def number(self, x: Known, dtype: np.dtype) -> Number:
        """Converted in the guard function, where NumPy raises if it does not fit."""
        kind, objects = self.objects.kind(x), self.objects
        if (
            kind is int and dtype.char in "?efF"
        ):  # NumPy's functions convert a huge one in different ways.
            if abs(x.value) > LARGEST_INTEGER:
                unsupported("a huge integer")
            if not x.is_constant:
                objects.require(f"abs({x.source}) <= {LARGEST_INTEGER}")
        if dtype == np.float64 and kind in (int, bool):
            x = objects.called(float, x)  # The plan reads a `float` as it does a `float64`.
        elif kind is not dtype.type and (kind, dtype) != (float, np.float64):
            could_warn = objects.can_warn
            x = objects.called(dtype.type, x)
            objects.can_warn &= could_warn or dtype.kind in "fc" or kind not in (int, bool)
        return Number((), dtype, (), (), x)

    def constant(self, value: complex, dtype: np.dtype) -> Number:
        return self.number(self.objects.constant(value), dtype)

    def position(self, index: Node, n: Integer, axis: int) -> Operation:
        """What turns that index into an offset. NumPy is left to raise at a bad one."""
        return Operation("position", ("int64",) * 3, "int64", can_exit=True)

    def is_none(self, x: Traced) -> bool:
        return x is None or (isinstance(x, Known) and self.objects.kind(x) is type(None))
