"""Functions that move elements. They are concatenations of views, which a pass reads in place."""

from collections.abc import Sequence

import numpy as np

from ...._args.axis_order import iteration_order
from ...errors import unsupported
from ...guards.objects import is_number
from ...guards.sizes import Integer
from ...ir.layout import copy_order, dense_strides
from ...ir.nodes import Concatenate, Node
from ..trace import Trace, Traced, Tracer, is_array, new_array
from .operations import cast, copied, snapshot
from .table import means
from .ufuncs import apply
from .views import along, axes_of, one_axis, ravel, reshaped, with_new_axes
from .writes import stored_value


def _arrays(trace: Trace, sequence: Traced) -> list[Tracer]:
    items = trace.objects.opened(sequence)
    if not (isinstance(items, tuple | list) and items):
        unsupported("a join of what is no short sequence")
    return list(map(trace.array, items))


def _joined(trace: Trace, parts: Sequence[Node], axis: int) -> Tracer:
    first, *_ = shapes = [part.shape for part in parts]
    others = [(*shape[:axis], *shape[axis + 1 :], len(shape)) for shape in shapes]
    if any(each != others[0] for each in others):
        raise ValueError("the shapes cannot be joined")
    for part in parts:  # NumPy would count such an axis as the fastest.
        if any(n != 1 and not stride for n, stride in zip(part.shape, part.strides, strict=True)):
            unsupported("a join of a broadcast array")
    shape = (*first[:axis], sum(each[axis] for each in shapes), *first[axis + 1 :])
    dtype = np.result_type(*(part.dtype for part in parts))
    strides = dense_strides(shape, dtype.itemsize, _joined_order(parts))
    converted = tuple(cast(trace, part, dtype) for part in parts)
    return new_array(trace.add(Concatenate(shape, dtype, strides, converted, axis)))


def _joined_order(parts: Sequence[Node]) -> tuple[int, ...]:
    """As for a ufunc, but from the slowest axis, which matters where no part has a vote."""
    slowest_first: list[int] = []
    for axis in range(len(parts[0].shape)):
        place = len(slowest_first)
        for k, other in reversed(list(enumerate(slowest_first))):
            pairs = [(part.strides[axis], part.strides[other]) for part in parts]
            votes = [abs(own) > abs(theirs) for own, theirs in pairs if own and theirs]
            if votes and not all(votes):
                break
            place = k if votes else place
        slowest_first.insert(place, axis)
    return tuple(slowest_first)


@means(np.concatenate)
def concatenate(trace: Trace, arrays: Traced, /, axis: Traced = 0) -> Tracer:
    parts = _arrays(trace, arrays)
    if trace.is_none(axis):
        parts, axis = [ravel(trace, part) for part in parts], 0
    return _joined(trace, [part.node for part in parts], one_axis(trace, axis, parts[0].ndim))


@means(np.stack)
def stack(trace: Trace, arrays: Traced, axis: Traced = 0) -> Tracer:
    parts = _arrays(trace, arrays)
    new = one_axis(trace, axis, parts[0].ndim + 1)
    return _joined(trace, [with_new_axes(part, [new]).node for part in parts], new)


@means(np.array)
def array(trace: Trace, given: Traced, /) -> Tracer:
    """Of a list of arrays, or a copy of one."""
    if is_array(given) and (x := trace.array(given)).shape:
        strides = dense_strides(x.shape, x.dtype.itemsize, copy_order(x.node.strides))
        return new_array(copied(trace, x.node, x.shape, strides))
    parts = _arrays(trace, given)
    if not all(each.shape and each.dtype.type is parts[0].dtype.type for each in parts):
        unsupported("this `array`")
    return new_array(snapshot(trace, stack(trace, parts).node))


@means(np.vstack)
def vstack(trace: Trace, tup: Traced) -> Tracer:
    parts = _arrays(trace, tup)
    return concatenate(trace, [with_new_axes(x, range(2 - x.ndim)) for x in parts], 0)


@means(np.hstack)
def hstack(trace: Trace, tup: Traced) -> Tracer:
    parts = _arrays(trace, tup)
    return concatenate(trace, parts, int(parts[0].ndim > 1))


@means(np.column_stack)
def column_stack(trace: Trace, tup: Traced) -> Tracer:
    parts = _arrays(trace, tup)
    return concatenate(trace, [with_new_axes(x, [1]) if x.ndim == 1 else x for x in parts], 1)


@means(np.dstack)
def dstack(trace: Trace, tup: Traced) -> Tracer:
    parts, new_axes = _arrays(trace, tup), {0: [0, 1, 2], 1: [0, 2], 2: [2]}
    return concatenate(trace, [with_new_axes(x, new_axes.get(x.ndim, [])) for x in parts], 2)


@means(np.roll)
def roll(trace: Trace, a: Traced, shift: Traced, axis: Traced = None) -> Tracer:
    result = x = trace.array(a)
    if trace.is_none(axis) and x.ndim > 1:
        if not trace.has_own_maths:  # NumPy gives a view of a copy.
            unsupported("`roll` of a flattened array")
        return new_array(
            snapshot(trace, reshaped(trace, roll(trace, ravel(trace, x), shift), x.shape).node)
        )
    shifts, axes = (
        trace.objects.opened(shift),
        trace.objects.opened(0 if trace.is_none(axis) else axis),
    )
    both = isinstance(shifts, tuple | list) and isinstance(axes, tuple | list)
    for by, each in zip(shifts, axes, strict=True) if both else [(shifts, axes)]:  # type: ignore[call-overload]
        k = one_axis(trace, each, x.ndim)
        if cut := -trace.integer(by) % x.shape[k]:
            result = _joined(trace, [along(result, k, cut).node, along(result, k, 0, cut).node], k)
    strides = dense_strides(x.shape, x.dtype.itemsize, copy_order(x.node.strides))
    return new_array(copied(trace, result.node, x.shape, strides))


def _margin(
    trace: Trace, x: Tracer, axis: int, width: Integer, is_after: bool, mode: object, value: Node
) -> Node:
    shape, n = (*x.shape[:axis], width, *x.shape[axis + 1 :]), x.shape[axis]
    if mode in ("constant", "edge"):
        source = (
            value if mode == "constant" else along(x, axis, *((-1,) if is_after else (0, 1))).node
        )
        return copied(trace, source, shape, dense_strides(shape, x.dtype.itemsize))
    if mode not in ("wrap", "reflect", "symmetric") or not width < n:
        unsupported("this padding")
    mirrored, skip = x if mode == "wrap" else along(x, axis, None, None, -1), int(mode == "reflect")
    start = skip if is_after else n - skip - width
    return along(mirrored, axis, start, start + width).node


@means(np.pad)
def pad(
    trace: Trace,
    array: Traced,
    pad_width: Traced,
    mode: Traced = "constant",
    *,
    constant_values: Traced = None,
) -> Tracer:
    result = x = trace.array(array)
    widths, kind = np.broadcast_to(trace.option(pad_width), (x.ndim, 2)), trace.option(mode)  # type: ignore[call-overload]
    value: Node = trace.constant(0, x.dtype)
    if constant_values is not None and is_number(constant_values) and kind == "constant":
        value = stored_value(trace, constant_values, x.dtype)
    elif constant_values is not None:
        unsupported("this padding")
    order = iteration_order(x.ndim, [x.node.strides])
    if (
        widths.dtype.kind != "i"
        or widths.min() < 0
        or not widths.any()
        or list(order) != sorted(order)
    ):
        unsupported("this padding")
    for axis, (before, after) in enumerate(widths.tolist()):
        first = [_margin(trace, result, axis, before, False, kind, value)] if before else []
        last = [_margin(trace, result, axis, after, True, kind, value)] if after else []
        result = _joined(trace, [*first, result.node, *last], axis)
    return new_array(
        copied(trace, result.node, result.shape, dense_strides(result.shape, x.dtype.itemsize))
    )


@means(np.diff)
def diff(trace: Trace, a: Traced, n: Traced = 1, axis: Traced = -1) -> Traced:
    x, times = trace.array(a), trace.option(n)
    k = one_axis(trace, axis, x.ndim)
    if times not in (1, 2, 3) or type(times) is not int:
        unsupported("this `diff`")
    for _ in range(times):
        ufunc = np.not_equal if x.dtype == bool else np.subtract
        x = trace.array(apply(trace, ufunc, along(x, k, 1), along(x, k, 0, -1)))
    return x


@means(np.gradient)
def gradient(trace: Trace, f: Traced, *spacings: Traced, axis: Traced = None) -> Traced:
    x, objects = trace.array(f), trace.objects
    axes = axes_of(trace, axis, x.ndim)
    is_even = all(is_number(each) and objects.kind(each) in (int, float) for each in spacings)
    if not (is_even and len(spacings) in (0, 1, len(axes)) and x.dtype.kind == "f" and axes):
        unsupported("this `gradient`")
    results, strides = [], dense_strides(x.shape, x.dtype.itemsize, copy_order(x.node.strides))
    for k, gap in zip(axes, (spacings or (objects.constant(1.0),)) * len(axes), strict=False):
        assert is_number(gap)
        twice = objects.applied("2.0 * {}", lambda number: 2.0 * number, gap)
        parts = []
        for later, earlier, length in (
            ((1, 2), (0, 1), gap),
            ((2,), (0, -2), twice),
            ((-1,), (-2, -1), gap),
        ):
            rise = apply(trace, np.subtract, along(x, k, *later), along(x, k, *earlier))
            parts.append(trace.array(apply(trace, np.divide, rise, length)).node)
        results.append(new_array(copied(trace, _joined(trace, parts, k).node, x.shape, strides)))
    return results[0] if len(axes) == 1 else tuple(results)


@means(np.outer)
def outer(trace: Trace, a: Traced, b: Traced) -> Traced:
    left, right = ravel(trace, a), ravel(trace, b)
    return apply(
        trace, np.multiply, with_new_axes(left, [1]), reshaped(trace, right, (1, *right.shape))
    )
