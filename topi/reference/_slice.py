"""Slices, from the range of positions that each axis gives."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._args.hints import Ends, Integers, Out
from ._arrays import cast, deliver, read


def _positions(n: Any, begin: Any, end: Any, stride: Any, mode: str, inbound: bool) -> range | None:
    """The range taken from an axis of extent `n`, or None if that cannot be known."""
    stride = 1 if stride is None else stride
    if stride == 0 or (mode == "size" and end is not None and end < -1):
        raise ValueError("a stride cannot be zero, nor a size below -1")
    if n is None and not inbound:
        return None
    if mode == "size":
        begin = begin or 0
        if not inbound:
            begin = min(max(begin + n if begin < 0 else begin, 0), n)
        end = None if end in (None, -1) else begin + end
    if not inbound:
        return range(n)[begin:end:stride]
    if n is None and (end if stride > 0 else begin) is None:
        return None
    begin = begin if begin is not None else 0 if stride > 0 else n - 1
    end = end if end is not None else n if stride > 0 else -1
    taken = range(begin, end, stride)
    ends = [taken[0], taken[-1]] if taken else []
    if (begin - end) // stride > 0 or any(at < 0 or (n is not None and at >= n) for at in ends):
        raise IndexError(f"{taken} leaves an axis of size {n}; try assume_inbound=False")
    return taken


def _ranges(
    shape: Any, begin: Any, end: Any, strides: Any, axes: Any, mode: str, inbound: bool
) -> Any:
    if mode not in ("end", "size"):
        raise ValueError(f"unknown slice_mode {mode!r}")
    given = [begin, end] if strides is None or mode == "size" else [begin, end, strides]
    if any(len(v) > len(shape) if axes is None else len(v) != len(axes) for v in given):
        raise ValueError("begin, end, strides and axes do not agree in length")
    order = np.lib.array_utils.normalize_axis_tuple(
        range(len(shape)) if axes is None else tuple(axes), len(shape)
    )
    table: list[list[Any]] = [[None] * 3 for _ in shape]
    for column, values in enumerate(given):
        for axis, value in zip(order, values, strict=False):
            table[axis][column] = None if value is None else operator.index(value)
    return [_positions(n, *row, mode, inbound) for n, row in zip(shape, table, strict=True)]  # type: ignore[call-arg]


def strided_slice(
    a: ArrayLike,
    begin: Any,
    end: Ends,
    strides: Ends = None,
    axes: Integers | None = None,
    slice_mode: str = "end",
    assume_inbound: bool = False,
    *,
    out: Out = None,
) -> np.ndarray:
    a = read(a)
    for axis, taken in enumerate(
        _ranges(a.shape, begin, end, strides, axes, slice_mode, assume_inbound)
    ):
        a = np.take(a, np.array(taken, np.int64), axis)
    return deliver(a, out)


def strided_slice_shape(
    shape: Ends,
    begin: Ends,
    end: Ends,
    strides: Ends = None,
    axes: Integers | None = None,
    slice_mode: str = "end",
    assume_inbound: bool = False,
) -> tuple[int | None, ...]:
    ranges = _ranges(shape, begin, end, strides, axes, slice_mode, assume_inbound)
    return tuple(None if taken is None else len(taken) for taken in ranges)


def dynamic_strided_slice(
    a: ArrayLike,
    begin: Ends,
    end: Ends,
    strides: Ends,
    output_shape: Any = None,
    *,
    out: Out = None,
) -> np.ndarray:
    result = strided_slice(a, begin, end, strides)
    if output_shape is not None and tuple(output_shape) != result.shape:
        raise ValueError(f"output_shape is {output_shape}; the slice has shape {result.shape}")
    return deliver(result, out)


def _set(a: np.ndarray, v: ArrayLike, *window: Any) -> np.ndarray:
    elements = strided_slice(np.arange(a.size).reshape(a.shape), *window)
    result = a.flatten()
    result[elements.reshape(-1)] = np.broadcast_to(cast(v, a.dtype), elements.shape).reshape(-1)
    return result.reshape(a.shape)


def strided_set(
    a: Any, v: Any, begin: Ends, end: Ends, strides: Ends = None, *, out: Any = None
) -> np.ndarray:
    return deliver(_set(read(a), v, begin, end, strides), out)


def slice_scatter(
    input_tensor: Any, src: Any, start: Any, end: Any, step: Any, axis: int, *, out: Any = None
) -> np.ndarray:
    return deliver(_set(read(input_tensor), src, [start], [end], [step], [axis]), out)
