"""`layout_transform`: read two layouts as a way to split and permute axes, then copy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._args import layouts
from .._args.arrays import as_array
from .._args.dtypes import is_movable
from .._args.hints import Out
from .._args.layouts import Layout
from .._runtime.calls import Call, operator
from ..reference import layout_transform as reference_transform
from .copy import copy_into, materialise, route_between
from .results import deliver, on_reference, workspace


def relayout(array: np.ndarray, source: Layout, target: Layout, name: str) -> np.ndarray:
    """`array` in the target layout, as a view where no axis is split."""
    if source.factors or target.factors:
        return _reblocked(array, source, target, name, None)[1]()
    layouts.require_same_axes(source, target)
    source.extents(array.shape, name)
    return array.transpose([source.letters.index(letter) for letter in target.letters])


def _reblocked(array: np.ndarray, source: Layout, target: Layout, name: str, out: Out) -> Call[Any]:
    layouts.require_same_axes(source, target)
    extents = source.extents(array.shape, name)
    if not is_movable(array.dtype):
        return on_reference(out, reference_transform, array, source.text, target.text)
    result = workspace(out, target.shape(extents), array.dtype, array)
    if not layouts.nested_factors(source, target):
        array, source = relayout(array, source, source.unsplit(), name), source.unsplit()
    copies = list(layouts.matching_views(extents, (result, target), (array, source)))
    main = route_between(*(copies[0] if copies else (result, result)))
    if result.size != array.size:
        copies.insert(0, [result, np.broadcast_to(np.zeros((), array.dtype), result.shape)])

    def run() -> np.ndarray:
        for copy in copies:
            copy_into(*copy)
        return deliver(result, out)

    return main.beside(0, *(route_between(*copy).work for copy in copies)), run


@operator
def layout_transform(
    array: ArrayLike, src_layout: str, dst_layout: str, *, out: Out = None
) -> Call[np.ndarray]:
    """Copy an array from one layout of its axes to another.

    A layout names each axis by a capital. A factor and a lower-case letter split a sub-axis from
    its capital, as in "NCHW4c". An extent that the factor does not divide is padded with zeros. The
    way back keeps that padding, since the array does not record it.

    Parameters
    ----------
    array : array_like
        What is copied.
    src_layout, dst_layout : str
        Its layout, and the result's.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        In `dst_layout`.

    Raises
    ------
    ValueError
        If a layout is malformed, or does not fit the array or the other layout.

    Examples
    --------
    >>> topi.layout_transform(np.ones((1, 6, 5, 5)), "NCHW", "NCHW4c").shape
    (1, 2, 5, 5, 4)
    """
    array = as_array(array, "array")
    source = layouts.parse(src_layout, "src_layout")
    target = layouts.parse(dst_layout, "dst_layout")
    if source.factors or target.factors:
        return _reblocked(array, source, target, "array", out)
    return materialise(relayout(array, source, target, "array"), out)
