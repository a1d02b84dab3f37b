"""Slices and copies, planned in compiled code: narrow a view axis by axis, then copy it."""

import functools
from typing import Any

import numpy as np
from numba.np.numpy_support import as_dtype

from ..._lang.glue.arrays import Geometry, allocator, borrower, geometry, keep_alive, scratch
from ..._lang.glue.python_calls import late, linked
from ..._lang.maths.elements import UNITS
from ..._lang.maths.scalars import greater, lesser
from ..._lang.memory.strided_iterator import as_iterator
from ..._loops.copy import copy_groups
from ..._runtime.compiler import helper, named
from .iterators import apart_from, normal_axis, require_small, start_iterator, wrap_iterator


@helper
def _clamped(index: int, extent: int, backwards: bool) -> int:
    return lesser(
        greater(index + extent if index < 0 else index, 0 - backwards), extent - backwards
    )


@helper
def _narrow(view: Geometry, axis: int, start: int, step: int, length: int) -> int:
    """Slice one axis of `view`, and return how far its first element moves."""
    extent, stride = view.shape[axis], view.steps[axis]
    room = extent - 1 - start if step > 0 else -start
    if length < 0 or (length > 0 and not (0 <= start < extent and length - 1 <= room // step)):
        raise IndexError("the slice leaves the array")
    view.shape[axis], view.steps[axis] = length, stride * step
    return start * stride


@functools.cache
def _view_copier(dtype: Any, link: Any) -> Any:
    """Make `copy(out, source, view, origin)`, for a view into `source` with `out`'s shape."""
    unit = as_dtype(dtype).itemsize
    loop, elements = link(copy_groups(unit, 1, (None, None), (0, 0))), borrower(UNITS[unit])

    def copy(out: np.ndarray, source: np.ndarray, view: Geometry, origin: int) -> None:
        table, to = scratch(), geometry(out)
        start_iterator(table, 2)
        for axis in range(to.rank - 1, -1, -1):
            wrap_iterator(table, to.shape[axis], (to.steps[axis], view.steps[axis]))
        table[3] = origin
        loop((elements(out), elements(source), as_iterator(table, 2), 0, 0, 0, table[1]))

    return helper(named(copy, unit, link.__name__))


@functools.cache
def copier(dtype: Any, link: Any) -> Any:
    copy_view = _view_copier(dtype, link)

    def copy(out: np.ndarray, source: np.ndarray) -> None:
        copy_view(out, source, geometry(source), 0)

    return helper(named(copy, copy_view.__name__))


def strided_slice(kind: Any, by_size: bool, stepped: bool, leading: bool) -> Any:
    """`begin`, `end` and `strides` may be short if they are for the `leading` axes."""
    copy, empty = _view_copier(kind.dtype, late), allocator(kind)

    def run(
        a: np.ndarray,
        begin: np.ndarray,
        end: np.ndarray,
        strides: np.ndarray,
        axes: np.ndarray,
        inbound: bool,
    ) -> np.ndarray:
        view, origin, seen = geometry(a), 0, 0
        count, steps = view.rank if leading else len(axes), len(strides) if stepped else 0
        agree = len(begin) == len(end) == count and (steps == count or not stepped)
        if greater(greater(len(begin), len(end)), steps) > count or not (leading or agree):
            raise ValueError
        for k in range(count):
            axis = k if leading else normal_axis(np.int64(axes[k]), view.rank)
            extent, step = view.shape[axis], np.int64(strides[k]) if k < steps else 1
            if step == 0 or seen >> axis & 1:
                raise ValueError
            start = 0 if step > 0 else extent - 1
            stop = extent if step > 0 else -1
            seen = seen | 1 << axis
            if k < len(begin):
                start = (
                    np.int64(begin[k])
                    if inbound
                    else _clamped(np.int64(begin[k]), extent, step < 0)
                )
            if k < len(end) and not by_size:
                stop = np.int64(end[k]) if inbound else _clamped(np.int64(end[k]), extent, step < 0)
            length = -((start - stop) // step)
            length = length if inbound else greater(length, 0)
            if k < len(end) and by_size and end[k] != -1:
                length = np.int64(end[k]) if inbound else lesser(end[k], length)
            origin += _narrow(view, axis, start, step, length)
        require_small(view.shape, view.rank)
        result = empty(view.shape)
        copy(result, a, view, origin)
        return result

    return named(run, by_size, stepped, leading)


def slice_into(dtype: Any) -> Any:
    copy = _view_copier(dtype, linked)

    def run(out: np.ndarray, given: np.ndarray, begin: np.ndarray, strides: np.ndarray) -> None:
        if not out.ndim == given.ndim == len(begin) == len(strides):
            raise ValueError("out, begin and strides must have an entry for each axis of source")
        source = apart_from(out, given)
        view, lengths, origin = geometry(source), geometry(out).shape, 0
        for axis in range(view.rank):
            if strides[axis] == 0:
                raise ValueError("a stride must not be zero")
            origin += _narrow(
                view, axis, np.int64(begin[axis]), np.int64(strides[axis]), lengths[axis]
            )
        copy(out, source, view, origin)
        keep_alive(source)

    return named(run)
