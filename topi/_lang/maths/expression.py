"""An elementwise expression as a list of typed steps. It holds no number and no shape."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from llvmlite import ir

from .elements import rounded
from .numba_types import value_type
from .operations import OPERATIONS, cast, kind_of
from .values import Value


class MapStep(NamedTuple):
    operation: str  # One of `OPERATIONS`, "cast", or "read".
    element: str  # Of its result.
    arguments: tuple[int, ...]  # Earlier steps, or for "read" an array's place.


class MapExpression(NamedTuple):
    arrays: tuple[str, ...]
    steps: tuple[MapStep, ...]
    results: tuple[int, ...]

    @property
    def elements(self) -> tuple[str, ...]:
        """Of its results."""
        return tuple(self.steps[place].element for place in self.results)

    @property
    def widest(self) -> int:
        """Bytes in its widest value, or part of a complex one."""
        return max(
            getattr(value_type(element), "bitwidth", 8) // (16 if kind_of(element) == "c" else 8)
            for _, element, _ in self.steps
        )

    @property
    def cost(self) -> int:
        steps = (step for step in self.steps if step.operation not in ("read", "cast"))
        return sum(self._operation(step).cost for step in steps)

    def _operation(self, step: MapStep) -> Any:
        return OPERATIONS[step.operation, kind_of(self.steps[step.arguments[-1]].element)]

    def emit(self, builder: ir.IRBuilder, read: Callable[[int], Any]) -> list[ir.Value]:
        values: list[Value] = []
        for step in self.steps:
            name, element, arguments = step
            if name == "read":
                value = Value(builder, read(*arguments), str(value_type(element)))
            elif name == "cast":
                value = cast(values[arguments[0]], element)
            else:
                value = self._operation(step).emit(*(values[k] for k in arguments))
                value = value.of(rounded(builder, element, value.ir))
            values.append(value)
        return [values[place].ir for place in self.results]


class ExpressionBuilder:
    """Each method adds a step, unless an equal one is there, and returns its place."""

    def __init__(self) -> None:
        self._arrays: list[str] = []
        self._places: dict[MapStep, int] = {}
        self._steps: list[MapStep] = []

    def step(self, operation: str, element: str, *arguments: Any) -> int:
        if (step := MapStep(operation, element, arguments)) not in self._places:
            self._places[step] = len(self._steps)
            self._steps.append(step)
        return self._places[step]

    def array(self, element: str) -> int:
        self._arrays.append(element)
        return self.step("read", element, len(self._arrays) - 1)

    def cast(self, place: int, element: str) -> int:
        return place if self._steps[place].element == element else self.step("cast", element, place)

    def expression(self, results: Iterable[int]) -> MapExpression:
        return MapExpression(tuple(self._arrays), tuple(self._steps), tuple(results))
