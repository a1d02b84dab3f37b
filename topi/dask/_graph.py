"""Chunks and task graphs: line the operands' chunks up, then add one task for each."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from .._args.arrays import as_array, unbroadcast
from .._args.folding import Shape
from .._runtime import pool

# The most inputs a task takes, which bounds the chunks it holds.
FAN_IN = 4

Key = tuple[Any, ...]
Chunks = tuple[int, ...]


def as_lazy(value: object, name: str) -> Any:
    if da.Array is not da.core.Array:
        raise NotImplementedError(
            "topi.dask builds task graphs, for which Dask's experimental `array.query-planning` "
            "has no public entry; turn that setting off before importing dask.array"
        )
    if not isinstance(value, da.Array):
        array = as_array(value, name)
        compact = unbroadcast(array)  # Dask hashes what it is given.
        lazy = da.from_array(compact, -1 if array.dtype.hasobject or not array.size else "auto")
        return lazy if compact is array else da.broadcast_to(lazy, array.shape)
    as_array(value._meta, name)  # Refuses masked chunks now, not at compute time.
    return value if value.dtype.isnative else value.astype(value.dtype.newbyteorder())


def require_known_chunks(array: Any, name: str) -> None:
    if math.isnan(array.size):
        raise ValueError(f"{name} has unknown chunk sizes; call {name}.compute_chunk_sizes() first")


def finest(extent: int, chunkings: Sequence[Chunks]) -> Chunks:
    """Cut an axis wherever any chunking of it does, with no empty chunk."""
    cuts = {
        cut for chunks in chunkings if sum(chunks) == extent for cut in itertools.accumulate(chunks)
    }
    return tuple(b - a for a, b in itertools.pairwise(sorted({0, extent, *cuts}))) or (0,)


def conform(array: Any, chunks: Sequence[Chunks]) -> Any:
    """Rechunk an array that broadcasts against these chunks. An axis of one stays one chunk."""
    own = chunks[len(chunks) - array.ndim :]
    wanted = tuple((1,) if n == 1 else each for n, each in zip(array.shape, own, strict=True))
    if array.size == 0:  # Dask leaves empty arrays as they are chunked.
        return da.empty(array.shape, dtype=array.dtype, chunks=wanted)
    return array.rechunk(wanted, method="tasks")


def block_key(array: Any, block: Shape) -> Key:
    """The key of the chunk of a conformed array that broadcasts to `block`."""
    own = block[len(block) - array.ndim :]
    return (array.name, *(k if n > 1 else 0 for k, n in zip(own, array.numblocks, strict=True)))


def blocks_of(chunks: Sequence[Chunks]) -> list[Shape]:
    return list(itertools.product(*(range(len(each)) for each in chunks)))


def starts_of(chunks: Sequence[Chunks]) -> list[list[int]]:
    return [[0, *itertools.accumulate(each)] for each in chunks]


def global_positions(local: np.ndarray, block: Shape, corner: Sequence[int], whole: Shape) -> Any:
    """From C-order positions in a chunk of shape `block` to those in the whole array."""
    if not (block and local.size):
        return local
    coordinates = np.unravel_index(local, block)
    return np.ravel_multi_index([c + at for c, at in zip(coordinates, corner, strict=True)], whole)


def _serially(function: Callable[..., Any], options: dict[str, Any], *inputs: object) -> Any:
    return pool.serially(function, *inputs, **options)  # Dask's threads already fill the worker.


class TaskGraph:
    """Tasks on top of some Dask arrays. Equal calls get equal keys, so Dask runs them once."""

    def __init__(self, label: str, arrays: Sequence[Any], *options: object) -> None:
        self._label, self._arrays = f"topi-{label}", arrays
        self._token = tokenize(label, [(a.name, a.chunks, a.dtype) for a in arrays], options)
        self._tasks: dict[Key, Any] = {}

    def task(self, function: Callable[..., Any], *inputs: Key, **options: object) -> Key:
        key = f"{self._label}{function.__name__.replace('_', '-')}-{self._token}", len(self._tasks)
        self._tasks[key] = functools.partial(_serially, function, options), *inputs
        return key

    def tree(self, merge: Callable[..., Any], keys: Sequence[Key], **options: object) -> Key:
        """Merge neighbours, in order, until one is left."""
        while len(keys) > 1:
            keys = [self.task(merge, *group, **options) for group in in_groups(keys)]
        return keys[0]

    def array(
        self, blocks: dict[Shape, Key], chunks: Sequence[tuple[float, ...]], dtype: np.dtype
    ) -> Any:
        name = f"{self._label}-{tokenize(self._token, list(blocks.values()))}"
        layer = {**self._tasks, **{(name, *block): key for block, key in blocks.items()}}
        graph = HighLevelGraph.from_collections(name, layer, self._arrays)
        return da.Array(graph, name, tuple(chunks), meta=np.empty((0,) * len(chunks), dtype))


def in_groups(keys: Sequence[Key]) -> list[Sequence[Key]]:
    return [keys[k : k + FAN_IN] for k in range(0, len(keys), FAN_IN)]
