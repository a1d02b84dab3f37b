"""`strided_slice` in compiled code."""

from typing import Any

import numpy as np

from .._ops.slices import strided_slice
from .arguments import as_integers, is_none, literal
from .entry import implements
from .serial.arrays import Array, geometry, require_array, tuple_maker
from .serial.slices import window_copier, window_of


@implements(strided_slice)
def _strided_slice(
    a: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    axes: Any = None,
    slice_mode: Any = "end",
    assume_inbound: Any = False,
) -> Any:
    require_array(a, "a", "biufcmM")
    by_size = literal(slice_mode, "slice_mode", ("end", "size")) == "size"
    copy, as_shape = window_copier(), tuple_maker(a.ndim)
    leading, stepped = is_none(axes), not (is_none(strides) or by_size)

    def run(
        a: Array,
        begin: Any,
        end: Any,
        strides: Any = None,
        axes: Any = None,
        slice_mode: str = "end",
        assume_inbound: bool = False,
    ) -> Array:
        starts, stops = as_integers(begin), as_integers(end)
        steps = as_integers(strides) if stepped else starts[:0]
        order = np.arange(a.ndim) if leading else as_integers(axes)
        agree = len(starts) == len(stops) == len(order) and (
            len(steps) == len(order) or not stepped
        )
        if not (leading or agree):
            raise ValueError("begin, end and strides must have as many entries as axes")
        window = window_of(geometry(a)[0], starts, stops, steps, order, by_size, assume_inbound)
        result = np.empty(as_shape(window[:, 2]), a.dtype)
        copy(result, a, window)
        return result

    return run
