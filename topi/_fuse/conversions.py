"""`numpy.asarray` asks no argument how it would be converted, so a proxy cannot answer for it.

A function that names it runs with a view of its globals, in which NumPy has one that does ask. The
same goes for `type`, in `type(x) is np.ndarray`.
"""

import dis
import functools
import itertools
import types
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .proxy import Proxy, recorded
from .purity import instructions


def _asking(convert: Any) -> Any:
    def converted(
        a: ArrayLike, dtype: "DTypeLike | None" = None, *args: object, **kwargs: object
    ) -> np.ndarray:
        if type(a) is not Proxy or args or kwargs:
            return convert(a, dtype, *args, **kwargs)
        plain: Any = recorded(a._tape, np.asarray, (a,))
        return plain.astype(a.dtype if dtype is None else dtype, copy=convert is np.array)

    return converted


_ASKING = {name: _asking(getattr(np, name)) for name in ("asarray", "asanyarray", "array")}


class _NumPy:
    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        return _ASKING.get(name) or getattr(np, name)


_SUBSTITUTES = {id(np): _NumPy(), **{id(getattr(np, name)): f for name, f in _ASKING.items()}}


class _Type:
    def __call__(self, *arguments: np.ndarray) -> type:
        return arguments[0].__class__ if type(arguments[0]) is Proxy else type(*arguments)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, type)

    def __subclasscheck__(self, kind: type) -> bool:
        return issubclass(kind, type)


class _Globals(dict[str, Any]):
    def __init__(self, real: dict[str, Any]) -> None:
        super().__init__({name: real[name] for name in real.keys() & {"__name__", "__package__"}})
        self._real = real

    def __missing__(self, name: str) -> Any:
        if name == "type" and name not in self._real:
            return _Type()
        value = self._real[name]
        return _SUBSTITUTES.get(id(value)) or converting(value)


def is_converted(scope: dict[str, Any]) -> bool:
    return type(scope) is _Globals


@functools.lru_cache(maxsize=1024)
def tests_exact_type(code: types.CodeType) -> bool:
    """Whether it calls `type`, and compares something with `ndarray`."""
    every = list(instructions(code))
    compares = any(
        one.argval == "ndarray" and following.opname in ("IS_OP", "COMPARE_OP")
        for one, following in itertools.pairwise(every)
    )
    return compares and any(x.opname == "LOAD_GLOBAL" and x.argval == "type" for x in every)


@functools.lru_cache(maxsize=1024)
def _converts(code: types.CodeType) -> bool:
    every = list(instructions(code))
    assigns = any(each.opname in ("STORE_GLOBAL", "DELETE_GLOBAL") for each in every)
    names = {each.argval for each in every if each.opcode in dis.hasname}
    asks = bool(names & _ASKING.keys()) or tests_exact_type(code)
    return asks and not assigns and "globals" not in names


def converting(function: Any) -> Any:
    """The function itself, unless it needs that view."""
    if type(function) is not types.FunctionType or not _converts(function.__code__):
        return function
    parts = function.__name__, function.__defaults__, function.__closure__
    twin = types.FunctionType(function.__code__, _Globals(function.__globals__), *parts)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin
