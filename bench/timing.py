"""Timing on a noisy machine: the best of interleaved rounds, with a pause between contestants."""

import concurrent.futures
import math
import multiprocessing
import time
import timeit

# Long enough for another library's spinning threads to go to sleep.
PAUSE = 0.05


def _best_in(call, seconds):
    """By the clock: the call after a pause is cold, and says little of how many more will fit."""
    timer, deadline = timeit.Timer(call), time.perf_counter() + seconds
    best = timer.timeit(1)
    while time.perf_counter() < deadline:
        number = max(1, int(2e-4 / best))
        best = min(best, timer.timeit(number) / number)
    return best


def best_times(calls, rounds=7, seconds=0.05, pause=PAUSE):
    """Seconds per call, by name. After two rounds, those far behind everyone are not rerun."""
    best = dict.fromkeys(calls, math.inf)
    for finished in range(rounds):
        second = sorted(best.values())[:2][-1]
        for name, call in calls.items():
            if finished < 2 or best[name] < 3 * second:
                time.sleep(pause)
                best[name] = min(best[name], _best_in(call, seconds))
    return best


def geometric_mean(ratios):
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def duration(seconds):
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def other_process():
    """For plain runs. Here, `jit` may have adopted their functions, or be reusing their memory."""
    return concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
