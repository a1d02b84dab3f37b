"""The CPU that code is compiled and tuned for: its features, its vectors and its caches.

Numba's settings choose the features, but this does not import Numba. No choice in topi goes by a
CPU's model. It goes by what is here, or by a measurement.
"""

import contextlib
import functools
import os
import sys
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm

# 64-bit ARM always has fused multiply-adds and float16 conversions, so no feature names them.
_ON_EVERY_ARM = "fma", "f16c"


LINE_BYTES = 64

# For each level: the size to assume where the system does not say, and the least and most to
# believe. A vast last cache is shared with many other cores, and often with other machines' guests.
_CACHE_SIZES = {2: (1 << 20, 1 << 19, 1 << 21), 3: (1 << 25, 1 << 23, 1 << 25)}
CACHE_FOLDER = Path("/sys/devices/system/cpu/cpu0/cache")


@functools.cache
def cache_bytes(level: int) -> int:
    size, least, most = _CACHE_SIZES[level]
    with contextlib.suppress(OSError, ValueError):
        for each in CACHE_FOLDER.glob("index*"):
            if int((each / "level").read_text()) == level:
                size = 1024 * int((each / "size").read_text().strip().removesuffix("K"))
    return min(max(size, least), most)


class Target(NamedTuple):
    """Its fields decide machine code. The sizes of its caches only decide speed."""

    triple: str
    cpu: str
    features: str  # As LLVM lists them: "+avx2,-avx512f".

    @property
    def core_cache_bytes(self) -> int:
        return cache_bytes(2)

    @property
    def shared_cache_bytes(self) -> int:
        return cache_bytes(3)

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
