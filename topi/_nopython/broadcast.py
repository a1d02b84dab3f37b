"""`broadcast_to` and `broadcast_reduce` in compiled code. They have no plain plans."""

from typing import Any

import numpy as np
from numba import types

from .._ops import broadcast as operators
from .._ops.broadcast_reduce import broadcast_reduce
from .arguments import (
    MOVABLE,
    WEAK,
    array_type,
    dtype_of,
    length_of,
    literal,
    new_array,
    requested_dtype,
)
from .reductions import reduced_rank
from .sites import Binding, binds


def _stand_ins(operands: Any) -> tuple[list[Any], int]:
    """Values with no elements that promote as the operands will, and the rank they broadcast to."""
    values = [
        WEAK[kind]() if kind in WEAK else np.empty((0, 1), dtype_of(kind, "an operand", MOVABLE))
        for kind in map(types.unliteral, operands)
    ]
    return values, max((array_type(kind, "an operand").ndim for kind in operands), default=0)


@binds(operators.broadcast_to)
def _broadcast_to(data: Any, shape: Any, out: Any) -> Binding:
    return Binding(new_array(dtype_of(data, "data", MOVABLE), length_of(shape, "shape")))


@binds(broadcast_reduce)
def _broadcast_reduce(
    fn: Any, operands: Any, reducer: Any, axis: Any, keepdims: Any, dtype: Any, out: Any
) -> Binding:
    values, rank = _stand_ins(operands)
    options = {"reducer": literal(reducer, "reducer"), "dtype": requested_dtype(dtype)}
    empty = broadcast_reduce(literal(fn, "fn"), *values, axis=-1, **options)
    return Binding(new_array(empty.dtype, reduced_rank(rank, axis, keepdims)))
