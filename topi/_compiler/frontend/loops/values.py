"""Values in a compiled loop, and how they pass from several blocks to one."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...errors import Unsupported, unsupported
from ...ir.flow import BasicBlock, Code, Local, Scalar, Word, equal
from . import kinds
from .kinds import Kind, Numeric, Record, Unbound, Union, alternatives_of, elements_of, family_of

# Emits whether an operation has raised a floating-point flag.
Suspicion = Callable[[], Word]


class Typed(NamedTuple):
    """A float may carry `suspicions`, which matter only if it is not finite."""

    kind: Kind
    words: tuple[Word, ...] = ()
    suspicions: tuple[Suspicion, ...] = ()


UNBOUND = Typed(Unbound())

Names = dict[str, Typed]


def record(parts: Iterable[Typed], whole: Word = 0) -> Typed:
    every = list(parts)
    words = (word for x in every for word in x.words)
    return Typed(Record(tuple(x.kind for x in every)), (*words, whole))


def _split(every: Sequence[Kind], words: Sequence[Word]) -> list[Typed]:
    values, start = [], 0
    for kind in every:
        values.append(Typed(kind, tuple(words[start : (start := start + len(elements_of(kind)))])))
    return values


def parts(x: Typed) -> list[Typed]:
    assert isinstance(x.kind, Record)
    return _split(x.kind.parts, x.words)


def is_none(x: Typed) -> bool:
    return isinstance(x.kind, kinds.Static) and x.kind.known.value is None


def is_numpys(x: Typed) -> Word:
    """Of a number."""
    assert isinstance(x.kind, Numeric)
    return x.words[-1] if x.kind.flavour == "either" else x.kind.flavour == "numpy"


def words_as(code: Code, x: Typed, kind: Kind) -> list[Word | None]:
    """For a kind that holds it. None is a word that nothing will read."""
    if x.kind == kind or not isinstance(kind, Numeric | Record | Union):
        return list(x.words)
    if isinstance(kind, Numeric):
        return [*x.words, is_numpys(x)]
    if isinstance(kind, Record):
        pairs = zip(parts(x), kind.parts, strict=True)
        return [*(word for pair in pairs for word in words_as(code, *pair)), x.words[-1]]
    own = _split(x.kind.alternatives, x.words[1:]) if isinstance(x.kind, Union) else [x]
    families = list(map(family_of, kind.alternatives))
    places = [families.index(family_of(each.kind)) for each in own]
    tag: Word = places[0]
    for k, place in enumerate(places[1:], 1):
        tag = code.pick(equal(x.words[0], k), place, tag)
    found, words = dict(zip(places, own, strict=True)), list[Word | None]([tag])
    for k, each in enumerate(kind.alternatives):
        words += words_as(code, found[k], each) if k in found else [None] * len(elements_of(each))
    return words


def widened(code: Code, x: Typed, kind: Kind) -> Typed:
    words = zip(words_as(code, x, kind), elements_of(kind), strict=True)
    return Typed(kind, tuple(code.scalar(0 if w is None else w, element) for w, element in words))


def store(code: Code, x: Typed, kind: Kind, address: Word) -> None:
    """As the words of a kind that holds it."""
    for k, (word, element) in enumerate(
        zip(words_as(code, x, kind), elements_of(kind), strict=True)
    ):
        if word is not None:
            code.store(code.scalar(word, element), address, 8 * k, "frame")


def loaded(code: Code, kind: Kind, address: Word) -> Typed:
    elements = enumerate(elements_of(kind))
    return Typed(
        kind, tuple(code.load(element, address, 8 * k, "frame") for k, element in elements)
    )


def chosen(code: Code, truth: Word, a: Typed, b: Typed) -> Typed:
    """`a if truth else b`, with no branch."""
    kind = kinds.joined(a.kind, b.kind)
    pairs = zip(widened(code, a, kind).words, widened(code, b, kind).words, strict=True)
    return Typed(kind, tuple(code.pick(truth, *pair) for pair in pairs))


class Variable:
    """It holds values of one kind."""

    def __init__(self, code: Code, kind: Kind) -> None:
        self.kind, self._code = kind, code
        self._locals: list[Local] = list(map(code.local, elements_of(kind)))

    def set(self, x: Typed) -> None:
        for local, word in zip(self._locals, words_as(self._code, x, self.kind), strict=True):
            if word is not None:
                local.set(word)

    def get(self, constants: Mapping[int, int] = {}) -> Typed:
        """Some of its words may be known."""
        words = (constants[k] if k in constants else x.get() for k, x in enumerate(self._locals))
        return Typed(self.kind, tuple(words))


class Merge:
    """Where paths meet. A name that has other values on them gets a variable of a wider kind."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._arrivals: list[tuple[BasicBlock, Names]] = []

    def arrive(self, names: Mapping[str, Typed]) -> None:
        code = self._code
        if code.is_reachable:
            self._arrivals.append((code.block, dict(names)))
            code.end(code.exit)  # Until `finish`, which may never come.

    def finish(self) -> Names:
        """If nothing arrived, what follows is unreachable."""
        code, merged, variables = self._code, Names(), dict[str, Variable]()
        for name in {name: None for _, names in self._arrivals for name in names}:
            every = [names.get(name, UNBOUND) for _, names in self._arrivals]
            if all(each is every[0] for each in every):
                merged[name] = every[0]
            else:
                variables[name] = Variable(
                    code, functools.reduce(kinds.joined, (x.kind for x in every))
                )
        after = code.new_block()
        for block, names in self._arrivals:
            code.go_on_in(block)
            for name, variable in variables.items():
                variable.set(names.get(name, UNBOUND))
            code.jump(after)
        if self._arrivals:
            code.go_on_in(after)
        return merged | {name: variable.get() for name, variable in variables.items()}


@contextlib.contextmanager
def or_exit(code: Code, reasons: list[str]) -> Iterator[None]:
    """What is not covered ends only the path that leads to it."""
    try:
        yield
    except Unsupported as error:
        reasons.append(str(error))
        code.leave()


def first_of(
    code: Code, options: Sequence[tuple[Callable[[], Word], Callable[[], Typed]]]
) -> Typed:
    """The value of the first option whose test holds. With none, it exits."""
    merge, reasons = Merge(code), ["a value of another type"]
    for test, compute in options:
        truth = test()
        if not isinstance(truth, Scalar) and not truth:
            continue
        yes, no = code.branch(truth) if isinstance(truth, Scalar) else (code.block, None)
        code.go_on_in(yes)
        with or_exit(code, reasons):
            merge.arrive({"": compute()})
        if no is None:
            break
        code.go_on_in(no)
    code.leave()
    return merge.finish().get("") or unsupported(reasons[-1])


def _flavours(x: Typed) -> list[tuple[Word, Typed]]:
    assert isinstance(x.kind, Numeric)
    numpys, pythons = Numeric(x.kind.element, "numpy"), Numeric(x.kind.element, "python")
    return [(x.words[-1], Typed(numpys, x.words[:-1])), (True, Typed(pythons, x.words[:-1]))]


def by_cases(
    code: Code, compute: Callable[..., Typed], *given: Typed, by_flavour: bool = False
) -> Typed:
    """`compute` is given no union, and `by_flavour` no number that may be either's."""
    for k, x in enumerate(given):
        if isinstance(x.kind, Union):
            own = _split(alternatives_of(x.kind), x.words[1:])
            cases = [
                (j == len(own) - 1 or equal(x.words[0], j), each) for j, each in enumerate(own)
            ]
        elif by_flavour and isinstance(x.kind, Numeric) and x.kind.flavour == "either":
            cases = _flavours(x)
        else:
            continue

        def case(each: Typed, k: int = k) -> Typed:
            return by_cases(code, compute, *given[:k], each, *given[k + 1 :], by_flavour=by_flavour)

        bind = functools.partial
        return first_of(
            code, [(bind(lambda truth: truth, truth), bind(case, each)) for truth, each in cases]
        )
    if any(isinstance(x.kind, Unbound) for x in given):
        unsupported("a variable that has no value")
    return compute(*given)
