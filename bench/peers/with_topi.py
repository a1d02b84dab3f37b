from functools import partial

import numpy as np

import topi
import topi.numpy

from .. import formulas
from . import calling


def scatter_add(data, indices, updates, axis):
    return lambda: topi.scatter_add(data, indices, updates, axis)


def scatter(data, indices, updates, axis):
    return lambda: topi.scatter(data, indices, updates, axis)


def scatter_max(data, indices, updates, axis):
    return lambda: topi.scatter_elements(data, indices, updates, axis, "max")


def scatter_nd_add(data, indices, updates):
    return lambda: topi.scatter_nd(data, indices, updates, "add")


def gather(data, axis, indices):
    return lambda: topi.gather(data, axis, indices)


def take_rows(data, indices):
    return lambda: topi.take(data, indices, 0)


def gather_nd(data, indices):
    return lambda: topi.gather_nd(data, indices)


def unique_inverse(x):
    return lambda: topi.numpy.unique(x, return_inverse=True)


def unique_counts(x):
    return lambda: topi.numpy.unique(x, return_counts=True)


def unique_first_seen(x):
    # NumPy's signature has no way to ask for this order.
    return lambda: topi.unique(x, is_sorted=False)[0:3:2]


def unique_rows(x):
    return lambda: topi.numpy.unique(x, axis=0)


def slice(x, subscript):
    begin, end, strides = zip(*((s.start, s.stop, s.step) for s in subscript), strict=True)
    return lambda: topi.strided_slice(x, begin, end, strides)


def to_nhwc(x):
    return lambda: topi.layout_transform(x, "NCHW", "NHWC")


def sum(x, axes):
    axis = axes[0] if len(axes) == 1 else axes
    return lambda: topi.sum(x, axis)


def argmax(x, axis):
    return lambda: topi.argmax(x, axis)


def scaled_sum(x, scale):
    return lambda: topi.broadcast_reduce("multiply", x, scale)


def distances(x, centres):
    return lambda: topi.broadcast_reduce(lambda a, b: (a - b) ** 2, x, centres, axis=-1)


def formula(function, *inputs):
    return partial(topi.fuse(function), np, *inputs)


haversine = partial(formula, formulas.haversine)


def whiten(*inputs):
    return partial(topi.fuse(formulas.whiten), *inputs)


def tanh(x):
    return lambda: topi.tanh(x)


def where(*inputs):
    return lambda: topi.where(*inputs)


def softmax(x, axis):
    return lambda: topi.nn.softmax(x, axis)


def layer_norm(*inputs):
    return lambda: topi.nn.layer_norm(*inputs, -1)


def std(x, axis):
    return lambda: topi.std(x, axis)


def nanmean(x, axis):
    return lambda: topi.mean(x, axis, skipna=True)


sort, argsort, searchsorted = map(calling, (topi.sort, topi.argsort, topi.searchsorted))
topk = calling(lambda x, k: topi.topk(x, k)[0])
median, isin = calling(partial(topi.median, axis=0)), calling(topi.numpy.isin)
cumsum, compress, argwhere = map(calling, (topi.cumsum, topi.numpy.compress, topi.numpy.argwhere))
histogram = calling(lambda *inputs: topi.numpy.histogram(*inputs)[0])


def group_std(x, labels, groups):
    return lambda: topi.group_reduce(x, labels, "std", num_groups=groups)


def group_nanmean(x, labels, groups):
    return lambda: topi.group_reduce(x, labels, "mean", num_groups=groups, skipna=True)


def propagate(x, weights, sources, targets, nodes):
    return lambda: topi.group_reduce(x, targets, num_groups=nodes, indices=sources, weights=weights)


def embedding_bag(table, offsets, rows):
    return lambda: topi.segment_reduce(table, offsets, indices=rows)


def group_softmax(x, labels, groups):
    return lambda: topi.group_softmax(x, labels, num_groups=groups)


stack_columns = calling(lambda *columns: topi.stack(columns, 1))
pad = calling(lambda x: topi.nn.pad(x, (0, 0, 1, 1)))
repeat = calling(partial(topi.repeat, axis=0))


def max_pool(x):
    return lambda: topi.nn.pool2d(x, 3, 2, 1, 1, "max")


def average_pool(x):
    return lambda: topi.nn.pool2d(x, 3, 1, 1, 1, "avg", layout="NHWC")


def rolling_mean(x, window, least):
    return lambda: topi.rolling(x, window, min_count=least)


def rolling_std(x, window):
    return lambda: topi.rolling(x, window, "std")


def rolling_max(x, window):
    return lambda: topi.rolling(x, window, "max", 0, min_count=1)


def rolling_median(x, window):
    return lambda: topi.rolling(x, window, "median")


def median_filter(x, side):
    return lambda: topi.rolling(x, (side, side), "median", center=True, mode="edge")


def mean_filter(x, side):
    return lambda: topi.rolling(x, (side,) * x.ndim, center=True, mode="symmetric")


def conv(x, weights, bias, stride, groups):
    return lambda: topi.nn.conv(x, weights, stride, "SAME", 1, groups, bias=bias)


def conv_transpose(x, weights):
    return lambda: topi.nn.conv_transpose(x, weights, 2, 1)


def correlate(x, weights):
    return lambda: topi.correlate(x, weights, mode="reflect")


convolve = calling(partial(topi.numpy.convolve, mode="same"))


enlarge = calling(partial(topi.image.resize, scale=(4, 4)))
double = calling(partial(topi.image.resize, method="nearest_neighbor", scale=(2, 2)))
shrink = calling(partial(topi.image.resize, axis=(0, 1), antialias=True))
cubic = calling(partial(topi.image.resize, axis=(0, 1), method="cubic"))
grid_sample = calling(topi.image.grid_sample)
roi_align = calling(
    partial(topi.vision.roi_align, pooled_size=7, spatial_scale=0.25, sample_ratio=2)
)
nms = calling(partial(topi.vision.nms, iou_threshold=0.5))
