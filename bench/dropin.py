"""Each accelerated function of topi.numpy beside NumPy's, at three sizes."""

import sys
from operator import attrgetter
from types import SimpleNamespace

import numpy as np

import topi.numpy

from . import report
from .timing import best_times, geometric_mean

SIZES = (10**2, 10**4, 10**7)

CALLS = {
    "unique": lambda f, d: f(d.keys),
    **dict.fromkeys(
        ("unique_values", "unique_counts", "unique_inverse", "unique_all"), lambda f, d: f(d.keys)
    ),
    "take": lambda f, d: f(d.flat, d.keys),
    "take_along_axis": lambda f, d: f(d.grid, d.columns, 1),
    "put_along_axis": lambda f, d: f(d.target, d.columns, d.grid, 1),
    "bincount": lambda f, d: f(d.keys, d.flat),
    "ascontiguousarray": lambda f, d: f(d.grid.T),
    **dict.fromkeys(
        ("sum", "mean", "min", "max", "amin", "amax", "argmin", "argmax"), lambda f, d: f(d.grid)
    ),
    **dict.fromkeys(
        "var std nansum nanmean nanvar nanstd nanmin nanmax nanargmin nanargmax count_nonzero".split(),
        lambda f, d: f(d.grid, 1),
    ),
    **dict.fromkeys(("sort", "argsort", "median", "nanmedian"), lambda f, d: f(d.grid, 1)),
    **dict.fromkeys(
        ("quantile", "nanquantile", "percentile", "nanpercentile"), lambda f, d: f(d.grid, 0.3, 1)
    ),
    "lexsort": lambda f, d: f((d.keys, d.keys[::-1])),
    "searchsorted": lambda f, d: f(d.edges, d.flat),
    "digitize": lambda f, d: f(d.flat, d.edges),
    "isin": lambda f, d: f(d.flat, d.edges),
    **dict.fromkeys(("cumsum", "cumprod"), lambda f, d: f(d.grid, 1)),
    **dict.fromkeys(("nonzero", "flatnonzero", "argwhere"), lambda f, d: f(d.mask)),
    **dict.fromkeys(("compress", "extract"), lambda f, d: f(d.mask, d.flat)),
    "histogram": lambda f, d: f(d.flat, 50),
    "histogram2d": lambda f, d: f(d.flat, d.keys, 50),
    **{
        f"{name}.reduceat": lambda f, d: f(d.flat, d.starts)
        for name in ("add", "minimum", "maximum")
    },
    **dict.fromkeys(("concatenate", "stack"), lambda f, d: f((d.grid, d.grid), 1)),
    "column_stack": lambda f, d: f((d.flat, d.flat)),
    **dict.fromkeys(("pad", "roll", "tile", "repeat"), lambda f, d: f(d.grid, 2)),
    "where": lambda f, d: f(d.mask, d.flat, 0),
    "clip": lambda f, d: f(d.flat, 0.9995, 1),
    **{f"{name}.accumulate": lambda f, d: f(d.grid, 1) for name in ("minimum", "maximum")},
    **dict.fromkeys(("convolve", "correlate"), lambda f, d: f(d.flat, d.flat[:9])),
    "prod": lambda f, d: f(d.grid, 1),
    "all": lambda f, d: f(d.grid),
    "any": lambda f, d: f(d.grid, 0),
    **{
        f"{name}.at": lambda f, d: f(d.target.ravel(), d.keys, d.flat)
        for name in ("add", "subtract", "multiply", "minimum", "maximum")
    },
}


def _inputs(size):
    rng, width = np.random.default_rng(0), min(size // 10, 1000)
    grid = rng.uniform(0.999, 1.001, (size // width, width))
    columns, keys = rng.integers(0, width, grid.shape), rng.integers(0, size // 10, size)
    return SimpleNamespace(
        grid=grid,
        flat=grid.ravel(),
        target=grid.copy(),
        columns=columns,
        keys=keys,
        mask=keys % 2 == 0,
        starts=np.unique(keys[: size // 20] * 10),
        edges=np.sort(grid[0]),
    )


def _times(name, inputs):
    functions = list(map(attrgetter(name), (topi.numpy, np)))
    answers = []
    for function in functions:
        inputs.target[...] = inputs.grid
        result = CALLS[name](function, inputs)
        result = np.sort(result) if name == "unique_values" else result
        answers.append(inputs.target.copy() if result is None else result)
    for pair in zip(*answers, strict=True) if isinstance(answers[0], tuple) else [answers]:
        np.testing.assert_allclose(*pair)
    calls = {k: lambda f=f, call=CALLS[name]: call(f, inputs) for k, f in enumerate(functions)}
    slow = inputs.flat.size == SIZES[-1] and name.startswith(
        ("unique", "lex", "isin")
    )  # NumPy takes seconds.
    return best_times(calls, 1 if slow else 5, 0.01, 0).values()


def main(options):
    rows = {name: [f"`{name}`"] for name in CALLS if options.only in name}
    for size in SIZES:
        inputs = _inputs(size)
        for name, row in rows.items():
            ours, theirs = _times(name, inputs)
            row.append(
                f"{(ours - theirs) * 1e6:+.1f} µs" if size == SIZES[0] else f"{theirs / ours:.2f}"
            )
            print(f"{name} at {size}: {row[-1]}", file=sys.stderr)
    header = ["Function", "Extra time at 10²", "Lead at 10⁴", "Lead at 10⁷"]
    extra, *leads = ([float(row[k].split()[0]) for row in rows.values()] for k in (1, 2, 3))
    summary = [
        [
            f"{size:,}",
            f"{geometric_mean(own):.2f}",
            f"{min(own):.2f}, `{list(rows)[np.argmin(own)]}`",
        ]
        for size, own in zip(SIZES[1:], leads, strict=True)
    ]
    text = f"On {SIZES[0]} elements, the median of {len(rows)} functions takes {np.median(extra):.1f} µs longer than NumPy's."
    table = report.table(["Elements", "Geometric mean lead", "Least"], summary)
    report.publish(
        "dropin", f"{table}\n\n{text}", options.write, report.table(header, rows.values())
    )
