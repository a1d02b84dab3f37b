"""Calls of a pure function that repeat an earlier one, and so need not run it.

A shortcut is a plan whose guard function takes the call's own arguments. It checks all that the
function could have seen of them and of its globals, so the steps would be the same.
"""

import types
from collections.abc import Callable, Sequence

import numpy as np

from .._compiler.errors import Unsupported, unsupported
from .._compiler.frontend.trace import Tracer, new_array
from .._compiler.guards.objects import Known, is_plain_dtype
from .._compiler.ir.nodes import Input
from . import tape as tapes
from .plans import compiled
from .purity import Surroundings, is_constant
from .steps import Outline, State
from .tracing import Replay

_MOST_KEPT = 4  # Each is tried in turn.

# Making a shortcut costs as much as a few dozen traces.
_RUNS_BETWEEN = 256

Shortcut = Callable[[tuple[object, ...], dict[str, object]], tuple[object] | None]


class _ShortReplay(Replay):
    """Only the arguments are parameters. Numbers and captured arrays are constants."""

    def __init__(self, tape: tapes.Tape) -> None:
        super().__init__(tape.values)
        self._places, self._views = tape.arguments, tape.views
        self._arguments: dict[int, Known] = {}
        self._inputs: dict[int, Input] = {}

    def take_arguments(self, args: Sequence[object], kwargs: dict[str, object]) -> Known:
        """Gives `out`."""
        objects = self.trace.objects
        positional, named = (
            objects.opened(objects.given(args, "args")),
            objects.given(kwargs, "kwargs"),
        )
        if not isinstance(positional, tuple):
            unsupported("so many arguments")
        objects.require(f"(*kwargs,) == {tuple(kwargs)!r}" if kwargs else "not kwargs")
        own = {name: objects.item(named, objects.constant(name)) for name in kwargs}
        out = own.pop("out", objects.constant(None))
        outs = objects.opened(out) if type(out.value) is tuple else [out]
        given: list[Known] = [*positional, *own.values(), *outs]  # type: ignore[misc]
        arrays = [each for each in given if type(each.value) is np.ndarray]
        if len(arrays) != len(self._places):
            unsupported("an argument that is converted")
        self._arguments = dict(zip(self._places, arrays, strict=True))
        for each in given:
            if each not in arrays:
                _require_same(self, each)
        return out

    def known(self, place: int) -> Known:
        return self._arguments.get(place) or self.trace.objects.constant(self._values[place])

    def input(self, place: int) -> Tracer:
        array = self._values[place]
        assert isinstance(array, np.ndarray)
        is_captured = place not in self._arguments and place not in self._views
        if not is_plain_dtype(array.dtype) or (is_captured and array.size > tapes.COPIED_SIZE):
            unsupported("an array that the guards cannot vouch for")
        if place in self._views:
            tracer = new_array(self.trace.view_within(self._inputs[self._views[place]], array))
        else:
            tracer = super().input(place)
        self._inputs[place] = tracer.node  # type: ignore[assignment]
        return tracer


def _require_same(replay: Replay, x: Known) -> None:
    if not is_constant(x.value):
        unsupported("a value that could change")
    if type(x.value) in (types.ModuleType, np.ufunc):
        replay.trace.objects.same(x)
    else:
        replay.trace.option(x)


class Shortcuts:
    def __init__(self, function: Callable[..., object]) -> None:
        self._function, self._wait = function, 0
        self.kept: tuple[Shortcut, ...] = ()  # Each gives the call's result in a tuple, or None.

    def _require_surroundings(self, replay: Replay) -> None:
        objects, surroundings = replay.trace.objects, Surroundings(self._function)
        scope = objects.constant(surroundings.globals)
        for name in surroundings.names:
            known = objects.global_name(scope, name)
            objects.same(known) if callable(known.value) else _require_same(replay, known)
        for function in map(objects.constant, surroundings.functions):
            for name in ("__code__", "__defaults__"):
                objects.same(objects.field(function, name))

    def offer(
        self,
        args: Sequence[object],
        kwargs: dict[str, object],
        tape: tapes.Tape,
        state: State,
        results: Sequence[Outline],
        returned: str,
    ) -> None:
        """Keep a call that has just run, if its like has run before.

        `returned` spells its result in terms of `results` and `{out}`.
        """
        state.runs += 1
        self._wait -= 1
        has_run_early = tape.proxies is not None  # Or it may have, so its tape is not whole.
        if state.runs < 2 or self._wait > 0 or has_run_early:
            return
        self._wait = _RUNS_BETWEEN
        replay = _ShortReplay(tape)
        try:
            out = replay.take_arguments(args, kwargs)
            self._require_surroundings(replay)
            replay.advance_to(state)
            for outline in results:
                replay.add_result(replay.tracers[outline])
            epilogue = f"return {returned.format(out=out.source)},"
            shortcut = compiled(replay, ["args", "kwargs"], epilogue).enter
        except (Unsupported, LookupError):
            return
        finally:
            replay.trace.objects.forget_values()
        self.kept = shortcut, *self.kept[: _MOST_KEPT - 1]
        self._wait *= len(self.kept) == _MOST_KEPT
