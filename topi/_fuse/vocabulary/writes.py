"""Writes. A temporary stays a plain value until a part of it is written, or it has a view."""

import functools
from typing import Any

import numpy as np

from ..._ops.map.functions import casting
from ..errors import refuse
from ..nodes import Map, Node, Store, Temporary, kept_order, view_of
from ..rewrite import copy_of
from ..proxy import NUMBER_TYPES, StandIn, is_scalar, lifted, mapped, node_of, step
from .table import records
from .views import as_array, broadcast_to, reshaped, snapshot


def _require_writable(target: Any) -> None:
    if type(target) is not StandIn:
        refuse(
            "Writing to an array that is no argument",
            "Pass it as one, or make it with `empty_like`",
        )
    if is_scalar(target):
        raise TypeError("a NumPy scalar cannot be written to")
    if hasattr(target, "_array"):
        if target._node.labels:
            refuse("Writing to another library's array", "Return the values, and pass it as `out=`")
        writable = target._array.flags.writeable
    else:
        access = target._node.access
        writable = all(n < 2 or s for n, s in zip(access.shape, access.strides, strict=True))
    for each in target._trace.unsure:
        both = hasattr(each, "_array") and hasattr(target, "_array")
        if each is getattr(target, "_base", target) or (
            both and np.may_share_memory(each._array, target._array)
        ):
            refuse("Writing to what NumPy might or might not have copied", "`copy` it first")
    if not writable and target.size:
        raise ValueError("assignment destination is read-only")


def store(trace: Any, targets: list[Node], values: list[Node]) -> None:
    nodes = (*targets, *values)
    trace.made((Store, *nodes), lambda: Store((), targets[0].dtype, nodes))


def _put_in_memory(base: StandIn) -> None:
    """Give a temporary and its views memory of their own."""
    trace, value = base._trace, base._node
    facts: Any = {"order": value.order, "labels": value.labels}
    base._node = trace.made(
        (Temporary, value), lambda: Temporary(value.shape, value.dtype, (), **facts)
    )
    store(trace, [base._node], [value])
    for view in trace.views:
        if view._base is base:
            own = view._node
            make = functools.partial(view_of, base._node, own.access, own.labels)
            view._node = trace.made((own, base._node), make)


def _fitted(value: Any, target: StandIn) -> Any:
    """As a stand-in of the target's dtype, which broadcasts to it."""
    if (
        type(value) not in (StandIn, target.dtype.type)
        and not isinstance(value, np.ndarray)
        and not np.ndim(value)
    ):
        cell = np.empty((), target.dtype)
        cell[()] = value  # NumPy's own rules, and its errors.
        value = cell[()] if type(cell[()]) in NUMBER_TYPES else cell
    if type(value) in NUMBER_TYPES:
        return mapped(target._trace, casting(target.dtype), value)
    if type(value) in (list, tuple):
        value = np.array(value, target.dtype)
    value = lifted(target._trace, value)
    if value.shape != target.shape:
        if (extra := value.ndim - target.ndim) > 0 and set(value.shape[:extra]) == {1}:
            value = reshaped(value, value.shape[extra:])
        pairs = zip(value.shape[::-1], target.shape[::-1], strict=False)
        if value.ndim > target.ndim or any(n not in (1, m) for n, m in pairs):
            raise ValueError(f"could not broadcast shape {value.shape} into shape {target.shape}")
    if value.dtype == target.dtype:
        return value
    return mapped(target._trace, casting(target.dtype), value)


def assign(target: Any, value: Any) -> Any:
    """`target[...] = value`."""
    _require_writable(target)
    value, trace = _fitted(value, target), target._trace
    base = getattr(target, "_base", target)
    if not hasattr(target, "_array") and type(base._node) is not Temporary:
        if base is target and not any(view._base is base for view in trace.views):
            target._node = _in_place_of(target._node, value)
            return target
        _put_in_memory(base)
    if value._node is not target._node:
        store(trace, [target._node], [value._node])
        if hasattr(target, "_array"):
            trace.written(target._array)
    return target


def _in_place_of(old: Node, value: StandIn) -> Node:
    """The value, with the shape and layout of the one that it overwrites."""
    new = value._node
    if type(new) is Map and (new.shape, new.order, new.labels) == (
        old.shape,
        old.order,
        old.labels,
    ):
        return new
    whole = value if new.shape == old.shape else broadcast_to(value, old.shape)

    def make() -> Node:
        copy = copy_of(whole._node, old.order)
        copy.labels = old.labels
        return copy

    return step(whole, ("over", old), make)._node


def assign_result(target: Any, value: StandIn, casting: Any = "same_kind") -> Any:
    """As `out=` of a ufunc does."""
    _require_writable(target)
    if not np.can_cast(value.dtype, target.dtype, casting):
        raise TypeError(f"a result of dtype {value.dtype} cannot be written to {target.dtype}")
    if value.ndim > target.ndim:
        raise ValueError(f"a result of shape {value.shape} does not fit shape {target.shape}")
    return assign(target, value)


def delivered(value: Any, out: Any, casting: str = "same_kind") -> Any:
    if out is None:
        return value
    if out.shape != value.shape:
        raise ValueError(f"out has shape {out.shape}; the result has shape {value.shape}")
    return assign_result(out, value, casting)


def assign_where(target: Any, mask: Any, value: Any) -> Any:
    _require_writable(target)
    return assign(target, np.where(mask, _fitted(value, target), target))


@records(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    _require_writable(dst)
    example = src if type(src) in NUMBER_TYPES else np.empty(0, node_of(dst._trace, src).dtype)
    np.copyto(np.empty(0, dst.dtype), example, casting)
    assign(dst, src) if where is True else assign_where(dst, where, src)


@records(np.empty_like)
def empty_like(
    prototype: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    **_: Any,
) -> Any:
    dtype = prototype.dtype if dtype is None else np.dtype(dtype)
    own = prototype.shape if shape is None else np.broadcast_shapes(shape)
    kept = kept_order(prototype._node) if shape is None else ""
    order = "C" if sum(n > 1 for n in own) < 2 else {"C": "C", "F": "F", "K": kept}.get(order, "")
    key = Temporary, own, dtype, order
    return as_array(step(prototype, key, lambda: Temporary(own, dtype, (), order=order)))


def _filled(blank: Any, value: Any) -> Any:
    """As a value, which needs no memory."""
    return as_array(snapshot(broadcast_to(_fitted(value, blank), blank.shape), blank._node.order))


@records(np.zeros_like)
def zeros_like(a: Any, *args: Any, **kwargs: Any) -> Any:
    blank = empty_like(a, *args, **kwargs)
    return _filled(blank, np.zeros((), blank.dtype)[()])


@records(np.ones_like)
def ones_like(a: Any, *args: Any, **kwargs: Any) -> Any:
    return full_like(a, 1, *args, **kwargs)


@records(np.full_like)
def full_like(a: Any, fill_value: Any, *args: Any, **kwargs: Any) -> Any:
    blank = empty_like(a, *args, **kwargs)
    is_number = type(fill_value) in NUMBER_TYPES
    return _filled(blank, np.full((), fill_value, blank.dtype)[()] if is_number else fill_value)
