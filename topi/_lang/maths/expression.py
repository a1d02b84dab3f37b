"""An elementwise expression as a list of typed steps. It holds no number and no shape."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .elements import rounded, value_type
from .operations import OPERATIONS, cast, kind_of
from .values import Value

# Emits `read(operand, place)`. The place is None for an array, and an index for a list of numbers.
Reader = Callable[[int, int | None], Any]


class Step(NamedTuple):
    operation: str  # One of `OPERATIONS`, "cast", or "read".
    element: str  # Of its result.
    arguments: tuple[Any, ...]  # Earlier steps, or for "read" what a `Reader` takes.


class Expression(NamedTuple):
    arrays: tuple[str, ...]
    numbers: tuple[str, ...]  # The element of each list of numbers. They follow the arrays.
    steps: tuple[Step, ...]
    results: tuple[int, ...]

    @property
    def elements(self) -> tuple[str, ...]:
        """Of its results."""
        return tuple(self.steps[place].element for place in self.results)

    @property
    def widest(self) -> int:
        """Bytes in its widest value."""
        return max(getattr(value_type(step.element), "bitwidth", 8) for step in self.steps) // 8

    @property
    def is_complex(self) -> bool:
        return any(kind_of(step.element) == "c" for step in self.steps)

    @property
    def cost(self) -> int:
        steps = (step for step in self.steps if step.operation not in ("read", "cast"))
        return sum(self._operation(step).cost for step in steps)

    def _operation(self, step: Step) -> Any:
        return OPERATIONS[step.operation, kind_of(self.steps[step.arguments[-1]].element)]

    def emit(self, builder: Any, read: Reader) -> list[Any]:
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
