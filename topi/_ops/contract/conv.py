"""`conv`, and TOPI's forms of it. Axes are simplified first, so that few rules serve them all."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_array
from ..._args.folding import Described, Loop, describe, merge
from ..._args.hints import Integers, Out
from ..._args.windows import Window
from ..._runtime.calls import Call, operator, planner
from ..._runtime.dispatch import EMPTY, Route, choose, memoised
from ..copy import copy_into
from ..results import deliver, on_reference
from . import rules as _rules  # noqa: F401  (registers the dispatch rules)
from .layers import Layer, as_layer
from .problem import Convolution

Padding = Integers | Literal["VALID", "SAME"]


def _simplified(problem: Convolution) -> Convolution:
    """An axis with one tap and no padding skips by its stride, and such axes join into rows."""
    (shape, strides, dtype), weights, counts = problem.data, problem.weights, problem.counts
    axes = list(zip(problem.windows, counts, shape[3:], strides[3:], strict=True))
    if not all(w.size == 1 and not w.before and (m - 1) * w.stride < n for w, m, n, _ in axes):
        return problem
    loops = merge(Loop(m, (w.stride * step,)) for w, m, _, step in axes) or [Loop(1, (0,))]
    counts, steps = tuple(n for n, _ in loops), [step for _, (step,) in loops]
    rank = 3 + len(counts)
    return problem._replace(
        data=Described((*shape[:3], *counts), (*strides[:3], *steps), dtype),
        weights=Described(weights.shape[:rank], weights.strides[:rank], weights.dtype),
        windows=(Window(),) * len(counts),
        counts=counts,
    )


@memoised
def route_for(layer: Layer, data: Described, weights: Described) -> Route:
    dtype, is_last = layer.dtype, layer.is_last
    if 0 not in (*data.shape, *weights.shape):
        given = data, weights, layer.windows, layer.counts, is_last
        return choose("conv", _simplified(Convolution(dtype, str(layer.total), *given)))

    def only_bias(out: np.ndarray, _: object, __: object, bias: np.ndarray) -> None:
        np.copyto(out, bias.reshape(-1, *[1] * len(layer.counts) * (not is_last)), "unsafe")

    return Route(EMPTY, dtype, 0, only_bias)


def through_a_copy(route: Route, target: np.ndarray, is_last: bool, *arrays: np.ndarray) -> None:
    target = np.moveaxis(target, 1, -1) if is_last else target
    route.run(own := np.empty(target.shape, target.dtype), *arrays)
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
    """Apply a convolution layer, over one to three spatial axes. The filter is not flipped.

    Parameters
    ----------
    inp : array_like
        A batch.
    filt : array_like
        The weights.
    stride : int or sequence of int
        The step between results.
    padding : int, sequence of int or str
        Zeros, given as for `pool2d`; or "VALID" for none; or "SAME", which keeps the size at a
        stride of 1, and puts an odd element before.
    dilation : int or sequence of int
        The step between taps.
    groups : int
        It divides both counts of channels. A depthwise layer has as many groups as channels.
    data_layout : str, optional
        Letters such as "NHWC". The default has channels first.
    kernel_layout : str
        The default is "OIHW" for channels first, and "HWIO" for channels last.
    out_dtype : dtype, optional
        The result's. Integers are exact, and wrap in it. 16-bit floats are summed in float32.
    bias : array_like, optional
        What is added to each channel of the result.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        In the data's layout.

    Raises
    ------
    ValueError
        If the channels, the groups or the layouts do not agree.

    Examples
    --------
    >>> images, filt = np.ones((2, 3, 8, 8), "f4"), np.ones((16, 3, 3, 3), "f4")
    >>> topi.nn.conv(images, filt, 2, 1, bias=np.ones(16, "f4"))[0, 0, :2]
    array([[13., 19., 19., 19.],
           [19., 28., 28., 28.]], dtype=float32)
    """
    options = stride, padding, dilation, groups, data_layout, kernel_layout, out_dtype
    layer, result, data, weights, biases = as_layer(inp, filt, bias, out, options)
    if not layer.total:
        return on_reference(out, reference.nn.conv, as_array(inp, "inp"), filt, *options, bias=bias)
    route, is_last = route_for(layer, describe(data), describe(weights)), layer.is_last

    def run() -> np.ndarray:
        if layer.order[0] == 0 and (is_last or layer.order[1] == 1):
            route.run(result, data, weights, biases)
        else:
            through_a_copy(route, result.transpose(layer.order), is_last, data, weights, biases)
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
    """Apply `conv` along one axis, with TOPI's arguments.

    Parameters
    ----------
    data : array_like
        A batch.
    kernel : array_like
        The weights.
    strides : int or sequence of int
        The step between results.
    padding : int, sequence of int or str
        Zeros, given as for `pool2d`; or "VALID" for none; or "SAME", which keeps the size at a
        stride of 1, and puts an odd element before.
    dilation : int or sequence of int
        The step between taps.
    groups : int
        It divides both counts of channels. A depthwise layer has as many groups as channels.
    data_layout : str, optional
        Letters such as "NHWC". The default has channels first.
    kernel_layout : str
        The default is "OIHW" for channels first, and "HWIO" for channels last.
    out_dtype : dtype, optional
        The result's. Integers are exact, and wrap in it. 16-bit floats are summed in float32.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        In the data's layout.

    Raises
    ------
    ValueError
        If the channels, the groups or the layouts do not agree.

    Examples
    --------
    >>> topi.nn.conv1d([[[1, 2, 3]]], [[[1, 10]]])
    array([[[21, 32]]])
    """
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
    """Apply `conv` over two axes in one group, with TOPI's arguments.

    Parameters
    ----------
    input : array_like
        A batch.
    filter : array_like
        The weights.
    strides : int or sequence of int
        The step between results.
    padding : int, sequence of int or str
        Zeros, given as for `pool2d`; or "VALID" for none; or "SAME", which keeps the size at a
        stride of 1, and puts an odd element before.
    dilation : int or sequence of int
        The step between taps.
    data_layout : str, optional
        Letters such as "NHWC". The default has channels first.
    kernel_layout : str
        The default is "OIHW" for channels first, and "HWIO" for channels last.
    out_dtype : dtype, optional
        The result's. Integers are exact, and wrap in it. 16-bit floats are summed in float32.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        In the data's layout.

    Raises
    ------
    ValueError
        If the channels, the groups or the layouts do not agree.

    Examples
    --------
    >>> images, filt = np.ones((2, 3, 8, 8), "f4"), np.ones((16, 3, 3, 3), "f4")
    >>> topi.nn.conv2d(images, filt, 1, "SAME", 1).shape
    (2, 16, 8, 8)
    """
    options = 1, data_layout, kernel_layout, out_dtype
    return planner(conv)(input, filter, strides, padding, dilation, *options, out=out)
