"""Result shapes and dtypes of reductions, and the job that computes one."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._args.axes import as_integers, reduced_axes
from ..._args.folding import Shape, broadcast_strides, in_elements
from ..._lang.reducers import reducer_for
from ..._lang.terms import Term
from ..._runtime.dispatch import Route, announce, choose, explaining
from ..indexed import Described
from ..results import deliver, workspace
from .rows import fold

Axis = int | tuple[int, ...] | None

_IDENTITIES = {"sum": 0, "prod": 1, "mean": np.nan, "all": True, "any": False}


@dataclasses.dataclass(frozen=True, slots=True)
class Job:
    shape: Shape
    dtype: np.dtype
    route: Route

    def run(self, operands: tuple[np.ndarray, ...], out: Any) -> Any:
        shape, dtype, route = self.shape, self.dtype, self.route
        if explaining:
            announce(route)
        result = np.empty(shape, dtype) if out is None else workspace(out, shape, dtype, *operands)
        route.run(result, result, operands)
        return result if out is None else deliver(result, out)


def as_axis(axis: Any) -> Axis:
    return axis if axis is None or type(axis) is int else as_integers(axis, "axis")


def require_terms(name: str, shape: Shape, axes: Shape) -> None:
    if name not in _IDENTITIES and any(shape[k] == 0 for k in axes):
        hint = "" if name.startswith("arg") else "; topi.min and topi.max take initial= for this"
        raise ValueError(f"{name} over axis {axes} of shape {shape} has no elements{hint}")


def plan_job(
    name: str,
    term: Term,
    dtype: np.dtype,
    operands: Sequence[Described],
    shape: Shape,
    axis: Axis,
    keepdims: bool,
    tie: str = "first",
    start: Any = None,
) -> Job:
    """Plan reduction `name` of `term`, in `dtype`. `start` is the result over no elements."""
    axes = reduced_axes(axis, len(shape))
    result = tuple(1 if k in axes else n for k, n in enumerate(shape) if keepdims or k not in axes)
    strides = [
        broadcast_strides(own, in_elements(steps, kind.itemsize), len(shape))
        for own, steps, kind in operands
    ]
    reducer = reducer_for(name, dtype.name, tie)
    source = max((kind for _, _, kind in operands), key=lambda kind: kind.itemsize)
    if start is None:
        require_terms(name, shape, axes)
        start = _IDENTITIES.get(name, 0)
    if math.prod(shape):
        route = choose("reduce", fold(source, term, reducer, shape, axes, strides))
    else:
        route = Route("reduce.empty", source, 0, lambda out, *_: out.fill(start))
    return Job(result, np.dtype(np.int64) if reducer.tie else dtype, route)
