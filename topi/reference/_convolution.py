"""Convolution by one tap at a time, and the layers that go with it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Integers, Out
from ._arrays import deliver, is_half, read, scalar, widened
from ._nn import as_precise, leaky_relu, rounded, standardised, unit_for
from ._window import each_axis


def _is_float(dtype: np.dtype) -> bool:
    return dtype.kind in "fc" or is_half(dtype)


def _product_dtype(a: np.ndarray, b: np.ndarray) -> np.dtype:
    if a.dtype.kind not in "biufcV" or b.dtype.kind not in "biufcV":
        raise TypeError("only numbers can be filtered")
    return (
        a.dtype
        if a.dtype == b.dtype
        else np.result_type(*(np.float32 if x.dtype.kind == "V" else x for x in (a, b)))
    )


def _wide(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return widened(array).astype(
        np.promote_types(widened(np.empty(0, dtype)).dtype, float) if _is_float(dtype) else np.int64
    )


@np.errstate(all="ignore")
def correlate(
    data: Any,
    weights: Any,
    axis: Any = None,
    *,
    mode: Any = "constant",
    pad_value: ArrayLike = 0,
    out: Out = None,
) -> np.ndarray:
    data, weights = read(data), read(weights)
    axes = normalize_axis_tuple(range(-weights.ndim, 0) if axis is None else axis, data.ndim)
    if not (weights.size and 0 < weights.ndim == len(axes)) or mode not in (
        "constant",
        "edge",
        "wrap",
        "reflect",
        "symmetric",
    ):
        raise ValueError("the weights, axis or mode do not suit the data")
    dtype = _product_dtype(data, weights)
    dtype = data.dtype if _is_float(data.dtype) and weights.dtype.kind != "c" else dtype
    dtype, sizes = (
        np.dtype(np.int64) if dtype.kind == "b" else dtype,
        dict(zip(axes, weights.shape, strict=True)),
    )
    margin = {"constant_values": _wide(scalar(pad_value, dtype), dtype)}
    total, widths = (
        _wide(np.zeros_like(data), dtype),
        [(sizes.get(k, 1) // 2, (sizes.get(k, 1) - 1) // 2) for k in range(data.ndim)],
    )
    if data.size:
        padded = np.pad(_wide(data, dtype), widths, mode, **(margin if mode == "constant" else {}))
        for tap, weight in np.ndenumerate(_wide(weights, dtype)):
            starts = dict(zip(axes, tap, strict=True))
            total += (
                weight
                * padded[
                    tuple(
                        slice(starts.get(k, 0), starts.get(k, 0) + n)
                        for k, n in enumerate(data.shape)
                    )
                ]
            )
    return deliver(total.astype(dtype), out)


def _arranged(array: np.ndarray, layout: str, first: str) -> tuple[np.ndarray, list[int]]:
    if not isinstance(layout, str) or not (
        layout.isupper() and len(set(layout)) == len(layout) == array.ndim
    ):
        raise ValueError(f"layout {layout} does not suit shape {array.shape}")
    order = [*map(layout.index, first), *(k for k, c in enumerate(layout) if c not in first)]
    return array.transpose(order), order


def _layer(
    inp: ArrayLike,
    filt: ArrayLike,
    sides: Any,
    groups: int,
    layouts: tuple[str | None, str],
    dtype: DTypeLike | None,
    bias: ArrayLike | None,
    extra: Any,
    out: Out,
) -> np.ndarray:
    """With `extra`, which is the output's padding, it is transposed."""
    data, weights, (stride, padding, dilation) = read(inp), read(filt), sides
    if not 3 <= data.ndim == weights.ndim <= 5 or groups < 1:
        raise ValueError(f"shapes {data.shape} and {weights.shape} do not suit {groups} groups")
    natural, rank = _product_dtype(data, weights), data.ndim - 2
    dtype, letters = np.dtype(dtype or natural), "DHW"[-rank:]
    has_floats = _is_float(natural) or (bias is not None and _is_float(read(bias).dtype))
    if dtype.kind == "b" or (has_floats and not _is_float(dtype)):
        raise TypeError(f"{dtype} cannot hold the sums")
    data, order = _arranged(data, layouts[0] or "NC" + letters, "NC")
    weights, _ = _arranged(
        weights, layouts[1] or (letters + "IO" if order[1] == rank + 1 else "OI" + letters), "OI"
    )
    strides, gaps, sizes = (
        np.array(each_axis(stride, rank)),
        np.array(each_axis(dilation, rank)),
        weights.shape[2:],
    )
    reach = (np.array(sizes) - 1) * gaps
    if isinstance(padding, str):
        padding = [*(reach + 1) // 2, *reach // 2] * np.array(("VALID", "SAME").index(padding))
    pads = np.array(
        each_axis(np.tile(padding, 2) if np.size(padding) == rank else padding, 2 * rank, 0)
    ).reshape(2, rank)
    extents = np.array(data.shape[2:])
    if (
        len(weights) % groups
        or 0 in sizes
        or data.shape[1] != (weights.shape[1] * groups if extra is None else len(weights))
    ):
        raise ValueError(f"shapes {data.shape} and {weights.shape} do not suit {groups} groups")
    weights = _wide(weights, dtype).reshape(groups, len(weights) // groups, *weights.shape[1:])
    data = _wide(data, dtype).reshape(len(data), groups, data.shape[1] // groups, *extents)
    if extra is None:
        counts = (extents + pads.sum(0) - reach - 1) // strides + 1
        data, room = np.pad(data, [(0, 0)] * 3 + list(pads.T)), counts
    else:
        room = (extents - 1) * strides + reach + 1 + each_axis(extra, rank, 0)
        counts, weights = room - pads.sum(0), weights.swapaxes(1, 2)
    channels = groups * weights.shape[1]
    if counts.min() < 1 or (bias is not None and np.shape(bias) != (channels,)):
        raise ValueError("the result is empty, or the bias does not suit it")
    total = np.zeros((len(data), *weights.shape[:2], *room), data.dtype)
    for tap in np.ndindex(*sizes):
        ends = tap * gaps + (counts if extra is None else extents) * strides
        spaced: Any = ..., *map(slice, tap * gaps, ends, strides)
        terms = data[spaced] if extra is None else data
        total[... if extra is None else spaced] += np.einsum(
            "ngc...,goc->ngo...", terms, weights[(..., *tap)]
        )
    kept: Any = ..., *map(slice, pads[0], pads[0] + counts)
    total = total if extra is None else total[kept]
    total = total.reshape(len(data), channels, *counts)
    total = total if bias is None else total + _wide(read(bias), dtype).reshape(-1, *[1] * rank)
    return deliver(total.astype(dtype).transpose(np.argsort(order)), out)


@np.errstate(all="ignore")
def conv(
    inp: ArrayLike,
    filt: ArrayLike,
    stride: Integers = 1,
    padding: Any = 0,
    dilation: Integers = 1,
    groups: int = 1,
    data_layout: str | None = None,
    kernel_layout: str = "",
    out_dtype: DTypeLike | None = None,
    *,
    bias: ArrayLike | None = None,
    out: Out = None,
) -> np.ndarray:
    layouts = data_layout, kernel_layout
    return _layer(
        inp, filt, (stride, padding, dilation), groups, layouts, out_dtype, bias, None, out
    )


def conv1d(
    data: ArrayLike,
    kernel: ArrayLike,
    strides: Integers = 1,
    padding: Any = "VALID",
    dilation: Integers = 1,
    groups: int = 1,
    data_layout: str = "NCW",
    kernel_layout: str = "",
    out_dtype: DTypeLike | None = None,
    *,
    out: Out = None,
) -> np.ndarray:
    options = groups, data_layout, kernel_layout, out_dtype
    return conv(data, kernel, strides, padding, dilation, *options, out=out)


def conv2d(
    input: ArrayLike,
    filter: ArrayLike,
    strides: Integers,
    padding: Any,
    dilation: Integers,
    data_layout: str = "NCHW",
    kernel_layout: str = "",
    out_dtype: DTypeLike | None = None,
    *,
    out: Out = None,
) -> np.ndarray:
    options = 1, data_layout, kernel_layout, out_dtype
    return conv(input, filter, strides, padding, dilation, *options, out=out)


@np.errstate(all="ignore")
def conv_transpose(
    inp: ArrayLike,
    filt: ArrayLike,
    stride: Integers = 1,
    padding: Any = 0,
    dilation: Integers = 1,
    groups: int = 1,
    output_padding: Integers = 0,
    data_layout: str | None = None,
    *,
    bias: ArrayLike | None = None,
    out: Out = None,
) -> np.ndarray:
    layouts = data_layout, "OI" + "DHW"[2 - np.ndim(filt) :]
    return _layer(
        inp, filt, (stride, padding, dilation), groups, layouts, None, bias, output_padding, out
    )


def _along(values: np.ndarray, data: np.ndarray, axis: int) -> np.ndarray:
    if values.shape != (data.shape[axis],):
        raise ValueError(f"shape {values.shape} is not one value for each channel of {data.shape}")
    return values.reshape(-1, *[1] * (data.ndim - 1 - axis))


def prelu(x: ArrayLike, slope: ArrayLike, axis: int = 1, *, out: Out = None) -> np.ndarray:
    x = read(x)
    return leaky_relu(x, _along(read(slope), x, normalize_axis_index(axis, x.ndim)), out=out)


@np.errstate(all="ignore")
def softplus(
    x: ArrayLike, beta: float = 1.0, threshold: float = 20.0, *, out: Out = None
) -> np.ndarray:
    x, dtype = as_precise(x)
    return deliver(
        rounded(np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta), dtype), out
    )


class BatchNormResult(NamedTuple):
    """What `batch_norm` returns."""

    output: np.ndarray
    moving_mean: np.ndarray
    moving_var: np.ndarray


@np.errstate(all="ignore")
def batch_norm(
    data: ArrayLike,
    gamma: ArrayLike,
    beta: ArrayLike,
    moving_mean: ArrayLike,
    moving_var: ArrayLike,
    axis: int = 1,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
    training: bool = False,
    momentum: float = 0.1,
) -> BatchNormResult:
    (data, dtype), moving = as_precise(data), list(map(as_precise, (moving_mean, moving_var)))
    axis = normalize_axis_index(axis, data.ndim)
    mean, var = (_along(each, data, axis) for each, _ in moving)
    if training:
        if not 0 <= momentum <= 1:
            raise ValueError("momentum is from 0 to 1")
        others, count = (
            tuple(k for k in range(data.ndim) if k != axis),
            np.prod(np.delete(data.shape, axis)),
        )
        mean = _along(data.sum(others) / count, data, axis)
        var = _along(((data - mean) ** 2).sum(others) / count, data, axis)
        moving = [
            ((1 - momentum) * x + momentum * y.ravel(), own)
            for (x, own), y in zip(moving, (mean, var), strict=True)
        ]
        result = standardised(data, others, epsilon)
    else:
        result = (data - mean) / np.sqrt(var + epsilon)
    result = result * _along(as_precise(gamma)[0], data, axis) if scale else result
    result = result + _along(as_precise(beta)[0], data, axis) if center else result
    return BatchNormResult(deliver(rounded(result, dtype), None), *(rounded(*x) for x in moving))


@np.errstate(all="ignore")
def lrn(
    data: ArrayLike,
    size: int,
    axis: int = 1,
    alpha: float = 0.0001,
    beta: float = 0.75,
    bias: float = 2,
    *,
    out: Out = None,
) -> np.ndarray:
    (data, dtype), (size,) = as_precise(data), each_axis(size, 1)
    channels = np.moveaxis(data, axis, 0)
    results = np.empty_like(channels)
    for k in range(len(channels)):
        window = channels[max(k - size // 2, 0) : k + (size + 1) // 2]
        unit = unit_for(abs(window).max(0), bias)
        base = bias / unit / unit + alpha / size * ((window / unit) ** 2).sum(0)
        results[k] = channels[k] / unit**beta / unit**beta / base**beta
    return deliver(rounded(np.moveaxis(results, 0, axis), dtype), out)
