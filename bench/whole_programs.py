"""Whole programs under `jit`, beside themselves in plain NumPy and rewrites in JAX."""

import copy
import functools
import importlib
import importlib.util
import sys
import tempfile
import time
import tracemalloc

import numpy as np

import topi

from . import programs, report
from .package_run import same_bits
from .startup import run_python
from .timing import PAUSE, duration, geometric_mean, other_process
from .workloads import check

SETS = {
    "solvers": programs.SOLVERS,
    "all array programs": programs.SOLVERS + programs.OTHER_ARRAY_PROGRAMS,
    "beyond help": programs.BEYOND_HELP,
}
ROUNDS, WARMING_SECONDS = 7, 1.0


@functools.cache
def loaded(name):
    module = importlib.import_module(f"bench.programs.{name}")
    return module.run, module.inputs(np.random.default_rng(0))


def seconds_of(run, inputs):
    """Programs write into their inputs, so each run gets its own."""
    own, started = copy.deepcopy(inputs), time.perf_counter()
    run(*own)
    return time.perf_counter() - started


def _plain_seconds(name):
    return min(seconds_of(*loaded(name)) for _ in range(2))


def best_runs(name, calls, plain, pause):
    """Seconds by contestant, from interleaved rounds. The one named `plain` has its own process."""
    inputs, times = loaded(name)[1], dict.fromkeys(calls, np.inf)
    with other_process() as elsewhere:
        for who in [*calls] * ROUNDS:
            time.sleep(pause)
            if who == plain:
                seconds = elsewhere.submit(_plain_seconds, name).result()
            else:
                seconds = min(seconds_of(calls[who], inputs) for _ in range(2))
            times[who] = min(times[who], seconds)
    return times


def _peak(run, inputs):
    own = copy.deepcopy(inputs)
    tracemalloc.start()
    run(*own)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def rewritten(name, inputs):
    if not importlib.util.find_spec("jax"):
        return None
    import jax

    from .programs import with_jax

    if rewrite := getattr(with_jax, name, None):
        placed = [jax.device_put(x) if isinstance(x, np.ndarray) else x for x in inputs]
        return lambda *_: rewrite(*placed).block_until_ready()


def _first_runs(name):
    """With an empty cache, and then in a second process."""
    with tempfile.TemporaryDirectory() as folder:
        return [float(run_python(folder, "-m", __name__, name)) for _ in range(2)]


def _measured(name):
    plain, inputs = loaded(name)
    calls = {
        "jit": topi.jit(plain),
        "inexact": topi.jit(plain, exact=False),
        "NumPy": plain,
        "JAX": rewritten(name, inputs),
    }
    calls = {who: call for who, call in calls.items() if call}
    expected = plain(*copy.deepcopy(inputs))
    for who, call in calls.items():
        if (who, name) != ("JAX", "mandelbrot"):  # Its grid is rounded otherwise.
            check(call(*copy.deepcopy(inputs)), expected)
    for who in ("jit", "inexact"):
        deadline = time.perf_counter() + WARMING_SECONDS
        while time.perf_counter() < deadline:
            seconds_of(calls[who], inputs)
    assert same_bits(calls["jit"](*copy.deepcopy(inputs)), expected), name
    times = best_runs(name, calls, "NumPy", PAUSE)
    peaks = " / ".join(f"{_peak(calls[who], inputs) / 1e6:.1f}" for who in ("jit", "NumPy"))
    lead, inexact = (times["NumPy"] / times[who] for who in ("jit", "inexact"))
    jax = f"{times['NumPy'] / times['JAX']:.1f}" if "JAX" in times else ""
    print(f"{name}: {lead:.2f}x, inexact {inexact:.2f}x", file=sys.stderr)
    waits = [f"{max(each - times['jit'], 0):.2f} s" for each in _first_runs(name)]
    return lead, [
        f"`{name}`",
        duration(times["NumPy"]),
        f"**{lead:.2f}**",
        jax,
        *waits,
        peaks,
        f"{inexact:.2f}",
    ]


def main(options):
    every = SETS["all array programs"] + SETS["beyond help"]
    rows = {name: _measured(name) for name in every if options.only in name}
    leads = {label: [rows[n][0] for n in names if n in rows] for label, names in SETS.items()}
    inexact = {k: [float(rows[n][1][-1]) for n in names if n in rows] for k, names in SETS.items()}
    summary = [
        [k, *(f"{y:.2f}" for y in (geometric_mean(x), min(x), geometric_mean(inexact[k])))]
        for k, x in leads.items()
        if x
    ]
    header = ["Program", "NumPy", "`jit`'s lead", "JAX's", "First wait", "Second process"]
    details = report.table(
        [*header, "Peak MB, `jit` / NumPy", "`exact=False`"], [row for _, row in rows.values()]
    )
    first, second = ([float(row[k].split()[0]) for _, row in rows.values()] for k in (4, 5))
    waits = f"The longest wait is {max(first):.1f} s, and {max(second):.2f} s in a second process."
    table = report.table(["Programs", "Lead over NumPy", "Least", "With `exact=False`"], summary)
    report.publish("programs", f"{table}\n\n{waits}", options.write, details)
    if options.write:
        leads = {
            name: (lead, f"(JAX {row[3]}x)" * bool(row[3])) for name, (lead, row) in rows.items()
        }
        report.chart("programs.png", leads, "NumPy's time over that under topi.jit")


if __name__ == "__main__":
    run, inputs = loaded(sys.argv[1])
    print(seconds_of(topi.jit(run), inputs))
