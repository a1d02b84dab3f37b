"""Groups, segments and scans."""

import numpy as np
from draws import disguise

from .record import NAN, Operator, X, Z

INF, G = np.inf, [0, 0, 0, 1, 1]
REDUCERS = (
    "sum prod mean min max any all count var std first last argmin argmax logsumexp median".split()
)
OPTIONS = "axis=0, indices=None, weights=None, skipna=False, fill_value=None, ddof=0, dtype=None"
DAYS = np.array(["2020-01-02", "NaT", "2020-01-01", "2020-01-05", "1960-01-01"], "M8[D]")


def some_labels(draw, length):
    groups = draw.pick([1, 3, 40])
    labels = abs(draw.indices(groups, (length + draw.sometimes(0.02),))) - draw.sometimes(0.3)
    labels = np.sort(labels) if draw.sometimes(0.3) else labels
    return disguise(labels, draw.rng), draw.pick([None, None, groups + 1, groups + 3])


def _terms(draw):
    """Data, reducers, options and the number of terms. Few combinations, since each compiles."""
    reducer = draw.pick(
        [*REDUCERS, "sum", "sum", "max", ("mean", "argmin", "count"), ("median", "sum")]
    )
    shape = draw.shape(1)
    data = (
        draw.factors(shape, draw.array(()).dtype, "mul")
        if reducer == "prod"
        else draw.array(shape, moved=reducer in ("max", "first", "count"))
    )
    options = {"axis": draw.axis(data.ndim), "skipna": draw.sometimes(0.2)}
    axis = options["axis"] % data.ndim
    length = shape[axis]
    if reducer in ("min", "max", "last", "mean") and draw.sometimes(0.5):
        options["fill_value"] = 1
    if reducer in ("sum", "argmax", "median") and draw.sometimes(0.5):
        length = draw.pick([0, 5, 300])
        options["indices"] = draw.indices(shape[axis], (length,))
    if reducer in ("sum", "median") and draw.sometimes(0.4):
        whole = draw.narrowed((*shape[:axis], length, *shape[axis + 1 :]))
        options["weights"] = draw.array(draw.pick([(length,), whole]), data.dtype.newbyteorder("="))
    return data, reducer, options, length


def grouping(draw):
    data, reducer, options, length = _terms(draw)
    labels, groups = some_labels(draw, length)
    return [data, labels, reducer], {**options, "num_groups": groups}


def segmenting(draw):
    data, reducer, options, length = _terms(draw)
    offsets = abs(draw.indices(length, (draw.pick([1, 2, 3, 30]),)))
    return [data, offsets if draw.sometimes() else np.sort(offsets), reducer], options


def sharing(draw):
    data = draw.array(draw.shape(1)).real
    axis = draw.axis(data.ndim)
    labels, groups = some_labels(draw, data.shape[axis % data.ndim])
    return [data, labels], {"num_groups": groups, "axis": axis}


def scanning(mode):
    def call(draw):
        data = draw.factors(draw.shape(), draw.array(()).dtype, mode)
        axis = draw.pick([None, draw.axis(data.ndim), draw.axis(data.ndim)])
        return [data, axis, None, draw.sometimes(0.3)], {"reverse": draw.sometimes(0.3)}

    return call


def by_parity(x):
    return x, np.arange(len(x)) % 2


SCAN = "data, axis=None, dtype=None, exclusive=False, *, reverse=False, out=None"

# fmt: off
RECORDS = [
    Operator(
        "group_reduce", f"data, labels, reducer='sum', *, num_groups=None, {OPTIONS}", by_parity, grouping, weight=4, numpy=("histogram", "histogram2d"),
        answers={
            "squares cancel": (lambda t: t.group_reduce(1e9 + np.array([1, 2, 3, 5, 5]), G, "var"), [2 / 3, 0]),
            "beyond float64": (lambda t: t.group_reduce([2**55 + 1, 2**55 + 3, 7], [0, 0, 1], "last"), [2**55 + 3, 7]),
            "no group": (lambda t: t.group_reduce(X, [-1, 2, 2, 0, -9], "mean"), [3, NAN, 1.5]),
            "first best position": (lambda t: t.group_reduce([-INF, 1, -INF, 4, 4], [0, 2, 0, 2, 2], "argmax"), [0, -1, 3]),
            "only NaN": (lambda t: t.group_reduce([NAN, NAN, NAN, 1, NAN], G, "max", skipna=True, fill_value=9), [9, 1]),
            "count is not filled": (lambda t: t.group_reduce(X, G, "count", num_groups=3, fill_value=9), [3, 2, 0]),
            "gathered": (lambda t: t.group_reduce([[1, 2], [3, 4]], [0, 0, 1], indices=[1, -2, 1], weights=[1, 10, 0.5]), [[13, 24], [1.5, 2]]),
            "NaT wins": (lambda t: t.group_reduce(DAYS, G, "max"), DAYS[[1, 3]]),
            "NaT skipped": (lambda t: t.group_reduce(DAYS, G, "min", skipna=True, num_groups=3), DAYS[[2, 4, 1]]),
            "strings": (lambda t: t.group_reduce(list("abcde"), G, "first"), ["a", "d"]),
        },
        errors={
            "label": (lambda t: t.group_reduce(X, [0, 1, 7, 0, 0], num_groups=3), IndexError, "holds 7"),
            "stray label": (lambda t: t.group_reduce(X, [0, 1, 10**12, 0, 0]), ValueError, "unique"),
            "unsigned label": (lambda t: t.group_reduce([1], np.array([2**63], "u8"), num_groups=1), IndexError, str(2**63)),
            "float labels": (lambda t: t.group_reduce(X, Z(5)), TypeError, "labels"),
            "length": (lambda t: t.group_reduce(X, [0]), ValueError, "length 1"),
            "unused index": (lambda t: t.group_reduce(X, [0, -1], indices=[0, 5]), IndexError, "holds 5"),
            "weights": (lambda t: t.group_reduce(Z((5, 2)), G, weights=Z(2)), ValueError, r"\(2,\)"),
            "empty": (lambda t: t.group_reduce(X, G, "min", num_groups=3), ValueError, "fill_value"),
            "fill": (lambda t: t.group_reduce(X, G, "min", fill_value=NAN), TypeError, "fill_value"),
            "NaN as an integer": (lambda t: t.group_reduce([1, NAN], [0, 0], "median", skipna=True, dtype="i4"), TypeError, "NaN"),
            "reducer": (lambda t: t.group_reduce(X, G, "nansum"), ValueError, "nansum"),
        },
    ),
    Operator(
        "segment_reduce", f"data, offsets, reducer='sum', *, {OPTIONS}", lambda x: (x, np.array([0, 1, len(x)])), segmenting, weight=3,
        answers={
            "empty segment": (lambda t: t.segment_reduce(X, [1, 3, 3, 5], "prod"), [2, 1, 12]),
            "whole positions": (lambda t: t.segment_reduce(X, [1, 3, 5], "argmin"), [1, 3]),
        },
        errors={
            "falling": (lambda t: t.segment_reduce(X, [0, 4, 2]), ValueError, "from 4 to 2"),
            "outside": (lambda t: t.segment_reduce(X, [0, 6]), ValueError, "holds 6"),
            "none": (lambda t: t.segment_reduce(X, []), ValueError, "empty"),
        },
    ),
    Operator(
        "group_softmax", "data, labels, *, num_groups=None, axis=0", by_parity, sharing,
        answers={
            "groups apart": (lambda t: t.group_softmax([0, np.log(3), 900, 900], [0, 0, 1, 1]).round(12), [0.25, 0.75, 0.5, 0.5]),
            "edges": (lambda t: t.group_softmax([-INF, 1e300, 5, -INF], [0, 0, -1, 1]), [0, 1, NAN, NAN]),
        },
        errors={"label": (lambda t: t.group_softmax(Z(5), G, num_groups=1), IndexError, "holds 1")},
    ),
    Operator(
        "group_indices", "labels, num_groups=None", lambda x: (x.reshape(-1),), lambda draw: (list(some_labels(draw, draw.pick([0, 5, 2100]))), {}), dtype="i4",
        answers={"both": (lambda t: np.concatenate(t.group_indices([2, -1, 0, 2], 4)), [0, 1, 1, 3, 3, 2, 0, 3])},
        errors={"label": (lambda t: t.group_indices([0, 3], 3), IndexError, "holds 3")},
    ),
    Operator(
        "cumsum", SCAN, lambda x: (x, -1), scanning("add"), numpy=("cumsum", "nonzero", "flatnonzero", "argwhere", "compress", "extract"), on_scalar=lambda x: [(x,), (x, 0)],
        answers={
            "exclusive, reversed": (lambda t: t.cumsum(X, 0, None, True, reverse=True), [10, 9, 7, 4, 0]),
            "negative zero": (lambda t: np.signbit(t.cumsum([-0.0, -0.0])), [True, True]),
            "wraps": (lambda t: t.cumsum([[100], [100]], dtype="i1"), [100, -56]),
            "objects": (lambda t: t.cumsum([2**70, 1]) - 2**70, [0, 1]),
            "durations": (lambda t: t.cumsum(np.array([3, 4], "m8[s]")).astype(int), [3, 7]),
        },
        errors={"axis": (lambda t: t.cumsum(X, 1), np.exceptions.AxisError, "axis")},
    ),
    Operator(
        "cumprod", SCAN, lambda x: (x, -1), scanning("mul"), numpy=("cumprod",),
        answers={"exclusive": (lambda t: t.cumprod([[2, 3], [4, 5]], 0, exclusive=True), [[1, 1], [2, 3]])},
    ),
]
# fmt: on
