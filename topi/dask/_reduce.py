"""`broadcast_reduce`: reduce each chunk to states, then merge those in a tree."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._args.axes import common_shape, reduced_axes
from .._args.dtypes import as_dtype
from .._args.hints import Integers, ReducerName
from .._args.promotion import WEAK
from .._lang.reductions.states import reducer_for
from .._ops import broadcast_reduce as eager
from .._ops.reduce.planning import as_axis, require_terms
from ._functions import frozen
from ._graph import (
    TaskGraph,
    as_lazy,
    block_key,
    blocks_of,
    conform,
    finest,
    require_known_chunks,
    starts_of,
)
from ._partials import ByKernels, ByReference, ChunkPlace


def _with_numbers(arrays: Any, operands: list[Any]) -> list[Any]:
    """Fill the gaps (None) between the Python numbers in `operands`."""
    remaining = iter(arrays)
    return [next(remaining) if operand is None else operand for operand in operands]


def _reduce_chunk(*chunks: Any, partials: Any, numbers: list[Any], place: ChunkPlace) -> Any:
    return partials.of_chunk(_with_numbers(chunks, numbers), place)


def broadcast_reduce(
    fn: str | Callable[..., Any],
    *operands: object,
    reducer: ReducerName = "sum",
    axis: Integers | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
) -> Any:
    """Do `topi.broadcast_reduce`, lazily. A task holds one chunk of each operand.

    Parameters
    ----------
    fn : str, ufunc or callable
        As for `topi.broadcast_reduce`. A function compiles once in each worker.
    *operands : dask array or array_like
        Chunked in any way.
    reducer, axis, keepdims, dtype
        As for `topi.broadcast_reduce`.

    Returns
    -------
    dask array
        The reduced array.

    Raises
    ------
    ValueError
        If the operands do not broadcast, or chunks have unknown sizes.

    Examples
    --------
    >>> x = da.arange(100, chunks=30)
    >>> int(topi.dask.broadcast_reduce("multiply", x, x).compute())
    328350
    """
    numbers = [x if type(x) in WEAK else None for x in operands]
    arrays = [as_lazy(x, "operand") for x in operands if type(x) not in WEAK]
    for array in arrays:
        require_known_chunks(array, "operand")
    # Empty operands check the arguments and give the dtype, without calling `fn`.
    empties = _with_numbers([np.empty((0, 1), array.dtype) for array in arrays], numbers)
    final = eager.broadcast_reduce(fn, *empties, reducer=reducer, axis=-1, dtype=dtype).dtype
    shape = common_shape([(), *(array.shape for array in arrays)])
    axes = reduced_axes(as_axis(axis), len(shape))
    aggregation, dtype = eager.as_aggregation(reducer), as_dtype(dtype)
    require_terms(aggregation, shape, axes)
    chunks = [
        finest(shape[k], [array.chunks[k] for array in arrays if array.ndim >= -k])
        for k in range(-len(shape), 0)
    ]
    arrays = [conform(array, chunks) for array in arrays]
    term = eager.terms_of(fn, empties, aggregation, -1, dtype).term
    sent = frozen(fn)
    partials: ByKernels | ByReference = (
        ByKernels(sent, reducer_for(aggregation, np.dtype(term.casts[-1])), axes, dtype)
        if term
        else ByReference(sent, aggregation, axes, dtype, final)
    )

    graph = TaskGraph("reduce", arrays, sent, repr((numbers, aggregation, axes, keepdims, dtype)))
    starts = starts_of(chunks)
    kept = [k for k in range(len(shape)) if keepdims or k not in axes]
    whole, tasks = tuple(shape[k] for k in axes), collections.defaultdict(list)
    for block in blocks_of(chunks):
        extents, corner = (tuple(table[k][block[k]] for k in axes) for table in (chunks, starts))
        inputs = (block_key(array, block) for array in arrays)
        place = ChunkPlace(extents, corner, whole)
        task = graph.task(_reduce_chunk, *inputs, partials=partials, numbers=numbers, place=place)
        tasks[tuple(0 if k in axes else block[k] for k in kept)].append(task)
    result_chunks = [(1,) if k in axes else chunks[k] for k in kept]
    results = {
        block: graph.task(
            partials.finish,
            graph.tree(partials.merge, keys),
            shape=tuple(each[k] for each, k in zip(result_chunks, block, strict=True)),
            terms=math.prod(whole),
        )
        for block, keys in tasks.items()
    }
    return graph.array(results, result_chunks, final)
