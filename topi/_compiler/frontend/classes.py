"""Objects of the user's classes in a region: their attributes, constructors and operators."""

import ast
import dataclasses
import inspect
import types
from collections.abc import Callable

from ..errors import unsupported
from ..guards.objects import Known, is_number, is_plain_class, member_of
from .effects import Bound, Virtual
from .semantics import OPERATORS, Arguments, Callee, Keywords
from .trace import Trace, Traced, Tracer

# It takes a function or a method, and gives what inlines a call of that.
Inliner = Callable[[Traced], Callee]


def class_of(trace: Trace, x: Traced) -> type | None:
    """Of an object of a plain class."""
    if isinstance(x, Virtual):
        return x.kind
    is_plain = isinstance(x, Known) and is_plain_class(type(x.value))
    return trace.objects.kind(x) if is_plain and isinstance(x, Known) else None


def _member(trace: Trace, kind: type, name: str) -> Known | None:
    """As its class has it. That is then guarded, or else that there is none."""
    objects = trace.objects
    if (found := member_of(kind, name)) is None:
        objects.require(f"not hasattr({objects.constant(kind).source}, {name!r})")
        return None
    if type(found) in (types.FunctionType, property, types.MemberDescriptorType):
        objects.same(own := objects.field(objects.constant(kind), name))
        return objects.constant(own.value)
    return objects.attribute(objects.constant(kind), name)


def method(trace: Trace, x: Traced, name: str) -> Bound | None:
    """One that Python looks up in the class alone, as it does an operator's."""
    kind = class_of(trace, x)
    if not kind or member_of(kind, name) is getattr(object, name, None):
        return None
    found = _member(trace, kind, name)
    is_function = found and type(found.value) is types.FunctionType
    return Bound(found, x, name) if found and is_function else unsupported(f"this `{name}`")


def attribute(trace: Trace, x: Virtual, name: str, inlined: Inliner) -> Traced:
    found = _member(trace, x.kind, name)
    if found and type(found.value) is property:
        return inlined(trace.objects.constant(found.value.fget))([x], {})
    if name in x.fields:
        return held(x.fields[name])
    own = member_of(x.kind, name)
    if not found or type(own) is types.MemberDescriptorType:
        unsupported(f"`.{name}`, which has no value")
    return Bound(found, x, name) if type(own) is types.FunctionType else found


def held(value: Traced) -> Traced:
    """As an attribute gives it. Its object may be freed at once, so that nothing else has it."""
    if isinstance(value, Tracer):
        value.is_unnamed = True
    return value


def assign(trace: Trace, owner: Traced, name: str, value: Traced) -> None:
    if isinstance(owner, Virtual):
        trace.objects.require_plain_store(owner.kind, name)
        owner.fields[name] = value
    elif isinstance(owner, Known) and type(owner.value) is not dict:
        trace.effects.write(owner, name, value)
    else:
        unsupported(f"a write to `.{name}`")


def inherited(trace: Trace, start: Known, x: Traced, name: str) -> Bound:
    """`super().name`, in a method of the class `start`."""
    order = (class_of(trace, x) or unsupported("`super`")).__mro__
    later = order[order.index(trace.objects.same(start)) + 1 :]
    found = _member(trace, next(each for each in later if name in vars(each)), name)
    is_function = found and type(found.value) is types.FunctionType
    return Bound(found, x, "") if found and is_function else unsupported(f"`super().{name}`")


def _only_assigns_fields(kind: type, start: types.FunctionType) -> bool:
    """As the `__init__` of a simple dataclass does, which has no source."""
    if not dataclasses.is_dataclass(kind) or start.__code__.co_filename != "<string>":
        return False
    names = tuple(each.name for each in dataclasses.fields(kind))
    is_simple = start.__code__.co_names == names and not start.__code__.co_freevars
    return is_simple and list(inspect.signature(start).parameters)[1:] == list(names)


def constructor(trace: Trace, kind: type, inlined: Inliner) -> Callee:
    objects = trace.objects
    if member_of(kind, "__del__") or inspect.isabstract(kind):
        unsupported(f"a new `{kind.__name__}`")
    objects.require(f"{objects.constant(kind).source}.__new__ is object.__new__")

    def construct(args: Arguments, kwargs: Keywords) -> Traced:
        start = method(trace, made := Virtual(kind), "__init__")
        if not start:
            unsupported(f"a new `{kind.__name__}`")
        if _only_assigns_fields(kind, start.function.value):
            given = inspect.signature(start.function.value).bind(made, *args, **kwargs).arguments
            for each in dataclasses.fields(kind):
                assign(
                    trace, made, each.name, given.get(each.name) or unsupported("a field's default")
                )
        elif not trace.is_none(inlined(start)(args, kwargs)):
            unsupported("an `__init__` that returns something")
        return made

    return construct


def operator_call(
    trace: Trace, op: ast.AST, operands: Arguments, in_place: bool
) -> tuple[Bound, Arguments] | None:
    """None if no operand is an object of a plain class."""
    left, *right = classes = [class_of(trace, x) for x in operands]
    if not any(classes):
        return None
    sign, name = OPERATORS.get(type(op)) or unsupported("this operator")
    if isinstance(op, ast.cmpop) or (
        left and right and right[0] not in (None, left) and issubclass(right[0], left)
    ):  # type: ignore[arg-type]
        unsupported(f"`{sign}` of these objects")
    first, *rest = operands
    if left:
        found = (
            in_place and method(trace, first, f"__i{name}__") or method(trace, first, f"__{name}__")
        )
    else:  # NumPy's numbers and arrays have their own ways with an unknown object.
        is_pythons = is_number(first) and trace.objects.kind(first) in (int, float, complex, bool)
        found, rest = method(trace, rest[0], f"__r{name}__") if is_pythons else None, [first]
    return found or unsupported(f"`{sign}` of these objects"), rest
