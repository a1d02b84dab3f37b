"""Rolling statistics, running extremes and pooling."""

import math

import numpy as np

from .record import NAN, Operator, X, Z

INF, MODES = np.inf, [None, None, "constant", "edge", "wrap", "reflect", "symmetric"]


def rolled(draw):
    """Few sets of reducers, since each compiles."""
    data = draw.array(tuple(min(n, 70) for n in draw.shape(1)))
    axes = draw.rng.sample(range(data.ndim), draw.rng.randint(1, min(data.ndim, 2)))
    window = [draw.pick([1, 2, 3, 3, 7, 60, 10**6]) - draw.sometimes(0.02) for _ in axes]
    reducer = draw.pick(["mean", "max", ("sum", "var", "min", "count"), "median", "quantile"])
    options = {
        "center": draw.sometimes(0.5),
        "mode": draw.pick(MODES),
        "min_count": draw.pick([None, 0, 1, 1, 2]),
        "ddof": draw.pick([0, 1]),
        "q": draw.pick([0, 0.25, 1]) if reducer == "quantile" else None,
    }
    return [data, window, reducer, axes], options


def running(draw):
    data = draw.array(draw.shape())
    axis = draw.pick([None, draw.axis(data.ndim), draw.axis(data.ndim)])
    return [data, axis], {"reverse": draw.sometimes(0.3), "skipna": draw.sometimes(0.4)}


def some_image(draw, letters):
    layout = [*draw.pick(["C", "NC", "NC"]), *letters]
    layout = draw.pick(
        [layout, layout[:1] + layout[2:] + layout[1:2], draw.rng.sample(layout, len(layout))]
    )
    extents = {"N": [0, 1, 2, 2], "C": [1, 3, 40], "W": [1, 5, 8, 21, 70]}
    return draw.array(tuple(draw.pick(extents.get(c, [2, 5, 9])) for c in layout)), "".join(layout)


def pooled(letters):
    def call(draw):
        def each(*choices):
            return [draw.pick(choices) for _ in letters]

        data, layout = some_image(draw, letters)
        sides = each(1, 2, 2, 3, 3), each(1, 2, 2, 3), each(1, 1, 1, 2), each(0, 1) + each(0, 1, 1)
        if draw.sometimes(0.25):  # Windows that lie mostly in the padding.
            sides = each(24), each(1, 1, 3, 25), each(1, 1, 1, 4), each(2, 23) + each(22, 23)
        return [
            data,
            *sides,
            draw.pick(["max", "avg"]),
            draw.sometimes(0.4),
            layout,
            draw.sometimes(0.5),
        ], {}

    return call


def adapted(letters, *sizes):
    def call(draw):
        data, layout = some_image(draw, letters)
        size = [[draw.pick(sizes) for _ in letters]] if sizes else []
        return [data, *size, draw.pick(["max", "avg"]), layout], {}

    return call


def image(x, rank):
    """With a batch, channels and `rank` spatial axes."""
    return x.reshape(*[1] * rank, math.prod(x.shape[:-1]), x.shape[-1])


def row(values, rank=1):
    return np.reshape(values, (1,) * (rank + 1) + (-1,))


POOL = "data, kernel, stride, dilation, padding, pool_type, ceil_mode=False, layout='{}', count_include_pad=True, *, out=None"
ADAPTIVE = "data, output_size, pool_type, layout='{}', *, out=None"
RUNNING = "data, axis=None, *, reverse=False, skipna=False, out=None"
STEPS, GRID = [3, 6, 9, 12, 15, 18], np.arange(16).reshape(1, 1, 4, 4)

# fmt: off
RECORDS = [
    Operator(
        "rolling", "data, window, reducer='mean', axis=None, *, center=False, mode=None, min_count=None, ddof=0, q=None, dtype=None, out=None",
        lambda x: (x, 3), rolled, weight=4,
        answers={
            "an outlier that has left": (lambda t: (t.rolling([4, 7e12, 1, 2, 3, 5, 7], 3, "var", ddof=1)[-3:] * 3).round(12), [3, 7, 12]),
            "an infinity that has left": (lambda t: t.rolling([1, INF, 2, 3], 2, "sum"), [NAN, INF, INF, 5]),
            "equal values": (lambda t: t.rolling([9e99, *[0.1] * 3], 3, "var")[3:], [0]),
            "an even window's centre": (lambda t: t.rolling(X, 4, "sum", center=True, min_count=1), [1, 3, 6, 10, 9]),
            "missing terms": (lambda t: t.rolling([1, NAN, 4, 8], 3, "median", min_count=2), [NAN, NAN, 2.5, 6]),
            "count is the count": (lambda t: t.rolling([1, NAN, 4, 8], 3, "count"), [1, 1, 2, 2]),
            "a quantile": (lambda t: t.rolling([0.0, 8, 4, 12], 3, "quantile", q=0.25), [NAN, NAN, 2, 6]),
            "far longer than the data": (lambda t: t.rolling(X, 10**30, "sum", min_count=1), [0, 1, 3, 6, 10]),
            "and round it": (lambda t: t.rolling([1, 2], 10**15 + 1, "sum", mode="wrap") - 15 * 10**14, [1, 2]),
        },
        errors={
            "window": (lambda t: t.rolling(X, 0), ValueError, "window"),
            "more windows than axes": (lambda t: t.rolling(X, (2, 2)), ValueError, "window"),
            "reducer": (lambda t: t.rolling(X, 2, "prod"), ValueError, "reducer"),
            "min_count": (lambda t: t.rolling(X, 2, min_count=3), ValueError, "min_count"),
            "mode": (lambda t: t.rolling(X, 2, mode="mirror"), ValueError, "mode"),
            "no q": (lambda t: t.rolling(X, 2, "quantile"), ValueError, "q is"),
            "a dtype with no NaN": (lambda t: t.rolling(X, 2, "sum", dtype=int), TypeError, "dtype"),
        },
    ),
    Operator(
        "cummax", RUNNING, lambda x: (x, -1), running, on_scalar=lambda x: [(x,)],
        answers={
            "NaN spreads": (lambda t: t.cummax([1, 3, NAN, 9]), [1, 3, NAN, NAN]),
            "or is skipped": (lambda t: t.cummax([NAN, 3, NAN, 2, 9], skipna=True), [NAN, 3, 3, 3, 9]),
        },
    ),
    Operator(
        "cummin", RUNNING, lambda x: (x, -1), running,
        answers={"reversed": (lambda t: t.cummin([[1, 5], [3, 2]], 1, reverse=True), [[1, 5], [2, 2]])},
    ),
    Operator(
        "nn.pool1d", POOL.format("NCW"), lambda x: (image(x, 1), 3, 2, 1, 1, "avg", True), pooled("W"),
        answers={
            "the overhang": (lambda t: t.nn.pool1d(row(STEPS), 3, 2, 1, 1, "avg", True), row([3, 9, 15, 9])),
            "without the padding": (lambda t: t.nn.pool1d(row(STEPS), 3, 2, 1, 1, "avg", True, "NCW", False), row([4.5, 9, 15, 18])),
            "the only window overhangs": (lambda t: t.nn.pool1d(row([4.0, 9]), 3, 2, 1, 0, "max", True), row([9])),
            "and its average": (lambda t: t.nn.pool1d(row([4.0, 8]), 5, 3, 1, (1, 0), "avg", True), row([4])),
            "no finite start": (lambda t: t.nn.pool1d(row([-INF, -INF, 1, NAN]), 2, 2, 1, 0, "max"), row([-INF, NAN])),
        },
        errors={
            "stride": (lambda t: t.nn.pool1d(row(X), 2, 0, 1, 0, "max"), ValueError, "stride"),
            "padding": (lambda t: t.nn.pool1d(row(X), 2, 1, 1, -1, "max"), ValueError, "padding"),
            "kernel": (lambda t: t.nn.pool1d(row(X), 8, 1, 1, 1, "max"), ValueError, "kernel"),
            "an overhang of a whole stride": (lambda t: t.nn.pool1d(row([4, 9]), 4, 2, 1, 0, "max", True), ValueError, "kernel"),
            "only padding": (lambda t: t.nn.pool1d(row(X), 2, 1, 1, 2, "avg"), ValueError, "no element"),
            "between its taps": (lambda t: t.nn.pool1d(row([1]), 2, 1, 2, 1, "max"), ValueError, "no element"),
            "pool_type": (lambda t: t.nn.pool1d(row(X), 2, 1, 1, 0, "min"), ValueError, "pool_type"),
        },
    ),
    Operator(
        "nn.pool2d", POOL.format("NCHW"), lambda x: (image(x, 2), 3, 2, 1, 1, "max"), pooled("HW"), weight=2,
        answers={"befores, then afters": (lambda t: t.nn.pool2d(GRID, 2, 3, 1, (1, 0, 0, 1), "max"), [[[[1, 3], [13, 15]]]])},
        errors={"a split axis": (lambda t: t.nn.pool2d(Z((1, 1, 2, 2, 2)), 1, 1, 1, 0, "max", layout="NCHW2w"), ValueError, "layout")},
    ),
    Operator(
        "nn.pool3d", POOL.format("NCDHW"), lambda x: (image(x, 3), (1, 2, 2), 1, 1, 0, "max"), pooled("DHW"),
        answers={"dilated": (lambda t: t.nn.pool3d(GRID[None], (1, 2, 2), 1, 3, 0, "avg"), row([7.5], 3))},
    ),
    Operator(
        "nn.adaptive_pool1d", ADAPTIVE.format("NCW"), lambda x: (image(x, 1), 2, "avg"), adapted("W", 1, 2, 3, 30),
        answers={"overlapping": (lambda t: t.nn.adaptive_pool1d(row([0, 3, 6, 12, 24, 36, 48]), 3, "avg"), row([3, 14, 36]))},
        errors={"output_size": (lambda t: t.nn.adaptive_pool1d(row(X), 0, "avg"), ValueError, "output_size")},
    ),
    Operator(
        "nn.adaptive_pool", ADAPTIVE.format("NCHW"), lambda x: (image(x, 2), 2, "max"), adapted("HW", 1, 2, 3, 7),
        answers={"larger than the data": (lambda t: t.nn.adaptive_pool(GRID, (1, 5), "max"), row([12, 13, 14, 15, 15], 2))},
    ),
    Operator(
        "nn.adaptive_pool3d", ADAPTIVE.format("NCDHW"), lambda x: (image(x, 3), 2, "max"), adapted("DHW", 1, 2, 3),
        answers={"halves": (lambda t: t.nn.adaptive_pool3d(GRID[None], (1, 1, 2), "avg"), row([6.5, 8.5], 3))},
    ),
    Operator(
        "nn.global_pool", "data, pool_type, layout='NCHW', *, out=None", lambda x: (image(x, 2), "max"), adapted("HW"),
        answers={"channels last": (lambda t: t.nn.global_pool(GRID, "avg", "NHWC"), row([6, 7, 8, 9], 2))},
    ),
]
# fmt: on
