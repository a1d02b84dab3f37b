"""topi adds in another order than NumPy, so a sum may overflow where NumPy's does not."""

import cmath
from typing import TypeVar

import numpy as np

from .._fuse.fused import fuse
from .._runtime.calls import Call, followed_by
from ._handover import LeftToNumPy

Sums = TypeVar("Sums", np.ndarray, np.number)


@fuse
def _greatest_size(terms: np.ndarray) -> np.number:
    return np.nanmax(np.abs(terms))


def unless_overflowed(call: Call[Sums], terms: np.ndarray) -> Call[Sums]:
    """Leave it to NumPy if a result is not finite, and a term is huge.

    Otherwise a NaN among the terms is the cause, and NumPy would give the same.
    """

    def checked(sums: Sums) -> Sums:
        if sums.dtype.kind not in "fc":
            return sums
        if np.isfinite(sums).all() if sums.ndim else cmath.isfinite(sums):
            return sums
        safe = float(np.finfo(sums.dtype.name).max) ** 0.5 / terms.size  # For squares too.
        if float(_greatest_size(terms)) > safe:
            raise LeftToNumPy
        return sums

    return followed_by(call, checked)
