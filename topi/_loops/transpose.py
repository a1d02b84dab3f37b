"""Transposition inside a kernel, which changes the axis that lanes run along."""

import functools

import numpy as np

from .._lang.maths.scalars import greater, lesser
from .._lang.memory.buffer import Buffer
from .._lang.memory.moves import transpose_square
from .._runtime.compiler import Function, helper, named
from .copy import SQUARE_SIDES


@functools.cache
def transposer(element: str) -> Function:
    """Make a function that transposes `rows` by `columns`. Short rows overrun into the next."""
    side = SQUARE_SIDES[np.dtype(element).itemsize]

    def transpose(
        out: Buffer,
        to: int,
        pitch: int,
        source: Buffer,
        at: int,
        step: int,
        rows: int,
        columns: int,
    ) -> None:
        for j in range(0, columns, side):
            column = lesser(j, columns - side)
            for i in range(0, rows, side):
                row = greater(lesser(i, rows - side), 0)
                target, own = to + column * pitch + row, at + row * step + column
                transpose_square(side, out, target, pitch, source, own, step)

    return helper(named(transpose, element))
