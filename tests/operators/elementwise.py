"""Elementwise operators."""

import numpy as np
from checks import find

from .broadcast import pair
from .record import NAN, Operator, X, Z, steps

INF, PI, LEAST = np.inf, np.pi, -(2**63)


def real_pair(draw):
    return [x.real if np.iscomplexobj(x) else x for x in pair(draw)[0]], {}


def single(draw):
    return [draw.array(draw.shape())], {}


def real_single(draw):
    return [np.real(single(draw)[0][0])], {}


def triple(draw):
    (x, y), _ = real_pair(draw)
    return [x, y, draw.pick([1, 2.5, draw.array(draw.narrowed(x.shape)).real])], {}


def casting(draw):
    return [draw.array(draw.shape()), draw.pick(draw.dtypes[:2]).newbyteorder("=")], {}


def unary(name, x, expected, parameter="x", draw=real_single, **fields):
    answers = {"values": (lambda t: find(t, name)(x), expected)}
    signature = f"{parameter}, *, out=None"
    return Operator(
        name, signature, lambda x: (x,), draw, answers, on_scalar=lambda x: [(x,)], **fields
    )


def binary(name, lhs=None, rhs=None, expected=None, draw=pair, **fields):
    fields.setdefault("answers", {"values": (lambda t: find(t, name)(lhs, rhs), expected)})
    return Operator(
        name,
        "lhs, rhs, *, out=None",
        lambda x: (x, x[::-1]),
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
    unary("abs", [-2, LEAST, 3], [2, LEAST, 3], draw=single),
    unary("negative", np.array([1, 0], "u1"), [255, 0], draw=single),
    unary("sign", [-3.0, 0, 9, NAN], [-1, 0, 1, NAN]),
    unary("floor", [-1.5, 1.5], [-2, 1]),
    unary("ceil", [-1.5, 1.5], [-1, 2]),
    unary("trunc", [-1.5, 1.5], [-1, 1]),
    unary("round", [0.5, 1.5, 2.5, -2.6], [0, 2, 2, -3]),
    unary("sqrt", [9, -1], [3, NAN], draw=single),
    unary("rsqrt", [4, 0], [0.5, INF]),
    unary("exp", [0, -INF, 710], [1, 0, INF]),
    unary("log", [1, 0, -1], [0, -INF, NAN]),
    unary("log2", [8, 5e-324], [3, -1074]),
    unary("log10", [1000, 1e-300, 1e22], [3, -300, 22]),
    unary("sigmoid", [0, -800, 800], [0.5, 0, 1]),
    unary("erf", [0, -INF, 7], [0, -1, 1]),
    unary("sin", [0, PI / 2, INF], [0, 1, NAN]),
    unary("cos", [0, PI], [1, -1]),
    unary("tan", [0, NAN], [0, NAN]),
    unary("asin", [1, 2], [PI / 2, NAN]),
    unary("acos", [1, -1, 0], [0, PI, PI / 2]),
    unary("atan", [1, -INF], [PI / 4, -PI / 2]),
    unary("sinh", [0, -999], [0, -INF]),
    unary("cosh", [0, -999], [1, INF]),
    unary("tanh", [0, -999], [0, -1]),
    unary("asinh", [0, -INF], [0, -INF]),
    unary("acosh", [1, 0], [0, NAN]),
    unary("atanh", [0, -1, 2], [0, -INF, NAN]),
    unary("isnan", [NAN, INF], [True, False], draw=single),
    unary("isinf", [NAN, -INF], [False, True]),
    unary("isfinite", [NAN, -INF, 0], [False, False, True]),
    unary("nn.relu", [-1, 2, NAN], [0, 2, NAN]),
    unary("logical_not", [0, NAN], [True, False], "data"),
    unary("bitwise_not", [0, 5], [-1, -6], "data", dtype="i4"),
    binary("floor_divide", [-7, 7, LEAST, 2**62 + 1], [2, 0, -1, 3], [-4, 0, LEAST, (2**62 + 1) // 3]),
    binary("floor_mod", [-7, 7, LEAST], [2, 0, -1], [1, 0, 0]),
    binary("mod", [-7, 7, LEAST], [2, 0, -1], [-1, 0, 0]),
    binary("atan2", [0.0, -0.0, 1], [-1, -0.0, 0], [PI, -PI, PI / 2]),
    binary("log_add_exp", [-INF, 1e9, INF], [-INF, 0, INF], [-INF, 1e9, INF]),
    binary("left_shift", 1, [3, 64, -1], [8, 0, 0], dtype="i4"),
    binary("right_shift", [8, -8, 8], [2, 99, 64], [2, -1, 0], dtype="i4"),
    binary("equal", [NAN, 0.0], [NAN, -0.0], [False, True]),
    binary("not_equal", Z(1, "u1"), 256, [True]),
    binary("less", np.array([-1, 2**62]), np.uint64(2**62 + 1), [True, True]),
    binary("less_equal", [1, 2, NAN], 1, [True, False, False]),
    binary("greater", Z(1, "u1"), -1, [True]),
    binary("greater_equal", np.uint64(2**63), [-1, 2**63 - 1], [True, True]),
    binary("logical_and", [0, 2, NAN], 0.5, [False, True, True]),
    binary("logical_or", [0, 2], 0, [False, True]),
    binary("logical_xor", [0, 2], 3, [True, False]),
    binary("bitwise_and", 6, 3, 2, dtype="i4"),
    binary("bitwise_or", 6, 3, 7, dtype="i4"),
    binary("bitwise_xor", 6, 3, 5, dtype="i4"),
    Operator(
        "where", "condition, x, y, *, out=None", lambda x: (x > 0, x, steps(x.shape[-1])), triple, numpy=("where",),
        answers={"signed zeros": (lambda t: np.asarray(np.signbit(t.where([True, False], [-0.0, 5], [6, -0.0]))), [True, True])},
        errors={"shapes": (lambda t: t.where(X, [1, 2], 0), ValueError, "broadcast")},
    ),
    Operator(
        "clip", "x, a_min, a_max, *, out=None", lambda x: (x, -steps(x.shape[-1]), steps(x.shape[-1], 0)), triple, numpy=("clip",),
        answers={
            "both": (lambda t: t.clip([-5, 1, NAN, 9], 0, 2), [0, 1, NAN, 2]),
            "one": (lambda t: t.clip(X, None, 1), [0, 1, 1, 1, 1]),
            "a zero keeps its sign": (lambda t: np.signbit([t.clip([-0.0, 0], *ends) for ends in ((0.0, 1), (-1, -0.0))]), [[True, False]] * 2),
            "beyond the dtype": (lambda t: t.clip(np.array([0, 255], "u1"), -1, 300), [0, 255]),
        },
    ),
    Operator(
        "cast", "x, dtype, *, out=None", lambda x: (x, np.int32), casting,
        answers={
            "saturates": (lambda t: t.cast([-1e99, 1e99, NAN, -2.9], "i8"), [LEAST, ~LEAST, 0, -2]),
            "unsigned": (lambda t: t.cast([-3.0, 256, 254.9], "u1"), [0, 255, 254]),
            "rounds once": (lambda t: t.cast([1 + 2**-11 + 2**-40], "f2"), [1 + 2**-10]),
        },
    ),
    Operator(
        "nn.leaky_relu", "x, alpha, *, out=None", lambda x: (x, steps(x.shape[-1]) / 4), real_pair,
        answers={"values": (lambda t: t.nn.leaky_relu([-4, 3], 0.5), [-2, 3])},
    ),
]
# fmt: on
