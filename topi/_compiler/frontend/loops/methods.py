"""The methods and attributes of numbers, arrays, texts and containers."""

from collections.abc import Callable, Mapping

import numpy as np

from ...errors import unsupported
from . import (  # noqa: F401  They fill the tables.
    array_functions,
    array_prelude,
    arrays,
    containers,
    kinds,
    library,
    numbers,
    prelude,
    sequences,
    small_reductions,
    texts,
)
from .kinds import Array, Numeric, Static
from .library import Meaning
from .rows import Elements, Operand
from .unit import Scope
from .values import Typed, record

_ARRAY_METHODS = {*small_reductions.REDUCTIONS, "dot", "transpose", "copy"}


def is_found_by_guards(owner: Typed) -> bool:
    """Whether its attributes are."""
    return isinstance(owner.kind, Static) and not (
        containers.is_dict(owner) or texts.text_type(owner)
    )


def _giving_none(change: Callable[..., object]) -> Meaning:
    def method(scope: Scope, *given: Typed) -> Typed:
        if len(given) != change.__code__.co_argcount - 1 - len(change.__defaults__ or ()):
            unsupported("a call with these arguments")
        change(scope, *given)
        return Typed(Static(scope.objects.constant(None)))

    return method


def _insert(scope: Scope, x: Typed, index: Typed, item: Typed) -> None:
    count = sequences.length(scope, x)
    _, place = arrays.sliced(scope, arrays.Slice(None, numbers.as_bound(scope, index), 1), count)
    scope.handle(count - place >> 4)
    sequences.insert(scope, x, place, item)


def _bit_length(scope: Scope, x: Typed, /) -> Typed:
    size = numbers.scalars(scope, numbers.unary(scope, "abs", x))[0]
    return numbers.integer(64 - size.apply("leading_zeros"))


def _conjugate(scope: Scope, x: Typed, /) -> Typed:
    if numbers.number_of(x).element != "complex128":
        return x
    return x._replace(words=(x.words[0], -numbers.scalars(scope, x)[1], *x.words[2:]))


def _item(scope: Scope, x: Typed, /) -> Typed:
    own = numbers.number_of(x).element
    kind = kinds.NUMBERS[type(np.dtype(own).type(0).item())]
    return Typed(kind, tuple(numbers.converted(scope, x, kind.element)))


_NUMPYS = tuple(kind for kind, number in kinds.NUMBERS.items() if number.flavour == "numpy")

_METHODS: list[tuple[tuple[type, ...], Mapping[str, Meaning]]] = [
    *containers.METHODS.items(),
    *texts.METHODS.items(),
    (
        (list,),
        {
            "append": _giving_none(sequences.append),
            "extend": _giving_none(sequences.extended),
            "insert": _giving_none(_insert),
            "reverse": _giving_none(sequences.reverse),
            "pop": sequences.pop,
        },
    ),
    ((int,), {"bit_length": _bit_length}),
    ((float, complex, np.float64, np.complex128), {"conjugate": _conjugate}),
    (_NUMPYS, {"item": _item}),
]


def stand_in_for(owner: Operand, name: str, count: int) -> Callable[..., object] | None:
    """A function of the prelude, for so many arguments with the owner."""
    every = [np.ndarray] if isinstance(owner, Elements) else kinds.types_of(owner.kind)
    return prelude.STAND_INS.get((getattr(every[0], name, None), count)) if every else None


def meaning_of(owner: Operand, name: str) -> Meaning:
    if isinstance(owner, Elements) or isinstance(owner.kind, Array):
        function = getattr(np, name) if name in _ARRAY_METHODS else getattr(np.ndarray, name, None)
        return library.CALLS.get(function) or unsupported(f"`.{name}`")
    every = set(kinds.types_of(owner.kind))
    found = (own[name] for classes, own in _METHODS if name in own and every <= set(classes))
    return (next(found, None) if every else None) or unsupported(f"`.{name}`")


def attribute(scope: Scope, x: Typed, name: str) -> Typed:
    """Of a number or an array."""
    scope.weight += 1
    if isinstance(x.kind, Numeric) and name in ("real", "imag"):
        if x.kind.element not in ("float64", "complex128"):
            unsupported(f"`.{name}` of this number")
        both = *numbers.scalars(scope, x), scope.code.scalar(0.0, "float64")
        flavour = x.words[len(both) - 1 :]
        return Typed(Numeric("float64", x.kind.flavour), (both[name == "imag"], *flavour))
    memory = arrays.memory_of(x)
    if name == "shape":
        return record(map(numbers.integer, memory.shape))
    if name in ("size", "ndim"):
        return numbers.integer(memory.size if name == "size" else len(memory.shape))
    if name == "dtype":
        return Typed(Static(scope.objects.constant(np.dtype(memory.element))))
    return arrays.transposed(memory).value() if name == "T" else unsupported(f"`.{name}`")
