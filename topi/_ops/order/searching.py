"""`searchsorted`, and its dispatch rules. A rule's `run(sequence, values)` gives positions."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_operand
from ..._args.axes import as_flag
from ..._args.dtypes import as_index_dtype, is_half, is_real
from ..._args.folding import (
    Described,
    Loop,
    c_ordered,
    c_strides,
    describe,
    iterator_table,
    loops_over,
    merge,
)
from ..._args.hints import Out
from ..._lang.memory.key_vectors import LANES
from ..._lang.memory.keys import key_type
from ..._loops.search import search_sorted, search_tree
from ..._runtime import pool
from ..._runtime.calls import Call, operator
from ..._runtime.dispatch import Runner, choose, memoised, rule
from ..results import deliver, on_reference
from ..sharing import run_kernel

# From this many values, and this long a sequence, a tree pays (`python -m bench sweep`).
GUIDED_LENGTH = 1 << 11


class Search(NamedTuple):
    sequence: Described
    values: Described
    right: bool

    @property
    def dtype(self) -> np.dtype:
        return self.sequence.dtype

    @property
    def loops(self) -> list[Loop]:
        """Over (out, sequence, values)."""
        shape, leading = self.values.shape, self.sequence.steps[:-1]
        along = [*leading, 0] if leading else [0] * len(shape)
        return merge(loops_over(shape, c_strides(shape), along, self.values.steps))

    @property
    def rank(self) -> int:
        return len(self.loops)

    @property
    def work(self) -> int:
        return 16 * math.prod(self.values.shape) * self.sequence.shape[-1].bit_length()


def _repays_a_tree(search: Search) -> bool:
    sequence, values, _ = search
    flat = sequence.steps == (1,) and values == c_ordered(values.shape, sequence.dtype)
    n, count = sequence.shape[-1], math.prod(values.shape)
    return flat and min(n, count) >= GUIDED_LENGTH and n <= LANES * count


@rule("search.tree", when=_repays_a_tree)
def _tree(search: Search) -> Runner:
    work = 2 * search.work // 5
    return Runner(partial(_by_tree, search.right, work), work)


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


@rule("search.in_step")
def _in_step(search: Search) -> Runner:
    sequence, values, right = search
    times, step, n = sequence.dtype.kind in "mM", sequence.steps[-1], sequence.shape[-1]
    dtypes = [np.dtype("i8") if times else each.dtype for each in (sequence, values)]
    common = np.promote_types(*(np.float32 if is_half(dtype) else dtype for dtype in dtypes))
    kernel = search_sorted(dtypes[0].name, dtypes[1].name, common.name, times, right)
    iterator, count, work = iterator_table(search.loops, 3), math.prod(values.shape), search.work

    def run(sequence: np.ndarray, values: np.ndarray) -> np.ndarray:
        out = np.empty(values.shape, np.int64)
        run_kernel(kernel, (out, sequence, values, iterator, n, step), count, work)
        return out

    return Runner(run, work)


_plan: Any = memoised(partial(choose, "search"))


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
    """Find where values would go in a sorted sequence.

    Parameters
    ----------
    sorted_sequence : array_like
        1-D, or with the leading axes of `values`.
    values : array_like
        What is looked for.
    right : bool
        Whether a value goes after its equals.
    out_dtype : dtype
        Of the positions.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        Of the shape of `values`.

    Raises
    ------
    ValueError
        If the leading axes differ, or `out_dtype` is too small.

    Examples
    --------
    >>> topi.searchsorted([1, 5, 9], [7, np.nan, 5])
    array([2, 3, 1])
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
    route = _plan(Search(describe(sequence), describe(sought), right))

    def run() -> np.ndarray:
        positions = route.run(sequence, sought)
        if outside is not None:
            positions[outside] = sequence.shape[-1] if sequence.dtype.kind == "i" else 0
        return deliver(positions.astype(dtype, copy=False), out)

    return route, run
