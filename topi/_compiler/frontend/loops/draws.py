"""Random numbers, from the very streams that Python would draw from.

A draw is an effect like any other: it changes its generator's state in place, and is undone if its
statement exits. Each generator's layout is tried before it is relied on.
"""

import types
from collections.abc import Callable, Sequence

from ...._runtime.c_api import HEAD
from ...errors import unsupported
from ...guards import generators
from ...guards.objects import Known
from ...ir.flow import Scalar, Word, negated
from . import array_functions, arrays, boxing, kinds, numbers
from .unit import Scope
from .values import Names, Typed, by_cases, is_none, record

_WORDS, _MIDDLE = 624, 397  # Of a Mersenne twister.


Draw = Callable[[], Typed]

_PARAMETERS = {
    **dict.fromkeys(["random", "random_sample", "standard_normal"], ("size",)),
    **dict.fromkeys(["uniform", "randint", "integers"], ("low", "high", "size")),
    "normal": ("loc", "scale", "size"),
    "exponential": ("scale", "size"),
}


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


def _float(x: Scalar) -> Typed:
    return Typed(kinds.FLOAT, (x,))


def _reals(scope: Scope, given: Names, **usual: float) -> list[Scalar]:
    def real(x: Typed) -> Typed:
        return _float(numbers.assigned(scope, x, "float64")[0])

    return [
        numbers.scalars(scope, by_cases(scope.code, real, given[name]))[0]
        if name in given
        else scope.code.scalar(default, "float64")
        for name, default in usual.items()
    ]


def _real_draw(scope: Scope, name: str, given: Names, standard: Callable[[str], Scalar]) -> Draw:
    """`standard` draws a "uniform", a "normal" or an "exponential" number."""
    code = scope.code
    if name == "uniform":
        low, high = _reals(scope, given, low=0.0, high=1.0)
        code.check(numbers.is_finite(span := high - low) & (span > 0))
        return lambda: _float(low + span * standard(name))
    if name in ("normal", "exponential"):
        centre, spread = _reals(scope, given, loc=0.0, scale=1.0)
        code.check(spread > 0)
        if name == "normal":
            return lambda: _float(centre + spread * standard(name))
        return lambda: _float(spread * standard(name))
    return lambda: _float(standard("normal" if name in ("randn", "standard_normal") else "uniform"))


def _bounds(scope: Scope, given: Names) -> tuple[Word, Scalar]:
    """The least integer, and how many there are."""
    if "low" not in given:
        unsupported("this draw")
    ends = (numbers.as_index(scope, given[name]) for name in ("low", "high") if name in given)
    low, high = (0, *ends)[-2:]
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


def _from_python(scope: Scope, owner: Known, name: str, given: Sequence[Typed]) -> Typed:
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


def _from_legacy(scope: Scope, owner: Known, name: str, given: Names) -> Draw:
    key = _address(scope, generators.twister_of, owner)
    twister = _Twister(scope, key, key + 4 * _WORDS)

    def standard(family: str) -> Scalar:
        if family == "exponential":
            return -numbers.from_library(scope, "log", 1.0 - twister.uniform())
        return twister.uniform() if family == "uniform" else _legacy_normal(scope, twister, owner)

    if name != "randint":
        return _real_draw(scope, name, given, standard)
    if not generators.has_long_integers():
        unsupported("`randint` on this platform")
    low, count = _bounds(scope, given)
    mask = (scope.code.scalar(1) << 64 - (count - 1).apply("leading_zeros")) - 1

    def integer() -> Typed:
        (found,) = _until(scope, lambda: ((word := twister.word() & mask) < count, [word]))
        return numbers.integer(found + low)

    return integer


def _from_generator(scope: Scope, owner: Known, name: str, given: Names) -> Draw:
    """Its own functions draw, once its few words of state are in the log."""
    code, source = scope.code, _address(scope, generators.pcg_of, owner)
    state = code.load("int64", source)
    scope.has_effect()
    if scope.is_logged:
        counter = code.load("int64", state)
        for base, offset in ((counter, 0), (counter, 8), (state, 8)):
            scope.store(code.load("int64", base, offset), base, offset)

    def own(place: int, element: str) -> Scalar:
        return scope.call(code.load("int64", source, 8 * place), state, gives=element)

    def standard(family: str) -> Scalar:
        if family == "uniform":
            return own(3, "float64")
        address = generators.standard(family) or unsupported(f"{family} numbers with this NumPy")
        return scope.call(scope.address(family, address), source, gives="float64")

    if name != "integers":
        return _real_draw(scope, name, given, standard)
    low, count = _bounds(scope, given)
    least = ((1 << 32) - count) % count  # Lemire's method.

    def attempt() -> tuple[Word, list[Scalar]]:
        return ((wide := own(2, "uint32").to("int64") * count) & 0xFFFFFFFF) >= least, [wide]

    def integer() -> Typed:
        (found,) = _until(scope, attempt)
        return Typed(kinds.Numeric("int64", "numpy"), ((found >> 32 & 0xFFFFFFFF) + low,))

    return integer


def _by_name(name: str, args: Sequence[Typed], kwargs: Names) -> Names:
    """The arguments of one of NumPy's draws, without those that are None."""
    if name in ("rand", "randn") and not kwargs:
        return {"size": record(args)} if args else {}
    parameters = _PARAMETERS.get(name) or unsupported(f"a call of `{name}`")
    if len(args) > len(parameters) or kwargs.keys() - parameters[len(args) :]:
        unsupported(f"this call of `{name}`")
    given = dict(zip(parameters, args, strict=False), **kwargs)
    return {
        key: x
        for key, x in given.items()
        if not (is_none(x) and (key == "size" or (key == "high" and name != "uniform")))
    }


def _several(scope: Scope, draw: Draw, element: str, size: Typed) -> Typed:
    extents, hints = array_functions.shape_of(scope, size)
    memory = arrays.allocated(scope, element, tuple(extents), tuple(hints))
    flat = memory._replace(strides=(memory.itemsize,))
    with scope.code.counting(memory.size) as k:
        flat.write(scope, [k], numbers.scalars(scope, draw()), False)
    scope.spend(scope.code.scalar(memory.size))
    return arrays.new_value(memory)


def drawn(scope: Scope, method: Known, args: Sequence[Typed], kwargs: Names) -> Typed | None:
    """None if it is no method of a generator."""
    objects = scope.objects
    if type(method.value) not in (types.BuiltinMethodType, types.MethodType):
        return None
    if (family := generators.family_of(method.value)) is None:
        return None
    if not generators.has_plain_arithmetic() or (kwargs and family == "python"):
        unsupported("this draw")
    objects.kind(owner := objects.field(method, "__self__"))
    name = str(objects.fixed(objects.field(method, "__name__")))
    scope.weight += 3 if family == "python" else arrays.CALL_WEIGHT
    if family == "python":
        return _from_python(scope, owner, name, args)
    given = _by_name(name, args, kwargs)
    draw = (_from_legacy if family == "legacy" else _from_generator)(scope, owner, name, given)
    if "size" not in given:
        return draw()
    return _several(
        scope, draw, "int64" if name in ("randint", "integers") else "float64", given["size"]
    )
