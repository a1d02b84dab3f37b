"""The greatest error of each float function, in ulps, against higher precision."""

import mpmath
import numpy as np

import topi

from . import report

# fmt: off
UFUNCS = [
    np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p, np.sin, np.cos, np.tan,
    np.arcsin, np.arccos, np.arctan, np.sinh, np.cosh, np.tanh, np.arcsinh, np.arccosh, np.arctanh,
    np.arctan2, np.hypot, np.power, np.cbrt,
]
# fmt: on
_erf = np.vectorize(lambda x: np.longdouble(mpmath.nstr(mpmath.erf(float(x)), 25)), [np.longdouble])

# topi's function, and the same on long doubles, which must be wider than float64.
FUNCTIONS = {
    **{u.__name__: (topi.fuse(lambda *x, u=u: u(*x)), u) for u in UFUNCS},
    "rsqrt": (topi.rsqrt, lambda x: 1 / np.sqrt(x)),
    "sigmoid": (topi.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
    "erf": (topi.erf, lambda x: np.copysign(_erf(x), x)),
}


def arguments(dtype, count, seed=0):
    """Any bits, every scale that matters, and the neighbours of points where methods change."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    anything = np.frombuffer(rng.bytes(count * info.bits // 8), dtype)
    anything = np.where(np.isnan(anything), np.nan, anything)  # None that signals.
    scaled = rng.uniform(-1, 1, count) * rng.choice([1, 2, 7, 50, 110, 760, 2e6], count)
    spots = np.concatenate(
        [np.arange(1, 999) * np.pi / 4, np.arange(-99, 99) * np.log(2) / 2, [1, -1, 0.5] * 200]
    )
    near = rng.choice(spots, count) * (
        1 + rng.standard_normal(count) * 2.0 ** -rng.integers(1, 60, count)
    )
    edges = [0, 1, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal] * 20
    signed = rng.choice([-1, 1], len(edges)) * np.array(edges, dtype)
    return rng.permutation(np.concatenate([anything, scaled, near, signed], dtype=dtype))


@np.errstate(all="ignore")
def worst_error(name, dtype, count):
    ours, exact = FUNCTIONS[name]
    count = count // 50 if name == "erf" else count
    given = [arguments(dtype, count, seed) for seed in range(getattr(exact, "nin", 1))]
    got, wanted = ours(*given), exact(*(x.astype(np.longdouble) for x in given))
    nearest = wanted.astype(dtype)
    finite = np.isfinite(nearest)
    assert np.array_equal(got[~finite], nearest[~finite], equal_nan=True), name
    assert np.array_equal(np.signbit(got[finite]), np.signbit(nearest[finite])), name
    ulps = np.spacing(np.minimum(abs(nearest), np.finfo(dtype).max / 2))
    return float((abs(got - wanted) / ulps)[finite].max())


def main(options):
    rows = [
        [f"`{name}`", *(f"{worst_error(name, dtype, 1_000_000):.2f}" for dtype in ("f4", "f8"))]
        for name in FUNCTIONS
    ]
    narrow, wide = (max(rows, key=lambda row: float(row[k])) for k in (1, 2))
    text = (
        f"In float32 it is {narrow[1]}, for {narrow[0]}. In float64 it is {wide[2]}, for {wide[0]}."
    )
    details = report.table(["Function", "float32", "float64"], rows)
    report.publish("accuracy", text, options.write, details)
