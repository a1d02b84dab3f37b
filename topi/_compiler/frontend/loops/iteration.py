"""What a `for` goes through. That is a *source*, which never changes, and a count of items taken.

A source is a tuple, here and in Python alike, where `runtime/cursors.py` makes an iterator
of it:

    ("count", first, step, length)      ("items", sequence)     ("back", source, length)
    ("enumerate", source, start)        ("zip", source, ...)
"""

import functools
import operator
from collections.abc import Hashable, Sequence

from ...errors import unsupported
from ...ir.flow import Scalar, Word, equal, negated
from . import kinds, numbers, sequences
from .kinds import Kind, Record, Static
from .numbers import integer
from .unit import Guesses, Scope
from .values import Value, by_cases, parts, record

_MOST_UNPAUSED = 8  # Turns of a loop that never pauses by itself.

LARGEST_BOUND = 1 << 61  # Of a range, so that its arithmetic cannot overflow.


def source(scope: Scope, label: str, *rest: Value) -> Value:
    return record([Value(Static(scope.objects.constant(label))), *rest])


def kind_of_source(guesses: Guesses, sample: object, origin: Hashable) -> Kind:
    if type(sample) is int:
        return kinds.INT
    assert isinstance(sample, tuple)
    label, *rest = sample
    if label == "items":
        own = [
            guesses.seen(
                origin, guesses.kind_of(rest[0], origin) or unsupported("a loop over this")
            )
        ]
        own = [kinds.Text(str)] if own == [kinds.Character()] else own
    else:
        own = [kind_of_source(guesses, each, (origin, k)) for k, each in enumerate(rest)]
    return Record((Static(guesses.objects.constant(label)), *own))


def counted(scope: Scope, bounds: Sequence[Word]) -> Value:
    """`range(*bounds)`."""
    code = scope.code
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    fits = ((x < LARGEST_BOUND) & (x > -LARGEST_BOUND) for x in (start, stop, step))
    code.check(functools.reduce(operator.and_, fits, negated(equal(step, 0))))
    span, gap = code.pick(step > 0, stop - start, start - stop), code.pick(step > 0, step, -step)
    if isinstance(gap, int) and isinstance(span, int):
        length: Word = -(-span // (gap or 1))
    else:
        length = span if isinstance(gap, int) and gap == 1 else code.scalar(span + gap - 1) / gap
    return source(scope, "count", *map(integer, (start, step, code.pick(span > 0, length, 0))))


def constant_words(x: Value) -> dict[int, int]:
    """Of a `range`: those of its start, its step and its length that are written as numbers."""
    is_range = isinstance(x.kind, Record) and x.kind.parts[1:] == (kinds.INT,) * 3
    return {k: word for k, word in enumerate(x.words[:3]) if is_range and isinstance(word, int)}


def is_short(x: Value) -> bool:
    return constant_words(x).get(2, _MOST_UNPAUSED + 1) <= _MOST_UNPAUSED


def _opened(x: Value) -> tuple[str, list[Value]]:
    label, *rest = parts(x)
    if not isinstance(label.kind, Static):
        unsupported("a loop over things of several kinds")
    return label.kind.known.value, rest


def length(scope: Scope, x: Value) -> Word:
    label, rest = _opened(x)
    if label == "items":
        return by_cases(
            scope.code, lambda own: integer(sequences.length(scope, own)), rest[0]
        ).words[0]
    return rest[2].words[0] if label == "count" else unsupported("`reversed` of this")


def has_item(scope: Scope, x: Value, taken: Word) -> Word:
    label, rest = _opened(x)
    if label == "zip":
        return functools.reduce(operator.and_, (has_item(scope, each, taken) for each in rest))
    if label == "enumerate":
        return has_item(scope, rest[0], taken)
    if label == "back":
        return ((place := rest[1].words[0] - 1 - taken) >= 0) & has_item(scope, rest[0], place)
    return taken < length(scope, x)


def item(scope: Scope, x: Value, taken: Scalar) -> Value:
    label, rest = _opened(x)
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
