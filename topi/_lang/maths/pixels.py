"""Weighted sums of pixels, and how they become a result's elements."""

import functools
from collections.abc import Callable

import numpy as np

from .numba_types import value_type
from .values import Value


def weighed(weight: Value, pixel: Value) -> Value:
    """Integer weights are all 1, for pixels that are only moved."""
    own = pixel.to(weight.element)
    return own * weight if weight.kind == "f" else own


def weighed_onto(total: Value, weight: Value, pixel: Value) -> Value:
    own = pixel.to(weight.element)
    return own.times_plus(weight, total) if weight.kind == "f" else own


@functools.cache
def rounder(result: str) -> Callable[[Value], Value]:
    """Integers are rounded to even and saturated, and NaN is 0."""
    lane = np.dtype(str(value_type(result)))

    def rounded(total: Value) -> Value:
        if total.kind != "f" or lane.kind == "f":
            return total.to(lane.name)
        low, high = np.iinfo(lane).min, np.iinfo(lane).max
        high = high if float(high) == high else np.nextafter(float(high), 0)
        whole = total.is_nan().pick(0, total).at_least(low).at_most(high).call("rint")
        return (whole.to("int32") if lane.itemsize < 4 else whole).to(lane.name)

    return rounded
