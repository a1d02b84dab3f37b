"""Seeded valid and invalid calls of every operator and public kernel, against the reference.

NUMBA_BOUNDSCHECK=1 python tests/fuzz.py --calls 1000 --dtypes all --low-limits
"""

import argparse
import random
import sys
import warnings

import numpy as np
from checks import COMPUTED, MOVED, assert_same, dispatch_rows_reached, sample

import topi
from topi import reference
from topi._runtime import dispatch

REFUSALS = (IndexError, ValueError, TypeError)
EXTREMES = [2**63 - 1, -(2**63), 2**31, -(2**31) - 1]
JUNK = [None, 1.5, "x", [[]], -99, 2**70, {}, np.ma.array([1]), np.zeros((2, 2, 2, 2, 2))]

# Sizes at which topi changes its method, lowered so that small arrays reach threads, chunks and
# the kernels for large inputs.
LOW_LIMITS = {
    "WORK_PER_THREAD": 64,
    "THREADED_WORK": 128,
    "_THREADED_COPY": 256,
    "_LONGEST_BLOCK_BYTES": 256,
    "UNCACHED_BYTES": 4096,
    "_LEAST_UNCACHED_RUN_BYTES": 8,
    "DISTANT_REACH": 48,
    "_OWNED_REACH": 96,
    "_LEAST_SHARE_BYTES": 8,
    "CHUNKED_TERMS": 256,
    "_TERMS_PER_CHUNK": 64,
    "VECTORIZED_SIZE": 256,
    "SAMPLED_ROWS": 256,
    "CORE_ROWS": 1024,
    "CORE_SPAN": 64,
    "LONGEST_HEAP_SORT": 8,
}


def lower_limits():
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith("topi.")]
    for name, value in LOW_LIMITS.items():
        holders = [module for module in modules if name in module]
        assert holders, f"topi has no {name}"
        for module in holders:
            module[name] = value
    topi.set_num_threads(3)


def disguise(array, rng):
    """The same values, in memory as users really have it."""
    kind = rng.randrange(10)
    if kind == 0:
        return np.array(array, order="F")
    if kind == 1 and array.ndim:
        return np.flip(np.flip(array).copy())
    if kind == 2 and array.ndim:
        return np.repeat(array, 5, -1)[..., ::5]
    if kind == 3 and array.dtype.kind != "V":
        return array.astype(array.dtype.newbyteorder())
    if kind == 4:
        packed = np.zeros(array.shape, [("pad", "u1"), ("field", array.dtype)])
        packed["field"] = array
        return packed["field"]
    if kind == 5:
        return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    return array


class Always(random.Random):
    """Makes `disguise` take one kind."""

    def __init__(self, choice):
        self.randrange = lambda _: choice


class Calls:
    """Each `call_*` method returns an operator's name, arguments and keywords."""

    def __init__(self, seed, dtypes):
        self.rng, self.dtypes = random.Random(seed), dtypes
        self.pick = self.rng.choice

    def sometimes(self, chance=0.03):
        return self.rng.random() < chance

    def shape(self, least=0):
        extents = [
            self.pick([0, 1, 1, 2, 2, 3, 3, 4, 5, 7]) for _ in range(self.rng.randint(least, 3))
        ]
        if extents and self.sometimes(0.25):
            extents[self.rng.randrange(len(extents))] = self.pick([17, 70, 300, 2100])
        return tuple(extents)

    def array(self, shape, dtype=None, moved=False, spreads=(2, 5)):
        dtype = dtype or self.pick([t for t in self.dtypes if moved or t not in MOVED])
        if self.sometimes(0.08):
            return np.broadcast_to(sample(shape[1:], dtype), shape)
        values = sample(shape, dtype, self.rng.randrange(1000), self.pick(spreads))
        if values.size and values.dtype.kind in "fcV" and self.sometimes(0.15):
            values.flat[self.rng.randrange(values.size)] = np.nan
        return disguise(values, self.rng)

    def indices(self, extent, shape):
        values = sample(
            shape, "i8", self.rng.randrange(1000), max(extent, 1) + self.sometimes(0.15)
        )
        dtype = self.pick([np.dtype("i8"), *(t for t in self.dtypes if t.kind in "iu")])
        if dtype.kind == "u":
            values[...] = np.maximum(values, ~values)
        elif self.sometimes(0.3):
            values[...] = abs(values + 1) - 1
        values, limits = values.astype(dtype), np.iinfo(dtype)
        if values.size and self.sometimes():
            fitting = [n for n in EXTREMES if limits.min <= n <= limits.max]
            values.flat[-1] = self.pick([limits.min, limits.max, *fitting])
        return disguise(values, self.rng)

    def axis(self, rank):
        return (
            self.rng.randint(-rank, rank)
            if self.sometimes() or not rank
            else self.rng.randrange(-rank, rank)
        )

    def axes(self, rank):
        several = [self.axis(rank) for _ in range(self.rng.randrange(3))]
        return self.pick([None, self.axis(rank), several, tuple(several)])

    def narrowed(self, shape):
        kept = shape[self.pick([0, 0, 0, 1]) :]
        return tuple(1 if self.sometimes(0.1) else n + self.sometimes(0.01) for n in kept)

    def along(self, data):
        axis = self.axis(data.ndim)
        shape = [max(n - self.sometimes(0.2), 0) + self.sometimes(0.01) for n in data.shape]
        if not -data.ndim <= axis < data.ndim:
            return axis, self.indices(1, shape)
        shape[axis] = self.pick([0, 1, 3, 20])
        return axis, self.indices(data.shape[axis], shape)

    def coordinates(self, extents, batch=()):
        count, index_axis = self.rng.randint(0, len(extents) + self.sometimes()), self.pick([0, -1])
        positions = batch + tuple(min(n, 20) for n in self.shape()[:2])
        indices = self.indices(min(extents[:count], default=1), (count, *positions))
        return np.moveaxis(indices, 0, index_axis), index_axis, positions + extents[count:]

    def scatter_options(self):
        mode = self.pick(["update", "update", "add", "mul", "min", "max", "mean"])
        bounds = (
            self.pick(["raise", "raise", "drop", "clip", "wrap"])
            if mode in ("update", "add")
            else "raise"
        )
        data = self.array(self.shape(), moved=mode == "update")
        return data, mode, {"bounds": bounds, "include_self": not self.sometimes(0.3)}

    def factors(self, shape, dtype, mode):
        """Updates. Products stay small, where the order of rounding cannot show."""
        values = self.array(shape, np.dtype(dtype).newbyteorder("="))
        return np.asarray(values != 0).astype(values.dtype) if mode == "mul" else values

    def call_scatter_elements(self):
        data, mode, options = self.scatter_options()
        axis, indices = self.along(data)
        updates = self.factors(self.narrowed(indices.shape), data.dtype, mode)
        if mode in ("update", "add") and options["include_self"]:
            name = "scatter" if mode == "update" else "scatter_add"
            return name, [data, indices, updates, axis], {"bounds": options["bounds"]}
        return "scatter_elements", [data, indices, updates, axis, mode], options

    def call_scatter_nd(self):
        data, mode, options = self.scatter_options()
        indices, options["index_axis"], shape = self.coordinates(data.shape)
        updates = self.factors(self.narrowed(shape), data.dtype, mode)
        if self.sometimes(0.2):
            options["layout"], options["data_layout"] = layouts = self.layouts(data.ndim)
            data = disguise(reference.layout_transform(data, *layouts), self.rng)
        return "scatter_nd", [data, indices, updates, mode], options

    def call_gather(self):
        data = self.array(self.shape(), moved=True)
        return "gather", [data, *self.along(data)], {}

    def call_gather_nd(self):
        data = self.array(self.shape(), moved=True)
        batch = self.rng.randint(0, min(data.ndim, 1))
        indices, index_axis, _ = self.coordinates(data.shape[batch:], data.shape[:batch])
        return "gather_nd", [data, indices, batch], {"index_axis": index_axis}

    def call_take(self):
        data, batch = self.array(self.shape(), moved=True), int(self.sometimes(0.2))
        indices = self.indices(min(data.shape, default=1), data.shape[:batch] + self.shape()[:1])
        mode = self.pick(["raise", "fast", "clip", "wrap", "nan"])
        return "take", [data, indices, self.pick([None, self.axis(data.ndim)]), batch, mode], {}

    def window(self, rank):
        count = self.rng.randint(0, rank + self.sometimes())
        ends = [*range(-8, 9), 0, 0, 1, 1, 2, None, None, *EXTREMES]
        steps = [1, 1, 1, 2, 3, -1, -1, -2, None, 0, *EXTREMES[:2]]
        return [[self.pick(values) for _ in range(count)] for values in (ends, ends, steps)]

    def call_slice(self):
        data = self.array(self.shape(), moved=True)
        window, name = (
            self.window(data.ndim),
            self.pick(["strided_slice"] * 3 + ["dynamic_strided_slice"]),
        )
        if name == "strided_slice":
            axes = self.pick([None, [self.axis(data.ndim) for _ in window[0]]])
            window += [axes, self.pick(["end", "end", "size"]), self.sometimes(0.4)]
        return name, [data, *window], {}

    def call_assign(self):
        data = self.array(self.shape(), moved=True)
        values, window = (
            self.array(self.pick([(), (1,), (2,)]), data.dtype.newbyteorder("=")),
            self.window(data.ndim),
        )
        if window[0] and self.sometimes(0.4):
            return (
                "slice_scatter",
                [data, values, *(v[0] for v in window), self.axis(data.ndim)],
                {},
            )
        return "strided_set", [data, values, *window], {}

    def layouts(self, rank):
        source = "ABC"[:rank]
        target = [
            *source,
            *(f"{self.rng.randint(1, 5)}{c.lower()}" for c in source if self.sometimes(0.3)),
        ]
        self.rng.shuffle(target)
        return source, "".join(target)

    def call_layout(self):
        data = self.array(self.shape(), moved=True)
        return "layout_transform", [data, *self.layouts(data.ndim)], {}

    def call_unique(self):
        data = self.array(self.shape(), moved=True, spreads=(2, 20, 1000, 2**40))
        if data.size and self.sometimes(0.4):
            data = data.astype(data.dtype.newbyteorder("="), order="C")
            if self.sometimes(0.5):
                data.reshape(-1).sort()
            else:  # Outliers.
                data.flat[::29] = sample(data.size // 29 + 1, data.dtype, spread=2**40)
        axis = self.pick([None, self.axis(data.ndim)])
        return "unique", [data, self.sometimes(0.5), True], {"axis": axis}

    def call_reduce(self):
        data = self.array(self.shape())
        name = self.pick(["sum", "prod", "mean", "min", "max", "all", "any", "argmin", "argmax"])
        if name == "prod":
            data = self.factors(data.shape, data.dtype, "mul")
        options = {"select_last_index": self.sometimes(0.5)} if name == "argmax" else {}
        if name == "min" and self.sometimes(0.3):
            options["initial"] = data.dtype.type(1)
        return name, [data, self.axes(data.ndim), self.sometimes(0.3)], options

    def call_reshaping(self):
        shape = self.shape()
        if self.sometimes(0.5):
            return "collapse_sum", [self.array(shape), self.narrowed(shape)], {}
        return "broadcast_to", [self.array(self.narrowed(shape), moved=True), shape], {}

    def call_broadcast(self):
        lhs = self.array(self.shape())
        rhs = self.pick([2, self.array(self.narrowed(lhs.shape), lhs.dtype.newbyteorder("="))])
        if self.sometimes(0.3):
            options = {"reducer": self.pick(["sum", "argmin"]), "axis": self.axes(lhs.ndim)}
            if lhs.dtype.char == "f" and lhs.size < 1000 and self.sometimes(0.5):
                table = sample(self.pick([2, 9]), "f4", self.rng.randrange(1000))
                return "broadcast_reduce", [lambda a: a * table[int(a > 0)], lhs], options
            return "broadcast_reduce", ["multiply", lhs, rhs], options
        names = ["add", "subtract", "multiply", "divide", "maximum", "minimum"]
        return self.pick(names + ["power"] * (lhs.dtype.kind != "c")), [lhs, rhs], {}


def outcome(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except REFUSALS as error:
        return error


def check_operator(calls, name, args, options):
    function = getattr(topi, name)
    if calls.sometimes(0.05):  # Junk may be refused or understood, but nothing else may happen.
        args[calls.rng.randrange(len(args))] = calls.pick(JUNK)
        return outcome(function, *args, **options)
    expected = outcome(getattr(reference, name), *args, **options)
    refused = isinstance(expected, Exception)
    if name == "strided_slice":
        shape = outcome(topi.strided_slice_shape, args[0].shape, *args[1:])
        assert isinstance(shape, Exception) if refused else shape == expected.shape
    if name != "unique" and calls.sometimes(0.4):
        arrays = [x for x in args if isinstance(x, np.ndarray)]
        like = arrays[0] if refused else expected
        fitting = [x for x in arrays if (x.shape, x.dtype) == (like.shape, like.dtype)]
        out = calls.pick([disguise(sample(like.shape, like.dtype), calls.rng), *fitting])
        if out.flags.writeable:
            options["out"], before = out, out.tobytes()
    got = outcome(function, *args, **options)
    assert isinstance(got, Exception) == refused, (got, expected)
    if "out" in options:
        assert out.tobytes() == before if refused else got is out
        got = got if refused else out.astype(expected.dtype)
    if not refused:
        for pair in zip(got, expected, strict=True) if name == "unique" else [(got, expected)]:
            assert_same(*pair, 1e-2 if pair[1].itemsize == 2 else 1e-6)


def check_kernel(calls):
    data, indices = (
        calls.array(calls.shape(1)[:2], np.dtype("f8")),
        calls.indices(3, (calls.pick([0, 4]),)),
    )
    rows = calls.array(calls.narrowed((len(indices), *data.shape[1:])), np.dtype("f8"))
    begin, steps = (
        np.array([calls.pick(c) for _ in data.shape]) for c in ([0, 1, 2, -1], [1, -1, 2, 0])
    )
    axis, inverse = calls.axis(data.ndim), np.zeros(data.size + calls.sometimes(), np.int64)
    name, out, args, answer = calls.pick(
        [
            (
                "scatter_into",
                data,
                (indices, rows),
                lambda: reference.scatter_nd(data, [indices], rows),
            ),
            (
                "scatter_add_into",
                data,
                (indices, rows),
                lambda: reference.scatter_nd(data, [indices], rows, "add"),
            ),
            ("take_into", rows, (data, indices), lambda: reference.take(data, indices, 0)),
            (
                "sum_into",
                calls.array(data.shape[1:], np.dtype("f8")),
                (data, axis),
                lambda: reference.sum(data, axis),
            ),
            (
                "slice_into",
                rows,
                (data, begin, steps),
                lambda: reference.strided_slice(
                    data, begin, begin + steps * rows.shape, steps, assume_inbound=True
                ),
            ),
            (
                "unique_into",
                np.zeros(calls.pick([3, 20])),
                (inverse, data.ravel()),
                lambda: reference.unique(data).values,
            ),
        ]
    )
    expected, before = outcome(answer), out.tobytes()
    got = outcome(getattr(topi.kernels, name), out, *args)
    if isinstance(got, Exception):
        assert out.tobytes() == before, name
        clean = all(
            x.dtype.isnative and x.flags.aligned for x in (out, *args) if isinstance(x, np.ndarray)
        )
        valid = clean and out.flags.writeable and getattr(expected, "shape", None) == out.shape
        assert not valid or name in ("slice_into", "unique_into"), (name, got)
    else:
        assert_same(out[:got] if name == "unique_into" else out, expected)


def fuzz(seeds, dtypes):
    makers = sorted(name for name in vars(Calls) if name.startswith("call_"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for seed in seeds:
            calls, call = Calls(seed, dtypes), None
            try:
                if calls.sometimes(0.06):
                    check_kernel(calls)
                else:
                    call = getattr(calls, calls.pick(makers))()
                    check_operator(calls, *call)
            except Exception as error:
                raise AssertionError(f"seed {seed} fails: {call}") from error


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--dtypes", nargs="+", default=["f4"], help="NumPy's codes, or `all`")
    parser.add_argument("--low-limits", action="store_true", help="treat small arrays as large")
    options = parser.parse_args()
    chosen = COMPUTED + MOVED if options.dtypes == ["all"] else list(map(np.dtype, options.dtypes))
    if options.low_limits:
        lower_limits()
    reached = dispatch_rows_reached()
    fuzz(range(options.first, options.first + options.calls), chosen)
    rows = {row.name for family in dispatch.TABLE.values() for row in family}
    print("rows not reached:", *sorted(rows - reached))
    print(f"{options.calls} calls agree")
