"""Convolution, and the layers that come between."""

import math

import numpy as np

from .record import NAN, Operator, X, Z, steps
from .window import GRID, MODES, image, row


def filter_for(x, rank, *channels):
    shape = *channels, *[1] * (rank - 1), 2
    return (np.arange(math.prod(shape)) % 5 - 2).reshape(shape).astype(x.dtype)


def layer(x, rank):
    data = image(x, rank)
    return data, filter_for(x, rank, 4, data.shape[1])


def some_layer(draw, rank, is_transposed=False):
    """Data, a filter, the stride, padding, dilation and groups, and the data's layout."""

    def each(*choices):
        return [draw.pick(choices) for _ in range(rank)]

    groups, taken, made = draw.pick([1, 1, 1, 2, 9]), draw.pick([1, 1, 3]), draw.pick([1, 2, 7, 20])
    if draw.sometimes(0.15):
        groups, taken, made = draw.pick([32, 37, 70]), 1, 1
    sizes, extents = draw.pick([each(1), each(1, 2, 3), each(3)]), each(1, 4, 7, 9, 9)
    extents[-1] = draw.pick([extents[-1], 21])
    spatial, channels = "DHW"[-rank:], groups * taken + draw.sometimes(0.03)
    layout = draw.pick(["NC" + spatial, "N" + spatial + "C"] * 3 + ["C" + spatial + "N"])
    known = dict(zip("NC" + spatial, [draw.pick([0, 1, 1, 1, 2]), channels, *extents], strict=True))
    data = draw.array(tuple(map(known.get, layout)))
    shape = (groups * taken, made, *sizes) if is_transposed else (groups * made, taken, *sizes)
    shape = (*sizes, *shape[1::-1]) if layout[-1] == "C" and not is_transposed else shape
    padding = draw.pick([each(0, 1) + each(0, 2), 0, "SAME"])
    bias = draw.pick([None, draw.array((groups * made,), data.dtype)])
    sides = each(1, 1, 2, 3), padding, each(1, 1, 2)
    if draw.sometimes(0.15):  # Taps or windows far apart, mostly in the padding.
        sides = each(1, 1, 2, 14), draw.pick(["SAME", 13]), each(1, 5, 12)
    return [data, draw.array(shape, data.dtype), *sides, groups], layout, {"bias": bias}


def convolved(draw):
    arguments, layout, bias = some_layer(draw, draw.pick([1, 2, 2, 3]))
    return [*arguments, layout], bias


def convolved_in(rank):
    def call(draw):
        arguments, layout, _ = some_layer(draw, rank)
        return [*arguments[: 7 - rank], layout], {}

    return call


def spread(draw):
    arguments, layout, bias = some_layer(draw, draw.pick([1, 2, 2]), True)
    return [*arguments, draw.pick([0, 0, 1]), layout], bias


def filtered(draw):
    data = draw.array(draw.shape(1))
    axes = draw.rng.sample(range(data.ndim), draw.rng.randint(1, min(data.ndim, 2)))
    weights = draw.array(tuple(draw.pick([1, 2, 3, 3, 12]) for _ in axes), data.dtype)
    return [data, weights, axes], {"mode": draw.pick(MODES[2:]), "pad_value": draw.pick([0, 1])}


def by_channel(parameters, *choices):
    def call(draw):
        data = draw.array(draw.shape(1))
        axis = draw.rng.randrange(data.ndim)
        own = [steps(data.shape[axis] + draw.sometimes(0.02), k + 1) for k in range(parameters)]
        return [data, *own, axis, *map(draw.pick, choices)], {}

    return call


def damped(draw):
    data = draw.array(draw.shape(1))
    return [data, draw.pick([0, 1, 2, 3, 5, 9]), draw.axis(data.ndim), draw.pick([1e-4, 2])], {}


FLAG, CUBE, BOTH = [True, False], Z((1, 4, 5, 5)), r"\(1, 4, 5, 5\).*\(\d, \d, \d, \d\)"

# fmt: off
RECORDS = [
    Operator(
        "nn.conv", "inp, filt, stride=1, padding=0, dilation=1, groups=1, data_layout=None, kernel_layout='', out_dtype=None, *, bias=None, out=None",
        lambda x: (*layer(x, 2), 1, 1), convolved, weight=4,
        answers={
            "not flipped": (lambda t: t.nn.conv(row(X), row([1, 10]), bias=[100]), row([110, 121, 132, 143])),
            "SAME pads more before": (lambda t: t.nn.conv(row(X), row([1, 10]), 2, "SAME"), row([0, 21, 43])),
            "groups": (lambda t: t.nn.conv([[[1, 2], [3, 4]]], [[[1, 1]], [[1, -1]]], groups=2), [[[3], [-1]]]),
            "channels last": (lambda t: t.nn.conv([[[1, 2], [3, 4]]], [[[1], [10]]], data_layout="NWC"), [[[21], [43]]]),
            "integers wrap": (lambda t: t.nn.conv(row(np.int8([100, 100])), row(np.int8([1, 1]))), row([-56])),
            "unless there is room": (lambda t: t.nn.conv(row(np.int8([100, 100])), row(np.int8([1, 1])), out_dtype="i4"), row([200])),
        },
        errors={
            "channels": (lambda t: t.nn.conv(CUBE, Z((2, 3, 1, 1))), ValueError, BOTH),
            "groups": (lambda t: t.nn.conv(CUBE, Z((3, 2, 1, 1)), groups=2), ValueError, BOTH),
            "no result": (lambda t: t.nn.conv(CUBE, Z((2, 4, 6, 1))), ValueError, BOTH),
            "bias": (lambda t: t.nn.conv(CUBE, Z((2, 4, 1, 1)), bias=Z(3)), ValueError, BOTH),
            "layout": (lambda t: t.nn.conv(CUBE, Z((2, 4, 1, 1)), data_layout="NCW"), ValueError, BOTH),
            "stride": (lambda t: t.nn.conv(CUBE, Z((2, 4, 1, 1)), 0), ValueError, "stride"),
            "a stride that only equals 1": (lambda t: [t.nn.conv(CUBE, Z((2, 4, 1, 1)), s) for s in (1, 1.0)], TypeError, "stride|integer"),
            "floats summed as integers": (lambda t: t.nn.conv(CUBE, Z((2, 4, 1, 1)), out_dtype=int), TypeError, "dtype"),
        },
    ),
    Operator(
        "nn.conv1d", "data, kernel, strides=1, padding='VALID', dilation=1, groups=1, data_layout='NCW', kernel_layout='', out_dtype=None, *, out=None",
        lambda x: (*layer(x, 1), 2, 1), convolved_in(1),
        answers={"dilated": (lambda t: t.nn.conv1d(row(X), row([1, 10]), 1, "VALID", 3), row([30, 41]))},
    ),
    Operator(
        "nn.conv2d", "input, filter, strides, padding, dilation, data_layout='NCHW', kernel_layout='', out_dtype=None, *, out=None",
        lambda x: (*layer(x, 2), 1, "SAME", 1), convolved_in(2),
        answers={"befores, then afters": (lambda t: t.nn.conv2d(GRID, np.ones((1, 1, 2, 2), int), 3, (1, 0, 0, 1), 1), [[[[1, 3], [42, 26]]]])},
    ),
    Operator(
        "nn.conv_transpose", "inp, filt, stride=1, padding=0, dilation=1, groups=1, output_padding=0, data_layout=None, *, bias=None, out=None",
        lambda x: (image(x, 1), filter_for(x, 1, image(x, 1).shape[1], 4), 2), spread, weight=2,
        answers={
            "stride with dilation": (lambda t: t.nn.conv_transpose(row([1, 2, 3]), row([1, 10]), 2, 1, 3), row([0, 2, 10, 3, 20, 0])),
            "a NaN weight stays near": (lambda t: t.nn.conv_transpose(row([1.0, 2]), row([1, 1, NAN])), row([1, 3, NAN, NAN])),
            "gaps have the bias": (lambda t: t.nn.conv_transpose(row([1, 2]), row([3]), 2, output_padding=1, bias=[1]), row([4, 1, 7, 1])),
        },
        errors={"channels": (lambda t: t.nn.conv_transpose(CUBE, Z((2, 4, 1, 1))), ValueError, BOTH)},
    ),
    Operator(
        "correlate", "data, weights, axis=None, *, mode='constant', pad_value=0, out=None",
        lambda x: (x, filter_for(x, 1)), filtered, numpy=("convolve", "correlate"), weight=3,
        answers={
            "a NaN stays near": (lambda t: t.correlate([1, 2, NAN, 4, 5, 6], [1, 1]), [1, 3, NAN, NAN, 9, 11]),
            "integers by floats": (lambda t: t.correlate(X, [0.5, 0, 0], mode="wrap"), [2, 0, 0.5, 1, 1.5]),
            "axes in the weights' order": (lambda t: t.correlate([[1, 2], [3, 4]], [[1], [0]], (1, 0), pad_value=9), [[9, 1], [9, 3]]),
        },
        errors={
            "weights": (lambda t: t.correlate(X, [[1]]), ValueError, "weights"),
            "mode": (lambda t: t.correlate(X, [1], mode="mirror"), ValueError, "mode"),
        },
    ),
    Operator(
        "nn.batch_norm", "data, gamma, beta, moving_mean, moving_var, axis=1, epsilon=1e-05, center=True, scale=True, training=False, momentum=0.1",
        lambda x: (x, *(steps(x.shape[-1], k) for k in (1, 2, 3, 4)), -1), by_channel(4, [0.3, 0.7], FLAG, FLAG, FLAG),
        answers={
            "by the moving statistics": (lambda t: t.nn.batch_norm([[5.0, 9]], [1, 2], [0, 10], [1, 3], [3, 8], 1, 1)[0], [[2, 14]]),
            "in training": (lambda t: t.nn.batch_norm([[1.0], [5]], [1], [0], [1], [2], 1, 0, training=True, momentum=0.5)[1:], ([2], [3])),
        },
        errors={"channels": (lambda t: t.nn.batch_norm(CUBE, *Z((4, 5))), ValueError, "gamma")},
    ),
    Operator(
        "nn.lrn", "data, size, axis=1, alpha=0.0001, beta=0.75, bias=2, *, out=None", lambda x: (x, 3, -1, 0.5), damped,
        answers={"an even size reaches back": (lambda t: t.nn.lrn([[3.0, 4, 0]], 2, 1, 2, 0.5, 0).round(12), [[1, 0.8, 0]])},
        errors={"size": (lambda t: t.nn.lrn(CUBE, 0), ValueError, "size")},
    ),
    Operator(
        "nn.prelu", "x, slope, axis=1, *, out=None", lambda x: (x, steps(x.shape[-1]), -1), by_channel(1),
        answers={"by channel": (lambda t: t.nn.prelu([[-4.0, -4], [4, NAN]], [0.5, 2]), [[-2, -8], [4, NAN]])},
        errors={"slope": (lambda t: t.nn.prelu(CUBE, Z(5)), ValueError, "slope")},
    ),
    Operator(
        "nn.softplus", "x, beta=1.0, threshold=20.0, *, out=None", lambda x: (x, 2.0),
        lambda draw: ([draw.array(draw.shape()), draw.pick([1, 0.5, -2]), draw.pick([20, 1])], {}), on_scalar=lambda x: [(x,)],
        answers={
            "at the ends": (lambda t: t.nn.softplus([-np.inf, 0, 3, 1e300], 1, 2).round(6), [0, 0.693147, 3, 1e300]),
            "tiny, but not zero": (lambda t: np.log(t.nn.softplus([-100.0])).round(9), [-100]),
        },
    ),
]
# fmt: on
