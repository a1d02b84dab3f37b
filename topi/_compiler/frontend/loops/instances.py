"""The attributes of objects that vary from turn to turn, such as the particles of a list."""

import types

from ...errors import unsupported
from ...guards.object_layout import METHODS_FUNCTION
from ...guards.objects import Known, member_of
from ...ir.flow import Scalar, negated
from . import boxing, references
from .kinds import Instance, Origins
from .unit import Scope
from .values import Typed


def _class_of(x: Typed) -> type:
    assert isinstance(x.kind, Instance)
    return x.kind.container


def member(scope: Scope, x: Typed, name: str) -> Known | None:
    """The method or the property of that name, which is then guarded."""
    found, objects = member_of(_class_of(x), name), scope.objects
    if type(found) not in (types.FunctionType, property):
        return None
    objects.same(objects.field(objects.constant(_class_of(x)), name))
    return objects.constant(found)


def _look_up(scope: Scope, x: Typed, name: str) -> Scalar:
    """A new reference."""
    found = scope.consult("PyObject_GetAttr", x.words[0], scope.object(name))
    scope.code.check(negated(found.equals(0)))
    return found


def method(scope: Scope, x: Typed, name: str) -> Known:
    """The function of its class, if no attribute of its own hides that."""
    if not (function := member(scope, x, name)) or isinstance(function.value, property):
        unsupported(f"a call of `.{name}`")
    code, found, is_it = scope.code, _look_up(scope, x, name), scope.code.local("bool", False)
    with code.when(references.has_type(scope, found, types.MethodType)):
        inner, owner = (code.load("int64", found, METHODS_FUNCTION + 8 * k) for k in range(2))
        is_it.set(inner.equals(scope.object(function.value)) & owner.equals(x.words[0]))
    references.release(scope, found)
    code.check(is_it.get())
    return function


def _held(scope: Scope, x: Typed, name: str) -> Scalar:
    """It is borrowed."""
    is_held = negated(references.count_of(scope, found := _look_up(scope, x, name)).equals(1))
    references.release(scope, found)
    scope.code.check(is_held)
    return found


def _origins(scope: Scope, x: Typed, name: str) -> Origins:
    kind, guesses = _class_of(x), scope.guesses
    found = member_of(kind, name)
    if hasattr(type(found), "__get__") and type(found) is not types.MemberDescriptorType:
        unsupported(f"`.{name}` of a `{kind.__name__}`")
    if ("assigned", name) in guesses.facts:  # One of them may be an object that the guards read.
        guesses.learn(("varies", name))
    samples = [getattr(each, name, ...) for each in guesses.instances.get(kind, {}).values()]
    return guesses.sample_items(f"{id(kind)}.{name}", samples)


def read(scope: Scope, x: Typed, name: str) -> Typed:
    origins = _origins(scope, x, name)
    scope.weight += 1
    return boxing.item_from(scope, _held(scope, x, name), origins)


def write(scope: Scope, x: Typed, name: str, value: Typed) -> None:
    """Of an attribute that the object has already."""
    kind, objects = _class_of(x), scope.objects
    found, own = member_of(kind, name), objects.constant(kind).source
    if kind.__setattr__ is not object.__setattr__:
        unsupported(f"a write to `.{name}` of a `{kind.__name__}`")
    objects.require(f"{own}.__setattr__ is object.__setattr__")
    objects.require(
        f"getattr({own}, {name!r}, ...) is {objects.constant(getattr(kind, name, ...)).source}"
    )
    scope.guesses.learn(("varies", name))
    value = boxing.admitted(scope, _origins(scope, x, name), value)
    old = _held(scope, x, name)
    if hasattr(kind, name) and type(found) is not types.MemberDescriptorType:
        scope.code.check(negated(old.equals(scope.object(found))))  # It may be the class's.
    with boxing.unless_overwritten(scope, old, value):
        scope.change(
            "put_attribute", x.words[0], scope.object(name), boxing.new_item(scope, value), old
        )
