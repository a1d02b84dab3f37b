"""Comparisons and operators on texts and containers, and the builtins that only make a new one.

Python's own functions do the work. None of them looks for signals, as `repr` does, since a signal's
handler could not run there.
"""

import collections
import functools
import operator
import sys
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ...errors import unsupported
from ...ir.flow import equal, negated
from . import boxing, kinds, numbers, sequences
from .guesses import MOST_PARTS
from .kinds import SETS, Character, Collection, Items, Kind, Origins, Record, Static, Text
from .unit import Scope
from .values import Typed, first_of, is_none, parts, record

# Python grows a text in place. Beyond this length, a copy on each turn would take far longer.
_MOST_GROWN = 4096

_TEXT_METHODS = frozenset(
    """capitalize count endswith find index isalnum isalpha isdecimal isdigit islower isnumeric
    isspace isupper ljust lower lstrip partition removeprefix removesuffix replace rfind rjust
    rsplit rstrip split splitlines startswith strip swapcase title upper zfill""".split()
)


def text_type(x: Typed) -> type | None:
    if isinstance(x.kind, Static):
        return str if x.kind.known.is_constant and type(x.kind.known.value) is str else None
    return str if x.kind == Character() else x.kind.container if isinstance(x.kind, Text) else None


def _handle(scope: Scope, x: Typed) -> None:
    if kinds.holds(x.kind, kinds.Array, kinds.Unbound):
        unsupported("an array inside a tuple")
    boxing.require_no_nan(scope, x)
    sequences.handle(scope, x)


def called(scope: Scope, function: object, kind: Kind, *given: Typed) -> Typed:
    """Its result is of that kind."""
    for x in given:
        _handle(scope, x)
    arguments = boxing.new_item(scope, record(given))
    result = scope.consult("call_builtin", scope.object(function), arguments)
    scope.code.check(negated(result.equals(0)))
    scope.keep(result)
    scope.weight += 16
    _handle(scope, value := boxing.unboxed(scope, result, kind))
    return value


# Comparisons.


def _are_plain(*given: Typed) -> bool:
    return all(isinstance(x.kind, kinds.Numeric) for x in given) or all(
        x.kind == Character() for x in given
    )


def _as_tuple(scope: Scope, x: Typed) -> Typed:
    """`sys.version_info` compares as one."""
    is_version = isinstance(x.kind, Static) and x.kind.known.value is sys.version_info
    if not (is_version and isinstance(x.kind, Static)):
        return x
    scope.objects.same(x.kind.known)
    return record(
        boxing.from_known(scope, scope.objects.constant(each)) for each in sys.version_info
    )


def _compared_parts(
    scope: Scope, name: str, left: Sequence[Typed], right: Sequence[Typed]
) -> Typed:
    """The first pair that differs decides."""
    if not (left and right):
        return Typed(kinds.BOOL, (getattr(operator, name)(len(left), len(right)),))

    def outcome(how: str) -> Typed:
        own = compared(scope, how, left[0], right[0])  # An order may be one of NumPy's bools.
        return Typed(kinds.BOOL, own.words[:1]) if how in ("eq", "ne") else own

    rest = functools.partial(_compared_parts, scope, name, left[1:], right[1:])
    return first_of(
        scope.code, [(lambda: outcome("eq").words[0], rest), (lambda: True, lambda: outcome(name))]
    )


def compared(scope: Scope, name: str, x: Typed, y: Typed) -> Typed:
    """Of values that are no unions, and no arrays."""
    if x.kind == y.kind == Character():
        x, y = numbers.integer(x.words[0]), numbers.integer(y.words[0])
    if _are_plain(x, y):
        return numbers.binary(scope, name, x, y)
    if name in ("eq", "ne") and all(kinds.types_of(z.kind) == [type] for z in (x, y)):
        first, second = (scope.objects.same(z.kind.known) for z in (x, y))  # type: ignore[union-attr]
        return Typed(kinds.BOOL, ((first is second) == (name == "eq"),))
    x, y = (boxing.as_varying(scope, _as_tuple(scope, z)) for z in (x, y))
    if any(
        isinstance(z.kind, Static | kinds.Instance) and not (is_none(z) or text_type(z))
        for z in (x, y)
    ):
        unsupported("a comparison of these values")
    if name in ("eq", "ne") and (is_none(x) or is_none(y)):
        return Typed(kinds.BOOL, ((is_none(x) and is_none(y)) == (name == "eq"),))
    if {x.kind, y.kind} == {Character(), Text(str)} and name in ("eq", "ne"):
        letter, text = (x, y) if x.kind == Character() else (y, x)
        point = scope.code.local("int64", -1)
        with scope.code.when(equal(text.words[1], 1)):
            point.set(boxing.character_at(scope, text.words[0], 0))
        return numbers.binary(scope, name, *map(numbers.integer, (letter.words[0], point.get())))
    if all(isinstance(z.kind, Static) for z in (x, y)) and text_type(x) and text_type(y):
        texts = (z.kind.known.value for z in (x, y))  # type: ignore[union-attr]
        return Typed(kinds.BOOL, (getattr(operator, name)(*texts),))
    if isinstance(x.kind, kinds.Numeric) or isinstance(y.kind, kinds.Numeric):
        unsupported("a comparison of a number with what is none")
    _handle(scope, x)
    _handle(scope, y)
    scope.weight += 2
    are_tuples = isinstance(x.kind, Record) and isinstance(y.kind, Record)
    if are_tuples and all(map(_are_plain, parts(x), parts(y))):
        return _compared_parts(scope, name, parts(x), parts(y))
    either = kinds.joined(kinds.BOOL, kinds.NUMBERS[np.bool_])
    return called(
        scope, getattr(operator, name), kinds.BOOL if name in ("eq", "ne") else either, x, y
    )


# New texts and containers.


def origins_of(scope: Scope, *given: Typed) -> Origins:
    """Of what has their items."""
    found = Origins()
    for x in given:
        if isinstance(x.kind, Items | Collection):
            found |= x.kind.origins
        elif isinstance(x.kind, Record) or text_type(x) is str:
            found |= (own := frozenset([x.kind]))
            for item in x.kind.parts if isinstance(x.kind, Record) else [Character()]:
                scope.guesses.add_item(own, item)
        else:
            unsupported("this in place of a container")
    return found


def converted(scope: Scope, container: type, x: Typed, function: object = None) -> Typed:
    """`container(x)`, or another function that gives one with the same items."""
    x = boxing.as_varying(scope, x)
    kind = (Items if container in (list, tuple) else Collection)(container, origins_of(scope, x))
    return called(scope, function or container, kind, x)


def _container_of(x: Typed) -> type | None:
    return (
        tuple if isinstance(x.kind, Record) else text_type(x) or getattr(x.kind, "container", None)
    )


def operated(scope: Scope, name: str, x: Typed, y: Typed, is_update: bool = False) -> Typed:
    function, container = getattr(operator, name), _container_of(x)
    if name == "mul" and x.kind == kinds.INT:
        return operated(scope, name, y, x)
    are_tuples = all(isinstance(z.kind, Record) and z.kind.parts for z in (x, y))
    if name == "add" and are_tuples and not is_update and len(parts(x) + parts(y)) <= MOST_PARTS:
        return record([*parts(x), *parts(y)])
    if name == "mul" and y.kind == kinds.INT and container in (list, tuple, str, bytes):
        scope.handle(times := scope.code.pick(y.words[0] > 0, y.words[0], 0))
        scope.handle(times * sequences.length(scope, x))
        given = [x]
    elif name == "add" and container in (list, tuple, str, bytes) and container is _container_of(y):
        scope.code.check(container in (list, tuple) or sequences.length(scope, x) < _MOST_GROWN)
        given = [x, y]
    elif name in ("or_", "and_", "sub", "xor") and container in SETS and _container_of(y) in SETS:
        return called(scope, function, Collection(container, origins_of(scope, x, y)), x, y)
    else:
        unsupported("this operator on these values")
    is_text = container in (str, bytes)
    kind = Text(container) if is_text else Items(container, origins_of(scope, *given))
    return called(scope, function, kind, x, y)


def text_of(scope: Scope, x: Typed, /) -> Typed:
    """`str(x)`, of a text or an integer."""
    if text_type(x) is str:
        return x
    if not (isinstance(x.kind, kinds.Numeric) and "int" in x.kind.element):
        unsupported("`str` of this")
    code, number = scope.code, scope.code.scalar(numbers.as_index(scope, x))
    end = code.scratch(3) + 24
    start, rest = code.local("int64", end), code.local("uint64")
    rest.set(code.scalar(code.pick(number < 0, -number, number)).view("uint64"))
    code.go_on_in(head := code.jump(code.new_block()))
    start.set(place := start.get() - 1)
    code.store((rest.get() % 10 + ord("0")).to("uint8"), place)
    rest.set(rest.get() / 10)
    code.end(rest.get().equals(0), after := code.new_block(), head)
    code.go_on_in(after)
    code.store(code.scalar(ord("-"), "uint8"), place - 1)
    first = place - (number < 0).to("int64")
    scope.weight += 4
    return sequences.made_by(scope, Text(str), "PyUnicode_FromStringAndSize", first, end - first)


def digits_of(function: Callable[[int], str], scope: Scope, x: Typed, /) -> Typed:
    return called(scope, function, Text(str), numbers.integer(numbers.as_index(scope, x)))


def _text_method(name: str, scope: Scope, x: Typed, /, *given: Typed) -> Typed:
    def sample(each: Typed) -> object:
        if own := text_type(each):
            return own("11", *["ascii"] * (own is not str))
        return 1 if each.kind == kinds.INT else unsupported(f"this call of `.{name}`")

    container, *samples = text_type(x), *map(sample, (x, *given))
    if name in ("ljust", "rjust", "zfill") and given and given[0].kind == kinds.INT:
        scope.handle(given[0].words[0])
        samples[2:] = [own[:1] for own in samples[2:] if isinstance(own, str | bytes)]
    try:
        result = getattr(container, name)(*samples)
    except (TypeError, ValueError):
        unsupported(f"this call of `.{name}`")
    assert container
    kind: Kind = kinds.NUMBERS.get(type(result)) or Text(container)
    if isinstance(result, list):
        scope.guesses.add_item(origins := frozenset([kind]), kind)
        kind = Items(list, origins)
    return called(
        scope,
        getattr(container, name),
        Record((kind,) * 3) if type(result) is tuple else kind,
        x,
        *given,
    )


def _join(scope: Scope, x: Typed, items: Typed, /) -> Typed:
    assert (container := text_type(x))
    origins_of(scope, items)
    return called(scope, container.join, Text(container), x, items)  # type: ignore[attr-defined]


def _set_method(name: str, scope: Scope, x: Typed, other: Typed, /) -> Typed:
    assert isinstance(x.kind, Collection)
    kind = Collection(x.kind.container, origins_of(scope, x, other))
    function = getattr(kind.container, name)
    return called(scope, function, kinds.BOOL if name.startswith("is") else kind, x, other)


def _copy(scope: Scope, x: Typed, /) -> Typed:
    x = boxing.as_varying(scope, x)
    return called(scope, x.kind.container.copy, x.kind, x)  # type: ignore[union-attr]


_SET_METHODS = "union intersection difference issubset issuperset isdisjoint".split()

METHODS: dict[tuple[type, ...], Mapping[str, Callable[..., Typed]]] = {
    (str, bytes): {
        "join": _join,
        **{name: functools.partial(_text_method, name) for name in _TEXT_METHODS},
    },
    SETS: {name: functools.partial(_set_method, name) for name in _SET_METHODS},
    (list, dict, set, collections.deque): {"copy": _copy},
}
