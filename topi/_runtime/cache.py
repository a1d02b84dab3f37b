"""Numba's kernels in the disk cache.

Numba's own cache ignores edits to helpers and jit options, and its index files race.
"""

import functools
import hashlib
import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config
from numba.core.registry import cpu_target

from . import store
from .internals import optional

_FEATURE = "topi's disk cache"

# Read now, with the code: by the first call an upgrade may have replaced the files. A zipped or
# frozen package has none, so its builds cannot be told apart, and it stays off the disk.
# Plans reach a kernel only as its parameters, which are in its name.
COMPILED = (
    "_args/[!.]*.py",
    "_lang/**/[!.]*.py",
    "_loops/[!.]*.py",
    "_nopython/**/[!.]*.py",
    "_runtime/cache.py",
    "_runtime/compiler.py",
    "_runtime/lean.py",
    "_runtime/pipeline.py",
    "_runtime/shares.py",
    "_runtime/target.py",
)
_SOURCES = store.digests_of(COMPILED)


@functools.cache
def build_digest() -> str:
    """Identify everything that decides a kernel's machine code, apart from its name."""
    toolchain = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    options = (config.BOUNDSCHECK, config.OPT, config.LOOP_VECTORIZE, config.SLP_VECTORIZE)
    cpu = cpu_target.target_context.codegen().magic_tuple()
    return hashlib.sha256(repr((toolchain, options, cpu, _SOURCES)).encode()).hexdigest()[:16]


def folder() -> Path:
    """Where this build's kernels are kept."""
    return store.folder_of(build_digest())


def load(name: str) -> Any:
    """Return the stored kernel, or None if it is missing or damaged."""
    with optional(_FEATURE):
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        if payload := store.read(build_digest(), name):
            rtsys.initialize(cpu_target.target_context)
            return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(payload))
    return None


def save(name: str, compiled: Any) -> None:
    with optional(_FEATURE):
        from numba.core.serialize import dumps

        if _SOURCES:
            store.write(build_digest(), name, dumps(compiled._reduce()))
