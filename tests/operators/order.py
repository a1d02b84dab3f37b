"""Sorting, searching and quantiles."""

import numpy as np

import topi

from .record import NAN, Operator, X, Z

INF, MIXED = np.inf, [7, NAN, 2, NAN, -1, 5]


def sorting(draw):
    data = draw.array(draw.shape(), moved=True, reaches=(2, 1000, 2**40))
    return [data, draw.axis(data.ndim), draw.sometimes(0.5)], {}


def best(draw):
    (data, axis, ascends), _ = sorting(draw)
    return [
        data,
        draw.pick([0, 1, 2, 3, 17]),
        axis,
        draw.pick(["both", "values", "indices"]),
        ascends,
    ], {}


def searching(draw):
    sequence = draw.array(draw.shape(1)[:2], moved=True)
    shape = (*sequence.shape[:-1], draw.pick([0, 3, 70])) if sequence.ndim > 1 else draw.shape()
    values = draw.array(
        shape, None if sequence.dtype.kind in "iuf" else sequence.dtype.newbyteorder("=")
    )
    return [topi.reference.sort(sequence), values, draw.sometimes(0.5)], {}


def middle(draw):
    data = draw.array(draw.shape()).real
    return [data, draw.axes(data.ndim), draw.sometimes(0.3)], {"skipna": draw.sometimes(0.3)}


def shares(draw):
    (data, *rest), options = middle(draw)
    return [data, draw.pick([0.25, 1.0, [0.5, 0.0], [0.1, 0.2, 0.7, 0.9]]), *rest], options


# fmt: off
RECORDS = [
    Operator(
        "sort", "data, axis=-1, is_ascend=True, *, out=None", lambda x: (x,), sorting, numpy=("sort",), weight=2,
        answers={"descending": (lambda t: t.sort(MIXED, 0, False), [NAN, NAN, 7, 5, 2, -1])},
        errors={"rank 0": (lambda t: t.sort(1), np.exceptions.AxisError, "axis")},
    ),
    Operator(
        "argsort", "data, axis=-1, is_ascend=True, dtype='int64', *, out=None", lambda x: (x,), sorting, numpy=("argsort", "lexsort"), weight=2,
        answers={
            "NaN": (lambda t: t.argsort(MIXED), [4, 2, 5, 0, 1, 3]),
            "ties, descending": (lambda t: t.argsort([0.0, 1, -0.0, 1], 0, False), [1, 3, 0, 2]),
        },
        errors={"small dtype": (lambda t: t.argsort(Z(129), dtype="i1"), ValueError, "128")},
    ),
    Operator(
        "topk", "data, k=1, axis=-1, ret_type='both', is_ascend=False, dtype='int64'", lambda x: (x, 1, -1, "values"), best, weight=2,
        answers={"least": (lambda t: t.topk(MIXED, 2, 0, "indices", True), [4, 2])},
        errors={"k": (lambda t: t.topk(X, 6), ValueError, "k is 6")},
    ),
    Operator(
        "searchsorted", "sorted_sequence, values, right=False, out_dtype='int64', *, out=None", lambda x: (np.arange(3.0), x), searching, numpy=("searchsorted", "digitize", "isin"),
        answers={
            "mixed signs": (lambda t: t.searchsorted(np.arange(4, dtype="u8") + 2**60, [2**60 + 2, -1]), [2, 0]),
            "beyond int64": (lambda t: t.searchsorted([-1, 5], np.array([2**63, 0], "u8")), [2, 1]),
            "NaN": (lambda t: t.searchsorted([1, INF, NAN], [NAN, INF, 1], True), [3, 2, 1]),
        },
        errors={"leading axes": (lambda t: t.searchsorted(Z((2, 3)), Z((3, 3))), ValueError, "leading axes")},
    ),
    Operator(
        "median", "data, axis=None, keepdims=False, *, skipna=False, out=None", lambda x: (x, -1), middle, numpy=("median", "nanmedian"), on_scalar=lambda x: [(x,)],
        answers={
            "no overflow": (lambda t: t.median([1.5e308, 1.5e308, -1.7e308, 1.7e308]), 1.5e308),
            "skipping": (lambda t: t.median([[NAN, 1, 4], [NAN] * 3], 1, skipna=True), [2.5, NAN]),
        },
    ),
    Operator(
        "quantile", "data, q, axis=None, keepdims=False, *, skipna=False, out=None", lambda x: (x, 0.25, -1), shares, numpy=("quantile", "nanquantile", "percentile", "nanpercentile"),
        answers={
            "zero times infinity": (lambda t: t.quantile([8, INF, 2], [0.5, 0.75, 0]), [8, INF, 2]),
            "wide gap": (lambda t: t.quantile([-(2.0**1023), 2.0**1023], 0.75), 2.0**1022),
        },
        errors={"q": (lambda t: t.quantile(X, 1.5), ValueError, "1.5")},
    ),
]
# fmt: on
