"""Turn kernel factories into lazily compiled, cached machine code."""

import functools
import hashlib
import importlib
from collections.abc import Callable
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.typing import Signature

from . import cache, pipeline
from .compile_lock import compiling

Function = Callable[..., Any]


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


def named(closure: Function, *parameters: object) -> Function:
    """A copy of `closure` whose symbol tells it from those made with other `parameters`."""
    name = _unique_name(closure.__name__, closure.__module__, closure.__qualname__, parameters)
    twin = FunctionType(
        closure.__code__, closure.__globals__, name, closure.__defaults__, closure.__closure__
    )
    twin.__qualname__, twin.__annotations__ = name, closure.__annotations__
    return twin


def helper(function: Function, inline: bool = False) -> Function:
    """Make `function` callable from compiled code, with positional arguments."""
    compiled = functools.cache(lambda kinds: pipeline.compile_linkable(function, kinds, inline))

    def signature_for(kinds: pipeline.Kinds, _: object) -> Signature:
        return compiled(tuple(map(types.unliteral, kinds))).signature

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        return pipeline.emit_call(context, builder, compiled(signature.args), values)

    pipeline.declare(function, signature_for, emit)
    return function


def inlined(function: Function) -> Function:
    """A `helper` for hot loops."""
    return helper(function, inline=True)


class Kernel:
    """One loop with one signature.

    `call` enters the machine code with no type dispatch and without the GIL, so its caller
    vouches for the arguments. `nested` is the same loop, to be linked into compiled code.
    """

    def __init__(self, factory: Function, parameters: tuple[Any, ...]) -> None:
        self._loop, self.signature = factory(*parameters)
        self._factory, self._parameters = factory, parameters
        self._nested: Function | None = None
        self._compiled: Any = None  # Owns the machine code.
        self.call: Function = self._compile_and_call

    def __reduce__(self) -> Any:
        return _made_by, (self._factory.__module__, self._factory.__name__, self._parameters)

    @property
    def is_own(self) -> bool:
        """Whether it holds topi's code alone, which is all that the cache's digest sees."""
        return self._factory.__module__.startswith("topi.") and not _is_transient(self._parameters)

    @property
    def nested(self) -> Function:
        if self._nested is None:
            self._nested = helper(named(self._loop, self._parameters, "nested"))
        return self._nested

    def compile(self) -> CompileResult:
        with compiling():
            if self._compiled is None:
                loop, how = named(self._loop, self._parameters), (self.signature, None, True)
                self._compiled = _load_or_compile(self._factory.__name__, loop, self.is_own, *how)
                self.call = self._compiled.entry_point
        return self._compiled

    def _compile_and_call(self, *arguments: Any) -> int | None:
        return self.compile().entry_point(*arguments)


def _load_or_compile(label: str, loop: Function, storable: bool, *how: Any) -> CompileResult:
    name = f"{label}_{loop.__name__.rpartition('_')[2]}"
    compiled = cache.load(name) if storable else None
    if compiled is None:
        compiled = pipeline.compile_finished(loop, *how)
        if storable:
            cache.save(name, compiled)
    return compiled


def kernel(factory: Function) -> Callable[..., Kernel]:
    """Memoise a factory that returns `(loop, argument types)` for compile-time parameters."""

    @functools.cache
    def specialise(*parameters: Any) -> Kernel:
        return Kernel(factory, parameters)

    return functools.update_wrapper(specialise, factory)


def _made_by(module: str, factory: str, parameters: tuple[Any, ...]) -> Kernel:
    return getattr(importlib.import_module(module), factory)(*parameters)


_machine_code: dict[Any, Any] = {}


def machine_code(function: Function, signature: Signature) -> CompileResult:
    """Cached machine code of a `named` function, for compiled callers alone."""
    with compiling():
        if (key := (function.__name__, signature)) not in _machine_code:
            how = signature.args, signature.return_type, False
            label = function.__name__.rpartition("_")[0]
            _machine_code[key] = _load_or_compile(label, named(function, *how), True, *how)
        return _machine_code[key]
