"""Reductions in compiled code, where the result's rank must follow from the arguments' types."""

import functools
from typing import Any

import numpy as np
from numba.core.errors import TypingError

from .._lang.reductions.aggregations import AGGREGATIONS, LAST_OF_TIES, SUM, Aggregation
from .._ops import reduce as operators
from .arguments import (
    NUMBERS,
    array_type,
    dtype_of,
    integers_type,
    length_of,
    literal,
    new_array,
    requested_dtype,
)
from .plain import reduce as plain
from .sites import Binding, Plain, binds


def reduced_rank(rank: int, axis: Any, keepdims: Any) -> int:
    if literal(keepdims, "keepdims"):
        return rank
    return 0 if axis is None else max(rank - length_of(axis, "axis"), 0)


def _term_dtype(aggregation: Aggregation, source: np.dtype, dtype: Any) -> np.dtype:
    terms = aggregation.term_dtype(source, requested_dtype(dtype))
    if terms is None:
        raise TypingError(f"dtype cannot be {dtype} for {source}")
    return terms


def reduction(
    aggregation: Aggregation,
    name: str,
    data: Any,
    axis: Any,
    keepdims: Any,
    dtype: Any,
    scalars: bool = False,
) -> Binding:
    """`name` is the array's parameter. With `scalars`, a 0-rank result is a number, as in NumPy."""
    data, source = array_type(data, name), dtype_of(data, name, NUMBERS)
    terms, axes = _term_dtype(aggregation, source, dtype), integers_type(axis)
    result = new_array(aggregation.result_dtype(terms), reduced_rank(data.ndim, axis, keepdims))
    unwraps, keep = scalars and not result.ndim, bool(literal(keepdims, "keepdims"))
    make = functools.partial(
        plain.reduction, aggregation, source.name, terms, result, axis is None, keep, unwraps
    )
    plan = None if axes is None else Plain(make, [(name, data), ("axis", axes)], (name,))
    return Binding(result.dtype if unwraps else result, plan)


def _bind(
    aggregation: Aggregation,
    data: Any,
    axis: Any,
    keepdims: Any,
    out: Any,
    dtype: Any = None,
    initial: Any = None,
    select_last_index: Any = False,
    skipna: Any = False,
) -> Binding:
    if literal(select_last_index, "select_last_index"):
        aggregation = LAST_OF_TIES[aggregation]
    binding = reduction(aggregation, "data", data, axis, keepdims, dtype)
    return (
        binding if out is None and initial is None and skipna is False else Binding(binding.result)
    )


for _name, _aggregation in AGGREGATIONS.items():
    binds(getattr(operators, _name))(functools.partial(_bind, _aggregation))


@binds(operators.collapse_sum)
def _collapse_sum(data: Any, target_shape: Any, out: Any) -> Binding:
    dtype = _term_dtype(SUM, dtype_of(data, "data", NUMBERS), None)
    return Binding(new_array(dtype, length_of(target_shape, "target_shape")))
