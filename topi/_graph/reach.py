"""The real arrays that a fused function can reach while it runs.

Plain NumPy reads and writes those at once, where the function's passes wait. They are found by
following references from its variables. Of the user's own modules, classes and objects, only the
attributes that the code on the way names are followed.
"""

import contextlib
import dis
import functools
import gc
import sys
import types
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from .conversions import is_converted, tests_exact_type
from .errors import refuse
from .ownership import is_own
from .purity import instructions
from .stand_in import NUMBER_TYPES, StandIn
from .wrapper import Wrapper

# A search gives up after this many references, which take about a millisecond.
MOST_REFERENCES = 5000

_LEAVES = NUMBER_TYPES | {str, bytes, range, slice, types.NoneType, np.ufunc, StandIn}
_CONTAINERS = tuple, list, dict, set, frozenset

# These reach attributes, or globals, that the code does not name.
_REFLECTIVE = frozenset(
    "getattr vars __dict__ __getattribute__ attrgetter methodcaller asdict astuple deepcopy dump "
    "dumps globals eval exec".split()
)
_READS_ATTRIBUTE = "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"


class Reach(NamedTuple):
    arrays: list[np.ndarray]  # Memory that no ndarray holds is given as a new view of it.
    is_complete: bool


class _Names(NamedTuple):
    globals: frozenset[str]
    attributes: frozenset[str]
    imports: frozenset[str]
    is_reflective: bool


@functools.lru_cache(maxsize=1024)
def _names_in(code: types.CodeType) -> _Names:
    every: list[dis.Instruction] = list(instructions(code))

    def named(*operations: str) -> frozenset[str]:
        return frozenset(each.argval for each in every if each.opname in operations)

    names, attributes = named("LOAD_GLOBAL", "LOAD_NAME"), named(*_READS_ATTRIBUTE)
    imports = named("IMPORT_NAME")
    packages = {name.partition(".")[0] for name in imports}
    is_reflective = bool(_REFLECTIVE & (names | attributes) or named("MATCH_CLASS"))
    return _Names(names, attributes, imports | packages, is_reflective)


class _Search:
    def __init__(self, home: Mapping[str, object]) -> None:
        self._home, self._budget, self._is_reflective = home, MOST_REFERENCES, False
        self._seen: dict[int, object] = {}
        self._waiting: list[object] = []
        self._attributes: set[str] = set()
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
        if tests_exact_type(code) and not is_converted(scope):
            refuse(f"`type(x) is ndarray`, in `{code.co_name}`,", "Use `isinstance`")
        names = _names_in(code)
        self._attributes |= names.attributes
        self._is_reflective |= names.is_reflective
        self.add(map(sys.modules.get, names.imports))
        self.add([scope] if names.globals & {"globals", "eval", "exec"} else ())
        for name in names.globals:
            with contextlib.suppress(KeyError):
                self.add([scope[name]])

    def finished(self) -> Reach:
        while self._waiting and self._budget > 0:
            while self._waiting and self._budget > 0:
                self._visit(self._waiting.pop())
            budget, named = self._budget, self._attributes
            for own in self._namespaces:
                self.add(list(own.values()) if self._is_reflective else map(own.get, named))
            for own in self._libraries:  # Their functions reach only what they are given.
                self.add(value for value in map(own.get, named) if not callable(value))
            self.add([each.base for each in self._arrays] if "base" in named else ())
            self._budget = budget
        return Reach(self._arrays, self._budget > 0)

    def _is_own(self, module: object) -> bool:
        scope = getattr(module, "__dict__", {})
        return is_own(scope, scope.get("__file__") or "", self._home)

    def _is_own_class(self, kind: type) -> bool:
        return self._is_own(sys.modules.get(kind.__module__))

    def _visit(self, value: object) -> None:
        kind = type(value)
        if kind in _CONTAINERS:
            self._add_contents(value)
        elif isinstance(value, np.ndarray):
            self._arrays.append(value)
            self.add(value.flat[: self._budget] if value.dtype.kind == "O" else ())
            if kind not in (np.ndarray, np.memmap):
                self._add_instance(value)
        elif isinstance(value, types.FunctionType):
            self._add_function(value)
        elif isinstance(value, types.ModuleType):
            (self._namespaces if self._is_own(value) else self._libraries).append(vars(value))
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, Wrapper):
            self.add([value.__wrapped__])  # type: ignore[attr-defined]
        elif isinstance(value, np.void | np.flatiter):
            self.add([value.base])
        elif isinstance(value, np.nditer):
            self.add(value.operands)
        elif not isinstance(value, np.dtype | np.generic):
            self._add_memory(value)
            self._add_instance(value)

    def _add_contents(self, value: object) -> None:
        if isinstance(value, _CONTAINERS) and len(value) > self._budget:
            self._budget = 0
        else:
            self.add(gc.get_referents(value))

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
    search, frame, frames = _Search(home), sys._getframe(1), []
    while frame is not entry and frame.f_back:
        frames.append(frame)
        frame = frame.f_back
    search.add(roots)
    for each in frames if frame is entry else ():  # Otherwise the function has returned.
        if is_own(each.f_globals, each.f_code.co_filename, home):
            search.add_code(each.f_code, each.f_globals)
            search.add(list(each.f_locals.values()))
    return search.finished()
