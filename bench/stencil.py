"""A five-point stencil on a grid far beyond the cache, under `jit` and rewritten for JAX."""

import time

import numpy as np

import topi

from . import report
from .package_run import same_bits
from .programs import heat_2d
from .timing import PAUSE, duration
from .whole_programs import rewritten, seconds_of

SIDES, STEPS, ROUNDS = (2501, 4000), 100, 4


def _row(side):
    inputs = *np.random.default_rng(0).random((2, side, side)), STEPS
    started, expected = time.perf_counter(), heat_2d.run(*(x.copy() for x in inputs[:2]), STEPS)
    plain = time.perf_counter() - started
    calls = {"jit": topi.jit(heat_2d.run), "JAX": rewritten("heat_2d", inputs)}
    assert same_bits(calls["jit"](*(x.copy() for x in inputs[:2]), STEPS), expected)
    times = dict.fromkeys(calls, np.inf)
    for who in [who for who in calls if calls[who]] * ROUNDS:
        time.sleep(PAUSE)
        times[who] = min(times[who], seconds_of(calls[who], inputs))
    leads = [f"{seconds / times['jit']:.1f}" for seconds in (plain, times["JAX"])]
    return [f"{side}×{side}", duration(times["jit"]), leads[0], leads[1] if calls["JAX"] else ""]


def main(options):
    table = report.table(["Grid", "`jit`", "Lead over NumPy", "Over JAX"], map(_row, SIDES))
    report.publish("stencil", table, options.write)
