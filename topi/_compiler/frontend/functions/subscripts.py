"""`x[...]`, read and written: basic subscripts, masks, and gathers of points."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from ...._args.axis_order import iteration_order
from ...errors import unsupported
from ...guards.objects import Known, is_integer
from ...guards.sizes import Integer
from ...ir.layout import common_shape, copy_order, dense_strides
from ...ir.nodes import Lookup, Node, Number, positions_along
from ..trace import Trace, Traced, Tracer, is_array, new_array
from . import fields
from .operations import cast, computed, mapped, selected, snapshot
from .selections import Selection, selection_of, shared_mask
from .table import means
from .views import Item, indexed, one_axis, ravel, with_new_axes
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


def _spelled_out(trace: Trace, items: Sequence[Traced], rank: int) -> list[Traced]:
    """With an item for each axis."""
    dots = next((k for k, item in enumerate(items) if _is_dots(trace, item)), len(items))
    rest = items[dots + 1 :]
    return [*items[:dots], *[slice(None)] * (rank - dots - len(rest)), *rest]


def gathered(trace: Trace, x: Tracer, items: Sequence[Traced]) -> Tracer:
    """NumPy copies whole rows as quickly as a kernel would, so `jit` only looks up points."""
    items = _spelled_out(trace, items, x.ndim)
    picked = [k for k, item in enumerate(items) if is_array(item) or is_integer(item)]
    slices = [k for k, item in enumerate(items) if isinstance(item, slice)]
    takes_rows = trace.has_own_maths and picked[-1] - picked[0] == len(picked) - 1
    if not len(items) == len(picked) + len(slices) == x.ndim or (slices and not takes_rows):
        unsupported("a subscript by an array beside a slice")
    table = _basic_view(trace, x, [slice(None) if is_array(item) else item for item in items])
    indices = [trace.array(item) for item in items if is_array(item)]
    common = common_shape([each.shape for each in indices])
    orders = [iteration_order(each.ndim, [each.node.strides]) for each in indices]
    if any(x.dtype.kind not in "iu" for x in indices) or any(list(o) != sorted(o) for o in orders):
        unsupported("indices that are not integers in C order")

    # The result has the axes of the slices before the indices, then theirs, then the rest.
    before, after = picked[0], range(picked[0] + len(indices), table.ndim)
    rank, terms = before + len(common) + len(after), []
    for axis, (n, stride) in enumerate(zip(table.shape, table.node.strides, strict=True)):
        extent, step = (Number((), _INDEX, (), (), size) for size in (n, stride))
        if axis < before or axis in after:
            shape = (n, *[1] * (rank - 1 - axis if axis < before else table.ndim - 1 - axis))
            terms.append(computed(trace, "multiply", positions_along(shape, 0), step))
            continue
        index = indices[axis - before]
        position = trace.position(index.node, n, picked[0] + axis - before)
        index = new_array(snapshot(trace, index.node), True) if index.is_scalar else index
        node = with_new_axes(index, range(index.ndim, index.ndim + len(after))).node
        terms.append(mapped(trace, position, cast(trace, node, _INDEX), extent, step))
    offsets = functools.reduce(functools.partial(computed, trace, "add"), terms)
    kept = [axis for axis in copy_order(table.node.strides) if axis < before or axis in after]
    order = [axis if axis < before else axis + rank - table.ndim for axis in kept]
    strides = dense_strides(
        offsets.shape, x.dtype.itemsize, (*range(before, before + len(common)), *order)
    )
    return new_array(trace.add(Lookup(offsets.shape, x.dtype, strides, (table.node, offsets))))


def _known_element(trace: Trace, array: Known, indices: Sequence[Known]) -> Known:
    """The guard function reads it, so that it is a number like any other."""
    for each in (array, *indices):
        trace.objects.kind(each)
    element, places = (
        array.value[tuple(each.value for each in indices)],
        ", ".join(["{}"] * len(indices)),
    )
    trace.objects.arrays_looked_at[array] = None
    return trace.objects.computed(f"{{}}[{places or '()'}]", element, array, *indices)


@means(operator.getitem)
def read(trace: Trace, a: Traced, index: Traced) -> Traced:
    if fields.is_field(a, index):
        return fields.field(trace, a, index)
    items = _items(trace, index)
    is_element = all(map(is_integer, items))
    if is_element and isinstance(a, Known) and len(items) == a.value.ndim and not trace.has_written:
        return _known_element(trace, a, [item for item in items if isinstance(item, Known)])
    x = trace.array(a)
    if mask := _mask(trace, items):
        return selection_of(trace, x, mask)
    if any(map(is_array, items)):
        return gathered(trace, x, items)
    view = _basic_view(trace, x, items)
    return new_array(snapshot(trace, view.node)) if is_element and not view.shape else view


@means(np.take, np.ndarray.take)
def take(trace: Trace, a: Traced, indices: Traced, axis: Traced = None) -> Tracer:
    if not is_array(indices) or trace.array(indices).dtype == np.uint64:
        unsupported("these indices")
    x = ravel(trace, a) if trace.is_none(axis) else trace.array(a)
    before = 0 if trace.is_none(axis) else one_axis(trace, axis, x.ndim)
    return new_array(snapshot(trace, gathered(trace, x, [*[slice(None)] * before, indices]).node))


@means(operator.setitem, takes_selections=True)
def write(trace: Trace, a: Traced, index: Traced, value: Traced) -> None:
    if fields.is_field(a, index):
        a, index = fields.field(trace, a, index), slice(None)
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
