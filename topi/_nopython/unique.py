"""`unique` in compiled code."""

from typing import Any

import numpy as np
from numba.core.errors import TypingError

from .._ops.unique import UniqueCountsResult, UniqueResult, unique
from .._runtime.compiler import helper, named
from .arguments import is_none, literal
from .entry import implements
from .serial.arrays import Array, require_array
from .serial.unique import grouper


def all_outputs(data: Any, axis: Any) -> Any:
    """Make `find(data, ordered) -> (values, firsts, inverse, counts)`."""
    if not is_none(axis):
        raise TypingError("in compiled code, unique takes no axis")
    group = grouper(require_array(data, "data", "biufmM"))

    def find(data: Array, ordered: bool) -> tuple[Array, ...]:
        items = data.ravel()
        firsts, inverse, counts = group(items, ordered)
        values = np.empty(len(firsts), data.dtype)
        for k in range(len(firsts)):
            values[k] = items[firsts[k]]
        return values, firsts, inverse.reshape(data.shape), counts

    return helper(named(find, group.__name__))


@implements(unique)
def _unique(data: Any, is_sorted: Any = True, return_counts: Any = False, axis: Any = None) -> Any:
    find, counting = all_outputs(data, axis), bool(literal(return_counts, "return_counts"))

    def run(
        data: Array, is_sorted: bool = True, return_counts: bool = False, axis: Any = None
    ) -> Any:
        values, firsts, inverse, counts = find(data, is_sorted)
        fields = values, firsts, inverse, np.full(1, len(values), np.int64)
        return UniqueCountsResult(*fields, counts) if counting else UniqueResult(*fields)

    return run
