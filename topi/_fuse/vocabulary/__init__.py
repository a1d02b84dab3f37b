"""What a stand-in can do. Importing this gives it its methods; all else is refused by name."""

import functools
import inspect
from typing import Any, NoReturn

import numpy as np

from ..._runtime.calls import NeedsValues
from ..errors import Refusal, refusal, refuse, refusing
from ..proxy import StandIn
from . import arithmetic, moves, reductions, subscripts  # noqa: F401
from .calls import called
from .table import FUNCTIONS, methods

# Their results' shapes follow from their arguments' shapes, so NumPy runs them between passes.
# fmt: off
CALLED: set[Any] = {
    np.dot, np.vdot, np.inner, np.tensordot, np.einsum, np.kron, np.cross, np.trace,
    np.cumsum, np.cumprod, np.nancumsum, np.take, np.take_along_axis, np.tile, np.repeat,
    np.tril, np.triu, np.sort, np.argsort, np.searchsorted, np.median, np.convolve, np.correlate,
    np.angle, np.sinc, np.isclose, np.ptp,
    *(getattr(np.fft, name) for name in np.fft.__all__ if not name.endswith("freq")),
}
# fmt: on

_FACTS = {np.shape: "shape", np.ndim: "ndim"}
_BY_DTYPE = {np.result_type, np.iscomplexobj, np.isrealobj}


def _array_function(x: StandIn, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
    if function in _FACTS:
        return getattr(x, _FACTS[function])
    if function in _BY_DTYPE or function is np.size:
        hollow = (
            np.broadcast_to(np.zeros((), a.dtype), a.shape) if type(a) is StandIn else a
            for a in args
        )
        return function(*hollow, **kwargs)
    if function not in FUNCTIONS and function not in CALLED:
        refuse(f"`{function.__module__}.{function.__name__}`")
    if (
        function in FUNCTIONS
        and (result := FUNCTIONS[function](*args, **kwargs)) is not NotImplemented
    ):
        return result
    if len(args) > (place := _place_of_out(function)):
        names = list(inspect.signature(function).parameters)[place:]
        args, kwargs = args[:place], {**dict(zip(names, args[place:], strict=False)), **kwargs}
    return called(x._trace, function, args, kwargs)


@functools.cache
def _place_of_out(function: Any) -> int:
    """A call that Python runs must not write behind the graph's back."""
    places = {np.dot: 2, np.take: 3, np.cumsum: 3, np.cumprod: 3, np.nancumsum: 3, np.trace: 5}
    places |= {np.median: 2, np.ptp: 2, np.clip: 3}
    return places.get(function, 4 if function.__module__ == "numpy.fft" else 99)


class _NoValues(NeedsValues, Refusal):
    pass


def _array(x: StandIn, *_: Any, **__: Any) -> NoReturn:
    def record(operator: Any, args: Any, kwargs: Any) -> Any:
        if operator.__name__ == "unique":
            refuse("`unique`, whose result's shape depends on an array's values,")
        return called(x._trace, operator, args, kwargs, among=x._node)

    error = _NoValues(
        refusal("Turning a value into an array, as by `asarray` or by using it as an index,")
    )
    error.record = record
    raise error


def _as_method(function: Any) -> Any:
    return lambda *args, **kwargs: function(*args, **kwargs)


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
    **dict.fromkeys(["__float__", "__int__", "__complex__", "__index__", "__round__"], _AS_NUMBER),
    **{
        name: _as_method(getattr(np, name))
        for name in "dot cumsum cumprod take repeat argsort trace".split()
    },
)
methods(
    **{
        name: property(refusing(f"`.{name}`"))
        for name in dir(np.ndarray)
        if not name.startswith("_") and not hasattr(StandIn, name)
    }
)
