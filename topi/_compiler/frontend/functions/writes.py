"""Writes, copies, and arrays that are made like another.

An array that the region makes stays a plain value until a part of it is written.
"""

import numpy as np

from ...errors import unsupported
from ...guards.objects import Known, is_number
from ...guards.sizes import Integer
from ...ir.indexing import Coordinate
from ...ir.layout import common_shape, copy_order, dense_strides
from ...ir.loops import place_of
from ...ir.nodes import Input, Node, Store, Temporary, viewed
from ...ir.overlap import places_overlap
from ..trace import Trace, Traced, Tracer, new_array
from .operations import cast, copied
from .table import means


def _require_distinct_elements(target: Node) -> None:
    reach: Integer = target.dtype.itemsize
    for axis in reversed(copy_order(target.strides)):
        if target.shape[axis] != 1:
            if not abs(target.strides[axis]) >= reach:
                unsupported("a write to an array that overlaps itself")
            reach += abs(target.strides[axis]) * (target.shape[axis] - 1)


def _fitted(value: Node, target: Tracer) -> Node:
    """Leading axes of one element are dropped."""
    if (extra := len(value.shape) - target.ndim) > 0 and all(n == 1 for n in value.shape[:extra]):
        kept = (
            Coordinate(0) if n == 1 else Coordinate(0, k, 1)
            for k, n in enumerate(value.shape, -extra)
        )
        value = viewed(value, value.shape[extra:], tuple(kept))
    if common_shape([value.shape, target.shape]) != target.shape:
        raise ValueError("the value does not fit the target")
    return value


def assign(trace: Trace, target: Tracer, value: Node) -> None:
    """`target[...] = value`."""
    storage, old = target.storage, target.storage.node
    if target.is_scalar:
        raise TypeError("a scalar cannot be written to")
    # NumPy copies such a line element by element, in an order that then shows.
    is_uneven = target.ndim == 1 and value.shape and value.strides[-1] != target.node.strides[0]
    is_uneven = is_uneven and not trace.has_own_maths
    if is_uneven and places_overlap(place_of(value), place_of(target.node)) != "apart":
        unsupported("a copy between overlapping lines of different strides")
    value = cast(trace, _fitted(value, target), target.dtype)
    if isinstance(old, Input):
        if not old.known.value.flags.writeable:
            raise ValueError("the target is read-only")
        _require_distinct_elements(old)
    elif not isinstance(old, Temporary):
        if not target.window:
            storage.node = copied(trace, value, old.shape, old.strides)
            return
        storage.node = Temporary(old.shape, old.dtype, old.strides, ())
        trace.add(Store((), old.dtype, (), (storage.node, old)))
    trace.add(Store((), target.dtype, (), (target.node, value)))


def stored_value(trace: Trace, value: Traced, dtype: np.dtype) -> Node:
    """What is assigned to an array of this dtype."""
    if not is_number(value):
        source = trace.array(value)
        if not source.shape and dtype.kind in "iu" and not np.can_cast(source.dtype, dtype):
            unsupported("a write of a scalar that may not fit")  # NumPy raises where it does not.
        return source.node
    kind = trace.objects.kind(value)
    if np.dtype(kind).kind == "c" and dtype.kind != "c":
        unsupported("a write of a complex number to real ones")
    if dtype.kind in "iu" and kind not in (int, bool, dtype.type):
        value = trace.objects.called(int, value)  # So that it cannot wrap round.
    return trace.number(value, dtype)


@means(np.ndarray.fill)
def fill(trace: Trace, a: Traced, value: Traced, /) -> Known:
    if not is_number(value):
        unsupported("`fill` with an array")
    assign(trace, target := trace.array(a), stored_value(trace, value, target.dtype))
    return trace.objects.constant(None)


def _like(trace: Trace, a: Traced, dtype: Traced = None, order: Traced = "K") -> Temporary:
    x = trace.array(a)
    own = x.dtype if trace.is_none(dtype) else trace.dtype(dtype)
    orders = {"K": copy_order(x.node.strides), "C": None, "F": tuple(range(x.ndim))[::-1]}
    strides = dense_strides(x.shape, own.itemsize, orders[str(trace.option(order))])
    return Temporary(x.shape, own, strides, ())


def _blank(trace: Trace, a: Traced, dtype: Traced, shape: Traced) -> Temporary:
    like = _like(trace, a, dtype)
    if trace.is_none(shape):
        return like
    given = trace.option(shape)
    extents = tuple(given) if isinstance(given, tuple | list) else (given,)
    if not all(type(n) is int and n > 0 for n in extents):
        unsupported("this shape")
    # With as many axes, NumPy keeps their order. Where some have one element, it is not known.
    if len(extents) == len(like.shape) > 1 and any(n == 1 for n in like.shape):
        unsupported("a new shape for an array whose order is unsure")
    order = copy_order(trace.array(a).node.strides) if len(extents) == len(like.shape) else None
    return Temporary(extents, like.dtype, dense_strides(extents, like.dtype.itemsize, order), ())


def _filled(trace: Trace, blank: Node, value: Node) -> Tracer:
    return new_array(copied(trace, value, blank.shape, blank.strides), is_array=True)


@means(np.copy)
def copy(trace: Trace, a: Traced, order: Traced = "K") -> Tracer:
    return _filled(trace, _like(trace, a, None, order), trace.array(a).node)


@means(np.ndarray.copy)
def copy_method(trace: Trace, a: Traced, order: Traced = "C") -> Tracer:
    (result := copy(trace, a, order)).is_array = not trace.array(a).is_scalar
    return result


@means(np.empty_like)
def empty_like(
    trace: Trace, prototype: Traced, /, dtype: Traced = None, *, shape: Traced = None
) -> Tracer:
    return new_array(_blank(trace, prototype, dtype, shape), is_array=True)


@means(np.zeros_like)
def zeros_like(trace: Trace, a: Traced, dtype: Traced = None, *, shape: Traced = None) -> Tracer:
    return _filled(trace, blank := _blank(trace, a, dtype, shape), trace.constant(0, blank.dtype))


@means(np.ones_like)
def ones_like(trace: Trace, a: Traced, dtype: Traced = None, *, shape: Traced = None) -> Tracer:
    return _filled(trace, blank := _blank(trace, a, dtype, shape), trace.constant(1, blank.dtype))


@means(np.full_like)
def full_like(
    trace: Trace, a: Traced, fill_value: Traced, dtype: Traced = None, *, shape: Traced = None
) -> Tracer:
    if not is_number(fill_value):
        unsupported("`full_like` with an array")
    blank = _blank(trace, a, dtype, shape)
    return _filled(trace, blank, stored_value(trace, fill_value, blank.dtype))
