"""A stretch: as many of a window's statements as can run as one graph, and what they bind."""

from collections.abc import Callable
from typing import Any

from ..._graph.access import viewed
from ..._graph.aliasing import Programs
from ..._graph.stand_in import StandIn
from ..syntax.flattening import PREFIX
from ..syntax.rewriting import Window
from . import estimate
from .evaluator import Evaluator, Method
from .reading import Reading, Real, Unsupported, is_array, is_number, unsupported
from .recorder import Recorder

NO_ARRAYS = "no arrays"


class _Cut(Exception):
    """Its arguments are how many statements to try instead, and why."""


def _is_object(value: Any) -> bool:
    """A name may be there only to keep it alive."""
    return type(value) is Real and not (is_array(value) or is_number(value))


def _reason(error: Exception) -> str:
    text = str(error).partition(" cannot be fused")[0]
    return (
        text
        if type(error) is Unsupported or text != str(error)
        else f"a `{type(error).__name__}` that it raises"
    )


class Stretch:
    """With a `count` of 0, the statements are to run as written, for a `reason`."""

    def __init__(self, window: Window, scope: dict[str, Any], values: tuple[Any, ...]) -> None:
        self._window, self.is_small = window, False
        self._parameters = ["g", *(f"p{k}" for k in range(len(values)))]
        self._reading = Reading(self._parameters)
        self.count, self.reason = len(window.statements), ""
        while True:
            try:
                self._evaluate(scope, values)
                break
            except _Cut as cut:
                self.count, self.reason = cut.args
                if self.count < window.lead:
                    self.count = 0
                    break
        self.estimate = self._recorder.estimate
        if self.count and self.estimate.saving < estimate.LEAST_SAVING:
            self.count, self.reason = 0, "too little arithmetic"
        own = (self._recorder.numbers.values(), self._extras) if self.count else ((), ())
        guarded = self._reading.arrays, self._reading.fixed_sources
        self.key, self.read = self._reading.function(*guarded, *own)

    @property
    def numbers(self) -> Callable[[Any], list[Any]]:
        """It gives all of the graph's numbers, from those that the reader gives."""
        first, places = self._recorder.trace.numbers, list(self._recorder.numbers)

        def every(changing: Any) -> list[Any]:
            own = first.copy()
            for place, number in zip(places, changing, strict=True):
                own[place] = number
            return own

        return every

    def _evaluate(self, scope: dict[str, Any], values: tuple[Any, ...]) -> None:
        """An earlier try's guards are kept, since they decided where this one ends."""
        self._recorder = recorder = Recorder(self._reading)
        real_scope, *reals = map(Real, (scope, *values), self._parameters)
        names = dict(zip(self._window.parameters, reals, strict=True))
        evaluator = Evaluator(recorder, real_scope, names, self._window.variables)
        statements = self._window.statements[: self.count]
        for k, statement in enumerate(statements):
            try:
                evaluator.run(statement.node)
            except Exception as error:  # If it is NumPy's, the statement raises it again.
                raise _Cut(k, _reason(error)) from None
            if k + 1 == self._window.lead and recorder.estimate.largest < estimate.LEAST_SIZE:
                self.is_small = not recorder.may_expand
                raise _Cut(0, "small arrays" if recorder.arrays else NO_ARRAYS)
        self._results: list[Any] = []
        self._extras: list[str] = []
        self._made: dict[int, tuple[Any, str]] = {}
        self._lines: list[str] = []
        bound = [(k, name) for k, each in enumerate(statements) for name in each.binds]
        last, outputs = {name: at for at, (_, name) in enumerate(bound)}, []
        for at, (k, name) in enumerate(bound):
            try:
                is_kept = _is_object(names[name]) and not name.startswith(PREFIX)
                is_needed = last[name] == at and (is_kept or name in statements[-1].live)
                outputs.append(self._output(names[name]) if is_needed else "None")
            except Unsupported as error:
                raise _Cut(k, str(error)) from None
        self._lines.append(f"return [{', '.join(outputs[::-1])}]")

    def _output(self, value: Any) -> str:
        """An expression of the program's results `r`, and of the reader's extras `x`."""
        if id(value) not in self._made:
            source = self._expression(value)
            self._made[id(value)] = value, (name := f"o{len(self._made)}")
            self._lines.append(f"{name} = {source}")
        return self._made[id(value)][1]

    def _expression(self, value: Any) -> str:
        if type(value) is Real:
            self._extras.append(value.source)
            return f"x[{len(self._extras) - 1}]"
        if type(value) in (tuple, list):
            parts = "".join(self._output(each) + ", " for each in value)
            return f"({parts})" if type(value) is tuple else f"[{parts}]"
        if type(value) is Method and is_array(value.owner):
            return f"{self._output(value.owner)}.{value.name}"
        if type(value) is not StandIn:
            unsupported("a selection by a mask" if hasattr(value, "mask") else "a method or slice")
        return self._array(value)

    def _array(self, value: Any) -> str:
        base, node = getattr(value, "_base", value), value._node
        if hasattr(value, "_array") or any(base is each for each in self._recorder.trace.unsure):
            unsupported("a view that outlives the stretch")
        if base is not value:
            if base._node.order != "C" or not base.shape:
                unsupported("a view whose layout is not known")
            view, access = map(self._reading.constant, (viewed, node.access))
            return f"{view.source}({self._output(base)}, {access.source})[...]"
        if not node.order:
            unsupported("a result whose layout is not known")
        is_turned = node.order == "F"
        self._results.append(value.T._node if is_turned else node)
        ending = ".T" if is_turned else "" if node.shape else "[()]"
        return f"r[{len(self._results) - 1}]{ending}"

    def compiled(self) -> tuple[Any, Callable[..., list[Any]]]:
        """Its `Binding`, and a function of its results and extras that gives what it binds."""
        trace = self._recorder.trace
        programs = Programs(trace.state.effects, self._results, len(trace.arrays))
        every = list(self._reading.arrays)
        slots = dict(zip(trace.arguments, map(every.index, self._recorder.arrays), strict=True))
        finish = self._reading.defined("\n ".join(["def finish(r, x):", *self._lines]))
        return programs.bound(trace, slots, len(every)), finish
