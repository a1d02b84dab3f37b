"""Random numbers, from the very streams that Python would draw from.

A draw is an effect like any other: it changes its generator's state in place, and is undone if its
statement exits. Each generator's layout is tried before it is relied on.
"""

import functools
import types
from collections.abc import Callable, Sequence

from ...errors import unsupported
from ...guards import generators
from ...guards.object_layout import HEAD
from ...guards.objects import Known
from ...ir.flow import Scalar, Word, negated
from . import boxing, kinds, numbers
from .unit import Scope
from .values import Names, Value, by_cases

_WORDS, _MIDDLE = 624, 397  # Of a Mersenne twister.


def _twister_step(scope: Scope, given: Sequence[Scalar]) -> None:
    """It returns a word, or else -1."""
    code, (key, position) = scope.code, given
    code.exit = -1
    with code.unless(code.load("uint32", position) < _WORDS, is_rare=True):
        with code.counting(_WORDS) as k:
            own, following, far = (
                code.load("uint32", key, (k + step) % _WORDS * 4) for step in (0, 1, _MIDDLE)
            )
            mixed = own & 0x80000000 | following & 0x7FFFFFFF
            scope.store(far ^ mixed >> 1 ^ (mixed & 1) * 0x9908B0DF, key, k * 4)
        scope.store(code.scalar(0, "uint32"), position)
    y = code.load("uint32", key, (place := code.load("uint32", position)).to("int64") * 4)
    scope.store(place + 1, position)
    y ^= y >> 11
    y ^= y << 7 & 0x9D2C5680
    y ^= y << 15 & 0xEFC60000
    code.end((y ^ y >> 18).to("int64"))


class _Twister:
    def __init__(self, scope: Scope, key: Word, position: Word) -> None:
        self._scope, self._places = scope, list(map(scope.code.scalar, (key, position)))

    def word(self) -> Scalar:
        self._scope.define("twister", _twister_step, ["int64"] * 2)
        word = self._scope.enter("twister", *self._places)
        self._scope.code.check(word >= 0)
        return word

    def uniform(self) -> Scalar:
        high, low = self.word() >> 5, self.word() >> 6
        return (high * (1 << 26) + low).to("float64") * 2.0**-53


def _float(x: Scalar) -> Value:
    return Value(kinds.FLOAT, (x,))


def _reals(scope: Scope, given: Sequence[Value], usual: Sequence[float]) -> list[Scalar]:
    if len(given) > len(usual):
        unsupported("a draw of several numbers")
    own = [
        by_cases(scope.code, lambda x: _float(numbers.assigned(scope, x, "float64")[0]), x)
        for x in given
    ]
    return [
        *(numbers.scalars(scope, x)[0] for x in own),
        *(scope.code.scalar(x, "float64") for x in usual[len(given) :]),
    ]


def _between(scope: Scope, draw: Callable[[], Scalar], given: Sequence[Value]) -> Value:
    low, high = _reals(scope, given, (0.0, 1.0))
    scope.code.check(numbers.is_finite(span := high - low) & (span > 0))
    return _float(low + span * draw())


def _scaled(scope: Scope, draw: Callable[[], Scalar], given: Sequence[Value]) -> Value:
    centre, spread = _reals(scope, given, (0.0, 1.0))
    scope.code.check(spread > 0)
    return _float(centre + spread * draw())


def _bounds(scope: Scope, given: Sequence[Value]) -> tuple[Word, Scalar]:
    """The least integer, and how many there are."""
    if not 0 < len(given) < 3:
        unsupported("a draw of several numbers")
    low, high = (0, *(numbers.as_index(scope, x) for x in given))[-2:]
    count = scope.code.scalar(high - low)
    scope.code.check((high > low) & (count > 1) & (count < 1 << 32))
    return low, count


def _until(scope: Scope, attempt: Callable[[], tuple[Word, Sequence[Scalar]]]) -> Sequence[Scalar]:
    """Its first results that are good."""
    code = scope.code
    code.go_on_in(head := code.jump(code.new_block()))
    is_good, results = attempt()
    code.end(is_good, after := code.new_block(), head)
    code.go_on_in(after)
    return results


def _from_python(scope: Scope, owner: Known, name: str, given: Sequence[Value]) -> Value:
    """`random`'s other functions are Python, which is compiled as any helper is."""
    start = boxing.reference_to(scope, owner) + HEAD
    twister = _Twister(scope, start + 4, start)
    if name == "random" and not given:
        return _float(twister.uniform())
    if name != "getrandbits" or [x.kind for x in given] != [kinds.INT]:
        unsupported(f"`{name}`")
    scope.code.check(((bits := given[0].words[0]) > 0) & (bits <= 32))
    return numbers.integer(twister.word() >> 32 - bits)


def _legacy_normal(scope: Scope, twister: _Twister, owner: Known) -> Scalar:
    """The polar method gives two, of which the generator keeps one."""
    if (offset := generators.legacy_normal_offset()) is None:
        unsupported("normal numbers with this NumPy")
    code, spare = scope.code, boxing.reference_to(scope, owner) + offset
    result, has_spare = (
        code.local("float64", code.load("float64", spare, 8)),
        code.load("int32", spare),
    )

    def attempt() -> tuple[Word, list[Scalar]]:
        a, b = (2.0 * twister.uniform() - 1.0 for _ in range(2))
        return ((square := a * a + b * b) < 1) & negated(square.equals(0)), [a, b, square]

    following = code.local("float64", 0.0)
    with code.when(has_spare.equals(0)):
        a, b, square = _until(scope, attempt)
        factor = (-2.0 * numbers.from_library(scope, "log", square) / square).apply("sqrt")
        following.set(factor * a)
        result.set(factor * b)
    scope.store(following.get(), spare, 8)
    scope.store(has_spare.equals(0).to("int32"), spare)
    return result.get()


def _address(scope: Scope, find: Callable[..., int], owner: Known) -> Word:
    if not (found := scope.objects.called(find, owner)).value:
        unsupported("this kind of generator")
    (address,) = boxing.from_known(scope, found).words
    scope.code.check(address > 0)
    return address


def _from_legacy(scope: Scope, owner: Known, name: str, given: Sequence[Value]) -> Value:
    twister = _Twister(
        scope, key := _address(scope, generators.twister_of, owner), key + 4 * _WORDS
    )
    normal = functools.partial(_legacy_normal, scope, twister, owner)
    if name in ("random", "random_sample", "rand", "randn", "standard_normal") and not given:
        return _float(normal() if name in ("randn", "standard_normal") else twister.uniform())
    if name in ("uniform", "normal"):
        return (
            _between(scope, twister.uniform, given)
            if name == "uniform"
            else _scaled(scope, normal, given)
        )
    if name != "randint" or not generators.has_long_integers():
        unsupported(f"this call of `{name}`")
    low, count = _bounds(scope, given)
    mask = (scope.code.scalar(1) << 64 - (count - 1).apply("leading_zeros")) - 1
    (found,) = _until(scope, lambda: ((word := twister.word() & mask) < count, [word]))
    return numbers.integer(found + low)


def _from_generator(scope: Scope, owner: Known, name: str, given: Sequence[Value]) -> Value:
    """Its own functions draw, once its few words of state are in the log."""
    code, source = scope.code, _address(scope, generators.pcg_of, owner)
    state = code.load("int64", source)
    scope.has_effect()
    if scope.is_logged:
        counter = code.load("int64", state)
        for base, offset in ((counter, 0), (counter, 8), (state, 8)):
            scope.store(code.load("int64", base, offset), base, offset)

    def own(place: int, element: str) -> Scalar:
        return code.emit("call", element, code.load("int64", source, 8 * place), state)

    def normal() -> Scalar:
        address = generators.standard_normal() or unsupported("normal numbers with this NumPy")
        return code.emit(
            "call", "float64", scope.address("standard_normal", address), code.scalar(source)
        )

    if name in ("random", "standard_normal") and not given:
        return _float(own(3, "float64") if name == "random" else normal())
    if name in ("uniform", "normal"):
        return (
            _between(scope, lambda: own(3, "float64"), given)
            if name == "uniform"
            else _scaled(scope, normal, given)
        )
    if name != "integers":
        unsupported(f"this call of `{name}`")
    low, count = _bounds(scope, given)
    least = ((1 << 32) - count) % count  # Lemire's method.
    (found,) = _until(
        scope,
        lambda: (((wide := own(2, "uint32").to("int64") * count) & 0xFFFFFFFF) >= least, [wide]),
    )
    return Value(kinds.Number("int64", "numpy"), ((found >> 32 & 0xFFFFFFFF) + low,))


_SOURCES = {"python": _from_python, "legacy": _from_legacy, "generator": _from_generator}


def drawn(scope: Scope, method: Known, given: Sequence[Value], kwargs: Names) -> Value | None:
    """None if it is no method of a generator."""
    objects = scope.objects
    if type(method.value) not in (types.BuiltinMethodType, types.MethodType):
        return None
    if (family := generators.family_of(method.value)) is None:
        return None
    if kwargs or not generators.has_plain_arithmetic():
        unsupported("this draw")
    owner = objects.field(method, "__self__")
    objects.kind(owner)
    scope.weight += 2 if family == "python" else 12
    return _SOURCES[family](
        scope, owner, str(objects.fixed(objects.field(method, "__name__"))), given
    )
