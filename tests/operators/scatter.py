"""Scatters."""

from functools import partial

from draws import disguise

from topi import reference

from .record import MAX, NAN, Operator, X, Z, places

ALONG = "data, indices, updates, axis=0, *, bounds='raise', out=None"
MODES = ["update", "update", "add", "mul", "min", "max", "mean", "mean", "sum", "amin"]


def data_and_options(draw, mode):
    policies = (
        ["raise", "raise", "drop", "clip", "wrap"] if mode in ("update", "add") else ["raise"]
    )
    return draw.array(draw.shape(), moved=mode == "update"), {"bounds": draw.pick(policies)}


def along(draw, mode):
    data, options = data_and_options(draw, mode)
    axis, indices = draw.along(data)
    return [
        data,
        indices,
        draw.factors(draw.narrowed(indices.shape), data.dtype, mode),
        axis,
    ], options


def elements(draw):
    args, options = along(draw, mode := draw.pick(MODES))
    return [*args, mode], {**options, "include_self": not draw.sometimes(0.4)}


def by_coordinates(draw):
    data, options = data_and_options(draw, mode := draw.pick(MODES))
    indices, options["index_axis"], shape = draw.coordinates(data.shape)
    updates = draw.factors(draw.narrowed(shape), data.dtype, mode)
    if draw.sometimes(0.3):
        options["include_self"] = False
    if draw.sometimes(0.2):
        options["layout"], options["data_layout"] = layouts = draw.layouts(data.ndim)
        data = disguise(reference.layout_transform(data, *layouts), draw.rng)
    return [data, indices, updates, mode], options


# fmt: off
RECORDS = [
    Operator(
        "scatter",
        ALONG,
        on=lambda x: (x, places(x.shape, len(x)), x[::-1]),
        draw=partial(along, mode="update"),
        numpy=("put_along_axis",),
        plain=True,
        weight=2,
        answers={
            "small indices": (lambda t: t.scatter(Z((1, 2, 2)), Z((1, 2, 1), int), [[[5], [6]]]), [[[5, 0], [6, 0]]]),
            "last wins": (lambda t: t.scatter(Z(2), [1, 1], [5, 6]), [0, 6]),
            "no indices": (lambda t: t.scatter(X, [], []), X),
            "integers fit": (lambda t: t.scatter(Z(2, "u1"), [1], [255]), [0, 255]),
            "last axis": (lambda t: t.scatter(Z((3, 10), "i4"), [[0, 1], [2, 3], [4, 5]], 1, -1),
                          [[int(j // 2 == i) for j in range(10)] for i in range(3)]),
        },
        errors={
            "wrong kind": (lambda t: t.scatter(X, [0], [0.5]), TypeError, "updates has dtype float64"),
            "too large": (lambda t: t.scatter(Z(1, "u1"), [0], 256), ValueError, "updates holds 256"),
            "updates shape": (lambda t: t.scatter(X, [0, 1], [1, 2, 3]), ValueError, "updates has shape"),
            "bounds": (lambda t: t.scatter(X, [0], 1, bounds="no"), ValueError, "bounds is 'no'"),
        },
    ),
    Operator(
        "scatter_add",
        ALONG,
        on=lambda x: (x, places(x.shape, len(x)), x[::-1]),
        draw=partial(along, mode="add"),
        numpy=("bincount",),
        plain=True,
        answers={
            "duplicates add": (lambda t: t.scatter_add(Z(2), [1, 1, 1], [1, 2, 4]), [0, 7]),
            "float16 scatter": (lambda t: t.scatter_add(Z(1, "f2"), Z(3000, int), 1), [3000]),
            "drop pads": (lambda t: t.scatter_add(Z(2), [-1, 1, 2], 1, bounds="drop"), [0, 1]),
            "clip": (lambda t: t.scatter_add(Z(2), [-1, 1, 2], 1, bounds="clip"), [1, 2]),
            "wrap": (lambda t: t.scatter_add(Z(3), [-4, 1, 5], 1, bounds="wrap"), [0, 1, 2]),
        },
    ),
    Operator(
        "scatter_elements",
        "data, indices, updates, axis=0, reduction='update', *, include_self=True, bounds='raise', out=None",
        on=lambda x: (x, places(x.shape, len(x)), x[::-1], 0, "mean"),
        draw=elements,
        weight=3,
        answers={
            "without self": (lambda t: t.scatter_elements(Z(2), [0, 0], [-5, -2], 0, "max", include_self=False), [-2, 0]),
            "other spellings": (lambda t: t.scatter_elements(t.scatter_nd([2], [[0]], 3, "prod"), [0], 9, 0, "amax"), [9]),
            "floored mean": (lambda t: t.scatter_elements([0, 9], [0, 0], [-1, -3], 0, "mean"), [-2, 9]),
            "mean of the largest": (lambda t: t.scatter_elements([MAX], [0, 0], [MAX, MAX - 1], 0, "mean"), [MAX - 1]),
            "scattered NaN": (lambda t: t.scatter_elements([NAN, 1], [0, 1, 1], [2, NAN, 3], 0, "min"), [NAN, NAN]),
        },
    ),
    Operator(
        "scatter_nd",
        "data, indices, updates, mode='update', *, index_axis=0, include_self=True, bounds='raise', "
        "layout=None, data_layout=None, updates_layout=None, out=None",
        on=lambda x: (x, places((1, len(x)), len(x)), x[::-1], "max"),
        draw=by_coordinates,
        on_scalar=lambda x: [(x, Z(0, int), x, "add")],
        numpy=("add", "subtract", "multiply", "minimum", "maximum"),
        plain=True,
        weight=5,
        answers={
            "negative coordinate": (lambda t: t.scatter_nd(Z((2, 2)), [[1], [-1]], [7]), [[0, 0], [0, 7]]),
            "no coordinates": (lambda t: t.scatter_nd(Z(2), Z((0, 3), int), [1, 2], "add"), [3, 6]),
        },
        errors={
            "next row": (lambda t: t.scatter_nd(Z((2, 2)), [[0], [2]], [1]), IndexError, "holds 2; axis 1"),
            "mode": (lambda t: t.scatter_nd(X, [[0]], 1, "plus"), ValueError, "mode is 'plus'.*'add'"),
        },
    ),
]
# fmt: on
