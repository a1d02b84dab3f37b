"""`conv`, TOPI's forms of it, and `conv_transpose`."""

import functools
import itertools
import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_array
from ..._args.folding import Shape, describe
from ..._args.hints import Integers, Out
from ..._args.windows import Window
from ..._runtime import tails
from ..._runtime.calls import Call, operator, planner
from ..._runtime.dispatch import EMPTY, Route, choose, memoised
from ..copy import copy_into
from ..results import deliver, on_reference
from . import rules as _rules  # noqa: F401  (registers the dispatch rules)
from .layers import Layer, as_layer
from .problem import Convolution

Padding = Integers | Literal["VALID", "SAME"]

_route = memoised(functools.partial(choose, "conv"))


def _simplified(data: np.ndarray, windows: Any, counts: Shape) -> tuple[np.ndarray, Any, Shape]:
    """An axis with one tap and no padding skips by a view, and such axes join into long rows."""
    if not all(
        w.size == 1 and not w.before and (m - 1) * w.stride < n
        for w, m, n in zip(windows, counts, data.shape[3:], strict=True)
    ):
        return data, tuple(windows), counts
    kept: Any = (
        ...,
        *(slice(0, m * w.stride, w.stride) for w, m in zip(windows, counts, strict=True)),
    )
    data = data[kept]
    pairs = zip(data.strides[3:], data.strides[4:], data.shape[4:], strict=False)
    if all(outer == inner * n for outer, inner, n in pairs):
        data = data.reshape(*data.shape[:3], -1)
    return data, (Window(),) * (data.ndim - 3), data.shape[3:]


def _filler(
    layer: Layer, data: np.ndarray, weights: np.ndarray, bias: Any, windows: Any, counts: Shape
) -> tuple[Route, Any]:
    """A route, and `fill(out, tail)` for a result with its channels first or last."""
    dtype, is_last = layer.dtype, layer.is_last
    if not (data.size and weights.size):
        own = np.reshape(bias, (-1,) if is_last else (-1, *[1] * len(counts)))
        return Route(EMPTY, dtype, 0, np.copyto), lambda out, _: np.copyto(out, own, "unsafe")
    data, windows, counts = _simplified(data, windows, counts)
    sizes = weights.shape[1], windows, counts, is_last
    route = _route(Convolution(dtype, str(layer.total), describe(data), *sizes))
    own = weights if len(windows) + 3 == weights.ndim else weights.reshape(*weights.shape[:3], 1)
    return route, lambda out, tail: route.run(out, data, own, bias, tail)


def _through_a_copy(fill: Any, target: np.ndarray, is_last: bool) -> None:
    target = np.moveaxis(target, 1, -1) if is_last else target
    fill(own := np.empty(target.shape, target.dtype), lambda: tails.NONE)
    copy_into(target, own)


@operator
def conv(
    inp: ArrayLike,
    filt: ArrayLike,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    groups: int = 1,
    data_layout: str | None = None,
    kernel_layout: str = "",
    out_dtype: DTypeLike | None = None,
    *,
    bias: ArrayLike | None = None,
    out: Out = None,
) -> Call[np.ndarray]:
    """A convolution layer over one to three spatial axes. The filter is not flipped.

    Channels come first unless `data_layout` says otherwise. The filter is "OIHW" for
    channels first, and "HWIO" for channels last.
    """
    options = stride, padding, dilation, groups, data_layout, kernel_layout, out_dtype
    layer, result, data, weights, biases = as_layer(inp, filt, bias, out, *options)
    if not layer.total:
        return on_reference(out, reference.nn.conv, as_array(inp, "inp"), filt, *options, bias=bias)
    route, fill = _filler(layer, data, weights, biases, layer.windows, layer.counts)

    def run() -> Any:
        if layer.order[0] == 0 and (layer.is_last or layer.order[1] == 1):
            fill(result, functools.partial(tails.taken, result))
        else:
            _through_a_copy(fill, result.transpose(layer.order), layer.is_last)
        return deliver(result, out)

    return route, run


@operator
def conv1d(
    data: ArrayLike,
    kernel: ArrayLike,
    strides: Integers = 1,
    padding: Padding = "VALID",
    dilation: Integers = 1,
    groups: int = 1,
    data_layout: str = "NCW",
    kernel_layout: str = "",
    out_dtype: DTypeLike | None = None,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """`conv` along one axis."""
    options = groups, data_layout, kernel_layout, out_dtype
    return planner(conv)(data, kernel, strides, padding, dilation, *options, out=out)


@operator
def conv2d(
    input: ArrayLike,
    filter: ArrayLike,
    strides: Integers,
    padding: Padding,
    dilation: Integers,
    data_layout: str = "NCHW",
    kernel_layout: str = "",
    out_dtype: DTypeLike | None = None,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """`conv` over two axes, in one group."""
    options = 1, data_layout, kernel_layout, out_dtype
    return planner(conv)(input, filter, strides, padding, dilation, *options, out=out)


def _phases(window: Window, count: int) -> list[tuple[slice, slice, Window]]:
    """Every `stride`th result is a plain convolution with some of the taps, in reverse."""
    size, stride, dilation, before, _ = window
    common, phases = math.gcd(stride, dilation), []
    for first in range(min(stride, count)):
        taps = [k for k in range(size) if (first + before - k * dilation) % stride == 0]
        lead = ((taps or [0])[-1] * dilation - first - before) // stride
        chosen = slice(taps[-1], None, -stride // common) if taps else slice(0)
        phases.append(
            (slice(first, None, stride), chosen, Window(len(taps), 1, dilation // common, lead))
        )
    return phases


@operator
def conv_transpose(
    inp: ArrayLike,
    filt: ArrayLike,
    stride: Integers = 1,
    padding: Padding = 0,
    dilation: Integers = 1,
    groups: int = 1,
    output_padding: Integers = 0,
    data_layout: str | None = None,
    *,
    bias: ArrayLike | None = None,
    out: Out = None,
) -> Call[np.ndarray]:
    """Each element spreads the filter, which is always [in, out / groups, ...], over the result."""
    first = stride, padding, dilation, groups
    options = *first, data_layout, "", None, output_padding
    layer, result, data, weights, biases = as_layer(inp, filt, bias, out, *options)
    # The phases pad with zeros that are no terms here, and zero times an infinity is NaN.
    if not (layer.total and np.isfinite(weights).all()):
        given = as_array(inp, "inp"), filt, *first, output_padding, data_layout
        return on_reference(out, reference.nn.conv_transpose, *given, bias=bias)
    parts = []
    for phase in itertools.product(*map(_phases, layer.windows, layer.counts)):
        places, taps, own = zip(*phase, strict=True)
        part = result.transpose(layer.order)[(..., *places)]
        route, fill = _filler(layer, data, weights[(..., *taps)], biases, own, part.shape[2:])
        parts.append((route, fill, part))

    def run() -> Any:
        for _, fill, part in parts:
            _through_a_copy(fill, part, layer.is_last)
        return deliver(result, out)

    return max((route for route, *_ in parts), key=lambda route: route.name != EMPTY), run


for _operator in (conv, conv1d, conv2d):
    vars(_operator)["_takes_tail"] = True
