"""What NumPy's functions mean on short rows and small matrices. A method means the same."""

import functools
import operator
from collections.abc import Callable, Sequence

import numpy as np

from ...errors import unsupported
from ...ir.flow import Word, equal, negated
from . import arrays, boxing, conversions, iteration, kinds, numbers, rows, small_reductions
from .arrays import CALL_WEIGHT, Memory
from .kinds import Array, Numeric, Record
from .library import CALLS, Meaning, means, option
from .rows import Elements, Operand
from .unit import Scope
from .values import Typed, is_none, parts, record

# A list that is written out in a call of one of these arrives as a tuple.
TAKE_DISPLAYS = np.array, np.asarray, np.concatenate, np.hstack, np.zeros, np.ones, np.empty


def _ufunc_meaning(ufunc: np.ufunc) -> Meaning:
    def call(scope: Scope, *operands: Operand) -> Operand:
        return (
            rows.applied(scope, ufunc, *operands)
            if len(operands) == ufunc.nin
            else unsupported("`out`")
        )

    return call


for _ufunc in vars(np).values():
    if type(_ufunc) is np.ufunc and _ufunc.nout == 1 and not _ufunc.signature:
        means(_ufunc, takes_elements=True)(_ufunc_meaning(_ufunc))


def _reduction_meaning(name: str) -> Meaning:
    def call(scope: Scope, a: Operand, axis: Typed | None = None) -> Typed:
        reduce, number = small_reductions.REDUCTIONS[name], option(scope, axis)
        if (
            number is None
            and name in ("any", "all")
            and isinstance(getattr(a, "kind", None), Numeric)
        ):
            assert isinstance(a, Typed)
            return Typed(Numeric("bool", "numpy"), (numbers.truth_of_number(scope, a),))
        if number is None:
            return reduce(scope, a)
        return (
            small_reductions.along(scope, reduce, a, number)
            if type(number) is int
            else unsupported("this axis")
        )

    return call


for _name in small_reductions.REDUCTIONS:
    means(getattr(np, _name), takes_elements=True)(_reduction_meaning(_name))
CALLS |= {np.amin: CALLS[np.min], np.amax: CALLS[np.max]}
means(np.dot, takes_elements=True)(
    lambda scope, a, b: small_reductions.product(scope, a, b, is_dot=True)
)
means(np.matmul, takes_elements=True)(lambda scope, a, b: small_reductions.product(scope, a, b))
means(np.outer, takes_elements=True)(small_reductions.outer)
means(np.cross, takes_elements=True)(small_reductions.cross)
means(np.where, takes_elements=True)(small_reductions.where)
means(np.linalg.norm, takes_elements=True)(small_reductions.norm)
means(np.linalg.inv, takes_elements=True)(small_reductions.inverse)
means(np.linalg.solve, takes_elements=True)(small_reductions.solution)
CALLS[np.transpose] = lambda _, a: arrays.transposed(arrays.memory_of(a)).value()


def _element(scope: Scope, dtype: Typed | None, usual: str) -> str:
    if (given := option(scope, dtype)) is None:
        return usual
    if not isinstance(given, type | str | np.dtype):
        unsupported("this dtype")
    try:
        own = np.dtype(given)
    except TypeError:
        unsupported("this dtype")
    return (
        own.name
        if own.type in kinds.NUMBERS and own.isnative and not own.metadata
        else unsupported(f"the dtype `{own}`")
    )


def _filled(
    scope: Scope,
    shape: Sequence[Word],
    hints: Sequence[int],
    element: str,
    at: Callable[[rows.Index], Word],
) -> Typed:
    def number(index: rows.Index) -> Typed:
        return numbers.integer(scope.code.scalar(at(index)).to("int64"))

    scope.weight += CALL_WEIGHT
    return rows.as_value(
        scope, rows.cast(scope, Elements("int64", tuple(shape), tuple(hints), number), element)
    )


def shape_of(scope: Scope, shape: Typed) -> tuple[list[Word], list[int]]:
    extents = [
        numbers.as_index(scope, n)
        for n in (parts(shape) if isinstance(shape.kind, Record) else [shape])
    ]
    scope.code.check(functools.reduce(operator.and_, (n >= 0 for n in extents), bool(extents)))
    return extents, [n if isinstance(n, int) else 1 for n in extents]


def _constructors(number: int, by_shape: Sequence[object], by_example: Sequence[object]) -> None:
    @means(*by_shape)
    def from_shape(scope: Scope, shape: Typed, dtype: Typed | None = None) -> Typed:
        return _filled(
            scope, *shape_of(scope, shape), _element(scope, dtype, "float64"), lambda _: number
        )

    @means(*by_example)
    def like(scope: Scope, a: Typed, dtype: Typed | None = None) -> Typed:
        memory = arrays.memory_of(a)
        scope.code.check(rows.elements_of(scope, a).is_c_ordered)
        _require_strides(scope, memory)
        return _filled(
            scope,
            memory.shape,
            memory.hints,
            _element(scope, dtype, memory.element),
            lambda _: number,
        )


_constructors(0, (np.zeros, np.empty), (np.zeros_like, np.empty_like))
_constructors(1, (np.ones,), (np.ones_like,))


@means(np.eye, np.identity)
def _eye(scope: Scope, n: Typed, /) -> Typed:
    extents, hints = shape_of(scope, record([n, n]))
    return _filled(scope, extents, hints, "float64", lambda index: equal(*index))


def _require_strides(scope: Scope, memory: Memory) -> None:
    """NumPy orders a new array like the old one, in which a stride of 0 has no place."""
    scope.code.check(
        functools.reduce(operator.and_, (negated(equal(s, 0)) for s in memory.strides))
    )


@means(np.copy, np.ndarray.copy)
def _copy(scope: Scope, a: Typed, /) -> Typed:
    return _as_type(scope, arrays.memory_of(a).value(), None)


@means(np.array)
def _array(scope: Scope, items: Typed, /, dtype: Typed | None = None) -> Operand:
    if isinstance(items.kind, Array):
        return _as_type(scope, items, dtype)
    if not conversions.is_sequence(items):
        unsupported("an array of these items")
    return conversions.array_of(scope, items, _element(scope, dtype, "") or None)


@means(np.asarray, np.asanyarray)
def _asarray(scope: Scope, a: Typed, /, dtype: Typed | None = None) -> Operand:
    if not isinstance(a.kind, Array) or _element(scope, dtype, a.kind.element) != a.kind.element:
        return _array(scope, a, dtype)
    if dtype and not is_none(dtype):  # An equal dtype that is another object gives a view.
        boxing.require_usual_dtype(scope, a)
    return a


@means(np.ndarray.astype, takes_elements=True)
def _as_type(scope: Scope, a: Operand, dtype: Typed | None) -> Typed:
    if not (x := rows.elements_of(scope, a)).shape:
        unsupported("`astype` of a number")
    if isinstance(a, Typed) and len(x.shape) > 1:
        _require_strides(scope, arrays.memory_of(a))
    scope.weight += CALL_WEIGHT
    return rows.as_value(scope, rows.cast(scope, x, _element(scope, dtype, x.element)))


@means(np.full)
def _full(scope: Scope, shape: Typed, fill_value: Typed, dtype: Typed | None = None) -> Typed:
    extents, hints = shape_of(scope, shape)
    own = numbers.number_of(fill_value).element
    x = Elements(own, tuple(extents), tuple(hints), lambda _: fill_value)
    scope.weight += 2 * CALL_WEIGHT
    return rows.as_value(scope, rows.cast(scope, x, _element(scope, dtype, own)))


@means(np.arange)
def _arange(scope: Scope, first: Typed, /, *others: Typed, dtype: Typed | None = None) -> Typed:
    if any(getattr(x.kind, "element", "") != "int64" for x in (first, *others)):
        unsupported("`arange` of what are no plain integers")
    if (element := _element(scope, dtype, "int64")) not in ("int64", "int32", "float64"):
        unsupported("`arange` with this dtype")
    bounds = CALLS[range](scope, first, *others)
    assert isinstance(bounds, Typed)
    scope.code.check(
        functools.reduce(operator.and_, ((n < 1 << 30) & (n > -1 << 30) for n in bounds.words))
    )
    start, step, count = (x.words[0] for x in parts(iteration.counted(scope, bounds.words))[1:])
    hint = count if isinstance(count, int) else 1
    return _filled(scope, [count], [hint], element, lambda index: start + index[0] * step)


@means(np.ndarray.reshape)
def _reshape(scope: Scope, a: Typed, shape: Typed, /, *others: Typed) -> Typed:
    """Of a dense array in C order, which gives a view."""
    code, memory = scope.code, arrays.memory_of(a)
    given = parts(shape) if isinstance(shape.kind, Record) and not others else [shape, *others]
    extents = [numbers.as_index(scope, n) for n in given] or unsupported("an array with no axes")
    known = [n for n in extents if not (isinstance(n, int) and n == -1)]
    code.check(len(known) >= len(extents) - 1)
    code.check(
        functools.reduce(operator.and_, ((n > 0) & (n < 1 << 15) for n in known), len(known) < 5)
    )
    size = functools.reduce(operator.mul, known, 1)
    rest = (
        memory.size // (size or 1)
        if isinstance(size, int) and isinstance(memory.size, int)
        else code.scalar(memory.size) / size
    )
    own = tuple(rest if isinstance(n, int) and n == -1 else n for n in extents)
    code.check(equal(functools.reduce(operator.mul, own), memory.size) & (memory.size > 0))
    dense = arrays.dense_strides(memory.shape, memory.itemsize)
    code.check(functools.reduce(operator.and_, map(equal, memory.strides, dense)))
    hints = tuple(n if isinstance(n, int) else 1 for n in own)
    scope.weight += CALL_WEIGHT // 2
    return memory._replace(
        shape=own, strides=arrays.dense_strides(own, memory.itemsize), hints=hints
    ).value()


CALLS[np.reshape] = lambda scope, a, shape, /: _reshape(scope, a, shape)
means(np.ravel, np.ndarray.ravel)(lambda scope, a, /: _reshape(scope, a, numbers.integer(-1)))


@means(np.concatenate)
def _concatenate(scope: Scope, every: Typed, /, axis: Typed | None = None) -> Typed:
    """Along the first axis."""
    if not isinstance(every.kind, Record) or (axis and option(scope, axis) != 0):
        unsupported("this `concatenate`")
    given = [rows.elements_of(scope, conversions.as_array(scope, x)) for x in parts(every)]
    if len({len(x.shape) for x in given}) != 1 or not given[0].shape:
        unsupported("this `concatenate`")
    first, element = given[0], np.result_type(*(x.element for x in given)).name
    for x in given:
        arrays.require_small(scope, x.shape, x.hints)
        scope.code.check(
            functools.reduce(
                operator.and_, map(equal, x.shape[1:], first.shape[1:]), x.is_c_ordered
            )
        )
        if len(x.shape) > 1:  # Or else the result's order depends on the strides of empty axes.
            scope.code.check(functools.reduce(operator.and_, (n > 1 for n in x.shape[1:])))
    shape = sum((x.shape[0] for x in given), 0), *first.shape[1:]
    hints = sum(x.hints[0] for x in given), *first.hints[1:]
    result = arrays.allocated(scope, element, shape, hints)
    start: Word = 0
    for x in given:
        with rows.each_index(scope, x.shape) as (k, *rest):
            number = rows.element_at(scope, x, [k, *rest])
            result.write(scope, [start + k, *rest], numbers.assigned(scope, number, element), False)
        start += x.shape[0]
    scope.weight += 2 * CALL_WEIGHT
    return arrays.new_value(result)


@means(np.hstack)
def _side_by_side(scope: Scope, every: Typed, /) -> Typed:
    given = parts(every) if isinstance(every.kind, Record) else unsupported("this `hstack`")
    own = (record([x]) if isinstance(x.kind, Numeric) else x for x in given)
    joined = _concatenate(scope, record(own))
    return joined if len(arrays.memory_of(joined).shape) == 1 else unsupported("this `hstack`")


@means(np.clip, np.ndarray.clip, takes_elements=True)
def _clip(scope: Scope, a: Operand, low: Operand, high: Operand, /) -> Operand:
    x, *bounds = (rows.elements_of(scope, each) for each in (a, low, high))
    if x.element not in ("float64", "int64") or any(
        each.element not in ("float64", "int64") for each in bounds
    ):
        unsupported("`clip` of these numbers")
    element = np.result_type(*(each.element for each in (x, *bounds))).name
    given = [rows.cast(scope, each, element) for each in (x, *bounds)]

    def at(index: rows.Index) -> Typed:
        own, least, most = (
            numbers.scalars(scope, rows.element_at(scope, each, index))[0] for each in given
        )
        for bound in (least, most):  # NumPy has several rules for NaNs, and for unlike zeros.
            scope.check(
                (own < bound) | (own > bound) | own.view("int64").equals(bound.view("int64"))
            )
        scope.check(least < most)
        pick = scope.code.pick
        return Typed(
            Numeric(element, "numpy"), (pick(own < least, least, pick(own > most, most, own)),)
        )

    scope.weight += 4 * CALL_WEIGHT
    result = rows.broadcast(scope, given, element, at)
    return result if result.shape else rows.as_value(scope, result)


@means(np.isscalar)
def _is_scalar(_: Scope, x: Typed, /) -> Typed:
    if not isinstance(x.kind, Numeric | Array | Record | kinds.Items):
        unsupported("`isscalar` of this")
    return Typed(kinds.BOOL, (isinstance(x.kind, Numeric),))
