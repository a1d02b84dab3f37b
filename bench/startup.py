"""Start-up with a warm cache, against bare Numba; and first calls with a cold one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from . import first_calls, report
from .peers import prepare
from .timing import best_times, duration
from .workloads import WORKLOADS, Inputs

SCRIPTS = {
    "topi": "import numpy as np, topi\ntopi.scatter_add(np.zeros(3), np.arange(3), np.ones(3))\n",
    "numba": "import numba\n\n@numba.njit(cache=True)\ndef one(x):\n    return x + 1\n\none(1)\n",
}


def run_python(folder, *arguments):
    root = str(Path(__file__).parent.parent)
    environment = {
        **os.environ,
        "TOPI_CACHE_DIR": folder,
        "NUMBA_CACHE_DIR": folder,
        "PYTHONPATH": root,
        "PYTHONDONTWRITEBYTECODE": "",  # An installed package has its bytecode.
    }
    return subprocess.run(
        [sys.executable, *arguments], env=environment, check=True, capture_output=True
    ).stdout


def _programs():
    """Each program's first run with an empty cache, and in a second process; the best of three."""

    def runs(program):
        with tempfile.TemporaryDirectory() as folder:
            return [
                float(run_python(folder, first_calls.__file__, program.__name__)) for _ in range(2)
            ]

    def best(program):
        return np.min([runs(program) for _ in range(3)], axis=0)

    unit, _ = best(first_calls.plain_loop)
    times = {label: best(program) for label, program in first_calls.PROGRAMS.items()}
    rows = [
        (label, duration(cold), f"{cold / unit:.1f}", duration(warm))
        for label, (cold, warm) in times.items()
    ]
    return (
        f"A unit is the first call of a plain two-loop `@njit` function in a new process: "
        f"{duration(unit)}.\n\n"
        + report.table(["Program", "Empty cache", "In units", "Second process"], rows)
    )


def main(options):
    with tempfile.TemporaryDirectory() as folder:
        calls = {}
        for name, source in SCRIPTS.items():
            script = Path(folder, f"use_{name}.py")
            script.write_text(source)
            calls[name] = lambda script=script: run_python(folder, script)
            calls[name]()
        warm = best_times(calls)
    cold = {}
    for k, workload in enumerate(WORKLOADS):
        with tempfile.TemporaryDirectory() as folder:
            cold[workload.name] = float(run_python(folder, "-m", __name__, str(k)))
        print(f"{workload.name}: {duration(cold[workload.name])}", file=sys.stderr)
    ranked = sorted(cold, key=cold.get)
    text = (
        f"With a warm cache, a script that imports topi and makes one call takes "
        f"{duration(warm['topi'])}: {warm['topi'] / warm['numba']:.2f}x one that imports Numba and "
        f"calls a cached one-line kernel ({duration(warm['numba'])}).\n\n"
        f"With an empty cache and a new process for each workload, the median first call takes "
        f"{duration(cold[ranked[len(ranked) // 2]])}, and the slowest {duration(cold[ranked[-1]])} "
        f"(`{ranked[-1]}`).\n\n{_programs()}"
    )
    report.publish("startup", text, options.write)


if __name__ == "__main__":
    chosen = WORKLOADS[int(sys.argv[1])]
    call = prepare("topi", chosen, chosen.make(Inputs()))
    started = time.perf_counter()
    call()
    print(time.perf_counter() - started)
