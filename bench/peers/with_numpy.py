import functools
import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .. import formulas
from . import calling


def _at(ufunc, data, subscript, updates):
    def call():
        result = data.copy()
        ufunc.at(result, subscript, updates)
        return result

    return call


def _along(indices, axis):
    subscript = list(np.indices(indices.shape, sparse=True))
    subscript[axis] = indices
    return tuple(subscript)


def scatter_add(data, indices, updates, axis):
    return _at(np.add, data, _along(indices, axis), updates)


def scatter(data, indices, updates, axis):
    def call():
        result = data.copy()
        np.put_along_axis(result, indices, updates, axis)
        return result

    return call


def scatter_max(data, indices, updates, axis):
    return _at(np.maximum, data, _along(indices, axis), updates)


def scatter_nd_add(data, indices, updates):
    return _at(np.add, data, tuple(indices), updates)


def gather(data, axis, indices):
    return lambda: np.take_along_axis(data, indices, axis)


def take_rows(data, indices):
    return lambda: data.take(indices, 0)


def gather_nd(data, indices):
    return lambda: data[tuple(indices)]


def unique_inverse(x):
    return lambda: np.unique(x, return_inverse=True)


def unique_counts(x):
    return lambda: np.unique(x, return_counts=True)


def unique_first_seen(x):
    def call():
        _, firsts, inverse = np.unique(x, return_index=True, return_inverse=True)
        order = firsts.argsort()
        return x[firsts[order]], order.argsort()[inverse]

    return call


def unique_rows(x):
    return lambda: np.unique(x, axis=0)


def slice(x, subscript):
    return lambda: x[subscript].copy()


def to_nhwc(x):
    return lambda: x.transpose(0, 2, 3, 1).copy()


def sum(x, axes):
    axis = axes[0] if len(axes) == 1 else axes
    return lambda: x.sum(axis)


def argmax(x, axis):
    return lambda: x.argmax(axis)


def scaled_sum(x, scale):
    return lambda: (x * scale).sum()


def distances(x, centres):
    return lambda: ((x - centres) ** 2).sum(-1)


def formula(function, *inputs):
    return lambda: function(np, *inputs)


def haversine(*inputs):
    return formula(formulas.haversine, *inputs)


def whiten(*inputs):
    return lambda: formulas.whiten(*inputs)


def tanh(x):
    return lambda: np.tanh(x)


def where(*inputs):
    return lambda: np.where(*inputs)


def softmax(x, axis):
    def call():
        weights = x - x.max(axis, keepdims=True)
        np.exp(weights, out=weights)
        weights /= weights.sum(axis, keepdims=True)
        return weights

    return call


def layer_norm(x, gamma, beta):
    def call():
        centred = x - x.mean(-1, keepdims=True)
        return centred / np.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * gamma + beta

    return call


def std(x, axis):
    return lambda: x.std(axis)


def nanmean(x, axis):
    return lambda: np.nanmean(x, axis)


sort, argsort, searchsorted, isin = map(calling, (np.sort, np.argsort, np.searchsorted, np.isin))


@calling
def topk(x, k):
    best = np.argpartition(x, -k)[:, -k:]
    values = np.take_along_axis(x, best, 1)
    return np.take_along_axis(values, np.argsort(-values), 1)


@calling
def median(x):
    ordered = np.sort(x, 0)  # Quicker than `median`.
    return (ordered[(len(x) - 1) // 2] + ordered[len(x) // 2]) / 2


cumsum, compress, argwhere = map(calling, (np.cumsum, np.compress, np.argwhere))
histogram = calling(lambda *inputs: np.histogram(*inputs)[0])


@calling
def group_std(x, labels, groups):
    counts = np.bincount(labels, minlength=groups)
    gaps = x - (np.bincount(labels, x, groups) / counts)[labels]
    return np.sqrt(np.bincount(labels, gaps * gaps, groups) / counts)


@calling
def group_nanmean(x, labels, groups):
    return np.stack([np.nanmean(x[labels == group], 0) for group in range(groups)])


def _combined(ufunc, start, x, labels, groups):
    ufunc.at(result := np.full((groups, *x.shape[1:]), start, x.dtype), labels, x)
    return result


@calling
def propagate(x, weights, sources, targets, nodes):
    return _combined(np.add, 0, x[sources] * weights[:, None], targets, nodes)


@calling
def embedding_bag(table, offsets, rows):
    return np.add.reduceat(table[rows], offsets[:-1])


@calling
def group_softmax(x, labels, groups):
    weights = np.exp(x - _combined(np.maximum, -np.inf, x, labels, groups)[labels])
    return weights / _combined(np.add, 0, weights, labels, groups)[labels]


stack_columns, repeat = calling(lambda *columns: np.stack(columns, 1)), calling(np.repeat)
pad = calling(lambda x: np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]))


def _shifted(x, axes, side, step=1):
    """A view for each place in a window."""
    for places in np.ndindex(*[side] * len(axes)):
        ends = {
            k: np.s_[at : x.shape[k] - side + 1 + at : step]
            for k, at in zip(axes, places, strict=True)
        }
        yield x[tuple(ends.get(k, np.s_[:]) for k in range(x.ndim))]


def _running_sums(x, window):
    totals = np.cumsum(x, -1)
    totals[..., window:] -= totals[..., :-window].copy()
    return totals


@calling
def max_pool(x):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    return functools.reduce(np.maximum, _shifted(padded, (2, 3), 3, 2))


@calling
def average_pool(x):
    return (
        functools.reduce(np.add, _shifted(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (1, 2), 3))
        / 9
    )


@calling
def rolling_mean(x, window, least):
    count = _running_sums(x == x, window)
    return _running_sums(np.nan_to_num(x), window) / np.where(count < least, np.nan, count)


@calling
def rolling_std(x, window):
    mean, squares = (_running_sums(each, window) / window for each in (x, x * x))
    mean[: window - 1] = np.nan
    return np.sqrt(squares - mean * mean)


@calling
def rolling_max(x, window):
    x, covered = x.copy(), 1
    while (step := min(covered, window - covered)) > 0:
        x[step:], covered = np.maximum(x[step:], x[:-step]), covered + step
    return x


@calling
def rolling_median(x, window):
    parts = np.array_split(sliding_window_view(x, window), 500)
    return np.concatenate(
        [np.full(window - 1, np.nan), *(np.sort(p)[:, window // 2].copy() for p in parts)]
    )


@calling
def median_filter(x, side):
    rows = sliding_window_view(np.pad(x, side // 2, "edge"), (side, side))
    return np.array([np.sort(row.reshape(len(row), -1))[:, side**2 // 2] for row in rows])


@calling
def mean_filter(x, side):
    total = np.pad(x, side // 2, "symmetric")
    for axis in range(x.ndim):
        total = functools.reduce(np.add, _shifted(total, (axis,), side))
    return total / side**x.ndim


@calling
def conv(x, weights, bias, stride, groups):
    side = weights.shape[-1]
    padded = np.pad(x, [(0, 0), (0, 0), *[(side // 2,) * 2] * 2])
    taps = _shifted(padded, (2, 3), side, stride)
    if groups > 1:
        each = weights.reshape(groups, -1, 1, 1).swapaxes(0, 1)
        return functools.reduce(np.add, map(np.multiply, taps, each)) + bias[:, None, None]
    unfolded = np.stack(list(taps), 2)
    flat = weights.reshape(len(weights), -1) @ unfolded.reshape(len(x), weights[0].size, -1)
    return (flat + bias[:, None]).reshape(len(x), -1, *unfolded.shape[-2:])


@calling
def conv_transpose(x, weights):
    batch, channels, height, width = x.shape
    total = np.zeros((batch, weights.shape[1], 2 * height + 2, 2 * width + 2), x.dtype)
    for view, tap in zip(_shifted(total, (2, 3), 4, 2), np.ndindex(4, 4), strict=True):
        view += (weights[(..., *tap)].T.copy() @ x.reshape(batch, channels, -1)).reshape(view.shape)
    return total[..., 1:-1, 1:-1].copy()


@calling
def correlate(x, weights):
    taps = _shifted(np.pad(x, len(weights) // 2, "reflect"), (0, 1), len(weights))
    return functools.reduce(np.add, map(np.multiply, taps, weights.flat))


convolve = calling(functools.partial(np.convolve, mode="same"))


def triangle(x):
    return np.maximum(1 - x, 0)


def keys(x):
    return np.where(x < 1, (1.25 * x - 2.25) * x * x + 1, -0.75 * (x - 1) * (x - 2) ** 2 * (x < 2))


def resized(x, sizes, axes, weight, antialias=False):
    """Along each axis, a weighted sum of shifted rows."""
    for size, axis in zip(sizes, axes, strict=True):
        step = x.shape[axis] / size
        centres, stretch = (np.arange(size) + 0.5) * step - 0.5, max(step, 1) if antialias else 1
        reach = int(np.ceil(stretch * (2 if weight is keys else 1)))
        places = np.floor(centres).astype(int) + np.arange(1 - reach, 1 + reach)[:, None]
        rows, weights = places.clip(0, x.shape[axis] - 1), weight(abs(places - centres) / stretch)
        weights *= (rows == places) | (not antialias)
        weights = np.float32(weights / weights.sum(0)).reshape(
            *rows.shape, *[1] * (x.ndim - axis - 1)
        )
        x = functools.reduce(
            np.add, (x.take(own, axis) * each for own, each in zip(rows, weights, strict=True))
        )
    return x


enlarge = calling(lambda x: resized(x, (4 * x.shape[3], 4 * x.shape[2]), (3, 2), triangle))
double = calling(lambda x: x.repeat(2, 3).repeat(2, 2))
shrink = calling(lambda x, size: resized(x, size, (0, 1), triangle, True).round().astype(x.dtype))
cubic = calling(lambda x, size: resized(x, size[::-1], (1, 0), keys))


def _bilinear(image, y, x):
    """Of an image with its channels last, and zeros outside."""
    padded, total = np.pad(image, [(1, 1), (1, 1), (0, 0)]), 0
    for i, j in itertools.product(*((np.floor(each), np.floor(each) + 1) for each in (y, x))):
        rows, columns = (
            np.int32(k + 1).clip(0, n + 1) for k, n in zip((i, j), image.shape, strict=False)
        )
        total = (
            total
            + padded[rows, columns] * np.float32((1 - abs(i - y)) * (1 - abs(j - x)))[..., None]
        )
    return total


@calling
def grid_sample(x, grid):
    places = (grid[:, ::-1] + 1.0) * (np.reshape(x.shape[2:], (2, 1, 1)) - 1) / 2
    images = zip(np.moveaxis(x, 1, -1), places, strict=True)
    return np.stack([np.moveaxis(_bilinear(image, *own), -1, 0) for image, own in images])


@calling
def roi_align(x, rois):
    image = np.moveaxis(x[0], 0, -1)
    corners = rois[:, 1:, None] / 4
    steps = (np.arange(14) + 0.5) / 14
    places = corners[:, :2] + (corners[:, 2:] - corners[:, :2]) * steps
    xs, ys = (places[:, k].clip(0, image.shape[1 - k] - 1) for k in (0, 1))
    samples = _bilinear(image, ys[:, :, None], xs[:, None])
    return np.moveaxis(samples.reshape(len(rois), 7, 2, 7, 2, -1).mean((2, 4)), -1, 1).copy()


@calling
def nms(boxes, scores):
    left = np.argsort(-scores, kind="stable")
    kept = []
    x0, y0, x1, y1 = np.float64(boxes.T).copy()
    areas = (x1 - x0) * (y1 - y0)
    while len(left):
        kept.append(best := left[0])
        sides = (
            np.minimum(b[best], b[left]) - np.maximum(a[best], a[left])
            for a, b in ((x0, x1), (y0, y1))
        )
        shared = np.multiply(*(np.maximum(side, 0) for side in sides))
        left = left[shared <= 0.5 * (areas[best] + areas[left] - shared)]
    return np.array(kept)
