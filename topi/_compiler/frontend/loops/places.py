"""Globals, attributes and the variables of closures.

No Python runs while a compiled loop does, so the guard function can read each once. One that the
loop assigns is a *cell*: it lives in the frame, and is written back when the run ends.
"""

import builtins
import types
from collections.abc import Callable

from ...errors import unsupported
from ...guards import generators
from ...guards.objects import FROM_CLASS_STATEMENT, Known, member_of
from . import instances, kinds
from .boxing import as_varying, canonical, from_known
from .kinds import Instance, Static
from .unit import Scope
from .values import Value, by_cases


def looked_up(find: Callable[..., Known], *arguments: object) -> Known:
    try:
        return find(*arguments)
    except (AttributeError, LookupError, ValueError):
        unsupported("a name that has no value")


def _storage(x: Known) -> Known:
    """Two instances may have one `__dict__`."""
    has_dict = type(x.value).__dictoffset__ and not isinstance(x.value, type)
    return Known(vars(x.value), f"{x.source}.__dict__") if has_dict else x


def _owner(scope: Scope, owner: Known, name: str) -> Known:
    """Each is told apart from the others of which a name that is assigned is looked up."""
    objects = scope.objects
    if objects.kind(owner) is types.ModuleType:
        owner = objects.field(owner, "__dict__")
    owner, others = canonical(scope, owner), scope.unit.owners.setdefault(name, {})
    if ("assigned", name) in scope.guesses.facts and owner not in others:
        for other in others:
            if _storage(owner).value is _storage(other).value:
                unsupported("objects that share their attributes")
            objects.require(f"{_storage(owner).source} is not {_storage(other).source}")
    others[owner] = None
    return owner


def _find(scope: Scope, owner: Known, name: str) -> Known:
    objects = scope.objects
    if type(owner.value) is dict:
        return looked_up(objects.global_name, owner, name)
    is_plain = type(owner.value) is types.CellType or generators.is_numpys(owner.value)
    return looked_up(objects.field if is_plain else objects.attribute, owner, name)


def _varying(scope: Scope, owner: Known, name: str) -> Value | None:
    """The owner, if the loop also changes that attribute of objects that it cannot tell from it."""
    if ("varies", name) not in scope.guesses.facts or type(owner.value) is types.CellType:
        return None
    own = as_varying(scope, Value(Static(owner))) if type(owner.value) is not dict else None
    if own and isinstance(own.kind, Instance):
        return own
    names = vars(owner.value) if isinstance(owner.value, types.ModuleType) else owner.value
    if type(names) is dict and name in names:
        unsupported(f"`{name}` as both a global and an attribute that changes")
    return None


def read(scope: Scope, owner: Known, name: str) -> Value:
    """`owner` is an object, a cell, or a module's dict."""
    is_lazy = type(owner.value) is types.ModuleType and name not in vars(owner.value)
    if is_lazy:
        unsupported(f"`.{name}` of a module")
    if varying := _varying(scope, owner, name):
        return instances.read(scope, varying, name)
    key = (owner := _owner(scope, owner, name)), name
    value = from_known(scope, first := _find(scope, owner, name))
    scope.weight += 1
    if key not in scope.guesses.facts:
        return value
    scope.unit.cells[key] = owner, name, first
    return scope.unit.home(key, value.kind).read(scope)


def _require_plain_store(scope: Scope, owner: Known, name: str) -> None:
    """Of an instance: that assigning runs no code, and adds no attribute."""
    objects, kind = scope.objects, type(owner.value)
    member = member_of(kind, name)
    is_slot = isinstance(member, types.MemberDescriptorType)
    is_plain = kind.__setattr__ is object.__setattr__ and kind.__flags__ & FROM_CLASS_STATEMENT
    if not is_plain or not (
        is_slot
        or (
            kind.__dictoffset__
            and not hasattr(type(member), "__get__")
            and not hasattr(type(member), "__set__")
        )
    ):
        unsupported(f"a write to `.{name}` of a `{kind.__name__}`")
    own = objects.constant(kind).source
    objects.require(f"{own}.__setattr__ is object.__setattr__")
    objects.require(
        f"type(getattr({own}, {name!r}, None)) is {objects.constant(type(member)).source}"
    )
    if not is_slot and hasattr(kind, name):
        if name not in vars(owner.value):
            unsupported(f"the first write to `.{name}`")
        objects.require(f"{name!r} in {owner.source}.__dict__")


def write(scope: Scope, owner: Known, name: str, value: Value) -> None:
    if varying := _varying(scope, owner, name):
        instances.write(scope, varying, name, value)
        return
    key = (owner := _owner(scope, owner, name)), name
    if type(owner.value) not in (dict, types.CellType, types.SimpleNamespace):
        _require_plain_store(scope, owner, name)
    if type(owner.value) is dict and name not in owner.value:
        unsupported("a name that has no value")
    scope.guesses.learn(("assigned", name))
    scope.guesses.learn(key)
    read(scope, owner, name)
    value = by_cases(scope.code, lambda own: own, value)
    scope.unit.home(key, value.kind).write(scope, value)


def storages(scope: Scope) -> Known:
    """A tuple of all the dicts that the guards read, and that cells are written back to."""
    objects, unit = scope.objects, scope.unit
    owners = {owner: None for own in unit.owners.values() for owner in own}
    every = [_storage(owner) for owner in (*owners, *unit.tables)]
    own = [x for x in every if type(x.value) in kinds.DICTS] + [objects.constant(vars(builtins))]
    return objects.computed(f"({'{}, ' * len(own)})", None, *own)
