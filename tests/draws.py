"""Seeded arrays, indices and axes, mostly valid, for the operators' random calls."""

import random

import numpy as np
from checks import MOVED, sample

EXTREMES = [2**63 - 1, -(2**63), 2**31, -(2**31) - 1]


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


class Draw:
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

    def array(self, shape, dtype=None, moved=False, reaches=(2, 5)):
        dtype = dtype or self.pick([t for t in self.dtypes if moved or t not in MOVED])
        if self.sometimes(0.08):
            return np.broadcast_to(sample(shape[1:], dtype), shape)
        values = sample(shape, dtype, self.rng.randrange(1000), self.pick(reaches))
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

    def factors(self, shape, dtype, mode):
        """Updates. Products stay small, where the order of rounding cannot show."""
        values = self.array(shape, np.dtype(dtype).newbyteorder("="))
        return np.asarray(values != 0).astype(values.dtype) if mode == "mul" else values

    def layouts(self, rank):
        source = "ABC"[:rank]
        target = [
            *source,
            *(f"{self.rng.randint(1, 5)}{c.lower()}" for c in source if self.sometimes(0.3)),
        ]
        self.rng.shuffle(target)
        return source, "".join(target)
