"""The tasks of `broadcast_reduce`: reduce a chunk, merge partial results, finish one."""

from typing import Any, NamedTuple

import numpy as np

from .. import reference
from .._args.dtypes import is_computed, is_inexact
from .._args.folding import Shape
from .._lang.reductions.aggregations import MEAN, Aggregation
from .._lang.reductions.states import Reducer
from .._ops.broadcast_reduce import broadcast_reduce, terms_of
from .._ops.reduce.states import finish_into, merged
from ._functions import thawed
from ._graph import global_positions


class ChunkPlace(NamedTuple):
    """Where a chunk lies on the reduced axes."""

    extents: Shape
    corner: Shape
    whole: Shape


class ByKernels(NamedTuple):
    """A partial result is an array of the aggregation's own states."""

    fn: bytes
    reducer: Reducer
    axes: Shape
    requested: np.dtype | None

    def of_chunk(self, operands: list[Any], place: ChunkPlace) -> np.ndarray:
        aggregation = self.reducer.aggregation
        terms = terms_of(thawed(self.fn), operands, aggregation, self.axes, self.requested)
        states = terms.job(aggregation, self.axes, False, partial=True).run(terms.arrays, None)
        if aggregation.tie:
            positions = states[states.dtype.names[-1]]
            positions[...] = global_positions(positions, *place)
        return states

    def merge(self, *states: np.ndarray) -> np.ndarray:
        return merged(self.reducer, self._stacked(states)).copy()

    def finish(self, states: np.ndarray, shape: Shape, terms: int) -> np.ndarray:
        out = np.empty(shape, self.reducer.result)
        return finish_into(out, self.reducer, self._stacked((states,)), terms)

    def _stacked(self, states: tuple[np.ndarray, ...]) -> np.ndarray:
        return np.array(list(states), self.reducer.record, order="C")  # A tuple is one record.


class _Partial(NamedTuple):
    values: np.ndarray
    positions: Any


class ByReference(NamedTuple):
    """For terms that no kernel computes, such as durations."""

    fn: bytes
    aggregation: Aggregation
    axes: Shape
    requested: np.dtype | None
    result: np.dtype

    @property
    def _of_values(self) -> str:
        """The reduction that gives a partial result's values, and merges them."""
        if self.aggregation.tie:
            return str(self.aggregation.combiner)
        return "sum" if self.aggregation is MEAN else self.aggregation.name

    def _accumulated_in(self) -> np.dtype | None:
        if self._of_values not in ("sum", "prod") or not is_computed(self.result):
            return self.requested
        wide = np.dtype("c16" if self.result.kind == "c" else "f8")
        return wide if is_inexact(self.result) else self.result

    def of_chunk(self, operands: list[Any], place: ChunkPlace) -> _Partial:
        def run(name: object) -> np.ndarray:
            options: Any = {"reducer": name, "axis": self.axes, "dtype": self._accumulated_in()}
            return broadcast_reduce(thawed(self.fn), *operands, **options)

        ranks = self.aggregation.tie
        positions = global_positions(run(self.aggregation.name), *place) if ranks else None
        return _Partial(run(self._of_values), positions)

    def merge(self, *partials: _Partial) -> _Partial:
        values = np.stack([partial.values for partial in partials])
        best = getattr(reference, self._of_values)(values, 0)
        if not self.aggregation.tie:
            return _Partial(best, None)
        positions = np.stack([partial.positions for partial in partials])
        ties = (values == best) | (values != values)
        return _Partial(best, np.where(ties, positions, np.iinfo(np.int64).max).min(0))

    def finish(self, partial: _Partial, shape: Shape, terms: int) -> np.ndarray:
        result = partial.positions if self.aggregation.tie else partial.values
        with np.errstate(all="ignore"):
            result = result / terms if self.aggregation is MEAN else result
            return np.asarray(result).astype(self.result).reshape(shape)
