"""`python -m topi info` and `python -m topi warm`."""

import argparse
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m topi")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="print versions, CPU features, threads and the cache folder")
    warming = commands.add_parser("warm", help="compile the common kernels into the cache")
    warming.add_argument(
        "--dtype",
        nargs="+",
        choices=_warm.DTYPES,
        default=["float32", "float64", "int64", "uint8"],
        metavar="NAME",
        help="the dtypes to compile for (default: float32 float64 int64 uint8)",
    )
    options = parser.parse_args()
    try:
        get_num_threads()
    except ValueError as error:
        sys.exit(str(error))
    if options.command == "info":
        info()
    else:
        warm(options.dtype)


if __name__ == "__main__":
    main()
