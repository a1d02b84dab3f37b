"""Functions that move elements. They are concatenations of views, which a pass reads in place."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..._args.dtypes import is_computed
from ..nodes import Concatenate, Node, kept_order
from ..proxy import NUMBER_TYPES, StandIn, lifted, standing_for, trace_of
from .calls import called
from .table import records
from .views import as_array, broadcast_to, expand_dims, ravel, reshaped, snapshot
from .writes import delivered, full_like


def _plain(trace: Any, x: Any) -> Any:
    """With no labels, as NumPy's functions see it."""
    x = lifted(trace, x)
    return reshaped(x, x.shape) if x._node.labels else x


def _along(x: Any, axis: int, start: Any, stop: Any = None, step: Any = None) -> Any:
    return x[(*[slice(None)] * axis, slice(start, stop, step))]


def _node(parts: tuple[Node, ...], axis: int) -> Node:
    others = {(*part.shape[:axis], *part.shape[axis + 1 :], len(part.shape)) for part in parts}
    if len(others) > 1:
        shapes = ", ".join(str(part.shape) for part in parts)
        raise ValueError(f"shapes {shapes} cannot be joined along axis {axis}")
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    # NumPy goes by the strides of every part that is not flat.
    is_c = all(part.order == "C" or sum(n > 1 for n in part.shape) < 2 for part in parts)
    return Concatenate(tuple(shape), parts[0].dtype, parts, axis, order="C" if is_c else "")


@records(np.concatenate)
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    trace = trace_of(*(arrays := list(arrays)), out)
    parts = [_plain(trace, each) for each in arrays]
    if axis is None:
        parts, axis = list(map(ravel, parts)), 0
    examples = [np.empty(0, part.dtype) for part in parts]
    own = np.concatenate(examples, dtype=dtype if out is None else out.dtype, casting=casting).dtype
    if not is_computed(own):
        return called(
            trace, np.concatenate, (parts, axis), {"dtype": own, "casting": casting, "out": out}
        )
    if not all(part.ndim for part in parts):
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = normalize_axis_index(axis, parts[0].ndim)
    nodes = tuple([part.astype(own, copy=False)._node for part in parts])
    node = trace.made((Concatenate, axis, *nodes), lambda: _node(nodes, axis))
    return delivered(standing_for(trace, node), out)


@records(np.stack)
def stack(arrays: Any, axis: int = 0, out: Any = None, **options: Any) -> Any:
    trace = trace_of(*(arrays := list(arrays)), out)
    parts = [lifted(trace, each) for each in arrays]
    if len({part.shape for part in parts}) > 1:
        raise ValueError("all input arrays must have the same shape")
    return concatenate([expand_dims(part, axis) for part in parts], axis, out, **options)


def _at_least(arrays: Any, rank: int) -> list[Any]:
    trace = trace_of(*(arrays := list(arrays)))
    parts = [lifted(trace, each) for each in arrays]
    return [reshaped(x, (*[1] * (rank - x.ndim), *x.shape)) if x.ndim < rank else x for x in parts]


@records(np.vstack)
def vstack(tup: Any, **options: Any) -> Any:
    return concatenate(_at_least(tup, 2), 0, **options)


@records(np.hstack)
def hstack(tup: Any, **options: Any) -> Any:
    parts = _at_least(tup, 1)
    return concatenate(parts, int(parts[0].ndim > 1), **options)


@records(np.column_stack)
def column_stack(tup: Any) -> Any:
    return concatenate([x[:, None] if x.ndim < 2 else x for x in _at_least(tup, 1)], 1)


@records(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if type(a) is not StandIn or type(shift) is StandIn:
        return NotImplemented
    if axis is None:
        return reshaped(roll(ravel(_plain(a._trace, a)), shift, 0), a.shape)
    result = x = _plain(a._trace, a)
    for by, k in np.broadcast(shift, normalize_axis_tuple(axis, a.ndim, allow_duplicate=True)):
        if a.size and (cut := -int(by) % a.shape[k]):
            result = concatenate([_along(result, k, cut), _along(result, k, 0, cut)], int(k))
    return as_array(snapshot(result, kept_order(x._node)))


def _margins(x: Any, axis: int, before: int, after: int, mode: str, values: Any) -> tuple[Any, Any]:
    n, sides = x.shape[axis], ((*x.shape[:axis], m, *x.shape[axis + 1 :]) for m in (before, after))
    if mode == "constant":
        return tuple(
            full_like(x, value, None, "C", shape=own)
            for value, own in zip(values, sides, strict=True)
        )  # type: ignore[return-value]
    if mode == "edge":
        return tuple(map(broadcast_to, (_along(x, axis, 0, 1), _along(x, axis, n - 1)), sides))  # type: ignore[return-value]
    if mode == "wrap":
        return _along(x, axis, n - before), _along(x, axis, 0, after)
    mirrored, skip = _along(x, axis, None, None, -1), int(mode == "reflect")
    return _along(mirrored, axis, n - skip - before, n - skip), _along(
        mirrored, axis, skip, skip + after
    )


@records(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    values = options.get("constant_values", 0)
    known = (
        mode in ("constant", "edge", "wrap", "reflect", "symmetric") and type(pad_width) is not dict
    )
    plain = options.keys() <= ({"constant_values"} if mode == "constant" else set())
    if not (known and plain and type(array) is StandIn and array.size and array.ndim):
        return NotImplemented
    widths = np.broadcast_to(pad_width, (array.ndim, 2))
    copied = widths.max(1) < array.shape if mode not in ("constant", "edge") else True
    if (
        type(values) not in NUMBER_TYPES
        or widths.dtype.kind != "i"
        or widths.min() < 0
        or not np.all(copied)
    ):
        return NotImplemented
    cell = np.pad(np.empty(0, array.dtype), (1, 0), constant_values=values)[0]
    result = x = _plain(array._trace, array)
    for axis, (before, after) in enumerate(widths.tolist()):
        if before or after:
            first, last = _margins(result, axis, before, after, mode, (cell, cell))
            result = concatenate([first, result, last], axis)
    return snapshot(result, "C" if kept_order(x._node) == "C" else "")


@records(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, **ends: Any) -> Any:
    trace = trace_of(a, *ends.values())
    if n == 0 or n < 0 or not np.ndim(a):
        return a if n == 0 else NotImplemented
    x = _plain(trace, a)
    axis = normalize_axis_index(axis, x.ndim)
    if ends:
        flat = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = {name: _plain(trace, each) for name, each in ends.items()}
        parts = {name: p if p.ndim else broadcast_to(p, flat) for name, p in parts.items()}
        every = parts.get("prepend"), x, parts.get("append")
        x = concatenate([each for each in every if each is not None], axis)
    for _ in range(n):
        later, earlier = _along(x, axis, 1), _along(x, axis, 0, -1)
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x


@records(np.gradient)
def gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    uniform = type(f) is StandIn and all(type(each) in (int, float) for each in spacings)
    if not uniform or edge_order != 1 or f.dtype.kind not in "iufc":
        return NotImplemented
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if len(spacings) not in (0, 1, len(axes)) or any(f.shape[k] < 2 for k in axes):
        return NotImplemented
    x, results = _plain(f._trace, f), []
    x = x if x.dtype.kind in "fc" else x.astype(float)
    for k, dx in zip(axes, (spacings or (1.0,)) * len(axes), strict=False):
        first = (_along(x, k, 1, 2) - _along(x, k, 0, 1)) / dx
        inner = (_along(x, k, 2) - _along(x, k, 0, -2)) / (2.0 * dx)
        last = (_along(x, k, -1) - _along(x, k, -2, -1)) / dx
        results.append(concatenate([first, inner, last], k))
    return results[0] if len(axes) == 1 else tuple(results)


@records(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    a, b = (ravel(_plain(trace_of(a, b, out), each)) for each in (a, b))
    return np.multiply(a[:, None], b[None, :], out=out)
