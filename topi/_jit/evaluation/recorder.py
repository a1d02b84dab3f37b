"""Python's operations on a stretch's values: `Real`s, stand-ins, `Masked`s, and tuples of them."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._args.dtypes import is_computed
from ..._args.folding import describe
from ..._graph.stand_in import StandIn, for_argument, is_scalar
from ..._graph.trace import Trace
from ..._graph.vocabulary.views import snapshot
from ..._graph.vocabulary.writes import assign_where
from .estimate import Estimate
from .masks import Masked, shared_mask
from .reading import Reading, Real, is_array, is_number, unsupported
from .vocabulary import OPERATORS, SHORT_POWERS


class _Strict(Trace):
    takes_calls = False


def _is_integer(x: Any) -> bool:
    return type(x) is Real and (type(x.value) is int or isinstance(x.value, np.integer))


class Recorder:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.trace, self.estimate = reading, _Strict(), Estimate()
        reading.known.clear()  # Their stand-ins are of another trace.
        self.arrays: list[str] = []  # The sources of the trace's arguments.
        self.numbers: dict[int, str] = {}  # Those of its numbers that may change, by their places.
        self.writes, self._views = 0, dict[str, Any]()
        self.may_expand = False  # Whether a value could outgrow the broadcast of the arguments.

    def lifted(self, x: Any) -> Any:
        """A stand-in, if it is a real array."""
        if not is_array(x):
            return x
        if x.stand_in is None:
            array = self.reading.typed(x).value
            self.arrays.append(x.source)
            self.reading.arrays[x.source] = None
            dtype = array.dtype
            is_plain = is_computed(dtype) and dtype.type is np.dtype(dtype.name).type
            if not (is_plain and dtype.isnative and describe(array).is_operand) or dtype.metadata:
                unsupported(f"an array of dtype `{dtype}`")
            x.stand_in = for_argument(self.trace, array)
        return x.stand_in

    def _plain(self, x: Any) -> Any:
        """As the vocabulary takes it."""
        x = self.reading.opened(x)
        if type(x) in (tuple, list):
            return type(x)(map(self._plain, x))
        if type(x) is slice:
            return slice(*map(self._plain, (x.start, x.stop, x.step)))
        if type(x := self.lifted(x)) is Real:
            return self.reading.fixed(x)
        return x if type(x) is StandIn else unsupported("a selection by a mask")

    def _taken(self, result: Any, given: list[Any]) -> Any:
        if type(result) in (tuple, list):
            return type(result)(self._taken(each, given) for each in result)
        if type(result) is not StandIn:
            return self.reading.constant(None) if result is None else unsupported("a plain result")
        self.estimate.add(result._node)
        return next((x for x in given if is_array(x) and x.stand_in is result), result)

    def recorded(self, function: Any, args: Any, kwargs: Any = None, varies: bool = False) -> Any:
        """If it `varies`, the graph that it records is the same whatever its numbers' values."""
        kwargs, start = kwargs or {}, len(self.trace.numbers)
        numbers = [self.reading.typed(x) for x in args if varies and is_number(x)]
        given = [x.value if varies and is_number(x) else self._plain(x) for x in args]
        result = function(*given, **{name: self._plain(x) for name, x in kwargs.items()})
        if list(map(id, self.trace.numbers[start:])) == [id(x.value) for x in numbers]:
            self.numbers |= {k: x.source for k, x in enumerate(numbers, start) if not x.is_constant}
        else:
            for each in numbers:
                self.reading.fixed(each)
        self.estimate.add(*self.trace.state.effects)
        return self._taken(result, [*args, *kwargs.values()])

    def elementwise(self, function: Callable[..., Any], args: Any, varies: bool) -> Any:
        if masked := shared_mask(args):
            wholes = [x.whole if type(x) is Masked else x for x in args]
            return Masked(self.recorded(function, wholes, varies=varies), masked.mask, masked.key)
        if any(type(x) in (tuple, list) for x in map(self.reading.opened, args)):
            unsupported("arithmetic on a sequence")
        return self.recorded(function, args, varies=varies)

    def operated(self, op: ast.AST, *operands: Any) -> Any:
        sign, function, reflected = OPERATORS.get(type(op)) or unsupported("this operator")
        if all(map(is_number, map(self.reading.typed, operands))):
            form = f"{{}} {sign} {{}}" if reflected else sign + "{}"
            return self.reading.applied(form, function, *operands)
        if all(type(x) is Real and not is_array(x) for x in operands):
            unsupported(f"`{sign}` of a `{type(operands[0].value).__name__}`")
        if sign == "**":
            return self.elementwise(self.power, operands, varies=False)
        if is_number(operands[0]):  # A NumPy scalar would make itself an array first.
            function, operands = getattr(StandIn, reflected), operands[::-1]
        return self.elementwise(function, operands, varies=True)

    def power(self, x: Any, exponent: Any, general: Any = operator.pow) -> Any:
        is_short = type(exponent) in (int, float) and exponent in SHORT_POWERS
        if is_short and x.dtype in (np.float32, np.float64):
            self.estimate.stands_for_a_power(x._node)
            return SHORT_POWERS[exponent](x)
        return general(x, exponent) if type(x) is StandIn else exponent.__rpow__(x)

    def updated(self, op: ast.AST, x: Any, other: Any) -> Any:
        """`x += other`, and its kin."""
        if type(x) is Masked and type(result := self.operated(op, x, other)) is Masked:
            if result.whole.dtype != x.whole.dtype or x.has_views:
                unsupported("an update of a selection by a mask")
            x.whole = result.whole
            return x
        if not (is_array(x) or (type(x) is StandIn and not is_scalar(x))):
            return self.operated(op, x, other)
        sign, function, _ = OPERATORS.get(type(op)) or unsupported("this operator")
        self.writes += 1
        in_place = getattr(operator, f"i{function.__name__.rstrip('_')}")
        self.recorded(in_place, (x, other), varies=sign != "**")
        return x

    def view(self, x: Real, suffix: str, take: Callable[[Any], Any], is_constant: bool) -> Real:
        """Of a real array. Python makes it on every run only if its place can change."""
        array, source = take(self.reading.typed(x).value), x.source + suffix
        if is_constant:
            if source not in self._views:
                self._views[source] = take(self.lifted(x))
            return Real(array, source, stand_in=self._views[source])
        return Real(array, source, stand_in=self.lifted(self.reading.computed(source, array)))

    def _items(self, index: Any) -> tuple[Any, ...]:
        index = self.reading.opened(index)
        return tuple(map(self.reading.opened, index)) if type(index) is tuple else (index,)

    def _basic(self, x: Real, items: tuple[Any, ...]) -> Any:
        """A view or an element, or None if an item is an array."""
        every = [(i.start, i.stop, i.step) if type(i) is slice else (i,) for i in items]
        parts = [self.reading.typed(part) for own in every for part in own]
        if not all(_is_integer(p) or getattr(p, "value", 0) is None or _is_dots(p) for p in parts):
            return None
        constant = all(part.is_constant for part in parts)
        self.may_expand |= constant and any(type(i) is not slice and not _is_dots(i) for i in items)
        index = tuple(slice(*(p.value for p in own)) if own[1:] else own[0].value for own in every)
        suffix = "[" + "".join(":".join(p.source for p in own) + ", " for own in every) + "]"
        source = self.reading.typed(x).source + suffix
        if isinstance(
            element := self.reading.tried(source, x.value.__getitem__, index), np.ndarray
        ):
            return self.view(x, suffix, operator.itemgetter(index), constant)
        if self.estimate.has_written:
            unsupported("an element that is read after a write")
        return self.reading.computed(source, element)

    def _mask(self, x: Any, items: tuple[Any, ...]) -> Any:
        mask = self.lifted(items[0]) if len(items) == 1 else None
        if type(mask) is not StandIn or mask.dtype != bool:
            return None
        return mask if mask.shape == self.lifted(x).shape != () else unsupported("a mask of rows")

    def subscript(self, x: Any, index: Any, key: Any) -> Any:
        """`key` is equal for equal indices."""
        if type(x) is Real and not is_array(x):
            return self.reading.item(x, index)
        if type(x) in (tuple, list):
            return x[self._plain(index)]
        items = self._items(index)
        if is_array(x) and (found := self._basic(x, items)):
            return found
        self.may_expand = True
        if (mask := self._mask(x, items)) is not None:
            return Masked(snapshot(self._plain(x)), snapshot(mask), key)
        if any(type(item) in (tuple, list) for item in items):
            unsupported("a subscript by a sequence")
        return self.recorded(operator.getitem, (x, items))

    def assign(self, x: Any, index: Any, key: Any, value: Any) -> None:
        if not (is_array(x) or type(x) is StandIn):
            unsupported("a write to what is no array")
        items, value = self._items(index), self.reading.typed(value)
        self.writes += 1
        if (mask := self._mask(x, items)) is not None:
            shared_mask([Masked(x, mask, key), value])
            value = value.whole if type(value) is Masked else self._stored(value, x)
            self.recorded(assign_where, (x, mask, value), varies=True)
            return
        dots, target = self.reading.constant(...), x.value if type(x) is Real else x
        if len(items) == target.ndim and all(map(_is_integer, items)):
            if not is_number(value) and self._plain(value).shape:
                unsupported("an array that is assigned to an element")
            items += (dots,)
        if is_array(x):
            x, items = self._basic(x, items) or unsupported("a write at indices"), (dots,)
        self.recorded(operator.setitem, (x, items, self._stored(value, x)), varies=True)

    def _stored(self, value: Any, x: Any) -> Any:
        """A number in the target's own type passes through the vocabulary unchanged."""
        dtype, kind = self.lifted(x).dtype, type(getattr(value, "value", value))
        if kind in (tuple, list):
            unsupported("a write of a sequence")
        if not is_number(value) or kind is dtype.type:
            return value
        if not np.can_cast(kind, dtype, "same_kind") and (kind is not int or dtype.kind == "b"):
            return self.reading.constant(self.reading.fixed(value))
        self.reading.can_warn |= dtype not in (np.float64, np.int64)
        if dtype.kind in "iu" and kind is not int:  # So that it cannot wrap round.
            value = self.reading.applied("int({})", int, value)
        convert = self.reading.constant(dtype.type)
        return self.reading.applied("{}({})", lambda f, own: f(own), convert, value)


def _is_dots(x: Any) -> bool:
    return type(x) is Real and x.value is ...
