"""`layout_transform`."""

from typing import Any

import numpy as np

from .._args import layouts
from .._args.arrays import as_array
from .._args.dtypes import is_movable
from .._args.layouts import Layout
from .._runtime.dispatch import explainable
from ..reference import layout_transform as reference_transform
from .copy import announce_copy, copy_into, materialise
from .results import deliver, on_reference, workspace


def relayout(array: np.ndarray, source: Layout, target: Layout, name: str) -> np.ndarray:
    """`array` in the target layout, as a view where no axis is split."""
    if source.factors or target.factors:
        return _reblocked(array, source, target, name, None, announcing=False)
    layouts.require_same_axes(source, target)
    source.extents(array.shape, name)
    return array.transpose([source.letters.index(letter) for letter in target.letters])


def _reblocked(
    array: np.ndarray, source: Layout, target: Layout, name: str, out: Any, announcing: bool
) -> Any:
    layouts.require_same_axes(source, target)
    extents = source.extents(array.shape, name)
    if not is_movable(array.dtype):
        return on_reference(out, reference_transform, array, source.text, target.text)
    result = workspace(out, target.shape(extents), array.dtype, array)
    if not layouts.nested_factors(source, target):
        array, source = relayout(array, source, source.unsplit(), name), source.unsplit()
    boxes = list(layouts.matching_views(extents, (result, target), (array, source)))
    if announcing:
        announce_copy(*(boxes[0] if boxes else (result, result)))
    if result.size != array.size:
        copy_into(result, np.broadcast_to(np.zeros((), array.dtype), result.shape))
    for box in boxes:
        copy_into(*box)
    return deliver(result, out)


@explainable
def layout_transform(
    array: Any, src_layout: str, dst_layout: str, *, out: Any = None
) -> np.ndarray:
    """Copy `array` from one layout to another, such as "NCHW" to "NHWC" or "NCHW4c".

    An extent that a sub-axis's factor does not divide is padded with zeros.
    """
    array = as_array(array, "array")
    source, target = (
        layouts.parse(src_layout, "src_layout"),
        layouts.parse(dst_layout, "dst_layout"),
    )
    if source.factors or target.factors:
        return _reblocked(array, source, target, "array", out, announcing=True)
    return materialise(relayout(array, source, target, "array"), out)
