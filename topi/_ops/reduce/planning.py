"""Result shapes and dtypes of reductions, and the job that computes one."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._args.axes import as_integers, common_shape, reduced_axes
from ..._args.folding import Described, Shape, broadcast_strides
from ..._lang.reductions.aggregations import Aggregation
from ..._lang.reductions.states import reducer_for
from ..._lang.reductions.terms import Term
from ..._runtime.dispatch import EMPTY, Route, Run, choose
from ..results import deliver, workspace
from .rules import Operands, Result, fold

Axis = int | tuple[int, ...] | None


@dataclasses.dataclass(frozen=True, slots=True)
class ReductionJob:
    shape: Shape
    dtype: np.dtype
    route: Route

    def run(self, operands: Operands, out: Any = None) -> Any:
        if out is None:
            return self.route.run(operands)
        result = workspace(out, self.shape, self.dtype, *operands)
        return deliver(self.route.run(operands, result), out)


def as_axis(axis: Any) -> Axis:
    return axis if axis is None or type(axis) is int else as_integers(axis, "axis")


def require_terms(aggregation: Aggregation, shape: Shape, axes: Shape) -> None:
    if aggregation.empty is None and any(shape[k] == 0 for k in axes):
        hint = "" if aggregation.tie else "; topi.min and topi.max take initial= for this"
        name = aggregation.name
        raise ValueError(f"{name} over axis {axes} of shape {shape} has no elements{hint}")


def result_shape(shape: Shape, axes: Shape, keepdims: bool) -> Shape:
    return tuple(1 if k in axes else n for k, n in enumerate(shape) if keepdims or k not in axes)


def plan_job(
    aggregation: Aggregation,
    term: Term,
    operands: Sequence[Described],
    axis: Axis,
    keepdims: bool,
    partial: bool = False,
) -> ReductionJob:
    """Plan to aggregate `term` over broadcast operands. With `partial`, the job gives states."""
    shape = common_shape([operand.shape for operand in operands])
    axes, terms = reduced_axes(axis, len(shape)), np.dtype(term.casts[-1])
    require_terms(aggregation, shape, axes)
    reducer = reducer_for(aggregation, terms)
    source = max((operand.dtype for operand in operands), key=lambda dtype: dtype.itemsize)
    dtype = reducer.record if partial else aggregation.result_dtype(terms)
    result = Result(result_shape(shape, axes, keepdims), dtype, partial)
    if math.prod(shape):
        strides = [broadcast_strides(each.shape, each.steps, len(shape)) for each in operands]
        route = choose("reduce", fold(source, term, reducer, shape, axes, strides, result))
    else:
        start = reducer.identity if partial else aggregation.empty or 0
        route = Route(EMPTY, source, 0, _filler(result, start))
    return ReductionJob(result.shape, dtype, route)


def _filler(result: Result, value: object) -> Run:
    def run(_: Operands, out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty(result.shape, result.dtype) if out is None else out
        out[...] = value
        return out

    return run
