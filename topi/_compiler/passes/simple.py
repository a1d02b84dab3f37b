"""Small passes that other passes add, and changes to a pass's axes."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ..guards.sizes import Shape, known_equal
from ..ir.indexing import Access
from ..ir.loops import Expression, Pass, Place, Reduction, Step
from ..ir.nodes import Operation, Reduce


def reading(dtype: np.dtype) -> Operation:
    return Operation("read", (), dtype.name)


def copying(target: Place, source: Place, dtype: np.dtype) -> Pass:
    expression = Expression((Step(reading(dtype), (0,)),), (0,))
    return Pass(target.access.shape, expression, (target,), (source,), (), ((),))


def results_of(node: Reduce, shape: Shape) -> Place:
    """Seen from each term."""
    own = iter(stride for n, stride in zip(node.shape, node.strides, strict=True) if n != 1)
    strides = tuple(0 if n == 1 or axis in node.axes else next(own) for axis, n in enumerate(shape))
    return Place(node, Access(0, shape, strides, node.dtype.itemsize))


def accumulating(terms: Pass, reduction: Reduction) -> Pass:
    """A map that joins each term to its result."""
    (results,), (steps, (term,)) = terms.writes, terms.expression
    read = Step(reading(np.dtype(reduction.operation.result)), (len(terms.reads),))
    added = read, Step(reduction.operation, (len(steps), term))
    return dataclasses.replace(
        terms,
        expression=Expression(steps + added, (len(steps) + 1,)),
        reads=(*terms.reads, results),
        locations=(*terms.locations, (), ()),
        overwritten=(len(terms.reads),),
        reduction=reduction,
    )


def with_axes(original: Pass, axes: Sequence[int]) -> Pass:
    """Only these axes, in this order. The others must have one element, or be joined to these."""
    shape = tuple(original.shape[axis] for axis in axes)

    def moved(place: Place) -> Place:
        strides = tuple(place.access.strides[axis] for axis in axes)
        return place._replace(access=place.access._replace(shape=shape, strides=strides))

    writes, reads = (tuple(map(moved, places)) for places in (original.writes, original.reads))
    return dataclasses.replace(original, shape=shape, writes=writes, reads=reads)


def can_join(original: Pass, outer: int, inner: int) -> bool:
    """Whether every read and write crosses two axes in even steps."""
    every = (place.access.strides for place in (*original.writes, *original.reads))
    return all(known_equal(own[outer], own[inner] * original.shape[inner]) for own in every)


def joined(original: Pass, outer: int) -> Pass:
    """With an axis joined to the next."""
    shape = list(original.shape)
    shape[outer + 1] *= shape[outer]
    kept = [axis for axis in range(len(shape)) if axis != outer]
    return with_axes(dataclasses.replace(original, shape=tuple(shape)), kept)
