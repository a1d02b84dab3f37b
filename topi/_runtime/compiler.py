"""Turn kernel factories into lazily compiled, cached machine code."""

import functools
import hashlib
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from numba.core import config
from numba.extending import register_jitable

from . import cache
from .compile_lock import compiling

Loop = Callable[..., Any]


class Transient:
    """Marks a factory argument that holds a user's code, so its kernels stay off the disk."""


def _is_transient(parameter: object) -> bool:
    if isinstance(parameter, tuple):
        return any(map(_is_transient, parameter))
    return isinstance(parameter, Transient)


def _unique_name(label: str, *identity: object) -> str:
    # Symbols come from the qualified name; two closures that share one can swap bodies.
    spelled = repr((cache.build_digest(), identity))
    return f"{label}_{hashlib.sha256(spelled.encode()).hexdigest()[:20]}"


def named(closure: Loop, *parameters: object) -> Loop:
    """A copy of `closure` whose symbol tells it from those made with other `parameters`."""
    name = _unique_name(closure.__name__, closure.__module__, closure.__qualname__, parameters)
    twin = FunctionType(
        closure.__code__, closure.__globals__, name, closure.__defaults__, closure.__closure__
    )
    twin.__qualname__, twin.__annotations__ = name, closure.__annotations__
    return twin


def helper(function: Loop) -> Any:
    """Make `function` callable from compiled code."""
    return register_jitable(error_model="numpy")(function)


def inlined(function: Loop) -> Any:
    """A `helper` for hot loops."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


class Kernel:
    """One loop with one signature.

    `call` enters the machine code with no type dispatch and without the GIL, so its caller
    vouches for the arguments. `nested` is the same loop for use inside compiled code.
    """

    def __init__(self, factory: Loop, parameters: tuple[Any, ...]) -> None:
        self._loop, self._signature = factory(*parameters)
        self._label = factory.__name__
        self._parameters = parameters
        self._nested: Loop | None = None
        self.call: Loop = self._compile_and_call

    @property
    def nested(self) -> Loop:
        if self._nested is None:
            self._nested = helper(named(self._loop, self._parameters, "nested"))
        return self._nested

    def compile(self) -> None:
        with compiling():
            if self.call != self._compile_and_call:
                return
            loop, storable = (
                named(self._loop, self._parameters),
                not _is_transient(self._parameters),
            )
            name = loop.__name__.replace(self._loop.__name__, self._label, 1)
            compiled = cache.load(name) if storable else None
            if compiled is None:
                if config.DISABLE_JIT:
                    raise RuntimeError("topi cannot run with NUMBA_DISABLE_JIT; topi.reference can")
                jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
                dispatcher = jit(loop)
                dispatcher.compile(self._signature)
                compiled = dispatcher.overloads[self._signature]
                if storable:
                    cache.save(name, compiled)
            self._compiled = compiled  # Owns the machine code behind `call`.
            self.call = compiled.entry_point

    def _compile_and_call(self, *arguments: Any) -> Any:
        self.compile()
        return self.call(*arguments)


def kernel(factory: Loop) -> Callable[..., Kernel]:
    """Memoise a factory that returns `(loop, argument types)` for compile-time parameters."""

    @functools.cache
    def specialise(*parameters: Any) -> Kernel:
        return Kernel(factory, parameters)

    return functools.update_wrapper(specialise, factory)
