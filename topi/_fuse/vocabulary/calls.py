"""Functions that Python runs between passes. A trial on zeros tells what they give."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._ops.results import overlaps
from ..access import Access
from ..errors import refuse
from ..nodes import Call, Node, order_of, shared_order
from ..proxy import StandIn, node_of, standing_for
from ..tape import Trace
from .views import as_array
from .writes import delivered


@dataclasses.dataclass(frozen=True)
class _Slot:
    """Where an array goes among a call's arguments."""

    place: int


def _template(trace: Trace, value: Any, nodes: list[Node]) -> tuple[Any, ...]:
    """A hashable form of an argument. Its arrays are added to `nodes`."""
    kind = type(value)
    if kind in (tuple, list):
        return kind, tuple([_template(trace, each, nodes) for each in value])
    if kind is dict:
        return kind, tuple([_template(trace, each, nodes) for each in value.items()])
    if kind is slice:
        return kind, tuple([(None, end) for end in (value.start, value.stop, value.step)])
    if kind is StandIn or (hasattr(kind, "__array__") and not isinstance(value, np.generic)):
        nodes.append(node_of(trace, value))
        return _Slot, len(nodes) - 1
    return None, value, repr(value)  # 0, 0.0, -0.0 and False are equal, but not the same.


def _filled(template: tuple[Any, ...], arrays: Any) -> Any:
    kind, content, *_ = template
    if kind is None or kind is _Slot:
        return arrays[content] if kind else content
    items = [_filled(each, arrays) for each in content]
    return slice(*items) if kind is slice else kind(items)


def _shapes(result: Any) -> Any:
    return list(map(np.shape, result)) if isinstance(result, tuple) else np.shape(result)


def _tried(function: Any, name: str, template: Any, nodes: tuple[Node, ...]) -> Node:
    def call(arrays: Any) -> Any:
        args, kwargs = _filled(template, arrays)
        return function(*args, **kwargs)

    with np.errstate(all="ignore"):
        example = call(zeros := [np.zeros(each.shape, each.dtype) for each in nodes])
    if isinstance(example, np.ndarray) and overlaps(example, *zeros):
        refuse(f"`{name}`, which gives a view here,")
    shapes, several = _shapes(example), isinstance(example, tuple)
    takes_tail = hasattr(function, "_takes_tail")

    @np.errstate(all="ignore")
    def run(*arrays: np.ndarray) -> Any:
        if _shapes(result := call(arrays)) != shapes:
            refuse(f"`{name}`, whose result's shape depends on an array's values,")
        return result

    known = takes_tail or all(shared_order([each]) == "C" for each in nodes)
    outlines = [_outline(each, known) for each in (example if several else [example])]
    shape, dtype, order, _ = ((), np.dtype(object), "C", 0) if several else outlines[0]
    container = getattr(example, "_make", tuple) if several else None
    return Call(
        shape, dtype, nodes, run, name, (container, tuple(outlines)), takes_tail, order=order
    )


def _outline(result: Any, is_order_known: bool) -> tuple[Any, ...]:
    array = np.asarray(result)
    order = order_of(Access(0, array.shape, array.strides, array.dtype))
    order = "C" if order == "-" or (order == "C" and is_order_known) else ""
    return array.shape, array.dtype, order, isinstance(result, np.ndarray)


def called(
    trace: Trace,
    function: Callable[..., Any],
    args: Any,
    kwargs: dict[str, Any],
    name: str = "",
    among: Node | None = None,
) -> Any:
    """It runs even if nothing uses its result, since it may have an error to raise.

    `among` is a node that its arguments must hold, or the trial would meet a stand-in again.
    """
    kwargs, nodes = dict(kwargs), []  # type: ignore[var-annotated]
    out, name = kwargs.pop("out", None), name or function.__name__
    if not (trace.takes_calls or hasattr(function, "_takes_tail")):
        refuse(f"`{name}`")
    kwargs.pop("overwrite_input", None)  # Other passes may need that input.
    template = _template(trace, (tuple(args), kwargs), nodes)
    if among and among not in nodes:
        refuse(f"`{name}` of a value that is in no tuple or list of its arguments")
    for labels in (each.labels for each in nodes if each.labels):
        if labels.library != "torch" and not among:
            labels.refuse(f"`{name}`")
    node: Any = trace.made(
        (function, template, *nodes),
        lambda: _tried(function, name, template, tuple(nodes)),
        is_effect=True,
    )
    container, outlines = node.outline
    if container is None:
        result = standing_for(trace, node)
        return delivered(as_array(result) if outlines[0][-1] else result, out)
    outs = out or [None] * len(outlines)
    results = [_picked(trace, node, k) for k in range(len(outlines))]  # Before any is written.
    return container([delivered(result, outs[k]) for k, result in enumerate(results)])


def _picked(trace: Trace, results: Any, k: int) -> Any:
    shape, dtype, order, _ = results.outline[1][k]
    own = shape, dtype, (results,), operator.itemgetter(k), f"result {k} of {results.name}"
    return standing_for(trace, trace.made((results, k), lambda: Call(*own, order=order)))
