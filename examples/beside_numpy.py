"""Check an example against its NumPy version, and time both."""

import time
import timeit

import numpy as np


def compare(with_topi, with_numpy, *arguments):
    started = time.perf_counter()
    result, first = with_topi(*arguments), time.perf_counter() - started
    np.testing.assert_allclose(result, with_numpy(*arguments), rtol=1e-4, atol=1e-5)
    ours, theirs = (
        min(timeit.repeat(lambda f=f: f(*arguments), number=1, repeat=3))
        for f in (with_topi, with_numpy)
    )
    times = f"NumPy {theirs * 1e3:.1f} ms, topi {ours * 1e3:.1f} ms"
    print(f"Same answer. {times}: {theirs / ours:.1f}x")
    print(f"topi's first run took {first:.2f} s, with compiling its kernels or loading them.")
