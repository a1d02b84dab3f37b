"""`conv_transpose`, as a convolution for each phase of its stride."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_array
from ..._args.folding import c_ordered, describe
from ..._args.hints import Integers, Out
from ..._args.windows import Window
from ..._runtime.calls import Call, operator
from ..._runtime.dispatch import EMPTY, Route
from ..copy import copy_into
from ..results import deliver, on_reference
from .conv import Padding, route_for, through_a_copy
from .layers import Layer, as_layer

Phase = tuple[slice, slice, Window]  # Its results, its taps, and their window.


def _phases(window: Window, count: int) -> list[Phase]:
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


def _all_at_once(
    layer: Layer, axes: list[list[Phase]], result: np.ndarray, *arrays: np.ndarray
) -> tuple[Route, Callable[[], bool]] | None:
    """Phases of 2x2 taps or more, padded with zeros, are result channels of one Winograd layer.

    Its function returns false if the data may not be finite, since the zeros would spread NaN.
    """
    (data, weights, bias), strides = arrays, [window.stride for window in layer.windows]
    every = [window for phases in axes for *_, window in phases]
    is_whole = all(n % stride == 0 for n, stride in zip(layer.counts, strides, strict=True))
    has_taps = all(w.size > 1 and w.dilation == 1 for w in every)
    if not (len(axes) == 2 < len(every) and is_whole and has_taps):
        return None
    leads = [max(window.before for *_, window in phases) for phases in axes]
    starts = [
        [lead - w.before for *_, w in phases] for lead, phases in zip(leads, axes, strict=True)
    ]
    if max(start + w.size for start, w in zip(sum(starts, []), every, strict=True)) > 3:
        return None
    (groups, many, channels, *_), (down, across) = weights.shape, strides
    counts = (layer.counts[0] // down, layer.counts[1] // across)
    shape = (groups, -1, channels, 3, 3)
    wide = layer._replace(windows=tuple(Window(3, 1, 1, lead) for lead in leads), counts=counts)
    filters = c_ordered((groups, down * across * many, channels, 3, 3), weights.dtype)
    if (route := route_for(wide, describe(data), filters)).name != "conv.winograd":
        return None

    def run() -> bool:
        padded = np.zeros((groups, down, across, many, channels, 3, 3), weights.dtype)
        for i, j in np.ndindex(down, across):
            taps = weights[..., axes[0][i][1], axes[1][j][1]]
            corner = padded[:, i, j, ..., starts[0][i] :, starts[1][j] :]
            corner[..., : taps.shape[3], : taps.shape[4]] = taps
        channel, batch = (groups, down, across, many), len(data)
        inner = (*counts, *channel) if layer.is_last else (*channel, *counts)
        own = np.empty((batch, *inner), layer.dtype)
        biases = np.tile(bias, down * across)
        met_huge = route.run(own, data, padded.reshape(shape), biases)
        split = batch, groups, many, counts[0], down, counts[1], across
        target = result.transpose(layer.order).reshape(split)
        order = (0, 3, 6, 1, 4, 2, 5) if layer.is_last else (0, 1, 4, 5, 2, 6, 3)
        copy_into(target, own.transpose(order))
        return not met_huge

    return route, run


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
    """Apply a transposed convolution layer, in which each element spreads the filter out.

    Parameters
    ----------
    inp : array_like
        A batch.
    filt : array_like
        The weights, always as `[in, out / groups, ...]`.
    stride : int or sequence of int
        How far apart neighbouring elements spread it.
    padding : int or sequence of int
        The results that are cut from each end, given as for `conv`.
    dilation : int or sequence of int
        The step between taps.
    groups : int
        It divides both counts of channels. A depthwise layer has as many groups as channels.
    output_padding : int or sequence of int
        More results at the end of each axis.
    data_layout : str, optional
        Letters such as "NHWC". The default has channels first.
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
    >>> topi.nn.conv_transpose([[[1, 2, 3]]], [[[1, 10]]], 2)
    array([[[ 1, 10,  2, 20,  3, 30]]])
    """
    first = stride, padding, dilation, groups
    options = *first, data_layout, "", None
    layer, result, data, weights, biases = as_layer(inp, filt, bias, out, options, output_padding)
    # The phases pad with zeros that are no terms here, and zero times an infinity is NaN.
    if not (layer.total and np.isfinite(weights).all()):
        given = as_array(inp, "inp"), filt, *first, output_padding, data_layout
        return on_reference(out, reference.nn.conv_transpose, *given, bias=bias)
    axes, parts = list(map(_phases, layer.windows, layer.counts)), []
    for phase in itertools.product(*axes):
        places, taps, own = zip(*phase, strict=True)
        part, chosen = result.transpose(layer.order)[(..., *places)], weights[(..., *taps)]
        plain = layer._replace(windows=own, counts=part.shape[2:])
        parts.append((route_for(plain, describe(data), describe(chosen)), part, chosen))
    quick = _all_at_once(layer, axes, result, data, weights, biases)

    def run() -> np.ndarray:
        if not (quick and quick[1]()):
            for route, part, chosen in parts:
                through_a_copy(route, part, layer.is_last, data, chosen, biases)
        return deliver(result, out)

    return (quick or max(parts, key=lambda part: part[0].name != EMPTY))[0], run
