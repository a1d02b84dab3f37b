"""What a decorated function keeps of the plain one: its name, its binding, and its pickling."""

import functools
import sys
import types
from collections.abc import Callable
from typing import Any


class Wrapper:
    __call__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], *options: object) -> None:
        # An object's attributes may change, and are quicker while it has no `__dict__`.
        is_function = isinstance(function, types.FunctionType | types.MethodType)
        functools.update_wrapper(self, function, updated=("__dict__",) * is_function)
        self._function, self._options = function, options

    def __repr__(self) -> str:
        return f"<{type(self).__name__.lower()} {self._function!r}>"

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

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
        if named_like(self._function) is self:
            return _unpickled, (type(self), self._twin, *self._options)
        return type(self), (self._function, *self._options)


def named_like(function: Any) -> Any:
    """What its module has under a function's name."""
    found = sys.modules.get(getattr(function, "__module__", ""))
    for name in getattr(function, "__qualname__", "").removesuffix("._twin").split("."):
        found = getattr(found, name, None)
    return found


def _unpickled(kind: type[Wrapper], twin: Any, *options: object) -> Wrapper:
    if isinstance(own := named_like(twin), kind) and own._twin is twin:
        return own
    twin.__qualname__ = twin.__qualname__.removesuffix("._twin")
    return kind(twin, *options)
