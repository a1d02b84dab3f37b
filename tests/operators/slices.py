"""Slices and layouts."""

import numpy as np
from draws import EXTREMES

from .record import MAX, Operator, X

SLICE = "begin, end, strides=None, axes=None, slice_mode='end', assume_inbound=False"


def window(draw, rank):
    count = draw.rng.randint(0, rank + draw.sometimes())
    ends = [*range(-8, 9), 0, 0, 1, 1, 2, None, None, *EXTREMES]
    steps = [1, 1, 1, 2, 3, -1, -1, -2, None, 0, *EXTREMES[:2]]
    return [[draw.pick(values) for _ in range(count)] for values in (ends, ends, steps)]


def dynamic(draw):
    data = draw.array(draw.shape(), moved=True)
    return [data, *window(draw, data.ndim)], {}


def strided(draw):
    args, _ = dynamic(draw)
    axes = draw.pick([None, [draw.axis(args[0].ndim) for _ in args[1]]])
    return [*args, axes, draw.pick(["end", "end", "size"]), draw.sometimes(0.4)], {}


def of_shape(draw):
    (data, *rest), _ = strided(draw)
    return [data.shape, *rest], {}


def assignment(draw):
    (data, *bounds), _ = dynamic(draw)
    values = draw.array(draw.pick([(), (1,), (2,)]), data.dtype.newbyteorder("="))
    return [data, values, *bounds], {}


def along_one_axis(draw):
    (data, values, *bounds), _ = assignment(draw)
    return [data, values, *(next(iter(each), None) for each in bounds), draw.axis(data.ndim)], {}


def relayout(draw):
    data = draw.array(draw.shape(), moved=True)
    return [data, *draw.layouts(data.ndim)], {}


def reversed_layout(x):
    """There are only 26 letters, so this drops any further axes, which are of one element."""
    letters = "".join(chr(65 + k) for k in range(min(x.ndim, 26)))
    return x.reshape(x.shape[:25] + x.shape[25:][-1:]), letters, letters[::-1]


# fmt: off
RECORDS = [
    Operator(
        "strided_slice",
        f"a, {SLICE}, *, out=None",
        on=lambda x: (x, (), (), (-1,)),
        draw=strided,
        on_scalar=lambda x: [(x, [], [])],
        numpy=("ascontiguousarray",),
        plain=True,
        weight=5,
        answers={
            "start clamped": (lambda t: t.strided_slice(X, [-9], [2]), [0, 1]),
            "empty slice": (lambda t: t.strided_slice(X, [3], [1]), []),
            "to MAX": (lambda t: t.strided_slice(X, [1], [MAX], [2]), [1, 3]),
            "extreme stride": (lambda t: t.strided_slice(X, [MAX], [-MAX - 1], [-MAX - 1]), [4]),
            "through zero": (lambda t: t.strided_slice(X, [2], [-1], [-1], assume_inbound=True), [2, 1, 0]),
            "sizes": (lambda t: t.strided_slice(X, [-3], [2], [9], slice_mode="size"), [2, 3]),
        },
        errors={
            "zero stride": (lambda t: t.strided_slice(X, [0], [1], [0]), ValueError, "zero"),
            "lengths": (lambda t: t.strided_slice(X, [0], [], axes=[0]), ValueError, "end has 0"),
            "not inbound": (lambda t: t.strided_slice(X, [0], [6], assume_inbound=True), IndexError, "assume_inbound=False"),
            "negative length": (lambda t: t.strided_slice(X, [3], [1], assume_inbound=True), IndexError, "begin 3"),
        },
    ),
    Operator(
        "strided_slice_shape",
        f"shape, {SLICE}",
        on=lambda x: (x.shape, (), (), (-2,)),
        draw=of_shape,
        returns_arrays=False,
        answers={
            "unknown, in bounds": (lambda t: t.strided_slice_shape((None, 4), [1], [8], [3], assume_inbound=True), (3, 4)),
            "unknown": (lambda t: t.strided_slice_shape((None, 4), [1, 1], [8, 8], [3, 2]), (None, 2)),
            "to an unknown end": (lambda t: t.strided_slice_shape((None,), [1], [None], assume_inbound=True), (None,)),
        },
    ),
    Operator(
        "dynamic_strided_slice",
        "a, begin, end, strides, output_shape=None, *, out=None",
        on=lambda x: (x, (), (), (-1,)),
        draw=dynamic,
        answers={
            "run-time begin": (lambda t: t.dynamic_strided_slice(X, X[2:3], np.array([MAX]), X[1:2], (3,)), [2, 3, 4]),
        },
        errors={
            "output_shape": (lambda t: t.dynamic_strided_slice(X, [0], [2], [1], [3]), ValueError, "output_shape"),
        },
    ),
    Operator(
        "strided_set",
        "a, v, begin, end, strides=None, *, out=None",
        on=lambda x: (x, x, (), (), (-1,)),
        draw=assignment,
        on_scalar=lambda x: [(x, 1, [], [])],
        weight=2,
        answers={
            "strided_set": (lambda t: t.strided_set(X, 9, [4], [0], [-2]), [0, 1, 9, 3, 9]),
        },
        errors={"too many values": (lambda t: t.strided_set(X, [7, 8, 9], [0], [2]), ValueError, "v has shape")},
    ),
    Operator(
        "slice_scatter",
        "input_tensor, src, start, end, step, axis, *, out=None",
        on=lambda x: (x, x, None, None, -1, -1),
        draw=along_one_axis,
        answers={
            "slice_scatter": (lambda t: t.slice_scatter([X], [7, 8], 1, MAX, 2, -1), [[0, 7, 2, 8, 4]]),
        },
    ),
    Operator(
        "layout_transform",
        "array, src_layout, dst_layout, *, out=None",
        on=reversed_layout,
        draw=relayout,
        on_scalar=lambda x: [(x, "", "")],
        weight=4,
        answers={
            "padded layout": (lambda t: t.layout_transform(X, "C", "C2c"), [[0, 1], [2, 3], [4, 0]]),
        },
        errors={
            "layout": (lambda t: t.layout_transform(X, "C", "Cc"), ValueError, "dst_layout is 'Cc'"),
            "layout axes": (lambda t: t.layout_transform(X, "C", "N"), ValueError, "same axes"),
        },
    ),
]
# fmt: on
