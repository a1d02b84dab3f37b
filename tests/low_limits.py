"""The compilers' private limits, lowered so that small programs reach every part of them."""

import random

import numpy as np

from topi._compiler.frontend import regions
from topi._compiler.passes import reductions, tile
from topi._compiler.passes import schedule as jit_schedule
from topi._compiler.runtime import budget, entry_points, library, plans, reviews, trials
from topi._fuse import bands, itinerary, schedule, tape as trace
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
    (jit_schedule, "STORE_COST", 2),
    (jit_schedule, "MOST_JOINS", 1),
    (jit_schedule, "MOST_ARRAYS", 3),
    (tile, "TILE_WORK", 256),
    (tile, "LEAST_RUN", 1),
    (reductions, "LEAST_SHARED_TERMS", 4),
]
THREADS = [
    (pool, "WORK_PER_THREAD", 256),
    (pool, "THREADED_WORK", 512),
    (plans, "WORK_PER_THREAD", 256),
]

# The time that earlier programs have spent compiling is not held against the next.
PATIENT = [(budget, "FREE_SECONDS", np.inf)]

# What `jit` fuses it keeps, however busy the machine is.
UNRACED = [*PATIENT, (trials, "IS_RACED", False)]

# `jit` fuses every region, at once and for good.
EAGER = [
    *UNRACED,
    (regions, "LEAST_LONE_SIZE", 0),
    (regions, "LEAST_PLAIN_SECONDS", 0),
    (budget, "HOT_SECONDS", 0),
    (entry_points, "MOST_SETBACKS", np.inf),
    (reviews, "FIRST_REVIEW", np.inf),
    (library, "LEAST_SIZE", np.inf),
]


def for_seed(seed):
    some = [limit for limit in PASSES if random.Random(f"{seed}{limit[1]}").random() < 0.5]
    return EAGER + some + THREADS * (seed % 2)
