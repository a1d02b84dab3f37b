"""`x[...]`, read and written, on arrays and on Python's sequences."""

import math
from collections.abc import Sequence

from ...errors import unsupported
from ...ir.flow import Word, equal, negated
from . import arrays, containers, conversions, kinds, numbers, rows, sequences
from .arrays import Item, Memory, Slice
from .kinds import Array, Record, Static
from .rows import Elements, Operand, element_at
from .unit import Scope
from .values import Typed, by_cases, chosen, is_none, parts, record

# What stands between the brackets, item by item.
Subscript = Sequence[Operand | Slice]


def _basic_items(scope: Scope, x: Memory, subscript: Subscript) -> list[Item] | None:
    """None if an item is an array."""
    if (
        len(subscript) == 1
        and isinstance(only := subscript[0], Typed)
        and isinstance(only.kind, Record)
    ):
        subscript = parts(only)
    if any(not isinstance(each, Slice) and rows.has_elements(each) for each in subscript):
        return None
    items: list[Item] = []
    gap = None  # Where `...` stands.
    for each in subscript:
        assert not isinstance(each, Elements)
        if isinstance(each, Slice):
            items.append(each)
        elif isinstance(each.kind, Static) and each.kind.known.value is ... and gap is None:
            gap = len(items)
        else:
            items.append(None if is_none(each) else numbers.as_index(scope, each))
    if gap is not None:
        if (missing := len(x.shape) - sum(item is not None for item in items)) < 1 and not any(
            item is None or isinstance(item, Slice) for item in items
        ):
            unsupported("an array with no axes")
        items[gap:gap] = [Slice(None, None, 1)] * missing
    return items


def _row_of(scope: Scope, x: Memory, subscript: Subscript) -> Elements:
    """The indices or the mask, for its first axis."""
    if len(subscript) != 1 or isinstance(subscript[0], Slice):
        unsupported("this subscript by an array")
    picks = rows.elements_of(scope, subscript[0])
    if len(x.shape) > 1:
        if len(x.shape) > 2 or picks.element == "bool":
            unsupported("this subscript by an array")
        scope.code.check(x.shape[1] > 0)
    if len(picks.shape) != 1 or picks.element[0] not in "iub" or picks.element == "uint64":
        unsupported("this subscript by an array")
    arrays.require_small(scope, picks.shape, picks.hints)
    scope.code.check(
        equal(picks.shape[0], x.shape[0]) if picks.element == "bool" else x.shape[0] > 0
    )
    scope.weight += arrays.CALL_WEIGHT
    return picks


def _picked(scope: Scope, x: Memory, picks: Elements) -> Operand:
    if picks.element != "bool":

        def at(index: rows.Index) -> Typed:
            place = numbers.scalars(scope, element_at(scope, picks, index[:1]))[0].to("int64")
            return x.read(scope, [arrays.position(scope, place, x.shape[0]), *index[1:]])

        arrays.require_small(scope, shape := picks.shape + x.shape[1:], picks.hints + x.hints[1:])
        return Elements(x.element, shape, picks.hints + x.hints[1:], at)
    code, mask = scope.code, rows.stored(scope, picks, may_last=False)
    count = code.local("int64", 0)
    with code.counting(x.shape[0]) as k:
        count.set(count.get() + numbers.scalars(scope, mask.read(scope, [k]))[0].to("int64"))
    result = arrays.allocated(scope, x.element, (count.get(),), (1,))
    count.set(0)
    with code.counting(x.shape[0]) as k, code.when(mask.read(scope, [k]).words[0]):
        result.write(scope, [count.get()], numbers.scalars(scope, x.read(scope, [k])), False)
        count.set(count.get() + 1)
    return arrays.new_value(result)


def _place(scope: Scope, x: Typed, subscript: Subscript) -> Word:
    if not isinstance(index := subscript[0], Typed) or len(subscript) > 1:
        unsupported("this subscript")
    n, place = sequences.length(scope, x), numbers.as_index(scope, index)
    if isinstance(n, int) and isinstance(place, int) and not -n <= place < n:
        unsupported("an index that is out of range")
    return arrays.position(scope, place, n)


def as_key(scope: Scope, subscript: Subscript) -> Typed:
    every = [unsupported("a slice as a key") if isinstance(x, Slice) else x for x in subscript]
    first, *others = (rows.as_value(scope, x) for x in every)
    return record([first, *others]) if others else first


def delete(scope: Scope, subscript: Subscript, x: Typed) -> Typed:
    remove = containers.remove_key if containers.is_dict(x) else sequences.pop
    remove(scope, x, as_key(scope, subscript))
    return x


def read(scope: Scope, subscript: Subscript, x: Typed) -> Operand:
    """Of what is no union, and no dict."""
    if isinstance(x.kind, kinds.Collection):
        return containers.queue_item(scope, x, as_key(scope, subscript))
    if not isinstance(x.kind, Array):
        if len(subscript) == 1 and isinstance(subscript[0], Slice):
            return sequences.cut(scope, x, subscript[0])
        return sequences.item(scope, x, _place(scope, x, subscript))
    memory = arrays.memory_of(x)
    scope.weight += 4 + 3 * len(subscript)
    if (items := _basic_items(scope, memory, subscript)) is None:
        return _picked(scope, memory, _row_of(scope, memory, subscript))
    if (index := arrays.element_index(scope, memory, items)) is not None:
        return memory.read(scope, index)
    return arrays.viewed(scope, memory, items).value()


def _as_number(scope: Scope, x: Typed) -> Typed:
    """A NaN of Python's is kept as its object until an array takes it."""
    is_nan = isinstance(x.kind, Static) and type(x.kind.known.value) is float
    return Typed(kinds.FLOAT, (scope.code.scalar(math.nan, "float64"),)) if is_nan else x


def _write_element(scope: Scope, x: Memory, index: Sequence[Word], value: Typed) -> None:
    def converted(own: Typed) -> Typed:
        return Typed(
            kinds.Numeric(x.element, "numpy"),
            tuple(numbers.assigned(scope, _as_number(scope, own), x.element)),
        )

    number = by_cases(scope.code, converted, value)
    arrays.require_writable(scope, x)
    x.write(scope, index, numbers.scalars(scope, number))


def write(scope: Scope, subscript: Subscript, x: Typed, value: Operand) -> Typed:
    if isinstance(x.kind, kinds.Union):
        return by_cases(scope.code, lambda own: write(scope, subscript, own, value), x)
    if containers.is_dict(x):
        containers.put(scope, x, as_key(scope, subscript), rows.as_value(scope, value))
        return x
    if not isinstance(x.kind, Array):
        sequences.set_item(scope, x, _place(scope, x, subscript), rows.as_value(scope, value))
        return x
    memory = arrays.memory_of(x)
    if isinstance(value, Typed) and conversions.is_sequence(value):
        value = conversions.array_of(scope, value, memory.element)
    elif isinstance(value, Typed):
        value = _as_number(scope, numbers.settled(scope, value))
    scope.weight += 4 + 3 * len(subscript)
    if (items := _basic_items(scope, memory, subscript)) is None:
        mask = _row_of(scope, memory, subscript)
        if mask.element != "bool" or rows.has_elements(value):
            unsupported("this write by an array")
        scope.code.check(negated(equal(memory.strides[0], 0)))  # Every element is written back.
        new = Typed(
            kinds.Numeric(memory.element, "numpy"),
            tuple(numbers.assigned(scope, rows.as_value(scope, value), memory.element)),
        )
        both = mask._replace(
            element=memory.element,
            at=lambda i: chosen(
                scope.code, element_at(scope, mask, i).words[0], new, memory.read(scope, i)
            ),
        )
        rows.assign(scope, memory, both)
    elif (index := arrays.element_index(scope, memory, items)) is not None:
        _write_element(scope, memory, index, rows.as_value(scope, value))
    elif isinstance(value, Typed):
        target = arrays.viewed(scope, memory, items)
        by_cases(scope.code, lambda own: rows.assign(scope, target, own) or x, value)  # type: ignore[func-returns-value]
    else:
        rows.assign(scope, arrays.viewed(scope, memory, items), value)
    return x
