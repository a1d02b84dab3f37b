"""How the workloads would scale on more cores than the machine has, and what threads cost."""

import heapq
import sys
import time
from unittest import mock

import topi
from topi._runtime import pool

from . import report
from .peers import prepare
from .timing import duration, geometric_mean
from .workloads import WORKLOADS, Inputs

CORES, MANY_THREADS, REPEATS = (4, 16), 64, 8
FAMILIES = {"scatter and unique": ("scatter", "unique")}
FAMILIES |= {group: (group,) for group in ("order", "group", "window", "conv", "image")}
FIXED_ORDER = "scatter_add, 10M into 1,000 bins"


class Model:
    """Runs each batch of tasks in turn, and counts the time that idle cores would have saved."""

    def __init__(self):
        self.saved = 0.0

    def run(self, loop, tasks, threads):
        results, finishes = [], [0.0] * threads
        for task in tasks:
            started = time.perf_counter()
            results.append(pool.serially(loop, *task))
            took = time.perf_counter() - started
            heapq.heapreplace(finishes, finishes[0] + took)
            self.saved += took
        self.saved -= max(finishes)
        return results


def _settle(call, threads):
    """A new number of threads drops every plan. Time a call that has its own, as elsewhere."""
    topi.set_num_threads(threads)
    call()


def modelled(call, cores):
    _settle(call, cores)
    model = Model()
    with mock.patch.object(pool, "_run_together", model.run):
        started = time.perf_counter()
        call()
        return time.perf_counter() - started - model.saved


def cpu_time(call, threads):
    _settle(call, threads)
    started = time.process_time()
    call()
    return time.process_time() - started


def _measure(workload):
    """The time on one core, the speed-up on each of `CORES`, and the CPU time of many threads."""
    call = prepare("topi", workload, workload.make(Inputs()))
    trials = [(modelled, n) for n in (1, *CORES)] + [(cpu_time, n) for n in (1, MANY_THREADS)]
    rounds = [[measure(call, n) for measure, n in trials] for _ in range(REPEATS)]
    alone, *shared, cpu_alone, cpu_shared = map(min, zip(*rounds, strict=True))
    return alone, *(alone / each for each in shared), cpu_shared / cpu_alone


def main(options):
    rows, means = [], []
    for family, groups in FAMILIES.items():
        gains = []
        for workload in WORKLOADS:
            if workload.group in groups and options.only in f"{workload.group} {workload.name}":
                alone, *ratios = _measure(workload)
                rows.append([f"`{workload.name}`", duration(alone), *(f"{r:.1f}" for r in ratios)])
                print(*rows[-1], file=sys.stderr)
                gains += [ratios[-2]] * (workload.name != FIXED_ORDER)
        if gains:
            means.append([family, f"{geometric_mean(gains):.1f}", f"{min(gains):.1f}"])
    header = ["Workload", "One core", *(f"Model, {n} cores" for n in CORES)]
    table = report.table([*header, f"CPU time, {MANY_THREADS} threads over one"], rows)
    summary = report.table(["Family", f"Gain on {CORES[-1]} cores, geometric mean", "Least"], means)
    report.publish("cores", summary, options.write, table)
