"""The terms of a call, and the loops that reach them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._args.arrays import as_operand
from ..._args.axes import broadcasts_to, one_axis
from ..._args.folding import (
    Described,
    Loop,
    Shape,
    broadcast_strides,
    c_strides,
    describe,
    loops_over,
    merge,
)
from .labels import as_vector


def along(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


class GroupTerms(NamedTuple):
    """`take(data, indices, axis) * weights`, which is never built."""

    data: np.ndarray
    axis: int
    indices: np.ndarray | None
    weights: np.ndarray | None  # Of the data's rank.

    @property
    def length(self) -> int:
        return self.data.shape[self.axis] if self.indices is None else len(self.indices)

    @property
    def columns(self) -> int:
        return math.prod(self.shape_with(1))

    @property
    def operands(self) -> tuple[np.ndarray, ...]:
        return (self.data,) if self.weights is None else (self.data, self.weights)

    def shape_with(self, extent: int) -> Shape:
        return along(self.data.shape, self.axis, extent)

    def described(self) -> "DescribedTerms":
        operands = tuple(map(describe, self.operands))
        return DescribedTerms(operands, self.axis, self.length, self.indices is not None)

    def require_length(self, labels: np.ndarray) -> None:
        if len(labels) != self.length:
            what = f"axis {self.axis} of data" if self.indices is None else "indices"
            raise ValueError(f"labels has length {len(labels)}; {what} has length {self.length}")


def as_terms(
    data: ArrayLike, axis: int, indices: ArrayLike | None = None, weights: ArrayLike | None = None
) -> GroupTerms:
    data = as_operand(data, "data")
    indices = None if indices is None else as_vector(indices, "indices")
    terms = GroupTerms(data, one_axis(axis, data.ndim), indices, None)
    if weights is None:
        return terms
    given, shape = as_operand(weights, "weights"), terms.shape_with(terms.length)
    weights = (
        given.reshape(along((1,) * data.ndim, terms.axis, len(given))) if given.ndim == 1 else given
    )
    if weights.ndim != data.ndim or not broadcasts_to(weights.shape, shape):
        raise ValueError(
            f"weights has shape {given.shape}; it must be 1-D along axis {terms.axis} of the "
            f"terms, whose shape is {shape}, or have their rank and broadcast to them"
        )
    return terms._replace(weights=weights)


class TermLoops(NamedTuple):
    columns: list[Loop]
    down: Loop  # Along the axis.
    pitch: int  # The result's step from a group to the next.


class DescribedTerms(NamedTuple):
    """A call's terms, as planning sees them."""

    operands: tuple[Described, ...]
    axis: int
    length: int
    indexed: bool

    @property
    def leap(self) -> int:
        return self.operands[0].steps[self.axis]

    def loops(self, groups: int) -> TermLoops:
        shape = along(self.operands[0].shape, self.axis, 1)
        result = c_strides(along(shape, self.axis, groups))
        given = [broadcast_strides(each.shape, each.steps, len(shape)) for each in self.operands]
        loops = loops_over(shape, result, c_strides(shape), *given)
        down = 0, 0, 0 if self.indexed else self.leap, *loops[self.axis].strides[3:]
        columns = merge(sorted(loops, key=lambda loop: -abs(loop.strides[2])))
        return TermLoops(columns, Loop(self.length, down), result[self.axis])
