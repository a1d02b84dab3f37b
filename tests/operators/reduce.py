"""Reductions."""

import numpy as np

from .record import NAN, Operator, X, Z


def over_axes(draw):
    data = draw.array(draw.shape())
    return [data, draw.axes(data.ndim), draw.sometimes(0.3)], {}


def of_factors(draw):
    (data, *rest), _ = over_axes(draw)
    return [draw.factors(data.shape, data.dtype, "mul"), *rest], {}


def with_initial(draw):
    args, _ = over_axes(draw)
    return args, {"initial": args[0].dtype.type(1)} if draw.sometimes(0.3) else {}


def with_tie(draw):
    return over_axes(draw)[0], {"select_last_index": draw.sometimes(0.5)}


def collapsing(draw):
    shape = draw.shape()
    return [draw.array(shape), draw.narrowed(shape)], {}


def or_skipping(call):
    def sometimes_skipping(draw):
        args, options = call(draw)
        return args, options | ({"skipna": True} if draw.sometimes(0.3) else {})

    return sometimes_skipping


def reduction(name, options, draw=over_axes, aliases=(), **fields):
    return Operator(
        name,
        f"data, axis=None, keepdims=False, {options}",
        on=lambda x: (x, -1),
        draw=or_skipping(draw) if "skipna" in options else draw,
        on_scalar=lambda x: [(x, axis) for axis in (None, (), 0, -1)],
        numpy=(name, *aliases, *[f"nan{name}"] * (name not in ("prod", "all", "any"))),
        plain=True,
        **fields,
    )


# fmt: off
RECORDS = [
    reduction(
        "sum",
        "*, dtype=None, skipna=False, out=None",
        aliases=["count_nonzero"],
        answers={
            "0-rank sum": (lambda t: t.sum(np.array(5), 0), 5),
            "int32 sum": (lambda t: t.sum(np.array([2**31 - 1, 1], "i4")), 2**31),
            "skipping": (lambda t: t.sum([[NAN, 2], [NAN, NAN]], 1, skipna=True), [2, 0]),
            "no stall": (lambda t: np.asarray(t.sum(np.array([2**24, *[1] * 4096, NAN], "f4"), skipna=True) > 2**24 + 4064), True),
            "no axes": (lambda t: t.sum([1, 2], []), [1, 2]),
            "infinite sum": (lambda t: t.sum([np.inf, 1.0] * 200), np.inf),
        },
        errors={
            "masked": (lambda t: t.sum(np.ma.array([1])), TypeError, "masked"),
            "axis": (lambda t: t.sum(X, 1), np.exceptions.AxisError, "axis 1"),
            "repeated axis": (lambda t: t.sum(X, (0, -1)), ValueError, "repeat"),
            "out shape": (lambda t: t.sum(X, out=Z(1, int)), ValueError, "out has shape"),
            "out dtype": (lambda t: t.sum(X, out=Z(())), TypeError, "out has dtype"),
        },
    ),
    reduction(
        "prod",
        "*, dtype=None, skipna=False, out=None",
        draw=of_factors,
        answers={
            "ordered product": (lambda t: t.prod([2.0, 0.5] * 200_000), 1),
        },
    ),
    reduction(
        "mean",
        "*, dtype=None, skipna=False, out=None",
        answers={
            "skipping": (lambda t: t.mean([[NAN, 2, 4], [NAN] * 3], 1, skipna=True), [3, NAN]),
            "empty mean": (lambda t: t.mean(Z((0, 1)), 0), [NAN]),
        },
    ),
    reduction(
        "min",
        "*, initial=None, skipna=False, out=None",
        draw=with_initial,
        aliases=["amin"],
        answers={
            "initial wins": (lambda t: t.min([[1, 2], [7, 8]], 1, initial=4), [1, 4]),
        },
    ),
    reduction(
        "max",
        "*, initial=None, skipna=False, out=None",
        aliases=["amax"],
        answers={
            "skipping": (lambda t: t.max([[NAN, -np.inf], [NAN, NAN]], 1, skipna=True), [-np.inf, NAN]),
            "NaN first": (lambda t: t.max([NAN, 1]), NAN),
            "NaN last": (lambda t: t.max([1, NAN]), NAN),
            "initial": (lambda t: t.max(Z((2, 0)), 1, initial=4), [4, 4]),
        },
        errors={
            "empty max": (lambda t: t.max([]), ValueError, "initial"),
        },
    ),
    reduction(
        "all",
        "*, out=None",
        answers={
            "one zero": (lambda t: t.all([[1, NAN], [1, 0]], 1), [True, False]),
        },
    ),
    reduction(
        "any",
        "*, out=None",
        answers={
            "of nothing": (lambda t: t.any(Z((2, 0)), 1), [False, False]),
        },
    ),
    reduction(
        "argmin",
        "select_last_index=False, *, skipna=False, out=None",
        answers={
            "last NaN": (lambda t: t.argmin([NAN, 0, NAN, 0], select_last_index=True), 2),
        },
        errors={
            "only NaN": (lambda t: t.argmin([[NAN], [1]], 1, skipna=True), ValueError, "only NaN"),
            "empty argmin": (lambda t: t.argmin(Z((0, 2)), 0), ValueError, "no elements"),
        },
    ),
    reduction(
        "argmax",
        "select_last_index=False, *, skipna=False, out=None",
        draw=with_tie,
        answers={
            "skipping": (lambda t: t.argmax([NAN, -np.inf, NAN], skipna=True), 1),
            "0-rank argmax": (lambda t: t.argmax(np.array(5), -1), 0),
            "two arg axes": (lambda t: t.argmax([[[1, 2]], [[9, 4]]], (2, 0)), [2]),
        },
    ),
    Operator(
        "collapse_sum",
        "data, target_shape, *, out=None",
        on=lambda x: (x, x.shape),
        draw=collapsing,
        on_scalar=lambda x: [(x, ())],
        answers={
            "collapse": (lambda t: t.collapse_sum(np.ones((2, 3, 4)), (3, 1)), [[8]] * 3),
            "collapse to 0-rank": (lambda t: t.collapse_sum(X, ()), 10),
        },
        errors={
            "collapse": (lambda t: t.collapse_sum(X, (2,)), ValueError, "target_shape"),
        },
    ),
]
# fmt: on
