"""The compiler's private limits, lowered so that small programs reach every part of it."""

import random

import numpy as np

from topi._graph import bands, itinerary, schedule, trace
from topi._jit import sites, visits
from topi._jit.evaluation import estimate
from topi._runtime import pool

# Each is a module, a limit, and a value that small programs lie on both sides of.
PASSES = [
    (bands, "STRIP_BYTES", 1024),
    (bands, "_LEAST_TERMS", 2),
    (schedule, "_STORE_COST", 2),
    (schedule, "_MOST_JOINS", 2),
    (schedule, "_MOST_ARRAYS", 6),
    (itinerary, "MOST_EXPANDED_BYTES", 256),
    (trace, "COPIED_SIZE", 20),
]
THREADS = [(pool, "WORK_PER_THREAD", 256), (pool, "THREADED_WORK", 512)]

# `jit` fuses every stretch, and at once.
EAGER = [
    (estimate, "LEAST_SIZE", 2),
    (estimate, "LEAST_SAVING", -np.inf),
    (sites, "HOT", -np.inf),
    (visits, "LEAST_ACCELERATED", 0),
]


def for_seed(seed):
    some = [limit for limit in PASSES if random.Random(f"{seed}{limit[1]}").random() < 0.5]
    return EAGER + some + THREADS * (seed % 2)
