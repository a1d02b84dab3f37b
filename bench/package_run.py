"""One package's job in a process of its own, for `packages.py`. It prints its figures as JSON.

python -m bench.package_run NAME plain|first|warm
"""

import json
import statistics
import sys
import time

import numpy as np

from .package_drivers import DRIVERS

WARMING_SECONDS, ROUNDS = 2.0, 12


def same_bits(a, b):
    """But for a NaN's sign and payload."""
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(same_bits, a, b))
    if a is None or b is None:
        return a is b
    a, b = np.asarray(a), np.asarray(b)
    a, b = (np.where(x == x, x, np.nan) if x.dtype.kind in "fc" else x for x in (a, b))
    return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())


def _seconds(run):
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def _with_topi(driver):
    import topi

    return driver(topi.jit)


def _warm(driver, plain):
    jitted, deadline = _with_topi(driver), time.perf_counter() + WARMING_SECONDS
    expected, is_equal, runs = plain(), True, 0
    while runs < 4 or time.perf_counter() < deadline:
        is_equal, runs = is_equal and same_bits(jitted(), expected), runs + 1
    # A shared machine's speed drifts, so each run is compared with its neighbours alone.
    rounds = [list(map(_seconds, (plain, jitted, jitted, plain))) for _ in range(ROUNDS)]
    lead = statistics.median((a + d) / (b + c) for a, b, c, d in rounds)
    return min(each[0] for each in rounds), lead, is_equal


if __name__ == "__main__":
    driver, mode = DRIVERS[sys.argv[1]], sys.argv[2]
    plain = driver(lambda function: function)  # This imports the package, which is not timed.
    if mode == "warm":
        print(json.dumps(_warm(driver, plain)))
    else:
        print(_seconds(lambda: (_with_topi(driver) if mode == "first" else driver(lambda f: f))()))
