"""Python's operators, on whichever values they are given."""

import functools
import operator

from ...errors import Untranslatable, unsupported
from ...ir.flow import equal, negated
from ..functions.operators import UFUNCS
from . import (
    arrays,
    boxing,
    containers,
    conversions,
    kinds,
    library,
    numbers,
    rows,
    sequences,
    small_reductions,
    texts,
)
from .kinds import Array, Collection, Instance, Items, Numeric, Record, Static
from .rows import Elements, Operand
from .unit import Scope
from .values import Typed, by_cases, is_none, parts


def _are_numbers(*given: Typed) -> bool:
    others = Numeric | kinds.Unbound | Static  # The last two exit.
    return all(
        isinstance(each, others) for x in given for each in kinds.alternatives_of(x.kind)
    ) and not any(isinstance(x.kind, Static) for x in given)


def _on_plain_values(scope: Scope, name: str, x: Typed, y: Typed) -> Operand:
    if _are_numbers(x, y) or rows.has_elements(x) or rows.has_elements(y):
        return binary(scope, name, x, y)
    return (texts.compared if name in numbers.COMPARISONS else texts.operated)(scope, name, x, y)


def binary(scope: Scope, name: str, x: Operand, y: Operand) -> Operand:
    """`name` is that of a function in `operator`."""
    if isinstance(x, Typed) and isinstance(y, Typed) and _are_numbers(x, y) and name != "matmul":
        return numbers.binary(scope, name, x, y)
    is_union = any(
        isinstance(each, Typed) and isinstance(each.kind, kinds.Union) for each in (x, y)
    )
    if is_union or not (rows.has_elements(x) or rows.has_elements(y)):
        if name == "matmul" and not is_union:
            unsupported("`@` of what are no arrays")
        return rows.with_plain_operands(
            scope, functools.partial(_on_plain_values, scope, name), (x, y)
        )
    x, y = (conversions.as_array(scope, z) if isinstance(z, Typed) else z for z in (x, y))
    if name == "matmul":
        return small_reductions.product(scope, x, y)
    return (
        rows.raised(scope, x, y)
        if name == "pow"
        else rows.applied(scope, UFUNCS[name.rstrip("_")], x, y)
    )


def unary(scope: Scope, name: str, x: Operand) -> Operand:
    if isinstance(x, Elements) or isinstance(x.kind, Array):
        return rows.applied(scope, UFUNCS[name], x)
    if rows.has_elements(x):
        return by_cases(scope.code, lambda own: rows.as_value(scope, unary(scope, name, own)), x)
    return by_cases(
        scope.code, functools.partial(numbers.unary, scope, name), numbers.settled(scope, x)
    )


def in_place(scope: Scope, name: str, x: Typed, y: Operand) -> Typed:
    """`x += y` and its kin. Gives what the target is then assigned."""

    def update(own: Typed) -> Typed:
        every = kinds.types_of(own.kind)
        if name == "add" and every in ([list], [tuple], [str], [bytes]):
            grow = functools.partial(sequences.extended, scope, own)
            if every != [list]:
                grow = functools.partial(texts.operated, scope, name, own, is_update=True)
            return by_cases(scope.code, grow, rows.as_value(scope, y))
        if not (_are_numbers(own) or isinstance(own.kind, Array)) or name == "matmul":
            unsupported("this update in place")
        result = binary(scope, name, own, y)
        if not isinstance(own.kind, Array):
            return rows.as_value(scope, result)
        if rows.elements_of(scope, result).element != own.kind.element:
            unsupported("an update that converts")
        if not (
            isinstance(result, Elements)
            and rows.is_inline(UFUNCS[name.rstrip("_")], own.kind.element)
        ):
            unsupported("this update in place")  # NumPy's loop has another route for it.
        rows.assign(scope, arrays.memory_of(own), result)
        return own

    if _are_numbers(x) and isinstance(y, Typed):
        return update(x)
    return by_cases(scope.code, update, x)


def _is_constant(x: Typed) -> bool:
    return getattr(x.words[0], "constant", x.words[0]) is not None


def is_same(scope: Scope, x: Typed, y: Typed) -> Typed:
    """`x is y`, where identity does not depend on how Python keeps numbers."""

    def test(a: Typed, b: Typed) -> Typed:
        if isinstance(a.kind, Static) and isinstance(b.kind, Static):
            first, second = a.kind.known, b.kind.known
            same = first.value is second.value
            scope.objects.require(f"{first.source} is{' not' * (not same)} {second.source}")
            return Typed(kinds.BOOL, (same,))
        if not (is_none(a) or is_none(b)):
            a, b = boxing.as_varying(scope, a), boxing.as_varying(scope, b)
        are_objects = all(isinstance(z.kind, Items | Collection | Instance) for z in (a, b))
        if a.kind == b.kind == kinds.BOOL or are_objects:
            return Typed(kinds.BOOL, (equal(a.words[0], b.words[0]),))
        if a.kind == b.kind == kinds.INT and (scope.is_callee or any(map(_is_constant, (a, b)))):
            number, is_equal = a.words[0], equal(a.words[0], b.words[0])
            # CPython has one object for each small integer.
            scope.code.check(negated(is_equal) | (number >= -5) & (number <= 256))
            return Typed(kinds.BOOL, (is_equal,))
        left, right = kinds.types_of(a.kind), kinds.types_of(b.kind)
        for each in (z.kind.known for z in (a, b) if isinstance(z.kind, Static)):
            scope.objects.kind(each)
        if not (left and right) or any(p is q for p in left for q in right):
            if all(
                isinstance(z.kind, Numeric) for z in (a, b)
            ):  # After an exit they are new objects.
                raise Untranslatable("`is` between numbers")
            unsupported("this `is`")
        return Typed(kinds.BOOL, (False,))

    return by_cases(scope.code, test, x, y)


def is_among(scope: Scope, x: Typed, every: Typed) -> Typed:
    """`x in every`."""

    def test(own: Typed, among: Typed) -> Typed:
        is_plain = (
            kinds.types_of(own.kind) == [type]
            or own.kind == kinds.Character()
            or getattr(own.kind, "element", "f")[0] in "iub"
        )
        if isinstance(among.kind, Array) and isinstance(own.kind, Numeric):
            return small_reductions.REDUCTIONS["any"](scope, binary(scope, "eq", among, own))
        if not (isinstance(among.kind, Record) and is_plain):
            return containers.holds(scope, among, own)
        tests = (rows.as_value(scope, binary(scope, "eq", own, each)) for each in parts(among))
        found = functools.reduce(operator.or_, (library.truth(scope, x) for x in tests), False)
        return Typed(kinds.BOOL, (found,))

    return Typed(kinds.BOOL, (library.truth(scope, by_cases(scope.code, test, x, every)),))
