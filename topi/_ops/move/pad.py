"""`pad`, and the `roll` of `topi.numpy`, which is a wrapping pad that cuts off as much."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.arrays import as_array
from ..._args.axes import as_choice, as_shape
from ..._args.dtypes import as_scalar, is_movable
from ..._args.folding import (
    Described,
    Shape,
    c_strides,
    describe,
    iterator_table,
    loops_over,
    require_countable,
)
from ..._args.hints import Integers, Out, PadMode
from ..._lang.maths.elements import UNITS
from ..._lang.memory.edges import MODES
from ..._loops.pad import pad_gaps, pad_rows
from ..._runtime.calls import Call, operator
from ..._runtime.dispatch import Route, Runner, choose, memoised, rule
from ..results import deliver, on_reference, workspace
from ..sharing import run_kernel

# Fewer rows are too few to share out, and shorter ones are quicker copied by columns ("pad").
LEAST_GAPS, _SHORTEST_ROW = 32, 4


class Pad(NamedTuple):
    dtype: np.dtype
    axes: list[list[int]]  # The result's extent, the pad before, the data's extent and its stride.
    size: int  # Bytes in a position.
    mode: str

    @property
    def rank(self) -> int:
        return max(len(self.axes), 2)


@memoised
def _plan(data: Described, before: Shape, shape: Shape, mode: str) -> Route:
    axes: list[list[int]] = []
    in_order = mode in ("constant", "wrap")
    for extent, lead, n, stride in zip(shape, before, data.shape, data.strides, strict=True):
        whole = extent == n and not lead
        # An axis with no pad joins the one before, unless that one's order might be changed.
        joins = whole and n and axes and axes[-1][3] == n * stride
        if joins and (in_order or axes[-1][:2] == [axes[-1][2], 0]):
            axes[-1] = [*(n * size for size in axes[-1][:3]), stride]
        elif not (whole and n == 1):
            axes.append([extent, lead, n, stride])
    size = data.dtype.itemsize
    if len(axes) > 1 and axes[-1][1:] == [0, axes[-1][0], size] and mode != "constant":
        size *= axes.pop()[0]
    return choose("pad", Pad(data.dtype, axes, size, mode))


def _is_mostly_rows(problem: Pad) -> bool:
    """Threads share out the data's rows, so those must be a good part of the result."""
    _, axes, size, mode = problem
    if mode != "constant" or size not in UNITS or len(axes) < 2:
        return False
    extents, _, (*lengths, length), strides = zip(*axes, strict=True)
    dense, rows = strides[-1] == size and not any(s % size for s in strides), math.prod(lengths)
    mostly = math.prod(extents) <= 4 * rows * length
    return dense and mostly and rows >= LEAST_GAPS and length >= _SHORTEST_ROW


@rule("pad.gaps", when=_is_mostly_rows)
def _by_gaps(problem: Pad) -> Runner:
    extents, leads, (*lengths, length), strides = zip(*problem.axes, strict=True)
    pitches, downs = c_strides(extents), [stride // problem.size for stride in strides]
    corner = sum(lead * pitch for lead, pitch in zip(leads, pitches, strict=True))
    rows = iterator_table(loops_over(lengths, pitches[:-1], downs[:-1]), 2, (corner, 0))
    kernel, count, end = pad_gaps(problem.size), math.prod(lengths), math.prod(extents)
    work = end * problem.size // 2

    def run(out: np.ndarray, data: np.ndarray, fill: np.ndarray) -> None:
        run_kernel(kernel, (out, data, fill, rows, length, end), count, work)

    return Runner(run, work)


@rule("pad.rows")
def _by_rows(problem: Pad) -> Runner:
    _, axes, size, mode = problem
    unit = math.gcd(16, size, *(axis[3] for axis in axes))
    axes = [[1, 0, 1, 0]] * (2 - len(axes)) + [[*axis[:3], axis[3] // unit] for axis in axes]
    kernel, count = pad_rows(unit), math.prod(axis[0] for axis in axes)
    fixed, work = (np.array(axes), len(axes), MODES.index(mode), size // unit), count * size // 2

    def run(out: np.ndarray, data: np.ndarray, fill: np.ndarray) -> None:
        run_kernel(kernel, (out, data, fill, *fixed), count, work)

    return Runner(run, work)


def plan_extension(
    data: np.ndarray, before: Shape, shape: Shape, mode: str, fill: np.ndarray, out: Out
) -> Call[Any]:
    """The result has `shape`, with the data from `before` on. The dtype is movable."""
    require_countable(math.prod(shape))
    result = workspace(out, shape, data.dtype, data, fill)
    route = _plan(describe(data), before, shape, mode)

    def run() -> np.ndarray:
        if result.size:
            route.run(result, data, fill)
        return deliver(result, out)

    return route, run


def _widths(widths: Any, name: str, rank: int) -> Shape:
    found = as_shape(widths, name)
    if not np.ndim(widths):
        return found * rank
    if len(found) != rank:
        raise ValueError(f"{name} is {found}; it needs a width for each of {rank} axes")
    return found


@operator
def pad(
    data: ArrayLike,
    pad_before: Integers,
    pad_after: Integers | None = None,
    pad_value: ArrayLike = 0,
    *,
    mode: PadMode = "constant",
    out: Out = None,
) -> Call[np.ndarray]:
    """Extend each axis, as `numpy.pad` does.

    Parameters
    ----------
    data : array_like
        What is copied.
    pad_before : int or sequence of int
        A width for each axis, or one for all. It may be wider than its axis.
    pad_after : int or sequence of int, optional
        The default is `pad_before`.
    pad_value : scalar
        What "constant" pads with.
    mode : {"constant", "edge", "reflect", "symmetric", "wrap"}
        What lies beyond an edge.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The larger array.

    Raises
    ------
    ValueError
        If a width is negative, or there is not one for each axis.

    Examples
    --------
    >>> topi.nn.pad([1, 2, 3], [2], [1], mode="reflect")
    array([3, 2, 1, 2, 3, 2])
    """
    data, mode = as_array(data, "data"), as_choice(mode, "mode", MODES)
    before = _widths(pad_before, "pad_before", data.ndim)
    after = before if pad_after is None else _widths(pad_after, "pad_after", data.ndim)
    shape = tuple(map(sum, zip(before, data.shape, after, strict=True)))
    fill = as_scalar(pad_value, data.dtype, "pad_value")
    for axis, n in enumerate(data.shape):
        if mode != "constant" and n == 0 < shape[axis]:
            raise ValueError(f"axis {axis} is empty, so mode {mode!r} has nothing to pad it with")
    if not is_movable(data.dtype):
        return on_reference(out, reference.nn.pad, data, before, after, fill, mode=mode)
    return plan_extension(data, before, shape, mode, fill, out)
