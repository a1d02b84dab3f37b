"""Scatters and gathers, planned in compiled code. Indices are checked before any write."""

import functools
from typing import Any

import numpy as np
from numba import types

from ..._lang.glue.arrays import (
    Geometry,
    address,
    allocator,
    borrow,
    borrower,
    geometry,
    keep_alive,
    leading,
    scratch,
)
from ..._lang.glue.python_calls import late, linked
from ..._lang.memory.keys import INT64_MAX, INT64_MIN
from ..._lang.memory.locating import Axes, IndexedAccess
from ..._lang.memory.strided_iterator import as_iterator
from ..._loops.bounds import any_outside
from ..._loops.gather import gather_points, gather_rows
from ..._loops.scatter import scatter_points, scatter_rows
from ..._runtime.compiler import Function, helper, inlined, named
from .addressing import PlainNest, by_slices, index_iterator, stream_iterator
from .iterators import PLAIN_SIZE, apart_from, overlap, require_small, start_iterator, wrap_iterator
from .slices import copier

_UNSPECIALISED = (None, None, None)


@functools.cache
def _checker(access: IndexedAccess, link: Function) -> Function:
    """Make a function that refuses bad indices, and returns the kernel's `Axes`."""
    outside = link(any_outside(access.indices, access.coordinates, None), types.boolean)
    raises = access.bounds == "raise"
    drops = access.bounds == "drop"
    as_tuple = leading(access.coordinates)

    def check(indices: np.ndarray, nest: PlainNest, rank: int) -> Axes:
        axes = Axes(as_tuple(nest.gaps), as_tuple(nest.extents), as_tuple(nest.strides))
        bad = False
        if not drops:
            for extent in axes.extents:
                bad |= extent == 0
        if raises and indices.size:
            table = scratch()
            index_iterator(table, nest, rank)
            bad |= outside((borrow(indices), as_iterator(table, 1), axes, 0, table[1]))
        if bad and indices.size:
            raise IndexError("an index is out of bounds for its axis")
        return axes

    return helper(named(check, access, link.__name__))


@inlined
def _unchanged(indices: np.ndarray) -> np.ndarray:
    return indices


@functools.cache
def _stacker(kind: types.Type) -> Function:
    """Make a function that joins a tuple of index arrays along a new first axis."""
    if isinstance(kind, types.Array):
        return _unchanged
    empty = allocator(kind.dtype.copy(ndim=kind.dtype.ndim + 1, layout="C", readonly=False))
    copy = copier(kind.dtype.dtype, late)

    def stack(indices: Any) -> np.ndarray:
        for each in indices:
            if each.shape != indices[0].shape or each.size >= PLAIN_SIZE:
                raise NotImplementedError
        stacked = empty((len(indices), *indices[0].shape))
        for k in range(len(indices)):
            copy(stacked[k], indices[k])
        return stacked

    return helper(named(stack, kind))


@functools.cache
def scatterer(
    rule: Function,
    access: IndexedAccess,
    reduction: str,
    has_rows: bool,
    dtype: np.dtype | None,
    link: Function,
) -> Function:
    """Make `scatter(target, indices, updates, axis, dry)`, which only checks if `dry`.

    Updates are first cast to `dtype`, if there is one.
    """
    check, elements = _checker(access, link), borrower(access.array)
    points = link(scatter_points(access, reduction, _UNSPECIALISED), types.boolean)
    rows, limited = link(scatter_rows(access, reduction, True, False), types.boolean), link is late
    stream, casts = borrower(access.stream), dtype is not None

    def scatter(
        target: np.ndarray, given: np.ndarray, values: np.ndarray, axis: int, dry: bool
    ) -> None:
        indices, table = apart_from(target, given), scratch()
        updates = values.astype(dtype) if casts else apart_from(target, values)
        nest = PlainNest(scratch(), scratch(), scratch(), scratch(), scratch(), scratch())
        rank = rule(nest, geometry(target), geometry(indices), axis, 0)
        if limited:
            require_small(nest.shape, rank)
        width = stream_iterator(table, nest, rank, geometry(updates), False)
        axes, into = check(indices, nest, rank), elements(target)
        if not dry:
            common = into, borrow(indices), stream(updates), as_iterator(table, 3), axes
            if has_rows and width != 1:
                rows((*common, (width, 1, 1), INT64_MIN, INT64_MAX))
            else:
                points((*common, into, 0))
        keep_alive((indices, updates))

    return helper(named(scatter, rule.__name__, access, reduction, has_rows, dtype, link.__name__))


def scatter_copy(scatter: Any, kind: Any) -> Any:
    empty, copy = allocator(kind), copier(kind.dtype, late)

    def run(data: np.ndarray, indices: np.ndarray, updates: np.ndarray, axis: int) -> np.ndarray:
        result = empty(data.shape)
        copy(result, data)
        scatter(result, indices, updates, axis, False)
        return result

    return named(run, scatter.__name__)


def scatter_out(scatter: Any, kind: Any) -> Any:
    copy = copier(kind.dtype, late)

    def run(
        out: np.ndarray, data: np.ndarray, indices: np.ndarray, updates: np.ndarray, axis: int
    ) -> None:
        if address(out) != address(data) or out.strides != data.strides or out.shape != data.shape:
            if (
                out.shape != data.shape
                or overlap(out, data)
                or overlap(out, indices)
                or overlap(out, updates)
            ):
                raise NotImplementedError
            require_small(geometry(out).shape, out.ndim)
            scatter(out, indices, updates, axis, True)
            copy(out, data)
        scatter(out, indices, updates, axis, False)

    return named(run, scatter.__name__)


def scatter_in_place(scatter: Function, coordinates: types.Type) -> Function:
    stack = _stacker(coordinates)

    def run(target: np.ndarray, indices: Any, updates: np.ndarray, axis: int) -> None:
        scatter(target, stack(indices), updates, axis, False)

    return named(run, scatter.__name__)


@functools.cache
def _picker(access: IndexedAccess, has_rows: bool, link: Any) -> Any:
    """Make `pick(out, source, indices, nest, rank, axes)`, for indices that have passed."""
    points = link(gather_points(access, _UNSPECIALISED), types.boolean)
    rows, elements = link(gather_rows(access, True, False), types.boolean), borrower(access.array)

    def pick(
        out: np.ndarray,
        source: np.ndarray,
        indices: np.ndarray,
        nest: PlainNest,
        rank: int,
        axes: Axes,
    ) -> None:
        table = scratch()
        width = stream_iterator(table, nest, rank, geometry(out), True)
        common = elements(source), borrow(indices), elements(out), as_iterator(table, 3), axes
        if has_rows and width != 1:
            rows((*common, (width, 1, 1), 0, table[1]))
        else:
            points((*common, 0, 0, table[1]))

    return helper(named(pick, access, has_rows, link.__name__))


def gather_new(
    rule: Any, access: IndexedAccess, kind: Any, has_rows: bool, flattens: bool, coordinates: Any
) -> Any:
    check, pick, empty = _checker(access, late), _picker(access, has_rows, late), allocator(kind)
    expected, stack = kind.ndim, _stacker(coordinates)

    def run(data: np.ndarray, given: Any, axis: int, batch: int) -> np.ndarray:
        indices = stack(given)
        nest = PlainNest(scratch(), scratch(), scratch(), scratch(), scratch(), scratch())
        source = geometry(data)
        if flattens:
            table = scratch()
            start_iterator(table, 1)
            for k in range(source.rank - 1, -1, -1):
                wrap_iterator(table, source.shape[k], (source.steps[k],))
            if table[0] != 1:
                raise NotImplementedError
            source.shape[0], source.steps[0] = table[3], table[4]
            source = Geometry(1, source.shape, source.steps)
        if rule(nest, source, geometry(indices), axis, batch) != expected:
            raise NotImplementedError
        require_small(nest.shape, expected)
        axes = check(indices, nest, expected)
        result = empty(nest.shape)
        pick(result, data, indices, nest, expected, axes)
        return result

    return named(run, rule.__name__, access, has_rows, flattens)


def take_into(access: IndexedAccess, has_rows: bool) -> Any:
    check, pick = _checker(access, linked), _picker(access, has_rows, linked)

    def run(out: np.ndarray, given: np.ndarray, positions: np.ndarray) -> None:
        source, indices = apart_from(out, given), apart_from(out, positions)
        nest = PlainNest(scratch(), scratch(), scratch(), scratch(), scratch(), scratch())
        rank = by_slices(nest, geometry(source), geometry(indices), 0, 0)
        pick(out, source, indices, nest, rank, check(indices, nest, rank))

    return named(run, access, has_rows)
