"""A sum of floats as passes that add each result's terms in NumPy's order.

Nothing else about the loops shows in the bits, so the axes that are kept can go outermost, where
threads share them.
"""

import dataclasses

from ..guards import numpy_behaviour
from ..guards.numpy_behaviour import PAIRWISE_BLOCK, PAIRWISE_SUMS
from ..guards.sizes import hint
from ..ir.indexing import Access
from ..ir.layout import dense_strides
from ..ir.loops import Pass, Place, Reduction, place_of
from ..ir.nodes import Reduce, Temporary
from .simple import accumulating, can_join, copying, joined, results_of, with_axes

# A reduction to one number has this many terms before threads would repay a second pass.
LEAST_SHARED_TERMS = 1 << 15

# A sum of so many parts is a balanced tree, like the top of NumPy's tree over all the terms.
PARTS = PAIRWISE_SUMS


def _accumulated(node: Reduce, terms: Pass, kept: list[int]) -> list[Pass]:
    adding = accumulating(terms, Reduction(node.operation, node.location, "accumulate"))
    return [with_axes(adding, [*kept[:-1], *node.axes, kept[-1]])]


def _in_two_stages(node: Reduce, fold: Pass) -> list[Pass]:
    """For a reduction to one number, whose first stage keeps an axis for threads to share."""
    assert fold.reduction
    last, first = fold.reduction, fold
    if len(fold.shape) == 1:
        longest = numpy_behaviour.longest_pairwise_run(node.dtype.name)
        if not 2 * PARTS * PAIRWISE_BLOCK <= fold.shape[0] <= (longest or 0):
            return [fold]
        shape = PARTS, fold.shape[0]
        reads = (
            Place(x.memory, x.access._replace(shape=shape, strides=(0, *x.access.strides)))
            for x in fold.reads
        )
        first = dataclasses.replace(
            fold, shape=shape, reads=tuple(reads), reduction=last._replace(form="split")
        )
    count, size = first.shape[0], node.dtype.itemsize
    parts = Temporary((count,), node.dtype, (size,), ())
    first.writes = (
        Place(parts, Access(0, first.shape, (size, *[0] * (len(first.shape) - 1)), size)),
    )
    second = copying(Place(node, Access(0, (count,), (0,), size)), place_of(parts), node.dtype)
    second.reduction = last
    return [first, second]


def _folded(node: Reduce, terms: Pass, kept: list[int]) -> list[Pass]:
    fold = with_axes(terms, [*kept, *node.axes])
    fold.reduction = Reduction(node.operation, node.location, "fold", is_pairwise=True)
    for _ in range(node.pairwise - 1):
        if can_join(fold, len(fold.shape) - 2, len(fold.shape) - 1):
            fold = joined(fold, len(fold.shape) - 2)
        else:  # The tree runs over the temporary that NumPy would have made.
            like = node.arguments[0]
            stored = place_of(
                Temporary(
                    like.shape,
                    like.dtype,
                    dense_strides(like.shape, like.dtype.itemsize, _order(node, kept)),
                    (),
                )
            )
            summing = copying(terms.writes[0], stored, node.dtype)
            return [dataclasses.replace(terms, writes=(stored,)), *_folded(node, summing, kept)]
    is_shared = not kept and hint(node.arguments[0].size) >= LEAST_SHARED_TERMS
    return _in_two_stages(node, fold) if is_shared else [fold]


def _order(node: Reduce, kept: list[int]) -> tuple[int, ...]:
    rank = len(node.arguments[0].shape)
    return *(axis for axis in range(rank) if axis not in (*kept, *node.axes)), *kept, *node.axes


def sum_passes(node: Reduce, terms: Pass) -> list[Pass]:
    """`terms` is a pass that computes them, and has no write yet."""
    terms.writes, strides = (results_of(node, terms.shape),), node.arguments[0].strides
    long = [axis for axis, n in enumerate(terms.shape) if n != 1]
    long.sort(key=lambda axis: -abs(hint(strides[axis])))
    kept = [axis for axis in long if axis not in node.axes]
    return _folded(node, terms, kept) if node.pairwise else _accumulated(node, terms, kept)
