"""A call to topi in a user's compiled code.

A binder says what type an operator's result has, and whether there is a plain plan for the call.
Small calls run that plan, which is compiled when the first one arrives. All others call Python.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import typeof, types
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.errors import TypingError
from numba.core.typing import Signature

from .._lang.glue.arrays import emit_as
from .._lang.glue.python_calls import emit_attempt, emit_function, emit_python_call
from .._runtime import pipeline, pool
from .._runtime.compiler import Function, machine_code
from .arguments import array_type, constant_or_type, require_writable
from .boxes import conformer, restorer
from .plain.iterators import PLAIN_SIZE
from .stamp import stamp


class Plain(NamedTuple):
    make: Callable[[], Any]  # Gives the function to compile.
    operands: list[tuple[Any, Any]]  # For each argument: a parameter's name or a constant; a type.
    sized: tuple[str, ...] = ()  # While one of these is large, the plan is not even compiled.
    limit: int = PLAIN_SIZE


class Binding(NamedTuple):
    result: Any
    plain: Plain | None = None
    python: Callable[..., Any] | None = None  # In place of the operator. It gets all by name.
    standalone: bool = False  # Whether the plain plan takes every call, so Python is not needed.


Binder = Callable[..., Binding]

_registered: dict[str, tuple[Any, inspect.Signature, Binder]] = {}


class Site:
    """One call. It pickles as the public name and the arguments, whatever plans it leads to."""

    def __init__(self, name: str, args: tuple[types.Type, ...], kwargs: dict[str, Any]) -> None:
        self._recipe = name, args, kwargs
        self._operator, parameters, binder = _registered[name]
        self._given = [*args, *kwargs.values()]
        self._dynamic = [k for k, kind in enumerate(self._given) if isinstance(kind, types.Type)]
        bound = parameters.bind(*args, **kwargs)
        bound.apply_defaults()
        self._arguments, self._binding = bound.arguments, binder(**bound.arguments)
        numbered = {key: k for k, key in enumerate(kwargs, len(args))}
        self._places = parameters.bind(*range(len(args)), **numbered).arguments
        self._out = None if self._binding.standalone else self._arguments.get("out")
        if self._out is not None:
            _require_out(self._out, self._binding.result)
        self._returns = self._binding.result if self._out is None else types.none
        self._restorers = [restorer(self._given[place]) for place in self._dynamic]
        self._conform = conformer(self._returns, name)

    def __reduce__(self) -> Any:
        return Site, self._recipe

    @property
    def result(self) -> Any:
        return self._binding.result if self._out is None else self._out

    def __call__(self, *values: Any) -> Any:
        given, (_, args, kwargs) = self._given.copy(), self._recipe
        for place, restore, value in zip(self._dynamic, self._restorers, values, strict=True):
            given[place] = restore(value) if restore else value
        if self._binding.python:
            named = self._arguments | {name: given[k] for name, k in self._places.items()}
            return self._conform(pool.serially(self._binding.python, **named))
        named = dict(zip(kwargs, given[len(args) :], strict=True)) if kwargs else kwargs
        return self._conform(pool.serially(self._operator, *given[: len(args)], **named))

    def _signature(self, kinds: Any) -> Signature:
        return Signature(self._returns, tuple(kinds), None)

    def compile(self) -> CompileResult:
        plain: Any = self._binding.plain
        return machine_code(plain.make(), self._signature(kind for _, kind in plain.operands))

    def emit(
        self, context: BaseContext, builder: ir.IRBuilder, values: tuple[ir.Value, ...]
    ) -> ir.Value:
        kinds = [self._given[place] for place in self._dynamic]

        def body(builder: ir.IRBuilder, own: list[ir.Value]) -> ir.Value:
            if plain := self._binding.plain:
                operands = self._emit_operands(context, builder, plain, own)
                if self._binding.standalone:
                    return pipeline.emit_call(context, builder, self.compile(), operands)
                sources, wanted = zip(*plain.operands, strict=True)
                limits = {sources.index(name): plain.limit for name in plain.sized}
                emit_attempt(context, builder, self, self._signature(wanted), operands, limits)
            boxed = [
                array_type(k, "") if isinstance(k, types.List) else types.unliteral(k)
                for k in kinds
            ]
            casts = [
                emit_as(context, builder, *each) for each in zip(kinds, own, boxed, strict=True)
            ]
            return emit_python_call(context, builder, self, self._signature(boxed), casts)

        dynamic = [values[place] for place in self._dynamic]
        result = emit_function(context, builder, self._signature(kinds), dynamic, body)
        if self._out is None:
            return result
        context.nrt.incref(builder, self._out, out := values[self._places["out"]])
        return out

    def _emit_operands(
        self, context: BaseContext, builder: ir.IRBuilder, plain: Plain, values: list[ir.Value]
    ) -> list[ir.Value]:
        operands = []
        for source, wanted in plain.operands:
            kind = self._arguments[source] if isinstance(source, str) else source
            if isinstance(kind, types.Type):
                value = values[self._dynamic.index(self._places[source])]
            else:
                kind, value = (
                    typeof(kind),
                    context.get_constant_generic(builder, typeof(kind), kind),
                )
            operands.append(emit_as(context, builder, kind, value, wanted))
        return operands


def _require_out(out: Any, result: Any) -> None:
    require_writable(out, "out")
    if not isinstance(result, types.Array) or (out.dtype, out.ndim) != (result.dtype, result.ndim):
        raise TypingError(f"out is {out}; the result is {result}")


def binds(
    operator: Function, handle: Function | None = None, name: str = ""
) -> Callable[[Binder], Binder]:
    """Let compiled code call `operator`. The binder gets each of its parameters by name.

    A face is called through a `handle`, whose parameters are those that compiled code may pass.
    """
    name = name or f"topi.{operator.__name__}"
    parameters = inspect.signature(handle or operator)

    def site_for(kinds: tuple[types.Type, ...], keywords: dict[str, Any]) -> Site:
        try:
            labels = parameters.bind(*kinds, **keywords).arguments
            names = [*labels, *[next(reversed(labels))] * len(kinds)]
            args = tuple(map(constant_or_type, kinds, names))
            return Site(name, args, {key: constant_or_type(k, key) for key, k in keywords.items()})
        except (TypingError, TypeError, ValueError) as error:
            raise TypingError(f"{name} cannot be compiled for this call: {error}") from None

    def signature_for(kinds: tuple[types.Type, ...], keywords: dict[str, Any]) -> Signature:
        # Numba lines arguments up by this, so each call gets one that lists just what it passes.
        names = [*(f"_{k}" for k in range(len(kinds))), *keywords]
        passed = [inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in names]
        signature = Signature(site_for(kinds, keywords).result, (*kinds, *keywords.values()), None)
        return signature.replace(pysig=inspect.Signature(passed))

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: tuple[ir.Value, ...],
    ) -> ir.Value:
        stamp(context)
        pairs = zip(signature.pysig.parameters, signature.args, strict=True)
        keywords = {key: kind for key, kind in pairs if not key.startswith("_")}
        kinds = signature.args[: len(values) - len(keywords)]
        return site_for(kinds, keywords).emit(context, builder, values)

    def register(binder: Binder) -> Binder:
        _registered[name] = operator, parameters, binder
        pipeline.declare(handle or operator, signature_for, emit)
        return binder

    return register
