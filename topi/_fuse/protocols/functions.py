"""NumPy's functions and an array's methods. What is not named here, or in the table, is refused."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from ..._compiler.frontend.functions import MEANINGS
from ..._compiler.guards.objects import NUMBER_TYPES
from ..._ops.map.functions import clipping
from ..._runtime.calls import NeedsValues
from ..errors import Refusal, refusal, refuse, refusing
from ..options import as_constant, with_constant_options
from ..proxy import FLOAT_TYPES, Proxy, elementwise, recorded, tape_of
from ..tape import Tape
from ..trials import holds_objects
from .writes import assign, assign_result, copyto, delivered, methods

# The table has no meaning for these, but their results' shapes follow from their arguments' shapes.
# fmt: off
CALLED: set[Callable[..., object]] = {
    np.dot, np.vdot, np.inner, np.tensordot, np.einsum, np.kron, np.cross, np.trace,
    np.cumsum, np.cumprod, np.nancumsum, np.take_along_axis, np.tile, np.repeat,
    np.tril, np.triu, np.sort, np.argsort, np.searchsorted, np.median, np.convolve, np.correlate,
    np.angle, np.sinc, np.isclose, np.ptp, np.broadcast_to,
    *(getattr(np.fft, name) for name in np.fft.__all__ if not name.endswith("freq")),
}
# fmt: on

# Functions whose arguments have to be taken apart first. Each may return `NotImplemented`.
REWRITTEN: dict[Callable[..., object], Callable[..., object]] = {np.copyto: copyto}

_FACTS = {np.shape: "shape", np.ndim: "ndim"}
_BY_DTYPE = {np.result_type, np.iscomplexobj, np.isrealobj}

# A call that Python runs must not write behind the graph's back, so `out` is found in any place.
# fmt: off
_PLACES_OF_OUT: dict[object, int] = {
    np.dot: 2, np.take: 3, np.cumsum: 3, np.cumprod: 3, np.nancumsum: 3, np.trace: 5, np.median: 2,
    np.ptp: 2, np.clip: 3, np.round: 2, np.around: 2, np.outer: 2, np.concatenate: 2, np.stack: 2,
    **{function: 4 for function in CALLED if function.__module__ == "numpy.fft"},
}
# fmt: on


def rewrites(function: Callable[..., object]) -> Callable[[Callable[..., object]], object]:
    return functools.partial(REWRITTEN.setdefault, function)


def called(
    tape: Tape, function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]
) -> object:
    """Floats are a plan's arguments only where they are known not to decide a shape."""
    out = kwargs.pop("out", None)
    kwargs.pop("overwrite_input", None)  # Other passes may need that input.
    args, kwargs = with_constant_options(function, args, kwargs)
    result = recorded(tape, function, args, kwargs, FLOAT_TYPES if function in MEANINGS else ())
    if out is None or not isinstance(result, tuple):
        return delivered(result, out)
    return getattr(result, "_make", tuple)(map(delivered, result, out))


def _array_function(
    x: Proxy,
    function: Callable[..., object],
    _: object,
    args: Sequence[object],
    kwargs: dict[str, object],
) -> object:
    if function in REWRITTEN:
        if (result := REWRITTEN[function](*args, **kwargs)) is not NotImplemented:
            return result
    elif function in _FACTS:
        return getattr(x, _FACTS[function])
    elif function in _BY_DTYPE or function is np.size:
        hollow = (
            np.broadcast_to(np.zeros((), a.dtype), a.shape) if type(a) is Proxy else a for a in args
        )
        return function(*hollow, **kwargs)
    elif function not in MEANINGS and function not in CALLED:
        refuse(f"`{function.__module__}.{function.__name__}`")
    if len(args) > (place := _PLACES_OF_OUT.get(function, len(args))):
        names = (
            ["out"]
            if function is np.concatenate
            else list(inspect.signature(function).parameters)[place:]
        )
        args, kwargs = args[:place], {**dict(zip(names, args[place:], strict=False)), **kwargs}
    return called(x._tape, function, args, dict(kwargs))


@rewrites(np.where)
def _where(condition: object, *sides: object) -> Proxy:
    if len(sides) != 2:
        refuse("`where` with one argument, whose result's shape depends on its values,")
    return elementwise(tape_of(condition, *sides), np.where, condition, *sides)


@rewrites(np.clip)
def _clip(
    a: object,
    a_min: object = None,
    a_max: object = None,
    out: object = None,
    *,
    min: object = None,
    max: object = None,
    **options: object,
) -> Proxy:
    """As `topi.clip`."""
    if options:
        return NotImplemented
    bounds = min if a_min is None else a_min, max if a_max is None else a_max
    function, operands = clipping(a, *bounds)
    result = elementwise(tape_of(a, *bounds, out), function, *operands)
    return result if out is None else assign_result(out, result)


@rewrites(np.nan_to_num)
def _nan_to_num(x: Proxy, copy: bool = True, *others: object, **named: object) -> object:
    named |= dict(zip(("nan", "posinf", "neginf"), others, strict=False))
    result = recorded(x._tape, np.nan_to_num, (x,), named, NUMBER_TYPES)
    return result if copy or x._outline.is_scalar else assign(x, result)


@rewrites(np.full_like)
def _full_like(a: Proxy, fill_value: object, *args: object, **kwargs: object) -> object:
    if type(fill_value) is not Proxy:
        return NotImplemented
    return assign(np.empty_like(a, *args, **kwargs), fill_value)  # type: ignore[call-overload]


def _require_whole_dtype(source: np.dtype, target: np.dtype) -> None:
    """NumPy finds a missing length or unit by looking at the values."""
    if source.kind == "O" and target.kind in "SUV" and not target.itemsize:
        refuse("`astype` of objects to strings of no given length", 'Give one, as in `"U20"`')
    is_parsed = source.kind == "O" or (source.kind in "SUT" and target.kind == "M")
    if is_parsed and target.kind in "mM" and np.datetime_data(target)[0] == "generic":
        refuse("`astype` to times of no given unit", 'Give one, as in `"datetime64[s]"`')


@rewrites(np.astype)
def _astype(
    x: Proxy,
    dtype: np.dtype,
    order: str = "K",
    casting: str = "unsafe",
    subok: bool = True,
    copy: bool = True,
    **_: object,
) -> Proxy:
    _require_whole_dtype(x.dtype, np.dtype(dtype))
    if casting != "unsafe":
        np.empty(0, x.dtype).astype(dtype, casting=casting)  # type: ignore[call-overload]
    if not copy and np.dtype(dtype) == x.dtype:
        return (
            x
            if order == "K"
            else recorded(x._tape, np.ndarray.astype, (x, x.dtype, order), {"copy": False})
        )
    result = recorded(x._tape, np.ndarray.astype, (x, np.dtype(dtype)))
    return result if order == "K" else result.copy(order)


class _NoValues(NeedsValues, Refusal):
    pass


def _array(x: Proxy, *_: object, **__: object) -> NoReturn:
    def record(
        operator: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]
    ) -> object:
        if operator.__name__ == "unique":
            refuse("`unique`, whose result's shape depends on an array's values,")
        if not _holds((args, kwargs), x):  # The trial would meet the proxy again.
            refuse(f"`{operator.__name__}` of a value that is in no tuple or list of its arguments")
        return called(x._tape, operator, args, dict(kwargs))

    error = _NoValues(
        refusal("Turning a value into an array, as by `asarray` or by using it as an index,")
    )
    error.record = record
    raise error


def _holds(value: object, x: Proxy) -> bool:
    items = value.values() if type(value) is dict else value if type(value) in (tuple, list) else ()
    return value is x or any(_holds(item, x) for item in items)  # type: ignore[attr-defined]


def _own_method(name: str) -> Callable[..., object]:
    """A scalar has the same methods as an array, but NumPy's are of another class."""
    member = getattr(np.ndarray, name)

    def method(x: Proxy, *args: object, **kwargs: object) -> object:
        is_generic = x._outline.is_scalar and not holds_objects(x.dtype)
        own = getattr(np.generic, name) if is_generic else member
        named = {name: as_constant(option) for name, option in kwargs.items()}
        return recorded(x._tape, own, (x, *map(as_constant, args)), named)

    return method


def _by_function(function: Callable[..., object]) -> Callable[..., object]:
    return lambda *args, **kwargs: function(*args, **kwargs)


def _conjugate(x: Proxy) -> object:
    return np.conjugate(x) if x.dtype.kind in "cO" else x


_AS_NUMBER = refusing(
    "Using an array as a Python number",
    "Use NumPy's functions in place of `math`'s, or pass a number in",
)
methods(
    __array_function__=_array_function,
    __array__=_array,
    __bool__=refusing(
        "Branching on an array (`if`, `and`, `or`, `not`, or Python's `min` and `max`)",
        "Use `where`, `&`, `|`, `~`, `minimum` and `maximum`",
    ),
    __contains__=refusing("`in`", "Use `(x == value).any()`"),
    __hash__=None,
    __copy__=lambda x: x.copy("K"),
    __deepcopy__=lambda x, _: x.copy("K"),
    shape=property(lambda x: x._outline.shape, refusing("Assigning to `.shape`", "Use `reshape`")),
    T=property(lambda x: x.transpose()),
    mT=property(lambda x: x.swapaxes(-1, -2)),
    real=property(np.real, lambda x, value: x.real.__setitem__(..., value)),
    imag=property(np.imag, refusing("Assigning to `.imag`", "Write `x.imag[...] = value`")),
    astype=_astype,
    clip=lambda x, min=None, max=None, *args, **options: np.clip(x, min, max, *args, **options),
    conj=_conjugate,
    conjugate=_conjugate,
    **dict.fromkeys(["__float__", "__int__", "__complex__", "__index__", "__round__"], _AS_NUMBER),
    **{
        name: _own_method(name)
        for name in "copy flatten ravel reshape squeeze swapaxes transpose".split()
    },
    **{
        name: _by_function(getattr(np, name))
        for name in "argsort cumprod cumsum dot repeat round take trace".split()
    },
)


def refuse_the_rest() -> None:
    names = (name for name in dir(np.ndarray) if not (name.startswith("_") or hasattr(Proxy, name)))
    methods(**{name: property(refusing(f"`.{name}`")) for name in list(names)})
