"""`fuse`: run a NumPy function on stand-ins, then run what it did as compiled passes."""

import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._args import foreign
from ..._args.arrays import as_out, as_source
from ..._runtime.calls import Call, uncompiled
from ..results import deliver
from .program import Program
from .stand_in import StandIn, refuse, stand_in
from .trace import NUMBER_TYPES, Trace

_ndarray = np.ndarray
_PLAIN = NUMBER_TYPES | {str, tuple, list, type(None)}


def _is_array(value: Any) -> bool:
    has_protocol = hasattr(type(value), "__array__") or hasattr(type(value), "__dlpack__")
    return has_protocol and not isinstance(value, np.generic)


def _replaced(trace: Trace, value: Any) -> Any:
    if type(value) in _PLAIN or type(value) is StandIn or not _is_array(value):
        return value
    return stand_in(trace, as_source(value, "an argument"))


def _holds_stand_in(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_stand_in, items))
    return type(value) is StandIn


def _program(trace: Trace, results: tuple[Any, ...]) -> Program:
    nodes = tuple([result._node for result in results if result._trace is trace])
    if len(nodes) < len(results):
        refuse("Returning a value from another call of a fused function", "Pass it as an argument")
    if nodes not in trace.state.programs:
        trace.state.programs[nodes] = Program(nodes, len(trace.arrays))
    return trace.state.programs[nodes]


def _plan_results(trace: Trace, returned: Any, out: Any) -> Call[Any]:
    several = isinstance(returned, tuple | list)
    items = list(returned) if several else [returned]
    outs = [None] * len(items) if out is None else out if several else [out]
    if not isinstance(outs, tuple | list) or len(outs) != len(items):
        raise ValueError(
            f"the function has {len(items)} results, so out must be a tuple of as many"
        )
    traced = [k for k, item in enumerate(items) if type(item) is StandIn]
    if any(_holds_stand_in(item) for item in items if type(item) is not StandIn):
        refuse("Returning arrays in a dict or a nested sequence", "Return one flat tuple")
    for item, each in zip(items, outs, strict=True):
        if each is not None:
            like = item if type(item) is StandIn else np.asarray(item)
            as_out(each, like.shape, like.dtype)
    program = _program(trace, tuple(items[k] for k in traced)) if traced else None

    def run() -> Any:
        if program:
            results = program.run_into(trace.arrays, trace.numbers, [outs[k] for k in traced])
            for k, result in zip(traced, results, strict=True):
                items[k] = result
        for k, each in enumerate(outs):
            if each is not None:
                items[k] = each if k in traced else deliver(np.array(items[k]), each)
                foreign.report_write(each)
        return getattr(returned, "_make", type(returned))(items) if several else items[0]

    return (program.route, run) if program else uncompiled(np.empty(()), run)


class Fused:
    """A function under `topi.fuse`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._owns_out = "out" not in inspect.signature(function).parameters

    def __repr__(self) -> str:
        return f"<fused {self._function!r}>"

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def _traced(self, args: Any, kwargs: dict[str, Any]) -> tuple[Trace | None, Any]:
        """The trace, or None inside another fused function, and what the function returned."""
        trace, given = Trace(), []
        for value in args:
            if type(value) is _ndarray:
                given.append(stand_in(trace, value))
            elif type(value) is StandIn:
                return None, self._function(*args, **kwargs)
            else:
                given.append(_replaced(trace, value))
        if not kwargs:
            return trace, self._function(*given)
        if StandIn in map(type, kwargs.values()):
            return None, self._function(*args, **kwargs)
        return trace, self._function(*given, **{k: _replaced(trace, v) for k, v in kwargs.items()})

    def _plan(self, /, *args: Any, **kwargs: Any) -> Call[Any]:
        out = kwargs.pop("out", None) if self._owns_out else None
        trace, returned = self._traced(args, kwargs)
        if trace is None:
            if out is not None:
                refuse("`out=` inside a fused function", "Use the value that it returns")
            return uncompiled(np.empty(()), lambda: returned)
        return _plan_results(trace, returned, out)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            return self._plan(*args, **kwargs)[1]()
        trace, returned = self._traced(args, kwargs)
        if trace is None:
            return returned
        if type(returned) is StandIn:
            program = trace.state.programs.get((returned._node,)) or _program(trace, (returned,))
            return program.run(trace.arrays, trace.numbers)[0]
        if type(returned) is tuple and set(map(type, returned)) == {StandIn}:
            return tuple(_program(trace, returned).run(trace.arrays, trace.numbers))
        return _plan_results(trace, returned, None)[1]()

    @functools.cached_property
    def _twin(self) -> Any:
        """The function under a name by which pickle finds it, now that this has taken its own."""
        own: Any = self._function
        twin = types.FunctionType(
            own.__code__, own.__globals__, own.__name__, own.__defaults__, own.__closure__
        )
        functools.update_wrapper(twin, own)
        del twin.__wrapped__  # type: ignore[attr-defined]
        twin.__kwdefaults__, twin.__qualname__ = own.__kwdefaults__, f"{own.__qualname__}._twin"
        return twin

    def __reduce__(self) -> Any:
        return (
            (_unpickled, (self._twin,))
            if _named(self._function) is self
            else (fuse, (self._function,))
        )


def _named(function: Any) -> Any:
    """What its module has under a function's name."""
    found = sys.modules.get(getattr(function, "__module__", ""))
    for name in getattr(function, "__qualname__", "").removesuffix("._twin").split("."):
        found = getattr(found, name, None)
    return found


def _unpickled(twin: Any) -> Fused:
    if isinstance(own := _named(twin), Fused) and own._twin is twin:
        return own
    twin.__qualname__ = twin.__qualname__.removesuffix("._twin")
    return Fused(twin)


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a NumPy function run as threaded, vectorised passes, with no temporaries.

    The function runs on every call, with stand-ins for its array arguments, and what it does to
    them is compiled once for each form. The result also takes `out=`.
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, not {function!r}")
    return function if isinstance(function, Fused) else Fused(function)
