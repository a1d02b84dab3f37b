"""Subclasses of `ndarray` that leave arithmetic to NumPy. A result has its operand's class."""

import operator
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from ..errors import unsupported
from ..guards.objects import Known, member_of
from .trace import Trace, Traced, Tracer

_HOOKS = "__array_finalize__", "__array_wrap__", "__array_ufunc__"

# No operation on arrays calls these.
_HARMLESS = frozenset(
    """__new__ __init__ __repr__ __str__ __format__ __doc__ __module__ __reduce__ __reduce_ex__
    __setstate__ __copy__ __deepcopy__ __hash__""".split()
)

# Besides ufuncs and operators, these give an array of their operand's class.
_KEEP_CLASS = np.ndarray.T, np.ndarray.copy, np.ndarray.astype, np.ndarray.reshape, abs


def subclass_of(x: Traced) -> type | None:
    if isinstance(x, Tracer):
        return x.subclass
    kind = type(x.value) if isinstance(x, Known) else np.ndarray
    return kind if issubclass(kind, np.ndarray) and kind is not np.ndarray else None


def _within(values: Iterable[Traced]) -> Iterator[Traced]:
    for each in values:
        yield from _within(each) if type(each) in (tuple, list) else [each]  # type: ignore[arg-type]


def any_among(values: Iterable[Traced]) -> bool:
    return any(map(subclass_of, _within(values)))


def _require_plain(trace: Trace, kind: type, name: str) -> None:
    special = (each for each in dir(np.ndarray) if each[:2] == "__" and each not in _HARMLESS)
    for each in (*special, name, "__del__", "__getattr__"):
        if member_of(kind, each) is not member_of(np.ndarray, each):
            unsupported(f"a `{kind.__name__}`, which has its own `{each}`")
    own, plain = (trace.objects.constant(each).source for each in (kind, np.ndarray))
    for each in _HOOKS:
        trace.objects.require(f"{own}.{each} is {plain}.{each}")


def applied(
    trace: Trace,
    function: object,
    args: Sequence[Traced],
    kwargs: Mapping[str, Traced],
    mean: Callable[[Sequence[Traced]], Traced],
) -> Traced:
    """`mean` is given arrays of NumPy's own class."""
    kind, *others = {own: None for x in _within(args) if (own := subclass_of(x))} or [np.ndarray]
    name = getattr(function, "__name__", "")
    is_operator = (
        type(function) is types.BuiltinFunctionType and vars(operator).get(name) is function
    )
    keeps_class = (
        is_operator or type(function) is np.ufunc or any(function is x for x in _KEEP_CLASS)
    )
    is_index = name in ("getitem", "setitem") and any_among(args[1:2])
    if (
        others
        or kwargs
        or is_index
        or not keeps_class
        or any_among(x for x in args if type(x) in (tuple, list))
    ):
        unsupported(f"this use of a `{kind.__name__}`")
    _require_plain(trace, kind, name)

    def plain(x: Traced) -> Traced:
        if not (isinstance(x, Known) and subclass_of(x)):
            return x
        trace.objects.kind(x)
        view = trace.objects.constant(np.asarray).source
        return trace.objects.computed(f"{view}({{}})", np.asarray(x.value), x)

    result = mean(given := list(map(plain, args)))
    if result is None or any(result is x for x in given):  # It has written to an operand.
        return result and args[[result is x for x in given].index(True)]
    is_element = name == "getitem" and (not isinstance(result, Tracer) or result.is_scalar)
    if is_element and isinstance(result, Known | Tracer):
        return result
    if not isinstance(result, Tracer) or not result.shape:
        unsupported(f"this use of a `{kind.__name__}`")
    result.subclass = kind
    if result.recipe and result.recipe.args[0] is given[0]:
        result.recipe = result.recipe._replace(args=args)
    elif result.window:
        unsupported(f"this use of a `{kind.__name__}`")
    return result
