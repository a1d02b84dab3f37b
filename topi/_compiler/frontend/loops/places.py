"""Globals, attributes and the variables of closures.

No Python runs while a compiled loop does, so the guard function can read each once. One that the
loop assigns is a *cell*: it lives in the frame, and is written back when the run ends.
"""

import builtins
import types
from collections.abc import Callable

from ...errors import unsupported
from ...guards import generators
from ...guards.objects import Known, member_of, storage_of
from . import instances, kinds
from .boxing import as_varying, canonical, from_known
from .kinds import Instance, Static
from .unit import Scope
from .values import Typed, by_cases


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
    unit = scope.unit
    at_risk = unit.used if ("assigned", name) in scope.guesses.facts else unit.assigned
    if name in unit.own_globals and name in at_risk and type(owner.value) is not types.CellType:
        if storage_of(owner).value is unit.globals.value:
            scope.guesses.learn(("shared", name))
        else:
            objects.require(f"{storage_of(owner).source} is not {unit.globals.source}")
    if ("assigned", name) in scope.guesses.facts and owner not in others:
        for other in others:
            if storage_of(owner).value is storage_of(other).value:
                unsupported("objects that share their attributes")
            objects.require(f"{storage_of(owner).source} is not {storage_of(other).source}")
    others[owner] = None
    return owner


def _find(scope: Scope, owner: Known, name: str) -> Known:
    objects = scope.objects
    if type(owner.value) is dict:
        return looked_up(objects.global_name, owner, name)
    is_plain = type(owner.value) is types.CellType or generators.is_numpys(owner.value)
    return looked_up(objects.field if is_plain else objects.attribute, owner, name)


def _varying(scope: Scope, owner: Known, name: str) -> Typed | None:
    """The owner, if the loop also changes that attribute of objects that it cannot tell from it."""
    if ("varies", name) not in scope.guesses.facts or type(owner.value) is types.CellType:
        return None
    own = as_varying(scope, Typed(Static(owner))) if type(owner.value) is not dict else None
    if own and isinstance(own.kind, Instance):
        return own
    names = vars(owner.value) if isinstance(owner.value, types.ModuleType) else owner.value
    if type(names) is dict and name in names:
        unsupported(f"`{name}` as both a global and an attribute that changes")
    return None


def read(scope: Scope, owner: Known, name: str) -> Typed:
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


def _require_own_attribute(scope: Scope, owner: Known, name: str) -> None:
    """That assigning it runs no code, and adds no attribute."""
    scope.objects.require_plain_store(kind := type(owner.value), name)
    if hasattr(kind, name) and type(member_of(kind, name)) is not types.MemberDescriptorType:
        if name not in vars(owner.value):
            unsupported(f"the first write to `.{name}`")
        scope.objects.require(f"{name!r} in {owner.source}.__dict__")


def write(scope: Scope, owner: Known, name: str, value: Typed) -> None:
    if varying := _varying(scope, owner, name):
        instances.write(scope, varying, name, value)
        return
    key = (owner := _owner(scope, owner, name)), name
    if type(owner.value) not in (dict, types.CellType, types.SimpleNamespace):
        _require_own_attribute(scope, owner, name)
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
    every = [storage_of(owner) for owner in (*owners, *unit.tables)]
    own = [x for x in every if type(x.value) in kinds.DICTS] + [
        unit.globals,
        objects.constant(vars(builtins)),
    ]
    return objects.computed(f"({'{}, ' * len(own)})", None, *own)
