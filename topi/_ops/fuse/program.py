"""A graph cut into passes: one for each reduction, and one for the results of each shape."""

import collections
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._args.dtypes import is_computed
from ..._args.folding import Described, c_ordered, describe
from ..._lang.reductions.terms import expression_term
from ..._runtime.dispatch import REFERENCE, Route
from ..map.graph import Applied, Given, Lowered, Node, Number, in_order, lower
from ..map.rules import plan_map
from ..reduce.planning import plan_job
from ..results import deliver, elementwise_target, overlaps
from .trace import Called, Reduced

# A pass computes again what it shares with another, so this counts the steps of them all. Each
# array of a pass takes room on the stack.
MOST_PASS_STEPS, MOST_PASS_ARRAYS = 4000, 128

Values = list[Any]  # The call's arrays, then what each pass stored.
Pass = Callable[[Values, list[Any]], None]


def _picker(places: Sequence[int]) -> Callable[[Values], tuple[Any, ...]]:
    if len(places) > 1:
        return operator.itemgetter(*places)
    return lambda values: (values[places[0]],) if places else ()


class _Inputs:
    """The operands of one pass."""

    def __init__(self, lowered: Lowered, places: dict[Node, int]) -> None:
        self.expression = lowered.expression
        self.described = tuple(
            Described(n.shape, n.strides, n.dtype)
            if isinstance(n, Given)
            else c_ordered(n.shape, n.dtype)
            for n in lowered.arrays
        )
        self._arrays = _picker([places[node] for node in lowered.arrays])
        self._numbers = [(_picker(own), dtype) for own, dtype in lowered.numbers]

    def of(self, values: Values, numbers: list[Any]) -> tuple[np.ndarray, ...]:
        operands = self._arrays(values)
        for pick, dtype in self._numbers:
            operands += (np.array(pick(numbers), dtype),)
        return operands


class Program:
    def __init__(self, results: tuple[Node, ...], arrays: int) -> None:
        nodes = in_order(results)
        self._places: dict[Node, int] = {n: n.place for n in nodes if isinstance(n, Given)}
        self._stored, self._steps, self._results = arrays, 0, results
        self._passes: list[Pass] = []
        self._routes: list[Route] = []
        for node in nodes:
            if isinstance(node, Reduced):
                self._store(node, self._reducing(node))
            elif isinstance(node, Called):
                self._store(node, self._calling(node))
        self._finals = self._final_passes()
        main = self._routes[-1] if self._routes else Route(REFERENCE, results[0].dtype, 0, self.run)
        self.route = main.beside(0, *(route.work for route in self._routes))
        if [len(own) for own, *_ in self._finals] == [len(results)]:
            self.run = self._run_one_final  # type: ignore[method-assign]

    def _store(self, node: Node, compute: Callable[[Values, list[Any]], np.ndarray]) -> None:
        self._passes.append(lambda values, numbers: values.append(compute(values, numbers)))
        self._places[node], self._stored = self._stored, self._stored + 1

    def _inputs(self, results: Sequence[Node]) -> _Inputs:
        inputs = _Inputs(lower(results, self._places), self._places)
        self._steps += len(inputs.expression.steps)
        if self._steps > MOST_PASS_STEPS or len(inputs.described) + len(results) > MOST_PASS_ARRAYS:
            raise ValueError(
                f"a fused function's passes take at most {MOST_PASS_STEPS} steps in all, and "
                f"{MOST_PASS_ARRAYS} arrays or views each; split the function"
            )
        return inputs

    def _mapping(self, results: Sequence[Node]) -> tuple[_Inputs, Route]:
        inputs = self._inputs(results)
        self._routes.append(plan_map(inputs.expression, results[0].shape, inputs.described))
        return inputs, self._routes[-1]

    def _reducing(self, node: Reduced) -> Callable[[Values, list[Any]], np.ndarray]:
        inputs = self._inputs(node.arguments)
        term = expression_term(inputs.expression, node.terms.name)
        numbers = [c_ordered((), np.dtype(name)) for name in inputs.expression.numbers]
        job = plan_job(
            node.aggregation, term, [*inputs.described, *numbers], node.axes, node.keepdims
        )
        self._routes.append(job.route)
        return lambda values, numbers: job.run(inputs.of(values, numbers))

    def _calling(self, node: Called) -> Callable[[Values, list[Any]], np.ndarray]:
        for each in node.arguments:
            if isinstance(each, Applied) and each not in self._places:
                inputs, route = self._mapping([each])
                self._store(each, lambda v, n, i=inputs, r=route: r.run(i.of(v, n))[0])  # type: ignore[misc]

        def call(values: Values, numbers: list[Any]) -> np.ndarray:
            given = (
                numbers[each.place] if isinstance(each, Number) else values[self._places[each]]
                for each in node.arguments
            )
            return np.asarray(node.function(*given), node.dtype, order="C")

        return call

    def _final_passes(self) -> list[tuple[list[int], _Inputs, Route]]:
        """For results that no pass has stored: their positions, and how they are computed."""
        by_shape = collections.defaultdict(list)
        for k, node in enumerate(self._results):
            if isinstance(node, Applied | Given) and is_computed(node.dtype):
                by_shape[node.shape].append(k)
        return [(own, *self._mapping([self._results[k] for k in own])) for own in by_shape.values()]

    def run(self, values: Values, numbers: list[Any]) -> Sequence[np.ndarray]:
        return self.run_into(values, numbers, [None] * len(self._results))

    def _run_one_final(self, values: Values, numbers: list[Any]) -> Sequence[np.ndarray]:
        for step in self._passes:
            step(values, numbers)
        _, inputs, route = self._finals[0]
        return route.run(inputs.of(values, numbers))

    def run_into(self, values: Values, numbers: list[Any], outs: Sequence[Any]) -> list[Any]:
        given = values.copy()
        for step in self._passes:
            step(values, numbers)
        results: list[Any] = [None] * len(outs)
        for k, node in enumerate(self._results):
            if not any(k in own for own, *_ in self._finals):
                # Results share no memory with each other, or with an argument.
                value = values[self._places[node]]
                shared = overlaps(value, *given, *(each for each in results if each is not None))
                results[k] = value.copy() if shared else value
        # Numbers can still be refused here, so all are converted before anything is written.
        operands = [inputs.of(values, numbers) for _, inputs, _ in self._finals]
        for (own, inputs, route), arrays in zip(self._finals, operands, strict=True):
            targets = None
            if any(outs[k] is not None for k in own):
                others = [a for each in operands if each is not arrays for a in each]
                targets = tuple(
                    self._target(outs[k], self._results[k], arrays, others) for k in own
                )
                steps = tuple(describe(target).steps for target in targets)
                route = plan_map(inputs.expression, targets[0].shape, inputs.described, steps)
            for k, result in zip(own, route.run(arrays, targets), strict=True):
                results[k] = result
        return list(map(deliver, results, outs))

    @staticmethod
    def _target(
        out: Any, node: Node, own: Sequence[np.ndarray], others: Sequence[np.ndarray]
    ) -> np.ndarray:
        if out is not None:
            target = elementwise_target(out, node.shape, node.dtype, *own)
            if not overlaps(target, *others):
                return target
        return np.empty(node.shape, np.dtype(node.dtype.name))
