"""Broadcast operators."""

import numpy as np
from checks import sample

from .record import NAN, Operator, X, Z


def pair(draw):
    lhs = draw.array(draw.shape())
    return [
        lhs,
        draw.pick([2, draw.array(draw.narrowed(lhs.shape), lhs.dtype.newbyteorder("="))]),
    ], {}


def real_pair(draw):
    return [x.real if np.iscomplexobj(x) else x for x in pair(draw)[0]], {}


def spreading(draw):
    shape = draw.shape()
    return [draw.array(draw.narrowed(shape), moved=True), shape], {}


def fused(draw):
    (lhs, rhs), _ = pair(draw)
    options = {"reducer": draw.pick(["sum", "argmin"]), "axis": draw.axes(lhs.ndim)}
    if lhs.dtype.char == "f" and lhs.size < 1000 and draw.sometimes(0.5):
        table = sample(draw.pick([2, 9]), "f4", draw.rng.randrange(1000))
        return [lambda a: a * table[int(a > 0)], lhs], options
    return ["multiply", lhs, rhs], options


def binary(name, draw=pair, **fields):
    return Operator(
        name,
        "lhs, rhs, *, out=None",
        lambda x: (x, x),
        draw,
        on_scalar=lambda x: [(x, x)],
        **fields,
    )


# fmt: off
RECORDS = [
    binary(
        "add",
        answers={
            "weak number": (lambda t: t.add(np.array([127], "i1"), 1), [-128]),
        },
        errors={
            "broadcast": (lambda t: t.add(X, [1, 2]), ValueError, "broadcast"),
            "number too large": (lambda t: t.add(Z(1, "i1"), 300), ValueError, "300"),
            "out read-only": (lambda t: t.add(X, X, out=np.broadcast_to(X, 5)), ValueError, "read-only"),
        },
    ),
    binary(
        "subtract",
        answers={
            "wraps": (lambda t: t.subtract(Z(1, "u1"), 1), [255]),
        },
    ),
    binary(
        "multiply",
        answers={
            "outer": (lambda t: t.multiply([[1], [2]], [3, 4]), [[3, 4], [6, 8]]),
        },
    ),
    binary(
        "divide",
        answers={
            "division by zero": (lambda t: t.divide([1, 0, 1], [0, 0, 2]), [np.inf, NAN, 0.5]),
        },
    ),
    binary(
        "maximum",
        answers={
            "NaN": (lambda t: t.maximum([NAN, 1, 5], [0, NAN, 2]), [NAN, NAN, 5]),
        },
    ),
    binary(
        "minimum",
        answers={
            "NaN": (lambda t: t.minimum([NAN, 1, 5], [0, NAN, 2]), [NAN, NAN, 2]),
        },
    ),
    binary(
        "power",
        draw=real_pair,
        answers={
            "integer power": (lambda t: t.power([3, -2, 0], [39, 3, 0]), [3**39, -8, 1]),
        },
        errors={
            "negative power": (lambda t: t.power(X, -1), ValueError, "-1"),
        },
    ),
    Operator(
        "broadcast_to",
        "data, shape, *, out=None",
        on=lambda x: (x, x.shape),
        draw=spreading,
        weight=2,
        answers={
            "broadcast_to": (lambda t: t.broadcast_to(7, (2,)), [7, 7]),
        },
    ),
    Operator(
        "broadcast_reduce",
        "fn, *operands, reducer='sum', axis=None, keepdims=False, dtype=None, out=None",
        on=lambda x: ("add", x, x),
        draw=fused,
        weight=2,
        answers={
            **{f"0-rank {type(s).__name__}": (lambda t, s=s: t.broadcast_reduce("multiply", X, s), 20)
               for s in (2, np.int64(2), np.array(2))},
        },
        errors={
            "reducer": (lambda t: t.broadcast_reduce("add", X, X, reducer="no"), ValueError, "reducer"),
        },
    ),
]
# fmt: on
