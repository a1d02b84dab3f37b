"""Calls inside `@njit` against the same calls from Python on one thread, and a whole PageRank."""

import time

import numba
import numpy as np

import topi
import topi.numpy as tnp

from . import report
from .timing import best_times, duration

LARGE, TINY, TINY_REPEATS = 4_000_000, 48, 1000


def _inputs(size):
    rng = np.random.default_rng(0)
    flat, rows = rng.random(size, np.float32), max(size // 64, 3)
    ids = rng.integers(0, min(size, 1000), size)
    return flat, ids, flat[:1000].copy(), rng.integers(0, rows, rows), size // rows


# Each has the arrays it takes, made from `_inputs`.
# fmt: off
CALLS = {
    "`sum` of short rows": (lambda x: topi.sum(x, 1), lambda x, *_: (x[: len(x) // 3 * 3].reshape(-1, 3),)),
    "`sum` of everything": (lambda x: topi.sum(x), lambda x, *_: (x,)),
    "`argmax` along axis 0": (lambda x: topi.argmax(x, 0), lambda x, i, b, r, w: (x.reshape(-1, w),)),
    "`strided_slice` that reverses channels": (
        lambda x: topi.strided_slice(x, (), (), (1, 1, -1)),
        lambda x, i, *_: (i[: len(i) // 12 * 12].astype(np.uint8).reshape(4, -1, 3),),
    ),
    "`take` of rows": (lambda x, i: topi.take(x, i, 0), lambda x, i, b, r, w: (x.reshape(-1, w), r)),
    "`unique`": (lambda i: topi.unique(i).inverse_indices, lambda x, i, *_: (i,)),
    "`scatter_add`": (lambda b, i, x: topi.scatter_add(b, i, x), lambda x, i, b, *_: (b, i, x)),
    "`add.at`": (lambda b, i, x: tnp.add.at(b, i, x), lambda x, i, b, *_: (b, i, x)),
}
# fmt: on


def _repeated(call):
    @numba.njit
    def repeat(arguments):
        for _ in range(TINY_REPEATS):
            call(*arguments)

    return repeat


def _compare(call, make):
    compiled = numba.njit(call)
    large, tiny, repeat = make(*_inputs(LARGE)), make(*_inputs(TINY)), _repeated(compiled)
    for arguments in (large, tiny):
        assert np.array_equal(compiled(*arguments), call(*arguments))
    repeat(tiny)
    slow = best_times({"python": lambda: call(*large), "njit": lambda: compiled(*large)})
    quick = best_times({"python": lambda: call(*tiny), "njit": lambda: repeat(tiny)})
    each = quick["njit"] / TINY_REPEATS
    return (
        *(duration(slow["njit"]), f"{slow['python'] / slow['njit']:.2f}"),
        *(duration(each), f"{quick['python'] / each:.1f}"),
    )


@numba.njit
def pagerank(sources, targets, pages):
    links = topi.scatter_add(np.zeros(pages), sources, 1.0)
    rank = np.full(pages, 1 / pages)
    for _ in range(10):
        flowing = topi.take(rank / np.maximum(links, 1.0), sources)
        arrived = topi.scatter_add(np.zeros(pages), targets, flowing)
        rank = 0.85 * arrived + (1 - 0.85 * topi.sum(arrived)[()]) / pages
    return rank


@numba.njit
def pagerank_by_hand(sources, targets, pages):
    links = np.zeros(pages)
    for source in sources:
        links[source] += 1.0
    rank = np.full(pages, 1 / pages)
    for _ in range(10):
        share, arrived = rank / np.maximum(links, 1.0), np.zeros(pages)
        for k in range(len(sources)):
            arrived[targets[k]] += share[sources[k]]
        rank = 0.85 * arrived + (1 - 0.85 * arrived.sum()) / pages
    return rank


def _pageranks():
    graph = (*np.random.default_rng(0).integers(0, 200_000, (2, 2_000_000)), 200_000)
    np.testing.assert_allclose(pagerank(*graph), pagerank_by_hand(*graph))
    first = {}
    for function in (pagerank, pagerank_by_hand):  # Again, now that Numba's own parts are ready.
        started = time.perf_counter()
        numba.njit(function.py_func)(*graph)
        first[function] = time.perf_counter() - started
    times = best_times({function: lambda f=function: f(*graph) for function in first})
    ours, theirs = (
        f"{duration(times[function])} (the first time, {duration(first[function])})"
        for function in first
    )
    return f"Ten steps of PageRank over 2M links take {ours} with topi's operators, and {theirs} as hand-written loops."


def main(options):
    topi.set_num_threads(1)
    header = [
        "Call",
        "4M elements",
        "Speed against Python's",
        f"{TINY} elements",
        "Against Python's",
    ]
    rows = [(name, *_compare(*case)) for name, case in CALLS.items()]
    report.publish("njit", f"{report.table(header, rows)}\n\n{_pageranks()}", options.write)
