"""`broadcast_reduce`: reduce each chunk, then merge the partial results in a tree."""

import collections
import math
from typing import Any

import cloudpickle
import numpy as np

from .._args.axes import common_shape, reduced_axes
from .._args.dtypes import is_computed, is_half
from .._args.folding import Shape
from .._args.promotion import WEAK
from .._ops import fused
from .._ops.reduce import reduce
from .._ops.reduce.planning import as_axis, require_terms
from ._graph import (
    Graph,
    as_lazy,
    block_key,
    blocks_of,
    conform,
    finest,
    global_positions,
    require_known_chunks,
    starts_of,
)

Partial = tuple[np.ndarray, Any]  # Values, and in an arg reduction their positions.


def _with_numbers(arrays: Any, operands: list[Any]) -> list[Any]:
    """Fill the gaps (None) between the Python numbers in `operands`."""
    remaining = iter(arrays)
    return [next(remaining) if operand is None else operand for operand in operands]


def _reduce_chunk(
    *chunks: Any, fn: Any, numbers: list[Any], reducer: str, axes: Shape, dtype: Any, place: Any
) -> Partial:
    def run(name: str) -> np.ndarray:
        operands = _with_numbers(chunks, numbers)
        return fused.broadcast_reduce(
            fn, *operands, reducer=name, axis=axes, keepdims=True, dtype=dtype
        )

    if not reducer.startswith("arg"):
        return run(reducer), None
    return run(reducer.removeprefix("arg")), global_positions(run(reducer), *place)


def _merge(*partials: Partial, reducer: str) -> Partial:
    values = np.stack([partial[0] for partial in partials])
    dtype = values.dtype if reducer in ("sum", "prod") and is_computed(values.dtype) else None
    best = reduce(reducer.removeprefix("arg"), values, 0, False, None, dtype)
    if not reducer.startswith("arg"):
        return best, None
    positions = np.stack([partial[1] for partial in partials])
    ties = (values == best) | (values != values)
    return best, np.where(ties, positions, np.iinfo(np.int64).max).min(0)


def _finish(partial: Partial, shape: Shape, divisor: int | None, dtype: np.dtype) -> np.ndarray:
    result = partial[0] if partial[1] is None else partial[1]
    with np.errstate(all="ignore"):
        return (
            np.asarray(result if divisor is None else result / divisor).astype(dtype).reshape(shape)
        )


def broadcast_reduce(
    fn: Any,
    *operands: Any,
    reducer: str = "sum",
    axis: Any = None,
    keepdims: bool = False,
    dtype: Any = None,
) -> Any:
    """Like `topi.broadcast_reduce`, lazily. A task holds one chunk of each operand."""
    numbers = [x if type(x) in WEAK else None for x in operands]
    arrays = [as_lazy(x, "operand") for x in operands if type(x) not in WEAK]
    for array in arrays:
        require_known_chunks(array, "operand")
    # Empty operands check the arguments and give the dtype, without calling `fn`.
    empties = _with_numbers([np.empty((0, 1), array.dtype) for array in arrays], numbers)
    final = fused.broadcast_reduce(fn, *empties, reducer=reducer, axis=-1, dtype=dtype).dtype
    shape = common_shape([(), *(array.shape for array in arrays)])
    axes = reduced_axes(as_axis(axis), len(shape))
    require_terms(reducer, shape, axes)
    chunks = [
        finest(shape[k], [array.chunks[k] for array in arrays if array.ndim >= -k])
        for k in range(-len(shape), 0)
    ]
    arrays = [conform(array, chunks) for array in arrays]
    divisor = math.prod(shape[k] for k in axes) if reducer == "mean" else None
    if reducer in ("sum", "prod", "mean") and is_computed(final):
        dtype = np.float32 if is_half(final) else final
    reducer = reducer.replace("mean", "sum")
    fn = cloudpickle.loads(cloudpickle.dumps(fn))  # Fixes what a lambda captures as it is now.

    graph, starts = Graph("reduce", *arrays), starts_of(chunks)
    kept = [k for k in range(len(shape)) if keepdims or k not in axes]
    options = {"fn": fn, "numbers": numbers, "reducer": reducer, "axes": axes, "dtype": dtype}
    partials = collections.defaultdict(list)
    for block in blocks_of(chunks):
        extents, corner = ([table[k][block[k]] for k in axes] for table in (chunks, starts))
        inputs = (block_key(array, block) for array in arrays)
        task = graph.task(
            _reduce_chunk, *inputs, **options, place=(extents, corner, [shape[k] for k in axes])
        )
        partials[tuple(0 if k in axes else block[k] for k in kept)].append(task)
    result_chunks = [(1,) if k in axes else chunks[k] for k in kept]
    results = {
        block: graph.task(
            _finish,
            graph.tree(_merge, keys, reducer=reducer),
            shape=tuple(each[k] for each, k in zip(result_chunks, block, strict=True)),
            divisor=divisor,
            dtype=final,
        )
        for block, keys in partials.items()
    }
    return graph.array(results, result_chunks, final)
