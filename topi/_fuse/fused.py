"""`fuse`: run a NumPy function on proxies, then run what it did as compiled passes."""

from __future__ import annotations

import contextlib
import inspect
import sys
import types
from collections.abc import Callable, Iterable, Sequence
from typing import ParamSpec, Protocol, TypeVar, overload

import numpy as np

from .._args import foreign
from .._args.arrays import as_out, as_source
from .._compiler.guards.objects import NUMBER_TYPES
from .._ops.results import deliver
from .._runtime.wrapper import Wrapper
from . import plans
from .conversions import converting
from .errors import refuse
from .labels import labels_of
from .live_tape import LiveTape
from .protocols.writes import assign
from .proxy import Proxy, elementwise, for_array, outline_of
from .purity import instructions
from .shortcuts import Shortcuts
from .tape import CLOSED, Tape

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result", covariant=True)

# Through these types and modules a function finds no other name for an argument.
_INERT = NUMBER_TYPES | {str, type(None), np.ufunc}
_INERT_MODULES = "numpy", "math", "topi", "topi.nn", "topi.numpy"


def _is_inert(value: object) -> bool:
    kind = type(value)
    return kind in _INERT or (kind is types.ModuleType and value.__name__ in _INERT_MODULES)  # type: ignore[attr-defined]


def _is_array(value: object) -> bool:
    has_protocol = hasattr(type(value), "__array__") or hasattr(type(value), "__dlpack__")
    return has_protocol and not isinstance(value, np.generic)


def _holds_proxy(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_proxy, value.values() if isinstance(value, dict) else value))
    return type(value) is Proxy


def _store_into(tape: Tape, items: Sequence[object], outs: Sequence[object]) -> list[object]:
    """Every result is read before any is written. Gives them as they were."""
    copies = [elementwise(tape, np.copy, x) if type(x) is Proxy else np.asarray(x) for x in items]
    targets = [
        as_out(out, x.shape, x.dtype) if out is not None else None
        for x, out in zip(copies, outs, strict=True)
    ]
    for x, target in zip(copies, targets, strict=True):
        if type(x) is Proxy and target is not None:
            tape.arguments.append(len(tape.values))
            assign(for_array(tape, target), x)
    return list(copies)


class _Ending:
    """What is left to do once the function has returned."""

    def __init__(self, tape: Tape, returned: object, out: object) -> None:
        self._tape, self._returned = tape, returned
        self._is_several = isinstance(returned, tuple | list)
        items = self._items = list(returned) if isinstance(returned, tuple | list) else [returned]
        outs = [None] * len(items) if out is None else out if self._is_several else [out]
        try:
            if not isinstance(outs, tuple | list) or len(outs) != len(items):
                raise ValueError(
                    f"the function has {len(items)} results, so out must be a tuple of as many"
                )
            if any(_holds_proxy(item) for item in items if type(item) is not Proxy):
                refuse("Returning arrays in a dict or a nested sequence", "Return one flat tuple")
            if out is not None:
                tape.stop_guarding()
                items = _store_into(tape, items, outs)
            self._new = [k for k, x in enumerate(items) if type(x) is Proxy and outs[k] is None]
            self.results = tuple([outline_of(tape, items[k]) for k in self._new])
        finally:
            self.state = tape.close()
        self._outs = outs

    @property
    def spelled(self) -> str | None:
        """What a shortcut returns, from its results and `out`. None if it is not that plain."""
        if type(self._returned) is Proxy:
            return "results[0]" if self._new else "{out}"
        if type(self._returned) is tuple and all(type(x) is Proxy for x in self._returned):
            return {0: "{out}", len(self._items): "results"}.get(len(self._new))
        return "None" if self._returned is None and self._outs[0] is None else None

    def run(self) -> object:
        items, arrays = self._items, plans.run(self._tape, self.state, self.results)
        for k, array in zip(self._new, arrays, strict=True):
            items[k] = array
        for k, out in enumerate(self._outs):
            if out is not None:
                items[k] = out if type(items[k]) is Proxy else deliver(np.array(items[k]), out)
                foreign.report_write(out)
        container: Callable[..., object] = getattr(self._returned, "_make", type(self._returned))
        return container(items) if self._is_several else items[0]


class Fused(Wrapper):
    """A function under `topi.fuse`."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._shortcuts = Shortcuts(function)
        self._converting = converting(function) is not function
        self._owns_out = True
        with contextlib.suppress(ValueError):  # Some built-in functions have no signature.
            self._owns_out = "out" not in inspect.signature(function).parameters
        self._globals, self._names = getattr(function, "__globals__", {}), None
        if type(function) is types.FunctionType and not function.__closure__:
            defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
            if _INERT.issuperset(map(type, defaults)):
                every = list(instructions(function.__code__))
                names = {each.argval for each in every if each.opname == "LOAD_GLOBAL"}
                imports = any(each.opname == "IMPORT_NAME" for each in every)
                self._names = None if imports or names & {"globals", "eval"} else tuple(names)

    def _proxies(self, tape: Tape, values: Iterable[object]) -> list[object] | None:
        """None inside another fused function."""
        given, names = [], self._names
        alone = names is not None and all(map(_is_inert, map(self._globals.get, names)))
        for value in values:
            kind = type(value)
            if type(value) is np.ndarray:
                tape.arguments.append(len(tape.values))
                value = for_array(tape, value)
            elif kind is Proxy:
                return None
            elif kind not in _INERT and _is_array(value):
                tape.arguments.append(len(tape.values))
                labels = labels_of(value, tape.indexes)
                value = for_array(tape, as_source(value, "an argument"), labels)
            elif kind not in _INERT:
                alone = False
            given.append(value)
        if not alone:  # A proxy keeps a view, which stays writable.
            tape.guard()
            proxies = (value for value in given if type(value) is Proxy)
            for place, proxy in zip(tape.arguments, proxies, strict=True):
                proxy._array = tape.values[place] = proxy._array.view()
        return given

    def _traced(self, tape: Tape, args: Sequence[object], kwargs: dict[str, object]) -> object:
        """What the function returns. Inside another fused function, `tape` ends up closed."""
        given = self._proxies(tape, (*args, *kwargs.values()) if kwargs else args)
        if given is None:
            tape.close()
            return converting(self._function)(*args, **kwargs)
        function = converting(self._function) if self._converting else self._function
        tape.scope = (function, *given), sys._getframe(), self._globals
        try:
            if not kwargs:
                return function(*given)
            return function(
                *given[: len(args)], **dict(zip(kwargs, given[len(args) :], strict=True))
            )
        except BaseException as error:
            tape.failed(error)
            raise

    def _ending(
        self, args: Sequence[object], kwargs: dict[str, object], tape: Tape
    ) -> tuple[_Ending | None, object]:
        """Also what the function returned."""
        out = (kwargs := dict(kwargs)).pop("out", None) if self._owns_out else None
        returned = self._traced(tape, args, kwargs)
        if tape.state is not CLOSED:
            return _Ending(tape, returned, out), returned
        if out is not None:
            refuse("`out=` inside a fused function", "Use the value that it returns")
        return None, returned

    def _explain(self, /, *args: object, **kwargs: object) -> plans.FusedPlan:
        ending, _ = self._ending(args, kwargs, tape := Tape())
        assert ending
        return plans.explained(tape, ending.state, ending.results)

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        for shortcut in self._shortcuts.kept:
            if found := shortcut(args, kwargs):
                return found[0]
        tape = LiveTape()
        if "out" in kwargs:
            ending, returned = self._ending(args, kwargs, tape)
        else:
            returned = self._traced(tape, args, kwargs)
            if type(returned) is Proxy and returned._tape is tape:  # The commonest ending.
                results, state = (returned._outline,), tape.close()
                (result,) = plans.run(tape, state, results)
                self._shortcuts.offer(args, kwargs, tape, state, results, "results[0]")
                return result
            ending = None if tape.state is CLOSED else _Ending(tape, returned, None)
        if ending is None:
            return returned
        outcome = ending.run()
        if (self._owns_out or "out" not in kwargs) and (spelled := ending.spelled):
            self._shortcuts.offer(args, kwargs, tape, ending.state, ending.results, spelled)
        return outcome


class FusedFunction(Protocol[Parameters, Result]):
    """What a type checker sees. Python's types cannot add a keyword to a signature."""

    @overload
    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result: ...
    @overload
    def __call__(self, *args: object, out: object, **kwargs: object) -> Result: ...


def fuse(function: Callable[Parameters, Result]) -> FusedFunction[Parameters, Result]:
    """Compile a NumPy function into a few threaded, vectorised passes, with no temporaries.

    It is strict: what cannot be fused is an error. It uses topi's own maths, and gives the same
    bits on every call. For a whole program, use `jit`.

    Parameters
    ----------
    function : callable
        It runs with proxies for its array arguments.

    Returns
    -------
    callable
        It is called as `function` is, and also takes `out=`.

    Raises
    ------
    TypeError
        If `function` is not callable. A call raises it at anything that cannot be fused.

    Examples
    --------
    >>> @topi.fuse
    ... def distance(x, y):
    ...     return np.sqrt(x * x + y * y)
    >>> distance(np.array([3.0, 5.0]), np.array([4.0, 12.0]))
    array([ 5., 13.])
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, not {function!r}")
    return function if isinstance(function, Fused) else Fused(function)  # type: ignore[return-value]
