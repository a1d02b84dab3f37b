import numpy as np

import topi

from .. import formulas
from ..formulas import BORDER, CROP, STEPS, react, whiten
from ..peers import calling

_react, _whiten, _signal = map(topi.fuse, (react, whiten, formulas.signal))
_scores = topi.fuse(lambda a, b: topi.nn.leaky_relu(a + b, 0.2))
_cells = topi.fuse(lambda points, side: topi.floor(points * side).astype("int16"))


@calling
def attention(x, vectors, sources, targets, nodes):
    sent, received = (topi.broadcast_reduce("multiply", x, each, axis=-1) for each in vectors)
    offsets, order = topi.group_indices(targets, nodes)  # Edges in order are read in order.
    sources, targets = topi.take(sources, order), topi.repeat(np.arange(nodes), np.diff(offsets), 0)
    scores = _scores(topi.take(sent, sources, 0), topi.take(received, targets, 0))
    weights = topi.group_softmax(scores, targets, num_groups=nodes)[..., None]
    return topi.segment_reduce(x, offsets, indices=sources, weights=weights)


@calling
def to_csr(rows, columns, values, nodes):
    offsets, order = topi.group_indices(rows, nodes)
    return offsets, topi.take(columns, order), topi.take(values, order)


@calling
def voxel_centroids(points, side):
    _, _, labels, (count,) = topi.unique(_cells(points, side), axis=0)
    return topi.group_reduce(points, labels, "mean", num_groups=count)


@calling
def climatology(x, months):
    return topi.group_reduce(x, months, ("mean", "std", "median"), skipna=True)


@calling
def prepare_images(images, mean, scale):
    planes = topi.transpose(images[:, CROP:-CROP, CROP:-CROP], (0, 3, 1, 2))
    planes = topi.nn.pad(planes, (0, 0, BORDER, BORDER), mode="reflect")
    return _whiten(planes, mean, scale)


@calling
def nucleus(logits):
    shares = topi.nn.softmax(logits)
    return topi.cumsum(topi.gather(shares, 1, topi.argsort(shares, 1, False, "int32")), 1)


@calling
def reaction(u, v):
    fields, buffers = (u, v), [[topi.broadcast_to(x, x.shape) for x in (u, v)] for _ in range(2)]
    for step in range(STEPS):
        _react(*fields, out=tuple(x[1:-1, 1:-1] for x in buffers[step % 2]))
        fields = buffers[step % 2]
    return tuple(fields)


def resnet(images, layers):
    def conv(x, filt, bias, stride):
        return topi.nn.conv(x, filt, stride, "SAME", data_layout="NHWC", bias=bias)

    def pool(x):
        return topi.nn.pool2d(x, 3, 2, 1, 1, "max", layout="NHWC")

    @topi.fuse
    def network(images, layers):
        x = formulas.resnet18(images, layers, conv, topi.nn.relu, pool)
        return x.mean((1, 2))

    own = formulas.each_layer(lambda w, *rest: (w.transpose(2, 3, 1, 0).copy(), *rest), layers)
    return lambda: network(topi.transpose(images, (0, 2, 3, 1)), own)


@calling
def photos(batch, mean, scale):
    small = topi.image.resize(batch, formulas.RESIZED, (1, 2), antialias=True)
    return _whiten(
        topi.transpose(small[(slice(None), *formulas.CENTRE)], (0, 3, 1, 2)), mean, scale
    )


@calling
@topi.fuse
def corners(image):
    def box(x, reducer):
        return topi.rolling(x, (5, 5), reducer, center=True, mode="reflect")

    sobel = np.float32(formulas.SOBEL)
    dx, dy = (topi.correlate(image, each, mode="reflect") for each in (sobel, sobel.T))
    means = (box(each, "mean") for each in (dx * dx, dx * dy, dy * dy))
    return box(formulas.corner_response(*means), "max")


@calling
def prices(x):
    return _signal(
        x, *topi.rolling(x, formulas.DAYS, ("mean", "std"), 0, ddof=1), topi.cummax(x, 0)
    )
