"""Numba's compiler, cut down to what topi's loops need. This file leans on Numba's internals.

Numba optimises every function three times and turns it into machine code, then does all of that
again inside each caller. Here a function that is only linked into others is left as it was
lowered, and a finished kernel is optimised once (`python -m bench startup`).
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import compiler, config, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Function = Callable[..., Any]
Kinds = tuple[Any, ...]  # Numba types.

# No closures, `with` blocks, array expressions or `literal_unroll`. Branches on constants are
# pruned, so that code for other specialisations need not type.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _LeanCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = PassManager("topi")
        for step in _PASSES:
            # Legalising adds a `del` for each variable, which only frees arrays.
            if self.state.flags.nrt or step is not typed_passes.IRLegalization:
                manager.add_pass(step)
        manager.finalize()
        return [manager]


class _Finished(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        manager = self._codegen._module_pass_manager()
        # Before Numba 0.62, a pass manager came without a builder.
        manager, *builder = manager if isinstance(manager, tuple) else (manager,)
        manager.run(self._final_module, *builder)


class _Linkable(_Finished):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _compile(
    function: Function, kinds: Kinds, result: Any, library_class: Any, **options: bool
) -> Any:
    if config.DISABLE_JIT:
        raise RuntimeError("topi cannot run with NUMBA_DISABLE_JIT; topi.reference can")
    typing, target = cpu_target.typing_context, cpu_target.target_context
    flags = compiler.Flags()
    flags.error_model, flags.no_cfunc_wrapper = "numpy", True
    flags.nrt = any(target.data_model_manager[kind].contains_nrt_meminfo() for kind in kinds)
    for name, value in options.items():
        setattr(flags, name, value)
    library = library_class(target.codegen(), function.__qualname__)
    library.enable_object_caching()
    return compiler.compile_extra(
        typing, target, function, kinds, result, flags, {}, library, _LeanCompiler
    )


def compile_finished(function: Function, kinds: Kinds, result: Any, for_python: bool) -> Any:
    """Machine code. With `for_python`, its `entry_point` takes objects and releases the GIL."""
    options = {"release_gil": True, "no_cpython_wrapper": not for_python}
    return _compile(function, kinds, result, _Finished, **options)


def compile_linkable(function: Function, kinds: Kinds, inline: bool) -> Any:
    """LLVM IR, for `emit_call` to link into its caller."""
    options = {"no_compile": True, "no_cpython_wrapper": True, "forceinline": inline}
    return _compile(function, kinds, None, _Linkable, **options)


def address_of(compiled: Any) -> int:
    """Where finished code starts, for callers that follow Numba's calling convention."""
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def emit_call(context: Any, builder: Any, compiled: Any, values: Any) -> Any:
    context.add_linking_libs([compiled.library])
    return context.call_internal(builder, compiled.fndesc, compiled.signature, values)


def declare(function: Function, signature_for: Function, emit: Function) -> None:
    """Let compiled code call `function`, with no wrapper of Numba's compiled in between.

    `signature_for(kinds, keyword_kinds)` types a call, and `emit` is as in an `@intrinsic`.
    """

    class Template(AbstractTemplate):
        key, prefer_literal = function, True

        def generic(self, kinds: Kinds, keywords: Any) -> Any:
            return signature_for(kinds, dict(keywords))

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(emit)
