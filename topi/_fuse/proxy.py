"""What a fused function gets in place of an array. `vocabulary` gives it most of its methods."""

import math
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from .._args.axes import common_shape
from .._args.promotion import WEAK
from .._ops.map import functions
from .._ops.map.functions import COMPARISONS, POWER, Function
from .._ops.map.planning import Deferred
from .errors import refuse
from .labels import aligned, labels_of
from .nodes import Call, Map, Node, Number, shared_order
from .tape import Trace

NUMBER_TYPES = frozenset([*WEAK, bool, *(np.dtype(code).type for code in "?bBhHiIlLqQefdFD")])

_FITS_ALL = range(128)
_new = object.__new__


class StandIn(Deferred):
    """It records what is done to it.

    An argument, or a view of one, has its `_array`. A view of a temporary has its `_base`, the
    stand-in for the whole. One with neither and no axes is a NumPy scalar, which cannot change.
    """

    __slots__ = ("__weakref__", "_array", "_base", "_node", "_trace")
    _array: np.ndarray
    _base: "StandIn"
    _node: Node
    _trace: Trace

    shape = property(lambda self: self._node.shape)
    dtype = property(lambda self: self._node.dtype)
    ndim = property(lambda self: len(self._node.shape))
    size = property(lambda self: math.prod(self._node.shape))
    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self._node.nbytes)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` takes the branch that it would for the array."""
        return self.dtype.type if is_scalar(self) else np.ndarray

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<stand-in for an array of shape {self.shape} and dtype {self.dtype}>"


def is_scalar(x: StandIn) -> bool:
    return not (x._node.shape or hasattr(x, "_array") or hasattr(x, "_base"))


def standing_for(trace: Trace, node: Node) -> Any:
    result = _new(StandIn)
    result._trace, result._node = trace, node
    if trace.stand_ins is not None:
        trace.stand_ins.append(weakref.ref(result))
    return result


def for_argument(trace: Trace, array: np.ndarray, labels: Any = None, parent: Any = None) -> Any:
    """With a `parent`, the array is a view of that stand-in's."""
    if parent is None:
        trace.arguments.append(len(trace.arrays))
    else:
        trace.parents[len(trace.arrays)] = parent._node.place
    result = _new(StandIn)
    state = trace.state.following.get((array.shape, array.strides, array.dtype))
    if state and not labels:  # `given`, spelled out.
        trace.state, result._node = state, state.node
        trace.arrays.append(array)
    else:
        result._node = trace.given(array, labels)
    result._trace, result._array = trace, array
    return result


def node_of(trace: Trace, value: Any) -> Node:
    if type(value) is not StandIn:
        labels = None if type(value) is np.ndarray else labels_of(value, trace.indexes)
        return trace.captured(value, labels)
    if value._trace is not trace:
        refuse("A value from another call of a fused function", "Pass it as an argument")
    return value._node


def trace_of(*values: Any) -> Trace:
    return next(each._trace for each in values if type(each) is StandIn)


def lifted(trace: Trace, value: Any) -> Any:
    """A stand-in for anything that NumPy takes as an array."""
    node = node_of(trace, value)
    if type(value) is not StandIn:
        value = standing_for(trace, node)
        value._array = trace.arrays[-1]
    return value


def step(x: StandIn, key: Hashable, make: Callable[[], Node]) -> Any:
    """A stand-in for a new value that is made from `x`."""
    return standing_for(x._trace, x._trace.made((x._node, key), make))


def mapped(trace: Trace, function: Function, *arguments: Any) -> Any:
    if function in COMPARISONS:
        arguments = tuple(map(functions.comparable, arguments, arguments[::-1]))
    key: list[Any] = [function]
    numbers = []
    for each in arguments:
        if type(each) is StandIn and each._trace is trace:
            key.append(each._node)
        elif type(each) in NUMBER_TYPES:
            numbers.append(each)
            key.append(type(each))
        else:
            key.append(node_of(trace, each))
    if state := trace.state.following.get(form := tuple(key)):  # `made`, spelled out.
        trace.state, node = state, state.node
        trace.numbers += numbers
    else:
        node = trace.made(form, lambda: _map_node(trace, *form), numbers)
    for each, own in zip(arguments, node.arguments, strict=True) if numbers else ():
        if type(each) is int and each not in _FITS_ALL:
            np.array(each, own.dtype)  # So that an overflow is raised at its own statement.
    if function is POWER and node.dtype.kind == "i" and type(arguments[1]) in NUMBER_TYPES:
        np.power(1, arguments[1])  # It refuses a negative exponent.
    return standing_for(trace, node)


def _kind(argument: Any) -> Any:
    if isinstance(argument, Node):
        return (argument.dtype,)
    return argument.__name__ if argument in WEAK else (np.dtype(argument),)


def _map_node(trace: Trace, function: Function, *given: Any) -> Node:
    """Each of `given` is a node, or a number's type."""
    dtypes, numbers = function.dtypes(tuple(map(_kind, given))), iter(range(len(given)))
    arguments = tuple(
        each if isinstance(each, Node) else trace.number(dtype, next(numbers))
        for each, dtype in zip(given, dtypes, strict=False)
    )
    own = common_shape([each.shape for each in arguments]), dtypes[-1], arguments
    labels = [] if function is functions.WHERE else [each.labels for each in arguments]
    facts: Any = {"order": shared_order(arguments), "labels": aligned(labels)}
    # An integer takes no negative power, and NumPy is left to find one in an array.
    can_fail = function is POWER and dtypes[-1].kind == "i" and type(arguments[1]) is not Number
    if can_fail or not function.is_compiled([each.dtype for each in arguments], dtypes):
        return Call(*own, function.plain, f"{function.name}, by NumPy", **facts)
    return Map(*own, function, dtypes, **facts)


def quick_operators(function: Function, slow: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """An operator's method and its reflected form: `mapped`, spelled out for steps seen before."""
    small = () if function in COMPARISONS else _FITS_ALL

    def forward(self: StandIn, other: Any) -> Any:
        trace, kind = self._trace, type(other)
        if kind is StandIn and other._trace is trace:
            state = trace.state.following.get((function, self._node, other._node))
        elif (kind is float or (kind is int and other in small)) and (
            state := trace.state.following.get((function, self._node, kind))
        ):
            trace.numbers.append(other)
        else:
            state = None
        if state is None:
            return slow(self, other)
        result = _new(StandIn)
        trace.state, result._trace, result._node = state, trace, state.node
        return result

    def reflected(self: StandIn, other: Any) -> Any:
        trace, kind = self._trace, type(other)
        if not (kind is float or (kind is int and other in small)) or not (
            state := trace.state.following.get((function, kind, self._node))
        ):
            return slow(other, self)
        trace.numbers.append(other)
        result = _new(StandIn)
        trace.state, result._trace, result._node = state, trace, state.node
        return result

    return forward, reflected
