"""Between Python's objects and values. Layouts are those that the C APIs' own macros rely on."""

import array
import contextlib
import ctypes
import functools
import math
from collections.abc import Callable, Iterator

import numpy as np

from ...._runtime.c_api import HEAD, TUPLE_ITEMS
from ...errors import unsupported
from ...guards import object_layout
from ...guards.object_layout import FIRST_DIGIT
from ...guards.objects import Known
from ...ir.flow import Scalar, Word, equal, negated
from . import arrays, kinds, references
from .kinds import (
    Array,
    Character,
    Collection,
    Instance,
    Items,
    Kind,
    Numeric,
    Origins,
    Range,
    Record,
    Span,
    Static,
    Text,
    Union,
)
from .records import Missing
from .references import has_type
from .unit import Home, Scope
from .values import Typed, by_cases, first_of, is_numpys, parts, record, widened

# Bytes into an array, and into a dtype.
_DATA, _RANK, _SHAPE, _STRIDES, _BASE, _DTYPE, _FLAGS = range(HEAD, HEAD + 56, 8)
_DTYPE_CODE, _METADATA = HEAD + 8, HEAD + 40

_ALIGNED, _WRITABLE, _WARNS_ON_WRITE = 0x100, 0x400, 1 << 31


def canonical(scope: Scope, x: Known) -> Known:
    """One name for an object, by however many ways the loop reaches it."""
    first = scope.guesses.identities.setdefault(id(x.value), x)
    if first is not x and not (first.is_constant and x.is_constant):
        scope.objects.require(f"{x.source} is {first.source}")
    return first


def from_known(scope: Scope, x: Known) -> Typed:
    """What the guard function has found, and what stays the same throughout a run."""
    kind, unit = type(x.value), scope.unit
    if kind is Missing and scope.objects.kind(x):
        unsupported("a variable that has no value")
    if (
        x.is_constant
        and kind in kinds.NUMBERS
        and not (kind is int and not -1 << 63 <= x.value < 1 << 63)
    ):
        number = kinds.NUMBERS[kind]
        halves = (x.value.real, x.value.imag) if number.element == "complex128" else (x.value,)
        return Typed(number, tuple(map(scope.code.scalar, halves, kinds.parts_of(number.element))))
    if x.is_constant and kind is str:
        return Typed(Character(), (ord(x.value),)) if len(x.value) == 1 else Typed(Static(x))
    if kind is int and not -1 << 63 <= x.value < 1 << 63:
        unsupported("an integer beyond 64 bits")
    if kind is float and math.isnan(x.value):
        scope.objects.kind(x)
        scope.objects.require(f"{x.source} != {x.source}")
        return Typed(Static(x))
    is_dict = any(kind is each for each in kinds.DICTS)  # The guards may look its keys up.
    if x in unit.inputs and not is_dict:
        return unit.inputs[x].read(scope, "fixed")
    found = None if is_dict else scope.guesses.kind_of(x.value, "input " + scope.objects.spelled(x))
    if found and not (isinstance(found, Static) or kinds.holds(found, Instance)):
        return input_of(scope, x, found)
    scope.objects.kind(x)
    if kind is tuple and isinstance(opened := scope.objects.opened(x), tuple):
        return record((from_known(scope, each) for each in opened), reference_to(scope, x))
    return Typed(Static(scope.objects.constant(None) if x.value is None else canonical(scope, x)))


def input_of(scope: Scope, x: Known, kind: Kind) -> Typed:
    """It is unboxed once, when a run begins."""
    if x not in (unit := scope.unit).inputs:
        unit.inputs[x] = Home(unit, scope.guesses.seen("input " + scope.objects.spelled(x), kind))
    return unit.inputs[x].read(scope, "fixed")


def reference_to(scope: Scope, x: Known) -> Word:
    """It is borrowed."""
    if x.is_constant:
        return scope.object(x.value)
    if x not in scope.unit.references:
        scope.unit.references[x] = scope.unit.reserve(1)
    return scope.field(scope.unit.references[x], scope.fixed)


def require_no_nan(scope: Scope, x: Typed) -> None:
    """Python tells NaNs apart by identity, as in `x in items`. So their objects stay its own."""

    def check(own: Typed) -> Typed:
        for part in parts(own) if isinstance(own.kind, Record) else ():
            require_no_nan(scope, part)
        for word in (
            own.words[: len(kinds.parts_of(own.kind.element))]
            if isinstance(own.kind, Numeric)
            else ()
        ):
            scope.code.check(equal(word, word))
        return Typed(kinds.BOOL, (True,))

    if any(element[0] == "f" for element in kinds.elements_of(x.kind)):
        by_cases(scope.code, check, x)


def _integer(scope: Scope, reference: Word) -> Scalar:
    code, number = scope.code, scope.code.local("int64")
    is_short: Word = False
    if object_layout.has_plain_integers() and not code.procedure.is_cold:
        size, has_tag = code.load("int64", reference, HEAD), object_layout.HAS_INTEGER_TAGS
        sign = 1 - (size & 3) if has_tag else size
        is_short = size < 16 if has_tag else (size >= -1) & (size <= 1)
        place = code.pick(size.equals(0), 0, FIRST_DIGIT)  # A zero may have no digit.
        number.set(sign * code.load("uint32", reference, place).to("int64"))
    with code.unless(is_short, is_rare=True):
        number.set(
            scope.call("PyLong_AsLongLongAndOverflow", reference, overflow := code.listed(0))
        )
        code.check(code.load("int64", overflow).equals(0))
    return number.get()


def _number(scope: Scope, reference: Word, kind: type) -> Typed:
    code, number = scope.code, kinds.NUMBERS[kind]
    if kind is int:
        return Typed(number, (_integer(scope, reference),))
    if kind is bool:
        return Typed(number, (equal(reference, scope.object(True)),))
    elements = enumerate(kinds.parts_of(number.element))
    words = tuple(code.load(element, reference, HEAD + 8 * k) for k, element in elements)
    require_no_nan(scope, value := Typed(number, words))
    return value


def _array(scope: Scope, reference: Word, kind: Array) -> Typed:
    code, rank, dtype = scope.code, len(kind.extents), np.dtype(kind.element)
    flags = code.load("uint32", reference, _FLAGS)
    code.check(
        code.load("int32", reference, _RANK).equals(rank)
        & (flags & (_ALIGNED | _WARNS_ON_WRITE)).equals(_ALIGNED)
    )
    shape, strides = (code.load("int64", reference, at) for at in (_SHAPE, _STRIDES))
    extents, steps = ([code.load("int64", x, 8 * k) for k in range(rank)] for x in (shape, strides))
    fits = [extents[k].equals(n) for k, n in enumerate(kind.extents) if n]
    fits += [steps[-1].equals(dtype.itemsize)] * kind.is_dense
    code.check(functools.reduce(Scalar.__and__, fits, code.scalar(True, "bool")))
    is_writable = (flags & _WRITABLE).equals(_WRITABLE).to("int64")
    address = code.load("int64", reference, _DATA)
    return Typed(kind, (address, reference, reference, is_writable, *extents, *steps))


def _is_array_of(scope: Scope, reference: Word, kind: Array) -> Word:
    code, found = scope.code, scope.code.local("bool", False)
    expected = ctypes.c_int64.from_address(id(np.dtype(kind.element)) + _DTYPE_CODE).value
    with code.when(has_type(scope, reference, np.ndarray)):
        dtype = code.load("int64", reference, _DTYPE)
        is_plain = code.load("int64", dtype, _DTYPE_CODE).equals(expected)
        is_plain &= code.load("int64", dtype, _METADATA).equals(0)
        found.set(is_plain & code.load("int32", reference, _RANK).equals(len(kind.extents)))
    return found.get()


def require_usual_dtype(scope: Scope, x: Typed) -> None:
    """That of an array is the very object that NumPy gives for its name."""
    memory, code = arrays.memory_of(x), scope.code
    with code.when(((owner := code.scalar(memory.owner)) & 1).equals(0)):
        code.check(code.load("int64", owner, _DTYPE).equals(scope.object(np.dtype(memory.element))))


def _has_length(scope: Scope, reference: Word, container: type, length: int) -> Word:
    found = scope.code.local("bool", False)
    with scope.code.when(has_type(scope, reference, container)):
        found.set(scope.code.load("int64", reference, HEAD).equals(length))
    return found.get()


def as_object(scope: Scope, reference: Word, kind: Kind) -> Typed:
    """For a kind that stays Python's object."""
    if isinstance(kind, Text):
        return Typed(kind, (reference, scope.code.load("int64", reference, HEAD)))
    if isinstance(kind, Collection) and kind.container in kinds.DICTS:
        # What the guards have read must not be changed, nor what a cell holds be read, through it.
        if scope.unit.storages_place is None:
            scope.unit.storages_place = scope.unit.reserve(1)
        storages = scope.field(scope.unit.storages_place, scope.fixed)
        scope.code.check(scope.call("is_among", reference, storages).equals(0))
    return Typed(kind, (reference,))


def _options(
    scope: Scope, reference: Word, kind: Kind
) -> list[tuple[Callable[[], Word], Callable[[], Typed]]]:
    """A test of the object, and its value if that holds."""
    code, bind = scope.code, functools.partial
    match kind:
        case Numeric(types=types):
            return [
                (bind(has_type, scope, reference, x), bind(_number, scope, reference, x))
                for x in types
            ]
        case Array():
            return [
                (bind(_is_array_of, scope, reference, kind), bind(_array, scope, reference, kind))
            ]
        case Items(container) | Text(container) | Collection(container) | Instance(container):
            return [
                (
                    bind(has_type, scope, reference, container),
                    bind(as_object, scope, reference, kind),
                )
            ]
        case kinds.Packed(typecode):

            def packed() -> Typed:
                description = code.load("int64", reference, object_layout.PACKED_DESCRIPTION)
                code.check(code.load("uint8", description).equals(ord(typecode)))
                words = (
                    code.load("int64", reference, at) for at in (HEAD, object_layout.PACKED_ITEMS)
                )
                return Typed(kind, (reference, *words))

            return [(bind(has_type, scope, reference, array.array), packed)]
        case Range():

            def opened_range() -> Typed:
                bounds = (code.load("int64", reference, HEAD + 8 * k) for k in range(3))
                return Typed(kind, tuple(_integer(scope, each) for each in bounds))

            return [(bind(has_type, scope, reference, range), opened_range)]
        case Character():
            read = lambda: Typed(kind, (character_at(scope, reference, 0),))  # noqa: E731
            return [(bind(_has_length, scope, reference, str, 1), read)]
        case Record(every):

            def opened() -> Typed:
                items = (
                    code.load("int64", reference, TUPLE_ITEMS + 8 * k) for k in range(len(every))
                )
                pairs = zip(items, every, strict=True)
                return record((unboxed(scope, *pair) for pair in pairs), reference)

            return [(bind(_has_length, scope, reference, tuple, len(every)), opened)]
        case Span(ends):

            def bounded() -> Typed:
                *own, step = (code.load("int64", reference, HEAD + 8 * k) for k in range(3))
                code.check(step.equals(scope.object(None)))
                return Typed(
                    kind,
                    record(
                        unboxed(scope, *pair) for pair in zip(own, ends.parts, strict=True)
                    ).words,
                )

            return [(bind(has_type, scope, reference, slice), bounded)]
        case Static(known):
            return [(bind(lambda: equal(reference, reference_to(scope, known))), bind(Typed, kind))]
        case Union(alternatives):
            ordered = sorted(alternatives, key=lambda each: isinstance(each, kinds.Unbound))
            return [option for each in ordered for option in _options(scope, reference, each)]
    return [(bind(bool, True), bind(Typed, kind))]  # Python keeps it, and a use of it exits.


def character_at(scope: Scope, text: Word, index: Word) -> Scalar:
    return scope.call("PyUnicode_ReadChar", text, index, gives="uint32", is_pure=True).to("int64")


def unboxed(scope: Scope, reference: Word, kind: Kind) -> Typed:
    """It exits if the object is of another kind. The reference stays borrowed."""
    options = _options(scope, reference, kind)
    if len(options) == 1:
        scope.code.check(options[0][0]())
        return widened(scope.code, options[0][1](), kind)
    return widened(scope.code, first_of(scope.code, options), kind)


def _new_reference(scope: Scope, x: Typed) -> Word:
    code, call = scope.code, scope.call
    match x.kind:
        case Numeric(element, "numpy"):
            return call("PyArray_Scalar", code.listed(*x.words), scope.object(np.dtype(element)), 0)
        case Numeric("bool"):
            return references.take(
                scope, code.pick(x.words[0], scope.object(True), scope.object(False))
            )
        case Numeric(element):
            name = {"int64": "Long_FromLongLong", "float64": "Float_FromDouble"}
            return call("Py" + name.get(element, "Complex_FromDoubles"), *x.words)
        case Array(element, extents):
            dtype = scope.object(np.dtype(element))
            return call("array_object", scope.frame, code.listed(*x.words), len(extents), dtype)
        case Character():
            return call("PyUnicode_FromOrdinal", x.words[0])
        case Span(ends):
            return call("call_builtin", scope.object(slice), boxed(scope, Typed(ends, x.words)))
        case Range():
            bounds = record(Typed(kinds.INT, (word,)) for word in x.words)
            return call("call_builtin", scope.object(range), boxed(scope, bounds))
        case kinds.Closure() | kinds.Generator():
            unsupported("a lambda or a generator that is stored")
        case Record():
            made = code.local("int64", x.words[-1])
            call("Py_IncRef", x.words[-1], gives=None)  # It passes over 0.
            with code.when(equal(x.words[-1], 0)):
                items = [boxed(scope, each) for each in parts(x)]
                made.set(call("tuple_of", code.listed(*items), len(items)))
            return made.get()
    reference = reference_to(scope, x.kind.known) if isinstance(x.kind, Static) else x.words[0]
    return references.take(scope, reference)


def boxed(scope: Scope, x: Typed) -> Scalar:
    """A new reference, or 0 if there was no memory. It never exits."""

    def box(each: Typed) -> Typed:
        return Typed(kinds.INT, (_new_reference(scope, widened(scope.code, each, each.kind)),))

    return scope.code.scalar(by_cases(scope.code, box, x, by_flavour=True).words[0])


# The items of containers, and the attributes of objects.


def item_from(scope: Scope, reference: Word, origins: Origins) -> Typed:
    """It exits unless the object is like the other items from those origins."""
    found = unboxed(scope, reference, scope.guesses.items_of(origins))
    if "arrays escape" not in scope.guesses.facts or not kinds.holds(found.kind, Array):
        return found

    def protected(own: Typed) -> Typed:
        """It may be the copy of an array that the loop still has in its arena."""
        if isinstance(own.kind, Record):
            every = (by_cases(scope.code, protected, each) for each in parts(own))
            return record(every, own.words[-1])
        return arrays.read_only(own) if isinstance(own.kind, Array) else own

    return by_cases(scope.code, protected, found)


def as_varying(scope: Scope, x: Typed) -> Typed:
    """A dict or a plain object that the guard function found, as any other."""
    if not isinstance(x.kind, Static) or x.kind.known.is_constant:
        return x
    known = x.kind.known
    kind = scope.guesses.kind_of(known.value, "input " + scope.objects.spelled(known))
    if isinstance(kind, Instance):
        return Typed(kind, (reference_to(scope, known),))
    if not isinstance(kind, Collection):
        return x
    scope.guesses.learn(("varies", known))
    return input_of(scope, known, kind)


def admitted(scope: Scope, origins: Origins, value: Typed) -> Typed:
    """As an item from those origins."""
    if any(isinstance(each, kinds.Unbound) for each in kinds.alternatives_of(value.kind)):
        value = by_cases(scope.code, lambda own: own, value)
    require_no_nan(scope, value)
    value = as_varying(scope, value)
    scope.guesses.add_item(origins, value.kind)
    if kinds.holds(value.kind, Array):
        scope.guesses.learn("arrays escape")
    scope.weight += 1
    return value


def new_item(scope: Scope, value: Typed) -> Scalar:
    """A new reference. There is then room to log its store, and to keep what that replaces."""
    scope.require_room()
    scope.code.check(negated((reference := boxed(scope, value)).equals(0)))
    return reference


@contextlib.contextmanager
def unless_overwritten(scope: Scope, old: Word, value: Typed) -> Iterator[None]:
    """A float that nothing else refers to can take the new value, which spares making another."""
    code, kind = scope.code, value.kind
    if not (isinstance(kind, Numeric) and kind.element == "float64") or not (
        object_layout.has_plain_counts()
    ):
        yield
        return
    wanted = code.pick(is_numpys(value), scope.object(np.float64), scope.object(float))
    is_alike = code.load("int64", old, object_layout.TYPE_OFFSET).equals(wanted)
    overwritten, replaced = code.branch(is_alike & references.count_of(scope, old).equals(1))
    after = code.new_block()
    code.go_on_in(replaced)
    yield
    code.jump(after)
    code.go_on_in(overwritten)
    scope.store(code.scalar(value.words[0], "float64"), old, HEAD)
    code.go_on_in(code.jump(after))
