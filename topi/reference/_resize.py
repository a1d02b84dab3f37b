"""Resizing by one axis and one result at a time, at exact positions."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike

from .._args.hints import Integers, Out
from ._arrays import deliver, is_half, read, widened
from ._window import each_axis, spatial_axes

FAR = 2.0**40
HALF = Fraction(1, 2)

_NEAREST: dict[str, Any] = {
    "round_prefer_floor": lambda x: math.ceil(x - HALF),
    "round_prefer_ceil": lambda x: math.floor(x + HALF),
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
}


def reals(values: ArrayLike) -> np.ndarray:
    array = widened(read(values))
    if array.dtype.kind not in "biuf":
        raise TypeError("real numbers are needed")
    return array.astype(float)


def pixel_dtype(data: np.ndarray, out_dtype: DTypeLike | None, is_nearest: bool) -> np.dtype:
    dtype = data.dtype if out_dtype is None else np.dtype(out_dtype).newbyteorder("=")
    kinds = "".join("f" if is_half(each) else each.kind for each in (data.dtype, dtype))
    is_valid = (kinds[0] in "biuf" and kinds[1] in "iufc") or kinds == "cc"
    if not (is_valid or (is_nearest and dtype == data.dtype)):
        raise TypeError(f"{data.dtype} cannot be interpolated into {dtype}")
    return dtype


def precise(data: np.ndarray) -> np.ndarray:
    return widened(data).astype(np.promote_types(widened(data).dtype, float))


@np.errstate(all="ignore")
def as_pixels(values: ArrayLike, dtype: np.dtype) -> np.ndarray:
    if dtype.kind not in "biu":
        return np.asarray(values).astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    high = high if float(high) == high else np.nextafter(float(high), 0)
    return np.rint(np.clip(np.nan_to_num(values), low, high)).astype(dtype)


def cubic(x: np.ndarray, alpha: float) -> np.ndarray:
    x = abs(x)
    near, far = (alpha + 2) * x**3 - (alpha + 3) * x**2 + 1, alpha * (x**3 - 5 * x**2 + 8 * x - 4)
    return np.where(x < 1, near, np.where(x < 2, far, 0))


def _meant(number: float) -> Fraction:
    number = float(np.clip(number, -FAR, FAR))
    simple = Fraction(number).limit_denominator(10**5)
    return (
        simple if number in (float(simple), float(np.float32(float(simple)))) else Fraction(number)
    )


def _position(i: int, n: int, m: int, scale: Fraction, mode: str, ends: Any) -> Fraction:
    (start, stop), centred = ends, (i + HALF) / scale - HALF
    share = Fraction(i, m - 1) if m > 1 else HALF
    by_mode = {
        "half_pixel": centred,
        "half_pixel_symmetric": centred + (n - m / scale) / 2,
        "pytorch_half_pixel": centred * (m > 1),
        "align_corners": share * (n - 1) * (m > 1),
        "asymmetric": i / scale,
        "tf_half_pixel_for_nn": centred + HALF,
        "tf_crop_and_resize": (start + (stop - start) * share) * (n - 1),
    }
    if mode not in by_mode:
        raise ValueError(f"the mode {mode!r} is unknown")
    return by_mode[mode]


def _interpolated(
    lines: np.ndarray, x: Fraction, stretch: Fraction, alpha: float | None, excludes: bool
) -> np.generic | np.ndarray:
    """With no `alpha` it is linear."""
    n, reach = len(lines), math.ceil(2 * stretch)
    x = min(max(x, Fraction(-reach - 1)), Fraction(n + reach))
    places = np.arange(-reach, reach + 1) + math.floor(x)
    distances = (places - math.floor(x) - float(x % 1)) / float(stretch)
    weights = np.maximum(1 - abs(distances), 0) if alpha is None else cubic(distances, alpha)
    kept = (abs(weights) >= 1e-12) & ((places >= 0) & (places < n) | (not excludes))
    if abs(total := weights[kept].sum()) < 1e-12:
        return lines[min(max(math.floor(x), 0), n - 1)]
    terms = np.moveaxis(lines[places[kept].clip(0, n - 1)], 0, -1)
    return (terms * (weights[kept] / total)).sum(-1)


@np.errstate(all="ignore")
def resize(
    data: Any,
    size: Any = None,
    axis: Any = None,
    method: Any = "linear",
    *,
    scale: Any = None,
    antialias: bool = False,
    coordinates: str = "half_pixel",
    rounding: str = "round_prefer_floor",
    alpha: float = -0.75,
    exclude_outside: bool | None = None,
    roi: Any = None,
    extrapolation_value: float = 0.0,
    out_dtype: DTypeLike | None = None,
    out: Out = None,
) -> np.ndarray:
    if size is None and scale is None:
        raise TypeError("a size or a scale is needed")
    data, rank = read(data), max(np.size(each) for each in (size, scale) if each is not None)
    axes = normalize_axis_tuple(range(-rank, 0) if axis is None else axis, data.ndim)
    extents = np.array([data.shape[k] for k in axes], int)
    scales = None if scale is None else np.broadcast_to(reals(scale), len(axes))
    if 0 in extents or (scales is not None and not ((scales > 0) & (scales < np.inf)).all()):
        raise ValueError("an axis is empty, or a scale is not positive")
    sizes = each_axis([int(n) for n in extents * scales] if size is None else size, len(axes))
    is_crop, is_nearest = coordinates == "tf_crop_and_resize", method == "nearest_neighbor"
    if roi is not None and not is_crop:
        raise ValueError("only tf_crop_and_resize takes a roi")
    ends = reals(roi if roi is not None else [0] * len(axes) + [1] * len(axes))
    if not (
        (is_nearest or method in ("linear", "cubic")) and rounding in _NEAREST and abs(alpha) <= 16
    ):
        raise ValueError("the method, the rounding or alpha is not valid")
    if np.isnan(ends := ends.reshape(2, len(axes))).any():
        ends, extrapolation_value = np.full_like(ends, -1), np.nan
    dtype, beyond = pixel_dtype(data, out_dtype, is_nearest), list[Any]()
    is_moved = is_nearest and dtype == data.dtype
    result = data if is_moved else precise(data)
    excludes = antialias if exclude_outside is None else exclude_outside
    for j, (k, m) in enumerate(zip(axes, sizes, strict=True)):
        n, lines = data.shape[k], np.moveaxis(result, k, 0)
        factor = Fraction(m, n) if scales is None else _meant(scales[j])
        own = list(map(_meant, ends[:, j]))
        stretch = max(1 / factor, Fraction(1)) if antialias and not is_nearest else Fraction(1)
        if stretch > min(16 * n, 2**16):
            raise ValueError("the filter is too wide")
        places = [_position(i, n, m, factor, coordinates, own) for i in range(m)]
        if is_nearest:
            made: Any = lines[[min(max(_NEAREST[rounding](x), 0), n - 1) for x in places]]
        else:
            how = stretch, alpha if method == "cubic" else None, bool(excludes)
            made = np.array([_interpolated(lines, x, *how) for x in places])
        result = np.moveaxis(made, 0, k)
        beyond += [
            (*[slice(None)] * k, i) for i, x in enumerate(places) if is_crop and not 0 <= x <= n - 1
        ]
    result = result if is_moved else as_pixels(result, dtype)
    for part in beyond:
        result[part] = as_pixels(float(extrapolation_value), dtype)
    return deliver(result, out)


def _as_in_topi(
    letters: str, data: ArrayLike, roi: list[float] | None, size: Any, *given: Any, out: Out
) -> np.ndarray:
    layout, method, coordinates, rounding, alpha, excludes, fill, out_dtype, output_shape = given
    axes = spatial_axes(read(data), layout, letters)
    roi = roi if coordinates == "tf_crop_and_resize" else None
    result = resize(
        data, each_axis(size, len(axes)), axes, method.lower(), coordinates=coordinates,
        rounding=rounding or ("round" if coordinates == "align_corners" else "floor"), alpha=alpha,
        exclude_outside=excludes, roi=roi, extrapolation_value=fill, out_dtype=out_dtype,
    )  # fmt: skip
    if output_shape is not None and tuple(output_shape) != result.shape:
        raise ValueError("output_shape is not the result's")
    return deliver(result, out)


def resize1d(
    data: ArrayLike,
    roi: Any,
    size: Integers,
    layout: str = "NCW",
    method: Any = "linear",
    coordinate_transformation_mode: str = "half_pixel",
    rounding_method: str = "",
    bicubic_alpha: float = -0.75,
    bicubic_exclude: int = 0,
    extrapolation_value: float = 0.0,
    out_dtype: DTypeLike | None = None,
    output_shape: Integers | None = None,
    *,
    out: Out = None,
) -> np.ndarray:
    modes = layout, method, coordinate_transformation_mode, rounding_method
    others = bicubic_alpha, bicubic_exclude, extrapolation_value, out_dtype, output_shape
    return _as_in_topi("W", data, roi, size, *modes, *others, out=out)


def resize2d(
    data: ArrayLike,
    roi: Any,
    size: Integers,
    layout: str = "NCHW",
    method: Any = "linear",
    coordinate_transformation_mode: str = "half_pixel",
    rounding_method: str = "",
    bicubic_alpha: float = -0.75,
    bicubic_exclude: int = 0,
    extrapolation_value: float = 0.0,
    out_dtype: DTypeLike | None = None,
    output_shape: Integers | None = None,
    *,
    out: Out = None,
) -> np.ndarray:
    modes = layout, method, coordinate_transformation_mode, rounding_method
    others = bicubic_alpha, bicubic_exclude, extrapolation_value, out_dtype, output_shape
    return _as_in_topi("HW", data, roi, size, *modes, *others, out=out)


def resize3d(
    data: ArrayLike,
    roi: Any,
    size: Integers,
    layout: str = "NCDHW",
    method: Any = "linear",
    coordinate_transformation_mode: str = "half_pixel",
    rounding_method: str = "",
    bicubic_alpha: float = -0.75,
    bicubic_exclude: int = 0,
    extrapolation_value: float = 0.0,
    out_dtype: DTypeLike | None = None,
    output_shape: Integers | None = None,
    *,
    out: Out = None,
) -> np.ndarray:
    modes = layout, method, coordinate_transformation_mode, rounding_method
    others = bicubic_alpha, bicubic_exclude, extrapolation_value, out_dtype, output_shape
    return _as_in_topi("DHW", data, roi, size, *modes, *others, out=out)
