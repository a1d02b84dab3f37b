"""Arrays that are made from nothing but numbers, and grids that are made from their axes."""

import numpy as np

from ...errors import unsupported
from ...guards.objects import is_integer, is_number
from ...guards.sizes import Integer
from ...ir.layout import dense_strides, extent
from ...ir.nodes import Node, Number, Temporary, positions_along
from ..trace import Trace, Traced, Tracer, new_array
from .operations import cast, computed, copied
from .table import means
from .views import with_new_axes
from .writes import stored_value

_INDEX = np.dtype(np.int64)


def _blank(trace: Trace, shape: Traced, dtype: Traced, usual: np.dtype) -> Temporary:
    given = trace.objects.opened(shape)
    sizes = map(trace.integer, given if isinstance(given, tuple | list) else [given])
    extents = tuple(extent(n) if n > 0 else unsupported("an empty array") for n in sizes)
    own = usual if trace.is_none(dtype) else trace.dtype(dtype)
    return Temporary(extents, own, dense_strides(extents, own.itemsize), ())


def _filled(trace: Trace, blank: Node, value: Node) -> Tracer:
    return new_array(copied(trace, value, blank.shape, blank.strides), is_array=True)


@means(np.empty)
def empty(trace: Trace, shape: Traced, dtype: Traced = None) -> Tracer:
    return new_array(_blank(trace, shape, dtype, np.dtype(float)), is_array=True)


@means(np.zeros)
def zeros(trace: Trace, shape: Traced, dtype: Traced = None) -> Tracer:
    blank = _blank(trace, shape, dtype, np.dtype(float))
    return _filled(trace, blank, trace.constant(0, blank.dtype))


@means(np.ones)
def ones(trace: Trace, shape: Traced, dtype: Traced = None) -> Tracer:
    blank = _blank(trace, shape, dtype, np.dtype(float))
    return _filled(trace, blank, trace.constant(1, blank.dtype))


@means(np.full)
def full(trace: Trace, shape: Traced, fill_value: Traced, dtype: Traced = None) -> Tracer:
    if not is_number(fill_value):
        unsupported("`full` with an array")
    blank = _blank(trace, shape, dtype, own := np.dtype(trace.objects.kind(fill_value)))
    if blank.dtype != own and not (own.kind in "bi" and blank.dtype == np.float64):
        unsupported("`full` that converts")
    return _filled(trace, blank, cast(trace, stored_value(trace, fill_value, own), blank.dtype))


@means(np.arange)
def arange(trace: Trace, first: Traced, /, *others: Traced, dtype: Traced = None) -> Tracer:
    given = first, *others
    if len(given) > 3 or not all(is_integer(x) and trace.objects.kind(x) is int for x in given):
        unsupported("`arange` of what are no integers")
    own = _INDEX if trace.is_none(dtype) else trace.dtype(dtype)
    sizes: list[Integer] = list(map(trace.integer, given))
    start, stop, step = (0, *sizes, 1) if not others else (*sizes, 1)[:3]
    if (
        own not in (_INDEX, np.float64)
        or int(step) < 1
        or not (-(1 << 40) < start < stop < 1 << 40)
    ):
        unsupported("this `arange`")
    node: Node = positions_along((extent((stop - start + int(step) - 1) // int(step)),), 0)
    for name, size in (("multiply", int(step)), ("add", start)):
        node = computed(trace, name, node, Number((), _INDEX, (), (), size))
    values = cast(trace, node, own)
    return _filled(
        trace, Temporary(node.shape, own, dense_strides(node.shape, own.itemsize), ()), values
    )


@means(np.meshgrid)
def meshgrid(trace: Trace, *axes: Traced, indexing: Traced = "xy") -> Traced:
    every, order = list(map(trace.array, axes)), trace.option(indexing)
    if len(every) < 2 or any(x.ndim != 1 for x in every) or order not in ("xy", "ij"):
        unsupported("this `meshgrid`")
    places = [1, 0, *range(2, len(every))] if order == "xy" else list(range(len(every)))
    shape = tuple(every[k].shape[0] for k in places)
    grids = []
    for x, place in zip(every, places, strict=True):
        spread = with_new_axes(x, (k for k in range(len(every)) if k != place))
        strides = dense_strides(shape, x.dtype.itemsize)
        grids.append(new_array(copied(trace, spread.node, shape, strides)))
    return tuple(grids)
