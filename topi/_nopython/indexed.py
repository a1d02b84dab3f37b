"""Scatters and gathers in compiled code: check the types, and bind a plain plan if one fits."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype

from .._args.addressing import BOUNDS, REDUCTIONS
from .._args.arrays import converted
from .._lang.glue.arrays import element_of
from .._lang.glue.python_calls import late
from .._lang.maths.elements import UNITS
from .._lang.memory.locating import IndexedAccess
from .._ops.gather import TAKE_BOUNDS, gather, gather_nd, take
from .._ops.scatter import scatter, scatter_add, scatter_elements, scatter_nd
from .._runtime.compiler import Function
from .arguments import MOVABLE, NUMBERS, array_type, dtype_of, is_integer, literal, new_array
from .plain import indexed as plain
from .plain.addressing import along_axis, by_coordinates, by_slices
from .sites import Binding, Plain, binds


def require_integer(value: Any, name: str) -> None:
    if not is_integer(value):
        raise TypingError(f"{name} must be an integer, not {value}")


def coordinates_type(indices: types.Type) -> Any:
    """Indices as a plain plan takes them, or None for a tuple of unlike arrays."""
    parts = list(indices) if isinstance(indices, types.BaseTuple) and len(indices) else [indices]
    dtypes = {dtype_of(part, "indices", "iu") for part in parts}
    if parts == [indices] or not any(isinstance(part, types.Array) for part in parts):
        dtype_of(indices, "indices", "iu")
        return array_type(indices, "indices")
    ranks = {array_type(part, "indices").ndim for part in parts}
    if len(dtypes) > 1 or len(ranks) > 1 or not (rank := ranks.pop()):
        return None
    return types.UniTuple(types.Array(from_dtype(*dtypes), rank, "A", readonly=True), len(parts))


def _index_element(kind: types.Type) -> str:
    return str(kind.dtype if isinstance(kind, types.Array) else kind.dtype.dtype)


def moving(array: types.Type, indices: types.Type, coordinates: int, bounds: str) -> IndexedAccess:
    unit = UNITS[as_dtype(array.dtype).itemsize]
    return IndexedAccess(unit, unit, _index_element(indices), coordinates, bounds)


def updates_dtype(target: types.Array, updates: types.Type, combiner: str) -> np.dtype:
    """The target's dtype, which updates are cast to. Integers wrap around, as Numba's do."""
    kinds = MOVABLE if combiner == "update" else NUMBERS
    dtype, given = dtype_of(target, "data", kinds), dtype_of(updates, "updates", kinds)
    weak = isinstance(updates, types.Integer) and dtype.kind == "u"
    if not (
        dtype == given
        or weak
        or (dtype.kind not in "mM" and np.can_cast(given, dtype, "same_kind"))
    ):
        raise TypingError(f"updates has dtype {given}, which is not the same kind as {dtype}")
    return dtype


def plain_scatter(
    rule: Function,
    target: types.Array,
    indices: types.Type,
    updates: types.Type,
    dtype: np.dtype,
    combiner: str,
    bounds: str,
    link: Function = late,
) -> tuple[Callable[[], Any], Any]:
    """A maker of `plain.scatterer`, for updates combined in `dtype`; and the type they come as."""
    given, stream = array_type(updates, "updates"), from_dtype(dtype)
    if not isinstance(updates, types.Array | types.List):
        given = given.copy(dtype=stream)
    coordinates = max(target.ndim, 1) if rule is by_coordinates else 1
    access = moving(target, indices, coordinates, bounds)
    if combiner != "update":
        access = access._replace(array=element_of(target.dtype), stream=element_of(stream))
    casts = dtype if given.dtype != stream else None
    return functools.partial(
        plain.scatterer, rule, access, combiner, target.ndim > 1, casts, link
    ), given


def cast(values: Any, dtype: np.dtype) -> np.ndarray:
    array = np.asarray(values)
    return array if array.dtype == dtype else converted(array, dtype)


def _scatter(operator: Any, rule: Any, axis: str, reduction: str, given: dict[str, Any]) -> Binding:
    data, bounds = array_type(given["data"], "data"), literal(given["bounds"], "bounds", BOUNDS)
    dtype = updates_dtype(data, given["updates"], reduction)
    indices = coordinates_type(given["indices"])
    require_integer(given[axis], axis)

    def python(updates: Any, **others: Any) -> Any:
        return operator(updates=cast(updates, dtype), **others)

    result, keeps_self = new_array(dtype, data.ndim), given.get("include_self", True) is True
    laid_out = any(given.get(name) for name in ("layout", "data_layout", "updates_layout"))
    if reduction == "mean" or laid_out or not keeps_self or not isinstance(indices, types.Array):
        return Binding(result, None, python)
    make, updates = plain_scatter(rule, data, indices, given["updates"], dtype, reduction, bounds)
    operands = [("data", data), ("indices", indices), ("updates", updates), (axis, types.intp)]
    if given["out"] is None:
        plan = Plain(
            lambda: plain.scatter_copy(make(), result), operands, ("data", "indices", "updates")
        )
    else:
        operands.insert(0, ("out", given["out"]))
        plan = Plain(lambda: plain.scatter_out(make(), result), operands, ("indices", "updates"))
    return Binding(result, plan, python)


@binds(scatter)
def _scatter_update(**given: Any) -> Binding:
    return _scatter(scatter, along_axis, "axis", "update", given)


@binds(scatter_add)
def _scatter_add(**given: Any) -> Binding:
    return _scatter(scatter_add, along_axis, "axis", "add", given)


@binds(scatter_elements)
def _scatter_elements(**given: Any) -> Binding:
    reduction = REDUCTIONS[literal(given["reduction"], "reduction", REDUCTIONS)]
    return _scatter(scatter_elements, along_axis, "axis", reduction, given)


@binds(scatter_nd)
def _scatter_nd(**given: Any) -> Binding:
    return _scatter(
        scatter_nd,
        by_coordinates,
        "index_axis",
        REDUCTIONS[literal(given["mode"], "mode", REDUCTIONS)],
        given,
    )


def _plain_gather(
    rule: Any,
    source: tuple[str, Any],
    indices: Any,
    result: Any,
    bounds: str,
    options: list[Any],
    flattens: bool = False,
) -> Plain:
    """`options` are the rule's two integers, as parameters' names or constants."""
    data = source[1]
    access = moving(data, indices, max(data.ndim, 1) if rule is by_coordinates else 1, bounds)
    has_rows = data.ndim > 1 and not flattens
    make = functools.partial(plain.gather_new, rule, access, result, has_rows, flattens, indices)
    operands = [source, ("indices", indices), *((option, types.intp) for option in options)]
    return Plain(make, operands, ("indices",) * isinstance(indices, types.Array))


def _index_array(indices: Any) -> Any:
    dtype_of(indices, "indices", "iu")
    return array_type(indices, "indices")


@binds(gather)
def _gather(data: Any, axis: Any, indices: Any, out: Any) -> Binding:
    data, indices = array_type(data, "data"), _index_array(indices)
    require_integer(axis, "axis")
    result = new_array(dtype_of(data, "data", MOVABLE), indices.ndim)
    plan = _plain_gather(along_axis, ("data", data), indices, result, "raise", ["axis", 0])
    return Binding(result, plan if out is None else None)


@binds(gather_nd)
def _gather_nd(a: Any, indices: Any, batch_dims: Any, index_axis: Any, out: Any) -> Binding:
    a = array_type(a, "a")
    own = coordinates_type(indices)
    stacks = isinstance(indices, types.BaseTuple)
    if stacks:
        rank = max((array_type(kind, "indices").ndim for kind in indices), default=0)
        rank += a.ndim - literal(batch_dims, "batch_dims") - len(indices)
    else:
        rank = own.ndim - 1
    result = new_array(dtype_of(a, "a", MOVABLE), max(rank, 0))

    def python(a: Any, indices: Any, batch_dims: int, index_axis: Any, out: Any) -> Any:
        if stacks:
            indices, index_axis = np.stack(np.broadcast_arrays(*indices), dtype=np.int64), 0
        picked = gather_nd(a, indices, batch_dims, index_axis=index_axis, out=out)
        if picked.ndim != rank:
            raise ValueError(
                "the result's rank must be known when compiling: give a coordinate for every "
                "axis, or pass indices as a tuple of arrays, one for each coordinate"
            )
        return picked

    if own is None or out is not None:
        return Binding(result, None, python)
    options = [0 if stacks else "index_axis", "batch_dims"]
    return Binding(
        result, _plain_gather(by_coordinates, ("a", a), own, result, "raise", options), python
    )


@binds(take)
def _take(a: Any, indices: Any, axis: Any, batch_dims: Any, mode: Any, out: Any) -> Binding:
    a, indices, batch = array_type(a, "a"), _index_array(indices), literal(batch_dims, "batch_dims")
    bounds, flattens = TAKE_BOUNDS[literal(mode, "mode", TAKE_BOUNDS)], axis is None
    rank = (
        indices.ndim
        + (0 if flattens else a.ndim - 1)
        - (batch + indices.ndim if batch < 0 else batch)
    )
    result = new_array(dtype_of(a, "a", MOVABLE), max(rank, 0))
    if bounds == "drop" or batch or out is not None:
        return Binding(result)
    require_integer(0 if flattens else axis, "axis")
    options = [0 if flattens else "axis", 0]
    return Binding(
        result, _plain_gather(by_slices, ("a", a), indices, result, bounds, options, flattens)
    )
