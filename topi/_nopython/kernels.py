"""What each of `topi.kernels` takes, from Python or compiled code, and its plan in the latter."""

import functools
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError

from .._lang.glue.python_calls import linked
from .._runtime.compiler import Function
from .arguments import MOVABLE, NUMBERS, ORDERED, dtype_of, require_writable
from .indexed import moving, plain_scatter, require_integer
from .plain import indexed, reduce, slices, unique
from .plain.addressing import by_slices
from .sites import Binding, Plain


def _array_dtype(kind: types.Array, name: str, allowed: str) -> np.dtype:
    if not isinstance(kind, types.Array):
        raise TypingError(f"{name} must be an array, not {kind}")
    return dtype_of(kind, name, allowed)


def _require_pair(allowed: str, **pair: Any) -> np.dtype:
    (first, dtype), (second, other) = ((k, _array_dtype(v, k, allowed)) for k, v in pair.items())
    require_writable(pair[first], first)
    if dtype != other:
        raise TypingError(f"{first} has dtype {dtype} and {second} {other}; they must be equal")
    return dtype


def _standalone(
    make: Function, *constants: Any, result: types.Type = types.none, **operands: Any
) -> Binding:
    return Binding(result, Plain(make, [*operands.items(), *constants]), standalone=True)


def scatter_into(target: Any, indices: Any, updates: Any, combiner: str = "update") -> Binding:
    dtype = _require_pair(
        MOVABLE if combiner == "update" else NUMBERS, target=target, updates=updates
    )
    _array_dtype(indices, "indices", "iu")
    scatterer, _ = plain_scatter(
        by_slices, target, indices, updates, dtype, combiner, "raise", linked
    )
    return _standalone(
        lambda: indexed.scatter_in_place(scatterer(), indices),
        (0, types.intp),
        target=target,
        indices=indices,
        updates=updates,
    )


def scatter_add_into(target: Any, indices: Any, updates: Any) -> Binding:
    return scatter_into(target, indices, updates, "add")


def take_into(out: types.Array, source: types.Array, indices: types.Array) -> Binding:
    _require_pair(MOVABLE, out=out, source=source)
    _array_dtype(indices, "indices", "iu")
    make = functools.partial(
        indexed.take_into, moving(source, indices, 1, "raise"), source.ndim > 1
    )
    return _standalone(make, out=out, source=source, indices=indices)


def slice_into(out: Any, source: Any, begin: Any, strides: Any) -> Binding:
    _require_pair(MOVABLE, out=out, source=source)
    for kind, name in ((begin, "begin"), (strides, "strides")):
        if _array_dtype(kind, name, "iu") == np.uint64 or kind.ndim != 1:
            raise TypingError(f"{name} must be 1-D and fit int64, not {kind}")
    make = functools.partial(slices.slice_into, out.dtype)
    return _standalone(make, out=out, source=source, begin=begin, strides=strides)


def sum_into(out: Any, data: Any, axis: Any) -> Binding:
    dtype, source = _array_dtype(out, "out", NUMBERS), _array_dtype(data, "data", NUMBERS)
    require_writable(out, "out")
    require_integer(axis, "axis")
    if not np.can_cast(source, dtype, "same_kind"):
        raise TypingError(f"out has dtype {dtype}; it must be of data's kind, {source}, or wider")
    make = functools.partial(reduce.sum_into, source.name, dtype)
    return _standalone(make, out=out, data=data, axis=types.intp)


def unique_into(values: Any, inverse: Any, data: Any) -> Binding:
    _require_pair(ORDERED, values=values, data=data)
    if _array_dtype(inverse, "inverse", "iu") != np.int64 or {
        values.ndim,
        inverse.ndim,
        data.ndim,
    } != {1}:
        raise TypingError("values, inverse and data must be 1-D, and inverse int64")
    require_writable(inverse, "inverse")
    make = functools.partial(unique.unique_into, data)
    return _standalone(make, result=types.intp, values=values, inverse=inverse, data=data)
