"""A convolution layer's arguments, checked by their shapes and dtypes alone."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._args.arrays import as_array, as_operand
from ..._args.axes import as_choice, as_integer, as_key
from ..._args.dtypes import as_dtype, is_inexact, is_real
from ..._args.folding import Shape, require_countable
from ..._args.hints import Integers, Out
from ..._args.windows import Window, as_padding, per_axis
from ..._runtime.dispatch import memoised
from ..results import workspace
from .correlate import product_dtype, total_for

_PLAIN = ...  # In place of an `output_padding`, for a layer that is not transposed.


class Layer(NamedTuple):
    order: Shape  # Where the image, the channel and the spatial axes are in the data's layout.
    filter_order: Shape
    groups: int
    windows: tuple[Window, ...]
    counts: Shape  # The result's spatial extents.
    shape: Shape  # The result's, in the data's layout.
    dtype: np.dtype
    total: str | None  # What it is summed in, if kernels take these dtypes.

    @property
    def is_last(self) -> bool:
        return self.order[1] == len(self.order) - 1


def _order(layout: str, name: str, first: str, rank: int, shapes: str) -> Shape:
    """The places of the two `first` letters, and then of the others as they come."""
    if not isinstance(layout, str):
        raise TypeError(f"{name} must be a string, not {layout!r}")
    is_plain = layout.isalpha() and layout.isupper() and len(set(layout)) == len(layout) == rank
    if not (is_plain and set(first) <= set(layout)):
        raise ValueError(f"{name} is {layout!r}; {shapes} need {rank} capitals, among them {first}")
    return *map(layout.index, first), *(k for k, letter in enumerate(layout) if letter not in first)


def _result_dtype(dtypes: tuple[np.dtype, ...], requested: DTypeLike | None) -> np.dtype:
    dtype = product_dtype(*dtypes[:2]) if requested is None else as_dtype(requested)
    if dtype is None or dtype.kind == "b" or any(map(is_inexact, dtypes)) > is_inexact(dtype):
        raise TypeError(f"the result's dtype is {dtype}, which cannot hold its sums")
    # It is memoised, and equal dtypes may differ in their scalar type or metadata.
    return np.dtype(dtype.name) if is_real(dtype) else dtype


def _windows(
    sizes: list[int], stride: Integers, padding: Integers | str, dilation: Integers
) -> tuple[Window, ...]:
    rank = len(sizes)
    strides, gaps = per_axis(stride, "stride", rank), per_axis(dilation, "dilation", rank)
    if isinstance(padding, str):
        is_same = as_choice(padding, "padding", ("VALID", "SAME")) == "SAME"
        totals = [(size - 1) * gap * is_same for size, gap in zip(sizes, gaps, strict=True)]
        padding = [(n + 1) // 2 for n in totals] + [n // 2 for n in totals]
    return tuple(map(Window, sizes, strides, gaps, *as_padding(padding, rank)))


def _spread(n: int, window: Window, more: int) -> int:
    return (n - 1) * window.stride + window.reach - window.before - window.after + more


@memoised
def _layer(
    given: tuple[Shape, ...], dtypes: tuple[np.dtype, ...], options: tuple[Any, ...], _: str
) -> Layer:
    stride, padding, dilation, groups, layout, filter_layout, out_dtype, output_padding = options
    is_transposed = output_padding is not _PLAIN
    shapes, rank = f"data of shape {given[0]} and a filter of shape {given[1]}", len(given[0])
    if not 3 <= rank == len(given[1]) <= 5:
        raise ValueError(f"{shapes} must both have 3, 4 or 5 axes")
    spatial = "DHW"[2 - rank :]
    order = _order("NC" + spatial if layout is None else layout, "data_layout", "NC", rank, shapes)
    if filter_layout == "":
        filter_layout = (
            spatial + "IO" if order[1] == rank - 1 and not is_transposed else "OI" + spatial
        )
    filter_order = _order(filter_layout, "kernel_layout", "OI", rank, shapes)
    batch, channels, *extents = (given[0][k] for k in order)
    first, second, *sizes = (given[1][k] for k in filter_order)
    if (groups := as_integer(groups, "groups")) < 1 or first % groups or channels % groups:
        raise ValueError(f"groups is {groups}; it must divide the channels of {shapes}")
    taken, made = (first, second * groups) if is_transposed else (second * groups, first)
    if channels != taken:
        raise ValueError(f"{shapes} do not have matching channels in {groups} group(s)")
    if 0 in sizes:
        raise ValueError(f"{shapes} give windows with no taps")
    if given[2:] not in ((), ((made,),)):
        raise ValueError(f"bias has shape {given[2]}; {shapes} give {made} channels")
    windows, dtype = _windows(sizes, stride, padding, dilation), _result_dtype(dtypes, out_dtype)
    if is_transposed:
        more = per_axis(output_padding, "output_padding", len(sizes), 0)
        counts = tuple(map(_spread, extents, windows, more))
    else:
        counts = tuple(map(Window.count, windows, extents))
    if min(counts) < 1:
        raise ValueError(f"{shapes} give no result along an axis, with this padding")
    require_countable(batch * made * math.prod(counts))
    require_countable(math.prod(w.stride + w.dilation + w.before + w.after for w in windows))
    shape = tuple((batch, made, *counts)[k] for k in np.argsort(order))
    total = total_for(*dtypes[:2], dtype) if all(map(is_real, (*dtypes, dtype))) else None
    return Layer(order, filter_order, groups, windows, counts, shape, dtype, total)


def as_layer(
    inp: ArrayLike, filt: ArrayLike, bias: Any, out: Out, options: Any, output_padding: Any = _PLAIN
) -> tuple[Any, ...]:
    """The `Layer` and its result; and the data, weights and bias as rules take them.

    `options` are `conv`'s, from `stride` to `out_dtype`.
    """
    data, weights = as_operand(inp, "inp"), as_operand(filt, "filt")
    arrays = [data, weights] if bias is None else [data, weights, bias := as_array(bias, "bias")]
    shapes, dtypes = zip(*[(each.shape, each.dtype) for each in arrays], strict=True)
    layer = _layer(shapes, dtypes, *as_key((*options, output_padding)))
    data, weights = data.transpose(layer.order), weights.transpose(layer.filter_order)
    (batch, channels, *extents), groups = data.shape, layer.groups
    data = data.reshape(batch, groups, channels // groups, *extents)
    weights = weights.reshape(groups, len(weights) // groups, *weights.shape[1:])
    if output_padding is not _PLAIN:
        weights = weights.swapaxes(1, 2)
    if layer.total:
        weights, shape = weights.astype(layer.total, copy=False), weights.shape[:2]
        bias = (
            np.zeros(shape, layer.total)
            if bias is None
            else bias.astype(layer.total).reshape(shape)
        )
    return layer, workspace(out, layer.shape, layer.dtype, *arrays), data, weights, bias
