"""Where each result of a resized axis lies in the data, exactly; and its taps."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..._loops.sample_points import FARTHEST

COORDINATES = (
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
    "tf_half_pixel_for_nn", "tf_crop_and_resize",
)  # fmt: skip
ROUNDINGS = "round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "round"
RADII = {"nearest_neighbor": 0, "linear": 1, "cubic": 2}

_HALF = Fraction(1, 2)
_NEGLIGIBLE = 1e-12  # A weight that is 0 but for rounding.


class Filter(NamedTuple):
    radius: int
    rounding: str
    alpha: float
    excludes_outside: bool


class Taps(NamedTuple):
    """A row of each for each result. A weight of 0 is no tap, so it spreads no NaN."""

    indices: np.ndarray
    weights: np.ndarray


class _MixedNumbers(NamedTuple):
    whole: np.ndarray  # The element at or before each result.
    numerators: np.ndarray  # How far beyond that it lies.
    denominator: int


class Resized(NamedTuple):
    """Result `i` of `size` lies at `origin + i * slope`, among `extent` elements."""

    extent: int
    size: int
    origin: Fraction
    slope: Fraction
    stretch: Fraction  # How much wider antialiasing makes the filter.

    @property
    def is_unchanged(self) -> bool:
        return (self.size, self.origin, self.slope, self.stretch) == (self.extent, 0, 1, 1)

    def width(self, how: Filter) -> int:
        """The most taps of a result."""
        return max(2 * math.ceil(how.radius * self.stretch), 1)

    def inside(self) -> range:
        """The results that lie from the first element to the last."""
        if not self.slope:
            return range(self.size * (0 <= self.origin <= self.extent - 1))
        low, high = sorted((end - self.origin) / self.slope for end in (0, self.extent - 1))
        return range(
            min(max(math.ceil(low), 0), self.size), max(min(math.floor(high) + 1, self.size), 0)
        )

    def _divided(self, lo: int, hi: int) -> _MixedNumbers:
        parts = math.lcm(self.origin.denominator, self.slope.denominator)
        origin, slope = int(self.origin * parts), int(self.slope * parts)
        fits = abs(origin) + abs(slope) * hi + parts < 2**61
        scaled = np.arange(lo, hi, dtype=np.int64 if fits else object) * slope + origin
        return _MixedNumbers(
            np.clip(scaled // parts, -(2**61), 2**61).astype(np.int64), scaled % parts, parts
        )

    def taps(self, how: Filter, lo: int, hi: int) -> Taps:
        below, beyond, parts = self._divided(lo, hi)
        if not how.radius:
            nearest = below + _goes_up(how.rounding, below, beyond, parts)
            return Taps(nearest.clip(0, self.extent - 1)[:, None], np.ones((hi - lo, 1)))
        steps = np.arange(width := self.width(how)) - (width // 2 - 1)
        distances = abs(steps - (beyond / parts).astype(float)[:, None]) / float(self.stretch)
        weights, indices = _weights(distances, how), below[:, None] + steps
        clamped = indices.clip(0, self.extent - 1)
        weights[(abs(weights) < _NEGLIGIBLE) | (how.excludes_outside & (indices != clamped))] = 0
        is_lost = abs(weights.sum(1)) < _NEGLIGIBLE  # It takes the nearest edge.
        weights[is_lost] = steps == 0
        return Taps(clamped, weights / weights.sum(1, keepdims=True))

    def repeats(self, how: Filter) -> bool:
        """Whether the nearest elements are each of them, a whole number of times."""
        times, rest = divmod(self.size, self.extent)
        if rest or self.slope * times != 1:
            return False
        # Every `times` results move on by one element, so the first two such rounds tell.
        below, beyond, parts = self._divided(0, min(2 * times, self.size))
        nearest = below + _goes_up(how.rounding, below, beyond, parts)
        return np.array_equal(nearest, np.arange(len(nearest)) // times)


def _goes_up(rounding: str, below: np.ndarray, beyond: np.ndarray, parts: int) -> np.ndarray:
    if rounding in ("floor", "ceil"):
        return (beyond > 0) & (rounding == "ceil")
    tie_goes_up = below % 2 == 1 if rounding == "round" else rounding == "round_prefer_ceil"
    return (2 * beyond > parts) | ((2 * beyond == parts) & tie_goes_up)


def _weights(x: np.ndarray, how: Filter) -> np.ndarray:
    if how.radius == 1:
        return np.maximum(1 - x, 0)
    near = ((how.alpha + 2) * x - (how.alpha + 3)) * x * x + 1
    far = how.alpha * (x - 1) * (x - 2) ** 2
    return np.where(x < 1, near, far * (x < 2))


def as_meant(number: float) -> Fraction:
    """The simple fraction that a float stands for, such as 1/3, or else its own value."""
    exact = Fraction(min(max(number, -FARTHEST), FARTHEST))
    simple = exact.limit_denominator(10**5)
    return simple if exact in (float(simple), float(np.float32(float(simple)))) else exact


def resized(
    extent: int,
    count: int,
    scale: float | None,
    ends: tuple[float, ...],
    mode: str,
    antialias: bool,
) -> Resized:
    slope = Fraction(extent, count) if scale is None else 1 / as_meant(scale)
    stretch, origin = max(slope, Fraction(1)) if antialias else Fraction(1), (slope - 1) / 2
    if mode == "half_pixel_symmetric":
        origin += (extent - count * slope) / 2
    elif mode == "tf_half_pixel_for_nn":
        origin += _HALF
    elif mode == "asymmetric" or (mode == "pytorch_half_pixel" and count == 1):
        origin = Fraction(0)
    elif mode == "align_corners":
        origin, slope = Fraction(0), Fraction(extent - 1, max(count - 1, 1))
    elif mode == "tf_crop_and_resize":
        start, stop = (as_meant(end) * (extent - 1) for end in ends)
        origin = start if count > 1 else (start + stop) / 2
        slope = (stop - start) / max(count - 1, 1)
    return Resized(extent, count, origin, slope, stretch)
