"""`python -m topi info` and `python -m topi warm`."""

import platform
import sys
import time

import llvmlite
import numba
import numpy as np
from numba.core.registry import cpu_target

from . import __version__, _warm, get_num_threads
from ._runtime import cache

_NOTABLE_FEATURES = ("sse4.2", "avx", "avx2", "fma", "f16c", "avx512f", "neon", "sve")


def _stored_kernels() -> int:
    return len(list(cache.folder().glob("*_*")))


def info() -> None:
    _, cpu, features = cpu_target.target_context.codegen().magic_tuple()
    present = [name for name in _NOTABLE_FEATURES if f"+{name}" in features.split(",")]
    facts = {
        "topi": __version__,
        "python": platform.python_version(),
        **{module.__name__: module.__version__ for module in (np, numba, llvmlite)},
        "cpu": cpu,
        "features": " ".join(present) or "baseline",
        "threads": get_num_threads(),
        "cache": f"{cache.folder()} ({_stored_kernels()} kernels)",
    }
    for name, value in facts.items():
        print(f"{name:9}{value}")


def warm(dtypes: list[str]) -> None:
    steps, started = [step for dtype in dtypes for step in _warm.steps(dtype)], time.monotonic()
    for done, (label, step) in enumerate(steps, 1):
        print(f"[{done}/{len(steps)}, {time.monotonic() - started:.0f} s] {label}", flush=True)
        step()
    if not _stored_kernels():
        sys.exit(
            f"Nothing could be saved in {cache.folder()}; set TOPI_CACHE_DIR to a writable folder."
        )
    print(f"{_stored_kernels()} kernels in {cache.folder()} ({time.monotonic() - started:.0f} s)")
