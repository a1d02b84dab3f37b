"""`resize`, and TOPI's forms of it."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_operand
from ..._args.axes import as_choice, as_flag, as_integers, as_key, as_real, as_shape, several_axes
from ..._args.folding import Described, Shape, describe, require_countable
from ..._args.hints import Integers, Out
from ..._args.windows import per_axis
from ..._runtime.calls import Call, operator, planner
from ..._runtime.dispatch import EMPTY, Route, choose
from ..results import deliver, on_reference, workspace
from ..window.pooling import spatial_axes
from .pixels import as_pixel, as_reals, result_dtype
from .positions import COORDINATES, RADII, ROUNDINGS, Filter, resized
from .problem import Resize
from .rules import has_kernel

Method = Literal["nearest_neighbor", "linear", "cubic"]
Reals = float | Sequence[float] | ArrayLike

_LEAST_COVERED = 1 / 16  # Of an antialiasing filter, by the data.
_MOST_STRETCH = 1 << 16  # Each tap of one result takes a few hundred bytes.
_LARGEST_ALPHA = 16
_KEYWORDS = (
    "scale antialias coordinates rounding alpha exclude_outside roi extrapolation_value out_dtype"
)


def _numbers(values: Any, name: str) -> tuple[float, ...]:
    return tuple(np.atleast_1d(as_reals(values, name)).astype(float).ravel().tolist())


def _sized(shape: Shape, size: Any, axis: Any, scale: Any) -> tuple[Shape, Shape, tuple[Any, ...]]:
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


def _filter(method: Any, rounding: Any, alpha: Any, excludes: Any) -> Filter:
    radius, alpha = RADII[as_choice(method, "method", RADII)], as_real(alpha, "alpha")
    if not abs(alpha) <= _LARGEST_ALPHA:
        raise ValueError(f"alpha is {alpha}; it must be within {_LARGEST_ALPHA} of 0")
    return Filter(
        radius,
        as_choice(rounding, "rounding", ROUNDINGS),
        alpha,
        as_flag(excludes, "exclude_outside"),
    )


def _ends(roi: Any, rank: int) -> tuple[float, ...]:
    ends = (0.0,) * rank + (1.0,) * rank if roi is None else _numbers(roi, "roi")
    if len(ends) != 2 * rank:
        raise ValueError(
            f"roi is {ends}; it needs a start for each of {rank} axes, and then their ends"
        )
    return ends


@functools.lru_cache(maxsize=32)  # Its tables may take a few megabytes.
def _plan(data: Described, options: tuple[Any, ...], _: str) -> tuple[Any, ...]:
    """The result's shape and dtype; a route, if kernels take it; and what lies beyond the data."""
    (
        size,
        axis,
        method,
        scale,
        antialias,
        coordinates,
        rounding,
        alpha,
        excludes,
        roi,
        fill,
        out_dtype,
    ) = options
    (axes, sizes, scales), smooths = (
        _sized(data.shape, size, axis, scale),
        as_flag(antialias, "antialias"),
    )
    how = _filter(method, rounding, alpha, smooths if excludes is None else excludes)
    is_crop = as_choice(coordinates, "coordinates", COORDINATES) == "tf_crop_and_resize"
    if roi is not None and not is_crop:
        raise ValueError(f"roi needs coordinates='tf_crop_and_resize', not {coordinates!r}")
    ends, fill = _ends(roi, len(axes)), as_real(fill, "extrapolation_value")
    if any(map(math.isnan, ends)):
        ends, fill = (-1.0,) * len(ends), math.nan
    dtype, every, beyond = result_dtype(data.dtype, out_dtype, not how.radius), {}, []
    for j, (k, count, factor) in enumerate(zip(axes, sizes, scales, strict=True)):
        own = resized(
            data.shape[k],
            count,
            factor,
            ends[j :: len(axes)],
            coordinates,
            smooths and how.radius > 0,
        )
        if own.extent < _LEAST_COVERED * own.stretch:
            raise ValueError(
                f"scale is {factor}, so its filter is far wider than {own.extent} elements"
            )
        if own.stretch > _MOST_STRETCH:
            raise ValueError(
                f"antialias shrinks an axis at most {_MOST_STRETCH:,} times; resize in two steps"
            )
        every[k] = None if own.is_unchanged else own
        if is_crop and (inside := own.inside()) != range(count):
            parts = slice(inside.start), slice(inside.stop, None)
            beyond += [((*[slice(None)] * k, part), as_pixel(fill, dtype)) for part in parts]
    problem = Resize(dtype, data, tuple(map(every.get, range(len(data.shape)))), how)
    require_countable(math.prod(problem.shape))
    np.empty(
        problem.shape, dtype
    )  # A result beyond all memory is refused before its tables are made.
    route = None
    if has_kernel(data.dtype, dtype, how):
        route = (
            choose("resize", problem)
            if all(data.shape)
            else Route(EMPTY, dtype, 0, lambda *_: None)
        )
    return problem.shape, dtype, route, beyond


@operator
def resize(
    data: ArrayLike,
    size: Integers | None = None,
    axis: Integers | None = None,
    method: Method = "linear",
    *,
    scale: Reals | None = None,
    antialias: bool = False,
    coordinates: str = "half_pixel",
    rounding: str = "round_prefer_floor",
    alpha: float = -0.75,
    exclude_outside: bool | None = None,
    roi: Reals | None = None,
    extrapolation_value: float = 0.0,
    out_dtype: DTypeLike | None = None,
    out: Out = None,
) -> Call[np.ndarray]:
    """Resample to a `size`, or by a `scale`, along each of `axis`: by default, the last axes.

    A photo is `axis=(0, 1)`. Use `antialias` to shrink one. The other options are ONNX's.
    """
    data, edges = as_operand(data, "data"), (exclude_outside, roi, extrapolation_value)
    options = size, axis, method, scale, antialias, coordinates, rounding, alpha, *edges, out_dtype
    shape, dtype, route, beyond = _plan(describe(data), *as_key(options))
    if route is None:
        named = dict(zip(_KEYWORDS.split(), options[3:], strict=True))
        return on_reference(out, reference.image.resize, data, size, axis, method, **named)
    # Equal dtypes share a plan, but may differ in their scalar type or metadata.
    result = workspace(out, shape, data.dtype if out_dtype is None else dtype, data)

    def run() -> Any:
        route.run(result, data)
        for part, value in beyond:
            result[part] = value
        return deliver(result, out)

    return route, run


def _as_in_topi(letters: str, data: Any, roi: Any, size: Any, *given: Any, out: Any) -> Call[Any]:
    layout, method, coordinates, rounding, alpha, excludes, fill, out_dtype, output_shape = given
    data = as_operand(data, "data")
    axes, sizes = spatial_axes(data, layout, letters), per_axis(size, "size", len(letters))
    shape = tuple(sizes[axes.index(k)] if k in axes else n for k, n in enumerate(data.shape))
    if output_shape is not None and as_shape(output_shape, "output_shape") != shape:
        raise ValueError(f"output_shape is {output_shape}; the size gives {shape}")
    as_choice(coordinates, "coordinate_transformation_mode", COORDINATES)
    roi = roi if coordinates == "tf_crop_and_resize" else None
    usual = "round" if coordinates == "align_corners" else "floor"
    rounding = as_choice(rounding, "rounding_method", ("", *ROUNDINGS)) or usual
    return planner(resize)(
        data, sizes, axes, method.lower() if isinstance(method, str) else method,
        coordinates=coordinates, rounding=rounding, alpha=alpha, exclude_outside=excludes, roi=roi,
        extrapolation_value=fill, out_dtype=out_dtype, out=out,
    )  # fmt: skip


@operator
def resize1d(
    data: ArrayLike,
    roi: Reals | None,
    size: Integers,
    layout: str = "NCW",
    method: Method = "linear",
    coordinate_transformation_mode: str = "half_pixel",
    rounding_method: str = "",
    bicubic_alpha: float = -0.75,
    bicubic_exclude: int = 0,
    extrapolation_value: float = 0.0,
    out_dtype: DTypeLike | None = None,
    output_shape: Integers | None = None,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """`resize` of the width, with TOPI's arguments."""
    modes = layout, method, coordinate_transformation_mode, rounding_method
    others = bicubic_alpha, bicubic_exclude, extrapolation_value, out_dtype, output_shape
    return _as_in_topi("W", data, roi, size, *modes, *others, out=out)


@operator
def resize2d(
    data: ArrayLike,
    roi: Reals | None,
    size: Integers,
    layout: str = "NCHW",
    method: Method = "linear",
    coordinate_transformation_mode: str = "half_pixel",
    rounding_method: str = "",
    bicubic_alpha: float = -0.75,
    bicubic_exclude: int = 0,
    extrapolation_value: float = 0.0,
    out_dtype: DTypeLike | None = None,
    output_shape: Integers | None = None,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """`resize` of the height and width, with TOPI's arguments."""
    modes = layout, method, coordinate_transformation_mode, rounding_method
    others = bicubic_alpha, bicubic_exclude, extrapolation_value, out_dtype, output_shape
    return _as_in_topi("HW", data, roi, size, *modes, *others, out=out)


@operator
def resize3d(
    data: ArrayLike,
    roi: Reals | None,
    size: Integers,
    layout: str = "NCDHW",
    method: Method = "linear",
    coordinate_transformation_mode: str = "half_pixel",
    rounding_method: str = "",
    bicubic_alpha: float = -0.75,
    bicubic_exclude: int = 0,
    extrapolation_value: float = 0.0,
    out_dtype: DTypeLike | None = None,
    output_shape: Integers | None = None,
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """`resize` of the depth, height and width, with TOPI's arguments."""
    modes = layout, method, coordinate_transformation_mode, rounding_method
    others = bicubic_alpha, bicubic_exclude, extrapolation_value, out_dtype, output_shape
    return _as_in_topi("DHW", data, roi, size, *modes, *others, out=out)
