"""Numba's compiler, cut down to what topi's loops need. This file leans on Numba's internals.

Numba optimises every function three times and turns it into machine code, then does all of that
again inside each caller. Here a function that is only linked into others is left as it was
lowered, and a finished kernel is optimised once (`python -m bench startup`).
"""

from typing import Any

import llvmlite.binding
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager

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


class Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = PassManager("topi")
        for step in _PASSES:
            # Legalising adds a `del` for each variable, which only frees arrays.
            if self.state.flags.nrt or step is not typed_passes.IRLegalization:
                manager.add_pass(step)
        manager.finalize()
        return [manager]


class Finished(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        # With AVX-512, LLVM serves strides by gather instructions, at up to five times the time of
        # plain loads (`python -m bench sweep`). It can be told not to from version 17.
        features = self._codegen._tm_features
        if "+avx512f" in features and llvmlite.binding.llvm_version_info >= (17,):
            tuned = f'"target-features"="{features},+prefer-no-gather,+prefer-no-scatter"'
            for function in module.functions:
                if function.blocks:
                    set.add(function.attributes, tuned)  # Its own `add` knows no such attribute.
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        manager = self._codegen._module_pass_manager()
        # Before Numba 0.62, a pass manager came without a builder.
        manager, *builder = manager if isinstance(manager, tuple) else (manager,)
        manager.run(self._final_module, *builder)


class Linkable(Finished):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
