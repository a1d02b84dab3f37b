"""Convolutions with one tap and one group. Neither operand need be transposed."""

import math
from typing import NamedTuple

import numpy as np

from ..._lang.memory.products import ROWS, lanes_for
from ..._lang.memory.scratch import scratch_bytes
from ..._loops.pointwise import Product, multiply_matrices
from ..._runtime import pool
from ..._runtime.dispatch import Runner
from ..sharing import run_kernel
from .problem import Convolution, arranger

# The packed columns stay in the second-level cache, and so does what a task writes.
CHUNK_BYTES = 1 << 18

_LEAST_TASKS = 16


class _ProductShape(NamedTuple):
    images: int
    rows: int
    columns: int


def _shape(problem: Convolution) -> _ProductShape:
    """Of the result."""
    batch, pixels = problem.data.shape[0], math.prod(problem.counts)
    if problem.is_last:
        return _ProductShape(1, batch * pixels, problem.channels)
    return _ProductShape(batch, problem.channels, pixels)


def suits(problem: Convolution) -> bool:
    (_, rows, columns), (_, groups, _, *extents) = _shape(problem), problem.data.shape
    has_one_tap = all(w.size == w.stride == 1 and not w.before for w in problem.windows)
    is_plain = groups == 1 and tuple(extents) == problem.counts and has_one_tap
    is_wide = rows >= ROWS and columns >= lanes_for(problem.total)
    return is_plain and is_wide and problem.has_one_dtype


def build(problem: Convolution) -> Runner:
    (images, rows, columns), terms, dtype = _shape(problem), problem.taps, problem.dtype
    vectors = min(columns // (lanes := lanes_for(problem.total)), 2)
    panel, elements = vectors * lanes, CHUNK_BYTES // dtype.itemsize
    panels, work = columns // panel, problem.work
    wanted = _LEAST_TASKS if work >= pool.THREADED_WORK else 1

    # Threads that share a chunk would each pack it, so chunks are cut first where that costs more.
    chunks = -(-panels // max(elements // (max(terms, 16 * ROWS) * panel), 2))
    if columns > rows:
        chunks = max(chunks, min(wanted // images // 2, panels // 4))
    width = (-(-panels // chunks) + 1) * panel
    bands = max(rows * width // elements, -(-wanted // (images * chunks)))
    bands = min(bands, rows // ROWS)
    head = Product(rows, columns, terms, bands, chunks, terms * columns, not problem.is_last)
    table = np.concatenate([head, np.arange(ROWS) * terms, np.arange(terms)])
    kernel, tasks = multiply_matrices(problem.total, vectors), images * chunks * bands
    work, unit = pool.shared(work, tasks), bands if images * chunks >= 4 else 1

    lengths = (2 * ROWS * panel + (terms + 1) * width,)
    scratch, dense_data = scratch_bytes(lengths, [problem.total]), problem.dense_data()
    dense_weights = arranger(problem.weights, (2, 1) if problem.is_last else (1, 2))

    def run(out: np.ndarray, data: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> None:
        pair = dense_weights(weights), dense_data(data)
        arguments = out, *pair[:: -1 if problem.is_last else 1], bias, table, lengths
        run_kernel(kernel, arguments, tasks, work, unit, scratch)

    return Runner(run, work)
