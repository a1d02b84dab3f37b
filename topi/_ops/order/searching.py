"""`searchsorted`, and the test of membership behind `topi.numpy.isin`."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_operand
from ..._args.axes import as_flag
from ..._args.dtypes import as_index_dtype, is_half, is_real
from ..._args.folding import (
    Described,
    Fields,
    c_ordered,
    c_strides,
    describe,
    loops_over,
    merge,
    size_of,
    walk_table,
)
from ..._args.hints import Out
from ..._lang.memory.key_vectors import LANES
from ..._lang.memory.keys import key_type
from ..._loops.search import SIEVE_BITS, find_in_hash, find_in_table, search_sorted, search_tree
from ..._runtime import pool
from ..._runtime.calls import Call, operator
from ..._runtime.dispatch import Route, memoised
from ..copy import contiguous
from ..results import deliver, on_reference
from ..unique.hashing import hashed
from ..unique.survey import Survey, Wanted

# From this many values, and this long a sequence, a tree pays (`python -m bench sweep`).
GUIDED_LENGTH = 1 << 11


def _by_tree(right: bool, work: int, sequence: np.ndarray, values: np.ndarray) -> np.ndarray:
    levels = [sequence]
    while len(levels[0]) > LANES:
        marks = levels[0][LANES - 1 :: LANES]
        padding = sequence[-1:].repeat(max(LANES - len(marks), 0))
        levels.insert(0, np.concatenate([marks, padding]))
    guide, lengths = np.concatenate(levels[:-1]), np.array(list(map(len, levels)))
    out, search = np.empty(values.shape, np.int64), search_tree(key_type(values.dtype, True)).call
    pool.run_split(
        search, (out, sequence, values, guide, lengths, len(levels) - 1, right), out.size, work
    )
    return out


@memoised
def _plan(sequence_fields: Fields, value_fields: Fields, right: bool) -> Route:
    sequence, values = Described(*sequence_fields), Described(*value_fields)
    times, (*leading, step), n = sequence.dtype.kind in "mM", sequence.steps, sequence.shape[-1]
    flat = not leading and step == 1 and values == c_ordered(values.shape, sequence.dtype)
    if flat and min(n, count := math.prod(values.shape)) >= GUIDED_LENGTH and n <= LANES * count:
        work = 32 * count * n.bit_length() // 5
        return Route("search.tree", sequence.dtype, 1, partial(_by_tree, right, work), work)
    dtypes = [np.dtype("i8") if times else each.dtype for each in (sequence, values)]
    common = np.promote_types(*(np.float32 if is_half(dtype) else dtype for dtype in dtypes))
    kernel = search_sorted(dtypes[0].name, dtypes[1].name, common.name, times, right)
    along = [*leading, 0] if leading else [0] * len(values.shape)
    loops = merge(loops_over(values.shape, c_strides(values.shape), along, values.steps))
    walk, count = walk_table(loops, 3), size_of(loops)
    work = 16 * count * n.bit_length()

    def run(sequence: np.ndarray, values: np.ndarray) -> np.ndarray:
        out = np.empty(values.shape, np.int64)
        pool.run_split(kernel.call, (out, sequence, values, walk, n, step), count, work)
        return out

    return Route("search.in_step", sequence.dtype, len(loops), run, work)


def _is_ordered_here(sequence: np.dtype, values: np.dtype) -> bool:
    if sequence.kind in "mM":
        return values.kind == sequence.kind
    return is_real(sequence) and is_real(values)


@operator
def searchsorted(
    sorted_sequence: ArrayLike,
    values: ArrayLike,
    right: bool = False,
    out_dtype: DTypeLike = "int64",
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """Where each value belongs along the last axis: before its equals, or with `right` after them.

    `sorted_sequence` is 1-D, or has the leading axes of `values`.
    """
    sequence, sought = as_operand(sorted_sequence, "sorted_sequence"), as_operand(values, "values")
    if not sequence.ndim or (sequence.ndim > 1 and sequence.shape[:-1] != sought.shape[:-1]):
        raise ValueError(
            f"sorted_sequence has shape {sequence.shape}; it must be 1-D, or have the leading axes "
            f"of values, whose shape is {sought.shape}"
        )
    dtype = as_index_dtype(out_dtype, "out_dtype", sequence.shape[-1])
    right = as_flag(right, "right")
    if not _is_ordered_here(sequence.dtype, sought.dtype):
        return on_reference(out, reference.searchsorted, sequence, sought, right, dtype)
    outside: Any = None
    if sequence.dtype.kind in "mM":
        common = np.promote_types(sequence.dtype, sought.dtype)
        sequence, sought = sequence.astype(common, copy=False), sought.astype(common, copy=False)
    elif np.uint64 in (sequence.dtype, sought.dtype) and "i" in (
        sequence.dtype.kind,
        sought.dtype.kind,
    ):
        # No dtype holds both. What the sequence's cannot hold lies before or after all of it.
        sought = sought.astype(f"{sequence.dtype.kind}8")
        outside = sought.view(np.int64) < 0
    route = _plan(describe(sequence), describe(sought), right)

    def run() -> Any:
        positions = route.run(sequence, sought)
        if outside is not None:
            positions[outside] = sequence.shape[-1] if sequence.dtype.kind == "i" else 0
        return deliver(positions.astype(dtype, copy=False), out)

    return route, run


def plan_membership(elements: np.ndarray, members: np.ndarray, invert: bool) -> Call[np.ndarray]:
    """Both are real numbers of one dtype, and `members` is flat, with some and no NaN."""
    survey = Survey(contiguous(members)[:, None], Wanted(False, False, False, False))
    data, out = contiguous(elements), np.empty(elements.shape, bool)
    work = data.nbytes + 8 * data.size
    if survey.dtype.kind in "iu" and survey.span <= data.nbytes + survey.work:
        table = np.full(survey.span + 1, invert)
        table[(members - members.min()).view(f"u{members.itemsize}")] = not invert
        name, kernel = "member.table", find_in_table(survey.keys)
        arguments: tuple[Any, ...] = table, survey.ranges[0][0], len(table)
    else:
        table, bits, seed = hashed(survey)
        sieve = np.zeros(1 << bits + SIEVE_BITS, bool)
        sieve[
            table[::2].compress(table[1::2] != 0).view(np.uint64)
            >> np.uint64(64 - bits - SIEVE_BITS)
        ] = True
        name, kernel = "member.hash", find_in_hash(survey.keys)
        arguments = np.packbits(sieve, bitorder="little"), table, bits, seed, invert

    def run() -> np.ndarray:
        pool.run_split(kernel.call, (out, data, *arguments), data.size, work)
        return out

    return Route(name, data.dtype, 1, run, work), run
