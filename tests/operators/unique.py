"""`unique`."""

import numpy as np
from checks import sample

from .record import NAN, Operator


def keys(draw):
    shape = (2100,) if draw.sometimes(0.2) else draw.shape()  # Long enough for every row.
    data = draw.array(shape, moved=True, reaches=(2, 20, 1000, 2**40))
    if data.size and draw.sometimes(0.4):
        data = data.astype(data.dtype.newbyteorder("="), order="C")
        if draw.sometimes(0.5):
            data.reshape(-1).sort()
        else:  # Outliers.
            data.flat[::29] = sample(data.size // 29 + 1, data.dtype, reach=2**40)
    return [data, draw.sometimes(0.5), True], {"axis": draw.pick([None, draw.axis(data.ndim)])}


# fmt: off
RECORDS = [
    Operator(
        "unique",
        "data, is_sorted=True, return_counts=False, *, axis=None",
        on=lambda x: (x,),
        draw=keys,
        on_scalar=lambda x: [(x,)],
        numpy=("unique", "unique_values", "unique_counts", "unique_inverse", "unique_all"),
        plain=True,
        weight=6,
        answers={
            "unique NaN": (lambda t: t.unique([3, NAN, 3, 1, -NAN]).values, [1, 3, NAN]),
            "unique rows": (lambda t: t.unique([[4, 4], [1, 2], [4, 4]], axis=0).inverse_indices, [1, 0, 1]),
            "NaN in rows": (lambda t: t.unique([[NAN, 1], [2, 1], [NAN, 1]], True, True, axis=0).counts, [1, 2]),
            "first seen": (lambda t: t.unique([5, 1, 5, 3], False).indices, [0, 1, 3]),
            "first zero": (lambda t: np.signbit(t.unique([-0.0, 0.0]).values), [True]),
            "unique of a sum": (lambda t: t.unique(t.sum([[1, 2, 0], [2, 1, 1]], axis=0)).values, [1, 3]),
        },
    ),
]
# fmt: on
