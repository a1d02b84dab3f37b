"""`x[...]`, read and written: basic subscripts, masks, and gathers of points."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from ...errors import unsupported
from ...guards.objects import Known, is_integer
from ...guards.sizes import Integer
from ...ir.layout import common_shape, dense_strides, iteration_order
from ...ir.nodes import Lookup, Node, Number, Operation
from ..trace import Trace, Traced, Tracer, is_array, new_array
from .operations import cast, computed, mapped, selected, snapshot
from .selections import Selection, selection_of, shared_mask
from .table import means
from .views import Item, indexed
from .writes import assign, stored_value

_INDEX = np.dtype(np.int64)


def _items(trace: Trace, index: Traced) -> tuple[Traced, ...]:
    opened = trace.objects.opened(index)
    return tuple(map(trace.objects.opened, opened)) if type(opened) is tuple else (opened,)


def _is_dots(trace: Trace, item: Traced) -> bool:
    return isinstance(item, Known) and item.value is ... and trace.objects.same(item) is ...


def _basic_view(trace: Trace, x: Tracer, items: Sequence[Traced]) -> Tracer:
    def bound(part: Traced) -> Integer | None:
        return None if trace.is_none(part) else trace.integer(part)

    def plain(item: Traced) -> Item:
        return (
            slice(*map(bound, (item.start, item.stop, item.step)))
            if isinstance(item, slice)
            else bound(item)
        )

    dots = [k for k, item in enumerate(items) if _is_dots(trace, item)]
    own = [plain(item) for k, item in enumerate(items) if k not in dots[:1]]
    if dots:
        own[dots[0] : dots[0]] = [slice(None)] * (x.ndim - sum(item is not None for item in own))
    return indexed(x, own)


def _mask(trace: Trace, items: Sequence[Traced]) -> Tracer | None:
    is_mask = len(items) == 1 and is_array(items[0]) and trace.array(items[0]).dtype == bool
    return trace.array(items[0]) if is_mask else None


def _gathered(trace: Trace, x: Tracer, items: Sequence[Traced]) -> Tracer:
    """NumPy copies whole rows as quickly as a kernel would, so only points are looked up."""
    if len(items) != x.ndim or not all(is_array(item) or is_integer(item) for item in items):
        unsupported("a subscript by an array beside a slice")
    table = indexed(x, [slice(None) if is_array(item) else trace.integer(item) for item in items])
    indices = [trace.array(item).node for item in items if is_array(item)]
    shape = common_shape([each.shape for each in indices])
    orders = [iteration_order(len(each.shape), [each.strides]) for each in indices]
    if any(each.dtype.kind not in "iu" for each in indices) or any(
        list(o) != sorted(o) for o in orders
    ):
        unsupported("indices that are not integers in C order")
    position = Operation("position", ("int64",) * 3, "int64", can_exit=True)

    def term(index: Node, n: Integer, stride: Integer) -> Node:
        sizes = (Number((), _INDEX, (), (), size) for size in (n, stride))
        return mapped(trace, position, cast(trace, index, _INDEX), *sizes)

    terms = list(map(term, indices, table.shape, table.node.strides))
    offsets = functools.reduce(functools.partial(computed, trace, "add"), terms)
    strides = dense_strides(shape, x.dtype.itemsize)
    return new_array(trace.add(Lookup(shape, x.dtype, strides, (table.node, offsets))))


def _known_element(trace: Trace, array: Known, indices: Sequence[Known]) -> Known:
    """The guard function reads it, so that it is a number like any other."""
    for each in (array, *indices):
        trace.objects.kind(each)
    element, places = (
        array.value[tuple(each.value for each in indices)],
        ", ".join(["{}"] * len(indices)),
    )
    return trace.objects.computed(f"{{}}[{places or '()'}]", element, array, *indices)


@means(operator.getitem)
def read(trace: Trace, a: Traced, index: Traced) -> Traced:
    items = _items(trace, index)
    is_element = all(map(is_integer, items))
    if is_element and isinstance(a, Known) and len(items) == a.value.ndim and not trace.has_written:
        return _known_element(trace, a, [item for item in items if isinstance(item, Known)])
    x = trace.array(a)
    if mask := _mask(trace, items):
        return selection_of(trace, x, mask)
    if any(map(is_array, items)):
        return _gathered(trace, x, items)
    view = _basic_view(trace, x, items)
    return new_array(snapshot(trace, view.node)) if is_element and not view.shape else view


@means(np.take, np.ndarray.take)
def take(trace: Trace, a: Traced, indices: Traced) -> Tracer:
    if not is_array(indices) or trace.array(indices).dtype == np.uint64:
        unsupported("these indices")
    return _gathered(trace, trace.array(a), [indices])


@means(operator.setitem, takes_selections=True)
def write(trace: Trace, a: Traced, index: Traced, value: Traced) -> None:
    x, items = trace.array(a), _items(trace, index)
    if mask := _mask(trace, items):
        old = selection_of(trace, x, mask)
        shared_mask(trace, [old, value])
        if isinstance(value, Selection):
            new: Node = selected(trace, old.mask, value.whole, trace.constant(0, value.whole.dtype))
            new = value.whole if value.whole.dtype == x.dtype else new
        elif (new := stored_value(trace, value, x.dtype)).dtype != x.dtype:
            unsupported("a write by a mask that converts a scalar")
        assign(trace, x, selected(trace, old.mask, cast(trace, new, x.dtype), old.whole))
        return
    if any(map(is_array, items)):
        unsupported("a write at an array of indices")
    target, new = _basic_view(trace, x, items), stored_value(trace, value, x.dtype)
    if not target.shape and new.shape:
        unsupported("an array that is assigned to an element")
    assign(trace, target, new)
