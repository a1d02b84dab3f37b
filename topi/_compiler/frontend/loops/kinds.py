"""What is known of a value when a loop is compiled, and the scalars that hold the rest."""

import array
import ast
import collections
import dataclasses
import functools
from collections.abc import Hashable, Iterator
from typing import Literal

import numpy as np

from ...errors import unsupported
from ...guards.objects import Known
from ...ir.frame import ArrayWords

PYTHON_TYPES = {"bool": bool, "int64": int, "float64": float, "complex128": complex}
ELEMENTS = (
    *("bool", "float32", "float64", "complex128"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)

_MOST_ALTERNATIVES = 6

# Where a container may come from: the places that make one, and the ways to one of Python's.
Origins = frozenset[Hashable]

# The variables that a lambda or a generator has copied, each with the key of its context. Python's
# would see a later value, so none may be assigned while it lives.
Watched = frozenset[tuple[Hashable, str]]


@dataclasses.dataclass(frozen=True)
class Numeric:
    """One that may be `either` has a last word that says whether it is NumPy's."""

    element: str
    flavour: Literal["python", "numpy", "either"]

    @property
    def types(self) -> list[type]:
        own = [] if self.flavour == "numpy" else [PYTHON_TYPES[self.element]]
        return own + [np.dtype(self.element).type] * (self.flavour != "python")


@dataclasses.dataclass(frozen=True)
class Array:
    """Its words are `ArrayWords`. An extent is None unless it is small, and always the same."""

    element: str
    extents: tuple[int | None, ...]
    is_dense: bool  # Along its last axis.
    hints: tuple[int, ...] = dataclasses.field(compare=False)  # Its likely extents.


@dataclasses.dataclass(frozen=True)
class Items:
    """Python's own list or long tuple. Its items are like those seen at any of its `origins`."""

    container: type
    origins: Origins


@dataclasses.dataclass(frozen=True)
class Collection:
    """Python's own dict, set or deque, or one of their views. A dict's items are its keys."""

    container: type
    origins: Origins

    @property
    def values(self) -> Origins:
        return frozenset((origin, "values") for origin in self.origins)


@dataclasses.dataclass(frozen=True)
class Instance:
    """One of many objects of a plain class. Its attributes are looked up on each use."""

    container: type


@dataclasses.dataclass(frozen=True)
class Text:
    """A `str`, `bytes` or `bytearray`. Its words are the object and its length."""

    container: type


@dataclasses.dataclass(frozen=True)
class Packed:
    """An `array.array`. Its words are the object, its length, and the address of its items."""

    typecode: str


@dataclasses.dataclass(frozen=True)
class Character:
    """A `str` of one, as its code point."""


@dataclasses.dataclass(frozen=True)
class Span:
    """A `slice` with no step. Its words are those of its two ends, which are numbers."""

    ends: "Record"


@dataclasses.dataclass(frozen=True)
class Range:
    """Its words are its start, its stop and its step."""


@dataclasses.dataclass(frozen=True)
class Closure:
    """A lambda that Python never sees. Its words are those of the variables that it captures."""

    node: ast.Lambda
    names: tuple[str, ...]
    captured: "Record"
    owner: Hashable  # The key of its context.
    watched: "Watched"


@dataclasses.dataclass(frozen=True)
class Generator:
    """One that Python never sees. Its word is the address of its state, in the arena."""

    key: Hashable  # Of the procedure that resumes it.
    watched: "Watched"


@dataclasses.dataclass(frozen=True)
class Record:
    """A tuple. Its words are those of its parts, and then Python's object, or else 0."""

    parts: tuple["Kind", ...]


@dataclasses.dataclass(frozen=True)
class Static:
    """An object that the guard function finds, such as a function, a module, `self` or None."""

    known: Known


@dataclasses.dataclass(frozen=True)
class Unbound:
    pass


@dataclasses.dataclass(frozen=True)
class Union:
    """Its words are the number of an alternative, and then the words of each."""

    alternatives: tuple["Kind", ...]


Kind = (
    Numeric
    | Array
    | Items
    | Collection
    | Instance
    | Text
    | Packed
    | Character
    | Span
    | Range
    | Closure
    | Generator
    | Record
    | Static
    | Unbound
    | Union
)

DICTS = dict, collections.defaultdict, collections.Counter
SETS = set, frozenset
COLLECTIONS = *DICTS, *SETS, collections.deque

INT, FLOAT, BOOL, COMPLEX = (
    Numeric(x, "python") for x in ("int64", "float64", "bool", "complex128")
)

NUMBERS = {kind: Numeric(element, "python") for element, kind in PYTHON_TYPES.items()}
NUMBERS |= {np.dtype(element).type: Numeric(element, "numpy") for element in ELEMENTS}


def parts_of(element: str) -> list[str]:
    return ["float64"] * 2 if element == "complex128" else [element]


@functools.lru_cache(maxsize=1024)
def _array_elements(rank: int) -> list[str]:
    return ["int64"] * (ArrayWords.EXTENTS + 2 * rank)


def elements_of(kind: Kind) -> list[str]:
    """Of its words."""
    match kind:
        case Numeric(element, flavour):
            return parts_of(element) + ["bool"] * (flavour == "either")
        case Array(extents=extents):
            return _array_elements(len(extents))
        case Record(parts):
            return [*(element for part in parts for element in elements_of(part)), "int64"]
        case Span(ends) | Closure(captured=ends):
            return elements_of(ends)
        case Union(alternatives):
            return ["int64", *(element for each in alternatives for element in elements_of(each))]
    return ["int64"] * {Static: 0, Unbound: 0, Text: 2, Range: 3, Packed: 3}.get(type(kind), 1)


def family_of(kind: Kind) -> Hashable:
    """Kinds of one family share their words, so they need no union."""
    match kind:
        case Numeric(element):
            return element
        case Array(element, extents):
            return element, len(extents)
        case Items(container) | Collection(container):
            return type(kind), container
        case Record(parts):
            return len(parts)
    return kind


def alternatives_of(kind: Kind) -> tuple[Kind, ...]:
    return kind.alternatives if isinstance(kind, Union) else (kind,)


def _joined_in_family(a: Kind, b: Kind) -> Kind:
    match a, b:
        case Numeric(element, flavour), Numeric() if flavour != b.flavour:
            return Numeric(element, "either")
        case Array() as a, Array() as b:
            extents = tuple(
                n if n == m else None for n, m in zip(a.extents, b.extents, strict=True)
            )
            return Array(
                a.element, extents, a.is_dense and b.is_dense, tuple(map(max, a.hints, b.hints))
            )
        case (Items() | Collection()) as a, (Items() | Collection()) as b:
            return type(a)(a.container, a.origins | b.origins)
        case Record() as a, Record() as b:
            return Record(tuple(map(joined, a.parts, b.parts)))
    return a


def joined(a: Kind | None, b: Kind) -> Kind:
    """The narrowest kind that holds both. It is `a` itself, if that holds `b`."""
    if a is None or a == b:
        return a or b
    families = {family_of(each): each for each in alternatives_of(a)}
    for each in alternatives_of(b):
        family = family_of(each)
        families[family] = _joined_in_family(families.get(family, each), each)
    if len(families) > _MOST_ALTERNATIVES or max(map(_depth, families.values())) > 4:
        unsupported("a variable of too many types")
    every = tuple(families.values())
    return Union(every) if every[1:] else every[0]


def _inner(kind: Kind) -> tuple[Kind, ...]:
    return kind.parts if isinstance(kind, Record) else getattr(kind, "alternatives", ())


def _depth(kind: Kind) -> int:
    """A tuple that is wrapped again on each turn would otherwise have no end."""
    return isinstance(kind, Record) + max(map(_depth, _inner(kind)), default=0)


def within(kind: Kind) -> Iterator[Kind]:
    """Itself, and its parts and alternatives at any depth."""
    yield kind
    for each in _inner(kind):
        yield from within(each)


def holds(kind: Kind, *classes: type) -> bool:
    return any(isinstance(each, classes) for each in within(kind))


def watched_by(kind: Kind) -> Watched:
    return Watched().union(*(x.watched for x in within(kind) if isinstance(x, Closure | Generator)))


def types_of(kind: Kind) -> list[type]:
    """Those that its value may have in Python. It is no union."""
    if isinstance(kind, Numeric):
        return kind.types
    if isinstance(kind, Static):
        return [type(kind.known.value)]
    if isinstance(kind, Items | Text | Collection | Instance):
        return [kind.container]
    own: dict[type, type] = {
        Array: np.ndarray,
        Character: str,
        Record: tuple,
        Span: slice,
        Range: range,
    }
    own |= {Packed: array.array}
    return [own[type(kind)]] if type(kind) in own else []
