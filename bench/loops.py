"""Loops over elements under `jit`, beside plain Python and the same source under `numba.njit`."""

import copy
import importlib.util
import sys
import tempfile
import time
import types

import topi

from . import programs, report
from .package_run import same_bits
from .startup import run_python
from .timing import duration, geometric_mean
from .whole_programs import WARMING_SECONDS, best_runs, loaded, seconds_of


def _under_numba(name):
    """Its helpers are decorated too, as Numba requires."""
    import numba

    spec = importlib.util.find_spec(f"bench.programs.{name}")
    scope = vars(module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    scope.update({k: numba.njit(f) for k, f in scope.items() if type(f) is types.FunctionType})
    return scope["run"]


def _first_run(name, who):
    """In a new process with an empty cache. None if Numba refuses the source."""
    with tempfile.TemporaryDirectory() as folder:
        return float(run_python(folder, "-m", __name__, name, who)) or None


def _measured(name):
    plain, inputs = loaded(name)
    firsts = {who: _first_run(name, who) for who in ("jit", "Numba")}
    calls = {"jit": topi.jit(plain), "Python": plain}
    if firsts["Numba"]:
        calls["Numba"] = _under_numba(name)
    deadline = time.perf_counter() + WARMING_SECONDS
    while time.perf_counter() < deadline:
        seconds_of(calls["jit"], inputs)
    assert same_bits(*(calls[who](*copy.deepcopy(inputs)) for who in ("jit", "Python"))), name
    times = best_runs(name, calls, "Python", pause=0)
    leads = [times[who] / times["jit"] if who in times else None for who in ("Python", "Numba")]
    print(name, leads, firsts, file=sys.stderr)
    return times["Python"], *leads, firsts["jit"], firsts["Numba"]


def main(options):
    rows = {name: _measured(name) for name in programs.LOOPS if options.only in name}
    cells = [
        [f"`{name}`", duration(plain), f"**{lead:.1f}**", f"{over:.2f}" if over else "refused"]
        + [f"{first:.2f} s" if first else "" for first in firsts]
        for name, (plain, lead, over, *firsts) in rows.items()
    ]
    _, *columns = ([x for x in column if x] for column in zip(*rows.values(), strict=True))
    means = [f"{geometric_mean(column):.2f}" if column else "" for column in columns]
    cells.append(["Geometric mean", "", *means[:2], *(f"{x} s" for x in means[2:])])
    header = ["Program", "Python", "`jit`'s lead", "Over Numba", "First run", "Numba's"]
    report.publish("loops", report.table(header, cells), options.write)


if __name__ == "__main__":
    name, who = sys.argv[1:]
    run, inputs = loaded(name)
    if who == "jit":
        print(seconds_of(topi.jit(run), inputs))
    else:
        from numba.core.errors import NumbaError, UnsupportedBytecodeError

        try:
            print(seconds_of(_under_numba(name), inputs))
        except (NumbaError, UnsupportedBytecodeError, RecursionError):
            print(0)
