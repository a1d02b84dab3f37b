"""NumPy's functions that join, pad, roll and repeat."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._args.axes import as_integers, one_axis
from .._args.dtypes import is_movable
from .._args.hints import Integers
from .._lang.memory.edges import MODES
from .._ops.move import join, views
from .._ops.move.pad import pad as padded
from .._ops.move.pad import plan_extension
from .._ops.move.repeat import repeat as repeated
from .._runtime.calls import followed_by, planner
from .._runtime.compiler import Function
from ._handover import LEAST_SIZE, Adapted, accelerates, is_plain, standing_in
from ._indexing import is_index


def _is_c_ordered(a: Any) -> bool:
    """Whether NumPy's result would be C-contiguous too."""
    return is_plain(a) and a.flags.c_contiguous and is_movable(a.dtype) and a.ndim > 0


def _joined(operator: Function, arrays: Any, axis: int | None) -> Adapted:
    if type(arrays) not in (list, tuple) or axis is None:
        return None
    if not (all(map(is_plain, arrays[:: len(arrays) // 8 + 1])) and join.are_large(arrays)):
        return None
    if not all(_is_c_ordered(x) and x.dtype is arrays[0].dtype and x.size for x in arrays):
        return None
    call = planner(operator)(arrays, axis)
    interleaves = getattr(call[0], "name", None) == "join.interleaved"
    return call if interleaves or _fills_threads(arrays[0], len(arrays)) else None


@accelerates(np.concatenate, "join", sequence=True)
def concatenate(arrays: Sequence[ArrayLike], /, axis: int | None = 0) -> Adapted:
    return _joined(join.concatenate, arrays, axis)


@accelerates(np.stack, "join", sequence=True)
def stack(arrays: Sequence[ArrayLike], axis: int | None = 0) -> Adapted:
    return _joined(join.stack, arrays, axis)


@accelerates(np.column_stack, "join", sequence=True)
def column_stack(tup: Any) -> Adapted:
    if type(tup) not in (list, tuple) or not all(map(is_plain, tup)):
        return None
    return _joined(join.concatenate, [x[:, None] if x.ndim == 1 else x for x in tup], 1)


@accelerates(np.pad, "join")
def pad(
    array: np.ndarray, pad_width: object, mode: object = "constant", **options: object
) -> Adapted:
    if not (_is_c_ordered(array) and array.dtype.kind in "biufc" and mode in MODES):
        return None
    if options.keys() - (["constant_values"] if mode == "constant" else []):
        return None
    if (widths := np.asarray(pad_width)).dtype.kind != "i":
        return None
    fill = options.get("constant_values", 0)
    if type(fill) not in (bool, int, float) and not np.can_cast(
        np.asarray(fill).dtype, array.dtype
    ):
        return None
    before, after = np.broadcast_to(widths, (array.ndim, 2)).T.tolist()
    return planner(padded)(array, before, after, fill, mode=mode)


@accelerates(np.roll, "join")
def roll(a: np.ndarray, shift: Any, axis: Integers | None = None) -> Adapted:
    if not (_is_c_ordered(a) and a.size):
        return None
    source, axes = (a.reshape(-1), (0,)) if axis is None else (a, as_integers(axis, "axis"))
    shifts, before = as_integers(shift, "shift"), [0] * source.ndim
    shifts, axes = (x * len(y) if len(x) == 1 else x for x, y in ((shifts, axes), (axes, shifts)))
    for each, along in zip(shifts, axes, strict=True):
        along = one_axis(along, source.ndim)
        before[along] = (before[along] + each) % source.shape[along]
    result = np.empty(a.shape, a.dtype)
    call = plan_extension(
        source, tuple(before), source.shape, "wrap", a, result.reshape(source.shape)
    )
    return followed_by(call, lambda _: result)


def _growth(counts: Any) -> int:
    """An array of counts is taken to hold a few each."""
    counts = counts if type(counts) in (tuple, list) and len(counts) <= 64 else (counts,)
    return math.prod([n if type(n) is int else 4 for n in counts])


def _makes_much(args: Any, kwargs: object) -> bool:
    if len(args) < 2 or type(args[0]) is not np.ndarray:
        return False
    return args[0].size * _growth(args[1]) >= LEAST_SIZE["join"]


def _fills_threads(a: np.ndarray, counts: object) -> bool:
    """NumPy copies long runs as quickly as one of topi's threads."""
    return a.nbytes * _growth(counts) >= LEAST_SIZE["threaded bytes"]


def _tile(A: Any, reps: Any) -> Adapted:
    return planner(views.tile)(A, reps) if _is_c_ordered(A) and _fills_threads(A, reps) else None


def _repeat(a: Any, repeats: Any, axis: Any = None) -> Adapted:
    if not (_is_c_ordered(a) and (type(repeats) is int or is_index(repeats))):
        return None
    run = 1 if axis is None else math.prod(a.shape[one_axis(axis, a.ndim) + 1 :])
    if run * a.itemsize > 8 and not _fills_threads(a, repeats):
        return None
    return planner(repeated)(a, repeats, axis)


tile = standing_in(np.tile, _tile, _makes_much)
repeat = standing_in(np.repeat, _repeat, _makes_much)
