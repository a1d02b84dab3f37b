"""What rewritten code calls: its sites, the functions that it follows, and watches on its loops."""

import builtins
import dis
import functools
import inspect
import itertools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .sites import Activity, Gate, Site
from .syntax.rewriting import VISIT, Rewriter
from .syntax.source import Followed, by_code, claimed_source, is_own, source_of

# A loop goes on as written after this many iterations in a row with no array work.
LOOP_PATIENCE = 8

LEAST_ACCELERATED = 1 << 13  # Elements. Fewer could not repay a kernel's compilation.

# They can see a frame's variables, so none may be added or left out.
_FRAME_READERS = frozenset("locals vars dir eval exec breakpoint".split())
_FRAME_GETTERS = frozenset("set_trace _getframe currentframe".split())
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE

# Methods that are functions of NumPy's with the array first.
_METHODS = frozenset("argsort cumprod cumsum nonzero repeat searchsorted take".split())

_second = {}.get  # type: ignore[var-annotated]


@functools.cache
def _accelerated() -> dict[Any, Any]:
    """`topi.numpy`'s functions, by the ids of NumPy's, and by their names."""
    from .. import numpy as face  # Only now, so that importing topi stays quick.

    functions = ((name, f) for name, f in vars(face).items() if type(f) is types.FunctionType)
    own = {name: function for name, function in functions if hasattr(function, "_plan")}
    by_id: Any = {id(getattr(np, name)): each for name, each in own.items()}
    for ufunc in (face.add, face.subtract, face.multiply, face.minimum, face.maximum):
        for name in {"at", "reduceat", "accumulate"} & vars(ufunc).keys():
            own[name] = by_id[ufunc.func, name] = getattr(ufunc, name)
    return own | by_id


def _frame_readers(code: types.CodeType) -> frozenset[str]:
    named = (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    return _FRAME_READERS.intersection(named) | _FRAME_GETTERS.intersection(code.co_names)


class Rewritten:
    """A function's code with sites, or else the `reason` that it runs as written."""

    def __init__(self, function: Any) -> None:
        own = function.__code__
        self.place = f"{function.__qualname__} ({own.co_filename}:{own.co_firstlineno})"
        self.filename, self.code, self.sites, self.reason = own.co_filename, None, [], ""
        self.has_source = True
        if own.co_flags & _ASYNC:
            self.reason = "it is asynchronous"
        elif readers := _frame_readers(own):
            self.reason = f"`{min(readers)}` may read its variables"
        elif not claimed_source(function):
            self.reason, self.has_source = "its source is missing, or has changed", False
        elif not (source := source_of(function)):
            self.reason = "Python warns of its syntax"
        else:
            try:
                rewriter = Rewriter(own, source, _accelerated())
            except (SyntaxError, RecursionError):
                self.reason = "it is nested too deeply"
                return
            self.code, self.sites = rewriter.code, list(map(Site, rewriter.windows))
            names = (*own.co_freevars, VISIT)
            self.cells = [names.index(name) for name in self.code.co_freevars]


rewritten_for = by_code(Rewritten)


class Visit(dict[int, Any]):
    """A function, as one call of a jitted one reaches it by one path. It maps sites to gates."""

    Unbound = builtins.NameError

    def __init__(self, own: Any, scope: Any, caller: Activity | None, met: Any) -> None:
        self._own, self._scope, self._met = own, scope, met
        self._activity, self._callees = Activity(caller), dict[Any, Any]()

    def __missing__(self, site: int) -> Any:
        self[site] = enter = Gate(self._own.sites[site], self._scope, self._activity).enter
        return enter

    def bound(self, function: Any) -> Any:
        """The function with the rewritten code, and whatever else it has at this moment."""
        own = self._own
        cells = (*(function.__closure__ or ()), types.CellType(self))
        closure = tuple([cells[k] for k in own.cells])
        new = types.FunctionType(
            own.code, self._scope, function.__name__, function.__defaults__, closure
        )
        new.__kwdefaults__, new.__qualname__ = function.__kwdefaults__, function.__qualname__
        return new

    def follow(self, callee: Any, is_skipped: bool = False, is_chosen: bool = False) -> Any:
        """What to call in its place."""
        if (kind := type(callee)) is np.ufunc or kind is type or is_skipped:
            return callee
        if kind is types.FunctionType:
            key: Any = id(callee.__code__), id(callee.__globals__)
            visit, _, _ = self._callees.get(key) or self._first_call(key, callee, is_chosen)
            is_followed = visit is not None and visit._activity.is_worth_a_look()
            return visit.bound(callee) if is_followed else callee
        if kind is types.MethodType:
            function = self.follow(callee.__func__, is_chosen=is_chosen)
            return callee if function is callee.__func__ else kind(function, callee.__self__)
        if kind is _DISPATCHER:
            return self._on_kernels(callee, _accelerated().get(id(callee)))
        if kind is types.BuiltinMethodType:
            owner, name = callee.__self__, callee.__name__
            if type(owner) is np.ndarray and name in _METHODS and owner.size >= LEAST_ACCELERATED:
                self._activity.note()
                return types.MethodType(_accelerated()[name], owner)
            key = (owner, name) if type(owner) is np.ufunc else id(callee)
            return self._on_kernels(callee, _accelerated().get(key))
        if issubclass(kind, Followed):
            return self.follow(callee.__wrapped__, is_chosen=True)
        if type(call := _own_call(kind)) is types.FunctionType:
            return callee if (own := self.follow(call)) is call else types.MethodType(own, callee)
        return callee

    def _first_call(self, key: Any, function: Any, is_chosen: bool) -> Any:
        """The entry keeps alive what its key's ids are of."""
        visit, scope = None, function.__globals__
        if type(scope) is dict and (is_chosen or is_own(function, self._scope)):
            self._met[own := rewritten_for(function)] = None
            visit = own.code and Visit(own, scope, self._activity, self._met)
        return self._callees.setdefault(key, (visit, function.__code__, scope))

    def _on_kernels(self, callee: Any, face: Any) -> Any:
        if face and face not in self._callees:
            self._callees[face] = Activity(self._activity)
        if face and self._callees[face].is_worth_a_look():
            return functools.partial(_by_size, self._callees[face], face, callee)
        return callee

    def watch(self) -> Callable[[], bool]:
        """It is called before each iteration, and says whether the loop should keep its sites."""
        activity, idle = self._activity, 0
        seen = activity.count

        def is_busy() -> bool:
            nonlocal seen, idle
            seen, idle = activity.count, idle + 1 if activity.count == seen else 0
            return idle <= LOOP_PATIENCE

        return is_busy

    def iterate(self, iterable: Any) -> tuple[Any, Any]:
        """The items for the loop with sites, and then the rest. No frame of topi's fetches one."""
        is_plain = type(iterable) in (range, list, tuple)
        items = iter(iterable) if is_plain else itertools.chain(iterable)
        return map(_second, iter(self.watch(), False), items), items


_DISPATCHER = type(np.sum)


def _own_call(kind: type) -> Any:
    return next((vars(each)["__call__"] for each in kind.__mro__ if "__call__" in vars(each)), None)


def _is_large(value: Any) -> bool:
    value = value[0] if type(value) in (list, tuple) and value else value
    return type(value) is np.ndarray and value.size >= LEAST_ACCELERATED


def _by_size(activity: Activity, face: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not any(map(_is_large, args[:2])):
        return original(*args, **kwargs)
    activity.note()
    return face(*args, **kwargs)
