"""Python's own dicts, sets and deques, used through its C API."""

import collections
import functools
from collections.abc import Callable, Hashable, Mapping

from ...._runtime.c_api import HEAD
from ...errors import unsupported
from ...guards import object_layout
from ...guards.object_layout import DEFAULT_FACTORY, MAXIMUM_LENGTH
from ...guards.objects import Known
from ...ir.flow import Scalar, Word, equal, negated
from . import arrays, boxing, kinds, numbers, references, sequences
from .kinds import DICTS, SETS, Collection, Items, Origins, Record, Static
from .unit import Scope
from .values import Names, Typed, first_of, parts

Compute = Callable[[], Typed]
Method = Callable[..., Typed]

_FACTORIES = int, float, list, set, dict
_MOST_KEYWORDS = 16


def is_dict(x: Typed) -> bool:
    if isinstance(x.kind, Static):
        return any(type(x.kind.known.value) is each for each in DICTS)
    return isinstance(x.kind, Collection) and x.kind.container in DICTS


def may_be_resized(x: Typed) -> bool:
    return is_dict(x) or kinds.holds(x.kind, Collection)


def _opened(scope: Scope, x: Typed, *allowed: type) -> tuple[Word, Collection]:
    own = boxing.as_varying(scope, x)
    if not (isinstance(own.kind, Collection) and own.kind.container in allowed):
        unsupported("this use of a container")
    scope.weight += 2
    return own.words[0], own.kind


def _none(scope: Scope) -> Typed:
    return Typed(Static(scope.objects.constant(None)))


def _key(scope: Scope, key: Typed, origins: Origins = frozenset()) -> Scalar:
    """A new reference. With `origins`, it may become an item there."""
    if kinds.holds(key.kind, kinds.Array):
        unsupported("an array as a key")
    key = boxing.admitted(scope, origins, key)
    sequences.handle(scope, key)
    scope.weight += 2 * isinstance(key.kind, Record)
    return boxing.new_item(scope, key)


def holds(scope: Scope, container: Typed, x: Typed) -> Typed:
    """`x in container`."""
    if (is_in := _guarded_membership(scope, container, x)) is not None:
        return Typed(kinds.BOOL, (is_in,))
    container = sequences.as_text(scope, boxing.as_varying(scope, container))
    kind = container.kind
    if isinstance(kind, Record) and not kinds.holds(kind, kinds.Array, kinds.Instance):
        scope.keep(boxed := boxing.new_item(scope, boxing.admitted(scope, Origins(), container)))
        container = Typed(kind := Items(tuple, Origins()), (boxed,))
    if not isinstance(kind, Collection | Items | kinds.Text):
        unsupported("this `in`")
    if kind.container not in (*DICTS, *SETS):
        sequences.handle(scope, container)
    found = scope.consult("holds", container.words[0], _key(scope, x))
    scope.code.check(found >= 0)
    scope.weight += 2
    return Typed(kinds.BOOL, (found > 0,))


def new(scope: Scope, container: type, origin: Hashable) -> Typed:
    """An empty one."""
    if container is list:
        return sequences.new_list(scope, origin)
    if not object_layout.has_plain_containers():
        unsupported("a container with this Python")
    kind = Collection(container, frozenset([origin]))
    return sequences.made_by(scope, kind, "PyObject_CallNoArgs", scope.object(container))


def add_to_new(scope: Scope, made: Typed, item: Typed) -> None:
    """A dict's item is a pair. Nothing else has seen the container, so there is nothing to undo."""
    if isinstance(made.kind, Items):
        sequences.append(scope, made, item, is_effect=False)
    elif is_dict(made):
        key, value = parts(item)
        put(scope, made, key, value, is_effect=False)
    else:
        add(scope, made, item, is_effect=False)


# Dicts.


def _guarded_table(scope: Scope, x: Typed) -> Known | None:
    """A dict that only the guards need read, since the loop uses nothing but its literal keys."""
    is_plain = isinstance(x.kind, Static) and type(x.kind.known.value) is dict
    if (
        not (is_plain and isinstance(x.kind, Static))
        or ("varies", x.kind.known) in scope.guesses.facts
    ):
        return None
    scope.unit.tables[x.kind.known] = None
    return x.kind.known


def _literal(scope: Scope, key: Typed) -> Known | None:
    """Of a text that no cell has as its name."""
    if key.kind == kinds.Character() and isinstance(key.words[0], int):
        key = Typed(Static(scope.objects.constant(chr(key.words[0]))))
    is_text = (
        isinstance(key.kind, Static)
        and key.kind.known.is_constant
        and type(key.kind.known.value) is str
    )
    if not (is_text and isinstance(key.kind, Static)):
        return None
    return None if ("assigned", key.kind.known.value) in scope.guesses.facts else key.kind.known


def _guarded_membership(scope: Scope, x: Typed, key: Typed) -> bool | None:
    """None unless the guards can say."""
    if not ((name := _literal(scope, key)) and (table := _guarded_table(scope, x))):
        return None
    is_in = name.value in table.value
    scope.objects.require(f"{name.source} {'in' if is_in else 'not in'} {table.source}")
    return is_in


def keywords(scope: Scope, x: Typed) -> Names:
    """`**x`."""
    table, objects = _guarded_table(scope, x) or unsupported("this `**`"), scope.objects
    if len(table.value) > _MOST_KEYWORDS or any(type(key) is not str for key in table.value):
        unsupported("this `**`")
    objects.require(f"len({table.source}) == {len(table.value)}")
    return {
        name: _value_or(
            scope, x, Typed(Static(objects.constant(name))), lambda: unsupported("this `**`")
        )
        for name in table.value
    }


def _value_or(scope: Scope, x: Typed, key: Typed, otherwise: Compute) -> Typed:
    if (is_in := _guarded_membership(scope, x, key)) is not None:
        assert isinstance(x.kind, Static)
        found_by_guards = is_in and scope.objects.item(x.kind.known, _literal(scope, key))
        return boxing.from_known(scope, found_by_guards) if found_by_guards else otherwise()
    table, kind = _opened(scope, x, *DICTS)
    scope.code.check((found := scope.consult("look_up", table, _key(scope, key))) >= 0)
    present = functools.partial(boxing.item_from, scope, found, kind.values)
    return first_of(scope.code, [(lambda: found > 0, present), (lambda: True, otherwise)])


def put(scope: Scope, x: Typed, key: Typed, value: Typed, is_effect: bool = True) -> Typed:
    table, kind = _opened(scope, x, *DICTS)
    item = boxing.admitted(scope, kind.values, value)
    given = _key(scope, key, kind.origins), boxing.boxed(scope, item)
    is_number = all(isinstance(each, kinds.Numeric) for each in kinds.alternatives_of(item.kind))
    scope.change("put", table, *given, int(is_number), is_effect=is_effect)
    return value


def read(scope: Scope, x: Typed, key: Typed, make: Callable[[Typed], Typed]) -> Typed:
    """`make` calls a `defaultdict`'s factory."""

    def by_factory(factory: Typed) -> Typed:
        return put(scope, x, key, make(factory))

    def missing() -> Typed:
        if (container := kinds.types_of(x.kind)[0]) is not collections.defaultdict:
            return numbers.integer(0) if container is not dict else unsupported("a missing key")
        if isinstance(x.kind, Static):
            found = scope.objects.field(x.kind.known, "default_factory")
            return by_factory(boxing.from_known(scope, found))
        table, kind = _opened(scope, x, collections.defaultdict)
        factory = scope.code.load("int64", table, DEFAULT_FACTORY)
        options = (
            (
                functools.partial(factory.equals, scope.object(each)),
                functools.partial(by_factory, Typed(Static(scope.objects.constant(each)))),
            )
            for each in _FACTORIES
            if any(("factory", origin, each) in scope.guesses.facts for origin in kind.origins)
        )
        return first_of(scope.code, list(options))

    return _value_or(scope, x, key, missing)


def remove_key(scope: Scope, x: Typed, key: Typed, /, *default: Typed) -> Typed:
    table, kind = _opened(scope, x, dict, collections.defaultdict)
    if scope.is_logged:
        unsupported("a key that is removed inside a helper or a longer expression")
    scope.code.check((found := scope.consult("look_up", table, _key(scope, key))) >= 0)

    def present() -> Typed:
        value = boxing.item_from(scope, found, kind.values)
        scope.change("remove_key", table, _key(scope, key), found)
        return value

    def missing() -> Typed:
        return default[0] if len(default) == 1 else unsupported("a missing key")

    return first_of(scope.code, [(lambda: found.equals(0), missing), (lambda: True, present)])


def _get(scope: Scope, x: Typed, key: Typed, default: Typed | None = None, /) -> Typed:
    return _value_or(scope, x, key, lambda: default or _none(scope))


def _set_default(scope: Scope, x: Typed, key: Typed, default: Typed | None = None, /) -> Typed:
    return _value_or(scope, x, key, lambda: put(scope, x, key, default or _none(scope)))


def _view(name: str) -> Method:
    def view(scope: Scope, x: Typed, /) -> Typed:
        table, kind = _opened(scope, x, *DICTS)
        origins = kind.values if name == "values" else kind.origins
        if name == "items":
            pair = Record(tuple(map(scope.guesses.items_of, (kind.origins, kind.values))))
            scope.guesses.add_item(origins := frozenset((x, "pairs") for x in origins), pair)
        own = Collection(type(getattr({}, name)()), origins)
        return sequences.made_by(scope, own, _method(scope, dict, name), table, 0)

    return view


# Sets.


def add(scope: Scope, x: Typed, item: Typed, /, is_effect: bool = True) -> Typed:
    members, kind = _opened(scope, x, set)
    if scope.is_logged and is_effect:
        scope.handle(0)  # It counts each copy that it keeps of the table.
    scope.change("add_member", members, _key(scope, item, kind.origins), is_effect=is_effect)
    return _none(scope)


def _discarding(must_hold: bool) -> Method:
    def discard(scope: Scope, x: Typed, item: Typed, /) -> Typed:
        members, _ = _opened(scope, x, set)
        if isinstance(item.kind, Collection):
            unsupported("a set as a member")
        scope.change("discard_member", members, _key(scope, item), int(must_hold))
        return _none(scope)

    return discard


# Deques.


def _method(scope: Scope, container: type, name: str) -> Scalar:
    address = object_layout.c_method(getattr(container, name))
    return scope.address((container, name), address or unsupported(f"`.{name}` with this Python"))


def _item_of_queue(scope: Scope, queue: Word, index: Word) -> Scalar:
    """It is borrowed. The index lies inside."""
    references.release(scope, found := scope.call("PySequence_GetItem", queue, index))
    return found


def queue_item(scope: Scope, x: Typed, index: Typed) -> Typed:
    queue, kind = _opened(scope, x, collections.deque)
    place = arrays.position(scope, numbers.as_index(scope, index), sequences.length(scope, x))
    if abs(numbers.constant_of(index) or 0) > 64 or numbers.constant_of(index) is None:
        scope.handle(scope.code.scalar(sequences.length(scope, x)) >> 6)  # Python walks there.
    return boxing.item_from(scope, _item_of_queue(scope, queue, place), kind.origins)


def _drop_end(scope: Scope, queue: Word, side: str) -> None:
    scope.keep(old := scope.call(_method(scope, collections.deque, f"pop{side}"), queue, 0))
    scope.log(_method(scope, collections.deque, f"append{side}"), queue, old)


def _popping(side: str) -> Method:
    def pop(scope: Scope, x: Typed, /) -> Typed:
        value = queue_item(scope, x, numbers.integer(0 if side else -1))
        scope.require_room()
        _drop_end(scope, x.words[0], side)
        return value

    return pop


def _appending(side: str, other_side: str) -> Method:
    def append(scope: Scope, x: Typed, item: Typed, /) -> Typed:
        (queue, kind), code = _opened(scope, x, collections.deque), scope.code
        code.check(negated((most := code.load("int64", queue, MAXIMUM_LENGTH)).equals(0)))
        scope.keep(reference := boxing.new_item(scope, boxing.admitted(scope, kind.origins, item)))
        with code.when(equal(code.load("int64", queue, HEAD), most)):
            _drop_end(scope, queue, other_side)
        done = scope.call(_method(scope, collections.deque, f"append{side}"), queue, reference)
        code.check(negated(done.equals(0)))
        references.release(scope, done)
        scope.log(_method(scope, collections.deque, f"pop{side}"), queue)
        return _none(scope)

    return append


METHODS: dict[tuple[type, ...], Mapping[str, Callable[..., Typed]]] = {
    DICTS: {
        "get": _get,
        "setdefault": _set_default,
        "pop": remove_key,
        **{name: _view(name) for name in ("keys", "values", "items")},
    },
    (set,): {
        "add": lambda scope, x, item, /: add(scope, x, item),
        "discard": _discarding(must_hold=False),
        "remove": _discarding(must_hold=True),
    },
    (collections.deque,): {
        "append": _appending("", "left"),
        "appendleft": _appending("left", ""),
        "pop": _popping(""),
        "popleft": _popping("left"),
    },
}
