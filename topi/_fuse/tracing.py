"""A tape's steps as the compiler's graph: by their meanings, or else as calls between passes."""

import functools
import operator
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from .._args.axis_order import is_c_order, iteration_order
from .._compiler.errors import Unsupported
from .._compiler.frontend.functions import MEANINGS
from .._compiler.frontend.functions.operations import copied
from .._compiler.frontend.trace import Storage, Traced, Tracer, new_array
from .._compiler.guards.objects import Known, is_plain_dtype
from .._compiler.guards.sizes import Shape
from .._compiler.ir.layout import AxisOrder, dense_strides
from .._compiler.ir.nodes import Call, Input, Node, Number, Temporary, View, is_memory
from .._compiler.runtime.python_calls import constant_access
from .._ops.map.functions import ElementFunction
from .aggregations import Aggregate, aggregated
from .errors import refuse
from .label_rules import labels_after, require_callable
from .own_maths import FusedTrace, elementwise
from .steps import Constant, Outline, Several, State, Step, arguments_of, is_given, leaves
from .trials import Found, TrialLayout, ZerosTrial, checked, holds_objects, tried

_OBJECT = np.dtype(object)

Operand = Tracer | Known


def _meaning_of(function: Hashable) -> Callable[..., Traced] | None:
    if isinstance(function, ElementFunction):
        return functools.partial(elementwise, function)
    if isinstance(function, Aggregate):
        return functools.partial(aggregated, function)
    return MEANINGS.get(function)


def _name_of(function: Hashable) -> str:
    if isinstance(function, Aggregate):
        return function.aggregation.name
    return getattr(function, "name", None) or getattr(function, "__name__", "a call").strip("_")


def _plain_call(step: Step, operands: Sequence[Operand]) -> Callable[..., object]:
    """It takes an array or a number for each of the step's operands."""
    function = step[0].plain if isinstance(step[0], ElementFunction) else step[0]
    scalars = [
        k
        for k, x in enumerate(operands)
        if isinstance(x, Tracer) and x.is_scalar and not holds_objects(x.dtype)
    ]

    def call(*given: np.ndarray) -> object:
        own = iter(
            [x[()] if k in scalars else x for k, x in enumerate(given)] if scalars else given
        )
        args, kwargs = arguments_of(step, lambda x: x.value if type(x) is Constant else next(own))
        return function(*args, **kwargs)  # type: ignore[operator]

    return call


def _clean_dtype(dtype: np.dtype) -> np.dtype | None:
    """For numbers that are byte-swapped or have metadata."""
    own = np.dtype(dtype.type) if dtype.kind in "biufc" else None
    return own if own is not None and is_plain_dtype(own) and not is_plain_dtype(dtype) else None


def _is_plain(x: Operand) -> bool:
    return isinstance(x, Known) or (is_plain_dtype(x.dtype) and 0 not in x.shape)


def _copy_to(target: np.ndarray, value: np.ndarray) -> tuple[()]:
    np.copyto(target, value)
    return ()


class Replay:
    """`values` are the call's arrays and numbers. Each is a parameter of the guard function."""

    def __init__(self, values: Sequence[object]) -> None:
        self.trace, self._values = FusedTrace(), values
        self.state: State | None = None
        self.tracers: dict[Outline, Tracer] = {}
        self._bases: dict[Storage, Outline] = {}
        self._taken = 0

    def known(self, place: int) -> Known:
        return self.trace.objects.given(self._values[place], f"p{place}")

    def input(self, place: int) -> Tracer:
        return self.trace.array(self.known(place))

    def _next_place(self) -> int:
        self._taken += 1
        return self._taken - 1

    # Steps that the table does not take.

    def _made(self, found: Found, operands: Sequence[Node], *call: object) -> Tracer:
        (_, shape, strides, _), dtype, is_scalar = found.layout
        node = Call(shape, dtype, strides, tuple(operands), *call)  # type: ignore[arg-type]
        return new_array(self.trace.add(node), not is_scalar)

    def _cleaned(self, x: Operand) -> Operand:
        if isinstance(x, Known) or (dtype := _clean_dtype(x.dtype)) is None:
            return x
        order = sorted(range(x.ndim), key=lambda axis: -abs(x.node.strides[axis]))
        strides = dense_strides(x.shape, dtype.itemsize, tuple(order))
        convert = operator.methodcaller("astype", dtype)
        node = Call(x.shape, dtype, strides, (x.node,), convert, "a conversion")
        return new_array(self.trace.add(node), not x.is_scalar)

    def _put_in_memory(self, x: Tracer) -> None:
        if not is_memory(old := x.storage.node):
            x.storage.node = Temporary(old.shape, old.dtype, old.strides, ())
            self.trace.add(Call((), _OBJECT, (), (x.storage.node, old), _copy_to, "a copy", True))

    def _between_passes(
        self, state: State, operands: Sequence[Operand], trial: ZerosTrial
    ) -> Traced:
        function, name = state.step[0], _name_of(state.step[0])
        run = checked(_plain_call(state.step, operands), trial, name)
        if is_write := function is operator.setitem:
            self._put_in_memory(operands[0])  # type: ignore[arg-type]
        nodes = [
            x.node if isinstance(x, Tracer) else Number((), _OBJECT, (), (), x) for x in operands
        ]
        if trial.container is None and not is_write:
            return self._made(trial.results[0], nodes, run, name)
        whole = self.trace.add(Call((), _OBJECT, (), tuple(nodes), run, name, is_write))
        picks = (operator.itemgetter(k) for k in range(len(trial.results)))
        parts = zip(trial.results, picks, strict=True)
        return tuple(
            self._made(found, [whole], pick, f"a result of {name}") for found, pick in parts
        )

    def _trial(self, state: State, operands: Sequence[Operand]) -> ZerosTrial:
        given = [
            TrialLayout(constant_access(x.node), x.dtype, x.is_scalar)
            if isinstance(x, Tracer)
            else x.value
            for x in operands
        ]
        key = tuple(each if type(each) is TrialLayout else None for each in given)
        if key not in state.trials:
            state.trials[key] = tried(_plain_call(state.step, operands), given)
        return state.trials[key]

    def _result(self, state: State, operands: Sequence[Operand]) -> Traced:
        step, trace, remaining = state.step, self.trace, iter(operands)
        if (meaning := _meaning_of(step[0])) and all(map(_is_plain, operands)):
            args, kwargs = arguments_of(
                step,
                lambda x: (
                    trace.objects.constant(x.value) if type(x) is Constant else next(remaining)
                ),
            )
            try:
                return meaning(trace, *args, **kwargs)
            except (Unsupported, TypeError, ValueError, LookupError, ArithmeticError):
                pass  # If the step is at fault, the trial raises NumPy's own error.
        trial = self._trial(state, operands)
        if any(found.is_view for found in trial.results):
            return self._view(step, operands, trial)
        if (
            step[0] is operator.getitem
            and len(operands) == 1
            and 0 in trial.results[0].layout.access.shape
        ):
            (_, shape, strides, _), dtype, _ = trial.results[0].layout
            return new_array(Temporary(shape, dtype, strides, ()))
        if step[0] is not operator.setitem and meaning:
            cleaned = list(map(self._cleaned, operands))
            if not all(map(operator.is_, cleaned, operands)):
                return self._result(state, cleaned)
        if not meaning:
            require_callable(step, _name_of(step[0]))
        return self._between_passes(state, operands, trial)

    def _view(self, step: Step, operands: Sequence[Operand], trial: ZerosTrial) -> Tracer:
        x, *others = operands
        if others or trial.container or not isinstance(x, Tracer):
            refuse(f"`{_name_of(step[0])}`, which gives a view here,")
        (offset, shape, strides, _), dtype, _ = trial.results[0].layout
        window = View(shape, dtype, strides, (x.storage.node,), x.node.access.offset + offset, None)
        return Tracer(x.storage, window)

    # Steps in their turn.

    def _taken_step(self, state: State) -> Sequence[Tracer]:
        if is_given(state.step):
            return [self.input(self._next_place())]
        forms = (form for form in leaves(state.step[1:]) if type(form) is not Constant)
        operands = [
            self.tracers[form] if type(form) is Outline else self.known(self._next_place())
            for form in forms
        ]
        result = self._result(state, operands)
        return [] if result is None else list(result) if type(result) is tuple else [result]  # type: ignore[list-item]

    def _enter(self, state: State, tracers: Sequence[Tracer]) -> None:
        found = state.outline
        outlines = found.outlines if type(found) is Several else [found] * len(tracers)
        for outline, tracer in zip(outlines, tracers, strict=True):
            self.tracers[outline] = tracer
            self._bases.setdefault(tracer.storage, outline)
        self.state = state

    def advance_to(self, state: State) -> None:
        waiting = []
        while state.earlier and state is not self.state:
            waiting.append(state)
            state = state.earlier
        for each in reversed(waiting):
            self._enter(each, self._taken_step(each))
        self.state = waiting[0] if waiting else state

    def _outline(self, step: Step, tracer: Tracer, trial: ZerosTrial | None) -> Outline:
        outline = Outline(tuple(map(int, tracer.shape)), tracer.dtype, tracer.is_scalar)
        if is_given(step):
            outline.labels, outline.source = step[3] if step[3:] else None, self._taken - 1  # type: ignore[assignment]
            return outline
        outline.labels = labels_after(step, outline)
        if base := self._bases.get(tracer.storage):
            (viewed, *_) = (form for form in leaves(step[1:]) if type(form) is Outline)
            outline.base, outline.source = base, base.source
            outline.is_read_only = viewed.is_read_only or bool(
                trial and trial.results[0].is_read_only
            )
            outline.access = constant_access(tracer.node)
        return outline

    def extended(self, step: Step) -> State:
        """The state after a step that is new to the tree."""
        state = State(self.state, step)
        tracers = self._taken_step(state)
        trial = next(reversed(state.trials.values()), None)
        outlines = tuple(self._outline(step, tracer, trial) for tracer in tracers)
        container = trial.container if trial else tuple if len(outlines) > 1 else None
        state.outline = Several(container, outlines) if container else (*outlines, None)[0]  # type: ignore[assignment]
        state.taken = self._taken
        if step[0] is operator.setitem and (source := step[1].source) is not None:  # type: ignore[attr-defined]
            state.written |= {source}
        self._enter(state, tracers)
        return state

    # Results.

    def _order_of(self, x: Tracer) -> AxisOrder | None:
        """NumPy's, which spares a transposition. But arrays in C order give results in C order."""
        inputs = self.trace.graph.inputs
        if all(is_c_order(iteration_order(len(each.shape), [each.strides])) for each in inputs):
            return None
        return iteration_order(x.ndim, [x.node.strides]) if _is_plain(x) else None

    def add_result(self, x: Tracer, strides: Shape | None = None) -> None:
        """A new array with those strides, or else in its own order."""
        x, results = self._cleaned(x) if strides is None else x, self.trace.graph.results  # type: ignore[assignment]
        node, wanted = x.node, dense_strides(x.shape, x.dtype.itemsize, self._order_of(x))
        wanted = wanted if strides is None else tuple(strides)
        if isinstance(node, Input | View | Number) or node.strides != wanted or node in results:
            if 0 in x.shape:
                node = Temporary(x.shape, x.dtype, wanted, ())
            elif _is_plain(x):
                node = copied(self.trace, node, x.shape, wanted)
            else:
                node = self.trace.add(Call(x.shape, x.dtype, wanted, (node,), np.copy, "a copy"))
        results.append(node)
