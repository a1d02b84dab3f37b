"""The part of a stretch that Python does on every run: loads, guards and sums of numbers.

It is written out as a small function with no effects. So a guard that fails has changed nothing.
"""

import dataclasses
import functools
import inspect
import operator
import types
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ..._graph.stand_in import NUMBER_TYPES

# Their attributes are found with no code of the user's.
_PLAIN_LOOKUPS = {
    kind.__getattribute__ for kind in (object, tuple, list, dict, types.SimpleNamespace)
}
_PLAIN_MEMBERS = (
    types.FunctionType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    staticmethod,
    classmethod,
)
_FIELD = type(inspect.Traceback.lineno)  # A named tuple's.


class Unsupported(Exception):
    """Its message names what a stretch cannot take."""


def unsupported(what: str) -> NoReturn:
    raise Unsupported(what)


@dataclasses.dataclass(eq=False)
class Real:
    """A value that exists before the passes run. `source` is an expression that gives it."""

    value: Any
    source: str
    is_constant: bool = False
    stand_in: Any = None


def is_number(x: Any) -> bool:
    return type(x) is Real and type(x.value) in NUMBER_TYPES


def is_array(x: Any) -> bool:
    return type(x) is Real and type(x.value) is np.ndarray


def member_of(kind: type, name: str) -> Any:
    return next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), None)


def has_plain_lookup(kind: type) -> bool:
    return kind.__getattribute__ in _PLAIN_LOOKUPS and not hasattr(kind, "__getattr__")


def _is_tuple(kind: Any) -> bool:
    """Or a named one."""
    names = "__getitem__", "__iter__", "__len__"
    return kind is not None and all(getattr(kind, n, 0) is getattr(tuple, n) for n in names)


class Reading:
    def __init__(self, parameters: list[str]) -> None:
        self._parameters = parameters
        self._lines: dict[str, None] = {}
        self._objects: dict[Any, Real] = {}
        self._names: dict[str, str] = {}  # Of sources.
        self.known: dict[str, Real] = {}
        self.arrays: dict[str, None] = {}  # The sources of those that a plan depends on.
        self.fixed_sources: dict[str, None] = {}
        self.can_warn = False

    def constant(self, value: Any) -> Real:
        by_value = type(value) in NUMBER_TYPES or type(value) is str
        key = (type(value), repr(value)) if by_value else id(value)
        return self._objects.setdefault(key, Real(value, f"k{len(self._objects)}", True))

    def computed(self, source: str, value: Any) -> Real:
        name = self._names.setdefault(source, f"v{len(self._names)}")
        self._lines[f"{name} = {source}"] = None
        return self.known.setdefault(name, Real(value, name))

    def tried(self, source: str, function: Callable[..., Any], *values: Any) -> Any:
        """If it raises, that is a guard too, so that the plan serves only values that raise."""
        try:
            with np.errstate(all="ignore"):
                return function(*values)
        except Exception:
            self._lines[f"try: {source}\n  except Exception: pass\n  else: return"] = None
            raise

    def applied(self, form: str, function: Callable[..., Any], *operands: Real) -> Real:
        """A pure function of values whose types are guarded. `form` has a `{}` for each."""
        source = form.format(*(each.source for each in operands))
        is_constant = all(each.is_constant for each in operands)
        may_warn = any(isinstance(each.value, np.generic | np.ufunc) for each in operands)
        self.can_warn |= may_warn and not is_constant
        value = self.tried(source, function, *(each.value for each in operands))
        return self.constant(value) if is_constant else self.computed(source, value)

    def require(self, condition: str) -> None:
        self._lines[f"if not ({condition}): return"] = None

    def typed(self, x: Any) -> Any:
        if type(x) is Real and not x.is_constant and x.stand_in is None:
            self.require(f"type({x.source}) is {self.constant(type(x.value)).source}")
        return x

    def same(self, x: Real) -> Real:
        """As a constant, guarded by its identity."""
        own = self.constant(x.value)
        if not x.is_constant:
            self.require(f"{x.source} is {own.source}")
        return own

    def fixed(self, x: Real) -> Any:
        """Its value, for a plan that serves no other."""
        kind = type(self.typed(x).value)
        if x.is_constant or x.value is None or x.value is ...:
            return x.value
        if kind is type:
            return self.same(x).value
        if kind not in NUMBER_TYPES and kind is not str and not issubclass(kind, np.dtype):
            unsupported(f"a `{kind.__name__}`")
        is_inexact = issubclass(kind, float | complex | np.inexact)  # 0.0 equals -0.0.
        form = "{}.hex()" if issubclass(kind, float) else "repr({})" if is_inexact else "{}"
        self.fixed_sources[form.format(x.source)] = None
        return x.value

    def opened(self, x: Any) -> Any:
        """A real tuple or slice as one of its parts."""
        kind = type(self.typed(x).value) if type(x) is Real else None
        if kind is slice:
            return slice(*(self.part(x, name) for name in ("start", "stop", "step")))
        if not _is_tuple(kind) or len(x.value) > 32:
            return x
        if not x.is_constant:
            self.require(f"len({x.source}) == {len(x.value)}")
        return tuple(self.opened(self.item(x, self.constant(k))) for k in range(len(x.value)))

    def truth(self, x: Any) -> bool:
        if not (is_number(x) or (type(x) is Real and type(x.value) in (str, type(None)))):
            unsupported("a branch on an array")
        if not self.typed(x).is_constant:
            self.require("not " * (not x.value) + x.source)
        return bool(x.value)

    def part(self, x: Real, name: str) -> Real:
        """An attribute of one of Python's own types."""
        source = f"{x.source}.{name}"
        return self.computed(source, self.tried(source, getattr, x.value, name))

    def item(self, x: Real, key: Any) -> Real:
        self.typed(x)
        is_key = type(key) is Real and type(self.typed(key).value) in (int, np.intp, str)
        if not (is_key and (_is_tuple(kind := type(x.value)) or kind in (list, dict))):
            unsupported(f"a subscript of a `{type(x.value).__name__}`")
        if x.is_constant and key.is_constant and type(x.value) is tuple:
            return self.constant(x.value[key.value])
        source = f"{x.source}[{key.source}]"
        return self.computed(source, self.tried(source, operator.getitem, x.value, key.value))

    def attribute(self, x: Real, name: str) -> Real:
        kind = type(self.typed(x).value)
        if kind is types.ModuleType:  # Its `__getattr__` may import or warn.
            return self.item(self.part(x, "__dict__"), self.constant(name))
        member = member_of(self.same(x).value if kind is type else kind, name)
        is_plain = type(member) in (*_PLAIN_MEMBERS, _FIELD) or not hasattr(type(member), "__get__")
        is_plain &= kind is type or has_plain_lookup(kind)
        if not (is_plain or kind in NUMBER_TYPES or kind in (np.ndarray, np.ufunc)):
            unsupported(f"`.{name}` of a `{kind.__name__}`")
        return self.part(x, name)

    def function(self, *results: Any) -> tuple[Any, Callable[..., Any]]:
        """A key for it, and the function. That gives a tuple for each list of sources, or None."""
        tuples = "".join(f"({''.join(each + ', ' for each in own)}), " for own in results)
        body = "\n  ".join([*self._lines, f"return {tuples}"])
        text = f"def read({', '.join(self._parameters)}):\n try:\n  {body}\n except Exception: pass"
        read = self.defined(text)
        return (text, *self._objects), np.errstate(all="ignore")(read) if self.can_warn else read

    def defined(self, text: str) -> Callable[..., Any]:
        """The text holds only names that are made here, and attributes from the user's syntax."""
        code = next(each for each in _compiled(text).co_consts if type(each) is types.CodeType)
        return types.FunctionType(code, {x.source: x.value for x in self._objects.values()})


@functools.lru_cache(maxsize=1024)
def _compiled(text: str) -> types.CodeType:
    return compile(text, "<topi.jit>", "exec")
