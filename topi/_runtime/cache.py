"""Compiled kernels on disk: one checksummed file per kernel, in one folder per build.

Numba's own cache ignores edits to helpers and jit options, and its index files race.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config
from numba.core.registry import cpu_target

from . import cache_limit
from .internals import optional

_FEATURE = "topi's disk cache"

_CHECKSUM_BYTES = hashlib.sha256().digest_size

# Trimming lists every file, so a process does it at its first save, and then once in this many.
_SAVES_BETWEEN_TRIMS, _saves = 50, itertools.count()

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
    "_runtime/helpers.py",
    "_runtime/lean.py",
    "_runtime/pipeline.py",
)
_SOURCES = [
    hashlib.sha256(source.read_bytes()).digest()
    for pattern in COMPILED
    for source in sorted(Path(__file__).parent.parent.glob(pattern))
]


@functools.cache
def build_digest() -> str:
    """Identify everything that decides a kernel's machine code, apart from its name."""
    toolchain = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    options = (config.BOUNDSCHECK, config.OPT, config.LOOP_VECTORIZE, config.SLP_VECTORIZE)
    cpu = cpu_target.target_context.codegen().magic_tuple()
    return hashlib.sha256(repr((toolchain, options, cpu, _SOURCES)).encode()).hexdigest()[:16]


def folder() -> Path:
    """Where this build's kernels are kept."""
    root = os.environ.get("TOPI_CACHE_DIR")
    if not root and config.CACHE_DIR:
        root = os.path.join(config.CACHE_DIR, "topi")
    if not root:
        from numba.misc.appdirs import user_cache_dir

        root = user_cache_dir("topi", False)
    return Path(root, build_digest())


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(f"{build_digest()}/{name}".encode() + payload).digest()


def load(name: str) -> Any:
    """Return the stored kernel, or None if it is missing or damaged."""
    with optional(_FEATURE), contextlib.suppress(OSError):
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        stored = (folder() / name).read_bytes()
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == _checksum(name, payload):
            cache_limit.mark_used(folder() / name)
            rtsys.initialize(cpu_target.target_context)
            return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(payload))
    return None


def save(name: str, compiled: Any) -> None:
    """Store a kernel if the disk allows it. Readers never see half a file."""
    if not _SOURCES:
        return
    with optional(_FEATURE), contextlib.suppress(OSError):
        from numba.core.serialize import dumps

        payload, draft = dumps(compiled._reduce()), folder() / f"{uuid.uuid4().hex}.tmp"
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(_checksum(name, payload) + payload)
            draft.replace(folder() / name)
        finally:
            draft.unlink(missing_ok=True)
        if next(_saves) % _SAVES_BETWEEN_TRIMS == 0:
            cache_limit.trim(folder())
