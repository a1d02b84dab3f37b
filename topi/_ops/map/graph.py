"""Graphs of array values, and the expressions that compute parts of them."""

import dataclasses
import itertools
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._args.axes import common_shape
from ..._args.folding import Described, Shape
from ..._lang.maths.expression import Expression, Step
from .functions import Dtypes, Function

_serials = itertools.count()


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class Node:
    """A value. Its subclass says where it comes from."""

    shape: Shape
    dtype: np.dtype
    arguments: tuple["Node", ...]
    serial: int = dataclasses.field(init=False, default_factory=_serials.__next__)


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class Given(Node):
    place: int  # Among the call's arrays.
    strides: Shape


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class Number(Node):
    place: int  # Among the call's numbers.


@dataclasses.dataclass(eq=False, repr=False, slots=True)
class Applied(Node):
    function: Function
    dtypes: Dtypes


def given(array: Described, place: int) -> Given:
    return Given(array.shape, array.dtype, (), place, array.strides)


def applied(function: Function, arguments: Sequence[Node], dtypes: Dtypes) -> Applied:
    shape = common_shape([each.shape for each in arguments])
    return Applied(shape, dtypes[-1], tuple(arguments), function, dtypes)


def in_order(results: Iterable[Node], stored: Container[Node] = ()) -> list[Node]:
    """The nodes that `results` need, each after its arguments. Those of `stored` need none."""
    found, waiting = set(), list(results)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += () if node in stored else node.arguments
    return sorted(found, key=lambda node: node.serial)


class Lowered(NamedTuple):
    expression: Expression
    arrays: list[Node]
    numbers: list[tuple[list[int], np.dtype]]  # The places of each list of numbers.


def lower(results: Sequence[Node], stored: Container[Node] = ()) -> Lowered:
    """An expression of `Given` and `stored` nodes, with each repeated step computed once."""
    nodes = in_order(results, stored)
    arrays = [node for node in nodes if node in stored or isinstance(node, Given)]
    lists: dict[str, list[int]] = {}
    steps: dict[Step, int] = {}
    places: dict[Node, int] = {}

    def step(operation: str, dtype: np.dtype, *arguments: Any) -> int:
        return steps.setdefault(Step(operation, dtype.name, arguments), len(steps))

    def as_dtype(node: Node, dtype: np.dtype) -> int:
        return places[node] if node.dtype == dtype else step("cast", dtype, places[node])

    for k, node in enumerate(arrays):
        places[node] = step("read", node.dtype, k, None)
    for node in nodes:
        if isinstance(node, Number):
            (own := lists.setdefault(node.dtype.name, [])).append(node.place)
            operand = len(arrays) + list(lists).index(node.dtype.name)
            places[node] = step("read", node.dtype, operand, len(own) - 1)
        elif isinstance(node, Applied) and node not in places:
            inputs = map(as_dtype, node.arguments, node.dtypes)
            places[node] = step(node.function.name, node.dtype, *inputs)
    elements = tuple(node.dtype.name for node in arrays)
    expression = Expression(elements, tuple(lists), tuple(steps), tuple(places[n] for n in results))
    return Lowered(expression, arrays, [(own, np.dtype(name)) for name, own in lists.items()])
