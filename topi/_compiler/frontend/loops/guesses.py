"""The kinds that a translation assumes. They come from samples, and widen until they hold."""

import array
import collections
import dataclasses
import functools
import itertools
from collections.abc import Hashable, Iterable

import numpy as np

from ...errors import unsupported
from ...guards import object_layout
from ...guards.objects import Known, ObjectGuards, is_plain_class
from . import kinds
from .kinds import (
    NUMBERS,
    Array,
    Character,
    Collection,
    Instance,
    Items,
    Kind,
    Origins,
    Range,
    Record,
    Static,
    Text,
    family_of,
    joined,
)

# A longer tuple stays Python's object, and a longer axis has an extent that may change.
MOST_PARTS, MOST_FIXED_EXTENT = 8, 8

NO_ITEMS = "an item that is no number, array, text or plain object"

_SAMPLED_ITEMS, _MOST_NESTING = 8, 5


def _nesting(origin: Hashable) -> int:
    return 1 + _nesting(origin[0]) if isinstance(origin, tuple) else 0


@dataclasses.dataclass
class Guesses:
    objects: ObjectGuards
    earlier: dict[Hashable, Kind]
    kinds: dict[Hashable, Kind] = dataclasses.field(default_factory=dict)
    facts: set[Hashable] = dataclasses.field(default_factory=set)
    identities: dict[int, Known] = dataclasses.field(default_factory=dict)
    instances: dict[type, dict[int, object]] = dataclasses.field(default_factory=dict)  # Samples.
    lengths: dict[Hashable, int] = dataclasses.field(default_factory=dict)  # Of samples.
    have_changed: bool = False

    def widen(self, key: Hashable, kind: Kind) -> Kind:
        old = self.kinds.get(key)
        self.kinds[key] = new = joined(old, kind)
        self.have_changed |= new != old and (old is not None or ("wanted", key) in self.facts)
        return new

    def found(self, keys: Iterable[Hashable]) -> Kind | None:
        """What holds the kinds of those keys. One that comes later calls for a new translation."""
        wanted = set(keys)
        self.facts.update(("wanted", key) for key in wanted)
        every = [kind for key, kind in self.kinds.items() if key in wanted]
        return functools.reduce(joined, every) if every else None

    def seen(self, key: Hashable, kind: Kind) -> Kind:
        """Of what Python passes. Another plan may have seen it with other extents or items."""
        if kinds.holds(kind, Static):  # That means nothing under another guard function.
            return kind
        key = key, family_of(kind)
        self.earlier[key] = joined(self.earlier.get(key), kind)
        return self.earlier[key]

    def learn(self, fact: Hashable) -> None:
        self.have_changed |= fact not in self.facts
        self.facts.add(fact)

    def items_of(self, origins: Origins) -> Kind:
        found = self.found((origin, "items") for origin in origins)
        return found or unsupported(NO_ITEMS)

    def add_item(self, origins: Origins, item: Kind) -> None:
        for origin in origins:
            self.widen((origin, "items"), item)

    def sample_items(self, origin: Hashable, samples: Iterable[object]) -> Origins:
        for each in samples:
            if found := self.kind_of(each, (origin, "item")):
                self.widen((origin, "items"), self.seen((origin, "items"), found))
        return frozenset([origin])

    def _of_collection(self, sample: Iterable[object], origin: Hashable) -> Kind:
        def ends(items: Iterable[object]) -> Iterable[object]:
            last = () if type(sample) in kinds.SETS else reversed(items)  # type: ignore[call-overload]
            return (x for own in (items, last) for x in itertools.islice(own, _SAMPLED_ITEMS // 2))

        if isinstance(sample, collections.defaultdict) and type(sample.default_factory) is type:
            self.facts.add(("factory", origin, sample.default_factory))
        if isinstance(sample, dict):
            self.sample_items((origin, "values"), ends(sample.values()))
        keys = sample.keys() if isinstance(sample, dict) else sample
        return Collection(type(sample), self.sample_items(origin, ends(keys)))

    def kind_of(self, sample: object, origin: Hashable) -> Kind | None:
        """None if only the guard function can deal with it."""
        kind = type(sample)
        if type(kind) is not type:  # Even comparing it could run the user's code.
            return self._of_instance(sample)
        if kind in NUMBERS:
            return NUMBERS[kind]
        if sample is None:
            return Static(self.objects.constant(None))
        if kind is np.ndarray and isinstance(sample, np.ndarray):
            if sample.dtype.type not in NUMBERS or not sample.ndim:
                return None
            extents = tuple(n if 0 < n <= MOST_FIXED_EXTENT else None for n in sample.shape)
            is_dense = sample.strides[-1] == sample.itemsize
            return Array(sample.dtype.name, extents, is_dense, sample.shape)
        if kind in (str, bytes, bytearray):
            return Character() if kind is str and len(sample) == 1 else Text(kind)  # type: ignore[arg-type]
        if kind is array.array and isinstance(sample, array.array):
            is_known = sample.typecode in "bBhHiIlqfd" and object_layout.has_plain_containers()
            return kinds.Packed(sample.typecode) if is_known else None
        if kind is range:
            return Range()
        if _nesting(origin) > _MOST_NESTING:
            return None
        if kind in kinds.COLLECTIONS and isinstance(sample, Iterable):
            is_known = object_layout.has_plain_containers()
            return self._of_collection(sample, origin) if is_known else None
        if kind not in (list, tuple) or not isinstance(sample, list | tuple):
            return self._of_instance(sample)
        if kind is tuple and len(sample) <= MOST_PARTS:
            own = [self.kind_of(each, (origin, k)) for k, each in enumerate(sample)]
            return Record(tuple(filter(None, own))) if all(own) else None
        self.lengths[origin] = len(sample)
        spread = *sample[:: len(sample) // _SAMPLED_ITEMS + 1], *sample[-1:]
        return Items(kind, self.sample_items(origin, spread))

    def _of_instance(self, sample: object) -> Kind | None:
        if not is_plain_class(kind := type(sample)):
            return None
        if len(samples := self.instances.setdefault(kind, {})) < 2 * _SAMPLED_ITEMS:
            samples[id(sample)] = sample
        return Instance(kind)
