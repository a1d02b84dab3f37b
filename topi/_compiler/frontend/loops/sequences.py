"""Python's own lists, tuples and texts, read and changed where they lie."""

import functools
import operator
from collections.abc import Hashable, Sequence

from ...errors import unsupported
from ...guards.object_layout import HEAD, LIST_ITEMS, TUPLE_ITEMS
from ...ir.flow import Scalar, Word, equal, negated
from ...ir.frame import Undo
from . import arrays, boxing, kinds, numbers, references
from .kinds import Array, Character, Items, Record, Static, Text
from .unit import Scope
from .values import Value, chosen, parts, record

_BYTES = bytes.__basicsize__ - 1  # Where those of a `bytes` begin.

_MOST_MADE_ITEMS = (
    1 << 20
)  # A longer list is left to Python, which will take far longer to fill it.


def length(scope: Scope, x: Value) -> Word:
    match x.kind:
        case Array():
            return arrays.memory_of(x).shape[0]
        case Items():
            return scope.code.load("int64", x.words[0], HEAD)
        case Text():
            return x.words[1]
        case Character():
            return 1
        case Record(every):
            return len(every)
        case Static(known) if known.is_constant and type(known.value) is str:
            return len(known.value)
    unsupported("a length of what is no sequence")


def as_text(scope: Scope, x: Value) -> Value:
    """A literal `str` as any other."""
    if isinstance(x.kind, Static) and type(text := x.kind.known.value) is str:
        return Value(Text(str), (scope.object(text), len(text)))
    return x


def _slots(scope: Scope, x: Value) -> Word:
    is_list = isinstance(x.kind, Items) and x.kind.container is list
    return scope.code.load("int64", x.words[0], LIST_ITEMS) if is_list else x.words[0] + TUPLE_ITEMS


def _bytes(scope: Scope, x: Value) -> Word:
    if x.kind == Text(bytes):
        return x.words[0] + _BYTES
    return scope.call("PyByteArray_AsString", x.words[0], is_pure=True)


def item(scope: Scope, x: Value, index: Word) -> Value:
    """The index is known to lie inside it."""
    code, x = scope.code, as_text(scope, x)
    scope.weight += 1
    match x.kind:
        case Array():
            memory = arrays.memory_of(x)
            scope.weight += 3
            if len(memory.shape) == 1:
                return memory.read(scope, [index])
            rest = {name: getattr(memory, name)[1:] for name in ("shape", "strides", "hints")}
            return memory._replace(
                address=memory.address + index * memory.strides[0], **rest
            ).value()
        case Items() as kind:
            return boxing.item_from(
                scope, code.load("int64", _slots(scope, x), index * 8), kind.origins
            )
        case Text(container) if container is str:
            return Value(Character(), (boxing.character_at(scope, x.words[0], index),))
        case Text():
            return numbers.integer(code.load("uint8", _bytes(scope, x), index).to("int64"))
        case Character():
            return x
    if not (every := parts(x)):
        unsupported("an item of an empty tuple")
    if not isinstance(index, Scalar):
        return every[int(index)]
    return functools.reduce(
        lambda found, k: chosen(code, index.equals(k), every[k], found),
        range(1, len(every)),
        every[0],
    )


def _admitted(scope: Scope, x: Value, value: Value) -> Value:
    if not (isinstance(x.kind, Items) and x.kind.container is list):
        unsupported("a change to what is no list")
    return boxing.admitted(scope, x.kind.origins, value)


def set_item(scope: Scope, x: Value, index: Word, value: Value) -> None:
    code = scope.code
    if x.kind == Text(bytearray):
        byte = numbers.as_index(scope, value)
        code.check((byte >= 0) & (byte < 256))
        scope.store(code.scalar(byte).to("uint8"), _bytes(scope, x), index)
        return
    value = _admitted(scope, x, value)
    old = code.load("int64", slots := _slots(scope, x), index * 8)
    with boxing.unless_overwritten(scope, old, value):
        reference = boxing.new_item(scope, value)
        scope.log(Undo.SET_ITEM, x.words[0], old, index)
        code.store(reference, slots, index * 8)
        references.let_go(scope, old)


def append(scope: Scope, x: Value, value: Value, is_effect: bool = True) -> None:
    reference = boxing.new_item(scope, _admitted(scope, x, value))
    failed = scope.call("PyList_Append", x.words[0], reference, gives="int32")
    references.release(scope, reference)
    scope.code.check(failed.equals(0))
    if is_effect:
        scope.log(Undo.APPEND, x.words[0])


def pop(scope: Scope, x: Value) -> Value:
    """Its last item."""
    if not (isinstance(x.kind, Items) and x.kind.container is list):
        unsupported("`pop` of what is no list")
    scope.code.check((last := length(scope, x) - 1) >= 0)
    value = item(scope, x, last)
    scope.require_room_to_keep()
    scope.log(Undo.POP, x.words[0], old := scope.code.load("int64", _slots(scope, x), last * 8))
    scope.keep(old)
    scope.code.store(last, x.words[0], HEAD)
    return value


def _kept(scope: Scope, kind: kinds.Kind, name: str, *arguments: Word) -> Value:
    """The new object that a function of the C API gives."""
    scope.require_room_to_keep()
    scope.code.check(negated((made := scope.call(name, *arguments)).equals(0)))
    scope.keep(made)
    scope.weight += 2
    return Value(kind, (made, scope.code.load("int64", made, HEAD))[: len(kinds.elements_of(kind))])


def new_list(scope: Scope, origin: Hashable, items: Sequence[Value] = ()) -> Value:
    made = _kept(scope, Items(list, frozenset([origin])), "PyList_New", 0)
    for each in items:
        append(scope, made, each, is_effect=False)
    return made


def extended(scope: Scope, made: Value, x: Value) -> Value:
    """`made` is a list that nothing else has seen."""
    if isinstance(x.kind, Record):
        for each in parts(x):
            append(scope, made, each, is_effect=False)
    elif isinstance(x.kind, Items) and isinstance(made.kind, Items):
        scope.add_item(made.kind.origins, scope.items_of(x.kind.origins))
        _spend_on(scope, length(scope, x))
        end = length(scope, made)
        scope.code.check(
            scope.call(
                "PyList_SetSlice", made.words[0], end, end, x.words[0], gives="int32"
            ).equals(0)
        )
    else:
        unsupported("`*` of this")
    return made


def as_tuple(scope: Scope, x: Value) -> Value:
    assert isinstance(x.kind, Items)
    return _kept(scope, Items(tuple, x.kind.origins), "PyList_AsTuple", x.words[0])


def _spend_on(scope: Scope, count: Word) -> None:
    scope.code.check(count <= _MOST_MADE_ITEMS)
    scope.spend(scope.code.scalar(count) >> 2)
    scope.pause_soon(count > 1024)  # Every copy is kept until the run ends.


def repeated(scope: Scope, x: Value, times: Word) -> Value:
    scope.code.check(times <= _MOST_MADE_ITEMS)
    _spend_on(scope, scope.code.pick(times > 0, times, 0) * length(scope, x))
    return _kept(scope, x.kind, "PySequence_Repeat", x.words[0], times)


def cut(scope: Scope, x: Value, part: arrays.Slice) -> Value:
    """`x[part]`, for what is no array."""
    x = as_text(scope, x)
    if isinstance(x.kind, Record) and not any(isinstance(end, Scalar) for end in part):
        return record(parts(x)[slice(*part)])  # type: ignore[arg-type]
    if part.step != 1 or not isinstance(x.kind, Items | Text):
        unsupported("this slice")
    start, count = arrays.sliced(scope, part, length(scope, x))
    _spend_on(scope, count)
    return _kept(scope, x.kind, "PySequence_GetSlice", x.words[0], start, start + count)


def compared_texts(scope: Scope, name: str, x: Value, y: Value) -> Value:
    x, y = as_text(scope, x), as_text(scope, y)
    if x.kind == y.kind == Character():
        left, right = x.words[0], y.words[0]
    elif x.kind == y.kind == Text(str):
        scope.spend(scope.code.scalar(x.words[1]) >> 6)
        left, right = scope.call("PyUnicode_Compare", x.words[0], y.words[0], gives="int32"), 0
    elif {x.kind, y.kind} == {Character(), Text(str)} and name in ("eq", "ne"):
        letter, text = (x, y) if x.kind == Character() else (y, x)
        first = scope.code.local("int64", -1)
        with scope.code.when(equal(text.words[1], 1)):
            first.set(boxing.character_at(scope, text.words[0], 0))
        left, right = letter.words[0], first.get()
    else:
        unsupported("a comparison of these values")
    if name in ("eq", "ne"):
        return Value(
            kinds.BOOL, (equal(left, right) if name == "eq" else negated(equal(left, right)),)
        )
    return Value(kinds.BOOL, (getattr(operator, name)(left, right),))
