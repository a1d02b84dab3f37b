"""Reductions. `reduced` flags each axis of the input."""

import functools
from typing import Any

import numpy as np

from ..._lang.buffer import borrow, keep_alive
from ..._lang.reducers import reducer_for
from ..._lang.terms import plain_term
from ..._lang.walk import borrow_walk
from ..._loops.reduce_across import LEAST_ROW_WIDTH, reduce_across
from ..._loops.reduce_along import along
from ..._runtime.compiler import helper, named
from .arrays import Array, geometry, normal_axis, walk_table


@helper
def flag_axes(axes: Array, rank: int) -> Array:
    reduced = np.zeros(rank, np.bool_)
    for axis in axes:
        if rank or len(axes) > 1 or axis not in (0, -1):
            if reduced[normal_axis(axis, rank)]:
                raise ValueError("no axis may repeat")
            reduced[axis] = True
    return reduced


@helper
def reduced_shape(data: Array, reduced: Array, keepdims: bool) -> Array:
    extents, rank = geometry(data)[0], 0
    for axis in range(data.ndim):
        if keepdims or not reduced[axis]:
            extents[rank], rank = 1 if reduced[axis] else extents[axis], rank + 1
    return extents[:rank]


@helper
def _tables(out: Array, data: Array, reduced: Array) -> tuple[Array, Array]:
    """The kept and the reduced walk, from geometries."""
    rank, place, position = len(reduced), out.shape[1], 1
    kept, terms = np.ones((rank, 4), np.int64), np.ones((rank, 4), np.int64)
    for axis in range(rank - 1, -1, -1):
        place -= out.shape[1] == rank or not reduced[axis]
        row = terms[axis] if reduced[axis] else kept[axis]
        row[0], row[3] = data[0, axis], data[1, axis]
        row[1], row[2] = (0, position) if reduced[axis] else (out[1, place], 0)
        position *= terms[axis, 0]
    return walk_table(kept), walk_table(terms)


@functools.cache
def reducer(name: str, source: str, element: str, tie: str) -> Any:
    """Make `reduce(out, data, reduced)`, for an `out` of the right shape."""
    term, how = plain_term(source, element), reducer_for(name, element, tie)
    by_result = along(term, how, (0, 1, None)).nested
    by_row = reduce_across(term, how, (None, 0, None)).nested
    needs_terms = name in ("min", "max", "argmin", "argmax")

    def reduce(out: Array, data: Array, reduced: Array) -> None:
        kept, terms = _tables(geometry(out), geometry(data), reduced)
        if needs_terms and terms[1] == 0:
            raise ValueError("min, max, argmin and argmax need at least one element")
        results, walks = borrow(out), (borrow_walk(kept, 3), borrow_walk(terms, 3))
        arguments = (results, results, (borrow(data),), *walks, terms[1], terms[1], 0, kept[1])
        # Each table's innermost loop is at 5: its extent, and at 8 its stride in `data`.
        if kept[5] >= LEAST_ROW_WIDTH and abs(kept[8]) < abs(terms[8]):
            by_row(*arguments)
        else:
            by_result(*arguments)
        keep_alive((out, data, kept, terms))

    return helper(named(reduce, name, source, element, tie))
