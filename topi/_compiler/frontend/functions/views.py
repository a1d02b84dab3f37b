"""Views. Each is a window on the storage of the array that it is taken from."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...errors import unsupported
from ...guards.objects import is_number
from ...guards.sizes import Integer, Shape, product
from ...ir.indexing import Coordinate, IndexMap
from ...ir.layout import extent, is_one_run, reshaped_strides
from ...ir.nodes import Input, Operation, View, viewed
from ..trace import Trace, Traced, Tracer, new_array
from .operations import mapped, snapshot
from .selections import Selection
from .table import means

# One item of a basic subscript.
Item = Integer | slice | None


def view(x: Tracer, shape: Sequence[Integer], index_map: IndexMap) -> Tracer:
    if x.is_scalar:
        unsupported("a view of a scalar")
    followed = (
        c if c.axis is None or shape[c.axis] != 1 else Coordinate(c.start) for c in index_map
    )
    return Tracer(x.storage, viewed(x.node, tuple(shape), tuple(followed)))


def _bound(bound: Integer | None, n: Integer, default: Integer, least: int) -> Integer:
    """One end of a slice, held between `least` and `n + least`."""
    if bound is None:
        return default
    if bound < 0:
        return bound + n if bound + n >= least else least
    return bound if bound <= n + least else n + least


def _sliced(item: slice, n: Integer, axis: int) -> tuple[Integer, Coordinate]:
    step = 1 if item.step is None else int(item.step)
    if step > 0:
        start = _bound(item.start, n, 0, 0)
        length = _bound(item.stop, n, n, 0) - start
    else:
        start = _bound(item.start, n, n - 1, -1)
        length = start - _bound(item.stop, n, -1, -1)
    return extent((length + abs(step) - 1) // abs(step)), Coordinate(start, axis, step)


def indexed(x: Tracer, items: Sequence[Item]) -> Tracer:
    """Axes that the items leave out at the end are kept whole."""
    shape, index_map = list[Integer](), list[Coordinate]()
    for item in (*items, *[slice(None)] * (x.ndim - sum(item is not None for item in items))):
        if item is None:
            shape.append(1)
            continue
        n = x.shape[len(index_map)]
        if isinstance(item, slice):
            length, coordinate = _sliced(item, n, len(shape))
            shape.append(length)
        elif -n <= item < n:
            coordinate = Coordinate(item + n if item < 0 else item)
        else:
            raise IndexError("an index is out of bounds")
        index_map.append(coordinate)
    return view(x, shape, tuple(index_map))


def along(
    x: Tracer, axis: int, start: Integer | None, stop: Integer | None = None, step: int = 1
) -> Tracer:
    return indexed(x, [*[slice(None)] * axis, slice(start, stop, step)])


def with_new_axes(x: Tracer, axes: Iterable[int]) -> Tracer:
    new = set(axes)
    return indexed(x, [None if axis in new else slice(None) for axis in range(x.ndim + len(new))])


def _permuted(x: Tracer, order: Sequence[int]) -> Tracer:
    index_map = tuple(Coordinate(0, order.index(axis), 1) for axis in range(x.ndim))
    return view(x, [x.shape[axis] for axis in order], index_map)


def _marked(x: Tracer) -> np.ndarray:
    """An array whose strides count its axes, so that NumPy can show how it would move them."""
    return np.ndarray((0,) * x.ndim, bool, b"\0", 0, tuple(range(x.ndim)))


@means(np.ndarray.T, np.ndarray.transpose)
def transposed(trace: Trace, a: Traced, /, *axes: Traced) -> Tracer:
    x, order = trace.array(a), map(trace.option, axes)
    return _permuted(x, _marked(x).transpose(*order).strides)  # type: ignore[call-overload]


@means(np.transpose)
def transpose(trace: Trace, a: Traced, axes: Traced = None) -> Tracer:
    return transposed(trace, a, axes)


@means(np.swapaxes, np.ndarray.swapaxes)
def swapaxes(trace: Trace, a: Traced, axis1: Traced, axis2: Traced, /) -> Tracer:
    x, axes = trace.array(a), map(trace.option, (axis1, axis2))
    return _permuted(x, _marked(x).swapaxes(*axes).strides)  # type: ignore[arg-type]


@means(np.moveaxis)
def moveaxis(trace: Trace, a: Traced, source: Traced, destination: Traced) -> Tracer:
    x, axes = trace.array(a), map(trace.option, (source, destination))
    return _permuted(x, np.moveaxis(_marked(x), *axes).strides)  # type: ignore[arg-type]


def axes_of(trace: Trace, axis: Traced, rank: int) -> tuple[int, ...]:
    """None means all. NumPy takes a list in some functions only, so that is left to it."""
    given = trace.option(axis)
    if given is None:
        return tuple(range(rank))
    every = given if type(given) is tuple else (given,)
    if not all(type(each) is int or isinstance(each, np.integer) for each in every):
        unsupported("an axis that is no integer")
    return normalize_axis_tuple(every, rank)


def one_axis(trace: Trace, axis: Traced, rank: int) -> int:
    return axes_of(trace, (axis,), rank)[0]


@means(np.flip)
def flip(trace: Trace, m: Traced, axis: Traced = None) -> Tracer:
    axes = axes_of(trace, axis, (x := trace.array(m)).ndim)
    if not x.ndim:
        unsupported("`flip` of a scalar")
    return indexed(x, [slice(None, None, -1 if k in axes else 1) for k in range(x.ndim)])


@means(np.expand_dims)
def expand_dims(trace: Trace, a: Traced, axis: Traced) -> Tracer:
    return with_new_axes(x := trace.array(a), [one_axis(trace, axis, x.ndim + 1)])


@means(np.squeeze, np.ndarray.squeeze)
def squeeze(trace: Trace, a: Traced, axis: Traced = None) -> Traced:
    x = trace.array(a)
    dropped = [
        k for k in axes_of(trace, axis, x.ndim) if x.shape[k] == 1 or not trace.is_none(axis)
    ]
    if any(x.shape[k] != 1 for k in dropped):
        raise ValueError("an axis to squeeze has several elements")
    if not dropped:
        return a
    return indexed(x, [0 if k in dropped else slice(None) for k in range(x.ndim)])


def _reinterpreted(
    x: Tracer, shape: Shape, strides: Shape, dtype: np.dtype, skip: int = 0
) -> Tracer:
    """A view that only memory can give."""
    window = View(shape, dtype, strides, (x.storage.node,), x.node.access.offset + skip, None)
    return Tracer(x.storage, window)


def reshaped(trace: Trace, x: Tracer, shape: Shape) -> Tracer:
    long = [k for k, n in enumerate(shape) if n != 1]
    if [n for n in x.shape if n != 1] == [shape[k] for k in long]:
        axes = iter(long)
        return view(
            x,
            shape,
            tuple(Coordinate(0) if n == 1 else Coordinate(0, next(axes), 1) for n in x.shape),
        )
    if (strides := reshaped_strides(x.shape, x.node.strides, shape)) is None:
        return reshaped(trace, new_array(snapshot(trace, x.node)), shape)
    return _reinterpreted(x, shape, strides, x.dtype)


@means(np.ndarray.reshape)
def reshape_method(trace: Trace, a: Traced, first: Traced, /, *others: Traced) -> Tracer:
    return reshape(trace, a, (first, *others) if others else first)


@means(np.reshape)
def reshape(trace: Trace, a: Traced, shape: Traced, /) -> Tracer:
    x, given = trace.array(a), trace.objects.opened(shape)
    extents = list(map(trace.integer, given if isinstance(given, tuple | list) else [given]))
    if -1 in extents:
        free = extents.index(-1)
        extents[free] = x.node.size // product(map(extent, extents[:free] + extents[free + 1 :]))
    if product(extents) != x.node.size or not extents:
        unsupported("this `reshape`")
    return reshaped(trace, x, tuple(map(extent, extents)))


@means(np.ravel, np.ndarray.ravel)
def ravel(trace: Trace, a: Traced, order: Traced = None) -> Tracer:
    x = trace.array(a)
    if order is not None and (letter := trace.option(order)) != "C":
        if letter != "F":
            unsupported("this order")
        x = _permuted(x, range(x.ndim)[::-1])
    last = [stride for n, stride in zip(x.shape, x.node.strides, strict=True) if n != 1][-1:]
    if all(stride == x.dtype.itemsize for stride in last) and reshaped_strides(
        x.shape, x.node.strides, (x.node.size,)
    ):
        return reshaped(trace, x, (x.node.size,))
    return flatten(trace, x)


@means(np.ndarray.flatten)
def flatten(trace: Trace, a: Traced) -> Tracer:
    x = trace.array(a)
    if not is_one_run(x.shape, x.node.strides, range(x.ndim)):
        x = new_array(snapshot(trace, x.node))
    return new_array(snapshot(trace, reshaped(trace, x, (x.node.size,)).node))


def _part(trace: Trace, a: Traced, name: str) -> Traced:
    whole = a.whole if isinstance(a, Selection) else trace.array(a).node
    if whole.dtype.kind != "c":  # The `imag` of real numbers is read-only.
        return a if name == "real" and whole.shape else unsupported(f"`.{name}` of real numbers")
    part = np.finfo(whole.dtype).dtype
    operation = Operation(name, (whole.dtype.name,), part.name)
    if isinstance(a, Selection):
        a.is_viewed = True
        return Selection(mapped(trace, operation, whole), a.mask, is_viewed=True)
    if (x := trace.array(a)).is_scalar:
        return new_array(mapped(trace, operation, whole))
    return _reinterpreted(x, x.shape, whole.strides, part, part.itemsize * (name == "imag"))


@means(np.real, np.ndarray.real, takes_selections=True)
def real(trace: Trace, val: Traced) -> Traced:
    return _part(trace, val, "real")


@means(np.imag, np.ndarray.imag, takes_selections=True)
def imag(trace: Trace, val: Traced) -> Traced:
    return _part(trace, val, "imag")


@means(np.asarray, np.asanyarray)
def asarray(trace: Trace, a: Traced, dtype: Traced = None) -> Traced:
    is_given = not trace.is_none(dtype)
    if is_given and is_number(a) and isinstance(a.value, int | float):
        if (wanted := trace.dtype(dtype)) != np.float64:
            unsupported("`asarray` that converts")
        return new_array(snapshot(trace, trace.number(a, wanted)), is_array=True)
    x = trace.array(a)
    if x.is_scalar or (is_given and trace.dtype(dtype) is not x.dtype):
        unsupported("`asarray` that converts")
    if is_given and isinstance(base := x.storage.node, Input):  # An equal one gives a view.
        trace.objects.same(trace.objects.field(base.known, "dtype"))
    return a


def _converting(kind: type) -> None:
    @means(kind)
    def converted(trace: Trace, a: Traced, /) -> Traced:
        if product(trace.array(a).shape) == 1:  # That may give a scalar.
            unsupported(f"`{kind.__name__}` of one element")
        return asarray(trace, a, trace.objects.constant(kind))


_converting(np.float32)
_converting(np.float64)
