"""Elementwise work on short rows and small matrices. It is stored only where it must be."""

import contextlib
import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import unsupported
from ...guards import numpy_behaviour
from ...ir.flow import Scalar, Word, equal, negated
from ..functions.operators import UFUNCS
from ..functions.routes import SPECIAL_EXPONENTS
from . import arrays, kinds, numbers
from .arrays import CALL_WEIGHT, Memory, Shape, allocated, memory_of
from .kinds import Array, Numeric
from .unit import Scope
from .values import Typed, by_cases, chosen

Index = Sequence[Word]


class Elements(NamedTuple):
    """An array that is not stored. `at` emits one element, and may only check through the scope."""

    element: str
    shape: Shape
    hints: tuple[int, ...]
    at: Callable[[Index], Typed]
    is_c_ordered: Word = True  # As NumPy would lay it out.


Operand = Typed | Elements


def has_elements(x: Operand) -> bool:
    return isinstance(x, Elements) or any(
        isinstance(each, Array) for each in kinds.alternatives_of(x.kind)
    )


def _size(x: Word) -> Word:
    return x.code.pick(x < 0, -x, x) if isinstance(x, Scalar) else abs(x)


def elements_of(scope: Scope, x: Operand) -> Elements:
    """A number has no axes."""
    if isinstance(x, Elements):
        return x
    if isinstance(x.kind, Numeric):
        return Elements(x.kind.element, (), (), lambda _: x)
    memory = memory_of(x)
    steps = [
        s
        for n, s in zip(memory.shape, memory.strides, strict=True)
        if not (isinstance(n, int) and n == 1)
    ]
    ordered = (_size(a) >= _size(b) for a, b in itertools.pairwise(steps))
    read = functools.partial(memory.read, scope)
    return Elements(
        memory.element,
        memory.shape,
        memory.hints,
        read,
        functools.reduce(operator.and_, ordered, True),
    )


@contextlib.contextmanager
def each_index(scope: Scope, shape: Shape) -> Iterator[Index]:
    """Checks wait for the end, so that the loop can take whole vectors."""
    code, outer = scope.code, scope.deferred
    holds = code.local("bool", True)
    scope.deferred = lambda truth: holds.set(holds.get() & truth)
    try:
        with contextlib.ExitStack() as loops:
            yield [loops.enter_context(code.counting(n)) for n in shape]
    finally:
        scope.deferred = outer
    scope.check(holds.get())
    if any(isinstance(n, Scalar) for n in shape):
        scope.spend(code.scalar(functools.reduce(operator.mul, shape)) >> 5)


def element_at(scope: Scope, x: Elements, index: Index, is_settled: bool = True) -> Typed:
    """It broadcasts."""
    own = zip(x.shape, index[len(index) - len(x.shape) :], strict=True)
    value = x.at([0 if isinstance(n, int) and n == 1 else i for n, i in own])
    return numbers.settled(scope, value) if is_settled else value


def stored(scope: Scope, x: Elements, may_last: bool = True, element: str | None = None) -> Memory:
    """In new memory, in C order."""
    memory = allocated(scope, element or x.element, x.shape, x.hints, may_last)
    with each_index(scope, x.shape) as index:
        memory.write(
            scope,
            index,
            numbers.assigned(scope, element_at(scope, x, index), memory.element),
            False,
        )
    return memory


def as_value(scope: Scope, x: Operand) -> Typed:
    if isinstance(x, Typed):
        return numbers.settled(scope, x)
    if not x.shape:
        with each_index(scope, ()):
            value = element_at(scope, x, ())
        return value
    scope.code.check(x.is_c_ordered)
    return arrays.new_value(stored(scope, x))


def in_memory(scope: Scope, x: Operand) -> Memory:
    """For the length of one operation."""
    if isinstance(x, Typed):
        return memory_of(x)
    scope.code.check(x.is_c_ordered)
    return stored(scope, x, may_last=False)


def broadcast(
    scope: Scope, every: Sequence[Elements], element: str, at: Callable[[Index], Typed]
) -> Elements:
    """Of what is computed from them. Only an extent that is known to be 1 may stretch."""
    rank = max(len(each.shape) for each in every)
    shape, hints = list[Word]([1] * rank), [1] * rank
    for each in every:
        for axis, (n, hint) in enumerate(
            zip(each.shape, each.hints, strict=True), rank - len(each.shape)
        ):
            if isinstance(shape[axis], int) and shape[axis] == 1:
                shape[axis] = n
            elif not (isinstance(n, int) and n == 1):
                scope.code.check(equal(shape[axis], n))
                shape[axis] = n if isinstance(n, int) else shape[axis]
            hints[axis] = max(hints[axis], hint)
    # In a matrix, one operand in C order settles it. With more axes, NumPy's rule is less plain.
    votes = [
        x.is_c_ordered
        for x in every
        if sum(not (isinstance(n, int) and n == 1) for n in x.shape) > 1
    ]
    is_c_ordered = (
        functools.reduce(operator.or_ if rank == 2 else operator.and_, votes) if votes else True
    )
    arrays.require_small(scope, tuple(shape), hints)
    if any(
        0 < len(x.shape) < rank or any(isinstance(n, int) and n == 1 for n in x.shape)
        for x in every
    ):
        # NumPy computes an operand, and meets its errors, even if no result needs it.
        scope.code.check(functools.reduce(operator.mul, shape) > 0)
    scope.weight += CALL_WEIGHT
    return Elements(element, tuple(shape), tuple(hints), at, is_c_ordered)


def _extreme(name: str) -> Callable[[Scope, Typed, Typed], Typed]:
    def emit(scope: Scope, x: Typed, y: Typed) -> Typed:
        (a,), (b,) = (numbers.scalars(scope, each) for each in (x, y))
        if a.is_float and not numpy_behaviour.takes_second_zero(name, a.element):
            scope.check(negated(a.equals(0) & b.equals(0)))
        return chosen(
            scope.code,
            (a > b if name == "maximum" else a < b) | (a.is_float and numbers.is_nan(a)),
            x,
            y,
        )

    return emit


def _of_float(
    compute: Callable[[Scalar], Word], can_warn: bool = False
) -> Callable[[Scope, Typed], Typed]:
    def emit(scope: Scope, x: Typed) -> Typed:
        (a,) = numbers.scalars(scope, x)
        result = scope.code.scalar(
            compute(a) if a.is_float else unsupported("this function of integers")
        )
        return Typed(Numeric(result.element, "numpy"), (result,), (bool,) * can_warn)

    return emit


def _logical(combine: Callable[..., Word]) -> Callable[..., Typed]:
    def emit(scope: Scope, *given: Typed) -> Typed:
        truths = (scope.code.scalar(numbers.truth_of_number(scope, x), "bool") for x in given)
        return Typed(Numeric("bool", "numpy"), (combine(*truths),))

    return emit


def _by_operator(name: str, nin: int) -> Callable[..., Typed]:
    name += "_" * (name in ("and", "or"))
    return lambda scope, *given: (numbers.unary if nin == 1 else numbers.binary)(
        scope, name, *given
    )


# What has the same bits however it is computed, on real numbers. Other ufuncs call their own loops.
_INLINE: dict[np.ufunc, Callable[..., Typed]] = {
    **{ufunc: _by_operator(name, ufunc.nin) for name, ufunc in UFUNCS.items() if name != "pow"},
    **{
        getattr(np, name): _of_float(operator.methodcaller("apply", name))
        for name in ("floor", "ceil", "trunc", "rint", "fabs")
    },
    np.sqrt: _of_float(operator.methodcaller("apply", "sqrt"), can_warn=True),
    np.isnan: _of_float(numbers.is_nan),
    np.isfinite: _of_float(numbers.is_finite),
    np.square: lambda scope, x: numbers.binary(scope, "mul", x, x),
    np.maximum: _extreme("maximum"),
    np.minimum: _extreme("minimum"),
    np.logical_and: _logical(operator.and_),
    np.logical_or: _logical(operator.or_),
    np.logical_not: _logical(negated),
}
_PASSES_ON = np.add, np.subtract, np.multiply, np.divide  # `numbers` settles their operands itself.


def is_inline(ufunc: np.ufunc, element: str) -> bool:
    return ufunc in _INLINE and (
        element != "complex128" or ufunc in (np.add, np.subtract, np.negative)
    )


def _loop_elements(ufunc: np.ufunc, operands: Sequence[Operand]) -> tuple[str, ...] | None:
    """None if they depend on whose numbers the operands are."""

    def seen_as(x: Operand) -> list[np.dtype | type]:
        if isinstance(x, Elements) or isinstance(x.kind, Array):
            return [np.dtype(x.element if isinstance(x, Elements) else x.kind.element)]  # type: ignore[union-attr]
        return [
            kind if kind in (int, float, complex) else np.dtype(kind)
            for kind in numbers.number_of(x).types
        ]

    try:
        found = {
            ufunc.resolve_dtypes((*own, None)) for own in itertools.product(*map(seen_as, operands))
        }
    except TypeError:
        unsupported(f"`{ufunc.__name__}` of these numbers")
    elements = tuple(dtype.name for dtype in found.pop())
    if not set(elements) <= set(kinds.ELEMENTS):
        unsupported(f"numbers of dtype `{elements[-1]}`")
    return None if found else elements


def cast(scope: Scope, x: Elements, element: str) -> Elements:
    def at(index: Index) -> Typed:
        value = x.at(index)
        if x.element == element:
            return Typed(
                Numeric(element, "numpy"), tuple(numbers.scalars(scope, value)), value.suspicions
            )
        return Typed(
            Numeric(element, "numpy"),
            tuple(numbers.assigned(scope, numbers.settled(scope, value), element)),
        )

    return x._replace(element=element, at=at)


def call_loop(
    scope: Scope, name: str, every: Sequence[Memory], count: Word, steps: Sequence[Word]
) -> None:
    """A ufunc's own loop, on the operands and then the result."""
    loop = numpy_behaviour.inner_loop(name, tuple(each.element for each in every))
    if loop is None:
        unsupported(f"`{name}` with this NumPy")
    code, key = scope.code, f"{name} {[each.element for each in every]}"
    function, context, auxiliary = (
        scope.address((key, k), word) for k, word in enumerate(loop[:3])
    )
    lists = code.listed(*(each.address for each in every)), code.listed(count), code.listed(*steps)
    code.emit("call", "int32", function, context, *lists, auxiliary)


def require_finite(scope: Scope, memory: Memory) -> None:
    """NumPy raises a flag only at such a result."""
    with each_index(scope, memory.shape) as index:
        for part in numbers.scalars(scope, memory.read(scope, index)):
            scope.check(numbers.is_finite(part) | numbers.is_unwatched(scope))


def _by_loop(
    scope: Scope,
    ufunc: np.ufunc,
    operands: Sequence[Operand],
    given: Sequence[Elements],
    whole: Elements,
) -> Elements:
    name, elements = ufunc.__name__, (*(each.element for each in given), whole.element)
    loop = numpy_behaviour.inner_loop(name, elements)
    if whole.element[0] not in "fc" or (not (loop and loop.is_uniform) and ufunc is not np.power):
        unsupported(f"`{name}` of these numbers")
    if ufunc is np.power:  # Its loop has other routes for some exponents, if they have no stride.
        if given[1].shape or whole.element[0] == "c":
            unsupported("this power")
        with each_index(scope, ()):
            (exponent,) = numbers.scalars(scope, element_at(scope, given[1], ()))
            scope.check(
                negated(functools.reduce(operator.or_, map(exponent.equals, SPECIAL_EXPONENTS)))
            )
    for x in operands:  # A reversed array has a route of its own too.
        for stride in (
            memory_of(x).strides if isinstance(x, Typed) and isinstance(x.kind, Array) else ()
        ):
            scope.code.check(stride >= 0)
    full = [
        whole._replace(element=x.element, at=functools.partial(element_at, scope, x))
        if x.shape
        else x
        for x in given
    ]
    every = [stored(scope, each, may_last=False) for each in full]
    every.append(
        result := allocated(scope, whole.element, whole.shape, whole.hints, may_last=False)
    )
    call_loop(
        scope,
        name,
        every,
        result.size,
        [x.itemsize * bool(x.shape or not whole.shape) for x in every],
    )
    require_finite(scope, result)
    scope.weight += CALL_WEIGHT
    return whole._replace(at=functools.partial(result.read, scope))


def with_plain_operands(
    scope: Scope,
    compute: Callable[..., Operand],
    operands: Sequence[Operand],
    by_flavour: bool = False,
) -> Typed:
    """Each case of each union is computed whole."""
    values = [as_value(scope, x) for x in operands]
    return by_cases(
        scope.code, lambda *own: as_value(scope, compute(*own)), *values, by_flavour=by_flavour
    )


def applied(scope: Scope, ufunc: np.ufunc, *operands: Operand) -> Operand:
    again = functools.partial(applied, scope, ufunc)
    if any(isinstance(x, Typed) and isinstance(x.kind, kinds.Union) for x in operands):
        return with_plain_operands(scope, again, operands)
    operands = tuple(numbers.settled(scope, x) if isinstance(x, Typed) else x for x in operands)
    if (elements := _loop_elements(ufunc, operands)) is None:
        return with_plain_operands(scope, again, operands, by_flavour=True)
    given = [
        cast(scope, elements_of(scope, x), element)
        for x, element in zip(operands, elements, strict=False)
    ]

    def at(index: Index) -> Typed:
        own = (element_at(scope, x, index, ufunc not in _PASSES_ON) for x in given)
        return _INLINE[ufunc](scope, *own)

    whole = broadcast(scope, given, elements[-1], at)
    if not is_inline(ufunc, elements[0]):
        whole = _by_loop(scope, ufunc, operands, given, whole)
    return whole if whole.shape else as_value(scope, whole)


def raised(scope: Scope, base: Operand, exponent: Operand) -> Operand:
    """`**` sends some exponents to other ufuncs."""
    number = (
        getattr(exponent.words[0], "constant", exponent.words[0])
        if isinstance(exponent, Typed) and exponent.kind in (kinds.INT, kinds.FLOAT)
        else None
    )
    if number in (2, 0.5) and not (isinstance(base, Typed) and isinstance(base.kind, kinds.Union)):
        element = elements_of(scope, base).element
        ufunc, _ = numpy_behaviour.dispatched(operator.pow, element, number)
        if element[0] in "fc" or (element != "bool" and type(number) is int):
            return (
                applied(scope, np.square if number == 2 else np.sqrt, base)
                if ufunc is not np.power or element[0] != "c"
                else unsupported("this power")
            )
    return applied(scope, np.power, base, exponent)


def assign(scope: Scope, target: Memory, x: Operand) -> None:
    """`target[...] = x`. Every check comes before the first write."""
    arrays.require_writable(scope, target)
    source = elements_of(scope, x)
    whole = broadcast(
        scope, [elements_of(scope, target.value()), source], target.element, source.at
    )
    if len(source.shape) > len(target.shape):
        unsupported("a value with more axes than its target")
    scope.code.check(functools.reduce(operator.and_, map(equal, whole.shape, target.shape)))
    if isinstance(x, Typed) and len(source.shape) == len(target.shape) == 1:
        # NumPy copies overlapping lines of different strides in an order that shows.
        own = memory_of(x)
        reach = (_size(own.strides[0]) + _size(target.strides[0])) * target.shape[0]
        scope.code.check(
            equal(own.strides[0], target.strides[0])
            | (_size(own.address - target.address) >= reach)
        )
    if source.shape:
        staged = elements_of(scope, stored(scope, source, False, target.element).value())
    else:
        number = Typed(
            Numeric(target.element, "numpy"),
            tuple(numbers.assigned(scope, as_value(scope, x), target.element)),
        )
        staged = elements_of(scope, number)
    with contextlib.ExitStack() as loops:
        index = [loops.enter_context(scope.code.counting(n)) for n in target.shape]
        target.write(scope, index, numbers.scalars(scope, element_at(scope, staged, index)))
