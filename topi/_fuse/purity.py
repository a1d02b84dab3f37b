"""Whether a function's bytecode shows that it does nothing but compute on arrays."""

import dis
import math
import operator
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._compiler.frontend.functions import MEANINGS
from .._compiler.guards.objects import NUMBER_TYPES
from . import protocols  # noqa: F401
from .protocols.functions import CALLED, REWRITTEN
from .proxy import Proxy

_CONSTANT_TYPES = NUMBER_TYPES | {str, type(None), np.ufunc}
_BUILTINS = frozenset(
    "abs all any bool complex divmod enumerate float int isinstance len list max min pow range "
    "reversed round slice sum tuple zip".split()
)
_ATTRIBUTES = frozenset(
    [
        *(name for name, member in vars(Proxy).items() if not name.startswith("_")),
        *(getattr(function, "__name__", "") for function in (*MEANINGS, *REWRITTEN, *CALLED)),
        *(name for name, value in vars(np).items() if type(value) in (np.ufunc, float)),
        *map(operator.attrgetter("__name__"), NUMBER_TYPES),
        *(name for name in vars(math) if not name.startswith("_")),
        *"newaxis linalg fft nn outer reduce arange linspace asarray append".split(),
    ]
) - {"tofile", "dump"}
_EFFECTS = (
    "STORE_GLOBAL",
    "STORE_ATTR",
    "DELETE_GLOBAL",
    "DELETE_ATTR",
    "IMPORT",
    "YIELD",
    "LOAD_BUILD",
)


def instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        yield from instructions(constant) if isinstance(constant, types.CodeType) else ()


def _computes(attribute: str) -> bool:
    topi = sys.modules["topi"]
    is_operator = any(hasattr(vars(face).get(attribute), "_plan") for face in (topi, topi.nn))
    return is_operator or attribute in _ATTRIBUTES


def is_constant(value: object) -> bool:
    """Whether nothing can change it, or be changed through it."""
    if type(value) is tuple:
        return all(map(is_constant, value))
    if type(value) is types.ModuleType:
        return value in (np, math, sys.modules["topi"])
    return type(value) in _CONSTANT_TYPES or (type(value) is type and value in NUMBER_TYPES)


class Surroundings:
    """The globals that a pure function and its helpers read. Any other raises `LookupError`."""

    def __init__(self, function: Any) -> None:
        self.globals: dict[str, Any] = getattr(function, "__globals__", {})
        self.names: dict[str, None] = {}
        self.functions: list[Any] = []
        self._add(function)

    def _add(self, function: Any) -> None:
        if any(function is each for each in self.functions):
            return
        plain = type(function) is types.FunctionType and function.__globals__ is self.globals
        if not plain or function.__closure__ or function.__kwdefaults__:
            raise LookupError(function)
        self.functions.append(function)
        if not is_constant(function.__defaults__):
            raise LookupError(function.__defaults__)
        for each in instructions(function.__code__):
            unknown = each.opname in ("LOAD_ATTR", "LOAD_METHOD") and not _computes(each.argval)
            if unknown or each.opname.startswith(_EFFECTS):
                raise LookupError(each.argval)
            if each.opname == "LOAD_GLOBAL":
                self._add_global(each.argval)

    def _add_global(self, name: str) -> None:
        self.names[name] = None
        if name not in self.globals and name not in _BUILTINS:
            raise LookupError(name)
        if not is_constant(value := self.globals.get(name)):
            self._add(value)
