"""What a region reads from Python's objects, and what it assumes of them.

Tracing a region looks up globals, attributes and items, and computes with plain numbers. Each such
step is written down as a line of Python, and so is each fact that the trace relied on. The lines
become the start of the region's *guard function*. None of them runs code of the user's or has an
effect, so a guard that fails has changed nothing.
"""

import abc
import dataclasses
import inspect
import operator
import types
from collections.abc import Callable
from typing import Generic, TypeGuard, TypeVar

import numpy as np

from ..errors import unsupported

NUMBER_TYPES = frozenset(
    [bool, int, float, complex, *(np.dtype(code).type for code in "?bBhHiIlLqQefdFD")]
)

# Their attributes are found with no code of the user's.
_PLAIN_LOOKUPS = {
    kind.__getattribute__
    for kind in (object, tuple, list, dict, types.SimpleNamespace, types.UnionType)
}
_PLAIN_DESCRIPTORS = (
    types.FunctionType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    staticmethod,
    classmethod,
    type(inspect.Traceback.lineno),  # A named tuple's field.
)
_FROM_CLASS_STATEMENT = 1 << 9  # Among a type's flags.
_MOST_ITEMS = 32  # Of a sequence that is taken apart. Each costs a line.

T = TypeVar("T")


@dataclasses.dataclass(eq=False)
class Known(Generic[T]):
    """An object that exists before the region's loops run. `source` is its name in the guard."""

    value: T
    source: str
    is_constant: bool = False


def is_number(x: object) -> TypeGuard[Known]:
    return isinstance(x, Known) and type(x.value) in NUMBER_TYPES


def is_plain_dtype(dtype: np.dtype) -> bool:
    """Whether kernels can read it. Only topi's own maths computes with bfloat16."""
    is_number = dtype.type in NUMBER_TYPES or dtype.name == "bfloat16"
    return is_number and dtype.isnative and dtype.metadata is None


def is_integer(x: object) -> TypeGuard[Known]:
    return is_number(x) and type(x.value) is not bool and isinstance(x.value, int | np.integer)


def member_of(kind: type, name: str) -> object:
    return next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), None)


def has_plain_lookup(kind: type) -> bool:
    return kind.__getattribute__ in _PLAIN_LOOKUPS and not hasattr(kind, "__getattr__")


def is_plain_class(kind: type) -> bool:
    """Whether it and its bases are from `class` statements, and leave attributes to Python."""
    are_written = all(each.__flags__ & _FROM_CLASS_STATEMENT for each in kind.__mro__[:-1])
    has_own_state = kind.__new__ is object.__new__ and kind is not object
    return (
        type(kind) in (type, abc.ABCMeta)
        and are_written
        and has_own_state
        and has_plain_lookup(kind)
    )


def storage_of(x: Known) -> Known:
    """What holds its attributes. Two instances may have one `__dict__`."""
    has_dict = type(x.value).__dictoffset__ and not isinstance(x.value, type)
    return Known(vars(x.value), f"{x.source}.__dict__") if has_dict else x


def _is_sequence(kind: type) -> bool:
    """A list or a tuple, named or not."""
    names = "__getitem__", "__iter__", "__len__"
    return kind is list or all(getattr(kind, name, 0) is getattr(tuple, name) for name in names)


class ObjectGuards:
    def __init__(self) -> None:
        self.lines: dict[str, None] = {}
        self.constants: dict[object, Known] = {}
        self.can_warn = False  # NumPy's scalars may, as by dividing by zero.
        self.arrays_looked_at: dict[Known, None] = {}  # Lines read some of their elements.
        self._computed: dict[str, Known] = {}
        self._spelled: dict[str, str] = {}

    def constant(self, value: T) -> Known[T]:
        by_value = type(value) in NUMBER_TYPES or type(value) is str
        key = type(value), repr(value) if by_value else id(value)
        is_literal = value is None or (
            isinstance(value, int) and key[0] is int and 0 <= value < 1 << 63
        )
        source = repr(value) if is_literal else f"k{len(self.constants)}"
        return self.constants.setdefault(key, Known(value, source, True))

    def computed(self, template: str, value: T, *operands: Known) -> Known[T]:
        """A line that gives `value`. The template has a `{}` for each operand."""
        text = template.format(*(each.source for each in operands))
        if text not in self._computed:
            self._computed[text] = known = Known(value, f"v{len(self._computed)}")
            self._spelled[known.source] = template.format(*map(self.spelled, operands))[-200:]
            self.lines[f"{known.source} = {text}"] = None
        return self._computed[text]

    def given(self, value: object, source: str) -> Known:
        """A parameter of the guard function."""
        return self._computed.setdefault(source, Known(value, source))

    def forget_values(self) -> None:
        """A trace has cycles, which would keep the program's objects alive until a collection."""
        for known in self._computed.values():
            known.value = None

    def spelled(self, x: Known) -> str:
        """In terms of the region's variables, so that it is the same in every trace."""
        return self._spelled.get(x.source, x.source)

    def applied(self, template: str, function: Callable[..., object], *operands: Known) -> Known:
        """A pure function of values whose types are guarded."""
        with np.errstate(all="raise", under="ignore"):
            value = function(*(each.value for each in operands))
        if all(each.is_constant for each in operands):
            return self.constant(value)
        self.can_warn |= any(
            isinstance(x, np.generic) for x in (value, *(x.value for x in operands))
        )
        return self.computed(template, value, *operands)

    def called(self, function: Callable[..., object], *operands: Known) -> Known:
        template = f"{self.constant(function).source}({', '.join(['{}'] * len(operands))})"
        return self.applied(template, function, *operands)

    def require(self, condition: str) -> None:
        self.lines[f"if not ({condition}): raise Miss"] = None

    def require_same_registrations(self) -> None:
        """That no class has since been registered with an abstract one."""
        self.require(f"{self.constant(abc.get_cache_token).source}() == {abc.get_cache_token()}")

    def require_plain_store(self, kind: type, name: str) -> None:
        """That assigning such an attribute of an instance runs no code, and cannot fail."""
        if kind is types.SimpleNamespace and name[:2] != "__":
            return
        member = member_of(kind, name)
        is_slot = isinstance(member, types.MemberDescriptorType)
        has_hooks = hasattr(type(member), "__get__") or hasattr(type(member), "__set__")
        is_plain = kind.__setattr__ is object.__setattr__ and kind.__flags__ & _FROM_CLASS_STATEMENT
        if not (is_plain and (is_slot or (kind.__dictoffset__ and not has_hooks))):
            unsupported(f"a write to `.{name}` of a `{kind.__name__}`")
        own = self.constant(kind).source
        self.require(f"{own}.__setattr__ is object.__setattr__")
        self.require(
            f"type(getattr({own}, {name!r}, None)) is {self.constant(type(member)).source}"
        )

    def kind(self, x: Known) -> type:
        """Its type, which is then guarded."""
        if not x.is_constant:
            self.require(f"type({x.source}) is {self.constant(type(x.value)).source}")
        return type(x.value)

    def same(self, x: Known[T]) -> T:
        """The object itself, which is then guarded, and kept alive."""
        if not x.is_constant:
            self.require(f"{x.source} is {self.constant(x.value).source}")
        return x.value

    def same_code(
        self, function: Known, original_of: Callable[[types.CodeType], types.CodeType]
    ) -> types.CodeType:
        """A function's own code, which is then guarded. It may have other code in its place."""
        code = self.field(function, "__code__")
        now, find, own = map(self.constant, (code.value, original_of, original_of(code.value)))
        self.require(
            f"{code.source} is {now.source} or {find.source}({code.source}) is {own.source}"
        )
        return own.value  # type: ignore[return-value]

    def fixed(self, x: Known) -> object:
        """The value of an option, such as an axis or a dtype, which is then guarded."""
        kind = self.kind(x)
        if kind in (type, abc.ABCMeta) or x.value is None or x.value is ... or x.is_constant:
            return self.same(x)
        if not (kind in NUMBER_TYPES or kind is str or isinstance(x.value, np.dtype)):
            unsupported(f"an argument of type `{kind.__name__}`")
        is_ordinary = type(x.value) is float and abs(x.value) > 0
        if isinstance(x.value, float | complex | np.inexact) and not is_ordinary:
            # Zeros differ, and NaNs do not.
            self.require(f"repr({x.source}) == {self.constant(repr(x.value)).source}")
        else:
            self.require(f"{x.source} == {self.constant(x.value).source}")
        return x.value

    def is_among(self, x: Known, numbers: tuple[float, ...]) -> bool:
        """Of a number. Only the answer is guarded, with its type."""
        self.kind(x)
        if not x.is_constant:
            self.require(f"{x.source} {'in' if x.value in numbers else 'not in'} {numbers}")
        return x.value in numbers

    def truth(self, x: object) -> bool:
        if not isinstance(x, Known) or not (is_number(x) or type(x.value) in (str, type(None))):
            unsupported("a branch on an array")
        self.kind(x)
        if not x.is_constant:
            self.require("not " * (not x.value) + x.source)
        return bool(x.value)

    def opened(self, x: object) -> object:
        """A slice or a short sequence as one of `Known` parts. Anything else stays as it is."""
        if not isinstance(x, Known):
            return x
        if type(x.value) is slice and self.kind(x):
            return slice(*(self.field(x, name) for name in ("start", "stop", "step")))
        if not _is_sequence(type(x.value)) or len(x.value) > _MOST_ITEMS:
            return x
        container = list if self.kind(x) is list else tuple
        if not x.is_constant:
            self.require(f"len({x.source}) == {len(x.value)}")
        return container(self.item(x, self.constant(k)) for k in range(len(x.value)))

    def field(self, x: Known, name: str) -> Known:
        """An attribute that Python finds with no code of the user's."""
        return self.computed(
            f"({{}}).{name}" if x.source.isdigit() else f"{{}}.{name}", getattr(x.value, name), x
        )

    def item(self, x: Known, key: object) -> Known:
        kind = self.kind(x)
        is_key = isinstance(key, Known) and (is_integer(key) or type(key.value) is str)
        if not (is_key and isinstance(key, Known) and (kind is dict or _is_sequence(kind))):
            unsupported(f"a subscript of a `{kind.__name__}`")
        self.kind(key)
        if x.is_constant and key.is_constant and kind is tuple:
            return self.constant(x.value[key.value])
        return self.computed("{}[{}]", operator.getitem(x.value, key.value), x, key)

    def attribute(self, x: Known, name: str) -> Known:
        kind = self.kind(x)
        if kind is types.ModuleType:  # Its `__getattr__` may import or warn.
            return self.computed(f"{{}}.__dict__[{name!r}]", vars(x.value)[name], x)
        member = member_of(self.same(x) if kind is type else kind, name)
        is_plain = type(member) in _PLAIN_DESCRIPTORS or not hasattr(type(member), "__get__")
        is_plain &= kind is type or has_plain_lookup(kind)
        if not (is_plain or kind in NUMBER_TYPES or kind in (np.ndarray, np.ufunc)):
            unsupported(f"`.{name}` of a `{kind.__name__}`")
        return self.field(x, name)

    def global_name(self, scope: Known[dict[str, object]], name: str) -> Known:
        """Or a builtin."""
        if name not in scope.value:
            self.require(f"{name!r} not in {scope.source}")
            scope = self.computed("{}['__builtins__']", scope.value["__builtins__"], scope)  # type: ignore[arg-type]
            if self.kind(scope) is types.ModuleType:  # As in `__main__`.
                return self.attribute(scope, name)
        return self.computed(f"{{}}[{name!r}]", scope.value[name], scope)
