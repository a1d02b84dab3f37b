"""What a region does to Python's objects. None of it happens until the region's passes have run.

An object that the region makes is *virtual*: it is only its fields, unless it outlives the region.
Writes to other objects' attributes, and to globals, are noted, and replayed at the end.
"""

import dataclasses
import types
from collections.abc import Mapping
from typing import NamedTuple

from ..errors import unsupported
from ..guards.objects import Known, ObjectGuards, storage_of

Traced = object


@dataclasses.dataclass(eq=False)
class Virtual:
    kind: type
    fields: dict[str, Traced] = dataclasses.field(default_factory=dict)


class Bound(NamedTuple):
    """A method of Python's, before it is called."""

    function: Known
    owner: Traced
    name: str  # It is empty if `getattr` would find another, as after `super()`.


class Effects:
    def __init__(self, objects: ObjectGuards) -> None:
        self._objects = objects
        self.writes: dict[tuple[Known, str], Traced] = {}  # An owner is an object or a dict.
        self._scope: Known | None = None
        self._variables: Mapping[str, Traced] = {}
        self._declared: frozenset[str] = frozenset()

    def declare(self, scope: Known, variables: Mapping[str, Traced], names: frozenset[str]) -> None:
        """Those of the region's own variables are globals, which its helpers may read."""
        self._scope, self._variables, self._declared = scope, variables, names

    @property
    def is_busy(self) -> bool:
        """Whether any name may have another value than it had."""
        return bool(self.writes or self._declared)

    def _are_one(self, a: Known, b: Known) -> bool:
        """Whether their attributes are."""
        if a is b:
            return True
        left, right = storage_of(a), storage_of(b)
        is_same = left.value is right.value
        self._objects.require(f"{left.source} is{' not' * (not is_same)} {right.source}")
        return is_same

    def _is_variable(self, owner: Known, name: str) -> bool:
        return bool(self._scope and name in self._declared and self._are_one(owner, self._scope))

    def _key(self, owner: Known, name: str) -> tuple[Known, str]:
        others = (other for other, own in self.writes if own == name)
        return next((other for other in others if self._are_one(owner, other)), owner), name

    def read(self, owner: Known, name: str) -> Traced | None:
        """None if it has the value that it had before the region."""
        if name in self._variables and self._is_variable(owner, name):
            return self._variables[name]
        return self.writes.get(self._key(owner, name))

    def write(self, owner: Known, name: str, value: Traced) -> None:
        if self._is_variable(owner, name):
            unsupported(f"a helper that assigns `{name}`")
        if self._objects.kind(owner) is types.ModuleType:
            owner = self._objects.field(owner, "__dict__")
        elif type(owner.value) is not dict:
            self._objects.require_plain_store(type(owner.value), name)
        self.writes[self._key(owner, name)] = value
