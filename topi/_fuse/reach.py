"""The real arrays that a fused function can reach while it runs.

Plain NumPy reads and writes those at once, where the function's passes wait. They are found by
following references from its variables. Of the user's own modules, classes and objects, only the
attributes that the code on the way names are followed.
"""

import collections
import contextlib
import contextvars
import dis
import functools
import gc
import inspect
import itertools
import logging
import operator
import sys
import types
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._compiler.frontend.ownership import is_own
from .._compiler.guards.objects import NUMBER_TYPES
from .._runtime.wrapper import Wrapper
from .conversions import is_converted, tests_exact_type
from .errors import refuse
from .proxy import Proxy
from .purity import instructions

# A search gives up after this many references, which take about a millisecond.
MOST_REFERENCES = 5000
_NUMBERS_EACH = 20  # So many in a container of nothing else take as long as one reference.

_LEAVES = NUMBER_TYPES | {str, bytes, range, slice, types.NoneType, np.ufunc, Proxy}
_CONTAINERS = tuple, list, dict, set, frozenset

# What these refer to is hidden from the garbage collector.
_REFERENTS: dict[type, Callable[[Any], Iterable[object]]] = {
    **dict.fromkeys((np.void, np.flatiter), lambda value: [value.base]),
    **dict.fromkeys(weakref.ProxyTypes, lambda proxy: [proxy.__reduce_ex__.__self__]),
    **dict.fromkeys((weakref.ref, weakref.WeakMethod, weakref.KeyedRef), lambda ref: [ref()]),
    contextvars.ContextVar: lambda variable: [variable.get(None)],
    np.nditer: lambda iterator: iterator.operands,
}

# These reach attributes, or globals, that the code does not name.
_REFLECTIVE = frozenset(
    "getattr vars __dict__ __getattribute__ attrgetter methodcaller asdict astuple deepcopy dump "
    "dumps globals eval exec".split()
)
_READS_ATTRIBUTE = "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"
_READS_GLOBAL = "LOAD_GLOBAL", "LOAD_NAME"
_CONSTRUCTORS = "__init__", "__new__", "__post_init__"

# A history or a log may be huge, and nothing in it is reached by only adding to it.
_ADDERS = frozenset("append extend debug info warning error".split())
_LOGS = list, collections.deque, logging.Logger


class Reach(NamedTuple):
    arrays: list[np.ndarray]  # Memory that no ndarray holds is given as a new view of it.
    is_complete: bool
    # Whether a write might still get round a lock on each. A running generator's variables cannot
    # be seen, and `ufunc.at` ignores the lock.
    evades_locks: bool


class _Names(NamedTuple):
    """What some code names. The second of each pair is only ever added to."""

    globals: frozenset[str]
    log_globals: frozenset[str]
    attributes: frozenset[str]
    log_attributes: frozenset[str]
    imports: frozenset[str]
    is_reflective: bool
    evades_locks: bool


def _iterates(code: types.CodeType) -> bool:
    is_generator = code.co_flags & inspect.CO_GENERATOR and code.co_name != "<genexpr>"
    inner = (each for each in code.co_consts if type(each) is types.CodeType)
    return bool(is_generator) or code.co_name == "__next__" or any(map(_iterates, inner))


@functools.lru_cache(maxsize=1024)
def _names_in(code: types.CodeType) -> _Names:
    pairs: list[tuple[dis.Instruction, ...]] = list(itertools.pairwise(instructions(code)))

    def named(operations: tuple[str, ...], is_log: bool = False) -> frozenset[str]:
        return frozenset(
            one.argval
            for one, following in pairs
            if one.opname in operations
            and is_log == (following.opname in _READS_ATTRIBUTE and following.argval in _ADDERS)
        )

    names, attributes = named(_READS_GLOBAL), named(_READS_ATTRIBUTE)
    imports = named(("IMPORT_NAME",))
    return _Names(
        names,
        named(_READS_GLOBAL, is_log=True),
        attributes,
        named(_READS_ATTRIBUTE, is_log=True),
        imports | {name.partition(".")[0] for name in imports},
        is_reflective=bool(_REFLECTIVE & (names | attributes) or named(("MATCH_CLASS",))),
        evades_locks="at" in attributes or _iterates(code),
    )


def _globals_named(scope: dict[str, object], names: Iterable[str]) -> Iterable[object]:
    for name in names:
        with contextlib.suppress(KeyError):  # A view of the globals has no `get`.
            yield scope[name]


def _unless_logs(values: Iterable[object]) -> Iterable[object]:
    return (value for value in values if type(value) not in _LOGS)


class _ArraySearch:
    def __init__(self, home: Mapping[str, object]) -> None:
        self._home, self._budget, self._is_reflective = home, MOST_REFERENCES, False
        self._seen: dict[int, object] = {}
        self._waiting: list[object] = []
        self._attributes: set[str] = set()
        self._log_attributes: set[str] = set()
        self._evades_locks = False
        self._namespaces: list[Mapping[str, object]] = []
        self._libraries: list[Mapping[str, object]] = []
        self._arrays: list[np.ndarray] = []

    def add(self, values: Iterable[object]) -> None:
        for value in values:
            self._budget -= 1
            if type(value) not in _LEAVES and id(value) not in self._seen:
                self._seen[id(value)] = value
                self._waiting.append(value)

    def add_code(self, code: types.CodeType, scope: dict[str, object]) -> None:
        if tests_exact_type(code) and not (is_converted(scope) or code.co_name in _CONSTRUCTORS):
            refuse(f"`type(x) is ndarray`, in `{code.co_name}`,", "Use `isinstance`")
        names = _names_in(code)
        self._attributes |= names.attributes
        self._log_attributes |= names.log_attributes
        self._is_reflective |= names.is_reflective
        self._evades_locks |= names.evades_locks
        self.add(_unless_logs(_globals_named(scope, names.log_globals)))
        self.add(map(sys.modules.get, names.imports))
        self.add([scope] if names.globals & {"globals", "eval", "exec"} else ())
        self.add(_globals_named(scope, names.globals))

    def finished(self) -> Reach:
        while self._waiting and self._budget > 0:
            while self._waiting and self._budget > 0:
                self._visit(self._waiting.pop())
            budget, named = self._budget, self._attributes
            for own in self._namespaces:
                self.add(list(own.values()) if self._is_reflective else map(own.get, named))
                self.add(_unless_logs(map(own.get, self._log_attributes)))
            for own in self._libraries:  # Their functions reach only what they are given.
                self.add(value for value in map(own.get, named) if not callable(value))
            self.add([each.base for each in self._arrays] if "base" in named else ())
            self._budget = budget
        return Reach(self._arrays, self._budget > 0, self._evades_locks)

    def _is_own(self, module: object) -> bool:
        scope = getattr(module, "__dict__", {})
        return is_own(scope, scope.get("__file__") or "", self._home)

    def _is_own_class(self, kind: type) -> bool:
        return self._is_own(sys.modules.get(kind.__module__))

    def _visit(self, value: Any) -> None:
        kind = type(value)  # `isinstance` could run the value's own code.
        if kind in _CONTAINERS:
            self._add_contents(value)
        elif issubclass(kind, np.ndarray):
            self._arrays.append(value)
            self.add(value.flat[: self._budget] if value.dtype.kind == "O" else ())
            if kind not in (np.ndarray, np.memmap):
                self._add_instance(value)
        elif kind is types.FunctionType:
            self._add_function(value)
        elif issubclass(kind, types.ModuleType):
            (self._namespaces if self._is_own(value) else self._libraries).append(vars(value))
        elif issubclass(kind, type):
            self._add_class(value)
        elif issubclass(kind, Wrapper):
            self._namespaces.append(vars(value))
            self.add([value.__wrapped__])
        elif kind in _REFERENTS:
            with contextlib.suppress(ReferenceError):
                self.add(_REFERENTS[kind](value))
        elif not issubclass(kind, np.dtype | np.generic):
            self._is_reflective |= kind in (operator.attrgetter, operator.methodcaller)
            self._add_memory(value)
            self._add_instance(value)

    def _add_contents(self, value: Any) -> None:
        if issubclass(type(value), _CONTAINERS) and len(value) > _NUMBERS_EACH * self._budget:
            self._budget = 0
        elif not _LEAVES.issuperset(map(type, contents := gc.get_referents(value))):
            self.add(contents)

    def _add_function(self, function: types.FunctionType) -> None:
        scope = function.__globals__
        if is_own(scope, function.__code__.co_filename, self._home):
            self.add_code(function.__code__, scope)
            self._namespaces.append(vars(function))
        elif str(function.__module__).partition(".")[0] in ("numpy", "topi"):
            return
        # A library's decorator may hold the user's function.
        self.add([function.__closure__, function.__defaults__, function.__kwdefaults__])

    def _add_class(self, kind: type) -> None:
        for members in (vars(each) for each in kind.__mro__ if self._is_own_class(each)):
            self._namespaces.append(members)
            # Python calls these with no name in the code.
            self.add(x for name, x in members.items() if name[:2] == "__" and callable(x))

    def _add_instance(self, value: object) -> None:
        kind = type(value)
        self.add([kind])
        is_plain = all(map(self._is_own_class, kind.__mro__[:-1])) and not any(
            "__slots__" in vars(each) for each in kind.__mro__
        )
        if (is_plain or kind is types.SimpleNamespace) and hasattr(value, "__dict__"):
            self._namespaces.append(vars(value))
        else:
            self._add_contents(value)

    def _add_memory(self, value: object) -> None:
        """Of a buffer, such as a `bytearray`, or of a tensor."""
        with contextlib.suppress(TypeError, ValueError, BufferError, RuntimeError):
            if type(value).__module__.startswith("torch") and hasattr(value, "data_ptr"):
                self._arrays.append(value.detach().numpy())  # type: ignore[attr-defined]
            else:
                self._arrays.append(np.asarray(memoryview(value)))  # type: ignore[arg-type]


def reach(roots: Iterable[object], entry: types.FrameType, home: Mapping[str, object]) -> Reach:
    """From `roots`, and the frames since `entry`. `home` is the fused function's globals."""
    search, frame, frames = _ArraySearch(home), sys._getframe(1), []
    while frame is not entry and frame.f_back:
        frames.append(frame)
        frame = frame.f_back
    search.add(roots)
    for each in frames if frame is entry else ():  # Otherwise the function has returned.
        if is_own(each.f_globals, each.f_code.co_filename, home):
            search.add_code(each.f_code, each.f_globals)
            search.add(list(each.f_locals.values()))
    return search.finished()
