"""From a Python function to LLVM IR or machine code, and calls of it from compiled code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import compiler, config
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.typing import Signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from .internals import needed_for, optional

Function = Callable[..., Any]
Kinds = tuple[Any, ...]  # Numba types.


def _compile(
    function: Function, kinds: Kinds, result: Any, finished: bool, **options: bool
) -> CompileResult:
    if config.DISABLE_JIT:
        raise RuntimeError("topi cannot run with NUMBA_DISABLE_JIT; topi.reference can")
    typing, context = cpu_target.typing_context, cpu_target.target_context
    flags = compiler.Flags()
    flags.error_model, flags.no_cfunc_wrapper = "numpy", True
    flags.nrt = any(context.data_model_manager[kind].contains_nrt_meminfo() for kind in kinds)
    for name, value in options.items():
        setattr(flags, name, value)
    job: Any = typing, context, function, kinds, result, flags, {}
    with optional("topi's quick compiler"):
        from . import lean

        library = (lean.Finished if finished else lean.Linkable)(
            context.codegen(), function.__qualname__
        )
        library.enable_object_caching()
        return compiler.compile_extra(*job, library, lean.Compiler)
    with needed_for("topi"):
        return compiler.compile_extra(*job)


def compile_finished(
    function: Function, kinds: Kinds, result: Any, for_python: bool
) -> CompileResult:
    """Machine code. With `for_python`, its `entry_point` takes objects and releases the GIL."""
    options = {"release_gil": True, "no_cpython_wrapper": not for_python}
    return _compile(function, kinds, result, True, **options)


def compile_linkable(function: Function, kinds: Kinds, inline: bool) -> CompileResult:
    """LLVM IR, for `emit_call` to link into its caller."""
    options = {"no_compile": True, "no_cpython_wrapper": True, "forceinline": inline}
    return _compile(function, kinds, None, False, **options)


def address_of(compiled: CompileResult) -> int:
    """Where finished code starts, for callers that follow Numba's calling convention."""
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def emit_call(
    context: BaseContext, builder: ir.IRBuilder, compiled: CompileResult, values: list[ir.Value]
) -> ir.Value:
    context.add_linking_libs([compiled.library])
    return context.call_internal(builder, compiled.fndesc, compiled.signature, values)


def declare(function: Function, signature_for: Function, emit: Function) -> None:
    """Let compiled code call `function`, with no wrapper of Numba's compiled in between.

    `signature_for(kinds, keyword_kinds)` types a call, and `emit` is as in an `@intrinsic`.
    """

    class Template(AbstractTemplate):
        key, prefer_literal = function, True

        def generic(self, kinds: Kinds, keywords: Any) -> Signature:
            return signature_for(kinds, dict(keywords))

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(emit)
