"""Views. One of an argument is a real view, and one of a temporary is an `Access` to its base."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..._args.folding import Shape
from ..access import Access
from ..errors import refuse, refusing
from ..nodes import View, is_memory, view_of
from ..rewrite import copy_of
from ..proxy import StandIn, for_argument, is_scalar, standing_for, step
from .table import methods, records


def _viewed(
    x: StandIn,
    key: Hashable,
    of_array: Callable[[np.ndarray], np.ndarray],
    of_access: Callable[[Access], Any],
    labels: Any = None,
) -> Any:
    trace = x._trace
    if hasattr(x, "_array"):
        return for_argument(trace, of_array(x._array), labels, x)
    base = standing_for(trace, x._node) if is_scalar(x) else getattr(x, "_base", x)
    view = step(x, key, lambda: view_of(base._node, of_access(x._node.access), labels))
    view._base = base
    trace.views += (view,)
    return view


def _hollow(shape: Shape) -> np.ndarray:
    """An array on which NumPy can check arguments, and work out a shape, at no cost."""
    return np.ndarray(shape, bool, b"\0", 0, (0,) * len(shape))


def indexed(x: StandIn, items: tuple[Any, ...]) -> Any:
    """By slices, integers, None and one `...`."""
    if labels := x._node.labels:
        _hollow(x.shape)[items]
        labels = labels.indexed(items, x.shape)
    if hasattr(x, "_array"):  # The commonest view, spelled out.
        return for_argument(x._trace, x._array[items], labels, x)
    return _viewed(x, repr(items), np.asarray, lambda access: access.indexed(items), labels)


def as_array(x: StandIn) -> Any:
    """A new value that NumPy would give as an array even if it has no axes."""
    return indexed(x, (...,)) if is_scalar(x) else x


def snapshot(x: StandIn, order: str | None = None) -> Any:
    """Its elements as they are now. The `order` is the one that NumPy would give them."""
    if order is None and type(x._node) is not View and not is_memory(x._node):
        return standing_for(x._trace, x._node)
    return step(x, ("copy", order), lambda: copy_of(x._node, order))


@records(np.copy)
def copy(a: Any, order: Any = "K", subok: bool = False) -> Any:
    _hollow(()).copy(order)
    return as_array(snapshot(a, {"C": "C", "F": "F", "A": ""}.get(str(order).upper(), "K")))


def _permuted(x: StandIn, permute: Callable[[np.ndarray], np.ndarray]) -> Any:
    """`permute` shows its order on an array whose strides count its axes."""
    marked = np.ndarray((0,) * x.ndim, bool, b"\0", 0, tuple(range(x.ndim)))
    order = permute(marked).strides
    labels = x._node.labels and x._node.labels.transposed(order)
    return _viewed(
        x, ("T", order), lambda a: a.transpose(order), lambda a: a.transposed(order), labels
    )


@records(np.transpose)
def transpose(a: Any, axes: Any = None) -> Any:
    return _permuted(a, lambda marked: marked.transpose(axes))


@records(np.swapaxes)
def swapaxes(a: Any, axis1: Any, axis2: Any) -> Any:
    return _permuted(a, lambda marked: marked.swapaxes(axis1, axis2))


@records(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    return _permuted(a, lambda marked: np.moveaxis(marked, source, destination))


@records(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if k in axes else 1) for k in range(m.ndim))]


@records(np.broadcast_to)
def broadcast_to(array: Any, shape: Any, subok: bool = False) -> Any:
    own = np.broadcast_to(_hollow(array.shape), shape).shape
    return _viewed(
        array, ("broadcast", own), lambda a: np.broadcast_to(a, own), lambda a: a.broadcast(own)
    )


def reshaped(x: StandIn, shape: Shape) -> Any:
    """A view that the strides allow."""
    return _viewed(x, ("reshape", shape), lambda a: a.reshape(shape), lambda a: a.reshaped(shape))


def perhaps_view(result: StandIn, x: StandIn) -> Any:
    """A copy where NumPy might have given a view, so a write to either is refused."""
    x._trace.unsure += getattr(x, "_base", x), getattr(result, "_base", result)
    return result


def _joined(x: StandIn, shape: Shape, is_view: bool) -> Any:
    """Whether NumPy copies depends on a layout, which is not known for every temporary."""
    if hasattr(x, "_array") or getattr(x, "_base", x)._node.order == "C":
        return reshaped(x if is_view else snapshot(x, "C"), shape)
    return perhaps_view(reshaped(snapshot(x, "C"), shape), x)


def _long(shape: Shape) -> list[int]:
    return [n for n in shape if n != 1]


def _require_plain(x: StandIn, operation: str) -> None:
    if (labels := x._node.labels) and labels.library == "matrix":
        labels.refuse(f"`{operation}`")


@records(np.reshape)
def reshape(
    a: Any, /, shape: Any = None, order: Any = "C", *, newshape: Any = None, copy: Any = None
) -> Any:
    _require_plain(a, "reshape")
    own = _hollow(a.shape).reshape(newshape if shape is None else shape).shape
    if order == "F":
        return reshape(a.T, own[::-1], copy=copy).T
    if order not in ("C", None) or copy is False:
        refuse(f"`reshape` with {'`copy=False`' if copy is False else f'order {order!r}'}")
    if copy:
        return reshaped(snapshot(a, "C"), own)
    if _long(own) == _long(a.shape):
        return reshaped(a, own)
    return _joined(a, own, a._node.access.reshaped(own) is not None)


@records(np.ravel)
def ravel(a: Any, order: Any = "C") -> Any:
    _require_plain(a, "ravel")
    if order == "F":
        return ravel(a.T)
    if order not in ("C", None):
        refuse(f"`ravel` with order {order!r}")
    return _joined(a, (a.size,), a._node.access.is_c_ordered)


@records(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    return reshaped(a, np.expand_dims(_hollow(a.shape), axis).shape)


@records(np.squeeze)
def squeeze(a: Any, axis: Any = None) -> Any:
    _require_plain(a, "squeeze")
    shape = _hollow(a.shape).squeeze(axis).shape
    return a if shape == a.shape else reshaped(a, shape)


def _part(x: StandIn, name: str) -> Any:
    dtype = np.finfo(x.dtype).dtype

    def of_access(access: Access) -> Access:
        return access._replace(
            offset=access.offset + dtype.itemsize * (name == "imag"), dtype=dtype
        )

    part = _viewed(x, name, lambda array: getattr(array, name), of_access, x._node.labels)
    return snapshot(part) if is_scalar(x) else part


@records(np.real)
def real(val: Any) -> Any:
    return _part(val, "real") if val.dtype.kind == "c" else val


@records(np.imag)
def imag(val: Any) -> Any:
    return _part(val, "imag") if val.dtype.kind == "c" else np.zeros_like(val)


def _kept_scalar(method: Callable[..., Any]) -> Callable[..., Any]:
    """A scalar's method gives a scalar, unless it gives axes."""

    def call(x: StandIn, *args: Any, **kwargs: Any) -> Any:
        result = method(x, *args, **kwargs)
        return snapshot(result) if is_scalar(x) and not result.shape else result

    return call


def _one_or_many(numbers: tuple[Any, ...]) -> Any:
    return numbers[0] if len(numbers) == 1 else numbers


methods(
    T=property(_kept_scalar(transpose)),
    mT=property(lambda x: swapaxes(x, -1, -2)),
    __copy__=_kept_scalar(copy),
    __deepcopy__=_kept_scalar(lambda x, _: copy(x)),
    shape=property(lambda x: x._node.shape, refusing("Assigning to `.shape`", "Use `reshape`")),
    real=property(real, lambda x, value: real(x).__setitem__(..., value)),
    imag=property(imag, refusing("Assigning to `.imag`", "Write `x.imag[...] = value`")),
    copy=_kept_scalar(lambda x, order="C": copy(x, order)),
    transpose=_kept_scalar(lambda x, *axes: transpose(x, _one_or_many(axes) if axes else None)),
    reshape=_kept_scalar(lambda x, *shape, **how: reshape(x, _one_or_many(shape), **how)),
    squeeze=_kept_scalar(squeeze),
    flatten=lambda x, order="C": (
        ravel(copy(x.T, "C")) if order == "F" else ravel(copy(x, "C"), order)
    ),
    swapaxes=swapaxes,
    ravel=ravel,
)
