"""The tasks of `scatter_nd`: make a batch of updates, merge batches, apply one to a chunk."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .._args.addressing import resolve
from .._args.arrays import as_array, unbroadcast
from .._args.dtypes import is_half, is_inexact
from .._args.folding import Shape
from .._args.hints import Bounds, ScatterReduction
from .._ops.scatter import scatter_nd
from .._ops.unique import distinct
from .._ops.unique.survey import Wanted
from ._graph import global_positions


class ScatterTarget(NamedTuple):
    """The indexed axes of the data, and how updates combine into it."""

    starts: list[np.ndarray]  # Where each axis's chunks start, then its extent.
    largest: int  # The most slices in a chunk.
    dtype: np.dtype
    mode: ScatterReduction
    include_self: bool

    @property
    def shape(self) -> Shape:
        return tuple(int(each[-1]) for each in self.starts)

    @property
    def accumulator(self) -> np.dtype:
        if self.mode == "mean" and self.dtype.kind in "biu":  # The sum must not overflow.
            return np.dtype(np.int64 if self.dtype.itemsize < 8 else object)
        if self.mode == "mean" and is_inexact(self.dtype):
            return np.dtype("f8") if is_half(self.dtype) else np.promote_types(self.dtype, "f8")
        widens = is_half(self.dtype) and self.mode in ("add", "mul")
        return np.dtype(np.float32) if widens else self.dtype

    def keys(self, coordinates: np.ndarray, count: int) -> np.ndarray:
        """`chunk * largest + slice within the chunk`, both in C order."""
        chunk, within = np.zeros(count, np.int64), np.zeros(count, np.int64)
        for coordinate, starts in zip(coordinates, self.starts, strict=True):
            k = starts.searchsorted(coordinate, "right") - 1
            chunk = chunk * (len(starts) - 1) + k
            within = within * np.diff(starts)[k] + coordinate - starts[k]
        return chunk * self.largest + within


class Batch(NamedTuple):
    """At most one update for each key."""

    keys: np.ndarray
    values: np.ndarray
    tags: np.ndarray  # For "update" its position among all updates, for "mean" how many it sums.


def _combiner(mode: ScatterReduction) -> ScatterReduction:
    return "add" if mode == "mean" else mode


def _reduce_by(
    groups: np.ndarray, count: int, values: np.ndarray, mode: ScatterReduction
) -> np.ndarray:
    blank = np.zeros((count, *values.shape[1:]), values.dtype)
    return scatter_nd(blank, groups[None], values, mode, include_self=False, out=blank)


def _by_parts(scale: np.ufunc, rows: np.ndarray, counts: np.ndarray) -> None:
    """Scale in place. Complex arithmetic would give an infinity a NaN part."""
    for part in (rows.real, rows.imag) if rows.dtype.kind == "c" else (rows,):
        with np.errstate(all="ignore"):
            scale(part.T, counts, out=part.T)


def _combined(
    keys: np.ndarray, values: np.ndarray, tags: np.ndarray, mode: ScatterReduction
) -> Batch:
    once, (_, groups, *_) = distinct(keys, None, Wanted(True, False, True, False))
    if mode == "update":
        latest = tags == _reduce_by(groups, len(once), tags, "max")[groups]
        return Batch(keys[latest], values[latest], tags[latest])
    if mode == "mean" and values.dtype.kind in "fc":  # Its totals are more precise than `add`'s.
        totals = _reduce_by(groups, len(once), values, "mean")
        _by_parts(np.multiply, totals, np.bincount(groups))
    else:
        totals = _reduce_by(groups, len(once), values, _combiner(mode))
    return Batch(once, totals, _reduce_by(groups, len(once), tags, "add"))


def collect(
    indices: np.ndarray,
    updates: np.ndarray,
    target: ScatterTarget,
    bounds: Bounds,
    rest: Shape,
    corner: list[int],
    whole: Shape,
) -> Batch:
    """`indices` has coordinates first, and lies at `corner` among positions of shape `whole`."""
    indices = as_array(indices, "indices")
    positions, shape = indices.shape[1:], target.shape
    count, slices = math.prod(positions), math.prod(shape)
    values = np.asarray(unbroadcast(np.asarray(updates)), target.dtype)
    values = values.astype(target.accumulator, copy=False)
    values = np.broadcast_to(values, positions + rest)
    adds = target.mode == "add" and target.include_self
    if adds and slices <= count and values.dtype.kind in "biufc":
        # A table of every slice is no larger than these updates, and needs no sorting.
        totals = np.full(shape + rest, -0.0).astype(values.dtype)
        totals = scatter_nd(totals, indices, values, "add", bounds=bounds).reshape(slices, *rest)
        keys = np.arange(slices)
        if target.largest < slices:
            keys = target.keys(np.indices(shape).reshape(len(shape), slices), slices)
        return Batch(keys, totals, np.zeros(slices, np.int64))
    coordinates = np.empty((len(shape), count), np.int64)
    for axis, extent in enumerate(shape):
        coordinates[axis] = resolve(indices[axis, ...], axis, extent, bounds).reshape(count)
    kept = np.flatnonzero((coordinates >= 0).all(0))
    updating = target.mode == "update"
    tags = global_positions(kept, positions, corner, whole) if updating else np.ones_like(kept)
    keys = target.keys(coordinates[:, kept], len(kept))
    return _combined(keys, values.reshape(count, *rest)[kept], tags, target.mode)


def route(*batches: Batch, target: ScatterTarget, residue: int, modulus: int) -> Batch:
    """Merge the updates for the chunks whose number is `residue` modulo `modulus`."""
    first = batches[0]
    if (
        target.mode == "add"
        and modulus == 1
        and all(np.array_equal(b.keys, first.keys) for b in batches)
    ):
        return first._replace(values=functools.reduce(np.add, (batch.values for batch in batches)))
    chosen = [batch.keys // target.largest % modulus == residue for batch in batches]
    keys, values, tags = (
        np.concatenate([each[mine] for each, mine in zip(field, chosen, strict=True)])
        for field in zip(*batches, strict=True)
    )
    return _combined(keys, values, tags, target.mode)


def apply(chunk: np.ndarray, batch: Batch, target: ScatterTarget) -> np.ndarray:
    result = np.array(chunk, target.dtype, order="C")
    indexed = len(target.starts)
    slices = result.reshape(math.prod(result.shape[:indexed]), *result.shape[indexed:])
    places, mode = batch.keys % target.largest, target.mode
    old = slices[places].astype(target.accumulator)
    rows, own = np.arange(len(places))[None], target.include_self
    new = scatter_nd(old, rows, batch.values, _combiner(mode), include_self=own)
    counts = batch.tags + own
    with np.errstate(all="ignore"):
        if mode == "mean" and new.dtype.kind in "fc":
            _by_parts(np.divide, new, counts)
        elif mode == "mean":
            exact = target.dtype.kind in "biu"
            new = (new.T // counts.astype(new.dtype) if exact else new.T / counts).T
        slices[places] = new
    return result
