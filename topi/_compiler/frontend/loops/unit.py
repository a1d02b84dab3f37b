"""What all the procedures of one compiled loop share: its frame, its guards, and its guesses."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import unsupported
from ...guards.objects import Known
from ...ir.flow import Code, Procedure, Region, Scalar, Word, negated
from ...ir.frame import HARD_HANDLED, HARD_KEPT, LOG_ENTRIES, SOFT_HANDLED, SOFT_KEPT, Frame, Undo
from .guesses import Guesses
from .kinds import (
    Closure,
    Generator,
    Kind,
    elements_of,
    holds,
)
from .values import Typed, words_as

_MOST_PROCEDURES, _LATENESS = 60, 8


class Context(NamedTuple):
    """Where the names of one function lead."""

    filename: str
    globals: Known
    variables: frozenset[str]  # Other names are global, unless they are among the cells.
    fixed: Mapping[str, Known]  # Variables that the loop never assigns.
    cells: Mapping[str, Known]
    key: Hashable  # It tells this use of the function from others.
    is_generator: bool = False


class Home:
    """Words of the frame that hold a value for Python. The first says whether it was assigned."""

    def __init__(self, unit: "Unit", kind: Kind) -> None:
        self.kind, self.place = kind, unit.reserve(1 + len(elements_of(kind)))

    def read(self, scope: "Scope", region: Region = "frame") -> Typed:
        elements = enumerate(elements_of(self.kind), self.place + 1)
        return Typed(
            self.kind, tuple(scope.code.load(x, scope.frame, 8 * k, region) for k, x in elements)
        )

    def write(self, scope: "Scope", x: Typed, is_effect: bool = True) -> None:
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

    def __init__(
        self, guesses: Guesses, scope: Known, assigned: frozenset[str], used: frozenset[str]
    ) -> None:
        """Of its function's variables, the loop has `assigned` some, and `used` more."""
        self.guesses, self.objects, self.globals = guesses, guesses.objects, scope
        self.assigned, self.used = assigned, used
        self.closed: frozenset[str] = frozenset()  # The variables that closures can see.
        self.own_globals: frozenset[str] = frozenset()  # And those that are really globals.
        self.weight, self.has_loops, self.may_meet_python = 0, False, False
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
        self.contexts: dict[Hashable, Context] = {}  # Of lambdas, by their owners.
        self.state_words: dict[Hashable, int] = {}  # Of generators.
        self.storages_place: int | None = None  # Of the tuple of all dicts that the guards read.
        self.tables: dict[Known, None] = {}  # The dicts in which the guards look keys up.
        self.with_effects: set[Hashable] = set()  # Of the procedures.
        self.unfinished: set[Hashable] = set()  # The helpers that are being translated.

    @property
    def size(self) -> int:
        """In scalars, constants among them."""
        return sum(each.parameters[0].code.count for each in self.procedures.values())

    def reserve(self, words: int) -> int:
        self.words += words
        return self.words - words

    def home(self, key: Hashable, kind: Kind) -> Home:
        """One that can hold that kind."""
        if holds(kind, Closure, Generator):
            unsupported("a lambda or a generator that outlasts its statement")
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
        self.is_whole = False  # Whether the statement at hand has others inside it.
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
        self,
        function: str | Scalar,
        *arguments: Word,
        gives: str | None = "int64",
        is_pure: bool = False,
    ) -> Scalar:
        """By its address, or by its name in Python's or NumPy's C API, or in `runtime/native`."""
        address = self._constant(function, function) if isinstance(function, str) else function
        given = address, *map(self.code.scalar, arguments)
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

    def pause_beyond(self, used: Word, limit: int) -> None:
        """Room is running out, and a pause at the head of a loop frees it most cheaply."""
        with self.code.unless(used <= limit, is_rare=True):
            self.set_field(Frame.SOFT_LIMIT, 0)
            with self.code.when(used > _LATENESS * limit):
                self.set_field(Frame.LATE_LIMIT, 0)

    # Effects.

    def begin(self, position: int) -> None:
        """A statement of the function that Python is running, or another point to resume from."""
        self.commit()
        self.code.exit = self._statement = position

    def commit(self, is_last: bool = True) -> None:
        """The statement is done, on this path."""
        if self.is_whole or self.is_callee:
            return
        if self._has_effects and self.is_logged:
            self.set_field(Frame.LOGGED, 0)
        self._has_effects &= not is_last

    @contextlib.contextmanager
    def as_one_statement(self) -> Iterator[None]:
        """Python cannot take over inside it, so an exit undoes all of it."""
        self.set_field(Frame.SAFE_WORK, self.field(Frame.WORK))
        self.is_whole = True
        self.has_effect(may_exit_later=True)
        try:
            yield
        finally:
            self.is_whole = False
        self.set_field(Frame.SAFE_WORK, -1)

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

    def log(self, how: Word | str, where: Word, old: Word = 0, index: Word = 0) -> None:
        """With each effect, once there is room. `how` may name a function of `runtime/native`."""
        if self.is_logged:
            self.set_field(Frame.LOGGED, (count := self.field(Frame.LOGGED)) + 1)
            log, start = self.field(Frame.LOG, "fixed"), count * (8 * Undo.LENGTH)
            words = self._constant(how, how) if isinstance(how, str) else how, where, old, index
            for k, word in enumerate(words[: 4 - isinstance(how, int)]):
                self.code.store(word, log, start + 8 * k, "frame")
        self.has_effect()

    def require_room(self) -> None:
        """To log one change to a container, and to keep what it loses."""
        self.require_room_to_keep()
        self.require_room_to_log()

    def change(self, name: str, *arguments: Word, is_effect: bool = True) -> None:
        """By a function of `runtime/native/changes.py`, which logs for itself."""
        done = self.consult(name, self.frame, int(is_effect and self.is_logged), *arguments)
        self.code.check(negated(done.equals(0)))
        self._has_effects |= is_effect

    def consult(self, name: str, *arguments: Word, gives: str = "int64") -> Scalar:
        """Call a function that might run Python, such as an item's `__eq__`. It then fails."""
        self.unit.may_meet_python = True
        return self.call(name, *arguments, gives=gives)

    def handle(self, count: Word) -> None:
        """Python's own code is to go through so many items, or to make them."""
        total = self.field(Frame.HANDLED) + count
        self.code.check((count <= HARD_HANDLED) & (total <= HARD_HANDLED))
        self.set_field(Frame.HANDLED, total)
        self.pause_beyond(total, SOFT_HANDLED)

    def store(self, value: Scalar, base: Word, offset: Word = 0, region: Region = "data") -> None:
        self.require_room_to_log()
        if self.is_logged:
            size = np.dtype(value.element).itemsize
            self.log(size, base + offset, self.code.load(f"uint{8 * size}", base, offset, region))
        self.has_effect()
        self.code.store(value, base, offset, region)

    def require_room_to_keep(self) -> None:
        self.code.check((count := self.field(Frame.KEPT)) < HARD_KEPT)
        self.pause_beyond(count, SOFT_KEPT)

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

    def define(
        self,
        key: Hashable,
        build: Callable[["Scope", Sequence[Scalar]], None],
        elements: Sequence[str],
    ) -> None:
        """If it is new. `build` is given its parameters, which have those elements."""
        unit = self.unit
        if key not in unit.procedures:
            if len(unit.procedures) > _MOST_PROCEDURES:
                unsupported("so many helpers")
            code = Code(f"helper{len(unit.procedures)}", ["int64", *elements])
            unit.procedures[key], code.exit = code.procedure, 1
            frame, *parameters = code.procedure.parameters
            unit.with_effects.add(key)  # For a call from itself.
            build(own := Scope(unit, code, frame, is_callee=True), parameters)
            if not own._has_effects:
                unit.with_effects.remove(key)

    def enter(self, key: Hashable, *arguments: Word) -> Scalar:
        """Call one that is defined, and give its result."""
        self._has_effects |= key in self.unit.with_effects
        given = map(self.code.scalar, arguments)
        return self.code.emit(
            "enter", "int64", self.frame, *given, detail=self.unit.procedures[key].name
        )
