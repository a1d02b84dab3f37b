"""A pass's loops: their order, which of them threads share, and the kernel that runs them."""

import dataclasses

import numpy as np

from ..._lang.maths.elements import computed_as
from ..._lang.maths.operations import is_long_chain
from ..._runtime.target import has_feature, vector_bytes
from ..guards.sizes import Integer, hint, known_equal, product
from ..ir.loops import Expression, Fold, KernelSpec, Nest, NestLoop, Pass, Stepping
from .costs import cost_of
from .simple import can_join, joined, with_axes

# A shorter innermost loop does not repay a call of NumPy's loop, or a copy of a strided operand.
SHORT_RUN = 16

ENOUGH_ROWS = 8  # For threads to share evenly.

# So short an expression takes a cache line at a time, which on narrow vectors is two of them.
_LINE_BYTES, _MOST_DOUBLED_STEPS = 64, 8

# A fold of so short an expression would wait for each addition, so it keeps several vectors.
_MOST_CHAINED_STEPS, _CHAINS = 12, 4

# Elements so far apart are picked from whole vectors. Others are copied one by one.
_SHUFFLED_STRIDES = -1, 2, 3, 4

# A run that leaps so far takes a cache line for each element. In a pass this large, it is cut so
# short that the lines stay in cache until the neighbouring runs have used them too.
_LEAPING_BYTES, _LEAST_CROSSED_SIZE, _CROSSED_RUN = 64, 1 << 16, 128


def in_memory_order(original: Pass) -> Pass:
    """A map's axes, slowest first, as its first write has them or else most of its operands.

    A reduction has chosen its own.
    """
    if original.reduction:
        return original
    long = [axis for axis, n in enumerate(original.shape) if n != 1]
    runs = [axis for axis in long if hint(original.shape[axis]) >= SHORT_RUN]
    every = [place.access for place in (*original.writes, *original.reads)]
    dense = ([x for x in every if hint(x.strides[axis]) == x.itemsize] for axis in runs)
    most = max(dense, key=len, default=[])
    is_outvoted = len(most) > 1 and any(
        hint(every[0].strides[k]) == every[0].itemsize for k in runs
    )
    strides = (most if is_outvoted else every)[0].strides
    return with_axes(original, sorted(long, key=lambda axis: -abs(hint(strides[axis])) or -np.inf))


def _widest(expression: Expression) -> int:
    """Bytes in a lane of its widest value. A complex number takes two vectors."""
    dtypes = [
        np.dtype(computed_as(step.operation.result))
        for step in expression.steps
        if not step.reads_positions
    ] or [np.dtype(np.int64)]
    return max(dtype.itemsize // (1 + (dtype.kind == "c")) for dtype in dtypes)


def work_per_element(original: Pass) -> int:
    moving = [
        place.access
        for place in (*original.writes, *original.reads)
        if any(map(hint, place.access.strides))
    ]
    moved = sum(x.itemsize * (1 if abs(hint(x.strides[-1])) <= x.itemsize else 4) for x in moving)
    computed = sum(cost_of(step.operation) for step in original.expression.steps)
    return max(moved + computed * _widest(original.expression) // 8, 1)


def _lanes(expression: Expression, turns: Integer, is_free_fold: bool) -> int:
    """The last vector of a run overlaps the one before, so a run must fill at least one."""
    is_short = len(expression.steps) <= _MOST_DOUBLED_STEPS
    full = min((_LINE_BYTES if is_short else vector_bytes()) // _widest(expression), 32)
    own = (step.operation for step in expression.steps if step.operation.method == "own")
    if is_short and is_long_chain(sum(map(cost_of, own))) and hint(turns) >= 8 * full:
        full = min(2 * full, 32)
    if is_free_fold and len(expression.steps) <= _MOST_CHAINED_STEPS:
        chained = min(_CHAINS * vector_bytes() // _widest(expression), 64)
        full = chained if hint(turns) >= 4 * chained else full
    if hint(turns) >= full and turns >= full:
        return full
    fewer = (8, 4, 2, 1) if isinstance(turns, int) else (4, 2, 1)  # Fewer kinds, for fewer plans.
    return next(lanes for lanes in fewer if lanes <= full and turns >= lanes)


def _has_masked_stores() -> bool:
    """Other CPUs' are slow, or lack narrow elements."""
    return has_feature("avx512bw")


def _stepping(source: Pass, k: int) -> Stepping:
    """Of that write or read."""
    _, _, strides, itemsize = source.places[k].access
    if all(isinstance(stride, int) and not stride for stride in strides):
        return "constant"
    for stepping, stride in (("uniform", 0), ("contiguous", itemsize)):
        if hint(strides[-1]) == stride and strides[-1] == stride:
            return stepping  # type: ignore[return-value]
    expression, count = source.expression, len(source.writes)
    step = expression.steps[
        expression.results[k] if k < count else expression.step_of_read(k - count)
    ]
    is_real = not step.operation.result.startswith("complex")
    if is_real and not expression.calls and (k >= count or _has_masked_stores()):
        for spacing in _SHUFFLED_STRIDES:
            if known_equal(strides[-1], spacing * itemsize):
                return spacing
    return "strided"


def is_reduced(original: Pass, axis: int) -> bool:
    """Of an axis with several elements."""
    return not hint(original.writes[0].access.strides[axis])


def with_joins(original: Pass) -> tuple[Pass, Integer]:
    """Also how many turns of its first loop make one of the first axis."""
    scale: Integer = 1
    fixed = original.reduction is not None and original.reduction.form != "accumulate"
    for outer in reversed(range(0 if original.parts else len(original.shape) - 1 - fixed)):
        if can_join(original, outer, outer + 1):
            scale = original.shape[1] if outer == 0 else 1
            original = joined(original, outer)
    return original, scale


def _with_long_runs(original: Pass) -> Pass | None:
    """Its longest loop innermost, if that is better than the short one that is there."""
    extents = list(map(hint, original.shape))
    if original.reduction or len(extents) < 2 or not extents[-1] < SHORT_RUN <= max(extents):
        return None
    accesses = (place.access for place in (*original.writes, *original.reads))
    is_uneven = any(hint(x.strides[-1]) not in (0, x.itemsize) for x in accesses)
    is_shuffled = extents[-1] in _SHUFFLED_STRIDES and _has_masked_stores()
    if not (original.expression.calls or is_uneven or is_shuffled):
        return None
    longest = extents.index(max(extents))
    return with_axes(original, [*(k for k in range(len(extents)) if k != longest), longest])


def _is_crossed(source: Pass) -> bool:
    """Whether an operand leaps along the innermost loop, and is contiguous along another."""
    if source.reduction or hint(product(source.shape)) < _LEAST_CROSSED_SIZE:
        return False
    accesses = (place.access for place in (*source.writes, *source.reads))
    leaping = (x for x in accesses if abs(hint(x.strides[-1])) >= _LEAPING_BYTES)
    is_long = hint(source.shape[-1]) >= 2 * _CROSSED_RUN
    return is_long and any(x.itemsize in map(hint, x.strides) for x in leaping)


def _nest(source: Pass, split: int | None, scale: Integer) -> Nest:
    accesses = [place.access for place in (*source.writes, *source.reads)]
    loops = [
        NestLoop(n, tuple(x.strides[axis] for x in accesses)) for axis, n in enumerate(source.shape)
    ]
    loops = loops or [NestLoop(1, (0,) * len(accesses))]
    steppings = tuple(_stepping(source, k) for k in range(len(accesses)))
    fold, reduction, count = None, source.reduction, len(source.writes)
    reduced = tuple(axis for axis in range(len(loops)) if reduction and is_reduced(source, axis))
    if reduction and reduction.form != "accumulate":
        kept, reduced = len(loops) - len(reduced), ()
        fold = Fold(reduction.operation, kept, reduction.is_pairwise, reduction.form == "split")
    lanes = _lanes(source.expression, loops[-1].extent, bool(fold and not fold.is_pairwise))
    operands = steppings[:count], steppings[count:], len(source.tables), source.overwritten
    kernel = KernelSpec(source.expression, len(loops), lanes, *operands, fold, reduced)
    return Nest(
        source, kernel, loops, split, scale, tile_rows=source.parts and source.parts.tile_rows
    )


def nest_by_rows(original: Pass) -> Nest:
    """For a launch whose rows are the pass's first axis."""
    source, scale = with_joins(original)
    return _nest(source, 0, scale)


def wants_own_rows(original: Pass) -> bool:
    """Whether its first axis cannot be, or should not be, what a launch is cut along."""
    return (
        not original.shape
        or (original.parts.axis != 0 if original.parts else is_reduced(original, 0))
        or _with_long_runs(with_joins(original)[0]) is not None
        or _is_crossed(original)
    )


def nest_alone(original: Pass) -> Nest:
    source, _ = with_joins(original)
    if source.parts:
        return _nest(source, source.parts.axis, 1)
    if interchanged := _with_long_runs(source):
        return _nest(interchanged, len(interchanged.shape) - 1, 1)
    if _is_crossed(source):
        return dataclasses.replace(_nest(source, len(source.shape) - 1, 1), tile_rows=_CROSSED_RUN)
    free = [axis for axis in range(len(source.shape)) if not is_reduced(source, axis)]
    split = max(free, key=lambda axis: min(hint(source.shape[axis]), ENOUGH_ROWS), default=None)
    return _nest(source, split, 1)
