"""Check an example against its NumPy version, and time both."""

import timeit

import numpy as np


def compare(with_topi, with_numpy, *arguments):
    # The first call compiles, so it is the one checked and not one of those timed.
    np.testing.assert_allclose(with_topi(*arguments), with_numpy(*arguments), rtol=1e-4, atol=1e-5)
    ours, theirs = (
        min(timeit.repeat(lambda f=f: f(*arguments), number=1, repeat=3))
        for f in (with_topi, with_numpy)
    )
    print(
        f"Same answer. NumPy {theirs * 1e3:.1f} ms, topi {ours * 1e3:.1f} ms: {theirs / ours:.1f}x"
    )
