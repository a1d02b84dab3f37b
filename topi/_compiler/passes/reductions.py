"""A reduction that may take its terms in any order, as passes that follow their memory.

It goes in stages. Where tiles cut a reduced axis, each gives a part, and a later stage joins the
parts. That lets threads share the axis, and lets the pass run with its neighbours, tile by tile. It
also keeps each chain of additions short, so that the error of a sum hardly grows with its length.
The order depends on shapes and strides alone, and never on the number of threads.
"""

import dataclasses

import numpy as np

from ..guards.sizes import Integer, hint, product
from ..ir.indexing import Access
from ..ir.layout import dense_strides
from ..ir.loops import Parts, Pass, Place, Reduction
from ..ir.nodes import Reduce, Temporary
from .nest import ENOUGH_ROWS, SHORT_RUN, is_reduced
from .simple import accumulating, can_join, copying, joined, results_of, with_axes

# Terms in a tile of a fold. Where the run is strided, its neighbours in memory must stay in cache.
RUN_TERMS, STRIDED_RUN_TERMS = 1 << 14, 1 << 10

# Rows in a tile that accumulates. Fewer would leave many parts, and more would leave the cache.
TILE_ROWS, _NARROW_BYTES = 32, 2048

# Parts of rows so wide would be far from the cache, so columns are shared out in their place.
_WIDE_BYTES, _MOST_WIDE_ROWS = 1 << 18, 1024


def _with_joins(terms: Pass) -> Pass:
    for outer in reversed(range(len(terms.shape) - 1)):
        terms = joined(terms, outer) if can_join(terms, outer, outer + 1) else terms
    return terms


def _arranged(terms: Pass) -> tuple[Pass, bool]:
    """For a fold, its run is the last axis, and other reduced axes lie just outside that.

    Also whether the run was moved there, in place of one that is too short for vectors.
    """
    axes, extents = range(len(terms.shape)), list(map(hint, terms.shape))
    longest = max((k for k in axes if is_reduced(terms, k)), key=extents.__getitem__)
    is_moved = extents[-1] < SHORT_RUN and extents[longest] > 2 * SHORT_RUN
    run = longest if is_moved else axes[-1]
    if not is_reduced(terms, run):
        return terms, False
    return with_axes(terms, sorted(axes, key=lambda k: (k == run, is_reduced(terms, k)))), is_moved


def _tile_rows(terms: Pass, axis: int, is_strided: bool) -> int | None:
    """Along that reduced axis. None if it is better left whole."""
    n, kept = terms.shape[axis], [k for k in range(len(terms.shape)) if not is_reduced(terms, k)]
    if axis == len(terms.shape) - 1:
        rows = STRIDED_RUN_TERMS if is_strided else RUN_TERMS
        # Even with rows enough for threads, a very long run would be a long chain of additions.
        is_whole = not is_strided and hint(n) < 8 * rows
        has_rows = is_whole and any(hint(terms.shape[k]) >= ENOUGH_ROWS for k in kept)
        return rows if hint(n) >= 2 * rows and not has_rows else None
    row_bytes = hint(product(terms.shape[axis + 1 :])) * terms.writes[0].access.itemsize
    rows = TILE_ROWS * (1 + (row_bytes < _NARROW_BYTES))
    is_wide = row_bytes > _WIDE_BYTES and hint(n) <= _MOST_WIDE_ROWS
    return rows if hint(n) > (8 if axis else 2) * rows and not is_wide else None


def _stages(node: Reduce, terms: Pass) -> list[Pass]:
    terms, is_strided = _arranged(_with_joins(terms))
    rank, (results,) = len(terms.shape), terms.writes
    *others, main = (axis for axis in range(rank) if is_reduced(terms, axis))
    reduction = Reduction(
        node.operation, node.location, "fold" if main == rank - 1 else "accumulate"
    )
    rows = _tile_rows(terms, main, is_strided)
    later = others if hint(product(terms.shape[axis] for axis in others)) > SHORT_RUN else []
    stages = []
    if rows or later:
        count: Integer = 1
        if rows:
            count = terms.shape[main] // rows if terms.shape[main] >= 2 * rows else 1
        left = (
            n if k in later or not is_reduced(terms, k) else 1 for k, n in enumerate(terms.shape)
        )
        shape = (count, *left)
        leap, *strides = dense_strides(shape, node.dtype.itemsize)
        parts = Temporary(shape, node.dtype, (leap, *strides), ())
        terms.writes = (Place(parts, results.access._replace(offset=0, strides=tuple(strides))),)
        reduction = reduction._replace(parts=Parts(main, rows, leap) if rows else None)
        seen = Access(0, shape, (0, *results.access.strides), node.dtype.itemsize)
        second = copying(results._replace(access=seen), Place(parts, parts.access), node.dtype)
        second = with_axes(second, [axis for axis, n in enumerate(shape) if n != 1])
        is_left = any(is_reduced(second, axis) for axis in range(len(second.shape)))
        stages = _stages(node, second) if is_left else [second]
        for stage in stages:
            stage.joins_parts = True
    if reduction.form == "accumulate":
        return [accumulating(terms, reduction), *stages]
    return [dataclasses.replace(terms, reduction=reduction), *stages]


def reduction_passes(node: Reduce, terms: Pass) -> list[Pass]:
    """`terms` is a pass that computes them, and has no write yet."""
    terms.writes, strides = (results_of(node, terms.shape),), node.arguments[0].strides
    long = [axis for axis, n in enumerate(terms.shape) if n != 1]
    long.sort(key=lambda axis: -abs(hint(strides[axis])) or -np.inf)
    return _stages(node, with_axes(terms, long))
