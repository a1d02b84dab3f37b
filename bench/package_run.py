"""One package's job in a process of its own, for `packages.py`. It prints its figures as JSON.

python -m bench.package_run NAME plain|first|warm|TIMES
"""

import functools
import json
import statistics
import sys
import time

import numpy as np

from .package_drivers import DRIVERS
from .timing import other_process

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


@functools.cache
def _plain(name):
    return DRIVERS[name](lambda function: function)


def _plain_seconds(name):
    return _seconds(_plain(name))


def _warm(name):
    expected, jitted = _plain(name)(), _with_topi(DRIVERS[name])
    with other_process() as elsewhere:

        def plain_seconds():
            return elsewhere.submit(_plain_seconds, name).result()

        plain_seconds(), plain_seconds()
        is_equal, runs, deadline = True, 0, time.perf_counter() + WARMING_SECONDS
        while runs < 4 or time.perf_counter() < deadline:
            is_equal, runs = is_equal and same_bits(jitted(), expected), runs + 1
        # A shared machine's speed drifts, so each run is compared with its neighbours alone.
        rounds = [
            (plain_seconds(), _seconds(jitted), _seconds(jitted), plain_seconds())
            for _ in range(ROUNDS)
        ]
    lead = statistics.median((a + d) / (b + c) for a, b, c, d in rounds)
    return min(each[0] for each in rounds), lead, is_equal


if __name__ == "__main__":
    name, mode = sys.argv[1:]
    driver, plain = DRIVERS[name], _plain(name)  # This imports the package, which is not timed.
    if mode == "warm":
        print(json.dumps(_warm(name)))
    elif mode.isdecimal():  # As a script, with no decorator.
        for _ in range(int(mode)):
            plain()
    else:
        print(_seconds(lambda: (_with_topi(driver) if mode == "first" else driver(lambda f: f))()))
