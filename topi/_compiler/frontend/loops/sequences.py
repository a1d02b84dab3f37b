"""Python's own lists, tuples and texts, read and changed where they lie."""

import functools
from collections.abc import Hashable, Sequence

import numpy as np

from ...._runtime.c_api import HEAD, TUPLE_ITEMS
from ...errors import unsupported
from ...guards.object_layout import LIST_ITEMS, LIST_ROOM, SetWords
from ...ir.flow import Scalar, Word, equal, negated
from . import arrays, boxing, kinds, numbers, references
from .guesses import MOST_PARTS
from .kinds import Array, Character, Items, Record, Static, Text
from .unit import Scope
from .values import Typed, by_cases, chosen, parts, record

_NESTED_ITEMS = 4096  # That an inner container is taken to have, so that pauses come soon enough.

_BYTES = bytes.__basicsize__ - 1  # Where those of a `bytes` begin.


def length(scope: Scope, x: Typed) -> Word:
    match x.kind:
        case Array():
            return arrays.memory_of(x).shape[0]
        case Items():
            return scope.code.load("int64", x.words[0], HEAD)
        case kinds.Collection():
            if x.kind.container in kinds.COLLECTIONS:
                place = HEAD + 8 * SetWords.USED * (x.kind.container in kinds.SETS)
                return scope.code.load("int64", x.words[0], place)
            return scope.call("PyObject_Size", x.words[0])
        case Static(known) if any(type(known.value) is each for each in kinds.DICTS):
            return length(scope, boxing.as_varying(scope, x))
        case Text() | kinds.Packed():
            return x.words[1]
        case Character():
            return 1
        case Record(every):
            return len(every)
        case Static(known) if known.is_constant and type(known.value) is str:
            return len(known.value)
    unsupported("a length of what is no sequence")


def handle(scope: Scope, x: Typed) -> None:
    """Python's own code is to go through all of it."""

    def count(own: Typed) -> Typed:
        for part in parts(own) if isinstance(own.kind, Record) else ():
            handle(scope, part)
        if isinstance(own.kind, Text):
            scope.handle(scope.code.scalar(own.words[1]) >> 4)
        elif isinstance(own.kind, Items | kinds.Collection):
            inner = scope.guesses.found((origin, "items") for origin in own.kind.origins)
            is_nested = inner and kinds.holds(inner, Items, kinds.Collection)
            scope.handle(length(scope, own) * (_NESTED_ITEMS if is_nested else 1))
        return numbers.integer(0)

    if kinds.holds(x.kind, Text, Items, kinds.Collection):
        by_cases(scope.code, count, x)


def as_text(scope: Scope, x: Typed) -> Typed:
    """A literal `str` as any other."""
    if isinstance(x.kind, Static) and type(text := x.kind.known.value) is str:
        return Typed(Text(str), (scope.object(text), len(text)))
    return x


def _slots(scope: Scope, x: Typed) -> Word:
    is_list = isinstance(x.kind, Items) and x.kind.container is list
    return scope.code.load("int64", x.words[0], LIST_ITEMS) if is_list else x.words[0] + TUPLE_ITEMS


def _bytes(scope: Scope, x: Typed) -> Word:
    if x.kind == Text(bytes):
        return x.words[0] + _BYTES
    return scope.call("PyByteArray_AsString", x.words[0], is_pure=True)


def item(scope: Scope, x: Typed, index: Word) -> Typed:
    """The index is known to lie inside it."""
    code, x = scope.code, as_text(scope, x)
    scope.weight += 1
    match x.kind:
        case Array():
            memory = arrays.memory_of(x)
            scope.weight += 6
            if len(memory.shape) == 1:
                return memory.read(scope, [index])
            return arrays.row_of(memory, index).value()
        case Items(origins=origins):
            return boxing.item_from(scope, code.load("int64", _slots(scope, x), index * 8), origins)
        case Text(container) if container is str:
            return Typed(Character(), (boxing.character_at(scope, x.words[0], index),))
        case Text():
            return numbers.integer(code.load("uint8", _bytes(scope, x), index).to("int64"))
        case kinds.Packed(typecode):
            own, kind = np.dtype(typecode), kinds.FLOAT if typecode in "fd" else kinds.INT
            return Typed(
                kind, (code.load(own.name, x.words[2], index * own.itemsize).to(kind.element),)
            )
        case Character():
            return x

    if not (isinstance(x.kind, Record) and (every := parts(x))):
        unsupported("this subscript")
    if not isinstance(index, Scalar):
        return every[int(index)]
    return functools.reduce(
        lambda found, k: chosen(code, index.equals(k), every[k], found),
        range(1, len(every)),
        every[0],
    )


def spread(scope: Scope, x: Typed) -> list[Typed]:
    """`*x`, which must stay as long as its sample was."""
    if isinstance(x.kind, Array) and x.kind.extents[0]:
        count: int | None = x.kind.extents[0]
    elif isinstance(x.kind, Items):
        lengths = {scope.guesses.lengths.get(origin) for origin in x.kind.origins}
        count = lengths.pop() if len(lengths) == 1 else None
    else:
        count = None
    if count is None or count > MOST_PARTS:
        unsupported("`*` of this")
    scope.code.check(equal(length(scope, x), count))
    return [item(scope, x, k) for k in range(count)]


def _admitted(scope: Scope, x: Typed, value: Typed) -> Typed:
    return boxing.admitted(scope, _require_list(x).origins, value)


def set_item(scope: Scope, x: Typed, index: Word, value: Typed) -> None:
    code = scope.code
    if x.kind == Text(bytearray):
        byte = numbers.as_index(scope, value)
        code.check((byte >= 0) & (byte < 256))
        scope.store(code.scalar(byte).to("uint8"), _bytes(scope, x), index)
        return
    if isinstance(x.kind, kinds.Packed):
        own = np.dtype(x.kind.typecode)

        def converted(number: Typed) -> Typed:
            if numbers.number_of(number).element[0] not in "iu" + "f" * (own.kind == "f"):
                unsupported("this item of an `array`")
            return Typed(
                kinds.Numeric(own.name, "numpy"), tuple(numbers.assigned(scope, number, own.name))
            )

        (word,) = numbers.scalars(scope, by_cases(code, converted, value))
        scope.store(word, x.words[2], index * own.itemsize)
        return
    value = _admitted(scope, x, value)
    old = code.load("int64", slots := _slots(scope, x), index * 8)
    with boxing.unless_overwritten(scope, old, value):
        reference = boxing.new_item(scope, value)
        scope.log("restore_item", x.words[0], old, index)
        code.store(reference, slots, index * 8)
        references.let_go(scope, old)


def insert(scope: Scope, x: Typed, index: Word, value: Typed, is_effect: bool = True) -> None:
    """The index lies inside it, or at its end."""
    reference = boxing.new_item(scope, _admitted(scope, x, value))
    failed = scope.call("PyList_Insert", x.words[0], index, reference, gives="int32")
    references.release(scope, reference)
    scope.code.check(failed.equals(0))
    if is_effect:
        scope.log("remove_items", x.words[0], 1, index)


def append(scope: Scope, x: Typed, value: Typed, is_effect: bool = True) -> None:
    code, reference = scope.code, boxing.new_item(scope, _admitted(scope, x, value))
    end = length(scope, x)
    with code.when(has_room := end < code.load("int64", x.words[0], LIST_ROOM)):
        code.store(reference, _slots(scope, x), end * 8)
        code.store(end + 1, x.words[0], HEAD)
    with code.unless(has_room, is_rare=True):
        failed = scope.call("PyList_Append", x.words[0], reference, gives="int32")
        references.release(scope, reference)
        code.check(failed.equals(0))
    if is_effect:
        scope.log("remove_items", x.words[0], 1, end)


def _require_list(x: Typed) -> Items:
    is_list = isinstance(x.kind, Items) and x.kind.container is list
    return (
        x.kind
        if is_list and isinstance(x.kind, Items)
        else unsupported("a change to what is no list")
    )


def pop(scope: Scope, x: Typed, index: Typed | None = None, /) -> Typed:
    _require_list(x)
    code, count = scope.code, length(scope, x)
    place = arrays.position(scope, numbers.as_index(scope, index) if index else -1, count)
    value, old = item(scope, x, place), code.load("int64", _slots(scope, x), place * 8)
    scope.require_room()
    if index:
        scope.handle(count - place >> 4)
        references.take(scope, old)
        scope.call("remove_items", x.words[0], 1, place, gives=None)
    else:
        code.store(place, x.words[0], HEAD)
    scope.keep(old)
    scope.log("put_item_back", x.words[0], old, place)
    return value


def reverse(scope: Scope, x: Typed) -> None:
    scope.handle(length(scope, x))
    scope.require_room()
    scope.call("reverse_items", x.words[0], gives=None)
    scope.log("reverse_items", x.words[0])


def made_by(scope: Scope, kind: kinds.Kind, function: str | Scalar, *arguments: Word) -> Typed:
    """The new object that a function of the C API gives."""
    scope.require_room_to_keep()
    scope.code.check(negated((made := scope.call(function, *arguments)).equals(0)))
    scope.keep(made)
    scope.weight += 2
    return boxing.as_object(scope, made, kind)


def new_list(scope: Scope, origin: Hashable, items: Sequence[Typed] = ()) -> Typed:
    made = made_by(scope, Items(list, frozenset([origin])), "PyList_New", 0)
    for each in items:
        append(scope, made, each, is_effect=False)
    return made


def extended(scope: Scope, x: Typed, other: Typed, is_effect: bool = True) -> Typed:
    origins = _require_list(x).origins
    if isinstance(other.kind, Record):
        for each in parts(other):
            append(scope, x, each, is_effect)
        return x
    if not isinstance(other.kind, Items):
        unsupported("items that come from this")
    if found := scope.guesses.found((origin, "items") for origin in other.kind.origins):
        scope.guesses.add_item(origins, found)
    scope.handle(count := length(scope, other))
    scope.require_room()
    end = length(scope, x)
    failed = scope.call("PyList_SetSlice", x.words[0], end, end, other.words[0], gives="int32")
    scope.code.check(failed.equals(0))
    if is_effect:
        scope.log("remove_items", x.words[0], count, end)
    return x


def as_tuple(scope: Scope, x: Typed) -> Typed:
    return made_by(scope, Items(tuple, _require_list(x).origins), "PyList_AsTuple", x.words[0])


def cut(scope: Scope, x: Typed, part: arrays.Slice) -> Typed:
    """`x[part]`, for what is no array."""
    x = as_text(scope, x)
    if isinstance(x.kind, Record) and not any(isinstance(end, Scalar) for end in part):
        return record(parts(x)[slice(*part)])  # type: ignore[arg-type]
    if not isinstance(x.kind, Items | Text):
        unsupported("this slice")
    start, count = arrays.sliced(scope, part, length(scope, x))
    scope.handle(count)
    if part.step == 1:
        return made_by(scope, x.kind, "PySequence_GetSlice", x.words[0], start, start + count)
    none = Typed(Static(scope.objects.constant(None)))
    bounds = record(none if end is None else numbers.integer(end) for end in part)
    arguments = scope.object(slice), boxing.new_item(scope, bounds)
    (key,) = made_by(scope, kinds.Instance(slice), "call_builtin", *arguments).words
    return made_by(scope, x.kind, "PyObject_GetItem", x.words[0], key)
