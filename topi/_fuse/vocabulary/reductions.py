"""Reductions, as methods and as NumPy's functions."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import reference
from ..._args.axes import as_flag, reduced_axes
from ..._args.dtypes import as_dtype, is_computed
from ..._lang.reductions.aggregations import AGGREGATIONS, Aggregation
from ..._ops.reduce import skipping
from ..._ops.reduce.planning import as_axis, require_terms, result_shape
from ..._ops.reduce.statistics import plan_variance
from ..labels import Labels
from ..nodes import Call, Node, Reduce, shared_order
from ..proxy import StandIn, step, trace_of
from .calls import called
from .table import FUNCTIONS, methods, records
from .views import reshaped
from .writes import delivered


def _node(node: Node, aggregation: Aggregation, axis: Any, keepdims: bool, dtype: Any) -> Node:
    axes = reduced_axes(axis, len(node.shape))
    require_terms(aggregation, node.shape, axes)
    shape = result_shape(node.shape, axes, keepdims)
    is_c = shared_order([node]) == "C" or sum(n > 1 for n in shape) < 2
    labels = node.labels and node.labels.reduced(axes, len(node.shape), keepdims)
    facts: Any = {"order": "C" if is_c else "", "labels": labels}
    terms = aggregation.term_dtype(node.dtype, dtype) if is_computed(node.dtype) else None
    if terms is not None:
        return Reduce(
            shape, aggregation.result_dtype(terms), (node,), aggregation, axes, terms, **facts
        )
    options = {**aggregation.options, **({} if dtype is None else {"dtype": dtype})}

    def plain(data: np.ndarray) -> np.ndarray:
        return getattr(reference, aggregation.name)(data, axes, keepdims, **options)

    result = plain(np.ones((1,) * len(node.shape), node.dtype)).dtype
    return Call(shape, result, (node,), plain, f"{aggregation.name}, by NumPy", **facts)


def reduced(
    x: StandIn,
    aggregation: Aggregation,
    axis: Any,
    keepdims: Any,
    dtype: Any = None,
    out: Any = None,
) -> Any:
    options = aggregation, as_axis(axis), as_flag(keepdims, "keepdims"), as_dtype(dtype)
    return delivered(step(x, options, lambda: _node(x._node, *options)), out, "unsafe")


def _require_no_nan(found: np.ndarray, library: str, name: str) -> np.ndarray:
    if found:
        Labels(library).refuse(f"`{name}` over NaN")
    return found.copy()


def _recorder(function: Any) -> Callable[..., Any]:
    name = {"amin": "min", "amax": "max"}.get(function.__name__, function.__name__)
    skips, name = name.startswith("nan"), name.removeprefix("nan")
    _, *positional = inspect.signature(function).parameters

    def record(a: Any, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(positional, args, strict=False), **kwargs) if args else dict(kwargs)
        options = dict(given)
        axis, keepdims = options.pop("axis", None), options.pop("keepdims", False)
        dtype, out = options.pop("dtype", None), options.pop("out", None)
        ddof = options.pop("ddof", options.pop("correction", 0)) if name in ("var", "std") else 0
        if options or type(a) is not StandIn or (skips and name.startswith("arg")):
            return called(trace_of(a, *given.values()), function, (a,), given)
        if (labels := a._node.labels) and labels.skips_nan and not skips and a.dtype.kind in "fc":
            found = reduced(np.isnan(reshaped(a, a.shape)), AGGREGATIONS["any"], None, False)
            called(a._trace, _require_no_nan, (found, labels.library, name), {})
        if name in ("var", "std"):
            return plan_variance(name == "std", a, axis, keepdims, ddof, dtype, skips, out)[1]()
        if skips:
            return skipping(AGGREGATIONS[name], a, axis, keepdims, out, dtype)[1]()
        return reduced(a, AGGREGATIONS[name], axis, keepdims, dtype, out)

    return record


def _method(name: str) -> Callable[..., Any]:
    record = FUNCTIONS[getattr(np, name)]

    def method(x: StandIn, *args: Any, **kwargs: Any) -> Any:
        if labels := x._node.labels:
            labels.check_method(name, [*kwargs, *["axis"] * bool(args)], x.ndim)
        return record(x, *args, **kwargs)

    return method


_NAMES = "sum prod mean min max argmin argmax var std".split()
for _name in (*_NAMES, *(f"nan{each}" for each in _NAMES), "any", "all", "amin", "amax"):
    records(getattr(np, _name))(_recorder(getattr(np, _name)))
methods(reduced=reduced, **{name: _method(name) for name in (*_NAMES, "any", "all")})


@records(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return reshaped(a, a.shape).astype(bool, copy=False).sum(axis, keepdims=keepdims)


@records(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    is_vector = len(reduced_axes(axis, x.ndim)) == 1
    if x.dtype.kind not in "biufc" or not x.size or (ord is not None and not is_vector):
        return NotImplemented
    x = reshaped(x, x.shape)
    x = x if x.dtype.kind in "fc" else x.astype(float)
    if ord is None or ord == 2:
        squares = x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x
        return np.sqrt(squares.sum(axis, keepdims=keepdims))
    if ord in (1, np.inf, -np.inf):
        method = {1: "sum", np.inf: "max", -np.inf: "min"}[ord]
        return getattr(abs(x), method)(axis, keepdims=keepdims)
    return NotImplemented
