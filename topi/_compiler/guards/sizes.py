"""Symbolic sizes, which let one plan serve many shapes.

A `Size` is a polynomial in *symbols*: extents, strides, addresses and integers that are read each
time that a plan runs. It also carries a *hint*, its value in the call that is being planned. The
compiler computes with sizes as with integers. A comparison is answered from the hints, and the
answer is recorded as a `Condition` that the plan checks before it does anything else:

    n = sizes.symbol("n", hint=100)
    if n - 2 > 0: ...        # True, and records n - 3 >= 0

So planning code is right for every call that passes the conditions, with no care of its own. A
choice that only affects speed should read `hint(n)`, which records nothing.
"""

import collections
import dataclasses
import functools
import operator
from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple

# Sizes are multiplied in 64 bits, so an integer that goes into one is held far below that.
LARGEST_INTEGER = 1 << 40

Monomial = tuple[int, ...]  # The numbers of the symbols that are multiplied, in order.
Terms = dict[Monomial, int]


class Condition(NamedTuple):
    size: "Size"
    relation: Literal["== 0", "!= 0", ">= 0"]


class Apart(NamedTuple):
    """The condition that two ranges of addresses share no byte."""

    low: "Integer"
    high: "Integer"
    other_low: "Integer"
    other_high: "Integer"


@dataclasses.dataclass
class Symbol:
    name: str
    hint: int
    least: int | None = None  # As the conditions so far imply.
    quotient_of: "tuple[Integer, Integer] | None" = None  # If it is computed, and not read.


class Size:
    __slots__ = ("hint", "owner", "terms")

    def __init__(self, owner: "Sizes", terms: Terms, hint: int) -> None:
        self.owner, self.terms, self.hint = owner, terms, hint

    def _with(self, terms: Terms, value: int) -> "Integer":
        terms = {monomial: factor for monomial, factor in terms.items() if factor}
        return Size(self.owner, terms, value) if any(terms) else value

    @property
    def key(self) -> tuple[tuple[Monomial, int], ...]:
        """Equal for sizes that are the same polynomial."""
        return tuple(sorted(self.terms.items()))

    def __add__(self, other: "Integer") -> "Integer":
        terms = self.terms.copy()
        for monomial, factor in _terms_of(other).items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return self._with(terms, self.hint + hint(other))

    def __mul__(self, other: "Integer") -> "Integer":
        terms: Terms = collections.defaultdict(int)
        for left, left_factor in self.terms.items():
            for right, right_factor in _terms_of(other).items():
                terms[tuple(sorted(left + right))] += left_factor * right_factor
        return self._with(terms, self.hint * hint(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Integer":
        return self * -1

    def __sub__(self, other: "Integer") -> "Integer":
        return self + -other

    def __rsub__(self, other: int) -> "Integer":
        return -self + other

    def __abs__(self) -> "Integer":
        return self if self >= 0 else -self

    def __floordiv__(self, divisor: "Integer") -> "Integer":
        if isinstance(divisor, int) and not any(f % divisor for m, f in self.terms.items() if m):
            return self._with(
                {m: f // divisor for m, f in self.terms.items()}, self.hint // divisor
            )
        return self.owner.quotient(self, divisor)

    def __rfloordiv__(self, dividend: int) -> "Integer":
        return self.owner.quotient(dividend, self)

    def __mod__(self, divisor: "Integer") -> "Integer":
        return self - self // divisor * divisor

    def __rmod__(self, dividend: int) -> "Integer":
        return dividend - dividend // self * self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, int | Size) and self.owner.is_zero(self - other)

    def __hash__(self) -> int:
        return hash(self.hint)

    def __bool__(self) -> bool:
        return not self.owner.is_zero(self)

    def __ge__(self, other: "Integer") -> bool:
        return self.owner.is_natural(self - other)

    def __gt__(self, other: "Integer") -> bool:
        return self >= other + 1

    def __lt__(self, other: "Integer") -> bool:
        return not self >= other

    def __le__(self, other: "Integer") -> bool:
        return not self > other

    def __index__(self) -> int:
        """Whatever needs a real integer ties the plan to this one."""
        self.owner.is_zero(self - self.hint)
        return self.hint

    def __repr__(self) -> str:
        def text(monomial: Monomial, factor: int) -> str:
            names = [self.owner.symbols[number].name for number in monomial]
            return " * ".join([str(factor)] * (factor != 1 or not names) + names)

        return " + ".join(text(*term) for term in self.key[::-1]).replace("+ -", "- ")


Integer = int | Size
Shape = tuple[Integer, ...]


def hint(size: Integer) -> int:
    return size.hint if isinstance(size, Size) else size


def product(sizes: Iterable[Integer]) -> Integer:
    return functools.reduce(operator.mul, sizes, 1)


def _terms_of(size: Integer) -> Terms:
    return size.terms if isinstance(size, Size) else {(): size}


def spelled(size: Integer) -> Hashable:
    """A key that, unlike the size itself, compares with no condition."""
    return size.key if isinstance(size, Size) else size


def known_equal(a: Integer, b: Integer) -> bool:
    """For a shortcut that is safe to miss, so that only a yes needs a condition."""
    return hint(a) == hint(b) and a == b


class History:
    """Which values have changed between the calls that reached one entry point.

    A value is a constant until it is seen to change, since constants are quicker to plan and run.
    """

    def __init__(self) -> None:
        self._first: dict[str, int] = {}
        self._changed: set[str] = set()

    def varies(self, name: str, value: int) -> bool:
        if self._first.setdefault(name, value) != value:
            self._changed.add(name)
        return name in self._changed


class Sizes:
    """The symbols of one plan, and its conditions in the order that they must be checked."""

    def __init__(self) -> None:
        self.symbols: list[Symbol] = []
        self.conditions: dict[object, Condition | Apart] = {}
        self._quotients: dict[str, Size] = {}

    def symbol(self, name: str, hint: int, least: int | None = None) -> Size:
        self.symbols.append(Symbol(name, hint, least))
        return Size(self, {(len(self.symbols) - 1,): 1}, hint)

    def quotient(self, dividend: Integer, divisor: Integer) -> Size:
        """Rounded down. The plan divides only by a positive number."""
        if not divisor > 0:
            raise ZeroDivisionError
        if (name := f"(({dividend}) // ({divisor}))") not in self._quotients:
            self._quotients[name] = self.symbol(name, hint(dividend) // hint(divisor))
            self.symbols[-1].quotient_of = dividend, divisor
        return self._quotients[name]

    def _least(self, size: Size) -> int | None:
        """A bound that follows from the symbols' own, where that is plain to see."""
        total = 0
        for monomial, factor in size.terms.items():
            bounds = [self.symbols[number].least for number in monomial]
            for bound in bounds:
                if bound is None or factor < 0 or (bound < 0 and len(bounds) > 1):
                    return None
                factor *= bound
            total += factor
        return total

    def is_zero(self, size: Integer) -> bool:
        if isinstance(size, Size) and (self._least(size) or 0) <= 0:
            condition = Condition(size, "!= 0" if size.hint else "== 0")
            self.conditions.setdefault((size.key, condition.relation), condition)
        return not hint(size)

    def is_natural(self, size: Integer) -> bool:
        """Whether it is zero or more."""
        natural = size if hint(size) >= 0 else -size - 1
        if isinstance(natural, Size) and ((least := self._least(natural)) is None or least < 0):
            varying, new = (
                tuple(term for term in natural.key if term[0]),
                Condition(natural, ">= 0"),
            )
            old = self.conditions.setdefault((varying, ">= 0"), new)
            if (
                isinstance(old, Condition) and natural.hint < old.size.hint
            ):  # It implies the old one.
                self.conditions[varying, ">= 0"] = new
            match varying:
                case [((number,), 1)]:
                    self.symbols[number].least = -natural.terms.get((), 0)
        return hint(size) >= 0

    def assume_at_most(self, size: Integer, limit: Integer) -> None:
        """For a bound that the planner has chosen to hold for the hints."""
        if not self.is_natural(limit - size):
            raise AssertionError(f"{size} is above {limit}")

    def known_apart(self, ranges: Apart) -> bool:
        low, high, other_low, other_high = map(hint, ranges)
        if is_apart := high <= other_low or other_high <= low:
            self.conditions.setdefault(repr(ranges), ranges)
        return is_apart
