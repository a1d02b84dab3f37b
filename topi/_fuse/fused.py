"""`fuse`: run a NumPy function on stand-ins, then run what it did as compiled passes."""

import collections
import dataclasses
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .._args import foreign
from .._args.arrays import as_out, as_source
from .._ops.results import deliver
from .._runtime.calls import Call, Plan, read_plan, uncompiled
from .._runtime.wrapper import Wrapper
from . import vocabulary  # noqa: F401
from .conversions import converting
from .errors import refuse
from .labels import labels_of
from .live_tape import LiveTrace, programs_for
from .purity import instructions
from .shortcuts import MISSED, Shortcuts, flattened
from .proxy import NUMBER_TYPES, StandIn, for_argument, node_of
from .tape import CLOSED, Trace
from .vocabulary.views import snapshot
from .vocabulary.writes import store

_ndarray = np.ndarray

# Through these types and modules a function finds no other name for an argument.
_INERT = NUMBER_TYPES | {str, type(None), np.ufunc}
_INERT_MODULES = "numpy", "math", "topi", "topi.nn", "topi.numpy"


def _is_inert(value: object) -> bool:
    kind = type(value)
    return kind in _INERT or (kind is types.ModuleType and value.__name__ in _INERT_MODULES)  # type: ignore[attr-defined]


@dataclasses.dataclass(frozen=True)
class FusedPlan(Plan):
    """With a line for each pass: what it reads, computes and stores."""

    passes: tuple[str, ...] = ()


def _is_array(value: Any) -> bool:
    has_protocol = hasattr(type(value), "__array__") or hasattr(type(value), "__dlpack__")
    return has_protocol and not isinstance(value, np.generic)


def _holds_stand_in(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_stand_in, items))
    return type(value) is StandIn


def _store_into(trace: Trace, items: list[Any], outs: list[Any]) -> None:
    """Every result is read before any is written."""
    by_shape = collections.defaultdict(list)
    for k, item in enumerate(items):
        if type(item) is StandIn:
            node_of(trace, item)
            items[k] = snapshot(item)
    for item, out in zip(items, outs, strict=True):
        if out is not None:
            like: Any = item if type(item) is StandIn else np.asarray(item)
            target = as_out(out, like.shape, like.dtype)
            if type(item) is StandIn:
                trace.arguments.append(len(trace.arrays))
                by_shape[like.shape].append((trace.given(target), item._node))
    for pairs in by_shape.values():
        store(trace, *map(list, zip(*pairs, strict=True)))


def _only(results: tuple[Any, ...], out: Any) -> Any:
    return results[0]


def _results(results: tuple[Any, ...], out: Any) -> Any:
    return results


def _out(results: tuple[Any, ...], out: Any) -> Any:
    return out


class _Ending:
    """What is left to do once the function has returned."""

    def __init__(self, trace: Trace, returned: Any, out: Any) -> None:
        self._trace, self._returned = trace, returned
        self._several = isinstance(returned, tuple | list)
        self._items = items = list(returned) if self._several else [returned]
        self._are_stand_ins = all(type(item) is StandIn for item in items)
        self._outs = outs = [None] * len(items) if out is None else out if self._several else [out]
        try:
            if not isinstance(outs, tuple | list) or len(outs) != len(items):
                raise ValueError(
                    f"the function has {len(items)} results, so out must be a tuple of as many"
                )
            if any(_holds_stand_in(item) for item in items if type(item) is not StandIn):
                refuse("Returning arrays in a dict or a nested sequence", "Return one flat tuple")
            if out is not None:
                trace.unlock()
                _store_into(trace, items, list(outs))
        finally:
            state = trace.close()
        self._new = [k for k, x in enumerate(items) if type(x) is StandIn and outs[k] is None]
        self.programs = programs_for(trace, state, [items[k] for k in self._new])
        self.program = self.programs.program(trace.arrays)

    @property
    def finish(self) -> Any:
        """What a shortcut returns, from its results and `out`. None if it is not that plain."""
        if type(self._returned) is StandIn:
            return _only if self._new else _out
        if type(self._returned) is tuple and self._are_stand_ins:
            return {len(self._items): _results, 0: _out}.get(len(self._new))
        return _out if self._returned is None and self._outs[0] is None else None

    def run(self) -> Any:
        items, results = self._items, self.program.run(self._trace.arrays, self._trace.numbers)
        for k, result in zip(self._new, results, strict=True):
            items[k] = result
        for k, out in enumerate(self._outs):
            if out is not None:
                items[k] = out if type(items[k]) is StandIn else deliver(np.array(items[k]), out)
                foreign.report_write(out)
        container = getattr(self._returned, "_make", type(self._returned))
        return container(items) if self._several else items[0]


class Fused(Wrapper):
    """A function under `topi.fuse`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._shortcuts = Shortcuts(function)
        self._converting = converting(function) is not function
        self._owns_out = "out" not in inspect.signature(function).parameters
        self._globals, self._names = getattr(function, "__globals__", {}), None
        if type(function) is types.FunctionType and not function.__closure__:
            defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
            if _INERT.issuperset(map(type, defaults)):
                every = list(instructions(function.__code__))
                names = {each.argval for each in every if each.opname == "LOAD_GLOBAL"}
                imports = any(each.opname == "IMPORT_NAME" for each in every)
                self._names = None if imports or names & {"globals", "eval"} else tuple(names)

    def _stand_ins(self, trace: Trace, values: Any) -> list[Any] | None:
        """None inside another fused function."""
        given, names = [], self._names
        alone = names is not None and all(map(_is_inert, map(self._globals.get, names)))
        for value in values:
            kind = type(value)
            if kind is _ndarray:
                value = for_argument(trace, value)
            elif kind is StandIn:
                return None
            elif kind not in _INERT and _is_array(value):
                labels = labels_of(value, trace.indexes)
                value = for_argument(trace, as_source(value, "an argument"), labels)
            elif kind not in _INERT:
                alone = False
            given.append(value)
        if not alone:  # A stand-in keeps a view, which stays writable.
            trace.guard()
            for value in given:
                if type(value) is StandIn:
                    value._array = value._array.view()
        return given

    def _traced(self, trace: Trace, args: Any, kwargs: dict[str, Any]) -> Any:
        """What the function returns. Inside another fused function, `trace` ends up closed."""
        given = self._stand_ins(trace, (*args, *kwargs.values()) if kwargs else args)
        if given is None:
            trace.close()
            return converting(self._function)(*args, **kwargs)
        function = converting(self._function) if self._converting else self._function
        trace.scope = (function, *given), sys._getframe(), self._globals
        try:
            if not kwargs:
                return function(*given)
            return function(
                *given[: len(args)], **dict(zip(kwargs, given[len(args) :], strict=True))
            )
        except BaseException as error:
            trace.failed(error)
            raise

    def _ending(self, args: Any, kwargs: dict[str, Any], trace: Trace) -> tuple[Any, Any]:
        out = kwargs.pop("out", None) if self._owns_out else None
        returned = self._traced(trace, args, kwargs)
        if trace.state is not CLOSED:
            return _Ending(trace, returned, out), returned
        if out is not None:
            refuse("`out=` inside a fused function", "Use the value that it returns")
        return None, returned

    def _plan(self, /, *args: Any, **kwargs: Any) -> Call[Any]:
        ending, returned = self._ending(args, kwargs, Trace())
        return (
            (ending.program.route, ending.run)
            if ending
            else uncompiled(np.empty(()), lambda: returned)
        )

    def _explain(self, /, *args: Any, **kwargs: Any) -> FusedPlan:
        ending, _ = self._ending(args, kwargs, Trace())
        plan = read_plan(lambda: (ending.program.route, ending.run))
        return FusedPlan(**vars(plan), passes=ending.program.itinerary.described())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        given = flattened(args, kwargs) if kwargs else args
        if (result := self._shortcuts.taken(given, kwargs.get("out"))) is not MISSED:
            return result
        trace, is_plain = LiveTrace(), self._owns_out or "out" not in kwargs
        if "out" in kwargs:
            ending, returned = self._ending(args, kwargs, trace)
        else:
            returned = self._traced(trace, args, kwargs)
            if type(returned) is StandIn and returned._trace is trace:  # The commonest ending.
                state = trace.close()
                programs = state.programs.get((returned._node,)) or programs_for(
                    trace, state, [returned]
                )
                (result,) = programs.program(trace.arrays).run(trace.arrays, trace.numbers)
                self._shortcuts.offer(given, trace, programs, _only)
                return result
            ending = None if trace.state is CLOSED else _Ending(trace, returned, None)
        if ending is None:
            return returned
        result = ending.run()
        if is_plain and (finish := ending.finish):
            self._shortcuts.offer(given, trace, ending.programs, finish)
        return result


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a NumPy function run as threaded, vectorised passes, with no temporaries.

    The function runs with stand-ins for its array arguments, and what it does to
    them is compiled once for each form. The result also takes `out=`.
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, not {function!r}")
    return function if isinstance(function, Fused) else Fused(function)
