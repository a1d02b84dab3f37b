"""A seeded sweep against NumPy, in search of cliffs between the workloads."""

import collections
import math
import random
import sys
import warnings

import numpy as np

import topi
import topi.numpy

from . import report
from .peers import with_numpy, with_topi
from .timing import best_times, duration, geometric_mean

FLOOR, SLACK = 0.8, 3e-6

# These take a hundred seeds each, so that a new family leaves the other cases as they were.
FIRST_LATER = 400
LATER_FAMILIES = [
    "drop_in",
    "drop_in",
    "elementwise",
    "statistics",
    "order",
    "group",
    "scan",
    "move",
    "fused",
    "window",
    "convolution",
    "image",
]
CASES = FIRST_LATER + 100 * len(LATER_FAMILIES)
NUMBERS = "int8 uint8 int16 int32 int64 uint64 float16 float32 float64 bool".split()
FLOATS = ["float16", "float32", "float64"]
EVERYTHING = [*NUMBERS, "S6", "U5", "datetime64[s]"]

KEYS = {
    "sorted": lambda rng, n: np.sort(rng.integers(0, 50 * n, n)),
    "constant": lambda rng, n: np.full(n, 7),
    "distinct": lambda rng, n: rng.permutation(n) * 97,
    "few": lambda rng, n: rng.integers(0, 100, n) * 1_000_003,
    "zipf": lambda rng, n: rng.zipf(1.3, n),
    "high bits": lambda rng, n: rng.integers(0, 2**20, n) << 43,
    "low bits": lambda rng, n: rng.integers(0, 2**20, n) + 2**62,
}
ORDERS = {
    "reversed": lambda rng, n: np.arange(n)[::-1] * 3,
    "organ pipe": lambda rng, n: abs(np.arange(n) - n // 2),
}
TARGETS = {
    "uniform": lambda rng, bins, shape: rng.integers(0, bins, shape),
    "sorted": lambda rng, bins, shape: np.sort(rng.integers(0, bins, shape), None).reshape(shape),
    "one bin": lambda rng, bins, shape: np.full(shape, bins // 2),
    "zipf": lambda rng, bins, shape: rng.zipf(1.3, shape) % bins,
    "signed": lambda rng, bins, shape: rng.integers(-bins, bins, shape),
}


@topi.fuse
def _formula(a, b):
    return np.sqrt(a * a + b * b) * 0.5 - np.maximum(a, b)


# Each takes two arrays of one shape, and an axis.
FUSED = {
    "sum of two": lambda a, b, k: a + b,
    "formula": lambda a, b, k: np.where(a > b, a * a - b, 0.5 * b + 1),
    "costly row": lambda a, b, k: a * np.log1p(b[:1]),
    "sine sums": lambda a, b, k: np.sin(a).sum(k),
    "products": lambda a, b, k: (a * b).sum(k),
    "standardised": lambda a, b, k: (a - a.mean(k, keepdims=True)) / a.std(k, keepdims=True),
    "scaled": lambda a, b, k: a / (abs(a).max(k, keepdims=True) + 1),
    "rolls": lambda a, b, k: np.roll(a, 1, k) + np.roll(a, -1, k) - 2 * b,
    "differences": lambda a, b, k: np.diff(a * b, axis=k),
    "update": lambda a, b, k: np.add(a[1:], 0.001 * (b[1:] - b[:-1]), out=a[1:])[:0],
}


class Case:
    """Random choices, remembered as the case's name. Each family returns (topi's, NumPy's) call."""

    def __init__(self, seed):
        self.choices, self.rng, self.words = random.Random(seed), np.random.default_rng(seed), []
        self.family = self.pick(["scatter", "gather", "unique", "slice", "reduce", "reduce", "map"])
        if seed >= FIRST_LATER:
            self.family = self.words[0] = LATER_FAMILIES[
                (seed - FIRST_LATER) // 100 % len(LATER_FAMILIES)
            ]
        self.size = self.choices.choice([10**4, 10**5, 10**6] * 2 + [10**7])

    def pick(self, options, label=""):
        choice = self.choices.choice(list(options))
        self.words.append(f"{label}{choice}")
        return choice

    def shape(self):
        leading = [
            self.choices.choice([2, 3, 7, 16, 50, 300]) for _ in range(self.choices.randrange(4))
        ]
        while math.prod(leading) > self.size // 2:
            leading.pop()
        extents = [*leading, self.size // math.prod(leading)]
        self.choices.shuffle(extents)
        return self.pick([tuple(extents)])

    def laid_out(self, array):
        order = self.pick(["C", "C", "F", "strided"])
        return (
            np.repeat(array, 2, -1)[..., ::2]
            if order == "strided"
            else np.asarray(array, order=order)
        )

    def values(self, shape, dtype):
        pool = self.rng.integers(0, 2 if dtype == "bool" else 100, 1000).astype(dtype)
        return self.rng.choice(pool, shape)

    def array(self, dtypes):
        return self.laid_out(self.values(self.shape(), self.pick(dtypes)))

    def indices(self, bins, shape):
        return TARGETS[self.pick(TARGETS)](self.rng, bins, shape)

    def scatter(self):
        mode = self.pick(["update", "add", "max"])
        dtypes = EVERYTHING if mode == "update" else NUMBERS
        form = self.pick(["bins", "huge", "rows", "along"])
        if form == "along":
            data = self.array(dtypes)
            axis = self.pick(range(data.ndim), "axis ")
            indices = self.indices(data.shape[axis], data.shape)
            subscript = list(np.indices(data.shape, sparse=True))
            subscript[axis] = indices
        else:
            data = (
                self.array(dtypes)
                if form == "rows"
                else self.values(self.size if form == "huge" else 1000, self.pick(dtypes))
            )
            count = {"bins": self.size, "huge": 100, "rows": len(data)}[form]
            subscript = [self.indices(len(data), self.pick([count]))]
            indices = subscript[0][None]
        updates, subscript = self.values(data[tuple(subscript)].shape, data.dtype), tuple(subscript)

        def with_numpy():
            result = data.copy()
            if mode == "update":
                result[subscript] = updates
            else:
                {"add": np.add, "max": np.maximum}[mode].at(result, subscript, updates)
            return result

        if form == "along":
            return lambda: topi.scatter_elements(data, indices, updates, axis, mode), with_numpy
        return lambda: topi.scatter_nd(data, indices, updates, mode), with_numpy

    def gather(self):
        data = self.array(EVERYTHING)
        axis = self.pick(range(data.ndim), "axis ")
        if self.pick(["take", "along"]) == "take":
            indices = self.indices(data.shape[axis], data.shape[axis])
            return lambda: topi.take(data, indices, axis), lambda: data.take(indices, axis)
        indices = self.indices(data.shape[axis], data.shape)
        return lambda: topi.gather(data, axis, indices), lambda: np.take_along_axis(
            data, indices, axis
        )

    def unique(self):
        dtype, flag = self.pick(EVERYTHING), self.pick(["values", "index", "inverse", "counts"])
        size = self.pick(
            [min(self.size, 10**6) if dtype[0] in "SU" or flag == "values" else self.size]
        )
        data = self.laid_out(KEYS[self.pick(KEYS)](self.rng, size).astype(dtype))
        options = {} if flag == "values" else {f"return_{flag}": True}
        if size <= 10**5 and self.pick(["flat", "flat", "rows"]) == "rows":
            data, options["axis"] = data.reshape(-1, 4), 0
        return lambda: topi.numpy.unique(data, **options), lambda: np.unique(data, **options)

    def slice(self):
        data = self.array(EVERYTHING)
        steps = [self.pick([1, 1, 2, -1, 3], "step ") for _ in data.shape]
        begin = [
            int(n > 3) if step > 0 else None for n, step in zip(data.shape, steps, strict=True)
        ]
        subscript = tuple(slice(b, None, step) for b, step in zip(begin, steps, strict=True))
        return lambda: topi.strided_slice(data, begin, [], steps), lambda: data[subscript].copy()

    def reduce(self):
        name = self.pick(["sum", "mean", "prod", "max", "argmax", "any", "all"])
        data = self.array(NUMBERS)
        axis = self.pick([None, *range(data.ndim)], "axis ")
        ours, theirs = getattr(topi, name), getattr(np, name)
        return lambda: ours(data, axis), lambda: theirs(data, axis)

    def map(self):
        name, data = self.pick(["add", "multiply", "divide", "maximum"]), self.array(NUMBERS)
        other = {"same": data.copy("K"), "row": data[:1].copy(), "number": 3}[
            self.pick(["same", "row", "number"])
        ]
        ours, theirs = getattr(topi, name), getattr(np, name)
        return lambda: ours(data, other), lambda: theirs(data, other)

    def elementwise(self):
        name = self.pick(
            ["exp", "log", "sin", "tanh", "sqrt", "floor_divide", "less", "where", "fused"]
        )
        data = self.array(NUMBERS if name in ("floor_divide", "less", "where") else FLOATS)
        if name == "where":
            mask = self.rng.random(data.shape) < 0.5
            return lambda: topi.where(mask, data, 0), lambda: np.where(mask, data, 0)
        if name == "fused":
            other = self.laid_out(self.values(data.shape, data.dtype))
            return lambda: _formula(data, other), lambda: _formula.__wrapped__(data, other)
        operands = (data, 7) if name in ("floor_divide", "less") else (data,)
        ours, theirs = getattr(topi, name), getattr(np, name)
        return lambda: ours(*operands), lambda: theirs(*operands)

    def statistics(self):
        name = self.pick(
            [
                "var",
                "nanmean",
                "nanmax",
                "nanstd",
                "nanargmax",
                "count_nonzero",
                "softmax",
                "layer_norm",
            ]
        )
        data = self.array(FLOATS[1:])
        axis = self.pick(range(data.ndim), "axis ")
        if name == "softmax":
            return with_topi.softmax(data / 9, axis), with_numpy.softmax(data / 9, axis)
        if name == "layer_norm":
            return lambda: topi.nn.layer_norm(data, None, None, -1), with_numpy.layer_norm(
                data, 1, 0
            )
        ours, theirs = getattr(topi.numpy, name), getattr(np, name)
        return lambda: ours(data, axis), lambda: theirs(data, axis)

    def order(self):
        name = self.pick(
            ["sort", "argsort", "topk", "searchsorted", "median", "quantile", "isin", "lexsort"]
        )
        dtype = self.pick(EVERYTHING if name in ("sort", "argsort") else NUMBERS[2:6] + FLOATS[1:])
        self.size = min(self.size, 10**5 if dtype[0] in "SU" else 10**6)
        pattern = {**KEYS, **ORDERS}[self.pick([*KEYS, *ORDERS])]
        flat = pattern(self.rng, self.size).astype(dtype)
        if name in ("searchsorted", "isin", "lexsort"):
            other = np.sort(self.rng.choice(flat, self.pick([100, self.size // 3])))
            args = {
                "searchsorted": (other, flat),
                "isin": (flat, other),
                "lexsort": ((flat, flat[::-1]),),
            }[name]
        else:
            shape = self.shape()
            data, axis = np.resize(flat, shape), self.pick(range(len(shape)), "axis ")
            if name == "topk":
                k = min(self.pick([1, 10, 100]), shape[axis])
                return (
                    lambda: topi.topk(data, k, axis, "values", True),
                    lambda: np.sort(np.partition(data, k - 1, axis).take(range(k), axis), axis),
                )
            args = {"quantile": (data, [0.1, 0.9], axis), "argsort": (data, axis, "stable")}.get(
                name, (data, axis)
            )
        return lambda: getattr(topi.numpy, name)(*args), lambda: getattr(np, name)(*args)

    def group(self):
        name = self.pick(["sum", "sum", "mean", "max", "std", "reduceat", "histogram"])
        data = self.values(
            self.shape() if self.pick(["flat", "any"]) == "any" else self.pick([self.size]),
            self.pick(["int32", *FLOATS[1:]]),
        )
        data, axis = self.laid_out(data), self.pick(range(data.ndim), "axis ")
        length = data.shape[axis]
        groups = self.pick([3, max(length // 300, 1), max(length // 4, 1), length], "groups ")
        labels = abs(self.indices(groups, length)) % groups
        if name == "histogram":
            return lambda: topi.numpy.histogram(data, groups), lambda: np.histogram(data, groups)
        if name == "reduceat":
            args = data, np.sort(self.rng.choice(length, min(groups, length), False)), axis
            return lambda: topi.numpy.add.reduceat(*args), lambda: np.add.reduceat(*args)
        terms = np.moveaxis(data, axis, 0)
        back = [*range(1, axis + 1), 0, *range(axis + 1, data.ndim)]

        def total(terms):
            if terms.ndim == 1:
                return np.bincount(labels, terms, groups)
            np.add.at(totals := np.zeros((groups, *terms.shape[1:])), labels, terms)
            return totals

        def with_numpy():
            if name == "max":
                np.maximum.at(
                    found := np.zeros((groups, *terms.shape[1:]), data.dtype), labels, terms
                )
                return found
            if name == "sum":
                return total(terms)
            counts = np.bincount(labels, None, groups).clip(1).reshape(-1, *[1] * (data.ndim - 1))
            means = total(terms) / counts
            return (
                means if name == "mean" else np.sqrt(total((terms - means[labels]) ** 2) / counts)
            )

        options = {"num_groups": groups, "axis": axis, "fill_value": None if name == "sum" else 0}
        return lambda: topi.group_reduce(
            data, labels, name, **options
        ), lambda: with_numpy().transpose(back)

    def scan(self):
        name = self.pick(["cumsum", "cumsum", "cumprod", "nonzero", "argwhere", "compress"])
        data = self.array(NUMBERS[:6] + FLOATS[1:])
        if name.startswith("cum"):
            args = data, self.pick([None, *range(data.ndim)], "axis ")
            return lambda: getattr(topi, name)(*args), lambda: getattr(np, name)(*args)
        mask = self.rng.random(data.shape) < self.pick([1e-3, 0.1, 0.5, 1], "share ")
        args = (mask.ravel(), data) if name == "compress" else (mask,)
        return lambda: getattr(topi.numpy, name)(*args), lambda: getattr(np, name)(*args)

    def move(self):
        name = self.pick(
            "concatenate stack pad roll tile repeat counts transpose trilu one_hot".split()
        )
        self.size = min(self.size, 3 * 10**6)
        data = self.array(EVERYTHING if name in ("concatenate", "repeat", "counts") else NUMBERS)
        axis = self.pick(range(data.ndim), "axis ")
        if name == "transpose":
            axes = self.pick([tuple(self.rng.permutation(data.ndim).tolist())])
            return lambda: topi.transpose(data, axes), lambda: data.transpose(axes).copy()
        if name == "trilu":
            data = np.atleast_2d(data)
            return lambda: topi.trilu(data, 1, True), lambda: np.ascontiguousarray(np.triu(data, 1))
        if name == "one_hot":
            depth = self.pick([3, 10, 1000], "depth ")
            indices = self.rng.integers(0, depth, data.size // depth)
            values = np.arange(2).astype(data.dtype)

            def with_numpy():
                result = np.zeros((len(indices), depth), data.dtype)
                result[np.arange(len(indices)), indices] = 1
                return result

            return lambda: topi.one_hot(indices, *values[::-1], depth), with_numpy
        args = {
            "concatenate": lambda: ([data] * self.pick([2, 3, 12], "of "), axis),
            "stack": lambda: ([data] * self.pick([2, 3, 12], "of "), self.pick([axis, -1], "at ")),
            "pad": lambda: (
                data,
                [(0, 0)] * axis + [(1, 2)] * (data.ndim - axis),
                self.pick(["constant", "reflect", "wrap"]),
            ),
            "roll": lambda: (data, 1, axis),
            "tile": lambda: (data, (3, *[1] * axis)),
            "repeat": lambda: (data, self.pick([2, 10], "by "), axis),
            "counts": lambda: (
                data,
                self.rng.integers(0, self.pick([2, 9], "below "), data.shape[axis]),
                axis,
            ),
        }[name]()
        name = name.replace("counts", "repeat")
        return lambda: getattr(topi.numpy, name)(*args), lambda: getattr(np, name)(*args)

    def fused(self):
        function, a = FUSED[self.pick(FUSED)], self.array(["float32", "float64"])
        arguments, ours = (a, a.copy("K"), self.pick(range(a.ndim), "axis ")), topi.fuse(function)
        return lambda: ours(*arguments), lambda: function(*arguments)

    def window(self):
        """NumPy joins shifted views of a padded copy."""
        self.size = min(self.size, 10**6)
        name, data = self.pick(["sum", "max", "median"]), self.array(NUMBERS[:-1])
        axis = self.pick(range(data.ndim), "axis ")
        widths = [2, 3, 9] if name == "median" else [2, 3, 9, 40, 300]
        width = self.pick([n for n in widths if n <= data.shape[axis]], "width ")
        padding = [(width - 1, 0) if k == axis else (0, 0) for k in range(data.ndim)]

        def with_numpy():
            padded = np.moveaxis(np.pad(data, padding, "edge"), axis, 0)
            views = [np.moveaxis(padded[k : k + data.shape[axis]], 0, axis) for k in range(width)]
            if name == "median":
                return np.median(views, 0)
            dtype = (
                data.dtype
                if name == "max"
                else np.result_type(data[:0].sum(), np.float32 if data.dtype.kind == "f" else bool)
            )
            result = views[0].astype(dtype, order="C")
            for view in views[1:]:
                (np.maximum if name == "max" else np.add)(result, view, out=result)
            return result.astype(data.dtype) if data.dtype.kind == "f" else result

        return lambda: topi.rolling(data, width, name, axis, mode="edge"), with_numpy

    def convolution(self):
        """NumPy adds up shifted views of a padded copy: products of matrices, or of numbers."""
        dtype, taps = self.pick(["float32", "float64"]), self.pick([1, 3, 5], "taps ")
        channels = self.pick([3, 16, 70], "channels ")
        is_depthwise = self.pick([False, True], "depthwise ")
        side = max(math.isqrt(min(self.size, 10**6) // channels), 1)
        rng, groups = np.random.default_rng(0), channels if is_depthwise else 1
        data = rng.random((1, side, side, channels), dtype)
        filt = rng.random((taps, taps, channels // groups, channels), dtype)

        def with_numpy():
            padded = np.pad(data, [(0, 0), *[(taps // 2,) * 2] * 2, (0, 0)])
            join = np.multiply if is_depthwise else np.matmul
            return sum(
                join(padded[:, i : i + side, j : j + side], filt[i, j])
                for i, j in np.ndindex(taps, taps)
            )

        return lambda: topi.nn.conv(data, filt, 1, "SAME", 1, groups, "NHWC"), with_numpy

    def image(self):
        """NumPy adds up shifted rows along each axis, or takes the nearest."""
        scale = self.pick([1 / 16, 0.23, 0.5, 0.9, 1.3, 2, 5.1, 16], "by ")
        channels = self.pick([1, 3, 4, 64], "channels ")
        method = self.pick(["nearest_neighbor", "linear", "antialiased", "cubic"])
        dtype = self.pick(["uint8", "uint16", *FLOATS])
        axes = self.pick([(0, 1), (1, 2)], "axes ")
        side = max(round(math.sqrt(min(self.size, 4 * 10**6) / channels) / max(scale, 1)), 2)
        data = (99 * np.random.default_rng(0).random((side, side, channels))).astype(dtype)
        data = data if axes[0] == 0 else data.transpose(2, 0, 1).copy()
        size = max(round(side * scale), 1)
        is_smooth = method == "antialiased"

        def by_numpy():
            if method == "nearest_neighbor":
                places = ((2 * np.arange(size) + 1) * side - 1) // (2 * size)
                return data.take(places, axes[0]).take(places, axes[1])
            weight = with_numpy.keys if method == "cubic" else with_numpy.triangle
            return with_numpy.resized(data, (size, size), axes, weight, is_smooth).astype("f4")

        options = {
            "antialias": is_smooth,
            "out_dtype": None if method == "nearest_neighbor" else "f4",
        }
        own = "linear" if is_smooth else method
        return lambda: topi.image.resize(data, size, axes, own, **options), by_numpy

    def drop_in(self):
        """`topi.numpy` on data that lets NumPy stop early, or stay in cache."""
        call = getattr(self, self.pick(["_search", "_reduction", "_take", "_at", "_runs"]))()
        return lambda: call(topi.numpy), lambda: call(np)

    def _decided_early(self, shape, dtype):
        share = self.pick([0, 1e-5, 1e-2, 0.5], "hits ")
        hits = self.rng.random(shape) < share
        return np.where(hits, np.nan if dtype[0] == "f" else 1, 0).astype(dtype)

    def _search(self):
        name, dtype = self.pick(["argmax", "any", "all"]), self.pick(["bool", "int8", "float32"])
        data = self._decided_early(self.shape(), dtype)
        data, axis = data == 0 if name == "all" else data, self.pick([None, 0, -1], "axis ")
        return lambda np: getattr(np, name)(data, axis)

    def _reduction(self):
        name, data = self.pick(["sum", "mean", "max", "argmin", "any"]), self.array(NUMBERS)
        axis = self.pick([None, *range(data.ndim)], "axis ")
        return lambda np: getattr(np, name)(data, axis)

    def _take(self):
        data = self.array(EVERYTHING)
        axis = self.pick([None, 0, -1], "axis ")
        extent = data.size if axis is None else data.shape[axis]
        indices = self.indices(extent, self.pick([50, max(extent // 10, 1), extent]))
        indices = indices[: 10**7 * extent // data.size]
        return lambda np: np.take(data, indices, axis)

    def _at(self):
        name, bins = self.pick(["add", "maximum", "bincount"]), self.pick([10, 10**4, 10**6])
        indices = abs(self.indices(bins - 1, self.pick([self.size])))
        values = self.values(self.size, self.pick(["int64", "float32", "float64"]))

        def call(np):
            if name == "bincount":
                return np.bincount(indices, values)
            getattr(np, name).at(result := np.zeros(bins, values.dtype), indices, values)
            return result

        return call

    def _runs(self):
        distinct, size = self.pick([1, 2, 30], "distinct "), self.pick([min(self.size, 10**6)])
        data = self.rng.choice(self.rng.random(distinct) * 99, size).astype(self.pick(NUMBERS))
        data = np.sort(data) if self.pick(["sorted", "shuffled"]) == "sorted" else data
        counts = self.pick([False, True], "counts ")
        return lambda np: np.unique(data, return_counts=counts)


def _check(name, got, expected):
    for a, b in zip(got, expected, strict=True) if isinstance(got, tuple) else [(got, expected)]:
        if a.dtype == np.float16 and ("reduc" in name or "scatter add" in name):
            continue  # NumPy's float16 accumulation stalls or overflows.
        same = np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
        assert same or np.allclose(
            a, b, rtol=0.1 if a.itemsize <= 4 else 1e-6, atol=1e-4, equal_nan=True
        ), name


def _is_cliff(times):
    return times["NumPy"] < FLOOR * times["topi"] and times["topi"] - times["NumPy"] > SLACK


def main(options):
    warnings.simplefilter("ignore")
    leads, cliffs, behind = collections.defaultdict(list), [], []
    for seed in range(options.seed, options.seed + (options.cases or CASES - options.seed)):
        case = Case(seed)
        calls = dict(zip(("topi", "NumPy"), getattr(case, case.family)(), strict=True))
        name = f"{seed}: {' '.join(case.words)}"
        if options.only not in name:
            continue
        _check(name, calls["topi"](), calls["NumPy"]())
        times = best_times(calls, 1, 0.005, 0)
        if _is_cliff(times):  # Look again, for longer, before blaming the code.
            times = best_times(calls, 7, 0.02, 0)
        lead = times["NumPy"] / times["topi"]
        leads[case.family].append(lead)
        if _is_cliff(times):
            behind.append(times.values())
            cliffs.append([f"`{name}`", *map(duration, times.values()), f"{lead:.2f}"])
        print(f"{name}: {lead:.2f}x{' CLIFF' * _is_cliff(times)}", file=sys.stderr)
    means = ", ".join(f"{name} {geometric_mean(each):.1f}x" for name, each in sorted(leads.items()))
    gaps = [ours - theirs for ours, theirs in behind]
    parts = [
        f"Geometric mean leads over NumPy: {means}.",
        f"Of {sum(map(len, leads.values())):,} cases, {len(gaps)} are below {FLOOR}x by more than "
        f"3 µs, and {sum(gap > 5e-5 for gap in gaps)} of those by more than 50 µs.",
    ]
    details = report.table(["Seed and case", "topi", "NumPy", "Lead"], cliffs) * bool(cliffs)
    report.publish("sweep", "\n\n".join(parts), options.write, details)
