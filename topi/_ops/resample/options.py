"""The options of `resize`, and their checks."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._args.axes import as_choice, as_flag, as_integers, as_real, several_axes
from ..._args.folding import Shape
from ..._args.hints import Integers
from ..._args.windows import per_axis
from .pixels import as_reals
from .positions import COORDINATES, RADII, ROUNDINGS, Filter, Resized, resized

_LEAST_COVERED = 1 / 16  # Of an antialiasing filter, by the data.
_MOST_STRETCH = 1 << 16  # Each tap of one result takes a few hundred bytes.
_LARGEST_ALPHA = 16


def _numbers(values: ArrayLike, name: str) -> tuple[float, ...]:
    return tuple(np.atleast_1d(as_reals(values, name)).astype(float).ravel().tolist())


def _sized(
    shape: Shape, size: Any, axis: Integers | None, scale: float | None
) -> tuple[Shape, Shape, tuple[Any, ...]]:
    """The axes, and each one's size and its scale or None."""
    if size is None and scale is None:
        raise TypeError("resize needs a size or a scale")
    sizes = () if size is None else as_integers(size, "size")
    scales: tuple[Any, ...] = () if scale is None else _numbers(scale, "scale")
    last = range(-max(len(sizes), len(scales)), 0)
    axes = several_axes(as_integers(last if axis is None else axis, "axis"), len(shape))
    if scale is None:
        scales = (None,) * len(axes)
    elif len(scales) not in (1, len(axes)) or not all(0 < each < math.inf for each in scales):
        raise ValueError(
            f"scale is {scale!r}; it needs a positive number, or one for each of {len(axes)} axes"
        )
    scales *= len(axes) if len(scales) == 1 else 1
    if any(shape[k] == 0 for k in axes):
        raise ValueError(f"data of shape {shape} has no elements along an axis to resize")
    if size is None:
        size = [
            math.floor(min(shape[k] * each, 2.0**63)) for k, each in zip(axes, scales, strict=True)
        ]
        if 0 in size:
            raise ValueError(f"scale is {scale!r}, which gives data of shape {shape} a size of 0")
    return axes, per_axis(size, "size", len(axes)), scales


def _require_narrow(axis: Resized) -> None:
    if axis.extent < _LEAST_COVERED * axis.stretch:
        raise ValueError(f"the scale makes a filter far wider than its {axis.extent} elements")
    if axis.stretch > _MOST_STRETCH:
        raise ValueError(f"antialias shrinks up to {_MOST_STRETCH:,} times; resize in two steps")


class ResizeOptions(NamedTuple):
    """As they were given."""

    size: Any
    axis: Any
    method: Any
    scale: Any
    antialias: Any
    coordinates: Any
    rounding: Any
    alpha: Any
    exclude_outside: Any
    roi: Any
    extrapolation_value: Any
    out_dtype: Any

    @property
    def is_crop(self) -> bool:
        return as_choice(self.coordinates, "coordinates", COORDINATES) == "tf_crop_and_resize"

    def filter(self) -> Filter:
        radius = RADII[as_choice(self.method, "method", RADII)]
        if not abs(alpha := as_real(self.alpha, "alpha")) <= _LARGEST_ALPHA:
            raise ValueError(f"alpha is {alpha}; it must be within {_LARGEST_ALPHA} of 0")
        rounding, excludes = as_choice(self.rounding, "rounding", ROUNDINGS), self.exclude_outside
        smooths = as_flag(self.antialias, "antialias")
        excludes = smooths if excludes is None else as_flag(excludes, "exclude_outside")
        return Filter(radius, rounding, alpha, excludes)

    def _ends(self, rank: int) -> tuple[float, ...]:
        if not self.is_crop and self.roi is not None:
            raise ValueError("roi needs coordinates='tf_crop_and_resize'")
        ends = (0.0,) * rank + (1.0,) * rank if self.roi is None else _numbers(self.roi, "roi")
        if len(ends) != 2 * rank:
            raise ValueError(f"roi is {ends}; it needs {rank} starts, and then as many ends")
        return ends

    def axes(self, shape: Shape, has_taps: bool) -> tuple[dict[int, Resized], float]:
        """Those that are named, and the value of results beyond the data."""
        axes, sizes, scales = _sized(shape, self.size, self.axis, self.scale)
        ends, fill = self._ends(len(axes)), as_real(self.extrapolation_value, "extrapolation_value")
        if any(map(math.isnan, ends)):
            ends, fill = (-1.0,) * len(ends), math.nan
        found, modes = {}, (self.coordinates, bool(self.antialias) and has_taps)
        for j, k in enumerate(axes):
            found[k] = resized(shape[k], sizes[j], scales[j], ends[j :: len(axes)], *modes)
            _require_narrow(found[k])
        return found, fill
