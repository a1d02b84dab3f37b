"""The slice family."""

from typing import Any

import numpy as np

from .._args.arrays import as_array, as_out, is_plain_target, is_same_view
from .._args.axes import as_shape, require_broadcast
from .._args.dtypes import cast_into
from .._args.folding import Shape, c_strides
from .._args.slices import as_bounds, as_request, window
from .._runtime.dispatch import Route, explainable, explaining, memoised
from .copy import announce_copy, copied, copy_into, copy_route, materialise
from .results import deliver, overlaps


@memoised
def _subscript(shape: tuple[int, ...], request: tuple[Any, ...]) -> tuple[Any, ...]:
    return window(shape, *request).slices or (...,)


@memoised
def _plan(
    shape: Shape, strides: Shape, dtype: np.dtype, request: tuple[Any, ...]
) -> tuple[Any, Any, Route]:
    slices, lengths = window(shape, *request)
    steps = tuple(stride * (s.step or 1) for stride, s in zip(strides, slices, strict=True))
    packed = c_strides(lengths, dtype.itemsize)  # type: ignore[arg-type]
    return slices or ..., lengths, copy_route(lengths, packed, steps, dtype)


@explainable
def strided_slice(
    a: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    axes: Any = None,
    slice_mode: str = "end",
    assume_inbound: bool = False,
    *,
    out: Any = None,
) -> np.ndarray:
    """Copy `a[begin:end:strides]`, taken along `axes` or else the leading axes.

    Indices wrap and clamp as in Python, unless `assume_inbound`, which takes them literally and
    raises IndexError if they leave the array. With `slice_mode="size"`, `end` holds counts.
    """
    a = as_array(a, "a")
    request = as_request(begin, end, strides, axes, slice_mode, assume_inbound)
    if out is not None or explaining:
        return materialise(a[_subscript(a.shape, request)], out)
    subscript, shape, route = _plan(a.shape, a.strides, a.dtype, request)
    result = np.empty(shape, a.dtype)
    route.run(result, a[subscript])
    return result


def strided_slice_shape(
    shape: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    axes: Any = None,
    slice_mode: str = "end",
    assume_inbound: bool = False,
) -> tuple[int | None, ...]:
    """Return the shape `strided_slice` would give. An extent may be None, for unknown."""
    extents = as_bounds(shape, "shape")
    as_shape([n for n in extents if n is not None], "shape")
    return window(
        extents, *as_request(begin, end, strides, axes, slice_mode, assume_inbound)
    ).lengths


@explainable
def dynamic_strided_slice(
    a: Any, begin: Any, end: Any, strides: Any, output_shape: Any = None, *, out: Any = None
) -> np.ndarray:
    """`strided_slice` with run-time bounds. A given `output_shape` is checked."""
    a = as_array(a, "a")
    view = a[_subscript(a.shape, as_request(begin, end, strides, None, "end", False))]
    if output_shape is not None and as_shape(output_shape, "output_shape") != view.shape:
        raise ValueError(f"output_shape is {output_shape}; the slice has shape {view.shape}")
    return materialise(view, out)


def _assign(a: np.ndarray, values: Any, name: str, request: tuple[Any, ...], out: Any) -> Any:
    subscript, values = _subscript(a.shape, request), cast_into(values, a.dtype, name)
    require_broadcast(values.shape, a[subscript].shape, name)
    target = None if out is None else as_out(out, a.shape, a.dtype)
    in_place = target is not None and is_same_view(target, a)
    if target is None or not is_plain_target(target) or (overlaps(target, a) and not in_place):
        target, in_place = np.empty(a.shape, a.dtype), False
    elif overlaps(target, values):
        values = copied(values)
    region = target[subscript]
    if values.shape != region.shape:
        values = np.broadcast_to(values, region.shape)
    announce_copy(region, values)
    if not in_place:
        copy_into(target, a)
    copy_into(region, values)
    return deliver(target, out)


@explainable
def strided_set(
    a: Any, v: Any, begin: Any, end: Any, strides: Any = None, *, out: Any = None
) -> np.ndarray:
    """Return `a` with `v`, which broadcasts, written to `a[begin:end:strides]`."""
    request = as_request(begin, end, strides, None, "end", False)
    return _assign(as_array(a, "a"), v, "v", request, out)


@explainable
def slice_scatter(
    input_tensor: Any, src: Any, start: Any, end: Any, step: Any, axis: int, *, out: Any = None
) -> np.ndarray:
    """Return `input_tensor` with `src` written to `start:end:step` along `axis`."""
    request = as_request([start], [end], [step], [axis], "end", False)
    return _assign(as_array(input_tensor, "input_tensor"), src, "src", request, out)
