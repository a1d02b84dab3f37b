"""What all the procedures of one compiled loop share: its frame, its guards, and its guesses.

Kinds are found by translating again until no guess has had to widen.
"""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ...errors import unsupported
from ...guards.objects import Known, ObjectGuards
from ...ir.flow import Code, Procedure, Region, Scalar, Word
from ...ir.frame import KEPT_OBJECTS, LOG_ENTRIES, Frame, Undo
from .kinds import (
    NUMBERS,
    Array,
    Character,
    Items,
    Kind,
    Origins,
    Record,
    Static,
    Text,
    elements_of,
    family_of,
    is_lasting,
    joined,
)
from .values import Value, words_as

# A longer tuple stays Python's object, and a longer axis has an extent that may change.
MOST_PARTS, MOST_FIXED_EXTENT = 8, 8

_SAMPLED_ITEMS = 8


@dataclasses.dataclass
class Guesses:
    objects: ObjectGuards
    earlier: dict[Hashable, Kind]
    kinds: dict[Hashable, Kind] = dataclasses.field(default_factory=dict)
    facts: set[Hashable] = dataclasses.field(default_factory=set)
    identities: dict[int, Known] = dataclasses.field(default_factory=dict)
    have_changed: bool = False

    def widen(self, key: Hashable, kind: Kind) -> Kind:
        old = self.kinds.get(key)
        self.kinds[key] = new = joined(old, kind)
        self.have_changed |= old is not None and new != old
        return new

    def seen(self, key: Hashable, kind: Kind) -> Kind:
        """Of what Python passes. Another plan may have seen it with other extents or items."""
        if not is_lasting(kind):
            return kind
        key = key, family_of(kind)
        self.earlier[key] = joined(self.earlier.get(key), kind)
        return self.earlier[key]

    def learn(self, fact: Hashable) -> None:
        self.have_changed |= fact not in self.facts
        self.facts.add(fact)

    def kind_of(self, sample: object, origin: Hashable) -> Kind | None:
        """None if only the guard function can deal with it."""
        kind = type(sample)
        if kind in NUMBERS:
            return NUMBERS[kind]
        if sample is None:
            return Static(self.objects.constant(None))
        if isinstance(sample, np.ndarray) and kind is np.ndarray:
            if sample.dtype.type not in NUMBERS or not sample.ndim:
                return None
            extents = tuple(n if 0 < n <= MOST_FIXED_EXTENT else None for n in sample.shape)
            return Array(
                sample.dtype.name, extents, sample.strides[-1] == sample.itemsize, sample.shape
            )
        if kind in (str, bytes, bytearray):
            return Character() if kind is str and len(sample) == 1 else Text(kind)  # type: ignore[arg-type]
        if (
            not isinstance(sample, list | tuple)
            or kind not in (list, tuple)
            or str(origin).count("(") > 8
        ):
            return None
        if kind is tuple and len(sample) <= MOST_PARTS:
            own = [self.kind_of(each, (origin, k)) for k, each in enumerate(sample)]
            return Record(tuple(filter(None, own))) if all(own) else None
        for each in (*sample[:: len(sample) // _SAMPLED_ITEMS + 1], *sample[-1:]):
            if found := self.kind_of(each, (origin, "item")):
                self.widen((origin, "items"), self.seen(origin, found))
        return Items(kind, frozenset([origin]))


class Home:
    """Words of the frame that hold a value for Python. The first says whether it was assigned."""

    def __init__(self, unit: "Unit", kind: Kind) -> None:
        self.kind, self.place = kind, unit.reserve(1 + len(elements_of(kind)))

    def read(self, scope: "Scope", region: Region = "frame") -> Value:
        elements = enumerate(elements_of(self.kind), self.place + 1)
        return Value(
            self.kind, tuple(scope.code.load(x, scope.frame, 8 * k, region) for k, x in elements)
        )

    def write(self, scope: "Scope", x: Value, is_effect: bool = True) -> None:
        code = scope.code
        words = [int(is_effect), *words_as(code, x, self.kind)]
        for k, (word, element) in enumerate(
            zip(words, ["int64", *elements_of(self.kind)], strict=True)
        ):
            if word is not None:
                store = scope.store if is_effect else code.store
                store(code.scalar(word, element), scope.frame, 8 * (self.place + k), "frame")


class Unit:
    """One translation. Its `constants` are addresses, objects, or the names of functions."""

    def __init__(self, guesses: Guesses, assigned: frozenset[str], used: frozenset[str]) -> None:
        """Of the variables that closures can see, the loop has `assigned` some and `used` more."""
        self.guesses, self.objects, self.assigned, self.used = (
            guesses,
            guesses.objects,
            assigned,
            used,
        )
        self.weight, self.has_loops = 0, False
        self.words: int = Frame.FIRST
        self.constants: dict[Hashable, tuple[int, object]] = {}  # Each with its place.
        self.inputs: dict[Known, Home] = {}  # The guard function passes these.
        self.references: dict[Known, int] = {}  # And these, of which only the address is needed.
        self.homes: dict[Hashable, Home] = {}
        self.cells: dict[
            Hashable, tuple[Known, str, Known]
        ] = {}  # An owner, a name, and its value.
        self.owners: dict[str, dict[Known, None]] = {}  # By the name that is looked up in them.
        self.procedures: dict[Hashable, Procedure] = {}
        self.reasons: dict[tuple[str, int], str] = {}  # Why a line always exits.
        self.last_reason = ""
        self.unfinished: set[Hashable] = set()  # The helpers that are being translated.

    def reserve(self, words: int) -> int:
        self.words += words
        return self.words - words

    def home(self, key: Hashable, kind: Kind) -> Home:
        """One that can hold that kind."""
        wide = self.guesses.widen(("home", key), kind)
        if key not in self.homes or self.homes[key].kind != wide:
            self.homes[key] = Home(self, wide)
        return self.homes[key]


class Scope:
    """One procedure that is being built.

    Python runs a statement from its start, so an exit must undo what the statement has done. An
    effect is logged for that if a check may follow it, as one always may in a callee.
    """

    def __init__(self, unit: Unit, code: Code, frame: Scalar, is_callee: bool) -> None:
        self.unit, self.code, self.frame, self.is_callee = unit, code, frame, is_callee
        self.objects, self.guesses = unit.objects, unit.guesses
        self.fixed: Region = "fixed"  # Of the inputs, but for the procedure that writes them.
        self.weight = 0  # Of the operations that no loop has counted yet.
        self.deferred: Callable[[Word], None] | None = (
            None  # Takes the checks of an array's elements.
        )
        self.magnitudes: dict[Scalar, tuple[Scalar, Scalar]] = {}  # With their complex numbers.
        self._statement: Hashable = None
        self._has_effects = False
        code.on_check = self._before_exit

    def field(self, place: int, region: Region = "frame") -> Scalar:
        return self.code.load("int64", self.frame, 8 * place, region)

    def set_field(self, place: int, value: Word) -> None:
        self.code.store(value, self.frame, 8 * place, "frame")

    def _constant(self, key: Hashable, value: object) -> Scalar:
        if key not in self.unit.constants:
            self.unit.constants[key] = self.unit.reserve(1), value
        return self.field(self.unit.constants[key][0], "fixed")

    def address(self, key: Hashable, number: int | None) -> Scalar:
        """One that differs between processes, and so stays out of the code."""
        return self._constant(key, number or 0)

    def object(self, value: object) -> Scalar:
        return self._constant(("object", id(value)), (value,))

    def call(
        self, name: str, *arguments: Word, gives: str | None = "int64", is_pure: bool = False
    ) -> Scalar:
        """A function of Python's, NumPy's or C's library, or one of `runtime/native`."""
        given = self._constant(name, name), *map(self.code.scalar, arguments)
        return self.code.emit("call", gives, *given, detail="pure" * is_pure)

    def check(self, truth: Word) -> None:
        (self.deferred or self.code.check)(truth)

    @property
    def watched(self) -> Scalar:
        return self.field(Frame.WATCHED, "fixed")

    def spend(self, work: Word) -> Scalar:
        self.set_field(Frame.WORK, total := self.field(Frame.WORK) + work)
        return total

    def spend_weight(self) -> Scalar:
        weight, self.weight = self.weight + 1, 0
        self.unit.weight += weight
        return self.spend(weight)

    def pause_soon(self, truth: Word) -> None:
        """Room is running out, and a pause at the head of a loop frees it most cheaply."""
        self.set_field(Frame.SOFT_LIMIT, self.code.pick(truth, 0, self.field(Frame.SOFT_LIMIT)))

    # Effects.

    def begin(self, position: int) -> None:
        """A statement of the function that Python is running, or another point to resume from."""
        self.commit()
        self.code.exit = self._statement = position

    def commit(self, is_last: bool = True) -> None:
        """The statement is done, on this path."""
        if self._has_effects and self.is_logged and not self.is_callee:
            self.set_field(Frame.LOGGED, 0)
        self._has_effects &= not is_last

    def _before_exit(self) -> None:
        if self._has_effects and not self.is_callee:
            self.guesses.learn(("logged", self._statement))

    @property
    def is_logged(self) -> bool:
        return self.is_callee or ("logged", self._statement) in self.guesses.facts

    def has_effect(self, may_exit_later: bool = False) -> None:
        self._has_effects = True
        if may_exit_later:
            self._before_exit()

    def require_room_to_log(self) -> None:
        if self.is_logged:
            self.code.check(self.field(Frame.LOGGED) < LOG_ENTRIES)

    def log(self, how: int, where: Word, old: Word = 0, index: Word = 0) -> None:
        """With each effect."""
        if self.is_logged:
            if how > 0 or how == Undo.POP:  # The others have had to make sure sooner.
                self.require_room_to_log()
            self.set_field(Frame.LOGGED, (count := self.field(Frame.LOGGED)) + 1)
            log, start = self.field(Frame.LOG, "fixed"), count * (8 * Undo.LENGTH)
            for k, word in enumerate((how, where, old, index)[: 3 + (how < 0)]):
                self.code.store(word, log, start + 8 * k, "frame")
        self.has_effect()

    def store(self, value: Scalar, base: Word, offset: Word = 0, region: Region = "data") -> None:
        if self.is_logged:
            size = np.dtype(value.element).itemsize
            self.log(size, base + offset, self.code.load(f"uint{8 * size}", base, offset, region))
        self.has_effect()
        self.code.store(value, base, offset, region)

    def require_room_to_keep(self) -> None:
        self.code.check((count := self.field(Frame.KEPT)) < KEPT_OBJECTS)
        self.pause_soon(count > KEPT_OBJECTS // 2)

    def keep(self, reference: Word) -> None:
        """It is released when the run ends, so no other value needs a count of references."""
        self.code.store(
            reference,
            self.field(Frame.KEEP, "fixed"),
            (count := self.field(Frame.KEPT)) * 8,
            "frame",
        )
        self.set_field(Frame.KEPT, count + 1)

    # Other procedures.

    def enter(
        self, key: Hashable, build: Callable[["Scope", Sequence[Scalar]], None], *arguments: Scalar
    ) -> Scalar:
        """Call one, and give its result. If it is new, `build` is given its parameters."""
        unit = self.unit
        if key not in unit.procedures:
            if len(unit.procedures) > 60:
                unsupported("so many helpers")
            code = Code(f"helper{len(unit.procedures)}", ["int64", *(x.element for x in arguments)])
            unit.procedures[key], code.exit = code.procedure, 1
            frame, *parameters = code.procedure.parameters
            build(Scope(unit, code, frame, is_callee=True), parameters)
        return self.code.emit(
            "enter", "int64", self.frame, *arguments, detail=unit.procedures[key].name
        )

    def items_of(self, origins: Origins) -> Kind:
        keys = {(each, "items") for each in origins}
        every = [x for key, x in self.guesses.kinds.items() if key in keys]
        if not every:
            self.guesses.facts.update(("wanted", origin) for origin in origins)
            unsupported("an item of a list that holds no numbers or arrays")
        return functools.reduce(joined, every)

    def add_item(self, origins: Origins, item: Kind) -> None:
        for origin in origins:
            is_new = (origin, "items") not in self.guesses.kinds
            self.guesses.have_changed |= is_new and ("wanted", origin) in self.guesses.facts
            self.guesses.widen((origin, "items"), item)
