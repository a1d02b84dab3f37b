"""Slices. A window has rows of `start, step, length`, one for each axis."""

import functools
from typing import Any

import numpy as np

from ..._lang.buffer import borrow, keep_alive
from ..._lang.walk import borrow_walk
from ..._loops.copy import copy_groups
from ..._runtime.compiler import helper, named
from .arrays import Array, geometry, normal_axis, walk_table


@helper
def _clamped(index: int, extent: int, backwards: bool) -> int:
    return min(max(index + extent if index < 0 else index, -backwards), extent - backwards)


@helper
def require_inside(start: int, step: int, length: int, extent: int) -> None:
    room = extent - 1 - start if step > 0 else -start
    if length < 0 or (length > 0 and not (0 <= start < extent and length - 1 <= room // step)):
        raise IndexError("the slice leaves the array; assume_inbound=False clamps it")


@helper
def window_of(
    shape: Array,
    begin: Array,
    end: Array,
    strides: Array,
    axes: Array,
    by_size: bool,
    inbound: bool,
) -> Array:
    """`begin`, `end` and `strides` may be shorter than `axes`."""
    if max(len(begin), len(end), len(strides)) > len(axes):
        raise ValueError("begin, end and strides must not have more entries than there are axes")
    window = np.zeros((len(shape), 3), np.int64)
    for k in range(len(axes)):
        axis = normal_axis(axes[k], len(shape))
        extent, step = shape[axis], strides[k] if k < len(strides) and not by_size else 1
        if step == 0 or window[axis, 1] or (by_size and k < len(end) and end[k] < -1):
            raise ValueError("a stride is zero, an axis repeats, or a size is below -1")
        start, stop = (0, extent) if step > 0 else (extent - 1, -1)
        if k < len(begin):
            start = begin[k] if inbound else _clamped(begin[k], extent, step < 0)
        if k < len(end) and not by_size:
            stop = end[k] if inbound else _clamped(end[k], extent, step < 0)
        length = -((start - stop) // step)
        if k < len(end) and by_size and end[k] != -1:
            length = end[k] if inbound else min(end[k], length)
        if inbound:
            require_inside(start, step, length, extent)
        window[axis, 0], window[axis, 1], window[axis, 2] = start, step, max(length, 0)
    for axis in range(len(shape)):
        if window[axis, 1] == 0:
            window[axis, 1], window[axis, 2] = 1, shape[axis]
    return window


@functools.cache
def window_copier() -> Any:
    """Make `copy(out, source, window)`, for a window inside `source` with `out`'s shape."""
    loop = copy_groups(1, 1, (None, None), (0, 0)).nested  # Nested loops take any element.

    def copy(out: Array, source: Array, window: Array) -> None:
        to, by, origin = geometry(out), geometry(source), 0
        loops = np.empty((len(window), 3), np.int64)
        for axis in range(len(window)):
            origin += window[axis, 0] * by[1, axis]
            loops[axis, 0], loops[axis, 1] = to[0, axis], to[1, axis]
            loops[axis, 2] = window[axis, 1] * by[1, axis]
        table = walk_table(loops)
        table[3] = origin
        loop(borrow(out), borrow(source), borrow_walk(table, 2), 0, 0, 0, table[1])
        keep_alive((out, source, table))

    return helper(named(copy))
