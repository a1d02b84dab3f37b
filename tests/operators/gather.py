"""Gathers."""

import numpy as np

from .record import NAN, Operator, X, Z, places


def along(draw):
    data = draw.array(draw.shape(), moved=True)
    return [data, *draw.along(data)], {}


def by_coordinates(draw):
    data = draw.array(draw.shape(), moved=True)
    batch = draw.rng.randint(0, min(data.ndim, 1))
    indices, index_axis, _ = draw.coordinates(data.shape[batch:], data.shape[:batch])
    return [data, indices, batch], {"index_axis": index_axis}


def by_slices(draw):
    data, batch = draw.array(draw.shape(), moved=True), int(draw.sometimes(0.2))
    indices = draw.indices(min(data.shape, default=1), data.shape[:batch] + draw.shape()[:1])
    mode = draw.pick(["raise", "fast", "clip", "wrap", "nan"])
    return [data, indices, draw.pick([None, draw.axis(data.ndim)]), batch, mode], {}


# fmt: off
RECORDS = [
    Operator(
        "gather",
        "data, axis, indices, *, out=None",
        on=lambda x: (x, -1, places(x.shape, x.shape[-1])),
        draw=along,
        numpy=("take_along_axis",),
        plain=True,
        weight=4,
        answers={
            "gather": (lambda t: t.gather([[1, 2], [3, 4]], 1, [[0, 0], [1, 0]]), [[1, 1], [4, 3]]),
        },
        errors={
            "bool indices": (lambda t: t.gather(X, 0, [True]), TypeError, "indices has dtype bool"),
            "indices rank": (lambda t: t.gather(X, 0, [[0]]), ValueError, "rank"),
            "indices size": (lambda t: t.gather(Z((1, 1)), 0, [[0, 0]]), ValueError, "must fit"),
        },
    ),
    Operator(
        "gather_nd",
        "a, indices, batch_dims=0, *, index_axis=0, out=None",
        on=lambda x: (x, np.array([places([len(x)], n) for n in x.shape])),
        draw=by_coordinates,
        on_scalar=lambda x: [(x, Z(0, int))],
        plain=True,
        weight=4,
        answers={
            "gather_nd": (lambda t: t.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]]), [3, 2]),
            "batched gather_nd": (lambda t: t.gather_nd([[1, 2], [3, 4]], [[1], [0]], 1, index_axis=-1), [2, 3]),
        },
        errors={
            "coordinates": (lambda t: t.gather_nd(X, [[0], [0]]), ValueError, "2 coordinates"),
        },
    ),
    Operator(
        "take",
        "a, indices, axis=None, batch_dims=0, mode='raise', *, out=None",
        on=lambda x: (x, places([len(x)], len(x)), 0),
        draw=by_slices,
        on_scalar=lambda x: [(x, 0)],
        numpy=("take",),
        plain=True,
        weight=4,
        answers={
            "batched take": (lambda t: t.take([[1, 2], [3, 4]], [[1, 1], [0, 1]], 1, 1), [[2, 2], [3, 4]]),
            "take nan": (lambda t: t.take([1.0, 2.0], [-1, 1, 2], mode="nan"), [NAN, 2, NAN]),
        },
        errors={
            "empty slices": (lambda t: t.take(Z((2, 0)), [2], 0), IndexError, "-2 to 1"),
            "empty axis": (lambda t: t.take([], [0], mode="wrap"), IndexError, "size 0"),
            "float indices": (lambda t: t.take(X, [1.0]), TypeError, "indices has dtype float64"),
            "batches": (lambda t: t.take(Z((2, 2)), [0, 0, 0], 1, 1), ValueError, "batch_dims"),
            "no NaN": (lambda t: t.take(X, [0], mode="nan"), TypeError, "no NaN"),
        },
    ),
]
# fmt: on
