"""Operators that only move data."""

import numpy as np

from .record import Operator, X, Z, places, steps

GRID, MODES = np.arange(6).reshape(2, 3), ["constant", "edge", "reflect", "symmetric", "wrap"]


def moved(draw, least=0, shape=None):
    return draw.array(shape or draw.shape(least), moved=True, reaches=(99,))


def alike(draw, shape, like):
    return draw.array(shape, like.dtype.newbyteorder("="), reaches=(99,))


def joining(stacks):
    def call(draw):
        first = moved(draw)
        axis, arrays = draw.axis(first.ndim + stacks), [first]
        for _ in range(draw.pick([0, 1, 2, 9])):
            shape = list(first.shape)
            if shape and (draw.sometimes(0.01) or (not stacks and draw.sometimes(0.5))):
                shape[axis % len(shape)] = draw.pick([0, 1, 4])
            arrays.append(alike(draw, shape, first))
        return [arrays, axis], {}

    return call


def permuting(draw):
    data = moved(draw)
    return [data, draw.pick([None, draw.rng.sample(range(data.ndim), data.ndim)])], {}


def flipping(draw):
    data = moved(draw)
    return [data, draw.axis(data.ndim)], {}


def tiling(draw):
    return [
        moved(draw),
        [draw.pick([0, 1, 1, 2, 3, 9]) for _ in range(draw.pick([0, 1, 2, 4]))],
    ], {}


def repeating(draw):
    data = moved(draw, 1)
    axis = draw.axis(data.ndim)
    counts = draw.array((data.shape[axis % data.ndim],), np.dtype("i8"), reaches=(2, 40))
    return [data, draw.pick([0, 2, 11, counts, abs(counts), abs(counts)]), axis], {}


def marking(draw):
    indices, (on, off) = draw.indices(5, draw.shape()), draw.array((2,))
    return [indices, on, off, draw.pick([0, 3, 40]), draw.axis(indices.ndim + 1)], {}


def sequences(draw, along, batch):
    data = moved(draw, 2)
    lengths = draw.indices(data.shape[along], (data.shape[batch] + draw.sometimes(),))
    return [data, abs(lengths) if draw.sometimes(0.9) else lengths]


def masking(draw):
    axis = draw.pick([0, 1])
    return [*sequences(draw, axis, 1 - axis), 0, axis], {}


def reversing(draw):
    axes = draw.pick([(0, 1), (1, 0), (-1, 0), (0, -1)])
    return [*sequences(draw, *axes), *axes], {}


def densifying(draw):
    shape, count = draw.shape(), draw.pick([0, 1, 9])
    return [
        draw.indices(min(shape, default=1), (count, len(shape))),
        shape,
        moved(draw, shape=(count,)),
    ], {}


def picking(draw):
    data, positions = moved(draw), tuple(min(n, 70) for n in draw.shape()[:2])
    extents = data.shape[: draw.pick([0, 1, 2, 2, 3])]
    return [data, [draw.indices(n, draw.narrowed(positions)) for n in extents]], {}


def putting(draw):
    (data, indices), _ = picking(draw)
    return [
        data,
        indices,
        alike(draw, draw.narrowed(data.shape[len(indices) :]), data),
        data.dtype.kind in "iuf" and draw.sometimes(0.5),
    ], {}


def padding(draw):
    data = moved(draw)
    sides = [[draw.pick([0, 0, 0, 1, 2, 13]) for _ in data.shape] for _ in range(2)]
    return [data, *sides, draw.pick([0, alike(draw, (), data)])], {"mode": draw.pick(MODES)}


def imaging(*modes):
    def call(draw):
        data = moved(draw, shape=[draw.pick([0, 1, 4, 4, 4, 12, 12]) for _ in range(4)])
        options = {"mode": draw.pick(modes)} if modes else {}
        return [data, draw.pick([1, 2, 2, 2, 3]), draw.pick(["NCHW", "NHWC"])], options

    return call


def as_image(x):
    return x.reshape(1, 1, len(x), x.shape[-1]), 1


def at_corners(x):
    return x, (np.array([0, -1]),)


PICKED = {"broadcast": (lambda t: t.adv_index(GRID, [[[1], [0]], [0, -1]]), [[3, 5], [0, 2]])}

# fmt: off
RECORDS = [
    Operator(
        "concatenate", "a_tuple, axis=0, *, out=None", lambda x: ((x, x[::-1]), -1), joining(0), numpy=("concatenate", "column_stack"),
        answers={"promotes": (lambda t: t.concatenate([[1], [], [0.5]]), [1, 0.5])},
        errors={
            "shapes": (lambda t: t.concatenate([Z((300, 300)), Z((300, 301))]), ValueError, "301"),
            "none": (lambda t: t.concatenate([]), ValueError, "empty"),
            "masked": (lambda t: t.concatenate([X, np.ma.array(X)]), TypeError, "masked"),
        },
    ),
    Operator(
        "stack", "tensors, axis=0, *, out=None", lambda x: ((x, x[::-1]),), joining(1), numpy=("stack",), on_scalar=lambda x: [([x, x],)], adds_axis=True,
        answers={"columns": (lambda t: t.stack([[1, 2], [3, 4]], -1), [[1, 3], [2, 4]])},
        errors={"shapes": (lambda t: t.stack([X, X[1:]]), ValueError, r"\(4,\)")},
    ),
    Operator(
        "transpose", "a, axes=None, *, out=None", lambda x: (x,), permuting, on_scalar=lambda x: [(x,)],
        answers={"reversed": (lambda t: t.transpose(GRID), [[0, 3], [1, 4], [2, 5]])},
        errors={"axes": (lambda t: t.transpose(GRID, [1]), ValueError, "each of the 2")},
    ),
    Operator("flip", "a, axis=0, *, out=None", lambda x: (x,), flipping, answers={"rows": (lambda t: t.flip(GRID), [[3, 4, 5], [0, 1, 2]])}),
    Operator(
        "tile", "a, reps, *, out=None", lambda x: (x, 2), tiling, numpy=("tile",), on_scalar=lambda x: [(x, 2), (x, ())],
        answers={"more axes": (lambda t: t.tile([1, 2], (1, 2)), [[1, 2, 1, 2]])},
        errors={"negative": (lambda t: t.tile(X, -2), ValueError, "-2"), "huge": (lambda t: t.tile(X, 2**62), ValueError, "limit")},
    ),
    Operator(
        "repeat", "a, repeats, axis, *, out=None", lambda x: (x, np.arange(len(x)), 0), repeating, numpy=("repeat",), on_scalar=lambda x: [(x, 2, 0)],
        answers={"counts": (lambda t: t.repeat(GRID, [2, 0, 1], 1), [[0, 0, 2], [3, 3, 5]])},
        errors={
            "negative": (lambda t: t.repeat([1, 2], [3, -4], 0), ValueError, "-4"),
            "length": (lambda t: t.repeat(X, [1, 2], 0), ValueError, r"\(2,\)"),
            "sum wraps": (lambda t: t.repeat(X, [2**62] * 4 + [1], 0), ValueError, "limit"),
        },
    ),
    Operator(
        "one_hot", "indices, on_value, off_value, depth, axis=-1, dtype=None, *, out=None", lambda x: (x, 1, 0, 3), marking, dtype="i4", adds_axis=True, on_scalar=lambda x: [(x, 1, 0, 4)],
        answers={"outside": (lambda t: t.one_hot([1, -1, 2], 5, 0.5, 2), [[0.5, 5], [0.5, 0.5], [0.5, 0.5]])},
        errors={"fractional": (lambda t: t.one_hot([1.0, 2.5], 1, 0, 3), TypeError, "float64"), "depth": (lambda t: t.one_hot(X, 1, 0, -3), ValueError, "-3")},
    ),
    Operator(
        "trilu", "data, k, upper, *, out=None", lambda x: (x, 9, False), lambda draw: ([moved(draw, 1), draw.pick([0, 1, -2, 2**62, -(2**63)]), draw.sometimes(0.5)], {}),
        answers={"upper": (lambda t: t.trilu([[np.inf, 1], [np.nan, 3]], 1, True), [[0, 1], [0, 0]])},
        errors={"rank": (lambda t: t.trilu(X, 0, True), ValueError, "two axes")},
    ),
    Operator(
        "unravel_index", "indices, shape, *, out=None", lambda x: (x, (9, 4)), lambda draw: ([draw.indices(6, draw.shape()), draw.shape()], {}), dtype="i4", adds_axis=True, on_scalar=lambda x: [(x, (2, 2))],
        answers={"vast": (lambda t: t.unravel_index(2**61 + 5, (2**31, 2**31)), [2**30, 5]), "first axis": (lambda t: t.unravel_index([22, -1], (7, 6)), [[3, 6], [4, 5]])},
        errors={"outside": (lambda t: t.unravel_index([42], (7, 6)), IndexError, "holds 42")},
    ),
    Operator(
        "sequence_mask", "data, valid_length, mask_value=0, axis=0, *, out=None", lambda x: (x.reshape(len(x), x.shape[-1]), places(x.shape[-1:], len(x) + 1)), masking,
        answers={"batch first": (lambda t: t.sequence_mask(GRID, [1, 2], -1, 1), [[0, -1, -1], [3, 4, -1]])},
        errors={"too long": (lambda t: t.sequence_mask(GRID, [1, 3, 1]), ValueError, "holds 3")},
    ),
    Operator(
        "reverse_sequence", "a, seq_lengths, seq_axis=1, batch_axis=0, *, out=None", lambda x: (x, places([len(x)], x.shape[-1] + 1)[::-1] * 2 % (x.shape[-1] + 1), -1), reversing,
        answers={"rows": (lambda t: t.reverse_sequence(GRID, [2, 0]), [[1, 0, 2], [3, 4, 5]])},
        errors={"too long": (lambda t: t.reverse_sequence(GRID, [1, 4]), ValueError, "holds 4"), "one axis": (lambda t: t.reverse_sequence(GRID, [1, 1], 0, 0), ValueError, "repeat")},
    ),
    Operator(
        "sparse_to_dense", "sparse_indices, output_shape, sparse_values, default_value=0, *, out=None", lambda x: (np.arange(x.size), x.size + 1, x.reshape(-1)), densifying,
        answers={"rows": (lambda t: t.sparse_to_dense([[0, 1], [1, 0]], (2, 2), [3, 4], 9), [[9, 3], [4, 9]])},
        errors={"outside": (lambda t: t.sparse_to_dense(5, 3, 1), IndexError, "holds 5")},
    ),
    Operator(
        "adv_index", "data, indices, *, out=None", at_corners, picking, answers=PICKED,
        errors={
            "shapes": (lambda t: t.adv_index(GRID, [[0, 1], [0, 1, 2]]), ValueError, "broadcast"),
            "unsigned": (lambda t: t.adv_index(GRID, [0, np.uint64(2**64 - 1)]), IndexError, str(2**64 - 1)),
        },
    ),
    Operator("index_tensor", "data, indices, *, out=None", at_corners, picking, answers={"rows": (lambda t: t.index_tensor(GRID, [[1]]), [[3, 4, 5]])}),
    Operator(
        "index_put", "data, indices, values, accumulate=False, *, out=None", lambda x: (*at_corners(x), steps(x.shape[-1]).astype(x.dtype)), putting,
        answers={"adds": (lambda t: t.index_put(GRID, [0, [1, 1]], 5, True), [[0, 11, 2], [3, 4, 5]])},
    ),
    Operator(
        "nn.pad", "data, pad_before, pad_after=None, pad_value=0, *, mode='constant', out=None", lambda x: (x, (1, *[0] * (x.ndim - 1))), padding, numpy=("pad", "roll"), weight=3, on_scalar=lambda x: [(x, ())],
        answers={"wide": (lambda t: t.nn.pad([1, 2, 3], [5], [1], mode="reflect"), [2, 1, 2, 3, 2, 1, 2, 3, 2])},
        errors={"negative": (lambda t: t.nn.pad(X, [-1]), ValueError, "-1"), "empty": (lambda t: t.nn.pad([], 1, mode="edge"), ValueError, "empty")},
    ),
    Operator(
        "nn.depth_to_space", "data, block_size, layout='NCHW', mode='DCR', *, out=None", as_image, imaging("DCR", "CRD"),
        answers={"modes": (lambda t: np.array([t.nn.depth_to_space(np.arange(8).reshape(1, 8, 1, 1), 2, "NCHW", m)[0, 0] for m in ("DCR", "CRD")]), [[[0, 2], [4, 6]], [[0, 1], [2, 3]]])},
        errors={"channels": (lambda t: t.nn.depth_to_space(Z((1, 6, 1, 1)), 2), ValueError, "6 channels")},
    ),
    Operator(
        "nn.space_to_depth", "data, block_size, layout='NCHW', *, out=None", as_image, imaging(),
        answers={"order": (lambda t: t.nn.space_to_depth(np.arange(8).reshape(1, 2, 2, 2), 2).ravel(), [0, 4, 1, 5, 2, 6, 3, 7])},
        errors={"rows": (lambda t: t.nn.space_to_depth(Z((1, 1, 3, 2)), 2), ValueError, "3 rows")},
    ),
]
# fmt: on
