"""Calls of NumPy's functions and methods, and of Python's functions of numbers."""

import functools
import types
from typing import Any

import numpy as np

from ..._graph.stand_in import StandIn
from . import masks
from .masks import Masked
from .reading import Real, is_array, is_number, unsupported
from .recorder import Recorder
from .vocabulary import FUNCTIONS, LAYERS, OF_NUMBERS, TAKE_ANY_NUMBER, UFUNC_METHODS

_KNOWN = frozenset(map(id, (*FUNCTIONS, *OF_NUMBERS, len, np.asarray)))
_LAYERS = frozenset(map(id, LAYERS))
_KEEP_OR_DROP_ALL_AXES = frozenset("all any conj copy max mean min std sum var".split())
_DIRECT = "int32", "int64", "uint64"
_NAMED = types.FunctionType, types.BuiltinFunctionType, type, type(np.dot)


def _numpys_own(function: Any) -> Any:
    """For a name of `topi.numpy`."""
    if type(function).__module__.startswith("topi.numpy"):
        return function.func
    is_face = type(function) is types.FunctionType and function.__module__ == "topi.numpy"
    return function.__wrapped__ if is_face else function


def _on_stand_ins(function: Any) -> Any:
    """With no stand-in among its arguments, a function would really run."""

    def holds(value: Any) -> bool:
        return type(value) is StandIn or (type(value) in (tuple, list) and any(map(holds, value)))

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs) if holds(args) else unsupported("a call with no array")

    return call


def _general(
    recorder: Recorder, function: Any, args: Any, kwargs: Any, varies: bool = False
) -> Any:
    result = recorder.recorded(_on_stand_ins(function), args, kwargs, varies)
    # What writes gives its target back, or nothing.
    given = recorder.reading.constant(None), *args, *kwargs.values()
    recorder.writes += "out" in kwargs or any(result is each for each in given)
    return result


def _astype(x: Any, dtype: Any, **options: Any) -> Any:
    """NumPy takes a float to a narrow integer through a wider one, and so wraps it round."""
    own = np.dtype(dtype)
    if x.dtype.kind == "f" and own.kind in "iu" and own.name not in _DIRECT and not options:
        x = x.astype(np.int64 if own == np.uint32 else np.int32)
    return x.astype(dtype, **options)


def method(recorder: Recorder, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if type(args[0]) is not Masked:
        is_whole = len(args) == 1 and not kwargs and name in _KEEP_OR_DROP_ALL_AXES
        recorder.may_expand |= not (is_whole or name in ("astype", "clip"))
        return _general(
            recorder, _astype if name == "astype" else getattr(StandIn, name), args, kwargs
        )
    if args[1:] or kwargs:
        unsupported("a selection by a mask")
    return recorder.recorded(lambda: masks.reduced(args[0], name), ())


def _of_one(recorder: Recorder, function: Any, x: Any) -> Any:
    """`len` or `asarray`."""
    if function is len and type(x) is Real and type(x.value) in (np.ndarray, tuple, list):
        return recorder.reading.applied("len({})", len, x)
    if not (is_array(x) or (type(x) is StandIn and x.shape)):
        unsupported(f"`{function.__name__}`")
    return recorder.reading.constant(len(x)) if function is len else x


def resolved(recorder: Recorder, callee: Real) -> Any:
    """A function of a call's positional and named arguments."""
    reading, function = recorder.reading, _numpys_own(callee.value)
    if type(function) is types.BuiltinMethodType and type(function.__self__) is np.ufunc:
        reading.same(reading.part(callee, "__self__"))
        if (name := reading.fixed(reading.part(callee, "__name__"))) not in UFUNC_METHODS:
            unsupported(f"a call of `{name}`")
        recorder.may_expand = True
        return functools.partial(_general, recorder, function)
    if id(function) in _LAYERS:
        reading.same(callee)
        recorder.may_expand = True
        return functools.partial(_general, recorder, function)
    if type(function) is not np.ufunc and id(function) not in _KNOWN:
        reading.require(f"id({callee.source}) not in {reading.constant(_KNOWN).source}")
        unsupported(
            f"a call of `{function.__name__}`"
            if type(function) in _NAMED
            else "a call of an object"
        )
    reading.same(callee)
    return functools.partial(_called, recorder, function)


def _called(recorder: Recorder, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    reading, is_ufunc = recorder.reading, type(function) is np.ufunc
    args = list(map(reading.typed, args))
    if (is_ufunc or function in OF_NUMBERS) and all(map(is_number, args)) and not kwargs:
        form = "{}(" + "{}, " * len(args) + ")"
        return reading.applied(form, lambda f, *own: f(*own), reading.constant(function), *args)
    if function in (len, np.asarray) and len(args) == 1 and not kwargs:
        return _of_one(recorder, function, *args)
    if function is abs or is_ufunc or function in TAKE_ANY_NUMBER:
        varies = function is not np.power
        if kwargs or len(args) > getattr(function, "nin", 3):
            return _general(recorder, function, args, kwargs, varies)
        own = function if varies else functools.partial(recorder.power, general=function)
        return recorder.elementwise(_on_stand_ins(own), args, varies)
    if function not in FUNCTIONS:
        unsupported(f"`{function.__name__}` of an array")
    if args and type(args[0]) is Masked:
        return method(recorder, function.__name__, args, kwargs)
    recorder.may_expand = True
    return _general(recorder, function, args, kwargs)
