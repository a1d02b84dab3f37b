"""What a fused function gets in place of an array. `protocols` gives it most of its methods."""

import math
import weakref
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._compiler.guards.objects import NUMBER_TYPES
from .._compiler.runtime.python_calls import view_at
from .._ops.map.planning import Deferred
from .errors import refuse
from .labels import ArrayLabels, labels_of
from .options import as_constant
from .steps import Classed, Constant, Keywords, Nested, Outline, Several, State
from .tape import Tape

FLOAT_TYPES = frozenset([float, np.float32, np.float64])

_FITS_ALL = range(128)
_new = object.__new__


class Proxy(Deferred):
    """It records what is done to it. An argument, or a slice of one, has its `_array`."""

    __slots__ = ("__weakref__", "_array", "_outline", "_tape")
    _array: np.ndarray
    _outline: Outline
    _tape: Tape

    shape = property(lambda self: self._outline.shape)
    dtype = property(lambda self: self._outline.dtype)
    ndim = property(lambda self: len(self._outline.shape))
    size = property(lambda self: math.prod(self._outline.shape))
    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self.size * self.itemsize)

    if TYPE_CHECKING:  # `protocols` adds these.

        def __getattr__(self, method: str) -> Callable[..., "Proxy"]: ...

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` takes the branch that it would for the array."""
        return self.dtype.type if self._outline.is_scalar else np.ndarray

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<proxy for an array of shape {self.shape} and dtype {self.dtype}>"


def proxy_for(tape: Tape, outline: Outline) -> Proxy:
    result = _new(Proxy)
    result._tape, result._outline = tape, outline
    if tape.proxies is not None:
        tape.proxies.append(weakref.ref(result))
    return result


def for_array(tape: Tape, array: np.ndarray, labels: ArrayLabels | None = None) -> Proxy:
    state = tape.state.following.get((array.shape, array.strides, array.dtype))
    if state and not labels:  # `given` and `proxy_for`, spelled out.
        result = _new(Proxy)
        tape.state, result._tape, result._outline = state, tape, state.outline
        tape.values.append(array)
    else:
        result = proxy_for(tape, tape.given(array, labels))
    result._array = array
    return result


def array_of(x: Proxy) -> np.ndarray:
    """For one that lies in an array of the call."""
    if not hasattr(x, "_array"):
        outline = x._outline
        assert outline.source is not None
        x._array = whole = x._tape.array_at(outline.source)
        if outline.access:
            x._array = view_at(whole, outline.access, outline.dtype)
            if outline.is_read_only:
                x._array.flags.writeable = False
    return x._array


def outline_of(tape: Tape, value: object) -> Outline:
    """Of anything that NumPy takes as an array."""
    if type(value) is not Proxy:
        labels = None if type(value) is np.ndarray else labels_of(value, tape.indexes)
        return tape.captured(value, labels)
    if value._tape is not tape:
        refuse("A value from another call of a fused function", "Pass it as an argument")
    return value._outline


def tape_of(*values: object) -> Tape:
    return next(each._tape for each in values if type(each) is Proxy)


def lifted(tape: Tape, value: object) -> Proxy:
    outline = outline_of(tape, value)
    return value if type(value) is Proxy else proxy_for(tape, outline)


def _result(tape: Tape, state: State) -> Proxy:
    """A tuple of them, or None, if the step gives that."""
    if type(found := state.outline) is Several:
        return found.container([proxy_for(tape, each) for each in found.outlines])
    return proxy_for(tape, found) if found else found  # type: ignore[return-value]


def number_form(number: object) -> Hashable:
    """Which dtypes an integer fits depends on its length in bits."""
    if type(number) is int and number not in _FITS_ALL:
        return Classed(int, (number < 0, max(number, ~number).bit_length()))
    return type(number)  # type: ignore[return-value]


def elementwise(
    tape: Tape,
    function: Hashable,
    *operands: object,
    form_of: Callable[[object], Hashable] = number_form,
) -> Proxy:
    """A step on arrays and numbers. Other numbers of the same types take the same step."""
    step, numbers = [function], []
    for each in operands:
        if type(each) is Proxy and each._tape is tape:
            step.append(each._outline)
        elif type(each) in NUMBER_TYPES:
            numbers.append(each)
            step.append(form_of(each))
        else:
            step.append(outline_of(tape, each))
    return _result(tape, tape.after(tuple(step), numbers))


def _form(
    tape: Tape, value: object, varying: Collection[object], numbers: list[object]
) -> Hashable:
    kind = type(value)
    if kind in varying:
        numbers.append(value)
        return number_form(value)
    if value is None or kind is int:
        return Constant(value, "")
    if kind is Proxy or (hasattr(kind, "__array__") and not isinstance(value, np.generic)):
        return outline_of(tape, value)
    if type(value) is slice:
        parts: Iterable[object] = map(as_constant, (value.start, value.stop, value.step))
    elif type(value) is dict:
        parts = value.items()
    elif type(value) is tuple or type(value) is list:
        parts = value
    else:
        return Constant(value, repr(value))
    return Nested(kind, tuple([_form(tape, each, varying, numbers) for each in parts]))


def recorded(
    tape: Tape,
    function: Hashable,
    args: Sequence[object],
    kwargs: dict[str, object] | None = None,
    varying: Collection[object] = (),
) -> Proxy:
    """A step on any arguments. Another number takes another step, unless its type is `varying`."""
    numbers: list[object] = []
    step = [function, *[_form(tape, each, varying, numbers) for each in args]]
    if kwargs:
        step.append(Keywords(_form(tape, kwargs, varying, numbers)))  # type: ignore[arg-type]
    return _result(tape, tape.after(tuple(step), numbers))


def quick_operators(function: Hashable) -> tuple[Callable[[Proxy, object], Proxy], ...]:
    """An operator's method and its reflected form: `elementwise`, spelled out for known steps."""

    def forward(self: Proxy, other: object) -> Proxy:
        tape, kind = self._tape, type(other)
        if type(other) is Proxy and other._tape is tape:
            state = tape.state.following.get((function, self._outline, other._outline))
        elif (kind is float or (kind is int and other in _FITS_ALL)) and (
            state := tape.state.following.get((function, self._outline, kind))
        ):
            tape.values.append(other)
        else:
            state = None
        if state is None:
            return elementwise(tape, function, self, other)
        result = _new(Proxy)
        tape.state, result._tape, result._outline = state, tape, state.outline
        return result

    def reflected(self: Proxy, other: object) -> Proxy:
        tape, kind = self._tape, type(other)
        if not (kind is float or (kind is int and other in _FITS_ALL)) or not (
            state := tape.state.following.get((function, kind, self._outline))
        ):
            return elementwise(tape, function, other, self)
        tape.values.append(other)
        result = _new(Proxy)
        tape.state, result._tape, result._outline = state, tape, state.outline
        return result

    return forward, reflected
