"""topi.dask beside dask.array, and on more input than its workers can hold."""

import resource
import sys
import time

import dask
import dask.array as da
import flox
import numpy as np
from distributed import Client, LocalCluster

import topi.dask

from . import report
from .timing import best_times, duration
from .workloads import check

WORKER_BYTES = 500_000_000
CHUNK = 2_000_000


def _race(name, ours, theirs):
    check(dask.compute(*ours()), dask.compute(*theirs()))
    times = best_times({0: lambda: dask.compute(*ours()), 1: lambda: dask.compute(*theirs())}, 5)
    return [name, duration(times[0]), duration(times[1]), f"{times[1] / times[0]:.1f}"]


def _races():
    rng = np.random.default_rng(0)
    ids = da.from_array(rng.integers(0, 10_000, 4_000_000), 500_000)
    yield _race(
        "`unique` with counts: 4M integers, 10k distinct, 8 chunks",
        lambda: topi.dask.unique(ids, return_counts=True),
        lambda: da.unique(ids, return_counts=True),
    )
    bins = da.from_array(rng.integers(0, 10_000, 20_000_000), CHUNK)
    weights = da.from_array(rng.random(20_000_000), CHUNK)
    yield _race(
        "scatter-add, against `bincount` with weights: 20M into 10k bins, 10 chunks",
        lambda: [topi.dask.scatter_nd(np.zeros(10_000), bins[None], weights, "add")],
        lambda: [da.bincount(bins, weights, minlength=10_000)],
    )
    series = da.from_array(rng.standard_normal((1460, 90, 180), np.float32), (146, 90, 180))
    for name, data, labels, groups in [
        ("10k groups of 20M", weights, bins, 10_000),
        ("12 months of 1460x90x180", series, np.arange(1460) // 30 % 12, 12),
    ]:
        yield _race(
            f"`group_reduce`, against flox: the std of {name}, 10 chunks",
            *_deviations(data, labels, groups),
        )


def _deviations(data, labels, groups):
    def with_flox():
        found, _ = flox.groupby_reduce(
            data.T, labels, func="std", expected_groups=np.arange(groups)
        )
        return [found.T]

    return lambda: [topi.dask.group_reduce(data, labels, "std", num_groups=groups)], with_flox


def _peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


COUNTERS = {
    "unique": lambda ids: topi.dask.unique(ids, return_counts=True)[1],
    "group_reduce": lambda ids: topi.dask.group_reduce(
        ids, ids, ("count", "std"), num_groups=100_000
    )[0],
}


def _beyond_memory(name, count):
    def counted(count):
        ids = da.random.default_rng(0).integers(0, 100_000, count, chunks=CHUNK)
        return COUNTERS[name](ids).compute().sum()

    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(memory_limit=WORKER_BYTES, **local) as cluster, Client(cluster) as client:
        counted(4 * CHUNK)
        started = time.perf_counter()
        assert counted(count) == count
        seconds, peak = time.perf_counter() - started, max(client.run(_peak_bytes).values())
    return [
        f"`{name}`",
        f"{8 * count / 1e9:.0f} GB",
        f"{8 * count / (2 * WORKER_BYTES):.0f}x",
        duration(seconds),
        f"{peak / 1e6:.0f} MB",
    ]


def main(options):
    # First, because a child inherits its parent's peak memory.
    sizes = [_beyond_memory(name, count) for name in COUNTERS for count in (5 * 10**8, 2 * 10**9)]
    parts = [
        report.table(
            [
                "Threaded scheduler, graph building included",
                "topi.dask",
                "dask.array or flox",
                "Lead",
            ],
            _races(),
        ),
        "Counts of generated int64 ids (100k distinct), on two 500 MB workers:",
        report.table(
            ["Operator", "Input", "Of the workers' memory", "Time", "Peak of a worker"], sizes
        ),
    ]
    report.publish("cluster", "\n\n".join(parts), options.write)
