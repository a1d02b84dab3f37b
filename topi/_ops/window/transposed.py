"""Windows over very short rows. They go through a copy that has all its plain axes last."""

import math

import numpy as np

from ..._args.folding import c_ordered, c_strides
from ..._args.windows import Window
from ..._loops.window_tiles import Axis
from ..._runtime.dispatch import Runner, choose
from ..copy import WIDEST_GROUP, copy_route
from .problem import Windows
from .tiles import folded, has_window, plain_axis

# A shorter row fills no vector, and costs more to start than to copy (`python -m bench sweep`).
_LEAST_ROW = 16
_LEAST_ROWS = 256  # Fewer do not repay the copies' launches.


def _reordered(problem: Windows) -> list[Axis]:
    """Those with windows come first. A group is an axis again."""
    *outer, last = problem.axes
    axes = [*outer, last._replace(group=1)]
    if last.group > 1:
        axes.append(
            plain_axis(last.group, Window(), last.group, False)._replace(step=1, result_step=1)
        )
    return sorted(axes, key=lambda axis: not has_window(axis))


def _of_copy(problem: Windows) -> Windows:
    axes = _reordered(problem)
    data = c_ordered(tuple(axis.extent for axis in axes), problem.dtype)
    windows = {k: axis for k, axis in enumerate(axes) if has_window(axis)}
    return problem._replace(axes=folded(data, windows))


def _row_length(problem: Windows) -> int:
    return problem.axes[-1].extent * problem.axes[-1].group


def suits(problem: Windows) -> bool:
    is_plane = sum(map(has_window, problem.axes)) > 1  # A lone row of 9 to 15 is slow to copy.
    if not 0 < _row_length(problem) < (_LEAST_ROW if is_plane else WIDEST_GROUP + 1):
        return False
    # Where windows skip much of the data, a copy would take longer than the job.
    is_all_read = all(not x.size or x.extent <= 2 * x.results * x.size for x in problem.axes)
    rows = math.prod(axis.extent for axis in problem.axes[:-1])
    return is_all_read and rows >= _LEAST_ROWS and _row_length(_of_copy(problem)) >= 4 * _LEAST_ROW


def build(problem: Windows) -> Runner:
    axes, route = _reordered(problem), choose("window", _of_copy(problem))
    extents, shape = tuple(x.extent for x in axes), tuple(x.results for x in axes)
    size, dtypes = problem.dtype.itemsize, list(map(np.dtype, problem.statistics.results))
    steps, result_steps = [x.step for x in axes], [x.result_step for x in axes]
    copy_in = copy_route(extents, c_strides(extents, size), _in_bytes(steps, size), problem.dtype)
    copies_out = [
        copy_route(shape, _in_bytes(result_steps, x.itemsize), c_strides(shape, x.itemsize), x)
        for x in dtypes
    ]
    is_in_order = tuple(result_steps) == c_strides(shape)

    def run(outs: tuple[np.ndarray, ...], data: np.ndarray) -> None:
        copy_in.run(copied := np.empty(extents, problem.dtype), data)
        results = outs if is_in_order else tuple([np.empty(shape, dtype) for dtype in dtypes])
        route.run(results, copied)
        for copy, out, result in zip(copies_out, outs, results, strict=True):
            if result is not out:
                copy.run(out, result)

    return Runner(run, max(each.work for each in (route, copy_in, *copies_out)))


def _in_bytes(steps: list[int], itemsize: int) -> tuple[int, ...]:
    return tuple(step * itemsize for step in steps)
