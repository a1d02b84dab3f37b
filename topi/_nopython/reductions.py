"""Reductions in compiled code."""

from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError

from .._args.dtypes import is_half, term_dtype
from .._ops import reduce as operators
from .._runtime.compiler import helper, named
from .arguments import array_type, as_integers, is_none, literal, requested_dtype
from .entry import implements
from .serial.arrays import Array, require_array, tuple_maker
from .serial.reduce import flag_axes, reduced_shape, reducer


def reduction(
    name: str,
    data: Any,
    axis: Any,
    keepdims: Any,
    dtype: Any = None,
    last: Any = False,
    scalars: bool = False,
) -> Any:
    """Make `run(data, axis)`. With `scalars`, a 0-rank result is a number, as in NumPy."""
    data, keep = array_type(data, "data"), bool(literal(keepdims, "keepdims"))
    source, tie = (
        require_array(data, "data", "biufc"),
        "last" if literal(last, "select_last_index") else "first",
    )
    terms = term_dtype(name, source, requested_dtype(dtype))
    if terms is None or is_half(terms):
        raise TypingError(f"in compiled code, {name} cannot reduce {source} as {dtype}")
    everything = is_none(axis)
    if not (everything or isinstance(axis, types.Integer | types.BaseTuple)):
        raise TypingError(f"axis must be None, an integer or a tuple, to fix the rank; got {axis}")
    removed = data.ndim if everything else len(axis) if isinstance(axis, types.BaseTuple) else 1
    rank = data.ndim if keep else max(data.ndim - removed, 0)
    reduce, as_shape = reducer(name, source.name, terms.name, tie), tuple_maker(rank)
    result_dtype, unwraps = (
        np.dtype(np.int64) if name.startswith("arg") else terms,
        scalars and not rank,
    )

    def run(data: Any, axis: Any) -> Array:
        array = np.asarray(data)
        reduced = flag_axes(np.arange(array.ndim) if everything else as_integers(axis), array.ndim)
        result = np.empty(as_shape(reduced_shape(array, reduced, keep)), result_dtype)
        reduce(result, array, reduced)
        return result[()] if unwraps else result

    return helper(named(run, reduce.__name__, rank, keep, everything, unwraps))


def _accumulation(name: str) -> None:
    @implements(getattr(operators, name))
    def specialise(data: Any, axis: Any = None, keepdims: Any = False, dtype: Any = None) -> Any:
        run = reduction(name, data, axis, keepdims, dtype)
        return lambda data, axis=None, keepdims=False, dtype=None: run(data, axis)


def _selection(name: str) -> None:
    @implements(getattr(operators, name))
    def specialise(data: Any, axis: Any = None, keepdims: Any = False) -> Any:
        run = reduction(name, data, axis, keepdims)
        return lambda data, axis=None, keepdims=False: run(data, axis)


def _search(name: str) -> None:
    @implements(getattr(operators, name))
    def specialise(
        data: Any, axis: Any = None, keepdims: Any = False, select_last_index: Any = False
    ) -> Any:
        run = reduction(name, data, axis, keepdims, last=select_last_index)
        return lambda data, axis=None, keepdims=False, select_last_index=False: run(data, axis)


for _name in ("sum", "prod", "mean"):
    _accumulation(_name)
for _name in ("min", "max", "all", "any"):
    _selection(_name)
for _name in ("argmin", "argmax"):
    _search(_name)
