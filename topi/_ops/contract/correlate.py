"""`correlate`: one small array of weights slides over the data, with no channels to mix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_array, as_operand
from ..._args.axes import as_choice, as_integers, several_axes
from ..._args.dtypes import as_scalar, is_half, is_inexact, is_real
from ..._args.folding import Described, Shape, describe
from ..._args.hints import Integers, Out, PadMode
from ..._args.windows import Window
from ..._lang.memory.edges import MODES
from ..._runtime.calls import Call, operator
from ..._runtime.dispatch import EMPTY, Route, choose, memoised
from ..results import deliver, on_reference, workspace
from ..window.tiles import folded
from .problem import endless_axis
from .rules import Correlation


def total_for(*dtypes: np.dtype) -> str:
    """What products are summed in. The last dtype is the result's, in which integers wrap."""
    if not is_inexact(dtypes[-1]):
        return "int64" if dtypes[-1].itemsize == 8 else "int32"
    is_narrow = all(is_half(each) or np.can_cast(each, np.float32) for each in dtypes)
    return "float32" if is_narrow else "float64"


def product_dtype(a: np.dtype, b: np.dtype) -> np.dtype:
    return a if a == b else np.result_type(*(np.float32 if x.kind == "V" else x for x in (a, b)))


@memoised
def _route(
    data: Described, dtype: np.dtype, windows: tuple[tuple[int, Window], ...], mode: str
) -> Route:
    own = {k: endless_axis(data.shape[k], 0, w, w.count(data.shape[k])) for k, w in windows}
    axes, total = folded(data, own), total_for(data.dtype, dtype)
    return choose("correlate", Correlation(dtype, total, data.dtype.name, axes, MODES.index(mode)))


def plan_correlation(
    data: np.ndarray,
    weights: np.ndarray,
    windows: dict[int, Window],
    mode: str,
    margin: np.ndarray,
    out: Out,
) -> Call[np.ndarray]:
    """The windows are in the order of the weights' axes. `margin` has the result's dtype."""
    shape: Shape = tuple(
        windows[k].count(n) if k in windows else n for k, n in enumerate(data.shape)
    )
    result, route = (
        workspace(out, shape, margin.dtype, data),
        Route(EMPTY, data.dtype, 0, lambda *_: None),
    )
    if result.size:
        route = _route(describe(data), margin.dtype, tuple(windows.items()), mode)

    def run() -> np.ndarray:
        route.run(result, data, weights.transpose(np.argsort(list(windows))), margin)
        return deliver(result, out)

    return route, run


class CorrelationWeights(NamedTuple):
    weights: np.ndarray
    windows: dict[int, Window]  # By axis.
    dtype: np.dtype  # Of the result.


def as_correlation(
    data: np.ndarray, weights: ArrayLike, axis: Integers | None
) -> CorrelationWeights:
    own = as_array(weights, "weights")
    if not (own.size and 0 < own.ndim <= data.ndim):
        raise ValueError(f"weights of shape {own.shape} cannot filter data of shape {data.shape}")
    axes = several_axes(
        as_integers(range(-own.ndim, 0) if axis is None else axis, "axis"), data.ndim
    )
    if len(axes) != own.ndim:
        raise ValueError(f"axis is {axis!r}; weights of shape {own.shape} need {own.ndim} axes")
    windows = {
        k: Window(n, 1, 1, n // 2, (n - 1) // 2) for k, n in zip(axes, own.shape, strict=True)
    }
    keeps = is_inexact(data.dtype) and is_real(own.dtype)
    dtype = data.dtype if keeps else product_dtype(data.dtype, own.dtype)
    return CorrelationWeights(own, windows, np.dtype(np.int64) if dtype.kind == "b" else dtype)


@operator
def correlate(
    data: ArrayLike,
    weights: ArrayLike,
    axis: Integers | None = None,
    *,
    mode: PadMode = "constant",
    pad_value: ArrayLike = 0,
    out: Out = None,
) -> Call[np.ndarray]:
    """Take a weighted sum of each element's neighbours.

    It is SciPy's `ndimage.correlate`, whose default mode is "symmetric" here. Time grows with the
    count of weights. For thousands of them an FFT is quicker, but spreads a NaN everywhere.

    Parameters
    ----------
    data : array_like
        The elements.
    weights : array_like
        With an axis for each of `axis`. Their centre is at `shape // 2`.
    axis : int or sequence of int, optional
        The default is the last axes.
    mode : str
        What lies beyond an edge: a mode of `nn.pad`.
    pad_value : scalar
        What "constant" pads with.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of `data`'s shape. Floats keep their dtype, and integers with float weights give floats.

    Raises
    ------
    ValueError
        If `weights` is empty, or has no axis for each of `axis`.

    Examples
    --------
    >>> topi.correlate([1, 2, 4, 8], [0.5, 0, 0.5], mode="edge")
    array([1.5, 2.5, 5. , 6. ])
    """
    data, mode = as_operand(data, "data"), as_choice(mode, "mode", MODES)
    own, windows, dtype = as_correlation(data, weights, axis)
    margin = as_scalar(pad_value, dtype, "pad_value")
    if not all(map(is_real, (data.dtype, own.dtype, dtype))):
        return on_reference(out, reference.correlate, data, own, axis, mode=mode, pad_value=margin)
    return plan_correlation(data, own, windows, mode, margin, out)
