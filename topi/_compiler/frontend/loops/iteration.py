"""What a `for` goes through. That is a *source*, which never changes, and a count of items taken.

A source is a tuple, here and in Python alike, where `runtime/cursors.py` makes an iterator
of it:

    ("count", first, step, length)      ("items", sequence)     ("back", source, length)
    ("enumerate", source, start)        ("zip", source, ...)    ("pulled", waiting)

`waiting` is a list of an iterator that runs no Python, and then any item that it has given and the
loop has yet to take, or its error twice. ("generator", generator) is only for compiled code.
"""

import functools
import itertools
import operator
from collections.abc import Hashable, Sequence

from ...errors import unsupported
from ...ir.flow import Scalar, Word, equal, negated
from . import boxing, generators, kinds, numbers, sequences, texts
from .guesses import Guesses
from .kinds import Kind, Record, Static
from .numbers import integer
from .unit import Scope
from .values import Typed, by_cases, parts, record

_OPAQUE = kinds.Instance(object)
_SEQUENCES = kinds.Array, kinds.Items, kinds.Text, kinds.Character, kinds.Packed, Record

_MOST_UNPAUSED = 8  # Turns of a loop that never pauses by itself.

LARGEST_BOUND = 1 << 61  # Of a range, so that its arithmetic cannot overflow.


def source(scope: Scope, label: str, *rest: Typed) -> Typed:
    return record([Typed(Static(scope.objects.constant(label))), *rest])


def kind_of_source(guesses: Guesses, sample: object, origin: Hashable) -> Kind:
    if type(sample) is int:
        return kinds.INT
    assert isinstance(sample, tuple)
    label, *rest = sample
    if label == "pulled":
        (waiting,) = rest
        try:
            waiting += itertools.islice(waiting[0], len(waiting) == 1)
        except RuntimeError as error:
            waiting += [error.with_traceback(None)] * 2
        own: list[Kind] = [kinds.Items(list, guesses.sample_items(origin, waiting[1:]))]
    elif label == "items":
        own = [
            guesses.seen(
                origin, guesses.kind_of(rest[0], origin) or unsupported("a loop over this")
            )
        ]
        own = [kinds.Text(str)] if own == [kinds.Character()] else own
    else:
        own = [kind_of_source(guesses, each, (origin, k)) for k, each in enumerate(rest)]
    return Record((Static(guesses.objects.constant(label)), *own))


def counted(scope: Scope, bounds: Sequence[Word]) -> Typed:
    """`range(*bounds)`, with all three."""
    code = scope.code
    start, stop, step = bounds
    fits = ((x < LARGEST_BOUND) & (x > -LARGEST_BOUND) for x in (start, stop, step))
    code.check(functools.reduce(operator.and_, fits, negated(equal(step, 0))))
    span, gap = code.pick(step > 0, stop - start, start - stop), code.pick(step > 0, step, -step)
    if isinstance(gap, int) and isinstance(span, int):
        length: Word = -(-span // (gap or 1))
    else:
        length = span if isinstance(gap, int) and gap == 1 else code.scalar(span + gap - 1) / gap
    return source(scope, "count", *map(integer, (start, step, code.pick(span > 0, length, 0))))


def _pulled(scope: Scope, iterator: Typed, origins: kinds.Origins) -> Typed:
    waiting = sequences.new_list(scope, "iterators", [iterator])
    return source(scope, "pulled", waiting._replace(kind=kinds.Items(list, origins)))


def over(scope: Scope, x: Typed) -> Typed:
    x = sequences.as_text(scope, boxing.as_varying(scope, x))
    if isinstance(x.kind, kinds.Range):
        return counted(scope, x.words)
    if isinstance(x.kind, kinds.Generator):
        return source(scope, "generator", x)
    if isinstance(x.kind, kinds.Collection):
        iterator = sequences.made_by(scope, _OPAQUE, "PyObject_GetIter", x.words[0])
        return _pulled(scope, iterator, x.kind.origins)
    if not any(isinstance(each, _SEQUENCES) for each in kinds.alternatives_of(x.kind)):
        unsupported("a loop over this")
    return source(scope, "items", x)


def product(scope: Scope, factors: Sequence[Typed]) -> Typed:
    """`itertools.product`, of tuples."""
    each = (scope.guesses.items_of(texts.origins_of(scope, x)) for x in factors)
    scope.guesses.add_item(origins := frozenset([kind := Record(tuple(each))]), kind)
    arguments = scope.object(itertools.product), boxing.new_item(scope, record(factors))
    return _pulled(scope, sequences.made_by(scope, _OPAQUE, "call_builtin", *arguments), origins)


def is_pulled(kind: Kind) -> bool:
    return any(isinstance(x, Static) and x.known.value == "pulled" for x in kinds.within(kind))


def constant_words(x: Typed) -> dict[int, int]:
    """Of a `range`: those of its start, its step and its length that are written as numbers."""
    is_range = isinstance(x.kind, Record) and x.kind.parts[1:] == (kinds.INT,) * 3
    return {k: word for k, word in enumerate(x.words[:3]) if is_range and isinstance(word, int)}


def is_single(x: Typed) -> bool:
    _, first, *_ = parts(x)
    return (
        _opened(x)[0] == "items" and isinstance(first.kind, Record) and len(first.kind.parts) == 1
    )


def is_short(x: Typed) -> bool:
    return constant_words(x).get(2, _MOST_UNPAUSED + 1) <= _MOST_UNPAUSED


def _opened(x: Typed) -> tuple[str, list[Typed]]:
    label, *rest = parts(x)
    if not isinstance(label.kind, Static):
        unsupported("a loop over things of several kinds")
    return label.kind.known.value, rest


def length(scope: Scope, x: Typed) -> Word:
    label, rest = _opened(x)
    if label == "items":

        def of(own: Typed) -> Typed:
            if not isinstance(sequences.as_text(scope, own).kind, _SEQUENCES):
                unsupported("a loop over this")
            return integer(sequences.length(scope, own))

        return by_cases(scope.code, of, rest[0]).words[0]
    return rest[2].words[0] if label == "count" else unsupported("`reversed` of this")


def has_item(scope: Scope, x: Typed, taken: Word) -> Word:
    label, rest = _opened(x)
    if label == "generator":
        return generators.advance(scope, rest[0])
    if label == "pulled":
        scope.code.check((found := scope.call("pull", rest[0].words[0])) >= 0)
        return found > 0
    if label == "zip":
        keys = [own.key for own in kinds.within(x.kind) if isinstance(own, kinds.Generator)]
        if len(set(keys)) < len(keys):  # They may be one generator, which holds only one item.
            unsupported("`zip` of like generators")
        goes_on = scope.code.local("bool", has_item(scope, rest[0], taken))
        for each in rest[1:]:  # As in Python, a later one is not asked once an earlier has ended.
            with scope.code.when(goes_on.get()):
                goes_on.set(has_item(scope, each, taken))
        return goes_on.get()
    if label == "enumerate":
        return has_item(scope, rest[0], taken)
    if label == "back":
        return ((place := rest[1].words[0] - 1 - taken) >= 0) & has_item(scope, rest[0], place)
    return taken < length(scope, x)


def item(scope: Scope, x: Typed, taken: Scalar) -> Typed:
    label, rest = _opened(x)
    if label == "generator":
        return generators.item(scope, rest[0])
    if label == "pulled":
        return sequences.pop(scope, rest[0])
    if label == "zip":
        return record(item(scope, each, taken) for each in rest)
    if label == "enumerate":
        return record(
            [numbers.binary(scope, "add", rest[1], integer(taken)), item(scope, rest[0], taken)]
        )
    if label == "back":
        return item(scope, rest[0], rest[1].words[0] - 1 - taken)
    if label == "count":
        return integer(taken * rest[1].words[0] + rest[0].words[0])
    return by_cases(scope.code, lambda own: sequences.item(scope, own, taken), rest[0])
