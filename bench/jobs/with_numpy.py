import functools

import numpy as np

from .. import formulas
from ..formulas import BORDER, CROP, STEPS, react
from ..peers import calling, with_numpy


@calling
def attention(x, vectors, sources, targets, nodes):
    sent, received = np.einsum("nhf,khf->knh", x, vectors)
    scores = sent[sources] + received[targets]
    weights = with_numpy.group_softmax(np.maximum(scores, 0.2 * scores), targets, nodes)()
    np.add.at(totals := np.zeros_like(x), targets, x[sources] * weights[..., None])
    return totals


@calling
def to_csr(rows, columns, values, nodes):
    order = rows.argsort(kind="stable")
    return np.append(0, np.bincount(rows, minlength=nodes).cumsum()), columns[order], values[order]


@calling
def voxel_centroids(points, side):
    keys = np.floor(points * side).astype(np.int64) @ [(side + 1) ** 2, side + 1, 1]
    _, labels, counts = np.unique(keys, return_inverse=True, return_counts=True)
    totals = np.stack([np.bincount(labels, column) for column in points.T], 1)
    return (totals / counts[:, None]).astype(points.dtype)


def median_without_nan(x):
    """Sorting is several times quicker than `nanmedian`."""
    ordered, counts = np.sort(x, 0), (x == x).sum(0, keepdims=True)
    low, high = (np.take_along_axis(ordered, k, 0)[0] for k in ((counts - 1) // 2, counts // 2))
    return (low + high) / 2


@calling
def climatology(x, months):
    found = [
        (np.nanmean(days, 0), np.nanstd(days, 0), median_without_nan(days))
        for days in (x[months == month] for month in range(12))
    ]
    return tuple(map(np.stack, zip(*found, strict=True)))


@calling
def prepare_images(images, mean, scale):
    planes = np.ascontiguousarray(images[:, CROP:-CROP, CROP:-CROP].transpose(0, 3, 1, 2))
    result = np.pad(planes, [(0, 0), (0, 0), (BORDER, BORDER), (BORDER, BORDER)], "reflect") - mean
    result *= scale
    return result


@calling
def nucleus(logits):
    shares = with_numpy.softmax(logits, 1)()
    return np.take_along_axis(shares, shares.argsort(1)[:, ::-1], 1).cumsum(1)


@calling
def reaction(u, v):
    u, v = u.copy(), v.copy()
    for _ in range(STEPS):
        u[1:-1, 1:-1], v[1:-1, 1:-1] = react(u, v)
    return u, v


@calling
def resnet(images, layers):
    steps = lambda *given: with_numpy.conv(*given, 1)(), lambda x: np.maximum(x, 0)
    return formulas.resnet18(images, layers, *steps, lambda x: with_numpy.max_pool(x)()).mean(
        (2, 3)
    )


@calling
def photos(batch, mean, scale):
    crops = [with_numpy.shrink(photo, formulas.RESIZED)()[formulas.CENTRE] for photo in batch]
    return formulas.whiten(np.ascontiguousarray(np.moveaxis(crops, 3, 1)), mean, scale)


@calling
def corners(image):
    def box(x, join):
        x = np.pad(x, 2, "reflect")
        x = functools.reduce(join, (x[k : len(x) - 4 + k] for k in range(5)))
        return functools.reduce(join, (x[:, k : x.shape[1] - 4 + k] for k in range(5)))

    sobel = np.float32(formulas.SOBEL)
    dx, dy = (with_numpy.correlate(image, each)() for each in (sobel, sobel.T))
    means = (box(each, np.add) / 25 for each in (dx * dx, dx * dy, dy * dy))
    return box(formulas.corner_response(*means), np.maximum)


@calling
def prices(x):
    def mean_of(terms):
        totals = np.cumsum(terms, 0)
        totals[formulas.DAYS :] -= totals[: -formulas.DAYS].copy()
        totals[: formulas.DAYS - 1] = np.nan
        return totals / formulas.DAYS

    mean = mean_of(moves := x - x[0])
    deviation = np.sqrt((mean_of(moves * moves) - mean * mean) / (1 - 1 / formulas.DAYS))
    return formulas.signal(x, mean + x[0], deviation, np.maximum.accumulate(x))
