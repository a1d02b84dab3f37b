"""TOPI's forms of `resize`, whose axes come from a layout."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..._args.arrays import as_operand
from ..._args.axes import as_choice, as_shape
from ..._args.hints import Integers, Out
from ..._args.windows import per_axis
from ..._runtime.calls import Call, operator, planner
from ..window.pooling import spatial_axes
from .positions import COORDINATES, ROUNDINGS
from .resize import Method, Reals, resize


def _as_in_topi(
    letters: str, data: ArrayLike, roi: Any, size: Any, *given: object, out: Out
) -> Call[Any]:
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
    """Apply `resize` to W, with TOPI's arguments.

    Parameters
    ----------
    data : array_like
        A batch.
    roi : sequence of float or None
        As for `resize`.
    size : int or sequence of int
        The new extents.
    layout : str
        The data's axes.
    method : {"nearest_neighbor", "linear", "cubic"}
        The filter.
    coordinate_transformation_mode : str
        The `coordinates` of `resize`.
    rounding_method : str
        Its `rounding`. If empty, that is "floor", or "round" with "align_corners".
    bicubic_alpha : float
        Its `alpha`.
    bicubic_exclude : int
        Its `exclude_outside`.
    extrapolation_value : scalar
        What a `roi` gives beyond the data.
    out_dtype : dtype, optional
        The result's. The default is the data's.
    output_shape : sequence of int, optional
        What the result's shape must be.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With `size` in place of W.

    Raises
    ------
    ValueError
        If the layout or `output_shape` does not fit, or an option is unknown.

    Examples
    --------
    >>> topi.image.resize1d([[[0.0, 4.0]]], None, 4)
    array([[[0., 1., 3., 4.]]])
    """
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
    """Apply `resize` to H and W, with TOPI's arguments.

    Parameters
    ----------
    data : array_like
        A batch.
    roi : sequence of float or None
        As for `resize`.
    size : int or sequence of int
        The new extents.
    layout : str
        The data's axes.
    method : {"nearest_neighbor", "linear", "cubic"}
        The filter.
    coordinate_transformation_mode : str
        The `coordinates` of `resize`.
    rounding_method : str
        Its `rounding`. If empty, that is "floor", or "round" with "align_corners".
    bicubic_alpha : float
        Its `alpha`.
    bicubic_exclude : int
        Its `exclude_outside`.
    extrapolation_value : scalar
        What a `roi` gives beyond the data.
    out_dtype : dtype, optional
        The result's. The default is the data's.
    output_shape : sequence of int, optional
        What the result's shape must be.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With `size` in place of H and W.

    Raises
    ------
    ValueError
        If the layout or `output_shape` does not fit, or an option is unknown.

    Examples
    --------
    >>> topi.image.resize2d(np.arange(16.0).reshape(1, 1, 4, 4), None, (1, 2))
    array([[[[6.5, 8.5]]]])
    """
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
    """Apply `resize` to D, H and W, with TOPI's arguments.

    Parameters
    ----------
    data : array_like
        A batch.
    roi : sequence of float or None
        As for `resize`.
    size : int or sequence of int
        The new extents.
    layout : str
        The data's axes.
    method : {"nearest_neighbor", "linear", "cubic"}
        The filter.
    coordinate_transformation_mode : str
        The `coordinates` of `resize`.
    rounding_method : str
        Its `rounding`. If empty, that is "floor", or "round" with "align_corners".
    bicubic_alpha : float
        Its `alpha`.
    bicubic_exclude : int
        Its `exclude_outside`.
    extrapolation_value : scalar
        What a `roi` gives beyond the data.
    out_dtype : dtype, optional
        The result's. The default is the data's.
    output_shape : sequence of int, optional
        What the result's shape must be.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        With `size` in place of D, H and W.

    Raises
    ------
    ValueError
        If the layout or `output_shape` does not fit, or an option is unknown.

    Examples
    --------
    >>> topi.image.resize3d(np.ones((1, 1, 1, 4, 4)), None, (2, 8, 8)).shape
    (1, 1, 2, 8, 8)
    """
    modes = layout, method, coordinate_transformation_mode, rounding_method
    others = bicubic_alpha, bicubic_exclude, extrapolation_value, out_dtype, output_shape
    return _as_in_topi("DHW", data, roi, size, *modes, *others, out=out)
