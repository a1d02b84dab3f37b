"""Broadcast operators."""

import numpy as np
from checks import sample

from .record import Operator, X


def pair(draw):
    lhs = draw.array(draw.shape())
    return [
        lhs,
        draw.pick([2, draw.array(draw.narrowed(lhs.shape), lhs.dtype.newbyteorder("="))]),
    ], {}


def widening(draw):
    shape = draw.shape()
    return [draw.array(draw.narrowed(shape), moved=True), shape], {}


def fused(draw):
    (lhs, rhs), _ = pair(draw)
    options = {"reducer": draw.pick(["sum", "argmin"]), "axis": draw.axes(lhs.ndim)}
    if lhs.dtype.char == "f" and lhs.size < 1000 and draw.sometimes(0.5):
        table = sample(draw.pick([2, 9]), "f4", draw.rng.randrange(1000))
        return [lambda a: a * table[int(a > 0)], lhs], options
    return ["multiply", lhs, rhs], options


# fmt: off
RECORDS = [
    Operator(
        "broadcast_to",
        "data, shape, *, out=None",
        on=lambda x: (x, x.shape),
        draw=widening,
        weight=2,
        answers={
            "broadcast_to": (lambda t: t.broadcast_to(7, (2,)), [7, 7]),
        },
    ),
    Operator(
        "broadcast_reduce",
        "fn, *operands, reducer='sum', axis=None, keepdims=False, dtype=None, out=None",
        on=lambda x: ("multiply", x, x[::-1]),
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
