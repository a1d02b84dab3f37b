"""Where NumPy is hardest to beat: one function on one thread, other layouts, and tiny calls."""

import functools
import warnings

import numpy as np

import topi

from . import report
from .accuracy import UFUNCS
from .timing import best_times, geometric_mean

SIZE = 100_003  # In cache, so that arithmetic shows and memory does not.

# Most functions are defined from 0 to 1.
RANGES = {np.arccosh: (1, 9), np.power: (0.1, 9), np.exp: (-9, 9), np.sin: (-9, 9), np.cos: (-9, 9)}


def _formula(a, b):
    return a * b + 1


FUSED = topi.fuse(_formula)

# Each takes a library, and two arrays of one shape.
CALLS = {
    "add": lambda xp, a, b: (xp.add, a, b),
    "multiply by a number": lambda xp, a, b: (xp.multiply, a, 2.0),
    "subtract a row": lambda xp, a, b: (xp.subtract, a, b[0].copy()),
    "less": lambda xp, a, b: (xp.less, a, b),
    "sqrt": lambda xp, a, b: (xp.sqrt, a),
    "exp": lambda xp, a, b: (xp.exp, a),
    "where": lambda xp, a, b: (xp.where, a < 0.5, a, b),
    "clip": lambda xp, a, b: (xp.clip, a, 0.2, 0.8),
    "fused `a * b + 1`": lambda xp, a, b: (FUSED if xp is topi else _formula, a, b),
    "sum": lambda xp, a, b: (xp.sum, a, 1),
    "mean": lambda xp, a, b: (xp.mean, a),
    "max": lambda xp, a, b: (xp.max, a, 0),
}
TINY_CALLS = {
    "argmax": lambda xp, a, b: (xp.argmax, a, 1),
    "cumsum": lambda xp, a, b: (xp.cumsum, a, 1),
    "sort": lambda xp, a, b: (xp.sort, a),
    "take": lambda xp, a, b: (xp.take, a, np.arange(5), 1),
    "concatenate": lambda xp, a, b: (xp.concatenate, (a, b)),
    "repeat": lambda xp, a, b: (xp.repeat, a, 2, 1),
    "sort of 100": lambda xp, a, b: (xp.sort, a.ravel()[:100]),
}
LAYOUTS = {
    "Fortran, 1001×999": lambda rng: rng.random((999, 1001)).T,
    "Fortran, 101×99": lambda rng: rng.random((99, 101)).T,
    "Transposed, 31×203×99": lambda rng: rng.random((203, 99, 31)).transpose(2, 0, 1),
}


def _lead(ours, theirs):
    calls = {"topi": functools.partial(*ours), "NumPy": functools.partial(*theirs)}
    np.testing.assert_allclose(calls["topi"](), calls["NumPy"](), 1e-5, 1e-6)
    times = best_times(calls, 5, 0.01, 0)
    return times["NumPy"] / times["topi"]


def _lead_of_function(ufunc, dtype):
    rng, ends = np.random.default_rng(0), RANGES.get(ufunc, (0.01, 0.99))
    given = [rng.uniform(*ends, SIZE).astype(dtype) for _ in range(ufunc.nin)]
    return _lead((topi.fuse(lambda ufunc, *x: ufunc(*x)), ufunc, *given), (ufunc, *given))


def _leads_of_calls(calls, make):
    rng = np.random.default_rng(0)
    a, b = make(rng), make(rng)
    return {name: _lead(call(topi, a, b), call(np, a, b)) for name, call in calls.items()}


def main(options):
    warnings.simplefilter("ignore")
    leads = {name: _leads_of_calls(CALLS, make) for name, make in LAYOUTS.items()}
    leads["Tiny, 8×16"] = _leads_of_calls(CALLS | TINY_CALLS, lambda rng: rng.random((8, 16)))
    topi.set_num_threads(1)
    for dtype in ("float32", "float64"):
        own = {each.__name__: _lead_of_function(each, dtype) for each in UFUNCS}
        leads[f"Functions in {dtype}, one thread"] = own
    rows = [
        [name, f"{geometric_mean(own.values()):.2f}", f"{own[least]:.2f}, {least}"]
        for name, own in leads.items()
        for least in [min(own, key=own.get)]
    ]
    details = "\n".join(
        f"{name}: " + ", ".join(f"{call} {lead:.2f}" for call, lead in own.items())
        for name, own in leads.items()
    )
    text = report.table(["Calls", "Lead over NumPy", "Least"], rows)
    report.publish("elementwise", text, options.write, details)
