"""Slices and layouts in compiled code: check the types, and bind a plain plan if one fits."""

import functools
from typing import Any

import numpy as np
from numba import types

from .._args import layouts
from .._ops import slices as operators
from .._ops.layout import layout_transform
from .arguments import MOVABLE, array_type, dtype_of, integers_type, length_of, literal, new_array
from .plain import slices as plain
from .sites import Binding, Plain, binds


def _like(array: Any, name: str) -> Any:
    return new_array(dtype_of(array, name, MOVABLE), array_type(array, name).ndim)


def _slice(**given: Any) -> Any:
    """Compiled code takes a lone integer for a sequence of one."""
    for name in ("begin", "end", "strides"):
        if isinstance(given[name], int | np.integer):
            given[name] = [given[name]]
    return operators.strided_slice(**given)


@binds(operators.strided_slice)
def _strided_slice(
    a: Any, slice_mode: Any, assume_inbound: Any, out: Any, **entries: Any
) -> Binding:
    result, by_size = _like(a, "a"), literal(slice_mode, "slice_mode", ("end", "size")) == "size"
    arrays = [(name, integers_type(kind)) for name, kind in entries.items()]
    if out is not None or any(kind is None for _, kind in arrays):
        return Binding(result, None, _slice)
    stepped, leading = entries["strides"] is not None and not by_size, entries["axes"] is None
    make = functools.partial(plain.strided_slice, result, by_size, stepped, leading)
    operands = [("a", array_type(a, "a")), *arrays, ("assume_inbound", types.boolean)]
    return Binding(result, Plain(make, operands), _slice)


@binds(operators.dynamic_strided_slice)
@binds(operators.strided_set)
def _same_type(a: Any, **_: object) -> Binding:
    return Binding(_like(a, "a"))


@binds(operators.slice_scatter)
def _slice_scatter(input_tensor: Any, **_: object) -> Binding:
    return Binding(_like(input_tensor, "input_tensor"))


@binds(operators.strided_slice_shape)
def _strided_slice_shape(shape: Any, **_: object) -> Binding:
    dtype_of(shape, "shape", "iu")
    return Binding(types.BaseTuple.from_types([types.intp] * length_of(shape, "shape")))


@binds(layout_transform)
def _layout_transform(array: Any, dst_layout: Any, **_: object) -> Binding:
    target = layouts.parse(literal(dst_layout, "dst_layout"), "dst_layout")
    return Binding(new_array(dtype_of(array, "array", MOVABLE), len(target.letters)))
