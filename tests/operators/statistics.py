"""Variances and logsumexp."""

import numpy as np

from .record import NAN, Operator, X, Z
from .reduce import or_skipping, over_axes

INF = np.inf


def real_over_axes(draw):
    (data, *rest), _ = over_axes(draw)
    return [data.real, *rest], {}


def with_ddof(draw):
    return real_over_axes(draw)[0], {"ddof": draw.pick([0, 1])}


def variance(name, **fields):
    signature = "data, axis=None, keepdims=False, *, ddof=0, dtype=None, skipna=False, out=None"
    return Operator(
        name,
        signature,
        lambda x: (x, -1),
        or_skipping(with_ddof),
        numpy=(name, f"nan{name}"),
        on_scalar=lambda x: [(x,)],
        **fields,
    )


# fmt: off
RECORDS = [
    variance(
        "var",
        answers={
            "large mean": (lambda t: t.var(1e9 + np.array([1, 2, 3, 6])), 3.5),
            "squares overflow": (lambda t: t.var([1e200, -1e200, 0] * 99), INF),
            "no freedom": (lambda t: t.var([[1, 1], [1, 2]], 1, ddof=2), [NAN, INF]),
            "skipping": (lambda t: t.var([[1, NAN, 3], [1, NAN, NAN]], 1, ddof=1, skipna=True), [2, NAN]),
            "complex": (lambda t: t.var([1j, -1j, 1, -1]), 1),
            "of nothing": (lambda t: t.var(Z(0)), NAN),
        },
        errors={"dtype": (lambda t: t.var(X, dtype=int), TypeError, "float")},
    ),
    variance("std", answers={"values": (lambda t: t.std([[1, 5], [0, INF]], 1), [2, NAN])}),
    Operator(
        "logsumexp", "data, axis=None, keepdims=False, *, out=None", lambda x: (x, -1), real_over_axes,
        answers={
            "edges": (lambda t: t.logsumexp([[-INF, -INF], [-INF, 3], [INF, INF], [NAN, INF]], 1), [-INF, 3, INF, NAN]),
            "small beside large": (lambda t: np.asarray(np.log(t.logsumexp([0.0, -64])).round(9)), -64),
            "of nothing": (lambda t: t.logsumexp(Z(0)), -INF),
        },
    ),
]
# fmt: on
