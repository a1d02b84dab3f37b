"""Globals, attributes and the variables of closures.

No Python runs while a compiled loop does, so the guard function can read each once. One that the
loop assigns is a *cell*: it lives in the frame, and is written back when the run ends.
"""

import types
from collections.abc import Callable

from ...errors import unsupported
from ...guards import generators
from ...guards.objects import Known, member_of
from .boxing import canonical, from_known
from .unit import Scope
from .values import Value, by_cases

_PLAIN_SETTERS = object.__setattr__, types.SimpleNamespace.__setattr__, types.CellType.__setattr__


def looked_up(find: Callable[..., Known], *arguments: object) -> Known:
    try:
        return find(*arguments)
    except (AttributeError, LookupError, ValueError):
        unsupported("a name that has no value")


def _owner(scope: Scope, owner: Known, name: str) -> Known:
    """Each is told apart from the others of which a name that is assigned is looked up."""
    objects = scope.objects
    if objects.kind(owner) is types.ModuleType:
        owner = objects.field(owner, "__dict__")
    owner, others = canonical(scope, owner), scope.unit.owners.setdefault(name, {})
    if ("assigned", name) in scope.guesses.facts and owner not in others:
        for other in others:
            objects.require(f"{owner.source} is not {other.source}")
    others[owner] = None
    return owner


def _find(scope: Scope, owner: Known, name: str) -> Known:
    objects = scope.objects
    if type(owner.value) is dict:
        return looked_up(objects.global_name, owner, name)
    is_plain = type(owner.value) is types.CellType or generators.is_numpys(owner.value)
    return looked_up(objects.field if is_plain else objects.attribute, owner, name)


def read(scope: Scope, owner: Known, name: str) -> Value:
    """`owner` is an object, a cell, or a module's dict."""
    is_lazy = type(owner.value) is types.ModuleType and name not in vars(owner.value)
    if is_lazy:
        unsupported(f"`.{name}` of a module")
    key = (owner := _owner(scope, owner, name)), name
    value = from_known(scope, first := _find(scope, owner, name))
    scope.weight += 1
    if key not in scope.guesses.facts:
        return value
    scope.unit.cells[key] = owner, name, first
    return scope.unit.home(key, value.kind).read(scope)


def write(scope: Scope, owner: Known, name: str, value: Value) -> None:
    key = (owner := _owner(scope, owner, name)), name
    kind = type(owner.value)
    member = member_of(kind, name)
    is_stored = isinstance(member, types.MemberDescriptorType) or not hasattr(
        type(member), "__set__"
    )
    is_plain = (
        kind.__setattr__ in _PLAIN_SETTERS and is_stored and kind.__flags__ & 1 << 9
    )  # A class statement's.
    if not (kind in (dict, types.CellType, types.SimpleNamespace) or is_plain):
        unsupported(f"a write to `.{name}` of a `{kind.__name__}`")
    if kind is dict and name not in owner.value:
        unsupported("a name that has no value")
    if (
        is_plain
        and member is not None
        and not isinstance(member, types.MemberDescriptorType)
        and not kind.__dictoffset__
    ):
        unsupported(f"a write to `.{name}`, which is read-only")
    scope.guesses.learn(("assigned", name))
    scope.guesses.learn(key)
    read(scope, owner, name)
    value = by_cases(scope.code, lambda own: own, value)
    scope.unit.home(key, value.kind).write(scope, value)
