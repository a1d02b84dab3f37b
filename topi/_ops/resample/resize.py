"""`resize`: check the options, work out each axis's taps, and choose a rule."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_operand
from ..._args.axes import as_key
from ..._args.folding import Described, describe, require_countable
from ..._args.hints import Integers, Out
from ..._runtime.calls import Call, operator
from ..._runtime.dispatch import EMPTY, Route, choose
from ..results import deliver, on_reference, workspace
from .options import ResizeOptions
from .pixels import as_pixel, result_dtype
from .problem import Resize
from .rules import has_kernel

Method = Literal["nearest_neighbor", "linear", "cubic"]
Reals = float | Sequence[float] | ArrayLike


@functools.lru_cache(maxsize=32)  # Its tables may take a few megabytes.
def _plan(data: Described, given: tuple[Any, ...], _: str) -> tuple[Any, ...]:
    """The result's shape and dtype; a route, if kernels take it; and what lies beyond the data."""
    how = (options := ResizeOptions(*given)).filter()
    named, fill = options.axes(data.shape, how.radius > 0)
    dtype, beyond = result_dtype(data.dtype, options.out_dtype, not how.radius), []
    for k, axis in named.items():
        if options.is_crop and (inside := axis.inside()) != range(axis.size):
            parts = slice(inside.start), slice(inside.stop, None)
            beyond += [((*[slice(None)] * k, part), as_pixel(fill, dtype)) for part in parts]
    changed = {k: axis for k, axis in named.items() if not axis.is_unchanged}
    problem = Resize(dtype, data, tuple(map(changed.get, range(len(data.shape)))), how)
    require_countable(math.prod(shape := problem.shape))
    np.empty(shape, dtype)  # A result beyond all memory is refused before its tables are made.
    if not has_kernel(data.dtype, dtype, how):
        return shape, dtype, None, beyond
    route = choose("resize", problem) if all(shape) else Route(EMPTY, dtype, 0, lambda *_: None)
    return shape, dtype, route, beyond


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
    """Resample some axes to a new size.

    Positions are exact, so a tie always goes as `rounding` says. A float such as `1 / 3` counts as
    its simple fraction.

    Parameters
    ----------
    data : array_like
        What is resampled.
    size : int or sequence of int, optional
        The new extent of each of `axis`.
    axis : int or sequence of int, optional
        The default is the last axes, one for each number of `size` or `scale`. A photo with its
        channels last is `(0, 1)`.
    method : {"nearest_neighbor", "linear", "cubic"}
        The filter.
    scale : float or sequence of float, optional
        Alone, it gives a size of `floor(n * scale)`, worked out in floats. With a `size`, it sets
        only the positions.
    antialias : bool
        Widens the filter of an axis that shrinks, by up to 65,536 to one, so that every element
        counts. Use it to shrink a photo. Nearest ignores it.
    coordinates : str
        Where result `i` lies, as in ONNX: "half_pixel", "half_pixel_symmetric",
        "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn" or
        "tf_crop_and_resize".
    rounding : str
        Which element is nearest: "round_prefer_floor", "round_prefer_ceil", "floor", "ceil", or
        "round" for ties to even.
    alpha : float
        The cubic's curve, from -16 to 16.
    exclude_outside : bool, optional
        Whether taps beyond an edge are dropped, and the rest scaled up. Otherwise they take the
        edge. The default is `antialias`.
    roi : sequence of float, optional
        Only for "tf_crop_and_resize": each axis's start and then each one's end, from 0 to 1.
    extrapolation_value : scalar
        What a `roi` gives beyond the data.
    out_dtype : dtype, optional
        The result's. The default is the data's.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The resampled array.

    Raises
    ------
    ValueError
        If there is neither `size` nor `scale`, or an option is out of range.

    Examples
    --------
    >>> topi.image.resize([0.0, 4.0], 4)
    array([0., 1., 3., 4.])
    >>> photo = np.full((480, 640, 3), 200, np.uint8)
    >>> topi.image.resize(photo, (120, 160), (0, 1), antialias=True).shape
    (120, 160, 3)
    """
    data, edges = as_operand(data, "data"), (exclude_outside, roi, extrapolation_value)
    options = size, axis, method, scale, antialias, coordinates, rounding, alpha, *edges, out_dtype
    shape, dtype, route, beyond = _plan(describe(data), *as_key(options))
    if route is None:
        return on_reference(out, reference.image.resize, data, **ResizeOptions(*options)._asdict())
    # Equal dtypes share a plan, but may differ in their scalar type or metadata.
    result = workspace(out, shape, data.dtype if out_dtype is None else dtype, data)

    def run() -> np.ndarray:
        route.run(result, data)
        for part, value in beyond:
            result[part] = value
        return deliver(result, out)

    return route, run
