"""What is known of a value when a loop is compiled, and the scalars that hold the rest."""

import dataclasses
import functools
from collections.abc import Hashable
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


@dataclasses.dataclass(frozen=True)
class Number:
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
class Text:
    """A `str`, `bytes` or `bytearray`. Its words are the object and its length."""

    container: type


@dataclasses.dataclass(frozen=True)
class Character:
    """A `str` of one, as its code point."""


@dataclasses.dataclass(frozen=True)
class Span:
    """A `slice` with no step. Its words are those of its two ends, which are numbers."""

    ends: "Record"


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


Kind = Number | Array | Items | Text | Character | Span | Record | Static | Unbound | Union

INT, FLOAT, BOOL, COMPLEX = (
    Number(x, "python") for x in ("int64", "float64", "bool", "complex128")
)

NUMBERS = {kind: Number(element, "python") for element, kind in PYTHON_TYPES.items()}
NUMBERS |= {np.dtype(element).type: Number(element, "numpy") for element in ELEMENTS}


def parts_of(element: str) -> list[str]:
    return ["float64"] * 2 if element == "complex128" else [element]


@functools.lru_cache(maxsize=1024)
def _array_elements(rank: int) -> list[str]:
    return ["int64"] * (ArrayWords.EXTENTS + 2 * rank)


def elements_of(kind: Kind) -> list[str]:
    """Of its words."""
    match kind:
        case Number(element, flavour):
            return parts_of(element) + ["bool"] * (flavour == "either")
        case Array(extents=extents):
            return _array_elements(len(extents))
        case Record(parts):
            return [*(element for part in parts for element in elements_of(part)), "int64"]
        case Span(ends):
            return elements_of(ends)
        case Union(alternatives):
            return ["int64", *(element for each in alternatives for element in elements_of(each))]
    return ["int64"] * {Items: 1, Character: 1, Text: 2}.get(type(kind), 0)


def family_of(kind: Kind) -> Hashable:
    """Kinds of one family share their words, so they need no union."""
    match kind:
        case Number(element):
            return element
        case Array(element, extents):
            return element, len(extents)
        case Items(container):
            return Items, container
        case Record(parts):
            return len(parts)
    return kind


def alternatives_of(kind: Kind) -> tuple[Kind, ...]:
    return kind.alternatives if isinstance(kind, Union) else (kind,)


def _joined_in_family(a: Kind, b: Kind) -> Kind:
    match a, b:
        case Number(element, flavour), Number() if flavour != b.flavour:
            return Number(element, "either")
        case Array() as a, Array() as b:
            extents = tuple(
                n if n == m else None for n, m in zip(a.extents, b.extents, strict=True)
            )
            return Array(
                a.element, extents, a.is_dense and b.is_dense, tuple(map(max, a.hints, b.hints))
            )
        case Items() as a, Items() as b:
            return Items(a.container, a.origins | b.origins)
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


def _depth(kind: Kind) -> int:
    """A tuple that is wrapped again on each turn would otherwise have no end."""
    parts = kind.parts if isinstance(kind, Record) else getattr(kind, "alternatives", ())
    return isinstance(kind, Record) + max(map(_depth, parts), default=0)


def is_lasting(kind: Kind) -> bool:
    """Whether it still means something under another guard function."""
    parts = kind.parts if isinstance(kind, Record) else getattr(kind, "alternatives", ())
    return not isinstance(kind, Static) and all(map(is_lasting, parts))
