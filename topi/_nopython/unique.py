"""`unique` in compiled code: its result's types, and whether a plain plan can find it."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba import types

from .._ops.unique import UniqueCountsResult, UniqueResult, unique
from .arguments import MOVABLE, ORDERED, array_type, dtype_of, literal, new_array
from .plain import unique as plain
from .sites import Binding, Plain, binds

WORDS = types.int64[::1]


class UniqueTypes(NamedTuple):
    values: Any
    inverse: Any
    is_plain: bool  # Whether a plain plan can find them.


def outputs(data: Any, axis: Any) -> UniqueTypes:
    dtype, rank = dtype_of(data, "data", MOVABLE), array_type(data, "data").ndim
    values, inverse = (1, rank) if axis is None else (rank, 1)
    return UniqueTypes(
        new_array(dtype, values),
        new_array(np.int64, inverse),
        axis is None and dtype.kind in ORDERED,
    )


@binds(unique)
def _unique(data: Any, is_sorted: Any, return_counts: Any, axis: Any) -> Binding:
    values, inverse, simple = outputs(data, axis)
    data, counting = array_type(data, "data"), bool(literal(return_counts, "return_counts"))
    record = UniqueCountsResult if counting else UniqueResult
    result = types.BaseTuple.from_types(
        [values, WORDS, inverse, WORDS, *[WORDS] * counting], record
    )
    make = functools.partial(plain.unique, data, record, counting)
    operands = [("data", data), ("is_sorted", types.boolean)]
    return Binding(
        result, Plain(make, operands, ("data",), plain.PLAIN_UNIQUE_SIZE) if simple else None
    )
