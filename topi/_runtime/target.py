"""The CPU that code is compiled for. Numba's settings choose it, but this does not import Numba."""

import functools
import os
import sys
from typing import NamedTuple

import llvmlite.binding as llvm

# 64-bit ARM always has fused multiply-adds and float16 conversions, so no feature names them.
_ON_EVERY_ARM = "fma", "f16c"


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str  # As LLVM lists them: "+avx2,-avx512f".

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))


@functools.cache
def _from_settings() -> Target:
    cpu = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES", "" if cpu.lower() == "generic" else None)
    if features is None:
        found = llvm.get_host_cpu_features()
        if os.environ.get("NUMBA_ENABLE_AVX") == "0":
            found.update({name: False for name in found if name.startswith("avx")})
        features = found.flatten()
    return Target(llvm.get_process_triple(), cpu, features)


@functools.cache
def _from_numba() -> Target:
    cpu_target = sys.modules["numba.core.registry"].cpu_target
    return Target(*cpu_target.target_context.codegen().magic_tuple())


def target() -> Target:
    """Numba has the last word once it is loaded, since it also reads a file of settings."""
    return _from_numba() if "numba.core.registry" in sys.modules else _from_settings()


def has_feature(name: str) -> bool:
    """Whether code is compiled for a CPU that has it. The names are x86's."""
    return name in _ON_EVERY_ARM if target().is_arm else f"+{name}," in target().features + ","


def vector_bytes() -> int:
    """The width of the CPU's vectors. LLVM splits a vector that is too wide."""
    return 64 if has_feature("avx512bw") else 32
