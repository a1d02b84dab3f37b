"""Peak memory beyond the inputs, and time and memory per element at ten times the size."""

import sys
import tracemalloc
from functools import partial

import numpy as np

import topi
import topi.numpy

from . import report
from .timing import best_times

SIZES = (2_000_000, 20_000_000)
RNG = np.random.default_rng(0)


def _floats(*shape):
    return RNG.random(shape, np.float32)


def _in_place(n, dtype, reduction):
    data, indices = np.ones(n, dtype), RNG.integers(0, n, 1000)
    return partial(
        topi.scatter_elements, data, indices, np.ones(1000, dtype), 0, reduction, out=data
    ), None


def _unique(keys, **flags):
    return partial(topi.numpy.unique, keys, **flags), partial(np.unique, keys, **flags)


def _open_mesh(n):
    side = int(n**0.5)
    mesh = np.ix_(*[RNG.integers(0, 100, side)] * 2)
    return partial(topi.numpy.add.at, np.zeros((100, 100)), mesh, 1.0), None


def _narrow_values(n):
    values = np.broadcast_to(np.float32(1), n)
    return partial(topi.numpy.add.at, np.zeros(99), np.broadcast_to(7, n), values), None


# Each makes topi's call, and NumPy's if their memory is to be compared.
CASES = {
    "sum of a strided view": lambda n: (
        partial(topi.sum, _floats(n // 1000, 2000)[::-1, ::2], 0),
        None,
    ),
    "max of a broadcast view": lambda n: (
        partial(topi.max, np.broadcast_to(_floats(1000), (n // 1000, 1000))),
        None,
    ),
    "broadcast_reduce of an outer product": lambda n: (
        partial(topi.broadcast_reduce, "multiply", _floats(n // 1000, 1), _floats(1000)),
        None,
    ),
    "1,000 adds, out=data": lambda n: _in_place(n, "f4", "add"),
    "1,000 float16 means, out=data": lambda n: _in_place(n, "f2", "mean"),
    "1,000 adds, out=data, big-endian": lambda n: _in_place(n, ">f4", "add"),
    "add.at through ix_": _open_mesh,
    "add.at of broadcast float32 into float64": _narrow_values,
    "multiply(x, 1.0, out=x)": lambda n: (
        partial(topi.multiply, x := _floats(n), 1.0, out=x),
        None,
    ),
    "take of 10 rows, big-endian": lambda n: (
        partial(topi.take, _floats(n // 100, 100).astype(">f4"), range(10), 0),
        None,
    ),
    "take of 50 elements, Fortran order": lambda n: (
        partial(topi.take, _floats(n // 100, 100).T, range(50)),
        None,
    ),
    "scatter_add into as many bins": lambda n: (
        partial(topi.scatter_add, _floats(n), RNG.integers(0, n, n), _floats(n)),
        None,
    ),
    "strided_slice": lambda n: (partial(topi.strided_slice, _floats(n), [], [], [2]), None),
    "unique, 1,000 distinct": lambda n: _unique(RNG.integers(0, 1000, n) << 40),
    "unique, all distinct": lambda n: _unique(RNG.random(n)),
    "unique + counts, Zipf": lambda n: _unique(RNG.zipf(1.3, n), return_counts=True),
    "unique + counts, all distinct": lambda n: _unique(RNG.random(n), return_counts=True),
    "unique + inverse, dense int32": lambda n: _unique(
        RNG.integers(0, n, n, np.int32), return_inverse=True
    ),
    "unique + inverse, all distinct": lambda n: _unique(RNG.random(n), return_inverse=True),
}


def _peak(call):
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main(options):
    rows, growths = [], []
    for name, make in CASES.items():
        measured = []
        for size in SIZES:
            ours, theirs = make(size)
            measured.append(
                [best_times({0: ours}, 3)[0] * 1e9, _peak(ours), theirs and _peak(theirs)]
            )
        small, large = measured
        growths.append((large[0] / small[0], name, large[1] / max(small[1], 1 << 20)))
        columns = (zip(each, SIZES, strict=True) for each in zip(*measured, strict=True))
        rows.append([name, *(" → ".join(f"{x / n:.3f}" for x, n in each if x) for each in columns)])
        print(*rows[-1], sep="; ", file=sys.stderr)
    header = ["2M → 20M elements", "ns per element", "Peak bytes per element", "NumPy's peak"]
    (time, slowest, _), peak = max(growths), max(growth[2] for growth in growths)
    text = f"Over {len(rows)} calls, ten times the elements take at most {time:.0f}x the time "
    text += f"({slowest}), and a peak above a megabyte grows at most {peak:.0f}x."
    report.publish("memory", text, options.write, report.table(header, rows))
