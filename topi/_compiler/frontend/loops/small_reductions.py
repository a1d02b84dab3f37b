"""Sums, extremes and products of short rows and small matrices, with NumPy's bits."""

import functools
import operator
from collections.abc import Callable, Sequence

import numpy as np

from ...errors import unsupported
from ...guards import numpy_behaviour, products
from ...guards.numpy_behaviour import PAIRWISE_SUMS
from ...ir.flow import Scalar, Word, equal, negated
from . import arrays, numbers, rows
from .arrays import CALL_WEIGHT, Memory, allocated
from .kinds import Numeric
from .rows import Elements, Operand, each_index, element_at, elements_of
from .unit import Scope
from .values import Typed, Variable, chosen, or_exit

_MOST_MULTIPLICATIONS = 1 << 18  # Of a product. Beyond that, BLAS has threads and needs no help.


def _numpys(element: str, *words: Word) -> Typed:
    return Typed(Numeric(element, "numpy"), words)


def _folded(
    scope: Scope, terms: Elements, start: Typed, step: Callable[[Typed, Typed], Typed]
) -> Typed:
    (total := Variable(scope.code, start.kind)).set(start)
    arrays.require_small(scope, terms.shape, terms.hints)
    with each_index(scope, terms.shape) as index:
        total.set(numbers.settled(scope, step(total.get(), element_at(scope, terms, index))))
    scope.weight += 4 * CALL_WEIGHT
    return total.get()


def _size(x: Elements | Memory) -> Word:
    return functools.reduce(operator.mul, x.shape, 1)


def _is_short(n: Word) -> bool:
    return isinstance(n, int) and n < PAIRWISE_SUMS


def _in_order(scope: Scope, terms: Elements) -> Typed:
    zero = _numpys(terms.element, scope.code.scalar(0, terms.element))
    return _folded(scope, terms, zero, functools.partial(numbers.binary, scope, "add"))


def _terms(scope: Scope, x: Operand) -> Elements:
    terms = elements_of(scope, x)
    if terms.element == "complex128" or not terms.shape:
        unsupported("this reduction")
    return terms


def total(scope: Scope, x: Operand) -> Typed:
    terms = _terms(scope, x)
    if terms.element[0] != "f":
        return _in_order(scope, rows.cast(scope, terms, np.ones(1, terms.element).sum().dtype.name))
    if not numpy_behaviour.longest_pairwise_run(terms.element):
        unsupported("a sum with this NumPy")
    if isinstance(x, Typed):  # NumPy adds in the order of memory, and cuts a run at its gaps.
        memory = arrays.memory_of(x)
        pairs = zip(memory.strides, memory.strides[1:], memory.shape[1:], strict=False)
        scope.code.check(
            functools.reduce(
                operator.and_, (equal(a, b * n) for a, b, n in pairs), memory.strides[-1] > 0
            )
        )
    scope.code.check(terms.is_c_ordered)
    if _is_short(size := _size(terms)):
        return _in_order(scope, terms)
    run, result = (
        rows.stored(scope, terms, may_last=False),
        allocated(scope, terms.element, (), (), False),
    )
    result.write(scope, (), [scope.code.scalar(0, terms.element)], False)
    rows.call_loop(scope, "add", [result, run, result], size, [0, run.itemsize, 0])
    rows.require_finite(scope, result)
    scope.weight += 4 * CALL_WEIGHT
    return result.read(scope, ())


def along(scope: Scope, reduce: Callable[[Scope, Operand], Typed], x: Operand, axis: int) -> Typed:
    """Of a matrix, whose rows NumPy takes one by one if it reduces the first axis."""
    terms = _terms(scope, x)
    if len(terms.shape) == 1 and axis in (0, -1):
        return reduce(scope, x)
    if len(terms.shape) != 2 or axis not in (-2, -1, 0, 1):
        unsupported("a reduction along this axis")
    memory, kept = rows.in_memory(scope, x), 1 - axis % 2
    scope.code.check(
        (memory.strides[0] > memory.strides[1]) & (memory.strides[1] > 0) & (memory.shape[1] > 1)
    )
    if kept and terms.element[0] == "f" and reduce in (total, mean):
        reduce = functools.partial(mean, add=_in_order) if reduce is mean else _in_order  # type: ignore[assignment]
    element = terms.element if reduce is _in_order else _result_element(reduce, terms.element)
    result = allocated(scope, element, (terms.shape[kept],), (terms.hints[kept],))
    with scope.code.counting(terms.shape[kept]) as k:
        line = memory._replace(
            address=memory.address + k * memory.strides[kept],
            shape=(memory.shape[1 - kept],),
            strides=(memory.strides[1 - kept],),
            hints=(memory.hints[1 - kept],),
        )
        result.write(
            scope,
            [k],
            numbers.scalars(scope, reduce(scope, elements_of(scope, line.value()))),
            False,
        )
    return arrays.new_value(result)


def _result_element(reduce: Callable[..., Typed], element: str) -> str:
    name = next((name for name, each in REDUCTIONS.items() if each is reduce), "mean")
    return getattr(np.ones(1, element), name)().dtype.name


def mean(scope: Scope, x: Operand, add: Callable[..., Typed] = total) -> Typed:
    terms = _terms(scope, x)
    scope.code.check((size := _size(terms)) > 0)
    if terms.element[0] != "f":
        x = rows.cast(scope, terms, "float64")
        scope.code.check(
            terms.element[-2:] != "64" or size < PAIRWISE_SUMS
        )  # Narrow ones add exactly.
    (own,) = numbers.scalars(scope, add(scope, x))
    return _numpys(
        own.element, (own.to("float64") / scope.code.scalar(size).to("float64")).to(own.element)
    )


def _order_key(x: Scalar) -> Scalar:
    """An integer that is ordered as the number is, since LLVM vectorises only their extremes.

    It is its own inverse on a float's bits.
    """
    bits = 8 * np.dtype(x.element).itemsize
    own = x.view(f"int{bits}") if x.is_float else x
    return own ^ (own >> bits - 1) & (1 << bits - 1) - 1


def _extreme(scope: Scope, x: Operand, is_greatest: bool) -> Typed:
    """A NaN exits, and so does a -0.0, which may tie with 0.0."""
    code, terms = scope.code, _terms(scope, x)
    code.check(_size(terms) > 0)
    arrays.require_small(scope, terms.shape, terms.hints)
    is_float, own = terms.element[0] == "f", {"bool": "uint8"}.get(terms.element, terms.element)
    limits = np.iinfo(element := own.replace("float", "int"))
    best = code.local(element, limits.min if is_greatest else limits.max)
    with each_index(scope, terms.shape) as index:
        (term,) = numbers.scalars(scope, element_at(scope, terms, index))
        key = _order_key(term) if is_float else term.to(element)
        if is_float:
            scope.check(term.equals(term) & negated(key.equals(-1)))
        old = best.get()
        best.set(code.pick(key > old if is_greatest else key < old, key, old))
    scope.weight += 4 * CALL_WEIGHT
    found = _order_key(best.get()).view(own) if is_float else best.get()
    return _numpys(terms.element, found > 0 if terms.element == "bool" else found)


def _place_of_extreme(scope: Scope, x: Operand, is_greatest: bool) -> Typed:
    """The first, in C order."""
    code, terms, (best,) = scope.code, _terms(scope, x), _extreme(scope, x, is_greatest).words
    place, count = code.local("int64", never := arrays.MOST_ELEMENTS), code.local("int64", 0)
    with each_index(scope, terms.shape) as index:
        (term,) = numbers.scalars(scope, element_at(scope, terms, index))
        own = code.pick(term.equals(best), k := count.get(), never)
        place.set(code.pick(own < (old := place.get()), own, old))
        count.set(k + 1)
    return _numpys("int64", place.get())


def _truths(
    combine: Callable[[Word, Word], Word], start: bool
) -> Callable[[Scope, Operand], Typed]:
    def reduce(scope: Scope, x: Operand) -> Typed:
        terms = rows.cast(scope, _terms(scope, x), "bool")
        return _folded(
            scope,
            terms,
            _numpys("bool", start),
            lambda a, b: _numpys("bool", combine(*a.words, *b.words)),
        )

    return reduce


REDUCTIONS: dict[str, Callable[[Scope, Operand], Typed]] = {
    "sum": total,
    "mean": mean,
    "min": functools.partial(_extreme, is_greatest=False),
    "max": functools.partial(_extreme, is_greatest=True),
    "argmin": functools.partial(_place_of_extreme, is_greatest=False),
    "argmax": functools.partial(_place_of_extreme, is_greatest=True),
    "any": _truths(operator.or_, False),
    "all": _truths(operator.and_, True),
}


# Products, by the very loops that NumPy calls.


def _call_core_loop(
    scope: Scope,
    name: str,
    every: Sequence[Memory],
    extents: Sequence[Word],
    strides: Sequence[Word],
) -> None:
    code, elements = scope.code, tuple(each.element for each in every)
    if (loop := products.core_loop(name, elements)) is None:
        unsupported(f"`{name}` of these arrays")
    function, data = (scope.address((name, elements, k), word) for k, word in enumerate(loop))
    addresses = code.listed(*(each.address for each in every))
    code.emit(
        "call",
        None,
        function,
        addresses,
        code.listed(1, *extents),
        code.listed(*[0] * len(every), *strides),
        data,
    )
    if elements[-1][0] in "fc":
        rows.require_finite(scope, every[-1])
    scope.weight += 2 * CALL_WEIGHT


def _is_contiguous(x: Memory) -> Word:
    if len(x.shape) == 1:
        return x.strides[0] > 0
    (m, n), (down, across) = x.shape, x.strides
    is_c = equal(across, x.itemsize) & equal(down, n * x.itemsize)
    return (is_c | equal(down, x.itemsize) & equal(across, m * x.itemsize)) & (m > 1) & (n > 1)


def _factor(scope: Scope, x: Operand, element: str, is_dot: bool) -> Memory:
    """NumPy copies one of another dtype, and `dot` copies a reversed row."""
    if (terms := elements_of(scope, x)).element != element:
        return rows.in_memory(scope, rows.cast(scope, terms, element))
    memory = rows.in_memory(scope, x)
    if (
        not is_dot
        or len(memory.shape) != 1
        or (isinstance(memory.strides[0], int) and memory.strides[0] > 0)
    ):
        return memory
    code = scope.code
    address, stride = code.local("int64", memory.address), code.local("int64", memory.strides[0])
    with code.unless(memory.strides[0] >= 0), or_exit(code, []):
        copy = rows.stored(scope, terms, may_last=False)
        address.set(copy.address)
        stride.set(copy.itemsize)
    return memory._replace(address=address.get(), strides=(stride.get(),))


def product(scope: Scope, x: Operand, y: Operand, is_dot: bool = False) -> Typed:
    """`x @ y`. `np.dot` makes the same calls of BLAS only for operands that it need not copy."""
    element = np.result_type(*(elements_of(scope, each).element for each in (x, y))).name
    a, b = (_factor(scope, each, element, is_dot) for each in (x, y))
    if max(len(a.shape), len(b.shape)) > 2 or not (a.shape and b.shape):
        unsupported("a product of these arrays")
    if is_dot and not products.dot_is_matmul(a.element):
        unsupported("`dot` of these arrays")
    (m, n), (inner, p) = (1, *a.shape)[-2:], (*b.shape, 1)[:2]
    scope.code.check(
        equal(n, inner)
        & (m * p <= arrays.MOST_ELEMENTS)
        & (n <= _MOST_MULTIPLICATIONS)
        & (m * n * p <= _MOST_MULTIPLICATIONS)
    )
    # `dot` only multiplies operands of one element, which can give -0.0 where a sum gives 0.0.
    is_real_number = len(a.shape + b.shape) == 2 and a.element[0] == "f"
    if is_dot:
        scope.code.check(
            _is_contiguous(a) & _is_contiguous(b) & (is_real_number | negated(equal(n, 1)))
        )
    result = allocated(
        scope,
        a.element,
        a.shape[:-1] + b.shape[1:],
        a.hints[:-1] + b.hints[1:],
        len(a.shape + b.shape) > 2,
    )
    own = iter(result.strides)
    steps = [next(own) if len(each.shape) == 2 else 0 for each in (a, b)]
    strides = *(0, *a.strides)[-2:], *(*b.strides, 0)[:2], *steps
    _call_core_loop(scope, "matmul", [a, b, result], (m, n, p), strides)
    scope.spend(scope.code.scalar(m * n * p) >> 6)
    if is_dot and is_real_number:
        scope.code.check(negated(equal(n, 1) & equal(result.read(scope, ()).words[0], 0)))
    return arrays.new_value(result) if result.shape else result.read(scope, ())


def norm(scope: Scope, x: Operand) -> Operand:
    terms = _terms(scope, x)
    scope.code.check(terms.is_c_ordered)
    for stride in arrays.memory_of(x).strides if isinstance(x, Typed) else ():
        scope.code.check(stride > 0)
    own = rows.stored(scope, terms, False, terms.element if terms.element[0] == "f" else "float64")
    flat = own._replace(shape=(own.size,), strides=(own.itemsize,), hints=(1,)).value()
    scope.weight += 4 * CALL_WEIGHT
    return rows.applied(scope, np.sqrt, product(scope, flat, flat, is_dot=True))


def _square_matrix(scope: Scope, x: Operand) -> Memory:
    a = rows.in_memory(scope, x)
    if len(a.shape) != 2 or a.element not in ("float64", "complex128"):
        unsupported("linear algebra on this array")
    scope.code.check(equal(*a.shape) & (a.shape[0] > 0))
    scope.weight += 8 * CALL_WEIGHT
    return a


def _require_regular(scope: Scope, result: Memory) -> Typed:
    """A singular matrix gives NaNs here, and an error in NumPy whatever its error state."""
    with each_index(scope, result.shape) as index:
        scope.check(numbers.is_finite(numbers.scalars(scope, result.read(scope, index))[0]))
    return arrays.new_value(result)


def inverse(scope: Scope, x: Operand) -> Typed:
    a = _square_matrix(scope, x)
    result = allocated(scope, a.element, a.shape, a.hints)
    _call_core_loop(scope, "inv", [a, result], a.shape[:1], a.strides + result.strides)
    return _require_regular(scope, result)


def solution(scope: Scope, x: Operand, y: Operand) -> Typed:
    a, b = _square_matrix(scope, x), rows.in_memory(scope, y)
    if len(b.shape) > 2:
        unsupported("a stack of systems")
    scope.code.check(equal(a.shape[0], b.shape[0]) & (b.shape[-1] > 0))
    result = allocated(scope, b.element, b.shape, b.hints)
    name = "solve1" if len(b.shape) == 1 else "solve"
    _call_core_loop(scope, name, [a, b, result], b.shape, a.strides + b.strides + result.strides)
    return _require_regular(scope, result)


def outer(scope: Scope, x: Operand, y: Operand) -> Operand:
    a, b = (elements_of(scope, each) for each in (x, y))
    if len(a.shape) != 1 or len(b.shape) != 1:
        unsupported("`outer` of what are no rows")
    column = a._replace(shape=(*a.shape, 1), hints=(*a.hints, 1), at=lambda index: a.at(index[:1]))
    scope.weight += 2 * CALL_WEIGHT
    return rows.applied(scope, np.multiply, column, b)


def cross(scope: Scope, x: Operand, y: Operand) -> Operand:
    a, b = (rows.in_memory(scope, each) for each in (x, y))
    if len(a.shape + b.shape) != 2 or a.element != b.element or a.element[0] != "f":
        unsupported("`cross` of these arrays")
    scope.code.check(equal(a.shape[0], 3) & equal(b.shape[0], 3))

    def at(index: rows.Index) -> Typed:
        i, j = ((index[0] + k) % 3 for k in (1, 2))
        products = (
            numbers.binary(scope, "mul", a.read(scope, [p]), b.read(scope, [q]))
            for p, q in ((i, j), (j, i))
        )
        return numbers.binary(scope, "sub", *products)

    scope.weight += 30 * CALL_WEIGHT
    return Elements(a.element, (3,), (3,), at)


def where(scope: Scope, condition: Operand, x: Operand, y: Operand) -> Operand:
    def sample(each: Operand) -> object:
        if isinstance(each, Typed) and isinstance(each.kind, Numeric):
            return (
                each.kind.types[0](0)
                if each.kind.flavour != "either"
                else unsupported("`where` of this number")
            )
        return np.dtype(elements_of(scope, each).element)

    element = np.result_type(sample(x), sample(y)).name  # type: ignore[arg-type]
    given = [
        rows.cast(scope, elements_of(scope, each), own)
        for each, own in ((condition, "bool"), (x, element), (y, element))
    ]

    def at(index: rows.Index) -> Typed:
        truth, *sides = (element_at(scope, each, index) for each in given)
        return chosen(scope.code, truth.words[0], *sides)

    result = rows.broadcast(scope, given, element, at)
    return result if result.shape else unsupported("`where` of scalars")
