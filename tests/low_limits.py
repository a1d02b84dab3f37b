"""The compiler's private limits, lowered so that small programs reach every part of them."""

import random

import numpy as np

from topi._compiler.frontend import regions
from topi._compiler.passes import nest, pipeline, reductions, repeats, schedule, sums, tile
from topi._compiler.runtime import (
    budget,
    entry_points,
    heads,
    library,
    plans,
    queues,
    reviews,
    trials,
    wavefronts,
)
from topi._fuse import tape
from topi._runtime import pool

# Each is a module, a limit, and a value that small programs lie on both sides of.
PASSES = [
    (pipeline, "MOST_EXPANDED_BYTES", 256),
    (tape, "COPIED_SIZE", 20),
    (tape, "MOST_REAL_VIEWS", 2),
    (schedule, "STORE_COST", 2),
    (schedule, "MOST_JOINS", 1),
    (schedule, "MOST_ARRAYS", 3),
    (tile, "TILE_WORK", 256),
    (tile, "LEAST_RUN", 1),
    (repeats, "LEAST_SIZE", 30),
    (repeats, "REPEATED_LENGTH", 50),
    (nest, "_LEAST_CROSSED_SIZE", 30),
    (nest, "_CROSSED_RUN", 4),
    (sums, "LEAST_SHARED_TERMS", 4),
    (reductions, "RUN_TERMS", 32),
    (reductions, "STRIDED_RUN_TERMS", 32),
    (reductions, "TILE_ROWS", 2),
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

# As statements for another process. No race means no savings, so a review would undo it all.
UNRACED_SOURCE = """
from topi._compiler.runtime import budget, reviews, sampler, trials
budget.FREE_SECONDS = reviews.FIRST_REVIEW = float("inf")
trials.IS_RACED = False
sampler._is_vague = lambda *_: False  # On a busy machine, every sample is late.
"""

# `jit` compiles every loop, at once and for good.
EAGER_LOOPS = [*PATIENT, (heads, "HOT_SECONDS", 0), (heads, "LEAST_WORK", 0)]

# `jit` fuses every region, at once and for good.
EAGER = [
    *UNRACED,
    (regions, "LEAST_LONE_SIZE", 0),
    (regions, "LEAST_PLAIN_SECONDS", 0),
    (budget, "HOT_SECONDS", 0),
    (entry_points, "MOST_SETBACKS", np.inf),
    (reviews, "FIRST_REVIEW", np.inf),
    (library, "LEAST_SIZE", np.inf),
    (heads, "HOT_SECONDS", np.inf),  # A compiled loop would take its small arrays first.
]


def for_seed(seed):
    some = [limit for limit in PASSES if random.Random(f"{seed}{limit[1]}").random() < 0.5]
    return EAGER + some + THREADS * (seed % 2)


def tiled(seed):
    """A time loop's turns are tiled together, on any grid."""
    return [
        (regions, "LEAST_QUEUED_BYTES", 0),
        (plans, "MOST_QUEUED_WORK_PER_BYTE", np.inf),
        (tile, "TILE_WORK", 256),
        (queues, "TURNS_PER_THREAD", 2 + seed % 3),
        (wavefronts, "MOST_WAITING_SHARE", np.inf),
        (trials, "MOST_FAILURES", np.inf),
    ]
