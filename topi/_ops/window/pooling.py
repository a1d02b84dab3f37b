"""Pooling: plain, adaptive and global. Each describes its windows axis by axis, for one planner."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args import layouts
from ..._args.arrays import as_operand
from ..._args.axes import as_choice, as_flag
from ..._args.dtypes import is_real
from ..._args.folding import Shape, describe
from ..._args.hints import Integers, Out
from ..._args.windows import Window, as_padding, per_axis
from ..._lang.reductions.aggregations import MAX, MEAN
from ..._lang.reductions.windows import Statistics
from ..._loops.window_tiles import CLIPPED, Axis
from ..._runtime.calls import Call, followed_by, operator
from ..reduce import reduce
from ..results import deliver, on_reference
from .planning import count_of, plan_windows, total_of
from .tiles import plain_axis

PoolType = Literal["max", "avg"]

# Windows that cover this many positions beyond twice their axis are cut down to the data.
LONGEST_PADDING = 32


def spatial_axes(data: np.ndarray, layout: Any, letters: str | None) -> list[int]:
    """With no `letters`, whichever of D, H and W the layout has."""
    own = layouts.parse(layout, "layout")
    letters = letters or "".join(each for each in "DHW" if each in own.letters) or "W"
    if not all(each in own.letters and each not in own.factors for each in letters):
        raise ValueError(f"layout is {layout!r}; it needs the axes {', '.join(letters)}, unsplit")
    own.extents(data.shape, "data")
    return list(map(own.letters.index, letters))


def _plan(
    data: np.ndarray, axes: dict[int, Axis], pool_type: str, terms: int | None, out: Out
) -> Call[Any]:
    """`terms` is how many every window has, if they all have the same."""
    is_max, own = pool_type == "max", data.dtype
    dtype: Any = own if is_max else MEAN.dtype(own, None)
    most = math.prod(x.size or x.extent for x in axes.values())
    total = "float64" if own.kind in "biu" else total_of(own, axes.values())
    count = None if is_max or terms else count_of(most)
    statistics = Statistics(
        ("max" if is_max else "mean",), (dtype.name,), own.name, total, count, "outside"
    )
    call = plan_windows(
        describe(data), tuple(axes.items()), statistics, "constant", 0, float(terms or 0)
    )
    return followed_by(call.on(data, out), lambda results: results[0])


def _holds_elements(n: int, window: Window, count: int) -> bool:
    """Only a window that starts in the padding can miss the data. Their offsets soon repeat."""
    size, stride, dilation, before, _ = window
    leading = range(-before, min(0, count * stride - before), stride)
    misses = any(start % dilation >= n for start in leading[:dilation])
    return not misses and window.reach > before and (count - 1) * stride - before < n


def _end(window: Window, count: int) -> int:
    """The position after the last window."""
    return (count - 1) * window.stride - window.before + window.reach


def _without_padding(n: int, window: Window, count: int) -> Axis:
    """With no taps that lie in padding for every result, and clipped if most of the rest do."""
    size, stride, dilation, before, _ = window
    first = max(-(((count - 1) * stride - before) // dilation), 0)
    size = min(size, (n - 1 + before) // dilation + 1) - first
    short = Window(size, stride if count > 1 else 1, dilation, before - first * dilation)
    positions = min(size * count, short.before + _end(short, count))
    axis = plain_axis(n, short, count, False)
    return axis._replace(form=CLIPPED) if count * -(-n // dilation) < positions else axis


def _leave_out_overhang(
    averages: np.ndarray, shape: Shape, windows: dict[int, Window], out: Out
) -> Any:
    """They were divided by all their taps, but those beyond the padding do not count."""
    for k, window in windows.items():
        excess = _end(window, averages.shape[k]) - shape[k] - window.after
        if (beyond := -(-excess // window.dilation)) > 0:
            last = np.moveaxis(averages, k, 0)[-1:]
            last[...] = last.astype(np.float64) * (window.size / (window.size - beyond))
    return deliver(averages, out)


def _pool(letters: str, data: Any, *given: object, out: Out) -> Call[Any]:
    kernel, stride, dilation, padding, pool_type, ceil_mode, layout, counts_padding = given
    data, rank = as_operand(data, "data"), len(letters)
    pool_type = as_choice(pool_type, "pool_type", ("max", "avg"))
    ceil_mode = as_flag(ceil_mode, "ceil_mode")
    counts_padding = as_flag(counts_padding, "count_include_pad") and pool_type == "avg"
    named = {"kernel": kernel, "stride": stride, "dilation": dilation}
    sides = *(per_axis(x, name, rank) for name, x in named.items()), *as_padding(padding, rank)
    windows = dict(zip(spatial_axes(data, layout, letters), map(Window, *sides), strict=True))
    axes, is_even, is_mostly_padding = {}, True, False
    for k, window in windows.items():
        count = window.count(n := data.shape[k], ceil_mode)
        if count < 1:
            raise ValueError(
                f"kernel is {kernel!r}, larger than data of shape {data.shape} and its padding"
            )
        if not _holds_elements(n, window, count):
            raise ValueError(
                f"padding is {padding!r}, so a window holds no element of shape {data.shape}"
            )
        axis = axes[k] = plain_axis(
            n, window._replace(stride=min(window.stride, n + window.before)), count, counts_padding
        )
        end = _end(window, count)
        is_even &= axis.low <= -window.before and end <= axis.high
        is_mostly_padding |= window.before + end > 2 * n + LONGEST_PADDING
    if not is_real(data.dtype):
        return on_reference(out, getattr(reference.nn, f"pool{rank}d"), data, *given)
    if is_mostly_padding:
        axes = {k: _without_padding(x.extent, windows[k], x.results) for k, x in axes.items()}
        if counts_padding and not is_even:
            call = _plan(data, axes, pool_type, math.prod(sides[0]), None)
            return followed_by(call, lambda x: _leave_out_overhang(x, data.shape, windows, out))
    return _plan(data, axes, pool_type, math.prod(sides[0]) if is_even else None, out)


def _adaptive(
    letters: str | None, data: Any, size: Any, pool_type: str, layout: str, out: Out
) -> Call[Any]:
    data, pool_type = as_operand(data, "data"), as_choice(pool_type, "pool_type", ("max", "avg"))
    spatial = spatial_axes(data, layout, letters)
    counts, axes = per_axis(size, "output_size", len(spatial)), {}
    if not all(data.shape[k] for k in spatial):
        raise ValueError(f"data has shape {data.shape}, so a window holds no element")
    if set(counts) == {1}:
        return reduce(MAX if pool_type == "max" else MEAN, data, tuple(spatial), True, out)
    if not is_real(data.dtype):
        plain = getattr(reference.nn, "adaptive_pool" + f"{len(spatial)}d" * (len(spatial) != 2))
        return on_reference(out, plain, data, size, pool_type, layout)
    for k, count in zip(spatial, counts, strict=True):
        whole, rest = divmod(n := data.shape[k], count)
        axis = plain_axis(n, Window(whole, whole), count, False)
        axes[k] = axis._replace(size=0, stride=n, parts=count) if rest else axis
    return _plan(data, axes, pool_type, math.prod(x.size for x in axes.values()), out)


@operator
def pool1d(
    data: ArrayLike,
    kernel: Integers,
    stride: Integers,
    dilation: Integers,
    padding: Integers,
    pool_type: PoolType,
    ceil_mode: bool = False,
    layout: str = "NCW",
    count_include_pad: bool = True,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Pool windows along W.

    Parameters
    ----------
    data : array_like
        A batch.
    kernel, stride, dilation : int or sequence of int
        A window's taps, the step between windows, and that between taps, for each axis or for all.
    padding : int or sequence of int
        One number, one for each axis, or all the befores and then all the afters.
    pool_type : {"max", "avg"}
        "max" ignores the padding, and NaN wins. The "avg" of integers is float64.
    ceil_mode : bool
        Whether a last window may hang over the padding's end. The overhang is never counted.
    layout : str
        The data's axes, as for `layout_transform`. The pooled ones may not be split.
    count_include_pad : bool
        Whether "avg" counts the padding.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With a position for each window.

    Raises
    ------
    ValueError
        If a window holds no element, or the layout does not fit the data.

    Examples
    --------
    >>> topi.nn.pool1d([[[0.0, 1, 2, 3]]], 3, 2, 1, 1, "avg", count_include_pad=False)
    array([[[0.5, 2. ]]])
    """
    sides = kernel, stride, dilation, padding
    return _pool("W", data, *sides, pool_type, ceil_mode, layout, count_include_pad, out=out)


@operator
def pool2d(
    data: ArrayLike,
    kernel: Integers,
    stride: Integers,
    dilation: Integers,
    padding: Integers,
    pool_type: PoolType,
    ceil_mode: bool = False,
    layout: str = "NCHW",
    count_include_pad: bool = True,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Pool windows over H and W.

    Parameters
    ----------
    data : array_like
        A batch.
    kernel, stride, dilation : int or sequence of int
        A window's taps, the step between windows, and that between taps, for each axis or for all.
    padding : int or sequence of int
        One number, one for each axis, or all the befores and then all the afters.
    pool_type : {"max", "avg"}
        "max" ignores the padding, and NaN wins. The "avg" of integers is float64.
    ceil_mode : bool
        Whether a last window may hang over the padding's end. The overhang is never counted.
    layout : str
        The data's axes, as for `layout_transform`. The pooled ones may not be split.
    count_include_pad : bool
        Whether "avg" counts the padding.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With a position for each window.

    Raises
    ------
    ValueError
        If a window holds no element, or the layout does not fit the data.

    Examples
    --------
    >>> topi.nn.pool2d(np.arange(16.0).reshape(1, 1, 4, 4), 2, 2, 1, 0, "max")[0, 0]
    array([[ 5.,  7.],
           [13., 15.]])
    """
    sides = kernel, stride, dilation, padding
    return _pool("HW", data, *sides, pool_type, ceil_mode, layout, count_include_pad, out=out)


@operator
def pool3d(
    data: ArrayLike,
    kernel: Integers,
    stride: Integers,
    dilation: Integers,
    padding: Integers,
    pool_type: PoolType,
    ceil_mode: bool = False,
    layout: str = "NCDHW",
    count_include_pad: bool = True,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Pool windows over D, H and W.

    Parameters
    ----------
    data : array_like
        A batch.
    kernel, stride, dilation : int or sequence of int
        A window's taps, the step between windows, and that between taps, for each axis or for all.
    padding : int or sequence of int
        One number, one for each axis, or all the befores and then all the afters.
    pool_type : {"max", "avg"}
        "max" ignores the padding, and NaN wins. The "avg" of integers is float64.
    ceil_mode : bool
        Whether a last window may hang over the padding's end. The overhang is never counted.
    layout : str
        The data's axes, as for `layout_transform`. The pooled ones may not be split.
    count_include_pad : bool
        Whether "avg" counts the padding.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With a position for each window.

    Raises
    ------
    ValueError
        If a window holds no element, or the layout does not fit the data.

    Examples
    --------
    >>> topi.nn.pool3d(np.arange(8.0).reshape(1, 1, 2, 2, 2), 2, 1, 1, 0, "max").item()
    7.0
    """
    sides = kernel, stride, dilation, padding
    return _pool("DHW", data, *sides, pool_type, ceil_mode, layout, count_include_pad, out=out)


@operator
def adaptive_pool1d(
    data: ArrayLike,
    output_size: Integers,
    pool_type: PoolType,
    layout: str = "NCW",
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Pool W to a given size.

    Parameters
    ----------
    data : array_like
        A batch.
    output_size : int or sequence of int
        The windows along each axis. Window `i` of `m` runs from `floor(i * n / m)` to
        `ceil((i + 1) * n / m)`.
    pool_type : {"max", "avg"}
        "max" ignores the padding, and NaN wins. The "avg" of integers is float64.
    layout : str
        The data's axes, as for `layout_transform`. The pooled ones may not be split.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With `output_size` in place of W.

    Raises
    ------
    ValueError
        If a window holds no element, or the layout does not fit the data.

    Examples
    --------
    >>> topi.nn.adaptive_pool1d([[[0.0, 1, 2, 3]]], 2, "max")
    array([[[1., 3.]]])
    """
    return _adaptive("W", data, output_size, pool_type, layout, out)


@operator
def adaptive_pool(
    data: ArrayLike,
    output_size: Integers,
    pool_type: PoolType,
    layout: str = "NCHW",
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Pool H and W to a given size.

    Parameters
    ----------
    data : array_like
        A batch.
    output_size : int or sequence of int
        The windows along each axis. Window `i` of `m` runs from `floor(i * n / m)` to
        `ceil((i + 1) * n / m)`.
    pool_type : {"max", "avg"}
        "max" ignores the padding, and NaN wins. The "avg" of integers is float64.
    layout : str
        The data's axes, as for `layout_transform`. The pooled ones may not be split.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With `output_size` in place of H and W.

    Raises
    ------
    ValueError
        If a window holds no element, or the layout does not fit the data.

    Examples
    --------
    >>> topi.nn.adaptive_pool(np.arange(16.0).reshape(1, 1, 4, 4), (1, 3), "avg").ravel()
    array([6.5, 7.5, 8.5])
    """
    return _adaptive("HW", data, output_size, pool_type, layout, out)


@operator
def adaptive_pool3d(
    data: ArrayLike,
    output_size: Integers,
    pool_type: PoolType,
    layout: str = "NCDHW",
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Pool D, H and W to a given size.

    Parameters
    ----------
    data : array_like
        A batch.
    output_size : int or sequence of int
        The windows along each axis. Window `i` of `m` runs from `floor(i * n / m)` to
        `ceil((i + 1) * n / m)`.
    pool_type : {"max", "avg"}
        "max" ignores the padding, and NaN wins. The "avg" of integers is float64.
    layout : str
        The data's axes, as for `layout_transform`. The pooled ones may not be split.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With `output_size` in place of D, H and W.

    Raises
    ------
    ValueError
        If a window holds no element, or the layout does not fit the data.

    Examples
    --------
    >>> topi.nn.adaptive_pool3d(np.arange(8.0).reshape(1, 1, 2, 2, 2), (2, 1, 1), "avg").ravel()
    array([1.5, 5.5])
    """
    return _adaptive("DHW", data, output_size, pool_type, layout, out)


@operator
def global_pool(
    data: ArrayLike, pool_type: PoolType, layout: str = "NCHW", *, out: Out = None
) -> Call[np.ndarray]:
    """Pool each of the layout's D, H and W to one element.

    Parameters
    ----------
    data : array_like
        A batch.
    pool_type : {"max", "avg"}
        "max" ignores the padding, and NaN wins. The "avg" of integers is float64.
    layout : str
        The data's axes, as for `layout_transform`. The pooled ones may not be split.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With an extent of 1 along those axes.

    Raises
    ------
    ValueError
        If a window holds no element, or the layout does not fit the data.

    Examples
    --------
    >>> topi.nn.global_pool(np.arange(16.0).reshape(1, 1, 4, 4), "avg").item()
    7.5
    """
    return _adaptive(None, data, 1, pool_type, layout, out)
