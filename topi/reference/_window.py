"""Rolling statistics and pooling, by listing each window's elements."""

from __future__ import annotations

import math
import operator
import re
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Integers, Out
from ._arrays import deliver, is_half, read, widened

_REDUCERS = "sum", "mean", "var", "std", "min", "max", "count", "median", "quantile"


def each_axis(values: Any, rank: int, least: int = 1) -> list[int]:
    found = [operator.index(n) for n in (values if np.ndim(values) else [values])]
    if len(found) not in (1, rank) or any(n < least for n in found):
        raise ValueError(f"{values} does not suit {rank} axes")
    return found * rank if len(found) == 1 else found


def _repeats(n: int, first: int, last: int, mode: Any) -> np.ndarray:
    """How often each element lies at the positions from `first` to `last`, and then a zero does."""
    times = np.array([int(first <= k <= last) for k in range(n)] + [0], object)
    before, after = max(-first, 0), max(last - n + 1, 0)
    if mode == "constant":
        times[n] += before + after
    elif mode == "edge":
        times[0] += before
        times[n - 1] += after
    elif mode is not None:
        period = max({"wrap": n, "reflect": 2 * n - 2, "symmetric": 2 * n}[mode], 1)
        times[:] = 0
        for at, k in enumerate(np.pad(np.arange(n), (0, period - n), mode)):
            times[k] += (last - at) // period - (first - 1 - at) // period
    return times.astype(np.int64)


def _quantile(terms: np.ndarray, times: np.ndarray, q: float) -> np.ndarray:
    order, count = np.argsort(terms, -1), times.sum(-1)
    terms, ends = (
        np.take_along_axis(terms, order, -1),
        np.take_along_axis(times, order, -1).cumsum(-1),
    )
    place = (count - 1) * q
    ranks = np.floor(place), np.minimum(np.floor(place) + 1, count - 1)
    low, high = (
        np.take_along_axis(terms, (ends > r[:, None]).argmax(-1)[:, None], -1)[:, 0] for r in ranks
    )
    weight = place - ranks[0]
    return np.where((weight == 0) | (low == high), low, low * (1 - weight) + high * weight)


def _statistic(name: str, terms: np.ndarray, times: np.ndarray, ddof: Any, q: Any) -> np.ndarray:
    """Of each row, whose terms each count so many `times`."""
    count, present = times.sum(-1), times > 0
    some = np.take_along_axis(terms, present.argmax(-1)[:, None], -1)
    if name in ("min", "max"):
        return getattr(np, name)(np.where(present, terms, some), -1)
    if name in ("median", "quantile"):
        return _quantile(terms, times, 0.5 if name == "median" else q)
    if name in ("var", "std"):
        moved = np.where(present, terms - some, 0)
        moved = np.where(present, moved - ((moved * times).sum(-1) / count)[:, None], 0)
        variance = np.where(
            count > ddof, (abs(moved) ** 2 * times).sum(-1) / (count - ddof), np.nan
        )
        return variance if name == "var" else np.sqrt(variance)
    if terms.dtype.kind == "c":  # A complex product would make NaN of an infinity.
        parts = [_statistic(name, part, times, ddof, q) for part in (terms.real, terms.imag)]
        return np.stack(parts, -1).view(terms.dtype)[:, 0]
    total = (np.where(present, terms, 0) * times.astype(terms.dtype)).sum(-1)
    return {"sum": total, "count": count}[name] if name != "mean" else total / count


def _dtype(name: str, given: np.dtype, is_requested: bool, can_fall_short: bool) -> np.dtype:
    if name == "count":
        return np.dtype(np.int64)
    if (
        given.kind not in "biufc"
        and not is_half(given)
        or (given.kind == "c" and name in _REDUCERS[-2:])
    ):
        raise TypeError(f"data of dtype {given} has no rolling {name}")
    if given.kind in "biu" and (can_fall_short or name not in ("sum", "min", "max")):
        if is_requested:
            raise TypeError(f"{given} cannot hold that {name}")
        return np.dtype(np.float64)
    if name == "sum" and not is_requested and given.kind in "biu":
        return np.zeros(1, given).sum().dtype
    return np.zeros(1, given).real.dtype if name in ("var", "std") else given


@np.errstate(all="ignore")
def rolling(
    data: Any,
    window: Any,
    reducer: Any = "mean",
    axis: Any = None,
    *,
    center: bool = False,
    mode: str | None = None,
    min_count: int | None = None,
    ddof: float = 0,
    q: float | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Any:
    data = read(data) if dtype is None else read(data).astype(dtype)
    if axis is None and not 0 < np.size(window) <= data.ndim:
        raise ValueError(f"window {window} does not suit {data.ndim} axes")
    axes = normalize_axis_tuple(range(-np.size(window), 0) if axis is None else axis, data.ndim)
    sizes, names = each_axis(window, len(axes)), [reducer] if isinstance(reducer, str) else reducer
    least = math.prod(sizes) if min_count is None else min_count
    is_known = set(names) <= set(_REDUCERS) and ("quantile" in names) == (
        q is not None and 0 <= q <= 1
    )
    if not (is_known and 0 <= least <= math.prod(sizes)) or mode not in (
        None,
        "constant",
        "edge",
        "wrap",
        "reflect",
        "symmetric",
    ):
        raise ValueError("the reducer, q, min_count or mode is not valid")
    befores, extents = [n // 2 if center else n - 1 for n in sizes], [data.shape[k] for k in axes]
    fewest = math.prod(
        min(b + 1, w - b, n or 1) for b, w, n in zip(befores, sizes, extents, strict=True)
    )
    dtypes = [
        _dtype(name, data.dtype, dtype is not None, not mode and fewest < least) for name in names
    ]
    results = tuple(np.empty(data.shape, each) for each in dtypes)
    last = range(-len(axes), 0)
    source, *targets = (np.moveaxis(x, axes, last) for x in (widened(data), *results))
    source = np.pad(source, [(0, 0)] * (data.ndim - len(axes)) + [(0, 1)] * len(axes))
    for at in np.ndindex(*extents) if data.size else ():
        own = [
            _repeats(n, i - b, i - b + w - 1, mode)
            for n, i, b, w in zip(extents, at, befores, sizes, strict=True)
        ]
        box: Any = np.ix_(*map(np.flatnonzero, own))
        times = np.ravel(math.prod(each[k] for each, k in zip(own, box, strict=True)))
        terms = source[(..., *box)].reshape(-1, times.size)
        times = np.where(terms == terms, times, 0)
        for name, target in zip(names, targets, strict=True):
            is_whole = target.dtype.kind in "biu" and name != "count"
            precise = terms.astype(
                target.dtype if is_whole else np.promote_types(terms.dtype, float)
            )
            value = _statistic(name, precise, times, ddof, q)
            if not is_whole and name != "count":
                value = np.where(times.sum(-1) < max(least, name != "sum"), np.nan, value)
            target[(..., *at)] = value.reshape(target[(..., *at)].shape)
    if out is not None and not isinstance(reducer, str):
        raise TypeError("out takes one result")
    return deliver(results[0], out) if isinstance(reducer, str) else results


def spatial_axes(data: np.ndarray, layout: str, letters: str) -> list[int]:
    own = [each[-1] for each in re.findall(r"\d*.", layout)]
    if len(own) != data.ndim or not all(c in own and c.lower() not in own for c in letters):
        raise ValueError(f"layout {layout} does not suit data of shape {data.shape}")
    return list(map(own.index, letters))


@np.errstate(all="ignore")
def _pooled(
    data: np.ndarray, windows: dict[int, list[Any]], pool_type: str, out: Out
) -> np.ndarray:
    """Each window is its positions in the data, and how many it counts as."""
    if pool_type not in ("max", "avg") or not all(p for own in windows.values() for p, _ in own):
        raise ValueError("the pool_type is unknown, or a window holds no element")
    result = widened(data)
    result = result if pool_type == "max" else result.astype(np.promote_types(result.dtype, float))
    for axis, own in windows.items():
        parts = [(result.take(places, axis), count) for places, count in own]
        result = np.stack(
            [x.max(axis) if pool_type == "max" else x.sum(axis) / n for x, n in parts], axis
        )
    is_mean_of_integers = pool_type == "avg" and data.dtype.kind in "biu"
    return deliver(result.astype(np.float64 if is_mean_of_integers else data.dtype), out)


def _pool(letters: str, default: str) -> Any:
    def pool(
        data: np.ndarray,
        kernel: tuple[int, ...] | int,
        stride: int,
        dilation: int,
        padding: tuple[int, ...] | int,
        pool_type: str,
        ceil_mode: bool = False,
        layout: str = default,
        count_include_pad: bool = True,
        *,
        out: Out = None,
    ) -> np.ndarray:
        data, rank, windows = read(data), len(letters), {}
        pads = each_axis(np.tile(padding, 2) if np.size(padding) == rank else padding, 2 * rank, 0)
        sides = [each_axis(each, rank) for each in (kernel, stride, dilation)]
        for k, size, step, gap, before, after in zip(
            spatial_axes(data, layout, letters), *sides, pads[:rank], pads[rank:], strict=True
        ):
            n, reach = data.shape[k], (size - 1) * gap + 1
            last = n + after - reach
            starts = range(-before, min(last + step, n) if ceil_mode else last + 1, step)
            if not starts:
                raise ValueError("the kernel is larger than the padded data")
            every = [[at for at in range(s, s + reach, gap) if at < n + after] for s in starts]
            inside = [[at for at in own if 0 <= at < n] for own in every]
            windows[k] = list(
                zip(inside, map(len, every if count_include_pad else inside), strict=True)
            )
        return _pooled(data, windows, pool_type, out)

    pool.__name__ = pool.__qualname__ = f"pool{len(letters)}d"
    return pool


def _adapted(
    letters: str, data: Any, output_size: Any, pool_type: str, layout: str, out: Out
) -> np.ndarray:
    data, windows = read(data), {}
    for k, m in zip(
        spatial_axes(data, layout, letters), each_axis(output_size, len(letters)), strict=True
    ):
        every = [range(i * data.shape[k] // m, -(-(i + 1) * data.shape[k] // m)) for i in range(m)]
        windows[k] = [(list(own), len(own)) for own in every]
    return _pooled(data, windows, pool_type, out)


pool1d, pool2d, pool3d = _pool("W", "NCW"), _pool("HW", "NCHW"), _pool("DHW", "NCDHW")


def adaptive_pool1d(
    data: ArrayLike, output_size: Integers, pool_type: str, layout: str = "NCW", *, out: Out = None
) -> np.ndarray:
    return _adapted("W", data, output_size, pool_type, layout, out)


def adaptive_pool(
    data: ArrayLike, output_size: Integers, pool_type: str, layout: str = "NCHW", *, out: Out = None
) -> np.ndarray:
    return _adapted("HW", data, output_size, pool_type, layout, out)


def adaptive_pool3d(
    data: ArrayLike,
    output_size: Integers,
    pool_type: str,
    layout: str = "NCDHW",
    *,
    out: Out = None,
) -> np.ndarray:
    return _adapted("DHW", data, output_size, pool_type, layout, out)


def global_pool(
    data: ArrayLike, pool_type: str, layout: str = "NCHW", *, out: Out = None
) -> np.ndarray:
    return _adapted(
        "".join(c for c in "DHW" if c in layout) or "W", data, 1, pool_type, layout, out
    )
