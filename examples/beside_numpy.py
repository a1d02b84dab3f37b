"""Check an example against its NumPy version, and time both."""

import time
import timeit

import numpy as np

WARMING_SECONDS = 1.5  # `jit` compiles code as it proves to be worth that.


def best_seconds(function, arguments):
    return min(timeit.repeat(lambda: function(*arguments), number=1, repeat=3))


def compare(with_topi, with_numpy, *arguments):
    # NumPy goes first, since `jit` may speed up a helper for all of its callers.
    expected, theirs = with_numpy(*arguments), best_seconds(with_numpy, arguments)
    started = time.perf_counter()
    result, first = with_topi(*arguments), time.perf_counter() - started
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5)
    while time.perf_counter() < started + WARMING_SECONDS:
        with_topi(*arguments)
    ours = best_seconds(with_topi, arguments)
    times = f"NumPy {theirs * 1e3:.1f} ms, topi {ours * 1e3:.1f} ms once warm"
    print(f"Same answer. {times}: {theirs / ours:.1f}x")
    print(f"topi's first run took {first:.2f} s, with compiling its kernels or loading them.")
