"""Softmax and the norms."""

import numpy as np

from .record import NAN, Operator, X, Z, steps

INF, GRID = np.inf, np.arange(8.0).reshape(1, 4, 2)


def real(draw, shape):
    return draw.array(shape).real


def along_axes(draw):
    x = real(draw, draw.shape())
    return [x, draw.axes(x.ndim)], {}


def scale(draw, shape):
    return draw.pick([None, real(draw, draw.narrowed(shape))])


def scales(extent):
    return steps(extent), steps(extent, -2) / 8


def layered(draw):
    x = real(draw, draw.shape(1))
    axes = sorted(draw.rng.sample(range(x.ndim), draw.rng.randint(1, x.ndim)))
    shape = tuple(x.shape[k] for k in axes)
    return [x, scale(draw, shape), scale(draw, shape), axes], {}


def uncentred(draw):
    (x, weight, _, axes), _ = layered(draw)
    return [x, weight, axes], {}


def by_channel(draw):
    x = real(draw, draw.shape(2))
    channel, axis = draw.rng.sample(range(x.ndim), 2)
    return [x, *(scale(draw, x.shape[channel:][:1]) for _ in range(2)), channel, [axis]], {}


def grouped(draw):
    args, _ = by_channel(draw)
    return [*args[:3], draw.pick([1, 1, 2, 3]), *args[3:]], {}


# fmt: off
RECORDS = [
    Operator(
        "nn.softmax", "x, axis=-1, *, out=None", lambda x: (x,), along_axes, on_scalar=lambda x: [(x,)], weight=2,
        answers={"edges": (lambda t: t.nn.softmax([[900, 900], [-INF, 0], [-INF, -INF], [NAN, 0]]), [[0.5, 0.5], [0, 1], [NAN, NAN], [NAN, NAN]])},
        errors={"complex": (lambda t: t.nn.softmax([1j]), TypeError, "real")},
    ),
    Operator(
        "nn.log_softmax", "x, axis=-1, *, out=None", lambda x: (x,), along_axes,
        answers={"large": (lambda t: t.nn.log_softmax([1e300, -INF, 1e300]), [-np.log(2), -INF, -np.log(2)])},
    ),
    Operator(
        "nn.layer_norm", "data, gamma, beta, axis, epsilon=1e-05, *, out=None", lambda x: (x, *scales(x.shape[-1]), -1), layered, weight=2,
        answers={
            "large mean": (lambda t: t.nn.layer_norm(np.array([9000, 9001, 9002], "f4"), None, None, 0), np.array([-1.2247357, 0, 1.2247357], "f4")),
            "scaled": (lambda t: t.nn.layer_norm([[1, 3]], [2, 3], [10, 20], 1, 0), [[8, 23]]),
            "a mean that rounds": (lambda t: t.nn.layer_norm([1e18 + 128] * 5, None, None, 0), [0] * 5),
        },
        errors={"gamma": (lambda t: t.nn.layer_norm(X, Z(2), None, 0), ValueError, "gamma has shape")},
    ),
    Operator(
        "nn.rms_norm", "data, weight, axis, epsilon=1e-05, *, out=None", lambda x: (x, steps(x.shape[-1]), -1), uncentred,
        answers={"huge": (lambda t: t.nn.rms_norm(np.array([2.0**99, -(2.0**99)], "f4"), [1, 3], 0), [1, -3])},
    ),
    Operator(
        "nn.instance_norm", "data, gamma, beta, channel_axis, axis, epsilon=1e-05, *, out=None", lambda x: (x, *scales(len(x)), 0, -1), by_channel,
        answers={"values": (lambda t: t.nn.instance_norm(GRID[:, :2], [1, 2], [0, 5], 1, 2, 0), [[[-1, 1], [3, 7]]])},
    ),
    Operator(
        "nn.group_norm", "data, gamma, beta, num_groups, channel_axis, axes, epsilon=1e-05, *, out=None", lambda x: (x, *scales(len(x)), 1, 0, ()), grouped,
        answers={"values": (lambda t: t.nn.group_norm(GRID[..., 0], [1, 2, 3, 4], None, 2, 1, [], 0), [[-1, 2, -3, 4]])},
        errors={
            "groups": (lambda t: t.nn.group_norm(GRID, None, None, 3, 1, 2), ValueError, "num_groups is 3"),
            "channel": (lambda t: t.nn.group_norm(GRID, None, None, 2, 1, [1, 2]), ValueError, "leave out the channel"),
        },
    ),
]
# fmt: on
